//! The result of a render: what the templates printed, post-rendered, sorted, and given its fate by the mode.

use std::fmt;
use std::sync::Arc;

use bytes::Bytes;
use chartproof_template::Output;

use super::settings::PostRenderStrategy;
use super::{Inputs, Plan, fate, kustomize, post_render};
use crate::base::dialect::Stage;
use crate::base::mode::{Kustomizes, Nameless};
use crate::cluster::Scope;
use crate::manifest::{self, Aside, Readings, Role, text};
use crate::report::FieldPath;
use crate::{Cluster, Document, Error, ErrorKind, Location, Mode, Object, Result};

/// What a release renders to.
#[derive(Clone)]
pub struct Manifest {
    /// `crds/`, then objects, then hooks; also those that the mode drops.
    pub(crate) all: Vec<Document>,
    pub(crate) mode: Mode,
    pub(crate) inputs: Arc<Inputs>,
    pub(crate) used_entropy: bool,
    pub(crate) used_lookup: bool,
    pub(crate) warnings: Vec<String>,
    /// A post-renderer's output, where it is printed in place of all documents but the hooks.
    verbatim: Option<Bytes>,
    /// What each NOTES.txt printed, by path.
    notes: Vec<(String, Bytes)>,
}

impl Manifest {
    pub(crate) fn of(plan: &Plan, mut output: Output, readings: &Readings) -> Result<Manifest> {
        let Inputs { release, dialect, prepared, .. } = &*plan.inputs;
        output.files.sort_unstable_by(|a, b| a.0.cmp(&b.0));
        let notes = output.files.extract_if(.., |(source, _)| source.ends_with("NOTES.txt"));
        let notes = notes.map(|(source, text)| (source.to_string(), text)).collect();
        let mut files = output.files;
        let behaviour = plan.mode.behaviour();
        let spares_hooks = behaviour.kustomizes == Some(Kustomizes::AsPostRenderer)
            && release.tool.flux.post_render_strategy == PostRenderStrategy::NoHooks;
        let own_stage = if spares_hooks { Stage::Manifest } else { dialect.post_renders };
        let filter_at = |stage| release.post_renderer.as_ref().filter(|_| own_stage == stage);
        if let Some(filter) = filter_at(Stage::Files) {
            files = post_render::filter_files(filter, &files, &plan.inputs)?;
        }
        let (rendered, warnings) = manifest::in_install_order(&files, dialect, readings, &release.limits)?;
        let crds = prepared.crds.iter().map(|file| Document::crd_file(&file.name, file.bytes.clone()));
        let mut all: Vec<_> = crds.chain(rendered).collect();
        all.iter_mut().for_each(|document| fate::decide(plan, document));
        let mut verbatim = None;
        if let Some(filter) = filter_at(Stage::Manifest) {
            let is_given = |it: &mut Document| it.role == Role::Object || it.is_crd_file() && it.is_printed;
            let given: Vec<_> = all.extract_if(.., is_given).collect();
            let (text, mut filtered) = post_render::filter_manifest(filter, &given)?;
            filtered.iter_mut().for_each(|document| fate::decide(plan, document));
            let is_whole = filtered.iter().all(|document| document.is_printed && !document.is_hook());
            verbatim = (is_whole && behaviour.kustomizes.is_none() && !behaviour.last_wins).then_some(text);
            let hooks = all.partition_point(Document::is_crd_file);
            all.splice(hooks..hooks, filtered);
        }
        if behaviour.last_wins {
            fate::keep_last(plan, &mut all)?;
        }
        behaviour.kustomizes.map(|way| kustomize::read(plan, way, &mut all, readings)).transpose()?;
        Ok(Manifest {
            all,
            mode: plan.mode,
            inputs: plan.inputs.clone(),
            used_entropy: output.effects.uses_entropy,
            used_lookup: output.effects.uses_lookup,
            warnings,
            verbatim,
            notes,
        })
    }

    /// The manifest as the tool hands it on, unless the tool fails on it.
    pub(super) fn handed_on(mut self, plan: &Plan) -> Result<Manifest> {
        for Document { source, kind, name, aside, .. } in &self.all {
            if let Some(Aside::Refused(refusal)) = aside {
                let (tool, path) = (self.mode.behaviour().tool, FieldPath(refusal.path.clone()));
                let message = format!("{tool} fails on {kind} {name:?}: {path}: {}", refusal.message);
                return Err(Error::new(ErrorKind::Manifest, message).at(Location::file(&**source)));
            }
        }
        if let Some(way) = self.mode.behaviour().kustomizes {
            kustomize::reprint(plan, way, &mut self.all)?;
        }
        Ok(self)
    }

