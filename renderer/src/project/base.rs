//! A project as it was at a commit.

use std::path::{Path, PathBuf};
use std::sync::Arc;

use chartproof_gocompat::yaml::{Content, Node};

use super::file::ProjectFile;
use super::git::Git;
use super::tree::{self, Checkout, clean, resolved};
use super::{Project, Runner};
use crate::source::mirrors::Mirrors;
use crate::{Error, Limits, Result};

/// The files of a chart that say which dependencies belong into its `charts/`.
const DECLARATIONS: [&str; 4] = ["Chart.yaml", "Chart.lock", "requirements.yaml", "requirements.lock"];

/// The keys whose files say how to check, and not what is installed.
const AIDS: [&str; 4] = ["cluster", "withCrds", "withObjects", "caFile"];

/// The keys of an entry of `from` that name what its tool reads.
const ROOTS: [&str; 4] = ["flux", "argocd", "helmfile", "kustomize"];

/// The keys of such an entry, or of the whole file, that only help to resolve it.
const RESOLVING: [&str; 3] = ["withObjects", "plugins", "pluginParameters"];

/// A commit's files in a temporary folder.
struct Exported<'a> {
    work: &'a Checkout,
    /// The copy has all the folders above the work tree too, so that `..` leads where it leads from there.
    top: PathBuf,
}

/// The project of `now` at the merge base of `revision` and `HEAD`. `ignored` is what git ignores in the work tree.
pub(super) fn open(
    now: &ProjectFile,
    work: &Checkout,
    revision: &str,
    ignored: &[PathBuf],
    runner: &Runner,
) -> Result<Project> {
    let copy = Exported::of(work, revision, ignored, &runner.limits)?;
    let work_folder = resolved(now.folder())?;
    let folder = copy.path(&work_folder);
    let path = folder.join(now.path.file_name().unwrap_or_default());
    let is_borrowed = !path.is_file();
    let mut file = if is_borrowed {
        ProjectFile { path, ..now.clone() }
    } else {
        ProjectFile::read(&path, format!("{} at the base", now.name), &runner.limits)
            .map_err(|error| work.reword(&error))?
    };
    std::fs::create_dir_all(&folder).map_err(|cause| Error::io("create", &folder, &cause))?;
    adopt(&mut file.node, &now.node, &folder);
    adopt_resolving_keys(&mut file.node, &now.node);
    each_text(&mut file.node, &mut |text| {
        let named = clean(Path::new(text));
        named.starts_with(&work.root).then(|| copy.path(&named).display().to_string())
    });

    // Mirrors and exclusions say how to check, not what is installed, so the newer ones count for both sides.
    let in_copy_if_there = |path: &str| {
        let named = clean(&work_folder.join(path));
        let copied = copy.path(&named);
        if named.starts_with(&work.root) && copied.exists() { copied } else { named }
    };
    let root = copy.path(&work.root);
    let mirrors = Mirrors::new(&[file.mirrors()?, now.mirrors()?].concat(), in_copy_if_there)
        .rebuilding(ignored.iter().map(|path| root.join(path)));
    let exclusions = [file.exclusions()?, now.exclusions()?].concat();
    if is_borrowed {
        drop_absent(&mut file.node, &work_folder, &folder);
    }
    lend_aids(&mut file.node, &work_folder, &folder);
    let checkout = Checkout { root, work_tree: work.root.clone(), shared: work.shared.clone() };
    let mut project = file
        .project(&Arc::new(checkout), &mirrors, &exclusions, runner)
        .map_err(|error| work.reword(&error))?;
    // Both sides are rendered for the work tree's clusters.
    project.all.dedup_by(|a, b| a.is_same_release(b));
    if is_borrowed {
        for entry in &mut project.all {
            Arc::make_mut(&mut entry.spec).values.retain(|values| !values.is_absent(&folder));
        }
    }
    Ok(project)
}

impl<'a> Exported<'a> {
    fn of(work: &'a Checkout, revision: &str, ignored: &[PathBuf], limits: &Limits) -> Result<Self> {
        let git = Git { root: &work.root, limits };
        let place = work.new_folder()?;
        let copy = Exported { work, top: place.join("tree") };
        let root = copy.path(&work.root);
        work.note_copy(root.clone(), work.root.clone());
        for link in git.export(&git.merge_base(revision)?, &root, &place.join("index"))? {
            copy.redirect(&link)?;
        }
        for path in ignored {
            bring_ignored(&work.root, &root, path)?;
        }
        for allowed in limits.allowed_outside() {
            if let Ok(allowed) = resolved(allowed) {
                copy.bring_outside(&allowed);
            }
        }
        Ok(copy)
    }

