//! The ways to a cluster that take a special machine or kubeconfig, with real Helm as the judge.

use std::io::{BufRead, BufReader, Write};
use std::path::{Path, PathBuf};
use std::process::Stdio;

use serde_json::json;

use super::{CRD, ON_LIVE, ON_SERVER, chart, line};
use crate::chart_server::{ChartServer, Reply, chart as archive};
use crate::control_plane::{ADMIN_TOKEN, ControlPlane, GUEST_TOKEN};
use crate::programs;
use crate::run::{Ran, Sandbox};

/// Only the administrator may do this.
const LOOKUP: &str =
    "  found: {{ (lookup \"v1\" \"Namespace\" \"\" \"default\").metadata.name }} {{ .Release.Namespace }}\n";
/// A name that is not `localhost`, for which no proxy is used, and yet leads to this machine.
const HOST: &str = "api.cluster.test";

fn both() -> [PathBuf; 2] {
    [programs::helm(4), env!("CARGO_BIN_EXE_chartproof").into()]
}

/// Runs a program with mounts of its own, in which [`HOST`] is loopback and the sandbox's `run` is /var/run.
fn on_other_machine(program: &Path, sandbox: &Sandbox, args: &[&str], variables: &[(&str, &str)]) -> Ran {
    sandbox.write("hosts", format!("127.0.0.1 {HOST}\n"));
    sandbox.write("run/.keep", "");
    let script = r#"mount --bind hosts /etc/hosts && mount --bind run /var/run && exec "$0" "$@""#;
    let args =
        [&["--map-root-user", "--mount", "sh", "-c", script, program.to_str().unwrap()], args].concat();
    let mut command = programs::command(programs::find("UNSHARE", &["unshare"]), sandbox, &args);
    Ran::of(command.envs(variables.iter().copied()), b"")
}

#[test]
fn kubernetes_1_34() {
    let plane = ControlPlane::start("1.34");
    a_pod_uses_its_service_account(&plane);
    the_same_requests_take_a_proxy(&plane);
    a_token_file_outranks_a_token(&plane);
    a_plugin_gets_no_input_without_a_terminal(&plane);
    releases_may_be_stored_in_config_maps(&plane);
    one_serve_sees_a_crd_that_is_installed_between_two_requests(&plane);
}

fn a_pod_uses_its_service_account(plane: &ControlPlane) {
    let sandbox = chart(LOOKUP);
    for (name, text) in
        [("token", ADMIN_TOKEN), ("ca.crt", &plane.folder.read("ca.crt")), ("namespace", "web")]
    {
        sandbox.write(&format!("run/secrets/kubernetes.io/serviceaccount/{name}"), text);
    }
    let port = plane.url.rsplit(':').next().unwrap();
    let variables = [("KUBERNETES_SERVICE_HOST", "127.0.0.1"), ("KUBERNETES_SERVICE_PORT", port)];
    let [theirs, ours] = both().map(|it| on_other_machine(&it, &sandbox, &ON_SERVER, &variables).exits(0));
    assert_eq!((line(&ours, "found: "), &ours), ("default web", &theirs));
}

fn the_same_requests_take_a_proxy(plane: &ControlPlane) {
    let (sandbox, proxy, charts) = (chart(LOOKUP), ChartServer::start(), ChartServer::start());
    charts.put("/shop.tgz", Reply::ok(archive("shop", "1.0.0", "")));
    let url = charts.url.replace("127.0.0.1", HOST) + "/shop.tgz";
    let kubeconfig = (plane.kubeconfig_for(&format!("{{token: {ADMIN_TOKEN}}}")).replace("127.0.0.1", HOST))
        .replace("certificate-authority: ca.crt", "insecure-skip-tls-verify: true");
    sandbox.write(".kube/config", &kubeconfig);
    // The proxy refuses all, so a run succeeds exactly if it goes past it.
    let check = |args: &[&str], variables: &[(&str, &str)], is_proxied: bool| {
        for program in both() {
            let ran = on_other_machine(&program, &sandbox, args, variables);
            let seen = (ran.code != 0, !proxy.requests().is_empty());
            assert_eq!(seen, (is_proxied, is_proxied), "{program:?} {args:?} {variables:?}: {}", ran.err);
        }
    };
    let fetch = ["pull", &url];
    for (list, is_proxied) in [
        ("", true),
        ("other.test, <local>,", true),
        (" <local> , CLUSTER.test ,", false),
        (".cluster.test", false),
        ("*.test", false),
        (".api.cluster.test,luster.test,cluster.test:1,127.0.0.0/8", true),
        ("a,*", false),
    ] {
        check(&ON_SERVER, &[("HTTPS_PROXY", &proxy.url), ("NO_PROXY", list)], is_proxied);
        check(&fetch, &[("http_proxy", &proxy.host), ("no_proxy", list)], is_proxied);
    }
    for args in [&ON_SERVER[..], &fetch] {
        check(args, &[("ALL_PROXY", &proxy.url), ("all_proxy", &proxy.url)], false);
    }
    sandbox.write(
        ".kube/config",
        kubeconfig.replace("insecure", &format!("proxy-url: '{}', insecure", proxy.url)),
    );
    check(&ON_SERVER, &[("NO_PROXY", "*")], true);
}

