//! What the schema inside a CustomResourceDefinition must keep to.

use chartproof_gocompat::regexp;
use foldhash::HashMap;

use crate::field::{Field, quoted};

const DEEPEST: usize = 100;
const TYPES: &[&str] = &["object", "array", "string", "integer", "number", "boolean"];
const UNSUPPORTED: [&str; 6] =
    ["$ref", "id", "definitions", "dependencies", "patternProperties", "additionalItems"];
const PRESERVE: &str = "x-kubernetes-preserve-unknown-fields";
const INT_OR_STRING: &str = "x-kubernetes-int-or-string";

pub fn check(root: Field) {
    root.at("type").nonempty().one_of(&["object"]);
    root.at("nullable").refuse_if(root.at("nullable").is_true(), "the whole object cannot be nullable");
    root.at("additionalProperties").forbidden("at the top of a schema");
    let metadata = root.at("properties.metadata");
    metadata.at("type").nonempty().one_of(&["object"]);
    for (_, other) in
        metadata.at("properties").entries().filter(|(key, _)| !matches!(*key, "name" | "generateName"))
    {
        other.refuse("a schema can restrict only the name and generateName in an object's metadata");
    }
    node(root, 0, &mut HashMap::default());
}

/// `patterns` tells of each one so far whether it is valid, since a schema repeats a few of them many times.
fn node<'a>(schema: Field<'a>, depth: usize, patterns: &mut HashMap<&'a str, bool>) {
    if depth > DEEPEST || schema.data.as_map().is_none() {
        return;
    }
    let kind = schema.key("type");
    if kind.is_empty() && !schema.key(PRESERVE).is_true() && !schema.key(INT_OR_STRING).is_true() {
        kind.refuse("each part of a schema needs a type");
    }
    kind.nonempty().one_of(TYPES);
    if kind.text() == "array" {
        schema.key("items").required();
    }
    // A large definition has thousands of nodes with two or three keywords each, so only those are looked at.
    for (keyword, value) in schema.entries() {
        match keyword {
            "properties" => value.entries().for_each(|(_, child)| node(child, depth + 1, patterns)),
            "items" if value.data.as_list().is_some() => {
                value.refuse("this must be one schema, not a list of them")
            }
            "items" => node(value, depth + 1, patterns),
            "additionalProperties" => {
                let conflicts = !value.is_true() && !schema.key("properties").is_empty();
                value.refuse_if(conflicts, "properties and additionalProperties cannot both be set");
                node(value, depth + 1, patterns);
            }
            "allOf" | "anyOf" | "oneOf" if !schema.key(INT_OR_STRING).is_true() => {
                value.items().for_each(branch)
            }
            "not" => branch(value),
            "pattern" => {
                let text = value.text();
                if !*patterns.entry(text).or_insert_with(|| regexp::translate(text).is_ok()) {
                    value.refuse(format!("{} is not a regular expression that Go reads", quoted(text)));
                }
            }
            "default" => default(schema, value),
            "uniqueItems" => value
                .refuse_if(value.is_true(), "this cannot be true; x-kubernetes-list-type: set does the same"),
            PRESERVE => {
                value.refuse_if(value.data.as_bool() == Some(false), "this can only be true or left out")
            }
            "x-kubernetes-embedded-resource" if value.is_true() => kind.required().one_of(&["object"]),
            "x-kubernetes-list-type" => list_type(schema, value),
            "x-kubernetes-list-map-keys" if schema.key("x-kubernetes-list-type").text() != "map" => {
                value.forbidden("unless x-kubernetes-list-type is map");
            }
            "x-kubernetes-map-type" => {
                value.one_of(&["granular", "atomic"]);
                value.refuse_if(kind.text() != "object", "this cannot be set unless the type is object");
            }
            "x-kubernetes-validations" if schema.since(25) => {
                value.items().for_each(|rule| rule.require(&["rule"]))
            }
            _ if UNSUPPORTED.contains(&keyword) && !value.is_empty() => {
                value.refuse("a definition cannot use this keyword")
            }
            _ => {}
        }
    }
}

/// A branch can only restrict values. It cannot say what they are.
fn branch(branch: Field) {
    for keyword in ["description", "default", "additionalProperties"] {
        branch.key(keyword).nonempty().forbidden("inside allOf, anyOf, oneOf or not");
    }
    // The two branches that spell out an integer or a string are an exception.
    if !matches!(branch.key("type").text(), "integer" | "string") {
        branch.key("type").nonempty().forbidden("inside allOf, anyOf, oneOf or not");
    }
}

fn default(schema: Field, value: Field) {
    let fits = match schema.key("type").text() {
        _ if !value.is_set() => true,
        "string" => value.data.as_str().is_some(),
        "boolean" => value.data.as_bool().is_some(),
        "integer" => value.int().is_some(),
        "array" => value.data.as_list().is_some(),
        "object" => value.data.as_map().is_some(),
        _ => true,
    };
    value.refuse_if(!fits, "the default is not of the schema's type");
    let choices = schema.key("enum");
    let is_unlisted = value.data.as_str().is_some_and(|text| !choices.is_empty() && !choices.lists(text));
    value.refuse_if(is_unlisted, "the default is not in the schema's enum");
}

fn list_type(schema: Field, list_type: Field) {
    list_type.one_of(&["atomic", "set", "map"]);
    list_type.refuse_if(schema.key("type").text() != "array", "this cannot be set unless the type is array");
    if list_type.text() != "map" {
        return;
    }
    let items = schema.key("items");
    for key in schema.key("x-kubernetes-list-map-keys").required().items() {
        let property = items.key("properties").key(key.text());
        if !property.is_set() || matches!(property.key("type").text(), "object" | "array") {
            key.refuse("a list's key must be a scalar field of its items");
        } else if schema.since(18) && !property.has("default") && !items.key("required").lists(key.text()) {
            key.refuse("a list's key must be required, or have a default");
        }
    }
}
