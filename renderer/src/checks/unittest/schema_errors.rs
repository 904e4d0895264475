//! Says how values break a schema in the words of Helm's validator, which suites match with `errorPattern`.
//!
//! The faults come from `schema/`. A keyword that is seldom used keeps our own words.

use chartproof_gocompat::{Data, Map, Step, strconv, utf8};

use crate::Result;
use crate::schema::{Breach, Fault, number};
use crate::values::Schemas;

const HEADING: &str = "values don't meet the specifications of the schema(s) in the following chart(s):\n";
const TYPES: [&str; 7] = ["null", "boolean", "number", "integer", "string", "array", "object"];

/// After a fault under one of these, the validator looks at no other keyword of that schema.
const FINAL_KEYWORDS: [&str; 3] = ["type", "const", "enum"];

/// The order in which the validator goes through a schema. Within a row it goes by the entries of the value.
#[rustfmt::skip]
const ORDER: &[&[&str]] = &[
    &["type"], &["const"], &["enum"], &["$ref"],
    &["minLength", "minItems", "minProperties", "minimum"],
    &["maxLength", "maxItems", "maxProperties", "maximum"],
    &["exclusiveMinimum"], &["exclusiveMaximum"], &["multipleOf"],
    &["pattern", "uniqueItems", "required"],
    &["properties", "patternProperties", "additionalProperties", "prefixItems", "items"],
    &["not"], &["allOf"], &["anyOf"], &["oneOf"],
];

/// Helm's message for values that break `schemas`.
pub(super) fn message(schemas: &Schemas, values: &Map) -> Result<String> {
    let mut text = HEADING.to_owned();
    for (chart, faults) in schemas.fault_trees(values)? {
        text += &format!("{chart}:\n");
        for line in lines(&faults) {
            line.write(0, &mut text);
        }
    }
    Ok(text)
}

/// One line of the message, with those that are indented below it.
struct Line {
    path: Vec<Step>,
    words: String,
    causes: Vec<Line>,
}

impl Line {
    fn write(&self, depth: usize, text: &mut String) {
        let mut pointer = String::new();
        for step in &self.path {
            pointer += &match step {
                Step::Index(index) => format!("/{index}"),
                Step::Key(key) | Step::Item { value: key, .. } => {
                    format!("/{}", key.replace('~', "~0").replace('/', "~1"))
                }
            };
        }
        *text += &format!("{}- at {}: {}\n", "  ".repeat(depth), quoted(&pointer), self.words);
        for cause in &self.causes {
            cause.write(depth + 1, text);
        }
    }
}

/// The faults of one value under one schema.
fn lines(faults: &[Fault]) -> Vec<Line> {
    let mut sorted: Vec<_> = faults.iter().collect();
    sorted.sort_by_key(|&fault| {
        let row = ORDER.iter().position(|row| row.contains(&&*fault.keyword)).unwrap_or(ORDER.len());
        (row, additional_property(fault).is_some(), &fault.path)
    });
    if sorted.first().is_some_and(|first| FINAL_KEYWORDS.contains(&&*first.keyword)) {
        sorted.truncate(1);
    }
    let share_a_line = |one: &&Fault, next: &&Fault| {
        additional_property(one).is_some() && additional_property(next).is_some()
            || &*one.keyword == "allOf" && &*next.keyword == "allOf"
    };
    sorted.chunk_by(share_a_line).map(shared_line).collect()
}

fn additional_property(fault: &Fault) -> Option<&str> {
    match &fault.breach {
        Breach::Property(key) if &*fault.keyword == "additionalProperties" => Some(key),
        _ => None,
    }
}

fn shared_line(faults: &[&Fault]) -> Line {
    let path = faults[0].path.clone();
    let keys: Vec<_> = faults.iter().filter_map(|fault| additional_property(fault)).map(quoted).collect();
    if !keys.is_empty() {
        let words = format!("additional properties {} not allowed", keys.join(", "));
        return Line { path, words, causes: Vec::new() };
    }
    if &*faults[0].keyword == "allOf" {
        let causes = faults.iter().map(|fault| line(fault)).collect();
        return Line { path, words: "'allOf' failed".into(), causes };
    }
    line(faults[0])
}

