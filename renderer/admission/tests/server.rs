//! What a verdict says beyond yes or no: where, in what words, and for which way of applying.

use std::time::Instant;

use chartproof_admission::{Apply, Limits, Refusal, Server, Verdict};
use chartproof_gocompat::{Data, Step, yaml};

fn read(text: &str) -> Data {
    yaml::read_with(text.as_bytes(), &yaml::Options::integers()).unwrap()
}

fn paths(refusals: &[Refusal]) -> Vec<String> {
    let step = |step: &Step| match step {
        Step::Key(key) => key.to_string(),
        Step::Index(index) => index.to_string(),
        Step::Item { .. } => panic!("a path has only keys and indexes"),
    };
    refusals.iter().map(|refusal| refusal.path.iter().map(step).collect::<Vec<_>>().join(".")).collect()
}

/// A Pod with these lines in its container, and these in its spec.
fn pod(container: &str, spec: &str) -> Data {
    read(&format!(
        "{{apiVersion: v1, kind: Pod, metadata: {{name: a}}, spec: {{containers: [{{name: c, image: i, {container}}}], {spec}}}}}"
    ))
}

fn server_with(spec_schema: &str) -> Server {
    let mut server = Server::new(34);
    server.define(&definition(spec_schema));
    server
}

fn definition(spec_schema: &str) -> Data {
    read(&format!(
        "{{apiVersion: apiextensions.k8s.io/v1, kind: CustomResourceDefinition, metadata: {{name: as.example.com}},
          spec: {{group: example.com, names: {{kind: A}}, versions: [{{name: v0, served: false}}, {{name: v1, served: true,
            schema: {{openAPIV3Schema: {{type: object, properties: {{spec: {spec_schema}}}}}}}}}]}}}}"
    ))
}

fn custom(spec: &str) -> Data {
    read(&format!("{{apiVersion: example.com/v1, kind: A, metadata: {{name: a}}, spec: {spec}}}"))
}

#[test]
fn an_unknown_field_is_refused_or_dropped_with_the_nearest_name_or_place() {
    for (object, path, nearest) in [
        (pod("imagePullpolicy: Always", ""), "spec.containers.0.imagePullpolicy", Some("imagePullPolicy")),
        (pod("nodeSelector: {}", ""), "spec.containers.0.nodeSelector", Some("spec.nodeSelector")),
        (pod("limits: {}", ""), "spec.containers.0.limits", Some("spec.containers[0].resources.limits")),
        (pod("", "env: []"), "spec.env", Some("spec.containers[].env")),
        (
            pod("", "securityContext: {privileged: true}"),
            "spec.securityContext.privileged",
            Some("spec.containers[].securityContext.privileged"),
        ),
        (pod("", "zebra: 1"), "spec.zebra", None),
    ] {
        let [strict, lenient] =
            [Apply::ServerSide, Apply::Lenient].map(|apply| Server::new(34).create(&object, apply));
        assert_eq!(paths(&strict.refusals), [path]);
        assert_eq!(strict.refusals[0].nearest.as_deref(), nearest);
        assert_eq!((lenient.refusals, lenient.dropped), (strict.dropped, strict.refusals));
    }
}

/// As seen with Helm 3.19.0 on 1.24.3 and 1.25.3.
#[test]
fn helm_3_refuses_an_unknown_field_only_on_an_old_server() {
    let verdicts = [24, 25].map(|minor| Server::new(minor).create(&pod("", "zebra: 1"), Apply::Lenient));
    assert_eq!(verdicts.map(|it| (it.refusals.len(), it.dropped.len())), [(1, 0), (0, 1)]);
}

#[test]
fn a_field_is_known_from_the_version_that_has_it() {
    let object = pod("", "hostnameOverride: a");
    let refused = [0, 33, 34, 37, 99]
        .map(|minor| !Server::new(minor).create(&object, Apply::ServerSide).refusals.is_empty());
    assert_eq!(refused, [true, true, false, false, false]);
}

#[test]
fn a_missing_field_has_the_path_that_it_would_have() {
    let verdict = Server::new(34).create(&pod("env: [{name: A}, {value: b}]", ""), Apply::Lenient);
    assert_eq!(paths(&verdict.refusals), ["spec.containers.0.env.1.name"]);
}

#[test]
fn a_prefix_can_stand_for_a_name() {
    for (metadata, faults) in [
        ("{generateName: a-}", vec![]),
        ("{generateName: A-}", vec!["metadata.generateName"]),
        ("{}", vec!["metadata.name"]),
    ] {
        let object = read(&format!("{{apiVersion: v1, kind: ConfigMap, metadata: {metadata}}}"));
        assert_eq!(paths(&Server::new(34).create(&object, Apply::Lenient).refusals), faults);
    }
}

