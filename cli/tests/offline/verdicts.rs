//! What the server and the tool refuse or destroy: `validate`, and the same verdicts in the other checks.

use serde_json::Value;

use crate::comparing::findings;
use crate::hazards::{self, Case, claim, object, settings, verdicts, workload};
use crate::run::{Ran, Sandbox};

fn json(sandbox: &Sandbox, line: &str) -> String {
    sandbox.run(&format!("{line} -o json --fail-on none").split(' ').collect::<Vec<_>>()).exits(0)
}

fn upgrade(name: &str) -> Sandbox {
    hazards::upgrades().iter().find(|case| case.name == name).unwrap().sandbox(4)
}

#[track_caller]
fn assert_each(cases: &[Case], commands: &[&str]) {
    let mut wrong = Vec::new();
    for (case, helm) in cases.iter().flat_map(|case| [(case, 3), (case, 4)]) {
        let sandbox = case.sandbox(helm);
        for command in commands {
            let found = verdicts(&json(&sandbox, &format!("{command} --helm {helm}")));
            wrong.extend(
                (found != case.expected(helm))
                    .then(|| format!("{}, Helm {helm}, {command}: {found:?}", case.name)),
            );
        }
    }
    assert!(wrong.is_empty(), "{}", wrong.join("\n"));
}

#[test]
fn an_install_that_fails_is_rejected_at_the_templates_line() {
    assert_each(&hazards::installs(), &["validate r new", "compare r new"]);
}

#[test]
fn an_upgrade_that_fails_or_loses_data_says_so_with_or_without_a_cluster() {
    assert_each(&hazards::upgrades(), &["diff old new --name r", "diff old new --name r --cluster 1.34"]);
}

#[test]
fn a_blocked_object_keeps_its_change_even_if_that_is_a_version_label() {
    assert_eq!(
        findings(&json(&upgrade("job-label"), "diff old new")),
        ["blocked new Job migrate", "changed new Job migrate"]
    );
    let lost = findings(&json(&upgrade("claim-deleted"), "diff old new"));
    assert_eq!(
        lost[..2],
        ["data-loss new PersistentVolumeClaim uploads", "missing new PersistentVolumeClaim uploads"]
    );
}

#[test]
fn each_tool_has_its_own_way_with_a_fixed_field_and_a_kept_claim() {
    let found = |case, flags: &str| {
        verdicts(&json(&upgrade(case), &format!("diff old new --cluster 1.34 {flags}"))).join(",")
    };
    assert_eq!(found("role", "--as argocd"), "blocked RoleBinding/web a.yaml:4");
    assert_eq!(found("role", "--as chart-v4"), "");
    assert_eq!(found("claim-kept", "--as argocd"), "data-loss PersistentVolumeClaim/uploads a.yaml:3");
    assert_eq!(found("crds-not-upgraded", "--as argocd"), "");
    assert_eq!(found("hook-becomes-object", "--as flux"), "");
    assert_eq!(found("hook-becomes-object", "--take-ownership"), "");
}

#[test]
fn compare_tells_what_the_second_deploy_does() {
    let found = |case| verdicts(&json(&upgrade(case), "compare r new"));
    assert_eq!(found("made-once"), ["data-loss Secret/key a.yaml:1"]);
    assert_eq!(found("no-upgrade"), ["blocked ConfigMap/a a.yaml:5"]);
    let once = format!("{{{{ if .Release.IsInstall }}}}\n{}{{{{ end }}}}", settings("first", ""));
    let report = json(&Sandbox::with_chart(&[("templates/a.yaml", &once)]), "compare r demo");
    assert!(findings(&report).is_empty() && report.contains("the first upgrade deletes it"), "{report}");
}

