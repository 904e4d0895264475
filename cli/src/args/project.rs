//! Which releases of the project file to work on.

use std::collections::BTreeMap;
use std::num::NonZeroUsize;
use std::path::PathBuf;

use chartproof::internal::{EntryMethods, RunnerMethods, fits};
use chartproof::project::{Entry, Project, Runner};
use chartproof::{Fetcher, KubeSettings, Mode, Renderer};
use clap::{Args, Command};

use super::Global;
use super::release::ReleaseArgs;
use crate::failure::{Failure, Result};

pub const DEFAULT_FILE: &str = "chartproof.yaml";

#[derive(Debug, clap::Args)]
#[command(next_help_heading = "Project (without a chart)")]
pub struct ProjectArgs {
    /// The project file [default: chartproof.yaml]
    #[arg(long, value_name = "FILE")]
    project: Option<PathBuf>,

    /// Only these releases: NAME or NAMESPACE/NAME, where * stands for any text
    #[arg(long, value_name = "RELEASE", value_delimiter = ',')]
    only: Vec<String>,

    /// Only the releases in this environment
    #[arg(long, value_name = "NAME")]
    environment: Option<String>,

    /// Do part I of N, counted from 1
    #[arg(long, value_name = "I/N", value_parser = parse_shard)]
    shard: Option<(usize, usize)>,

    /// How many releases to work on at once [default: one for each core]
    #[arg(long, short, value_name = "N")]
    pub jobs: Option<NonZeroUsize>,

    /// Say for each release whether a stored result was reused, or why not
    #[arg(long, short)]
    pub verbose: bool,
}

impl ProjectArgs {
    pub fn open(&self, global: &Global) -> Result<Project> {
        Ok(runner(renderer(), global.fetch.fetcher(), global).open(self.file(global)?)?)
    }

    /// The project file, once the flags are known to be for a project.
    pub fn file(&self, global: &Global) -> Result<PathBuf> {
        if let Some(flag) = global.first_given(ReleaseArgs::augment_args(Command::new("")), &["cluster"]) {
            return Err(Failure::new(format!(
                "{flag} needs a chart; for a project's releases, write it in the file"
            )));
        }
        if self.project.is_none() && !std::path::Path::new(DEFAULT_FILE).exists() {
            return Err(Failure::new(format!(
                "no chart is named and there is no {DEFAULT_FILE} here; `chartproof init` writes one"
            )));
        }
        Ok(self.project.clone().unwrap_or(DEFAULT_FILE.into()))
    }

    /// Whether a flag names the project or a part of it.
    pub fn is_asked_for(&self) -> bool {
        self.project.is_some() || !self.only.is_empty() || self.environment.is_some()
    }

    /// Fails if one of these flags came together with a chart, where it would do nothing.
    pub fn refuse_beside_chart(global: &Global) -> Result<()> {
        if global.given.is_empty() {
            return Ok(());
        }
        let ours = ProjectArgs::augment_args(Command::new(""));
        match global.first_given(ours, &["jobs", "verbose"]) {
            Some(flag) => {
                Err(Failure::new(format!("{flag} is for the releases of a project, and a chart is named")))
            }
            None => Ok(()),
        }
    }

    /// The entries that `--only`, `-n` and `--shard` leave.
    pub fn select(&self, mut entries: Vec<Entry>, global: &Global) -> Result<Vec<Entry>> {
        let namespace = |entry: &Entry| entry.namespace().unwrap_or("default").to_owned();
        let is_named = |entry: &Entry, pattern: &str| {
            fits(pattern, entry.name()) || fits(pattern, &format!("{}/{}", namespace(entry), entry.name()))
        };
        // What could not be read may hold any release, but for one that was found elsewhere in its environment.
        let may_hide = |entry: &Entry, pattern: &str| {
            let is_found =
                |other: &Entry| other.environment() == entry.environment() && is_named(other, pattern);
            entry.hides_releases() && (pattern.contains('*') || !entries.iter().any(is_found))
        };
        let is_meant = |entry: &Entry, pattern: &str| is_named(entry, pattern) || may_hide(entry, pattern);
        if let Some(idle) =
            self.only.iter().find(|pattern| !entries.iter().any(|entry| is_meant(entry, pattern)))
        {
            return Err(Failure::new(format!("--only {idle} names no release of the project")));
        }
        let meant: Vec<_> =
            entries.iter().map(|it| self.only.iter().any(|pattern| is_meant(it, pattern))).collect();
        let mut meant = meant.into_iter();
        entries.retain(|_| self.only.is_empty() || meant.next() == Some(true));
        if let Some(wanted) = global.namespace.as_ref().filter(|_| global.is_given("namespace")) {
            entries.retain(|entry| entry.is_in_namespace(wanted));
        }
        entries.retain(|entry| self.environment.as_deref().is_none_or(|name| entry.is_in(name)));
        if entries.is_empty() {
            return Err(Failure::new("the project has no release to work on"));
        }
        let (part, parts) = self.shard.unwrap_or((1, 1));
        Ok(entries.into_iter().skip(part - 1).step_by(parts).collect())
    }

