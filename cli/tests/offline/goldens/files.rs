//! No file is lost, and what an earlier release stored still opens.

use std::path::Path;

use serde_json::{Value, json};

use super::{CONFIG, project, set_release, updated};
use crate::chart_server::files_under;
use crate::run::Sandbox;

const SHOWS_V: (&str, &str) = (
    "templates/a.yaml",
    "apiVersion: v1\nkind: ConfigMap\nmetadata: {name: a}\ndata: {v: '{{ .Values.v }}'}\n",
);

fn write_project(sandbox: &Sandbox, file: &str, releases: &str) {
    sandbox
        .write(file, format!("version: 1\ndefaults: {{name: shop, chart: ./demo}}\nreleases: [{releases}]"));
}

#[test]
fn two_project_files_in_one_folder_keep_their_goldens() {
    let sandbox = Sandbox::with_chart(&[SHOWS_V]);
    write_project(&sandbox, "prod.yaml", "{namespace: prod}");
    write_project(&sandbox, "staging.yaml", "{namespace: staging}");
    let run = |file: &str, more: &[&str]| sandbox.run(&[&["test", "--project", file], more].concat());
    run("prod.yaml", &["--update"]).exits(0);
    let golden = sandbox.read("golden/prod/shop.yaml");
    let copies = ["golden/prod/shop.yaml.bak", "golden/prod/shop.old.yaml"];
    copies.iter().for_each(|copy| sandbox.write(copy, &golden));
    run("staging.yaml", &["--update"]).exits(0);
    run("prod.yaml", &[]).exits(0);
    run("staging.yaml", &[]).exits(0);
    copies.iter().for_each(|copy| assert_eq!(sandbox.read(copy), golden));

    write_project(&sandbox, "staging.yaml", "{namespace: prod, values: [{set: {v: other}}]}");
    let ran = run("staging.yaml", &["--update"]);
    assert!(ran.code == 2 && ran.err.contains("prod.yaml keeps another render"), "{ran:?}");
    assert_eq!(sandbox.read("golden/prod/shop.yaml"), golden);
}

#[test]
fn update_writes_over_no_other_file_and_clears_what_a_kill_left() {
    let sandbox = project(&[("templates/a.yaml", CONFIG)], "");
    sandbox.write("golden/shop.yaml", "# my own notes\n");
    assert!(sandbox.run(&["test", "--update"]).err.contains("this file is no golden"));
    assert_eq!(sandbox.read("golden/shop.yaml"), "# my own notes\n");

    std::fs::remove_file(sandbox.path().join("golden/shop.yaml")).unwrap();
    updated(&sandbox);
    sandbox.write("golden/.chartproof-a1B2c3", "half a golden");
    updated(&sandbox);
    assert_eq!(files_under(&sandbox.path().join("golden")).len(), 1);
}

#[test]
fn environments_set_releases_of_one_name_apart() {
    let sandbox = Sandbox::with_chart(&[SHOWS_V]);
    let releases = |key: &str| {
        format!(
            "{{{key}: '1.33', values: [{{set: {{v: a}}}}]}}, {{{key}: '1.34', values: [{{set: {{v: b}}}}]}}"
        )
    };
    write_project(&sandbox, "chartproof.yaml", &releases("cluster"));
    sandbox.run(&["render", "--output-dir", "out"]).fails(1, "would share the output folder shop");

    write_project(
        &sandbox,
        "chartproof.yaml",
        &releases("environment").replace("1.33", "staging").replace("1.34", "prod"),
    );
    sandbox.run(&["render", "--output-dir", "out"]).exits(0);
    sandbox.run(&["test", "--update"]).exits(0);
    for (environment, value) in [("staging", "v: a"), ("prod", "v: b")] {
        assert!(sandbox.read(&format!("golden/{environment}/shop.yaml")).contains(value));
        assert!(
            sandbox
                .read(&format!("out/{environment}/shop/demo/templates/a.yaml"))
                .replace('\'', "")
                .contains(value)
        );
    }
    assert!(
        sandbox
            .run(&["test", "--environment", "prod"])
            .exits(0)
            .contains("1 check; no findings in shop in prod\n")
    );
}

