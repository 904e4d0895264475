//! Each verdict on an install or an upgrade, beside what real Helm then does on a real API server.

use crate::control_plane::ControlPlane;
use crate::hazards::{self, Case, settings, verdicts};
use crate::run::{Ran, Sandbox};

/// One namespace, with a release `r` under one Helm.
struct Place<'a> {
    plane: &'a ControlPlane,
    sandbox: Sandbox,
    helm: u8,
    namespace: String,
}

impl<'a> Place<'a> {
    fn new(plane: &'a ControlPlane, case: &Case, helm: u8) -> Self {
        let namespace = format!("{}{helm}", case.name);
        plane.kubectl(&["create", "namespace", &namespace], "").exits(0);
        Place { plane, sandbox: case.sandbox(helm), helm, namespace }
    }

    fn words<'b>(&'b self, line: &'b str) -> Vec<&'b str> {
        line.split_whitespace().chain(["-n", &self.namespace]).collect()
    }

    fn helm(&self, line: &str) -> Ran {
        self.plane.helm(self.helm, &self.sandbox, &self.words(line))
    }

    fn kubectl(&self, line: &str) -> Ran {
        self.plane.kubectl(&self.words(line), "")
    }

    fn ours(&self, line: &str) -> String {
        let line = format!("{line} --helm {} -o json --fail-on none", self.helm);
        self.plane.chartproof(&self.sandbox, &self.words(&line)).exits(0)
    }
}

fn fails(findings: &[impl AsRef<str>]) -> bool {
    findings
        .iter()
        .any(|it| ["rejected", "blocked", "unserved"].iter().any(|kind| it.as_ref().starts_with(kind)))
}

#[test]
fn real_helm_fails_and_deletes_just_where_we_say() {
    let plane = ControlPlane::start("1.34");
    let under = |helm| {
        let mut wrong: Vec<_> =
            hazards::installs().iter().filter_map(|case| install(&plane, case, helm)).collect();
        wrong.extend(hazards::upgrades().iter().filter_map(|case| upgrade(&plane, case, helm)));
        an_object_of_someone_else(&plane, helm);
        stored_values(&plane, helm);
        wrong
    };
    let wrong = std::thread::scope(|scope| {
        [3, 4].map(|helm| scope.spawn(move || under(helm))).map(|it| it.join().unwrap())
    });
    assert!(wrong.concat().is_empty(), "{}", wrong.concat().join("\n"));
}

fn install(plane: &ControlPlane, case: &Case, helm: u8) -> Option<String> {
    let place = Place::new(plane, case, helm);
    let (ours, real) = (verdicts(&place.ours("validate r new --cluster live")), place.helm("install r new"));
    let is_right = ours == case.expected(helm) && fails(&ours) == (real.code != 0);
    (!is_right).then(|| format!("{}: we say {ours:?}, and Helm says {}", place.namespace, real.err))
}

fn upgrade(plane: &ControlPlane, case: &Case, helm: u8) -> Option<String> {
    let (place, expected) = (Place::new(plane, case, helm), case.expected(helm));
    place.helm("install r old").exits(0);
    let (drift, real) = (verdicts(&place.ours("drift r new")), place.helm("upgrade r new"));
    let without_place = |finding: &str| finding.split(' ').take(2).collect::<Vec<_>>().join(" ");
    // A claim keeps its finalizer here, since no controller runs, and a StatefulSet's claims are never made.
    let is_deleted = |finding: &&str| {
        let object = finding
            .split(' ')
            .nth(1)
            .unwrap()
            .replace("widgets", &format!("widgets.{}{helm}.example.com", case.name));
        let live = place.kubectl(&format!("get {object} -o jsonpath={{.metadata.deletionTimestamp}}"));
        live.code != 0 || !live.out.is_empty()
    };
    let is_right = fails(expected) == (real.code != 0)
        && expected.iter().copied().filter(|it| it.starts_with("data-loss")).all(|it| is_deleted(&it))
        && drift.iter().map(|it| without_place(it)).eq(expected.iter().map(|it| without_place(it)));
    (!is_right).then(|| format!("{}: drift says {drift:?}, and Helm says {}", place.namespace, real.err))
}

fn an_object_of_someone_else(plane: &ControlPlane, helm: u8) {
    let rest = ("templates/b.yaml", settings("rest", ""));
    let new = vec![rest.clone(), ("templates/a.yaml", settings("relay", ""))];
    let place =
        Place::new(plane, &Case { name: "taken", old: vec![rest], new, findings: Default::default() }, helm);
    place.kubectl("create configmap relay").exits(0);
    assert_eq!(verdicts(&place.ours("validate r new --cluster live")), ["rejected ConfigMap/relay a.yaml:3"]);
    place.helm("install r new").fails(1, "cannot be imported");
    place.helm("install r old").exits(0);
    for command in ["drift r new", "diff old new --name r --cluster live"] {
        assert_eq!(verdicts(&place.ours(command)), ["blocked ConfigMap/relay a.yaml:3"], "{command}");
    }
    place.helm("upgrade r new").fails(1, "cannot be imported");
    assert_eq!(verdicts(&place.ours("drift r new --take-ownership")), [""; 0]);
    place.helm("upgrade r new --take-ownership").exits(0);
}

fn stored_values(plane: &ControlPlane, helm: u8) {
    let data = "tier: '{{ .Values.tier }}', zone: '{{ .Values.zone }}', size: '{{ .Values.size }}', more: '{{ .Values.more }}'";
    let chart = |zone| {
        vec![
            ("templates/a.yaml", settings("a", data)),
            ("values.yaml", format!("tier: free\nzone: {zone}\nsize: 1\n")),
        ]
    };
    let case = Case { name: "values", old: chart("a"), new: chart("b"), findings: Default::default() };
    let place = Place::new(plane, &case, helm);
    let live = || {
        serde_json::from_str::<serde_json::Value>(
            &place.kubectl("get configmap a -o jsonpath={.data}").exits(0),
        )
        .unwrap()
    };
    for flags in [
        "",
        "--set more=x",
        "--reset-values",
        "--reuse-values --set more=x",
        "--reset-then-reuse-values --set more=x",
    ] {
        place.helm("upgrade --install r old --set tier=gold,size=2000000").exits(0);
        let (mut foretold, report) = (live(), place.ours(&format!("drift r new {flags}")));
        let report: serde_json::Value = serde_json::from_str(&report).unwrap();
        for change in report["findings"][0]["changes"].as_array().into_iter().flatten() {
            foretold[change["path"].as_str().unwrap().trim_start_matches("data.")] =
                change["expected"].clone();
        }
        place.helm(&format!("upgrade r new {flags}")).exits(0);
        assert_eq!(foretold, live(), "{flags} under Helm {helm}");
    }
}
