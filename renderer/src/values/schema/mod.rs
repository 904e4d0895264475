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
use std::sync::{Arc, OnceLock};

use bytes::Bytes;
use chartproof_gocompat::{Data, Map, Text};

use super::{Step, path_text};
use crate::dialect::Dialect;
use crate::{Error, ErrorKind, Limits, Location, Result};
use compiled::Compiled;
use document::Document;
use screen::Verdict;

/// The most broken rules that one error lists.
const MOST_FAULTS: usize = 20;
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
struct Fault {
    /// From the values of the schema's chart down.
    path: Vec<Step>,
    /// It shows parts of the schema, but no value.
    rule: String,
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

    fn faults(&self, values: &Data, dialect: &Dialect, limits: &Limits) -> Result<Vec<Fault>> {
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

    fn located(&self, error: Error) -> Error {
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

/// The schemas of the enabled charts.
#[derive(Clone, Debug)]
pub(crate) struct Schemas {
    /// Each with the names of the charts from the root down to its own.
    charts: Vec<(Vec<Text>, Arc<Schema>)>,
    dialect: &'static Dialect,
    limits: Limits,
}

impl Schemas {
    pub(super) fn new(
        charts: Vec<(Vec<Text>, Arc<Schema>)>,
        dialect: &'static Dialect,
        limits: &Limits,
    ) -> Self {
        Schemas { charts, dialect, limits: limits.clone() }
    }

    /// Checks the merged values. A caller that told [`prepare`](super::prepare) not to can run this
    /// beside the render; its error comes before any of the render's.
    pub fn validate(&self, values: &Map) -> Result<()> {
        let (mut lines, mut broken) = (Vec::new(), Vec::new());
        for (names, schema) in &self.charts {
            let own = names[1..].iter().try_fold(values, |map, name| map.get(name)?.as_map());
            let faults =
                schema.faults(&own.cloned().unwrap_or_default().into(), self.dialect, &self.limits)?;
            if !faults.is_empty() {
                broken.push((names.join("/charts/"), schema));
            }
            for Fault { path, rule } in faults {
                let path: Vec<Step> = names[1..].iter().cloned().map(Step::Key).chain(path).collect();
                let path =
                    if path.is_empty() { "the top level".into() } else { format!("`{}`", path_text(&path)) };
                lines.push(format!("{path}: {rule}"));
            }
        }
        if lines.is_empty() {
            return Ok(());
        }
        if lines.len() > MOST_FAULTS {
            let more = lines.drain(MOST_FAULTS..).count();
            lines.push(format!("and {more} more"));
        }
        let charts: Vec<&str> = broken.iter().map(|(chart, _)| &**chart).collect();
        let list =
            if lines.len() == 1 { format!(" {}", lines[0]) } else { format!("\n- {}", lines.join("\n- ")) };
        let message = format!("the values break the schema of {}:{list}", charts.join(" and "));
        Err(broken
            .iter()
            .fold(Error::new(ErrorKind::Values, message), |error, (_, schema)| schema.located(error)))
    }
}
