//! The lines of `serve`.

use std::collections::BTreeMap;

use chartproof::report::{Finding, Note};
use serde::de::IgnoredAny;
use serde::{Deserialize, Serialize};
use serde_json::{Value, json};

#[derive(Deserialize)]
#[serde(deny_unknown_fields)]
pub struct Request {
    #[serde(default)]
    pub id: Value,
    pub method: String,
    #[serde(default, rename = "params")]
    _params: IgnoredAny,
    /// As they are written, since the order of their keys counts.
    #[serde(skip)]
    params: String,
    /// For `pulumi.template`, whose params are Pulumi's own.
    pub cluster: Option<String>,
}

impl Request {
    pub fn parse(line: &[u8]) -> Result<Request, Fault> {
        let line = without_mark(line);
        let request: Request = serde_json::from_slice(line).map_err(|cause| {
            // Serde's own words about a value quote it, and it may be a secret.
            let message = match cause.is_data() {
                true => {
                    "a request is an object of `id`, `method`, `params` and, for pulumi.template, `cluster`"
                        .into()
                }
                false => format!("the request is not JSON: it breaks at column {}", cause.column()),
            };
            Fault::new("request", message)
        })?;
        Ok(Request {
            params: String::from_utf8_lossy(member(line, "params").unwrap_or(b"{}")).into(),
            ..request
        })
    }

    pub fn params(&self) -> &str {
        &self.params
    }

    /// The JSON of the two releases that a `diff` names.
    pub fn sides(&self) -> Result<[&str; 2], Fault> {
        let side = |name| str::from_utf8(member(self.params.as_bytes(), name)?).ok();
        let keys: BTreeMap<String, IgnoredAny> = serde_json::from_str(&self.params).unwrap_or_default();
        match (side("old"), side("new")) {
            (Some(old), Some(new)) if keys.len() == 2 => Ok([old, new]),
            _ => Err(Fault::new(
                "request",
                "the `params` of `diff` are `old` and `new`, and each is a whole release",
            )),
        }
    }

    /// The JSON of the id that a `cancel` names.
    pub fn cancelled_id(&self) -> Result<String, Fault> {
        let params: Value = serde_json::from_str(self.params()).unwrap_or_default();
        params
            .get("id")
            .map(Value::to_string)
            .ok_or_else(|| Fault::new("request", "`cancel` needs `params.id`"))
    }
}

fn without_mark(line: &[u8]) -> &[u8] {
    line.strip_prefix("\u{feff}".as_bytes()).unwrap_or(line)
}

/// The id of a line that cannot be read whole, if it comes before the break. Otherwise null.
pub fn leading_id(line: &[u8]) -> Value {
    member(without_mark(line), "id").and_then(|text| serde_json::from_slice(text).ok()).unwrap_or_default()
}

/// The text of one member of an object, as it is written. Nothing after it is looked at.
fn member<'a>(object: &'a [u8], name: &str) -> Option<&'a [u8]> {
    let next = |text: &'a [u8], opener: u8| {
        let text = text.trim_ascii_start().strip_prefix(&[opener])?;
        let mut values = serde_json::Deserializer::from_slice(text).into_iter::<IgnoredAny>();
        values.next()?.ok()?;
        Some(text.split_at(values.byte_offset()))
    };
    let (mut rest, mut opener) = (object, b'{');
    loop {
        let (key, after_key) = next(rest, opener)?;
        let (value, after_value) = next(after_key, b':')?;
        if serde_json::from_slice::<String>(key).is_ok_and(|key| key == name) {
            return Some(value);
        }
        (rest, opener) = (after_value, b',');
    }
}

/// What a method gives. The result is JSON on one line.
pub struct Success {
    pub result: String,
    pub warnings: Vec<Finding>,
    pub notes: Vec<Note>,
}

impl From<String> for Success {
    fn from(result: String) -> Self {
        Success { result, warnings: Vec::new(), notes: Vec::new() }
    }
}

/// The `error` of an answer.
pub struct Fault(Value);

impl Fault {
    pub fn new(kind: &str, message: impl Into<String>) -> Self {
        Fault(json!({"kind": kind, "message": message.into()}))
    }
}

impl From<chartproof::Error> for Fault {
    fn from(error: chartproof::Error) -> Self {
        let Fault(mut fault) = Fault::new(error.kind().name(), error.to_string());
        let places =
            error.locations().iter().map(|at| json!({"file": at.file, "line": at.line, "column": at.column}));
        fault["locations"] = places.collect();
        Fault(fault)
    }
}

pub struct Answer {
    id: Value,
    outcome: Result<Success, Fault>,
    notes: Vec<Note>,
}

impl Answer {
    pub fn of(id: Value, mut outcome: Result<Success, Fault>) -> Self {
        let notes = outcome.as_mut().map(|success| std::mem::take(&mut success.notes)).unwrap_or_default();
        Answer { id, outcome, notes }
    }

    /// An error has them too: a stale chart may be why it failed.
    pub fn with_notes(mut self, notes: Vec<Note>) -> Self {
        self.notes.extend(notes);
        self
    }

    pub fn fault(id: Value, fault: Fault) -> Self {
        Answer::of(id, Err(fault))
    }

    pub fn line(&self) -> String {
        fn listed(key: &str, items: &[impl Serialize]) -> String {
            if items.is_empty() { String::new() } else { format!(",\"{key}\":{}", as_json(&items)) }
        }
        let notes = listed("notes", &self.notes);
        match &self.outcome {
            Ok(Success { result, warnings, .. }) => {
                let warnings = listed("warnings", warnings);
                format!("{{\"id\":{},\"result\":{result}{warnings}{notes}}}\n", self.id)
            }
            Err(Fault(error)) => format!("{{\"id\":{},\"error\":{error}{notes}}}\n", self.id),
        }
    }
}

/// JSON on one line.
pub fn as_json(value: &impl Serialize) -> String {
    serde_json::to_string(value).expect("every key is a string")
}
