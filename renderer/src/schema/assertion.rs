//! The keywords that judge a value by itself, with no schema below them, and what to say if it fails.

use chartproof_gocompat::{Data, Map, json};

use super::compare::{all_differ, compare, equal, is_multiple, number};

/// As much of a rule as a message shows.
const SHOWN_BYTES: usize = 200;

/// Whether `value` meets the keyword. Any keyword that is not one of these, or is for another type, is met.
pub(super) fn holds(keyword: &str, rule: &Data, beside: &Map, value: &Data) -> bool {
    let count = |length: usize| {
        let (length, bound) = (length as f64, number(rule).unwrap_or_default());
        if keyword.starts_with("min") { length >= bound } else { length <= bound }
    };
    match (keyword, rule, value) {
        ("type", Data::List(names), _) => names.iter().any(|name| has_type(value, name)),
        ("type", name, _) => has_type(value, name),
        ("required", Data::List(names), Data::Map(map)) => missing(names, map).next().is_none(),
        ("dependentRequired", Data::Map(rules), Data::Map(map)) => unmet(rules, map).next().is_none(),
        ("enum", Data::List(choices), _) => choices.iter().any(|choice| equal(choice, value)),
        ("const", _, _) => equal(rule, value),
        ("minimum" | "maximum" | "exclusiveMinimum" | "exclusiveMaximum", _, _) => {
            within_bound(keyword, rule, beside, value)
        }
        ("multipleOf", _, _) => is_multiple(value, rule).unwrap_or(true),
        ("minLength" | "maxLength", _, Data::Str(text)) => count(text.chars().count()),
        ("minItems" | "maxItems", _, Data::List(items)) => count(items.len()),
        ("minProperties" | "maxProperties", _, Data::Map(map)) => count(map.len()),
        ("uniqueItems", Data::Bool(true), Data::List(items)) => all_differ(items),
        _ => true,
    }
}

/// Why `value` does not meet the keyword. It shows nothing of the value but its type.
pub(super) fn complaint(keyword: &str, rule: &Data, value: &Data) -> String {
    let mut shown = json::write_with(rule, json::Style { escape_html: false, indent: false });
    if shown.len() > SHOWN_BYTES {
        shown.replace_range(shown.floor_char_boundary(SHOWN_BYTES).., "…");
    }
    let beyond = if keyword.starts_with("min") { "fewer" } else { "more" };
    match (keyword, rule, value) {
        ("type", ..) => format!("the value is not of type {shown}, but {}", type_of(value)),
        ("required", Data::List(names), Data::Map(map)) => {
            let names: Vec<_> = missing(names, map).map(|name| format!("{name:?}")).collect();
            let are = if names.len() == 1 { "is a required property" } else { "are required properties" };
            format!("{} {are}", names.join(", "))
        }
        (_, Data::Map(rules), Data::Map(map)) if keyword.starts_with("dependen") => {
            let needs = unmet(rules, map).map(|(key, name)| format!("{key:?} needs {name:?} beside it"));
            needs.collect::<Vec<_>>().join(", ")
        }
        ("format", Data::Str(name), _) => format!("the value is not a {name:?}"),
        ("pattern", Data::Str(pattern), _) => format!("the value does not match {pattern}"),
        ("enum", ..) => format!("the value is not one of {shown}"),
        ("const", ..) => format!("the value is not {shown}"),
        ("minimum", ..) => format!("the value is too small for the minimum of {shown}"),
        ("maximum", ..) => format!("the value is too large for the maximum of {shown}"),
        ("exclusiveMinimum", ..) => format!("the value is not greater than {shown}"),
        ("exclusiveMaximum", ..) => format!("the value is not less than {shown}"),
        ("multipleOf", ..) => format!("the value is not a multiple of {shown}"),
        ("uniqueItems", ..) => "the list has two equal items".into(),
        (_, _, Data::Str(_)) => format!("the value has {beyond} than {shown} characters"),
        (_, _, Data::List(_)) => format!("the list has {beyond} than {shown} items"),
        _ => format!("the value has {beyond} than {shown} properties"),
    }
}

fn missing<'a>(names: &'a [Data], map: &'a Map) -> impl Iterator<Item = &'a str> {
    names.iter().filter_map(Data::as_str).filter(|name| !map.contains_key(name))
}

/// Each key of `map` with a name that must stand beside it, and does not.
pub(super) fn unmet<'a>(rules: &'a Map, map: &'a Map) -> impl Iterator<Item = (&'a str, &'a str)> {
    rules
        .iter()
        .filter(|(key, _)| map.contains_key(key))
        .flat_map(|(key, names)| missing(names.as_list().unwrap_or_default(), map).map(|name| (&**key, name)))
}

fn has_type(value: &Data, name: &Data) -> bool {
    match (name.as_str().unwrap_or_default(), value) {
        ("integer", Data::Float(number)) => number.fract() == 0.0,
        ("integer" | "number", Data::Int(_))
        | ("number", Data::Float(_))
        | ("string", Data::Str(_))
        | ("object", Data::Map(_))
        | ("array", Data::List(_))
        | ("boolean", Data::Bool(_))
        | ("null", Data::Null) => true,
        _ => false,
    }
}

fn type_of(value: &Data) -> &'static str {
    match value {
        Data::Null => "null",
        Data::Bool(_) => "a boolean",
        Data::Int(_) | Data::Float(_) => "a number",
        Data::Str(_) | Data::RawStr(_) => "a string",
        Data::List(_) => "an array",
        Data::Map(_) => "an object",
    }
}

fn within_bound(keyword: &str, bound: &Data, beside: &Map, value: &Data) -> bool {
    let Some(order) = compare(value, bound) else { return true };
    // Draft 4 makes a bound exclusive by a flag beside it.
    let admits_equal = |flag| order.is_eq() && beside.get(flag) != Some(&Data::Bool(true));
    match keyword {
        "minimum" => order.is_gt() || admits_equal("exclusiveMinimum"),
        "maximum" => order.is_lt() || admits_equal("exclusiveMaximum"),
        "exclusiveMinimum" => order.is_gt(),
        _ => order.is_lt(),
    }
}
