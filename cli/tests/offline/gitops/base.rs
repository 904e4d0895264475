use serde_json::json;

use super::repository::*;
use crate::chart_server::{ChartServer, packaged};
use crate::run::{Ran, Sandbox};

const CLAIM: &str = "apiVersion: v1\nkind: PersistentVolumeClaim\nmetadata: {name: {{ .Release.Name }} }\n\
    spec: {accessModes: [ReadWriteOnce], resources: {requests: {storage: 1Gi}}}\n";

fn diff(sandbox: &Sandbox) -> Ran {
    sandbox.run(&["diff", "--base", "main", "-o", "json"])
}

fn fleet() -> Sandbox {
    let sandbox = repository("from: [{flux: cluster}]");
    sandbox.write("probe/templates/claim.yaml", CLAIM);
    sandbox.write("cluster/a.yaml", kustomization("one", "one", "") + &kustomization("two", "two", ""));
    sandbox.write("one/shop.yaml", helm_release("shop", "values: {a: 1}"));
    sandbox.write("one/orders.yaml", helm_release("orders", ""));
    sandbox.write("two/cart.yaml", helm_release("cart", ""));
    sandbox
}

#[test]
fn only_what_this_branch_changed_is_reported_and_git_is_left_as_it_was() {
    let sandbox = fleet();
    commit(&sandbox);
    git(&sandbox, "branch work");
    edit(&sandbox, "two/cart.yaml", "spec:\n", "spec:\n  values: {later: 1}\n");
    commit(&sandbox);
    git(&sandbox, "checkout -q work");
    assert_eq!(findings(&diff(&sandbox).exits(0)), json!([]));

    edit(&sandbox, "one/shop.yaml", "a: 1", "a: 2");
    git(&sandbox, "rm -q one/orders.yaml");
    sandbox.write("one/new.yaml", helm_release("new", ""));
    let state = || {
        (
            git(&sandbox, "--no-optional-locks status --short"),
            std::fs::read(sandbox.path().join(".git/index")).unwrap(),
        )
    };
    let before = state();
    let expected = json!([
        ["Kustomization/flux-system/one", "extra"],
        ["Kustomization/flux-system/one", "missing"],
        ["new", "extra"],
        ["orders", "data-loss"],
        ["orders", "missing"],
        ["shop", "changed"]
    ]);
    assert_eq!(findings(&diff(&sandbox).exits(1)), expected);
    assert!(state() == before);
}

#[test]
fn what_cannot_be_read_is_neither_deleted_nor_added() {
    let sandbox = fleet();
    commit(&sandbox);
    sandbox.write("two/broken.yaml", "a: [");
    assert_eq!(findings(&diff(&sandbox).exits(2)), json!([["two", "error"]]));
    commit(&sandbox);
    git(&sandbox, "rm -q two/broken.yaml");
    let report = diff(&sandbox).exits(2);
    assert_eq!(findings(&report), json!([["Kustomization/flux-system/two", "error"], ["cart", "error"]]));
    assert!(report.contains("at the base") && !report.contains("chartproof-"), "{report}");
}

#[test]
fn a_slip_in_a_kind_is_no_removal() {
    for (right, wrong) in [("HelmRelease", "Helmrelease"), ("toolkit", "tolkit")] {
        let sandbox = fleet();
        commit(&sandbox);
        edit(&sandbox, "one/orders.yaml", right, wrong);
        assert_eq!(findings(&diff(&sandbox).exits(2)), json!([["orders", "error"]]));
    }
}

#[test]
fn moving_or_excluding_a_release_changes_nothing() {
    let sandbox = fleet();
    commit(&sandbox);
    git(&sandbox, "mv one/orders.yaml two/orders.yaml");
    assert_eq!(findings(&diff(&sandbox).exits(0)), json!([]));
    edit(&sandbox, "chartproof.yaml", "from:", "exclude: Kustomization/one\nfrom:");
    git(&sandbox, "mv two/orders.yaml one/orders.yaml");
    assert_eq!(findings(&diff(&sandbox).exits(0)), json!([]));
}

#[test]
fn the_base_needs_no_project_file() {
    let sandbox = fleet();
    sandbox.write("values.yaml", "a: 1");
    std::fs::remove_file(sandbox.path().join("chartproof.yaml")).unwrap();
    commit(&sandbox);
    let releases =
        "[{name: old, chart: ../probe, values: [{file: ../values.yaml}]}, {name: new, chart: ../fresh}]";
    sandbox.write(
        "checks/chartproof.yaml",
        format!("version: 1\nfrom: [{{flux: ../cluster}}]\nreleases: {releases}"),
    );
    write_probe(&sandbox, "fresh", "fresh", "1.0.0");
    edit(&sandbox, "one/shop.yaml", "a: 1", "a: 2");
    let report = sandbox
        .run(&["diff", "--base", "main", "-o", "json", "--project", "checks/chartproof.yaml"])
        .exits(1);
    assert_eq!(findings(&report), json!([["new", "extra"], ["shop", "changed"]]));
}

