//! What a chart cannot read or write, and what an interrupted run leaves behind.

mod links;

use std::io::{BufRead, BufReader, Write};
use std::os::unix::process::ExitStatusExt;
use std::process::{Command, Stdio};

use serde_json::json;

use crate::capped::wait;
use crate::chart_server::{ChartServer, Reply, files_under, gzip};
use crate::run::{Ran, Sandbox};

const RENDER: &[&str] = &["render", "rel", "demo"];

/// An archive with its paths as they are given, which `tar::Builder` would refuse.
fn archive(chart_name: &str, path: &str) -> Vec<u8> {
    let mut tar = tar::Builder::new(Vec::new());
    let metadata = json!({"apiVersion": "v2", "name": chart_name, "version": "1.0.0"}).to_string();
    for (path, text) in [("demo/Chart.yaml", metadata.as_str()), (path, "a: 1")] {
        let mut header = tar::Header::new_gnu();
        header.as_old_mut().name[..path.len()].copy_from_slice(path.as_bytes());
        header.set_size(text.len() as u64);
        header.set_cksum();
        tar.append(&header, text.as_bytes()).unwrap();
    }
    gzip(&tar.into_inner().unwrap())
}

#[test]
fn a_template_reads_no_file_outside_its_chart() {
    let template = r#"{{ range list "../outside" "templates/../../outside" .Values.path "../*" "/**" "own" }}
- {{ print ($.Files.Get .) ($.Files.Lines .) ($.Files.Glob .).AsConfig | quote }}{{ end }}"#;
    let sandbox = Sandbox::with_chart(&[("templates/a.yaml", &format!("a:{template}")), ("own", "inside")]);
    sandbox.write("outside", "hunter2");
    let path = format!("path={}/outside", sandbox.path().display());
    let printed = sandbox.run(&[RENDER, &["--set", &path]].concat()).exits(0);
    assert!(printed.contains("inside") && !printed.contains("hunter2"), "{printed}");
}

