//! A stand-in for an API server, on loopback and without TLS, for what a real one cannot be made to do.

use std::hash::{DefaultHasher, Hash, Hasher};
use std::io::{BufRead, BufReader, Write};
use std::net::{TcpListener, TcpStream};
use std::sync::atomic::{AtomicBool, Ordering};
use std::sync::{Arc, Mutex};

use serde_json::{Value, json};

const AGGREGATED: &str = "application/json;g=apidiscovery.k8s.io;v=v2;as=APIGroupDiscoveryList";

pub enum Reply {
    Json(u16, Value),
    /// A status, further header lines, and a body.
    Raw(u16, String, String),
    /// Holds the connection open, and says nothing.
    Silence,
}

impl Reply {
    pub fn ok(body: Value) -> Option<Reply> {
        Some(Reply::Json(200, body))
    }

    pub fn status(code: u16, message: &str) -> Option<Reply> {
        Some(Reply::Json(
            code,
            json!({"kind": "Status", "status": "Failure", "message": message, "code": code}),
        ))
    }

    /// Aggregated discovery of these groups.
    pub fn groups(items: Value) -> Option<Reply> {
        let body = json!({"kind": "APIGroupDiscoveryList", "items": items});
        let mut tag = DefaultHasher::new();
        body.to_string().hash(&mut tag);
        let headers = format!("Content-Type: {AGGREGATED}\r\nETag: \"{}\"\r\n", tag.finish());
        Some(Reply::Raw(200, headers, body.to_string()))
    }
}

/// One group of aggregated discovery, with one version and namespaced kinds.
pub fn group(name: &str, version: &str, freshness: &str, kinds: &[&str]) -> Value {
    let resource = |kind: &&str| {
        let plural = format!("{}s", kind.to_lowercase());
        json!({"resource": plural, "responseKind": {"kind": kind}, "scope": "Namespaced", "verbs": ["get", "list", "watch"]})
    };
    let resources: Vec<Value> = kinds.iter().map(resource).collect();
    json!({"metadata": {"name": name}, "versions": [{"version": version, "freshness": freshness, "resources": resources}]})
}

/// An empty cluster of a vendor's, with Secrets, ConfigMaps and Deployments.
fn ordinary(target: &str) -> Option<Reply> {
    match target {
        "/version" => Reply::ok(json!({"major": "1", "minor": "30+", "gitVersion": "v1.30.4-eks-a737599"})),
        "/api" => Reply::groups(json!([group("", "v1", "Current", &["ConfigMap", "Secret"])])),
        "/apis" => Reply::groups(json!([group("apps", "v1", "Current", &["Deployment"])])),
        _ if target.contains("limit=") => Reply::ok(json!({"kind": "List", "metadata": {}, "items": []})),
        _ => Reply::status(404, "not found"),
    }
}

pub struct ApiServer {
    pub url: String,
    /// The head of each request so far.
    heads: Arc<Mutex<Vec<String>>>,
    is_stopped: Arc<AtomicBool>,
}

impl ApiServer {
    /// `answer` is given each path with its query. What it leaves is answered as an empty cluster would.
    pub fn start(answer: impl Fn(&str) -> Option<Reply> + Send + Sync + 'static) -> Self {
        let listener = TcpListener::bind("127.0.0.1:0").unwrap();
        let url = format!("http://{}", listener.local_addr().unwrap());
        let server = ApiServer { url, heads: Arc::default(), is_stopped: Arc::default() };
        let (heads, is_stopped, answer) = (server.heads.clone(), server.is_stopped.clone(), Arc::new(answer));
        std::thread::spawn(move || {
            for stream in listener.incoming().flatten().take_while(|_| !is_stopped.load(Ordering::SeqCst)) {
                let (heads, answer) = (heads.clone(), answer.clone());
                std::thread::spawn(move || serve(&stream, &heads, &*answer));
            }
        });
        server
    }

    /// A kubeconfig whose current context, `prod`, leads here.
    pub fn kubeconfig(&self) -> String {
        format!(
            "current-context: prod\ncontexts: [{{name: prod, context: {{cluster: c, user: u}}}}]\n\
             clusters: [{{name: c, cluster: {{server: '{}'}}}}]\nusers: [{{name: u, user: {{token: s3cr3t}}}}]\n",
            self.url
        )
    }

    pub fn heads(&self) -> Vec<String> {
        self.heads.lock().unwrap().clone()
    }

    /// How many requests so far were for exactly this path and query.
    pub fn count(&self, target: &str) -> usize {
        self.heads().iter().filter(|head| head.split(' ').nth(1) == Some(target)).count()
    }
}

impl Drop for ApiServer {
    fn drop(&mut self) {
        self.is_stopped.store(true, Ordering::SeqCst);
        let _ = TcpStream::connect(self.url.trim_start_matches("http://"));
        let writes: Vec<_> = self.heads().into_iter().filter(|head| !head.starts_with("GET ")).collect();
        assert!(writes.is_empty() || std::thread::panicking(), "a cluster must only be read: {writes:?}");
    }
}

fn serve(mut stream: &TcpStream, heads: &Mutex<Vec<String>>, answer: &dyn Fn(&str) -> Option<Reply>) {
    let mut lines = BufReader::new(stream).lines().map_while(Result::ok);
    loop {
        let head = lines.by_ref().take_while(|line| !line.is_empty()).collect::<Vec<_>>().join("\n");
        let Some(target) = head.split(' ').nth(1) else { return };
        heads.lock().unwrap().push(head.clone());
        let known = head.lines().find_map(|line| line.strip_prefix("if-none-match: "));
        let (code, headers, body) = match answer(target).or_else(|| ordinary(target)) {
            Some(Reply::Json(code, body)) => {
                (code, "Content-Type: application/json\r\n".into(), body.to_string())
            }
            Some(Reply::Raw(_, headers, _)) if known.is_some_and(|tag| headers.contains(tag)) => {
                (304, String::new(), String::new())
            }
            Some(Reply::Raw(code, headers, body)) => (code, headers, body),
            Some(Reply::Silence) | None => continue,
        };
        let reply = format!("HTTP/1.1 {code} -\r\n{headers}Content-Length: {}\r\n\r\n{body}", body.len());
        let _ = stream.write_all(reply.as_bytes());
    }
}
