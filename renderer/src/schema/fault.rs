//! The ways in which a value breaks a schema, and our words for them.

use std::fmt;

use chartproof_gocompat::{Data, Step, Text};

use super::assertion;

/// A rule that a value breaks. It prints parts of the schema, but no value.
pub(crate) struct Fault {
    /// From the values of the schema's chart down.
    pub path: Vec<Step>,
    /// The keyword that states the rule.
    pub keyword: Text,
    pub breach: Breach,
}

pub(crate) enum Breach {
    /// A keyword that judges a value by itself, such as `type` or `minimum`.
    Assertion {
        rule: Data,
        value: Data,
    },
    /// The schema is `false`.
    FalseSchema,
    /// A reference leads back to itself.
    Circle,
    /// The value should be a schema itself.
    NoSchema,
    /// The schema of this property is `false`.
    Property(Text),
    /// This key breaks `propertyNames`.
    Name(Text),
    /// The schema of some items is `false`.
    Items,
    TooFewContained,
    TooManyContained,
    /// It fits the schema of `not`.
    Forbidden,
    /// In a tree, this has a [`Breach::Subschema`] for each alternative.
    NoAlternative(Vec<Fault>),
    /// The positions of the first two alternatives that fit.
    TwoAlternatives(usize, usize),
    /// Only in a tree: the faults under a schema that the keyword applies.
    Subschema(Vec<Fault>),
}

impl fmt::Display for Fault {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        match &self.breach {
            Breach::Assertion { rule, value } => {
                f.write_str(&assertion::complaint(&self.keyword, rule, value))
            }
            Breach::FalseSchema => f.write_str("no value is allowed here"),
            Breach::Circle => f.write_str("the schema refers to itself without end"),
            Breach::NoSchema => f.write_str("the value is not a JSON Schema"),
            Breach::Property(key) => write!(f, "the property {key:?} is not allowed"),
            Breach::Name(key) => write!(f, "the name {key:?} is not allowed"),
            Breach::Items => f.write_str("the list has items that no rule allows"),
            Breach::TooFewContained => {
                f.write_str("too few items of the list are of the kind that it must contain")
            }
            Breach::TooManyContained => {
                f.write_str("too many items of the list are of the kind that it must contain")
            }
            Breach::Forbidden => f.write_str("the value fits a schema that it must not"),
            Breach::NoAlternative(_) => f.write_str("the value fits none of the alternatives"),
            Breach::TwoAlternatives(..) => f.write_str("the value fits more than one alternative"),
            Breach::Subschema(_) => f.write_str("the value does not fit"),
        }?;
        write!(f, " ({})", self.keyword)
    }
}
