//! `drift`, for what a real API server cannot be made to do.

use base64::Engine;
use base64::prelude::BASE64_STANDARD;
use serde_json::{Value, json};

use crate::api_server::{ApiServer, Reply};
use crate::run::{Ran, Sandbox};

fn drift(server: &ApiServer, args: &[&str], manifest: &str) -> Ran {
    let sandbox = Sandbox::new();
    sandbox.write("kubeconfig", server.kubeconfig());
    Ran::of(
        &mut sandbox.command(&[&["drift", "--kubeconfig", "kubeconfig"], args].concat()),
        manifest.as_bytes(),
    )
}

fn settings(name: &str) -> Value {
    json!({"apiVersion": "v1", "kind": "ConfigMap", "metadata": {"name": name, "labels": {"app": "shop"}}, "data": {"a": "b"}})
}

#[test]
fn many_objects_are_listed_by_their_labels_or_else_read_one_by_one() {
    let all = || (0..40).map(|number| settings(&format!("c{number}")));
    let manifest: String = all().map(|object| format!("---\n{object}\n")).collect();
    for (may_list, reads) in [(true, 1), (false, 41)] {
        let server = ApiServer::start(move |target| {
            match target.strip_prefix("/api/v1/namespaces/default/configmaps")? {
                "?labelSelector=app%3Dshop&limit=500" if may_list => {
                    Reply::ok(json!({"items": Vec::from_iter(all())}))
                }
                rest if rest.starts_with('?') => Reply::status(403, "no"),
                rest => Reply::ok(settings(&rest[1..])),
            }
        });
        assert!(drift(&server, &["--manifest", "-"], &manifest).exits(0).contains("no findings"));
        assert_eq!(server.heads().iter().filter(|head| head.contains("/configmaps")).count(), reads);
    }
}

#[test]
fn what_cannot_be_read_is_neither_clean_nor_deleted() {
    let server = ApiServer::start(|target| target.ends_with("/closed").then(|| Reply::status(403, "no"))?);
    let cases = [
        ("{apiVersion: v1, kind: Secret, metadata: {name: closed}}", "403 Forbidden"),
        (
            "{apiVersion: apps/v1beta1, kind: Deployment, metadata: {name: old}}",
            "serves this kind as apps/v1",
        ),
        ("{apiVersion: v1, kind: Secret, metadata: {generateName: a-}}", "generates its name"),
        ("{apiVersion: v1, kind: Secret, metadata: {name: ../a}}", "no object can have this name"),
        ("{kind: Secret, metadata: {name: a}}", "lacks an apiVersion"),
    ];
    for (manifest, reason) in cases {
        let report = drift(&server, &["--manifest", "-", "--fail-on", "none"], manifest).exits(2);
        assert!(report.contains(reason) && report.contains("1 finding: 1 unchecked"), "{report}");
    }
}

#[test]
fn a_damaged_release_is_an_error_that_quotes_none_of_it() {
    let labels = json!({"owner": "helm", "name": "shop", "version": "1", "status": "deployed"});
    let stored = json!({"metadata": {"name": "r", "namespace": "default", "labels": labels}, "data": {"release": "aHVudGVyMiE="}});
    let server = ApiServer::start(move |target| match target.split_once("/secrets")?.1 {
        "/r" => Reply::ok(stored.clone()),
        _ => Reply::ok(json!({"items": [stored]})),
    });
    let error =
        drift(&server, &["shop"], "").fails(2, "revision 1 of shop in v1 Secret default/r is damaged");
    assert!(!error.contains("hunter2") && !error.contains("aHVu"), "{error}");
    assert!(drift(&server, &["-A"], "").exits(2).contains("is damaged"));
}

#[test]
fn a_check_that_would_look_at_nothing_is_refused() {
    let server = ApiServer::start(|_| None);
    drift(&server, &["shop"], "").fails(2, "Helm stores no release named \"shop\"");
    drift(&server, &["shop", "--manifest", "-"], "# nothing\n").fails(2, "holds no object");
    drift(&server, &["shop", "--cluster", "1.34"], "").fails(2, "mock 1.34 holds no objects");
    drift(&server, &["shop", "--set", "a=b"], "").fails(2, "--set is for rendering a chart");
    drift(&server, &["shop", "-A"], "").fails(2, "cannot be used with");
}

