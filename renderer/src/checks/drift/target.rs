//! What the live objects are compared with.

use std::sync::Arc;

use super::storage::{self, Stored};
use super::{Drift, Source, StoredValues, values};
use crate::analysis::{Analysis, Applier, FIRST_SEED, Inventory, ReportBuilder, Run, note};
use crate::base::mode::History;
use crate::cluster::Session;
use crate::render::{Inputs, Plan};
use crate::report::Note;
use crate::server::apply::Method;
use crate::{Error, Mode, Release, Result};

const DESIRED: &str = "desired";

/// What should be in the cluster, and what Helm last put there.
pub(super) struct Target {
    pub desired: Arc<Run>,
    /// What the report calls the desired side's source, unless that is a render.
    pub source: Option<String>,
    pub stored: Option<(Stored, Arc<Inventory>)>,
    pub method: Option<Method>,
    /// The upgrade's render, where that fails and `desired` is an install's.
    pub refused: Option<Arc<Run>>,
    pub notes: Vec<Note>,
}

impl Target {
    pub fn of(source: Source<'_>, drift: &Drift, session: &Session, analysis: &Analysis<'_>) -> Result<Self> {
        let namespace = drift.namespace.as_deref().unwrap_or("default");
        let read = |namespace: &str, name: &str| -> Result<_> {
            let Some(stored) = storage::read(session, namespace, name, &drift.limits)? else {
                return Ok(None);
            };
            let objects = analysis.objects.read(
                &format!("the manifest of {name}"),
                stored.manifest.as_bytes(),
                &stored.namespace,
            )?;
            Ok(Some((stored, objects)))
        };
        let run = |objects| Run::manifests(DESIRED, Applier::Unknown, objects);
        let absent = |namespace: &str, name: &str| {
            format!("Helm stores no release named {name:?} in the namespace {namespace:?}")
        };
        let mut notes = Vec::new();
        let mut helm = drift.helm;
        let mut refused = None;
        let (desired, source, stored) = match source {
            Source::Installed(name) => {
                let (stored, objects) = read(namespace, name)?.ok_or_else(|| {
                    Error::input(absent(namespace, name)).with_hint(
                        "-n names another namespace. Pulumi's Chart and Argo CD store none: give the chart with --as, or --manifest",
                    )
                })?;
                let source = format!("{}, revision {}", stored.chart, stored.revision);
                (run(objects.clone()), Some(source), Some((stored, objects)))
            }
            Source::Manifest { name, text } => {
                let objects = analysis.objects.read(name, text, namespace)?;
                // As when the command that should have filled a pipe has failed.
                if objects.entries.is_empty() && objects.broken.is_empty() {
                    return Err(Error::input(format!(
                        "{name} holds no object, so there is nothing to check"
                    )));
                }
                (run(objects), Some(name.into()), None)
            }
            Source::Written(manifests) => {
                let objects = Arc::new(manifests.inventory(&analysis.objects));
                (
                    Run::manifests(DESIRED, manifests.applier.clone(), objects),
                    Some(manifests.name.clone()),
                    None,
                )
            }
            Source::Release(release) => {
                helm = release.helm.or(helm);
                let namespace = release.namespace.clone().or_else(|| drift.namespace.clone());
                let mut release =
                    Release { namespace, helm, ..release.clone().cluster(drift.cluster.clone()) };
                let mode = release.mode_or_default();
                let home = release.storage_namespace(mode).to_owned();
                let is_stored = mode.behaviour().history == History::Stored;
                let stored = if is_stored { read(&home, &release.name)? } else { None };
                if let Some((stored, objects)) = &stored {
                    release = as_last_deployed(release, home, stored, objects);
                    // Flux always gives all the values anew.
                    if release.mode_or_default() == Mode::Release
                        || drift.stored_values != StoredValues::default()
                    {
                        let is_reused;
                        let helm = release.helm_for(&[release.mode_or_default()]);
                        (release, is_reused) =
                            values::upgraded(release, stored, drift.stored_values, helm.helm)?;
                        let message = format!(
                            "the values of revision {} are kept, as by helm upgrade",
                            stored.revision
                        );
                        notes.extend(is_reused.then(|| note("stored-values", message)));
                    }
                } else if is_stored {
                    notes.push(note("not-installed", absent(&home, &release.name)));
                }
                let mode = release.mode_or_default();
                let inputs = Arc::new(Inputs::new(release.clone(), release.helm_for(&[mode]))?);
                let mut plan = Plan::new(inputs, mode, FIRST_SEED)?;
                let mut run = analysis.run(DESIRED, plan.clone());
                if run.outcome.is_err() && plan.world.is_upgrade {
                    ReportBuilder::require(analysis, &run, false)?;
                    plan.world.is_upgrade = false;
                    let install = analysis.run(DESIRED, plan);
                    refused = install.outcome.is_ok().then(|| std::mem::replace(&mut run, install));
                }
                ReportBuilder::require(analysis, &run, true)?;
                (run, None, stored)
            }
        };
        let method = stored.as_ref().map(|(stored, objects)| {
            let can = helm.is_none_or(|helm| helm.dialect().applies_server_side);
            match (stored.is_server_side, flux_owner(objects)) {
                (true, Some(_)) => Method::ServerSideForced,
                (true, None) if can => Method::ServerSide,
                _ => Method::HelmPatch,
            }
        });
        if let Some((Stored { revision, unfinished: Some((last, status)), .. }, _)) = &stored {
            let message = format!(
                "revision {last} is {status}, and may be applied in part; the next upgrade starts from revision {revision}"
            );
            notes.push(note("unfinished-release", message));
        }
        Ok(Target { desired, source, stored, method, refused, notes })
    }

    /// Why Helm refuses any upgrade of the release for now. Flux clears a pending revision by itself.
    pub fn lock(&self) -> Option<String> {
        let (stored, objects) = self.stored.as_ref()?;
        let (last, status) = stored.unfinished.as_ref()?;
        (status.starts_with("pending-") && flux_owner(objects).is_none())
            .then(|| format!("revision {last} is {status}, and Helm starts no other operation meanwhile"))
    }
}

/// The name and namespace of the `HelmRelease` whose labels are on the stored objects.
fn flux_owner(objects: &Inventory) -> Option<[&str; 2]> {
    let labels = objects.entries.first()?.data.at(&["metadata", "labels"])?;
    let label = |key| labels.get(key)?.as_str();
    Some([label("helm.toolkit.fluxcd.io/name")?, label("helm.toolkit.fluxcd.io/namespace")?])
}

/// `release` as Flux would deploy it, if Flux deployed it last. `home` is where it is stored.
fn as_last_deployed(mut release: Release, home: String, stored: &Stored, objects: &Inventory) -> Release {
    let Some([name, namespace]) = flux_owner(objects) else { return release };
    let flux = &mut release.tool.flux;
    flux.name.get_or_insert_with(|| name.into());
    flux.namespace.get_or_insert_with(|| namespace.into());
    flux.storage_namespace = Some(home);
    release.mode(Mode::Flux).namespace(&stored.namespace)
}
