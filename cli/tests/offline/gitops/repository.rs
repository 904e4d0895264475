//! A git repository with a chart that prints what it is given.

use std::io::Write;
use std::process::{Command, Stdio};

use chartproof_gocompat::yaml;
use serde_json::{Value, json};

use crate::chart_server::{ChartServer, Reply, Request, basic};
use crate::run::{Ran, Sandbox};

pub const REMOTE: &str = "https://git.example.com/fleet";

const PROBE: &str = "apiVersion: v1\nkind: ConfigMap\nmetadata: {name: {{ .Release.Name }} }\ndata:\n  \
    seen: {{ list .Release.Namespace .Release.Name .Chart.Version .Values | toJson | quote }}\n";

pub fn git(sandbox: &Sandbox, words: &str) -> String {
    let mut command = Command::new("git");
    command.env_clear().env("HOME", sandbox.path()).envs(std::env::var_os("PATH").map(|path| ("PATH", path)));
    command.current_dir(sandbox.path()).args(["-c", "user.name=me", "-c", "user.email=me@example.com"]);
    Ran::of(command.args(words.split(' ')), b"").exits(0)
}

pub fn commit(sandbox: &Sandbox) {
    git(sandbox, "add --all");
    git(sandbox, "commit -qm edit");
}

/// A server that has `origin` under any path.
pub fn serve_git(origin: &Sandbox, needs_login: bool) -> ChartServer {
    let server = ChartServer::start();
    let folder = origin.path().to_owned();
    server.filter(move |request| {
        if needs_login && request.header("authorization") != basic() {
            return Some(Reply::status(401).header("WWW-Authenticate", "Basic realm=\"git\""));
        }
        Some(upload_pack(&folder, request))
    });
    server
}

/// What git's own server program answers, in the protocol's second version.
fn upload_pack(origin: &std::path::Path, request: &Request) -> Reply {
    let is_greeting = request.method == "GET";
    let mut command = Command::new("git");
    command
        .args(["upload-pack", "--stateless-rpc"])
        .args(is_greeting.then_some("--advertise-refs"))
        .arg(origin);
    command.env("GIT_PROTOCOL", "version=2").stdin(Stdio::piped()).stdout(Stdio::piped());
    let mut child = command.spawn().unwrap();
    child.stdin.take().unwrap().write_all(request.body.as_bytes()).unwrap();
    let kind = if is_greeting { "advertisement" } else { "result" };
    Reply::ok(child.wait_with_output().unwrap().stdout)
        .header("Content-Type", &format!("application/x-git-upload-pack-{kind}"))
}

pub fn write_probe(sandbox: &Sandbox, folder: &str, name: &str, version: &str) {
    sandbox.write(
        &format!("{folder}/Chart.yaml"),
        format!("apiVersion: v2\nname: {name}\nversion: {version}\n"),
    );
    sandbox.write(&format!("{folder}/templates/probe.yaml"), PROBE);
}

/// It has the chart `probe`, and a project file with these lines.
pub fn repository(project: &str) -> Sandbox {
    let sandbox = Sandbox::new();
    git(&sandbox, "init -qb main");
    git(&sandbox, "remote add origin git@git.example.com:fleet.git");
    sandbox.write(".gitignore", ".cache\n");
    write_probe(&sandbox, "probe", "probe", "1.0.0");
    sandbox.write("chartproof.yaml", format!("version: 1\n{project}\n"));
    sandbox
}

pub fn edit(sandbox: &Sandbox, file: &str, old: &str, new: &str) {
    let text = sandbox.read(file);
    assert!(text.contains(old), "{old:?} is not in {file}");
    sandbox.write(file, text.replace(old, new));
}

/// What each probe in a manifest saw: `[namespace, name, version, values]`, sorted.
pub fn seen_in(manifest: &str) -> Value {
    let documents = yaml::read_all(manifest.as_bytes(), &yaml::Options::default()).unwrap();
    let mut seen: Vec<_> = documents.iter().filter_map(|it| it.at(&["data", "seen"])?.as_str()).collect();
    seen.sort_unstable();
    seen.into_iter().map(|text| serde_json::from_str::<Value>(text).unwrap()).collect()
}

#[track_caller]
pub fn seen(sandbox: &Sandbox) -> Value {
    seen_in(&sandbox.run(&["render"]).exits(0))
}

/// `[release, type]` of each finding in a report, and `[release, "error"]` of each check that failed,
/// sorted and without repeats.
pub fn findings(report: &str) -> Value {
    let report: Value = serde_json::from_str(report).unwrap();
    let mut found: Vec<_> =
        report["findings"].as_array().unwrap().iter().map(|it| json!([it["release"], it["type"]])).collect();
    let failed = report["checks"].as_array().into_iter().flatten().filter(|it| it["error"].is_object());
    found.extend(failed.map(|it| json!([it["release"], "error"])));
    found.sort_by_key(Value::to_string);
    found.dedup();
    found.into()
}

/// A HelmRelease of the chart `probe` in the namespace `web`, with more lines of `spec`.
pub fn helm_release(name: &str, more: &str) -> String {
    format!(
        "---\napiVersion: helm.toolkit.fluxcd.io/v2\nkind: HelmRelease\nmetadata: {{name: {name}, namespace: web}}\nspec:\n  \
         chart: {{spec: {{chart: probe, reconcileStrategy: Revision, sourceRef: {{kind: GitRepository, name: flux-system, namespace: flux-system}}}}}}\n  {more}\n"
    )
}

pub fn kustomization(name: &str, path: &str, more: &str) -> String {
    format!(
        "---\napiVersion: kustomize.toolkit.fluxcd.io/v1\nkind: Kustomization\nmetadata: {{name: {name}, namespace: flux-system}}\n\
         spec:\n  path: {path}\n  sourceRef: {{kind: GitRepository, name: flux-system}}\n  {more}\n"
    )
}

/// An Application for the namespace `web`, with more lines of `spec`.
pub fn application(name: &str, more: &str) -> String {
    format!(
        "---\napiVersion: argoproj.io/v1alpha1\nkind: Application\nmetadata: {{name: {name}, namespace: argocd}}\n\
         spec:\n  destination: {{namespace: web}}\n  {more}\n"
    )
}
