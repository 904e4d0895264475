//! The script behind action.yml, against a server here that plays GitHub. It needs Python.

use std::io::{BufRead, BufReader, Read, Write};
use std::net::TcpListener;
use std::sync::{Arc, Mutex};

use serde_json::{Value, json};

use crate::chart_server::{ChartServer, Reply, gzip, hex};
use crate::programs;
use crate::repository::*;
use crate::run::{Ran, Sandbox};

const NAME: &str = "chartproof-v9.9.9-x86_64-unknown-linux-gnu";

/// The comments of one pull request, behind GitHub's API.
fn comments_server() -> (String, Arc<Mutex<Vec<Value>>>) {
    let (listener, comments) =
        (TcpListener::bind("127.0.0.1:0").unwrap(), Arc::<Mutex<Vec<Value>>>::default());
    let (url, kept) = (format!("http://{}", listener.local_addr().unwrap()), comments.clone());
    std::thread::spawn(move || {
        for mut stream in listener.incoming().flatten() {
            let mut reader = BufReader::new(&stream);
            let head: Vec<_> =
                reader.by_ref().lines().map(Result::unwrap).take_while(|line| !line.is_empty()).collect();
            let mut body = vec![
                0;
                head.iter()
                    .find_map(|line| line.strip_prefix("Content-Length: ")?.parse().ok())
                    .unwrap_or(0)
            ];
            reader.read_exact(&mut body).unwrap();
            let text = serde_json::from_slice::<Value>(&body).unwrap_or_default()["body"].clone();
            let (mut comments, words) = (kept.lock().unwrap(), head[0].split(' ').collect::<Vec<_>>());
            let last: usize = words[1].rsplit(['/', '=']).next().unwrap().parse().unwrap_or(0);
            let (status, answer) = match words[0] {
                _ if !head.contains(&"Authorization: Bearer token".into()) || words[1] == "/user" => {
                    (403, json!({}))
                }
                _ if text.as_str().is_some_and(|text| text.chars().count() > 65_536) => (422, json!({})),
                "GET" => (200, comments.iter().skip((last - 1) * 100).take(100).cloned().collect()),
                "PATCH" => (200, std::mem::replace(&mut comments[last]["body"], text)),
                _ => {
                    let id = comments.len();
                    comments.push(json!({"id": id, "body": text, "user": {"type": "Bot"}}));
                    (201, json!({}))
                }
            };
            write!(stream, "HTTP/1.0 {status} -\r\n\r\n{answer}").unwrap();
        }
    });
    (url, comments)
}

/// A release whose program runs the binary under test.
fn release_server() -> ChartServer {
    let script = format!("#!/bin/sh\nexec '{}' \"$@\"\n", env!("CARGO_BIN_EXE_chartproof"));
    let (mut tar, mut header) = (tar::Builder::new(Vec::new()), tar::Header::new_gnu());
    header.set_size(script.len() as u64);
    tar.append_data(&mut header, format!("{NAME}/chartproof"), script.as_bytes()).unwrap();
    let (archive, server) = (gzip(&tar.into_inner().unwrap()), ChartServer::start());
    let sums = format!("{}  {NAME}.tar.gz\n", hex(&archive));
    server.put("/acme/chartproof/releases/download/v9.9.9/SHA256SUMS", Reply::ok(sums));
    server.put(&format!("/acme/chartproof/releases/download/v9.9.9/{NAME}.tar.gz"), Reply::ok(archive));
    server
}

/// A pull request that changes one of 150 releases, in a shallow clone of its branch.
struct PullRequest {
    api: String,
    comments: Arc<Mutex<Vec<Value>>>,
    releases: ChartServer,
    origin: Sandbox,
    checkout: Sandbox,
    runner: Sandbox,
    base: String,
}

fn fleet(value: &str) -> String {
    (0..150).map(|at| helm_release(&format!("shop-{at}"), &format!("values: {{a: {value}{at}}}"))).collect()
}

