use chartproof::Chart;
use chartproof::internal::{ChartMethods, ChartPart};

use super::{Run, SUCCESS};
use crate::args::Global;
use crate::args::source::LocatorArgs;
use crate::failure::Result;
use crate::output;

/// Print a part of a chart
#[derive(Debug, clap::Args)]
#[command(
    after_help = "Example:\n  chartproof show values shop --repo https://charts.example.com --version 1.2.3"
)]
pub struct Show {
    #[command(subcommand)]
    part: Part,
}

#[derive(Debug, clap::Subcommand)]
enum Part {
    /// Print the fields of Chart.yaml
    #[command(after_help = "Example:\n  chartproof show chart ./shop")]
    Chart(Subject),
    /// Print values.yaml
    #[command(after_help = "Example:\n  chartproof show values ./shop --jsonpath '{.image.tag}'")]
    Values {
        /// Print only what this JSONPath template picks
        #[arg(long, value_name = "TEMPLATE")]
        jsonpath: Option<String>,

        #[command(flatten)]
        subject: Subject,
    },
    /// Print the README
    #[command(after_help = "Example:\n  chartproof show readme ./shop")]
    Readme(Subject),
    /// Print the manifests under crds/
    #[command(after_help = "Example:\n  chartproof show crds ./shop")]
    Crds(Subject),
    /// Print all four
    #[command(after_help = "Example:\n  chartproof show all ./shop")]
    All(Subject),
}

#[derive(Debug, clap::Args)]
struct Subject {
    /// A folder, a .tgz, REPO/NAME, a URL or oci://…
    chart: String,

    #[command(flatten)]
    locator: LocatorArgs,
}

impl Subject {
    fn load(&self, global: &Global) -> Result<Chart> {
        let reference = self.locator.reference(&self.chart)?;
        Ok(global.fetch.fetcher().chart(&reference, global.helm.unwrap_or_default(), &global.limits())?)
    }
}

impl Run for Show {
    fn run(self, global: &Global) -> Result<u8> {
        let show = |subject: Subject, part| {
            subject.load(global).map(|it| it.show(part, global.helm.unwrap_or_default()))
        };
        let text = match self.part {
            Part::Chart(subject) => show(subject, ChartPart::Metadata)?,
            Part::Values { subject, jsonpath: Some(template) } if !template.is_empty() => {
                subject.load(global)?.show_values_at(&template, &global.limits())?.into()
            }
            Part::Values { subject, .. } => show(subject, ChartPart::Values)?,
            Part::Readme(subject) => show(subject, ChartPart::Readme)?,
            Part::Crds(subject) => show(subject, ChartPart::Crds)?,
            Part::All(subject) => show(subject, ChartPart::All)?,
        };
        output::print(text).map(|()| SUCCESS)
    }
}
