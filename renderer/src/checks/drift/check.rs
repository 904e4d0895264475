//! One release's drift, from the desired objects to the report.

use std::collections::BTreeMap;
use std::sync::Arc;

use chartproof_gocompat::Data;
use chartproof_template::Trace;

use super::objects::{Autoscalers, Live, read_each};
use super::storage::{self, Stored};
use super::verdict::{Drifted, Judged};
use super::{Drift, Source};
use crate::analysis::fields::Difference;
use crate::analysis::{Analysis, FIRST_SEED, Inventory, Problem, RenderedObject, ReportBuilder, Run, note};
use crate::base::names::fits;
use crate::cluster::Session;
use crate::manifest::Fate;
use crate::render::{Inputs, Plan};
use crate::report::{Change, FieldPath, Finding, FindingKind, Note, Report, Resource};
use crate::server::apply::{Method, Prediction, Versions};
use crate::server::defaults::is_path;
use crate::server::{Key, is_secret};
use crate::{Error, Mode, Release, Renderer, Result};

const DESIRED: &str = "desired";
const LIVE: &str = "live";

pub(super) fn check(
    renderer: &Renderer,
    source: Source<'_>,
    drift: &Drift,
    session: &Session,
) -> Result<Report> {
    let mut analysis = Analysis::new(renderer, &drift.comparison, &drift.limits);
    (analysis.objects.served, analysis.objects.counts_all_crds) = (Some(session.discovery()?), false);
    let target = Target::of(source, drift, session, &analysis)?;
    let desired = target.desired.outcome.clone()?;
    let mut findings = Findings {
        analysis: &analysis,
        drift,
        target: &target,
        desired: &desired,
        live: Inventory::default(),
        found: Vec::new(),
        notes: BTreeMap::new(),
        ignored: 0,
    };
    let entries = findings.entries();
    let mut autoscalers = Autoscalers::new(session, &entries);
    read_each(session, &entries, target.stored.is_some(), &mut |entry, live| {
        drift.limits.check_cancelled()?;
        findings.add(entry, live, &mut autoscalers)
    })?;
    findings.finish()
}

/// What should be in the cluster, and what Helm last put there.
struct Target {
    desired: Arc<Run>,
    /// What the report calls the desired side's source, unless that is a render.
    source: Option<String>,
    stored: Option<(Stored, Arc<Inventory>)>,
    method: Option<Method>,
    notes: Vec<Note>,
}

impl Target {
    fn of(source: Source<'_>, drift: &Drift, session: &Session, analysis: &Analysis<'_>) -> Result<Self> {
        let namespace = drift.namespace.as_deref().unwrap_or("default");
        let read = |namespace: &str, name: &str| -> Result<_> {
            let Some(stored) = storage::read(session, namespace, name, &drift.limits)? else {
                return Ok(None);
            };
            let objects = analysis.objects.read(
                &format!("the manifest of {name}"),
                stored.manifest.as_bytes(),
                namespace,
            )?;
            Ok(Some((stored, objects)))
        };
        let run = |objects| Run::new(DESIRED, None, Ok(objects), Trace::default());
        let absent = |namespace: &str, name: &str| {
            format!("Helm stores no release named {name:?} in the namespace {namespace:?}")
        };
        let (mut notes, mut helm) = (Vec::new(), drift.helm);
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
            Source::Release(release) => {
                helm = release.helm.or(helm);
                let namespace = release.namespace.clone().or_else(|| drift.namespace.clone());
                let release = Release { namespace, helm, ..release.clone().cluster(drift.cluster.clone()) };
                let (mode, namespace) = (release.mode_or_default(), release.namespace_or_default());
                let stored = if mode == Mode::Release { read(namespace, &release.name)? } else { None };
                if mode == Mode::Release && stored.is_none() {
                    notes.push(note("not-installed", absent(namespace, &release.name)));
                }
                let inputs = Arc::new(Inputs::new(release.clone(), release.helm_for(&[mode]))?);
                let run = analysis.run(DESIRED, Plan::new(inputs, mode, FIRST_SEED)?);
                ReportBuilder::require(analysis, &run, true)?;
                (run, None, stored)
            }
        };
        let method = stored.as_ref().map(|(stored, _)| {
            let can = helm.is_none_or(|helm| helm.dialect().applies_server_side);
            if stored.is_server_side && can { Method::ServerSide } else { Method::HelmPatch }
        });
        if let Some((Stored { revision, unfinished: Some((last, status)), .. }, _)) = &stored {
            let message = format!(
                "revision {last} is {status}, and may be applied in part; the next upgrade starts from revision {revision}"
            );
            notes.push(note("unfinished-release", message));
        }
        Ok(Target { desired, source, stored, method, notes })
    }
}

