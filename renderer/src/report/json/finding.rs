//! The JSON of a finding, with its changes, causes and fix.

use chartproof_gocompat::Data;
use serde::{Deserialize, Serialize};

use super::report::{LocationJson, ResourceJson};
use super::{Malformed, each_checked, each_from, each_into, named};
use crate::report::{
    Cause, CauseKind, Change, DiffLine, FieldPath, FieldValue, FileDifference, FileState, Finding,
    FindingKind, Fix, LineKind, Seen,
};

#[derive(Default, Serialize, Deserialize)]
#[serde(default, rename_all = "camelCase")]
pub(super) struct FindingJson {
    #[serde(skip_serializing_if = "Option::is_none")]
    pub(super) release: Option<String>,
    #[serde(skip_serializing_if = "Option::is_none")]
    pub(super) cluster: Option<String>,
    r#type: String,
    side: String,
    resource: Option<ResourceJson>,
    #[serde(skip_serializing_if = "Option::is_none")]
    template: Option<String>,
    message: String,
    present: Vec<String>,
    absent: Vec<String>,
    changes: Vec<ChangeJson>,
    causes: Vec<CauseJson>,
    #[serde(skip_serializing_if = "Option::is_none")]
    group: Option<usize>,
    #[serde(skip_serializing_if = "Vec::is_empty")]
    locations: Vec<LocationJson>,
    #[serde(skip_serializing_if = "Vec::is_empty")]
    files: Vec<FileJson>,
    #[serde(skip_serializing_if = "Vec::is_empty")]
    apis: Vec<String>,
    #[serde(skip_serializing_if = "Option::is_none")]
    kube_version: Option<String>,
    #[serde(skip_serializing_if = "Option::is_none")]
    replacement: Option<String>,
    fix: Option<String>,
    #[serde(skip_serializing_if = "Option::is_none")]
    fix_details: Option<FixJson>,
}

impl From<&Finding> for FindingJson {
    fn from(finding: &Finding) -> Self {
        FindingJson {
            release: None,
            cluster: None,
            r#type: finding.kind.name().into(),
            side: finding.side.clone(),
            resource: finding.resource.as_ref().map(Into::into),
            template: finding.template.clone(),
            message: finding.message.clone(),
            present: finding.present.clone(),
            absent: finding.absent.clone(),
            changes: each_from(&finding.changes),
            causes: each_from(&finding.causes),
            group: finding.group,
            locations: each_from(&finding.locations),
            files: each_from(&finding.files),
            apis: finding.apis.clone(),
            kube_version: finding.kube_version.clone(),
            replacement: finding.replacement.clone(),
            fix: finding.fix.as_ref().map(|fix| fix.text.clone()),
            fix_details: finding.fix.as_ref().map(Into::into),
        }
    }
}

impl TryFrom<FindingJson> for Finding {
    type Error = Malformed;

    fn try_from(json: FindingJson) -> Result<Self, Malformed> {
        let bare_fix = json.fix.map(|text| Fix { side: json.side.clone(), text, ..Fix::default() });
        Ok(Finding {
            kind: named(FindingKind::ALL, FindingKind::name, &json.r#type)?,
            side: json.side,
            resource: json.resource.map(Into::into),
            template: json.template,
            message: json.message,
            present: json.present,
            absent: json.absent,
            changes: each_checked(json.changes)?,
            causes: each_checked(json.causes)?,
            group: json.group,
            locations: each_into(json.locations),
            files: each_checked(json.files)?,
            apis: json.apis,
            kube_version: json.kube_version,
            replacement: json.replacement,
            fix: json.fix_details.map(Into::into).or(bare_fix),
        })
    }
}

/// A field that a side lacks is `null` too, so `absent` tells it from one that is `null`.
#[derive(Serialize, Deserialize)]
struct ChangeJson {
    path: String,
    #[serde(default)]
    expected: Data,
    #[serde(default)]
    actual: Data,
    #[serde(skip_serializing_if = "Option::is_none")]
    absent: Option<Absent>,
    #[serde(default, skip_serializing_if = "Vec::is_empty")]
    lines: Vec<LineJson>,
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

impl From<&Change> for ChangeJson {
    fn from(change: &Change) -> Self {
        let Change { path, expected, actual, lines, manager, time, prediction } = change.clone();
        let absent = match (&expected, &actual) {
            (None, None) => Some(Absent::Both),
            (None, _) => Some(Absent::Expected),
            (_, None) => Some(Absent::Actual),
            _ => None,
        };
        let [expected, actual] = [expected, actual].map(|value| value.map_or(Data::Null, |value| value.0));
        let lines = each_from(&lines);
        ChangeJson { path: path.to_string(), expected, actual, absent, lines, manager, time, prediction }
    }
}

impl TryFrom<ChangeJson> for Change {
    type Error = Malformed;

