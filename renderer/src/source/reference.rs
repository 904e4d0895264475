//! How a caller names a chart, and what it takes to reach it.

use std::fmt;
use std::path::{Path, PathBuf};

use super::mirrors::Mirrors;

/// A chart, named in any way that Helm takes.
///
/// ```
/// use chartproof::ChartRef;
///
/// let folder = ChartRef::path("charts/shop");
/// let listed = ChartRef::new("shop").repo("https://charts.example.com").version("^1.2");
/// let pushed = ChartRef::new("oci://registry.example.com/charts/shop:1.2.3");
/// ```
#[derive(Clone, PartialEq, Eq, Hash)]
pub struct ChartRef {
    pub(super) name: PathBuf,
    /// Whether the name is never anything but a path.
    pub(super) is_path: bool,
    pub(super) repo: Option<String>,
    pub(super) version: Option<String>,
    pub(super) devel: bool,
    /// See [`among_tags`](Self::among_tags).
    pub(super) tag_filter: Option<String>,
    pub(super) access: Access,
    pub(super) keyring: Option<PathBuf>,
    pub(super) base: Option<PathBuf>,
    pub(super) missing: Missing,
    pub(super) refresh: bool,
    pub(super) mirrors: Mirrors,
}

/// What becomes of the dependencies that a folder lacks.
#[derive(Clone, Copy, PartialEq, Eq, Hash)]
pub(super) enum Missing {
    Left,
    Resolved(StaleLock),
    Updated,
}

/// What becomes of a lock file that was made for other dependencies than Chart.yaml now declares.
#[derive(Clone, Copy, PartialEq, Eq, Hash)]
pub(crate) enum StaleLock {
    /// As by `helm dependency update`.
    Ignored,
    /// As by `helm dependency build`, which Argo CD runs.
    Refused,
    /// As by Flux, which never compares the two.
    Followed,
}

impl ChartRef {
    /// What Helm's `CHART` argument takes: a folder, an archive, `REPO/NAME`, the URL of an archive,
    /// `oci://…`, or a bare name to go with [`repo`](Self::repo).
    pub fn new(chart: impl Into<PathBuf>) -> Self {
        ChartRef {
            name: chart.into(),
            is_path: false,
            repo: None,
            version: None,
            devel: false,
            tag_filter: None,
            access: Access::default(),
            keyring: None,
            base: None,
            missing: Missing::Left,
            refresh: false,
            mirrors: Mirrors::default(),
        }
    }

    /// A folder or an archive on disk, which is never looked for in a repository.
    pub fn path(path: impl Into<PathBuf>) -> Self {
        ChartRef { is_path: true, ..ChartRef::new(path) }
    }

    /// The URL of the repository that lists the chart. Empty means none.
    #[must_use]
    pub fn repo(self, url: impl Into<String>) -> Self {
        ChartRef { repo: Some(url.into()).filter(|url| !url.is_empty()), ..self }
    }

    /// A version or a range. Empty means the latest. A chart on disk ignores it, as in Helm.
    #[must_use]
    pub fn version(self, version: impl Into<String>) -> Self {
        let version = version.into().trim().to_owned();
        ChartRef { version: Some(version).filter(|version| !version.is_empty()), ..self }
    }

    /// Whether the latest version may be a prerelease. A given version overrides it.
    #[must_use]
    pub fn devel(self, devel: bool) -> Self {
        ChartRef { devel, ..self }
    }

    /// Resolves a range in a registry as Flux does: among the tags that match this regular expression, which may start
    /// with a `v`.
    pub(crate) fn among_tags(self, filter: impl Into<String>) -> Self {
        ChartRef { tag_filter: Some(filter.into()), ..self }
    }

    /// The credentials and TLS settings for this chart's server.
    #[must_use]
    pub fn access(self, access: Access) -> Self {
        ChartRef { access, ..self }
    }

    /// Refuses the chart unless its provenance file is signed by a key of this OpenPGP keyring.
    #[must_use]
    pub fn verify(self, keyring: impl Into<PathBuf>) -> Self {
        ChartRef { keyring: Some(keyring.into()), ..self }
    }

