//! The `jsonschema` crate, set up to agree with Helm's validator.

use std::sync::{Arc, Mutex, PoisonError};
use std::{error, thread};

use chartproof_gocompat::{Data, Map, Step, regexp};
use jsonschema::error::ValidationErrorKind as Kind;
use jsonschema::paths::LocationSegment;
use jsonschema::{PatternOptions, PatternSyntax, Registry, Retrieve, Uri, ValidationError, Validator};
use serde_json::{Value, json};

use super::document::{Document, declared_draft, is_resource};
use super::keyword::{Draft, Shape};
use super::{Fault, format, unusable};
use crate::{Error, ErrorKind, Result};

/// The URL that Helm gives the schema. Relative references start from it.
const BASE: &str = "file:///values.schema.json";
/// The crate recurses as deep as schemas nest and refer to each other.
const STACK_BYTES: usize = 256 << 20;

pub(super) struct Compiled {
    validator: Validator,
    /// Each pattern as the crate got it, and as the chart wrote it.
    patterns: Vec<(String, String)>,
}

pub(super) fn on_deep_stack<T: Send>(work: impl FnOnce() -> Result<T> + Send) -> Result<T> {
    thread::scope(|scope| {
        let spawned = thread::Builder::new().stack_size(STACK_BYTES).spawn_scoped(scope, work);
        let worker =
            spawned.map_err(|cause| Error::new(ErrorKind::Io, format!("cannot start a thread: {cause}")))?;
        worker.join().unwrap_or_else(|_| Err(unusable("the validator failed on it")))
    })
}

impl Compiled {
    pub fn new(document: &Document, ignores_urns: bool) -> Result<Compiled> {
        let mut rewrite = Rewrite::default();
        let mut schema = rewrite.schema(&document.root, document.draft);
        if let Value::Object(keywords) = &mut schema {
            keywords.insert("$schema".into(), document.draft.url().into());
        }
        let outside = Outside { ignores_urns, asked: Arc::default() };
        let refuse = |cause: &dyn error::Error| match outside
            .asked
            .lock()
            .unwrap_or_else(PoisonError::into_inner)
            .first()
        {
            Some(url) => unusable(format!("it refers to {url}, and nothing outside it is fetched or read")),
            None => unusable(cause),
        };
        let registry = Registry::new()
            .retriever(outside.clone())
            .add(BASE, schema)
            .and_then(|builder| builder.prepare())
            .map_err(|cause| refuse(&cause))?;
        let options = jsonschema::options()
            .with_draft(jsonschema::Draft::Draft7)
            .with_registry(&registry)
            .with_pattern_options(PatternOptions::regex().syntax(PatternSyntax::Engine))
            .should_validate_formats(true);
        let options =
            format::ALL.iter().fold(options, |options, &(name, check)| options.with_format(name, check));
        // Behind a reference, the schema escapes the crate's own meta-schemas, which are not Helm's.
        let validator = options.build(&json!({ "$ref": BASE })).map_err(|cause| refuse(&cause))?;
        Ok(Compiled { validator, patterns: rewrite.patterns })
    }

    pub fn faults(&self, values: &Data) -> Vec<Fault> {
        let values = plain(values);
        let fault =
            |error: ValidationError<'_>| Fault { path: path(&error, &values), rule: self.rule(&error) };
        self.validator.iter_errors(&values).map(fault).collect()
    }

    fn rule(&self, error: &ValidationError<'_>) -> String {
        let keyword = error.kind().keyword();
        match error.kind() {
            Kind::Pattern { pattern } => {
                let written =
                    self.patterns.iter().find(|pair| pair.0 == *pattern).map_or(pattern, |pair| &pair.1);
                format!("the value does not match {written} ({keyword})")
            }
            Kind::Type { .. } => {
                format!("{}, but {} ({keyword})", error.masked_with("the value"), type_of(error.instance()))
            }
            // The crate would list the items.
            Kind::UnevaluatedItems { .. } => format!("the list has items that no rule covers ({keyword})"),
            _ => format!("{} ({keyword})", error.masked_with("the value")),
        }
    }
}

