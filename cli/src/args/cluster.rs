//! Which cluster to render for, and how to reach a live one.

use std::path::PathBuf;
use std::time::Duration;

use chartproof::{Cluster, KubeSettings};

use super::Global;
use crate::failure::Result;
use crate::output;

/// How to reach a live cluster. Every command takes these.
///
/// The library reads Helm's variables, so that help never shows a token from the environment.
#[derive(Debug, Default, clap::Args)]
#[command(next_help_heading = "Reaching a live cluster")]
pub struct KubeArgs {
    /// The kubeconfig [default: the files in KUBECONFIG, or ~/.kube/config]
    #[arg(long, global = true, value_name = "FILE")]
    kubeconfig: Option<String>,

    /// The kubeconfig's context [env: HELM_KUBECONTEXT]
    #[arg(long, global = true, value_name = "NAME")]
    kube_context: Option<String>,

    /// The API server's address [env: HELM_KUBEAPISERVER]
    #[arg(long, global = true, value_name = "URL")]
    kube_apiserver: Option<String>,

    /// The bearer token [env: HELM_KUBETOKEN]
    #[arg(long, global = true, value_name = "TOKEN")]
    kube_token: Option<String>,

    /// The user to impersonate [env: HELM_KUBEASUSER]
    #[arg(long, global = true, value_name = "NAME")]
    kube_as_user: Option<String>,

    /// A group to impersonate [env: HELM_KUBEASGROUPS]
    #[arg(long, global = true, value_name = "NAME")]
    kube_as_group: Vec<String>,

    /// The authority behind the server's certificate [env: HELM_KUBECAFILE]
    #[arg(long, global = true, value_name = "FILE")]
    kube_ca_file: Option<String>,

    /// The name that the server's certificate bears [env: HELM_KUBETLS_SERVER_NAME]
    #[arg(long, global = true, value_name = "NAME")]
    kube_tls_server_name: Option<String>,

    /// Accept any certificate from the server [env: HELM_KUBEINSECURE_SKIP_TLS_VERIFY]
    // Not a plain switch, because `=false` must be able to overrule the variable.
    #[arg(long, global = true, value_name = "BOOL", num_args = 0..=1,
        require_equals = true, default_missing_value = "true", value_parser = parse_switch)]
    kube_insecure_skip_tls_verify: Option<bool>,

    /// How long one request may take [default: 30]
    #[arg(long, global = true, value_name = "SECONDS", value_parser = parse_seconds)]
    kube_timeout: Option<Duration>,

    /// How many requests go out before --qps paces them [env: HELM_BURST_LIMIT] [default: 100]
    #[arg(long, global = true, value_name = "N", allow_negative_numbers = true)]
    burst_limit: Option<i64>,

    /// The most requests a second [env: HELM_QPS] [default: no limit]
    #[arg(long, global = true, value_name = "N", allow_negative_numbers = true)]
    qps: Option<f32>,
}

fn parse_switch(text: &str) -> std::result::Result<bool, &'static str> {
    super::booleans::parse(text).ok_or("write true or false")
}

fn parse_seconds(text: &str) -> std::result::Result<Duration, &'static str> {
    let seconds = text.strip_suffix('s').unwrap_or(text).parse().ok();
    let timeout = seconds.and_then(|seconds| Duration::try_from_secs_f64(seconds).ok());
    timeout.filter(|timeout| !timeout.is_zero()).ok_or("write a number of seconds above 0")
}

