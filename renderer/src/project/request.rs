//! What a request may say beyond the keys of a project's release: credentials, its own cluster, a post-renderer.

use std::collections::HashMap;
use std::path::Path;
use std::sync::{Arc, Mutex, PoisonError};

use chartproof_gocompat::yaml::{Content, Node};

use super::checks::with_rules;
use super::clusters::Clusters;
use super::entry::{KEYS, Spec};
use super::fields::{Field, Record};
use super::values::ValuesEntry;
use super::{Entry, Runner, json};
use crate::base::digest::Digest;
use crate::base::input;
use crate::report::{Report, Suite};
use crate::{Access, Comparison, KubeSettings, Limits, Release, Result, Subject};

/// These go into the [`Entry`].
#[rustfmt::skip]
const ENTRY_KEYS: [&str; 11] = [
    "username", "password", "passCredentials", "certFile", "keyFile", "insecureSkipTlsVerify", "registryConfig",
    "verify", "keyring", "dependencyUpdate", "valuesYaml",
];
/// These say how the entry is run.
const RUN_KEYS: [&str; 5] = ["kubeconfig", "kubeconfigText", "kubeContext", "postRenderer", "subchartNotes"];

/// A server that is sent ever new kubeconfigs starts afresh after this many.
const MOST_CONNECTIONS: usize = 64;

/// The `params` of a request to `serve`. Paths are relative to the working folder.
pub struct Request {
    /// Without the keys that the other fields hold.
    params: Node,
    kubeconfig: Option<String>,
    kubeconfig_text: Option<String>,
    kube_context: Option<String>,
    /// A program and its arguments, for the caller to start.
    pub post_renderer: Option<(String, Vec<String>)>,
    /// Whether the notes of subcharts are wanted too.
    pub wants_subchart_notes: bool,
}

impl Request {
    /// Reads what any method takes. The other keys are checked when they are used.
    pub fn from_json(json: &str) -> Result<Request> {
        let mut params = json::read(json)?;
        let whole = field(&params);
        let record = Record { whole, fields: whole.entries()? };
        let program = |field: Field<'_>| -> Result<_> {
            let program = field.record(&["command", "args"])?;
            Ok((program.require("command")?.string()?, program.each("args", Field::string)?))
        };
        let kubeconfig = text(&record, "kubeconfig")?;
        let kubeconfig_text = text(&record, "kubeconfigText")?;
        if kubeconfig.is_some() && kubeconfig_text.is_some() {
            return Err(whole.error("give `kubeconfig` or `kubeconfigText`, not both"));
        }
        let kube_context = text(&record, "kubeContext")?;
        let post_renderer = record.get("postRenderer").map(program).transpose()?;
        let wants_subchart_notes = record.switch("subchartNotes")?;
        if let Content::Map(entries) = &mut params.content {
            entries.retain(|(key, _)| !key.text().is_some_and(|key| RUN_KEYS.contains(&key)));
        }
        Ok(Request { params, kubeconfig, kubeconfig_text, kube_context, post_renderer, wants_subchart_notes })
    }

    /// The release that it is about. A kubeconfig or a context stands for `cluster: live`.
    pub fn entry(&self) -> Result<Entry> {
        // The keys that were taken out are still worth suggesting for a misspelt one.
        let entry = entry(&field(&self.params).record(&[&keys()[..], &RUN_KEYS].concat())?, Path::new(""))?;
        let brings_cluster =
            self.kubeconfig.is_some() || self.kubeconfig_text.is_some() || self.kube_context.is_some();
        Ok(if brings_cluster && entry.cluster().is_none() { entry.on_cluster("live") } else { entry })
    }

    /// What going from `old` to this request's release does, by this request's ignore rules.
    pub fn diff_from(&self, old: &Release, runner: &Runner) -> Result<Report> {
        let entry = self.entry()?;
        let new = runner.release(&entry)?;
        let comparison = with_rules(&entry, &Comparison::new());
        runner.renderer.diff(Subject::release(old), Subject::release(&new), &comparison)
    }

    /// As [`Runner::drift`].
    pub fn drift(&self, runner: &Runner) -> Result<Suite> {
        runner.drift_for(field(&self.params), Path::new(""))
    }
}

/// The clusters that requests bring, so that those with one kubeconfig share its connection and discovery.
pub struct Connections {
    settings: KubeSettings,
    by_digest: Mutex<HashMap<String, Arc<Clusters>>>,
}

impl Connections {
    /// `settings` are for requests that name only a context.
    pub fn new(settings: KubeSettings) -> Self {
        Connections { settings, by_digest: Mutex::default() }
    }