    /// The folder that a relative chart path starts from, instead of the working directory.
    #[must_use]
    pub fn relative_to(self, folder: impl Into<PathBuf>) -> Self {
        ChartRef { base: Some(folder.into()), ..self }
    }

    /// Whether dependencies that a chart folder declares and lacks are fetched through the cache and
    /// added in memory. The folder is left untouched.
    #[must_use]
    pub fn resolve_dependencies(self, resolve: bool) -> Self {
        ChartRef {
            missing: if resolve { Missing::Resolved(StaleLock::Ignored) } else { Missing::Left },
            ..self
        }
    }

    /// Resolves its dependencies as one tool does.
    pub(crate) fn with_stale_lock(self, stale_lock: StaleLock) -> Self {
        ChartRef { missing: Missing::Resolved(stale_lock), ..self }
    }

    /// Whether a chart folder that lacks dependencies is first put through
    /// [`Fetcher::update_dependencies`](super::Fetcher::update_dependencies), which writes to it.
    #[must_use]
    pub fn update_dependencies(self, update: bool) -> Self {
        ChartRef { missing: if update { Missing::Updated } else { Missing::Left }, ..self }
    }

    /// Whether the server must answer, as with [`FetcherBuilder::refresh`](super::FetcherBuilder::refresh).
    /// An offline fetcher ignores it.
    #[must_use]
    pub fn refresh(self, refresh: bool) -> Self {
        ChartRef { refresh, ..self }
    }

    /// Where the chart and its dependencies are had in place of their own addresses.
    pub(crate) fn mirrors(self, mirrors: &Mirrors) -> Self {
        ChartRef { mirrors: mirrors.clone(), ..self }
    }

    /// Where the chart would be if it were on disk.
    pub(crate) fn local_path(&self) -> PathBuf {
        self.base.as_deref().unwrap_or(Path::new("")).join(&self.name)
    }
}

/// The chart as it was named, with its version and repository, and without any password.
impl fmt::Display for ChartRef {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        f.write_str(&without_secrets(&self.name.to_string_lossy()))?;
        if let Some(version) = &self.version {
            write!(f, " {version}")?;
        }
        self.repo.as_ref().map_or(Ok(()), |repo| write!(f, " from {}", without_secrets(repo)))
    }
}

impl fmt::Debug for ChartRef {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        write!(f, "ChartRef({self})")
    }
}

/// A URL fit for a message: no user, no password and no query, which often holds a token.
/// It works on the text, because a URL that does not parse must be reported too.
pub(crate) fn without_secrets(url: &str) -> String {
    let Some((scheme, rest)) = url.split_once("://") else { return url.to_owned() };
    // A password may hold an unescaped `/`, `?` or `@`, so the last `@` counts, a digest's aside.
    let before_digest = rest.rfind("@sha256:").map_or(rest, |at| &rest[..at]);
    let rest = match before_digest.rfind('@') {
        Some(at) if is_user_info(&rest[..at]) => &rest[at + 1..],
        _ => rest,
    };
    format!("{scheme}://{}", rest.split(['?', '#']).next().unwrap_or_default())
}

/// Whether the text before an `@` is a login, and not a host and the start of a path.
fn is_user_info(text: &str) -> bool {
    let Some(end) = text.find(['/', '?', '#']) else { return true };
    let port = text[..end].rsplit(']').next().and_then(|host| host.split_once(':'));
    port.is_some_and(|(_, port)| port.parse::<u16>().is_err())
}

/// Credentials and TLS settings for a repository or a registry.
#[derive(Clone, Default, PartialEq, Eq, Hash)]
pub struct Access {
    pub(super) username: String,
    pub(super) password: String,
    pub(super) pass_credentials: bool,
    pub(super) tls: Tls,
    pub(super) plain_http: bool,
    pub(super) registry_config: Option<PathBuf>,
}

