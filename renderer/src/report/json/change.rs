//! The JSON of a changed field.

use chartproof_gocompat::Data;
use serde::{Deserialize, Serialize};

use crate::report::{Change, DiffLine, FieldPath, FieldValue};

/// A field that a side lacks is `null` too, so `absent` tells it from one that is `null`.
#[derive(Serialize, Deserialize)]
pub(in crate::report) struct ChangeJson {
    path: String,
    #[serde(default)]
    expected: Data,
    #[serde(default)]
    actual: Data,
    #[serde(skip_serializing_if = "Option::is_none")]
    absent: Option<Absent>,
    #[serde(default, skip_serializing_if = "Vec::is_empty")]
    lines: Vec<DiffLine>,
    #[serde(default, skip_serializing_if = "Vec::is_empty")]
    parts: Vec<Change>,
    #[serde(skip_serializing_if = "Option::is_none")]
    manager: Option<String>,
    #[serde(skip_serializing_if = "Option::is_none")]
    time: Option<String>,
    #[serde(skip_serializing_if = "Option::is_none")]
    prediction: Option<String>,
}

#[derive(Clone, Copy, Serialize, Deserialize)]
#[serde(rename_all = "lowercase")]
enum Absent {
    Expected,
    Actual,
    Both,
}

impl From<Change> for ChangeJson {
    fn from(change: Change) -> Self {
        let Change { path, expected, actual, lines, parts, manager, time, prediction } = change;
        let absent = match (&expected, &actual) {
            (None, None) => Some(Absent::Both),
            (None, _) => Some(Absent::Expected),
            (_, None) => Some(Absent::Actual),
            _ => None,
        };
        let [expected, actual] = [expected, actual].map(|value| value.map_or(Data::Null, |value| value.0));
        ChangeJson {
            path: path.to_string(),
            expected,
            actual,
            absent,
            lines,
            parts,
            manager,
            time,
            prediction,
        }
    }
}

impl TryFrom<ChangeJson> for Change {
    type Error = String;

    fn try_from(json: ChangeJson) -> Result<Self, String> {
        let ChangeJson { path, expected, actual, absent, lines, parts, manager, time, prediction } = json;
        Ok(Change {
            path: FieldPath::parse(&path).map_err(|cause| format!("in {path:?}, {cause}"))?,
            expected: matches!(absent, None | Some(Absent::Actual)).then_some(FieldValue(expected)),
            actual: matches!(absent, None | Some(Absent::Expected)).then_some(FieldValue(actual)),
            lines,
            parts,
            manager,
            time,
            prediction,
        })
    }
}
