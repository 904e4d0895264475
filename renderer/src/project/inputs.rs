//! The one list of what a check of an entry depends on.
//!
//! A stored result is reused while its inputs stay the same, and `diff --base` passes over an entry whose inputs are
//! the base's. An input that is left out here makes both of them wrong.

use std::hash::Hash;
use std::path::PathBuf;
use std::sync::Mutex;

use foldhash::HashMap;

use super::entry::Spec;
use super::runner::{Resolved, blame};
use super::{Entry, Runner};
use crate::base::digest::Digest;
use crate::base::gate::lock;
use crate::{ChartRef, Helm, Result};

/// An input's name, and its digest.
pub(super) type Part = (&'static str, String);

pub(super) struct Inputs {
    /// What the objects are made from.
    pub made_from: Vec<Part>,
    /// What decides whether those objects are taken.
    pub judged_by: Vec<Part>,
}

/// How far to look for the inputs.
#[derive(Clone, Copy)]
pub(super) enum Reach<'a> {
    /// Only into the user's files. What is on a server counts by its address, and the environment does not count.
    Files(&'a Known),
    /// At all that was fetched and read for the entry.
    Servers(&'a Resolved),
}

/// The digests of the files that many entries share.
#[derive(Default)]
pub(super) struct Known {
    charts: Mutex<HashMap<(ChartRef, Helm), Result<String>>>,
    clusters: Mutex<HashMap<(PathBuf, String), Result<String>>>,
}

impl Runner {
    pub(super) fn inputs(&self, entry: &Entry, reach: Reach<'_>) -> Result<Inputs> {
        // No `..` here, so that a new field must be given its place.
        let Spec {
            name,
            namespace,
            unit: _,
            values: _,
            with_api: _,
            with_crds: _,
            kube_context: _,
            helm,
            api_versions,
            kube_version,
            switches,
            ignore,
            ignore_chart_version,
            accepted_unchecked,
            secret_values,
            public_values,
            origin,
            // Only `compare` reads it, and adds it itself.
            path: _,
            // The entry has its own choice of these.
            clusters: _,
            modes: _,
            // These say where the entry is, and what it is called.
            at: _,
            folder: _,
            environment: _,
            scenario: _,
            neighbours: _,
        } = &*entry.spec;
        origin.check()?;
        let helm = helm.or(self.helm);
        let settings = (name, namespace, api_versions, kube_version, switches, origin.settings());
        let caveats = (&origin.unread, &origin.notes);
        let rules = (
            ignore,
            &origin.ignored_when_live,
            ignore_chart_version,
            accepted_unchecked,
            secret_values,
            public_values,
        );
        Ok(Inputs {
            made_from: vec![
                ("chart", self.chart_digest(entry, helm.unwrap_or_default(), reach)?),
                ("values", self.values_digest(&entry.spec, reach)?),
                ("mode", digest(format!("{:?}", entry.modes))),
                ("helm", digest(format!("{helm:?}"))),
                ("settings", digest(format!("{settings:?} {caveats:?}"))),
            ],
            judged_by: vec![
                ("cluster", self.cluster_digest(entry, reach)?),
                ("rules", digest(format!("{rules:?}"))),
                ("tool", digest(format!("{:?}", (&origin.faults, origin.flux_minor)))),
            ],
        })
    }

    /// That of the chart, or of the manifests that the unit has in its place.
    /// A digest of what the entry's objects are made from, as far as the user's files say it.
    pub(super) fn made_from(&self, entry: &Entry) -> String {
        let inputs = self.inputs(entry, Reach::Files(&Known::default()));
        digest(format!("{:?}", inputs.ok().map(|it| it.made_from)))
    }

    fn chart_digest(&self, entry: &Entry, helm: Helm, reach: Reach<'_>) -> Result<String> {
        if let Some(plain) = entry.spec.plain() {
            return Ok(plain.digest.clone());
        }
        let chart = entry.spec.chart()?;
        match reach {
            Reach::Files(known) => remembered(&known.charts, (chart.clone(), helm), || {
                self.fetcher.written_digest(chart, helm, &self.limits).map(digest)
            }),
            Reach::Servers(_) => {
                let fetched = self.fetcher.source_digest(chart, helm, &self.limits);
                fetched.map(digest).map_err(|error| blame(entry, entry.spec.origin.advise(error)))
            }
        }
    }

    fn values_digest(&self, spec: &Spec, reach: Reach<'_>) -> Result<String> {
        let mut digest = Digest::default();
        match reach {
            Reach::Files(_) => {
                for values in &spec.values {
                    digest = values.add_to_digest(digest, &spec.folder, &self.limits)?;
                }
            }
            Reach::Servers(Resolved { values, warnings, .. }) => {
                // A report names the line that sets a value.
                digest = values.digest(&self.limits)?.bytes(warnings.join("\n")).bytes(values.places());
            }
        }
        Ok(digest.hex())
    }

    fn cluster_digest(&self, entry: &Entry, reach: Reach<'_>) -> Result<String> {
        let spec = &*entry.spec;
        match (reach, entry.cluster()) {
            (_, None) => Ok(String::new()),
            (Reach::Files(known), Some(name)) => {
                let written = format!("{:?}", (name, &spec.with_api, &spec.with_crds, &spec.kube_context));
                remembered(&known.clusters, (spec.folder.clone(), written), || {
                    self.clusters.digest(name, spec, self)
                })
            }
            (Reach::Servers(resolved), _) => {
                Ok(resolved.cluster.as_ref().and_then(|opened| opened.digest.clone()).unwrap_or_default())
            }
        }
    }
}

fn digest(bytes: impl AsRef<[u8]>) -> String {
    Digest::default().bytes(bytes).hex()
}

/// The lock is not held during the work, so two threads may both do it.
fn remembered<K: Eq + Hash>(
    known: &Mutex<HashMap<K, Result<String>>>,
    key: K,
    work: impl FnOnce() -> Result<String>,
) -> Result<String> {
    if let Some(found) = lock(known).get(&key) {
        return found.clone();
    }
    let found = work();
    lock(known).insert(key, found.clone());
    found
}
