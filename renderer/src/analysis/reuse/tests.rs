//! Templates that reach each other in every way that there is, under plans that differ in every way.

use std::sync::Arc;

use chartproof_gocompat::Step;
use chartproof_template::{Entropy, Output};
use proptest::prelude::*;
use proptest::test_runner::RngSeed;

use crate::analysis::admission::Locator;
use crate::analysis::deployed::Deployed;
use crate::analysis::{Analysis, Run};
use crate::render::{Inputs, Plan};
use crate::{Chart, Cluster, Comparison, Helm, Limits, Mode, Release, Renderer};

/// Each gives a text that hangs on one thing, or on none.
const SOURCES: &[&str] = &[
    r#""plain""#,
    r#"(.Capabilities.APIVersions.Has "a.example.com/v1" | toString)"#,
    "(len .Capabilities.APIVersions | toString)",
    ".Capabilities.KubeVersion.Minor",
    ".Capabilities.HelmVersion.Version",
    "(toString .Release.IsUpgrade)",
    r#"(toString (unset (deepCopy .Release) "Service").Revision)"#,
    "(randAlpha 4)",
    r#"(lookup "v1" "ConfigMap" "default" "t0" | len | toString)"#,
];

/// Each is done with such a text, `$it`. Most leave a trace that [`SHARED`] shows.
const DEEDS: &[&str] = &[
    "$it",
    r#"set (dict) "own" $it"#,
    r#"set (deepCopy .Values).deep.inner "key" $it"#,
    r#"set $ "added" $it"#,
    r#"set .Values.deep.inner "key" $it"#,
    r#"set (first .Values.items) "key" $it"#,
    r#"merge .Values.deep.inner (dict "merged" $it)"#,
    r#"mergeOverwrite .Values (dict "deep" (dict "inner" (dict "key" $it)))"#,
    r#"set (default (dict) $.made) "key" $it"#,
    r#"set $ "made" (dict "first" $it)"#,
    r#"unset .Values.deep.inner (ternary "key" "none" (eq $it "true"))"#,
    r#"and (eq $it "true") (sortAlpha .Chart.Keywords)"#,
    r#"and (eq $it "true") (set .Values.deep "key" 1)"#,
    r#"unset .Release "Service""#,
    r#"tpl "{{ $_ := set .root.Values.deep \"key\" .it }}" (dict "root" $ "it" $it "Template" .Template)"#,
];

const SHARED: &[&str] = &[
    "1",
    "$.added",
    "$.made",
    ".Values.deep",
    ".Values.deep.inner.key",
    ".Values.items",
    ".Chart.Keywords",
    ".Release.Revision",
];

fn release(templates: impl Iterator<Item = String>) -> Release {
    let object = |(at, text)| {
        let head = format!("apiVersion: v1\nkind: ConfigMap\nmetadata: {{name: t{at}}}");
        (format!("templates/{at}.yaml"), format!("{head}\ndata:\n  k: |\n    {text}\n"))
    };
    let others = [
        ("Chart.yaml", "{apiVersion: v2, name: demo, version: 1.0.0, keywords: [b, a]}"),
        ("values.yaml", "{deep: {inner: {key: default}}, items: [{key: default}]}"),
    ];
    let files =
        templates.enumerate().map(object).chain(others.map(|(name, text)| (name.into(), text.into())));
    Release::new("r", Chart::from_files(files, &Limits::default()).unwrap())
        .cluster(Cluster::mock("1.34").unwrap())
}

/// Each bit of `ways` changes one thing. `first` is the render that may be deployed already.
fn plan(release: &Release, ways: u8, first: Option<&Run>) -> Plan {
    let has = |bit: u8| ways >> bit & 1 == 1;
    let helm: Helm = if has(0) { "3.19.0" } else { "3.20.2" }.parse().unwrap();
    let inputs = Inputs::new(release.clone(), release.clone().helm(helm).helm_for(&[])).unwrap();
    let mut plan = Plan::new(Arc::new(inputs), Mode::Release, Entropy::Seeded(has(1).into())).unwrap();
    plan.world.api_versions.extend(has(2).then(|| "a.example.com/v1".into()));
    plan.world.kube_version.minor = if has(3) { "30" } else { "34" }.into();
    plan.world.is_upgrade = has(4);
    plan.world.revision = 1 + u32::from(has(4));
    first.filter(|_| has(5)).inspect(|first| Deployed::show(first.outcome.as_ref().unwrap(), &mut plan));
    plan
}

