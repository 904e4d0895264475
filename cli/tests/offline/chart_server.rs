//! A loopback HTTP server that serves what a test puts on it, and the charts to put there.

use std::collections::HashMap;
use std::io::{BufRead, BufReader, Read, Write};
use std::net::{TcpListener, TcpStream};
use std::sync::atomic::{AtomicBool, Ordering};
use std::sync::{Arc, Mutex};

use base64::prelude::{BASE64_STANDARD, Engine};
use flate2::{Compression, write::GzEncoder};
use sha2::{Digest, Sha256};

pub const PASSWORD: &str = "correct-horse";

#[derive(Clone, Debug)]
pub struct Request {
    pub method: String,
    /// With its query.
    pub target: String,
    pub headers: HashMap<String, String>,
    pub body: String,
}

impl Request {
    pub fn path(&self) -> &str {
        self.target.split('?').next().unwrap()
    }

    pub fn header(&self, name: &str) -> &str {
        self.headers.get(name).map_or("", String::as_str)
    }
}

#[derive(Clone)]
pub struct Reply {
    status: u16,
    headers: String,
    body: Vec<u8>,
    is_cut: bool,
}

impl Reply {
    pub fn status(status: u16) -> Self {
        Reply { status, headers: String::new(), body: Vec::new(), is_cut: false }
    }

    pub fn ok(body: impl Into<Vec<u8>>) -> Self {
        Reply::status(200).body(body)
    }

    pub fn body(self, body: impl Into<Vec<u8>>) -> Self {
        Reply { body: body.into(), ..self }
    }

    pub fn header(self, name: &str, value: &str) -> Self {
        Reply { headers: format!("{}{name}: {value}\r\n", self.headers), ..self }
    }

    /// Sends half of the body that it promises.
    pub fn cut(self) -> Self {
        Reply { is_cut: true, ..self }
    }
}

type Filter = Arc<dyn Fn(&Request) -> Option<Reply> + Send + Sync>;

#[derive(Default)]
struct State {
    files: Mutex<HashMap<String, Reply>>,
    listed: Mutex<Vec<(String, String, String)>>,
    filter: Mutex<Option<Filter>>,
    log: Mutex<Vec<Request>>,
    is_stopped: AtomicBool,
}

pub struct ChartServer {
    pub host: String,
    pub url: String,
    state: Arc<State>,
}

impl ChartServer {
    pub fn start() -> Self {
        let listener = TcpListener::bind("127.0.0.1:0").unwrap();
        let (host, state) = (listener.local_addr().unwrap().to_string(), Arc::new(State::default()));
        let shared = state.clone();
        std::thread::spawn(move || {
            for stream in
                listener.incoming().flatten().take_while(|_| !shared.is_stopped.load(Ordering::SeqCst))
            {
                let state = shared.clone();
                std::thread::spawn(move || state.answer(&stream));
            }
        });
        ChartServer { url: format!("http://{host}"), host, state }
    }

    /// A repository of `shop` in these versions.
    pub fn with_shop(versions: &[&str]) -> Self {
        let server = ChartServer::start();
        versions.iter().for_each(|version| server.publish("shop", version, &chart("shop", version, "")));
        server
    }

    pub fn put(&self, path: &str, reply: Reply) {
        self.state.files.lock().unwrap().insert(path.to_owned(), reply);
    }

    /// Serves an archive, and lists it in the index.
    pub fn publish(&self, name: &str, version: &str, archive: &[u8]) {
        self.put(&format!("/{name}-{version}.tgz"), Reply::ok(archive));
        self.list(name, version, &format!("{name}-{version}.tgz"), archive);
    }

    pub fn list(&self, name: &str, version: &str, url: &str, archive: &[u8]) {
        let mut listed = self.state.listed.lock().unwrap();
        listed.retain(|it| (&*it.0, &*it.1) != (name, version));
        let entry = format!(
            "  - {{name: {name}, version: {version}, urls: [{url:?}], digest: {:?}}}\n",
            hex(archive)
        );
        listed.push((name.to_owned(), version.to_owned(), entry));
        listed.sort();
        let mut index = "apiVersion: v1\nentries:\n".to_owned();
        for versions in listed.chunk_by(|a, b| a.0 == b.0) {
            index += &format!("  {}:\n", versions[0].0);
            index.extend(versions.iter().map(|it| it.2.as_str()));
        }
        self.put("/index.yaml", Reply::ok(index));
    }

    /// Lets `filter` answer before the files do.
    pub fn filter(&self, filter: impl Fn(&Request) -> Option<Reply> + Send + Sync + 'static) {
        *self.state.filter.lock().unwrap() = Some(Arc::new(filter));
    }