#[test]
fn only_client_side_apply_counts_the_object_as_an_annotation() {
    let object = read(&format!(
        "{{apiVersion: v1, kind: ConfigMap, metadata: {{name: a}}, data: {{a: {}}}}}",
        "x".repeat(262_144)
    ));
    let faults = [Apply::ServerSide, Apply::Lenient, Apply::ClientSide]
        .map(|apply| paths(&Server::new(34).create(&object, apply).refusals));
    assert_eq!(faults, [vec![], vec![], vec!["metadata.annotations"]]);
}

#[test]
fn no_message_quotes_a_secret_or_a_variable() {
    let secret = |rest| read(&format!("{{apiVersion: v1, kind: Secret, metadata: {{name: a}}, {rest}}}"));
    let server = server_with("{type: object, properties: {value: {type: string, enum: [a], pattern: ^a}}}");
    let mut said = vec![server.update(
        &secret("immutable: true, stringData: {a: '7654321'}"),
        &secret("immutable: true, stringData: {a: '76543210'}"),
        Apply::Lenient,
    )];
    for object in [
        secret("data: {a: '7654321!'}"),
        secret("stringData: {a: 7654321}"),
        secret("type: kubernetes.io/dockerconfigjson, stringData: {.dockerconfigjson: '7654321'}"),
        pod("env: [{name: A, value: 7654321}]", ""),
        pod("env: [{name: A, value: '7654321', valueFrom: {}}]", ""),
        custom("{value: '7654321'}"),
    ] {
        said.push(server.create(&object, Apply::ServerSide).refusals);
    }
    for refusals in said {
        assert!(!refusals.is_empty() && !format!("{refusals:?}").contains("7654321"), "{refusals:?}");
    }
}

#[test]
fn a_kind_without_a_schema_is_unchecked() {
    let server = server_with("{type: object}");
    for identity in
        ["example.com/v0, kind: A", "example.com/v1, kind: B", "policy/v1beta1, kind: PodSecurityPolicy"]
    {
        let verdict = server.create(&read(&format!("{{apiVersion: {identity}}}")), Apply::ServerSide);
        assert!(verdict.unchecked.is_some() && verdict.refusals.is_empty(), "{identity}");
    }
}

#[test]
fn a_later_definition_replaces_an_earlier_one_in_that_server_alone() {
    let first = server_with("{type: string}");
    let mut second = first.clone();
    second.define(&definition("{type: integer}"));
    assert_eq!([first, second].map(|it| it.create(&custom("1"), Apply::Lenient).refusals.len()), [1, 0]);
}

#[test]
fn a_beta_definition_has_one_schema_and_keeps_unknown_fields() {
    let mut server = Server::new(21);
    server.define(&read(
        "{apiVersion: apiextensions.k8s.io/v1beta1, metadata: {name: as.example.com}, spec: {group: example.com,
          version: v1, names: {kind: A}, validation: {openAPIV3Schema: {properties: {spec: {required: [a]}}}}}}",
    ));
    let verdict = server.create(&custom("{b: 1}"), Apply::Lenient);
    assert_eq!((paths(&verdict.refusals), verdict.dropped), (vec!["spec.a".into()], vec![]));
}

#[test]
fn a_rule_that_is_unknown_too_deep_or_too_costly_is_unchecked() {
    let numbers = custom(&format!("{:?}", (0..500).collect::<Vec<_>>()));
    let nested = format!("{}true{}", "(".repeat(5000), ")".repeat(5000));
    let chained = format!("{}1 > 0", "1 + ".repeat(5000));
    for rule in [
        "self.novel()",
        "self ==",
        "self.all(a, self.all(b, self.all(c, a + b + c >= 0)))",
        &nested,
        &chained,
    ] {
        let server = server_with(&format!("{{type: array, x-kubernetes-validations: [{{rule: '{rule}'}}]}}"));
        let verdict = server.create(&numbers, Apply::ServerSide);
        assert!(verdict.unchecked.is_some() && verdict.refusals.is_empty(), "{verdict:?}");
    }
}

