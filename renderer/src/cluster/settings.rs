//! How to reach a live cluster: Helm's `--kube-*` flags and their variables.

use std::path::PathBuf;
use std::time::Duration;
use std::{env, fmt};

use super::kubeconfig::{Kubeconfig, SERVICE_ACCOUNT};

/// Where a cluster is and who we are to it. Each setting overrides the kubeconfig, as Helm's flag does.
#[derive(Clone, Default)]
#[cfg_attr(not(feature = "cluster"), allow(dead_code))]
pub struct KubeSettings {
    /// The one file that the user named, which must exist.
    pub(super) kubeconfig: Option<PathBuf>,
    pub(super) kubeconfig_text: Option<String>,
    /// The files to merge otherwise. Those that do not exist are passed over.
    pub(super) search_path: Vec<PathBuf>,
    pub(super) is_in_pod: bool,
    pub(super) uses_proxy_variables: bool,
    pub(super) pod_namespace: Option<String>,
    pub(super) helm_namespace: Option<String>,
    pub(super) storage_driver: Option<String>,
    pub(super) context: Option<String>,
    pub(super) api_server: Option<String>,
    pub(super) token: Option<String>,
    pub(super) ca_file: Option<PathBuf>,
    pub(super) tls_server_name: Option<String>,
    pub(super) skips_tls_verify: bool,
    pub(super) as_user: Option<String>,
    pub(super) as_groups: Vec<String>,
    pub(super) burst_limit: Option<u32>,
    pub(super) qps: Option<f32>,
    pub(super) timeout: Option<Duration>,
    pub(super) is_interactive: bool,
    pub(super) discovery_lifetime: Option<Duration>,
}

fn filled(text: impl Into<String>) -> Option<String> {
    Some(text.into()).filter(|text| !text.is_empty())
}

impl KubeSettings {
    /// No kubeconfig and no server: set at least one of them.
    pub fn new() -> Self {
        Self::default()
    }

    /// What Helm would use with no flags: `KUBECONFIG` or `~/.kube/config`, else the pod's service
    /// account, and the variables `HELM_KUBE*`, `HELM_NAMESPACE`, `HELM_DRIVER`, `HELM_BURST_LIMIT`,
    /// `HELM_QPS`, `HTTPS_PROXY` and `NO_PROXY`. No file is read yet.
    pub fn from_env() -> Self {
        let variable = |name| env::var(name).ok().and_then(filled);
        let search_path = match env::var_os("KUBECONFIG").filter(|list| !list.is_empty()) {
            Some(list) => env::split_paths(&list).filter(|path| !path.as_os_str().is_empty()).collect(),
            None => env::home_dir().map(|home| home.join(".kube").join("config")).into_iter().collect(),
        };
        let groups = variable("HELM_KUBEASGROUPS").unwrap_or_default();
        KubeSettings {
            search_path,
            uses_proxy_variables: true,
            is_in_pod: variable("KUBERNETES_SERVICE_HOST").and(variable("KUBERNETES_SERVICE_PORT")).is_some(),
            pod_namespace: variable("POD_NAMESPACE"),
            helm_namespace: variable("HELM_NAMESPACE"),
            storage_driver: variable("HELM_DRIVER"),
            context: variable("HELM_KUBECONTEXT"),
            api_server: variable("HELM_KUBEAPISERVER"),
            token: variable("HELM_KUBETOKEN"),
            ca_file: variable("HELM_KUBECAFILE").map(PathBuf::from),
            tls_server_name: variable("HELM_KUBETLS_SERVER_NAME"),
            skips_tls_verify: variable("HELM_KUBEINSECURE_SKIP_TLS_VERIFY")
                .is_some_and(|flag| matches!(flag.as_str(), "1" | "t" | "T" | "true" | "True" | "TRUE")),
            as_user: variable("HELM_KUBEASUSER"),
            as_groups: groups.trim_matches([',', ' ']).split(',').filter_map(filled).collect(),
            burst_limit: variable("HELM_BURST_LIMIT").and_then(|count| count.parse().ok()),
            qps: variable("HELM_QPS").and_then(|rate| rate.parse().ok()),
            ..KubeSettings::default()
        }
    }

    /// How to connect, without where to and as whom.
    pub(crate) fn without_target(&self) -> Self {
        let KubeSettings { uses_proxy_variables, burst_limit, qps, timeout, discovery_lifetime, .. } = *self;
        let storage_driver = self.storage_driver.clone();
        KubeSettings {
            uses_proxy_variables,
            burst_limit,
            qps,
            timeout,
            discovery_lifetime,
            storage_driver,
            ..Self::new()
        }
    }

