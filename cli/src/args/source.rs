//! Where a chart comes from.

use std::io::IsTerminal;
use std::path::PathBuf;
use std::sync::OnceLock;
use std::time::Duration;

use chartproof::{Access, Chart, ChartRef, Fetcher, FetcherBuilder, Limits};

use super::Global;
use crate::failure::{Failure, Result};
use crate::{output, progress};

/// Settings of the cache and of Helm's files, which every command takes.
#[derive(Debug, Default, clap::Args)]
#[command(next_help_heading = "Fetching charts")]
pub struct FetchArgs {
    /// Use only cached charts, and ask no repository or registry
    #[arg(long, global = true)]
    offline: bool,

    /// Fail if a chart's server does not answer, instead of using the cache
    #[arg(long, global = true, conflicts_with = "offline")]
    refresh: bool,

    /// Helm's list of repositories [env: HELM_REPOSITORY_CONFIG]
    #[arg(long, global = true, value_name = "FILE")]
    repository_config: Option<PathBuf>,

    /// Helm's registry logins [env: HELM_REGISTRY_CONFIG]
    #[arg(long, global = true, value_name = "FILE")]
    registry_config: Option<PathBuf>,

    #[arg(long, global = true, hide = true)]
    repository_cache: Option<PathBuf>,

    #[arg(long = "content-cache", global = true, hide = true)]
    _content_cache: Option<String>,
}

impl FetchArgs {
    /// The fetcher of a command that runs once: it asks a server each question once.
    pub fn fetcher(&self) -> Fetcher {
        self.settings().revalidate_after(Duration::MAX).build()
    }

    /// The settings that the flags and the environment give. Each call asks its server again.
    pub fn settings(&self) -> FetcherBuilder {
        let mut settings = Fetcher::builder().with_env().offline(self.offline).refresh(self.refresh);
        if let Some(file) = &self.repository_config {
            settings = settings.repository_config(file);
        }
        if let Some(file) = &self.registry_config {
            settings = settings.registry_config(file);
        }
        if let Some(folder) = &self.repository_cache {
            settings = settings.repository_cache(folder);
        }
        settings.revalidate_after(Duration::ZERO).on_progress(progress::show)
    }
}

/// Flags that say which chart a name means, for a command that renders it.
#[derive(Clone, Debug, Default, clap::Args)]
#[command(next_help_heading = "Chart source")]
pub struct SourceArgs {
    /// If the chart's folder lacks dependencies, run `dependency update` first
    #[arg(long)]
    dependency_update: bool,

    #[command(flatten)]
    locator: LocatorArgs,
}

impl SourceArgs {
    pub fn reference(&self, chart: &str) -> Result<ChartRef> {
        Ok(self.locator.reference(chart)?.update_dependencies(self.dependency_update))
    }

    pub fn load(&self, reference: &ChartRef, fetcher: &Fetcher, global: &Global) -> Result<Chart> {
        Ok(fetcher.chart(reference, global.helm.unwrap_or_default(), &global.limits())?)
    }
}

/// Flags that say which chart a name means.
#[derive(Clone, Debug, Default, clap::Args)]
pub struct LocatorArgs {
    /// The URL of the repository that lists the chart
    #[arg(long, value_name = "URL")]
    repo: Option<String>,

    /// A version, or a range such as ^1.2 [default: the latest]
    #[arg(long, value_name = "VERSION")]
    version: Option<String>,

    /// Let the latest version be a prerelease
    #[arg(long)]
    devel: bool,

    #[command(flatten)]
    trust: TrustArgs,
}

impl LocatorArgs {
    pub fn reference(&self, chart: &str) -> Result<ChartRef> {
        let (repo, version) = (self.repo.as_deref(), self.version.as_deref());
        let named =
            ChartRef::new(chart.trim()).repo(repo.unwrap_or_default()).version(version.unwrap_or_default());
        self.trust.apply(named.devel(self.devel))
    }
}

/// Flags that say how to reach a chart's server, and whose signature to ask of the chart.
#[derive(Clone, Debug, Default, clap::Args)]
pub struct TrustArgs {
    /// Refuse a chart whose provenance file is not signed by a key of the keyring
    #[arg(long)]
    verify: bool,

    /// The public keys for --verify [default: ~/.gnupg/pubring.gpg]
    #[arg(long, value_name = "FILE")]
    keyring: Option<PathBuf>,

    #[command(flatten)]
    access: AccessArgs,
}

