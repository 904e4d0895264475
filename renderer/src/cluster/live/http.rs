//! One GET from an API server: connecting, pacing, retries, the timeout, and errors that name the context.

use std::fmt::Display;
use std::io;
use std::sync::{Arc, Mutex, OnceLock};
use std::time::Duration;

use http::header::{ACCEPT, CONTENT_TYPE, ETAG, IF_NONE_MATCH, RETRY_AFTER, USER_AGENT};
use http::{Request, StatusCode};
use http_body_util::BodyExt;
use kube::client::Body;
use tokio::time::{Instant, sleep_until, timeout_at};

use super::connect::{self, Connection};
use crate::base::gate::lock;
use crate::base::retry::Retry;
use crate::cluster::KubeSettings;
use crate::cluster::kubeconfig::{Kubeconfig, text};
use crate::{Error, ErrorKind, Limit, Limits, Result};

const DEFAULT_TIMEOUT: Duration = Duration::from_secs(30);
const DEFAULT_BURST: u32 = 100;
/// The longest wait that a setting can ask for. More would overflow the clock.
const FOREVER: Duration = Duration::from_secs(86_400 * 365);

pub(super) struct Server {
    pub settings: KubeSettings,
    name: OnceLock<Name>,
    connection: tokio::sync::Mutex<Option<Arc<Connection>>>,
    /// When the requests so far would all have been sent, had there been no burst.
    paced_until: Mutex<Option<Instant>>,
}

#[derive(Default)]
struct Name {
    context: Option<String>,
    /// Without any user name or password.
    address: Option<String>,
}

pub(super) struct Reply {
    pub status: u16,
    pub is_aggregated: bool,
    pub etag: Option<String>,
    pub body: Vec<u8>,
    retry_after: Option<Duration>,
}

impl Reply {
    /// The status with the server's own words. A body that is no `Status` could be anything, and stays out.
    pub fn reason(&self) -> String {
        #[derive(serde::Deserialize)]
        struct Status {
            message: String,
        }
        let phrase = StatusCode::from_u16(self.status).ok().and_then(|status| status.canonical_reason());
        let status = format!("{} {}", self.status, phrase.unwrap_or("error"));
        match serde_json::from_slice(&self.body) {
            Ok(Status { message }) if !message.is_empty() && Some(&*message) != phrase => {
                format!("{status}: {}", &message[..message.floor_char_boundary(500)])
            }
            _ => status,
        }
    }
}

impl Server {
    pub fn new(settings: KubeSettings) -> Self {
        Server {
            settings,
            name: OnceLock::new(),
            connection: Default::default(),
            paced_until: Mutex::default(),
        }
    }

    fn name(&self) -> &Name {
        self.name.get_or_init(|| {
            let target = Kubeconfig::load(&self.settings).and_then(|config| config.target(&self.settings));
            let target = target.unwrap_or_default();
            let address = self.settings.api_server.clone().or_else(|| text(target.cluster.get("server")));
            Name { context: target.context, address: address.map(|url| without_userinfo(&url)) }
        })
    }

    pub fn label(&self) -> String {
        let Name { context, address } = self.name();
        context.as_ref().or(address.as_ref()).map_or("live".into(), |name| format!("live {name}"))
    }

    pub fn failure(&self, cause: impl Display) -> Error {
        let cluster = match self.name() {
            Name { context: Some(context), address: Some(address) } => {
                format!("context {context:?} ({address})")
            }
            Name { address: Some(address), .. } => format!("the cluster at {address}"),
            Name { .. } => "this pod's cluster".into(),
        };
        Error::new(ErrorKind::Cluster, format!("{cluster}: {cause}"))
    }

    pub fn malformed(&self, what: impl Display, cause: impl Display) -> Error {
        self.failure(format_args!("the reply for {what} is not what an API server sends: {cause}"))
    }

    pub fn refusal(&self, reply: &Reply, what: impl Display) -> Error {
        let reason = reply.reason();
        match reply.status {
            401 => self.failure(format_args!("the credentials are refused, and may have expired: {reason}")),
            _ => self.failure(format_args!("cannot read {what}: {reason}")),
        }
    }

