//! One HTTP exchange, with its redirects, retries, size limit and progress.

use std::collections::HashMap;
use std::error::Error as _;
use std::fmt::Display;
use std::io;
use std::sync::Mutex;
use std::time::{Duration, SystemTime};

use base64::prelude::{BASE64_STANDARD, Engine};
use percent_encoding::percent_decode_str;
use reqwest::header::{AUTHORIZATION, CONTENT_TYPE, HeaderMap, HeaderValue};
use reqwest::{Client, Proxy, RequestBuilder, Response, StatusCode, redirect};
use tokio::time::{Instant, timeout, timeout_at};
use url::Url;

use super::cache::Validators;
use super::revalidate::{Miss, Outage};
use super::{downloader, tls};
use crate::base::gate::lock;
use crate::base::retry::Retry;
use crate::base::runtime::{block_on, proxy};
use crate::source::reference::Tls;
use crate::source::{Call, Progress, failure, without_secrets};
use crate::{Error, ErrorKind, Limit, Result};

const MOST_REDIRECTS: usize = 10;
const RETRY: Retry = Retry { most_retries: 3, first_pause: Duration::from_millis(200), deadline: None };
const LONGEST_RETRY_AFTER: Duration = Duration::from_secs(30);
/// How long a silent server is waited for when the cache can stand in.
const PATIENCE: Duration = Duration::from_secs(15);
/// How long a server is silent before the user is told, and then how often we look whether to give up on it.
const SLOW: Duration = Duration::from_secs(5);
/// No timeout is longer, so that a deadline can be computed from any.
const LONGEST_TIMEOUT: Duration = Duration::from_secs(365 * 24 * 3600);

/// A client for each set of TLS settings, and each proxy.
#[derive(Default)]
pub(super) struct Clients(Mutex<HashMap<Route, Client>>);

type Route = (Tls, Option<String>);

impl Clients {
    fn get(&self, settings: &Tls, url: &Url, call: &Call<'_>) -> Result<Client> {
        let (host, port) =
            (url.host_str().unwrap_or_default(), url.port_or_known_default().unwrap_or_default());
        let proxy = call.settings.reads_env.then(|| proxy::from_env(url.scheme() == "https", host, port));
        let key = (settings.clone(), proxy.flatten());
        let mut clients = lock(&self.0);
        if let Some(client) = clients.get(&key) {
            return Ok(client.clone());
        }
        let builder = Client::builder()
            .tls_backend_preconfigured(tls::config(settings)?)
            .redirect(redirect::Policy::none())
            // Some servers choose their reply by this prefix.
            .user_agent(concat!("Helm/4 chartproof/", env!("CARGO_PKG_VERSION")));
        // A host may have turned these on for its own use, and an archive must arrive as it is.
        let builder = builder.no_gzip().no_brotli().no_deflate().no_zstd().no_proxy();
        let unusable =
            |_| Error::input(format!("the proxy that the environment names for {host} is no usable URL"));
        let proxy = key.1.as_ref().map(Proxy::all).transpose().map_err(unusable)?;
        let client = proxy
            .into_iter()
            .fold(builder, reqwest::ClientBuilder::proxy)
            .build()
            .map_err(|cause| failure(format!("cannot set up HTTP: {}", root_cause(cause))))?;
        Ok(clients.entry(key).or_insert(client).clone())
    }
}

pub(super) fn basic(username: &str, password: &str) -> String {
    format!("Basic {}", BASE64_STANDARD.encode(format!("{username}:{password}")))
}

pub(super) fn is_http(url: &Url) -> bool {
    matches!(url.scheme(), "http" | "https")
}

/// `Url::origin` takes any two URLs of a plugin's scheme for strangers.
pub(super) fn is_same_server(a: &Url, b: &Url) -> bool {
    (a.scheme(), a.host(), a.port_or_known_default()) == (b.scheme(), b.host(), b.port_or_known_default())
}