impl PullRequest {
    fn open() -> Self {
        let origin = repository("from: [{flux: cluster}]");
        origin.write("cluster/a.yaml", fleet("old"));
        commit(&origin);
        let base = git(&origin, "rev-parse HEAD").trim().to_owned();
        git(&origin, "checkout -qb work");
        edit(&origin, "cluster/a.yaml", "old7}", "new7}");
        commit(&origin);
        let head = git(&origin, "rev-parse HEAD");

        let checkout = Sandbox::new();
        git(&checkout, &format!("clone -q --depth 1 file://{} .", origin.path().display()));
        let runner = Sandbox::new();
        let event =
            json!({"pull_request": {"number": 7, "base": {"sha": base}, "head": {"sha": head.trim()}}});
        runner.write("event.json", event.to_string());
        let (api, comments) = comments_server();
        PullRequest { api, comments, releases: release_server(), origin, checkout, runner, base }
    }

    /// Runs the action with its default inputs, but for the variables in `more`.
    fn run(&self, more: &[(&str, &str)]) -> Ran {
        let action = std::fs::read(concat!(env!("CARGO_MANIFEST_DIR"), "/../action.yml")).unwrap();
        let action = chartproof_gocompat::yaml::read(&action).unwrap();
        let usual = action.at(&["inputs", "checks", "default"]).unwrap().as_str().unwrap();
        let script = concat!(env!("CARGO_MANIFEST_DIR"), "/../scripts/action");
        let mut command = programs::command("python3".into(), &self.checkout, &[script]);
        for (name, file) in
            [("GITHUB_EVENT_PATH", "event.json"), ("GITHUB_STEP_SUMMARY", "summary"), ("RUNNER_TEMP", "temp")]
        {
            command.env(name, self.runner.path().join(file));
        }
        command.envs([
            ("RUNNER_OS", "Linux"),
            ("RUNNER_ARCH", "X64"),
            ("GITHUB_SERVER_URL", &self.releases.url),
            ("GITHUB_API_URL", &self.api),
            ("GITHUB_EVENT_NAME", "pull_request"),
            ("GITHUB_REPOSITORY", "acme/fleet"),
            ("ACTION_REPOSITORY", "acme/chartproof"),
            ("ACTION_MATRIX", "null"),
            ("INPUT_VERSION", "9.9.9"),
            ("INPUT_CHECKS", usual),
            ("INPUT_COMMENT", "true"),
            ("INPUT_TOKEN", "token"),
        ]);
        Ran::of(command.envs(more.iter().copied()), b"")
    }

    /// The texts of the comments that the action wrote, the oldest first.
    fn ours(&self) -> Vec<String> {
        let comments = self.comments.lock().unwrap();
        let ours = comments.iter().filter(|comment| comment["user"]["type"] == "Bot");
        ours.map(|comment| comment["body"].as_str().unwrap().to_owned()).collect()
    }

    fn only_comment(&self) -> String {
        let mut ours = self.ours();
        assert_eq!(ours.len(), 1, "{ours:?}");
        ours.remove(0)
    }
}

#[test]
fn the_action_installs_checks_annotates_and_keeps_one_comment() {
    let pull = PullRequest::open();
    pull.comments.lock().unwrap().extend(
        (0..120).map(|id| json!({"id": id, "body": "hello", "user": {"type": "User", "login": "someone"}})),
    );
    let log = pull.run(&[]).exits(0);
    assert!(log.contains("::warning ") && log.contains("new7"), "{log}");
    assert!(pull.only_comment().contains("new7") && pull.runner.read("summary").contains("new7"));

    // Someone else's copy of the comment is not ours to edit.
    let copy = pull.only_comment();
    pull.comments.lock().unwrap()[3]["body"] = copy.into();
    assert!(pull.run(&[("INPUT_SHA256", "00")]).exits(2).contains("::error::the digest of"));
    assert!(pull.only_comment().contains("nothing was checked"));

    assert!(pull.run(&[("INPUT_TOKEN", "a fork's")]).exits(0).contains("::warning::no comment"));
    pull.run(&[("INPUT_CHECKS", "validate --project absent.yaml")]).exits(2);
    assert!(pull.ours()[1].contains("absent.yaml"));
}

#[test]
fn the_actions_comment_stays_within_the_limit() {
    let pull = PullRequest::open();
    pull.checkout.write("cluster/a.yaml", fleet(&"long".repeat(40)));
    pull.run(&[("INPUT_CHECKS", &"diff --base {base}\n".repeat(4))]).exits(1);
    let body = pull.only_comment();
    assert!(body.contains("cut short"), "{body}");
    assert_eq!(body.matches("<details").count(), body.matches("</details>").count(), "{body}");
}

