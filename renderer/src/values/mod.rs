//! The user's values, and how they merge with a chart's own.
//!
//! [`Values`] merges what the user gave into one map. [`prepare`] then picks the enabled subcharts
//! (`family`), lays that map over their defaults (`coalesce`) and checks the result (`schemas`).

mod assignment;
mod coalesce;
mod documents;
mod entries;
mod exponents;
mod family;
mod imports;
mod location;
mod needs;
mod path;
mod reach;
mod reads;
mod repeats;
#[cfg(test)]
mod schema_tests;
mod schemas;
pub(crate) mod slips;
mod tables;
#[cfg(test)]
mod tests;

use chartproof_gocompat::Map;
use chartproof_template::{ChartScope, File};

use crate::base::dialect::Dialect;
use crate::{Chart, Error, ErrorKind, Limits, Location, Result};
pub use entries::Values;
pub(crate) use entries::{FilledIn, Origin};
pub(crate) use family::AbsentDependency;
use family::Family;
pub(crate) use location::{Setting, ValuesText, Written};
pub(crate) use needs::{Need, Needs, Want};
pub(crate) use path::{parse_path, place};
pub(crate) use reach::{Reach, is_alike, whole};
pub(crate) use reads::Reads;
pub(crate) use schemas::Schemas;

/// A chart and its values, ready to render.
#[derive(Clone, Debug)]
pub(crate) struct Prepared {
    pub scope: ChartScope,
    pub values: Map,
    /// The files of `crds/` in the enabled charts, named as Helm prints them, in its order.
    pub crds: Vec<File>,
    /// The root chart's `kubeVersion`.
    pub kube_version: Option<String>,
    pub warnings: Vec<String>,
    pub absent: Vec<AbsentDependency>,
    /// The schemas of the enabled charts.
    pub schemas: Schemas,
}

/// Does all that Helm does between loading a chart and rendering it.
pub(crate) fn prepare(
    chart: &Chart,
    user: &Map,
    dialect: &'static Dialect,
    validate_schemas: bool,
    limits: &Limits,
) -> Result<Prepared> {
    let metadata = chart.metadata();
    let mut family = Family::new(chart.root(), dialect, limits)?;
    check_installable(chart, dialect)?;
    chart.check_dependencies()?;
    family.select(user)?;
    family.import_values()?;
    let (values, mut warnings) = family.coalesce(user)?;
    if metadata.deprecated {
        warnings.insert(0, format!("the chart {} is deprecated", metadata.name));
    }
    warnings.extend(chart.outward_links().iter().map(|link| {
        format!("{}/{link} is a symbolic link that leads out of the chart, and was followed", metadata.name)
    }));
    let absent: Vec<_> = family.absent.iter().cloned().collect();
    warnings.extend(absent.iter().map(AbsentDependency::message));
    let prepared = Prepared {
        scope: family.scope(),
        values,
        crds: family.crds(),
        kube_version: Some(metadata.kube_version.clone()).filter(|range| !range.is_empty()),
        warnings,
        absent,
        schemas: Schemas::new(
            family.schemas(),
            chart.retriever().filter(|_| dialect.schemas_fetch),
            dialect,
            limits,
        ),
    };
    if validate_schemas {
        prepared.schemas.validate(&prepared.values)?;
    }
    Ok(prepared)
}

fn check_installable(chart: &Chart, dialect: &Dialect) -> Result<()> {
    let metadata = chart.metadata();
    let mut dotted = None;
    chart.root().visit(&mut |package| {
        dotted = dotted.or(matches!(&*package.metadata.name, "." | "..").then_some(&package.place));
    });
    let (place, message) = match (dotted, &*metadata.api_version) {
        (Some(place), _) if dialect.refuses_dots_as_name => (place, "a chart cannot be named by dots".into()),
        (_, other) if dialect.checks_chart_api_version && !matches!(other, "v1" | "v2") => {
            (&metadata.name, format!("`apiVersion` is v1 or v2, not {other:?}"))
        }
        _ if metadata.kind == "library" => (&metadata.name, "a library chart cannot be installed".into()),
        _ => return Ok(()),
    };
    Err(Error::new(ErrorKind::Chart, message).at(Location::file(format!("{place}/Chart.yaml"))))
}
