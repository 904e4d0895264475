//! A cluster that the host supplies, and the reads that any backend is asked for.

use std::fmt::{self, Write};

use chartproof_gocompat::json;

use super::discovery::{Apis, Discovery};
use super::{Answer, Backend, wire};
use crate::base::input;
use crate::{Error, ErrorKind, Limits, Result};

/// A host's own way to a cluster, such as a provider's client or an operator's cache.
///
/// Everything crosses as the JSON text that an API server sends. Calls come from any thread, and may
/// block. Report a failure with [`Error::new`] and [`ErrorKind::Cluster`]; it reaches the caller.
///
/// ```
/// use chartproof::{Cluster, ClusterSource, ObjectQuery, Result};
///
/// struct Empty;
///
/// impl ClusterSource for Empty {
///     fn version(&self) -> Result<String> {
///         Ok(r#"{"gitVersion": "v1.34.0", "major": "1", "minor": "34"}"#.into())
///     }
///
///     fn resources(&self) -> Result<Vec<String>> {
///         let secrets = r#"{"name": "secrets", "kind": "Secret", "namespaced": true, "verbs": ["list", "watch"]}"#;
///         Ok(vec![format!(r#"{{"groupVersion": "v1", "resources": [{secrets}]}}"#)])
///     }
///
///     fn lookup(&self, _: &ObjectQuery) -> Result<Option<String>> {
///         Ok(None)
///     }
/// }
///
/// assert_eq!(Cluster::custom(Empty).label(), "custom");
/// ```
pub trait ClusterSource: Send + Sync {
    /// The reply to `/version`, with `gitVersion`, `major` and `minor`.
    fn version(&self) -> Result<String>;

    /// The discovery documents: an `APIResourceList` for each group/version, or the two
    /// `APIGroupDiscoveryList`s of aggregated discovery.
    fn resources(&self) -> Result<Vec<String>>;

    /// The object that `query` names or the list with all its `items`, or `None` where the server
    /// says 404. It is only asked about kinds that [`resources`](Self::resources) gave.
    fn lookup(&self, query: &ObjectQuery) -> Result<Option<String>>;

    /// What reports call this cluster.
    fn label(&self) -> String {
        "custom".into()
    }
}

/// One read of a cluster: an object, or a list of them.
#[derive(Clone, Debug, Default, PartialEq, Eq, PartialOrd, Ord, Hash)]
#[non_exhaustive]
pub struct ObjectQuery {
    /// Such as `apps/v1`.
    pub api_version: String,
    /// Such as `Deployment`.
    pub kind: String,
    /// The kind's name in URLs, such as `deployments`.
    pub resource: String,
    /// Empty for every namespace, and for a kind that has none.
    pub namespace: String,
    /// Empty for a list.
    pub name: String,
    /// What a list's items must match, such as `owner=helm,name=shop`. Empty for all of them.
    pub label_selector: String,
    /// Whether nothing but each item's `metadata` will be read, so that the rest may be left out.
    pub metadata_only: bool,
}

impl ObjectQuery {
    /// The path and query string that an API server answers this read at.
    pub fn path(&self) -> String {
        let mut path = wire::path_of(&self.api_version);
        if !self.namespace.is_empty() {
            path.push_str("/namespaces/");
            escape_into(&mut path, &self.namespace);
        }
        for part in [&self.resource, &self.name].into_iter().filter(|part| !part.is_empty()) {
            path.push('/');
            escape_into(&mut path, part);
        }
        if !self.label_selector.is_empty() {
            path.push_str("?labelSelector=");
            escape_into(&mut path, &self.label_selector);
        }
        path
    }
}

/// Such as `v1 Secret web/shop`, or `all v1 Secret in web`.
impl fmt::Display for ObjectQuery {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        let ObjectQuery { api_version, kind, namespace, name, .. } = self;
        match (namespace.as_str(), name.as_str()) {
            ("", "") => write!(f, "all {api_version} {kind}"),
            (_, "") => write!(f, "all {api_version} {kind} in {namespace}"),
            ("", _) => write!(f, "{api_version} {kind} {name}"),
            _ => write!(f, "{api_version} {kind} {namespace}/{name}"),
        }
    }
}

/// Names come from charts, and must not be able to reach another path or add a parameter.
pub(super) fn escape_into(url: &mut String, text: &str) {
    for byte in text.bytes() {
        if byte.is_ascii_alphanumeric() || b"-._~".contains(&byte) {
            url.push(byte.into());
        } else {
            let _ = write!(url, "%{byte:02X}");
        }
    }
}

pub(super) struct Custom<S>(pub S);

impl<S: ClusterSource> Custom<S> {
    fn malformed(&self, what: impl fmt::Display, cause: impl fmt::Display) -> Error {
        Error::new(
            ErrorKind::Cluster,
            format!("cluster {:?} gave a malformed {what}: {cause}", self.0.label()),
        )
    }
}

impl<S: ClusterSource> Backend for Custom<S> {
    fn label(&self) -> String {
        self.0.label()
    }

    fn discover(&self, _: &Limits) -> Result<Discovery> {
        let version =
            wire::version(self.0.version()?.as_bytes()).map_err(|cause| self.malformed("version", cause))?;
        let mut discovery = Discovery::new(version, Apis::new());
        for document in self.0.resources()? {
            wire::add_resources(&mut discovery, document.as_bytes())
                .map_err(|cause| self.malformed("discovery document", cause))?;
        }
        Ok(discovery)
    }

    fn read(&self, queries: &[ObjectQuery], limits: &Limits) -> Result<Vec<Answer>> {
        let read = |query| {
            limits.check_cancelled()?;
            let Some(text) = self.0.lookup(query)? else { return Ok(Answer::NotFound) };
            let malformed = |cause: String| self.malformed(format_args!("answer for {query}"), cause);
            let reply = json::read_with(text.as_bytes(), &input::object_options(limits));
            wire::objects(query, reply.map_err(|cause| malformed(cause.to_string()))?)
                .map(Answer::Found)
                .map_err(malformed)
        };
        queries.iter().map(read).collect()
    }
}
