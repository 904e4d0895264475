use chartproof_gocompat::Data;

use super::{Setup, World, chart, describe, map};
use crate::{Cache, ErrorKind, Fact, Lookup, Query, Tracing, render_traced};

/// Answers every question with one object.
struct OneSecret;

impl Lookup for OneSecret {
    fn lookup(&self, query: &Query) -> Result<Option<Data>, String> {
        if query.kind == "Forbidden" {
            Err("forbidden".into())
        } else {
            Ok(Some(map([("data", "kept".into())]).into()))
        }
    }
}

fn other_world() -> World {
    World { lookup: Some(Box::new(OneSecret)), is_upgrade: true, ..World::new("21", &["x/v1"]) }
}

/// Checks that `template` reads just `fact`, at `site`, and that showing the other world there
/// gives what a render in that world does.
fn assert_reads(template: &str, fact: &Fact, site: &str) {
    let setup = Setup::new(template);
    let reads = setup.trace().facts;
    let found: Vec<_> = reads.iter().map(|read| (&read.fact, describe(&read.site))).collect();
    assert_eq!(found, [(fact, site.to_owned())], "{template}");
    let elsewhere = Setup { world: other_world(), ..Setup::new(template) }.text();
    assert_ne!(elsewhere, setup.text(), "{template}");
    assert_eq!(setup.experiment(&other_world(), &[reads[0].site.clone()]), elsewhere, "{template}");
    assert_eq!(setup.experiment(&other_world(), &[]), setup.text(), "{template}");
}

