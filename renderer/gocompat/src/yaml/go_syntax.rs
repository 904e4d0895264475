//! A tree that keeps the Go type of each scalar, for the messages of Go's that print a value.

use std::cmp::Ordering;
use std::fmt::{self, Display};
use std::rc::Rc;

use super::build::Factory;
use super::meaning::Meaning;
use super::number;
use crate::strconv;

/// It displays as `%#v` prints it.
#[derive(Clone)]
pub(super) enum Typed {
    Scalar(Scalar),
    List(Rc<[Typed]>),
    Map(Rc<[(Scalar, Typed)]>),
}

#[derive(Clone)]
pub(super) struct Scalar(Meaning, Rc<str>);

impl Scalar {
    /// Go sorts keys by the addresses of their types first. Both Helms have them in this order.
    fn order(&self, other: &Scalar) -> Ordering {
        let rank = |scalar: &Scalar| match scalar.0 {
            Meaning::Null => (0, 0),
            Meaning::Str | Meaning::Time => (1, 0),
            Meaning::Uint(number) => (2, i128::from(number)),
            Meaning::Int(number) => (3, number.into()),
            Meaning::Float(number) => (4, (!number.is_nan()).into()),
            Meaning::Bool(flag) => (5, flag.into()),
        };
        rank(self).cmp(&rank(other)).then_with(|| match (self.0, other.0) {
            (Meaning::Str, _) => self.1.cmp(&other.1),
            (Meaning::Float(left), Meaning::Float(right)) => left.total_cmp(&right),
            _ => Ordering::Equal,
        })
    }
}

impl Display for Scalar {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        match self.0 {
            Meaning::Null => f.write_str("interface {}(nil)"),
            Meaning::Bool(flag) => flag.fmt(f),
            Meaning::Int(number) => number.fmt(f),
            Meaning::Uint(number) => write!(f, "{number:#x}"),
            Meaning::Float(float) => f.write_str(&number::general(float)),
            Meaning::Str | Meaning::Time => {
                let mut quoted = Vec::new();
                strconv::quote(&mut quoted, self.1.as_bytes());
                f.write_str(&String::from_utf8_lossy(&quoted))
            }
        }
    }
}

impl Display for Typed {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        let (name, parts): (_, Vec<_>) = match self {
            Typed::Scalar(scalar) => return scalar.fmt(f),
            Typed::List(items) => ("[]", items.iter().map(Typed::to_string).collect()),
            Typed::Map(entries) => {
                ("map[interface {}]", entries.iter().map(|(key, value)| format!("{key}:{value}")).collect())
            }
        };
        write!(f, "{name}interface {{}}{{{}}}", parts.join(", "))
    }
}

impl Typed {
    /// Go's message for an entry whose key JSON cannot have.
    pub fn unsupported_key(self) -> Option<String> {
        let mut pending = vec![&self];
        while let Some(tree) = pending.pop() {
            match tree {
                Typed::Scalar(_) => {}
                Typed::List(items) => pending.extend(items.iter().rev()),
                Typed::Map(entries) => {
                    for (key, value) in entries.iter() {
                        let (ty, key) = match key.0 {
                            Meaning::Null => ("%!s(<nil>)", "<nil>".to_owned()),
                            Meaning::Uint(_) => ("uint64", key.to_string()),
                            _ => continue,
                        };
                        let is_null = matches!(value, Typed::Scalar(Scalar(Meaning::Null, _)));
                        let value =
                            if is_null { "<nil>".to_owned() } else { TypedFactory::go_syntax(value)? };
                        return Some(format!(
                            "unsupported map key of type: {ty}, key: {key}, value: {value}"
                        ));
                    }
                    pending.extend(entries.iter().rev().map(|(_, value)| value));
                }
            }
        }
        None
    }
}

pub(super) struct TypedFactory;

impl Factory for TypedFactory {
    type Tree = Typed;
    type Key = Scalar;
    type Place = ();

    fn place(&mut self, _: usize) {}

    fn scalar(&self, (): (), meaning: Meaning, text: &str) -> Typed {
        Typed::Scalar(Scalar(meaning, text.into()))
    }

    fn key((): (), meaning: Meaning, text: &str) -> Scalar {
        Scalar(meaning, text.into())
    }

    fn key_text(key: &Scalar) -> &str {
        &key.1
    }

    fn list((): (), items: Vec<Typed>) -> Typed {
        Typed::List(items.into())
    }

    fn map((): (), entries: std::vec::Drain<'_, (Scalar, Typed)>) -> Typed {
        let mut entries: Vec<_> = entries.rev().collect();
        entries.sort_by(|left, right| left.0.order(&right.0));
        entries.dedup_by(|earlier, later| earlier.0.order(&later.0).is_eq());
        Typed::Map(entries.into())
    }

    fn items(tree: &Typed) -> Option<&[Typed]> {
        if let Typed::List(items) = tree { Some(items) } else { None }
    }

    /// This tree is built to be asked for such keys.
    fn holds_key(_: &Typed, _: &str) -> bool {
        false
    }

    fn copy_entries(tree: &Typed, out: &mut Vec<(Scalar, Typed)>) -> bool {
        let Typed::Map(entries) = tree else { return false };
        out.extend_from_slice(entries);
        true
    }

    fn go_syntax(tree: &Typed) -> Option<String> {
        // Printing recurses as deep as the document may nest.
        Some(stacker::grow(16 << 20, || tree.to_string()))
    }
}
