//! One object for each way of changing it by hand. A real upgrade then judges the predictions.

use serde_json::{Value, json};

use super::{drift, items, text, words};
use crate::control_plane::ControlPlane;
use crate::run::{Ran, Sandbox};

/// The object's name and kind, then a JSON patch's operation, pointer and value, then the path to report.
/// `POD` and `APP` stand for the pod template and its container.
const EDITS: &str = r#"
edited-annotation | Deployment | replace POD/metadata/annotations/level "debug" | POD.metadata.annotations.level
added-annotation  | Deployment | add POD/metadata/annotations/extra "x" | POD.metadata.annotations.extra
removed-label     | Deployment | remove /metadata/labels/tier | metadata.labels.tier
removed-blank     | Deployment | remove /metadata/labels/blank | metadata.labels.blank
changed-image     | Deployment | replace APP/image "shop:2" | APP.image
scaled            | Deployment | replace /spec/replicas 0 | spec.replicas
edited-default    | Deployment | replace POD/spec/terminationGracePeriodSeconds 5 | POD.spec.terminationGracePeriodSeconds
edited-surge      | Deployment | replace /spec/strategy/rollingUpdate/maxSurge 0 | spec.strategy.rollingUpdate.maxSurge
edited-zero       | Deployment | add /spec/paused true | spec.paused
removed-false     | Deployment | remove POD/spec/automountServiceAccountToken | POD.spec.automountServiceAccountToken
edited-quantity   | Deployment | replace APP/resources/limits/cpu "1001m" | APP.resources.limits.cpu
added-variable    | Deployment | add APP/env/2 {"name":"C","value":"c"} | APP.env[name=C]
removed-variable  | Deployment | remove APP/env/1 | APP.env[name=B]
added-argument    | Deployment | add APP/args/2 "--c" | APP.args[2]
removed-argument  | Deployment | remove APP/args/1 | APP.args[1]
added-command     | Deployment | add APP/command ["sleep"] | APP.command
added-container   | Deployment | add POD/spec/containers/1 {"name":"spy","image":"spy"} | POD.spec.containers[name=spy]
added-privilege   | Deployment | add APP/securityContext {"runAsUser":0} | APP.securityContext.runAsUser
added-toleration  | Deployment | add POD/spec/tolerations [{"operator":"Exists"}] | POD.spec.tolerations
added-selector    | Deployment | add POD/spec/nodeSelector/os "linux" | POD.spec.nodeSelector.os
removed-selector  | Deployment | remove POD/spec/nodeSelector/zone | POD.spec.nodeSelector.zone
over-null-map     | DaemonSet  | add POD/metadata/annotations {"extra":"x"} | POD.metadata.annotations.extra
over-null-list    | DaemonSet  | add POD/spec/tolerations [{"operator":"Exists"}] | POD.spec.tolerations
added-port        | Service    | add /spec/ports/1 {"name":"more","port":81} | spec.ports[port=81]
renumbered-port   | Service    | replace /spec/ports/0/port 81 | spec.ports[port=80] spec.ports[port=81]
edited-token      | Secret     | replace /data/token "dmFsdWUtYnktaGFuZA==" | data.token
edited-password   | Secret     | replace /data/password "dmFsdWUtYnktaGFuZA==" | data.password
added-secret      | Secret     | add /data/more "dmFsdWUtYnktaGFuZA==" | data.more
removed-empty     | ConfigMap  | remove /data/empty | data.empty
edited-rule       | NetworkPolicy | replace /spec/ingress/0/ports/0/port 81 | spec.ingress[0].ports[port=80] spec.ingress[0].ports[port=81]
removed-peer      | NetworkPolicy | remove /spec/ingress/0/from/0/namespaceSelector | spec.ingress[0].from[0].namespaceSelector
edited-widget     | Widget     | replace /spec/size 4 | spec.size
added-to-widget   | Widget     | add /spec/note "x" | spec.note
removed-of-widget | Widget     | remove /spec/enabled | spec.enabled
added-part        | Widget     | add /spec/parts/2 "c" | spec.parts[2]
"#;

const KINDS: &str = "deploy,daemonset,service,secret,configmap,networkpolicy,widget";

struct Edit {
    name: &'static str,
    kind: &'static str,
    operation: String,
    pointer: String,
    value: Value,
    paths: Vec<String>,
}

fn edits() -> Vec<Edit> {
    let read = |row: &'static str| {
        let [name, kind, patch, paths] = row.split('|').map(str::trim).collect::<Vec<_>>()[..] else {
            panic!("{row}")
        };
        let patch = patch.replace("APP", "POD/spec/containers/0").replace("POD", "/spec/template");
        let paths = paths.replace("APP", "POD.spec.containers[name=app]").replace("POD", "spec.template");
        let patch = words(&patch);
        let value = patch.get(2).map_or(Value::Null, |value| serde_json::from_str(value).unwrap());
        let paths = paths.split(' ').map(Into::into).collect();
        Edit { name, kind, operation: patch[0].into(), pointer: patch[1].into(), value, paths }
    };
    EDITS.trim().lines().map(read).collect()
}

pub fn object(kind: &str, name: &str) -> String {
    let mut documents = include_str!("objects.yaml").split("---\n");
    let document = documents.find(|document| document.contains(&format!("\nkind: {kind}\n"))).unwrap();
    format!("---\n{}", document.replace("NAME", name))
}

fn manifest() -> String {
    edits().iter().map(|edit| object(edit.kind, edit.name)).collect::<String>()
        + &object("Service", "deleted")
}

