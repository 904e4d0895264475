//! The files that Flux's sources stand for.

use std::path::Path;
use std::sync::Mutex;

use chartproof_gocompat::Data;
use foldhash::HashMap;
use globset::{GlobBuilder, GlobMatcher};

use super::ignored::Ignored;
use super::{Flux, lacks};
use crate::base::gate::lock;
use crate::project::from::objects::{Fields, Object};
use crate::project::tree::{self, Tree};
use crate::{Error, Result, Values};

/// How many sources may be made of one another.
const MOST_DEPTH: usize = 8;

/// The sources that are put together from others, by their id.
pub(super) type Artifacts = Mutex<HashMap<String, Tree>>;

/// The id of the object that `reference` names, by default in `user`'s namespace.
pub(super) fn id(reference: &Data, user: &Object) -> String {
    let kind = reference.given("kind").unwrap_or("GitRepository".into());
    format!(
        "{kind}/{}/{}",
        reference.given("namespace").unwrap_or_else(|| user.namespace()),
        reference.text("name")
    )
}

fn glob(pattern: &str) -> Result<GlobMatcher> {
    let glob = GlobBuilder::new(pattern).literal_separator(true).build();
    Ok(glob.map_err(|cause| Error::input(cause.to_string()))?.compile_matcher())
}

