use std::path::PathBuf;

use chartproof::internal::ChartMethods;
use chartproof::{Chart, ChartRef, Fetcher, Limits};

use super::{Run, SUCCESS};
use crate::args::Global;
use crate::args::source::TrustArgs;
use crate::failure::Result;
use crate::output::{self, plain};
use crate::table;

/// Fetch or list the charts that a chart depends on
#[derive(Debug, clap::Args)]
#[command(after_help = "Example:\n  chartproof dependency build ./shop")]
pub struct Dependency {
    #[command(subcommand)]
    action: Action,
}

#[derive(Debug, clap::Subcommand)]
enum Action {
    /// Fill charts/ with the versions in Chart.lock
    #[command(after_help = "Example:\n  chartproof dependency build ./shop")]
    Build(Fill),
    /// Fill charts/ with the newest versions that Chart.yaml allows, and write Chart.lock
    #[command(visible_alias = "up", after_help = "Example:\n  chartproof dependency update ./shop")]
    Update(Fill),
    #[command(visible_alias = "ls")]
    List(List),
}

impl Run for Dependency {
    fn run(self, global: &Global) -> Result<u8> {
        match self.action {
            Action::Build(fill) => fill.run(Fetcher::build_dependencies, global),
            Action::Update(fill) => fill.run(Fetcher::update_dependencies, global),
            Action::List(list) => list.run(global),
        }
        .map(|()| SUCCESS)
    }
}

#[derive(Debug, clap::Args)]
struct Fill {
    /// The chart's folder
    #[arg(default_value = ".")]
    chart: PathBuf,

    // An index is fetched only when a dependency needs it, so there is no refreshing to skip.
    #[arg(long = "skip-refresh", hide = true)]
    _skip_refresh: bool,

    #[command(flatten)]
    trust: TrustArgs,
}

type Filler = fn(&Fetcher, &ChartRef, &Limits) -> chartproof::Result<Vec<PathBuf>>;

impl Fill {
    fn run(self, fill: Filler, global: &Global) -> Result<()> {
        let folder = self.trust.apply(ChartRef::path(self.chart))?;
        let archives = fill(&global.fetch.fetcher(), &folder, &global.limits())?;
        output::print(&*plain(
            &archives.iter().map(|path| format!("{}\n", path.display())).collect::<String>(),
        ))
    }
}

/// List the dependencies, and whether charts/ holds them
#[derive(Debug, clap::Args)]
#[command(after_help = "Example:\n  chartproof dependency list ./shop")]
struct List {
    /// A folder or a .tgz
    #[arg(default_value = ".")]
    chart: PathBuf,

    /// The most characters in a column
    #[arg(long, value_name = "N", default_value_t = 80)]
    max_col_width: usize,
}

impl List {
    fn run(self, global: &Global) -> Result<()> {
        let all = Chart::open(&self.chart, &global.limits())?.dependency_status();
        let (undeclared, declared): (Vec<_>, Vec<_>) = all.iter().partition(|row| row.status == "undeclared");
        if declared.is_empty() {
            let charts: PathBuf =
                self.chart.join("charts").components().filter(|it| it.as_os_str() != ".").collect();
            return output::print(format!("WARNING: no dependencies at {}\n", charts.display()));
        }
        let rows = declared.iter().map(|row| [&*row.name, &row.version, &row.repository, row.status]);
        let rows: Vec<_> = [["NAME", "VERSION", "REPOSITORY", "STATUS"]].into_iter().chain(rows).collect();
        let mut text = table::layout(&rows, self.max_col_width) + "\n";
        text.extend(undeclared.iter().map(|row| format!("WARNING: {:?} is not in Chart.yaml.\n", row.name)));
        output::print(text)
    }
}
