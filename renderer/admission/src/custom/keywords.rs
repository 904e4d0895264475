//! The keywords of OpenAPI that a definition's schema may use.

use chartproof_gocompat::regexp::Regexp;
use chartproof_gocompat::{Data, json};

use super::{Compiled, DEEPEST, Node, formats};
use crate::Apply;
use crate::field::{Field, Report, quoted, whole_number};
use crate::nearest::Outline;

/// `old` is what the place held before, if the object exists.
pub fn check(compiled: &Compiled, schema: Node, field: Field, old: Option<&Data>, depth: usize) {
    if depth > DEEPEST {
        return field.unchecked("it is nested too deeply".into());
    }
    if !field.is_set() && schema.flag("nullable") {
        return;
    }
    if schema.is_ratcheted(field, old) {
        // Apply reads the types before the server looks at what changed.
        if field.apply() == Apply::ServerSide {
            check_types(schema, field, depth);
        }
        return;
    }
    if let Some(wanted) = wrong_type(schema, field) {
        return field.mistyped(wanted);
    }
    choices(schema, field);
    match field.data {
        Data::Null => return,
        Data::Bool(_) | Data::RawStr(_) => {}
        Data::Int(_) | Data::Float(_) => number(schema, field),
        Data::Str(text) => string(compiled, schema, field, text),
        Data::List(_) => list(compiled, schema, field, old, depth),
        Data::Map(_) => map(compiled, schema, field, old, depth),
    }
    combinations(compiled, schema, field, depth);
}

/// What server-side apply asks even of a value that is not stored, or does not change: its types and its list keys.
pub fn check_types(schema: Node, field: Field, depth: usize) {
    if depth > DEEPEST || !field.is_set() {
        return;
    }
    if let Some(wanted) = wrong_type(schema, field) {
        return field.mistyped(wanted);
    }
    unique_items(schema, field);
    field.items().for_each(|item| check_types(schema.get("items"), item, depth + 1));
    for (child, entry) in field.entries().filter_map(|(key, entry)| Some((schema.entry(key)?, entry))) {
        check_types(child, entry, depth + 1);
    }
}

/// What the value should have been.
fn wrong_type(schema: Node, field: Field) -> Option<&'static str> {
    let (fits, wanted) = match schema.text("type") {
        _ if schema.flag("x-kubernetes-int-or-string") => {
            (field.int().is_some() || field.data.as_str().is_some(), "a whole number or a string")
        }
        "string" => (field.data.as_str().is_some(), "a string"),
        "boolean" => (field.data.as_bool().is_some(), "true or false"),
        "integer" => (field.int().is_some(), "a whole number"),
        "number" => (float(field.data).is_some(), "a number"),
        "array" => (field.data.as_list().is_some(), "a list"),
        "object" => (field.data.as_map().is_some(), "a map"),
        _ => return None,
    };
    (!fits).then_some(wanted)
}

fn float(data: &Data) -> Option<f64> {
    match *data {
        Data::Int(number) => Some(number as f64),
        Data::Float(number) => Some(number),
        _ => None,
    }
}

/// The value as the subject of a sentence. One that may be a variable's is not shown.
fn subject(field: Field) -> String {
    match field.data.as_str() {
        Some(text) if !field.is_variable() => quoted(text),
        _ => "this".into(),
    }
}

fn choices(schema: Node, field: Field) {
    let choices = schema.list("enum");
    let is_it =
        |choice: &Data| choice == field.data || float(choice).is_some() && float(choice) == float(field.data);
    if !choices.is_empty() && !choices.iter().any(is_it) {
        let mut listed: Vec<String> = choices.iter().take(12).map(json::write).collect();
        listed.extend((choices.len() > listed.len()).then(|| "…".into()));
        field.refuse(format!("{} is not one of {}", subject(field), listed.join(", ")));
    }
}