impl Flux<'_> {
    pub fn has_source(&self, reference: &Data, user: &Object) -> bool {
        let id = id(reference, user);
        id == self.home.1 || self.get(&id, user).is_some() || self.generator(&id).is_some()
    }

    pub fn source(&self, reference: &Data, user: &Object) -> Result<&Object> {
        let id = id(reference, user);
        self.get(&id, user).ok_or_else(|| lacks(&id))
    }

    pub fn tree(&self, reference: &Data, user: &Object) -> Result<Tree> {
        self.tree_within(reference, user, MOST_DEPTH)
    }

    /// What the source that `reference` names leaves out of its `tree`.
    pub fn ignored<'a>(&'a self, tree: &'a Tree, reference: &Data, user: &Object) -> Ignored<'a> {
        let own = self.get(&id(reference, user), user).map(|source| source.text("spec.ignore"));
        Ignored::new(tree, &own.unwrap_or_default(), &self.reader.runner.limits)
    }

    fn tree_within(&self, reference: &Data, user: &Object, depth: usize) -> Result<Tree> {
        let id = id(reference, user);
        if let Some(tree) = lock(&self.artifacts).get(&id) {
            return Ok(tree.clone());
        }
        let depth = depth.checked_sub(1).ok_or_else(|| Error::input(format!("{id} is made of itself")))?;
        let made = match (self.generator(&id), self.get(&id, user)) {
            (Some((generator, artifact)), _) => {
                self.generate(generator, artifact, depth).map_err(|error| error.at(generator.at.clone()))?
            }
            (None, Some(source)) => {
                let tree = if id == self.home.1 { self.home.0.clone() } else { self.fetched(source)? };
                if source.items("spec.include")?.is_empty() {
                    return Ok(tree);
                }
                self.with_includes(tree, source, depth)?
            }
            (None, None) if id == self.home.1 => return Ok(self.home.0.clone()),
            (None, None) => return Err(lacks(&id)),
        };
        Ok(lock(&self.artifacts).entry(id).or_insert(made).clone())
    }

    fn fetched(&self, source: &Object) -> Result<Tree> {
        let address = match source.given("spec.bucketName") {
            Some(bucket) => format!("{}/{bucket}", source.text("spec.endpoint")),
            None => source.required("spec.url")?,
        };
        let revision = ["commit", "digest", "name", "semver", "tag", "branch"]
            .iter()
            .find_map(|key| source.given(&format!("spec.ref.{key}")));
        self.reader
            .tree_at(&address, &revision.unwrap_or_default())
            .map_err(|error| error.at(source.at.clone()))
    }

    /// The ArtifactGenerator that makes the ExternalArtifact `id`, and its entry for it.
    fn generator(&self, id: &str) -> Option<(&Object, &Data)> {
        let (namespace, name) = id.strip_prefix("ExternalArtifact/")?.split_once('/')?;
        let start = format!("ArtifactGenerator/{namespace}/");
        let mut generators = self
            .applied
            .iter()
            .filter(|(id, _)| id.starts_with(&start))
            .filter_map(|(_, twins)| twins.last());
        generators.find_map(|it| {
            Some((
                it,
                it.items("spec.artifacts").ok()?.iter().find(|artifact| artifact.text("name") == name)?,
            ))
        })
    }

    fn with_includes(&self, own: Tree, source: &Object, depth: usize) -> Result<Tree> {
        let made = Tree { root: self.reader.checkout.new_folder()?, unread: own.unread.clone() };
        self.copy(&own, &own.root, &made.root, &|_| true, false)?;
        for include in source.items("spec.include")? {
            let other = self.tree_within(include.field("repository"), source, depth)?;
            let to = made.path(
                &made.root,
                &include.given("toPath").unwrap_or_else(|| include.text("repository.name")),
            )?;
            let ignored = self.ignored(&other, include.field("repository"), source);
            let from = other.path(&other.root, &include.text("fromPath"))?;
            self.copy(&other, &from, &to, &|file| !ignored.covers(file), false)?;
        }
        Ok(made)
    }

    fn generate(&self, generator: &Object, artifact: &Data, depth: usize) -> Result<Tree> {
        let mut made = Tree { root: self.reader.checkout.new_folder()?, unread: None };
        for step in artifact.items("copy")? {
            let from = step.required("from")?;
            let to = step.required("to")?;
            let (alias, pattern) = from.trim_start_matches('@').split_once('/').unwrap_or((&from, ""));
            let source = generator.items("spec.sources")?.iter().find(|it| it.text("alias") == alias);
            let source = source.ok_or_else(|| Error::input(format!("no source has the alias {alias}")))?;
            let tree = self.tree_within(source, generator, depth)?;
            let ignored = self.ignored(&tree, source, generator);
            let merges = match &*step.text("strategy") {
                "" | "Overwrite" => false,
                "Merge" => true,
                other => return Err(Error::input(format!("the copy strategy {other} is not supported"))),
            };
            // As with `cp`: a pattern gives what it matches, and a plain name goes into a folder under that name.
            let wild = pattern.find(['*', '?', '[', '{']);
            let (start, rest) = wild.map_or((pattern, ""), |at| {
                pattern.split_at(pattern[..at].rfind('/').map_or(0, |slash| slash + 1))
            });
            let start = tree.path(&tree.root, start)?;
            let mut target = made.path(&made.root, to.trim_start_matches("@artifact"))?;
            if wild.is_none()
                && start != tree.root
                && (to.ends_with('/') || start.is_dir() || target.is_dir())
            {
                target.push(start.file_name().unwrap_or_default());
            }
            let wanted = glob(if wild.is_some() { rest } else { "**" })?;
            let excluded = step.texts("exclude")?;
            let excluded = excluded.iter().map(|pattern| glob(pattern)).collect::<Result<Vec<_>>>()?;
            let takes = |file: &Path| {
                let [near, whole] =
                    [&start, &tree.root].map(|folder| file.strip_prefix(folder).unwrap_or(file));
                let is_excluded = |rule: &GlobMatcher| {
                    [near, whole, Path::new(file.file_name().unwrap_or_default())]
                        .iter()
                        .any(|it| rule.is_match(it))
                };
                (start == file || near.ancestors().any(|it| it != Path::new("") && wanted.is_match(it)))
                    && !excluded.iter().any(is_excluded)
                    && !ignored.covers(file)
            };
            if self.copy(&tree, &start, &target, &takes, merges)? == 0 && !step.flag("optional") {
                return Err(Error::input(format!("no file matches {from}")));
            }
            made.unread = made.unread.or(tree.unread.clone());
        }
        Ok(made)
    }

    /// Copies a file, or those below a folder that `takes` wants, and counts them.
    fn copy(
        &self,
        tree: &Tree,
        from: &Path,
        to: &Path,
        takes: &dyn Fn(&Path) -> bool,
        merges: bool,
    ) -> Result<usize> {
        let mut count = 0;
        for file in tree::walk(from)
            .chain([from.to_owned()])
            .filter(|file| file.is_file() && tree.holds(file) && takes(file))
        {
            let target = tree::clean(&to.join(file.strip_prefix(from).unwrap_or(&file)));
            if merges && target.exists() {
                let merged = Values::new()
                    .file(&target)
                    .file(&file)
                    .merge(crate::Helm::V4.dialect(), &self.reader.runner.limits)?;
                let text = chartproof_gocompat::yaml::write(&merged.into());
                std::fs::write(&target, text).map_err(|cause| Error::io("write", &target, &cause))?;
            } else {
                tree::copy_file(&file, &target)?;
            }
            count += 1;
        }
        self.reader.checkout.note_copy(to.to_owned(), from.to_owned());
        Ok(count)
    }
}
