use chartproof::internal::RendererMethods;
use chartproof::{Chart, Release, Renderer, Values};

use super::{Run, SUCCESS};
use crate::args::Global;
use crate::failure::Result;
use crate::output;

/// Print the Helm release that chartproof follows, and its own version
#[derive(Debug, clap::Args)]
#[command(after_help = "Example:\n  chartproof version --short")]
pub struct Version {
    /// Print the version alone
    #[arg(long)]
    short: bool,

    /// Print through a Go template, such as {{.Version}}
    #[arg(long)]
    template: Option<String>,

    #[arg(long = "client", short = 'c', hide = true)]
    _client: bool,
}

impl Run for Version {
    fn run(self, global: &Global) -> Result<u8> {
        // Callers take the first dotted number for Helm's, so the dialect comes first.
        let version = format!(
            "v{}+chartproof.{}",
            global.helm.unwrap_or_default().version(),
            env!("CARGO_PKG_VERSION")
        );
        match self.template.filter(|template| !template.is_empty()) {
            Some(template) => output::print(through_template(&template, &version, global)?),
            None if self.short => output::print(version + "\n"),
            None => output::print(format!(
                "version.BuildInfo{{Version:{version:?}, GitCommit:\"\", GitTreeState:\"\", GoVersion:\"\"}}\n"
            )),
        }
        .map(|()| SUCCESS)
    }
}

/// Runs the user's template as the one template of a chart whose values are the build's details.
fn through_template(template: &str, version: &str, global: &Global) -> Result<Vec<u8>> {
    let files = [
        ("Chart.yaml", "apiVersion: v2\nname: version\nversion: 1.0.0\n".to_owned()),
        ("templates/--template", format!("{{{{ with .Values }}}}{template}{{{{ end }}}}")),
    ];
    let release = Release::new("version", Chart::from_files(files, &global.limits())?)
        .values(Values::new().set_literal(format!("Version={version}")));
    Ok(Renderer::new().render_unchecked(&release)?.into_iter().flat_map(|(_, printed)| printed).collect())
}