    /// Asks for the login `me` and [`PASSWORD`]. Its refusal repeats what it was sent.
    pub fn require_login(&self) {
        self.filter(|request| {
            let refusal = Reply::status(401).header("WWW-Authenticate", "Basic realm=\"charts\"");
            (request.header("authorization") != basic())
                .then(|| refusal.body(request.header("authorization")))
        });
    }

    /// The requests since the last call.
    pub fn requests(&self) -> Vec<Request> {
        std::mem::take(&mut self.state.log.lock().unwrap())
    }

    pub fn paths(&self) -> Vec<String> {
        self.requests().iter().map(|request| request.path().to_owned()).collect()
    }
}

impl Drop for ChartServer {
    fn drop(&mut self) {
        self.state.is_stopped.store(true, Ordering::SeqCst);
        let _ = TcpStream::connect(&self.host);
    }
}

impl State {
    fn answer(&self, mut stream: &TcpStream) -> Option<()> {
        let mut reader = BufReader::new(stream);
        if !reader.fill_buf().ok()?.first()?.is_ascii_uppercase() {
            return stream.write_all(b"HTTP/1.1 400 Bad Request\r\n\r\n").ok();
        }
        let mut lines = reader.by_ref().lines().map_while(Result::ok).take_while(|line| !line.is_empty());
        let first = lines.next()?;
        let mut words = first.split(' ').map(str::to_owned);
        let (method, target) = (words.next()?, words.next()?);
        let header =
            |line: String| line.split_once(": ").map(|(name, value)| (name.to_lowercase(), value.to_owned()));
        let mut request =
            Request { method, target, headers: lines.filter_map(header).collect(), body: String::new() };
        reader
            .take(request.header("content-length").parse().unwrap_or(0))
            .read_to_string(&mut request.body)
            .ok()?;
        self.log.lock().unwrap().push(request.clone());

        let filter = self.filter.lock().unwrap().clone();
        let mut reply = (filter.and_then(|filter| filter(&request)))
            .or_else(|| self.files.lock().unwrap().get(request.path()).cloned())
            .unwrap_or(Reply::status(404));
        let etag = format!("\"{}\"", hex(&reply.body));
        if reply.status == 200 && request.header("if-none-match") == etag {
            reply = Reply::status(304);
        }
        let Reply { status, headers, body, is_cut } = reply;
        let length = body.len();
        let head = format!("HTTP/1.1 {status} X\r\n{headers}ETag: {etag}\r\nContent-Length: {length}\r\n");
        let body = &body[..if is_cut { length / 2 } else { length }];
        stream.write_all(&[head.as_bytes(), b"Connection: close\r\n\r\n", body].concat()).ok()
    }
}

pub fn hex(bytes: &[u8]) -> String {
    Sha256::digest(bytes).iter().map(|byte| format!("{byte:02x}")).collect()
}

/// The header of the login `me` and [`PASSWORD`].
pub fn basic() -> String {
    format!("Basic {}", BASE64_STANDARD.encode(format!("me:{PASSWORD}")))
}

pub fn gzip(bytes: &[u8]) -> Vec<u8> {
    let mut encoder = GzEncoder::new(Vec::new(), Compression::fast());
    encoder.write_all(bytes).unwrap();
    encoder.finish().unwrap()
}

/// An archive whose one template prints `NAME VERSION MARK`.
pub fn chart(name: &str, version: &str, mark: &str) -> Vec<u8> {
    let mut tar = tar::Builder::new(Vec::new());
    for (path, text) in [
        ("Chart.yaml", format!("apiVersion: v2\nname: {name}\nversion: {version}\n")),
        ("templates/a.yaml", format!("is: {name} {version} {mark}\nvalues: {{{{ toJson .Values }}}}\n")),
    ] {
        let mut header = tar::Header::new_gnu();
        header.set_size(text.len() as u64);
        tar.append_data(&mut header, format!("{name}/{path}"), text.as_bytes()).unwrap();
    }
    gzip(&tar.into_inner().unwrap())
}

pub fn packaged(folder: &str, name: &str) -> Vec<u8> {
    let mut tar = tar::Builder::new(Vec::new());
    tar.append_dir_all(name, folder).unwrap();
    gzip(&tar.into_inner().unwrap())
}

/// What each [`chart`] in a manifest printed.
pub fn printed(manifest: &str) -> Vec<&str> {
    manifest.lines().filter_map(|line| line.strip_prefix("is: ")).map(str::trim).collect()
}

/// Every file under a folder, which need not exist.
pub fn files_under(folder: &std::path::Path) -> Vec<std::path::PathBuf> {
    let paths = folder.read_dir().into_iter().flatten().map(|entry| entry.unwrap().path());
    let mut files: Vec<_> =
        paths.flat_map(|path| if path.is_dir() { files_under(&path) } else { vec![path] }).collect();
    files.sort();
    files
}
