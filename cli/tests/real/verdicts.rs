//! The verdicts of `compare`, compared with what a real `helm install` leaves in a real cluster.

use std::collections::{BTreeMap, BTreeSet};

use chartproof::report::{FindingKind, Report};
use chartproof_gocompat::{Data, yaml};

use crate::control_plane::ControlPlane;
use crate::run::{Sandbox, testchart};

/// The `apiVersion` of each object, by `Kind/name`.
type Objects = BTreeMap<String, String>;

/// The type of a finding, and `Kind/name`.
type Verdicts = BTreeSet<(FindingKind, String)>;

/// What was predicted before a chart was installed, and what came of installing it.
struct Trial {
    reports: [Report; 2],
    /// What the API server holds afterwards.
    installed: Objects,
    /// What it holds after a second deploy.
    upgraded: Objects,
    /// What `helm template` prints.
    printed: Objects,
    /// The same with `--no-hooks`, which is how Pulumi's `helm.v4.Chart` treats hooks.
    printed_without_hooks: Objects,
    /// The same with `--skip-tests`. Pulumi's `helm.v3.Chart` applies all of these at once.
    printed_without_tests: Objects,
}

fn objects<'a>(documents: impl IntoIterator<Item = &'a Data>) -> Objects {
    let entry = |object: &Data| {
        let text = |path: &[&str]| object.at(path)?.as_str().map(str::to_owned);
        let name = text(&["metadata", "name"]).filter(|name| name.starts_with("rel"))?;
        Some((format!("{}/{name}", text(&["kind"])?), text(&["apiVersion"])?))
    };
    documents.into_iter().filter_map(entry).collect()
}

/// Helm 3 installs, since a first install with Helm 4 does not always see the kinds of `crds/` in time.
fn trial(plane: &ControlPlane, name: &str, kinds: &str) -> Trial {
    let (sandbox, chart) = (Sandbox::new(), testchart(name));
    let release = ["rel", &chart, "-n", name];
    let reports = ["live", "1.34"].map(|cluster| {
        let flags =
            ["--cluster", cluster, "--helm", "3", "--as", "template,chart-live,chart-v4", "-o", "json"];
        let args = [&["compare", "--fail-on", "none"], &release[..], &flags].concat();
        Report::from_json(&plane.chartproof(&sandbox, &args).exits(0)).unwrap()
    });
    let helm = |words: &[&str]| plane.helm(3, &sandbox, &[words, &release].concat()).exits(0);
    let printed =
        |words| objects(&yaml::read_all(helm(words).as_bytes(), &yaml::Options::default()).unwrap());
    let deploy = || {
        helm(&["upgrade", "--install", "--create-namespace"]);
        let list = plane.kubectl(&["get", kinds, "-n", name, "-o", "json"], "").exits(0);
        let list: Data = serde_json::from_str(&list).unwrap();
        objects(list.get("items").and_then(Data::as_list).unwrap())
    };
    Trial {
        reports,
        installed: deploy(),
        upgraded: deploy(),
        printed: printed(&["template"]),
        printed_without_hooks: printed(&["template", "--no-hooks"]),
        printed_without_tests: printed(&["template", "--skip-tests"]),
    }
}

impl Trial {
    /// Checks that `applied` differs from the real install by just `expected`, and that the reports
    /// on the live cluster and on its mock say so of `side`, each with a confirmed cause.
    #[track_caller]
    fn confirms(&self, side: &str, applied: &Objects, expected: &[(FindingKind, &str)]) {
        let truth = self.installed.keys().chain(applied.keys()).filter_map(|object| {
            let kind = match (self.installed.get(object), applied.get(object)) {
                (_, None) => FindingKind::Missing,
                (None, _) => FindingKind::Extra,
                (installed, applied) if installed != applied => FindingKind::Changed,
                _ => return None,
            };
            Some((kind, object.clone()))
        });
        let truth: Verdicts = truth.collect();
        assert_eq!(truth, expected.iter().map(|&(kind, object)| (kind, object.to_owned())).collect());
        for report in &self.reports {
            assert_eq!(verdicts(report, side), truth, "{report}");
        }
    }
}

/// `unserved` is left out: it compares a side with the cluster, and not with the install.
fn verdicts(report: &Report, side: &str) -> Verdicts {
    let findings = report.findings.iter().filter(|it| it.side == side && it.kind != FindingKind::Unserved);
    let verdicts = findings.map(|finding| {
        assert!(finding.causes.iter().any(|cause| cause.confirmed), "{report}");
        let resource = finding.resource.as_ref().unwrap();
        (finding.kind, format!("{}/{}", resource.kind, resource.name))
    });
    verdicts.collect()
}

/// One server serves all the charts, since starting it takes longer than they do.
#[test]
fn a_real_install_confirms_the_verdicts() {
    use FindingKind::{Changed, Extra, Missing};
    let plane = ControlPlane::start("1.34");

    let ingress = trial(&plane, "lost-ingress", "ingresses,deployments,services");
    ingress.confirms("template", &ingress.printed, &[(Missing, "Ingress/rel-shop")]);

    let extra = trial(&plane, "extra-object", "configmaps");
    extra.confirms("template", &extra.printed, &[(Extra, "ConfigMap/rel-legacy")]);

    let lost = trial(&plane, "lost-builtin-kind", "poddisruptionbudgets");
    lost.confirms("template", &lost.printed, &[(Missing, "PodDisruptionBudget/rel")]);

    let moved = trial(&plane, "changed-api-version", "poddisruptionbudgets");
    moved.confirms("template", &moved.printed, &[(Changed, "PodDisruptionBudget/rel")]);
    let finding = moved.reports[0].findings.iter().find(|finding| finding.kind == Changed).unwrap();
    let versions = [&finding.changes[0].expected, &finding.changes[0].actual];
    let truth = [&moved.installed, &moved.printed].map(|objects| Some(&*objects["PodDisruptionBudget/rel"]));
    assert_eq!(versions.map(|version| version.as_ref()?.as_str()), truth);

    let hooks = trial(&plane, "hooks", "configmaps");
    let too_early = [(Extra, "ConfigMap/rel-delete"), (Extra, "ConfigMap/rel-upgrade")];
    hooks.confirms("chart-live", &hooks.printed_without_tests, &too_early);
    assert_eq!(verdicts(&hooks.reports[0], "template"), Verdicts::new());
    // A hook that is dropped is missed as soon as any deploy would have run it.
    let hooks = Trial { installed: hooks.upgraded.clone(), ..hooks };
    let dropped = [(Missing, "ConfigMap/rel-install"), (Missing, "ConfigMap/rel-upgrade")];
    hooks.confirms("chart-v4", &hooks.printed_without_hooks, &dropped);

    let crds = trial(&plane, "own-crds", "widgets");
    crds.confirms("template", &crds.printed, &[(Missing, "Widget/rel")]);
}
