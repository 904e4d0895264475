//! `values.schema.json`, accepted and refused as by Helm's validator.
//!
//! `document` checks the schema itself. Compiling it for the `jsonschema` crate (`compiled`) takes
//! longer than a whole render, so `screen` first walks it as it stands: that settles valid values under
//! the everyday keywords. The crate decides the rest, and explains every refusal.

mod compiled;
mod document;
mod format;
mod keyword;
mod screen;
#[cfg(test)]
mod tests;

use std::fmt;
use std::sync::OnceLock;

use bytes::Bytes;
use chartproof_gocompat::{Data, Step};

use crate::base::dialect::Dialect;
use crate::{Error, ErrorKind, Limits, Location, Result};
use compiled::Compiled;
use document::Document;
use screen::Verdict;

const SKIP_HINT: &str = "--skip-schema-validation renders without the schema";

/// One schema file, read and compiled when that is first needed.
pub(crate) struct Schema {
    text: Bytes,
    file: String,
    document: OnceLock<Document>,
    /// By whether unknown URNs are ignored.
    compiled: [OnceLock<Compiled>; 2],
}

/// A rule that a value breaks.
pub(crate) struct Fault {
    /// From the values of the schema's chart down.
    pub path: Vec<Step>,
    /// It shows parts of the schema, but no value.
    pub rule: String,
}

impl Schema {
    pub fn new(text: Bytes, file: String) -> Self {
        Schema { text, file, document: OnceLock::new(), compiled: Default::default() }
    }

    pub fn size(&self) -> usize {
        self.text.len()
    }

    /// Reads it now, for a check that is to come. A fault is left for that check to report.
    pub fn read_ahead(&self, limits: &Limits) {
        let _ = self.document(limits);
    }

    fn document(&self, limits: &Limits) -> Result<&Document> {
        filled(&self.document, || Document::read(&self.text, &self.file, limits))
    }

    pub fn faults(&self, values: &Data, dialect: &Dialect, limits: &Limits) -> Result<Vec<Fault>> {
        let document = self.document(limits)?;
        let verdict = screen::judge(document, values, limits).map_err(|error| self.located(error))?;
        if verdict == Verdict::Valid {
            return Ok(Vec::new());
        }
        let ignores_urns = dialect.schemas_ignore_urns;
        let mut faults = compiled::on_deep_stack(|| {
            let slot = &self.compiled[usize::from(ignores_urns)];
            Ok(filled(slot, || Compiled::new(document, ignores_urns))?.faults(values))
        })
        .map_err(|error| self.located(error))?;
        if faults.is_empty() && verdict == Verdict::Invalid {
            // The crate takes a `$ref` that leads back to itself for true. Helm takes it for false.
            faults.push(Fault { path: Vec::new(), rule: "the schema accepts no such values".into() });
        }
        Ok(faults)
    }

    pub fn located(&self, error: Error) -> Error {
        error.at(Location::file(&self.file))
    }
}

/// A failure is not kept: it may be one of a call's limits, which the next call can raise.
fn filled<T>(slot: &OnceLock<T>, make: impl FnOnce() -> Result<T>) -> Result<&T> {
    match slot.get() {
        Some(made) => Ok(made),
        None => make().map(|made| slot.get_or_init(|| made)),
    }
}

fn unusable(why: impl fmt::Display) -> Error {
    Error::new(ErrorKind::Chart, format!("the schema cannot be used: {why}")).with_hint(SKIP_HINT)
}

impl fmt::Debug for Schema {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        f.write_str(&self.file)
    }
}
