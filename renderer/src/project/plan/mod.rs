//! The Helm releases of a Terraform plan or a Pulumi preview, before and after.
//!
//! `file` tells which tool wrote the plan. `terraform` and `pulumi` each turn theirs into [`Step`]s, and each step
//! is one diff.

mod file;
mod pulumi;
mod terraform;

use std::sync::Arc;

use chartproof_gocompat::Data;
use rayon::prelude::*;

use super::Runner;
use super::pulumi_resource::HelmResource;
use crate::analysis::environment::{Manifests, WrittenObject};
use crate::analysis::secrets::mask::{Mask, Secrets};
use crate::analysis::{Applier, note};
use crate::checks::unittest::RunProgram;
use crate::checks::unknown::reworded;
use crate::render::settings::Deploy;
use crate::report::{Finding, FindingKind, Report, Suite};
use crate::{Cluster, Comparison, Error, Location, Release, Result, StoredValues, Subject};

/// What a plan does to one resource.
#[derive(Default)]
struct Step {
    before: Option<Side>,
    after: Option<Side>,
    deploy: Deploy,
    /// The version of the chart that is deployed.
    deployed_version: Option<String>,
    stored_values: StoredValues,
    /// What cannot be checked, and why.
    doubts: Vec<String>,
    /// Whether some of the values are missing, so that a finding may come from that alone.
    lacks_values: bool,
    /// What the plan marks as secret and is no value, such as a repository's password.
    secrets: Secrets,
}

enum Side {
    Release(HelmResource),
    /// The children of a Pulumi `Chart`.
    Objects(Vec<Data>),
}

/// Each step with its address or URN.
type Steps = Vec<(String, Result<Step>)>;

/// A side that is ready to be compared.
enum Loaded {
    Release(Box<Release>),
    Objects(Arc<Manifests>),
    Manifest { name: &'static str, text: String },
}

impl Loaded {
    fn subject<'a>(&'a self, cluster: &'a Cluster) -> Subject<'a> {
        match self {
            Loaded::Release(release) => Subject::release(release),
            Loaded::Objects(objects) => Subject::written(objects).cluster(cluster),
            Loaded::Manifest { name, text } => Subject::manifest(name, text.as_bytes()).cluster(cluster),
        }
    }

    fn children(objects: &[Data]) -> Loaded {
        const SOURCE: &str = "the preview";
        let written = |data: &Data| WrittenObject {
            data: data.clone(),
            at: Location::file(SOURCE),
            documents: Vec::new(),
            overlays: Arc::default(),
            secrets: Vec::new(),
            joined_file: None,
        };
        let objects = objects.iter().map(written).collect();
        Loaded::Objects(Arc::new(Manifests::new(SOURCE.into(), Applier::Pulumi, "default".into(), objects)))
    }
}

struct Checker<'a> {
    runner: &'a Runner,
    cluster: Cluster,
    comparison: &'a Comparison,
    run_program: Arc<RunProgram>,
}

impl Runner {
    /// Checks each Helm release that a plan creates, changes or destroys. The plan is the output of
    /// `terraform show -json` or `pulumi preview --json`, and errors call it `name`.
    pub(crate) fn diff_plan(
        &self,
        name: &str,
        plan: &[u8],
        cluster: Option<Cluster>,
        comparison: &Comparison,
        run_program: Arc<RunProgram>,
    ) -> Result<Suite> {
        let steps = file::read(name, plan, &self.limits)?;
        if steps.is_empty() {
            let message =
                format!("{name} creates, changes and destroys no Helm release, so nothing was checked");
            return Ok(Report { notes: vec![note("no-release", message)], ..Report::default() }.into());
        }
        let is_defaulted = cluster.is_none();
        let cluster = cluster.unwrap_or_else(Cluster::newest_mock);
        let checker = Checker { runner: self, cluster, comparison, run_program };
        let outcomes: Vec<_> =
            steps.par_iter().map(|(_, step)| checker.check(step.as_ref().map_err(Error::clone)?)).collect();
        let mut suite = Suite::new();
        for ((address, _), mut outcome) in steps.iter().zip(outcomes) {
            if is_defaulted && let Ok(report) = &mut outcome {
                let message =
                    format!("no cluster was named, so {} stands in for yours", checker.cluster.label());
                report.notes.push(note("cluster", message));
            }
            suite.push(address, None, None, outcome.map_err(|error| in_plan(error, name)));
        }
        Ok(suite)
    }
}

