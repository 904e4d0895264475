//! Two copies of a chart, two versions, and two sets of values.

use chartproof::report::FileState;
use chartproof::{Subject, Values};

use super::*;

fn against_path(published: Chart, copy: Chart) -> Report {
    Renderer::new().compare(&release(published), &Comparison::new().path(copy)).unwrap()
}

fn diff(old: &Release, new: &Release) -> Report {
    Renderer::new().diff(Subject::release(old), Subject::release(new), &Comparison::new()).unwrap()
}

/// The shop, with `from` replaced in one file.
fn edited(edits: &[(&str, &str, &str)]) -> Chart {
    let templates = ["_helpers.tpl", "deployment.yaml", "ingress.yaml", "service.yaml"]
        .map(|name| format!("templates/{name}"));
    let files = templates.iter().map(String::as_str).chain(["Chart.yaml", "values.yaml"]).map(|path| {
        let text = std::fs::read_to_string(format!("{}/{path}", folder("lost-ingress-checkout"))).unwrap();
        (
            path,
            edits.iter().filter(|edit| edit.0 == path).fold(text, |text, edit| text.replace(edit.1, edit.2)),
        )
    });
    Chart::from_files(files, &Limits::default()).unwrap()
}

#[test]
fn the_same_package_loses_the_ingress_from_a_path_too() {
    let report = against_path(chart("lost-ingress"), chart("lost-ingress"));
    assert_eq!(
        findings(&report),
        ["missing template Ingress rel-shop", "missing path:template Ingress rel-shop"]
    );
    assert_eq!(report.findings[0].group, report.findings[1].group);
}

