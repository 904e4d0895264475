//! `--post-renderer`, with small shell scripts. `real/post_renderer.rs` compares the bytes with Helm's.

use std::os::unix::fs::PermissionsExt;

use crate::run::{Ran, Sandbox, testchart};

const MAP: &str = "apiVersion: v1\nkind: ConfigMap\nmetadata:\n    name: map\ndata:\n    colour: red\n";
const HOOK: &str =
    "apiVersion: v1\nkind: Pod\nmetadata:\n  name: red\n  annotations:\n    helm.sh/hook: pre-install\n";

fn sandbox(script: &str) -> Sandbox {
    let sandbox = Sandbox::with_chart(&[("templates/map.yaml", MAP), ("templates/hook.yaml", HOOK)]);
    sandbox.write("filter", format!("#!/bin/sh\n{script}\n"));
    std::fs::set_permissions(sandbox.path().join("filter"), PermissionsExt::from_mode(0o755)).unwrap();
    sandbox
}

fn render(sandbox: &Sandbox, helm: &str, name: &str, more: &[&str]) -> Ran {
    sandbox.run(&[&["render", "rel", "demo", "--helm", helm, "--post-renderer", name], more].concat())
}

#[test]
fn hooks_pass_through_the_program_only_in_helm_4() {
    let sandbox = sandbox("tee given | sed \"$@\"");
    let arguments = ["--post-renderer-args", "-e", "--post-renderer-args", "s/: red/: blue/"];
    let old = render(&sandbox, "3", "./filter", &arguments).exits(0);
    assert_eq!(sandbox.read("given"), format!("---\n# Source: demo/templates/map.yaml\n{MAP}"));
    assert!(old.contains("\n    colour: blue\n") && old.contains("name: red"), "{old}");

    let new = render(&sandbox, "4", "./filter", &arguments).exits(0);
    assert!(sandbox.read("given").contains("postrender-filename: 'demo/templates/hook.yaml'"));
    assert!(new.contains("\n  colour: blue\n") && new.contains("name: blue"), "{new}");
    assert!(!new.contains("postrender"), "{new}");
}

#[test]
fn a_bare_name_is_a_plugin_to_helm_4_and_a_program_to_helm_3() {
    let sandbox = sandbox("");
    let plugin = |runtime: &str| {
        let about = format!(
            "apiVersion: v1\nname: paint\nversion: 1.0.0\ntype: postrenderer/v1\nruntime: {runtime}\n\
             runtimeConfig:\n  platformCommand:\n  - {{os: plan9, command: 'false'}}\n  \
             - {{command: sed -f, args: ['${{HELM_PLUGIN_DIR}}/$HELM_PLUGIN_NAME.sed']}}\n"
        );
        sandbox.write("plugins/any/plugin.yaml", about);
        let mut command = sandbox.command(&["render", "rel", "demo", "--post-renderer", "paint"]);
        Ran::of(command.env("HELM_PLUGINS", "absent:plugins"), b"")
    };
    sandbox.write("plugins/any/paint.sed", "s/: red/: blue/\n");
    assert!(plugin("subprocess").exits(0).contains("colour: blue"));
    plugin("extism/v1").fails(1, "is not of the runtime `subprocess`");
    render(&sandbox, "4", "cat", &[]).fails(1, "no postrenderer/v1 plugin is named cat");
    assert!(render(&sandbox, "3", "cat", &[]).exits(0).contains("colour: red"));
}

#[test]
fn a_program_that_fails_or_prints_no_manifest_is_an_error() {
    for helm in ["3", "4"] {
        let failing = sandbox("echo out of paint >&2; exit 7");
        render(&failing, helm, "./filter", &[]).fails(1, "./filter failed (exit status: 7)\nout of paint");
        render(&failing, helm, "./absent", &[]).fails(1, "the post-renderer ./absent cannot be run");
        render(&sandbox("exec yes"), helm, "./filter", &["--limit", "render-bytes=5000000"])
            .fails(1, "prints more than 5000000 bytes");
    }
    for (script, words) in [
        ("echo", "printed nothing"),
        ("printf 'a: 1\\n---\\nb: c: d\\n'", "line 3 of the post-renderer's output is not YAML"),
        ("echo '[a]'", "document 1 of the post-renderer's output is not a map"),
    ] {
        render(&sandbox(script), "4", "./filter", &[]).fails(1, words);
    }
}

#[test]
fn full_pipes_do_not_block() {
    let large = format!("{MAP}    large: {}\n", "x".repeat(1 << 20));
    for (script, size) in [("head -c 1000000 /dev/zero >&2; cat", 1 << 20), ("echo 'kind: Unread'", 10)] {
        let sandbox = sandbox(script);
        sandbox.write("demo/templates/map.yaml", &large);
        for helm in ["3", "4"] {
            assert!(render(&sandbox, helm, "./filter", &[]).exits(0).len() > size);
        }
    }
}

#[test]
fn every_side_of_a_comparison_is_filtered_and_no_input_twice() {
    let chart = testchart("lost-ingress");
    for helm in ["3", "4"] {
        let sandbox = sandbox("tee given.$$ | sed 's/^  name: /  name: painted-/'");
        let report = sandbox
            .run(&[
                "compare",
                "rel",
                &chart,
                "--cluster",
                "1.21",
                "--helm",
                helm,
                "--post-renderer",
                "./filter",
            ])
            .exits(1);
        assert!(report.contains("painted-") && report.contains("APIVersions.Has"), "{report}");
        let files =
            sandbox.path().read_dir().unwrap().map(|entry| entry.unwrap().file_name().into_string().unwrap());
        let mut inputs: Vec<_> =
            files.filter(|name| name.starts_with("given")).map(|name| sandbox.read(&name)).collect();
        inputs.sort();
        assert!(inputs.len() >= 2 && inputs.windows(2).all(|pair| pair[0] != pair[1]));
    }
}

/// Damages a document in seeded ways. Whatever is still YAML must say the same after Helm 4's rewriting.
#[test]
fn rewriting_keeps_what_a_document_says() {
    use chartproof_gocompat::yaml::{self, Options, layout};

    // Left out are the things that go-yaml itself changes: a null in braces, and the breaks of `>` and `|+`.
    let sample =
        include_str!("../real/layout.yaml").replace(", empty: ", "").replace(": >", ": |").replace("|+", "|");
    let lines: Vec<&str> = sample.lines().take_while(|line| *line != "---").collect();
    let mut seed = 1u64;
    let mut below = |bound: usize| {
        seed = seed.wrapping_mul(6364136223846793005).wrapping_add(1442695040888963407);
        (seed >> 33) as usize % bound
    };
    let mut checked = 0;
    for _ in 0..1500 {
        let start = below(lines.len());
        let mut text = lines[start..lines.len().min(start + 1 + below(25))].join("\n");
        for _ in 0..below(4) {
            let insert =
                ["\n", " # é", "\n# c\n", "  ", "- ", "'", "\r\n", "\t", "&a ", "\n...\n"][below(10)];
            text.insert_str(text.floor_char_boundary(below(text.len() + 1)), insert);
        }
        let document = layout::read(text.as_bytes(), &Options::default());
        if let Ok(data) = yaml::read(text.as_bytes()) {
            let Ok(document) = document else { continue };
            let written = String::from_utf8(layout::write(&document)).unwrap();
            assert_eq!(yaml::read(written.as_bytes()).ok(), Some(data), "{text}\nbecame\n{written}");
            checked += 1;
        }
    }
    assert!(checked > 500, "{checked}");
}
