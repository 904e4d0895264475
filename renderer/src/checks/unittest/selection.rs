//! Which documents an assertion is about: `template`, `documentIndex` and `documentSelector`.

use std::sync::Arc;

use chartproof_gocompat::yaml::v3::{Resolved, Value};

use super::document::Field;
use super::path::Path;
use super::render::Rendered;
use super::templates::full_name;
use crate::Result;

#[derive(Clone)]
pub(super) struct Choice {
    /// With none, they are the suite's.
    templates: Vec<String>,
    /// A test's index wins over an assertion's, even if it is -1, which stands for every document.
    index: Option<i64>,
    selector: Option<Arc<Selector>>,
    /// Whether finding no document skips the assertion. Only a test's selector can ask for that.
    pub skips_if_empty: bool,
}

struct Selector {
    path: String,
    /// With none, it is enough that the path exists.
    value: Option<Value>,
    matches_many: bool,
    skips_empty_templates: bool,
}

/// The chosen documents of one template, each with its index.
pub(super) struct Selected<'r> {
    pub template: String,
    /// How many documents it has in all, if it was rendered.
    pub count: Option<usize>,
    pub documents: Vec<(usize, &'r Value)>,
}

impl Choice {
    pub fn of_test(test: Field<'_>) -> Result<Choice> {
        let mut templates = test.get("templates").texts()?;
        if templates.is_empty() {
            templates.extend(Some(test.get("template").text()?).filter(|name| !name.is_empty()));
        }
        let selector = Selector::read(test.get("documentSelector").map()?)?;
        Ok(Choice {
            templates,
            index: index(test.get("documentIndex"))?,
            skips_if_empty: selector.as_ref().is_some_and(|selector| selector.skips_empty_templates),
            selector,
        })
    }

    /// helm-unittest passes over a key of an assertion that has the wrong type, so suites have such keys.
    pub fn of_assertion(assertion: Field<'_>, test: &Choice) -> Result<Choice> {
        let template =
            assertion.get("template").value().and_then(Value::as_str).filter(|name| !name.is_empty());
        let own_index = assertion.get("documentIndex");
        let selector = assertion.get("documentSelector");
        let has_index = matches!(own_index.value().and_then(Value::meaning), Some(Resolved::Int(_)));
        let has_selector = selector.value().is_some_and(|value| value.as_map().is_some());
        if has_selector && selector.get("path").value().is_none() {
            return Err(selector.error("`documentSelector` needs a `path`"));
        }
        Ok(Choice {
            templates: template.map_or_else(|| test.templates.clone(), |name| vec![name.to_owned()]),
            index: test.index.or(if has_index { index(own_index)? } else { None }),
            selector: if has_selector { Selector::read(selector)? } else { test.selector.clone() },
            skips_if_empty: test.skips_if_empty,
        })
    }

    /// By the order of the templates' names. `route` is the path of the suite's chart.
    pub fn select<'r>(&self, rendered: &'r Rendered, route: &str) -> Result<Vec<Selected<'r>>, String> {
        let mut names: Vec<String> = match &rendered.only_file {
            Some(name) => vec![name.clone()],
            None if self.templates.is_empty() => rendered.default_templates.clone(),
            None => self.templates.iter().map(|name| full_name(route, name)).collect(),
        };
        names.sort();
        names.dedup();
        let whole = names.into_iter().map(|template| {
            let documents = rendered.documents.get(&template);
            let numbered = documents.into_iter().flatten().enumerate().collect();
            Selected { count: documents.map(Vec::len), documents: numbered, template }
        });
        let mut all: Vec<_> = whole.collect();
        if let Some(selector) = self.selector.as_ref().filter(|selector| !selector.path.is_empty()) {
            return selector.narrow(all);
        }
        if let Some(index) = self.index.and_then(|index| usize::try_from(index).ok()) {
            for Selected { template, documents, .. } in &mut all {
                let count = documents.len();
                documents.retain(|(number, _)| *number == index);
                if documents.is_empty() {
                    return Err(format!(
                        "{template} has no document {index}: it has {count}, counted from 0"
                    ));
                }
            }
        }
        Ok(all)
    }
}

fn index(field: Field<'_>) -> Result<Option<i64>> {
    match field.number()? {
        Some(..-1) => Err(field.expected("0 or more, or -1 for every document")),
        index => Ok(index),
    }
}

impl Selector {
    fn read(map: Field<'_>) -> Result<Option<Arc<Selector>>> {
        let selector = Selector {
            path: map.get("path").text()?,
            value: map.get("value").value().cloned(),
            matches_many: map.get("matchMany").flag()?,
            skips_empty_templates: map.get("skipEmptyTemplates").flag()?,
        };
        Ok(map.value().map(|_| Arc::new(selector)))
    }

    fn narrow<'r>(&self, mut all: Vec<Selected<'r>>) -> Result<Vec<Selected<'r>>, String> {
        let path = Path::parse(&self.path)?;
        let wanted = || match &self.value {
            Some(value) => format!("{}: {}", self.path, value.to_yaml().trim_end()),
            None => self.path.clone(),
        };
        for Selected { template, documents, .. } in &mut all {
            for (index, document) in std::mem::take(documents) {
                if path.find(document)?.iter().any(|found| self.value.as_ref().is_none_or(|it| it == *found))
                {
                    documents.push((index, document));
                }
            }
            if documents.is_empty() && !self.skips_empty_templates {
                return Err(format!("no document of {template} has `{}`", wanted()));
            }
        }
        all.retain(|selected| !selected.documents.is_empty());
        match all.iter().map(|selected| selected.documents.len()).sum::<usize>() {
            count @ 2.. if !self.matches_many => {
                Err(format!("{count} documents have `{}`; to take them all, set matchMany", wanted()))
            }
            _ => Ok(all),
        }
    }
}
