use chartproof_gocompat::{Data, Step, yaml};
use proptest::prelude::*;
use proptest::test_runner::{Config, RngSeed};

use super::{Setup, chart, describe};
use crate::{Cache, Origin, SourceMap, render_mapped};

const VALUES: &str = "
name: shop
port: 80
same: 80
on: true
enabled: true
image: {repo: nginx, tag: v1}
labels: {team: red, tier: web}
more: {team: red, zone: eu}
env: [{name: A, value: one}, {name: B, value: two}]
ports: [81, 82]
resources: {limits: {cpu: 1, memory: 1Gi}, requests: {}}
notes: {first: 'of {{ .Release.Name }}', second: '{{ .Values.name }}', third: plain}
global: {deep: {er: {key: g}}}
db: {user: root, global: {deep: {er: {key: g}}}}
";

const HELPERS: &str = "{{ define \"inner\" }}\nalpha: {{ .Values.name }}{{ .absent }}\nbeta: \"x\"\n{{ end }}
{{ define \"outer\" }}{{ include \"inner\" . | trim | nindent 2 }}{{ end }}
{{ define \"value\" }}{{ .value }}{{ end }}";

fn setup(template: &str) -> Setup<'static> {
    let Data::Map(values) = yaml::read(VALUES.as_bytes()).unwrap() else { panic!("not a map") };
    Setup { values, ..Setup::of_files(&[("_h", HELPERS), ("a", template)]) }
}

fn mapped(setup: &Setup<'_>) -> (String, SourceMap) {
    let (output, map) = render_mapped(&setup.job(), None, &Cache::new(1 << 20)).unwrap();
    let text = String::from_utf8(output.text.into()).unwrap();
    assert_eq!(text, setup.text(), "mapping changed the output");
    assert_eq!(map.origin(text.len()), None);
    (text, map)
}

fn origin(template: &str, needle: &str) -> Origin {
    let (text, map) = mapped(&setup(template));
    map.origin(text.find(needle).unwrap_or_else(|| panic!("no {needle} in {text}"))).unwrap()
}

fn key(origin: &Origin) -> String {
    let steps = origin.values_path.iter().flatten().map(|step| match step {
        Step::Key(key) => format!(".{key}"),
        Step::Index(index) => format!("[{index}]"),
        Step::Item { .. } => panic!("not a key of the values"),
    });
    steps.collect()
}

#[test]
fn a_byte_has_the_innermost_line_that_printed_it() {
    for (template, needle, sites) in [
        ("one\ntwo {{ 1 }}", "wo", &["a:2 wo "][..]),
        ("{{ .no }}a{{ .no }}\nb{{ add 1 2 }}", "3", &["a:2 add 1 2"]),
        ("{{ template \"inner\" . }}", "beta", &["_h:3 beta: \"x\"", "a:1 template \"inner\" ."]),
        (
            "{{ include \"outer\" . }}",
            "shop",
            &["_h:2 .Values.name", "_h:5 include \"inner\" .", "a:1 include \"outer\" ."],
        ),
        (
            "{{ $x := include \"inner\" . }}\n{{ $x | default 1 | quote }}",
            "beta",
            &["_h:3 beta: \"x\"", "a:1 include \"inner\" ."],
        ),
        (
            "{{ dict \"k\" (include \"inner\" . | trim) | toYaml }}",
            "beta",
            &["_h:3 beta: \"x\"", "a:1 include \"inner\" ."],
        ),
        ("{{ include \"inner\" . | upper }}", "BETA", &["a:1 include \"inner\" . | upper"]),
        ("{{ tpl \"{{ .no }}a\\nb\" . | indent 4 }}", "b", &["a:2 (tpl) b", "a:1 tpl \"{{ .no }}a\\nb\" ."]),
    ] {
        let origin = origin(template, needle);
        let found: Vec<_> = [&origin.site].into_iter().chain(&origin.callers).map(describe).collect();
        assert_eq!(found, sites, "{template}");
    }
}

#[test]
fn a_byte_has_the_key_that_it_came_from_or_none() {
    for (template, needle, path) in [
        ("{{ .Values.image.tag | quote }}", "\"", ".image.tag"),
        ("{{ $p := .Values.port }}{{ $q := .Values.same }}{{ $p | int | default 1 }}", "80", ".port"),
        ("{{ with .Values.enabled }}{{ with 1 }}{{ end }}{{ . }}{{ end }}", "true", ".enabled"),
        ("{{ range .Values.ports }}{{ . }}{{ end }}", "82", ".ports[1]"),
        ("{{ range $k, $v := .Values.labels }}{{ $k }}={{ $v }}{{ end }}", "tier", ".labels.tier"),
        ("{{ range $i, $v := .Values.ports }}<{{ $i }}>{{ end }}", "0", ""),
        ("{{ .Values.absent | default .Values.same }}", "80", ".same"),
        ("{{ .Values.port | or false }}", "80", ".port"),
        ("{{ .Values.port }} {{ 80 }}!", "80!", ""),
        ("{{ add .Values.port 0 }}", "80", ""),
        ("{{ include \"value\" (dict \"value\" .Values.port) }}", "80", ".port"),
        ("{{ index .Values \"env\" 1 \"value\" }}", "two", ".env[1].value"),
        ("{{ printf \"%s:%s\" .Values.image.repo .Values.image.tag }}", "v1", ".image.tag"),
        ("{{ printf \"%s:%s\" .Values.image.repo .Values.image.tag }}", ":", ""),
        ("{{ toYaml .Values.resources | nindent 4 }}", "      cpu", ".resources.limits.cpu"),
        ("{{ toYaml .Values.resources }}", "requests", ".resources.requests"),
        ("{{ toYaml .Values.env }}", "- name: B", ".env[1]"),
        ("{{ toJson .Values.env }}", "two", ".env[1].value"),
        ("{{ concat (list 1) .Values.ports | toYaml }}", "82", ".ports[1]"),
        ("{{ omit .Values.labels \"team\" | toYaml }}", "tier", ".labels.tier"),
        ("{{ $_ := set .Values \"port\" 80.0 }}{{ .Values.port }}", "80", ""),
        ("{{ $_ := set .Values.labels \"z\" 1 }}{{ toYaml .Values.labels }}", "z:", ""),
        ("{{ merge (dict) .Values.labels .Values.more | toYaml }}", "team", ".labels.team"),
        ("{{ mergeOverwrite (deepCopy .Values.labels) .Values.more | toYaml }}", "team", ".more.team"),
        ("{{ mergeOverwrite (deepCopy .Values.labels) .Values.more | toYaml }}", "tier", ".labels.tier"),
        ("{{ tpl (toYaml .Values.notes) . }}", "rel", ".notes.first"),
        ("{{ tpl (toYaml .Values.notes) . }}", "shop", ".name"),
        ("{{ tpl (toYaml .Values.notes) . }}", "plain", ".notes.third"),
        ("{{ tpl .Values.name . }}", "shop", ".name"),
    ] {
        assert_eq!(key(&origin(template, needle)), path, "{needle} of {template}");
    }
}

#[test]
fn a_subcharts_keys_are_under_its_name() {
    let mut setup = setup("{{ .Values.global.deep.er.key }}");
    setup
        .chart
        .subcharts
        .push(chart("db", &[("b", "\"{{ .Values.user }}\"{{ .Values.global.deep.er.key }}")]));
    let (text, map) = mapped(&setup);
    assert_eq!(text, "\"root\"gg");
    assert_eq!(key(&map.first_from_values(0..6).unwrap()), ".db.user");
    assert_eq!(
        [6, 7].map(|at| key(&map.origin(at).unwrap())),
        [".db.global.deep.er.key", ".global.deep.er.key"]
    );
}

const STAGES: &[&str] = &[
    "nindent 2",
    "indent 3",
    "trim",
    "quote",
    "squote",
    "trimPrefix \"\\n\"",
    "trunc -40",
    "default 1",
    "printf \"<%s>\"",
    "list 1 | toYaml",
    "dict \"k\" | toYaml",
    "dict \"value\" | include \"value\"",
];

proptest! {
    #![proptest_config(Config { cases: 300, rng_seed: RngSeed::Fixed(1), failure_persistence: None, ..Config::default() })]

    #[test]
    fn every_byte_has_an_origin_and_no_other_word_gets_a_key(
        stages in prop::collection::vec(prop::sample::select(STAGES), 1..5),
    ) {
        let (text, map) = mapped(&setup(&format!("{{{{ include \"inner\" . | {} }}}}", stages.join(" | "))));
        prop_assert!((0..text.len()).all(|offset| map.origin(offset).is_some()));
        // A scalar that the writer had to escape keeps only the line of its start.
        let is_exact = !stages.iter().any(|stage| stage.ends_with("toYaml"));
        for (word, line, path) in [("alpha", 2, ""), ("shop", 2, ".name"), ("beta", 3, "")] {
            if let Some(origin) = text.find(word).and_then(|offset| map.origin(offset)) {
                prop_assert!(key(&origin) == path || (!is_exact && origin.values_path.is_none()), "{word} in {text}");
                prop_assert!(origin.site.line == line || !is_exact, "{word} in {text}");
            }
        }
    }
}
