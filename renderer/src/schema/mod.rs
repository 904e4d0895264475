//! `values.schema.json`, accepted and refused as by Helm's validator.
//!
//! `document` checks a schema file, `link` follows its references into a `graph`, and `walk` applies that
//! to values. Nothing is compiled, since that would take longer than a whole render.

mod assertion;
mod children;
mod compare;
mod document;
mod fault;
mod format;
mod graph;
mod keyword;
mod link;
mod logic;
mod meter;
#[cfg(test)]
mod tests;
mod url;
mod walk;

use std::fmt;
use std::sync::{Arc, Mutex, OnceLock};

use bytes::Bytes;
use chartproof_gocompat::Data;

use crate::base::dialect::Dialect;
use crate::base::gate::lock;
use crate::{Error, ErrorKind, Limits, Location, Result};
pub(crate) use compare::number;
use document::Document;
pub(crate) use fault::{Breach, Fault};
use graph::Graph;

const SKIP_HINT: &str = "--skip-schema-validation renders without the schema";

/// Gives what is now at an `http` or `https` URL that a schema refers to.
#[derive(Clone)]
pub(crate) struct Retriever(pub Arc<Retrieve>);

type Retrieve = dyn Fn(&str, &Limits) -> Result<Bytes> + Send + Sync;

/// One schema file, read and linked when that is first needed.
pub(crate) struct Schema {
    text: Bytes,
    file: String,
    read_ahead: OnceLock<Document>,
    /// By whether unknown URNs are ignored. A failure is not kept: the next call may have higher limits.
    graphs: [Mutex<Option<Arc<Graph>>>; 2],
}

/// How the faults of a value are arranged.
#[derive(Clone, Copy, PartialEq, Eq)]
pub(crate) enum Arrangement {
    /// Each once, without the reasons why alternatives do not fit.
    List,
    /// All of them, nested as the schemas are.
    Tree,
}

impl Schema {
    pub fn new(text: Bytes, file: String) -> Self {
        Schema { text, file, read_ahead: OnceLock::new(), graphs: Default::default() }
    }

    pub fn size(&self) -> usize {
        self.text.len()
    }

    /// Reads it now, for a check that is to come. A fault, or a download, is left for that check.
    pub fn read_ahead(&self, limits: &Limits) {
        let mut postpone = |_: &str| Err(unusable("its `$schema` must be downloaded"));
        if let Ok(document) = Document::read(&self.text, &self.file, limits, &mut postpone) {
            self.read_ahead.get_or_init(|| document);
        }
    }

    pub fn faults(
        &self,
        values: &Data,
        arrangement: Arrangement,
        retriever: Option<&Retriever>,
        dialect: &Dialect,
        limits: &Limits,
    ) -> Result<Vec<Fault>> {
        let graph = self.graph(retriever, dialect.schemas_ignore_urns, limits);
        graph.and_then(|graph| walk::faults(&graph, values, arrangement, limits)).map_err(|error| {
            if error.locations().iter().any(|at| at.file == self.file) { error } else { self.located(error) }
        })
    }

    fn graph(
        &self,
        retriever: Option<&Retriever>,
        ignores_urns: bool,
        limits: &Limits,
    ) -> Result<Arc<Graph>> {
        let slot = &self.graphs[usize::from(ignores_urns)];
        let is_current = |(url, text): &(String, Bytes)| {
            retriever.is_some_and(|retriever| retriever.0(url, limits).is_ok_and(|now| now == *text))
        };
        let known = lock(slot).clone();
        if let Some(graph) = known.filter(|graph| graph.downloads.iter().all(is_current)) {
            return Ok(graph);
        }
        let graph = Arc::new(link::graph(self, retriever, ignores_urns, limits)?);
        Ok(lock(slot).insert(graph).clone())
    }

    pub fn located(&self, error: Error) -> Error {
        error.at(Location::file(&self.file))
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

impl fmt::Debug for Retriever {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        f.write_str("Retriever")
    }
}