    /// Where the copy has what the machine has at the absolute `path`.
    fn path(&self, path: &Path) -> PathBuf {
        self.top.join(path.iter().skip(1).collect::<PathBuf>())
    }

    /// An absolute link into the work tree would give the base the files of the change.
    fn redirect(&self, at: &Path) -> Result<()> {
        let Some(target) = at.read_link().ok().filter(|target| target.is_absolute()) else { return Ok(()) };
        // The work tree may be reached by a link itself, as /tmp is on macOS.
        let ways: Vec<&Path> = target.ancestors().collect();
        let mut from_the_top = ways.into_iter().rev();
        let entry = from_the_top.find_map(|way| {
            let reached = resolved(way).ok().filter(|it| it.starts_with(&self.work.root))?;
            Some(reached.join(target.strip_prefix(way).ok()?))
        });
        if let Some(inside) = entry {
            std::fs::remove_file(at).map_err(|cause| Error::io("replace", at, &cause))?;
            link(&clean(&self.path(&inside)), at);
        }
        Ok(())
    }

    /// What lies beside the repository has no history, and is the same for both sides.
    fn bring_outside(&self, path: &Path) {
        if path.starts_with(&self.work.root) {
            return;
        }
        if self.work.root.starts_with(path) {
            for child in path.read_dir().into_iter().flatten().flatten() {
                self.bring_outside(&child.path());
            }
            return;
        }
        // Its topmost folder that is not above the work tree, whose parent the copy has.
        if let Some(beside) = path.ancestors().take_while(|it| !self.work.root.starts_with(it)).last() {
            link(beside, &self.path(beside));
        }
    }
}

/// The releases of a project file, its entries of `from`, and its defaults.
fn records(project: &mut Node) -> Vec<&mut Node> {
    let mut records = Vec::new();
    if let Content::Map(entries) = &mut project.content {
        for (_, value) in entries {
            if value.as_map().is_some() {
                records.push(value);
            } else if let Content::List(items) = &mut value.content {
                records.extend(items);
            }
        }
    }
    records
}

/// A change that has more of the repository checked, or resolves more of it, installs nothing. So the base's project,
/// whose files are in `folder`, gets the entries of `from` and the resolving keys that only the project `now` has.
fn adopt(base: &mut Node, now: &Node, folder: &Path) {
    fn root(entry: &Node) -> Option<&str> {
        ROOTS.iter().find_map(|key| entry.get(key)?.text())
    }
    let is_twin = |a: &Node, b: &Node| {
        root(a) == root(b)
            && a.get("environment").and_then(Node::text) == b.get("environment").and_then(Node::text)
    };
    let newer = now.get("from").and_then(Node::as_list).unwrap_or_default();
    let Content::Map(parts) = &mut base.content else { return };
    let from = parts.iter_mut().find(|(key, _)| key.text() == Some("from"));
    let Some(Content::List(entries)) = from.map(|(_, list)| &mut list.content) else { return };
    // Beside an entry that has gone, a new one may be the same under another path.
    let has_lost_none = entries.iter().all(|old| newer.iter().any(|new| is_twin(old, new)));
    for new in newer {
        match entries.iter_mut().find(|old| is_twin(old, new)) {
            Some(old) => adopt_resolving_keys(old, new),
            None if has_lost_none && root(new).is_some_and(|path| folder.join(path).exists()) => {
                entries.push(new.clone())
            }
            None => {}
        }
    }
}

fn adopt_resolving_keys(old: &mut Node, new: &Node) {
    let Content::Map(fields) = &mut old.content else { return };
    for (key, value) in new.as_map().unwrap_or_default() {
        let is_resolving = key.text().is_some_and(|it| RESOLVING.contains(&it));
        if is_resolving && fields.iter().all(|(own, _)| own.text() != key.text()) {
            fields.push((key.clone(), value.clone()));
        }
    }
}