#[test]
fn a_rule_stops_at_each_limit() {
    let doubled = format!("self{}.size() > 0", r#".replace("a", "aa")"#.repeat(80));
    let shared = format!("[[self]{}].all(x, x == x)", ".map(x, [x, x])".repeat(60));
    let none = Limits::default;
    for (rule, limits, named) in [
        (&*doubled, none(), "more work"),
        (&*shared, none(), "more work"),
        ("lists.range(1000000000000).size() > 0", none(), "more work"),
        (&*doubled, Limits { string_bytes: 1000, ..none() }, "string-bytes"),
        (&*doubled, Limits { bytes: 1000, ..none() }, "render-bytes"),
        ("lists.range(11).size() > 0", Limits { list_items: 10, ..none() }, "list-items"),
        ("lists.range(20).all(x, true) || true", Limits { steps: 30, ..none() }, "steps"),
        ("true", Limits { deadline: Some(Instant::now()), ..none() }, "seconds"),
    ] {
        let server =
            server_with(&format!("{{type: string, x-kubernetes-validations: [{{rule: '{rule}'}}]}}"));
        let verdict = server.within(limits).create(&custom("a"), Apply::ServerSide);
        assert!(verdict.unchecked.is_some_and(|it| it.message.contains(named)), "{named}");
    }
}

/// No server that could be asked compiles these yet, so the results are those of CEL's manual.
#[test]
fn the_newest_functions_of_lists_are_known() {
    for rule in [
        "[1, 2, 3].slice(1, 2) == [2] && [[1], [2, 3]].flatten() == [1, 2, 3] && [[[1]]].flatten(2) == [1]",
        "[1, 2, 1].distinct() == [1, 2] && [1, 2].reverse() == [2, 1] && lists.range(3) == [0, 1, 2]",
        "[3, 1, 2].sort() == [1, 2, 3] && [3, 1, 2].sortBy(x, -x) == [3, 2, 1]",
    ] {
        let server =
            server_with(&format!("{{type: string, x-kubernetes-validations: [{{rule: '{rule}'}}]}}"));
        assert_eq!(server.create(&custom("a"), Apply::ServerSide), Verdict::default(), "{rule}");
    }
}

#[test]
fn a_computed_message_is_shown_at_its_field_unless_it_quotes_a_variable() {
    let said = |expression: &str| {
        let server = server_with(&format!(
            "{{type: object, properties: {{a.b: {{type: integer}}, value: {{type: string}}}}, x-kubernetes-validations:
              [{{rule: 'false', message: plain, fieldPath: \"['a.b']\", messageExpression: '{expression}'}}]}}"
        ));
        let refusals = server.create(&custom("{a.b: 7, value: hunter2}"), Apply::ServerSide).refusals;
        assert_eq!(paths(&refusals), ["spec.a.b"]);
        refusals[0].message.rsplit(": ").next().unwrap().to_owned()
    };
    assert_eq!(said(r#""it is " + string(self.a__dot__b)"#), "it is 7");
    assert_eq!(said(r#""it is " + self.value"#), "plain");
    assert_eq!(said("string(1 / 0)"), "plain");
}

#[test]
fn the_largest_rules_that_are_run_fit_on_a_thread_s_stack() {
    for rule in
        [format!("{}false{}", "(".repeat(2000), ")".repeat(2000)), format!("{}1 < 0", "1 + ".repeat(1999))]
    {
        let server =
            server_with(&format!("{{type: integer, x-kubernetes-validations: [{{rule: '{rule}'}}]}}"));
        assert_eq!(paths(&server.create(&custom("1"), Apply::ServerSide).refusals), ["spec"]);
    }
}

#[test]
fn what_the_server_added_to_a_live_object_is_no_change() {
    let live = read(
        "{apiVersion: batch/v1, kind: Job, metadata: {name: a, uid: u}, status: {active: 1}, spec: {completions: 1,
          parallelism: 1, completionMode: NonIndexed, selector: {matchLabels: {batch.kubernetes.io/controller-uid: u}},
          template: {metadata: {labels: {batch.kubernetes.io/controller-uid: u, job-name: a}}, spec: {
            restartPolicy: Never, dnsPolicy: ClusterFirst, securityContext: {}, terminationGracePeriodSeconds: 30,
            containers: [{name: c, image: i, imagePullPolicy: Always, resources: {limits: {cpu: 500m}}}]}}}}",
    );
    let refusals = ["0.5", "0.6"].map(|cpu| {
        let manifest = read(&format!(
            "{{apiVersion: batch/v1, kind: Job, metadata: {{name: a}}, spec: {{template: {{spec: {{restartPolicy: Never,
              containers: [{{name: c, image: i, resources: {{limits: {{cpu: {cpu}}}}}}}]}}}}}}}}"
        ));
        paths(&Server::new(34).update(&live, &manifest, Apply::ServerSide))
    });
    assert_eq!(refusals, [vec![], vec!["spec.template.spec.containers.0.resources.limits.cpu"]]);
}

#[test]
fn a_change_is_refused_at_the_field_that_differs() {
    let job = |container: &str| {
        read(&format!(
            "{{apiVersion: batch/v1, kind: Job, metadata: {{name: a}},
              spec: {{template: {{spec: {{restartPolicy: Never, containers: [{{name: c, image: i, {container}}}]}}}}}}}}"
        ))
    };
    let refusals = Server::new(34).update(&job("args: [a, b]"), &job("args: [a, c]"), Apply::Lenient);
    assert_eq!(paths(&refusals), ["spec.template.spec.containers.0.args.1"]);
}
