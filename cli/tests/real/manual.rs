//! Runs the commands that the README and the manual show.
//!
//! In a `console` block, each line that starts with `$ ` is run by bash, in a folder that holds a copy
//! of `testcharts/` and `examples/`, one folder for each page. It must print the lines that follow it, where `…` stands for
//! any lines, or, with none shown, exit 0. The kubeconfig is a real control plane's, and
//! `https://charts.example.com` is a server here. `sh` blocks build and test chartproof; `.ci/run` does that.

use std::path::{Path, PathBuf};

use crate::chart_server::{ChartServer, packaged};
use crate::control_plane::ControlPlane;
use crate::programs;
use crate::run::{Ran, Sandbox, testchart};

fn pages(root: &Path) -> impl Iterator<Item = PathBuf> {
    let docs = root.join("docs").read_dir().unwrap().map(|file| file.unwrap().path());
    docs.filter(|page| page.extension().is_some_and(|extension| extension == "md"))
        .chain(["README.md", "CHANGELOG.md"].map(|name| root.join(name)))
}

/// Each command of a page, with what it is shown to print.
fn commands(page: &str) -> Vec<(&str, &str)> {
    let blocks = page.split("```console").skip(1).map(|rest| rest.split_once("```").unwrap().0);
    blocks
        .flat_map(|block| block.split("\n$ ").skip(1))
        .map(|it| it.split_once('\n').unwrap_or((it, "")))
        .collect()
}

fn shows(printed: &str, shown: &str) -> bool {
    let Some((head, tail)) = shown.split_once('…') else { return printed.trim() == shown.trim() };
    let mut parts = tail.split('…').map(str::trim);
    let rest = printed.trim_start().strip_prefix(head.trim());
    rest.and_then(|rest| parts.try_fold(rest, |rest, part| Some(rest.split_once(part)?.1))).is_some()
}

/// What a link to `heading` has after its `#`.
fn anchor(heading: &str) -> String {
    let words = heading.trim_start_matches('#').trim().to_lowercase();
    words.replace(|c: char| !c.is_alphanumeric() && !" -_".contains(c), "").replace(' ', "-")
}

#[test]
fn the_links_of_the_manual_lead_somewhere() {
    let mut broken = Vec::new();
    for page in pages(&Path::new(env!("CARGO_MANIFEST_DIR")).join("..")) {
        let text = std::fs::read_to_string(&page).unwrap();
        let prose: String = text.split("```").step_by(2).collect();
        let links = prose.split("](").skip(1).filter_map(|rest| Some(rest.split_once(')')?.0));
        for link in links.filter(|link| !link.contains("://")) {
            let (file, wanted) = link.split_once('#').unwrap_or((link, ""));
            let target = if file.is_empty() { page.clone() } else { page.with_file_name(file) };
            let has_heading =
                |text: String| text.lines().any(|line| line.starts_with('#') && anchor(line) == wanted);
            if !(target.exists()
                && (wanted.is_empty() || std::fs::read_to_string(target).is_ok_and(has_heading)))
            {
                broken.push(format!("{}: {link}", page.display()));
            }
        }
    }
    assert!(broken.is_empty(), "{broken:#?}");
}

#[test]
fn the_commands_of_the_manual_do_what_it_shows() {
    let (plane, server) = (ControlPlane::start("1.34"), ChartServer::start());
    server.publish("shop", "1.0.0", &packaged(&testchart("lost-ingress"), "shop"));
    let callers = ["kustomize", "helmfile"].map(|name| programs::find(&name.to_uppercase(), &[name]));
    let path = programs::path_with_ours([programs::helm(4), programs::kubectl()].into_iter().chain(callers));
    let root = Path::new(env!("CARGO_MANIFEST_DIR")).join("..");

    let (mut ran, mut failures) = (0, String::new());
    for page in pages(&root) {
        let sandbox = Sandbox::new();
        let bash = |line: &str| {
            let line = line.replace("https://charts.example.com", &server.url);
            let mut command = programs::command("bash".into(), &sandbox, &["-o", "pipefail", "-c", &line]);
            Ran::of(command.env("PATH", &path).env("KUBECONFIG", plane.kubeconfig()), b"")
        };
        bash(&format!("cp -r '{}' testcharts", testchart(""))).exits(0);
        bash(&format!("cp -r '{}' examples", root.join("examples").display())).exits(0);
        for (line, shown) in commands(&std::fs::read_to_string(&page).unwrap()) {
            let Ran { code, out, err } = bash(line);
            let printed = out + &err;
            if if shown.trim().is_empty() { code != 0 } else { !shows(&printed, shown) } {
                failures += &format!("{}: `{line}` exits {code}, and prints:\n{printed}\n", page.display());
            }
            ran += 1;
        }
    }
    assert!(failures.is_empty() && ran >= 20, "of {ran} commands:\n{failures}");
}