impl TrustArgs {
    pub fn apply(&self, reference: ChartRef) -> Result<ChartRef> {
        let reference = reference.access(self.access.access()?);
        if !self.verify {
            return Ok(reference);
        }
        let gnupg = || {
            std::env::var_os("GNUPGHOME").map(PathBuf::from).or(Some(std::env::home_dir()?.join(".gnupg")))
        };
        let keyring = self.keyring.clone().or_else(|| Some(gnupg()?.join("pubring.gpg")));
        Ok(reference
            .verify(keyring.ok_or_else(|| Failure::new("--verify needs --keyring, as HOME is not set"))?))
    }
}

/// Credentials and TLS.
#[derive(Clone, Debug, Default, clap::Args)]
pub struct AccessArgs {
    /// The user at the repository or registry
    #[arg(long, value_name = "USER")]
    username: Option<String>,

    /// The user's password; other users of this machine can see it, so prefer --password-stdin
    #[arg(long, value_name = "PASSWORD", allow_hyphen_values = true)]
    password: Option<Password>,

    /// Read the password from standard input
    #[arg(long)]
    password_stdin: bool,

    /// Send the login to other hosts that the repository's index names
    #[arg(long)]
    pass_credentials: bool,

    /// Trust these certificates instead of the system's
    #[arg(long, value_name = "FILE")]
    ca_file: Option<String>,

    /// Present this client certificate
    #[arg(long, value_name = "FILE")]
    cert_file: Option<String>,

    /// The key of the client certificate
    #[arg(long, value_name = "FILE")]
    key_file: Option<String>,

    /// Accept any server certificate
    #[arg(long)]
    insecure_skip_tls_verify: bool,

    /// Reach a registry without TLS
    #[arg(long)]
    plain_http: bool,
}

#[derive(Clone)]
struct Password(String);

impl From<String> for Password {
    fn from(text: String) -> Self {
        Password(text)
    }
}

impl std::fmt::Debug for Password {
    fn fmt(&self, f: &mut std::fmt::Formatter<'_>) -> std::fmt::Result {
        f.write_str("Password")
    }
}

/// The password from standard input. A command may name two charts, and the input can be read once.
static PIPED: OnceLock<String> = OnceLock::new();

/// Fails if standard input is used up, since values from it would then be empty without a word.
pub fn check_stdin_is_free() -> Result<()> {
    PIPED
        .get()
        .map_or(Ok(()), |_| Err(Failure::new("standard input cannot hold both the password and values")))
}

/// Scripts pass an empty value for a flag that they do not need.
fn given(flag: &Option<String>) -> Option<&str> {
    flag.as_deref().filter(|value| !value.is_empty())
}

impl AccessArgs {
    pub fn access(&self) -> Result<Access> {
        let mut access = Access::new()
            .login(given(&self.username).unwrap_or_default(), self.password()?)
            .pass_credentials(self.pass_credentials)
            .insecure_skip_tls_verify(self.insecure_skip_tls_verify)
            .plain_http(self.plain_http);
        if let Some(file) = given(&self.ca_file) {
            access = access.ca_file(file);
        }
        match (given(&self.cert_file), given(&self.key_file)) {
            (Some(certificate), Some(key)) => Ok(access.client_certificate(certificate, key)),
            (None, None) => Ok(access),
            _ => Err(Failure::new("--cert-file and --key-file go together")),
        }
    }

    /// As [`access`](Self::access), for a command that stores the login: it asks for what is missing.
    pub fn access_to_store(mut self, needs_login: bool) -> Result<Access> {
        if self.password()?.is_empty() && !self.password_stdin {
            if needs_login && given(&self.username).is_none() {
                self.username = Some(ask("Username: ", console::Term::read_line)?);
            }
            if needs_login || given(&self.username).is_some() {
                self.password = Some(Password(ask("Password: ", console::Term::read_secure_line)?));
            }
        }
        self.access()
    }

    fn password(&self) -> Result<String> {
        if !self.password_stdin {
            return Ok(self.password.as_ref().map(|password| password.0.clone()).unwrap_or_default());
        }
        if let Some(password) = PIPED.get() {
            return Ok(password.clone());
        }
        let text = String::from_utf8(output::read_stdin(&Limits::default())?)
            .map_err(|_| Failure::new("the password on standard input is not UTF-8"))?;
        let line = text.strip_suffix('\n').unwrap_or(&text);
        Ok(PIPED.get_or_init(|| line.strip_suffix('\r').unwrap_or(line).to_owned()).clone())
    }
}

fn ask(prompt: &str, read: fn(&console::Term) -> std::io::Result<String>) -> Result<String> {
    let terminal = console::Term::stderr();
    if !terminal.is_term() || !std::io::stdin().is_terminal() {
        return Err(Failure::new(
            "there is no terminal to ask for the login; give --username and --password-stdin",
        ));
    }
    output::print_error_text(prompt);
    read(&terminal).map_err(|cause| Failure::new(format!("cannot read from the terminal: {cause}")))
}
