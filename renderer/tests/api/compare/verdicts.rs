//! What counts as a finding, and what must not.

use chartproof::ErrorKind;
use chartproof::Mode::{ArgoCd, Chart, ChartLive, ChartV4, Template};

use super::*;

#[test]
fn an_extra_object() {
    let report = of("extra-object", &[Template]);
    assert_eq!(findings(&report), ["extra template ConfigMap rel-legacy"]);
    assert_eq!(
        causes(&report.findings[0]),
        [r#"extra-object/templates/legacy.yaml:1 APIVersions.Has "policy/v1beta1""#]
    );
    assert_eq!(fix(&report.findings[0]), None);
}

#[test]
fn another_api_version_is_one_change() {
    let report = of("changed-api-version", &[Template]);
    assert_eq!(
        findings(&report),
        ["changed template PodDisruptionBudget rel", "unserved template PodDisruptionBudget rel"]
    );
    let [changed, unserved] = &report.findings[..] else { unreachable!() };
    assert_eq!(changes(changed), [r#"apiVersion: "policy/v1" > "policy/v1beta1""#]);
    assert_eq!(causes(changed), [format!("changed-api-version/templates/budget.yaml:1 {HAS_BUDGETS}")]);
    assert_eq!((unserved.group, unserved.replacement.as_deref()), (changed.group, Some("policy/v1")));
}

#[test]
fn a_move_to_another_group_is_one_change() {
    let ingress = "apiVersion: {{ if semverCompare \">=1.21-0\" .Capabilities.KubeVersion.Version }}networking.k8s.io/v1\
        {{ else }}extensions/v1beta1{{ end }}\nkind: Ingress\nmetadata:\n  name: a\nspec: {rules: [{host: a.example.com}]}\n";
    let report = compare(&release(inline(&[("templates/a.yaml", ingress)])), &[Chart]);
    assert_eq!(findings(&report), ["changed chart Ingress a", "unserved chart Ingress a"]);
    assert_eq!(report.findings[1].replacement.as_deref(), Some("networking.k8s.io/v1"));
    assert_eq!(report.fixes[0].text, r#"kubeVersion: "1.34.0""#);
}

#[test]
fn hooks_that_are_kept_or_printed_are_no_finding() {
    let report = of("hooks", &[Template, Mode::Flux]);
    assert_eq!((findings(&report), topics(&report)), (vec![], vec!["test-hooks", "printed-hooks"]));
}

#[test]
fn hooks_applied_as_plain_objects() {
    let report = of("hooks", &[Chart]);
    assert_eq!(findings(&report), ["extra chart ConfigMap rel-delete", "extra chart ConfigMap rel-upgrade"]);
    assert_eq!(causes(&report.findings[0]), ["hooks/templates/delete.yaml:6 helm.sh/hook: pre-delete"]);
    assert!(topics(&report).contains(&"hooks"));
}

#[test]
fn hooks_that_are_dropped() {
    let report = of("hooks", &[ChartV4]);
    assert_eq!(
        findings(&report),
        ["missing chart-v4 ConfigMap rel-install", "missing chart-v4 ConfigMap rel-upgrade"]
    );
    assert_eq!(
        causes(&report.findings[0]),
        ["hooks/templates/install.yaml:6 helm.sh/hook: pre-install,pre-upgrade"]
    );
}

#[test]
fn only_a_real_install_sees_the_charts_own_crds() {
    let report = of("own-crds", &[Template, ChartLive]);
    assert_eq!(findings(&report), ["missing template Widget rel", "missing chart-live Widget rel"]);
    assert_eq!(
        causes(&report.findings[0]),
        [r#"own-crds/templates/widget.yaml:1 APIVersions.Has "example.com/v1/Widget""#]
    );
    assert_eq!(topics(&report), ["own-crds", "crds"]);
}

#[test]
fn what_no_side_can_apply_is_told_once() {
    let report = of("invalid-documents", &[Template, Chart]);
    assert_eq!(
        findings(&report),
        ["invalid release ConfigMap rel-headless", "invalid release ConfigMap rel-twice"]
    );
}

#[test]
fn generated_values_are_no_change() {
    assert_eq!(findings(&of("generated-values", &[Template, Mode::Flux, Mode::Kustomize])), NONE);
    let all = findings(&of("generated-values", &Mode::all().collect::<Vec<_>>()));
    assert!(all.iter().all(|finding| finding.starts_with("unstable")), "{all:?}");
}

#[test]
fn a_real_change_beside_a_generated_value_is_found() {
    let text = config_map("a", "k: {{ randAlpha 9 }} {{ .Capabilities.APIVersions.Has \"v1/Pod\" }}");
    let report = compare(&release(inline(&[("templates/a.yaml", &text)])), &[Template]);
    assert_eq!(findings(&report), ["changed template ConfigMap a"]);
}

#[test]
fn a_password_kept_by_lookup_is_unstable_without_it() {
    let report = of("kept-password", &[Template, ChartV4, ArgoCd]);
    let sides = ["template", "argocd", "chart-v4", "argocd"];
    assert_eq!(findings(&report), sides.map(|side| format!("unstable {side} Secret rel")));
    // Nothing keeps the nonce, which matters only where the tool renders all the time.
    assert_eq!(changes(&report.findings[2]), [r#"data.nonce: "(secret)" > "(secret)""#]);
    assert_eq!(changes(&report.findings[0]), [r#"data.password: "(secret)" > "(secret)""#]);
    let cause = r#"kept-password/templates/secret.yaml:1 lookup "v1" "Secret" "default" "rel""#;
    assert_eq!(causes(&report.findings[0]), [cause]);
}

#[test]
fn a_secret_that_is_printed_only_when_absent_is_unstable_too() {
    let secret = "{{ if not (lookup \"v1\" \"Secret\" .Release.Namespace \"a\") }}\napiVersion: v1\nkind: Secret\nmetadata:\n  \
        name: a\n  annotations: {helm.sh/resource-policy: keep}\nstringData:\n  key: {{ randAlpha 9 }}\n{{ end }}";
    let report = compare(&release(inline(&[("templates/a.yaml", secret)])), &[Template]);
    assert_eq!(findings(&report), ["unstable template Secret a"]);
    assert_eq!(
        causes(&report.findings[0]),
        [r#"demo/templates/a.yaml:1 lookup "v1" "Secret" "default" "a""#]
    );
}

#[test]
fn a_chart_that_refuses_upgrades_still_has_unstable_values() {
    let secret = std::fs::read_to_string(folder("kept-password/templates/secret.yaml")).unwrap();
    let notes = "{{ if .Release.IsUpgrade }}{{ fail \"give the password\" }}{{ end }}";
    let chart = inline(&[("templates/a.yaml", &secret), ("templates/NOTES.txt", notes)]);
    assert_eq!(
        findings(&compare(&release(chart), &[Template])),
        ["blocked release", "unstable template Secret rel"]
    );
}

#[test]
fn ignored_differences_get_no_cause_and_no_fix() {
    let comparison = Comparison::new().ignore("Ingress".parse().unwrap());
    let report = Renderer::new().compare(&release(chart("lost-ingress")), &comparison).unwrap();
    assert_eq!((findings(&report), report.fixes, report.ignored), (vec![], vec![], 1));
}

#[test]
fn a_chart_that_no_side_renders_is_an_error() {
    let broken = release(inline(&[("templates/a.yaml", "{{ fail \"no\" }}")]));
    assert_eq!(Renderer::new().compare(&broken, &Comparison::new()).unwrap_err().kind(), ErrorKind::Refused);
}
