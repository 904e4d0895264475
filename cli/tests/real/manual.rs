//! Runs the commands that the README and the manual show.
//!
//! In a `console` block, each line that starts with `$ ` is run by bash. It must print the lines that follow it, where
//! `…` stands for any text, or, with none shown, exit 0. Each page starts in a folder that stands for a fresh clone, and
//! a `cd` at the end of a line lasts. The kubeconfig is a real control plane's, and `https://charts.example.com` is a
//! server here. `sh` blocks build, test and install chartproof, which `.ci/run` does.

use std::path::{Path, PathBuf};

use crate::chart_server::{ChartServer, packaged};
use crate::control_plane::ControlPlane;
use crate::programs;
use crate::run::{Ran, Sandbox, testchart};

fn pages() -> impl Iterator<Item = PathBuf> {
    let docs = root().join("docs").read_dir().unwrap().map(|file| file.unwrap().path());
    docs.filter(|page| page.extension().is_some_and(|extension| extension == "md"))
        .chain(["README.md", "CHANGELOG.md"].map(|name| root().join(name)))
}

fn root() -> PathBuf {
    Path::new(env!("CARGO_MANIFEST_DIR")).join("..")
}

/// The text of each block in `language`.
fn blocks<'a>(page: &'a str, language: &str) -> Vec<&'a str> {
    let all = page.split("```").skip(1).step_by(2);
    all.filter_map(|block| block.strip_prefix(language).filter(|text| text.starts_with('\n'))).collect()
}

/// Each command of a page, with what it is shown to print.
fn commands(page: &str) -> Vec<(&str, &str)> {
    let lines = blocks(page, "console").into_iter().flat_map(|block| block.split("\n$ ").skip(1));
    lines.map(|it| it.split_once('\n').unwrap_or((it, ""))).collect()
}

/// The `script` of the page's job for GitLab, as one command, after the job's variables.
fn gitlab_script(page: &str) -> Option<String> {
    let job = blocks(page, "yaml").into_iter().find(|block| block.contains("# .gitlab-ci.yml"))?;
    let section = |name: &str| {
        let lines = job.split_once(&format!("\n  {name}:\n")).unwrap().1.lines();
        lines.map_while(|line| line.strip_prefix("    ")).collect::<Vec<_>>()
    };
    let mut script = vec!["set -e".to_owned(), "CI_MERGE_REQUEST_DIFF_BASE_SHA=main".to_owned()];
    script.extend(section("variables").iter().map(|line| line.replacen(": ", "=", 1)));
    script.extend(section("script").iter().map(|line| line[2..].replace("/tmp/", "../")));
    Some(script.join("\n"))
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
    for page in pages() {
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
fn the_readmes_first_command_prints_what_it_shows() {
    let readme = std::fs::read_to_string(root().join("README.md")).unwrap();
    let line = blocks(&readme, "sh")[0].lines().find_map(|line| line.strip_prefix("cargo run -- ")).unwrap();
    let sandbox = Sandbox::new();
    let mut command = sandbox.command(&line.split(' ').collect::<Vec<_>>());
    let printed = Ran::of(command.current_dir(root()), b"").exits(0);
    assert!(printed.contains(blocks(&readme, "text")[0]), "{printed}");
}

#[test]
fn no_command_of_the_manual_stands_where_nothing_runs_it() {
    let run_by_ci = ["cargo run -- ", "cargo test", "cargo install ", "pip install ./", "npm install ./"];
    for page in pages() {
        let text = std::fs::read_to_string(&page).unwrap();
        for line in blocks(&text, "sh").iter().flat_map(|block| block.trim().lines()) {
            assert!(run_by_ci.iter().any(|it| line.starts_with(it)), "{}: {line}", page.display());
        }
        let prose: String = text.split("```").step_by(2).collect();
        assert!(!prose.contains("\n\n    "), "{} has an indented block", page.display());
    }
}

#[test]
fn the_commands_of_the_manual_do_what_it_shows() {
    let (plane, server) = (ControlPlane::start("1.34"), ChartServer::start());
    server.publish("shop", "1.0.0", &packaged(&testchart("lost-ingress"), "shop"));
    let others = ["kustomize", "helmfile", "tofu"].map(|name| programs::find(&name.to_uppercase(), &[name]));
    let path = programs::path_with_ours([programs::helm(4), programs::kubectl()].into_iter().chain(others));

    let (mut ran, mut jobs, mut failures) = (0, 0, String::new());
    for page in pages() {
        let sandbox = Sandbox::new();
        let bash = |folder: &Path, line: &str| {
            let line = line.replace("https://charts.example.com", &server.url);
            let mut command = programs::command("bash".into(), &sandbox, &["-o", "pipefail", "-c", &line]);
            command.current_dir(folder).envs(programs::tofu_settings(&sandbox));
            Ran::of(command.env("PATH", &path).env("KUBECONFIG", plane.kubeconfig()), b"")
        };
        let mut folder = sandbox.path().to_owned();
        let clone = format!("cp -r '{}'/{{testcharts,examples,chartproof.yaml}} .", root().display());
        bash(&folder, &clone).exits(0);
        let text = std::fs::read_to_string(&page).unwrap();
        for (line, shown) in commands(&text) {
            let Ran { code, out, err } = bash(&folder, line);
            let printed = out + &err;
            let is_right = if shown.trim().is_empty() { code == 0 } else { shows(&printed, shown) };
            if !is_right {
                failures += &format!("{}: `{line}` exits {code}, and prints:\n{printed}\n", page.display());
            }
            folder.extend(line.rsplit("&& ").next().and_then(|last| last.strip_prefix("cd ")));
            ran += 1;
        }
        // The guide ends with a change that must fail the job.
        if let Some(script) = gitlab_script(&text) {
            bash(&folder, &script).exits(1);
            for report in ["report.xml", "report.html"] {
                assert!(std::fs::read_to_string(folder.join(report)).unwrap().contains("data-loss"));
            }
            jobs += 1;
        }
    }
    assert!(failures.is_empty() && ran >= 20 && jobs == 1, "of {ran} commands and {jobs} jobs:\n{failures}");
}