    fn try_from(json: ChangeJson) -> Result<Self, Malformed> {
        let ChangeJson { path, expected, actual, absent, lines, manager, time, prediction } = json;
        Ok(Change {
            path: FieldPath::parse(&path).map_err(|cause| Malformed(format!("in {path:?}, {cause}")))?,
            expected: matches!(absent, None | Some(Absent::Actual)).then_some(FieldValue(expected)),
            actual: matches!(absent, None | Some(Absent::Expected)).then_some(FieldValue(actual)),
            lines: each_checked(lines)?,
            manager,
            time,
            prediction,
        })
    }
}

#[derive(Serialize, Deserialize)]
struct LineJson {
    kind: String,
    text: String,
}

fn line_kind_name(kind: LineKind) -> &'static str {
    match kind {
        LineKind::Same => "same",
        LineKind::Removed => "removed",
        LineKind::Added => "added",
        LineKind::Gap => "gap",
    }
}

impl From<&DiffLine> for LineJson {
    fn from(DiffLine { kind, text }: &DiffLine) -> Self {
        LineJson { kind: line_kind_name(*kind).into(), text: text.clone() }
    }
}

impl TryFrom<LineJson> for DiffLine {
    type Error = Malformed;

    fn try_from(LineJson { kind, text }: LineJson) -> Result<Self, Malformed> {
        use LineKind::{Added, Gap, Removed, Same};
        Ok(DiffLine { kind: named(&[Same, Removed, Added, Gap], line_kind_name, &kind)?, text })
    }
}

#[derive(Serialize, Deserialize)]
struct CauseJson {
    #[serde(flatten)]
    location: LocationJson,
    kind: String,
    fact: String,
    confirmed: bool,
    #[serde(default)]
    seen: Vec<SeenJson>,
    #[serde(default)]
    via: Vec<LocationJson>,
}

#[derive(Serialize, Deserialize)]
struct SeenJson {
    side: String,
    value: String,
}

impl From<&Cause> for CauseJson {
    fn from(cause: &Cause) -> Self {
        let Cause { kind, fact, location, seen, via, confirmed } = cause.clone();
        CauseJson {
            location: (&location).into(),
            kind: kind.name().into(),
            fact,
            confirmed,
            seen: seen.into_iter().map(|Seen { side, value }| SeenJson { side, value }).collect(),
            via: each_from(&via),
        }
    }
}

impl TryFrom<CauseJson> for Cause {
    type Error = Malformed;

    fn try_from(
        CauseJson { location, kind, fact, confirmed, seen, via }: CauseJson,
    ) -> Result<Self, Malformed> {
        Ok(Cause {
            kind: named(CauseKind::ALL, CauseKind::name, &kind)?,
            fact,
            location: location.into(),
            seen: seen.into_iter().map(|SeenJson { side, value }| Seen { side, value }).collect(),
            via: each_into(via),
            confirmed,
        })
    }
}

#[derive(Serialize, Deserialize)]
struct FileJson {
    path: String,
    state: String,
}

impl From<&FileDifference> for FileJson {
    fn from(FileDifference { path, state }: &FileDifference) -> Self {
        FileJson { path: path.clone(), state: state.name().into() }
    }
}

impl TryFrom<FileJson> for FileDifference {
    type Error = Malformed;

    fn try_from(FileJson { path, state }: FileJson) -> Result<Self, Malformed> {
        use FileState::{Added, Changed, Hidden, Removed};
        Ok(FileDifference {
            path,
            state: named(&[Changed, Added, Removed, Hidden], FileState::name, &state)?,
        })
    }
}

#[derive(Serialize, Deserialize)]
#[serde(rename_all = "camelCase")]
pub(super) struct FixJson {
    side: String,
    text: String,
    #[serde(default)]
    api_versions: Vec<String>,
    kube_version: Option<String>,
    #[serde(default)]
    mends: usize,
}

impl From<&Fix> for FixJson {
    fn from(fix: &Fix) -> Self {
        let Fix { side, text, api_versions, kube_version, mends } = fix.clone();
        FixJson { side, text, api_versions, kube_version, mends }
    }
}

impl From<FixJson> for Fix {
    fn from(FixJson { side, text, api_versions, kube_version, mends }: FixJson) -> Self {
        Fix { side, text, api_versions, kube_version, mends }
    }
}