#[test]
fn a_golden_gives_the_same_verdicts() {
    for name in [
        "selector-version",
        "job-label",
        "claim-deleted",
        "newly-refused",
        "crds-not-upgraded",
        "new-kind",
        "image",
    ] {
        let case = hazards::upgrades().into_iter().find(|case| case.name == name).unwrap();
        let sandbox = case.sandbox(4);
        let project = |side| {
            format!("version: 1\nreleases: [{{name: r, chart: ./{side}, ignoreChartVersion: true}}]\n")
        };
        sandbox.write("chartproof.yaml", project("old"));
        sandbox.run(&["test", "--update"]).exits(0);
        sandbox.write("chartproof.yaml", project("new"));
        let place = |text: &str| text.rsplit_once(' ').unwrap().0.to_owned();
        let found: Vec<_> = verdicts(&json(&sandbox, "test")).iter().map(|it| place(it)).collect();
        assert_eq!(found, case.expected(4).iter().map(|it| place(it)).collect::<Vec<_>>(), "{name}");
    }
}

#[test]
fn a_stored_manifest_whose_api_is_gone_blocks_the_upgrade() {
    let sandbox = Sandbox::new();
    let budget = |api| object(api, "PodDisruptionBudget", "web", "spec: {minAvailable: 1}");
    sandbox.write("old.yaml", budget("policy/v1beta1"));
    sandbox.write("new.yaml", budget("policy/v1"));
    assert_eq!(
        verdicts(&json(&sandbox, "diff old.yaml new.yaml --cluster 1.25")),
        ["blocked PodDisruptionBudget/web old.yaml:1"]
    );
    assert_eq!(verdicts(&json(&sandbox, "diff old.yaml new.yaml --cluster 1.24")), [""; 0]);
}

#[test]
fn a_kept_claim_is_a_loss_only_if_its_pods_start_on_an_empty_one() {
    let sandbox = Sandbox::new();
    for (side, name) in [("old.yaml", "uploads"), ("new.yaml", "files")] {
        let volumes =
            format!("      volumes: [{{name: data, persistentVolumeClaim: {{claimName: {name}}}}}]");
        let kept = claim(&format!("{name}, annotations: {{helm.sh/resource-policy: keep}}"));
        sandbox.write(side, format!("{kept}---\n{}", workload("Deployment", "web", "web", "", &volumes)));
    }
    assert_eq!(
        verdicts(&json(&sandbox, "diff old.yaml new.yaml")),
        ["data-loss PersistentVolumeClaim/uploads old.yaml:3"]
    );
}

#[test]
fn a_value_that_the_new_chart_no_longer_reads_is_named_with_its_new_key() {
    let case = Case {
        name: "unread",
        old: vec![
            ("values.yaml", "replicaCount: 1\npersistence: {size: 8Gi}\nport: 1\n".into()),
            ("templates/a.yaml", settings("a", "a: '{{ .Values.replicaCount }} {{ .Values.persistence.size }} {{ .Values.port }}'")),
        ],
        new: vec![
            ("values.yaml", "replicas: 1\nprimary: {persistence: {size: 8Gi}}\nstandby: {persistence: {size: 8Gi}}\nport: 1\n".into()),
            ("templates/a.yaml", settings("a", "a: '{{ .Values.replicas }} {{ .Values.primary.persistence.size }} {{ .Values.port }}'")),
        ],
        findings: Default::default(),
    };
    let sandbox = case.sandbox(4);
    sandbox.write("mine.yaml", "port: 2\nnever: read\npersistence:\n  size: 100Gi\n");
    let report = json(&sandbox, "diff old new -f mine.yaml --set replicaCount=5");
    assert_eq!(verdicts(&report), ["unread -/- mine.yaml:4", "unread -/- values.yaml:1"]);
    assert!(
        report.contains("likely primary.persistence.size") && report.contains("likely replicas"),
        "{report}"
    );
}