/// A release is read as a request is, and a place in that request would mean nothing to the user.
fn in_plan(error: Error, name: &str) -> Error {
    let mut located = Error::new(error.kind(), error.message()).with_hint_of(&error);
    for at in error.locations() {
        located = located.at(if at.file == "params" { Location::file(name) } else { at.clone() });
    }
    located
}

impl Checker<'_> {
    fn check(&self, step: &Step) -> Result<Report> {
        let mask = if self.comparison.shows_secrets { Mask::default() } else { step.secrets.mask() };
        let mut report = self.compare(step).map_err(|error| mask.error(&error))?;
        if step.lacks_values {
            report.findings.retain(|it| !matches!(it.kind, FindingKind::Unread | FindingKind::RenderFailed));
        }
        let doubts = step.doubts.iter().map(|doubt| Finding::new(FindingKind::Unchecked, "new", doubt));
        report.findings.extend(doubts);
        Ok(report)
    }

    fn compare(&self, step: &Step) -> Result<Report> {
        if step.before.is_none() && step.after.is_none() {
            return Ok(Report::default());
        }
        let mut old = self.load(step.before.as_ref(), "not installed")?;
        let mut new = self.load(step.after.as_ref(), "destroyed")?;
        let mut lacking = None;
        if let Loaded::Release(release) = &mut new {
            release.tool.deploy = step.deploy;
            release.switches.skip_schema_validation |= step.lacks_values;
            if let (Loaded::Release(deployed), Deploy::Upgrade) = (&old, step.deploy) {
                **release = release.upgrading(deployed, step.stored_values)?;
            }
        }
        if let Loaded::Release(deployed) = &old
            && let Some(version) = overwritten_version(step, deployed)
        {
            match deployed.deployed_manifest()? {
                Some(text) => old = Loaded::Manifest { name: "Helm's record", text },
                None => lacking = Some(lacking_chart(version, deployed)),
            }
        }
        let renderer = &self.runner.renderer;
        let old = old.subject(&self.cluster).limits(&self.runner.limits);
        let mut report = match &new {
            Loaded::Release(release) => renderer.diff_with_unknowns(old, release, self.comparison)?,
            _ => reworded(renderer.diff(old, new.subject(&self.cluster), self.comparison)?, &[]),
        };
        report.findings.extend(lacking);
        match (&step.before, &step.after) {
            (None, _) => report.notes.push(note("added-release", "the release is new")),
            (_, None) => report.notes.push(note("removed-release", "the release is destroyed")),
            _ => {}
        }
        Ok(report)
    }

    /// Where there is no side, reports say `absence`.
    fn load(&self, side: Option<&Side>, absence: &'static str) -> Result<Loaded> {
        let resource = match side {
            Some(Side::Release(resource)) => resource,
            Some(Side::Objects(objects)) => return Ok(Loaded::children(objects)),
            None => return Ok(Loaded::Manifest { name: absence, text: String::new() }),
        };
        let mut release = self.runner.release(&resource.entry)?.cluster(self.cluster.clone());
        release.helm = self.runner.helm.or(release.helm);
        if let Some((program, arguments)) = resource.post_renderer.clone() {
            let run = self.run_program.clone();
            release = release.post_renderer(move |manifest| run(&program, &arguments, manifest));
        }
        Ok(Loaded::Release(Box::new(release)))
    }
}

/// The version that is deployed, if the chart that the plan names for it is on disk and has another by now.
fn overwritten_version<'a>(step: &'a Step, old: &Release) -> Option<&'a str> {
    let deployed = step.deployed_version.as_deref()?;
    (deployed.trim_start_matches('v') != old.chart.version().trim_start_matches('v')).then_some(deployed)
}

fn lacking_chart(deployed: &str, old: &Release) -> Finding {
    let message = format!(
        "version {deployed} of the chart is deployed, and {} has taken its place on disk, so the chart's own changes are not seen",
        old.chart.version()
    );
    let advice = Some("give --cluster live, where Helm has stored what is deployed".into());
    Finding { advice, ..Finding::new(FindingKind::Unchecked, "old", message) }
}
