use std::path::Path;
use std::sync::Arc;

use chartproof::internal::RunnerMethods;
use chartproof::project::Entry;
use chartproof::report::Suite;
use chartproof::{Chart, Fetcher, Mode, Release, Renderer, Subject, Values};
use clap::{Args, Command};

use super::Run;
use crate::args::manifests::{self, is_manifest};
use crate::args::project::{self, ProjectArgs};
use crate::args::release::ReleaseArgs;
use crate::args::{Global, post_renderer};
use crate::failure::{Failure, Result};
use crate::report::{Folders, ReportArgs, UNCHECKED};
use crate::{batch, output};

/// Compare two charts, versions, sets of values or manifest files, object by object
#[derive(Debug, clap::Args)]
#[command(
    after_help = "Examples:\n  chartproof diff --base origin/main\n  chartproof diff shop-1.2.0.tgz ./chart -f prod.yaml\n  \
    chartproof diff acme/shop --old-version 1.2.0 --new-version 1.3.0\n  \
    chartproof diff ./chart --old-values staging.yaml --new-values prod.yaml\n  \
    terraform show -json plan | chartproof diff --plan -\n  \
    helm get manifest shop | chartproof diff - new.yaml\n\n\
    Exit code: 0 for no findings, 1 for findings, 2 if the check could not be done."
)]
pub struct Diff {
    /// A chart, a file of manifests, or - for manifests on standard input
    #[arg(required_unless_present_any = ["base", "plan"])]
    old: Option<String>,

    /// The same for the other side [default: OLD]
    new: Option<String>,

    /// Compare the project's releases in the work tree with those at the merge base with this git revision
    #[arg(
        long,
        value_name = "REF",
        conflicts_with_all = [
            "old", "name", "mode", "old_version", "new_version", "old_values", "new_values", "old_set", "new_set"
        ]
    )]
    base: Option<String>,

    /// Check the Helm releases of `terraform show -json` or `pulumi preview --json`; - is standard input
    #[arg(
        long,
        value_name = "FILE",
        conflicts_with_all = [
            "base", "old", "name", "mode", "old_version", "new_version", "old_values", "new_values", "old_set",
            "new_set"
        ]
    )]
    plan: Option<String>,

    /// The release's name [default: release-name]
    #[arg(long)]
    name: Option<String>,

    /// The way of installing both charts [default: template, or release given --cluster]
    #[arg(long = "as", value_name = "MODE")]
    mode: Option<Mode>,

    /// The version of OLD, in place of --version
    #[arg(long, value_name = "VERSION")]
    old_version: Option<String>,

    /// The version of NEW, in place of --version
    #[arg(long, value_name = "VERSION")]
    new_version: Option<String>,

    /// A values file for OLD alone, which wins over the shared values
    #[arg(long, value_name = "FILE", value_delimiter = ',')]
    old_values: Vec<String>,

    /// A values file for NEW alone, which wins over the shared values
    #[arg(long, value_name = "FILE", value_delimiter = ',')]
    new_values: Vec<String>,

    /// As --set, for OLD alone
    #[arg(long, value_name = "KEY=VALUE")]
    old_set: Vec<String>,

    /// As --set, for NEW alone
    #[arg(long, value_name = "KEY=VALUE")]
    new_set: Vec<String>,

    #[command(flatten)]
    report: ReportArgs,

    #[command(flatten)]
    release: ReleaseArgs,

    #[command(flatten)]
    project: ProjectArgs,
}

/// The arguments that belong to one side.
struct Side<'a> {
    /// `old` or `new`, as in the names of the flags.
    role: &'static str,
    source: &'a str,
    version: Option<&'a str>,
    files: &'a [String],
    set: &'a [String],
}

enum Source {
    Manifest(Vec<u8>),
    Chart(Chart),
}

enum Loaded {
    Manifest(Vec<u8>),
    Release(Box<Release>),
}

impl Run for Diff {
    const FAILURE: u8 = UNCHECKED;

    fn run(mut self, global: &Global) -> Result<u8> {
        if let Some(base) = &self.base {
            return self.run_project(base, global);
        }
        if let Some(plan) = &self.plan {
            return self.run_plan(plan, global);
        }
        ProjectArgs::refuse_beside_chart(global)?;
        // Standard input can be read only once, so the shared values are read here for both sides.
        let values = std::mem::take(&mut self.release.values);
        let sides = self.sides();
        if self.new.is_none() && !sides.iter().any(Side::has_flags) {
            return Err(Failure::new(
                "name NEW too, or say how it differs, as with --new-version or --new-values",
            ));
        }
        let inputs = sides.iter().map(|side| side.source).chain(values.files.iter().map(String::as_str));
        if inputs.filter(|name| *name == "-").count() > 1 {
            return Err(Failure::new("standard input can be read only once, but - is given twice"));
        }
        let fetcher = global.fetch.fetcher();
        let values = values.values(&fetcher, &global.limits())?;

        let read = |side: &Side| -> Result<Source> {
            let chart = || self.chart(side, &fetcher, global).map(Source::Chart);
            side.manifest(global)?.map_or_else(chart, |text| Ok(Source::Manifest(text)))
        };
        let [old, new] = &sides;
        // A download shows its progress, and a folder may have its dependencies updated.
        let are_archives =
            old.source != new.source && sides.iter().all(|side| Path::new(side.source).is_file());
        let (old_source, new_source) =
            if are_archives { rayon::join(|| read(old), || read(new)) } else { (Ok(read(old)?), read(new)) };

        // Both charts go into one release, so that they share one cluster and one discovery.
        let mut shared: Option<Release> = None;
        let mut load = |side: &Side, source: Source| -> Result<Loaded> {
            let chart = match source {
                Source::Manifest(text) => return Ok(Loaded::Manifest(text)),
                Source::Chart(chart) => chart,
            };
            let release = match shared.take() {
                Some(release) => release.chart(chart),
                None => self.release.release(self.name.as_deref(), chart, None, &fetcher, global)?,
            };
            let release = self.mode.into_iter().fold(shared.insert(release).clone(), Release::mode);
            let own = side.files.iter().fold(values.clone(), Values::file);
            Ok(Loaded::Release(Box::new(release.values(side.set.iter().fold(own, Values::set)))))
        };
        let (old_loaded, new_loaded) = (load(old, old_source?)?, load(new, new_source?)?);
        let (comparison, limits) = (self.report.comparison(), global.limits());
        // A release has the cluster and the namespace already.
        let cluster = if shared.is_none() { self.release.cluster.cluster(None, global)? } else { None };
        let subject = cluster.iter().fold(old_loaded.subject(old).limits(&limits), Subject::cluster);
        let subject = global.namespace.as_deref().into_iter().fold(subject, Subject::namespace);
        let report = Renderer::new().diff(subject, new_loaded.subject(new), &comparison)?;
        self.report.finish(&report.into(), &[Folders::new([new.source, old.source])])
    }
}

