//! `cluster snapshot`.

use std::collections::BTreeSet;
use std::path::{Path, PathBuf};

use chartproof::internal::{EntryMethods, RunnerMethods};
use chartproof::project::Entry;
use chartproof::{Cluster, Mode, Recorder, Release};

use super::SUCCESS;
use crate::args::Global;
use crate::args::project::{self, ProjectArgs};
use crate::args::release::{Positionals, ReleaseArgs};
use crate::failure::{Failure, Result};
use crate::output;

/// Record a cluster in a file, with what a chart looks up in it [default: the live cluster]
#[derive(Debug, clap::Args)]
#[command(after_help = "Examples:\n  chartproof cluster snapshot -o clusters/prod.json\n  \
    chartproof cluster snapshot shop ./chart -n web -f prod.yaml -o clusters/prod.json --update\n  \
    chartproof cluster snapshot --environment production")]
pub struct Snapshot {
    #[command(flatten)]
    positionals: Positionals,

    /// The file to write: YAML if it is named so, else JSON [default: standard output]
    #[arg(long, short, value_name = "FILE")]
    output: Option<PathBuf>,

    /// Keep the objects that the file holds for other charts, or that were written into it
    #[arg(long, requires = "output")]
    update: bool,

    /// Record the values of Secrets instead of stand-ins, and make the file private
    #[arg(long, alias = "include-secrets")]
    show_secrets: bool,

    /// Record the schemas of all custom resources, and not only of those that the chart has
    #[arg(long)]
    all_crds: bool,

    #[command(flatten)]
    release: ReleaseArgs,

    #[command(flatten)]
    project: ProjectArgs,
}

impl Snapshot {
    pub fn run(self, global: &Global) -> Result<u8> {
        let target = self.positionals.name_and_chart();
        if target.is_some() {
            ProjectArgs::refuse_beside_chart(global)?;
        } else if let Some(entries) = self.entries(global)? {
            return self.run_project(&entries, global);
        }
        let load = |target, cluster: &Cluster| {
            Ok(self.release.load(target, Some("live"), global)?.cluster(cluster.clone()))
        };
        let file = self.output.as_deref().filter(|file| file.as_os_str() != "-");
        self.record(&self.release.cluster.chosen(None, global)?, target, load, file, global)?;
        Ok(SUCCESS)
    }

    /// The project's releases, if it is they that are meant and not the bare cluster.
    fn entries(&self, global: &Global) -> Result<Option<Vec<Entry>>> {
        if self.project.is_asked_for() {
            return self.project.select(self.project.open(global)?.entries().to_vec(), global).map(Some);
        }
        let opened = self.release.cluster.cluster.is_none().then(|| self.project.open(global));
        let Some(Ok(project)) = opened else { return Ok(None) };
        let whole = |file: &Path| std::path::absolute(file).ok();
        let is_meant = |entry: &&Entry| match (entry.snapshot_file(), &self.output) {
            (Some(file), Some(output)) => {
                whole(&file) == whole(output) && (entry.kube_context().is_some() || entry.is_from_a_tool())
            }
            (Some(_), None) => entry.kube_context().is_some(),
            (None, _) => false,
        };
        Ok(Some(project.entries().iter().filter(is_meant).cloned().collect::<Vec<_>>())
            .filter(|it| !it.is_empty()))
    }

    fn run_project(&self, entries: &[Entry], global: &Global) -> Result<u8> {
        let file_of = |entry: &Entry| self.output.clone().or_else(|| entry.snapshot_file());
        let mut entries: Vec<_> = entries.iter().filter(|entry| file_of(entry).is_some()).cloned().collect();
        if entries.is_empty() {
            return Err(Failure::new(
                "no release has a snapshot file as its `cluster`; name one there, or with -o",
            ));
        }
        project::check_contexts(&entries, file_of)?;
        entries.sort_by_key(file_of);
        let runner = project::runner(project::renderer(), global.fetch.fetcher(), global);
        for entries in entries.chunk_by(|a, b| file_of(a) == file_of(b)) {
            let first = &entries[0];
            if let Some(other) = entries.iter().find(|entry| entry.kube_context() != first.kube_context()) {
                return Err(Failure::new(format!(
                    "{first} and {other} have two kube contexts, and would share one file"
                )));
            }
            let source = match self.release.cluster.cluster {
                Some(_) => self.release.cluster.chosen(None, global)?,
                None => runner.live_cluster(first)?,
            };
            let file = file_of(first).filter(|file| file.as_os_str() != "-");
            let load = |entry, cluster: &Cluster| Ok(runner.release_on(entry, cluster.clone())?);
            self.record(&source, entries, load, file.as_deref(), global)?;
            if let Some(file) = file.filter(|_| self.output.is_none()) {
                output::print(&*output::plain(&format!("wrote {}\n", file.display())))?;
            }
        }
        Ok(SUCCESS)
    }

    /// Writes `source`, with what the release of each of `targets` reads from it.
    fn record<T>(
        &self,
        source: &Cluster,
        targets: impl IntoIterator<Item = T>,
        load: impl Fn(T, &Cluster) -> Result<Release>,
        file: Option<&Path>,
        global: &Global,
    ) -> Result<()> {
        let (limits, renderer) = (global.limits(), project::renderer());
        let mut recorder = Recorder::new(source).keep_secret_values(self.show_secrets);
        if let Some(file) = file.filter(|file| self.update && file.exists()) {
            recorder = recorder.updating(file, &limits)?;
        }
        let capabilities = recorder.cluster().capabilities(&limits)?;
        let (mut warnings, mut kinds) = (capabilities.notes().to_vec(), BTreeSet::new());
        for target in targets {
            let release = load(target, &recorder.cluster())?;
            let installed = renderer.render(&release.clone().mode(Mode::Release))?;
            warnings.extend_from_slice(installed.warnings());
            // These modes look up too, and may take other branches. That one of them fails is for
            // `compare` to report, from the lookups that it made until then.
            let others = [
                release.clone(),
                release.clone().mode(Mode::ChartV4),
                release.clone().mode(Mode::Release).is_upgrade(true),
                release.mode(Mode::Template).validate(false).dry_run_on_server(true),
            ];
            for manifest in others.iter().filter_map(|other| renderer.render(other).ok()).chain([installed]) {
                let objects = manifest.objects().unwrap_or_default();
                kinds.extend(objects.iter().map(|it| (it.api_version().to_owned(), it.kind().to_owned())));
            }
        }
        let used = kinds.iter().map(|(api_version, kind)| (&**api_version, &**kind));
        let served =
            capabilities.api_versions().filter(|_| self.all_crds).filter_map(|api| api.rsplit_once('/'));
        warnings.extend(recorder.record_crds(used.chain(served), &limits)?);
        warnings.extend(recorder.record_policies(&limits)?);
        warnings.sort();
        warnings.dedup();
        warnings.iter().for_each(|warning| output::warn(warning));
        match file {
            Some(file) => Ok(recorder.write(file, &limits)?),
            None => output::print(recorder.to_json(&limits)?),
        }
    }
}
