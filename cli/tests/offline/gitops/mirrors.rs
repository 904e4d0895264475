mod clones;

use serde_json::json;

use super::repository::*;
use crate::chart_server::{ChartServer, packaged};
use crate::run::Sandbox;

const CHARTS: &str = "https://charts.example.com";

#[test]
fn a_folder_gives_the_version_that_is_asked_for_or_none() {
    let sandbox = repository(&format!(
        "mirrors: {{'{CHARTS}/': shelf}}\nreleases: [{{name: a, chart: shop, repo: '{CHARTS}', version: ^1}}]"
    ));
    for version in ["1.2.0", "1.10.0", "2.0.0"] {
        write_probe(&sandbox, "source", "shop", version);
        sandbox.write(
            &format!("shelf/shop-{version}.tgz"),
            packaged(sandbox.path().join("source").to_str().unwrap(), "shop"),
        );
    }
    assert_eq!(seen(&sandbox)[0][2], "1.10.0");
    edit(&sandbox, "chartproof.yaml", "^1", "1.2.0");
    assert_eq!(seen(&sandbox)[0][2], "1.2.0");
    edit(&sandbox, "chartproof.yaml", "1.2.0", "3.0.0");
    sandbox.run(&["render"]).fails(1, "it has 2.0.0, 1.10.0, 1.2.0");
}

#[test]
fn an_address_stands_in_for_another() {
    let server = ChartServer::with_shop(&["1.0.0"]);
    let sandbox = repository(&format!(
        "mirrors: {{'oci://registry.example.com/a': '{}'}}\nreleases: [{{name: a, chart: 'oci://registry.example.com/a/shop:1.0.0'}}]",
        server.url
    ));
    sandbox.run(&["render"]).exits(0);
    assert!(server.paths().iter().any(|path| path.contains("shop-1.0.0")));
}

#[test]
fn sibling_charts_stand_in_for_published_dependencies() {
    let sandbox = repository(&format!(
        "mirrors: {{'{CHARTS}': charts}}\nreleases: [{{name: a, chart: charts/top}}, {{name: b, chart: ./probe}}]"
    ));
    let depending = |name: &str, on: &str| {
        format!(
            "{{apiVersion: v2, name: {name}, version: 1.0.0, dependencies: [{{name: {on}, version: 1.x, repository: '{CHARTS}'}}]}}"
        )
    };
    sandbox.write("charts/top/Chart.yaml", depending("top", "middle"));
    sandbox.write("charts/middle/Chart.yaml", depending("middle", "leaf"));
    write_probe(&sandbox, "charts/leaf", "leaf", "1.4.0");
    commit(&sandbox);
    edit(&sandbox, "charts/leaf/Chart.yaml", "1.4.0", "1.5.0");
    assert_eq!(seen(&sandbox)[0][2], "1.5.0");
    assert_eq!(
        findings(&sandbox.run(&["diff", "--base", "main", "-o", "json"]).exits(1)),
        json!([["a", "changed"]])
    );

    sandbox.write("charts/leaf/Chart.yaml", depending("leaf", "middle"));
    assert!(sandbox.run(&["render"]).err.contains("depends on itself"));
}

#[test]
fn a_clone_gives_the_revision_that_is_asked_for() {
    let other: Sandbox = repository("");
    commit(&other);
    git(&other, "tag v1");
    write_probe(&other, "probe", "probe", "2.0.0");
    commit(&other);
    let sandbox = repository(&format!(
        "from: [{{argocd: a.yaml}}]\nmirrors: {{'https://git.example.com/other': '{}'}}",
        other.path().display()
    ));
    sandbox.write(
        "a.yaml",
        application(
            "shop",
            "source: {repoURL: 'ssh://git@git.example.com/other.git', path: probe, targetRevision: v1}",
        ),
    );
    let allowed = format!("--allow-outside={}", other.path().display());
    assert_eq!(seen_in(&sandbox.run(&["render", &allowed]).exits(0))[0][2], "1.0.0");
    commit(&sandbox);
    edit(&sandbox, "a.yaml", "v1}", "main}");
    assert_eq!(
        findings(&sandbox.run(&["diff", "--base", "main", "-o", "json", &allowed]).exits(1)),
        json!([["shop", "changed"]])
    );
}
