//! What hosted OCI registries do and the real one of our tests does not: tokens, pages and redirects.

use serde_json::{Value, json};

use crate::chart_server::{ChartServer, PASSWORD, Reply, basic, chart, files_under, hex, packaged, printed};
use crate::gitops::repository::{helm_release, repository, write_probe};
use crate::run::{Ran, Sandbox};

const LOGINS: &str = ".config/helm/registry/config.json";

/// Serves a manifest under a tag and under its digest, which it returns.
fn put_manifest(server: &ChartServer, tag: &str, manifest: &Value) -> String {
    let digest = format!("sha256:{}", hex(manifest.to_string().as_bytes()));
    for name in [tag, &digest] {
        let reply = Reply::ok(manifest.to_string()).header("Docker-Content-Digest", &digest);
        server.put(&format!("/v2/a/shop/manifests/{name}"), reply);
    }
    digest
}

/// Returns the path of the chart's layer.
fn push(server: &ChartServer, tag: &str, archive: &[u8]) -> String {
    let digest = format!("sha256:{}", hex(archive));
    let layer = json!({"mediaType": "application/vnd.cncf.helm.chart.content.v1.tar+gzip", "digest": digest});
    put_manifest(server, tag, &json!({"layers": [layer]}));
    let path = format!("/v2/a/shop/blobs/{digest}");
    server.put(&path, Reply::ok(archive));
    path
}