    /// Reads this kubeconfig, and no other.
    #[must_use]
    pub fn kubeconfig(self, path: impl Into<PathBuf>) -> Self {
        KubeSettings { kubeconfig: Some(path.into()), kubeconfig_text: None, ..self }
    }

    /// Takes this text as the kubeconfig, and reads no other.
    #[must_use]
    pub fn kubeconfig_text(self, text: impl Into<String>) -> Self {
        KubeSettings { kubeconfig_text: Some(text.into()), kubeconfig: None, ..self }
    }

    /// Uses this context of the kubeconfig instead of its current one.
    #[must_use]
    pub fn context(self, name: impl Into<String>) -> Self {
        KubeSettings { context: filled(name), ..self }
    }

    /// The address of the API server.
    #[must_use]
    pub fn api_server(self, url: impl Into<String>) -> Self {
        KubeSettings { api_server: filled(url), ..self }
    }

    /// The bearer token to present.
    #[must_use]
    pub fn token(self, token: impl Into<String>) -> Self {
        KubeSettings { token: filled(token), ..self }
    }

    /// The certificate authority that the server's certificate must come from.
    #[must_use]
    pub fn ca_file(self, path: impl Into<PathBuf>) -> Self {
        KubeSettings { ca_file: Some(path.into()), ..self }
    }

    /// The name that the server's certificate must bear, where that is not its address.
    #[must_use]
    pub fn tls_server_name(self, name: impl Into<String>) -> Self {
        KubeSettings { tls_server_name: filled(name), ..self }
    }

    /// Accepts any certificate from the server.
    #[must_use]
    pub fn insecure_skip_tls_verify(self, skips: bool) -> Self {
        KubeSettings { skips_tls_verify: skips, ..self }
    }

    /// The user to impersonate.
    #[must_use]
    pub fn as_user(self, name: impl Into<String>) -> Self {
        KubeSettings { as_user: filled(name), ..self }
    }

    /// The groups to impersonate.
    #[must_use]
    pub fn as_groups(self, names: impl IntoIterator<Item = impl Into<String>>) -> Self {
        KubeSettings { as_groups: names.into_iter().map(Into::into).collect(), ..self }
    }

    /// How many requests may be sent at once before [`qps`](Self::qps) paces them. The default is 100.
    #[must_use]
    pub fn burst_limit(self, requests: u32) -> Self {
        KubeSettings { burst_limit: Some(requests), ..self }
    }

    /// The most requests a second after the burst. Unless this is above zero, they are not paced.
    #[must_use]
    pub fn qps(self, requests: f32) -> Self {
        KubeSettings { qps: Some(requests), ..self }
    }

    /// How long one request may take, its retries included. The default is 30 seconds.
    #[must_use]
    pub fn timeout(self, timeout: Duration) -> Self {
        KubeSettings { timeout: Some(timeout), ..self }
    }

    /// Suits a program that does one job and ends: discovery is asked for once, and a credential plugin may
    /// prompt on standard input if that is a terminal.
    #[must_use]
    pub fn for_one_run(self) -> Self {
        KubeSettings { is_interactive: true, discovery_lifetime: Some(Duration::MAX), ..self }
    }

    /// The namespace that Helm uses without `-n`: `HELM_NAMESPACE`, else the context's, else the
    /// pod's. With none of them it uses `default`. Like Helm, this passes over a broken kubeconfig.
    pub fn namespace(&self) -> Option<String> {
        let of_pod = || {
            let file = || std::fs::read_to_string(format!("{SERVICE_ACCOUNT}/namespace")).ok();
            self.pod_namespace.clone().or_else(|| filled(file()?.trim()))
        };
        let configured = || {
            let target = Kubeconfig::load(self).ok()?.target(self).ok()?;
            target.namespace.or_else(|| self.has_service_account().then(of_pod)?)
        };
        self.helm_namespace.clone().or_else(configured)
    }

    pub(super) fn has_service_account(&self) -> bool {
        self.is_in_pod && std::path::Path::new(SERVICE_ACCOUNT).join("token").is_file()
    }
}

/// Leaves out everything that may be a credential.
impl fmt::Debug for KubeSettings {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        f.debug_struct("KubeSettings")
            .field("kubeconfig", &self.kubeconfig)
            .field("context", &self.context)
            .finish_non_exhaustive()
    }
}
