use std::path::Path;

use chartproof::internal::unittest::Coverage;
use chartproof::project::{Entry, Project, Runner};

use super::unittest::coverage::CoverageArgs;
use super::{Run, SUCCESS};
use crate::args::Global;
use crate::args::project::{self, ProjectArgs};
use crate::failure::{Failure, Result};
use crate::report::ReportArgs;
use crate::{batch, output};

/// Compare the releases of chartproof.yaml with their saved renders in golden/
#[derive(Debug, clap::Args)]
#[command(after_help = "Examples:\n  chartproof test --update\n  chartproof test --shard 1/4 -o junit")]
pub struct Test {
    /// Save the current renders, and remove those of releases that are gone
    #[arg(long)]
    update: bool,

    #[command(flatten)]
    project: ProjectArgs,

    #[command(flatten)]
    report: ReportArgs,

    #[command(flatten)]
    coverage: CoverageArgs,
}

impl Run for Test {
    const FAILURE: u8 = 2;

    fn run(self, global: &Global) -> Result<u8> {
        let project = self.project.open(global)?;
        let entries = self.project.select(project.tests()?, global)?;
        let runner = project::checker(global);
        if self.update {
            let code = self.update(&project, &entries, &runner, global)?;
            return Ok(code.max(self.cover(&entries, &runner)?));
        }
        let options = self.report.comparison();
        let mut suite = batch::check(&entries, &self.project, |entry| runner.test(entry, &options))?;
        if self.project.is_whole(global) && self.project.is_first_shard() {
            suite.join(runner.lost_releases(&project, &options)?);
        }
        let code = self.report.finish(&suite, &batch::folders(&entries))?;
        Ok(code.max(self.cover(&entries, &runner)?))
    }
}

impl Test {
    fn cover(&self, entries: &[Entry], runner: &Runner) -> Result<u8> {
        let mut coverage = Coverage::default();
        if self.coverage.is_wanted() {
            // A release that does not load has failed its check already.
            batch::run(
                entries,
                self.project.jobs,
                |entry| runner.coverage(entry),
                |_, counts| {
                    counts.into_iter().for_each(|counts| coverage.join(counts));
                    Ok(())
                },
            )?;
        }
        // Standard output holds the report, which may be for a program.
        self.coverage.finish(&coverage, |table| {
            anstream::eprint!("{table}");
            Ok(())
        })
    }

    fn update(&self, project: &Project, entries: &[Entry], runner: &Runner, global: &Global) -> Result<u8> {
        let say =
            |verb: &str, path: &Path| output::print(&*output::plain(&format!("{verb} {}\n", path.display())));
        let (mut written, mut failed) = (0, 0);
        batch::run(
            entries,
            self.project.jobs,
            |entry| runner.update_golden(entry),
            |entry, outcome| match outcome {
                Ok(None) => Ok(()),
                Ok(Some(path)) => {
                    written += 1;
                    say("wrote", &path)
                }
                Err(error) => {
                    failed += 1;
                    Failure::from(error).print_for(entry);
                    Ok(())
                }
            },
        )?;
        // After a failure, a golden that looks stale may be the only copy of a renamed release's.
        if failed == 0 && self.project.is_whole(global) {
            for path in project.stale_goldens()? {
                std::fs::remove_file(&path).map_err(|cause| Failure::io("remove", &path, &cause))?;
                // Succeeds only for a folder that this left empty.
                let _ = path.parent().map(std::fs::remove_dir);
                say("removed", &path)?;
            }
        }
        output::print(format!(
            "goldens: {written} written, {} unchanged\n",
            entries.len() - written - failed
        ))?;
        Ok(if failed == 0 { SUCCESS } else { Self::FAILURE })
    }
}
