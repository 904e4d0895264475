use std::path::PathBuf;

use chartproof::{ChartRef, Mode, Renderer};

use super::Run;
use crate::args::Global;
use crate::args::project::{self, ProjectArgs};
use crate::args::release::{Positionals, ReleaseArgs};
use crate::batch;
use crate::failure::{Failure, Result};
use crate::report::{Folders, ReportArgs, UNCHECKED};

/// Find what Argo CD, Flux, Pulumi or helm template would create differently from helm install, and why
#[derive(Debug, clap::Args)]
#[command(after_help = "Examples:\n  chartproof compare shop ./chart -f prod.yaml --as all\n  \
    chartproof compare shop acme/shop --cluster live --as chart --path ./clone/chart\n\n\
    Exit code: 0 for no findings, 1 for findings, 2 if the check could not be done.")]
pub struct Compare {
    #[command(flatten)]
    positionals: Positionals,

    /// The tools to compare with helm install: template, chart, chart-live, chart-v4, argocd, flux,
    /// kustomize, terraform, or all [default: template]
    #[arg(long = "as", value_name = "MODES", value_delimiter = ',', value_parser = Modes::parse)]
    modes: Vec<Modes>,

    /// A local folder or archive of the same chart, to render and compare too
    #[arg(long, value_name = "DIR")]
    path: Option<PathBuf>,

    #[command(flatten)]
    report: ReportArgs,

    #[command(flatten)]
    release: ReleaseArgs,

    #[command(flatten)]
    project: ProjectArgs,
}

/// One word of `--as`.
#[derive(Clone, Debug)]
pub struct Modes(pub Vec<Mode>);

impl Modes {
    pub fn parse(word: &str) -> chartproof::Result<Self> {
        Ok(Modes(match word.trim() {
            "all" => Mode::all().filter(|mode| *mode != Mode::Release).collect(),
            name => vec![name.parse()?],
        }))
    }
}

impl Run for Compare {
    const FAILURE: u8 = UNCHECKED;

    fn run(self, global: &Global) -> Result<u8> {
        let modes: Vec<Mode> = self.modes.iter().flat_map(|Modes(modes)| modes).copied().collect();
        let Some((name, chart)) = self.positionals.name_and_chart() else {
            return self.run_project(&modes, global);
        };
        ProjectArgs::refuse_beside_chart(global)?;
        let (source, fetcher) = (&self.release.source, global.fetch.fetcher());
        let mut comparison = self.report.comparison().modes(modes);
        let reference = source.reference(chart)?;
        if let Some(path) = &self.path {
            // A clone seldom has its dependencies checked in.
            let local = ChartRef::path(path).resolve_dependencies(true);
            comparison = comparison.path(source.load(&local, &fetcher, global)?);
        }
        let loaded = source.load(&reference, &fetcher, global)?;
        let release = self.release.release(name, loaded, None, &fetcher, global)?;
        let renderer = Renderer::new();
        let report = renderer.compare(&release, &comparison)?;
        // The process ends here, and takes its memory back faster than freeing it piece by piece would.
        std::mem::forget((release, comparison, renderer));
        let folders = Folders::new([PathBuf::from(chart)].into_iter().chain(self.path));
        self.report.finish(&report.into(), &[folders])
    }
}

impl Compare {
    fn run_project(&self, modes: &[Mode], global: &Global) -> Result<u8> {
        if self.path.is_some() {
            return Err(Failure::new("--path needs a chart; for a project's releases, write it in the file"));
        }
        let cluster = self.release.cluster.cluster.as_deref();
        let entries =
            self.project.select(project::overridden(&self.project.open(global)?, cluster, modes), global)?;
        let (runner, options) = (project::checker(global), self.report.comparison());
        let suite = batch::check(&entries, &self.project, |entry| runner.compare(entry, &options))?;
        self.report.finish(&suite, &batch::folders(&entries))
    }
}
