use std::collections::BTreeSet;
use std::fmt::Write;
use std::io::IsTerminal;
use std::path::{Path, PathBuf};

use chartproof::internal::EntryMethods;
use chartproof::project::Entry;
use chartproof::{Cluster, Helm};

use super::{Run, SUCCESS};
use crate::args::Global;
use crate::args::project::{self, DEFAULT_FILE};
use crate::failure::{Failure, Result};
use crate::{output, progress};

/// How many folders down charts are looked for.
const DEPTH: usize = 3;

/// Write a first chartproof.yaml here, with the cluster and the Helm pinned
#[derive(Debug, clap::Args)]
#[command(after_help = "Example:\n  chartproof init charts/shop --cluster 1.30")]
pub struct Init {
    /// The charts to list [default: the Flux, Argo CD or helmfile files below this folder, or else its charts]
    #[arg(value_name = "CHART")]
    charts: Vec<String>,

    /// A mock such as 1.34, a snapshot file, or live [default: the newest mock]
    #[arg(long, value_name = "VERSION|FILE|live")]
    cluster: Option<String>,

    /// Print the project file's JSON Schema instead, for an editor
    #[arg(long)]
    schema: bool,
}

impl Run for Init {
    fn run(self, global: &Global) -> Result<u8> {
        if self.schema {
            return output::print(chartproof::project::Project::SCHEMA).map(|()| SUCCESS);
        }
        if Path::new(DEFAULT_FILE).exists() {
            return Err(Failure::new(format!("{DEFAULT_FILE} exists already, and stays as it is")));
        }
        let cluster = self.cluster.unwrap_or_else(|| Cluster::newest_mock().label().replace("mock ", ""));
        global.open_cluster(&cluster)?;
        let sources = if self.charts.is_empty() {
            chartproof::internal::discover(&global.limits())?
        } else {
            Vec::new()
        };
        if !sources.is_empty() {
            return write_from(&sources, &cluster, global);
        }
        let major = if global.helm == Some(Helm::V3) { 3 } else { 4 };
        let mut text =
            format!("version: 1\ndefaults:\n  cluster: {}\n  helm: {major}\nreleases:\n", quoted(&cluster));

        let mut charts = self.charts;
        if charts.is_empty() {
            find_charts(Path::new("."), DEPTH, &mut charts);
        }
        let (fetcher, mut names) = (global.fetch.fetcher(), Vec::<String>::new());
        for chart in &charts {
            let reference = chartproof::ChartRef::new(chart);
            let loaded = fetcher.chart(&reference, global.helm.unwrap_or_default(), &global.limits())?;
            let plain = loaded.name().to_lowercase().replace(|c: char| !c.is_ascii_alphanumeric(), "-");
            let earlier = names.iter().filter(|name| **name == plain).count();
            let name = if earlier == 0 { plain.clone() } else { format!("{plain}-{}", earlier + 1) };
            let _ = write!(text, "  - name: {}\n    chart: {}\n", quoted(&name), quoted(chart));
            if !Path::new(chart).exists() {
                let _ = writeln!(text, "    version: {}", quoted(loaded.version()));
            }
            match &scenario_patterns(chart.trim_end_matches('/'))[..] {
                [] => {}
                [pattern] => _ = writeln!(text, "    scenarios: {pattern}"),
                patterns => _ = writeln!(text, "    scenarios: [{}]", patterns.join(", ")),
            }
            names.push(plain);
        }
        if charts.is_empty() {
            text += "  []\n  # - name: shop\n  #   chart: ./charts/shop\n  #   values:\n  #     - file: values/shop.yaml\n";
        }
        chartproof::internal::write_file(Path::new(DEFAULT_FILE), text.as_bytes())?;
        output::print(format!(
            "wrote {DEFAULT_FILE}; releases: {}. Next: chartproof test --update\n",
            charts.len()
        ))?;
        Ok(SUCCESS)
    }
}