    /// The documents that are printed, in order: `crds/`, objects, hooks.
    pub fn documents(&self) -> impl Iterator<Item = &Document> {
        self.all.iter().filter(|document| document.is_printed)
    }

    /// The bytes that `helm template` prints.
    pub fn to_bytes(&self) -> Vec<u8> {
        text::joined(&self.documents().collect::<Vec<_>>(), self.verbatim.as_deref())
    }

    /// The bytes that `helm template --show-only` prints. Patterns are like `templates/*.yaml`.
    pub fn show_only(&self, patterns: &[impl AsRef<str>]) -> Result<Vec<u8>> {
        text::show_only(&self.to_bytes(), patterns, self.inputs.dialect)
    }

    /// The objects of [`documents`](Self::documents) that have an `apiVersion` and a `kind`, with lists
    /// left whole. A mode that fills in a missing namespace has done so.
    pub fn objects(&self) -> Result<Vec<Object>> {
        let release = &self.inputs.release;
        let mut objects = self.parsed()?;
        objects.retain(|object| !object.api_version().is_empty() && !object.kind().is_empty());
        if let Some(namespace) = release.namespace.as_ref().filter(|_| self.mode.behaviour().fills_namespace)
        {
            // Pulumi knows the scope of Kubernetes' own kinds without a cluster.
            let cluster = release.cluster.clone().unwrap_or_else(Cluster::newest_mock);
            let served = cluster.discovery(&release.limits)?;
            for object in objects.iter_mut().filter(|object| object.namespace().is_none()) {
                if served.scope(object.api_version(), object.kind()) != Some(Scope::Cluster) {
                    object.set_namespace(namespace);
                }
            }
        }
        Ok(objects)
    }

    /// What the printed documents hold, whether or not it can be applied.
    pub(crate) fn parsed(&self) -> Result<Vec<Object>> {
        let mut objects = Vec::new();
        for document in self.documents() {
            objects.extend(document.objects(&self.inputs.release.limits)?);
        }
        Ok(objects)
    }

    /// What the chart's `templates/NOTES.txt` prints, and after it, if they are wanted, the notes of its subcharts.
    pub fn notes(&self, with_subcharts: bool) -> String {
        let own = format!("{}/templates/NOTES.txt", self.inputs.release.chart.name());
        let mut notes: Vec<_> =
            self.notes.iter().filter(|(source, _)| with_subcharts || *source == own).collect();
        notes.sort_by_key(|(source, _)| *source != own);
        Vec::from_iter(notes.iter().map(|(_, text)| String::from_utf8_lossy(text))).join("\n")
    }

    /// The chart that was rendered.
    pub fn chart(&self) -> &crate::Chart {
        &self.inputs.release.chart
    }

    /// Whether a template called `lookup` or resolved a host name, so that the same inputs may give
    /// another manifest later.
    pub fn used_lookup(&self) -> bool {
        self.used_lookup
    }

    /// What the user should hear of although the render went through.
    pub fn warnings(&self) -> &[String] {
        &self.warnings
    }

    /// One warning for each document that has a `kind` and no `apiVersion`.
    pub(crate) fn nameless_warnings(&self) -> impl Iterator<Item = String> {
        let behaviour = self.mode.behaviour();
        let outcome = match behaviour.nameless {
            Nameless::Printed => "so nothing can apply it".to_owned(),
            Nameless::Dropped => format!("so {} drops it", behaviour.tool),
            Nameless::Fails => format!("so {} fails on it", behaviour.tool),
        };
        self.all.iter().filter(|document| document.lacks_api_version()).map(move |document| {
            let Document { source, kind, name, .. } = document;
            format!(
                "{source}: {kind} {name:?} has no apiVersion, {outcome}; `chartproof compare` finds the cause"
            )
        })
    }
}

/// Lists the templates and not their output, which may hold secrets.
impl fmt::Debug for Manifest {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        f.debug_list().entries(self.documents().map(Document::source)).finish()
    }
}
