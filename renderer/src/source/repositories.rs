//! Helm's `repositories.yaml`, which we share with it.

use std::path::{Path, PathBuf};

use chartproof_gocompat::yaml::{self, Node, Options};
use chartproof_gocompat::{Data, Map};

use super::archive::is_file_name;
use super::place::nearest_names;
use super::reference::Tls;
use super::{Access, Call, Fetcher, FetcherBuilder, remote, without_secrets};
use crate::base::atomic::{self, Readers};
use crate::{Error, Limits, Location, Result};

/// A repository that has been added under a name.
#[derive(Clone)]
pub struct Repository {
    name: String,
    pub(super) url: String,
    pub(super) access: Access,
}

impl Repository {
    /// The `REPO` of `REPO/NAME`.
    pub fn name(&self) -> &str {
        &self.name
    }

    /// The URL, without any login or query that it holds.
    pub fn url(&self) -> String {
        without_secrets(&self.url)
    }

    fn from_node(entry: &Node) -> Self {
        let text = |key| entry.get(key).and_then(Node::coerced).unwrap_or_default();
        let file = |key| Some(text(key)).filter(|path| !path.is_empty()).map(PathBuf::from);
        let access = Access {
            username: text("username"),
            password: text("password"),
            pass_credentials: text("pass_credentials_all") == "true",
            tls: Tls {
                ca_file: file("caFile"),
                cert_file: file("certFile"),
                key_file: file("keyFile"),
                insecure: text("insecure_skip_tls_verify") == "true",
            },
            ..Access::default()
        };
        Repository { name: text("name"), url: text("url"), access }
    }

    /// Sets the fields that Helm knows, and leaves any others.
    fn write_to(&self, entry: &mut Map) {
        let Access { username, password, pass_credentials, tls, .. } = &self.access;
        for (key, text) in
            [("name", &self.name), ("url", &self.url), ("username", username), ("password", password)]
        {
            entry.insert(key, text.as_str());
        }
        for (key, file) in
            [("caFile", &tls.ca_file), ("certFile", &tls.cert_file), ("keyFile", &tls.key_file)]
        {
            entry.insert(key, &*file.as_deref().unwrap_or(Path::new("")).to_string_lossy());
        }
        entry.insert("insecure_skip_tls_verify", tls.insecure);
        entry.insert("pass_credentials_all", *pass_credentials);
    }
}

impl std::fmt::Debug for Repository {
    fn fmt(&self, f: &mut std::fmt::Formatter<'_>) -> std::fmt::Result {
        f.debug_struct("Repository")
            .field("name", &self.name)
            .field("url", &self.url())
            .finish_non_exhaustive()
    }
}

/// The file as it was read.
#[derive(Default)]
pub(super) struct Repositories {
    list: Vec<Repository>,
    document: Option<Node>,
}

impl Repositories {
    pub fn read(settings: &FetcherBuilder) -> Result<Self> {
        let Some(path) = settings.repositories_path() else { return Ok(Repositories::default()) };
        let Some(text) = atomic::read_if_there(&path)? else { return Ok(Repositories::default()) };
        let fault = |line, column, cause: &str| {
            Error::input(cause).at(Location::position(path.to_string_lossy(), line, column))
        };
        let document = Node::read(&text, &Options::integers())
            .map_err(|error| fault(error.line, error.column, &error.cause))?;
        let misshapen =
            |node: &Node| fault(node.line, node.column, "expected `repositories`, a list of maps");
        if !document.is_null() && document.as_map().is_none() {
            return Err(misshapen(&document));
        }
        let mut list = Vec::new();
        if let Some(entries) = document.get("repositories").filter(|entries| !entries.is_null()) {
            for entry in
                entries.as_list().ok_or_else(|| misshapen(entries))?.iter().filter(|it| !it.is_null())
            {
                entry.as_map().ok_or_else(|| misshapen(entry))?;
                list.push(Repository::from_node(entry));
            }
        }
        Ok(Repositories { list, document: Some(document) })
    }

    pub fn named(&self, name: &str) -> Result<&Repository> {
        self.list.iter().find(|repository| repository.name == name).ok_or_else(|| {
            let hint = match nearest_names(name, self.list.iter().map(Repository::name)) {
                nearest if nearest.is_empty() => "add one with `repo add NAME URL`".to_owned(),
                nearest => format!("the nearest are {nearest}"),
            };
            Error::input(format!("no repository is named {name:?}")).with_hint(hint)
        })
    }

    pub fn at(&self, url: &str) -> Option<&Repository> {
        self.list.iter().find(|repository| repository.url.trim_end_matches('/') == url.trim_end_matches('/'))
    }

