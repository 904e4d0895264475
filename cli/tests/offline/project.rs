//! The project file: its errors, its ordered values, and working on many releases.

use crate::run::Sandbox;

const DUMP: (&str, &str) = ("templates/a.yaml", "name: {{ .Release.Name }}\nvalues: {{ toJson .Values }}\n");

fn project(files: &[(&str, &str)], text: &str) -> Sandbox {
    let sandbox = Sandbox::with_chart(files);
    sandbox.write("chartproof.yaml", format!("version: 1\n{text}"));
    sandbox
}

#[test]
fn an_unknown_key_gets_its_line_and_the_nearest_known_key() {
    let sandbox = project(&[DUMP], "releases:\n  - name: a\n    chart: ./demo\n    namspace: web\n");
    let said = sandbox.run(&["test"]).fails(2, "unknown key `namspace`");
    assert!(said.contains("chartproof.yaml:5:5") && said.contains("did you mean `namespace`?"), "{said}");
}

#[test]
fn a_file_of_a_later_format_is_refused() {
    let sandbox = Sandbox::new();
    sandbox.write("chartproof.yaml", "version: 2\nnovelty: 1\n");
    sandbox.run(&["render"]).fails(1, "not version 2");
}

#[test]
fn values_apply_in_order_and_are_typed_by_their_entry() {
    let sandbox = project(
        &[(
            "templates/a.yaml",
            "values: {{ toJson .Values }}\ntypes: {{ typeOf .Values.i }} {{ typeOf .Values.s }}\n",
        )],
        r#"
defaults: {chart: ./demo, values: [{file: common.yaml}]}
releases:
  - name: a
    values:
      - inline: {i: 2, kept: {b: inline}}
      - set: {'hosts[1].name': b, 'notes["x.y/z"]': 1.30, s: 3, quoted: "7", 'hosts[0].name': a}
      - literal: {log.level: debug}
      - inline: {notes: {later: yes}}
"#,
    );
    sandbox.write("common.yaml", "i: 1\nkept: {a: file, b: file}\n");
    let expected = r#"values: {"hosts":[{"name":"a"},{"name":"b"}],"i":2,"kept":{"a":"file","b":"inline"},"log.level":"debug","notes":{"later":true,"x.y/z":"1.30"},"quoted":"7","s":3}"#;
    let printed = sandbox.run(&["render"]).exits(0);
    assert!(printed.contains(expected) && printed.contains("types: float64 int64"), "{printed}");

    let explained = sandbox.run(&["values", "--explain", "kept"]).exits(0);
    assert!(explained.contains("# kept.a is set by common.yaml"), "{explained}");
    assert!(explained.contains("# kept.b is set by inline at chartproof.yaml:7"), "{explained}");
    sandbox.run(&["values", "--explain", "kept.c"]).fails(1, "the nearest is kept.a");
}

#[test]
fn an_unquoted_version_keeps_its_zero() {
    let template = ("templates/a.yaml", "minor: {{ .Capabilities.KubeVersion.Minor }}\n");
    let sandbox = project(&[template], "releases: [{name: a, chart: ./demo, cluster: [1.30, 1.21]}]");
    let printed = sandbox.run(&["render"]).exits(0);
    let lines: Vec<_> =
        printed.lines().filter(|line| line.contains("minor") || line.contains("Release")).collect();
    assert_eq!(lines, ["# Release: a on 1.30", "minor: 30", "# Release: a on 1.21", "minor: 21"]);
}

#[test]
fn a_value_that_nothing_reads_is_named() {
    let sandbox = Sandbox::with_chart(&[
        (
            "Chart.yaml",
            "{apiVersion: v2, name: demo, version: 0.1.0, dependencies: [{name: db, version: 1.0.0, condition: db.wanted}]}",
        ),
        ("charts/db/Chart.yaml", "{apiVersion: v2, name: db, version: 1.0.0}"),
        ("charts/db/templates/a.yaml", "# {{ .Values.global.zone }}\n"),
        ("templates/a.yaml", "# {{ .Values.image.tag }} {{ toJson .Values.limits }}\n"),
    ]);
    let set = "image.tag=1,image.tga=2,limits.a.b=1,db.wanted=true,global.zone=a,global.zoen=b,ingres.a=1,ingres.b=2";
    let printed = sandbox.run(&["compare", "demo", "--set", set]).exits(1);
    for words in ["image.tga is set", "ingres is set", "these values: global.zoen\n", "2 values do nothing"] {
        assert!(printed.contains(words), "{printed}");
    }
}

fn many_releases() -> Sandbox {
    let releases: String = (0..200).map(|number| format!("  - name: r{number}\n")).collect();
    let template =
        "name: {{ .Release.Name }}{{ if eq .Release.Name \"r7\" }}{{ fail \"not seven\" }}{{ end }}\n";
    project(&[("templates/a.yaml", template)], &format!("defaults: {{chart: ./demo}}\nreleases:\n{releases}"))
}

fn names(printed: &str) -> Vec<usize> {
    printed.lines().filter_map(|line| line.strip_prefix("name: r")?.parse().ok()).collect()
}

#[test]
fn output_is_in_order_and_a_failure_hides_no_other_release() {
    let sandbox = many_releases();
    for jobs in ["1", "8"] {
        let ran = sandbox.run(&["render", "--jobs", jobs]);
        assert!(ran.err.contains("error in r7: not seven"), "{}", ran.err);
        assert_eq!(names(&ran.exits(1)), (0..200).filter(|number| *number != 7).collect::<Vec<_>>());
    }
}

#[test]
fn shards_share_out_the_selected_releases() {
    let sandbox = many_releases();
    let shard =
        |part| names(&sandbox.run(&["render", "--only", "r*99,default/r2,r11*0", "--shard", part]).exits(0));
    assert_eq!([shard("1/3"), shard("2/3"), shard("3/3")], [vec![2, 199], vec![99], vec![110]]);
    sandbox.run(&["render", "--only", "shop"]).fails(1, "names no release");
    sandbox.run(&["test", "--shard", "0/3"]).fails(2, "I from 1 to N");
}

#[test]
fn a_flag_that_would_do_nothing_is_refused() {
    let sandbox = many_releases();
    sandbox.run(&["compare", "--set", "a=1"]).fails(2, "--set needs a chart");
    sandbox.run(&["render", "demo", "--only", "r1"]).fails(1, "--only is for the releases of a project");
}

#[test]
fn init_writes_a_pinned_project_that_runs() {
    let sandbox = Sandbox::with_chart(&[DUMP]);
    sandbox.run(&["init", "--cluster", "1.30"]).exits(0);
    assert!(sandbox.read("chartproof.yaml").contains("cluster: \"1.30\"\n  helm: 4\n"));
    assert!(sandbox.run(&["render"]).exits(0).contains("name: demo"));
    sandbox.run(&["init"]).fails(1, "exists already");
}
