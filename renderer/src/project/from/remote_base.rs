//! What the addresses in a kustomization lead to.
//!
//! A pull request chooses them, and kustomize would ask them with the user's logins. So it is never given one: they
//! are fetched here, as any other source is.

use std::path::PathBuf;

use super::Reader;
use crate::base::gate::lock;
use crate::base::input;
use crate::project::tree::Tree;
use crate::source::mirrors::{Mirror, normal};
use crate::source::without_secrets;
use crate::{Fetcher, Result};

pub(super) enum RemotePart {
    /// What reports call it, and its contents.
    File(PathBuf, Vec<u8>),
    /// A repository, and the path of the base within it.
    Base(Tree, String),
}

impl Reader<'_> {
    /// What is at the address `written`, in a field that takes files, and bases too if `may_be_base`.
    pub(super) fn remote_part(&self, written: &str, may_be_base: bool) -> Result<RemotePart> {
        let path = written.split('?').next().unwrap_or(written);
        if !may_be_base || [".yaml", ".yml", ".json"].iter().any(|ending| path.ends_with(ending)) {
            return self.remote_file(written);
        }
        let base = RemoteBase::of(written);
        match self.repository_of(&base) {
            Ok(tree) => Ok(RemotePart::Base(tree, base.path.to_owned())),
            // A file need not have an ending.
            Err(error) if base.revision.is_empty() && Fetcher::is_url(written) => {
                self.remote_file(written).map_err(|_| error)
            }
            Err(error) => Err(error),
        }
    }

    fn repository_of(&self, base: &RemoteBase<'_>) -> Result<Tree> {
        let RemoteBase { repository, revision, .. } = *base;
        if let Some(tree) = self.checkout.own_tree_at(repository, revision, &self.runner.limits) {
            return tree;
        }
        // Only GitHub's addresses need neither a scheme nor a user.
        match repository.strip_prefix("github.com") {
            Some(rest) if rest.starts_with(['/', ':']) => {
                self.tree_at(&format!("https://github.com/{}", &rest[1..]), revision)
            }
            _ => self.tree_at(repository, revision),
        }
    }

    fn remote_file(&self, written: &str) -> Result<RemotePart> {
        let limits = &self.runner.limits;
        let shown = without_secrets(written);
        let url = match self.mirrors.of_path(&shown, limits)? {
            Some(Mirror::Folder(file)) => {
                let bytes = input::read_file(&file, limits)?;
                return Ok(RemotePart::File(file, bytes));
            }
            Some(Mirror::Address(other)) => other,
            None => written.to_owned(),
        };
        let slot = lock(&self.checkout.shared.downloads).entry(url.clone()).or_default().clone();
        let bytes = slot.get_or_init(|| self.runner.fetcher.read_url(&url, limits)).clone();
        let hint = format!("`mirrors: {{{shown:?}: FILE}}` names a copy of it");
        Ok(RemotePart::File(normal(&shown).into(), bytes.map_err(|error| error.with_hint(hint))?))
    }
}

/// Such as `https://github.com/me/bases//web?ref=v1`.
#[derive(Debug, PartialEq, Eq)]
struct RemoteBase<'a> {
    repository: &'a str,
    /// The folder within it.
    path: &'a str,
    revision: &'a str,
}

impl<'a> RemoteBase<'a> {
    fn of(written: &'a str) -> Self {
        let (address, query) = written.split_once('?').unwrap_or((written, ""));
        let address = address.trim_start_matches("git::");
        let parameter = |name: &str| query.split('&').find_map(|pair| pair.strip_prefix(name));
        let revision = parameter("ref=").or_else(|| parameter("version=")).unwrap_or_default();

        let start = address.find("://").map_or(0, |at| at + 3);
        let rest = &address[start..];
        // Without a mark, the repository is the host and the next two names. `git@host:me` has two of those in one.
        let slashes =
            if start == 0 && rest.split('/').next().is_some_and(|it| it.contains(':')) { 1 } else { 2 };
        // Azure DevOps has the repository's name after `_git`.
        let named =
            rest.split_once("_git/").map(|(_, name)| name.split_once('/').map_or(0, |it| it.1.len() + 1));
        let marked = named
            .map(|beyond| rest.len() - beyond)
            .or_else(|| rest.find("//"))
            .or_else(|| rest.find(".git/").map(|at| at + ".git".len()));
        let end = marked.or_else(|| Some(rest.match_indices('/').nth(slashes)?.0)).unwrap_or(rest.len());
        let (repository, path) = address.split_at(start + end);
        RemoteBase { repository, path: path.trim_start_matches('/'), revision }
    }
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn the_repository_ends_at_a_mark_or_after_two_names() {
        for (written, repository) in [
            ("https://host/a/b/c//x/y?ref=v1", "https://host/a/b/c"),
            ("https://host/a/b/c.git/x/y?timeout=9&version=v1", "https://host/a/b/c.git"),
            ("https://host/a/b/_git/c/x/y?ref=v1", "https://host/a/b/_git/c"),
            ("github.com/a/b/x/y?ref=v1", "github.com/a/b"),
            ("git@host:a/b/x/y?ref=v1", "git@host:a/b"),
        ] {
            assert_eq!(RemoteBase::of(written), RemoteBase { repository, path: "x/y", revision: "v1" });
        }
    }
}
