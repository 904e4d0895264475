//! Makes a kube client from a context and Helm's flags, and says why that or a request failed.

use std::error::Error as StdError;
use std::io::IsTerminal;
use std::task::{Context, Poll};

use base64::Engine;
use base64::engine::general_purpose::STANDARD;
use chartproof_gocompat::{Data, Map};
use futures_util::FutureExt;
use futures_util::future::BoxFuture;
use http::{HeaderValue, Request, Response};
use kube::client::{AuthError, Body, ClientBuilder, ConfigExt};
use kube::config::{self, ExecInteractiveMode, KubeconfigError, LoadDataError};
use kube::{Client, Config};
use rustls::pki_types::CertificateDer;
use rustls::pki_types::pem::PemObject;
use serde::de::DeserializeOwned;
use tokio::time::Instant;

use crate::base::runtime::proxy;
use crate::cluster::KubeSettings;
use crate::cluster::kubeconfig::{SERVICE_ACCOUNT, Target, text};
use crate::{Error, ErrorKind, Result};

/// What of a user is not a credential.
const IMPERSONATION: [&str; 4] = ["as", "as-uid", "as-groups", "as-user-extra"];

pub(super) struct Connection {
    pub client: Client,
    pub since: Instant,
}

impl Connection {
    /// Whether a client certificate from a plugin has run out. kube renews tokens by itself.
    pub fn is_expired(&self) -> bool {
        let now = k8s_openapi::jiff::Timestamp::now();
        self.client.valid_until().is_some_and(|end| end <= now)
    }
}

/// Helm would try localhost:8080 here, where anything might be listening.
pub(super) fn check_has_server(target: &Target, settings: &KubeSettings) -> Result<()> {
    if target.context.is_some() || settings.api_server.is_some() || settings.has_service_account() {
        return Ok(());
    }
    let files = settings.kubeconfig.as_ref().map_or(&settings.search_path[..], std::slice::from_ref);
    let files: Vec<_> = files.iter().map(|file| file.display().to_string()).collect();
    let place = if files.is_empty() { "the kubeconfig".into() } else { files.join(", ") };
    Err(Error::new(
        ErrorKind::Cluster,
        format!("no cluster is configured: there is no current context in {place}"),
    )
    .with_hint("give --kubeconfig, --kube-context or --kube-apiserver, or use a mock such as --cluster 1.34"))
}

/// Blocks while a credential plugin runs. The error is the cause in words.
pub(super) fn open(target: Target, settings: &KubeSettings) -> Result<Connection, String> {
    let mut config = configure(target, settings)?;
    let plugin = config.auth_info.exec.clone().unwrap_or_default();
    let explain = |cause: kube::Error| match (&cause, &plugin.command) {
        (kube::Error::Auth(AuthError::AuthExecStart(cause)), Some(command)) => {
            let hint = plugin.install_hint.as_ref().map(|hint| format!("\n{hint}")).unwrap_or_default();
            format!("cannot run the credential plugin {command}: {cause}{hint}")
        }
        _ => explain(&cause),
    };
    // Left to itself kube runs a plugin three times, at a second each for the clouds' own.
    let authorization = if plugin.command.is_some() { config.auth_layer().map_err(explain)? } else { None };
    let client = match authorization {
        Some(layer) => {
            config.auth_info.exec = None;
            let plain = Plain(Client::try_from(config).map_err(explain)?);
            ClientBuilder::new(plain, "default").with_layer(&layer).build()
        }
        None => Client::try_from(config).map_err(explain)?,
    };
    Ok(Connection { client, since: Instant::now() })
}

/// A client as a service, for a layer to be put over.
#[derive(Clone)]
struct Plain(Client);

impl tower_service::Service<Request<Body>> for Plain {
    type Response = Response<Body>;
    type Error = Box<dyn StdError + Send + Sync>;
    type Future = BoxFuture<'static, Result<Self::Response, Self::Error>>;

    fn poll_ready(&mut self, _: &mut Context<'_>) -> Poll<Result<(), Self::Error>> {
        Poll::Ready(Ok(()))
    }

    fn call(&mut self, request: Request<Body>) -> Self::Future {
        let client = self.0.clone();
        async move { Ok(client.send(request).await?) }.boxed()
    }
}

