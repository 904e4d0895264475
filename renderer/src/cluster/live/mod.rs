//! A real API server: its discovery, and reads of its objects. Nothing here can send anything but GET.

mod connect;
mod http;

use std::time::{Duration, Instant};

use chartproof_gocompat::{Data, json};
use futures_util::future::try_join3;
use futures_util::stream::{self, StreamExt, TryStreamExt};

use self::http::{Reply, Server};
use super::custom::escape_into;
use super::discovery::{Apis, Discovery, is_kubernetes_group};
use super::{Answer, Backend, DEFAULT_LIFETIME, KubeSettings, ObjectQuery, wire};
use crate::base::{input, runtime};
use crate::{Error, ErrorKind, Limit, Limits, Result};

/// How many requests one call keeps in flight. Each needs a connection of its own.
const CONCURRENCY: usize = 8;
/// As many items as kubectl asks for at a time.
const PAGE_ITEMS: usize = 500;

const JSON: &str = "application/json";
const AGGREGATED: &str = "application/json;g=apidiscovery.k8s.io;v=v2;as=APIGroupDiscoveryList,\
    application/json;g=apidiscovery.k8s.io;v=v2beta1;as=APIGroupDiscoveryList,application/json";
const METADATA_LIST: &str =
    "application/json;as=PartialObjectMetadataList;g=meta.k8s.io;v=v1,application/json";

pub(super) struct Live {
    server: Server,
}

impl Live {
    pub fn new(settings: KubeSettings) -> Self {
        Live { server: Server::new(settings) }
    }

    async fn discover(&self, limits: &Limits) -> Result<Discovery> {
        let server = &self.server;
        let (version, core, groups) = try_join3(
            server.get("/version", JSON, limits),
            server.get("/api", AGGREGATED, limits),
            server.get("/apis", AGGREGATED, limits),
        )
        .await?;
        let version = wire::version(server.body_of(&version, "/version")?);
        let mut discovery =
            Discovery::new(version.map_err(|cause| server.malformed("/version", cause))?, Apis::new());

        // The legacy form lists no kinds, so it stays the same when a group gains one.
        discovery.tag = groups.etag.clone().filter(|_| groups.is_aggregated).map(|tag| (tag, Instant::now()));
        let mut unlisted = Vec::new();
        for (path, reply) in [("/api", core), ("/apis", groups)] {
            let body = server.body_of(&reply, path)?;
            let read = if reply.is_aggregated {
                wire::add_resources(&mut discovery, body)
            } else {
                wire::legacy_api_versions(body).map(|api_versions| unlisted.extend(api_versions))
            };
            read.map_err(|cause| server.malformed(path, cause))?;
        }
        self.add_legacy_groups(&mut discovery, &unlisted, limits).await?;
        if discovery.apis.is_empty() {
            return Err(server.failure("its discovery lists no API at all"));
        }
        Ok(discovery)
    }

    async fn add_legacy_groups(
        &self,
        discovery: &mut Discovery,
        unlisted: &[String],
        limits: &Limits,
    ) -> Result<()> {
        let fetch =
            async |api_version: &String| self.server.get(&wire::path_of(api_version), JSON, limits).await;
        let replies: Vec<_> = stream::iter(unlisted).map(fetch).buffered(CONCURRENCY).collect().await;
        for (api_version, reply) in unlisted.iter().zip(replies) {
            discovery.apis.entry(api_version.as_str().into()).or_default();
            let reason = match reply {
                // Neither of these says anything about the group, and its kinds must not be lost to them.
                Ok(reply) if matches!(reply.status, 401 | 429) => {
                    return Err(self.server.refusal(&reply, wire::path_of(api_version)));
                }
                Ok(reply) if reply.status == 200 => wire::add_resources(discovery, &reply.body).err(),
                Ok(reply) => Some(reply.reason()),
                // An extension server can hang by itself. When a built-in group does, the cluster is gone.
                Err(error) if error.kind() == ErrorKind::Cluster && !is_kubernetes_group(api_version) => {
                    Some("it gives no answer".into())
                }
                Err(error) => return Err(error),
            };
            if let Some(reason) = reason {
                discovery.mark_broken(api_version, reason);
            }
        }
        Ok(())
    }

    async fn read(&self, query: &ObjectQuery, limits: &Limits) -> Result<Answer> {
        let is_list = query.name.is_empty();
        let accept = if is_list && query.metadata_only { METADATA_LIST } else { JSON };
        let mut pages = Pages::new(query, is_list);
        loop {
            let reply = self.server.get(&pages.path, accept, limits).await?;
            match reply.status {
                200 => {}
                404 => return Ok(Answer::NotFound),
                403 => return Ok(Answer::Forbidden(self.server.refusal(&reply, query).message().to_owned())),
                // The list changed too much since its first page. Ask for it whole, as Kubernetes' clients do.
                410 if !pages.token.is_empty() => {
                    pages = Pages::new(query, false);
                    continue;
                }
                _ => return Err(self.server.refusal(&reply, query)),
            }
            pages.spend(&reply, limits)?;
            let page = json::read_with(&reply.body, &input::object_options(limits))
                .map_err(|cause| cause.to_string())
                .and_then(|page| pages.add(wire::objects(query, page)?));
            if let Some(whole) = page.map_err(|cause| self.server.malformed(query, cause))? {
                return Ok(Answer::Found(whole));
            }
        }
    }
}

