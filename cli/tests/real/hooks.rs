//! Our verdict on the order of hooks, beside what real Helm and Kubernetes' own controllers then do.

use std::process::Stdio;
use std::time::{Duration, Instant};

use serde_json::Value;

use crate::control_plane::ControlPlane;
use crate::hazards::object;
use crate::programs;
use crate::run::Sandbox;

/// A workload named `m` needs the ServiceAccount of each case.
struct Case {
    name: &'static str,
    /// What is installed first, if the case is an upgrade.
    old: Option<String>,
    new: String,
    is_stuck: bool,
}

fn hook(name: &str, events: &str, weight: i32, policy: &str) -> String {
    format!(
        "{name}, annotations: {{helm.sh/hook: '{events}', helm.sh/hook-weight: '{weight}', helm.sh/hook-delete-policy: {policy}}}"
    )
}

fn account(metadata: &str) -> String {
    object("v1", "ServiceAccount", metadata, "---")
}

fn pods(account: &str, restart: &str) -> String {
    let spec = format!(
        "serviceAccountName: {account}, restartPolicy: {restart}, containers: [{{name: a, image: a}}]"
    );
    format!("template: {{metadata: {{labels: {{app: m}}}}, spec: {{{spec}}}}}")
}

fn job(events: &str, account: &str) -> String {
    let metadata = hook("m", events, 0, "before-hook-creation");
    object("batch/v1", "Job", &metadata, &format!("spec: {{{}}}", pods(account, "Never")))
}

fn deployment(account: &str) -> String {
    let spec = format!("spec: {{selector: {{matchLabels: {{app: m}}}}, {}}}", pods(account, "Always"));
    object("apps/v1", "Deployment", "m", &spec)
}

fn cases() -> Vec<Case> {
    let install = |name, new, is_stuck| Case { name, old: None, new, is_stuck };
    let upgrade = |name, old, new, is_stuck| Case { name, old: Some(old), new, is_stuck };
    let early = |name, weight| account(&hook(name, "pre-install", weight, "before-hook-creation"));
    let brief = account(&hook("a", "pre-install", -1, "hook-succeeded"));
    vec![
        install("plain-account", account("a") + &job("pre-install", "a"), true),
        install("after-the-install", account("a") + &job("post-install", "a"), false),
        install("lower-weight", early("z", -1) + &job("pre-install", "z"), false),
        install("higher-weight", early("a", 1) + &job("pre-install", "a"), true),
        install("earlier-name", early("a", 0) + &job("pre-install", "a"), false),
        install("later-name", early("z", 0) + &job("pre-install", "z"), true),
        install("same-name", early("m", 0) + &job("pre-install", "m"), false),
        install("deleted-after-event", brief.clone() + &job("pre-install", "a"), false),
        install("deleted-before-post", brief.clone() + &job("post-install", "a"), true),
        install("deleted-before-pods", brief + &deployment("a"), true),
        install(
            "made-again-for-post",
            account(&hook("a", "pre-install,post-install", -1, "hook-succeeded")) + &job("post-install", "a"),
            false,
        ),
        install("stays-for-pods", early("a", 0) + &deployment("a"), false),
        install(
            "other-event",
            account(&hook("a", "pre-upgrade", 0, "before-hook-creation")) + &deployment("a"),
            true,
        ),
        upgrade("old-account", account("a"), account("a") + &job("pre-install,pre-upgrade", "a"), false),
        upgrade("new-account", account("a"), account("b") + &job("pre-upgrade", "b"), true),
    ]
}

#[test]
fn a_pod_is_created_just_where_we_say_that_nothing_is_stuck() {
    let plane = ControlPlane::with_controllers("1.34");
    let under = |helm| cases().iter().filter_map(|case| wrong(&plane, case, helm)).collect::<Vec<_>>();
    let wrong = std::thread::scope(|scope| {
        [3, 4].map(|helm| scope.spawn(move || under(helm))).map(|it| it.join().unwrap())
    });
    assert!(wrong.concat().is_empty(), "{}", wrong.concat().join("\n"));
    a_hook_may_create_what_the_server_lets_its_role_create(&plane);
    an_account_that_the_cluster_lacks(&plane);
}

fn a_hook_may_create_what_the_server_lets_its_role_create(plane: &ControlPlane) {
    let rbac = "rbac.authorization.k8s.io";
    let binding = |kind: &str, name: &str, role: (&str, &str), account: &str| {
        let grant = format!(
            "roleRef: {{apiGroup: {rbac}, kind: {}, name: {}}}\n\
             subjects: [{{kind: ServiceAccount, name: {account}, namespace: default}}]\n---",
            role.0, role.1
        );
        object(&format!("{rbac}/v1"), kind, name, &grant)
    };
    let needs = [
        ("serviceaccounts", deployment("absent")),
        ("priorityclasses", deployment("default, priorityClassName: absent")),
        ("roles", binding("RoleBinding", "reader", ("Role", "absent"), "default")),
    ];
    for role in ["cluster-admin", "admin", "edit", "view"] {
        let name = format!("maker-{role}");
        let grant = binding("ClusterRoleBinding", &name, ("ClusterRole", role), &name);
        plane.kubectl(&["create", "--filename", "-"], &grant).exits(0);
        let user = format!("--as=system:serviceaccount:default:{name}");
        let maker = account(&name) + &grant.replacen(&name, "maker", 1) + &job("post-install", &name);
        for (resource, need) in &needs {
            let may_create = plane.kubectl(&["auth", "can-i", "create", resource, &user], "").code == 0;
            let sandbox =
                Sandbox::with_chart(&[("templates/need.yaml", need), ("templates/maker.yaml", &maker)]);
            let validate = ["validate", "r", "demo", "--cluster", "live"];
            let report = plane.chartproof(&sandbox, &validate).exits(i32::from(!may_create));
            assert_eq!(report.contains("absent is not in the cluster"), !may_create, "{role}: {report}");
        }
    }
}

