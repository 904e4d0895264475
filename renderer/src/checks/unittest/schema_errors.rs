//! Says how values break a schema in the words of Helm's validator, which suites match with `errorPattern`.
//!
//! Whether they break it is decided in `schema/`, whose messages show no values. This only words it again,
//! for the everyday keywords.

use std::cell::Cell;
use std::sync::OnceLock;

use chartproof_gocompat::regexp::Regexp;
use chartproof_gocompat::{Data, Map, json, strconv, utf8};
use chartproof_template::ChartScope;

use super::path::is_match;
use crate::Chart;
use crate::chart::Package;

const HEADING: &str = "values don't meet the specifications of the schema(s) in the following chart(s):\n";
const TYPES: [&str; 7] = ["null", "boolean", "number", "integer", "string", "array", "object"];
/// Bounds on the walk, since references may lead in a circle.
const DEEPEST: usize = 200;
const MOST_STEPS: usize = 200_000;

/// The schemas of a chart's packages, each parsed when it is first needed.
pub(super) struct SchemaErrors(Vec<(String, OnceLock<Data>)>);

impl SchemaErrors {
    pub fn new(chart: &Chart) -> Self {
        let mut schemas = Vec::new();
        chart.root().visit(&mut |package| schemas.push((package.place.clone(), OnceLock::new())));
        SchemaErrors(schemas)
    }

    /// Helm's message. `ours` stands in where the broken rule is none of those known here.
    pub fn message(&self, chart: &Chart, scope: &ChartScope, values: &Map, ours: &str) -> String {
        let mut text = String::new();
        self.add(chart.root(), scope, &values.clone().into(), &mut text);
        HEADING.to_owned() + if text.is_empty() { ours } else { &text }
    }

    fn add(&self, package: &Package, scope: &ChartScope, values: &Data, text: &mut String) {
        let file = package.packed.iter().find(|file| &*file.name == "values.schema.json");
        if let Some((file, (_, parsed))) = file.zip(self.0.iter().find(|(place, _)| *place == package.place))
        {
            let root = parsed.get_or_init(|| json::read(&file.bytes).unwrap_or_default());
            let faults = Walk { root, steps: Cell::new(0) }.faults(root, values, "", 0);
            if !faults.is_empty() {
                *text += &format!("{}:\n", scope.name);
                faults.iter().for_each(|fault| fault.write(0, text));
            }
        }
        for subchart in &scope.subcharts {
            let entry = package.metadata.dependencies().iter().find(|entry| entry.key() == &*subchart.name);
            let name = entry.map_or(&*subchart.name, |entry| &entry.name);
            let own = package.subcharts.iter().find(|it| it.package.metadata.name == name);
            if let Some((own, values)) = own.zip(values.get(&subchart.name)) {
                self.add(&own.package, subchart, values, text);
            }
        }
    }
}

struct Fault {
    at: String,
    words: String,
    causes: Vec<Fault>,
}

impl Fault {
    fn write(&self, depth: usize, text: &mut String) {
        *text += &format!("{}- at {}: {}\n", "  ".repeat(depth), quoted(&self.at), self.words);
        self.causes.iter().for_each(|cause| cause.write(depth + 1, text));
    }
}

struct Walk<'a> {
    root: &'a Data,
    steps: Cell<usize>,
}

