//! Documents that keep their layout, as go-yaml v3's nodes do under kustomize's kyaml.
//!
//! Key order, quoting, flow style, anchors, tags and comments survive a read and a write. Indentation
//! becomes two spaces, and blank lines and line folding go.

mod comments;
mod data;
mod read;
mod scalars;
mod write;

pub use self::data::Unreadable;
pub use self::read::read;
pub use self::write::write;

/// One document, with the comments that belong to none of its values.
#[derive(Debug, Default)]
pub struct Document {
    pub root: Value,
    head: String,
    foot: String,
}

/// A value as it was written. An absent comment, anchor or tag is empty.
#[derive(Debug, Default)]
pub struct Value {
    body: Body,
    anchor: String,
    tag: String,
    notes: Notes,
}

#[derive(Debug)]
enum Body {
    Scalar(String, Quoting),
    Alias(String),
    List { items: Vec<Value>, is_flow: bool },
    Map { fields: Vec<(Value, Value)>, is_flow: bool },
}

impl Default for Body {
    fn default() -> Self {
        Body::Scalar(String::new(), Quoting::Plain)
    }
}

#[derive(Clone, Copy, Debug, PartialEq, Eq)]
enum Quoting {
    Plain,
    Single,
    Double,
    Literal,
    Folded,
}

/// The comments above a value, at the end of its line, and below it.
#[derive(Debug, Default)]
struct Notes {
    head: String,
    line: String,
    foot: String,
}

impl From<Value> for Document {
    fn from(root: Value) -> Self {
        Document { root, ..Document::default() }
    }
}

impl Value {
    fn of(body: Body) -> Value {
        Value { body, ..Value::default() }
    }

    /// A string in single quotes.
    pub fn quoted(text: &str) -> Value {
        Value::of(Body::Scalar(text.into(), Quoting::Single))
    }

    /// A map in block style with no fields yet.
    pub fn map() -> Value {
        Value::of(Body::Map { fields: Vec::new(), is_flow: false })
    }

    /// What a scalar says.
    pub fn text(&self) -> Option<&str> {
        match &self.body {
            Body::Scalar(text, _) => Some(text),
            _ => None,
        }
    }

    pub fn is_null(&self) -> bool {
        matches!(&self.body, Body::Scalar(text, Quoting::Plain)
            if matches!(text.as_str(), "" | "~" | "null" | "Null" | "NULL"))
    }

    pub fn is_map(&self) -> bool {
        matches!(self.body, Body::Map { .. })
    }

    /// Whether it is a list or a map with something in it. An alias is not.
    pub fn has_children(&self) -> bool {
        match &self.body {
            Body::List { items, .. } => !items.is_empty(),
            Body::Map { fields, .. } => !fields.is_empty(),
            _ => false,
        }
    }

    /// A list's items. Any other value has none.
    pub fn into_items(self) -> Vec<Value> {
        match self.body {
            Body::List { items, .. } => items,
            _ => Vec::new(),
        }
    }

    /// The first field of a map that has this name.
    pub fn field(&mut self, name: &str) -> Option<&mut Value> {
        let Body::Map { fields, .. } = &mut self.body else { return None };
        fields.iter_mut().find(|(key, _)| key.text() == Some(name)).map(|(_, value)| value)
    }

    /// That field, which is added at the end if it is missing. `None` unless this is a map.
    pub fn field_or(&mut self, name: &str, missing: Value) -> Option<&mut Value> {
        if self.field(name).is_none()
            && let Body::Map { fields, .. } = &mut self.body
        {
            fields.push((Value::of(Body::Scalar(name.into(), Quoting::Plain)), missing));
        }
        self.field(name)
    }

    /// Takes out the first field of this name whose value `is_meant`, with its comments.
    pub fn remove(&mut self, name: &str, is_meant: impl Fn(&Value) -> bool) -> Option<Value> {
        let Body::Map { fields, .. } = &mut self.body else { return None };
        let index = fields.iter().position(|(key, value)| key.text() == Some(name) && is_meant(value))?;
        Some(fields.remove(index).1)
    }
}