fn configure(mut target: Target, settings: &KubeSettings) -> Result<Config, String> {
    let is_in_pod = target.context.is_none() && settings.has_service_account();
    if is_in_pod {
        let pod = Config::incluster().map_err(|cause| cause.to_string())?;
        target.cluster.insert("server", pod.cluster_url.to_string());
        target.cluster.insert("certificate-authority", format!("{SERVICE_ACCOUNT}/ca.crt"));
        // The pod's token goes to the pod's own cluster, and not to a server that a flag names.
        if settings.api_server.is_none() {
            target.user.insert("tokenFile", format!("{SERVICE_ACCOUNT}/token"));
        } else {
            target.cluster.remove("certificate-authority");
        }
    }
    let cluster = override_cluster(target.cluster, settings);
    let is_encrypted = text(cluster.get("server")).is_some_and(|server| server.starts_with("https://"));
    let user = override_user(target.user, settings, is_encrypted)?;

    // kube's own way from a kubeconfig reads the proxy variables by other rules, and fails on some values.
    let cluster: config::Cluster = typed(&cluster, "cluster")?;
    let address = cluster.server.as_deref().unwrap_or_default().parse();
    let mut config =
        Config::new(address.map_err(|cause| format!("the server's address is no URL: {cause}"))?);
    config.auth_info = typed(&user, "user")?;
    config.root_cert = authorities(&cluster)?;
    config.accept_invalid_certs = cluster.insecure_skip_tls_verify.unwrap_or(false);
    config.disable_compression = cluster.disable_compression.unwrap_or(false);
    config.tls_server_name.clone_from(&cluster.tls_server_name);
    if let Some(plugin) = &mut config.auth_info.exec {
        prepare_plugin(plugin, &cluster, settings)?;
    }
    if is_in_pod && settings.api_server.is_none() && settings.ca_file.is_none() && !settings.skips_tls_verify
    {
        // kube reads this again now and then, since the authority is rotated under long-lived pods.
        config.root_cert_file = Some(format!("{SERVICE_ACCOUNT}/ca.crt").into());
    }
    let (host, port) =
        (config.cluster_url.host().unwrap_or_default(), config.cluster_url.port_u16().unwrap_or(443));
    let of_env =
        || (is_encrypted && settings.uses_proxy_variables).then(|| proxy::from_env(true, host, port))?;
    let proxy = cluster.proxy_url.or_else(of_env).map(|url| url.parse());
    config.proxy_url =
        proxy.transpose().map_err(|cause| format!("the proxy's address is no URL: {cause}"))?;
    if !is_encrypted || config.accept_invalid_certs {
        // Or kube would load the system's roots, which takes longer than discovery does.
        config.root_cert.get_or_insert_default();
    }
    // Retries and the timeout are ours, so that an error can tell what the server last said.
    (config.default_retry, config.connect_timeout) = (false, None);
    Ok(config)
}

/// The certificates that the server's must come from, if the kubeconfig names any.
fn authorities(cluster: &config::Cluster) -> Result<Option<Vec<Vec<u8>>>, String> {
    let pem = match (&cluster.certificate_authority_data, &cluster.certificate_authority) {
        (Some(data), _) => STANDARD.decode(data).map_err(|_| "certificate-authority-data is not base64")?,
        (None, Some(file)) => std::fs::read(file).map_err(|cause| format!("cannot read {file}: {cause}"))?,
        (None, None) => return Ok(None),
    };
    let found: Vec<_> = CertificateDer::pem_slice_iter(&pem).flatten().map(|it| it.to_vec()).collect();
    if found.is_empty() {
        Err("the certificate authority holds no PEM certificate".into())
    } else {
        Ok(Some(found))
    }
}

/// kube hands standard input to any plugin that does not refuse it, though that may be a pipe of requests.
fn prepare_plugin(
    plugin: &mut config::ExecConfig,
    cluster: &config::Cluster,
    settings: &KubeSettings,
) -> Result<(), String> {
    if !(settings.is_interactive && std::io::stdin().is_terminal()) {
        if plugin.interactive_mode == Some(ExecInteractiveMode::Always) {
            return Err(
                "the credential plugin has `interactiveMode: Always`, and there is no terminal for it".into(),
            );
        }
        plugin.interactive_mode = Some(ExecInteractiveMode::Never);
    }
    if plugin.provide_cluster_info {
        plugin.cluster = Some(cluster.try_into().map_err(|cause| explain_kubeconfig(&cause))?);
    }
    Ok(())
}

fn override_cluster(mut cluster: Map, settings: &KubeSettings) -> Map {
    if let Some(server) = &settings.api_server {
        cluster.insert("server", server.as_str());
        cluster.remove("tls-server-name");
    }
    if let Some(server) = text(cluster.get("server")).filter(|server| !server.contains("://")) {
        cluster.insert("server", format!("https://{server}"));
    }
    if let Some(name) = &settings.tls_server_name {
        cluster.insert("tls-server-name", name.as_str());
    }
    // Either flag replaces all that the kubeconfig says about trust.
    if settings.skips_tls_verify || settings.ca_file.is_some() {
        cluster.remove("certificate-authority");
        cluster.remove("certificate-authority-data");
        cluster.insert("insecure-skip-tls-verify", settings.skips_tls_verify);
    }
    if let Some(file) = &settings.ca_file {
        cluster.insert("certificate-authority", file.to_string_lossy().into_owned());
    }
    without_line_breaks(&mut cluster, "certificate-authority-data");
    cluster
}