/// Writes a project that reads a tool's own files, and says what it finds there. The tool decides the Helm.
fn write_from(sources: &[Vec<(&str, String)>], cluster: &str, global: &Global) -> Result<u8> {
    let mut text = format!("version: 1\ndefaults:\n  cluster: {}\nfrom:\n", quoted(cluster));
    for source in sources {
        let lines: Vec<_> = source.iter().map(|(key, value)| format!("{key}: {}", quoted(value))).collect();
        let _ = writeln!(text, "  - {}", lines.join("\n    "));
    }
    chartproof::internal::write_file(Path::new(DEFAULT_FILE), text.as_bytes())?;
    let has_helmfile = sources.iter().flatten().any(|(key, _)| *key == "helmfile");
    if has_helmfile
        && !agrees("A helmfile's templates can run any command. Run helmfile to find its releases?")
    {
        output::print(format!(
            "wrote {DEFAULT_FILE}; helmfile was not run, since its templates can run any command. \
             If you trust them, next: chartproof validate\n"
        ))?;
        return Ok(SUCCESS);
    }
    let runner = project::runner(project::renderer(), global.fetch.fetcher(), global);
    let project = progress::waiting("finding the releases", || runner.open(DEFAULT_FILE))?;
    let faults: Vec<_> = project.entries().iter().filter_map(Entry::fault).collect();
    faults.iter().for_each(|fault| output::warn(&fault.to_string()));
    let releases = project.entries().len() - faults.len();
    let unresolved =
        if faults.is_empty() { String::new() } else { format!("; unresolved: {}", faults.len()) };
    output::print(format!(
        "wrote {DEFAULT_FILE}; releases: {releases}{unresolved}. Next: chartproof validate\n"
    ))?;
    Ok(SUCCESS)
}

/// Asks on the terminal. Without one, the answer is no.
fn agrees(question: &str) -> bool {
    if !std::io::stdin().is_terminal() {
        return false;
    }
    output::print_error_text(&format!("{question} [y/N] "));
    let mut answer = String::new();
    std::io::stdin().read_line(&mut answer).is_ok() && matches!(&*answer.trim().to_lowercase(), "y" | "yes")
}

/// Installable charts, in name order. A chart's own subcharts are not among them.
fn find_charts(folder: &Path, depth: usize, found: &mut Vec<String>) {
    if let Ok(metadata) = std::fs::read_to_string(folder.join("Chart.yaml")) {
        if !metadata
            .lines()
            .any(|line| line.strip_prefix("type:").is_some_and(|kind| kind.contains("library")))
        {
            found.push(folder.display().to_string().replace(std::path::MAIN_SEPARATOR, "/"));
        }
    } else if depth > 0 {
        let listed = folder.read_dir().into_iter().flatten().flatten();
        let visible = listed.filter(|file| !file.file_name().to_string_lossy().starts_with('.'));
        let mut below: Vec<PathBuf> = visible.map(|file| file.path()).filter(|path| path.is_dir()).collect();
        below.sort();
        below.iter().for_each(|folder| find_charts(folder, depth - 1, found));
    }
}

fn quoted(text: &str) -> String {
    serde_json::Value::from(text).to_string()
}

/// A quoted pattern for each set of values files that the chart is tested with: chart-testing's in `ci/`, and those in
/// a folder such as `test-values/`, in the chart.
fn scenario_patterns(chart: &str) -> Vec<String> {
    let names_in = |folder: &str| -> BTreeSet<String> {
        let entries = Path::new(folder).read_dir().into_iter().flatten().flatten();
        entries.filter_map(|entry| entry.file_name().into_string().ok()).collect()
    };
    let is_for_values = |name: &String| {
        let words: Vec<&str> = name.split(['-', '_']).collect();
        words.contains(&"values")
            && words.iter().all(|it| ["values", "test", "tests", "ci", "example"].contains(it))
    };
    let mut candidates = vec![(format!("{chart}/ci"), "-values.yaml")];
    for folder in names_in(chart).into_iter().filter(is_for_values) {
        candidates.extend([".yaml", ".yml"].map(|ending| (format!("{chart}/{folder}"), ending)));
    }
    candidates.retain(|(folder, ending)| names_in(folder).iter().any(|name| name.ends_with(ending)));
    candidates.iter().map(|(folder, ending)| quoted(&format!("{folder}/*{ending}"))).collect()
}