fn an_account_that_the_cluster_lacks(plane: &ControlPlane) {
    let template =
        format!("{{{{- if .Values.account.create }}}}\n{}{{{{- end }}}}\n{}", account("a"), deployment("a"));
    let values = "account:\n  create: false\n";
    let sandbox = Sandbox::with_chart(&[("templates/all.yaml", &template), ("values.yaml", values)]);
    let validate = || plane.chartproof(&sandbox, &["validate", "r", "demo", "--cluster", "live"]);
    let report = validate().exits(1);
    for words in ["ServiceAccount default/a is not in the cluster", "account.create=true", "values.yaml:2"] {
        assert!(report.contains(words), "{report}");
    }
    // A hook that may create accounts need not be told their names.
    let rules = "rules: [{apiGroups: [''], resources: [serviceaccounts], verbs: [create]}]\n---";
    let role = object("rbac.authorization.k8s.io/v1", "Role", "maker", rules);
    sandbox.write("demo/templates/maker.yaml", role + &job("pre-install", "default"));
    assert!(validate().exits(1).contains("is not in the cluster"), "the role is not the Job's yet");
    let grant = "roleRef: {apiGroup: rbac.authorization.k8s.io, kind: Role, name: maker}\n\
                 subjects: [{kind: ServiceAccount, name: default}]";
    let binding = object("rbac.authorization.k8s.io/v1", "RoleBinding", "maker", grant);
    sandbox.write("demo/templates/binding.yaml", binding);
    assert!(validate().exits(0).contains("beforehand"));
    plane.kubectl(&["create", "serviceaccount", "a"], "").exits(0);
    assert!(!validate().exits(0).contains("beforehand"));
}

fn wrong(plane: &ControlPlane, case: &Case, helm: u8) -> Option<String> {
    let namespace = format!("{}{helm}", case.name);
    plane.kubectl(&["create", "namespace", &namespace], "").exits(0);
    let sandbox = Sandbox::new();
    for (side, template) in [("old", case.old.as_ref()), ("new", Some(&case.new))] {
        sandbox.write(&format!("{side}/Chart.yaml"), "apiVersion: v2\nname: app\nversion: 1.0.0\n");
        sandbox.write(&format!("{side}/templates/all.yaml"), template.map_or("", String::as_str));
    }
    let check = if case.old.is_some() { "diff old new --name r" } else { "validate r new" };
    let check = format!("{check} -n {namespace} --cluster 1.34 --helm {helm} -o json --fail-on none");
    let report: Value =
        serde_json::from_str(&sandbox.run(&check.split(' ').collect::<Vec<_>>()).exits(0)).unwrap();
    let is_reported = report["findings"].as_array().unwrap().iter().any(|it| it["type"] == "stuck");

    if case.old.is_some() {
        plane.helm(helm, &sandbox, &["install", "r", "old", "-n", &namespace]).exits(0);
    }
    // No kubelet runs, so Helm would wait for any Job until its time is up.
    let mut command =
        programs::command(programs::helm(helm), &sandbox, &["upgrade", "-i", "r", "new", "-n", &namespace]);
    command.env("KUBECONFIG", plane.kubeconfig()).stdout(Stdio::null()).stderr(Stdio::null());
    let mut deploy = command.spawn().unwrap();
    let is_stuck = is_refused_its_pod(plane, &namespace);
    deploy.kill().and_then(|()| deploy.wait()).unwrap();
    let is_right = is_stuck == Some(case.is_stuck) && is_reported == case.is_stuck;
    (!is_right).then(|| format!("{namespace}: the pod is refused: {is_stuck:?}; we say stuck: {is_reported}"))
}

/// Waits until the controller has created a pod, or has failed to for lack of the account.
fn is_refused_its_pod(plane: &ControlPlane, namespace: &str) -> Option<bool> {
    let started = Instant::now();
    while started.elapsed() < Duration::from_secs(60) {
        let events = plane
            .kubectl(&["get", "events", "-n", namespace, "-o", "jsonpath={.items[*].message}"], "")
            .exits(0);
        if events.contains("Created pod") {
            return Some(false);
        }
        if events.contains("error looking up service account") {
            return Some(true);
        }
        std::thread::sleep(Duration::from_millis(300));
    }
    None
}
