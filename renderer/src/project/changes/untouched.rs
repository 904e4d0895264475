//! Whether a change leaves alone every file that a Flux project may read. Then no kustomization need be built.
//!
//! Flux finds YAML files by itself, and a chart takes all in its folder. Any other file is read only if something
//! that is read names it. Argo CD and helmfile match patterns and run programs, so their projects are always read.
//! Every doubt counts as a change that matters.

use std::ffi::OsStr;
use std::path::{Path, PathBuf};

use aho_corasick::AhoCorasick;
use foldhash::HashSet;
use memchr::memmem;

use crate::Result;
use crate::base::input;
use crate::chart::real;
use crate::project::file::ProjectFile;
use crate::project::from::kustomize::FILE_NAMES;
use crate::project::git::{Git, Listing};
use crate::project::tree::{Checkout, resolved};
use crate::project::{Runner, paths};

/// So few kustomizations are built in no time, and the report can then name what cannot be resolved.
const FEW_KUSTOMIZATIONS: usize = 10;

/// How far back the start of a line is looked for, so that a file of one line does not cost its square.
const LONGEST_LINE: usize = 500;

const FOUND_ENDINGS: [&str; 4] = ["yaml", "yml", "json", "tgz"];

/// The files that decide which others are read, or what is in them.
const FILTERS: [&str; 3] = [".sourceignore", ".gitignore", ".gitattributes"];

impl Runner {
    /// Whether the files that the project at `path` may read are all as at the merge base of `revision` and `HEAD`.
    pub(crate) fn is_untouched(&self, path: &Path, revision: &str) -> Result<bool> {
        let file = ProjectFile::read(path, path.display().to_string(), &self.limits)?;
        let Some(named) = paths::beside_flux(&file) else { return Ok(false) };
        let root = Checkout::around(file.folder())?.root;
        let git = Git { root: &root, limits: &self.limits };
        let Some(listing) = git.listing(&git.merge_base(revision)?)? else { return Ok(false) };
        if listing.unchanged.iter().filter(|it| is_called(it, &FILE_NAMES)).count() <= FEW_KUSTOMIZATIONS {
            return Ok(false);
        }

        let folder = resolved(file.folder())?;
        let mut taken_whole: HashSet<PathBuf> = named.iter().map(|it| real(&folder, Path::new(it))).collect();
        // A mirror that is this repository is read as the repository is.
        taken_whole.remove(&root);
        taken_whole.extend(listing.links.iter().map(|link| real(&root, link)));
        taken_whole.insert(resolved(path)?);
        let is_taken = |path: &Path| root.join(path).ancestors().any(|it| taken_whole.contains(it));
        let is_in_chart = |path: &Path| path.ancestors().any(|it| root.join(it).join("Chart.yaml").exists());
        let is_read = |path: &PathBuf| is_found_unnamed(path) || is_taken(path) || is_in_chart(path);
        if listing.changed.iter().any(is_read) || changes_folders(&listing) {
            return Ok(false);
        }
        let (read, others) = listing.unchanged.iter().partition(|it| is_found_unnamed(it) || is_taken(it));
        Ok(!self.may_name(&root, read, others, &listing.changed))
    }

    /// Whether one of the files that are `read` may name a `changed` one, also by way of the `others`.
    fn may_name<'a>(
        &self,
        root: &Path,
        mut read: Vec<&'a PathBuf>,
        others: Vec<&'a PathBuf>,
        changed: &[PathBuf],
    ) -> bool {
        let names = changed.iter().chain(others.iter().copied());
        let names = names.map(|path| path.file_name().unwrap_or_default().as_encoded_bytes());
        let Ok(finder) = AhoCorasick::builder().ascii_case_insensitive(true).build(names) else {
            return true;
        };
        let mut others: Vec<_> = others.into_iter().map(Some).collect();
        while let Some(path) = read.pop() {
            let Ok(bytes) = input::read_file(&root.join(path), &self.limits) else { return true };
            // What is no text names nothing.
            let Ok(text) = input::decode("", &bytes) else { continue };
            if makes_up_paths(&text) {
                return true;
            }
            for found in finder.find_overlapping_iter(&*text) {
                if is_comment_or_address(&text[..found.start()]) {
                    continue;
                }
                match found.pattern().as_usize().checked_sub(changed.len()) {
                    Some(place) => read.extend(others[place].take()),
                    None => return true,
                }
            }
        }
        false
    }
}