/// A URL, and apart from it the authorization for any login that it held. One for a plugin is left whole.
pub(super) fn parse_url(text: &str) -> Result<(Url, Option<String>)> {
    let refuse = |cause: &dyn Display| {
        Error::input(format!("{:?} is not a usable URL: {cause}", without_secrets(text)))
    };
    if !text.contains("://") {
        // With no scheme to go by, a login could be anywhere in it.
        let host = text.rsplit('@').next().unwrap_or_default().split('?').next().unwrap_or_default();
        return Err(Error::input(format!("{host:?} is not a URL: it must start with http:// or https://")));
    }
    let mut url = Url::parse(text).map_err(|cause| refuse(&cause))?;
    if !is_http(&url) {
        return Ok((url, None));
    }
    let decode = |part: &str| percent_decode_str(part).decode_utf8_lossy().into_owned();
    let authorization = (!url.username().is_empty() || url.password().is_some())
        .then(|| basic(&decode(url.username()), &decode(url.password().unwrap_or_default())));
    let _ = (url.set_username(""), url.set_password(None));
    Ok((url, authorization))
}

pub(super) fn shown(url: &Url) -> String {
    without_secrets(url.as_str())
}

pub(super) fn is_web_page(body: &[u8]) -> bool {
    matches!(crate::base::input::without_bom(body).trim_ascii_start(), [b'<', next, ..] if *next != b'<')
}

pub(super) fn web_page(source: impl Display, expected: &str) -> Error {
    failure(format!("{source} gave a web page instead of {expected}"))
        .with_hint("this is often a login page; check the URL and the credentials")
}

pub(super) struct Request<'a> {
    pub url: Url,
    pub tls: &'a Tls,
    /// Goes to the origin of `url`, and to no other that a redirect leads to.
    pub authorization: Option<String>,
    pub headers: Vec<(&'static str, String)>,
    /// Makes it a POST, which follows no redirect.
    pub form: Option<String>,
    pub is_head: bool,
}

pub(super) struct Reply {
    pub status: StatusCode,
    headers: HeaderMap,
    /// Empty unless the status is one of success: a refusal might repeat the credentials.
    pub body: Vec<u8>,
    /// Where the redirects ended.
    pub url: Url,
    pub was_authorized: bool,
}

/// Why one try failed.
enum Setback {
    Passing(Error),
    Final(Error),
}

impl From<Error> for Setback {
    fn from(error: Error) -> Self {
        Setback::Final(error)
    }
}

impl<'a> Request<'a> {
    pub fn new(url: Url, tls: &'a Tls, authorization: Option<String>) -> Self {
        Request { url, tls, authorization, headers: Vec::new(), form: None, is_head: false }
    }

    pub fn header(mut self, name: &'static str, value: Option<&str>) -> Self {
        self.headers.extend(value.map(|value| (name, value.to_owned())));
        self
    }

    /// Lets the server answer 304 if it has what these validators came with.
    pub fn unless(self, known: Option<&Validators>) -> Self {
        let Some(Validators { etag, last_modified }) = known else { return self };
        self.header("if-none-match", etag.as_deref())
            .header("if-modified-since", last_modified.as_deref().filter(|_| etag.is_none()))
    }

    /// The server's answer, whatever its status.
    pub fn send(&self, call: &Call<'_>) -> Result<Reply, Miss> {
        if call.settings.offline {
            let refusal = failure(format!("cannot ask for {} while offline", shown(&self.url)));
            return Err(refusal.with_hint("run without --offline").into());
        }
        let answers = &call.remote.answers;
        let this_request =
            Outage::Request { url: self.url.to_string(), authorization: self.authorization.clone() };
        if !is_http(&self.url) {
            return Ok(self.ask_plugin(this_request, call)?);
        }
        let its_server = Outage::Failing { origin: self.url.origin().ascii_serialization() };
        let known = if call.has_fallback { &its_server } else { &this_request };
        if let Some(cause) = answers.outage(known, self.tls, call) {
            return Err(Miss::Unanswered(cause));
        }
        let cause = match self.send_with_retries(call) {
            Ok(reply) if reply.is_passing() => reply.refusal(),
            Ok(reply) => return Ok(reply),
            // A failure with a hint, such as an unknown certificate, is the user's to fix.
            Err(cause) if cause.kind() == ErrorKind::Fetch && cause.hint().is_none() => cause,
            Err(cause) => return Err(cause.into()),
        };
        answers.note_outage(its_server, self.tls, &cause);
        // With a fallback we were less patient than a call without one would be.
        if !call.has_fallback {
            answers.note_outage(this_request, self.tls, &cause);
        }
        Err(Miss::Unanswered(cause))
    }

