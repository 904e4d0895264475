//! What a comparison costs, counted in renders, and that saving them changes no report.

use proptest::prelude::*;
use proptest::test_runner::RngSeed;

use crate::base::parallel::WORTH_THREADS_BYTES;
use crate::report::{FindingKind, Report};
use crate::{Chart, Cluster, Comparison, Limits, Mode, Release, Renderer, Subject, Values};

fn release(files: impl IntoIterator<Item = (String, String)>) -> Release {
    let head = ("Chart.yaml".to_owned(), "{apiVersion: v2, name: demo, version: 1.0.0}".to_owned());
    let chart = Chart::from_files(files.into_iter().chain([head]), &Limits::default()).unwrap();
    Release::new("r", chart).cluster(Cluster::mock("1.34").unwrap())
}

fn config_map(number: usize, condition: &str, annotation: &str, value: &str) -> (String, String) {
    let head = format!(
        "apiVersion: v1\nkind: ConfigMap\nmetadata: {{name: o{number}, annotations: {{ {annotation} }} }}"
    );
    (
        format!("templates/{number}.yaml"),
        format!("{{{{ if {condition} }}}}\n{head}\ndata:\n  k: {value}\n{{{{ end }}}}\n"),
    )
}

/// The report on all modes, and how many renders it took.
fn compare(release: &Release, repeats_work: bool) -> (crate::Result<Report>, usize) {
    let renderer = Renderer::new();
    let comparison = Comparison { repeats_work, ..Comparison::new().modes(Mode::all()) };
    (renderer.compare(release, &comparison), renderer.cache.renders())
}

const CONDITIONS: &[&str] = &[
    "true",
    "true",
    r#".Capabilities.APIVersions.Has "apps/v1/Deployment""#,
    r#"not (.Capabilities.APIVersions.Has "batch/v1beta1")"#,
    r#"has "a.example.com/v1" (deepCopy .Capabilities).APIVersions"#,
    r#"semverCompare ">=1.25-0" .Capabilities.KubeVersion.Version"#,
    r#"semverCompare ">=1.2-0 <2" "1.3.0-eks""#,
    ".Release.IsInstall",
    ".Values.shared.seen",
    r#"hasKey .Values.shared "none""#,
];
const ANNOTATIONS: &[&str] =
    &["", "", "", "helm.sh/hook: pre-upgrade", "helm.sh/hook: pre-install", "argocd.argoproj.io/hook: Skip"];
const VALUES: &[&str] = &[
    "plain",
    "yes",
    "|+\n    text\n",
    "x{{ randAlphaNum 8 }}",
    r#"x{{ dig "data" "k" (randAlphaNum 8) (lookup "v1" "ConfigMap" "default" "o0") | trimPrefix "x" }}"#,
    "x{{ .Capabilities.HelmVersion.Version }}",
    "x{{ toJson .Capabilities | sha1sum }}",
    "x{{ (merge (dict) (dict \"c\" .Capabilities)).c.KubeVersion.Minor }}",
    "x{{ len .Capabilities.APIVersions }}",
    "x{{ .Release.Revision }}",
    "x{{ typeOf .Values }}",
    r#"{{ toToml (dict "a" 1e21) | quote }}"#,
    r#"x{{ $_ := set .Values.shared "seen" (.Capabilities.APIVersions.Has "v1/Secret") }}"#,
    r#"x{{ tpl "{{ .Capabilities.KubeVersion }}" . }}"#,
    "x\nunknown: field",
    "x\n---\n{apiVersion: v1, kind: Service, metadata: {name: s{{ .Template.Name | adler32sum }}}, spec: {ports: [{port: 4294967376}]}}",
];

proptest! {
    #![proptest_config(ProptestConfig { cases: 48, rng_seed: RngSeed::Fixed(1), failure_persistence: None, ..ProptestConfig::default() })]

    #[test]
    fn reuse_changes_no_report(
        parts in prop::collection::vec((0..CONDITIONS.len(), 0..ANNOTATIONS.len(), 0..VALUES.len()), 1..4),
    ) {
        let files = parts.iter().enumerate().map(|(at, &(a, b, c))| config_map(at, CONDITIONS[a], ANNOTATIONS[b], VALUES[c]));
        let release = release(files.chain([("values.yaml".into(), "shared: {none: null, some: 1}".into())]));
        let [(saving, fewer), (repeating, more)] = [false, true].map(|repeats| compare(&release, repeats));
        prop_assert_eq!(saving.unwrap().to_json(), repeating.unwrap().to_json());
        prop_assert!(fewer < more, "{fewer} renders, and {more} without reuse");
    }

    #[test]
    fn reuse_changes_no_diff(
        parts in prop::collection::vec([(0..CONDITIONS.len(), 0..VALUES.len()), (0..CONDITIONS.len(), 0..VALUES.len())], 1..7),
    ) {
        let [old, new] = [0, 1].map(|side| {
            let files = parts.iter().enumerate().map(|(at, it)| config_map(at, CONDITIONS[it[side].0], "", VALUES[it[side].1]));
            release(files.chain([("values.yaml".into(), "shared: {none: null, some: 1}".into())]))
        });
        let [saving, repeating] = [false, true].map(|repeats_work| {
            let comparison = Comparison { repeats_work, ..Comparison::new() };
            Renderer::new().diff(Subject::release(&old), Subject::release(&new), &comparison).unwrap().to_json()
        });
        prop_assert_eq!(saving, repeating);
    }
}

