//! `--as kustomize` beside real kustomize, and `--as terraform` beside real OpenTofu with the Helm provider.

use std::path::{Path, PathBuf};

use chartproof_gocompat::{Data, yaml};
use serde_json::{Map, Value, json};

use crate::programs;
use crate::run::{Ran, Sandbox, testchart};

const CORPUS_CHARTS: usize = 30;

/// Documents that the two tools might read otherwise than Helm, each a chart's only template.
const ODD: &[&str] = &[
    "metadata: {name: a}\ndata:\n  a: b\n  a: c",
    "metadata: {name: a}\ndata:\n  80: b",
    "metadata: {generateName: a}",
    "metadata: {name: a}\n---\napiVersion: v1\nkind: ConfigMap\nmetadata: {name: a, namespace: default}",
    "metadata: {name: a}\n---\napiVersion: v1\nkind: ConfigMap\nmetadata: {name: a, namespace: web}",
    "metadata: {name: a}\n---\napiVersion: v1\nkind: ConfigMap\nmetadata: {name: a, annotations: {helm.sh/hook: test}}",
    "metadata:\n  name: a\n  annotations:\n    a: 1.0\n    b:\n    c: x\n    c: y\n  annotations: {d: null}",
    "metadata: {name: a, annotations: {config.kubernetes.io/local-config: 'true'}}",
    "metadata: {name: a}\nall: &all {on: yes, d: 2020-1-2, e: 0755, f: }\ndata:\n  <<: *all\n  e: 2020-01-02t3:04:05.50+02:00",
    "metadata: {name: a}\ndata:\n  a: |\n    x\n---\napiVersion: v1\nkind: List\nitems: [{apiVersion: v1, kind: Secret, metadata: {name: b}}]",
    "metadata: {name: a}\ndata:\n  a: '{{ toJson .Values }} {{ .Capabilities.HelmVersion.Version | splitList \"+\" | first }} {{ .Capabilities.KubeVersion.Version }}'\n  \
     b: '{{ .Capabilities.APIVersions }} {{ semverCompare \">=1.2-0 <2\" \"1.3.0-a\" }} {{ semverCompare \"!=1.2.0\" \"1.3.0-a\" }}'",
];

fn sorted_files(folder: &Path) -> Vec<PathBuf> {
    let mut paths: Vec<_> = folder.read_dir().unwrap().map(|it| it.unwrap().path()).collect();
    paths.sort();
    paths
}

/// A sandbox with the test charts, the odd ones and an even sample of the corpus, as `NAME/charts/chart`.
fn charts() -> (Sandbox, Vec<String>) {
    let (sandbox, mut names) = (Sandbox::new(), Vec::new());
    let corpus = std::env::var_os("CHARTPROOF_TEST_CORPUS")
        .expect("set CHARTPROOF_TEST_CORPUS, or `source .ci/programs`");
    let archives: Vec<_> =
        sorted_files(&Path::new(&corpus).join("charts")).iter().flat_map(|it| sorted_files(it)).collect();
    let sample = archives.iter().step_by(archives.len() / CORPUS_CHARTS).take(CORPUS_CHARTS).cloned();
    let own =
        sorted_files(Path::new(&testchart(""))).into_iter().filter(|it| it.join("Chart.yaml").is_file());
    for source in own.chain(sample) {
        let name = source.file_name().unwrap().to_str().unwrap().replace(['.', '+'], "-");
        let (from, to) = (source.to_str().unwrap(), format!("{name}/charts/chart"));
        // kustomize needs this file.
        sandbox.write(&format!("{to}/values.yaml"), "");
        let inside = format!("{from}/.");
        let (program, args) = match source.is_dir() {
            true => ("cp", vec!["-RL", &inside, &to]),
            false => ("tar", vec!["-xzf", from, "--strip-components=1", "-C", &to]),
        };
        Ran::of(&mut programs::command(program.into(), &sandbox, &args), b"").exits(0);
        names.push(name);
    }
    for (number, text) in ODD.iter().enumerate() {
        let write =
            |file: &str, text: &str| sandbox.write(&format!("odd-{number}/charts/chart/{file}"), text);
        write("Chart.yaml", "{apiVersion: v2, name: chart, version: 1.0.0}");
        write("values.yaml", "m: {none: null, some: 1}\n");
        write("templates/a.yaml", &format!("apiVersion: v1\nkind: ConfigMap\n{text}\n"));
        names.push(format!("odd-{number}"));
    }
    (sandbox, names)
}

fn objects(text: &str) -> Vec<Data> {
    let documents = yaml::read_all(text.as_bytes(), &yaml::Options::integers()).unwrap();
    documents.into_iter().filter(|it| !it.is_null()).collect()
}

