//! `values.schema.json`.

use std::fmt;
use std::sync::{Arc, OnceLock};

use bytes::Bytes;
use chartproof_gocompat::{Map, Text};

use crate::dialect::Dialect;
use crate::{Error, ErrorKind, Limits, Location, Result};

/// One schema file, compiled when it is first needed.
pub(crate) struct Schema {
    text: Bytes,
    file: String,
    compiled: OnceLock<Result<jsonschema::Validator, String>>,
}

impl Schema {
    pub fn new(text: Bytes, file: String) -> Self {
        Schema { text, file, compiled: OnceLock::new() }
    }
}

impl fmt::Debug for Schema {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        f.write_str(&self.file)
    }
}

/// The schemas of the enabled charts.
#[derive(Clone, Debug)]
pub(crate) struct Schemas {
    charts: Vec<(Vec<Text>, Arc<Schema>)>,
}

impl Schemas {
    pub(super) fn new(charts: Vec<(Vec<Text>, Arc<Schema>)>, _: &'static Dialect, _: &Limits) -> Self {
        Schemas { charts }
    }

    pub fn is_empty(&self) -> bool {
        self.charts.is_empty()
    }

    /// Checks [`Prepared::values`](super::Prepared). A caller that told [`prepare`](super::prepare) not
    /// to can run this beside the render; its error comes before any of the render's.
    pub fn validate(&self, values: &Map) -> Result<()> {
        for (names, schema) in &self.charts {
            let Some(own) = names[1..].iter().try_fold(values, |map, name| map.get(name)?.as_map()) else {
                continue;
            };
            let refuse = |kind, why: String| Error::new(kind, why).at(Location::file(&schema.file));
            let compiled = schema.compiled.get_or_init(|| {
                let document = serde_json::from_slice(&schema.text).map_err(|cause| cause.to_string())?;
                jsonschema::validator_for(&document).map_err(|cause| cause.to_string())
            });
            let validator = compiled.as_ref().map_err(|why| refuse(ErrorKind::Chart, why.clone()))?;
            let instance = serde_json::to_value(own).unwrap_or_default();
            if let Err(fault) = validator.validate(&instance) {
                return Err(refuse(
                    ErrorKind::Values,
                    format!("{}: {}", fault.instance_path(), fault.masked()),
                ));
            }
        }
        Ok(())
    }
}