fn line(fault: &Fault) -> Line {
    let mut path = fault.path.clone();
    let mut causes = Vec::new();
    let words = match &fault.breach {
        Breach::Subschema(faults) => {
            causes = lines(faults);
            if causes.len() == 1 {
                return causes.remove(0);
            }
            "validation failed".into()
        }
        Breach::NoAlternative(faults) => {
            causes = faults.iter().map(line).collect();
            if &*fault.keyword == "anyOf" { "'anyOf' failed" } else { "'oneOf' failed, none matched" }.into()
        }
        Breach::TwoAlternatives(one, two) => format!("'oneOf' failed, subschemas {one}, {two} matched"),
        Breach::Forbidden => "'not' failed".into(),
        Breach::FalseSchema => "false schema".into(),
        Breach::Property(key) => {
            path.push(Step::Key(key.clone()));
            "false schema".into()
        }
        Breach::Assertion { rule, value } => {
            assertion_words(&fault.keyword, rule, value).unwrap_or_else(|| fault.to_string())
        }
        _ => fault.to_string(),
    };
    Line { path, words, causes }
}

fn assertion_words(keyword: &str, rule: &Data, value: &Data) -> Option<String> {
    Some(match (keyword, value) {
        ("type", _) => {
            let names = rule.as_list().unwrap_or(std::slice::from_ref(rule));
            let is_wanted = |kind: &&str| names.iter().any(|name| name.as_str() == Some(kind));
            let wanted: Vec<_> = TYPES.into_iter().filter(is_wanted).collect();
            format!("got {}, want {}", type_of(value), wanted.join(" or "))
        }
        ("const" | "enum", _) => {
            let allowed = if keyword == "enum" { rule.as_list()? } else { std::slice::from_ref(rule) };
            match allowed.iter().map(shown).collect::<Option<Vec<_>>>().as_deref() {
                None => format!("'{keyword}' failed"),
                Some([only]) => format!("value must be {only}"),
                Some(all) => format!("value must be one of {}", all.join(", ")),
            }
        }
        ("pattern", Data::Str(text)) => {
            format!("{} does not match pattern {}", quoted(text), quoted(rule.as_str()?))
        }
        ("uniqueItems", Data::List(items)) => {
            let twins = |later| Some((items[..later].iter().position(|item| *item == items[later])?, later));
            let (one, two) = (1..items.len()).find_map(twins)?;
            format!("items at {one} and {two} are equal")
        }
        ("required", Data::Map(map)) => {
            let required = rule.as_list()?.iter().filter_map(Data::as_str);
            let missing: Vec<_> = required.filter(|name| !map.contains_key(name)).map(quoted).collect();
            let noun = if missing.len() == 1 { "property" } else { "properties" };
            format!("missing {noun} {}", missing.join(", "))
        }
        // Every other keyword that holds a number is a bound.
        _ => {
            let size = match value {
                Data::Str(text) => text.chars().count() as f64,
                Data::List(items) => items.len() as f64,
                Data::Map(map) => map.len() as f64,
                _ => number(value)?,
            };
            format!("{keyword}: got {}, want {}", grouped(size), grouped(number(rule)?))
        }
    })
}

fn type_of(value: &Data) -> &'static str {
    match value {
        Data::Null => "null",
        Data::Bool(_) => "boolean",
        Data::Int(_) | Data::Float(_) => "number",
        Data::Str(_) | Data::RawStr(_) => "string",
        Data::List(_) => "array",
        Data::Map(_) => "object",
    }
}

fn shown(value: &Data) -> Option<String> {
    match value {
        Data::Null => Some("<nil>".into()),
        Data::Bool(flag) => Some(flag.to_string()),
        Data::Str(text) => Some(quoted(text)),
        _ => number(value).map(|number| number.to_string()),
    }
}

/// As Go quotes it, but in single quotes.
fn quoted(text: &str) -> String {
    let mut out = Vec::new();
    strconv::quote(&mut out, text.as_bytes());
    format!("'{}'", utf8::lossy(&out[1..out.len() - 1]).replace("\\\"", "\"").replace('\'', "\\'"))
}

/// With a comma between thousands.
fn grouped(number: f64) -> String {
    let mut text = number.to_string();
    let first = usize::from(text.starts_with('-'));
    let mut end = text.find('.').unwrap_or(text.len());
    while end > first + 3 {
        end -= 3;
        text.insert(end, ',');
    }
    text
}