/// Our render, unless we say that the tool fails. One is made before the tool's and one after, so that the time
/// is the same in all three or differs in ours.
fn ours(sandbox: &Sandbox, name: &str, mode: &str) -> Option<Vec<Data>> {
    let ran = sandbox.run(&["render", "rel", &format!("{name}/charts/chart"), "-n", "web", "--as", mode]);
    (ran.code == 0).then(|| objects(&ran.out))
}

/// Whether `theirs` is `one`, wherever that and our `other` render agree.
fn fits(theirs: &Data, one: &Data, other: &Data) -> bool {
    match (theirs, one, other) {
        _ if one == other => theirs == one,
        (Data::Map(theirs), Data::Map(one), Data::Map(other)) => {
            let holds = |(key, value): (&_, _)| {
                theirs.get(key).zip(other.get(key)).is_some_and(|(a, b)| fits(a, value, b))
            };
            theirs.len() == one.len() && one.iter().map(|(key, value)| (&**key, value)).all(holds)
        }
        (Data::List(theirs), Data::List(one), Data::List(other)) => {
            theirs.len() == one.len()
                && theirs.iter().zip(one.iter()).zip(other.iter()).all(|((a, b), c)| fits(a, b, c))
        }
        _ => std::mem::discriminant(theirs) == std::mem::discriminant(one),
    }
}

#[track_caller]
fn assert_same(name: &str, printed: &str, one: &[Data], other: &[Data]) {
    let mut theirs = objects(printed);
    for (one, other) in one.iter().zip(other) {
        let place = theirs.iter().position(|it| fits(it, one, other));
        theirs.remove(
            place.unwrap_or_else(|| panic!("{name}: only we have\n{}\nof\n{printed}", yaml::write(one))),
        );
    }
    assert_eq!(theirs, [], "{name}");
}

#[test]
fn kustomize_builds_the_same_objects() {
    let ((sandbox, names), helm) = (charts(), programs::helm(4));
    let mut built = 0;
    for name in &names {
        sandbox.write(
            &format!("{name}/kustomization.yaml"),
            "helmCharts: [{name: chart, releaseName: rel, namespace: web}]",
        );
        let before = ours(&sandbox, name, "kustomize");
        let args = ["build", name, "--enable-helm", "--helm-command", helm.to_str().unwrap()];
        let real = Ran::of(
            &mut programs::command(programs::find("KUSTOMIZE", &["kustomize"]), &sandbox, &args),
            b"",
        );
        assert_eq!(before.is_some(), real.code == 0, "{name}: {}", real.err);
        if let Some(before) = before {
            assert_same(name, &real.out, &before, &ours(&sandbox, name, "kustomize").unwrap());
            built += 1;
        }
    }
    assert!(built > names.len() * 2 / 3 && built < names.len(), "{built} of {}", names.len());
}

#[test]
fn opentofu_reads_the_same_objects() {
    let (sandbox, names) = charts();
    let tofu = |args: &[&str]| programs::tofu(&sandbox, args);
    let configure = |charts: &[(&String, _)]| {
        let each = |make: &dyn Fn(&str) -> Value| -> Map<_, _> {
            charts.iter().map(|(it, _)| ((*it).clone(), make(it))).collect()
        };
        let configuration = json!({
            "terraform": {"required_providers": {"helm": {"source": "registry.terraform.io/hashicorp/helm"}}},
            "data": {"helm_template": each(&|it| json!({"name": "rel", "namespace": "web", "chart": format!("./{it}/charts/chart")}))},
            "output": each(&|it| json!({"value": format!("${{data.helm_template.{it}.manifest}}")})),
        });
        sandbox.write("main.tf.json", configuration.to_string());
    };
    let all = names.iter().map(|name| (name, ours(&sandbox, name, "terraform")));
    let (rendered, refused): (Vec<_>, Vec<_>) = all.partition(|(_, ours)| ours.is_some());
    assert!(rendered.len() > names.len() * 2 / 3 && !refused.is_empty());

    configure(&rendered);
    tofu(&["init", "-no-color"]).exits(0);
    tofu(&["apply", "-auto-approve", "-no-color"]).exits(0);
    let outputs: Value = serde_json::from_str(&tofu(&["output", "-json"]).exits(0)).unwrap();
    for (name, before) in &rendered {
        let after = ours(&sandbox, name, "terraform").unwrap();
        assert_same(name, outputs[name]["value"].as_str().unwrap(), before.as_ref().unwrap(), &after);
    }
    configure(&refused);
    let errors = tofu(&["plan", "-no-color"]).err;
    for (name, _) in &refused {
        assert!(errors.contains(&format!("with data.helm_template.{name},")), "{name} is not in:\n{errors}");
    }
}
