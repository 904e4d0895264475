//! What a mock cannot know, what a cluster holds, and sweeps.

use chartproof::Mode::{ArgoCd, ChartV4, Template};
use chartproof::{ClusterSource, ObjectQuery, Result};

use super::*;

/// A cluster that holds the namespace `kube-system`, and the Secret `rel` with the password `from-the-cluster`.
pub(super) struct Inhabited;

impl ClusterSource for Inhabited {
    fn version(&self) -> Result<String> {
        Ok(r#"{"gitVersion": "v1.34.0", "major": "1", "minor": "34"}"#.into())
    }

    fn resources(&self) -> Result<Vec<String>> {
        let kinds = [
            ("secrets", "Secret", true),
            ("configmaps", "ConfigMap", true),
            ("namespaces", "Namespace", false),
        ];
        let kinds = kinds.map(|(name, kind, namespaced)| {
            format!(r#"{{"name": "{name}", "kind": "{kind}", "namespaced": {namespaced}, "verbs": ["list", "watch"]}}"#)
        });
        Ok(vec![format!(r#"{{"groupVersion": "v1", "resources": [{}]}}"#, kinds.join(","))])
    }

    fn lookup(&self, query: &ObjectQuery) -> Result<Option<String>> {
        let rest = match (&*query.kind, &*query.name) {
            ("Namespace", "kube-system") => "",
            ("Secret", "rel") => r#", "data": {"password": "ZnJvbS10aGUtY2x1c3Rlcg=="}"#,
            _ => return Ok(None),
        };
        Ok(Some(format!(
            r#"{{"apiVersion": "v1", "kind": "{}", "metadata": {{"name": "{}"}}{rest}}}"#,
            query.kind, query.name
        )))
    }
}

#[test]
fn every_object_that_hangs_on_an_add_on_is_at_risk() {
    let report = of("add-ons", &[Template, ArgoCd]);
    let risk = |it: &Finding| {
        format!("{} {} {}: {}", it.kind, it.side, it.resource.as_ref().unwrap().kind, it.apis.join(" "))
    };
    let mut risks: Vec<_> = report.findings.iter().map(risk).collect();
    risks.sort();
    assert_eq!(
        risks,
        [
            "at-risk template Certificate: cert-manager.io/v1 cert-manager.io/v1/Certificate",
            "at-risk template CiliumNetworkPolicy: cilium.io/v2/CiliumNetworkPolicy",
            "at-risk template HTTPRoute: gateway.networking.k8s.io/v1/HTTPRoute",
            "at-risk template Route: route.openshift.io/v1/Route",
            "at-risk template ScaledObject: keda.sh/v1alpha1 monitoring.coreos.com/v1",
            "at-risk template ServiceMonitor: monitoring.coreos.com/v1",
        ]
    );
    assert!(report.findings.iter().all(|finding| !causes(finding).is_empty() && finding.fix.is_some()));
    let monitor =
        report.findings.iter().find(|it| it.resource.as_ref().unwrap().kind == "ServiceMonitor").unwrap();
    assert_eq!(
        causes(monitor),
        [r#"add-ons/templates/by-version.yaml:1 APIVersions.Has "monitoring.coreos.com/v1""#]
    );
}

#[test]
fn an_add_on_that_is_served_makes_a_certain_loss() {
    let cluster = Cluster::mock("1.34").unwrap().with_api("monitoring.coreos.com/v1/ServiceMonitor").unwrap();
    let report = compare(&release(chart("add-ons")).cluster(cluster), &[Template]);
    assert_eq!(findings(&report)[0], "missing template ServiceMonitor rel");
}

#[test]
fn a_real_cluster_puts_nothing_at_risk() {
    assert_eq!(
        findings(&compare(&release(chart("add-ons")).cluster(Cluster::custom(Inhabited)), &[ArgoCd])),
        NONE
    );
}

#[test]
fn an_add_on_that_the_chart_insists_on_is_assumed() {
    let text = "{{ if not (.Capabilities.APIVersions.Has \"example.com/v1\") }}{{ fail \"install it first\" }}{{ end }}";
    let report = compare(&Release::new("rel", inline(&[("templates/a.yaml", text)])), &[Template]);
    assert_eq!(findings(&report), ["render-failed template"]);
    assert_eq!(topics(&report), ["cluster", "assumed-apis", "fix-applied"]);
}

#[test]
fn an_object_that_hangs_on_a_lookup() {
    let report =
        compare(&release(chart("needs-lookup")).cluster(Cluster::custom(Inhabited)), &[Template, ChartV4]);
    assert_eq!(findings(&report), ["missing template ConfigMap rel-mirror"]);
    assert_eq!(
        causes(&report.findings[0]),
        [r#"needs-lookup/templates/mirror.yaml:1 lookup "v1" "Namespace" "" "kube-system""#]
    );
    assert_eq!(topics(&of("needs-lookup", &[Template])), ["mock-lookup"]);
}

#[test]
fn a_password_that_the_cluster_holds_is_unstable_and_not_changed() {
    let report = compare(&release(chart("kept-password")).cluster(Cluster::custom(Inhabited)), &[Template]);
    assert_eq!(findings(&report), ["unstable template Secret rel"]);
}

fn sweep(name: &str) -> Report {
    let clusters: Vec<_> = (20..=34).map(|minor| Cluster::mock(&format!("1.{minor}")).unwrap()).collect();
    Renderer::new().sweep(&Release::new("rel", chart(name)), &clusters, &Comparison::new()).unwrap()
}

#[test]
fn a_sweep_names_the_version_of_each_event() {
    let report = sweep("across-versions");
    assert_eq!(
        findings(&report),
        ["missing 1.25 ConfigMap rel-legacy", "unserved 1.25 CronJob rel", "extra 1.30 ConfigMap rel-modern"]
    );
    assert_eq!(report.findings[1].replacement.as_deref(), Some("batch/v1"));
    assert_eq!(causes(&report.findings[2]), ["across-versions/templates/modern.yaml:1 KubeVersion"]);
}

#[test]
fn a_chart_that_follows_the_cluster_sweeps_clean() {
    let report = sweep("changed-api-version");
    assert_eq!((findings(&report), topics(&report).contains(&"api-move")), (vec![], true));
}

#[test]
fn a_stretch_of_versions_that_fail_is_told_once() {
    assert_eq!(findings(&sweep("refuses-offline")), ["render-failed 1.20"]);
}
