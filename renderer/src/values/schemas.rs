//! Checks merged values against the `values.schema.json` of each enabled chart.

use std::sync::Arc;

use chartproof_gocompat::{Map, Step, Text};

use crate::base::dialect::Dialect;
use crate::base::names::path_text;
use crate::schema::{Arrangement, Fault, Retriever, Schema};
use crate::{Error, ErrorKind, Limits, Result};

/// The most broken rules that one error lists.
const MOST_FAULTS: usize = 20;

/// The schemas of the enabled charts.
#[derive(Clone, Debug)]
pub(crate) struct Schemas {
    /// Each with the names of the charts from the root down to its own.
    charts: Vec<(Vec<Text>, Arc<Schema>)>,
    retriever: Option<Retriever>,
    dialect: &'static Dialect,
    limits: Limits,
}

impl Schemas {
    pub(super) fn new(
        charts: Vec<(Vec<Text>, Arc<Schema>)>,
        retriever: Option<&Retriever>,
        dialect: &'static Dialect,
        limits: &Limits,
    ) -> Self {
        Schemas { charts, retriever: retriever.cloned(), dialect, limits: limits.clone() }
    }

    /// Checks the merged values. A caller that told [`prepare`](super::prepare) not to can run this
    /// beside the render; its error comes before any of the render's.
    pub fn validate(&self, values: &Map) -> Result<()> {
        let (mut lines, mut broken) = (Vec::new(), Vec::new());
        for (names, schema) in &self.charts {
            let faults = self.faults(names, schema, values, Arrangement::List)?;
            if !faults.is_empty() {
                broken.push((names.join("/charts/"), schema));
            }
            for fault in faults {
                let path: Vec<Step> =
                    names[1..].iter().cloned().map(Step::Key).chain(fault.path.clone()).collect();
                let path =
                    if path.is_empty() { "the top level".into() } else { format!("`{}`", path_text(&path)) };
                lines.push(format!("{path}: {fault}"));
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

    /// The name of each chart whose schema the values break, with all that is wrong.
    pub fn fault_trees(&self, values: &Map) -> Result<Vec<(Text, Vec<Fault>)>> {
        let mut broken = Vec::new();
        for (names, schema) in &self.charts {
            let faults = self.faults(names, schema, values, Arrangement::Tree)?;
            if !faults.is_empty() {
                broken.push((names.last().cloned().unwrap_or_default(), faults));
            }
        }
        Ok(broken)
    }

    fn faults(
        &self,
        names: &[Text],
        schema: &Schema,
        values: &Map,
        arrangement: Arrangement,
    ) -> Result<Vec<Fault>> {
        let own = names[1..].iter().try_fold(values, |map, name| map.get(name)?.as_map());
        let own = own.cloned().unwrap_or_default().into();
        schema.faults(&own, arrangement, self.retriever.as_ref(), self.dialect, &self.limits)
    }
}
