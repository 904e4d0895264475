//! How kustomize reads the address of a base in a git repository.

/// Such as `https://github.com/me/bases//web?ref=v1`.
#[derive(Debug, PartialEq, Eq)]
pub(super) struct RemoteBase<'a> {
    pub repository: &'a str,
    /// The folder within it.
    pub path: &'a str,
    pub revision: &'a str,
}

impl<'a> RemoteBase<'a> {
    pub fn of(written: &'a str) -> Self {
        let (address, query) = written.split_once('?').unwrap_or((written, ""));
        let address = address.trim_start_matches("git::");
        let parameter = |name: &str| query.split('&').find_map(|pair| pair.strip_prefix(name));
        let revision = parameter("ref=").or_else(|| parameter("version=")).unwrap_or_default();

        let start = address.find("://").map_or(0, |at| at + 3);
        let rest = &address[start..];
        // Without a mark, the repository is the host and the next two names. `git@host:me` has two of those in one.
        let slashes =
            if start == 0 && rest.split('/').next().is_some_and(|it| it.contains(':')) { 1 } else { 2 };
        let marked = rest.find("//").or_else(|| rest.find(".git/").map(|at| at + ".git".len()));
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
            ("github.com/a/b/x/y?ref=v1", "github.com/a/b"),
            ("git@host:a/b/x/y?ref=v1", "git@host:a/b"),
        ] {
            assert_eq!(RemoteBase::of(written), RemoteBase { repository, path: "x/y", revision: "v1" });
        }
    }
}
