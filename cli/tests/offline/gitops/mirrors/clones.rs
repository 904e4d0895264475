//! Sources that are other git repositories, on a server of the test's own.

use serde_json::json;

use crate::chart_server::{ChartServer, basic};
use crate::gitops::repository::*;
use crate::run::Sandbox;

/// A repository with `probe` in versions 1.0.0 and 1.1.0, both tagged, and 2.0.0 on its branch.
fn serve(needs_login: bool) -> (Sandbox, ChartServer) {
    let origin = repository("");
    for version in ["1.0.0", "1.1.0"] {
        write_probe(&origin, "probe", "probe", version);
        commit(&origin);
        git(&origin, &format!("tag -a -m release v{version}"));
    }
    write_probe(&origin, "probe", "probe", "2.0.0");
    commit(&origin);
    let server = serve_git(&origin, needs_login);
    (origin, server)
}

fn user_of(address: &str, revision: &str) -> Sandbox {
    let sandbox = repository("from: [{argocd: app.yaml}]");
    let source = format!("source: {{repoURL: {address:?}, path: probe, targetRevision: {revision:?}}}");
    sandbox.write("app.yaml", application("shop", &source));
    sandbox
}

#[test]
fn a_branch_a_tag_a_range_and_a_commit_are_fetched_and_then_cached() {
    let (origin, server) = serve(false);
    let first = git(&origin, "rev-parse main~2");
    for (revision, version) in
        [("main", "2.0.0"), ("v1.0.0", "1.0.0"), ("1.x", "1.1.0"), (first.trim(), "1.0.0")]
    {
        let sandbox = user_of(&format!("{}/charts.git", server.url), revision);
        sandbox.run(&["render", "--offline"]).fails(1, "not in the cache");
        assert_eq!(seen(&sandbox), json!([["web", "shop", version, {}]]));
        server.requests();
        assert_eq!(seen_in(&sandbox.run(&["render", "--offline"]).exits(0))[0][2], version);
        assert!(server.requests().is_empty());
    }
}

#[test]
fn another_revision_is_a_change_that_shows() {
    let (_origin, server) = serve(false);
    let sandbox = user_of(&format!("{}/charts.git", server.url), "v1.0.0");
    commit(&sandbox);
    edit(&sandbox, "app.yaml", "v1.0.0", "v1.1.0");
    let report = sandbox.run(&["diff", "--base", "main", "-o", "json"]).exits(1);
    assert_eq!(findings(&report), json!([["shop", "changed"]]));
}

#[test]
fn logins_go_only_to_an_address_that_mirrors_names() {
    let (_origin, server) = serve(true);
    let address = format!("{}/charts.git", server.url);
    let sandbox = user_of(&address, "main");
    let password = crate::chart_server::PASSWORD;
    sandbox.write(".gitconfig", format!("[http]\nextraHeader = Authorization: {}\n", basic()));
    sandbox.write(".netrc", format!("machine 127.0.0.1 login me password {password}\n"));
    sandbox.run(&["render"]).fails(1, "mirrors");
    let requests = server.requests();
    assert!(!requests.is_empty() && requests.iter().all(|it| it.header("authorization").is_empty()));

    edit(&sandbox, "chartproof.yaml", "from:", &format!("mirrors: {{{address:?}: {address:?}}}\nfrom:"));
    assert_eq!(seen(&sandbox)[0][2], "2.0.0");
}

#[test]
fn a_repository_of_this_machine_is_not_fetched() {
    let (origin, _server) = serve(false);
    let path = origin.path().display().to_string();
    for address in [format!("file://{path}"), path] {
        user_of(&address, "main").run(&["render"]).fails(1, "no address of a git server");
    }
}
