//! Which kind of place a chart's name means, by Helm's rules.

use std::fmt;
use std::path::{Component, PathBuf};

use chartproof_gocompat::regexp::Regexp;
use chartproof_gocompat::semver::Version;

use super::repositories::Repositories;
use super::{Access, Call, ChartRef, without_secrets};
use crate::{Error, ErrorKind, Helm, Result};

/// The range that `--devel` stands for.
const ANY_PRERELEASE: &str = ">0.0.0-0";

#[derive(Clone, PartialEq, Eq, Hash)]
pub(super) enum Place {
    Disk(PathBuf),
    Remote(Box<Address>),
}

/// A chart on a server, with the stored settings for that server already applied.
#[derive(Clone, PartialEq, Eq, Hash)]
pub(super) struct Address {
    pub server: Server,
    pub version: Option<String>,
    /// See [`ChartRef::among_tags`].
    pub tag_filter: Option<String>,
    pub access: Access,
}

#[derive(Clone, PartialEq, Eq, Hash)]
pub(super) enum Server {
    Repository { url: String, name: String },
    File { url: String },
    Registry { reference: String },
}

pub(super) fn has_scheme(name: &str, scheme: &str) -> bool {
    name.split_once("://").is_some_and(|(found, _)| found.eq_ignore_ascii_case(scheme))
}

/// Whether the text names one version in full. `1.2` is a range.
pub(super) fn is_exact(version: &str) -> bool {
    let numbers = version.split(['-', '+']).next().unwrap_or_default();
    numbers.split('.').count() == 3 && Version::parse(version).is_ok()
}

/// A test for the versions whose tags match `filter`.
pub(super) fn tag_test(filter: &str) -> Result<impl Fn(&str) -> bool + use<>> {
    let pattern = Regexp::new(filter.as_bytes())
        .map_err(|cause| Error::input(format!("{filter:?} is no regular expression: {cause}")))?;
    Ok(move |version: &str| {
        let tag = version.replace('+', "_");
        pattern.matches(tag.as_bytes()).is_ok_and(|mut found| found.next().is_some())
    })
}

impl Place {
    pub fn of(reference: &ChartRef, helm: Helm, call: &Call<'_>) -> Result<Place> {
        let mirrored = reference.mirrored(call.limits)?;
        let reference = mirrored.as_ref().unwrap_or(reference);
        let path = reference.local_path();
        if reference.is_path {
            return Ok(Place::Disk(path));
        }
        let may_be_on_disk = reference.repo.is_none() || helm.dialect().folder_outranks_repo;
        if may_be_on_disk && path.exists() {
            if reference.repo.is_some() {
                call.warn(&format!("{} is on disk, so Helm 3 ignores the repository", path.display()));
            }
            return Ok(Place::Disk(path));
        }
        let name = reference.name.to_string_lossy();
        let is_only_a_path = name.starts_with('.')
            || !matches!(reference.name.components().next(), Some(Component::Normal(_)))
            || (reference.repo.is_none() && !name.contains('/'));
        if may_be_on_disk && is_only_a_path {
            let error = Error::new(ErrorKind::Io, format!("path {path:?} not found"));
            let hint = "a chart in a repository is named REPO/NAME, or NAME with --repo URL";
            return Err(if name.contains(['/', '.']) { error } else { error.with_hint(hint) });
        }
        Address::of(reference, call).map(|address| Place::Remote(address.into()))
    }
}

impl Address {
    fn new(server: Server, version: Option<String>, access: Access) -> Self {
        Address { server, version, tag_filter: None, access }
    }

    /// What narrows its range, as a message says it.
    pub fn narrowing(&self) -> String {
        let filter = self.tag_filter.as_ref().filter(|filter| !filter.is_empty());
        filter.map(|filter| format!(" matching {filter:?}")).unwrap_or_default()
    }

    pub fn of(reference: &ChartRef, call: &Call<'_>) -> Result<Address> {
        let name = reference.name.to_string_lossy();
        let name = name.trim();
        let version =
            reference.version.clone().or_else(|| reference.devel.then(|| ANY_PRERELEASE.to_owned()));
        let access = &reference.access;
        if reference.repo.is_none() && has_scheme(name, "oci") {
            // A tag or a digest says more than `--devel`.
            let names_one = name.rsplit('/').next().is_some_and(|last| last.contains([':', '@']));
            let version = if names_one { reference.version.clone() } else { version };
            let server = Server::Registry { reference: name.to_owned() };
            return Ok(Address {
                tag_filter: reference.tag_filter.clone(),
                ..Address::new(server, version, access.clone())
            });
        }
        let repositories = Repositories::read(call.settings)?;
        if let Some(url) = &reference.repo {
            return Ok(Address::in_repository(url, name, version, access, &repositories));
        }
        if name.contains("://") {
            let access =
                repositories.holding(name).map_or_else(|| access.clone(), |it| access.or(&it.access));
            return Ok(Address::new(Server::File { url: name.to_owned() }, None, access));
        }
        let Some((repository, chart)) = name.split_once('/') else {
            return Err(Error::input(format!("{name:?} names no repository"))
                .with_hint("write REPO/NAME, or give the repository's URL with --repo"));
        };
        let repository = repositories.named(repository).map_err(|error| {
            Error::new(error.kind(), format!("{name} is not on disk, and {}", error.message()))
                .with_hint(error.hint().unwrap_or_default())
        })?;
        let server = Server::Repository { url: repository.url.clone(), name: chart.to_owned() };
        Ok(Address::new(server, version, access.or(&repository.access)))
    }

    pub fn in_repository(
        url: &str,
        name: &str,
        version: Option<String>,
        access: &Access,
        repositories: &Repositories,
    ) -> Address {
        if has_scheme(url, "oci") {
            let reference = format!("{}/{name}", url.trim_end_matches('/'));
            return Address::new(Server::Registry { reference }, version, access.clone());
        }
        let access = repositories.at(url).map_or_else(|| access.clone(), |it| access.or(&it.access));
        Address::new(Server::Repository { url: url.to_owned(), name: name.to_owned() }, version, access)
    }
}

impl fmt::Display for Address {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        let version = self.version.as_ref().map(|version| format!(" {version}")).unwrap_or_default();
        match &self.server {
            Server::Repository { url, name } => {
                write!(f, "{}{version} from {}", without_secrets(name), without_secrets(url))
            }
            Server::File { url } | Server::Registry { reference: url } => {
                write!(f, "{}{version}{}", without_secrets(url), self.narrowing())
            }
        }
    }
}

/// Up to five of `names`, the most like `wanted` first, for an error's hint.
pub(super) fn nearest_names<'a>(wanted: &str, names: impl IntoIterator<Item = &'a str>) -> String {
    let ranked = chartproof_gocompat::spelling::ranked(wanted, names);
    let nearest: Vec<_> = ranked.iter().take(5).map(|name| name.escape_debug().to_string()).collect();
    nearest.join(", ")
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn only_whole_versions_are_exact() {
        assert!(["1.2.3", "v1.2.3", "1.2.3-rc.1+b.2"].into_iter().all(is_exact));
        assert!(!["1.2", "1.2.x", "^1.2.3", "1.2-rc.1", "1.2.3 - 2.0.0", ""].into_iter().any(is_exact));
    }
}
