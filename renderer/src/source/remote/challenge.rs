//! The `WWW-Authenticate` header of a registry.

use std::collections::{BTreeMap, BTreeSet};

/// How a registry wants to be shown a login.
#[derive(Debug, PartialEq)]
pub(super) enum Challenge {
    Basic,
    /// Where to trade the login for a token.
    Bearer {
        realm: String,
        service: Option<String>,
        scope: Option<String>,
    },
}

impl Challenge {
    pub fn parse(header: &str) -> Option<Challenge> {
        let (scheme, mut rest) = header.trim().split_once(' ').unwrap_or((header.trim(), ""));
        if scheme.eq_ignore_ascii_case("basic") {
            return Some(Challenge::Basic);
        }
        let mut parameters = Vec::new();
        while let Some((key, after)) = rest.split_once('=') {
            let (value, after) = split_value(after.trim_start());
            parameters.push((key.trim_matches([' ', ',']), value));
            rest = after;
        }
        let get = |name: &str| {
            parameters.iter().find(|(key, _)| key.eq_ignore_ascii_case(name)).map(|it| it.1.clone())
        };
        let realm = get("realm").filter(|_| scheme.eq_ignore_ascii_case("bearer"))?;
        Some(Challenge::Bearer { realm, service: get("service"), scope: get("scope") })
    }
}

/// What to ask a token for: the scopes that a challenge lists, and the right to pull from `repository`, which
/// some registries leave out.
pub(super) fn scopes(listed: &str, repository: Option<&str>) -> Vec<String> {
    let own = repository.map(|repository| format!("repository:{repository}:pull"));
    let mut actions = BTreeMap::<&str, BTreeSet<&str>>::new();
    for scope in listed.split_whitespace().chain(own.as_deref()) {
        let (resource, named) = scope.rsplit_once(':').unwrap_or((scope, ""));
        actions.entry(resource).or_default().extend(named.split(',').filter(|action| !action.is_empty()));
    }
    let join = |(resource, actions): (&str, BTreeSet<&str>)| match Vec::from_iter(actions).join(",") {
        actions if actions.is_empty() => resource.to_owned(),
        actions => format!("{resource}:{actions}"),
    };
    actions.into_iter().map(join).collect()
}

/// A token or a quoted string, and what follows it.
fn split_value(text: &str) -> (String, &str) {
    let Some(quoted) = text.strip_prefix('"') else {
        let (value, rest) = text.split_once(',').unwrap_or((text, ""));
        return (value.trim().to_owned(), rest);
    };
    let (mut value, mut rest) = (String::new(), quoted.chars());
    while let Some(next) = rest.next().filter(|next| *next != '"') {
        value.extend(if next == '\\' { rest.next() } else { Some(next) });
    }
    (value, rest.as_str())
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn quoted_values_keep_their_commas() {
        let header = r#"bearer Realm="https://a/t?x=\"1\"", service=reg,scope="repository:a/b:pull,push""#;
        let expected = Challenge::Bearer {
            realm: "https://a/t?x=\"1\"".into(),
            service: Some("reg".into()),
            scope: Some("repository:a/b:pull,push".into()),
        };
        assert_eq!(Challenge::parse(header), Some(expected));
        assert_eq!(Challenge::parse("Basic realm=\"x\""), Some(Challenge::Basic));
        assert_eq!(Challenge::parse("Negotiate realm=x"), None);
        assert_eq!(Challenge::parse("Bearer scope=\"open"), None);
    }
}