impl Diff {
    fn run_project(&self, base: &str, global: &Global) -> Result<u8> {
        let runner = project::runner(project::renderer(), global.fetch.fetcher(), global);
        let file = self.project.file(global)?;
        // A flag that picks units or names a cluster can be wrong, which only reading them shows.
        let is_as_written = self.project.is_whole(global) && self.release.cluster.cluster.is_none();
        if is_as_written && runner.is_untouched(&file, base)? {
            output::print_error_text("unchanged since the base: every file that Flux reads\n");
            return self.report.finish(&Suite::new(), &[]);
        }
        let entries = runner.against_base(&file, base)?;
        let entries = project::overridden_entries(entries, self.release.cluster.cluster.as_deref(), &[]);
        let entries = self.project.select(entries.iter().flat_map(Entry::each_mode).collect(), global)?;
        let all = entries.len();
        let noun = if entries.iter().all(Entry::is_release) { "releases" } else { "units" };
        let changes = runner.changed(entries);
        if changes.entries.is_empty() || self.project.verbose {
            let same = all - changes.count();
            output::print_error_text(&format!("unchanged since the base: {same} of {all} {noun}\n"));
        }
        let options = self.report.comparison();
        let mut suite = batch::report(&changes.entries, &self.project, |entry| runner.diff(entry, &options))?;
        changes.conclude(&mut suite);
        self.report.finish(&suite, &batch::folders(&changes.entries))
    }

    fn run_plan(&self, source: &str, global: &Global) -> Result<u8> {
        let others = ProjectArgs::augment_args(ReleaseArgs::augment_args(Command::new("")));
        if let Some(flag) = global.first_given(others, &["cluster", "with_api", "with_crds"]) {
            return Err(Failure::new(format!(
                "{flag} does not go with --plan, which says what the releases are"
            )));
        }
        let runner = project::runner(project::renderer(), global.fetch.fetcher(), global);
        let suite = runner.diff_plan(
            manifests::name(source),
            &manifests::read(source, global)?,
            self.release.cluster.cluster(None, global)?,
            &self.report.comparison(),
            Arc::new(post_renderer::run_as_helm_3),
        )?;
        self.report.finish(&suite, &[])
    }

    fn sides(&self) -> [Side<'_>; 2] {
        let old = self.old.as_deref().unwrap_or_default();
        let new = self.new.as_deref().unwrap_or(old);
        let (old_version, new_version) = (self.old_version.as_deref(), self.new_version.as_deref());
        [
            Side {
                role: "old",
                source: old,
                version: old_version,
                files: &self.old_values,
                set: &self.old_set,
            },
            Side {
                role: "new",
                source: new,
                version: new_version,
                files: &self.new_values,
                set: &self.new_set,
            },
        ]
    }

    fn chart(&self, side: &Side, fetcher: &Fetcher, global: &Global) -> Result<Chart> {
        let reference = self.release.source.reference(side.source)?;
        let Some(version) = side.version else {
            return self.release.source.load(&reference, fetcher, global);
        };
        let chart = self.release.source.load(&reference.version(version), fetcher, global)?;
        // Helm passes over the version of a chart on disk. Here that would find two versions equal.
        let path = Path::new(side.source);
        if path.exists() && chart.version() != version {
            return Err(Failure::new(format!(
                "--{}-version is {version}, but {} is a chart on disk, at version {}",
                side.role,
                path.display(),
                chart.version()
            )));
        }
        Ok(chart)
    }
}

impl Side<'_> {
    fn has_flags(&self) -> bool {
        self.version.is_some() || !self.files.is_empty() || !self.set.is_empty()
    }

    /// The text, if this side is a manifest and not a chart.
    fn manifest(&self, global: &Global) -> Result<Option<Vec<u8>>> {
        if !is_manifest(self.source) {
            return Ok(None);
        }
        if self.has_flags() {
            let Side { role, source, .. } = self;
            return Err(Failure::new(format!("{source} is a manifest, so no --{role}-… flag applies to it")));
        }
        manifests::read(self.source, global).map(Some)
    }
}

impl Loaded {
    fn subject<'a>(&'a self, side: &'a Side) -> Subject<'a> {
        match self {
            Loaded::Manifest(text) => Subject::manifest(manifests::name(side.source), text),
            Loaded::Release(release) => Subject::release(release),
        }
    }
}