    pub fn body_of<'a>(&self, reply: &'a Reply, path: &str) -> Result<&'a [u8]> {
        if reply.status == 200 { Ok(&reply.body) } else { Err(self.refusal(reply, path)) }
    }

    /// The server's last word on `path`, whatever its status.
    pub async fn get(&self, path: &str, accept: &str, limits: &Limits) -> Result<Reply> {
        self.get_unless(path, accept, None, limits).await
    }

    /// The same, but 304 if the reply would have this `ETag`.
    pub async fn get_unless(
        &self,
        path: &str,
        accept: &str,
        etag: Option<&str>,
        limits: &Limits,
    ) -> Result<Reply> {
        self.pace().await;
        let timeout = self.settings.timeout.unwrap_or(DEFAULT_TIMEOUT).min(FOREVER);
        let started = Instant::now();
        let deadline = started + timeout;
        let late = |what: &str| {
            self.failure(format_args!("timed out: {what} within {timeout:?}"))
                .with_hint("--kube-timeout or KubeSettings::timeout sets how long to wait")
        };
        let attempt = async |retries, backoff| {
            let connection =
                timeout_at(deadline, self.connection()).await.map_err(|_| late("no credentials"))??;
            let sent = timeout_at(deadline, send(&connection, path, accept, etag, limits)).await;
            Ok(match sent.map_err(|_| late("no answer"))? {
                Ok(None) => {
                    let message =
                        self.failure(format_args!("the reply for {path} is too long")).message().to_owned();
                    return Err(Error::limit(Limit::InputBytes, message));
                }
                Ok(Some(reply)) => {
                    let wait = match reply.status {
                        429 => reply.retry_after.or(Some(backoff)),
                        500.. => reply.retry_after,
                        // A host lives for weeks, and the kubeconfig may hold newer credentials by now.
                        401 if connection.since < started => {
                            self.connection.lock().await.take_if(|current| Arc::ptr_eq(current, &connection));
                            Some(Duration::ZERO)
                        }
                        _ => None,
                    };
                    (Ok(reply), wait)
                }
                Err(cause) => {
                    let wait = (retries < 2 && is_dropped_connection(&cause)).then_some(backoff);
                    (Err(self.failure(connect::explain(&cause))), wait)
                }
            })
        };
        Retry { most_retries: 6, first_pause: Duration::from_millis(100), deadline: Some(deadline) }
            .run(attempt)
            .await
    }

    async fn connection(&self) -> Result<Arc<Connection>> {
        let mut slot = self.connection.lock().await;
        if let Some(connection) = slot.as_ref().filter(|connection| !connection.is_expired()) {
            return Ok(connection.clone());
        }
        let target = Kubeconfig::load(&self.settings)?.target(&self.settings)?;
        connect::check_has_server(&target, &self.settings)?;
        // A credential plugin blocks, and may never return.
        let settings = self.settings.clone();
        let opened = tokio::task::spawn_blocking(move || connect::open(target, &settings)).await;
        let opened = opened.unwrap_or_else(|_| Err("the credentials cannot be used".into()));
        Ok(slot.insert(Arc::new(opened.map_err(|cause| self.failure(cause))?)).clone())
    }

    async fn pace(&self) {
        let Some(qps) = self.settings.qps.filter(|qps| *qps > 0.0) else { return };
        let gap = Duration::try_from_secs_f32(qps.recip()).unwrap_or(FOREVER).min(FOREVER);
        let burst = gap.saturating_mul(self.settings.burst_limit.unwrap_or(DEFAULT_BURST).max(1));
        let now = Instant::now();
        let turn = {
            let mut until = lock(&self.paced_until);
            let last = until.map_or(now, |until| until.max(now));
            *until.insert(last + gap)
        };
        sleep_until(now + (turn - now).saturating_sub(burst)).await;
    }
}

/// Gives `None` for a reply that is longer than the limit.
async fn send(
    connection: &Connection,
    path: &str,
    accept: &str,
    etag: Option<&str>,
    limits: &Limits,
) -> kube::Result<Option<Reply>> {
    let request =
        (etag.into_iter().fold(Request::get(path), |request, etag| request.header(IF_NONE_MATCH, etag)))
            .header(ACCEPT, accept)
            .header(USER_AGENT, concat!("chartproof/", env!("CARGO_PKG_VERSION")))
            .body(Body::empty())
            .map_err(kube::Error::HttpError)?;
    let (head, mut frames) = connection.client.send(request).await?.into_parts();
    let mut body = Vec::new();
    while let Some(frame) = frames.frame().await {
        body.extend_from_slice(frame?.data_ref().map_or(&[], |data| data));
        if body.len() > limits.size(Limit::InputBytes) {
            return Ok(None);
        }
    }
    let header = |name| head.headers.get(name).and_then(|value| value.to_str().ok()).unwrap_or_default();
    Ok(Some(Reply {
        status: head.status.as_u16(),
        is_aggregated: header(CONTENT_TYPE).contains("as=APIGroupDiscoveryList"),
        etag: Some(header(ETAG).to_owned()).filter(|etag| !etag.is_empty()),
        retry_after: header(RETRY_AFTER).parse().ok().map(Duration::from_secs),
        body,
    }))
}

/// Whether the server or a load balancer closed the connection under the request.
fn is_dropped_connection(error: &kube::Error) -> bool {
    use io::ErrorKind::{BrokenPipe, ConnectionReset, UnexpectedEof};
    connect::causes(error).any(|cause| match cause.downcast_ref::<io::Error>() {
        Some(cause) => matches!(cause.kind(), BrokenPipe | ConnectionReset | UnexpectedEof),
        None => cause.to_string().starts_with("connection closed"),
    })
}

fn without_userinfo(url: &str) -> String {
    match url.rsplit_once('@') {
        Some((before, host)) => format!("{}{host}", before.find("://").map_or("", |end| &before[..end + 3])),
        None => url.to_owned(),
    }
}
