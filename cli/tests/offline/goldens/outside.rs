//! A secret that is not in the repository leaves no trace, and a golden checks the same without git.

use super::{CONFIG, project, set_release, updated};
use crate::gitops::repository::git;
use crate::run::Sandbox;

const DATA: &str = "data: {a: '{{ .Values.a.password }}', b: '{{ .Values.b.password }}', sum: '{{ sha1sum .Values.b.password }}'}";

/// `a.yaml` is committed. Each test says whether `b.yaml` is.
fn repository() -> Sandbox {
    let template = [CONFIG, DATA].concat();
    let sandbox = project(&[("templates/a.yaml", &template)], "values: [{file: a.yaml}, {file: b.yaml}]");
    set_password(&sandbox, "a", "first-of-a");
    set_password(&sandbox, "b", "first-of-b");
    git(&sandbox, "init --quiet");
    sandbox
}

fn set_password(sandbox: &Sandbox, name: &str, password: &str) {
    sandbox.write(&format!("{name}.yaml"), format!("{name}: {{password: {password}}}"));
}

fn remove_git(sandbox: &Sandbox) {
    std::fs::remove_dir_all(sandbox.path().join(".git")).unwrap();
}

#[test]
fn an_ignored_file_leaves_no_trace_with_git_or_without() {
    for rules in [".gitignore", ".git/info/exclude"] {
        let sandbox = repository();
        sandbox.write(rules, "b.yaml\n");
        let golden = updated(&sandbox);
        assert!(golden.contains("b: (secret b.password)\n") && !golden.contains("first-of"), "{golden}");
        for has_git in [true, false] {
            if !has_git {
                remove_git(&sandbox);
            }
            set_password(&sandbox, "b", &format!("another-{has_git}"));
            sandbox.run(&["test"]).exits(0);
            assert_eq!(updated(&sandbox), golden);
            set_password(&sandbox, "a", "second-of-a");
            assert!(sandbox.run(&["test"]).exits(1).contains("data.a"));
            set_password(&sandbox, "a", "first-of-a");
        }
    }
}

#[test]
fn a_file_that_is_committed_though_ignored_is_in_the_repository() {
    let sandbox = repository();
    sandbox.write(".gitignore", "b.yaml\n");
    git(&sandbox, "add --force b.yaml");
    updated(&sandbox);
    remove_git(&sandbox);
    sandbox.run(&["test"]).exits(0);
    set_password(&sandbox, "b", "second-of-b");
    sandbox.run(&["test"]).exits(1);
}

#[test]
fn a_secret_that_enters_the_repository_no_longer_changes_unseen() {
    let sandbox = repository();
    sandbox.write(".gitignore", "b.yaml\n");
    updated(&sandbox);
    sandbox.write("c.yaml", sandbox.read("b.yaml"));
    set_release(&sandbox, "values: [{file: a.yaml}, {file: c.yaml}]");
    sandbox.run(&["test"]).exits(1);

    set_release(&sandbox, "values: [{file: a.yaml}, {file: b.yaml}]");
    sandbox.run(&["test"]).exits(0);
    sandbox.write(".gitignore", "");
    sandbox.run(&["test"]).exits(1);
}

#[test]
fn a_report_has_no_digest_of_a_secret_that_has_left_the_repository() {
    let sandbox = repository();
    updated(&sandbox);
    sandbox.write(".gitignore", "b.yaml\n");
    let report_for = |password: &str| {
        set_password(&sandbox, "b", password);
        sandbox.run(&["test"]).exits(1)
    };
    assert_eq!(report_for("second-of-b"), report_for("third-of-b"));
}