fn number(schema: Node, field: Field) {
    let (Some(value), bound) = (float(field.data), |key| float(schema.get(key).0)) else { return };
    match bound("minimum") {
        Some(least) if value < least => field.refuse(format!("{value} is less than {least}")),
        Some(least) if value == least && schema.flag("exclusiveMinimum") => {
            field.refuse(format!("this must be more than {least}"));
        }
        _ => {}
    }
    match bound("maximum") {
        Some(most) if value > most => field.refuse(format!("{value} is more than {most}")),
        Some(most) if value == most && schema.flag("exclusiveMaximum") => {
            field.refuse(format!("this must be less than {most}"));
        }
        _ => {}
    }
    if let Some(step) =
        bound("multipleOf").filter(|step| (value / step - (value / step).round()).abs() > 1e-6)
    {
        field.refuse(format!("{value} is not a multiple of {step}"));
    }
}

fn size(schema: Node, field: Field, size: usize, [least, most]: [&str; 2], unit: &str) {
    let bound = |key| whole_number(schema.get(key).0);
    if let Some(least) = bound(least).filter(|&least| (size as i64) < least) {
        field.refuse(format!("this has {size} {unit}, and needs at least {least}"));
    }
    if let Some(most) = bound(most).filter(|&most| size as i64 > most) {
        field.refuse(format!("this has {size} {unit}, and the limit is {most}"));
    }
}

fn string(compiled: &Compiled, schema: Node, field: Field, text: &str) {
    size(schema, field, text.chars().count(), ["minLength", "maxLength"], "characters");
    let pattern = schema.text("pattern");
    if !pattern.is_empty()
        && let Some(regexp) = compiled.patterns.get(pattern, |source| Regexp::new(source.as_bytes()).ok())
        && regexp.matches(text.as_bytes()).is_ok_and(|mut matches| matches.next().is_none())
    {
        field.refuse(format!("{} does not match the pattern {}", subject(field), quoted(pattern)));
    }
    if !formats::allows(schema.text("format"), text, field.minor()) {
        field.refuse(format!("this does not have the format {}", schema.text("format")));
    }
}

fn list(compiled: &Compiled, schema: Node, field: Field, old: Option<&Data>, depth: usize) {
    size(schema, field, field.len(), ["minItems", "maxItems"], "items");
    if let Some(items) = schema.item() {
        for (item, old) in schema.paired_items(field, old) {
            check(compiled, items, item, old, depth + 1);
        }
    }
    unique_items(schema, field);
}

fn unique_items(schema: Node, field: Field) {
    if field.len() > 1 {
        let keys: Vec<&str> =
            schema.list("x-kubernetes-list-map-keys").iter().filter_map(Data::as_str).collect();
        let what = if keys.is_empty() { "value".into() } else { keys.join(" and ") };
        field.unique_by(&what, |item| schema.identity(item.data));
    }
}

fn map(compiled: &Compiled, schema: Node, field: Field, old: Option<&Data>, depth: usize) {
    size(schema, field, field.len(), ["minProperties", "maxProperties"], "entries");
    for key in schema.list("required").iter().filter_map(Data::as_str) {
        if field.data.get(key).is_none() {
            field.refuse_missing(key);
        }
    }
    for (key, entry) in field.entries() {
        if let Some(child) = schema.entry(key) {
            check(compiled, child, entry, old.and_then(|old| old.get(key)), depth + 1);
        }
    }
}

fn combinations(compiled: &Compiled, schema: Node, field: Field, depth: usize) {
    let fits = |branch: &&Data| {
        let trial = Report::new(field.minor(), field.apply());
        check(compiled, Node(branch), trial.root(field.data), None, depth + 1);
        trial.verdict().refusals.is_empty()
    };
    schema.list("allOf").iter().for_each(|branch| check(compiled, Node(branch), field, None, depth + 1));
    for (keyword, most) in [("anyOf", usize::MAX), ("oneOf", 1)] {
        let branches = schema.list(keyword);
        let fitting = branches.iter().filter(fits).count();
        field.refuse_if(
            fitting == 0 && !branches.is_empty(),
            "this fits none of the forms that the schema offers",
        );
        field.refuse_if(fitting > most, "this fits more than one of the forms that the schema offers");
    }
    let is_excluded = schema.child("not").is_some_and(|branch| fits(&branch.0));
    field.refuse_if(is_excluded, "this has a form that the schema rules out");
}
