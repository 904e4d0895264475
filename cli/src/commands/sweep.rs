use chartproof::internal::{EntryMethods, RendererMethods, RunnerMethods};
use chartproof::project::Entry;
use chartproof::{Cluster, Mode, Renderer};

use super::Run;
use crate::args::Global;
use crate::args::project::{self, ProjectArgs};
use crate::args::release::{Positionals, ReleaseArgs};
use crate::batch;
use crate::failure::{Failure, Result};
use crate::report::{Folders, ReportArgs, UNCHECKED};

/// Find the Kubernetes version at which each object appears, vanishes or stops being served
#[derive(Debug, clap::Args)]
#[command(after_help = "Examples:\n  chartproof sweep shop ./chart --from 1.21 --to 1.34\n  \
    chartproof sweep shop ./chart --from 1.30 --fail-on unserved,render-failed\n\n\
    Exit code: 0 for no findings, 1 for findings, 2 if the check could not be done.")]
pub struct Sweep {
    #[command(flatten)]
    positionals: Positionals,

    /// The first Kubernetes version [default: the oldest mock that the chart's kubeVersion admits]
    #[arg(long, value_name = "VERSION", value_parser = position_among_mocks)]
    from: Option<usize>,

    /// The last Kubernetes version [default: the newest mock]
    #[arg(long, value_name = "VERSION", value_parser = position_among_mocks)]
    to: Option<usize>,

    /// The way of installing [default: release]
    #[arg(long = "as", value_name = "MODE")]
    mode: Option<Mode>,

    #[command(flatten)]
    report: ReportArgs,

    #[command(flatten)]
    release: ReleaseArgs,

    #[command(flatten)]
    project: ProjectArgs,
}

/// A patch version and a suffix are passed over: a sweep goes by minor versions.
fn position_among_mocks(version: &str) -> chartproof::Result<usize, String> {
    let minor: Vec<_> = version.trim_start_matches('v').split(['.', '-', '+']).take(2).collect();
    let mocks = Cluster::mock_versions();
    mocks.iter().position(|mock| *mock == minor.join(".")).ok_or_else(|| {
        format!("there is no such mock; they run from {} to {}", mocks[0], mocks[mocks.len() - 1])
    })
}

impl Run for Sweep {
    const FAILURE: u8 = UNCHECKED;

    fn run(self, global: &Global) -> Result<u8> {
        if self.release.cluster.cluster.is_some() {
            return Err(Failure::new(
                "a sweep runs on the mocks from --from to --to, and takes no --cluster",
            ));
        }
        let mocks = Cluster::mock_versions();
        let (from, to) = (self.from.unwrap_or(0), self.to.unwrap_or(mocks.len() - 1));
        if from > to {
            return Err(Failure::new(format!("--from {} is later than --to {}", mocks[from], mocks[to])));
        }
        let Some(target) = self.positionals.name_and_chart() else {
            return self.run_project(&mocks[from..=to], global);
        };
        ProjectArgs::refuse_beside_chart(global)?;
        let mut clusters = Vec::new();
        for version in &mocks[from..=to] {
            clusters.extend(self.release.cluster.cluster(Some(version), global)?);
        }
        let release = self.release.load(target, Some(&mocks[from]), global)?;
        let release = release.mode(self.mode.unwrap_or(Mode::Release));
        let sweep = if self.from.is_none() { Renderer::sweep_admitted } else { Renderer::sweep };
        let report = sweep(&Renderer::new(), &release, &clusters, &self.report.comparison())?;
        self.report.finish(&report.into(), &[Folders::new([target.1])])
    }
}

impl Sweep {
    fn run_project(&self, mocks: &[String], global: &Global) -> Result<u8> {
        let mut entries = project::overridden(&self.project.open(global)?, None, self.mode.as_slice());
        entries.dedup_by(|a, b| a.is_same_release(b));
        let entries = self.project.select(entries.iter().flat_map(Entry::each_mode).collect(), global)?;
        let (runner, options) =
            (project::runner(project::renderer(), global.fetch.fetcher(), global), self.report.comparison());
        let mut suite = batch::report(&entries, &self.project, |entry| {
            runner.sweep(entry, mocks, self.from.is_none(), &options)
        })?;
        suite.checks.iter_mut().for_each(|check| check.cluster = None);
        self.report.finish(&suite, &batch::folders(&entries))
    }
}