/// A list that is being read page by page. One object is a list's only page.
struct Pages<'a> {
    query: &'a ObjectQuery,
    /// Where the next page is.
    path: String,
    token: String,
    items: Vec<Data>,
    bytes: usize,
    started: Instant,
}

impl<'a> Pages<'a> {
    fn new(query: &'a ObjectQuery, is_paged: bool) -> Self {
        let path = if is_paged { Self::first_path(query) } else { query.path() };
        Pages { query, path, token: String::new(), items: Vec::new(), bytes: 0, started: Instant::now() }
    }

    fn first_path(query: &ObjectQuery) -> String {
        let joiner = if query.label_selector.is_empty() { '?' } else { '&' };
        format!("{}{joiner}limit={PAGE_ITEMS}", query.path())
    }

    fn spend(&mut self, reply: &Reply, limits: &Limits) -> Result<()> {
        self.bytes += reply.body.len();
        let (bytes, seconds) = (limits.size(Limit::InputBytes), limits.get(Limit::Seconds));
        if self.bytes > bytes {
            return Err(Error::limit(Limit::InputBytes, format!("{} is over {bytes} bytes", self.query)));
        }
        if self.started.elapsed() > Duration::from_secs(seconds) {
            return Err(Error::limit(
                Limit::Seconds,
                format!("reading {} takes over {seconds} s", self.query),
            ));
        }
        Ok(())
    }

    /// Takes a page in. After the last, gives what one reply without paging would have been.
    fn add(&mut self, mut page: Data) -> Result<Option<Data>, String> {
        if !self.query.name.is_empty() {
            return Ok(Some(page));
        }
        self.items.extend_from_slice(wire::items(&page));
        match page.at(&["metadata", "continue"]).and_then(Data::as_str).unwrap_or_default() {
            "" => {
                let items = std::mem::take(&mut self.items);
                page.as_map_mut().map(|fields| fields.insert("items", items));
                Ok(Some(page))
            }
            token if token == self.token => Err("its pages never end".into()),
            token => {
                self.token = token.to_owned();
                self.path = Self::first_path(self.query) + "&continue=";
                escape_into(&mut self.path, token);
                Ok(None)
            }
        }
    }
}

impl Backend for Live {
    fn label(&self) -> String {
        self.server.label()
    }

    fn discover(&self, limits: &Limits) -> Result<Discovery> {
        runtime::block_on(limits, self.discover(limits))?
    }

    fn is_live(&self) -> bool {
        true
    }

    fn confirms(&self, known: &Discovery, limits: &Limits) -> Result<bool> {
        // The tag does not cover the version, which an upgrade may change alone.
        let Some((tag, _)) = known.tag.as_ref().filter(|(_, since)| since.elapsed() < DEFAULT_LIFETIME)
        else {
            return Ok(false);
        };
        let reply =
            runtime::block_on(limits, self.server.get_unless("/apis", AGGREGATED, Some(tag), limits))??;
        Ok(reply.status == 304 || reply.status == 200 && reply.etag.as_ref() == Some(tag))
    }

    fn read(&self, queries: &[ObjectQuery], limits: &Limits) -> Result<Vec<Answer>> {
        let reads = stream::iter(queries).map(|query| self.read(query, limits));
        runtime::block_on(limits, reads.buffered(CONCURRENCY).try_collect())?
    }

    fn release_kind(&self) -> Result<&'static str> {
        match self.server.settings.storage_driver.as_deref() {
            None | Some("secret" | "secrets") => Ok("Secret"),
            Some("configmap" | "configmaps") => Ok("ConfigMap"),
            Some(other) => Err(Error::input(format!(
                "HELM_DRIVER is {other:?}, but only releases stored in a secret or a configmap can be read"
            ))),
        }
    }
}

#[cfg(test)]
mod tests {
    use super::*;
    use crate::Cluster;

    #[test]
    fn a_cluster_can_be_used_and_dropped_inside_the_hosts_runtime() {
        let silent = std::net::TcpListener::bind("127.0.0.1:0").unwrap();
        let address = silent.local_addr().unwrap();
        let settings = KubeSettings::new().api_server(format!("http://me:s3cr3t@{address}"));
        let host = tokio::runtime::Builder::new_current_thread().build().unwrap();
        let error = host.block_on(async {
            let cluster = Cluster::live(settings.timeout(Duration::from_millis(100)));
            cluster.capabilities(&Limits::default()).unwrap_err()
        });
        assert!(
            error.message().starts_with(&format!("the cluster at http://{address}: timed out")),
            "{error}"
        );
    }
}