fn is_called(path: &Path, names: &[&str]) -> bool {
    names.iter().any(|name| path.ends_with(name))
}

/// Whether it may be read though nothing names it. Flux never packs `.github`.
fn is_found_unnamed(path: &Path) -> bool {
    let ending = path.extension().and_then(OsStr::to_str).unwrap_or_default();
    let is_data = FOUND_ENDINGS.contains(&ending) && !path.starts_with(".github");
    is_data || is_called(path, &FILE_NAMES) || is_called(path, &FILTERS)
}

/// Whether a folder comes or goes, which may be the `path` of a Kustomization.
fn changes_folders(listing: &Listing) -> bool {
    let kept: HashSet<&Path> = listing.unchanged.iter().flat_map(|file| file.ancestors()).collect();
    listing.changed.iter().filter_map(|file| file.parent()).any(|folder| !kept.contains(folder))
}

/// Whether one of its documents may name files by a pattern or a variable. Flux's own CRDs only describe that.
fn makes_up_paths(text: &[u8]) -> bool {
    let starts = memmem::find_iter(text, b"\n---").chain([text.len()]);
    let mut documents = starts.scan(0, |start, end| Some(&text[std::mem::replace(start, end)..end]));
    documents.any(|document| {
        let has = |word: &str| memmem::find(document, word.as_bytes()).is_some();
        let mut lists = memmem::find_iter(document, b"valuesFile").map(|start| &document[start..]);
        (has("ArtifactGenerator") || (has("${") || has("<<")) && !lists.all(is_written_out))
            && !has("\nkind: CustomResourceDefinition")
    })
}

/// Whether `text` starts with Flux's key for values files, and has no variable, alias or comment up to the next key.
fn is_written_out(text: &[u8]) -> bool {
    let mut parts = text.split(|byte| *byte == b':');
    matches!(parts.next(), Some(b"valuesFile" | b"valuesFiles"))
        && parts.next().is_some_and(|value| !value.iter().any(|byte| b"$<*#".contains(byte)))
}

/// Whether what follows the text `before` stands in a line of comment, or in a URL.
fn is_comment_or_address(before: &[u8]) -> bool {
    let near = &before[before.len().saturating_sub(LONGEST_LINE)..];
    let line = near.rsplit(|byte| b"\r\n".contains(byte)).next().unwrap_or_default();
    let word = line.rsplit(|byte| b" \t,\"'".contains(byte)).next().unwrap_or_default();
    let is_comment = line.trim_ascii_start().starts_with(b"#");
    line.len() < LONGEST_LINE && (is_comment || word.starts_with(b"https://") || word.starts_with(b"http://"))
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn a_definition_makes_up_no_path_and_a_release_beside_it_does() {
        let definition = "---\nkind: CustomResourceDefinition\nspec: {valuesFiles: 'as in ${var}'}\n";
        let release = "---\nkind: HelmRelease\nspec: {valuesFiles: ['${ENV}.conf']}\n";
        assert!(!makes_up_paths(definition.as_bytes()));
        assert!(makes_up_paths([definition, release].concat().as_bytes()));
        assert!(makes_up_paths([release, definition].concat().as_bytes()));
    }

    #[test]
    fn a_variable_counts_unless_the_values_files_are_written_out() {
        let beside_variable = |text: &str| makes_up_paths(format!("{text}\nurl: &a ${{HOST}}\n").as_bytes());
        assert!(!beside_variable("valuesFiles:\n- one.conf\n- two.conf"));
        assert!(beside_variable("valuesFiles:\n- one.conf\n- << inputs.name >>"));
        assert!(beside_variable("valuesFile: *a"));
        assert!(beside_variable("path: /spec/chart/spec/valuesFiles/-\nvalue: one.conf"));
    }
}