impl KubeArgs {
    /// The flags, laid over Helm's variables.
    pub fn settings(&self) -> KubeSettings {
        fn set<T>(settings: &mut KubeSettings, flag: Option<T>, setter: fn(KubeSettings, T) -> KubeSettings) {
            if let Some(value) = flag {
                *settings = setter(std::mem::take(settings), value);
            }
        }
        // Scripts pass an empty path for "none", and Helm takes it so.
        let path = |flag: &Option<String>| flag.clone().filter(|path| !path.is_empty());
        let groups = Some(&self.kube_as_group).filter(|groups| !groups.is_empty());
        let burst = self.burst_limit.map(|limit| u32::try_from(limit).unwrap_or(u32::MAX));

        let mut settings = KubeSettings::from_env();
        set(&mut settings, path(&self.kubeconfig), KubeSettings::kubeconfig);
        set(&mut settings, self.kube_context.as_ref(), KubeSettings::context);
        set(&mut settings, self.kube_apiserver.as_ref(), KubeSettings::api_server);
        set(&mut settings, self.kube_token.as_ref(), KubeSettings::token);
        set(&mut settings, self.kube_as_user.as_ref(), KubeSettings::as_user);
        set(&mut settings, groups, KubeSettings::as_groups);
        set(&mut settings, path(&self.kube_ca_file), KubeSettings::ca_file);
        set(&mut settings, self.kube_tls_server_name.as_ref(), KubeSettings::tls_server_name);
        set(&mut settings, self.kube_insecure_skip_tls_verify, KubeSettings::insecure_skip_tls_verify);
        set(&mut settings, self.kube_timeout, KubeSettings::timeout);
        set(&mut settings, burst, KubeSettings::burst_limit);
        set(&mut settings, self.qps, KubeSettings::qps);
        settings
    }
}

impl Global {
    /// `-n`, or else the namespace of the kubeconfig's context.
    pub fn release_namespace(&self) -> Option<String> {
        let given = self.namespace.clone().filter(|namespace| !namespace.is_empty());
        given.or_else(|| self.kube.settings().namespace())
    }

    /// The cluster that `name` spells as `--cluster` does, without add-ons.
    pub fn open_cluster(&self, name: &str) -> Result<Cluster> {
        Ok(Cluster::open(name, "", &self.kube.settings().for_one_run(), &self.limits())?)
    }
}

#[derive(Clone, Debug, Default, clap::Args)]
#[command(next_help_heading = "Cluster")]
pub struct ClusterArgs {
    /// A Kubernetes version such as 1.34, a file from `cluster snapshot`, or live for the kubeconfig's cluster
    #[arg(long, value_name = "VERSION|FILE|live")]
    pub cluster: Option<String>,

    /// An API that the cluster also serves, such as monitoring.coreos.com/v1/ServiceMonitor
    #[arg(long, value_name = "API", value_delimiter = ',')]
    with_api: Vec<String>,

    /// CRDs that the cluster also serves: a manifest, a folder of them, or a chart
    #[arg(long, value_name = "FILE_OR_CHART")]
    with_crds: Vec<PathBuf>,
}

impl ClusterArgs {
    /// The cluster of `--cluster`, or else the one called `name`, or else the live one.
    pub fn chosen(&self, name: Option<&str>, global: &Global) -> Result<Cluster> {
        self.with_add_ons(global.open_cluster(self.cluster.as_deref().or(name).unwrap_or("live"))?, global)
    }

    /// The cluster with its add-ons. `default` is spelled as `--cluster` is.
    pub fn cluster(&self, default: Option<&str>, global: &Global) -> Result<Option<Cluster>> {
        let cluster = match self.cluster.as_deref().or(default) {
            Some(name) => global.open_cluster(name)?,
            None if self.with_api.is_empty() && self.with_crds.is_empty() => return Ok(None),
            None => {
                let newest = Cluster::newest_mock();
                output::warn(&format!("no --cluster was given, so the add-ons go on {}", newest.label()));
                newest
            }
        };
        self.with_add_ons(cluster, global).map(Some)
    }

    /// `cluster`, also serving `--with-crds` and `--with-api`.
    pub fn with_add_ons(&self, cluster: Cluster, global: &Global) -> Result<Cluster> {
        let limits = global.limits();
        let cluster =
            self.with_crds.iter().try_fold(cluster, |cluster, path| cluster.with_crds(path, &limits))?;
        Ok(self.with_api.iter().try_fold(cluster, |cluster, api| cluster.with_api(api))?)
    }
}
