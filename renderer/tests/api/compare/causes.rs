//! Each sort of fact, each way that a fact travels, and the fixes.

use chartproof::Mode::{ArgoCd, Chart, ChartLive, ChartV4, Template};

use super::*;

/// The one finding of a chart that loses its PodDisruptionBudget under `helm template`.
fn lost_budget(name: &str) -> Finding {
    let mut report = of(name, &[Template]);
    assert_eq!(findings(&report), ["missing template PodDisruptionBudget rel"]);
    assert_eq!(fix(&report.findings[0]), Some("--api-versions policy/v1/PodDisruptionBudget"));
    report.findings.remove(0)
}

fn via(finding: &Finding) -> Vec<String> {
    finding.causes[0].via.iter().map(|at| format!("{}:{}", at.file, at.line.unwrap_or(0))).collect()
}

#[test]
fn the_lost_ingress() {
    let comparison = Comparison::new().modes([Chart]).path(chart("lost-ingress-checkout"));
    let report = Renderer::new().compare(&release(chart("lost-ingress")), &comparison).unwrap();
    assert_eq!(findings(&report), ["missing chart Ingress rel-shop", "source path:chart"]);
    let lost = &report.findings[0];
    assert_eq!(
        causes(lost),
        [r#"shop/templates/ingress.yaml:4 APIVersions.Has "networking.k8s.io/v1/Ingress""#]
    );
    assert_eq!(
        (lost.present.join(" "), lost.absent.join(" ")),
        ("release path:chart".into(), "chart".into())
    );
    assert_eq!(lost.message, "the document is rendered without an apiVersion, and Chart drops it");
    let seen: Vec<_> = lost.causes[0].seen.iter().map(|seen| (&*seen.side, &*seen.value)).collect();
    assert_eq!(seen, [("release", "true"), ("chart", "false")]);
    assert_eq!(fix(lost), Some(r#"apiVersions: ["networking.k8s.io/v1/Ingress"]"#));
    assert_eq!(report.sides[0].helm.as_deref(), Some("3.20.2"));
}

#[test]
fn only_the_kind_mends_the_lost_ingress() {
    let told = |api| findings(&compare(&release(chart("lost-ingress")).api_versions([api]), &[Chart]));
    assert_eq!(told("networking.k8s.io/v1/Ingress"), NONE);
    assert_eq!(told("networking.k8s.io/v1"), ["missing chart Ingress rel-shop"]);
}

#[test]
fn modes_that_ask_the_cluster_keep_the_ingress() {
    assert_eq!(findings(&of("lost-ingress", &[ChartLive, ChartV4, ArgoCd])), NONE);
}

#[test]
fn a_lost_builtin_kind() {
    let cause = format!("lost-builtin-kind/templates/budget.yaml:1 {HAS_BUDGETS}");
    assert_eq!(causes(&lost_budget("lost-builtin-kind")), [cause]);
}

#[test]
fn a_fact_read_in_a_library_subchart() {
    let (lost, helpers) =
        (lost_budget("fact-via-library"), "fact-via-library/charts/checks/templates/_checks.tpl");
    assert_eq!(causes(&lost), [format!("{helpers}:2 {HAS_BUDGETS}")]);
    assert_eq!(via(&lost), [format!("{helpers}:6"), "fact-via-library/templates/budget.yaml:2".into()]);
}

#[test]
fn a_fact_kept_in_a_variable() {
    let cause = format!("fact-via-variable/templates/budget.yaml:2 {HAS_BUDGETS}");
    assert_eq!(causes(&lost_budget("fact-via-variable")), [cause]);
}

#[test]
fn a_fact_stored_by_another_template() {
    let lost = lost_budget("fact-via-set");
    assert_eq!(causes(&lost), [format!("fact-via-set/templates/detect.yaml:2 {HAS_BUDGETS}")]);
    assert_eq!(via(&lost), ["fact-via-set/templates/budget.yaml:0"]);
}

#[test]
fn a_fact_read_by_text_given_to_tpl() {
    let lost = lost_budget("fact-via-tpl");
    assert_eq!(causes(&lost), [format!("fact-via-tpl/templates/budget.yaml:2 {HAS_BUDGETS}")]);
    assert_eq!(via(&lost), ["fact-via-tpl/values.yaml:1"]);
}

#[test]
fn a_range_over_the_apis_names_the_deciding_entry() {
    let cause = r#"fact-via-range/templates/budget.yaml:2 APIVersions holds "policy/v1/PodDisruptionBudget""#;
    assert_eq!(causes(&lost_budget("fact-via-range")), [cause]);
}

#[test]
fn unrelated_checks_are_not_blamed() {
    let cause = format!("unrelated-check/templates/budget.yaml:4 {HAS_BUDGETS}");
    assert_eq!(causes(&lost_budget("unrelated-check")), [cause]);
}

#[test]
fn two_facts_at_once() {
    let report = of("two-facts", &[Chart]);
    let file = "two-facts/templates/budget.yaml";
    assert_eq!(
        causes(&report.findings[0]),
        [format!("{file}:1 {HAS_BUDGETS}"), format!("{file}:2 KubeVersion")]
    );
    assert_eq!(
        report.fixes[0].text,
        "apiVersions: [\"policy/v1/PodDisruptionBudget\"]\nkubeVersion: \"1.34.0\""
    );
    // `helm template` claims a recent version by itself.
    assert_eq!(causes(&lost_budget("two-facts")), [format!("{file}:1 {HAS_BUDGETS}")]);
}

#[test]
fn a_fix_that_replaces_discovery_lists_all_that_the_chart_asks() {
    let report = of("unrelated-check", &[Chart]);
    assert_eq!(report.fixes[0].api_versions, ["policy/v1/PodDisruptionBudget", "batch/v1/CronJob"]);
    let report = compare(&release(chart("lost-builtin-kind")).api_versions(["batch/v1/Job"]), &[ArgoCd]);
    assert_eq!(
        report.fixes[0].text,
        r#"spec.source.helm.apiVersions: ["batch/v1/Job", "policy/v1/PodDisruptionBudget"]"#
    );
}

#[test]
fn a_fix_that_adds_a_finding_is_not_offered() {
    let has = |api| format!(".Capabilities.APIVersions.Has {api:?}");
    let wanted = format!("{{{{ if {} }}}}\n{}{{{{ end }}}}", has("v1/Pod"), config_map("wanted", "a: b"));
    let legacy = format!(
        "{{{{ if and ({}) ({}) }}}}\n{}{{{{ end }}}}",
        has("v1/Pod"),
        has("policy/v1beta1"),
        config_map("legacy", "a: b")
    );
    let report = compare(
        &release(inline(&[("templates/a.yaml", &wanted), ("templates/b.yaml", &legacy)])),
        &[Template],
    );
    assert_eq!(findings(&report), ["missing template ConfigMap wanted"]);
    assert_eq!((fix(&report.findings[0]), report.fixes.len(), topics(&report)), (None, 0, vec!["way-out"]));
}

#[test]
fn an_upgrade_that_the_side_knows_nothing_of() {
    let report = compare(&release(chart("upgrade-only")).is_upgrade(true), &[Template, ArgoCd]);
    assert_eq!(findings(&report), ["missing argocd ConfigMap rel-migration"]);
    assert_eq!(causes(&report.findings[0]), ["upgrade-only/templates/migration.yaml:1 Release.IsUpgrade"]);
    assert_eq!(fix(&report.findings[0]), None);
}

#[test]
fn a_side_that_fails_is_fixed_and_then_compared() {
    let report = of("refuses-offline", &[Chart]);
    assert_eq!(findings(&report), ["render-failed chart"]);
    let refusal = r#"refuses-offline/templates/check.yaml:1 APIVersions.Has "batch/v1/CronJob""#;
    assert_eq!(causes(&report.findings[0]), ["refuses-offline/Chart.yaml:5 KubeVersion", refusal]);

    let report = of("refuses-offline", &[Template]);
    assert_eq!(findings(&report), ["render-failed template", "missing template PodDisruptionBudget rel"]);
    assert_eq!(report.findings[0].message, "this chart needs CronJobs");
    let [fix] = &report.fixes[..] else { panic!("{:?}", report.fixes) };
    assert_eq!((&*fix.text, fix.mends), ("--api-versions batch/v1/CronJob,policy/v1/PodDisruptionBudget", 2));
}

#[test]
fn each_of_hundreds_of_losses_gets_its_own_line() {
    let template = |n| {
        format!(
            "{{{{ if .Capabilities.APIVersions.Has \"v1/Pod\" }}}}\n{}{{{{ end }}}}",
            config_map(&format!("n{n}"), "a: b")
        )
    };
    let files: Vec<_> = (0..500).map(|n| (format!("templates/n{n}.yaml"), template(n))).collect();
    let files: Vec<_> = files.iter().map(|(path, text)| (&**path, &**text)).collect();
    let report = compare(&release(inline(&files)), &[Template]);
    assert_eq!((report.findings.len(), report.fixes[0].mends), (500, 500));
    for finding in &report.findings {
        let name = &finding.resource.as_ref().unwrap().name;
        assert_eq!(causes(finding), [format!(r#"demo/templates/{name}.yaml:1 APIVersions.Has "v1/Pod""#)]);
    }
}