#[test]
fn a_link_out_of_a_folder_is_followed_with_a_warning() {
    let sandbox = Sandbox::with_chart(&[("templates/a.yaml", r#"a: {{ .Files.Get "far" }}"#), ("own", "")]);
    sandbox.write("outside", "shared");
    for (target, link) in [("../outside", "demo/far"), ("own", "demo/near")] {
        std::os::unix::fs::symlink(target, sandbox.path().join(link)).unwrap();
    }
    let ran = sandbox.run(RENDER);
    assert!(ran.err.contains("demo/far is a symbolic link that leads out") && !ran.err.contains("near"));
    assert!(ran.exits(0).contains("a: shared"));
}

#[test]
fn a_template_reads_no_environment_variable() {
    for call in [r#"env "TOKEN""#, r#"expandenv "$TOKEN""#, r#"tpl "{{ env \"TOKEN\" }}" ."#] {
        let sandbox = Sandbox::with_chart(&[("templates/a.yaml", &format!("a: {{{{ {call} }}}}"))]);
        Ran::of(sandbox.command(RENDER).env("TOKEN", "hunter2"), b"").fails(1, "not defined");
    }
}

#[test]
fn a_chart_reaches_nothing_by_a_schema_or_a_host_name() {
    let template = r#"a: "{{ getHostByName "localhost" }}""#;
    let (sandbox, server) = (Sandbox::with_chart(&[("templates/a.yaml", template)]), ChartServer::start());
    assert!(sandbox.run(RENDER).exits(0).contains(r#"a: """#));

    sandbox.write("schema.json", "{}");
    server.put("/schema.json", Reply::ok("{}"));
    for place in [server.url.clone(), format!("file://{}", sandbox.path().display()), "..".into()] {
        sandbox.write("demo/values.schema.json", json!({"$ref": format!("{place}/schema.json")}).to_string());
        sandbox.run(RENDER).fails(1, "demo/values.schema.json");
    }
    assert_eq!(server.paths(), [""; 0]);
}

#[test]
fn neither_a_path_nor_a_name_in_an_archive_leads_out_of_the_folder() {
    let server = ChartServer::start();
    let (url, usual) = (format!("{}/demo.tgz", server.url), "demo/templates/a.yaml");
    let paths = ["demo/../../a.yaml", "demo/templates/../../../a.yaml", r"demo\..\..\a.yaml"];
    let names = ["..", ".", "../up", "a/../../up", "/"];
    for (name, path) in paths.map(|path| ("demo", path)).into_iter().chain(names.map(|name| (name, usual))) {
        server.put("/demo.tgz", Reply::ok(archive(name, path)));
        let sandbox = Sandbox::new();
        for args in [
            &["render", "rel", &url, "--helm=4", "--output-dir", "a/b/out"][..],
            &["render", "rel", &url, "--helm=3", "--output-dir", "a/b/out"],
            &["pull", &url, "--untar", "--destination", "a/b/out"],
        ] {
            let ran = sandbox.run(args);
            assert_eq!(ran.code, 1, "{name} {path} {args:?}: {ran:?}");
        }
        let is_allowed = |file: &std::path::PathBuf| {
            ["a/b/out", ".cache"].iter().any(|folder| file.starts_with(sandbox.path().join(folder)))
        };
        assert!(files_under(sandbox.path()).iter().all(is_allowed), "{name} {path}");
    }
}

#[test]
fn neither_an_alias_nor_a_release_name_leads_out_of_the_output_folder() {
    let sandbox = Sandbox::with_chart(&[
        ("charts/db/Chart.yaml", "{apiVersion: v2, name: db, version: 1.0.0}"),
        ("charts/db/templates/a.yaml", "a: 1"),
    ]);
    sandbox.run(&["render", "../up", "demo", "--release-name", "--output-dir", "a/out"]).fails(1, "../up");
    let dependency = "{name: db, version: 1.0.0, alias: ../../../up}";
    sandbox.write(
        "demo/Chart.yaml",
        format!("{{apiVersion: v2, name: demo, version: 1.0.0, dependencies: [{dependency}]}}"),
    );
    sandbox.run(&[RENDER, &["--output-dir", "a/out"]].concat()).fails(1, "alias");
    assert!(!sandbox.path().join("a").exists());
}

/// A shell's background job ignores Ctrl-C and hands that on, so tests run from one must undo it.
#[allow(unsafe_code, reason = "the standard library cannot reset a signal")]
fn heed_ctrl_c(command: &mut Command) {
    const SIGINT: std::ffi::c_int = 2;
    const SIG_DFL: usize = 0;
    unsafe extern "C" {
        fn signal(number: std::ffi::c_int, handler: usize) -> usize;
    }
    // SAFETY: `signal` may be called between fork and exec, and the default action needs no handler.
    unsafe {
        std::os::unix::process::CommandExt::pre_exec(command, || {
            signal(SIGINT, SIG_DFL);
            Ok(())
        });
    }
}

#[test]
fn ctrl_c_ends_a_render_that_would_not() {
    let template = "{{ if .Values.loops }}{{ range 9000000000000 }}{{ end }}{{ end }}";
    let sandbox = Sandbox::with_chart(&[("templates/a.yaml", template)]);
    let mut command = sandbox.command(&["serve", "--jobs", "2", "--limit", "steps=9000000000000000"]);
    heed_ctrl_c(&mut command);
    let mut child = command.stdin(Stdio::piped()).stdout(Stdio::piped()).spawn().unwrap();
    // The answer to the second request shows that the first is under way.
    for loops in [true, false] {
        let params = json!({"name": "a", "chart": "./demo", "values": [{"inline": {"loops": loops}}]});
        let request = json!({"id": u8::from(loops), "method": "render", "params": params});
        writeln!(child.stdin.as_ref().unwrap(), "{request}").unwrap();
    }
    BufReader::new(child.stdout.as_mut().unwrap()).read_line(&mut String::new()).unwrap();
    assert!(
        Command::new("sh").args(["-c", &format!("kill -INT {}", child.id())]).status().unwrap().success()
    );
    assert_eq!(wait(child).signal(), Some(2));
}

#[test]
fn a_closed_pipe_is_quiet() {
    let sandbox = Sandbox::with_chart(&[("templates/a.yaml", "a: 1"), ("values.yaml", "a: 1")]);
    sandbox.write("chartproof.yaml", "version: 1\nreleases: [{name: a, chart: ./demo}]");
    for args in [RENDER, &["render"], &["show", "values", "demo"], &["completion", "bash"], &["--help"]] {
        let writer = std::io::pipe().unwrap().1;
        let output = sandbox.command(args).stdout(writer).output().unwrap();
        assert_eq!(String::from_utf8_lossy(&output.stderr), "", "{args:?}");
        assert!(output.status.code().is_some(), "{args:?}");
    }
}

#[test]
fn a_full_disk_is_an_error_and_leaves_the_old_files_whole() {
    let object = |bytes: usize| {
        format!(
            "{{apiVersion: v1, kind: ConfigMap, metadata: {{name: a}}, data: {{a: {}}}}}",
            "x".repeat(bytes)
        )
    };
    let sandbox = Sandbox::with_chart(&[("templates/a.yaml", &object(1))]);
    sandbox.write("chartproof.yaml", "version: 1\nreleases: [{name: a, chart: ./demo}]");
    let runs = [
        (&["test", "--update"][..], 2, "golden/a.yaml"),
        (&["render", "a", "demo", "--output-dir", "out"], 1, "out/demo/templates/a.yaml"),
    ];
    for (args, code, file) in runs {
        sandbox.write("demo/templates/a.yaml", object(1));
        sandbox.run(args).exits(0);
        let (old, path) = (sandbox.read(file), sandbox.path().join(file));
        sandbox.write("demo/templates/a.yaml", object(50_000));
        let ran = sandbox.run_on_full_disk(args);
        assert!(ran.code == code && ran.err.contains(&format!("cannot write {file}")), "{ran:?}");
        assert_eq!((sandbox.read(file), files_under(path.parent().unwrap())), (old, vec![path]));
    }
    let ran = sandbox.run_on_full_disk(RENDER);
    assert!(ran.code == 1 && ran.err.contains("cannot write to standard output"), "{}", ran.err);
}