struct Findings<'a> {
    analysis: &'a Analysis<'a>,
    drift: &'a Drift,
    target: &'a Target,
    desired: &'a Inventory,
    live: Inventory,
    /// Each with its entry, and the fields that differ.
    found: Vec<(Finding, RenderedObject, Vec<Difference>)>,
    /// The objects that each topic and message is about.
    notes: BTreeMap<(&'static str, String), Vec<Resource>>,
    ignored: usize,
}

impl<'a> Findings<'a> {
    /// The objects to read: the desired ones, and those that only the stored release has.
    fn entries(&mut self) -> Vec<&'a RenderedObject> {
        let (desired, target) = (self.desired, self.target);
        let generated = target.desired.generated(self.analysis);
        let mut entries = Vec::new();
        for entry in &desired.entries {
            let is_overwritten = || {
                let later = desired.get(&Key { repeat: entry.key.repeat + 1, ..entry.key.clone() });
                later.is_some_and(|later| later.fate == Fate::Applied)
            };
            let is_argo_hook =
                target.stored.is_none() && entry.annotation("argocd.argoproj.io/hook").is_some();
            if entry.fate == Fate::Hook || is_argo_hook {
                self.note("hooks", "hooks come and go, and are not checked", entry);
            } else if entry.fate == Fate::Dropped || is_overwritten() {
                continue;
            } else if generated.is_some_and(|generated| generated.names(entry)) {
                self.report(FindingKind::Unchecked, entry, "each render gives it another name");
            } else {
                entries.push(entry);
            }
        }
        for entry in desired.broken.iter().filter(|entry| entry.fate == Fate::Applied) {
            let lack = entry.lack().unwrap_or_default();
            self.report(FindingKind::Unchecked, entry, format!("the document lacks {lack}"));
        }
        if let Some((_, stored)) = &target.stored {
            entries.extend(
                stored.entries.iter().filter(|entry| desired.counterpart(&entry.key, stored).is_none()),
            );
        }
        entries
    }

    fn note(&mut self, topic: &'static str, message: impl Into<String>, entry: &RenderedObject) {
        self.notes.entry((topic, message.into())).or_default().push(entry.resource());
    }

    /// Adds a finding about an object as a whole.
    fn report(&mut self, kind: FindingKind, entry: &RenderedObject, message: impl Into<String>) {
        if self.analysis.ignores(&entry.resource(), None) {
            self.ignored += 1;
        } else {
            self.found.push((Finding::new(kind, LIVE, message), entry.clone(), Vec::new()));
        }
    }

    fn add(&mut self, entry: &RenderedObject, live: Live, autoscalers: &mut Autoscalers<'_>) -> Result<()> {
        let entry = &self.analysis.objects.complete(entry);
        let is_desired = self.desired.get(&entry.key).is_some();
        let stored = self.target.stored.as_ref();
        let previous = stored.and_then(|(_, objects)| objects.counterpart(&entry.key, self.desired));
        match live {
            Live::Unreadable(reason) => self.report(FindingKind::Unchecked, entry, reason),
            Live::Absent if !is_desired => {}
            Live::Absent if previous.is_some() => {
                self.report(FindingKind::Missing, entry, "it was deleted; the next upgrade creates it again");
            }
            Live::Absent => self.report(FindingKind::Missing, entry, "the next upgrade creates it"),
            Live::Found(live) if !is_desired => {
                let policy = live.at(&["metadata", "annotations", "helm.sh/resource-policy"]);
                let fate = if policy.and_then(Data::as_str) == Some("keep") {
                    "leaves it behind"
                } else {
                    "deletes it"
                };
                self.report(
                    FindingKind::Extra,
                    entry,
                    format!("the chart no longer has it; the next upgrade {fate}"),
                );
                self.live
                    .add(RenderedObject { key: Key { repeat: 0, ..entry.key.clone() }, ..entry.clone() });
            }
            Live::Found(live)
                if live.at(&["metadata", "deletionTimestamp"]).is_some_and(|it| !it.is_null()) =>
            {
                self.report(FindingKind::Missing, entry, "it is being deleted, which no upgrade stops");
            }
            Live::Found(live) => {
                self.compare(entry, previous, &live, autoscalers)?;
                // Masking needs what the live Secrets hold. Any other object can be let go.
                let data = if is_secret(&entry.data) { Arc::new(live) } else { entry.data.clone() };
                self.live.add(RenderedObject {
                    data,
                    key: Key { repeat: 0, ..entry.key.clone() },
                    ..entry.clone()
                });
            }
        }
        Ok(())
    }

    fn compare(
        &mut self,
        entry: &RenderedObject,
        previous: Option<&RenderedObject>,
        live: &Data,
        autoscalers: &mut Autoscalers<'_>,
    ) -> Result<()> {
        let generated = self.target.desired.generated(self.analysis);
        let admits = &|path: &FieldPath, value: &Data| generated?.admits(entry, &path.0, value);
        let versions = Versions::new(&entry.data, live);
        let versions = match (previous, &self.target.stored) {
            (Some(previous), Some((stored, _))) => {
                versions.after(&previous.data, stored.unfinished.is_none())
            }
            _ => versions.after_last_applied(),
        };
        let judged = Judged { object: versions, admits };
        let verdict = judged.verdict(self.target.method);
        if verdict.is_untracked && judged.object.desired.get("spec").is_some() {
            self.note(
                "no-managed-fields",
                "without managedFields, a default may be taken for an added field",
                entry,
            );
        }
        for path in verdict.never_stored {
            self.note("never-stored", format!("the server did not store {path}"), entry);
        }
        let (resource, mut finding) = (entry.resource(), Finding::new(FindingKind::Changed, LIVE, ""));
        let mut differences = Vec::new();
        for Drifted { path, desired, live, managers, prediction } in verdict.fields {
            let is_silenced = |name: &str| self.drift.ignored_managers.iter().any(|rule| fits(rule, name));
            if self.analysis.ignores(&resource, Some(&path))
                || (!managers.is_empty() && managers.iter().all(|(name, _)| is_silenced(name)))
            {
                self.ignored += 1;
            } else if is_path(&path.0, &["spec", "replicas"])
                && autoscalers.scale(entry, live == Some(Data::Int(0)))?
            {
                let fate = match prediction {
                    Prediction::Revert => "; the next upgrade resets it",
                    Prediction::Conflict => "; the next upgrade fails on this object",
                    Prediction::Keep => "",
                };
                self.note("autoscaled", format!("an autoscaler decides spec.replicas{fate}"), entry);
            } else {
                let (manager, time) = managers.into_iter().next().unzip();
                let prediction = Some(prediction.name().into());
                finding.changes.push(Change {
                    manager,
                    time: time.flatten(),
                    prediction,
                    ..Change::default()
                });
                differences.push(Difference {
                    expected_path: path.clone(),
                    path,
                    expected: desired,
                    actual: live,
                });
            }
        }
        if !differences.is_empty() {
            self.found.push((finding, entry.clone(), differences));
        }
        Ok(())
    }

    fn finish(self) -> Result<Report> {
        let Target { desired, source, stored, notes, .. } = self.target;
        let live = Run::new(LIVE, None, Ok(Arc::new(self.live)), Trace::default());
        let mut builder =
            ReportBuilder { ignored: self.ignored, notes: notes.clone(), ..ReportBuilder::default() };
        builder.add_side(desired);
        builder.add_side(&live);
        if let Some(source) = source {
            builder.sides[0].0.source.clone_from(source);
        }
        builder.sides[1].0.cluster = Some(self.drift.cluster.label());
        // A value that a new render no longer has may still be live, and secret.
        let deployed =
            stored.as_ref().map(|(_, objects)| Run::new(LIVE, None, Ok(objects.clone()), Trace::default()));
        builder.also_masked.extend(deployed);
        for (finding, entry, differences) in self.found {
            let expected = (finding.kind != FindingKind::Extra).then_some(&entry);
            let problem = Problem { differences, ..Problem::new(finding.kind, desired, &live, "") };
            let mut problem = Problem { finding, ..problem }.about(expected, Some(&entry));
            problem.finding.template.take_if(|_| source.is_some() || expected.is_none());
            builder.problems.push(problem);
        }
        let about = |((topic, message), resources)| Note { resources, ..note(topic, message) };
        builder.notes.extend(self.notes.into_iter().map(about));
        builder.finish(self.analysis)
    }
}