    fn ask_plugin(&self, outage: Outage, call: &Call<'_>) -> Result<Reply> {
        let answers = &call.remote.answers;
        if let Some(cause) = answers.outage(&outage, self.tls, call) {
            return Err(cause);
        }
        let body = downloader::download(self, call).inspect_err(|cause| {
            if cause.kind() == ErrorKind::Fetch {
                answers.note_outage(outage, self.tls, cause);
            }
        })?;
        let url = self.url.clone();
        Ok(Reply { status: StatusCode::OK, headers: HeaderMap::new(), body, url, was_authorized: false })
    }

    fn send_with_retries(&self, call: &Call<'_>) -> Result<Reply> {
        let label = shown(&self.url);
        let ended = || call.settings.report(Progress::Ended { url: &label });
        let attempt = async |_, usual_pause| {
            let outcome = self.follow(&label, call).await;
            ended();
            Ok(match outcome {
                Ok(reply) => {
                    let pause = reply.is_passing().then(|| reply.retry_after().unwrap_or(usual_pause));
                    (Ok(reply), pause)
                }
                Err(Setback::Passing(error)) => (Err(error), Some(usual_pause)),
                Err(Setback::Final(error)) => (Err(error), None),
            })
        };
        block_on(call.limits, RETRY.run(attempt)).inspect_err(|_| ended())?
    }

    async fn follow(&self, label: &str, call: &Call<'_>) -> Result<Reply, Setback> {
        let deadline = Instant::now() + call.settings.timeout.min(LONGEST_TIMEOUT);
        let mut url = self.url.clone();
        for _ in 0..=MOST_REDIRECTS {
            let authorization = self.authorization.as_ref().filter(|_| url.origin() == self.url.origin());
            let request = self.prepare(&url, authorization, call)?;
            let mut response = self.await_answer(request, &url, deadline, call).await?;
            let (status, headers) = (response.status(), response.headers().clone());
            let mut reply =
                Reply { status, headers, body: Vec::new(), url, was_authorized: authorization.is_some() };
            if status.is_success() && !self.is_head {
                let body = timeout_at(deadline, read_body(&mut response, label, call)).await;
                reply.body = body.map_err(|_| timed_out(label, call))??;
            }
            let is_redirect = matches!(status.as_u16(), 301..=303 | 307 | 308) && self.form.is_none();
            let Some(location) = reply.header("location").filter(|_| is_redirect) else { return Ok(reply) };
            url = (reply.url.join(location).ok())
                .filter(is_http)
                .ok_or_else(|| failure(format!("{label} redirects to something that is not an HTTP URL")))?;
        }
        Err(failure(format!("{label} redirects more than {MOST_REDIRECTS} times")).into())
    }

    fn prepare(&self, url: &Url, authorization: Option<&String>, call: &Call<'_>) -> Result<RequestBuilder> {
        let client = call.remote.clients.get(self.tls, url, call)?;
        let mut request = match &self.form {
            Some(form) => client
                .post(url.clone())
                .header(CONTENT_TYPE, "application/x-www-form-urlencoded")
                .body(form.clone()),
            None if self.is_head => client.head(url.clone()),
            None => client.get(url.clone()),
        };
        for (name, value) in &self.headers {
            request = request.header(*name, value);
        }
        if let Some(authorization) = authorization {
            let mut value = HeaderValue::from_str(authorization)
                .map_err(|_| failure(format!("the token for {} cannot be sent in a header", shown(url))))?;
            value.set_sensitive(true);
            request = request.header(AUTHORIZATION, value);
        }
        Ok(request)
    }

