//! Selectors of labels and of nodes.

use chartproof_gocompat::Data;

use super::metadata;
use crate::field::{Field, quoted};
use crate::syntax::Syntax;

/// A selector that the server only stores. It has not always looked at the values in its expressions.
pub fn check(selector: Field) {
    labels(selector, selector.since(27));
}

/// A selector that the server also compiles.
pub fn compiled(selector: Field) {
    labels(selector, true);
}

fn labels(selector: Field, checks_values: bool) {
    metadata::labels(selector.at("matchLabels"));
    for expression in selector.at("matchExpressions").items() {
        requirement(expression, &["In", "NotIn", "Exists", "DoesNotExist"]);
        if checks_values {
            expression.at("values").each_is(Syntax::LabelValue);
        }
    }
}

fn requirement(expression: Field, operators: &[&str]) {
    let (operator, values) = (expression.at("operator"), expression.at("values"));
    expression.at("key").required().is(Syntax::QualifiedName);
    operator.required().one_of(operators);
    match operator.text() {
        "In" | "NotIn" => drop(values.required()),
        "Exists" | "DoesNotExist" => values.forbidden("when the operator only asks for the key"),
        "Gt" | "Lt" => values.refuse_if(values.len() != 1, "Gt and Lt take exactly one value"),
        _ => {}
    }
}

pub fn is_empty(selector: Field) -> bool {
    selector.at("matchLabels").is_empty() && selector.at("matchExpressions").is_empty()
}

/// Refuses the labels of a template that its owner's selector does not select.
pub fn must_select(selector: Field, labels: Field) {
    must_have(selector.at("matchLabels"), labels);
    for expression in selector.at("matchExpressions").items() {
        if !is_met(expression, Some(labels.data)) {
            let key = expression.at("key").text();
            labels.refuse(format!("the labels do not meet the selector's expression on {}", quoted(key)));
        }
    }
}

/// Whether an object with these labels is among those of `selector`. A missing selector takes all.
pub fn selects(selector: Field, labels: Option<&Data>) -> bool {
    let has = |(key, value): (&str, Field)| labels.and_then(|it| it.get(key)) == Some(value.data);
    selector.key("matchLabels").entries().all(has)
        && selector.key("matchExpressions").items().all(|expression| is_met(expression, labels))
}

fn is_met(expression: Field, labels: Option<&Data>) -> bool {
    let value = labels.and_then(|it| it.get(expression.at("key").text())?.as_str());
    let is_listed = value.is_some_and(|value| expression.at("values").lists(value));
    match expression.at("operator").text() {
        "In" => is_listed,
        "NotIn" => !is_listed,
        "Exists" => value.is_some(),
        "DoesNotExist" => value.is_none(),
        _ => true,
    }
}

pub fn must_have(wanted: Field, labels: Field) {
    for (key, value) in wanted.entries().filter(|(key, value)| labels.data.get(key) != Some(value.data)) {
        let found = labels.data.get(key).and_then(|found| found.as_str());
        let found = found.map_or("lacks it".into(), |found| format!("has {}", quoted(found)));
        let message =
            format!("the selector wants {} for this label, and the template {found}", quoted(value.text()));
        labels.refuse_below([key], message);
    }
}

/// A selector of nodes that must be met.
pub fn nodes(selector: Field) {
    for term in selector.at("nodeSelectorTerms").required().items() {
        node_term(term);
        if term.since(33) {
            term.at("matchExpressions").items().for_each(|it| it.at("values").each_is(Syntax::LabelValue));
        }
    }
}

pub fn node_term(term: Field) {
    for expression in term.at("matchExpressions").items() {
        requirement(expression, &["In", "NotIn", "Exists", "DoesNotExist", "Gt", "Lt"]);
    }
    for field in term.at("matchFields").items() {
        field.at("key").required().one_of(&["metadata.name"]);
        field.at("operator").required().one_of(&["In", "NotIn"]);
        field.at("values").required().at_most(1);
        field.at("values").each_is(Syntax::Subdomain);
    }
}
