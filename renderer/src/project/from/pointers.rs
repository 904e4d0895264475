//! The fields that Argo CD and Flux are told to pass over, as ignore rules.

use crate::report::Ignore;

/// A rule for `field` of the objects that have the kind, namespace and name. An empty one stands for any.
pub(super) fn rule([kind, namespace, name]: [&str; 3], field: &str) -> Option<Ignore> {
    let any = |part: &str| if part.is_empty() { "*".to_owned() } else { part.replace(':', "\\:") };
    let colon = if field.is_empty() { "" } else { ":" };
    format!("{}/{}/{}{colon}{field}", any(kind), any(namespace), any(name)).parse().ok()
}

/// Reports name a list's items by their merge key, so a position stands for any item.
pub(super) fn of_pointer(pointer: &str) -> String {
    let step = |part: &str| match part.parse::<usize>() {
        Ok(_) => "[*]".to_owned(),
        Err(_) => format!("[{:?}]", part.replace("~1", "/").replace("~0", "~")),
    };
    pointer.split('/').skip(1).map(step).collect()
}

/// The field of a jq expression that is a path, with `[]` and `select(.key == "value")` for lists.
pub(super) fn of_jq(expression: &str) -> Option<String> {
    let mut field = String::new();
    let mut rest = expression.trim();
    while !rest.is_empty() {
        rest = if let Some(inside) = rest.strip_prefix("select(") {
            let (test, after) = inside.split_once(')')?;
            let (key, value) = test.split_once("==")?;
            let key = key.trim().strip_prefix('.')?;
            let value = value.trim();
            let is_simple = key.chars().all(char::is_alphanumeric)
                && value.matches('"').count() == 2
                && value.ends_with('"');
            field = format!("{}[{key}={value}]", field.strip_suffix("[*]").filter(|_| is_simple)?);
            after
        } else if let Some(quoted) = rest.strip_prefix('"') {
            let (key, after) = quoted.split_once('"')?;
            field += &format!("[{key:?}]");
            after
        } else if let Some(inside) = rest.strip_prefix('[') {
            let (word, after) = inside.split_once(']')?;
            field += &if word.starts_with('"') {
                format!("[{word}]")
            } else {
                word.bytes().all(|byte| byte.is_ascii_digit()).then(|| "[*]".to_owned())?
            };
            after
        } else if let Some(after) = rest.strip_prefix('.') {
            let (key, after) =
                after.split_at(after.find(|c: char| !c.is_alphanumeric() && c != '_').unwrap_or(after.len()));
            field.extend((!key.is_empty()).then(|| format!("[{key:?}]")));
            after
        } else {
            rest.strip_prefix(['?', '|', ' '])?
        };
    }
    Some(field).filter(|field| !field.is_empty())
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn paths_are_translated_and_programs_are_not() {
        assert_eq!(of_pointer("/metadata/annotations/a~1b"), r#"["metadata"]["annotations"]["a/b"]"#);
        assert_eq!(of_jq(".webhooks[]?.caBundle").unwrap(), r#"["webhooks"][*]["caBundle"]"#);
        assert_eq!(of_jq(r#".data."tls.crt""#), of_jq(r#".data["tls.crt"]"#));
        assert_eq!(of_jq(r#".a[] | select(.name == "x") | .b"#).unwrap(), r#"["a"][name="x"]["b"]"#);
        assert_eq!(
            [of_jq(".a | keys"), of_jq("."), of_jq(r#".a[] | select(.n != "x")"#)],
            [None, None, None]
        );
        assert!(rule(["Secret", "", "a:b"], &of_pointer("/data/0")).is_some());
    }
}
