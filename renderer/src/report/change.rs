//! One field that differs.

use std::fmt;

use chartproof_gocompat::{Data, Step};
use serde::{Deserialize, Serialize};

use super::json::ChangeJson;

use crate::base::path_syntax::{self, Brackets};

/// One field that differs between two objects.
#[derive(Clone, Debug, Default, PartialEq, Serialize, Deserialize)]
#[serde(into = "ChangeJson", try_from = "ChangeJson")]
#[non_exhaustive]
pub struct Change {
    /// The field.
    pub path: FieldPath,
    /// What the first side has there, if anything.
    pub expected: Option<FieldValue>,
    /// What this side has there, if anything.
    pub actual: Option<FieldValue>,
    /// For two blocks of text, the lines that differ, with a few around them.
    pub lines: Vec<DiffLine>,
    /// For two strings that hold JSON or YAML, the fields that differ within them.
    pub parts: Vec<Change>,
    /// In drift, the field manager that wrote the live value.
    pub manager: Option<String>,
    /// In drift, when that manager last wrote, in RFC 3339.
    pub time: Option<String>,
    /// In drift, what the next upgrade does about it: `revert`, `keep` or `conflict`.
    pub prediction: Option<String>,
}

/// The way to a field. It prints as `spec.containers[name=app].args[0]`, and a key that is more than
/// letters, digits, `-` and `_` as `metadata.labels["app.kubernetes.io/name"]`.
#[derive(Clone, Debug, Default, PartialEq, Eq, Hash, PartialOrd, Ord)]
pub struct FieldPath(pub(crate) Vec<Step>);

impl FieldPath {
    /// What `object` has here, unless that is nothing or null.
    pub(crate) fn value_in<'a>(&self, object: &'a Data) -> Option<&'a Data> {
        object.follow(&self.0).filter(|data| !data.is_null())
    }
}

impl FieldPath {
    /// Reads a path back from the way it prints.
    pub(crate) fn parse(text: &str) -> Result<Self, &'static str> {
        path_syntax::parse(text, Brackets::Selectors).map(FieldPath)
    }
}

impl fmt::Display for FieldPath {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        let is_plain = |key: &str| {
            !key.is_empty() && key.bytes().all(|byte| byte.is_ascii_alphanumeric() || b"-_".contains(&byte))
        };
        self.0.iter().enumerate().try_for_each(|(position, step)| match step {
            Step::Key(key) if !is_plain(key) => write!(f, "[{key:?}]"),
            Step::Key(key) if position == 0 => f.write_str(key),
            Step::Key(key) => write!(f, ".{key}"),
            Step::Index(index) => write!(f, "[{index}]"),
            Step::Item { key, value } if value.contains(['"', ']']) => write!(f, "[{key}={value:?}]"),
            Step::Item { key, value } => write!(f, "[{key}={value}]"),
        })
    }
}

/// What a field holds. It prints as JSON on one line.
#[derive(Clone, Debug, PartialEq)]
pub struct FieldValue(pub(crate) Data);

impl FieldValue {
    /// What stands in a string for a secret, or for the part of it that is one.
    pub const MASK: &'static str = "(secret)";

    /// The text, if this is a string.
    pub fn as_str(&self) -> Option<&str> {
        self.0.as_str()
    }

    /// Whether this is a list or a map.
    pub fn is_collection(&self) -> bool {
        matches!(self.0, Data::List(_) | Data::Map(_))
    }

    /// The value as YAML, with a final newline.
    pub fn to_yaml(&self) -> String {
        chartproof_gocompat::yaml::write(&self.0)
    }
}

impl fmt::Display for FieldValue {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        f.write_str(&serde_json::to_string(&self.0).map_err(|_| fmt::Error)?)
    }
}

/// One line of a diff of two blocks of text.
#[derive(Clone, Debug, PartialEq, Eq, Serialize, Deserialize)]
#[non_exhaustive]
pub struct DiffLine {
    /// Who has the line.
    pub kind: LineKind,
    /// The line without its end. A gap has no text.
    pub text: String,
}

/// Who has a [`DiffLine`].
#[derive(Clone, Copy, Debug, PartialEq, Eq, Serialize, Deserialize)]
#[serde(rename_all = "kebab-case")]
#[non_exhaustive]
pub enum LineKind {
    /// Both sides.
    Same,
    /// Only the expected side.
    Removed,
    /// Only the actual side.
    Added,
    /// Stands for equal lines that are left out.
    Gap,
}

#[cfg(test)]
mod tests {
    use proptest::prelude::*;
    use proptest::test_runner::RngSeed;

    use super::*;

    const TEXT: &str = "[a-c.=*/\"\\[\\]\\\\\n\u{1b}é ]{0,5}";

    fn step() -> impl Strategy<Value = Step> {
        prop_oneof![
            TEXT.prop_map(|key| Step::Key(key.into())),
            (0..99usize).prop_map(Step::Index),
            TEXT.prop_map(|value| Step::Item { key: "name".into(), value: value.into() }),
        ]
    }

    proptest! {
        #![proptest_config(ProptestConfig { rng_seed: RngSeed::Fixed(1), ..ProptestConfig::default() })]

        #[test]
        fn a_path_reads_back_as_it_prints(steps in prop::collection::vec(step(), 0..5)) {
            let path = FieldPath(steps);
            prop_assert_eq!(FieldPath::parse(&path.to_string()), Ok(path));
        }
    }
}