    /// Whether every release is selected.
    pub fn is_whole(&self, global: &Global) -> bool {
        self.only.is_empty() && self.environment.is_none() && !global.is_given("namespace")
    }

    /// Whether this run is the one, of all shards, that does what is done once.
    pub fn is_first_shard(&self) -> bool {
        self.shard.is_none_or(|(part, _)| part == 1)
    }
}

/// The project's entries, with `--cluster` and `--as` in place of what the file says.
pub fn overridden(project: &Project, cluster: Option<&str>, modes: &[Mode]) -> Vec<Entry> {
    overridden_entries(project.entries().to_vec(), cluster, modes)
}

pub fn overridden_entries(mut entries: Vec<Entry>, cluster: Option<&str>, modes: &[Mode]) -> Vec<Entry> {
    if let Some(cluster) = cluster {
        // A file on the command line is relative to the working folder, and not to the project.
        let file = std::path::absolute(cluster).ok().filter(|path| path.is_file() && cluster != "live");
        let cluster = file.map_or(cluster.to_owned(), |path| path.display().to_string());
        entries.dedup_by(|a, b| a.is_same_release(b));
        entries = entries.into_iter().map(|entry| entry.on_cluster(&cluster)).collect();
    }
    if !modes.is_empty() {
        entries = entries.into_iter().map(|entry| entry.in_modes(modes.iter().copied())).collect();
    }
    entries
}

/// Refuses entries of different `groups` that would be looked for in one and the same live cluster.
pub fn check_contexts<T: PartialEq>(entries: &[Entry], group: impl Fn(&Entry) -> T) -> Result<()> {
    let mut first = BTreeMap::new();
    for entry in entries {
        let other = *first.entry(entry.kube_context()).or_insert(entry);
        if group(other) != group(entry) {
            return Err(Failure::new(format!(
                "{other} and {entry} would be looked for in the same cluster; \
                 give each a `kubeContext` of its own, or pick one with --environment"
            )));
        }
    }
    Ok(())
}

/// A renderer with room for the parsed templates of some hundreds of published charts.
pub fn renderer() -> Renderer {
    Renderer::with_cache_bytes(128 << 20)
}

/// A runner that stores what kustomize prints, unless `--no-cache` says otherwise.
pub fn runner(renderer: Renderer, fetcher: Fetcher, global: &Global) -> Runner {
    let cache = fetcher.cache_dir();
    let runner = lasting_runner(renderer, fetcher, global.kube.settings().for_one_run(), global);
    match cache {
        Some(cache) if !global.no_cache => runner.store_builds(cache.join("builds")),
        _ => runner,
    }
}

/// A runner that asks its clusters as `kube` says.
pub fn lasting_runner(renderer: Renderer, fetcher: Fetcher, kube: KubeSettings, global: &Global) -> Runner {
    let runner = Runner::new(renderer, fetcher, kube).limits(global.limits());
    let runner = std::env::var("TZ").into_iter().fold(runner, Runner::time_zone);
    global.helm.into_iter().fold(runner, Runner::helm)
}

/// A runner that also stores its results, unless `--no-cache` says otherwise.
pub fn checker(global: &Global) -> Runner {
    let fetcher = global.fetch.fetcher();
    let store = fetcher.cache_dir().filter(|_| !global.no_cache).and_then(|cache| Some((cache, build()?)));
    let runner = runner(renderer(), fetcher, global);
    store
        .into_iter()
        .fold(runner, |runner, (cache, build)| runner.store_results(cache.join("results"), &build))
}

/// Tells this binary from others of the same version, and stays the same when it is copied.
fn build() -> Option<String> {
    std::env::current_exe().and_then(|program| chartproof::internal::file_digest(&program)).ok()
}

fn parse_shard(text: &str) -> std::result::Result<(usize, usize), &'static str> {
    let numbers = text.split_once('/').and_then(|(part, parts)| part.parse().ok().zip(parts.parse().ok()));
    numbers.filter(|&(part, parts)| (1..=parts).contains(&part)).ok_or("write it as I/N, with I from 1 to N")
}