/// The exit codes of Helm and of us, as this user of a kubeconfig.
fn codes_as(plane: &ControlPlane, user: &str) -> [i32; 2] {
    plane.folder.write("other", plane.kubeconfig_for(user));
    let sandbox = chart(LOOKUP);
    both().map(|program| {
        let mut command = programs::command(program, &sandbox, &ON_SERVER);
        Ran::of(command.env("KUBECONFIG", plane.folder.path().join("other")), b"not for the plugin\n").code
    })
}

fn a_token_file_outranks_a_token(plane: &ControlPlane) {
    for (in_file, beside, code) in [
        (ADMIN_TOKEN, GUEST_TOKEN, 0),
        (&format!("{ADMIN_TOKEN}\n"), GUEST_TOKEN, 0),
        (GUEST_TOKEN, ADMIN_TOKEN, 1),
    ] {
        plane.folder.write("token", in_file);
        assert_eq!(codes_as(plane, &format!("{{tokenFile: token, token: {beside}}}")), [code; 2]);
    }
    assert_eq!(codes_as(plane, &format!("{{tokenFile: absent, token: {ADMIN_TOKEN}}}")), [0; 2]);
}

fn a_plugin_gets_no_input_without_a_terminal(plane: &ControlPlane) {
    let version = "client.authentication.k8s.io/v1";
    let credential =
        json!({"apiVersion": version, "kind": "ExecCredential", "status": {"token": ADMIN_TOKEN}});
    let script = format!(
        r#"read -r line && exit 1
        for word in '"interactive":false' '{}'; do echo "$KUBERNETES_EXEC_INFO" | grep -qF "$word" || exit 2; done
        echo '{credential}'"#,
        plane.url
    );
    for (mode, code) in [("IfAvailable", 0), ("Always", 1)] {
        let plugin = json!({"apiVersion": version, "command": "sh", "args": ["-c", script],
            "interactiveMode": mode, "provideClusterInfo": true});
        assert_eq!(codes_as(plane, &json!({"exec": plugin}).to_string()), [code; 2], "{mode}");
    }
}

fn releases_may_be_stored_in_config_maps(plane: &ControlPlane) {
    let sandbox = chart("  revision: '{{ .Release.Revision }} {{ .Release.IsUpgrade }}'\n");
    let run = |program: &PathBuf, args: &[&str]| {
        let mut command = programs::command(program.clone(), &sandbox, args);
        Ran::of(command.env("KUBECONFIG", plane.kubeconfig()).env("HELM_DRIVER", "configmap"), b"")
    };
    let [helm, ours] = &both();
    for _ in 0..2 {
        let predicted = run(ours, &ON_LIVE).exits(0);
        run(helm, &["upgrade", "--install", "rel", "demo"]).exits(0);
        assert_eq!(
            line(&predicted, "revision: "),
            line(&run(helm, &["get", "manifest", "rel"]).exits(0), "revision: ")
        );
    }
    assert_eq!(line(&plane.chartproof(&sandbox, &ON_LIVE).exits(0), "revision: "), "'1 false'");
    run(ours, &["drift", "rel"]).exits(0);
    plane.kubectl(&["delete", "configmap", "rel"], "").exits(0);
    run(ours, &["drift", "rel"]).exits(1);
}

fn one_serve_sees_a_crd_that_is_installed_between_two_requests(plane: &ControlPlane) {
    let sandbox = chart("  has: widgets-{{ .Capabilities.APIVersions.Has \"example.com/v1/Widget\" }}\n");
    let mut command = sandbox.command(&["serve"]);
    command.env("KUBECONFIG", plane.kubeconfig()).stdin(Stdio::piped()).stdout(Stdio::piped());
    let mut serve = command.spawn().unwrap();
    let mut answers = BufReader::new(serve.stdout.take().unwrap()).lines();
    let mut render = |id: u8| {
        let request = json!({"id": id, "method": "render", "params": {"name": "a", "chart": "./demo", "cluster": "live"}});
        writeln!(serve.stdin.as_ref().unwrap(), "{request}").unwrap();
        answers.next().unwrap().unwrap()
    };
    assert!([1, 2].map(&mut render).iter().all(|answer| answer.contains("widgets-false")));
    plane.kubectl(&["create", "-f-"], CRD).exits(0);
    // The server takes a moment to list the kind.
    assert!((0..100).any(|_| plane.kubectl(&["api-resources"], "").out.contains("Widget")));
    let answer = render(3);
    assert!(answer.contains("widgets-true"), "{answer}");
    drop(serve.stdin.take());
    assert!(serve.wait().unwrap().success());
}