pub fn under_helm(plane: &ControlPlane, major: u8) {
    let (sandbox, namespace) =
        (Sandbox::with_chart(&[("templates/all.yaml", &manifest())]), format!("helm{major}"));
    let deploy = format!("upgrade --install shop demo -n {namespace} --create-namespace");
    check(plane, &sandbox, &namespace, "shop", &|| plane.helm(major, &sandbox, &words(&deploy)));
}

pub fn under_kubectl(plane: &ControlPlane, flag: &str) {
    let (sandbox, namespace) = (Sandbox::new(), flag.trim_start_matches('-').replace('=', "-"));
    sandbox.write("all.yaml", manifest());
    plane.kubectl(&["create", "namespace", &namespace], "").exits(0);
    let deploy = || plane.kubectl(&["apply", flag, "-n", &namespace, "-f", "-"], &manifest());
    check(plane, &sandbox, &namespace, "shop --manifest all.yaml", &deploy);
}

fn check(plane: &ControlPlane, sandbox: &Sandbox, namespace: &str, args: &str, deploy: &dyn Fn() -> Ran) {
    let kubectl = |args: &[&str]| plane.kubectl(&[args, &["-n", namespace]].concat(), "").exits(0);
    let objects = || serde_json::from_str::<Value>(&kubectl(&["get", KINDS, "-o", "json"])).unwrap();
    let (args, edits) = (format!("{args} -n {namespace}"), edits());
    deploy().exits(0);
    let fresh = drift(plane, sandbox, &args, 0);
    assert_eq!(items(&fresh["notes"]), [Value::Null; 0], "{namespace}");
    assert_eq!(fresh["sides"][1]["objects"], edits.len() + 1, "{namespace}");

    let deployed = objects();
    for Edit { name, kind, operation, pointer, value, .. } in &edits {
        let patch = json!([{"op": operation, "path": pointer, "value": value}]);
        kubectl(&["patch", kind, name, "--type=json", "-p", &patch.to_string()]);
    }
    kubectl(&["delete", "service", "deleted"]);
    let (edited, report) = (objects(), drift(plane, sandbox, &args, 1));
    check_formats(plane, sandbox, &args);
    let upgrade = deploy();
    let upgraded = objects();

    let about = |name: &str| items(&report["findings"]).iter().find(|it| it["resource"]["name"] == name);
    let find = |list: &Value, name: &str| {
        items(&list["items"]).iter().find(|it| it["metadata"]["name"] == name).cloned()
    };
    assert_eq!(about("deleted").unwrap()["type"], "missing");
    assert!(find(&upgraded, "deleted").is_some(), "{namespace}: the deleted Service is not created again");
    let (mut faults, mut conflicts) = (Vec::new(), 0);
    for Edit { name, operation, pointer, paths, .. } in &edits {
        let changes = about(name).map_or(&[][..], |finding| items(&finding["changes"]));
        if !changes.iter().map(|change| text(&change["path"])).eq(paths) {
            faults.push(format!("{name}: {changes:?}"));
            continue;
        }
        let last = &changes[changes.len() - 1];
        if operation != "remove"
            && (last["manager"] != "kubectl-patch" || !text(&last["time"]).ends_with('Z'))
        {
            faults.push(format!("{name}: the author of {last}"));
        }
        let [was, edit, is] =
            [&deployed, &edited, &upgraded].map(|list| find(list, name).unwrap().pointer(pointer).cloned());
        assert_ne!(was, edit, "{name}");
        // kubectl names no object in a conflict, so there a field that stays is put down to the prediction.
        let is_named = [format!("/{name} "), format!("\"{name}\"")].iter().any(|it| upgrade.err.contains(it));
        let is_unnamed = namespace == "server-side-true" && changes[0]["prediction"] == "conflict";
        let outcome = match () {
            () if is == was => "revert",
            () if is != edit => "something else",
            () if is_named || is_unnamed => "conflict",
            () => "keep",
        };
        conflicts += usize::from(outcome == "conflict" && !is_named);
        if changes[0]["prediction"] != outcome {
            faults.push(format!("{name}: foretold {}, but it was {outcome}", changes[0]["prediction"]));
        }
    }
    assert!(faults.is_empty(), "{namespace}:\n{}", faults.join("\n"));
    if namespace == "server-side-true" {
        assert_eq!(upgrade.err.matches("Apply failed with").count(), conflicts, "{}", upgrade.err);
    }
}

fn check_formats(plane: &ControlPlane, sandbox: &Sandbox, args: &str) {
    let run = |more: &str| plane.chartproof(sandbox, &words(&format!("drift {args} {more}"))).exits(1);
    let secrets = ["of-the-chart", "value-by-hand", "dmFsdWUtYnktaGFuZA", "dG9rZW4tb2Yt", "cGFzc3dvcmQtb2Yt"];
    // The formats do not depend on how the objects were deployed.
    let formats = if args.ends_with("helm4") { "text json markdown html junit github" } else { "text" };
    for format in words(formats) {
        let page = run(&format!("-o {format}"));
        let shown = if format == "json" { "\"kubectl-patch\"" } else { "written by kubectl-patch at 2" };
        assert!(page.contains(shown) && page.contains("keep") && page.contains("(secret)"), "{page}");
        assert!(!secrets.iter().any(|secret| page.contains(secret)), "{page}");
    }
    assert!(run("--show-secrets").contains("dmFsdWUtYnktaGFuZA"));
    let rest = run("--ignore-manager kubectl-* --ignore */removed-label:metadata.labels");
    assert!(
        rest.contains("removed-false") && !rest.contains("kubectl-patch") && !rest.contains("tier"),
        "{rest}"
    );
}