#[test]
fn sides_that_are_examined_side_by_side_give_the_same_report() {
    let part = |(at, value)| {
        config_map(at, CONDITIONS[at % CONDITIONS.len()], ANNOTATIONS[at % ANNOTATIONS.len()], value)
    };
    let large = config_map(VALUES.len(), "true", "", &"x".repeat(WORTH_THREADS_BYTES));
    let values = ("values.yaml".into(), "shared: {none: null, some: 1}".into());
    let release = release(VALUES.iter().copied().enumerate().map(part).chain([large, values]));
    let [together, in_turn] = [false, true].map(|repeats_work| compare(&release, repeats_work).0.unwrap());
    assert!(together.findings.iter().any(|finding| finding.side != together.findings[0].side));
    assert_eq!(together.to_json(), in_turn.to_json());
}

#[test]
fn a_chart_that_asks_nothing_is_rendered_once_for_each_major_helm() {
    assert_eq!(compare(&release([config_map(0, "true", "", "plain")]), false).1, 2);
}

#[test]
fn many_api_checks_take_few_more_renders() {
    for is_served in [false, true] {
        let [few, many] = [40, 160].map(|count| {
            let apis: Vec<_> = (0..count).map(|at| format!("g{at}.example.com/v1/Thing")).collect();
            let asks =
                |(at, api)| config_map(at, &format!(".Capabilities.APIVersions.Has {api:?}"), "", "plain");
            let served = apis.iter().filter(|_| is_served).map(String::as_str);
            let release = release(apis.iter().enumerate().map(asks))
                .cluster(Cluster::mock("1.34").unwrap().with_apis(served).unwrap());
            let renderer = Renderer::new();
            let report = renderer.compare(&release, &Comparison::new()).unwrap();
            assert_eq!((report.findings.len(), report.fixes[0].mends), (count, count));
            for finding in &report.findings {
                let api = &apis[finding.resource.as_ref().unwrap().name[1..].parse::<usize>().unwrap()];
                assert_eq!(finding.kind, if is_served { FindingKind::Missing } else { FindingKind::AtRisk });
                assert!(
                    matches!(&finding.causes[..], [cause] if cause.confirmed && cause.fact.contains(api))
                );
                assert!(is_served || finding.apis == [api.clone()]);
            }
            renderer.cache.renders()
        });
        assert!(many <= few + 8, "{few} renders, then {many}");
    }
}

#[test]
fn many_changed_values_take_few_more_renders() {
    let [few, many] = [40, 160].map(|count| {
        let two = |at| {
            config_map(at, "true", "", &format!("{{{{ .Values.a{at} }}}}\n  l: {{{{ .Values.b{at} }}}}"))
        };
        let chart = release((0..count).map(two));
        let [old, new] = ["old", "new"].map(|word| {
            let all: Vec<_> = (0..count).map(|at| format!("a{at}={word},b{at}={word}")).collect();
            chart.clone().values(Values::new().set(all.join(",")))
        });
        let renderer = Renderer::new();
        let report =
            renderer.diff(Subject::release(&old), Subject::release(&new), &Comparison::new()).unwrap();
        assert_eq!(report.findings.len(), count);
        for finding in &report.findings {
            let at = &finding.resource.as_ref().unwrap().name[1..];
            let facts: Vec<_> = finding.causes.iter().map(|cause| cause.fact.clone()).collect();
            assert_eq!(facts, [format!("value a{at}"), format!("value b{at}")]);
        }
        renderer.cache.renders()
    });
    assert!(many <= few + 4, "{few} renders, then {many}");
}

#[test]
fn an_install_that_only_sorts_its_kinds_otherwise_is_no_side_of_its_own() {
    // Helm 4 sends webhooks before the kinds that it does not know, and Helm 3 sorts them among those.
    let objects = "{apiVersion: admissionregistration.k8s.io/v1, kind: MutatingWebhookConfiguration, metadata: {name: a}}
---
{apiVersion: coordination.k8s.io/v1, kind: Lease, metadata: {name: a}}";
    let report = compare(&release([("templates/a.yaml".into(), objects.into())]), false).0.unwrap();
    assert_eq!(
        Vec::from_iter(report.sides.iter().map(|side| &*side.name).filter(|it| it.starts_with("release"))),
        ["release"]
    );
}