#[test]
fn a_fault_is_followed_through_a_helper_to_the_users_value() {
    let sandbox = Sandbox::with_chart(&[
        ("templates/_env.tpl", "{{- define \"env\" }}\nenv:\n{{ toYaml .Values.env }}\n{{- end }}"),
        (
            "templates/a.yaml",
            &workload("Deployment", "web", "web", "{{- include \"env\" . | nindent 8 }}", ""),
        ),
        ("values.yaml", "env: []\nreplicas: 1\n"),
    ]);
    sandbox.write("mine.yaml", "replcas: 2\nenv:\n- name: PORT\n  value: 80\n");
    let report = json(&sandbox, "validate demo -f mine.yaml");
    assert_eq!(verdicts(&report), ["rejected Deployment/web _env.tpl:3", "unread -/- mine.yaml:1"]);
    let via = &serde_json::from_str::<Value>(&report).unwrap()["findings"][0]["causes"][0]["via"];
    let places: Vec<_> = via
        .as_array()
        .unwrap()
        .iter()
        .map(|it| format!("{}:{}", it["file"].as_str().unwrap(), it["line"]))
        .collect();
    assert_eq!(places, ["demo/templates/a.yaml:12", "mine.yaml:4"]);
    assert!(report.contains("replcas is set, and no template can read it"), "{report}");
}

#[test]
fn invalid_yaml_is_told_at_the_templates_line() {
    let template = "{{- /* one\ntwo */ -}}\napiVersion: v1\nkind: ConfigMap\nmetadata: {name: a}\ndata: {{ toYaml .Values.data }}\n";
    let sandbox =
        Sandbox::with_chart(&[("templates/a.yaml", template), ("values.yaml", "data: {a: b, c: d}")]);
    sandbox.run(&["render", "demo"]).fails(1, "templates/a.yaml:6");
    assert!(sandbox.run(&["validate", "demo"]).exits(1).contains("templates/a.yaml:6"));
}

#[test]
fn manifests_are_validated_from_files_or_standard_input_and_an_unknown_kind_is_a_note() {
    let sandbox = Sandbox::new();
    let text = format!("{}---\n{}", object("example.com/v1", "Widget", "one", ""), settings("a", "port: 80"));
    sandbox.write("all.yaml", &text);
    let report = json(&sandbox, "validate all.yaml");
    assert_eq!(verdicts(&report), ["rejected ConfigMap/a all.yaml:9"]);
    assert!(report.contains("not checked against a schema: Widget"), "{report}");
    Ran::of(&mut sandbox.command(&["validate", "-"]), text.as_bytes()).exits(1);
}

#[test]
fn manifests_with_no_object_at_all_are_not_called_clean() {
    let sandbox = Sandbox::new();
    sandbox.write("none.yaml", "---\n# Source: shop/templates/a.yaml\n");
    sandbox.write("one.yaml", settings("a", ""));
    sandbox.run(&["validate", "none.yaml"]).fails(2, "there is no object to check");
    Ran::of(&mut sandbox.command(&["validate", "-"]), b"").fails(2, "there is no object to check");
    sandbox.run(&["validate", "none.yaml", "one.yaml"]).exits(0);
}

#[test]
fn no_verdict_shows_a_secret() {
    let secret = object("v1", "Secret", "key", "data: {key: '{{ .Values.password }}'}");
    let labelled = settings("a, labels: {key: '{{ .Values.password }}'}", "");
    let sandbox = Sandbox::with_chart(&[("templates/a.yaml", &secret), ("templates/b.yaml", &labelled)]);
    let report = json(&sandbox, "validate demo --set password=hunter2!hunter2");
    assert_eq!(verdicts(&report).len(), 2);
    assert!(!report.contains("hunter2"), "{report}");
}