#[test]
fn a_question_about_an_api_is_seen_however_the_list_travelled() {
    for (before, question) in [
        ("", r#".Capabilities.APIVersions.Has "x/v1""#),
        ("$v := .Capabilities.APIVersions", r#"$v.Has "x/v1""#),
        (r#"$d := dict "c" (list .Capabilities)"#, r#"(first $d.c).APIVersions.Has "x/v1""#),
        (r#"$_ := set .Values "c" .Capabilities"#, r#".Values.c.APIVersions.Has "x/v1""#),
        ("$c := deepCopy .", r#"$c.Capabilities.APIVersions.Has "x/v1""#),
        (r#"$c := merge (dict "a" 1) ."#, r#"$c.Capabilities.APIVersions.Has "x/v1""#),
        (r#"$c := omit . "Values" | default dict"#, r#"$c.Capabilities.APIVersions.Has "x/v1""#),
        ("", r#"has "x/v1" .Capabilities.APIVersions"#),
    ] {
        let before = if before.is_empty() { "/**/" } else { before };
        let template = format!("{{{{{before}}}}}\n{{{{ {question} }}}}");
        assert_reads(&template, &Fact::ApiHas("x/v1".into()), &format!("a:2 {question}"));
    }
    let in_tpl = r#"{{ tpl "\n{{ `x/v1` | .Capabilities.APIVersions.Has }}" . }}"#;
    assert_reads(in_tpl, &Fact::ApiHas("x/v1".into()), "a:2 (tpl) .Capabilities.APIVersions.Has");
}

#[test]
fn each_other_use_of_a_fact_is_seen() {
    let query =
        Query { api_version: "v1".into(), kind: "Secret".into(), namespace: "n".into(), name: "s".into() };
    for (template, fact, site) in [
        (
            "{{ range .Capabilities.APIVersions }}{{ . }}{{ end }}",
            Fact::ApiList,
            "range .Capabilities.APIVersions",
        ),
        ("{{ .Capabilities.APIVersions | toJson }}", Fact::ApiList, "toJson"),
        ("{{ index .Capabilities.APIVersions 0 }}", Fact::ApiList, "index .Capabilities.APIVersions 0"),
        ("{{ len .Capabilities.APIVersions }}", Fact::ApiList, "len .Capabilities.APIVersions"),
        ("{{ $k := .Capabilities.KubeVersion }}{{ $k.Minor }}", Fact::KubeVersion, "$k.Minor"),
        (
            "{{ .Capabilities.KubeVersion.GitVersion }}",
            Fact::KubeVersion,
            ".Capabilities.KubeVersion.GitVersion",
        ),
        ("{{ .Capabilities.KubeVersion }}", Fact::KubeVersion, ".Capabilities.KubeVersion"),
        ("{{ dict `k` .Capabilities.KubeVersion | toYaml }}", Fact::KubeVersion, "toYaml"),
        ("{{ .Release.Name }}{{ .Release.IsInstall }}", Fact::Upgrade, ".Release.IsInstall"),
        ("{{ (deepCopy .).Release.Revision }}", Fact::Upgrade, "(deepCopy .).Release.Revision"),
        ("{{ index . `Release` `IsUpgrade` }}", Fact::Upgrade, "index . `Release` `IsUpgrade`"),
        ("{{ get .Release `Name` }}{{ get .Release `Revision` }}", Fact::Upgrade, "get .Release `Revision`"),
        ("{{ toJson .Release }}", Fact::Upgrade, "toJson .Release"),
        ("{{ (lookup `v1` `Secret` `n` `s`).data }}", Fact::Lookup(query), "lookup `v1` `Secret` `n` `s`"),
    ] {
        assert_reads(template, &fact, &format!("a:1 {site}"));
    }
}

#[test]
fn encoding_the_whole_reads_every_fact_in_it() {
    let setup = Setup::new("{{ toJson . }}");
    let reads = setup.trace().facts;
    let mut facts: Vec<_> = reads.iter().map(|read| read.fact.clone()).collect();
    facts.sort();
    assert_eq!(facts, [Fact::ApiList, Fact::KubeVersion, Fact::Upgrade]);
    let elsewhere = Setup { world: other_world(), ..Setup::new("{{ toJson . }}") }.text();
    assert_eq!(setup.experiment(&other_world(), &[reads[0].site.clone()]), elsewhere);
}

#[test]
fn a_read_is_listed_once_for_each_way_to_it() {
    let call = "{{ range 3 }}{{ include `minor` $ }}{{ end }}";
    let mut setup = Setup::of_files(&[("a", call), ("b", "\n{{ template `minor` . }}")]);
    let library =
        chart("lib", &[("_h", "{{ define `minor` }}\n{{ .Capabilities.KubeVersion.Minor }}{{ end }}")]);
    setup.chart.subcharts.push(library);
    let reads = setup.trace().facts;
    let ways: Vec<_> = reads.iter().map(|read| (&*read.output, describe(&read.callers[0]))).collect();
    assert_eq!(
        ways,
        [
            ("c/templates/b", "b:2 template `minor` .".to_owned()),
            ("c/templates/a", "a:1 include `minor` $".to_owned())
        ]
    );
    assert_eq!((&*reads[0].site.file, reads[0].site.line), ("c/charts/lib/templates/_h", 2));
}

#[test]
fn an_experiment_changes_only_the_chosen_place() {
    let setup =
        Setup::new("{{ $k := .Capabilities.KubeVersion }}{{ $k.Minor }} {{ $k.Minor }} {{ $k.Minor }}");
    let middle = setup.trace().facts[1].site.clone();
    assert_eq!(setup.experiment(&other_world(), &[middle]), "30 21 30");
}

#[test]
fn a_failed_render_keeps_its_trace() {
    let setup = Setup {
        world: other_world(),
        ..Setup::new("{{ .Release.IsUpgrade }}{{ lookup `v1` `Forbidden` `` `` }}")
    };
    let (output, trace) = render_traced(&setup.job(), Tracing::FactsAndValues, &Cache::new(0));
    assert_eq!(output.unwrap_err().kind, ErrorKind::Lookup);
    assert_eq!(trace.facts.len(), 2);
}

#[test]
fn values_are_listed_by_the_paths_that_were_read() {
    for (template, expected) in [
        ("{{ .Values.a.b.c }}{{ .Values.absent }}", "a.b.c absent"),
        ("{{ with .Values.a }}{{ .list }}{{ end }}", "a.list"),
        ("{{ .Values.a.b.c }}{{ toYaml .Values.a.b }}", "a.b"),
        ("{{ range .Values.a }}{{ end }}", "a"),
        ("{{ tpl `{{ .v.b.c }}` (dict `v` .Values.a) }}", "a.b.c"),
        (
            "{{ index .Values `a` `b` `c` }}{{ dig `b` `d` 0 .Values.a }}{{ hasKey .Values.a `e` }}",
            "a.b.c a.b.d a.e",
        ),
        ("{{ (merge dict .Values.a.b).c }}", "a.b"),
        ("{{ if .Values.empty }}{{ end }}", "empty"),
        ("{{ .Subcharts.sub.Values.x }}", "sub.x"),
        ("{{ $_ := deepCopy . }}", ""),
    ] {
        let mut setup = Setup::new(template);
        let a = map([("b", map([("c", true.into())]).into()), ("list", vec![Data::Null].into())]);
        setup.values = map([("a", a.into()), ("empty", map([]).into()), ("sub", map([]).into())]);
        setup.chart.subcharts.push(chart("sub", &[]));
        let paths: Vec<_> =
            setup.trace().values.unwrap().possibly.iter().map(|path| path.join(".")).collect();
        assert_eq!(paths, expected.split(' ').collect::<Vec<_>>(), "{template}");
    }
}

#[test]
fn tracing_a_map_that_holds_itself_ends() {
    let setup = Setup::new("{{ $_ := set . `self` . }}{{ len (merge dict .) }}");
    assert_eq!(setup.trace().facts, []);
}
