//! A request for drift, in the keys of a release.

use std::path::Path;

use super::fields::Field;
use super::{Runner, request};
use crate::report::Suite;
use crate::{Comparison, Desired, Drift, Result};

/// The keys that need no `chart`.
const CHARTLESS_KEYS: [&str; 8] =
    ["name", "namespace", "cluster", "helm", "ignore", "ignoreManagers", "manifest", "allNamespaces"];

impl Runner {
    /// Checks for drift as a JSON object says: the keys of one release, of which `chart` may be left out,
    /// and `ignoreManagers`, `manifest` (its text) or `allNamespaces`. Paths are relative to `folder`.
    pub fn drift(&self, json: &str, folder: impl AsRef<Path>) -> Result<Suite> {
        self.drift_for(request::field(&super::json::read(json)?), folder.as_ref())
    }

    pub(super) fn drift_for(&self, params: Field<'_>, folder: &Path) -> Result<Suite> {
        let has =
            |key: &str| params.entries().is_ok_and(|fields| fields.iter().any(|field| field.key == key));
        let record = if has("chart") {
            params.record(&[&request::keys()[..], &["ignoreManagers"]].concat())?
        } else {
            params.record(&CHARTLESS_KEYS)?
        };
        let release = if has("chart") {
            let entry = request::entry(&record, folder)?;
            if entry.modes().len() > 1 {
                return Err(params.error("drift has one mode, and `as` names several"));
            }
            Some(self.release(&if entry.cluster().is_none() { entry.on_cluster("live") } else { entry })?)
        } else {
            None
        };
        let cluster = match release.as_ref().and_then(|release| release.cluster.clone()) {
            Some(cluster) => cluster,
            None => self.clusters.plain(record.string("cluster")?.as_deref(), folder, &self.limits)?,
        };
        let rules = record.each("ignore", |rule| rule.blame(rule.text()?.parse()))?;
        let helm = record.get("helm").map(|helm| helm.blame(helm.text()?.parse())).transpose()?;
        let mut drift = Drift::new(cluster).limits(self.limits.clone());
        drift = drift.comparison(rules.into_iter().fold(Comparison::new(), Comparison::ignore));
        drift = record.each("ignoreManagers", Field::string)?.into_iter().fold(drift, Drift::ignore_manager);
        drift = record.string("namespace")?.into_iter().fold(drift, Drift::namespace);
        drift = helm.or(self.helm).into_iter().fold(drift, Drift::helm);
        if record.switch("allNamespaces")? {
            if has("name") || has("manifest") {
                return Err(params.error("`allNamespaces` takes no `name` and no `manifest`"));
            }
            return self.renderer.drift_all(&drift);
        }
        let desired = match (&release, record.get("manifest")) {
            (Some(release), _) => Desired::release(release),
            (None, Some(manifest)) => Desired::manifest("manifest", manifest.text()?.as_bytes()),
            (None, None) => Desired::installed(record.require("name")?.text()?),
        };
        Ok(self.renderer.drift(desired, &drift)?.into())
    }
}
