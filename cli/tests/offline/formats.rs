//! What the formats make of real charts: colour, annotations, markup in names, and secrets.

use base64::Engine;

use crate::run::{Ran, Sandbox, testchart};

const FORMATS: [&str; 6] = ["text", "json", "markdown", "html", "junit", "github"];

fn lost_ingress(flags: &[&str], env: &[(&str, &str)]) -> String {
    let (sandbox, chart) = (Sandbox::new(), testchart("lost-ingress"));
    let args =
        [&["compare", "shop", &chart, "-n", "web", "--cluster", "1.21", "--as", "chart"], flags].concat();
    Ran::of(sandbox.command(&args).envs(env.iter().copied()), b"").exits(1)
}

#[test]
fn the_lost_ingress_reads_like_a_compilers_error() {
    let text = lost_ingress(&["--path", &testchart("lost-ingress-checkout")], &[]);
    assert_eq!(text, include_str!("lost-ingress.txt"));
}

#[test]
fn colour_is_for_terminals_and_for_those_who_ask() {
    let plain = lost_ingress(&[], &[]);
    assert!(!plain.contains('\x1b'));
    let forced = lost_ingress(&[], &[("CLICOLOR_FORCE", "1")]);
    assert!(forced.contains("\x1b[1;31mmissing\x1b[0m"), "{forced}");
    assert_eq!(anstream::adapter::strip_str(&forced).to_string(), plain);
    assert_eq!(lost_ingress(&["--color", "always"], &[]), forced);
    assert_eq!(lost_ingress(&[], &[("CLICOLOR_FORCE", "1"), ("NO_COLOR", "1")]), plain);
    assert!(!lost_ingress(&["--color", "always", "-o", "github"], &[]).contains('\x1b'));
}

#[test]
fn a_closed_pipe_changes_neither_the_exit_code_nor_standard_error() {
    let (reader, writer) = std::io::pipe().unwrap();
    drop(reader);
    let sandbox = Sandbox::new();
    let output = sandbox.command(&["compare", &testchart("lost-ingress")]).stdout(writer).output().unwrap();
    assert_eq!((output.status.code(), &*output.stderr), (Some(1), &[][..]));
}

#[test]
fn annotations_point_into_the_local_folder() {
    let root = testchart("..");
    let text = lost_ingress(&["-o", "github"], &[("GITHUB_WORKSPACE", &root)]);
    let start =
        "::error file=testcharts/lost-ingress/templates/ingress.yaml,line=4,title=missing Ingress web/shop::";
    assert!(text.starts_with(start), "{text}");

    // A packed chart has no file to point at, and its line 4 is not the checkout's.
    let sandbox = Sandbox::new();
    let mut archive =
        tar::Builder::new(flate2::write::GzEncoder::new(Vec::new(), flate2::Compression::fast()));
    archive.append_dir_all("shop", testchart("lost-ingress")).unwrap();
    sandbox.write("shop.tgz", archive.into_inner().unwrap().finish().unwrap());
    let args = ["compare", "shop.tgz", "--fail-on", "none", "-o", "github"];
    assert!(sandbox.run(&args).exits(0).starts_with("::warning title=missing Ingress"));
    let checkout = testchart("lost-ingress-checkout");
    let text = sandbox.run(&[&args[..], &["--path", &checkout]].concat()).exits(0);
    assert!(text.contains("lost-ingress-checkout/templates/ingress.yaml,title=missing"), "{text}");
}

const MARKUP: &str = "<script>alert(1)</script> | `a` ``` ]]> \x1b[31m\n::error::b\n```\n##[error]c";

const MARKED_UP: &str = r#"
{{- $served := .Capabilities.APIVersions.Has "policy/v1/PodDisruptionBudget" }}{{/* <script> ``` ]]> */}}
{{- if and .Values.refuse (not $served) }}{{ fail .Values.text }}{{ end }}
{{- if $served }}
apiVersion: v1
kind: ConfigMap
metadata:
  name: {{ toJson .Values.text }}
{{- end }}
---
apiVersion: v1
kind: ConfigMap
metadata:
  name: settings
data:
  {{ toJson .Values.text }}: {{ printf "%s\n%v" .Values.text $served | toJson }}
"#;

#[test]
fn markup_in_names_values_and_errors_stays_text() {
    let sandbox = Sandbox::with_chart(&[("templates/a.yaml", MARKED_UP)]);
    sandbox.write("demo/values.yaml", format!("text: {}", serde_json::Value::from(MARKUP)));
    for refuse in ["refuse=false", "refuse=true"] {
        let run = |format| sandbox.run(&["compare", "./demo", "--set", refuse, "-o", format]).exits(1);
        let findings = crate::comparing::findings(&run("json")).len();
        for (format, text) in FORMATS.map(|format| (format, run(format))) {
            assert!(text.contains("alert(1)") && !text.contains('\x1b') && !text.contains("##["), "{text}");
            let commands = text.lines().filter(|line| line.trim_start().starts_with("::")).count();
            assert_eq!(commands, if format == "github" { findings } else { 0 }, "{text}");
        }
        assert!(!run("html").contains("<script"));
        let (xml, markdown) = (run("junit"), run("markdown"));
        assert!(!roxmltree::Document::parse(&xml).unwrap().descendants().any(|it| it.has_tag_name("script")));
        for event in pulldown_cmark::Parser::new(&markdown) {
            if let pulldown_cmark::Event::Html(html) | pulldown_cmark::Event::InlineHtml(html) = event {
                assert!(html.contains("details>"), "{markdown}");
            }
        }
    }
}

#[test]
fn no_secret_shows_in_any_format_unless_asked_for() {
    const PASSWORD: &str = "correct-horse-battery";
    let base64 = |text: &str| base64::engine::general_purpose::STANDARD.encode(text);
    let spellings = [PASSWORD.to_owned(), base64(PASSWORD), base64(&format!("shop:{PASSWORD}"))];
    let (sandbox, chart, set) = (Sandbox::new(), testchart("spread-secret"), format!("password={PASSWORD}"));
    let commands: [&[&str]; 4] = [
        &["sweep", &chart, "--set", &set, "--set", "refuse=true", "--from", "1.20", "--to", "1.21"],
        &["compare", &chart, "--set", &set],
        &["compare", &chart, "--set", &set, "--set", "refuse=true"],
        &["diff", &chart, "--old-set", "password=another-password", "--new-set", &set],
    ];
    for command in commands {
        for format in FORMATS {
            let ran = sandbox.run(&[command, &["-o", format]].concat());
            let printed = ran.err.clone() + &ran.exits(1);
            assert!(!spellings.iter().any(|secret| printed.contains(secret)), "{command:?}: {printed}");
        }
        assert!(
            sandbox.run(&[command, &["--show-secrets", "-o", "json"]].concat()).exits(1).contains(PASSWORD)
        );
    }
}
