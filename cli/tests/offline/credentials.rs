//! Where a login goes, and where it never shows.

use crate::chart_server::{ChartServer, PASSWORD, Reply, basic, chart, files_under};
use crate::run::{Ran, Sandbox};

fn with_login(server: &ChartServer, flags: &[&str]) -> Ran {
    let args = ["template", "shop", "--repo", &server.url, "--username", "me", "--password-stdin"];
    let sandbox = Sandbox::new();
    Ran::of(&mut sandbox.command(&[&args, flags].concat()), format!("{PASSWORD}\r\n").as_bytes())
}

fn logins_seen(server: &ChartServer) -> Vec<String> {
    server.requests().iter().map(|request| request.header("authorization").to_owned()).collect()
}

#[test]
fn a_login_follows_a_redirect_only_within_its_origin() {
    let (server, other) = (ChartServer::with_shop(&["1.0.0"]), ChartServer::with_shop(&["1.0.0"]));
    server.require_login();
    server.put("/shop-1.0.0.tgz", Reply::status(307).header("Location", "/moved"));
    server.put("/moved", Reply::status(302).header("Location", &format!("{}/shop-1.0.0.tgz", other.url)));
    for flags in [&[][..], &["--pass-credentials"]] {
        with_login(&server, flags).exits(0);
        assert_eq!(logins_seen(&server), [basic(), basic(), basic()]);
        assert_eq!(logins_seen(&other), [""]);
    }
    let embedded = format!("http://me:{PASSWORD}@{}", server.host);
    Sandbox::new().run(&["template", "shop", "--repo", &embedded]).exits(0);
    assert_eq!(logins_seen(&other), [""]);
}

#[test]
fn a_login_reaches_a_host_that_the_index_names_only_when_passed() {
    let (server, other) = (ChartServer::start(), ChartServer::with_shop(&["1.0.0"]));
    server.list("shop", "1.0.0", &format!("{}/shop-1.0.0.tgz", other.url), &chart("shop", "1.0.0", ""));
    other.require_login();
    with_login(&server, &[]).fails(1, "none were sent");
    with_login(&server, &["--pass-credentials"]).exits(0);
    assert_eq!(logins_seen(&other), [String::new(), basic()]);
}

#[test]
fn standard_input_holds_a_password_or_values() {
    with_login(&ChartServer::with_shop(&["1.0.0"]), &["-f", "-"]).fails(1, "both the password and values");
}

#[test]
fn a_stored_login_serves_each_way_of_naming_the_repository() {
    let (sandbox, server) = (Sandbox::new(), ChartServer::with_shop(&["1.0.0"]));
    server.require_login();
    sandbox.run(&["repo", "add", "ours", &server.url, "--username", "me"]).fails(1, "--password-stdin");
    sandbox.run(&["repo", "add", "ours", &server.url, "--username", "me", "--password", PASSWORD]).exits(0);
    let archive = format!("{}/shop-1.0.0.tgz", server.url);
    for name in [&["ours/shop"][..], &["shop", "--repo", &server.url], &[&archive]] {
        sandbox.run(&["cache", "clean"]).exits(0);
        sandbox.run(&[&["template"], name].concat()).exits(0);
    }
    #[cfg(unix)]
    {
        use std::os::unix::fs::PermissionsExt;
        let file = sandbox.path().join(".config/helm/repositories.yaml");
        assert_eq!(file.metadata().unwrap().permissions().mode() & 0o777, 0o600);
    }
}

#[test]
fn no_message_and_no_cached_file_holds_a_credential() {
    let (sandbox, server) = (Sandbox::with_chart(&[]), ChartServer::with_shop(&["1.0.0"]));
    server.require_login();
    server.put("/gone.tgz", Reply::status(302).header("Location", &format!("/none?token={PASSWORD}")));
    let host = &server.host;
    let (good, wrong) = (format!("http://me:{PASSWORD}@{host}"), format!("http://you:{PASSWORD}@{host}"));
    let cases: [(&[&str], &str); 11] = [
        (
            &["template", "shop", "--repo", &server.url, "--username", "you", "--password", PASSWORD],
            "refused the",
        ),
        (&["template", "shop", "--repo", &wrong], "refused the credentials"),
        (&["template", "shop", "--repo", &good, "--version", "9.0.0"], "no version"),
        (&["template", "none", "--repo", &format!("{good}?token={PASSWORD}")], "no chart named"),
        (&["template", &format!("{good}/gone.tgz")], "404"),
        (&["template", &format!("{good}/index.yaml"), "--offline"], "not in the cache"),
        (&["template", "demo", "-f", &format!("{good}/none.yaml?token={PASSWORD}")], "404"),
        (&["template", "shop", "--repo", &format!("http://me:{PASSWORD}/x@{host}")], "not a usable URL"),
        (&["template", "shop", "--repo", &format!("me:{PASSWORD}@{host}")], "not a URL"),
        (&["pull", &format!("oci://me:{PASSWORD}@{host}/shop")], "not a chart's reference"),
        (&["repo", "add", "ours", &wrong], "refused the credentials"),
    ];
    let mut said: Vec<_> = cases.iter().map(|(args, words)| sandbox.run(args).fails(1, words)).collect();
    said.push(sandbox.run(&["repo", "add", "ours", &good]).exits(0));
    said.push(sandbox.run(&["repo", "list"]).exits(0));
    said.push(sandbox.run(&["compare", "shop", "--repo", &good, "-o", "json", "--fail-on", "none"]).exits(0));
    let cached = files_under(&sandbox.path().join(".cache"));
    said.extend(
        cached.iter().map(|file| String::from_utf8_lossy(&std::fs::read(file).unwrap()).into_owned()),
    );
    for text in said {
        assert!(!text.contains(PASSWORD) && !text.contains("Basic "), "{text}");
    }
}