/// A registry with `shop` 1.0.0, which takes tokens that it gives for a password or a refresh token.
fn with_tokens() -> ChartServer {
    let server = ChartServer::start();
    push(&server, "1.0.0", &chart("shop", "1.0.0", ""));
    server.put("/v2/", Reply::ok("{}"));
    let challenge =
        format!(r#"Bearer realm="{}/token",service="s",scope="repository:a/shop:pull""#, server.url);
    server.filter(move |request| match (request.target.as_str(), request.header("authorization")) {
        ("/token?service=s&scope=repository%3Aa%2Fshop%3Apull", login) if login == basic() => {
            Some(Reply::ok(r#"{"token": "granted"}"#))
        }
        ("/token", _) if request.body.contains("refresh_token=lasting") => {
            Some(Reply::ok(r#"{"access_token": "granted"}"#))
        }
        (_, "Bearer granted") => None,
        _ => Some(Reply::status(401).header("WWW-Authenticate", &challenge)),
    });
    server
}

fn shop(sandbox: &Sandbox, server: &ChartServer, flags: &[&str]) -> Ran {
    sandbox.run(&[&["template", &format!("oci://{}/a/shop", server.host), "--plain-http"], flags].concat())
}

#[test]
fn a_token_is_fetched_once_and_does_not_follow_a_blob_to_its_store() {
    let (sandbox, server, store) = (Sandbox::new(), with_tokens(), ChartServer::with_shop(&["1.0.0"]));
    let blob = push(&server, "1.0.0", &chart("shop", "1.0.0", ""));
    server.put(&blob, Reply::status(307).header("Location", &format!("{}/shop-1.0.0.tgz", store.url)));
    shop(&sandbox, &server, &["--version=1.0.0"]).fails(1, "wants credentials");
    shop(&sandbox, &server, &["--version=1.0.0", "--username=me", "--password=no"])
        .fails(1, "refused the credentials");
    server.requests();
    shop(&sandbox, &server, &["--version=1.0.0", "--username=me", "--password", PASSWORD]).exits(0);
    assert_eq!(server.requests().len(), 4);
    assert_eq!(store.requests()[0].header("authorization"), "");
    let cached = shop(&sandbox, &server, &["--version=1.0.0"]);
    assert!(cached.code == 0 && cached.err.contains("may be stale"), "{cached:?}");
}

#[test]
fn login_and_logout_keep_every_other_field() {
    let (sandbox, server) = (Sandbox::new(), with_tokens());
    let before = json!({"auths": {"other.invalid": {"auth": "YTpi", "email": "a@b"}}, "psFormat": "table"});
    sandbox.write(LOGINS, before.to_string());
    let login = |password| {
        sandbox.run(&["registry", "login", &server.host, "--plain-http", "-u", "me", "-p", password])
    };
    login("wrong").fails(1, "refused the credentials");
    login(PASSWORD).exits(0);
    shop(&sandbox, &server, &["--version=1.0.0"]).exits(0);
    sandbox.run(&["registry", "logout", &server.host]).exits(0);
    assert_eq!(serde_json::from_str::<Value>(&sandbox.read(LOGINS)).unwrap(), before);
}

#[test]
fn dockers_identity_token_is_traded_for_a_token() {
    let (sandbox, server) = (Sandbox::new(), with_tokens());
    sandbox.write(
        ".docker/config.json",
        json!({"auths": {&server.url: {"identitytoken": "lasting"}}}).to_string(),
    );
    shop(&sandbox, &server, &["--version=1.0.0"]).exits(0);
}

#[cfg(unix)]
#[test]
fn a_credential_helper_stores_gives_and_erases_the_login() {
    use std::os::unix::fs::PermissionsExt;
    let (sandbox, server) = (Sandbox::new(), with_tokens());
    let script = "#!/bin/sh\ncase $1 in\nstore) cat >vault ;;\nerase) rm vault ;;\n\
        get) cat vault || { echo credentials not found in native keychain; exit 1; } ;;\nesac\n";
    // A file that this process had open for writing may be busy in a child that another test just forked.
    sandbox.write("script", script);
    std::fs::set_permissions(sandbox.path().join("script"), PermissionsExt::from_mode(0o755)).unwrap();
    let mut copy = std::process::Command::new("cp");
    Ran::of(copy.args(["script", "docker-credential-vault"]).current_dir(sandbox.path()), b"").exits(0);
    sandbox
        .write(LOGINS, json!({"credHelpers": {&server.host: "vault"}, "credsStore": "absent"}).to_string());
    let path = format!("{}:{}", sandbox.path().display(), std::env::var("PATH").unwrap());
    let run = |args: &[&str]| Ran::of(sandbox.command(args).env("PATH", &path), PASSWORD.as_bytes());
    let pull = ["pull", &format!("oci://{}/a/shop:1.0.0", server.host), "--plain-http", "--refresh"];

    run(&["registry", "login", &server.host, "--plain-http", "-u", "me", "--password-stdin"]).exits(0);
    assert!(sandbox.read("vault").contains(PASSWORD) && !sandbox.read(LOGINS).contains("auth"));
    run(&pull).exits(0);
    sandbox.run(&pull).fails(1, "`docker-credential-vault get` failed");
    run(&["registry", "logout", &server.host]).exits(0);
    run(&pull).fails(1, "wants credentials");
}

#[test]
fn a_range_reads_every_page_of_tags() {
    let (sandbox, server) = (Sandbox::new(), ChartServer::start());
    push(&server, "1.2.0_b", &chart("shop", "1.2.0+b", ""));
    server.filter(|request| match request.target.as_str() {
        "/v2/a/shop/tags/list" => Some(
            Reply::ok(r#"{"tags": ["1.0.0", "latest"]}"#)
                .header("Link", r#"</v2/a/shop/tags/list?last=x>; rel="next""#),
        ),
        "/v2/a/shop/tags/list?last=x" => Some(Reply::ok(r#"{"tags": ["1.2.0_b", "2.0.0"]}"#)),
        _ => None,
    });
    assert_eq!(printed(&shop(&sandbox, &server, &["--version=^1"]).exits(0)), ["shop 1.2.0+b"]);
    assert_eq!(printed(&shop(&sandbox, &server, &["--version=^1", "--offline"]).exits(0)), ["shop 1.2.0+b"]);
    shop(&sandbox, &server, &["--version=1.1.0"]).fails(1, "2.0.0, 1.2.0+b, 1.0.0");
}

#[test]
fn flux_takes_the_highest_tag_that_its_filter_lets_through() {
    let server = ChartServer::start();
    let sandbox = repository("from: [{flux: cluster}]");
    for tag in ["1.0.0", "1.1.0-rc.1", "v1.2.0"] {
        write_probe(&sandbox, "shop", "shop", tag);
        push(&server, tag, &packaged(sandbox.path().join("shop").to_str().unwrap(), "shop"));
    }
    server.put("/v2/a/shop/tags/list", Reply::ok(r#"{"tags": ["1.0.0", "1.1.0-rc.1", "v1.2.0"]}"#));
    let cases = [("", "1.2.0+"), ("-rc", "1.1.0-rc.1+"), ("^1.0", "1.0.0+")];
    for (flags, (filter, chosen)) in
        [&[][..], &["--offline"]].into_iter().flat_map(|it| cases.map(|case| (it, case)))
    {
        let source = format!(
            "apiVersion: source.toolkit.fluxcd.io/v1\nkind: OCIRepository\nmetadata: {{name: s, namespace: web}}\n\
             spec: {{url: 'oci://{}/a/shop', insecure: true, ref: {{semver: '>=1.0.0-0', semverFilter: '{filter}'}}}}\n",
            server.host
        );
        sandbox.write(
            "cluster/a.yaml",
            source + &helm_release("shop", "chartRef: {kind: OCIRepository, name: s}"),
        );
        let manifest = sandbox.run(&[&["render"], flags].concat()).exits(0);
        assert!(manifest.contains(chosen), "{manifest}");
    }
}

#[test]
fn a_moved_tag_shows_at_once_and_a_digest_asks_nothing() {
    let (sandbox, server) = (Sandbox::new(), ChartServer::start());
    let methods = || server.requests().into_iter().map(|request| request.method).collect::<Vec<_>>();
    for (tag, mark) in [("1.0.0", "old"), ("1.0.0", "new"), ("latest", "old"), ("latest", "new")] {
        push(&server, tag, &chart("shop", "1.0.0", mark));
        for _ in 0..2 {
            methods();
            assert_eq!(
                printed(&shop(&sandbox, &server, &["--version", tag]).exits(0)),
                [format!("shop 1.0.0 {mark}")]
            );
        }
        assert_eq!(methods(), ["HEAD"]);
    }
    let pull =
        |name: &str| sandbox.run(&["pull", &format!("oci://{}/a/shop{name}", server.host), "--plain-http"]);
    let said = pull(":latest");
    let said = format!("{}{}", said.out, said.err);
    let pinned = format!("@{}", said.lines().find_map(|line| line.strip_prefix("Digest: ")).unwrap());
    pull(&pinned).exits(0);
    methods();
    pull(&pinned).exits(0);
    assert_eq!(methods(), [""; 0]);
}

#[test]
fn what_is_not_the_promised_chart_is_refused_and_not_cached() {
    let (sandbox, server) = (Sandbox::new(), ChartServer::start());
    server.put(
        &push(&server, "1.0.0", &chart("shop", "1.0.0", "")),
        Reply::ok(chart("shop", "1.0.0", "other")),
    );
    shop(&sandbox, &server, &["--version=1.0.0"]).fails(1, "has the wrong digest");
    server.put("/v2/a/shop/manifests/2.0.0", Reply::ok(r#"{"layers": []}"#));
    shop(&sandbox, &server, &["--version=2.0.0"]).fails(1, "is not a chart");
    let digest = format!("sha256:{}", hex(b"something else"));
    push(&server, &digest, &chart("shop", "1.0.0", ""));
    let pinned = format!("oci://{}/a/shop@{digest}", server.host);
    sandbox.run(&["template", &pinned, "--plain-http"]).fails(1, "has the wrong digest");
    sandbox.run(&["template", &pinned]).fails(1, "--plain-http");
    assert_eq!(files_under(sandbox.path()).len(), 0);
}