/// A change may bring the files that the project checks with. The base gets those too.
fn lend_aids(project: &mut Node, now: &Path, then: &Path) {
    for record in records(project) {
        let Content::Map(fields) = &mut record.content else { continue };
        for (_, value) in fields.iter_mut().filter(|(key, _)| key.text().is_some_and(|it| AIDS.contains(&it)))
        {
            each_text(value, &mut |path| {
                let is_new = now.join(path).exists() && !then.join(path).exists();
                is_new.then(|| now.join(path).display().to_string())
            });
        }
    }
}

/// With the work tree's project file, a release whose chart or folder the base lacks is one that was added.
fn drop_absent(project: &mut Node, now: &Path, then: &Path) {
    let is_new = |item: &Node| {
        let mut paths = ["chart"].into_iter().chain(ROOTS).filter_map(|key| item.get(key)?.text());
        let scenarios = item.get("scenarios").and_then(Node::text);
        paths.any(|path| now.join(path).exists() && !then.join(path).exists())
            || scenarios.is_some_and(|pattern| super::scenarios::matching(then, pattern).is_empty())
    };
    if let Content::Map(entries) = &mut project.content {
        for (_, value) in entries {
            if let Content::List(items) = &mut value.content {
                items.retain(|item| !is_new(item));
            }
        }
    }
}

/// Replaces each text for which `change` gives another.
fn each_text(node: &mut Node, change: &mut impl FnMut(&str) -> Option<String>) {
    match &mut node.content {
        Content::Scalar { text, value } => {
            if let Some(changed) = change(text) {
                *text = changed.as_str().into();
                *value = changed.into();
            }
        }
        Content::List(items) => {
            for item in items {
                each_text(item, change);
            }
        }
        Content::Map(entries) => {
            for (_, value) in entries {
                each_text(value, change);
            }
        }
    }
}

/// What git ignores is in no commit, and so is no change. Fetched dependencies are the exception: they are the
/// base's only while it declares the same ones.
fn bring_ignored(work_tree: &Path, copy: &Path, path: &Path) -> Result<()> {
    let from = work_tree.join(path);
    let to = copy.join(path);
    if to.symlink_metadata().is_ok() && !to.is_dir() {
        return Ok(());
    }
    match path.ancestors().skip(1).find(|folder| copy.join(folder).join("Chart.yaml").is_file()) {
        Some(chart) => {
            let is_fetched =
                path.starts_with(chart.join("charts")) || path.extension().is_some_and(|it| it == "lock");
            if is_fetched && !declare_alike(&copy.join(chart), &work_tree.join(chart)) {
                return Ok(());
            }
        }
        // Within a chart, a link would lead out of the copy and be refused.
        None if from.is_dir() => {
            link(&from, &to);
            return Ok(());
        }
        None => {}
    }
    for file in tree::walk(&from).chain([from.clone()]).filter(|file| file.is_file() && !file.is_symlink()) {
        let to = copy.join(file.strip_prefix(work_tree).unwrap_or(&file));
        // The commit may have a link on the way, and nothing is written through that.
        let folder = to.ancestors().find(|it| it.exists()).filter(|it| it.is_dir());
        if !to.exists() && folder.is_some_and(|it| resolved(it).is_ok_and(|it| it.starts_with(copy))) {
            std::fs::hard_link(&file, &to).or_else(|_| tree::copy_file(&file, &to))?;
        }
    }
    Ok(())
}

/// Whether a chart of the base declares the dependencies that it does in the work tree.
fn declare_alike(then: &Path, now: &Path) -> bool {
    let dependencies = |file: PathBuf| {
        let declarations = chartproof_gocompat::yaml::read(&std::fs::read(file).ok()?).ok()?;
        declarations.get("dependencies").cloned()
    };
    // A lock file that the base lacks is ignored too.
    let mut committed =
        DECLARATIONS.iter().filter(|name| !name.ends_with(".lock") || then.join(name).exists());
    committed.all(|name| dependencies(then.join(name)) == dependencies(now.join(name)))
}

/// Where no link can be made, the base lacks the file, and whatever needs it says so.
fn link(original: &Path, at: &Path) {
    #[cfg(unix)]
    let _ = std::os::unix::fs::symlink(original, at);
    #[cfg(windows)]
    let _ = std::os::windows::fs::symlink_dir(original, at);
}