proptest! {
    #![proptest_config(ProptestConfig { cases: 256, rng_seed: RngSeed::Fixed(1), failure_persistence: None, ..ProptestConfig::default() })]

    #[test]
    fn a_render_prints_and_reads_the_same_whatever_came_before_it(
        parts in prop::collection::vec((0..SOURCES.len(), 0..DEEDS.len(), 0..SHARED.len()), 2..6),
        ways in prop::collection::vec(0..64u8, 2..6),
    ) {
        let release = release(parts.iter().map(|&(source, deed, shared)| {
            let source = SOURCES[source];
            let deed = DEEDS[deed];
            let shared = SHARED[shared];
            format!("{{{{ $it := {source} }}}}{{{{ $_ := {deed} }}}}{{{{ $it }}}} {{{{ toJson {shared} }}}}")
        }));
        let renderer = Renderer::new();
        let comparison = Comparison::new();
        let limits = Limits::default();
        let analysis = || Analysis::new(&renderer, &comparison, &limits);
        let reusing = analysis().reusing();
        let mut first = None;
        for ways in ways {
            let plan = plan(&release, ways, first.as_deref());
            let ours = reusing.run_traced("", plan.clone());
            let fresh = analysis().run_traced("", plan);
            prop_assert_eq!(&ours.objects().unwrap().printed, &fresh.objects().unwrap().printed);
            prop_assert_eq!(&ours.trace.facts, &fresh.trace.facts);
            // One locator is asked about all templates, and one about each.
            let (afresh, of_all) = (analysis(), Locator::new(&reusing, &ours));
            let expected = Locator::new(&afresh, &fresh);
            for object in &fresh.objects().unwrap().entries {
                let path = ["data", "k"].map(|key| Step::Key(key.into()));
                let cause = |locator: &Locator<'_>| locator.cause_at(object, &path, String::new());
                prop_assert!(cause(&expected).location.line.is_some());
                prop_assert_eq!(cause(&of_all), cause(&expected));
                prop_assert_eq!(cause(&Locator::new(&reusing, &ours)), cause(&expected));
            }
            first.get_or_insert(fresh);
        }
    }
}

#[test]
fn a_map_for_one_template_runs_only_those_that_it_can_hear_from() {
    let release = release(["", "", r#"{{ $_ := set $ "key" 1 }}"#].into_iter().map(Into::into));
    let (renderer, comparison, limits) = (Renderer::new(), Comparison::new(), Limits::default());
    let analysis = Analysis::new(&renderer, &comparison, &limits).reusing();
    let plan = plan(&release, 0, None);
    analysis.render(&plan).unwrap();
    let mapped = analysis.mapped_for(&plan, "demo/templates/1.yaml").unwrap();
    let has = |at| mapped.documents_of(&format!("demo/templates/{at}.yaml")).is_some();
    assert_eq!([0, 1, 2].map(has), [false, true, true]);
}

#[test]
fn what_is_printed_alike_is_read_once() {
    let release = release(["{{ .Capabilities.KubeVersion.Major }}".into()].into_iter());
    let (renderer, comparison, limits) = (Renderer::new(), Comparison::new(), Limits::default());
    let analysis = Analysis::new(&renderer, &comparison, &limits).reusing();
    let first = plan(&release, 0, None);
    let objects = analysis.render(&first).unwrap();
    let is_shared_after = |change: fn(&mut Plan)| {
        let mut plan = first.clone();
        change(&mut plan);
        Arc::ptr_eq(&objects, &analysis.render(&plan).unwrap())
    };
    assert!(is_shared_after(|plan| plan.world.kube_version.minor = "30".into()));
    assert!(!is_shared_after(|plan| plan.world.kube_version.major = "2".into()));
    assert!(!is_shared_after(|plan| plan.world.is_upgrade = true));
    assert!(!is_shared_after(|plan| plan.mode = Mode::Template));
}

#[test]
fn only_the_templates_that_can_differ_run_again() {
    // Helm runs them from the last to the first.
    let ran_again = |templates: [&str; 3]| {
        let release = release(templates.into_iter().map(Into::into));
        let renderer = Renderer::new();
        let comparison = Comparison::new();
        let limits = Limits::default();
        let analysis = Analysis::new(&renderer, &comparison, &limits).reusing();
        let plans = [0, 1 << 3].map(|ways| plan(&release, ways, None));
        plans.iter().for_each(|plan| _ = analysis.render(plan).unwrap());
        let Output { text, .. } = &analysis.earlier(&plans[1])[1].output;
        ["t0", "t1", "t2"].map(|name| str::from_utf8(text).unwrap().contains(name))
    };
    let asks = "{{ .Capabilities.KubeVersion.Minor }}";
    let tells = r#"{{ $_ := set $ "key" 1 }}"#;
    assert_eq!(ran_again(["", asks, ""]), [false, true, false]);
    assert_eq!(ran_again(["", asks, tells]), [false, true, true]);
    assert_eq!(ran_again(["", &[asks, tells].concat(), ""]), [true, true, false]);
}
