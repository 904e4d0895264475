use chartproof::{Release, Renderer};

use super::{Run, SUCCESS};
use crate::args::Global;
use crate::args::project::{self, ProjectArgs};
use crate::args::release::{Positionals, ReleaseArgs};
use crate::failure::{Failure, Result};
use crate::output;

/// Print the merged values that templates get, and where they came from
#[derive(Debug, clap::Args)]
#[command(after_help = "Examples:\n  chartproof values ./chart -f prod.yaml --explain image.tag\n  \
    chartproof values --only shop --explain 'podAnnotations[\"a.b/c\"]'")]
pub struct Values {
    #[command(flatten)]
    positionals: Positionals,

    /// Print only the value at this path, and the entry that set it
    #[arg(long, value_name = "PATH")]
    explain: Option<String>,

    /// Do not mask passwords and other secrets
    #[arg(long)]
    show_secrets: bool,

    #[command(flatten)]
    project: ProjectArgs,

    #[command(flatten)]
    release: ReleaseArgs,
}

impl Run for Values {
    fn run(self, global: &Global) -> Result<u8> {
        let renderer = Renderer::new();
        if let Some(target) = self.positionals.name_and_chart() {
            ProjectArgs::refuse_beside_chart(global)?;
            return self.print("", &self.release.load(target, None, global)?, &renderer).map(|()| SUCCESS);
        }
        let entries =
            project::overridden(&self.project.open(global)?, self.release.cluster.cluster.as_deref(), &[]);
        let (runner, mut code) = (project::runner(renderer.clone(), global.fetch.fetcher(), global), SUCCESS);
        for entry in self.project.select(entries, global)? {
            let title = format!("---\n# Release: {}\n", output::one_line(&entry.to_string()));
            match runner
                .release(&entry)
                .map_err(Failure::from)
                .and_then(|it| self.print(&title, &it, &renderer))
            {
                Ok(()) => {}
                Err(Failure::ClosedPipe) => return Err(Failure::ClosedPipe),
                Err(failure) => {
                    failure.print_for(&entry);
                    code = Self::FAILURE;
                }
            }
        }
        Ok(code)
    }
}

impl Values {
    fn print(&self, title: &str, release: &Release, renderer: &Renderer) -> Result<()> {
        let path = self.explain.as_deref();
        let merged = if self.show_secrets {
            renderer.values_with_secrets(release, path)?
        } else {
            renderer.values(release, path)?
        };
        let origins = merged
            .origins
            .iter()
            .map(|(path, origin)| output::one_line(&format!("{path} is set by {origin}")));
        let comments: String = origins.map(|line| format!("# {line}\n")).collect();
        output::print([title, &merged.yaml, &comments].concat())?;
        match merged.unread {
            Ok(paths) if paths.is_empty() => {}
            Ok(paths) => output::warn(&format!("set, but read by no template: {}", paths.join(", "))),
            Err(error) => output::warn(&format!("the chart does not render with these values: {error}")),
        }
        Ok(())
    }
}