/// The settings that make one HTTP client differ from another.
#[derive(Clone, Debug, Default, PartialEq, Eq, Hash)]
pub(super) struct Tls {
    pub ca_file: Option<PathBuf>,
    pub cert_file: Option<PathBuf>,
    pub key_file: Option<PathBuf>,
    pub insecure: bool,
}

impl Access {
    /// No credentials, and the system's certificate roots.
    pub fn new() -> Self {
        Self::default()
    }

    /// A user and a password. They go only to the repository's own scheme, host and port.
    #[must_use]
    pub fn login(self, username: impl Into<String>, password: impl Into<String>) -> Self {
        Access { username: username.into(), password: password.into(), ..self }
    }

    /// Whether the login also goes to other hosts that the repository's index names for its archives.
    #[must_use]
    pub fn pass_credentials(self, pass: bool) -> Self {
        Access { pass_credentials: pass, ..self }
    }

    /// Trusts the certificates of this PEM file instead of the system's.
    #[must_use]
    pub fn ca_file(mut self, file: impl Into<PathBuf>) -> Self {
        self.tls.ca_file = Some(file.into());
        self
    }

    /// Presents this certificate to the server. Both files are PEM.
    #[must_use]
    pub fn client_certificate(mut self, certificate: impl Into<PathBuf>, key: impl Into<PathBuf>) -> Self {
        self.tls.cert_file = Some(certificate.into());
        self.tls.key_file = Some(key.into());
        self
    }

    /// Whether any server certificate is accepted.
    #[must_use]
    pub fn insecure_skip_tls_verify(mut self, skip: bool) -> Self {
        self.tls.insecure = skip;
        self
    }

    /// Whether an OCI registry is reached without TLS.
    #[must_use]
    pub fn plain_http(self, plain: bool) -> Self {
        Access { plain_http: plain, ..self }
    }

    /// Looks for a registry's login in this file, in Docker's format, instead of in Helm's own.
    #[must_use]
    pub fn registry_config(self, file: impl Into<PathBuf>) -> Self {
        Access { registry_config: Some(file.into()), ..self }
    }

    pub(super) fn has_login(&self) -> bool {
        !self.username.is_empty() || !self.password.is_empty()
    }

    /// These settings, with `stored` ones in their gaps.
    pub(super) fn or(&self, stored: &Access) -> Access {
        let login = if self.has_login() { self } else { stored };
        let identity = if self.tls.cert_file.is_some() { &self.tls } else { &stored.tls };
        Access {
            username: login.username.clone(),
            password: login.password.clone(),
            pass_credentials: self.pass_credentials || login.pass_credentials,
            tls: Tls {
                ca_file: self.tls.ca_file.clone().or_else(|| stored.tls.ca_file.clone()),
                cert_file: identity.cert_file.clone(),
                key_file: identity.key_file.clone(),
                insecure: self.tls.insecure || stored.tls.insecure,
            },
            plain_http: self.plain_http,
            registry_config: self.registry_config.clone(),
        }
    }
}

impl fmt::Debug for Access {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        f.debug_struct("Access").field("tls", &self.tls).finish_non_exhaustive()
    }
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn urls_lose_their_secrets() {
        for (url, shown) in [
            ("https://me:pw@host/a?token=t#f", "https://host/a"),
            ("https://token@host:8443/a", "https://host:8443/a"),
            ("https://me:p/w@d@host/a", "https://host/a"),
            ("https://host:8443/@scope/a", "https://host:8443/@scope/a"),
            ("https://[::1]:80/@scope/a", "https://[::1]:80/@scope/a"),
            ("oci://me:pw@host/a@sha256:00", "oci://host/a@sha256:00"),
            ("./a@b", "./a@b"),
        ] {
            assert_eq!(without_secrets(url), shown);
        }
    }

    #[test]
    fn debug_output_holds_no_password() {
        let access = Access::new().login("me", "hunter2");
        let chart = ChartRef::new("a").repo("https://me:hunter2@host").access(access.clone());
        assert!(!format!("{chart:?} {access:?}").contains("hunter2"));
    }
}