impl Walk<'_> {
    /// The faults of a value under a schema, as one.
    fn fault(&self, schema: &Data, value: &Data, at: &str, depth: usize) -> Option<Fault> {
        let mut causes = self.faults(schema, value, at, depth + 1);
        if causes.len() <= 1 {
            causes.pop()
        } else {
            Some(Fault { at: at.into(), words: "validation failed".into(), causes })
        }
    }

    fn faults(&self, schema: &Data, value: &Data, at: &str, depth: usize) -> Vec<Fault> {
        let fault = |words: String| Fault { at: at.into(), words, causes: Vec::new() };
        if depth > DEEPEST || self.steps.replace(self.steps.get() + 1) > MOST_STEPS {
            return Vec::new();
        }
        if let Some(words) = first_fault(schema, value) {
            return vec![fault(words)];
        }
        let pointer = schema.get("$ref").and_then(Data::as_str).and_then(|it| it.strip_prefix('#'));
        let target = pointer.and_then(|it| self.root.at(&it.split('/').skip(1).collect::<Vec<_>>()));
        let mut faults = Vec::from_iter(target.and_then(|target| self.fault(target, value, at, depth)));
        faults.extend(own_faults(schema, value).into_iter().map(fault));

        let mut extra = Vec::new();
        for (key, inner) in value.as_map().into_iter().flat_map(Map::iter) {
            let patterns =
                schema.get("patternProperties").and_then(Data::as_map).into_iter().flat_map(Map::iter);
            let by_pattern = patterns.filter(|(pattern, _)| fits(pattern, key)).map(|(_, schema)| schema);
            let mut schemas: Vec<_> = schema.at(&["properties", key]).into_iter().chain(by_pattern).collect();
            match schema.get("additionalProperties").filter(|_| schemas.is_empty()) {
                Some(Data::Bool(false)) => extra.push(quoted(key)),
                other => schemas.extend(other),
            }
            let at = format!("{at}/{}", key.replace('~', "~0").replace('/', "~1"));
            faults.extend(schemas.into_iter().filter_map(|schema| self.fault(schema, inner, &at, depth)));
        }
        if !extra.is_empty() {
            faults.push(fault(format!("additional properties {} not allowed", extra.join(", "))));
        }
        for (index, item) in value.as_list().unwrap_or_default().iter().enumerate() {
            let own =
                schema.get("items").and_then(|all| all.as_list().map_or(Some(all), |each| each.get(index)));
            faults.extend(own.and_then(|own| self.fault(own, item, &format!("{at}/{index}"), depth)));
        }
        self.add_combined(schema, value, at, depth, &mut faults);
        faults
    }

    fn add_combined(&self, schema: &Data, value: &Data, at: &str, depth: usize, faults: &mut Vec<Fault>) {
        let under = |schema: &Data| self.fault(schema, value, at, depth);
        if schema.get("not").is_some_and(|not| under(not).is_none()) {
            faults.push(Fault { at: at.into(), words: "'not' failed".into(), causes: Vec::new() });
        }
        for keyword in ["allOf", "anyOf", "oneOf"] {
            let Some(schemas) = schema.get(keyword).and_then(Data::as_list) else { continue };
            let results: Vec<_> = schemas.iter().map(under).collect();
            let matched: Vec<_> = (0..results.len()).filter(|&index| results[index].is_none()).collect();
            let causes: Vec<_> = results.into_iter().flatten().collect();
            let (words, causes) = match (keyword, &matched[..]) {
                ("allOf", _) if !causes.is_empty() => ("'allOf' failed".into(), causes),
                ("anyOf", []) => ("'anyOf' failed".into(), causes),
                ("oneOf", []) => ("'oneOf' failed, none matched".into(), causes),
                ("oneOf", [one, two, ..]) => {
                    (format!("'oneOf' failed, subschemas {one}, {two} matched"), Vec::new())
                }
                _ => continue,
            };
            faults.push(Fault { at: at.into(), words, causes });
        }
        if let Some(condition) = schema.get("if") {
            faults
                .extend(schema.get(if under(condition).is_none() { "then" } else { "else" }).and_then(under));
        }
    }
}

