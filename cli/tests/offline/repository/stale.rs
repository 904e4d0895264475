//! Versions that are published again, and servers that cannot say whether they were.

use super::shop;
use crate::chart_server::{ChartServer, Reply, chart, packaged, printed};
use crate::run::Sandbox;

const STALE: &str = "what is cached from there is used, and may be stale";

fn is_conditional(server: &ChartServer) -> Vec<bool> {
    server.requests().iter().map(|request| !request.header("if-none-match").is_empty()).collect()
}

#[test]
fn a_version_that_is_published_again_shows_at_once_however_it_is_named() {
    let (sandbox, server, undigested) = (Sandbox::new(), ChartServer::start(), ChartServer::start());
    let url = format!("{}/shop-1.0.0.tgz", server.url);
    undigested.put(
        "/index.yaml",
        Reply::ok("{apiVersion: v1, entries: {shop: [{version: 1.0.0, urls: [a.tgz]}]}}"),
    );
    for mark in ["old", "new"] {
        server.publish("shop", "1.0.0", &chart("shop", "1.0.0", mark));
        undigested.put("/a.tgz", Reply::ok(chart("shop", "1.0.0", &format!("{mark}er"))));
        for _ in 0..2 {
            server.requests();
            undigested.requests();
            let runs = [
                (shop(&sandbox, &server, &["--version=1.0.0"]), ""),
                (sandbox.run(&["template", &url]), ""),
                (shop(&sandbox, &undigested, &["--version=1.0.0"]), "er"),
            ];
            for (ran, end) in runs {
                assert_eq!(printed(&ran.exits(0)), [format!("shop 1.0.0 {mark}{end}")]);
            }
        }
        assert_eq!([is_conditional(&server), is_conditional(&undigested)], [[true; 2]; 2]);
    }
}

#[test]
fn the_cache_stands_in_only_for_a_server_that_does_not_answer() {
    let (sandbox, server) = (Sandbox::new(), ChartServer::with_shop(&["1.0.0"]));
    let render = |flags: &[&str]| shop(&sandbox, &server, &[&["--version=1.0.0"], flags].concat());
    let expected = render(&[]).exits(0);
    server.require_login();
    let ran = render(&[]);
    assert!(ran.err.contains("wants credentials") && ran.err.contains(STALE), "{}", ran.err);
    assert_eq!(ran.exits(0), expected);
    render(&["--refresh"]).fails(1, "wants credentials");
    render(&["--username=me", "--password=wrong"]).fails(1, "refused the credentials");

    server.filter(|request| {
        request.path().ends_with(".tgz").then(|| Reply::status(503).header("Retry-After", "0"))
    });
    server.publish("shop", "1.0.0", &chart("shop", "1.0.0", "again"));
    render(&[]).fails(1, "503");
    server.put("/index.yaml", Reply::ok("{apiVersion: v1, entries: {shop: [{version: 2.0.0}]}}"));
    render(&[]).fails(1, "has no version 1.0.0");
}

#[test]
fn a_project_asks_a_server_once_sees_a_new_chart_and_outlasts_an_outage() {
    let (sandbox, server) = (Sandbox::new(), ChartServer::start());
    let publish = |name: &str, mark: &str| {
        sandbox.write("src/Chart.yaml", format!("{{apiVersion: v2, name: {name}, version: 1.0.0}}"));
        let object =
            format!("{{apiVersion: v1, kind: ConfigMap, metadata: {{name: a}}, data: {{a: {mark}}}}}");
        sandbox.write("src/templates/a.yaml", object);
        server.publish(name, "1.0.0", &packaged(sandbox.path().join("src").to_str().unwrap(), name));
    };
    let mut project = "version: 1\nreleases:\n".to_owned();
    for name in ["a", "b", "c", "d"] {
        publish(name, "old");
        for copy in 1..=2 {
            project +=
                &format!("- {{name: {name}{copy}, chart: {name}, repo: '{}', version: 1.0.0}}\n", server.url);
        }
    }
    sandbox.write("chartproof.yaml", project);
    sandbox.run(&["test", "--update"]).exits(0);
    sandbox.run(&["test"]).exits(0);
    server.requests();
    sandbox.run(&["test"]).exits(0);
    assert_eq!(is_conditional(&server), [true]);

    server.filter(|_| Some(Reply::status(503).header("Retry-After", "0")));
    let ran = sandbox.run(&["test"]);
    assert_eq!((ran.code, ran.err.matches(STALE).count()), (0, 1), "{ran:?}");
    assert_eq!(server.paths(), ["/index.yaml"; 4]);

    server.filter(|_| None);
    publish("c", "new");
    assert!(sandbox.run(&["test"]).exits(1).contains("new"));
    assert_eq!(server.paths(), ["/index.yaml", "/c-1.0.0.tgz"]);
}
