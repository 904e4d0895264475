//! One release's drift, from the desired objects to the report.

use std::collections::BTreeMap;
use std::sync::Arc;

use chartproof_gocompat::Data;

use super::objects::{Autoscalers, Live, read_each};
use super::target::Target;
use super::verdict::{Drifted, Judged};
use super::{Drift, Source};
use crate::analysis::admission::{Found, Judge};
use crate::analysis::fields::Difference;
use crate::analysis::object_diff::drop_ignored;
use crate::analysis::rules::{self, Relation};
use crate::analysis::secrets::{find, recognize};
use crate::analysis::upgrade::{Upgrade, failure, is_judged_hook};
use crate::analysis::{Analysis, Applier, Inventory, Problem, RenderedObject, ReportBuilder, Run, note};
use crate::base::names::fits;
use crate::checks::diff::new_faults;
use crate::cluster::Session;
use crate::manifest::Fate;
use crate::manifest::Role;
use crate::report::{Change, FieldPath, Finding, FindingKind, Note, Report, Resource};
use crate::server::apply::{Method, Prediction, Versions};
use crate::server::defaults::is_path;
use crate::server::{Key, is_secret};
use crate::{Renderer, Result};
use chartproof_admission::Apply;

const LIVE: &str = "live";

pub(super) fn check(
    renderer: &Renderer,
    source: Source<'_>,
    drift: &Drift,
    session: &Arc<Session>,
) -> Result<Report> {
    let mut analysis = Analysis::new(renderer, &drift.comparison, &drift.limits);
    analysis.objects.counts_all_crds = false;
    analysis.use_session(session.clone())?;
    let target = Target::of(source, drift, session, &analysis)?;
    let desired = target.desired.outcome.clone()?;
    let deployed = target.stored.as_ref().map(|(_, objects)| objects.clone()).unwrap_or_default();
    let deployed = Run::manifests(LIVE, Applier::Unknown, deployed);
    let apply =
        target.method.map(|it| if it == Method::HelmPatch { Apply::Lenient } else { Apply::ServerSide });
    let judge = Judge::new(&analysis, &target.desired, &[&deployed])?;
    let mut findings = Findings {
        upgrade: Upgrade::new(&deployed, judge.clone()).applying(apply),
        judge,
        deployed: &deployed,
        gone: Vec::new(),
        analysis: &analysis,
        drift,
        target: &target,
        desired: &desired,
        live: Inventory::default(),
        running: Inventory::default(),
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

struct Findings<'a> {
    analysis: &'a Analysis<'a>,
    drift: &'a Drift,
    target: &'a Target,
    desired: &'a Inventory,
    /// What Helm has stored, which is nothing for another tool.
    deployed: &'a Arc<Run>,
    upgrade: Upgrade<'a>,
    judge: Judge<'a>,
    /// The live objects that the chart no longer has.
    gone: Vec<RenderedObject>,
    live: Inventory,
    /// Where Helm stores nothing, the desired objects that exist. One that has drifted is as the cluster has it.
    running: Inventory,
    /// Each with its entry, and the fields that differ.
    found: Vec<(Finding, RenderedObject, Vec<Difference>)>,
    /// The objects that each topic and message is about.
    notes: BTreeMap<(&'static str, String), Vec<Resource>>,
    ignored: usize,
}

impl<'a> Findings<'a> {
    /// The objects to read: the desired ones, and those that only the stored release has.
    fn entries(&mut self) -> Vec<&'a RenderedObject> {
        let desired = self.desired;
        let target = self.target;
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
                entries.extend((target.stored.is_some() && is_judged_hook(entry)).then_some(entry));
            } else if entry.fate == Fate::Dropped && !self.is_installed_once(entry) || is_overwritten() {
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

    /// Whether it is from `crds/`, and the next upgrade leaves it as it is if it exists.
    fn is_installed_once(&self, entry: &RenderedObject) -> bool {
        entry.role == Role::Crd && self.target.stored.is_some() && !self.upgrade.applies_crd_files().1
    }

    /// Looks at a definition that the chart has in `crds/`. A field that only the cluster has may be a default.
    fn add_crd_file(&mut self, entry: &RenderedObject, live: &Live) {
        let differs = |live: &Data| {
            let versions = Versions::new(&entry.data, live);
            let fields = Judged { object: versions, admits: &|_, _| None }.verdict(self.target.method).fields;
            fields.iter().any(|field| field.desired.is_some() && is_path(&field.path.0[..1], &["spec"]))
        };
        match live {
            Live::Absent if !self.upgrade.applies_crd_files().0 => {
                self.upgrade.unapplied(entry, "the cluster lacks it")
            }
            Live::Absent => self.report(FindingKind::Missing, entry, "the next upgrade creates it"),
            Live::Found(live) if differs(live) => self.upgrade.unapplied(entry, "the cluster's differs"),
            Live::Found(_) => {}
            Live::Unreadable(reason) => self.note("crds", format!("crds/ is not checked: {reason}"), entry),
        }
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
        let as_it_is =
            |live: Data, known: &RenderedObject| RenderedObject { data: Arc::new(live), ..known.clone() };
        if entry.fate == Fate::Hook {
            if let Live::Found(live) = live {
                self.upgrade.of_pair(&as_it_is(live, entry), entry);
            }
            return Ok(());
        }
        if self.is_installed_once(entry) {
            match (previous, live) {
                // It has moved from the templates to `crds/`, and so out of the release.
                (Some(previous), Live::Found(live)) => self.gone.push(as_it_is(live, previous)),
                (_, live) => self.add_crd_file(entry, &live),
            }
            return Ok(());
        }
        match live {
            Live::Unreadable(reason) => self.report(FindingKind::Unchecked, entry, reason),
            Live::Absent if !is_desired => {}
            Live::Absent if previous.is_some() => {
                self.report(FindingKind::Missing, entry, "it was deleted; the next upgrade creates it again");
            }
            Live::Absent => self.report(FindingKind::Missing, entry, "the next upgrade creates it"),
            Live::Found(live) if !is_desired => {
                let fate = if self.upgrade.unit().keeps(&live) { "leaves it behind" } else { "deletes it" };
                self.gone.push(as_it_is(live, entry));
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
                let is_new = previous.is_none()
                    && entry.role == Role::Object
                    && !self.target.desired.unit.is_manifests();
                let is_taken = is_new && self.upgrade.of_adoption(&live, entry, "the cluster has it already");
                let has_drifted = self.compare(entry, previous, (&live, is_taken), autoscalers)?;
                if self.target.stored.is_none() {
                    self.running.add(if has_drifted { as_it_is(live.clone(), entry) } else { entry.clone() });
                }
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

    /// Reports the fields that differ, and says whether there are any.
    fn compare(
        &mut self,
        entry: &RenderedObject,
        previous: Option<&RenderedObject>,
        (live, is_taken): (&Data, bool),
        autoscalers: &mut Autoscalers<'_>,
    ) -> Result<bool> {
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
        let mut verdict = judged.verdict(self.target.method);
        // Only what the upgrade sends can be refused, and the server takes an object whole or not at all.
        let is_sent = verdict.fields.iter().any(|field| field.prediction != Prediction::Keep);
        let is_sent = is_sent || generated.is_some();
        let is_refused = is_taken || is_sent && !self.upgrade.of_update(live, entry).is_empty();
        for field in verdict.fields.iter_mut().filter(|it| is_refused && it.prediction == Prediction::Revert)
        {
            field.prediction = Prediction::Conflict;
        }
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
        let resource = entry.resource();
        let mut finding = Finding::new(FindingKind::Changed, LIVE, "");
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
                self.autoscaled(entry, prediction, is_refused);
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
        let has_drifted = !differences.is_empty();
        if has_drifted {
            // The live object is let go, and what was added to it by hand is in no other.
            self.live.secrets.extend(recognize::texts_in_object(live));
            self.found.push((finding, entry.clone(), differences));
        }
        Ok(has_drifted)
    }

    /// An autoscaler's `replicas` is no drift, but may stop the upgrade. `is_refused` says that something else does.
    fn autoscaled(&mut self, entry: &RenderedObject, prediction: Prediction, is_refused: bool) {
        let fate = match prediction {
            Prediction::Conflict if !is_refused => {
                let message = "an autoscaler owns spec.replicas, and server-side apply does not take it back";
                let mut finding = Finding::new(FindingKind::Blocked, LIVE, message);
                finding.advice = Some("leave replicas out of the manifest while the autoscaler is on".into());
                return self.found.push((finding, entry.clone(), Vec::new()));
            }
            Prediction::Revert => "; the next upgrade resets it",
            Prediction::Conflict | Prediction::Keep => "",
        };
        self.note("autoscaled", format!("an autoscaler decides spec.replicas{fate}"), entry);
    }

    /// What the upgrade to a new render fails on or destroys.
    fn verdict(&mut self) -> Result<Found> {
        let (Some(stored), Some(plan)) = (self.deployed.objects(), self.target.desired.plan()) else {
            return Ok(Found::default());
        };
        self.upgrade.of_stored_apis(stored);
        // What an install would render tells why an object is gone, so it is needed only if one is.
        let mut first = None;
        if !self.gone.is_empty() {
            let mut install = plan.clone();
            install.world.is_upgrade = false;
            install.world.lookup = None;
            first = self.analysis.render(&install).ok();
        }
        let installed = first.as_deref().unwrap_or(self.desired);
        self.upgrade.of_deleted(&self.gone.iter().collect::<Vec<_>>(), [stored, self.desired, installed]);
        if self.target.stored.is_some() {
            self.upgrade.of_custom_resources(stored, self.desired)?;
        }
        let mut found = std::mem::take(&mut self.upgrade.found);
        found.notes.retain(|note| note.topic != "kept");
        let is_install = self.target.refused.is_none()
            && self
                .target
                .desired
                .plan()
                .is_some_and(|plan| plan.is_helm_release() && !plan.world.is_upgrade);
        for problem in
            found.problems.iter_mut().filter(|it| is_install && it.finding.kind == FindingKind::Blocked)
        {
            problem.finding.kind = FindingKind::Rejected;
        }
        found
            .problems
            .extend(self.target.refused.as_ref().and_then(|run| failure(self.deployed, run, self.desired)));
        found.extend(new_faults(self.deployed, self.judge.clone())?);
        found.extend(self.faults_across_objects()?);
        self.ignored += drop_ignored(self.analysis, &mut found.problems);
        Ok(found)
    }

    /// What the rules find in the desired objects, and not in those that are deployed.
    fn faults_across_objects(&mut self) -> Result<Found> {
        let desired = &self.target.desired;
        if self.target.stored.is_some() {
            let relation = Relation::Upgrade { comparable: Some(desired) };
            return rules::new_faults(self.analysis, self.deployed, desired, relation);
        }
        let running = Run::manifests(LIVE, Applier::Unknown, Arc::new(std::mem::take(&mut self.running)));
        rules::new_faults(self.analysis, &running, desired, Relation::Upgrade { comparable: None })
    }

    fn finish(mut self) -> Result<Report> {
        let verdict = self.verdict()?;
        let Target { desired, source, notes, .. } = self.target;
        // What Helm was given tells which texts of its manifest are secret, with a chart or without one.
        if let Some((stored, objects)) = &self.target.stored {
            for values in [&stored.values, &stored.defaults] {
                self.live.secrets.extend(find::without_chart(&values.clone().into(), objects));
            }
        }
        let live = Run::manifests(LIVE, Applier::Unknown, Arc::new(self.live));
        let mut builder =
            ReportBuilder { ignored: self.ignored, notes: notes.clone(), ..ReportBuilder::default() };
        builder.add_side(desired);
        builder.add_side(&live);
        if let Some(source) = source {
            builder.sides[0].0.source.clone_from(source);
        }
        builder.sides[1].0.cluster = Some(self.drift.cluster.label());
        // A value that a new render no longer has may still be live, and secret.
        builder.also_masked.push(self.deployed.clone());
        if let Some(message) = self.target.lock() {
            let mut problem = Problem::new(FindingKind::Blocked, desired, &live, message);
            problem.finding.advice =
                Some("wait for that operation; if it was cut off, run `helm rollback`".into());
            builder.problems.push(problem);
        }
        builder.problems.extend(verdict.problems);
        builder.notes.extend(verdict.notes);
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
