use std::path::Path;

use chartproof::internal::RunnerMethods;
use chartproof::project::Entry;
use chartproof::{Desired, Mode, Renderer, StoredValues};
use clap::Args;

use super::Run;
use crate::args::Global;
use crate::args::project::{self, ProjectArgs};
use crate::args::release::ReleaseArgs;
use crate::failure::{Failure, Result};
use crate::report::{Folders, ReportArgs, UNCHECKED};
use crate::{batch, output};

/// Find what was changed in the cluster, by whom, and what the next upgrade will do to it
#[derive(Debug, clap::Args)]
#[command(after_help = "Examples:\n  chartproof drift shop -n web\n  \
    chartproof drift shop ./chart -f prod.yaml --as argocd\n  \
    chartproof drift shop --manifest applied.yaml\n  \
    chartproof drift -A --ignore-manager cert-manager-cainjector\n\n\
    Exit code: 0 for no findings, 1 for findings, 2 if the check could not be done in full.")]
pub struct Drift {
    /// The release's name [default: the project's releases]
    name: Option<String>,

    /// A chart whose new render is desired [default: the manifest that Helm has stored]
    chart: Option<String>,

    /// The tool that installs CHART, such as argocd or flux [default: release, which is helm upgrade]
    #[arg(long = "as", value_name = "MODE", requires = "chart")]
    mode: Option<Mode>,

    /// A file of the desired objects, or - for standard input
    #[arg(long, value_name = "FILE", conflicts_with = "chart")]
    manifest: Option<String>,

    /// Check every release that Helm has stored, in every namespace
    #[arg(long, short = 'A', conflicts_with_all = ["name", "manifest"])]
    all_namespaces: bool,

    /// Keep the installed values and the old chart's defaults, as helm upgrade does
    #[arg(long, requires = "chart")]
    reuse_values: bool,

    /// Drop the installed values, even if none are given
    #[arg(long, requires = "chart")]
    reset_values: bool,

    /// Keep the installed values, on the new chart's defaults
    #[arg(long, requires = "chart")]
    reset_then_reuse_values: bool,

    /// Leave out what this field manager wrote, with * for any text
    #[arg(long, value_name = "NAME", value_delimiter = ',')]
    ignore_manager: Vec<String>,

    #[command(flatten)]
    report: ReportArgs,

    #[command(flatten)]
    release: ReleaseArgs,

    #[command(flatten)]
    project: ProjectArgs,
}

impl Run for Drift {
    const FAILURE: u8 = UNCHECKED;

    fn run(self, global: &Global) -> Result<u8> {
        if self.name.is_none() && self.manifest.is_none() && !self.all_namespaces {
            return self.run_project(global);
        }
        ProjectArgs::refuse_beside_chart(global)?;
        let chart_flags = ReleaseArgs::augment_args(clap::Command::new("drift"));
        if let Some(flag) = global.first_given(chart_flags, &["cluster"]).filter(|_| self.chart.is_none()) {
            return Err(Failure::new(format!("{flag} is for rendering a chart, and none is named")));
        }
        let (renderer, limits) = (Renderer::new(), global.limits());
        let cluster = global.open_cluster(self.release.cluster.cluster.as_deref().unwrap_or("live"))?;
        let mut drift = chartproof::Drift::new(self.release.cluster.with_add_ons(cluster, global)?);
        drift = drift.comparison(self.report.comparison()).limits(limits.clone());
        drift = self.ignore_manager.iter().fold(drift, chartproof::Drift::ignore_manager);
        drift = global.release_namespace().into_iter().fold(drift, chartproof::Drift::namespace);
        // In Helm's order of precedence.
        drift =
            drift.stored_values(match (self.reset_values, self.reuse_values, self.reset_then_reuse_values) {
                (true, ..) => StoredValues::Reset,
                (_, true, _) => StoredValues::Reuse,
                (.., true) => StoredValues::ResetThenReuse,
                _ => StoredValues::UnlessGiven,
            });
        drift = global.helm.into_iter().fold(drift, chartproof::Drift::helm);

        let report = match (self.name.as_deref(), self.chart.as_deref(), self.manifest.as_deref()) {
            (_, _, Some("-")) => {
                renderer.drift(Desired::manifest("standard input", &output::read_stdin(&limits)?), &drift)?
            }
            (_, _, Some(file)) => renderer.drift(
                Desired::manifest(file, &chartproof::internal::read_file(Path::new(file), &limits)?),
                &drift,
            )?,
            (name, Some(chart), None) => {
                let release = self.release.load((name, chart), Some("live"), global)?;
                renderer.drift(Desired::release(&release.mode(self.mode.unwrap_or(Mode::Release))), &drift)?
            }
            (Some(name), None, None) => renderer.drift(Desired::installed(name), &drift)?,
            (None, None, None) => return self.report.finish(&renderer.drift_all(&drift)?, &[]),
        };
        self.report.finish(&report.into(), &[Folders::new(self.chart.as_deref())])
    }
}

impl Drift {
    fn run_project(&self, global: &Global) -> Result<u8> {
        let cluster = self.release.cluster.cluster.as_deref().unwrap_or("live");
        let entries = self.project.select(
            project::overridden_entries(self.project.open(global)?.units(), Some(cluster), &[]),
            global,
        )?;
        if let Some(entry) =
            entries.iter().find(|entry| entry.scenario().is_some() || entry.modes().len() > 1)
        {
            return Err(Failure::new(format!(
                "{entry} has scenarios or several modes, and a cluster holds one of them; pick other releases with --only"
            )));
        }
        // One cluster may hold several environments, each in namespaces of its own.
        let mut twins = entries.clone();
        let key = |entry: &Entry| {
            (entry.is_release(), entry.namespace().map(str::to_owned), entry.name().to_owned())
        };
        twins.sort_by_key(key);
        for twins in twins.chunk_by(|a, b| key(a) == key(b)) {
            project::check_contexts(twins, |entry| entry.environment().map(str::to_owned))?;
        }
        let (runner, options) =
            (project::runner(project::renderer(), global.fetch.fetcher(), global), self.report.comparison());
        let suite = batch::report(&entries, &self.project, |entry| {
            runner.drift_of_entry(entry, &self.ignore_manager, &options)
        })?;
        self.report.finish(&suite, &batch::folders(&entries))
    }
}