#[test]
fn each_scenario_has_a_golden_of_its_own() {
    let sandbox =
        Sandbox::with_chart(&[SHOWS_V, ("ci/one-values.yaml", "v: a"), ("ci/two-values.yaml", "v: b")]);
    sandbox.run(&["init"]).exits(0);
    sandbox.run(&["test", "--update"]).exits(0);
    assert!(
        sandbox.read("golden/demo~one.yaml").contains("v: a")
            && sandbox.read("golden/demo~two.yaml").contains("v: b")
    );
    sandbox.write("demo/ci/two-values.yaml", "v: c");
    let report: Value = serde_json::from_str(&sandbox.run(&["test", "-o", "json"]).exits(1)).unwrap();
    assert_eq!(report["findings"][0]["scenario"], "two");
    set_release(&sandbox, "scenarios: demo/tests/*.yaml");
    sandbox.run(&["test"]).fails(2, "no file matches demo/tests/*.yaml");
}

#[test]
fn a_golden_whose_release_is_gone_fails_as_lost_objects() {
    let sandbox = Sandbox::with_chart(&[SHOWS_V]);
    write_project(&sandbox, "chartproof.yaml", "{namespace: web}, {name: cart, namespace: store}");
    sandbox.run(&["test", "--update"]).exits(0);
    write_project(&sandbox, "chartproof.yaml", "{namespace: web, values: [{set: {v: new}}]}");
    let report: Value = serde_json::from_str(&sandbox.run(&["test", "-o", "json"]).exits(1)).unwrap();
    let found = report["findings"]
        .as_array()
        .unwrap()
        .iter()
        .map(|it| json!([it["type"], it["release"], it["resource"]["namespace"]]));
    assert_eq!(Value::from_iter(found), json!([["changed", "shop", "web"], ["missing", "cart", "store"]]));
}

/// A project with the goldens that the release of this commit wrote for it.
fn released(commit: &str) -> Sandbox {
    let sandbox = Sandbox::new();
    let folder = Path::new(env!("CARGO_MANIFEST_DIR")).join("tests/released").join(commit);
    for file in files_under(&folder) {
        sandbox.write(file.strip_prefix(&folder).unwrap().to_str().unwrap(), std::fs::read(&file).unwrap());
    }
    sandbox
}

#[test]
fn what_the_second_release_wrote_still_passes_and_migrates() {
    let sandbox = released("810b24f");
    assert!(sandbox.run(&["test"]).exits(0).contains("--update` migrates it"));
    let values = sandbox.read("prod.yaml");
    sandbox.write("prod.yaml", values.replace("in-the-url@db", "in-the-url@other"));
    let report = sandbox.run(&["test"]).exits(1);
    assert!(report.contains("app:(secret)@other") && !report.contains("in-the-url"), "{report}");

    sandbox.write("prod.yaml", &values);
    sandbox.run(&["test", "--update"]).exits(0);
    assert!(!sandbox.run(&["test"]).exits(0).contains("migrates"));
    let goldens = sandbox.read("golden/shop.yaml") + &sandbox.read("golden/web/cart.yaml");
    for shown_before in ["in-the-url", "in-the-template", "key-base", "below-credentials", "SUBSTITUTED"] {
        assert!(!goldens.contains(shown_before), "{goldens}");
    }
    sandbox.write("prod.yaml", values.replace("first-one", "hidden-before"));
    sandbox.run(&["test"]).exits(1);
}

#[test]
fn what_the_first_release_wrote_still_passes_and_migrates() {
    let sandbox = released("280e8dd");
    assert!(sandbox.run(&["test"]).exits(0).contains("--update` migrates it"));
    let values = sandbox.read("shop/values.yaml");
    sandbox.write("shop/values.yaml", values.replace("replicas: 1", "replicas: 5"));
    assert!(sandbox.run(&["test"]).exits(1).contains("data.replicas"));

    sandbox.write("shop/values.yaml", values);
    sandbox.run(&["test", "--update"]).exits(0);
    let golden = sandbox.read("golden/web/shop.yaml");
    for line in ["golden, version 3\n", "key: (secret web/app.key)", "password: '(secret db.password #"] {
        assert!(golden.contains(line), "{line:?} is not in:\n{golden}");
    }
    assert!(!sandbox.run(&["test"]).exits(0).contains("migrates"));
    // Once they are migrated, every mode of `as: all` needs its golden.
    std::fs::remove_file(sandbox.path().join("golden/every+flux.yaml")).unwrap();
    assert!(sandbox.run(&["test"]).exits(1).contains("every+flux.yaml"));
}