#[test]
fn explore_finds_the_smallest_settings_once_for_each_cause() {
    let service = |name, spec| object("v1", "Service", name, &format!("spec:\n  {spec}"));
    let template =
        |condition: &str, body: String| format!("{{{{- if {condition} }}}}\n{body}{{{{- end }}}}\n");
    let sandbox = Sandbox::with_chart(&[
        (
            "values.yaml",
            "metrics: {enabled: false, fine: true, rules: {enabled: false}}\nmode: a\ntwice: false\nname: ''\nnamed: false\nasks: false\nport: {enabled: false}\nhost: {enabled: false, address: null}\ncontext: {privileged: false, allowPrivilegeEscalation: false}\nouter: {enabled: false, broken: false}\n",
        ),
        ("values.schema.json", r#"{"properties": {"mode": {"enum": ["a", "b"]}}}"#),
        (
            "templates/rules.yaml",
            &template("and .Values.metrics.enabled .Values.metrics.rules.enabled", "a: b: c\n".into()),
        ),
        ("templates/mode.yaml", &template("eq .Values.mode \"b\"", settings("mode", "port: 80"))),
        (
            "templates/twice.yaml",
            &template("and .Values.twice .Values.metrics.fine", settings("twice", "a: b, a: c")),
        ),
        ("templates/named.yaml", &template("and .Values.named", settings("'{{ .Values.name }}-tls'", ""))),
        (
            "templates/web.yaml",
            &workload("Deployment", "web", "web", "securityContext: {{ toJson .Values.context }}", ""),
        ),
        (
            "templates/port.yaml",
            &template(".Values.port.enabled", service("port", "ports:\n  - port: {{ .Values.port.number }}")),
        ),
        (
            "templates/host.yaml",
            &template(
                ".Values.host.enabled",
                service("host", "type: ExternalName\n  externalName: {{ .Values.host.address }}"),
            ),
        ),
        ("templates/asks.yaml", &template(".Values.asks", "{{ required \"a name\" .Values.name }}".into())),
        ("templates/outer.yaml", &template(".Values.outer.broken", "{{ .Values.no.such }}".into())),
    ]);
    let report = json(&sandbox, "validate demo --explore");
    let mut found = findings(&report);
    found.sort();
    let expected = [
        "invalid --set twice=true ConfigMap twice",
        "rejected --set mode=b ConfigMap mode",
        "rejected --set port.enabled=true Service port",
        "render-failed --set metrics.enabled=true,metrics.rules.enabled=true",
        "render-failed --set outer.broken=true",
        "unread release",
    ];
    assert_eq!(found, expected);
    let text = sandbox.run(&["validate", "demo", "--explore"]).out;
    for settings in ["twice=true", "mode=b", "outer.broken=true"] {
        assert!(text.contains(&format!("--set {settings}")), "{text}");
    }
    assert!(report.contains("in full: context.privileged=true, host.enabled=true, named=true"), "{report}");
}

#[test]
fn goldens_have_coverage_too() {
    let template =
        format!("{}{{{{- if .Values.more }}}}\nimmutable: true\n{{{{- end }}}}\n", settings("a", ""));
    let sandbox = Sandbox::with_chart(&[("templates/a.yaml", &template)]);
    sandbox.write("chartproof.yaml", "version: 1\nreleases: [{name: a, chart: ./demo}]\n");
    sandbox.run(&["test", "--update"]).exits(0);
    sandbox.run(&["test", "--min-coverage", "100", "--coverage=lines.info"]).exits(1);
    assert!(sandbox.read("lines.info").contains("DA:6,0"));
    sandbox.write(
        "chartproof.yaml",
        "version: 1\nreleases: [{name: a, chart: ./demo}, {name: b, chart: ./demo, values: [{inline: {more: true}}]}]\n",
    );
    sandbox.run(&["test", "--update", "--min-coverage", "100"]).exits(0);
}

#[test]
fn a_sweep_tells_a_refusal_once_at_the_version_that_brings_it() {
    let port = "port: {{ semverCompare \">=1.30-0\" .Capabilities.KubeVersion.Version | ternary 80 \"a\" }}";
    let sandbox = Sandbox::with_chart(&[("templates/a.yaml", &settings("a", &format!("{port} ")))]);
    assert_eq!(findings(&json(&sandbox, "sweep demo --from 1.28 --to 1.33")), ["rejected 1.30 ConfigMap a"]);
}

#[test]
fn between_two_files_a_hook_is_applied_like_any_object() {
    let sandbox = upgrade("hook-made-anew");
    for side in ["old", "new"] {
        sandbox.write(&format!("{side}.yaml"), sandbox.read(&format!("{side}/templates/a.yaml")));
    }
    assert_eq!(verdicts(&json(&sandbox, "diff old.yaml new.yaml")), ["blocked RoleBinding/relay new.yaml:4"]);
}