#[test]
fn the_action_keeps_a_comment_for_each_job_of_a_matrix() {
    let pull = PullRequest::open();
    pull.run(&[("ACTION_MATRIX", r#"{"stage": "production"}"#)]).exits(0);
    edit(&pull.checkout, "cluster/a.yaml", "new7}", "old7}");
    for _ in 0..2 {
        pull.run(&[("ACTION_MATRIX", r#"{"stage": "staging"}"#)]).exits(0);
    }
    let [production, staging] = &pull.ours()[..] else { panic!("{:?}", pull.ours()) };
    assert!(production.contains("stage: production") && production.contains("new7"), "{production}");
    assert!(staging.contains("stage: staging") && !staging.contains("new7"), "{staging}");
}

#[test]
fn the_action_does_not_take_the_base_for_the_pull_request() {
    let pull = PullRequest::open();
    let target = ("GITHUB_EVENT_NAME", "pull_request_target");
    pull.run(&[target]).exits(0);
    assert!(pull.only_comment().contains("new7"));

    git(&pull.checkout, &format!("checkout -q {}", pull.base));
    for variables in [&[target][..], &[target, ("INPUT_CHECKS", "validate")], &[]] {
        assert!(pull.run(variables).exits(2).contains("does not hold this pull request's commit"));
    }

    // The branch has moved on since the event.
    git(&pull.origin, &format!("checkout -qb later {}", pull.base));
    pull.origin.write("README.md", "more");
    commit(&pull.origin);
    git(&pull.checkout, "fetch -q origin later");
    git(&pull.checkout, "checkout -q FETCH_HEAD");
    pull.run(&[target]).exits(2);
    assert!(pull.ours()[0].contains("nothing was checked"));
}

#[test]
fn the_action_checks_a_plan() {
    let pull = PullRequest::open();
    pull.checkout.write("vault/Chart.yaml", "{apiVersion: v2, name: vault, version: 1.0.0}");
    pull.checkout.write(
        "vault/templates/a.yaml",
        "{apiVersion: v1, kind: ConfigMap, metadata: {name: a}, immutable: true, data: {a: {{ .Values.a }} }}",
    );
    let release = |value| json!({"name": "a", "chart": "./vault", "version": "1.0.0", "values": [format!("a: {value}")]});
    let change = json!({"actions": ["update"], "before": release("one"), "after": release("two")});
    let resource =
        json!({"address": "helm_release.a", "mode": "managed", "type": "helm_release", "change": change});
    pull.checkout
        .write("my plan.json", json!({"format_version": "1.2", "resource_changes": [resource]}).to_string());
    let plan = ("INPUT_PLAN", "my plan.json");
    assert!(pull.run(&[plan]).exits(1).contains("title=blocked ConfigMap"));
    assert!(pull.only_comment().contains("the upgrade fails"));
    assert!(pull.run(&[plan, ("INPUT_CHECKS", "validate")]).exits(2).contains("`plan` takes the place"));
}

#[test]
fn the_action_runs_unit_tests_and_keeps_what_they_print_out_of_the_comment() {
    let pull = PullRequest::open();
    let secret = |word: &str| format!("{{apiVersion: v1, kind: Secret, stringData: {{word: {word}}}}}");
    pull.checkout.write("vault/Chart.yaml", "{apiVersion: v2, name: vault, version: 1.0.0}");
    pull.checkout.write("vault/templates/secret.yaml", secret("open"));
    pull.checkout.write(
        "vault/tests/secret_test.yaml",
        "tests:\n- it: has the word\n  asserts:\n  - equal: {path: stringData.word, value: open}\n",
    );
    let checks = [("INPUT_CHECKS", "unittest vault")];
    pull.run(&checks).exits(0);
    assert!(pull.only_comment().contains("1 passed"));

    pull.checkout.write("vault/templates/secret.yaml", secret("sesame"));
    let log = pull.run(&checks).exits(1);
    assert!(log.contains("::error file=vault/tests/secret_test.yaml,line=4::equal: "), "{log}");
    let comment = pull.only_comment();
    assert!(comment.contains("has the word") && !comment.contains("sesame"), "{comment}");

    pull.run(&[("INPUT_CHECKS", "unittest --no-such-flag vault")]).exits(2);
}
