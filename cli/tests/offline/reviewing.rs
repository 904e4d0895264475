//! What a reviewer reads: the verdict first, then by risk, with what is long or shared cut down.

use serde_json::{Value, json};

use crate::run::Sandbox;

fn object(api_version: &str, kind: &str, name: &str, key: &str, body: Value) -> Value {
    json!({"apiVersion": api_version, "kind": kind, "metadata": {"name": name}, key: body})
}

fn settings(name: &str, text: &str) -> Value {
    object("v1", "ConfigMap", name, "data", json!({"file": text}))
}

fn deployment(image: &str) -> Value {
    let labels = json!({"app": "shop"});
    let pod =
        json!({"metadata": {"labels": labels}, "spec": {"containers": [{"name": "app", "image": image}]}});
    object(
        "apps/v1",
        "Deployment",
        "shop",
        "spec",
        json!({"selector": {"matchLabels": labels}, "template": pod}),
    )
}

fn definition(fields: Value) -> Value {
    let schema = json!({"type": "object", "properties": {"spec": {"type": "object", "properties": fields}}});
    let version =
        json!({"name": "v1", "served": true, "storage": true, "schema": {"openAPIV3Schema": schema}});
    let names = json!({"kind": "Cart", "plural": "carts"});
    let spec = json!({"group": "example.com", "scope": "Namespaced", "names": names, "versions": [version]});
    object("apiextensions.k8s.io/v1", "CustomResourceDefinition", "carts.example.com", "spec", spec)
}

fn diff(old: &[Value], new: &[Value], format: &str) -> String {
    let sandbox = Sandbox::new();
    for (file, objects) in [("old.yaml", old), ("new.yaml", new)] {
        sandbox.write(file, objects.iter().map(|object| format!("---\n{object}\n")).collect::<String>());
    }
    sandbox.run(&["diff", "old.yaml", "new.yaml", "--fail-on", "none", "-o", format]).exits(0)
}

#[track_caller]
fn assert_in_order(text: &str, parts: &[&str]) {
    let missing = |part| panic!("{part:?} is not in its place:\n{text}");
    parts.iter().fold(text, |rest, part| rest.split_once(part).unwrap_or_else(|| missing(part)).1);
}

#[test]
fn the_verdict_and_the_overview_come_first_and_workloads_before_settings() {
    let old = [settings("a", "1"), settings("gone", ""), deployment("example.com/shop:1")];
    let new = [settings("a", "2"), settings("fresh", ""), deployment("example.com/shop:2")];
    for format in ["text", "markdown", "html"] {
        let parts = [
            "1 object is removed, 1 object is added, 2 objects change; no finding blocks the upgrade",
            "shop:1 → 2",
            "gone",
            "fresh",
            "containers[name=app].image",
            "data.file",
        ];
        assert_in_order(&diff(&old, &new, format), &parts);
    }
}

#[test]
fn a_failed_upgrade_gives_its_reason_before_the_objects_other_changes() {
    let mut new = deployment("example.com/shop:2");
    new["spec"]["selector"]["matchLabels"]["app"] = "store".into();
    new["spec"]["template"]["metadata"]["labels"]["app"] = "store".into();
    for format in ["text", "markdown", "html"] {
        let reason = "the selector of an existing Deployment cannot change";
        let parts = [
            "fails on 1 object",
            reason,
            "new.yaml:2",
            "images",
            reason,
            "new.yaml:2",
            "way through",
            "].image",
        ];
        assert_in_order(&diff(&[deployment("example.com/shop:1")], &[new.clone()], format), &parts);
    }
}

#[test]
fn changes_in_one_map_share_its_path_and_one_edit_is_told_once() {
    let labelled = |name: &str, version: &str| {
        let mut object = settings(name, "");
        object["metadata"]["labels"] = json!({"one": version, "two": version, "three": version});
        object
    };
    let old = ["a", "b", "c"].map(|name| labelled(name, "old"));
    let text = diff(&old, &[labelled("a", "new"), labelled("b", "new"), labelled("c", "other")], "text");
    let parts = [
        "metadata.labels\n",
        "- one: \"old\"",
        "+ one: \"new\"",
        "/b\n",
        "as in ConfigMap default/a",
        "+ one: \"other\"",
    ];
    assert_in_order(&text, &parts);
    assert_eq!(text.matches("+ two: \"new\"").count(), 1, "{text}");
}

#[test]
fn a_projects_markdown_opens_with_a_row_for_each_check_the_gravest_first() {
    let template = "{apiVersion: v1, kind: ConfigMap, metadata: {name: a}, data: {a: {{ .Values.a }} }}";
    let sandbox = Sandbox::with_chart(&[("templates/a.yaml", template)]);
    let release =
        |name: &str, value| json!({"name": name, "chart": "./demo", "values": [{"inline": {"a": value}}]});
    let releases = [release("good", json!("text")), release("wrong", json!(1))];
    sandbox.write(
        "chartproof.yaml",
        json!({"version": 1, "defaults": {"cluster": "1.34"}, "releases": releases}).to_string(),
    );
    let text = sandbox.run(&["validate", "-o", "markdown"]).exits(1);
    let parts = [
        "| Checked |",
        "wrong on 1.34 | demo ",
        "| installing fails on 1 object |",
        "good on 1.34",
        "| no findings |",
        "###",
    ];
    assert_in_order(&text, &parts);
}

#[test]
fn a_clean_run_is_one_line() {
    for format in ["text", "markdown", "github"] {
        let text = diff(&[settings("a", "1")], &[settings("a", "1")], format);
        assert!(text.lines().count() == 1 && text.contains("no findings in old.yaml and new.yaml"), "{text}");
    }
    let sandbox = Sandbox::with_chart(&[("templates/a.yaml", &settings("a", "1").to_string())]);
    let text = sandbox.run(&["compare", "./demo"]).exits(0);
    assert!(text.lines().count() == 1 && text.contains("stands in for yours"), "{text}");
}

