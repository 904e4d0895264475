//! The few fields that Helm reads of every rendered document.

use super::node::{Node, skim};
use super::{Error, Options};

/// What Helm reads of each rendered document, to sort it and to find hooks.
#[derive(Clone, Debug, Default, PartialEq, Eq)]
pub struct Head {
    /// `apiVersion`, or empty.
    pub api_version: String,
    /// `kind`, or empty.
    pub kind: String,
    /// Whether `metadata` is there and not null.
    pub has_metadata: bool,
    /// `metadata.name`, or empty.
    pub name: String,
    /// `metadata.annotations`, in key order.
    pub annotations: Vec<(String, String)>,
}

/// The head of the first document. Fails exactly where Helm fails to read it.
pub fn head(input: &[u8], options: &Options) -> Result<Head, Error> {
    let mut is_wanted = |path: &[&str]| match path {
        [key] => ["apiversion", "kind", "metadata"].iter().any(|field| names_field(key, field)),
        [_, key] => names_field(key, "name") || names_field(key, "annotations"),
        _ => true,
    };
    let (root, _) = skim(input, options, &mut is_wanted)?;
    let mut head = Head::default();
    for (key, value) in fields(&root, "the document")? {
        if names_field(key, "apiversion") {
            set_string(&mut head.api_version, value, "apiVersion")?;
        } else if names_field(key, "kind") {
            set_string(&mut head.kind, value, "kind")?;
        } else if names_field(key, "metadata") {
            head.read_metadata(value)?;
        } else {
            value.check_finite()?;
        }
    }
    Ok(head)
}

impl Head {
    /// The value of one annotation.
    pub fn annotation(&self, key: &str) -> Option<&str> {
        self.annotations.iter().find(|(name, _)| name == key).map(|(_, value)| value.as_str())
    }

    fn read_metadata(&mut self, metadata: &Node) -> Result<(), Error> {
        self.has_metadata = !metadata.is_null();
        if metadata.is_null() {
            self.name.clear();
            self.annotations.clear();
        }
        for (key, value) in fields(metadata, "metadata")? {
            if names_field(key, "name") {
                set_string(&mut self.name, value, "metadata.name")?;
            } else if names_field(key, "annotations") {
                self.read_annotations(value)?;
            } else {
                value.check_finite()?;
            }
        }
        Ok(())
    }

    fn read_annotations(&mut self, annotations: &Node) -> Result<(), Error> {
        let earlier = std::mem::take(&mut self.annotations);
        for (key, value) in fields(annotations, "metadata.annotations")? {
            let text = value
                .coerced()
                .ok_or_else(|| mistyped(value, &format!("the annotation {key:?}"), "a string"))?;
            self.annotations.push((key.to_owned(), text));
        }
        if !earlier.is_empty() && !annotations.is_null() {
            self.annotations.extend(earlier);
            self.annotations.sort_by(|left, right| left.0.cmp(&right.0));
            self.annotations.dedup_by(|left, right| left.0 == right.0);
        }
        Ok(())
    }
}

/// Whether Go's JSON decoder gives the value of `key` to the struct field with this lower-case name.
pub fn names_field(key: &str, field: &str) -> bool {
    if key.len() <= field.len() {
        return key.eq_ignore_ascii_case(field);
    }
    let fold = |character: char| match character {
        '\u{17F}' => 's',
        '\u{212A}' => 'k',
        _ => character.to_ascii_lowercase(),
    };
    key.chars().map(fold).eq(field.chars())
}

/// The entries of a map in the order that JSON has them, which decides between `Kind` and `kind`.
fn fields<'n>(node: &'n Node, name: &str) -> Result<Vec<(&'n str, &'n Node)>, Error> {
    let entries =
        if node.is_null() { &[] } else { node.as_map().ok_or_else(|| mistyped(node, name, "a map"))? };
    let mut fields: Vec<_> =
        entries.iter().map(|(key, value)| (key.text().unwrap_or_default(), value)).collect();
    fields.sort_unstable_by_key(|(key, _)| *key);
    Ok(fields)
}

fn set_string(field: &mut String, value: &Node, name: &str) -> Result<(), Error> {
    if !value.is_null() {
        *field = value.coerced().ok_or_else(|| mistyped(value, name, "a string"))?;
    }
    Ok(())
}

fn mistyped(node: &Node, name: &str, wanted: &str) -> Error {
    let found = match (node.as_list(), node.as_map()) {
        (Some(_), _) => "a list",
        (_, Some(_)) => "a map",
        _ => "a scalar",
    };
    Error::at(node.line, node.column, format!("{name} must be {wanted}, but is {found}"))
}