    /// The start of the server's answer. A server that stays silent until the deadline is not asked again.
    async fn await_answer(
        &self,
        request: RequestBuilder,
        url: &Url,
        deadline: Instant,
        call: &Call<'_>,
    ) -> Result<Response, Setback> {
        let answers = &call.remote.answers;
        let server = url.origin().ascii_serialization();
        let silence = Outage::Silent { origin: server.clone() };
        let began = Instant::now();
        let end = if call.has_fallback { deadline.min(began + PATIENCE) } else { deadline };
        let step = SLOW.min(call.settings.timeout / 2);
        let mut sending = std::pin::pin!(request.send());
        while Instant::now() < end {
            // Another thread may have begun to wait before this one.
            if let Some(cause) = answers.outage(&silence, self.tls, call) {
                return Err(cause.into());
            }
            let left = end.saturating_duration_since(Instant::now());
            if let Ok(sent) = timeout(step.min(left), &mut sending).await {
                return sent.map_err(|cause| unreached(url, cause));
            }
            let patience = if end < deadline { PATIENCE } else { call.settings.timeout };
            call.settings.report(Progress::Waiting { server: &server, patience });
        }
        if end < deadline {
            return Err(failure(format!("{} gave no answer within {PATIENCE:?}", shown(url))).into());
        }
        let cause = timed_out(&server, call);
        answers.note_outage(silence, self.tls, &cause);
        Err(cause.into())
    }
}

fn timed_out(what: &str, call: &Call<'_>) -> Error {
    failure(format!("{what} timed out after {:?}", call.settings.timeout))
}

async fn read_body(response: &mut Response, label: &str, call: &Call<'_>) -> Result<Vec<u8>, Setback> {
    /// Past this size, a body of unknown length gets all its room at once. Room that is never written
    /// costs nothing, while doubling would hold a big index twice.
    const SMALL: usize = 1 << 20;
    const ROOM: usize = 256 << 20;

    let most = call.limits.size(Limit::InputBytes);
    let too_big = || Error::limit(Limit::InputBytes, format!("{label} is over {most} bytes"));
    let total = response.content_length();
    let promised = total.map_or(0, |total| usize::try_from(total).unwrap_or(usize::MAX));
    if promised > most {
        return Err(too_big().into());
    }
    let mut body = Vec::with_capacity(promised.min(ROOM));
    loop {
        call.settings.report(Progress::Downloading { url: label, received: body.len() as u64, total });
        match response.chunk().await {
            Ok(Some(chunk)) if chunk.len() > most - body.len() => return Err(too_big().into()),
            Ok(Some(chunk)) => {
                if total.is_none() && body.len() > SMALL {
                    let _ = body.try_reserve_exact(most.min(ROOM).saturating_sub(body.len()));
                }
                body.extend_from_slice(&chunk);
                call.limits.check_cancelled()?;
            }
            Ok(None) => return Ok(body),
            Err(_) => {
                let of = total.map(|total| format!(" of {total}")).unwrap_or_default();
                let message = format!("the download of {label} was cut short after {}{of} bytes", body.len());
                return Err(Setback::Passing(failure(message)));
            }
        }
    }
}

/// The causes of an error, outermost first. `io::Error` hides the one that it wraps from `source`.
fn causes(error: &reqwest::Error) -> impl Iterator<Item = &(dyn std::error::Error + 'static)> {
    std::iter::successors(error.source(), |&cause| match cause.downcast_ref::<io::Error>() {
        Some(wrapper) => wrapper.get_ref().map(|inner| inner as _),
        None => cause.source(),
    })
}

fn root_cause(error: reqwest::Error) -> String {
    let error = error.without_url();
    causes(&error).last().map_or_else(|| error.to_string(), ToString::to_string)
}