/// A fault after which the validator looks no further.
fn first_fault(schema: &Data, value: &Data) -> Option<String> {
    if schema.as_bool() == Some(false) {
        return Some("false schema".into());
    }
    if let Some(types) = schema.get("type") {
        let names = types.as_list().unwrap_or(std::slice::from_ref(types));
        let wanted: Vec<_> =
            TYPES.into_iter().filter(|it| names.iter().any(|name| name.as_str() == Some(it))).collect();
        let is_whole = number(value).is_some_and(|number| number.fract() == 0.0);
        if !(wanted.contains(&type_of(value)) || is_whole && wanted.contains(&"integer")) {
            return Some(format!("got {}, want {}", type_of(value), wanted.join(" or ")));
        }
    }
    ["const", "enum"].into_iter().find_map(|keyword| {
        let given = schema.get(keyword)?;
        let allowed = if keyword == "enum" { given.as_list()? } else { std::slice::from_ref(given) };
        let shown: Option<Vec<_>> = allowed.iter().map(shown).collect();
        (!allowed.contains(value)).then(|| match shown.as_deref() {
            None => format!("'{keyword}' failed"),
            Some([only]) => format!("value must be {only}"),
            Some(all) => format!("value must be one of {}", all.join(", ")),
        })
    })
}

/// The faults that need no look at another schema.
fn own_faults(schema: &Data, value: &Data) -> Vec<String> {
    type Breaks = fn(f64, f64) -> bool;
    let (low, high): (Breaks, Breaks) = (|got, want| got < want, |got, want| got > want);
    let (size, bounds): (f64, &[(&str, Breaks)]) = match value {
        Data::Str(text) => (text.chars().count() as f64, &[("minLength", low), ("maxLength", high)]),
        Data::List(items) => (items.len() as f64, &[("minItems", low), ("maxItems", high)]),
        Data::Map(map) => (map.len() as f64, &[("minProperties", low), ("maxProperties", high)]),
        Data::Null | Data::Bool(_) => return Vec::new(),
        _ => (
            number(value).unwrap_or_default(),
            &[
                ("minimum", low),
                ("maximum", high),
                ("exclusiveMinimum", |got, want| got <= want),
                ("exclusiveMaximum", |got, want| got >= want),
                ("multipleOf", |got, want| ((got / want).round() - got / want).abs() > 1e-9),
            ],
        ),
    };
    let broken = bounds.iter().filter_map(|(keyword, breaks)| {
        let want = schema.get(keyword).and_then(number).filter(|&want| breaks(size, want))?;
        Some(format!("{keyword}: got {}, want {}", grouped(size), grouped(want)))
    });
    let mut faults: Vec<_> = broken.collect();
    let keyword = |name| schema.get(name);
    match value {
        Data::Str(text) => {
            let pattern = keyword("pattern").and_then(Data::as_str).filter(|pattern| !fits(pattern, text));
            faults
                .extend(pattern.map(|it| format!("{} does not match pattern {}", quoted(text), quoted(it))));
        }
        Data::List(items) if keyword("uniqueItems") == Some(&Data::Bool(true)) => {
            let twin = |later| Some((items[..later].iter().position(|it| *it == items[later])?, later));
            faults.extend(
                (1..items.len())
                    .find_map(twin)
                    .map(|(one, two)| format!("items at {one} and {two} are equal")),
            );
        }
        Data::Map(map) => {
            let required = keyword("required").and_then(Data::as_list).unwrap_or_default().iter();
            let missing: Vec<_> =
                required.filter_map(Data::as_str).filter(|it| !map.contains_key(it)).map(quoted).collect();
            let noun = if missing.len() == 1 { "property" } else { "properties" };
            faults.extend((!missing.is_empty()).then(|| format!("missing {noun} {}", missing.join(", "))));
        }
        _ => {}
    }
    faults
}

fn fits(pattern: &str, text: &str) -> bool {
    Regexp::new(pattern.as_bytes()).is_ok_and(|pattern| is_match(&pattern, text))
}

fn number(value: &Data) -> Option<f64> {
    match *value {
        Data::Int(number) => Some(number as f64),
        Data::Float(number) => Some(number),
        _ => None,
    }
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
    let (first, mut end) = (usize::from(text.starts_with('-')), text.find('.').unwrap_or(text.len()));
    while end > first + 3 {
        end -= 3;
        text.insert(end, ',');
    }
    text
}