    /// The innermost repository that a file's URL lies under.
    pub fn holding(&self, url: &str) -> Option<&Repository> {
        let holds = |repository: &&Repository| {
            let base = repository.url.trim_end_matches('/');
            base.contains("://") && url.strip_prefix(base).is_some_and(|rest| rest.starts_with('/'))
        };
        self.list.iter().filter(holds).max_by_key(|repository| repository.url.len())
    }

    /// Writes the file with the entry of this name set or removed, and every other field as it was.
    fn write(&self, path: &Path, name: &str, replacement: Option<&Repository>) -> Result<()> {
        let mut file =
            self.document.as_ref().and_then(|it| it.to_data(true).as_map().cloned()).unwrap_or_else(|| {
                Map::from_iter([("apiVersion", "".into()), ("generated", "0001-01-01T00:00:00Z".into())])
            });
        let entries = file.get("repositories").and_then(Data::as_list).unwrap_or_default();
        let mut entries: Vec<Map> = entries.iter().filter_map(Data::as_map).cloned().collect();
        match (self.list.iter().position(|repository| repository.name == name), replacement) {
            (Some(at), Some(repository)) => repository.write_to(&mut entries[at]),
            (None, Some(repository)) => repository.write_to(entries.push_mut(Map::new())),
            (Some(at), None) => drop(entries.remove(at)),
            (None, None) => {}
        }
        file.insert("repositories", entries.into_iter().map(Data::Map).collect::<Vec<_>>());
        atomic::write_settings(path, yaml::write(&file.into()).as_bytes())
    }
}

/// Where Helm looks for a repository's index. It refuses to work with a repository that has none.
fn helm_index_path(settings: &FetcherBuilder, name: &str) -> Option<PathBuf> {
    Some(settings.helm_indexes_path().filter(|_| is_file_name(name))?.join(format!("{name}-index.yaml")))
}

fn download_index(repository: &Repository, call: &Call<'_>) -> Result<()> {
    let index = remote::read_index(&repository.url, &repository.access, call)?;
    let path = helm_index_path(call.settings, &repository.name);
    path.map_or(Ok(()), |path| atomic::write(&path, &index, Readers::All))
}

impl Fetcher {
    fn repositories_path(&self) -> Result<PathBuf> {
        self.0.settings.repositories_path().ok_or_else(|| {
            Error::input("there is no place for repositories.yaml")
                .with_hint("set HOME or HELM_CONFIG_HOME, or name the file with --repository-config")
        })
    }

    /// The repositories of Helm's `repositories.yaml`.
    pub fn repositories(&self) -> Result<Vec<Repository>> {
        Ok(Repositories::read(&self.0.settings)?.list)
    }

    /// Adds a repository once its index has been read. Returns `false` if it was there already, with the
    /// same settings. One with other settings is an error unless `replace` is set.
    pub fn add_repository(
        &self,
        name: &str,
        url: &str,
        access: &Access,
        replace: bool,
        limits: &Limits,
    ) -> Result<bool> {
        if !is_file_name(name) {
            return Err(Error::input(format!("a repository cannot be named {:?}", without_secrets(name)))
                .with_hint("choose a name without a slash"));
        }
        let path = self.repositories_path()?;
        let new = Repository {
            name: name.to_owned(),
            url: url.to_owned(),
            access: Access { plain_http: false, registry_config: None, ..access.clone() },
        };
        let _lock = atomic::lock_settings(&path)?;
        let repositories = Repositories::read(&self.0.settings)?;
        if let (Ok(old), false) = (repositories.named(name), replace) {
            if old.url == new.url && old.access == new.access {
                return Ok(false);
            }
            return Err(Error::input(format!(
                "a repository named {name:?} already exists, with other settings"
            ))
            .with_hint("replace it with --force-update, or choose another name"));
        }
        download_index(&new, &self.call(limits))?;
        repositories.write(&path, name, Some(&new)).map(|()| true)
    }

    /// Brings a repository's cached index up to date.
    pub fn update_repository(&self, name: &str, limits: &Limits) -> Result<()> {
        download_index(Repositories::read(&self.0.settings)?.named(name)?, &self.call(limits))
    }

    /// Removes a repository from Helm's `repositories.yaml`.
    pub fn remove_repository(&self, name: &str) -> Result<()> {
        let path = self.repositories_path()?;
        let _lock = atomic::lock_settings(&path)?;
        let repositories = Repositories::read(&self.0.settings)?;
        repositories.named(name)?;
        repositories.write(&path, name, None)?;
        match helm_index_path(&self.0.settings, name).filter(|index| index.exists()) {
            Some(index) => std::fs::remove_file(&index).map_err(|cause| Error::io("delete", &index, &cause)),
            None => Ok(()),
        }
    }
}
