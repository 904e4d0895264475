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

#[test]
fn the_action_installs_checks_and_keeps_one_comment_within_the_limit() {
    let ((api, comments), releases) = (comments_server(), release_server());
    let (origin, checkout, runner) = (repository("from: [{flux: cluster}]"), Sandbox::new(), Sandbox::new());
    let fleet = |value: &str| {
        (0..150)
            .map(|at| helm_release(&format!("shop-{at}"), &format!("values: {{a: {value}{at}}}")))
            .collect::<String>()
    };
    origin.write("cluster/a.yaml", fleet("old"));
    commit(&origin);
    let base = git(&origin, "rev-parse HEAD");
    git(&origin, "checkout -qb work");
    edit(&origin, "cluster/a.yaml", "old7}", "new7}");
    commit(&origin);
    git(&checkout, &format!("clone -q --depth 1 file://{} .", origin.path().display()));
    runner.write(
        "event.json",
        json!({"pull_request": {"number": 7, "base": {"sha": base.trim()}}}).to_string(),
    );

    let action = std::fs::read(concat!(env!("CARGO_MANIFEST_DIR"), "/../action.yml")).unwrap();
    let action = chartproof_gocompat::yaml::read(&action).unwrap();
    let usual = action.at(&["inputs", "checks", "default"]).unwrap().as_str().unwrap();
    let run = |more: &[(&str, &str)]| {
        let mut command = programs::command(
            "python3".into(),
            &checkout,
            &[concat!(env!("CARGO_MANIFEST_DIR"), "/../scripts/action")],
        );
        for (name, file) in
            [("GITHUB_EVENT_PATH", "event.json"), ("GITHUB_STEP_SUMMARY", "summary"), ("RUNNER_TEMP", "temp")]
        {
            command.env(name, runner.path().join(file));
        }
        command.envs([
            ("RUNNER_OS", "Linux"),
            ("RUNNER_ARCH", "X64"),
            ("GITHUB_SERVER_URL", &releases.url),
            ("GITHUB_API_URL", &api),
        ]);
        command.envs([
            ("ACTION_REPOSITORY", "acme/chartproof"),
            ("GITHUB_REPOSITORY", "acme/fleet"),
            ("INPUT_VERSION", "9.9.9"),
        ]);
        command.envs([("INPUT_CHECKS", usual), ("INPUT_COMMENT", "true"), ("INPUT_TOKEN", "token")]);
        Ran::of(command.envs(more.iter().copied()), b"")
    };
    let latest = || {
        let comments = comments.lock().unwrap();
        assert_eq!(comments.iter().filter(|it| it["user"]["type"] == "Bot").count(), 1);
        comments.last().unwrap()["body"].as_str().unwrap().to_owned()
    };
    comments.lock().unwrap().extend(
        (0..120).map(|id| json!({"id": id, "body": "hello", "user": {"type": "User", "login": "someone"}})),
    );
    run(&[]).exits(0);
    assert!(latest().contains("new7") && runner.read("summary").contains("new7"), "{}", latest());

    // Someone else's copy of the comment is not ours to edit.
    let copy = latest();
    comments.lock().unwrap()[3]["body"] = copy.into();
    checkout.write("cluster/a.yaml", fleet(&"long".repeat(40)));
    run(&[("INPUT_CHECKS", &"diff --base {base}\n".repeat(4))]).exits(1);
    let body = latest();
    assert!(
        body.contains("cut short") && body.matches("<details").count() == body.matches("</details>").count(),
        "{body}"
    );

    assert!(run(&[("INPUT_SHA256", "00")]).exits(2).contains("::error::the digest of"));
    assert!(latest().contains("nothing was checked"));
    run(&[("INPUT_CHECKS", "validate --project absent.yaml")]).exits(2);
    assert!(latest().contains("absent.yaml"));
    assert!(run(&[("INPUT_TOKEN", "a fork's")]).exits(0).contains("::warning::no comment"));
}