#[test]
fn json_and_yaml_in_a_string_are_compared_as_data() {
    let changed = |old: &str, new: &str| diff(&[settings("a", old)], &[settings("a", new)], "text");
    let text = changed(
        r#"{"a": [{"u": 1}, {"u": 1}], "b": 1}"#,
        r#"{"b": 1, "a": [{"u": 2}, {"u": 2}], "c": null}"#,
    );
    assert_in_order(&text, &["data.file › a[0].u: 1 → 2", "the same in 1 more item", "› c: (none) → null"]);
    assert_in_order(&changed("a:\n  b: 1\n", "a: {b: 2}\nc: x\n"), &["› a.b: 1 → 2", "› c:"]);
    let reordered = changed("- name: a\n- name: b\n", "- name: b\n- name: a\n");
    assert_in_order(&reordered, &["- - a", "+ - b"]);
    // Data would hide these.
    assert_in_order(&changed("# one\na: 1\n", "# two\na: 2\n"), &["- # one", "+ # two"]);
    assert_in_order(&changed("a: 1\nb: 2\n", "b: 2\na: 1\n"), &["+ ", "1 finding"]);
}

#[test]
fn a_long_line_is_cut_around_what_differs() {
    let line = |word| settings("a", &format!("{0}{word} {0}", "filler ".repeat(2000)));
    let text = diff(&[line("before")], &[line("after")], "text");
    assert_in_order(&text, &["- …", " before ", "+ …", " after "]);
    assert!(text.len() < 1000, "{text}");
}

#[test]
fn a_schema_is_folded_and_a_removed_field_comes_first() {
    let fields = |words: &str, mut fields: Value| {
        (0..500).for_each(|n| fields[format!("f{n}")] = json!({"type": "string", "description": words}));
        [definition(fields)]
    };
    let old = fields("Old words", json!({"size": {"type": "integer"}, "description": {"type": "string"}}));
    let new =
        fields("New words", json!({"size": {"type": "integer", "minimum": 1}, "added": {"type": "string"}}));
    let text = diff(&old, &new, "text");
    let counts = "1 field removed, 1 rule changed, 1 field added, 500 descriptions changed";
    assert_in_order(&text, &["- spec.description", "+ spec.size minimum: 1", "+ spec.added", counts]);
    assert!(!text.contains("words") && diff(&old, &new, "json").contains("New words"));
}

#[test]
fn a_comment_is_cut_from_the_least_risky_end() {
    let side = |word: &str| {
        let text =
            |n| (0..40).map(|line| format!("{word} line {line} of long file {n}\n")).collect::<String>();
        let all = (0..200).map(|n| settings(&format!("a{n}"), &text(n)));
        Vec::from_iter(all.chain([deployment(&format!("shop:{word}"))]))
    };
    let page = diff(&side("old"), &side("new"), "markdown");
    assert!(page.len() <= 60_000, "{}", page.len());
    assert_in_order(&page, &["+ \"shop:new\"", "by name", "cut short"]);
    assert!((0..200).all(|n| page.contains(&format!("/a{n}`"))), "{page}");
}

#[test]
fn a_change_that_releases_share_is_shown_and_counted_once() {
    let template = |image| {
        deployment(image).to_string().replace("\"name\":\"shop\"", "\"name\":\"{{ .Release.Name }}\"")
    };
    let sandbox = Sandbox::with_chart(&[("templates/a.yaml", &template("shop:1"))]);
    let releases = "[{name: a}, {name: b}, {name: c, namespace: web}]";
    sandbox.write(
        "chartproof.yaml",
        format!("{{version: 1, defaults: {{chart: ./demo}}, releases: {releases}}}"),
    );
    sandbox.run(&["test", "--update"]).exits(0);
    assert_eq!(sandbox.run(&["test"]).exits(0), "3 checks; no findings in a, b and web/c\n");

    sandbox.write("demo/templates/a.yaml", template("shop:2"));
    for format in ["text", "markdown", "html"] {
        let text = sandbox.run(&["test", "-o", format]).exits(1);
        assert_eq!(text.matches("containers[name=app].image").count(), 1, "{text}");
        assert!(text.contains("3 checks; 1 finding: 1 changed") && text.contains("b (Deployment"), "{text}");
    }
    assert_eq!(crate::comparing::findings(&sandbox.run(&["test", "-o", "json"]).exits(1)).len(), 3);
}

#[test]
fn definitions_that_go_unapplied_for_one_reason_are_told_together() {
    let sandbox = Sandbox::new();
    for (side, field) in [("old", "size"), ("new", "weight")] {
        sandbox.write(&format!("{side}/Chart.yaml"), "{apiVersion: v2, name: demo, version: 1.0.0}");
        let text = definition(json!({field: {"type": "string"}})).to_string();
        sandbox.write(&format!("{side}/crds/a.yaml"), &text);
        sandbox.write(&format!("{side}/crds/b.yaml"), text.replace("cart", "van").replace("Cart", "Van"));
    }
    for format in ["text", "markdown", "html"] {
        let text = sandbox.run(&["diff", "./old", "./new", "-o", format]).exits(1);
        assert_in_order(
            &text,
            &["2 objects are not updated in full", "carts.", "vans.", "b.yaml", "way through"],
        );
        assert_eq!(
            [text.matches("only when it installs").count(), text.matches("way through").count()],
            [1, 1]
        );
    }
}