#[test]
fn a_check_that_only_the_copy_has_is_blamed_there() {
    let report = against_path(chart("lost-ingress-checkout"), chart("lost-ingress"));
    assert_eq!(findings(&report), ["missing path:template Ingress rel-shop", "source path:template"]);
    assert_eq!(
        causes(&report.findings[0]),
        [r#"shop/templates/ingress.yaml:4 APIVersions.Has "networking.k8s.io/v1/Ingress""#]
    );
    assert_eq!(fix(&report.findings[0]), Some("--api-versions networking.k8s.io/v1/Ingress"));
}

#[test]
fn a_default_value_and_a_fact_together() {
    let text = format!(
        "{{{{ if and .Values.wanted (.Capabilities.APIVersions.Has \"v1/Pod\") }}}}\n{}{{{{ end }}}}",
        config_map("a", "a: b")
    );
    let with = |values| inline(&[("templates/a.yaml", &text), ("values.yaml", values)]);
    let report = against_path(with("other: 1\nwanted: true"), with("other: 2\nwanted: false"));
    let lost = report.findings.iter().find(|finding| finding.side == "path:template").unwrap();
    assert_eq!(
        causes(lost),
        ["demo/values.yaml:2 default value wanted", r#"demo/templates/a.yaml:1 APIVersions.Has "v1/Pod""#]
    );
}

#[test]
fn chart_yaml_is_data_and_an_unread_file_is_a_note() {
    let copy = inline(&[
        ("Chart.yaml", "# ours\nversion: '1.0.0'\nname: demo\napiVersion: v2\nkeywords: []\n"),
        ("README.md", "new"),
    ]);
    let report = against_path(inline(&[("README.md", "old")]), copy);
    assert_eq!((findings(&report), topics(&report)), (vec![], vec!["unread-files"]));
}

#[test]
fn a_file_that_helmignore_hides() {
    let (template, copy) =
        (config_map("a", "a: {{ .Files.Get \"motd\" | quote }}"), tempfile::tempdir().unwrap());
    let published = inline(&[("templates/a.yaml", &template), ("motd", "hello"), (".helmignore", "motd")]);
    std::fs::create_dir(copy.path().join("templates")).unwrap();
    for path in ["Chart.yaml", "templates/a.yaml", "motd", ".helmignore"] {
        std::fs::write(copy.path().join(path), published.file(path).unwrap()).unwrap();
    }
    let report = against_path(published, Chart::open(copy.path(), &Limits::default()).unwrap());
    assert_eq!(findings(&report), ["changed path:template ConfigMap a", "source path:template"]);
    assert_eq!(causes(&report.findings[0]), ["demo/motd:0 file motd"]);
    assert_eq!(
        (&*report.findings[1].files[0].path, report.findings[1].files[0].state),
        ("motd", FileState::Hidden)
    );
}

#[test]
fn no_chart_differs_from_itself() {
    for entry in
        std::fs::read_dir(folder("")).unwrap().map(Result::unwrap).filter(|entry| entry.path().is_dir())
    {
        let same = release(chart(entry.file_name().to_str().unwrap()));
        assert_eq!(findings(&diff(&same, &same)), NONE, "{:?}", entry.file_name());
    }
}

#[test]
fn each_change_between_versions_has_its_own_cause() {
    let new = edited(&[
        ("Chart.yaml", "version: 1.0.0", "version: 1.1.0"),
        ("values.yaml", "replicas: 2", "replicas: 3"),
        ("templates/service.yaml", "apiVersion: v1", "# The shop.\napiVersion: v1"),
        ("templates/service.yaml", "targetPort: http", "targetPort: 8080"),
    ]);
    let report = diff(&release(edited(&[])), &release(new));
    assert_eq!(findings(&report), ["changed new Deployment rel-shop", "changed new Service rel-shop"]);
    assert_eq!(changes(&report.findings[0]), ["spec.replicas: 2 > 3"]);
    assert_eq!(causes(&report.findings[0]), ["shop/values.yaml:1 default value replicas"]);
    assert_eq!(causes(&report.findings[1]), ["shop/templates/service.yaml:15 file templates/service.yaml"]);
    assert_eq!(topics(&report), ["version-labels"]);
}

#[test]
fn a_version_label_in_a_selector_is_a_finding() {
    let with = |version| {
        release(edited(&[
            ("Chart.yaml", "1.0.0", version),
            ("templates/deployment.yaml", "shop.selector", "shop.labels"),
        ]))
    };
    let report = diff(&with("1.0.0"), &with("1.1.0"));
    assert_eq!(findings(&report), ["blocked new Deployment rel-shop", "changed new Deployment rel-shop"]);
    assert!(
        changes(&report.findings[1])
            .contains(&r#"spec.selector.matchLabels["helm.sh/chart"]: "shop-1.0.0" > "shop-1.1.0""#.into())
    );
    assert_eq!(causes(&report.findings[1]), ["shop/Chart.yaml:4 Chart.yaml version"]);
}

#[test]
fn templates_that_share_a_changed_helper_are_not_blamed_for_each_other() {
    let version = |helpers: &str, data: &str| {
        let [a, b] = [config_map("a", "size: {{ include \"size\" . }}"), config_map("b", data)];
        release(inline(&[("templates/_h.tpl", helpers), ("templates/a.yaml", &a), ("templates/b.yaml", &b)]))
    };
    let old = version("{{ define \"size\" }}s{{ end }}", "k: v");
    let new = version(
        "{{ define \"v\" }}v{{ end }}\n\n{{ define \"size\" }}m{{ end }}",
        "k: {{ include \"v\" . }}",
    );
    let report = diff(&old, &new);
    assert_eq!(findings(&report), ["changed new ConfigMap a"]);
    assert_eq!(causes(&report.findings[0]), ["demo/templates/_h.tpl:1 file templates/_h.tpl"]);
}

#[test]
fn a_change_within_the_schema_of_a_crd() {
    let text = std::fs::read_to_string(folder("own-crds/crds/widgets.yaml")).unwrap();
    let with = |text: &str| release(inline(&[("crds/a.yaml", text)]));
    assert_eq!(findings(&diff(&with(&text), &with(&text.replace("type: object", "type: 'object'")))), NONE);
    let report = diff(&with(&text), &with(&format!("---\n{}", text.replace("type: object", "type: array"))));
    assert_eq!(
        changes(report.findings.last().unwrap()),
        [r#"spec.versions[name=v1].schema.openAPIV3Schema.type: "object" > "array""#]
    );
    assert_eq!(causes(report.findings.last().unwrap()), ["demo/crds/a.yaml:18 file crds/a.yaml"]);
}

#[test]
fn two_sets_of_values() {
    let values = Values::new().yaml("prod.yaml", "ingress: {enabled: false, host: example.org}");
    let report = diff(&release(edited(&[])), &release(edited(&[])).values(values));
    assert_eq!(findings(&report), ["missing new Ingress rel-shop"]);
    assert_eq!(causes(&report.findings[0]), ["prod.yaml:1 value ingress.enabled"]);
}

#[test]
fn a_release_against_its_own_manifest_file() {
    let (renderer, release) = (Renderer::new(), Release::new("rel", chart("generated-values")));
    let text = String::from_utf8(renderer.render(&release).unwrap().to_bytes()).unwrap();
    let against = |text: &str| {
        findings(
            &renderer
                .diff(
                    Subject::manifest("file", text.as_bytes()),
                    Subject::release(&release),
                    &Comparison::new(),
                )
                .unwrap(),
        )
    };
    assert_eq!(against(&text), NONE);
    assert_eq!(against(&text.replace("  id:", "  other:")), ["changed new ConfigMap rel-settings"]);
}
