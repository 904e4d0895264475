//! The commands `compare`, `diff` and `sweep`: their arguments and exit codes.

use serde_json::Value;

use crate::chart_server::{ChartServer, chart};
use crate::run::{Ran, Sandbox, testchart};

/// Each finding as `type side Kind/name`, after checking the report against the published schema.
#[track_caller]
pub fn findings(json: &str) -> Vec<String> {
    let schema = serde_json::from_str(include_str!("../../../docs/schemas/report.schema.json")).unwrap();
    let report: Value = serde_json::from_str(json).unwrap();
    jsonschema::validate(&schema, &report).unwrap();
    assert_eq!(chartproof::report::Suite::from_json(json).unwrap().to_json(), json);
    let describe = |finding: &Value| {
        let resource = &finding["resource"];
        let words = [&finding["type"], &finding["side"], &resource["kind"], &resource["name"]];
        words.iter().filter_map(|word| word.as_str()).collect::<Vec<_>>().join(" ")
    };
    report["findings"].as_array().unwrap().iter().map(describe).collect()
}

fn compare(chart: &str, flags: &[&str]) -> Ran {
    Sandbox::new().run(&[&["compare", "shop", &testchart(chart), "--cluster", "1.34"], flags].concat())
}

const SETTINGS: &str = "apiVersion: v1\nkind: ConfigMap\nmetadata:\n  name: settings\ndata:\n  \
    size: {{ .Values.size | quote }}\n  colour: {{ .Values.colour | quote }}\n";

fn settings_chart() -> Sandbox {
    Sandbox::with_chart(&[("templates/settings.yaml", SETTINGS), ("values.yaml", "size: 1\ncolour: red\n")])
}

#[test]
fn every_report_on_the_test_charts_fits_the_schema_and_prints_in_every_format() {
    let mut found = 0;
    for chart in std::fs::read_dir(testchart("")).unwrap().map(Result::unwrap) {
        if chart.path().join("Chart.yaml").is_file() {
            let name = chart.file_name().into_string().unwrap();
            let run = |format| compare(&name, &["--as", "all", "--fail-on", "none", "-o", format]).exits(0);
            let count = findings(&run("json")).len();
            // What several modes share counts once.
            let told = |text: &str| (1..=count).find(|told| text.contains(&format!("{told} finding")));
            let text = run("text");
            assert_eq!(told(&text).is_some(), count > 0, "{text}");
            let summary = told(&text).map_or("no findings".into(), |told| format!("{told} finding"));
            for format in ["markdown", "html", "github"] {
                assert!(run(format).contains(&summary), "{name} as {format}");
            }
            roxmltree::Document::parse(&run("junit")).unwrap();
            found += count;
        }
    }
    assert!(found > 0);
}

#[test]
fn as_takes_a_list_or_all() {
    let sides = |flags: &[&str]| {
        let report = compare("lost-ingress", &[flags, &["-o", "json"]].concat()).exits(1);
        let report: Value = serde_json::from_str(&report).unwrap();
        let sides = report["sides"].as_array().unwrap().iter();
        sides.map(|side| side["name"].as_str().unwrap()).collect::<Vec<_>>().join(" ")
    };
    assert_eq!(sides(&[]), "release template");
    assert_eq!(sides(&["--as", "chart,argocd", "--as", "chart"]), "release chart argocd");
    assert_eq!(
        sides(&["--as", "all"]),
        "release template chart chart-live chart-v4 argocd flux kustomize terraform"
    );
    let checkout = testchart("lost-ingress-checkout");
    assert_eq!(sides(&["--as", "chart", "--path", &checkout]), "release chart path:chart");
    compare("lost-ingress", &["--as", "ansible"]).fails(2, "ansible");
}

#[test]
fn the_exit_code_tells_findings_from_a_check_that_could_not_be_done() {
    compare("lost-ingress", &["-a", "networking.k8s.io/v1/Ingress"]).exits(0);
    compare("lost-ingress", &["--fail-on", "extra,missing"]).exits(1);
    for types in ["none", "extra,changed"] {
        assert!(compare("lost-ingress", &["--fail-on", types]).exits(0).contains("missing  Ingress"));
    }
    compare("lost-ingress", &["--fail-on", "lost"]).fails(2, "is no type of finding");
    compare("lost-ingress", &["-o", "pdf"]).fails(2, "pdf");
    compare("lost-ingress", &["--path", "nowhere"]).fails(2, "nowhere");
    compare("no-such-chart", &[]).fails(2, "no-such-chart");
}

#[test]
fn a_clone_gets_the_dependencies_that_it_lacks() {
    let sandbox = Sandbox::new();
    let parent = "apiVersion: v2\nname: shop\nversion: 1.0.0\ndependencies:\n\
        - {name: part, version: 1.0.0, repository: 'file://../part'}\n";
    for part in ["part", "published/charts/part"] {
        sandbox.write(&format!("{part}/Chart.yaml"), "apiVersion: v2\nname: part\nversion: 1.0.0\n");
        sandbox.write(&format!("{part}/templates/settings.yaml"), SETTINGS);
    }
    sandbox.write("published/Chart.yaml", parent);
    sandbox.write("clone/Chart.yaml", parent);
    assert!(sandbox.run(&["compare", "./published", "--path", "clone"]).exits(0).contains("path:template"));
    assert!(!sandbox.path().join("clone/charts").exists());
}

