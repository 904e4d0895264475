use chartproof::internal::EntryMethods;
use chartproof::internal::unittest::Coverage;
use chartproof::project::Entry;
use chartproof::report::Suite;
use chartproof::{Mode, Renderer, Subject};
use clap::Args;

use super::Run;
use super::compare::Modes;
use super::unittest::coverage::CoverageArgs;
use crate::args::project::{self, ProjectArgs};
use crate::args::release::ReleaseArgs;
use crate::args::{Global, manifests};
use crate::failure::{Failure, Result};
use crate::report::{Folders, ReportArgs, UNCHECKED};
use crate::{batch, progress};

/// Say what the API server would refuse of a chart or of manifests, with no cluster
#[derive(Debug, clap::Args)]
#[command(after_help = "Examples:\n  chartproof validate shop ./chart -f prod.yaml --cluster 1.34\n  \
    kustomize build . | chartproof validate - --with-crds crds/\n  \
    chartproof validate ./chart --explore\n\n\
    Exit code: 0 for no findings, 1 for findings, 2 if the check could not be done.")]
pub struct Validate {
    /// [NAME] CHART, files of manifests, or - for standard input [default: the project's releases]
    #[arg(value_name = "CHART|FILE")]
    inputs: Vec<String>,

    /// The tools that install it, as for compare, or all [default: release, which is helm install]
    #[arg(long = "as", value_name = "MODES", value_delimiter = ',', value_parser = Modes::parse)]
    modes: Vec<Modes>,

    /// Also try the settings that lead to each other part of the templates
    #[arg(long)]
    explore: bool,

    #[command(flatten)]
    report: ReportArgs,

    #[command(flatten)]
    release: ReleaseArgs,

    #[command(flatten)]
    project: ProjectArgs,

    #[command(flatten)]
    coverage: CoverageArgs,
}

impl Run for Validate {
    const FAILURE: u8 = UNCHECKED;

    fn run(self, global: &Global) -> Result<u8> {
        let modes: Vec<Mode> = self.modes.iter().flat_map(|Modes(modes)| modes).copied().collect();
        if self.explore && modes.len() > 1 {
            return Err(Failure::new("--explore takes one mode"));
        }
        if self.coverage.is_wanted() && !self.explore {
            return Err(Failure::new("validate measures coverage only with --explore"));
        }
        let Some(last) = self.inputs.last() else { return self.run_project(&modes, global) };
        ProjectArgs::refuse_beside_chart(global)?;
        if manifests::is_manifest(last) {
            return self.run_manifests(global);
        }
        let name = match &self.inputs[..] {
            [_] => None,
            [name, _] => Some(&**name),
            _ => {
                return Err(Failure::new(format!(
                    "{last} is no file of manifests; give one chart, or only such files"
                )));
            }
        };
        let (release, renderer) = (self.release.load((name, last), None, global)?, Renderer::new());
        let comparison = self.report.comparison().modes(modes);
        let mut coverage = Coverage::default();
        let report = if self.explore {
            let wanted = self.coverage.is_wanted().then_some(&mut coverage);
            progress::counting("settings", |show| {
                renderer.explore_covering(&release, &comparison, show, wanted)
            })?
        } else {
            renderer.validate(&[Subject::release(&release)], &comparison)?
        };
        // The process ends here, and takes its memory back faster than freeing it piece by piece would.
        std::mem::forget((release, renderer));
        let code = self.report.finish(&report.into(), &[Folders::new([last])])?;
        Ok(code.max(self.show(&coverage)?))
    }
}

impl Validate {
    fn run_manifests(&self, global: &Global) -> Result<u8> {
        let chart_flags = ReleaseArgs::augment_args(clap::Command::new("validate"));
        let flag = global.first_given(chart_flags, &["cluster", "with_api", "with_crds"]);
        if let Some(flag) = flag
            .or((!self.modes.is_empty()).then(|| "--as".into()))
            .or(self.explore.then(|| "--explore".into()))
        {
            return Err(Failure::new(format!("{flag} is for rendering a chart, and these are manifests")));
        }
        let texts =
            self.inputs.iter().map(|source| manifests::read(source, global)).collect::<Result<Vec<_>>>()?;
        let (cluster, limits) = (self.release.cluster.cluster(None, global)?, global.limits());
        let subjects = self.inputs.iter().zip(&texts).map(|(source, text)| {
            let subject = cluster
                .iter()
                .fold(Subject::manifest(manifests::name(source), text).limits(&limits), Subject::cluster);
            global.namespace.as_deref().into_iter().fold(subject, Subject::namespace)
        });
        let report = Renderer::new().validate(&subjects.collect::<Vec<_>>(), &self.report.comparison())?;
        self.report.finish(&report.into(), &[])
    }

    fn run_project(&self, modes: &[Mode], global: &Global) -> Result<u8> {
        let cluster = self.release.cluster.cluster.as_deref();
        let entries = self.project.select(
            project::overridden_entries(self.project.open(global)?.units(), cluster, modes),
            global,
        )?;
        let (runner, options) = (project::checker(global), self.report.comparison());
        if !self.explore {
            let suite = batch::check(&entries, &self.project, |entry| runner.validate(entry, &options))?;
            return self.report.finish(&suite, &batch::folders(&entries));
        }
        let explore = |entry: &Entry| {
            let mut counts = Coverage::default();
            let report = if entry.is_release() {
                runner.explore(entry, &options, self.coverage.is_wanted().then_some(&mut counts))
            } else {
                runner.validate(entry, &options).map(|checked| checked.report)
            };
            (report, counts)
        };
        let mut suite = Suite::new();
        let mut coverage = Coverage::default();
        batch::run(&entries, self.project.jobs, explore, |entry, (report, counts)| {
            suite.checks.push(entry.check(report));
            coverage.join(counts);
            Ok(())
        })?;
        let code = self.report.finish(&suite, &batch::folders(&entries))?;
        Ok(code.max(self.show(&coverage)?))
    }

    /// Standard output holds the report, which may be for a program.
    fn show(&self, coverage: &Coverage) -> Result<u8> {
        self.coverage.finish(coverage, |table| {
            anstream::eprint!("{table}");
            Ok(())
        })
    }
}
