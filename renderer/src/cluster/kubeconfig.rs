//! Merges kubeconfig files and picks a context from them.
//!
//! kube can do this too, but plain rendering needs the context's namespace in builds without kube,
//! and kube fails on a missing file in `KUBECONFIG` and quotes the file, tokens and all, in its errors.

use std::collections::BTreeMap;
use std::path::Path;

use chartproof_gocompat::{Data, Map, yaml};

use super::KubeSettings;
use crate::base::input;
use crate::{Error, ErrorKind, Limits, Location, Result};

/// Where Kubernetes mounts a pod's credentials.
pub(super) const SERVICE_ACCOUNT: &str = "/var/run/secrets/kubernetes.io/serviceaccount";

/// The fields that name files, relative to the kubeconfig that holds them.
const PATH_FIELDS: [&str; 4] = ["certificate-authority", "client-certificate", "client-key", "tokenFile"];

#[derive(Default)]
pub(super) struct Kubeconfig {
    current_context: Option<String>,
    contexts: BTreeMap<String, Map>,
    clusters: BTreeMap<String, Map>,
    users: BTreeMap<String, Map>,
}

/// One context, with the entries that it refers to. All is empty where there is no context.
#[derive(Default)]
#[cfg_attr(not(feature = "cluster"), allow(dead_code))]
pub(super) struct Target {
    pub context: Option<String>,
    pub namespace: Option<String>,
    pub cluster: Map,
    pub user: Map,
}

impl Kubeconfig {
    pub fn load(settings: &KubeSettings) -> Result<Self> {
        let mut merged = Kubeconfig::default();
        if let Some(text) = &settings.kubeconfig_text {
            merged.merge("the kubeconfig", Path::new(""), text.as_bytes())?;
            return Ok(merged);
        }
        let found = settings.search_path.iter().filter(|path| settings.kubeconfig.is_none() && path.exists());
        for path in settings.kubeconfig.iter().chain(found) {
            let bytes = input::read_file(path, &Limits::default())?;
            merged.merge(&path.display().to_string(), path.parent().unwrap_or(path), &bytes)?;
        }
        Ok(merged)
    }

    /// Of two files that set one thing, the first wins.
    fn merge(&mut self, name: &str, folder: &Path, bytes: &[u8]) -> Result<()> {
        let saved = input::decode(name, bytes)?;
        let document = yaml::read_with(&saved, &yaml::Options::integers())
            .map_err(|cause| input::refusal(ErrorKind::Input, name, &saved, cause))?;
        let refuse = |cause: String| Err(Error::input(cause).at(Location::file(name)));
        if !matches!(document, Data::Map(_) | Data::Null) {
            return refuse("this is not a kubeconfig: it holds no map".into());
        }
        self.current_context = self.current_context.take().or_else(|| text(document.get("current-context")));
        for (section, field, known) in [
            ("contexts", "context", &mut self.contexts),
            ("clusters", "cluster", &mut self.clusters),
            ("users", "user", &mut self.users),
        ] {
            let entries = match document.get(section) {
                None | Some(Data::Null) => continue,
                Some(Data::List(entries)) => entries,
                Some(_) => return refuse(format!("this is not a kubeconfig: `{section}` is not a list")),
            };
            for entry in entries.iter() {
                let fields = entry.get(field).and_then(Data::as_map).cloned().unwrap_or_default();
                known
                    .entry(text(entry.get("name")).unwrap_or_default())
                    .or_insert_with(|| anchored(fields, folder));
            }
        }
        Ok(())
    }

    pub fn target(mut self, settings: &KubeSettings) -> Result<Target> {
        let Some(name) = settings.context.clone().or(self.current_context) else {
            return Ok(Target::default());
        };
        let Some(context) = self.contexts.get(&name) else {
            let error = Error::new(ErrorKind::Cluster, format!("the kubeconfig has no context {name:?}"));
            let names: Vec<&str> = self.contexts.keys().map(String::as_str).collect();
            return Err(if names.is_empty() {
                error
            } else {
                error.with_hint(format!("it has {}", names.join(", ")))
            });
        };
        let named = |field| text(context.get(field)).unwrap_or_default();
        let cluster = self.clusters.remove(&named("cluster")).unwrap_or_default();
        if text(cluster.get("server")).is_none() && settings.api_server.is_none() {
            let message =
                format!("context {name:?} names the cluster {:?}, which has no server", named("cluster"));
            return Err(Error::new(ErrorKind::Cluster, message));
        }
        let user = self.users.remove(&named("user")).unwrap_or_default();
        Ok(Target { namespace: text(context.get("namespace")), context: Some(name), cluster, user })
    }
}

/// The entry with its paths made independent of the working folder, and without empty fields, which
/// Go takes for absent and kube does not.
fn anchored(fields: Map, folder: &Path) -> Map {
    let anchor = |path: &str| Data::from(folder.join(path).to_string_lossy().into_owned());
    let anchor_field = |(key, value): (&chartproof_gocompat::Text, &Data)| {
        let mut value = match value {
            Data::Null => return None,
            Data::Str(text) if text.is_empty() => return None,
            Data::Str(path) if PATH_FIELDS.contains(&&**key) => anchor(path),
            _ => value.clone(),
        };
        // A bare command is looked for on the PATH.
        let command = text(value.get("command")).filter(|command| command.contains(std::path::is_separator));
        if let (Some(command), Some(exec), "exec") = (command, value.as_map_mut(), &**key) {
            exec.insert("command", anchor(&command));
        }
        Some((key.clone(), value))
    };
    fields.iter().filter_map(anchor_field).collect()
}

/// Go reads a name or a namespace that was written as a bare number as its digits.
pub(super) fn text(value: Option<&Data>) -> Option<String> {
    match value? {
        Data::Str(text) if !text.is_empty() => Some(text.to_string()),
        Data::Int(number) => Some(number.to_string()),
        _ => None,
    }
}
