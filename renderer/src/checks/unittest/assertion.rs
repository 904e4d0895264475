//! The table of assertions, and reading one from a suite.

use chartproof_gocompat::yaml::v3::{Resolved, Value};

use super::document::Field;
use super::selection::Choice;
use super::verdicts::{self as is, Check};
use crate::Result;

/// One assertion, under its name and those of its opposite.
pub(super) struct Row {
    names: &'static [&'static str],
    opposites: &'static [&'static str],
    parameters: &'static [&'static str],
    pub check: Check,
}

const fn row(
    names: &'static [&'static str],
    opposites: &'static [&'static str],
    parameters: &'static [&'static str],
    check: Check,
) -> Row {
    Row { names, opposites, parameters, check }
}

#[rustfmt::skip]
static TABLE: &[Row] = &[
    row(&["equal"], &["notEqual"], &["path", "value", "decodeBase64"], Check::Field(is::equal)),
    row(&["equalRaw"], &["notEqualRaw"], &["value"], Check::Document(is::equal_raw)),
    row(&["exists", "isNotNull"], &["notExists", "isNull"], &["path"], Check::Document(is::exists)),
    row(&["isNullOrEmpty", "isEmpty"], &["isNotNullOrEmpty", "isNotEmpty"], &["path"], Check::Field(is::empty)),
    row(&[AT_LEAST], &["notGreaterOrEqual"], &["path", "value"], Check::Field(is::at_least)),
    row(&["lessOrEqual"], &["notLessOrEqual"], &["path", "value"], Check::Field(is::at_most)),
    row(&["matchRegex"], &["notMatchRegex"], &["path", "pattern", "decodeBase64"], Check::Field(is::matching)),
    row(&["matchRegexRaw"], &["notMatchRegexRaw"], &["pattern"], Check::Document(is::matching_raw)),
    row(&["contains"], &["notContains"], &["path", "content", "count", "any"], Check::Field(is::containing)),
    row(&["isSubset"], &["isNotSubset"], &["path", "content"], Check::Field(is::superset)),
    row(&["isType"], &["isNotType"], &["path", "type"], Check::Field(is::of_type)),
    row(&["lengthEqual"], &["notLengthEqual"], &["path", "paths", "count"], Check::Document(is::of_length)),
    row(&["isKind"], &[], &["of"], Check::Document(is::of_kind)),
    row(&["isAPIVersion"], &[], &["of"], Check::Document(is::of_api_version)),
    row(&["hasDocuments"], &[], &["count", "filterAware"], Check::Template(is::of_document_count)),
    row(&["containsDocument"], &[], &["kind", "apiVersion", "name", "namespace", "any"], Check::Template(is::with_document)),
    row(&[FAILED], &["notFailedTemplate"], &["errorMessage", "errorPattern"], Check::Template(is::failed)),
    row(&["matchSnapshot"], &[], &["path", "matchRegex", "notMatchRegex"], Check::Template(is::like_snapshot)),
    row(&["matchSnapshotRaw"], &[], &[], Check::Template(is::like_raw_snapshot)),
];

const AT_LEAST: &str = "greaterOrEqual";
const FAILED: &str = "failedTemplate";
const COMMON_KEYS: [&str; 4] = ["template", "documentIndex", "documentSelector", "not"];

pub(super) struct Assertion {
    pub name: &'static str,
    pub line: usize,
    pub row: &'static Row,
    pub is_negated: bool,
    pub choice: Choice,
    /// Those that are given and not null.
    parameters: Vec<(&'static str, Value)>,
}

fn names() -> impl Iterator<Item = (&'static str, &'static Row)> {
    TABLE.iter().flat_map(|row| row.names.iter().chain(row.opposites).map(move |&name| (name, row)))
}

impl Assertion {
    pub fn read(map: Field<'_>, test: &Choice) -> Result<Assertion> {
        let entries = map.value().and_then(Value::as_map).ok_or_else(|| map.expected("a list of maps"))?;
        let mut named = entries.iter().filter_map(|(key, _)| names().find(|(name, _)| *name == key.name()));
        let Some((name, row)) = named.next() else {
            return Err(match entries.iter().find(|(key, _)| !COMMON_KEYS.contains(&key.name())) {
                Some((key, _)) => {
                    map.unknown("assertion", key, &Vec::from_iter(names().map(|(name, _)| name)))
                }
                None => map.error("this item of `asserts` names no assertion"),
            });
        };
        if let Some((other, _)) = named.next() {
            let error = map.error(format!("`{name}` and `{other}` are in one item of `asserts`"));
            return Err(error.with_hint("start each assertion with a dash"));
        }
        let mut parameters = Vec::new();
        for field in map.get(name).entries()? {
            let known = row.parameters.iter().find(|known| known.eq_ignore_ascii_case(field.key));
            if let Some((&key, value)) = known.zip(field.value()) {
                check_type(key, field, value)?;
                parameters.push((key, value.clone()));
            }
        }
        let has_not = map.get("not").value().and_then(Value::meaning) == Some(&Resolved::Bool(true));
        let is_negated = has_not != row.opposites.contains(&name);
        Ok(Assertion {
            name,
            line: map.node.line,
            row,
            is_negated,
            choice: Choice::of_assertion(map, test)?,
            parameters,
        })
    }

    /// Whether it can hold only if the render fails. Any other can hold only if the render succeeds.
    pub fn needs_failure(&self) -> bool {
        self.name == FAILED
    }

    /// Whether helm-unittest lets it hold whichever of two values is greater.
    pub fn ignores_order(&self) -> bool {
        self.is_negated && self.row.names == [AT_LEAST]
    }

    pub fn get(&self, key: &str) -> Option<&Value> {
        self.parameters.iter().find(|(name, _)| *name == key).map(|(_, value)| value)
    }

    pub fn value(&self, key: &str) -> Value {
        self.get(key).cloned().unwrap_or_else(Value::null)
    }

    pub fn text(&self, key: &str) -> &str {
        self.get(key).and_then(Value::text).unwrap_or_default()
    }

    pub fn flag(&self, key: &str) -> bool {
        self.get(key).and_then(Value::meaning) == Some(&Resolved::Bool(true))
    }

    pub fn count(&self) -> Option<usize> {
        self.get("count").and_then(Value::as_number).map(|count| count as usize)
    }
}

/// A parameter has one type in all assertions that take it.
fn check_type(key: &str, field: Field<'_>, value: &Value) -> Result<()> {
    let (fits, wanted) = match key {
        "value" | "content" => return Ok(()),
        "count" => return field.number::<usize>().map(drop),
        "any" | "decodeBase64" | "filterAware" => {
            (matches!(value.meaning(), Some(Resolved::Bool(_))), "true or false")
        }
        "paths" => (
            value.as_list().is_some_and(|all| all.iter().all(|it| it.as_str().is_some())),
            "a list of strings",
        ),
        "matchRegex" | "notMatchRegex" => (value.as_map().is_some(), "a map with a `pattern`"),
        _ => (value.as_str().is_some(), "a string; put it in quotes"),
    };
    if fits { Ok(()) } else { Err(field.expected(wanted)) }
}