    /// `runner`, with the cluster of the request as its `live`.
    pub fn runner_for(&self, request: &Request, runner: Runner) -> Result<Runner> {
        let Request { kubeconfig, kubeconfig_text, kube_context, .. } = request;
        // The token and the server that this process was given are not for another kubeconfig's cluster.
        let own = || self.settings.without_target();
        let settings = match (kubeconfig, kubeconfig_text) {
            (Some(path), _) => own().kubeconfig(path),
            (_, Some(text)) => own().kubeconfig_text(text),
            _ if kube_context.is_some() => self.settings.clone(),
            _ => return Ok(runner),
        };
        let settings = kube_context.iter().fold(settings, KubeSettings::context);
        // A file that is written anew may lead to another cluster.
        let written = kubeconfig.as_ref().map(|path| input::read_file(Path::new(path), &Limits::default()));
        let digest = Digest::default().bytes(format!("{:?}", (kubeconfig, kubeconfig_text, kube_context)));
        let digest = digest.bytes(written.transpose()?.unwrap_or_default()).hex();
        let mut kept = self.by_digest.lock().unwrap_or_else(PoisonError::into_inner);
        if kept.len() >= MOST_CONNECTIONS && !kept.contains_key(&digest) {
            kept.clear();
        }
        let mut runner = runner;
        runner.clusters = kept.entry(digest).or_insert_with(|| Arc::new(Clusters::new(settings))).clone();
        Ok(runner)
    }
}

impl Runner {
    /// Gives every release this [post-renderer](crate::Release::post_renderer). No result is stored then, since
    /// nothing tells when the filter changes.
    pub(crate) fn post_renderer(
        mut self,
        filter: impl Fn(&[u8]) -> Result<Vec<u8>> + Send + Sync + 'static,
    ) -> Self {
        self.post_renderer = Some(Arc::new(filter));
        self.store = None;
        self
    }
}

pub(super) type Filter = Arc<dyn Fn(&[u8]) -> Result<Vec<u8>> + Send + Sync>;

pub(super) fn field(params: &Node) -> Field<'_> {
    Field { file: "params", key: "params", node: params }
}

/// The keys of [`entry`].
pub(super) fn keys() -> Vec<&'static str> {
    [&KEYS[..], &ENTRY_KEYS].concat()
}

pub(super) fn entry(record: &Record<'_>, folder: &Path) -> Result<Entry> {
    if let Some(scenarios) = record.get("scenarios") {
        return Err(scenarios.error("a request is about one release, so it takes no `scenarios`"));
    }
    let mut spec = Spec::read(record, folder)?;
    let access = access(record, folder)?;
    spec.edit_chart(|chart| chart.access(access));
    if record.switch("dependencyUpdate")? {
        spec.edit_chart(|chart| chart.update_dependencies(true));
    }
    if record.switch("verify")? {
        let keyring =
            text(record, "keyring")?.ok_or_else(|| record.whole.error("`verify` needs `keyring`"))?;
        spec.edit_chart(|chart| chart.verify(folder.join(keyring)));
    }
    let texts = record.each("valuesYaml", Field::string)?.into_iter().enumerate();
    spec.values.splice(
        ..0,
        texts.map(|(position, text)| ValuesEntry::yaml(format!("valuesYaml[{position}]"), text)),
    );
    spec.only_entry()
}

fn access(record: &Record<'_>, folder: &Path) -> Result<Access> {
    let path = |key| Ok::<_, crate::Error>(text(record, key)?.map(|file| folder.join(file)));
    let mut access = Access::new()
        .plain_http(record.switch("plainHttp")?)
        .pass_credentials(record.switch("passCredentials")?)
        .insecure_skip_tls_verify(record.switch("insecureSkipTlsVerify")?);
    access = path("caFile")?.into_iter().fold(access, Access::ca_file);
    access = path("registryConfig")?.into_iter().fold(access, Access::registry_config);
    access = match (text(record, "username")?, text(record, "password")?) {
        (Some(username), password) => access.login(username, password.unwrap_or_default()),
        (None, Some(_)) => return Err(record.whole.error("`password` needs `username`")),
        (None, None) => access,
    };
    match (path("certFile")?, path("keyFile")?) {
        (Some(certificate), Some(key)) => Ok(access.client_certificate(certificate, key)),
        (None, None) => Ok(access),
        _ => Err(record.whole.error("`certFile` and `keyFile` go together")),
    }
}

/// Go sends an empty string for what is not set.
fn text(record: &Record<'_>, key: &str) -> Result<Option<String>> {
    Ok(record.string(key)?.filter(|text| !text.is_empty()))
}
