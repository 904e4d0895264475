//! Each check of the Pod Security Standards, at the versions where it changes.

use chartproof_admission::{Level, Pod, Server, Standard};
use chartproof_gocompat::yaml;

const HARDENED_POD: &str = "securityContext: {runAsNonRoot: true, seccompProfile: {type: RuntimeDefault}}";
const HARDENED: &str = "allowPrivilegeEscalation: false, capabilities: {drop: [ALL]}";

/// The reasons for refusing a pod with these fields in its spec, and these in its container's security context.
fn reasons(level: Level, minor: u32, spec: &str, context: &str) -> String {
    let text =
        format!("{{kind: Pod, spec: {{containers: [{{name: a, securityContext: {{{context}}}}}], {spec}}}}}");
    let written = yaml::read_with(text.as_bytes(), &yaml::Options::integers()).unwrap();
    let pod = Pod::of(&Server::new(37), &written, &written, &[]).unwrap();
    let breaches = pod.breaches(Standard { level, minor: Some(minor) });
    breaches.into_iter().map(|breach| breach.reason).collect::<Vec<_>>().join(", ")
}

#[test]
fn baseline_refuses_each_way_to_gain_privileges() {
    let sysctl = "securityContext: {sysctls: [{name: net.ipv4.tcp_rmem}]}";
    let port = "initContainers: [{name: b, ports: [{containerPort: 80}]}]";
    for (minor, spec, context, expected) in [
        (37, port, "runAsUser: 0, capabilities: {add: [CHOWN]}", ""),
        (37, &format!("hostNetwork: true, {port}"), "", "host namespaces, hostPort"),
        (37, "volumes: [{name: a, hostPath: {path: /}}, {name: b, nfs: {}}]", "", "hostPath volumes"),
        (37, "", "privileged: true", "privileged"),
        (37, "", "windowsOptions: {hostProcess: true}", "hostProcess"),
        (37, "", "capabilities: {add: [NET_ADMIN]}", "non-default capabilities"),
        (37, "", "appArmorProfile: {type: Unconfined}", "forbidden AppArmor profile"),
        (31, sysctl, "", "forbidden sysctls"),
        (32, sysctl, "", ""),
        (30, "", "seLinuxOptions: {type: container_engine_t}", "seLinuxOptions"),
        (31, "", "seLinuxOptions: {type: container_engine_t}", ""),
        (18, "", "seccompProfile: {type: Unconfined}", ""),
        (19, "", "seccompProfile: {type: Unconfined}", "seccompProfile"),
        (34, "hostUsers: false", "procMount: Unmasked", "procMount"),
        (35, "hostUsers: false", "procMount: Unmasked", ""),
    ] {
        assert_eq!(reasons(Level::Baseline, minor, spec, context), expected, "1.{minor} {spec} {context}");
    }
}

#[test]
fn restricted_demands_more_with_each_version() {
    let windows = "os: {name: windows}, securityContext: {runAsNonRoot: true}";
    let all = "allowPrivilegeEscalation != false, unrestricted capabilities, seccompProfile";
    let as_root = format!("{HARDENED}, runAsUser: 0");
    let in_user_namespace = format!("hostUsers: false, {HARDENED_POD}");
    for (minor, spec, context, expected) in [
        (37, HARDENED_POD, HARDENED, ""),
        (7, "", "", "runAsNonRoot != true"),
        (18, "", "runAsNonRoot: true", "allowPrivilegeEscalation != false"),
        (24, windows, "", all),
        (25, windows, "", ""),
        (22, HARDENED_POD, &as_root, ""),
        (23, HARDENED_POD, &as_root, "runAsUser=0"),
        (35, &in_user_namespace, &as_root, ""),
        (35, &in_user_namespace, &format!("{HARDENED}, procMount: Unmasked"), "procMount"),
        (37, HARDENED_POD, &format!("{HARDENED}, runAsNonRoot: false"), "runAsNonRoot != true"),
        (
            37,
            &format!("volumes: [{{name: a, nfs: {{}}}}], {HARDENED_POD}"),
            HARDENED,
            "restricted volume types",
        ),
    ] {
        assert_eq!(reasons(Level::Restricted, minor, spec, context), expected, "1.{minor} {spec} {context}");
    }
}
