//! `--post-renderer` against both Helms: what the program is given, and what becomes of its output.

use std::os::unix::fs::PermissionsExt;

use crate::programs;
use crate::run::{Ran, Sandbox};

const PLUGIN: &str = "apiVersion: v1\nname: filter\nversion: 1.0.0\ntype: postrenderer/v1\nruntime: subprocess\n\
    runtimeConfig:\n  platformCommand:\n  - command: $HELM_PLUGIN_DIR/run\n";

const SCRIPTS: &[&str] = &[
    "cat",
    "sed 's/: red/: \"dark red\"/'",
    "grep -v '^ *#'",
    "grep -v postrender-filename",
    "printf '\\n\\n---\\n'; cat; printf -- '--- # new\\nkind: Namespace\\nmetadata: {name: added}\\n\\n\\n'",
    "echo '{\"kind\": \"List\", \"items\": [{\"kind\": \"Pod\"}, {\"kind\": \"Secret\"}]}'",
    "echo 'not: yaml: at all'",
    "true",
    "exit 3",
];

const FLAGS: &[&[&str]] = &[
    &["--include-crds"],
    &["--no-hooks"],
    &["--show-only", "templates/layout.yaml"],
    &["--include-crds", "--output-dir", "out"],
];

fn sandbox() -> Sandbox {
    let sandbox = Sandbox::with_chart(&[
        ("templates/layout.yaml", include_str!("layout.yaml")),
        ("templates/hook.yaml", "kind: Job\nmetadata:\n  annotations: {helm.sh/hook: test}\n  name: red\n"),
        ("templates/comment.yaml", "# nothing else\n"),
        ("templates/NOTES.txt", "Not: YAML: at all"),
        (
            "crds/two.yaml",
            "kind: CustomResourceDefinition\ncolour: red\n---\nkind: CustomResourceDefinition\n",
        ),
    ]);
    sandbox.write("plugins/filter/plugin.yaml", PLUGIN);
    sandbox.write("plugins/filter/run", "#!/bin/sh\ncat > given\nsh -c \"$1\" < given\n");
    let program = sandbox.path().join("plugins/filter/run");
    std::fs::set_permissions(program, PermissionsExt::from_mode(0o755)).unwrap();
    sandbox
}

#[test]
fn a_post_renderer_gets_and_gives_what_it_does_under_helm() {
    let sandbox = sandbox();
    for (major, name) in [(3, "plugins/filter/run"), (4, "filter")] {
        for (script, flags) in
            SCRIPTS.iter().flat_map(|script| FLAGS.iter().map(move |flags| (script, flags)))
        {
            let start = ["template", "rel", "demo", "--post-renderer", name, "--post-renderer-args", script];
            let args = [&start, *flags].concat();
            let outcome = |mut command: std::process::Command| {
                command.env("HELM_PLUGINS", "plugins").env("CHARTPROOF_HELM", major.to_string());
                let Ran { code, out, .. } = Ran::of(&mut command, b"");
                let file =
                    std::fs::read_to_string(sandbox.path().join("out/demo/templates/layout.yaml")).ok();
                std::fs::remove_dir_all(sandbox.path().join("out")).ok();
                (sandbox.read("given"), (code == 0).then_some((out, file)))
            };
            let helms = outcome(programs::command(programs::helm(major), &sandbox, &args));
            sandbox.write("given", "not run");
            assert_eq!(outcome(sandbox.command(&args)), helms, "Helm {major}: {args:?}");
        }
    }
}