#[test]
fn path_is_held_against_what_is_published_now_unless_offline() {
    let (server, sandbox) = (ChartServer::start(), Sandbox::new());
    sandbox.write("local.tgz", chart("shop", "1.0.0", "first"));
    server.publish("shop", "1.0.0", &chart("shop", "1.0.0", "first"));
    let args = ["compare", "shop", "--repo", &server.url, "--version", "1.0.0", "--path", "local.tgz"];
    let before = sandbox.run(&args).out;
    assert!(before.contains("path:template") && !before.contains("file differs"), "{before}");
    server.publish("shop", "1.0.0", &chart("shop", "1.0.0", "second"));
    assert_eq!(sandbox.run(&[&args[..], &["--offline"]].concat()).out, before);
    assert!(sandbox.run(&args).exits(1).contains("both charts say 1.0.0, but 1 file differs"));
}

#[test]
fn diff_fetches_two_versions() {
    let server = ChartServer::with_shop(&["1.0.0", "1.1.0", "2.0.0"]);
    let args = ["diff", "shop", "--repo", &server.url, "--old-version", "1.0.0", "--new-version", "^1"];
    let text = Sandbox::new().run(&args).out;
    assert!(text.contains("in shop 1.0.0 and shop 1.1.0"), "{text}");
}

#[test]
fn ignore_takes_out_an_object_or_a_field_and_says_so() {
    assert!(
        compare("lost-ingress", &["--ignore", "Ingress/sh*"]).exits(0).contains("no findings (1 ignored)")
    );
    for rule in ["Service", "*/other", "Ingress:spec"] {
        compare("lost-ingress", &["--ignore", rule]).exits(1);
    }
    compare("lost-ingress", &["--ignore", "Ingress:spec["]).fails(2, "a bracket is not closed");

    let sandbox = settings_chart();
    let diff = ["diff", "./demo", "--new-set", "size=2,colour=blue", "--ignore", "data.size"];
    let text = sandbox.run(&diff).exits(1);
    assert!(text.contains("data.colour") && !text.contains("data.size"), "{text}");
    sandbox.run(&[&diff[..], &["--ignore", "ConfigMap:data.col*"]].concat()).exits(0);
}

#[test]
fn diff_gives_each_side_the_shared_values_and_then_its_own() {
    let sandbox = settings_chart();
    sandbox.write("large.yaml", "size: 9\n");
    let args = ["diff", "./demo", "-f", "-", "--new-values", "large.yaml"];
    let text = Ran::of(&mut sandbox.command(&args), b"size: 5\ncolour: blue\n").exits(1);
    assert!(text.contains(r#"data.size: "5" → "9""#) && !text.contains("data.colour"), "{text}");
    sandbox.run(&["diff", "./demo", "./demo"]).exits(0);
}

#[test]
fn diff_takes_manifests_from_files_and_standard_input_and_beside_a_chart() {
    let sandbox = settings_chart();
    let manifest = sandbox.run(&["render", "./demo"]).exits(0);
    sandbox.write("old.yaml", &manifest);
    sandbox.write("new", manifest.replace("name: settings", "name: options"));
    let report = sandbox.run(&["diff", "old.yaml", "new", "-o", "json"]).exits(1);
    assert_eq!(findings(&report), ["missing new ConfigMap settings", "extra new ConfigMap options"]);
    Ran::of(&mut sandbox.command(&["diff", "-", "old.yaml"]), manifest.as_bytes()).exits(0);
    sandbox.run(&["diff", "old.yaml", "./demo"]).exits(0);
    sandbox.run(&["diff", "old.yaml", "./demo", "--set", "size=3"]).exits(1);
}

#[test]
fn diff_refuses_what_would_compare_a_thing_with_itself() {
    let sandbox = settings_chart();
    sandbox.write("old.yaml", "");
    sandbox.write("broken.yaml", "a: [\n");
    sandbox.run(&["diff", "./demo"]).fails(2, "name NEW too");
    sandbox.run(&["diff", "./demo", "--new-version", "0.2.0"]).fails(2, "a chart on disk, at version 0.1.0");
    sandbox.run(&["diff", "old.yaml", "--new-set", "a=1"]).fails(2, "old.yaml is a manifest");
    sandbox.run(&["diff", "-", "-"]).fails(2, "only once");
    sandbox.run(&["diff", "old.yaml", "gone.yaml"]).fails(2, "cannot read gone.yaml");
    sandbox.run(&["diff", "old.yaml", "broken.yaml"]).fails(2, "broken.yaml");
}

#[test]
fn sweep_runs_from_one_version_to_another() {
    let chart = testchart("across-versions");
    let sweep = |flags: &[&str]| Sandbox::new().run(&[&["sweep", "shop", &chart], flags].concat());
    let text = sweep(&["--from", "1.21", "--to", "v1.34.2"]).exits(1);
    let said = ["batch/v1beta1 is not served at 1.25; use batch/v1", "vanishes at 1.25", "appears at 1.30"];
    assert!(said.map(|words| text.find(words).expect(&text)).is_sorted(), "{text}");
    sweep(&["--from", "1.21", "--to", "1.24"]).exits(0);
    sweep(&["--from", "1.30", "--to", "1.21"]).fails(2, "--from 1.30 is later than --to 1.21");
    sweep(&["--from", "1.3"]).fails(2, "no such mock");
    sweep(&["--cluster", "1.30"]).fails(2, "takes no --cluster");
}

#[test]
fn sweep_gives_every_version_the_add_ons() {
    let template =
        "{{ if not (.Capabilities.APIVersions.Has \"example.com/v1\") }}{{ fail \"none\" }}{{ end }}";
    let sandbox = Sandbox::with_chart(&[("templates/check.yaml", template)]);
    sandbox.run(&["sweep", "./demo", "--from", "1.30", "--with-api", "example.com/v1"]).exits(0);
    assert_ne!(sandbox.run(&["sweep", "./demo", "--from", "1.30"]).code, 0);
}
