//! The flags that commands share, and how they become the library's settings.

pub mod booleans;
pub mod cluster;
pub mod manifests;
pub mod post_renderer;
pub mod project;
pub mod release;
pub mod source;
pub mod values;

use std::path::PathBuf;

use chartproof::{Helm, Limit, Limits};

/// Flags that every command takes, before or after its name, as Helm's do.
#[derive(Debug, Default, clap::Args)]
#[command(next_help_heading = "Global options")]
pub struct Global {
    /// The Helm to behave as: 3, 4, 3.18, 3.20, 3.21, 4.2.4 or 4.3 [default: the one that the mode's tool ships, or 4]
    #[arg(long, global = true, env = "CHARTPROOF_HELM", value_name = "VERSION")]
    pub helm: Option<Helm>,

    /// The release's namespace [default: that of the kubeconfig's context]
    #[arg(long, short, global = true, env = "HELM_NAMESPACE")]
    pub namespace: Option<String>,

    /// Neither read nor write stored results and kustomize builds
    #[arg(long, global = true)]
    pub no_cache: bool,

    /// Raise or lower a limit, such as steps=1000000000
    #[arg(long, global = true, value_name = "NAME=N", value_parser = parse_limit)]
    limit: Vec<(Limit, u64)>,

    /// Let the files of a chart or a project name this file or folder outside their git work tree
    #[arg(long, global = true, value_name = "PATH", env = "CHARTPROOF_ALLOW_OUTSIDE", value_delimiter = ',')]
    allow_outside: Vec<PathBuf>,

    /// Follow symbolic links also out of the git work tree, and into .git
    #[arg(long, global = true)]
    allow_outside_links: bool,

    /// Print what the templates printed even if it is not YAML
    #[arg(long, global = true)]
    pub debug: bool,

    /// When to use colour
    #[arg(long, alias = "colour", global = true, value_name = "WHEN", default_value = "auto")]
    color: clap::ColorChoice,

    #[command(flatten)]
    pub kube: cluster::KubeArgs,

    #[command(flatten)]
    pub fetch: source::FetchArgs,

    /// The ids of the arguments that stood on the command line.
    #[arg(skip)]
    pub given: Vec<clap::Id>,
}

impl Global {
    pub fn limits(&self) -> Limits {
        let limits = Limits::default().allow_outside_links(self.allow_outside_links);
        let limits = self.allow_outside.iter().fold(limits, Limits::allow_outside);
        self.limit.iter().fold(limits, |limits, &(limit, amount)| limits.with(limit, amount))
    }

    pub fn is_given(&self, id: &str) -> bool {
        self.given.iter().any(|given| given == id)
    }

    /// The first flag of `flags` that was given, other than those with the `allowed` ids.
    pub fn first_given(&self, flags: clap::Command, allowed: &[&str]) -> Option<String> {
        let mut given = flags.get_arguments().filter(|flag| self.is_given(flag.get_id().as_str()));
        given
            .find(|flag| !allowed.contains(&flag.get_id().as_str()))?
            .get_long()
            .map(|long| format!("--{long}"))
    }

    pub fn apply_color(&self) {
        match self.color {
            clap::ColorChoice::Auto => {}
            clap::ColorChoice::Always => anstream::ColorChoice::Always.write_global(),
            clap::ColorChoice::Never => anstream::ColorChoice::Never.write_global(),
        }
    }
}

fn parse_limit(text: &str) -> Result<(Limit, u64), String> {
    let (name, amount) = text.split_once('=').ok_or("write it as NAME=N")?;
    let limit = name.parse().map_err(|error: chartproof::Error| error.to_string())?;
    Ok((limit, amount.parse().map_err(|_| format!("{amount:?} is not a whole number"))?))
}
