//! A real OCI registry on loopback, and charts for real Helm to publish.

use std::io::{self, Read, Write};
use std::net::TcpStream;
use std::process::{Child, Stdio};
use std::time::{Duration, Instant};

use crate::chart_server::{ChartServer, Reply, files_under};
use crate::run::{Ran, Sandbox};
use crate::{ports, programs};

/// The user `me` with the password of the tests, hashed at bcrypt's lowest cost.
const HTPASSWD: &str = "me:$2b$04$hhIdmXlXmj2Ke49YEd5YMO9LdNcCn7cw0FtSlNLW6KCZIo4OToyyG\n";

pub struct RegistryServer {
    pub host: String,
    process: Child,
}

impl RegistryServer {
    pub fn open(sandbox: &Sandbox) -> Self {
        RegistryServer::start(sandbox, "", "")
    }

    /// With a password, and TLS by `server.crt` and `server.key` in the sandbox. `tls` adds settings.
    pub fn guarded(sandbox: &Sandbox, tls: &str) -> Self {
        sandbox.write("htpasswd", HTPASSWD);
        let tls = format!(", tls: {{certificate: server.crt, key: server.key{tls}}}");
        RegistryServer::start(sandbox, &tls, "auth: {htpasswd: {realm: charts, path: htpasswd}}\n")
    }

    fn start(sandbox: &Sandbox, http: &str, more: &str) -> Self {
        let host = format!("127.0.0.1:{}", ports::unused());
        let storage = "storage: {filesystem: {rootdirectory: storage}}";
        sandbox.write(
            "registry.yaml",
            format!("version: 0.1\n{storage}\nhttp: {{addr: '{host}'{http}}}\n{more}"),
        );
        let program = programs::find("DOCKER_REGISTRY", &["docker-registry"]);
        let mut command = programs::command(program, sandbox, &["serve", "registry.yaml"]);
        let process = command.stdout(Stdio::null()).stderr(Stdio::null()).spawn().unwrap();
        let (mut server, began) = (RegistryServer { host, process }, Instant::now());
        while server.reply().is_err() {
            assert!(server.process.try_wait().unwrap().is_none(), "the registry exited");
            assert!(began.elapsed() < Duration::from_secs(60), "the registry does not listen");
            std::thread::sleep(Duration::from_millis(10));
        }
        server
    }

    /// Waits for an answer in HTTP. A registry with TLS gives one too, to refuse the request.
    fn reply(&self) -> io::Result<()> {
        let mut stream = TcpStream::connect(&self.host)?;
        stream.set_read_timeout(Some(Duration::from_secs(5)))?;
        stream.write_all(b"GET /v2/ HTTP/1.0\r\n\r\n")?;
        stream.read_exact(&mut [0; 5])
    }
}

impl Drop for RegistryServer {
    fn drop(&mut self) {
        let _ = (self.process.kill(), self.process.wait());
    }
}

pub fn helm(major: u8, sandbox: &Sandbox, args: &[&str]) -> Ran {
    Ran::of(&mut programs::command(programs::helm(major), sandbox, args), b"")
}

/// Writes the chart `src/NAME`, and has Helm package it into `repo/`. Returns the archive's path.
pub fn package(sandbox: &Sandbox, name: &str, version: &str, flags: &[&str]) -> String {
    let write = |file: &str, text: &str| sandbox.write(&format!("src/{name}/{file}"), text);
    let crd = |kind: &str| {
        format!(
            "apiVersion: apiextensions.k8s.io/v1\nkind: CustomResourceDefinition\nmetadata:\n  name: {kind}.{name}.test\n"
        )
    };
    write(
        "Chart.yaml",
        &format!("apiVersion: v2\nname: {name}\nversion: {version}\nkeywords: [a]\nappVersion: '1.0'\n"),
    );
    write(
        "values.yaml",
        "# How many.\nreplicas: 1\nbig: 12000000\nhosts: [{name: a}, {name: b}]\nexported: {a.b: 1}\n",
    );
    write("README.md", "# A chart\n");
    write("crds/a.yaml", &crd("as"));
    write("crds/b.yaml", &format!("---\n{}", crd("bs")));
    write(
        "templates/config.yaml",
        "apiVersion: v1\nkind: ConfigMap\nmetadata:\n  name: {{ .Release.Name }}-{{ .Chart.Name }}\n  \
         namespace: {{ .Release.Namespace }}\ndata:\n  version: {{ .Chart.Version }}\n  values: {{ toJson .Values | quote }}\n",
    );
    helm(4, sandbox, &[&["package", &format!("src/{name}"), "-d", "repo"], flags].concat()).exits(0);
    format!("repo/{name}-{version}.tgz")
}

/// Serves `repo/` with the index that Helm makes of it.
pub fn serve_repository(sandbox: &Sandbox) -> ChartServer {
    helm(4, sandbox, &["repo", "index", "repo"]).exits(0);
    let server = ChartServer::start();
    for file in files_under(&sandbox.path().join("repo")) {
        server.put(
            &format!("/{}", file.file_name().unwrap().display()),
            Reply::ok(std::fs::read(&file).unwrap()),
        );
    }
    server
}
