//! A project as it was at a commit.

use std::path::{Path, PathBuf};
use std::sync::Arc;

use chartproof_gocompat::yaml::{Content, Node};

use super::file::ProjectFile;
use super::git::Git;
use super::tree::{self, Checkout, clean, resolved};
use super::{Project, Runner};
use crate::source::mirrors::Mirrors;
use crate::{Error, Result};

/// The files of a chart that say which dependencies belong into its `charts/`.
const DECLARATIONS: [&str; 4] = ["Chart.yaml", "Chart.lock", "requirements.yaml", "requirements.lock"];

/// The project of `now` at the merge base of `revision` and `HEAD`.
pub(super) fn open(now: &ProjectFile, work: &Checkout, revision: &str, runner: &Runner) -> Result<Project> {
    let git = Git { root: &work.root, limits: &runner.limits };
    let place = work.new_folder()?;
    // The copy has all the folders above the work tree too, so that `..` leads where it leads from there.
    let top = place.join("tree");
    let in_copy = |path: &Path| top.join(path.iter().skip(1).collect::<PathBuf>());
    let root = in_copy(&work.root);
    work.note_copy(root.clone(), work.root.clone());
    let (exported, ignored) =
        rayon::join(|| git.export(&git.merge_base(revision)?, &root, &place.join("index")), || git.ignored());
    exported?;
    for path in ignored? {
        bring_ignored(&work.root, &root, &path)?;
    }

    let work_folder = resolved(now.folder())?;
    let folder = in_copy(&work_folder);
    let path = folder.join(now.path.file_name().unwrap_or_default());
    let is_borrowed = !path.is_file();
    let mut file = match is_borrowed {
        true => ProjectFile { path, ..now.clone() },
        false => ProjectFile::read(&path, format!("{} at the base", now.name), &runner.limits)?,
    };
    std::fs::create_dir_all(&folder).map_err(|cause| Error::io("create", &folder, &cause))?;
    each_text(&mut file.node, &mut |text| {
        let named = clean(&work_folder.join(text));
        if Path::new(text).is_absolute() {
            return named.starts_with(&work.root).then(|| in_copy(&named).display().to_string());
        }
        // What lies beside the repository has no history, and is the same for both sides.
        let beside = named.ancestors().take_while(|it| !work.root.starts_with(it)).last();
        if let Some(beside) = beside.filter(|it| !named.starts_with(&work.root) && it.exists()) {
            link(beside, &in_copy(beside));
        }
        None
    });

    // Mirrors and exclusions say how to check, not what is installed, so the newer ones count for both sides.
    let mirrors = Mirrors::new(&[file.mirrors()?, now.mirrors()?].concat(), |path| {
        let named = clean(&work_folder.join(path));
        Some(in_copy(&named)).filter(|copy| named.starts_with(&work.root) && copy.exists()).unwrap_or(named)
    });
    let exclusions = [file.exclusions()?, now.exclusions()?].concat();
    if is_borrowed {
        drop_absent(&mut file.node, &work_folder, &folder);
    }
    let checkout = Checkout { root, work_tree: work.root.clone(), shared: work.shared.clone() };
    let mut project = file
        .project(&Arc::new(checkout), &mirrors, &exclusions, runner)
        .map_err(|error| work.reword(&error))?;
    // Both sides are rendered for the work tree's clusters.
    project.entries.dedup_by(|a, b| a.is_same_release(b));
    for entry in project.entries.iter_mut().filter(|_| is_borrowed) {
        Arc::make_mut(&mut entry.spec).values.retain(|values| !values.is_absent(&folder));
    }
    Ok(project)
}

/// With the work tree's project file, a release whose chart or folder the base lacks is one that was added.
fn drop_absent(project: &mut Node, now: &Path, then: &Path) {
    let is_new = |item: &Node| {
        let mut paths =
            ["chart", "flux", "argocd", "helmfile"].into_iter().filter_map(|key| item.get(key)?.text());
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
                (*text, *value) = (changed.as_str().into(), changed.into());
            }
        }
        Content::List(items) => items.iter_mut().for_each(|item| each_text(item, change)),
        Content::Map(entries) => entries.iter_mut().for_each(|(_, value)| each_text(value, change)),
    }
}

/// What git ignores is in no commit, and so is no change. Fetched dependencies are the exception: they are the
/// base's only while it declares the same ones, and none of them is built from a folder.
fn bring_ignored(work_tree: &Path, copy: &Path, path: &Path) -> Result<()> {
    let (from, to) = (work_tree.join(path), copy.join(path));
    let chart = path.ancestors().skip(1).find(|folder| copy.join(folder).join("Chart.yaml").is_file());
    let dependencies = |root: &Path, chart: &Path| {
        let read =
            |name| chartproof_gocompat::yaml::read(&std::fs::read(root.join(chart).join(name)).ok()?).ok();
        let is_own = |name: &&str| !name.ends_with(".lock") || copy.join(chart).join(name).exists();
        DECLARATIONS
            .into_iter()
            .filter(is_own)
            .map(|name| read(name)?.get("dependencies").cloned())
            .collect::<Vec<_>>()
    };
    let is_fetched = |chart: &&Path| {
        path.starts_with(chart.join("charts")) || path.extension().is_some_and(|it| it == "lock")
    };
    if to.symlink_metadata().is_ok() && !to.is_dir() {
        return Ok(());
    }
    let mut built = Vec::new();
    if let Some(chart) = chart.filter(is_fetched) {
        let declared = dependencies(copy, chart);
        if declared != dependencies(work_tree, chart) {
            return Ok(());
        }
        let listed = declared.iter().flatten().filter_map(|list| list.as_list()).flatten();
        let local = listed.filter(|it| {
            it.get("repository").and_then(|it| it.as_str()).is_some_and(|it| it.starts_with("file://"))
        });
        built.extend(local.filter_map(|it| Some(format!("{}-", it.get("name")?.as_str()?))));
    }
    let is_built = |file: &Path| {
        let name = file.file_name().unwrap_or_default().to_string_lossy();
        let version = built.iter().find_map(|start| name.strip_prefix(start)?.strip_suffix(".tgz"));
        version.is_some_and(|it| chartproof_gocompat::semver::Version::parse(it).is_ok())
    };
    // A link would lead out of the copy, which a chart's files may not.
    if chart.is_none() && from.is_dir() {
        link(&from, &to);
        return Ok(());
    }
    let files = tree::walk(&from)
        .chain([from.clone()])
        .filter(|file| file.is_file() && !file.is_symlink() && !is_built(file));
    for file in files {
        let to = copy.join(file.strip_prefix(work_tree).unwrap_or(&file));
        if !to.exists()
            && to
                .ancestors()
                .find(|it| it.exists())
                .is_some_and(|it| it.is_dir() && resolved(it).is_ok_and(|it| it.starts_with(copy)))
        {
            std::fs::hard_link(&file, &to).or_else(|_| tree::copy_file(&file, &to))?;
        }
    }
    Ok(())
}

/// Where no link can be made, the base lacks the file, and whatever needs it says so.
fn link(original: &Path, at: &Path) {
    #[cfg(unix)]
    let _ = std::os::unix::fs::symlink(original, at);
    #[cfg(windows)]
    let _ = std::os::windows::fs::symlink_dir(original, at);
}
