//! `dependency`, `--dependency-update`, and dependencies that are resolved in memory.

use std::sync::{Condvar, Mutex};
use std::time::Duration;

use crate::chart_server::{ChartServer, Reply, chart, files_under, printed};
use crate::run::Sandbox;

/// A chart that depends on a range of `shop`, on one version of `db` and on a folder.
fn parent(server: &ChartServer) -> Sandbox {
    server.publish("db", "2.0.0", &chart("db", "2.0.0", ""));
    let (sandbox, url) = (Sandbox::new(), &server.url);
    let dependencies = format!(
        "- {{name: shop, version: ^1, repository: '{url}'}}\n- {{name: db, version: 2.0.0, repository: '{url}'}}\n\
         - {{name: near, version: '*', repository: 'file://../near'}}\n"
    );
    sandbox.write(
        "demo/Chart.yaml",
        format!("apiVersion: v2\nname: demo\nversion: 0.1.0\ndependencies:\n{dependencies}"),
    );
    sandbox.write("near/Chart.yaml", "apiVersion: v2\nname: near\nversion: 0.3.0\n");
    sandbox.write("near/templates/a.yaml", "is: near");
    sandbox
}

fn archives(sandbox: &Sandbox) -> Vec<String> {
    let files = files_under(&sandbox.path().join("demo/charts"));
    files.iter().map(|file| file.file_name().unwrap().to_str().unwrap().to_owned()).collect()
}

#[test]
fn build_follows_the_lock_and_update_moves_it() {
    let server = ChartServer::with_shop(&["1.0.0"]);
    let sandbox = parent(&server);
    assert_eq!(sandbox.run(&["dependency", "list", "demo"]).exits(0).matches("missing").count(), 3);
    sandbox.run(&["dependency", "build", "demo"]).exits(0);
    assert_eq!(server.requests().len(), 3);
    assert_eq!(sandbox.run(&["dependency", "list", "demo"]).exits(0).matches("\tok").count(), 3);

    server.publish("shop", "1.1.0", &chart("shop", "1.1.0", ""));
    sandbox.run(&["cache", "clean"]).exits(0);
    sandbox.run(&["dependency", "build", "demo"]).exits(0);
    assert_eq!(server.paths(), ["/index.yaml"]);
    assert_eq!(archives(&sandbox), ["db-2.0.0.tgz", "near-0.3.0.tgz", "shop-1.0.0.tgz"]);

    sandbox.run(&["dependency", "update", "demo"]).exits(0);
    assert_eq!(server.paths(), ["/index.yaml", "/shop-1.1.0.tgz"]);
    assert_eq!(archives(&sandbox), ["db-2.0.0.tgz", "near-0.3.0.tgz", "shop-1.1.0.tgz"]);
    let lock = sandbox.read("demo/Chart.lock");
    sandbox.run(&["dependency", "update", "demo"]).exits(0);
    assert_eq!(sandbox.read("demo/Chart.lock"), lock);
}

#[test]
fn a_stale_lock_or_a_failed_download_changes_nothing() {
    let server = ChartServer::with_shop(&["1.0.0"]);
    let sandbox = parent(&server);
    sandbox.run(&["dependency", "update", "demo"]).exits(0);
    let before = (archives(&sandbox), sandbox.read("demo/Chart.lock"));
    server.publish("shop", "1.1.0", &chart("shop", "1.1.0", ""));
    sandbox.write("demo/Chart.yaml", sandbox.read("demo/Chart.yaml").replace("2.0.0", "2.0.1"));
    sandbox.run(&["dependency", "build", "demo"]).fails(1, "Chart.lock is out of sync with Chart.yaml");
    sandbox.run(&["dependency", "update", "demo"]).fails(1, "has no version 2.0.1");
    assert_eq!((archives(&sandbox), sandbox.read("demo/Chart.lock")), before);
}

#[test]
fn an_archive_in_place_from_another_repository_is_replaced() {
    let (server, fork) = (ChartServer::with_shop(&["1.0.0"]), ChartServer::with_shop(&["1.0.0"]));
    let sandbox = parent(&server);
    sandbox.run(&["dependency", "update", "demo"]).exits(0);
    fork.publish("db", "2.0.0", &chart("db", "2.0.0", "forked"));
    sandbox.write("demo/Chart.yaml", sandbox.read("demo/Chart.yaml").replace(&server.url, &fork.url));
    sandbox.run(&["dependency", "update", "demo"]).exits(0);
    assert_eq!(printed(&sandbox.run(&["template", "demo"]).exits(0))[0], "db 2.0.0 forked");
}

#[test]
fn an_archive_in_place_stands_in_for_its_server_until_it_is_published_again() {
    let server = ChartServer::with_shop(&["1.0.0"]);
    let sandbox = parent(&server);
    sandbox.run(&["dependency", "update", "demo"]).exits(0);
    sandbox.run(&["cache", "clean"]).exits(0);
    server.publish("db", "2.0.0", &chart("db", "2.0.0", "again"));
    server.filter(|_| Some(Reply::status(503).header("Retry-After", "0")));
    let ran = sandbox.run(&["dependency", "build", "demo"]);
    assert!(ran.code == 0 && ran.err.contains("may be stale"), "{ran:?}");
    server.filter(|_| None);
    sandbox.run(&["dependency", "build", "demo"]).exits(0);
    assert_eq!(printed(&sandbox.run(&["template", "demo"]).exits(0))[0], "db 2.0.0 again");
}

#[test]
fn downloads_run_at_once() {
    let server = ChartServer::with_shop(&["1.0.0"]);
    let sandbox = parent(&server);
    let (waiting, arrived) = (Mutex::new(0), Condvar::new());
    server.filter(move |request| {
        let mut count = request.path().ends_with(".tgz").then(|| waiting.lock().unwrap())?;
        *count += 1;
        arrived.notify_all();
        let (_count, wait) =
            arrived.wait_timeout_while(count, Duration::from_secs(60), |count| *count < 2).unwrap();
        wait.timed_out().then(|| Reply::status(400))
    });
    let manifest = sandbox.run(&["template", "demo", "--dependency-update"]).exits(0);
    assert_eq!(printed(&manifest), ["db 2.0.0", "near", "shop 1.0.0"]);
    assert_eq!(archives(&sandbox).len(), 3);
}

#[test]
fn compare_path_resolves_a_fresh_clone_by_its_lock_and_leaves_it_untouched() {
    let server = ChartServer::with_shop(&["1.0.0"]);
    let sandbox = parent(&server);
    sandbox.run(&["dependency", "update", "demo"]).exits(0);
    ["Chart.yaml", "Chart.lock"]
        .iter()
        .for_each(|name| sandbox.write(&format!("clone/{name}"), sandbox.read(&format!("demo/{name}"))));
    server.publish("shop", "1.1.0", &chart("shop", "1.1.0", ""));
    sandbox.run(&["cache", "clean"]).exits(0);
    server.requests();
    let report =
        sandbox.run(&["compare", "demo", "--path", "clone", "-o", "json", "--fail-on", "none"]).exits(0);
    let report: serde_json::Value = serde_json::from_str(&report).unwrap();
    assert_eq!(report["sides"][2]["name"], "path:template");
    assert_eq!(report["sides"][2]["digest"], report["sides"][0]["digest"]);
    assert!(server.paths().contains(&"/shop-1.0.0.tgz".to_owned()));
    assert_eq!(files_under(&sandbox.path().join("clone")).len(), 2);
}