fn type_of(value: &Value) -> &'static str {
    match value {
        Value::Null => "null",
        Value::Bool(_) => "a boolean",
        Value::Number(_) => "a number",
        Value::String(_) => "a string",
        Value::Array(_) => "an array",
        Value::Object(_) => "an object",
    }
}

/// A JSON pointer does not tell the key `0` from the index; the values do.
fn path(error: &ValidationError<'_>, mut value: &Value) -> Vec<Step> {
    let step = |segment: LocationSegment<'_>| {
        let key = segment.to_string();
        match key.parse().ok().filter(|_| value.is_array()) {
            Some(index) => {
                value = &value[index];
                Step::Index(index)
            }
            None => {
                value = &value[&key];
                Step::Key(key.into())
            }
        }
    };
    error.instance_path().into_iter().map(step).collect()
}

fn plain(data: &Data) -> Value {
    serde_json::to_value(data).unwrap_or_default()
}

/// Answers for every document but the schema itself. Helm would fetch it, or read it from the root of
/// the disk. The answer fails to compile, so a reference that nothing uses does no harm, as in Helm.
#[derive(Clone)]
struct Outside {
    ignores_urns: bool,
    asked: Arc<Mutex<Vec<String>>>,
}

impl Retrieve for Outside {
    fn retrieve(&self, url: &Uri<String>) -> Result<Value, Box<dyn error::Error + Send + Sync>> {
        if self.ignores_urns && url.scheme().as_str() == "urn" {
            return Ok(true.into());
        }
        self.asked.lock().unwrap_or_else(PoisonError::into_inner).push(url.to_string());
        Ok(json!({ "$ref": "#/absent" }))
    }
}

/// Rewrites a schema so that the crate reads it as Helm reads the original.
#[derive(Default)]
struct Rewrite {
    patterns: Vec<(String, String)>,
}

impl Rewrite {
    fn schema(&mut self, schema: &Data, draft: Draft) -> Value {
        let keywords = match schema {
            Data::Map(keywords) => keywords,
            Data::List(schemas) => return schemas.iter().map(|one| self.schema(one, draft)).collect(),
            other => return plain(other),
        };
        let own = declared_draft(schema).ok().flatten().filter(|&own| is_resource(keywords, own));
        let draft = own.unwrap_or(draft);
        let mut rewritten = serde_json::Map::new();
        for (keyword, value) in keywords.iter() {
            let value = match (&**keyword, draft.shape(keyword), value) {
                ("$schema", ..) if own.is_some() => draft.url().into(),
                ("format", _, Data::Str(name))
                    if draft.is_old() && format::ALL.iter().any(|f| *f.0 == **name) =>
                {
                    plain(value)
                }
                ("$schema" | "format" | "contentEncoding" | "contentMediaType", _, Data::Str(_)) => continue,
                ("additionalItems", None, _) => continue,
                (_, Some(Shape::Pattern), Data::Str(pattern)) => self.pattern(pattern).into(),
                (_, Some(Shape::PatternMap), Data::Map(map)) => self.map(map, draft, Rewrite::pattern),
                (_, Some(Shape::SchemaMap | Shape::DependencyMap), Data::Map(map))
                | ("$defs", _, Data::Map(map)) => self.map(map, draft, |_, key| key.to_owned()),
                (_, Some(Shape::Anything | Shape::Choices | Shape::List | Shape::NamesMap), _) => {
                    plain(value)
                }
                // A `$ref` may point into a keyword that means nothing, so that is read as a schema too.
                _ => self.schema(value, draft),
            };
            rewritten.insert(keyword.to_string(), value);
        }
        rewritten.into()
    }

    fn map(&mut self, schemas: &Map, draft: Draft, key: fn(&mut Self, &str) -> String) -> Value {
        schemas.iter().map(|(name, schema)| (key(self, name), self.schema(schema, draft))).collect()
    }

    fn pattern(&mut self, written: &str) -> String {
        let translated = regexp::translate(written).unwrap_or_else(|_| written.to_owned());
        self.patterns.push((translated.clone(), written.to_owned()));
        translated
    }
}