#[test]
fn an_unchanged_release_is_neither_fetched_nor_rendered() {
    let server = ChartServer::with_shop(&["1.0.0"]);
    let releases = format!(
        "[{{name: far, chart: shop, repo: '{}'}}, {{name: bad, chart: ./bad}}, {{name: a, chart: ./probe}}]",
        server.url
    );
    let sandbox = repository(&format!("releases: {releases}"));
    write_probe(&sandbox, "bad", "bad", "1.0.0");
    sandbox.write("bad/templates/fail.yaml", "{{ fail \"rendered\" }}");
    commit(&sandbox);
    sandbox.write("probe/values.yaml", "a: 1");
    assert_eq!(findings(&diff(&sandbox).exits(1)), json!([["a", "changed"]]));
    assert!(server.paths().is_empty());
}

#[test]
fn fetched_dependencies_and_folders_beside_the_repository_are_no_change() {
    let (beside, sandbox) = (Sandbox::new(), repository(""));
    write_probe(&beside, "leaf", "leaf", "1.0.0");
    let way = format!("../{}/leaf", beside.path().file_name().unwrap().display());
    sandbox.write(
        "chartproof.yaml",
        format!("version: 1\nreleases: [{{name: a, chart: ./top}}, {{name: b, chart: '{way}'}}]"),
    );
    sandbox.write("top/Chart.yaml", "{apiVersion: v2, name: top, version: 1.0.0, dependencies: [{name: leaf, version: 1.0.0, repository: 'https://charts.example.com'}]}");
    sandbox.write(".gitignore", ".cache\n*.tgz\n");
    sandbox
        .write("top/charts/leaf-1.0.0.tgz", packaged(beside.path().join("leaf").to_str().unwrap(), "leaf"));
    commit(&sandbox);
    let ran = sandbox.run(&["diff", "--base", "main", "--offline", "--allow-outside", &way]);
    assert!(ran.code == 0 && ran.err.contains("2 of 2 releases"), "{ran:?}");
}

#[test]
fn another_revision_of_this_repository_is_not_taken_for_no_change() {
    let sandbox = repository("from: [{argocd: a.yaml}]");
    sandbox.write(
        "a.yaml",
        application("shop", &format!("source: {{repoURL: '{REMOTE}', path: probe, targetRevision: one}}")),
    );
    commit(&sandbox);
    edit(&sandbox, "a.yaml", "one}", "two}");
    assert_eq!(findings(&diff(&sandbox).exits(2)), json!([["shop", "unchecked"]]));
}

#[test]
fn a_shallow_clone_is_told_how_to_deepen() {
    let (origin, sandbox) = (fleet(), Sandbox::new());
    commit(&origin);
    git(&origin, "checkout -qb work");
    edit(&origin, "one/shop.yaml", "a: 1", "a: 2");
    commit(&origin);
    git(&sandbox, &format!("clone -q --depth 1 file://{} .", origin.path().display()));
    let said = sandbox.run(&["diff", "--base", "origin/main"]).fails(2, "shallow");
    git(&sandbox, said.split_once("`git ").unwrap().1.split_once('`').unwrap().0);
    assert_eq!(
        findings(&sandbox.run(&["diff", "--base", "origin/main", "-o", "json"]).exits(1)),
        json!([["shop", "changed"]])
    );
}

#[cfg(unix)]
#[test]
fn a_signal_leaves_no_copy_of_the_base_behind() {
    use std::os::unix::process::ExitStatusExt;
    use std::process::{Command, Stdio};

    let server = ChartServer::start();
    let (tell, asked) = std::sync::mpsc::channel();
    server.filter(move |_| {
        let _ = tell.send(());
        std::thread::sleep(std::time::Duration::from_secs(60));
        None
    });
    let sandbox =
        repository(&format!("releases: [{{name: a, chart: shop, repo: {:?}, version: 1.0.0}}]", server.url));
    commit(&sandbox);
    edit(&sandbox, "chartproof.yaml", "1.0.0", "2.0.0");
    let temporary = tempfile::tempdir().unwrap();
    let left = || temporary.path().read_dir().unwrap().count();
    for (name, number) in [("INT", 2), ("TERM", 15)] {
        let mut command = sandbox.command(&["diff", "--base", "main"]);
        let mut child = command.env("TMPDIR", temporary.path()).stdout(Stdio::null()).spawn().unwrap();
        asked.recv_timeout(std::time::Duration::from_secs(60)).unwrap();
        assert_eq!(left(), 1);
        let kill = format!("kill -{name} {}", child.id());
        assert!(Command::new("sh").args(["-c", &kill]).status().unwrap().success());
        assert_eq!(child.wait().unwrap().signal(), Some(number));
        assert_eq!(left(), 0);
    }
}
