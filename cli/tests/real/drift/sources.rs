//! What is desired may be a stored release, a new render or a file; and not all of it may be readable.

use serde_json::{Value, json};

use super::edits::object;
use super::{drift, items, lines, text, words};
use crate::control_plane::{ControlPlane, GUEST_TOKEN};
use crate::run::{Ran, Sandbox};

const GENERATED: &str = "apiVersion: v1\nkind: Secret\nmetadata: {name: generated}\n\
    stringData: {password: {{ randAlphaNum 16 | quote }}, url: 'db://me:{{ randAlphaNum 16 }}@host'}\n";

fn kubectl(plane: &ControlPlane, line: &str) -> String {
    plane.kubectl(&words(line), "").exits(0)
}

fn topics(report: &Value) -> Vec<&str> {
    items(&report["notes"]).iter().map(|note| text(&note["topic"])).collect()
}

pub fn a_new_render(plane: &ControlPlane) {
    let settings =
        "apiVersion: v1\nkind: ConfigMap\nmetadata: {name: settings}\ndata: {{ toJson .Values.data }}\n";
    let widget = "apiVersion: example.com/v1\nkind: Widget\nmetadata: {name: widget}\nspec: {size: {{ .Values.size }}}\n";
    let sandbox = Sandbox::with_chart(&[
        ("values.yaml", "{data: {a: x, b: x}, size: 1, more: old}"),
        ("templates/settings.yaml", settings),
        ("templates/widget.yaml", widget),
        ("templates/generated.yaml", GENERATED),
        ("templates/more.yaml", &object("ConfigMap", "{{ .Values.more }}")),
    ]);
    for major in [3, 4] {
        let (at, values) =
            (format!("-n render{major}"), "--set data.a=y,data.b=null,data.c=z,size=2,more=new");
        plane.helm(major, &sandbox, &words(&format!("install shop demo {at} --create-namespace"))).exits(0);
        drift(plane, &sandbox, &format!("shop demo {at}"), 0);
        let expected = [
            "new missing",
            "old extra",
            "widget spec.size helm revert",
            "settings data.a helm revert",
            "settings data.c - revert",
            "settings data.b helm revert",
        ];
        assert_eq!(lines(&drift(plane, &sandbox, &format!("shop demo {at} {values}"), 1)), expected);
        plane.helm(major, &sandbox, &words(&format!("upgrade shop demo {at} {values}"))).exits(0);
        drift(plane, &sandbox, &format!("shop demo {at} {values}"), 0);

        // Helm's record tells which generated value was deployed.
        kubectl(plane, &format!(r#"patch secret generated {at} -p {{"stringData":{{"password":"other"}}}}"#));
        let found = lines(&drift(plane, &sandbox, &format!("shop demo {at} {values}"), 1));
        assert_eq!(found, ["generated data.password kubectl-patch revert"]);
    }
}

pub fn no_stored_release(plane: &ControlPlane) {
    let sandbox = Sandbox::with_chart(&[
        ("templates/shop.yaml", &object("Deployment", "shop")),
        ("templates/generated.yaml", GENERATED),
    ]);
    let manifest = plane.helm(4, &sandbox, &words("template shop demo")).exits(0);
    kubectl(plane, "create namespace bare");
    plane.kubectl(&words("apply --server-side -n bare -f -"), &manifest).exits(0);
    plane
        .chartproof(&sandbox, &words("drift shop -n bare"))
        .fails(2, "Helm stores no release named \"shop\"");
    for mode in ["chart", "argocd"] {
        drift(plane, &sandbox, &format!("shop demo -n bare --as {mode}"), 0);
    }
    let annotations =
        json!({"spec": {"template": {"metadata": {"annotations": {"level": "debug", "extra": "x"}}}}});
    kubectl(plane, &format!("patch deploy shop -n bare -p {annotations}"));
    kubectl(plane, "set image deploy/shop -n bare app=shop:2");
    kubectl(plane, r#"patch secret generated -n bare -p {"stringData":{"url":"db://me:x@elsewhere"}}"#);
    let expected = [
        "shop spec.template.metadata.annotations.level kubectl-patch conflict",
        "shop spec.template.metadata.annotations.extra kubectl-patch keep",
        "shop spec.template.spec.containers[name=app].image kubectl-set conflict",
        "generated data.url kubectl-patch revert",
    ];
    assert_eq!(lines(&drift(plane, &sandbox, "shop demo -n bare --as chart", 1)), expected);

    // Without managers, the table of defaults has to tell the server's fields from the added one.
    kubectl(plane, r#"patch deploy shop -n bare --type=merge -p {"metadata":{"managedFields":[{}]}}"#);
    let report = drift(plane, &sandbox, "shop demo -n bare --as chart --ignore Secret", 1);
    assert_eq!((lines(&report).len(), topics(&report)), (3, vec!["no-managed-fields"]), "{report}");
}

pub fn a_file_of_crds(plane: &ControlPlane) {
    let definition = include_str!("widgets.yaml").replace("grey", "red");
    let sandbox = Sandbox::with_chart(&[("crds/widgets.yaml", &definition)]);
    let path = "spec.versions[name=v1].schema.openAPIV3Schema.properties.spec.properties.colour.default";
    let found = lines(&drift(plane, &sandbox, "shop demo --as argocd", 1));
    assert_eq!(found, [format!("widgets.example.com {path} kubectl-create revert")]);
}

pub fn an_autoscaler(plane: &ControlPlane) {
    let sandbox = Sandbox::with_chart(&[("templates/shop.yaml", &object("Deployment", "shop"))]);
    plane.helm(3, &sandbox, &words("install shop demo -n scaled --create-namespace")).exits(0);
    kubectl(plane, "scale deploy/shop -n scaled --replicas=5");
    assert_eq!(lines(&drift(plane, &sandbox, "shop -n scaled", 1)), ["shop spec.replicas kubectl revert"]);
    kubectl(plane, "autoscale deploy/shop -n scaled --max=9");
    assert_eq!(topics(&drift(plane, &sandbox, "shop -n scaled", 0)), ["autoscaled"]);
    kubectl(plane, "scale deploy/shop -n scaled --replicas=0");
    assert_eq!(lines(&drift(plane, &sandbox, "shop -n scaled", 1)), ["shop spec.replicas - revert"]);
    // Nobody holds a zero, and it is no default even where the chart says nothing.
    sandbox.write("silent.yaml", object("Deployment", "shop").replace("  replicas: 2\n", ""));
    let report = drift(plane, &sandbox, "-n scaled --manifest silent.yaml", 1);
    assert_eq!(lines(&report), ["shop spec.replicas - keep"]);

    // Helm 4 applies on the server, and there the chart's number is a conflict.
    plane.helm(4, &sandbox, &words("install shop demo -n contested --create-namespace")).exits(0);
    kubectl(plane, "scale deploy/shop -n contested --replicas=5");
    kubectl(plane, "autoscale deploy/shop -n contested --max=9");
    assert_eq!(lines(&drift(plane, &sandbox, "shop -n contested", 1)), ["shop blocked"]);
    plane.helm(4, &sandbox, &words("upgrade shop demo -n contested")).fails(1, ".spec.replicas");
}

pub fn a_reader_with_few_rights(plane: &ControlPlane) {
    let many: String = (0..20).map(|number| object("ConfigMap", &format!("c{number}"))).collect();
    let sandbox = Sandbox::with_chart(&[("templates/all.yaml", &(many + &object("Service", "shop")))]);
    plane.helm(4, &sandbox, &words("install shop demo -n guarded --create-namespace")).exits(0);
    let as_guest = format!("shop -n guarded --kube-token {GUEST_TOKEN}");
    plane.chartproof(&sandbox, &words(&format!("drift {as_guest}"))).fails(2, "403 Forbidden");

    // Losing Helm's label hides an object from the list, and it must be found all the same.
    kubectl(plane, "label configmap c7 -n guarded app.kubernetes.io/managed-by- more=x");
    let changed = "c7 metadata.labels.more kubectl-label keep";
    assert_eq!(lines(&drift(plane, &sandbox, "shop -n guarded", 1)), [changed]);
    for (role, rights) in
        [("a", "--verb=get,list --resource=secrets"), ("b", "--verb=get --resource=configmaps")]
    {
        kubectl(plane, &format!("create role {role} -n guarded {rights}"));
        kubectl(plane, &format!("create rolebinding {role} -n guarded --role={role} --user=guest"));
    }
    // The server takes a moment to heed a new binding.
    let may_read = || plane.kubectl(&words("auth can-i get configmaps -n guarded --as=guest"), "").code == 0;
    assert!((0..100).any(|_| may_read()));
    assert_eq!(lines(&drift(plane, &sandbox, &as_guest, 2)), [changed, "shop unchecked"]);
}

/// Runs last, and finds the releases of the others.
pub fn every_release(plane: &ControlPlane) {
    let sandbox = Sandbox::with_chart(&[("templates/all.yaml", &object("ConfigMap", "gone"))]);
    plane.helm(4, &sandbox, &words("install gone demo")).exits(0);
    plane.helm(4, &sandbox, &words("uninstall gone --keep-history")).exits(0);
    let all = plane.chartproof(&sandbox, &words("drift -A")).exits(1);
    let is_told = |words: &str| all.contains(words);
    assert!(["helm3/shop", "helm4/shop", "guarded/shop", "7 checks"].into_iter().all(is_told), "{all}");
    // Helm 4 failed on its conflicts, and what it left is still compared with the last good revision.
    assert!(is_told("revision 2 is failed"), "{all}");

    let request = |params: Value| json!({"id": 1, "method": "drift", "params": params}).to_string();
    let serve = |params: Value| -> Value {
        let mut command = sandbox.command(&["serve"]);
        let ran = Ran::of(command.env("KUBECONFIG", plane.kubeconfig()), request(params).as_bytes());
        serde_json::from_str::<Value>(&ran.exits(0)).unwrap()["result"].take()
    };
    let stored = json!({"name": "shop", "namespace": "guarded"});
    assert_eq!(serve(stored), drift(plane, &sandbox, "shop -n guarded", 1));
    assert_eq!(
        serve(json!({"name": "shop", "namespace": "guarded", "ignoreManagers": "kubectl-label"}))["ignored"],
        1
    );
    assert_eq!(lines(&serve(json!({"name": "gone", "chart": "./demo", "as": "argocd"}))), ["gone missing"]);
    assert_eq!(lines(&serve(json!({"manifest": object("Service", "absent")}))), ["absent missing"]);
    assert_eq!(serve(json!({"allNamespaces": true})), drift(plane, &sandbox, "-A", 1));
}