fn override_user(mut user: Map, settings: &KubeSettings, is_encrypted: bool) -> Result<Map, String> {
    if let Some(name) = &settings.as_user {
        user.insert("as", name.as_str());
    }
    if !settings.as_groups.is_empty() {
        user.insert(
            "as-groups",
            settings.as_groups.iter().map(|name| name.as_str().into()).collect::<Vec<Data>>(),
        );
    }
    // Like Helm, send no credential where it could be overheard.
    if !is_encrypted {
        return Ok(IMPERSONATION.into_iter().filter_map(|key| Some((key, user.remove(key)?))).collect());
    }
    // A token file that can be read outranks the token beside it, which is only what the file once held.
    let in_file = text(user.get("tokenFile")).and_then(|file| std::fs::read_to_string(file).ok());
    let trimmed = in_file.as_deref().map(str::trim).filter(|token| !token.is_empty()).map(str::to_owned);
    if let Some(token) = settings.token.clone().or(trimmed).or_else(|| text(user.get("token"))) {
        HeaderValue::from_str(&token).map_err(|_| "the token holds a line break or a control character")?;
        for other in ["token", "username", "password", "auth-provider", "exec"] {
            user.remove(other);
        }
        // kube reads a file again as it is rotated, but does not trim it as Go does.
        if settings.token.is_some() || in_file.as_ref() != Some(&token) {
            user.insert("token", token);
        }
    }
    without_line_breaks(&mut user, "client-certificate-data");
    without_line_breaks(&mut user, "client-key-data");
    Ok(user)
}

/// Go's base64 passes over line breaks, and kube's does not.
fn without_line_breaks(fields: &mut Map, key: &str) {
    if let Some(encoded) = text(fields.get(key)) {
        fields.insert(key, encoded.replace(['\r', '\n'], ""));
    }
}

/// serde's own error would quote the value, which may be a credential.
fn typed<T: DeserializeOwned>(fields: &Map, what: &str) -> Result<T, String> {
    let convert = |fields: &Map| serde_json::to_value(fields).and_then(serde_json::from_value::<T>);
    convert(fields).map_err(|_| {
        let alone = |key: &str, value: &Data| Map::from_iter([(key, value.clone())]);
        let culprit = fields.iter().find(|(key, value)| convert(&alone(key, value)).is_err());
        format!("in the kubeconfig, the {what}'s `{}` is malformed", culprit.map_or("", |(key, _)| key))
    })
}

pub(super) fn causes<'a>(error: &'a kube::Error) -> impl Iterator<Item = &'a (dyn StdError + 'static)> {
    std::iter::successors(Some(error as &(dyn StdError + 'static)), |&cause| cause.source())
}

/// The cause in words. kube's own would show a plugin's output or a proxy's password.
pub(super) fn explain(error: &kube::Error) -> String {
    for cause in causes(error) {
        if let Some(cause) = cause.downcast_ref::<AuthError>() {
            return explain_credentials(cause);
        }
        if let Some(cause) = cause.downcast_ref::<KubeconfigError>() {
            return explain_kubeconfig(cause);
        }
    }
    let root = causes(error).last().map(ToString::to_string).unwrap_or_default();
    match error {
        kube::Error::ProxyProtocolUnsupported { .. } | kube::Error::ProxyProtocolDisabled { .. } => {
            "only http and https proxies are supported".into()
        }
        kube::Error::RustlsTls(kube::client::RustlsTlsError::InvalidIdentityPem(_)) => {
            "the client certificate or key is not valid PEM".into()
        }
        kube::Error::RustlsTls(cause) => format!("cannot set up TLS: {cause}"),
        _ => format!("the cluster is unreachable: {root}"),
    }
}

fn explain_credentials(error: &AuthError) -> String {
    match error {
        AuthError::AuthExecRun { cmd, out } => {
            let complaint = String::from_utf8_lossy(&out.stderr);
            let last = complaint.trim().lines().last().map(|line| format!(": {line}")).unwrap_or_default();
            format!("the credential plugin {cmd} failed ({}){last}", out.status)
        }
        AuthError::AuthExecParse(_) | AuthError::ParseTokenKey(_) => {
            "what the credential plugin printed is not an ExecCredential".into()
        }
        other => format!("cannot get credentials: {other}"),
    }
}

fn explain_kubeconfig(error: &KubeconfigError) -> String {
    match error {
        KubeconfigError::LoadClientKey(LoadDataError::DecodeBase64(_)) => {
            "client-key-data is not base64".into()
        }
        other => other.to_string(),
    }
}