/// Helm's Secret for the release `shop`, which was given `values` and has deployed `object`.
fn stored_release(values: &Value, object: &Value) -> Value {
    let record = json!({"manifest": object.to_string(), "config": values}).to_string();
    let labels = json!({"owner": "helm", "name": "shop", "version": "1", "status": "deployed"});
    let release = BASE64_STANDARD.encode(BASE64_STANDARD.encode(record));
    json!({"metadata": {"name": "r", "namespace": "default", "labels": labels}, "data": {"release": release}})
}

fn deployment(args: &[&str], env: &Value) -> Value {
    let container = json!({"name": "app", "image": "app", "args": args, "env": env});
    let spec = json!({"template": {"spec": {"containers": [container]}}});
    json!({"apiVersion": "apps/v1", "kind": "Deployment", "metadata": {"name": "shop"}, "spec": spec})
}

/// The report in every format on the release `shop`, where its Deployment has become `live`.
fn reports(values: &Value, deployed: &Value, live: Value) -> String {
    let stored = stored_release(values, deployed);
    let server = ApiServer::start(move |target| match target {
        _ if target.ends_with("/deployments/shop") => Reply::ok(live.clone()),
        _ if target.ends_with("/secrets/r") => Reply::ok(stored.clone()),
        _ if target.contains("/secrets") => Reply::ok(json!({"items": [stored]})),
        _ => None,
    });
    let formats = ["text", "json", "markdown", "html", "junit", "github"];
    formats.map(|format| drift(&server, &["shop", "-o", format], "").exits(1)).concat()
}

#[test]
fn the_stored_values_tell_the_secrets_of_a_release_without_its_chart() {
    let values = json!({"db": {"password": "CANARY-stored", "host": "db-one"}});
    let deployed = deployment(&["-h", "db-one"], &json!([{"name": "LOGIN", "value": "app/CANARY-stored"}]));
    let live = deployment(&["-h", "db-two"], &json!([{"name": "LOGIN", "value": "app/CANARY-by-hand"}]));
    let shown = reports(&values, &deployed, live);
    assert!(!shown.contains("CANARY"), "{shown}");
    assert!(shown.contains("app/(secret)") && shown.contains("db-two"), "{shown}");
}

#[test]
fn a_secret_that_was_added_by_hand_is_masked() {
    let mode = json!({"name": "MODE", "value": "fast"});
    let deployed = deployment(&["serve"], &json!([mode]));
    let added = json!([
        mode,
        {"name": "API_TOKEN", "value": "CANARY-one"},
        {"name": "CACHE", "value": "redis://:CANARY-two@cache"},
        {"name": "DEBUG", "value": "verbose"},
    ]);
    let shown = reports(&json!({}), &deployed, deployment(&["serve", "--password", "CANARY-three"], &added));
    assert!(!shown.contains("CANARY"), "{shown}");
    assert!(
        ["API_TOKEN", "redis://:(secret)@cache", "verbose"].iter().all(|it| shown.contains(it)),
        "{shown}"
    );
}

#[test]
fn a_pending_revision_blocks_the_next_upgrade_unless_flux_clears_it() {
    let of_flux =
        json!({"helm.toolkit.fluxcd.io/name": "shop", "helm.toolkit.fluxcd.io/namespace": "default"});
    for (status, labels, code) in [
        ("pending-upgrade", json!({"app": "shop"}), 1),
        ("failed", json!({"app": "shop"}), 0),
        ("pending-upgrade", of_flux, 0),
    ] {
        let mut object = settings("shop");
        object["metadata"]["labels"] = labels;
        let deployed = stored_release(&json!({}), &object);
        let mut last = deployed.clone();
        last["metadata"]["labels"]["version"] = "2".into();
        last["metadata"]["labels"]["status"] = status.into();
        let server = ApiServer::start(move |target| match target {
            _ if target.ends_with("/configmaps/shop") => Reply::ok(object.clone()),
            _ if target.ends_with("/secrets/r") => Reply::ok(deployed.clone()),
            _ if target.contains("/secrets") => Reply::ok(json!({"items": [deployed, last]})),
            _ => None,
        });
        let report = drift(&server, &["shop", "--fail-on", "blocked"], "").exits(code);
        assert!(report.contains(&format!("revision 2 is {status}")), "{report}");
    }
}
