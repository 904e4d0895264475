use std::collections::BTreeMap;
use std::path::{Component, Path, PathBuf};

use chartproof::internal::{EntryMethods, RendererMethods};
use chartproof::project::Entry;
use chartproof::{ErrorKind, Manifest, Mode, Release, Renderer};

use super::{Run, SUCCESS};
use crate::args::Global;
use crate::args::project::{self, ProjectArgs};
use crate::args::release::{Positionals, ReleaseArgs};
use crate::failure::{Failure, Result};
use crate::{batch, output};

/// Print a chart's manifest, as helm template does
#[derive(Debug, clap::Args)]
#[command(after_help = "Examples:\n  chartproof render shop ./chart -f prod.yaml\n  \
    chartproof render shop ./chart --cluster 1.34 --as argocd")]
pub struct Render {
    #[command(flatten)]
    positionals: Positionals,

    /// The way of installing: release, template, chart, chart-live, chart-v4 or argocd
    /// [default: template, or release given --cluster]
    #[arg(long = "as", value_name = "MODE")]
    mode: Option<Mode>,

    /// Print only what these templates print, such as templates/service.yaml
    #[arg(long, short, value_name = "PATTERN", conflicts_with = "output_dir")]
    show_only: Vec<String>,

    /// Write one file for each template into this folder
    #[arg(long, value_name = "DIR")]
    output_dir: Option<PathBuf>,

    /// Put the release's name into the paths under --output-dir
    #[arg(long)]
    release_name: bool,

    #[command(flatten)]
    release: ReleaseArgs,

    #[command(flatten)]
    project: ProjectArgs,
}

impl Run for Render {
    fn run(mut self, global: &Global) -> Result<u8> {
        let Some(target) = self.positionals.name_and_chart() else { return self.run_project(global) };
        ProjectArgs::refuse_beside_chart(global)?;
        // Helm 3 writes the files first, and gives its post-renderer the empty manifest that is left.
        let bypassed = match self.output_dir.is_some() && global.helm.unwrap_or_default().major() == 3 {
            true => std::mem::take(&mut self.release.post_renderer).program(global)?,
            false => None,
        };
        let release = self.mode.into_iter().fold(self.release.load(target, None, global)?, Release::mode);
        let renderer = Renderer::new();
        let manifest = match renderer.render(&release) {
            Err(error) if global.debug && error.kind() == ErrorKind::Manifest => {
                print_unchecked(&renderer, &release)?;
                Err(error)
            }
            result => result,
        }?;
        manifest.warnings().iter().for_each(|warning| output::warn(warning));
        let mut text = self.emit(&manifest, release.name(), Path::new(""))?;
        if let Some(program) = bypassed {
            output::warn("as in Helm 3, the files in --output-dir do not pass through the post-renderer");
            text.pop();
            text.extend([program.run(b"")?.trim_ascii(), b"\n"].concat());
        }
        output::print(text)?;
        // The process ends here, and takes its memory back faster than freeing it piece by piece would.
        std::mem::forget((manifest, release, renderer));
        Ok(SUCCESS)
    }
}

impl Render {
    fn run_project(&self, global: &Global) -> Result<u8> {
        let cluster = self.release.cluster.cluster.as_deref();
        let entries = project::overridden(&self.project.open(global)?, cluster, self.mode.as_slice());
        let entries: Vec<_> = entries.iter().flat_map(Entry::each_mode).collect();
        if self.output_dir.is_some() {
            Entry::check_apart(&entries, "output folder")?;
        }
        let entries = self.project.select(entries, global)?;
        let renderer = project::renderer();
        let runner = project::runner(renderer.clone(), global.fetch.fetcher(), global);
        let render = |entry: &Entry| -> Result<(Vec<u8>, Vec<String>)> {
            let manifest = renderer.render(&runner.release(entry)?)?;
            Ok((self.emit(&manifest, entry.name(), &entry.relative_path())?, manifest.warnings().to_vec()))
        };
        let mut code = SUCCESS;
        batch::run(&entries, self.project.jobs, render, |entry, rendered| match rendered {
            Ok((text, warnings)) => {
                warnings.iter().for_each(|warning| output::warn(&format!("{entry}: {warning}")));
                if entries.len() > 1 && self.output_dir.is_none() {
                    output::print(format!("# Release: {}\n", output::one_line(&entry.to_string())))?;
                }
                output::print(text)
            }
            Err(failure) => {
                failure.print_for(entry);
                code = Self::FAILURE;
                Ok(())
            }
        })?;
        // As for one release: ending the process frees all these charts sooner.
        std::mem::forget((runner, renderer));
        Ok(code)
    }

    /// What goes to standard output. With `--output-dir`, the files go to `below` within it.
    fn emit(&self, manifest: &Manifest, name: &str, below: &Path) -> Result<Vec<u8>> {
        match &self.output_dir {
            Some(folder) => {
                let folder = if below.as_os_str().is_empty() { folder } else { &folder.join(below) };
                write_files(manifest, folder, self.release_name.then_some(name))
            }
            None if self.show_only.is_empty() => Ok(manifest.to_bytes()),
            None => Ok(manifest.show_only(&self.show_only)?),
        }
    }
}

fn print_unchecked(renderer: &Renderer, release: &Release) -> Result<()> {
    for (source, printed) in renderer.render_unchecked(release)? {
        if !printed.trim_ascii().is_empty() && !source.ends_with("NOTES.txt") {
            output::print([b"---\n# Source: ", source.as_bytes(), b"\n", &printed, b"\n"].concat())?;
        }
    }
    Ok(())
}

fn write_files(manifest: &Manifest, folder: &Path, release_name: Option<&str>) -> Result<Vec<u8>> {
    let (mut files, mut said) = (BTreeMap::<PathBuf, Vec<u8>>::new(), String::new());
    for document in manifest.documents() {
        let source = Path::new(document.source());
        if !source.components().all(|part| matches!(part, Component::Normal(_))) {
            return Err(Failure::new(format!("{} would be written outside --output-dir", source.display())));
        }
        // Helm leaves the release's name out of the paths of `crds/`.
        let base = release_name
            .filter(|_| !document.is_crd_file())
            .map_or(folder.to_owned(), |name| folder.join(name));
        document.write_to(files.entry(base.join(source)).or_default());
        said += &format!("wrote {}{}{}\n", base.display(), std::path::MAIN_SEPARATOR, source.display());
    }
    files.iter().try_for_each(|(path, bytes)| chartproof::internal::write_file(path, bytes))?;
    Ok((said + "\n").into_bytes())
}
