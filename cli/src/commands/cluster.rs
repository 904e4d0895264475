use std::fmt::Write;

use chartproof::{Capabilities, Cluster};
use serde_json::{Value, json};

use super::snapshot::Snapshot;
use super::{Run, SUCCESS};
use crate::args::Global;
use crate::args::cluster::ClusterArgs;
use crate::failure::Result;
use crate::output::{self, plain};

const DIFFERENT: u8 = 1;
const COULD_NOT_COMPARE: u8 = 2;

/// Show, record and compare what clusters tell templates
#[derive(Debug, clap::Args)]
#[command(after_help = "Examples:\n  chartproof cluster show --cluster 1.34\n  \
    chartproof cluster snapshot shop ./chart -n web -o clusters/prod.json\n  \
    chartproof cluster diff clusters/prod.json live")]
pub struct Clusters {
    #[command(subcommand)]
    action: Action,
}

#[derive(Debug, clap::Subcommand)]
enum Action {
    Show(Show),
    Snapshot(Box<Snapshot>),
    Diff(Diff),
    /// List the Kubernetes versions that have a built-in mock
    #[command(after_help = "Example:\n  chartproof cluster mocks")]
    Mocks,
}

#[derive(Clone, Copy, Debug, clap::ValueEnum)]
enum Format {
    Text,
    Json,
}

impl Run for Clusters {
    fn run(self, global: &Global) -> Result<u8> {
        match self.action {
            Action::Show(show) => show.run(global),
            Action::Snapshot(snapshot) => snapshot.run(global),
            Action::Mocks => list_mocks(global),
            Action::Diff(diff) => diff.run(global).or_else(|failure| {
                failure.print();
                Ok(COULD_NOT_COMPARE)
            }),
        }
    }
}

/// A cluster, and what it was found to serve.
struct Seen {
    label: String,
    capabilities: Capabilities,
}

impl Seen {
    fn of(cluster: &Cluster, global: &Global) -> Result<Self> {
        Ok(Seen { capabilities: cluster.capabilities(&global.limits())?, label: cluster.label() })
    }

    fn title(&self) -> String {
        format!("{}{}", self.label, if self.capabilities.is_derived() { " (derived)" } else { "" })
    }

    fn version(&self) -> String {
        let it = &self.capabilities;
        format!("{} (Major {}, Minor {})", it.kube_version(), it.major(), it.minor())
    }

    fn to_json(&self, list: &str, apis: &[&str]) -> Value {
        let it = &self.capabilities;
        json!({
            "cluster": self.label,
            "derived": it.is_derived(),
            "kubeVersion": {"version": it.kube_version(), "major": it.major(), "minor": it.minor()},
            list: apis,
            "notes": it.notes(),
        })
    }

    fn lacking_in<'a>(&'a self, other: &Seen) -> Vec<&'a str> {
        self.capabilities.api_versions().filter(|api| !other.capabilities.has(api)).collect()
    }
}

fn print_json(mut document: Value) -> Result<()> {
    document["version"] = 1.into();
    output::print(format!("{document:#}\n"))
}

fn write_list(text: &mut String, heading: &str, apis: &[&str]) {
    let _ = writeln!(text, "{heading} ({}):", apis.len());
    text.extend(apis.iter().flat_map(|api| ["  ", api, "\n"]));
}

/// Print the version and the APIs that templates would see [default: of the live cluster]
#[derive(Debug, clap::Args)]
#[command(after_help = "Example:\n  chartproof cluster show --cluster 1.21 --with-crds crds.yaml")]
struct Show {
    /// The same as --cluster
    #[arg(value_name = "CLUSTER", conflicts_with = "cluster")]
    name: Option<String>,

    /// The form of the result
    #[arg(long, short, value_name = "FORMAT", default_value = "text")]
    output: Format,

    #[command(flatten)]
    source: ClusterArgs,
}

impl Show {
    fn run(self, global: &Global) -> Result<u8> {
        let seen = Seen::of(&self.source.chosen(self.name.as_deref(), global)?, global)?;
        let apis: Vec<&str> = seen.capabilities.api_versions().collect();
        match self.output {
            Format::Json => print_json(seen.to_json("apiVersions", &apis))?,
            Format::Text => {
                let mut text = format!("Cluster: {}\nKubeVersion: {}\n", seen.title(), seen.version());
                text.extend(seen.capabilities.notes().iter().map(|note| format!("Note: {note}\n")));
                write_list(&mut text, "APIVersions", &apis);
                output::print(&*plain(&text))?;
            }
        }
        Ok(SUCCESS)
    }
}

/// Print what one cluster serves and the other lacks; exits 1 if they differ, 2 if one cannot be read
#[derive(Debug, clap::Args)]
#[command(after_help = "Example:\n  chartproof cluster diff clusters/prod.json 1.34")]
struct Diff {
    /// A mock such as 1.34, a snapshot file, or live
    a: String,

    /// Another
    b: String,

    /// The form of the result
    #[arg(long, short, value_name = "FORMAT", default_value = "text")]
    output: Format,
}

impl Diff {
    fn run(self, global: &Global) -> Result<u8> {
        let see = |name| Seen::of(&global.open_cluster(name)?, global);
        let (a, b) = (see(&self.a)?, see(&self.b)?);
        let (only_a, only_b) = (a.lacking_in(&b), b.lacking_in(&a));
        let has_same_apis = only_a.is_empty() && only_b.is_empty();
        match self.output {
            Format::Json => {
                print_json(json!({"sides": [a.to_json("only", &only_a), b.to_json("only", &only_b)]}))?
            }
            Format::Text => {
                let mut text = String::new();
                for side in [&a, &b] {
                    let _ = writeln!(text, "{}: {}", side.title(), side.version());
                    text.extend(side.capabilities.notes().iter().map(|note| format!("  Note: {note}\n")));
                }
                for (side, only) in [(&a, only_a), (&b, only_b)].iter().filter(|(_, only)| !only.is_empty()) {
                    write_list(&mut text, &format!("\nOnly in {}", side.label), only);
                }
                if has_same_apis {
                    text += "\nBoth serve the same APIs.\n";
                }
                output::print(&*plain(&text))?;
            }
        }
        Ok(if has_same_apis && a.version() == b.version() { SUCCESS } else { DIFFERENT })
    }
}

fn list_mocks(global: &Global) -> Result<u8> {
    let mut text = String::new();
    for version in Cluster::mock_versions() {
        let mock = Cluster::mock(&version)?.capabilities(&global.limits())?;
        let origin = if mock.is_derived() { "derived" } else { "recorded" };
        let _ = writeln!(text, "{version}  {origin:8}  {:3} API versions", mock.api_versions().count());
    }
    output::print(text)?;
    Ok(SUCCESS)
}
