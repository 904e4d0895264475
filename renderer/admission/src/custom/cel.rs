//! The rules in `x-kubernetes-validations`.

use std::cell::LazyCell;
use std::sync::Arc;

use chartproof_gocompat::Data;

use super::{Compiled, DEEPEST, Node, formats};
use crate::cel::{Key, Meter, Order, Program, Stop, Value, time};
use crate::field::{Field, one_line, quoted, quotes_a_secret};
use crate::nearest::Outline;
use crate::syntax;

/// Which of a definition's rules are run.
#[derive(Clone, Copy, PartialEq, Eq)]
pub enum Rules {
    /// Those that judge a value alone. A rule with `optionalOldSelf` is one where there was no value before.
    OfValues,
    /// Those that compare a value with the one before.
    OfChanges,
}

pub struct Checker<'a> {
    pub compiled: &'a Compiled,
    pub meter: &'a Meter<'a>,
    pub rules: Rules,
}

/// A place in the object, with what it held before.
#[derive(Clone, Copy)]
struct Place<'a, 'f> {
    schema: Node<'a>,
    field: Field<'f>,
    old: Option<&'a Data>,
    /// Whether it lies in a part that did not change, where the server lets a broken rule pass.
    is_ratcheted: bool,
}

impl Checker<'_> {
    pub fn check(&self, schema: Node, object: Field, old: Option<&Data>) {
        self.walk(schema, object, old, false, 0);
    }

    fn walk(&self, schema: Node, field: Field, old: Option<&Data>, is_ratcheted: bool, depth: usize) {
        let old = old.filter(|old| !old.is_null());
        if depth > DEEPEST || !field.is_set() || self.rules == Rules::OfChanges && old.is_none() {
            return;
        }
        let is_ratcheted = is_ratcheted || schema.is_ratcheted(field, old);
        self.run_rules(Place { schema, field, old, is_ratcheted });
        for (key, entry) in field.entries() {
            if let Some(child) = schema.entry(key) {
                self.walk(child, entry, old.and_then(|old| old.get(key)), is_ratcheted, depth + 1);
            }
        }
        if let Some(items) = schema.item() {
            for (item, old) in schema.paired_items(field, old) {
                self.walk(items, item, old, is_ratcheted, depth + 1);
            }
        }
    }

    fn run_rules(&self, place: Place) {
        let new = LazyCell::new(|| typed(place.schema, place.field.data, 0));
        let old = LazyCell::new(|| place.old.map(|old| typed(place.schema, old, 0)));
        for rule in place.schema.list("x-kubernetes-validations").iter().map(Node) {
            let source = rule.text("rule");
            let shown = || quoted(&one_line(source));
            let give_up =
                |why: &str| place.field.unchecked(format!("the rule {} was not run: {why}", shown()));
            let Some(program) = self.compiled.programs.get(source, Program::compile) else {
                give_up("it is too large, or is not valid CEL");
                continue;
            };
            let is_old_optional = rule.flag("optionalOldSelf");
            let is_due = match self.rules {
                Rules::OfChanges => program.is_transition,
                Rules::OfValues => !program.is_transition || is_old_optional && place.old.is_none(),
            };
            if !is_due {
                continue;
            }
            let variables = |name: &str| match name {
                "self" => Some(Ok((*new).clone())),
                "oldSelf" if is_old_optional => Some(Ok(Value::optional((*old).clone()))),
                "oldSelf" => (*old).clone().map(Ok),
                _ => None,
            };
            match program.holds(&variables, self.meter) {
                Ok(true) => {}
                Ok(false) if place.is_ratcheted && !program.is_transition => {}
                Ok(false) => {
                    let computed =
                        self.compiled.message(rule.text("messageExpression"), &variables, self.meter);
                    let computed = computed.filter(|message| !quotes_a_secret(message, place.field));
                    let words = one_line(computed.as_deref().unwrap_or(rule.text("message")));
                    let message = match words.trim_end_matches('.') {
                        "" => format!("this breaks the definition's rule {}", shown()),
                        words => format!("this breaks a rule of the definition: {words}"),
                    };
                    place.field.refuse_below(keys_of(rule.text("fieldPath")), message);
                }
                Err(why @ (Stop::Failed(_) | Stop::Missing(_))) => {
                    place.field.refuse(format!("the definition's rule {} fails on this: {why}", shown()));
                }
                Err(why) => give_up(&why.to_string()),
            }
        }
    }
}

/// The keys of a path such as `.a['b.c']`.
fn keys_of(mut path: &str) -> Vec<&str> {
    let mut keys = Vec::new();
    loop {
        let (key, rest) = if let Some(bracketed) = path.strip_prefix("['") {
            bracketed.split_once("']").unwrap_or((bracketed, ""))
        } else if let Some(dotted) = path.strip_prefix('.') {
            dotted.split_at(dotted.find(['.', '[']).unwrap_or(dotted.len()))
        } else {
            return keys;
        };
        keys.push(key);
        path = rest;
    }
}

/// The value with the type that its schema calls for.
fn typed(schema: Node, data: &Data, depth: usize) -> Value {
    match data {
        _ if depth > DEEPEST => Value::of(data),
        Data::Int(number) if schema.text("type") == "number" => Value::Double(*number as f64),
        Data::Float(number) if schema.text("type") == "number" => Value::Double(*number),
        Data::Str(text) => formatted(schema.text("format"), text).unwrap_or_else(|| Value::of(data)),
        Data::List(items) => {
            let keys = schema.list("x-kubernetes-list-map-keys").iter().filter_map(Data::as_str);
            let order = match schema.text("x-kubernetes-list-type") {
                "set" => Order::Set,
                "map" => Order::Keyed(keys.map(|key| Key::String(key.into())).collect()),
                _ => Order::Counts,
            };
            Value::list_in(
                order,
                items.iter().map(|item| typed(schema.get("items"), item, depth + 1)).collect(),
            )
        }
        Data::Map(map) => {
            let is_object = schema.child("properties").is_some();
            // A property that is null counts as missing. An entry of a map does not.
            let entries =
                map.iter().filter(|(_, value)| !is_object || !value.is_null()).map(|(key, value)| {
                    let child = schema.entry(key).unwrap_or(schema.get("additionalProperties"));
                    (Key::String(key.clone()), typed(child, value, depth + 1))
                });
            let entries = Arc::new(entries.collect());
            if is_object { Value::Object(entries) } else { Value::Map(entries) }
        }
        _ => Value::of(data),
    }
}

fn formatted(format: &str, text: &str) -> Option<Value> {
    match format {
        "byte" => syntax::base64_bytes(text).map(|bytes| Value::Bytes(bytes.into())),
        "date" => time::timestamp(&format!("{text}T00:00:00Z")).ok(),
        "date-time" => time::timestamp(&text.to_uppercase()).ok(),
        "duration" => formats::duration(text).map(Value::Duration),
        _ => None,
    }
}
