//! Symbolic links in a chart's folder.

use std::os::unix::fs::symlink;

use chartproof::{ChartRef, Fetcher, Helm, Limits};

use crate::run::{Ran, Sandbox};

const FLAG: &str = "--allow-outside-links";
const RENDER: &[&str] = &["render", "rel", "apps/demo"];

/// A folder `repo` with a chart that prints its file `f.txt`, and a secret beside that folder.
fn checkout(is_git: bool) -> Sandbox {
    let sandbox = Sandbox::new();
    sandbox.write("repo/apps/demo/Chart.yaml", "{apiVersion: v2, name: demo, version: 1.0.0}");
    let object =
        "{apiVersion: v1, kind: ConfigMap, metadata: {name: a}, data: {f: '{{ .Files.Get \"f.txt\" }}'}}";
    sandbox.write("repo/apps/demo/templates/a.yaml", object);
    sandbox.write("repo/chartproof.yaml", "{version: 1, releases: [{name: a, chart: ./apps/demo}]}");
    sandbox.write("repo/shared/f.txt", "shared");
    sandbox.write("outside/f.txt", "hunter2");
    if is_git {
        sandbox.write("repo/.git/config", "hunter2");
    }
    sandbox
}

fn link(sandbox: &Sandbox, name: &str, target: &str) {
    let path = sandbox.path().join("repo").join(name);
    let _ = std::fs::remove_file(&path);
    symlink(sandbox.path().join(target), path).unwrap();
}

fn run_in(sandbox: &Sandbox, folder: &str, args: &[&str], stdin: &str) -> Ran {
    Ran::of(sandbox.command(args).current_dir(sandbox.path().join(folder)), stdin.as_bytes())
}

#[test]
fn a_link_out_of_the_checkout_reaches_no_manifest_golden_report_or_answer() {
    for is_git in [true, false] {
        let sandbox = checkout(is_git);
        let run = |args: &[&str]| run_in(&sandbox, "repo", args, "");
        link(&sandbox, "apps/demo/f.txt", "repo/shared/f.txt");
        run(&["test", "--update"]).exits(0);
        link(&sandbox, "apps/demo/f.txt", "outside/f.txt");
        assert!(run(RENDER).fails(1, FLAG).contains("apps/demo/f.txt"));
        assert!(run(&[RENDER, &[FLAG]].concat()).exits(0).contains("hunter2"));
        // The result that this stores must not answer for a run without the flag.
        run(&["test", FLAG]).exits(1);
        let request = r#"{"id":1,"method":"render","params":{"name":"a","chart":"./apps/demo"}}"#;
        let served = run_in(&sandbox, "repo", &["serve"], request);
        for ran in [run(&["test", "-o", "markdown"]), run(&["test", "--update"]), run(&["compare"]), served] {
            let text = format!("{}{}", ran.out, ran.err);
            assert!(text.contains("symbolic link leads out") && !text.contains("hunter2"), "{text}");
        }
        assert!(sandbox.read("repo/golden/a.yaml").contains("shared"));
    }
}

#[test]
fn the_work_tree_is_the_bound_and_only_outside_git_the_working_folder() {
    for (is_git, folder, chart, target, code) in [
        (true, "repo/apps/demo", ".", "repo/shared/f.txt", 0),
        (true, "", "repo/apps/demo", "outside/f.txt", 1),
        (false, "repo/apps", "demo", "repo/shared/f.txt", 1),
        (false, "outside", "../repo/apps/demo", "outside/f.txt", 1),
    ] {
        let sandbox = checkout(is_git);
        link(&sandbox, "apps/demo/f.txt", target);
        run_in(&sandbox, folder, &["render", "rel", chart], "").exits(code);
    }
}

#[test]
fn no_link_leads_into_git_or_out_by_way_of_another() {
    for (name, target, words) in [
        ("f.txt", "repo/.git/config", "into .git"),
        ("all", "repo", "into .git"),
        ("shared", "repo/shared", "leads out"),
        (".helmignore", "outside/f.txt", "leads out"),
    ] {
        let sandbox = checkout(true);
        link(&sandbox, "shared/onward", "outside");
        link(&sandbox, &format!("apps/demo/{name}"), target);
        run_in(&sandbox, "repo", RENDER, "").fails(1, words);
    }
}

#[test]
fn a_link_that_is_ignored_is_neither_refused_nor_read() {
    let sandbox = checkout(true);
    sandbox.write("repo/apps/demo/.helmignore", "f.txt");
    link(&sandbox, "apps/demo/f.txt", "outside/f.txt");
    let compare = ["compare", "rel", "apps/demo", "--path", "apps/demo", "--cluster", "1.34"];
    assert!(!run_in(&sandbox, "repo", &compare, "").exits(0).contains("hunter2"));
}

#[test]
fn a_dependency_brings_nothing_in_by_a_link() {
    for (name, target) in [("db/f.txt", "outside/f.txt"), ("way", "outside")] {
        let sandbox = checkout(true);
        let folder = name.split('/').next().unwrap();
        let dependency = format!("{{name: db, version: 1.0.0, repository: 'file://../../{folder}'}}");
        let metadata =
            format!("{{apiVersion: v2, name: demo, version: 1.0.0, dependencies: [{dependency}]}}");
        sandbox.write("repo/apps/demo/Chart.yaml", metadata);
        for folder in ["repo/db", "outside"] {
            sandbox.write(&format!("{folder}/Chart.yaml"), "{apiVersion: v2, name: db, version: 1.0.0}");
        }
        link(&sandbox, name, target);
        run_in(&sandbox, "repo", &["dependency", "build", "apps/demo"], "").fails(1, FLAG);
        run_in(&sandbox, "repo", &["dependency", "build", "apps/demo", FLAG], "").exits(0);
    }
}

#[test]
fn a_chart_in_memory_is_refused_once_its_link_leads_out() {
    let (sandbox, fetcher) = (checkout(true), Fetcher::default());
    link(&sandbox, "apps/demo/f.txt", "repo/shared/f.txt");
    let demo = ChartRef::path(sandbox.path().join("repo/apps/demo"));
    let loads =
        |allows| fetcher.chart(&demo, Helm::V4, &Limits::default().allow_outside_links(allows)).is_ok();
    // Files that were just written are read again in any case.
    std::thread::sleep(std::time::Duration::from_millis(100));
    assert_eq!([false, false].map(loads), [true, true]);
    std::fs::rename(sandbox.path().join("repo/shared"), sandbox.path().join("moved")).unwrap();
    link(&sandbox, "shared", "moved");
    assert_eq!([true, true, false].map(loads), [true, true, false]);
}