fn unreached(url: &Url, cause: reqwest::Error) -> Setback {
    let refusal = causes(&cause).find_map(|cause| cause.downcast_ref::<rustls::Error>());
    let hint = refusal.and_then(tls::hint);
    let was_dropped = causes(&cause)
        .filter_map(|cause| cause.downcast_ref::<io::Error>())
        .any(|cause| matches!(cause.kind(), io::ErrorKind::ConnectionReset | io::ErrorKind::UnexpectedEof));
    let is_passing = refusal.is_none() && (was_dropped || !cause.is_connect());
    let error = failure(format!("cannot reach {}: {}", shown(url), root_cause(cause)));
    match hint {
        Some(hint) => Setback::Final(error.with_hint(hint)),
        None if is_passing => Setback::Passing(error),
        None => Setback::Final(error),
    }
}

impl Reply {
    pub fn header(&self, name: &str) -> Option<&str> {
        self.headers.get(name)?.to_str().ok()
    }

    pub fn headers(&self, name: &str) -> impl Iterator<Item = &str> {
        self.headers.get_all(name).into_iter().filter_map(|value| value.to_str().ok())
    }

    fn is_passing(&self) -> bool {
        matches!(self.status.as_u16(), 408 | 429 | 500 | 502..=599)
    }

    fn retry_after(&self) -> Option<Duration> {
        let text = self.header("retry-after")?;
        let until = || httpdate::parse_http_date(text).ok()?.duration_since(SystemTime::now()).ok();
        Some(text.parse().ok().map(Duration::from_secs).or_else(until)?.min(LONGEST_RETRY_AFTER))
    }

    pub fn validators(&self) -> Validators {
        // A date counts whole seconds, so one from the second of the reply would hide a change later in it.
        let last_modified = self.header("last-modified").filter(|time| Some(*time) != self.header("date"));
        Validators {
            etag: self.header("etag").map(str::to_owned),
            last_modified: last_modified.map(str::to_owned),
        }
    }

    /// The reply if it is one of success, and else the error that its status stands for.
    pub fn success(self) -> Result<Reply, Miss> {
        match self.status.as_u16() {
            200..=299 => Ok(self),
            401 | 403 if !self.was_authorized => Err(Miss::Unanswered(self.refusal())),
            _ => Err(self.refusal().into()),
        }
    }

    fn refusal(&self) -> Error {
        let (url, status) = (shown(&self.url), self.status);
        match status.as_u16() {
            401 | 403 if self.was_authorized => failure(format!("{url} refused the credentials: {status}"))
                .with_hint("check the user name and the password, and that they may read this"),
            401 | 403 => failure(format!("{url} wants credentials, and none were sent to it: {status}"))
                .with_hint(
                    "give --username and --password-stdin, or use `repo add` or `registry login`; \
                 a login reaches another host only with --pass-credentials, and never by a redirect",
                ),
            _ => failure(format!("{url} answered {status}")),
        }
    }
}

#[cfg(test)]
mod tests {
    use std::io::{BufRead, BufReader, Write};

    use crate::{ErrorKind, Fetcher, Limit, Limits};

    /// Serves one reply of unknown length, in enough chunks to use up a task's budget.
    fn serve_chunks() -> String {
        let listener = std::net::TcpListener::bind("127.0.0.1:0").unwrap();
        let url = format!("http://{}", listener.local_addr().unwrap());
        std::thread::spawn(move || {
            let mut stream = listener.accept().unwrap().0;
            BufReader::new(&stream).lines().map_while(Result::ok).take_while(|line| !line.is_empty()).count();
            let body = "1\r\nx\r\n".repeat(1000);
            stream.write_all(
                format!("HTTP/1.1 200 OK\r\nTransfer-Encoding: chunked\r\n\r\n{body}0\r\n\r\n").as_bytes(),
            )
        });
        url
    }

    #[tokio::test]
    async fn a_download_works_inside_a_runtime_of_one_thread() {
        assert_eq!(Fetcher::default().read_url(&serve_chunks(), &Limits::default()).unwrap(), [b'x'; 1000]);
    }

    #[test]
    fn a_body_of_unknown_length_is_capped() {
        let limits = Limits::default().with(Limit::InputBytes, 999);
        let error = Fetcher::default().read_url(&serve_chunks(), &limits).unwrap_err();
        assert_eq!(error.kind(), ErrorKind::Limit(Limit::InputBytes));
    }
}
