//! Rules that take accepted differences out of a report.

use std::fmt;
use std::str::FromStr;

use chartproof_gocompat::Step;

use super::{FieldPath, Resource};
use crate::base::names::fits;
use crate::{Error, Result};

/// A difference that a team has accepted, written `KIND[/[NAMESPACE/]NAME][:FIELD]`, or `FIELD` alone.
///
/// A field is written as reports print it, and covers all that lies below it. `*` stands for any text,
/// and `[*]` for any item of a list. A kind's case does not matter. A colon in a name is written `\:`.
///
/// ```
/// use chartproof::report::Ignore;
///
/// for rule in ["Job", "*/shop-cache", "Deployment/web/shop:spec.replicas", "spec.ports[*].nodePort"] {
///     rule.parse::<Ignore>()?;
/// }
/// # Ok::<(), chartproof::Error>(())
/// ```
#[derive(Clone, Debug, PartialEq, Eq, Hash)]
pub struct Ignore {
    written: String,
    /// In lower case.
    kind: String,
    namespace: String,
    name: String,
    field: Option<FieldPath>,
}

impl Ignore {
    /// Whether the rule covers the field, or, without one, the object as a whole.
    pub(crate) fn covers(&self, resource: &Resource, path: Option<&FieldPath>) -> bool {
        let covers_field = self.field.as_ref().is_none_or(|FieldPath(rule)| {
            path.is_some_and(|FieldPath(steps)| {
                rule.len() <= steps.len() && rule.iter().zip(steps).all(|(rule, step)| step_fits(rule, step))
            })
        });
        covers_field
            && fits(&self.name, &resource.name)
            && fits(&self.namespace, resource.namespace.as_deref().unwrap_or_default())
            && fits(&self.kind, &resource.kind.to_lowercase())
    }
}

fn step_fits(rule: &Step, step: &Step) -> bool {
    match (rule, step) {
        (Step::Key(pattern), _) if &**pattern == "*" => true,
        (Step::Key(pattern), Step::Key(key)) => fits(pattern, key),
        (Step::Item { key: wanted, value: pattern }, Step::Item { key, value }) => {
            wanted == key && fits(pattern, value)
        }
        _ => rule == step,
    }
}

impl FromStr for Ignore {
    type Err = Error;

    fn from_str(rule: &str) -> Result<Self> {
        let refuse = |cause: &str| {
            Error::input(format!("cannot read the ignore rule {rule:?}: {cause}")).with_hint(
                "write KIND[/[NAMESPACE/]NAME][:FIELD] or FIELD, as in Deployment/shop:spec.replicas",
            )
        };
        // No kind has a dot or a bracket in it.
        let is_field = rule.chars().find(|c| ".[/:".contains(*c)).is_some_and(|c| ".[".contains(c));
        let colon = rule.match_indices(':').map(|(at, _)| at).find(|&at| !rule[..at].ends_with('\\'));
        let (object, field) = match colon {
            _ if is_field => ("*", Some(rule)),
            Some(at) => (&rule[..at], Some(&rule[at + 1..])),
            None => (rule, None),
        };
        let (kind, namespace, name) = match object.split('/').collect::<Vec<_>>()[..] {
            [kind] => (kind, "*", "*"),
            [kind, name] => (kind, "*", name),
            [kind, namespace, name] => (kind, namespace, name),
            _ => return Err(refuse("it has more than two slashes")),
        };
        if kind.is_empty() || !kind.chars().all(|c| c.is_alphanumeric() || "*-".contains(c)) {
            return Err(refuse("it does not start with a kind, a field or *"));
        }
        if namespace.is_empty() || name.is_empty() {
            return Err(refuse("nothing follows a slash"));
        }
        Ok(Ignore {
            written: rule.to_owned(),
            kind: kind.to_lowercase(),
            namespace: namespace.to_owned(),
            name: name.replace("\\:", ":"),
            field: match field {
                Some("") => return Err(refuse("no field follows the colon")),
                Some(field) => Some(FieldPath::parse(field).map_err(refuse)?),
                None => None,
            },
        })
    }
}

impl fmt::Display for Ignore {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        f.write_str(&self.written)
    }
}

#[cfg(test)]
mod tests {
    use super::*;

    fn covers(rule: &str, name: &str, field: Option<&str>) -> bool {
        let resource = Resource {
            api_version: "apps/v1".into(),
            kind: "Deployment".into(),
            namespace: Some("web".into()),
            name: name.into(),
        };
        let field = field.map(|field| FieldPath::parse(field).unwrap());
        rule.parse::<Ignore>().unwrap().covers(&resource, field.as_ref())
    }

    #[test]
    fn objects_are_picked_by_kind_namespace_and_name() {
        for rule in ["Deployment", "deployment/shop", "*/shop", "*/web/*", "Dep*/s*o*p", "*"] {
            assert!(covers(rule, "shop", None) && covers(rule, "shop", Some("spec.replicas")), "{rule}");
        }
        for rule in ["Job", "Deploy", "Deployment/sho", "*/db/shop", "*/shop*p", "*/*x*"] {
            assert!(!covers(rule, "shop", None), "{rule}");
        }
        assert!(covers(r"*/system\:shop", "system:shop", None));
    }

    #[test]
    fn a_field_covers_what_lies_below_it_and_never_a_lost_object() {
        let field = Some("spec.containers[name=app].args[1]");
        for rule in [".spec", "*:spec", "spec.containers[*].args", "*/shop:spec.*[name=a*].args[1]"] {
            assert!(covers(rule, "shop", field) && !covers(rule, "shop", None), "{rule}");
        }
        for rule in ["spec.contain", "spec.containers[name=db]", "spec.containers[*].args[0]", "Job:spec"] {
            assert!(!covers(rule, "shop", field), "{rule}");
        }
        assert!(!covers("spec.template.metadata", "shop", Some("spec.template")));
        let checksum = Some(r#"metadata.annotations["checksum/a:b"]"#);
        assert!(covers(r#"metadata.annotations["checksum/*"]"#, "shop", checksum));
    }

    #[test]
    fn malformed_rules_are_refused() {
        for rule in ["", "/shop", "Job/", "Job:", "a/b/c/d", "spec..x", "spec[", "a[\"b]", "a[b]", "kind=Job"]
        {
            let error = rule.parse::<Ignore>().unwrap_err();
            assert!(error.message().contains(&format!("{rule:?}")), "{error}");
        }
    }
}
