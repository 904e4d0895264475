//! The Pod Security Standards. Each denial's reason is the name under which the server reports that breach.

use std::fmt;

use chartproof_gocompat::Data;

use super::pod::containers;
use super::{Denial, Pod};
use crate::Server;
use crate::field::{Field, quoted};

const FIRST_MINOR_THAT_ENFORCES: u32 = 23;
const SECCOMP_OF_POD: &str = "seccomp.security.alpha.kubernetes.io/pod";
const CONFINED: [&str; 2] = ["RuntimeDefault", "Localhost"];
const DEFAULT_CAPABILITIES: [&str; 13] = [
    "AUDIT_WRITE",
    "CHOWN",
    "DAC_OVERRIDE",
    "FOWNER",
    "FSETID",
    "KILL",
    "MKNOD",
    "NET_BIND_SERVICE",
    "SETFCAP",
    "SETGID",
    "SETPCAP",
    "SETUID",
    "SYS_CHROOT",
];
const SAFE_VOLUMES: [&str; 9] = [
    "configMap",
    "csi",
    "downwardAPI",
    "emptyDir",
    "ephemeral",
    "image",
    "persistentVolumeClaim",
    "projected",
    "secret",
];
/// Each with the first version that allows it.
const SAFE_SYSCTLS: [(&str, u32); 14] = [
    ("kernel.shm_rmid_forced", 0),
    ("net.ipv4.ip_local_port_range", 0),
    ("net.ipv4.ip_local_reserved_ports", 27),
    ("net.ipv4.ip_unprivileged_port_start", 0),
    ("net.ipv4.ping_group_range", 0),
    ("net.ipv4.tcp_fin_timeout", 29),
    ("net.ipv4.tcp_keepalive_intvl", 29),
    ("net.ipv4.tcp_keepalive_probes", 29),
    ("net.ipv4.tcp_keepalive_time", 29),
    ("net.ipv4.tcp_notsent_lowat", 37),
    ("net.ipv4.tcp_rmem", 32),
    ("net.ipv4.tcp_slow_start_after_idle", 37),
    ("net.ipv4.tcp_syncookies", 0),
    ("net.ipv4.tcp_wmem", 32),
];
const SAFE_SELINUX_TYPES: [(&str, u32); 4] =
    [("container_t", 0), ("container_init_t", 0), ("container_kvm_t", 0), ("container_engine_t", 31)];

/// A level that refuses anything.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub enum Level {
    /// No known way to gain privileges.
    Baseline,
    /// Also hardened.
    Restricted,
}

/// A level as one minor version defined it, or as the server's own does.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub struct Standard {
    /// How strict it is.
    pub level: Level,
    /// `None` is `latest`.
    pub minor: Option<u32>,
}

impl Standard {
    /// The label of a Namespace that names the level.
    pub const LABEL: &str = "pod-security.kubernetes.io/enforce";

    /// What `server` enforces in this Namespace.
    pub fn of(server: &Server, namespace: &Data) -> Option<Standard> {
        if server.minor() < FIRST_MINOR_THAT_ENFORCES {
            return None;
        }
        let label = |name: &str| namespace.at(&["metadata", "labels", name])?.as_str();
        let level = match label(Standard::LABEL)? {
            "baseline" => Level::Baseline,
            "restricted" => Level::Restricted,
            _ => return None,
        };
        let version = label("pod-security.kubernetes.io/enforce-version");
        Some(Standard { level, minor: version.and_then(|it| it.strip_prefix("v1.")?.parse().ok()) })
    }
}

impl fmt::Display for Standard {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        let level = if self.level == Level::Baseline { "baseline" } else { "restricted" };
        match self.minor {
            Some(minor) => write!(f, "{level}:v1.{minor}"),
            None => write!(f, "{level}:latest"),
        }
    }
}

impl Pod {
    /// Each field that breaks `standard`.
    pub fn breaches(&self, standard: Standard) -> Vec<Denial> {
        let report = self.report();
        let pod = report.root(self.data());
        let mut audit = Audit {
            spec: pod.key("spec"),
            annotations: pod.at("metadata.annotations"),
            version: standard.minor.unwrap_or(u32::MAX).min(pod.minor()),
            is_restricted: standard.level == Level::Restricted,
            denials: Vec::new(),
        };
        audit.host_access();
        audit.volumes();
        audit.privileges();
        audit.capabilities();
        audit.app_armor();
        audit.se_linux();
        audit.seccomp();
        audit.user();
        audit.denials
    }
}

struct Audit<'a> {
    spec: Field<'a>,
    annotations: Field<'a>,
    /// The minor version of the standard.
    version: u32,
    is_restricted: bool,
    denials: Vec<Denial>,
}

impl<'a> Audit<'a> {
    fn deny(&mut self, reason: &str, field: Field, message: impl Into<String>) {
        self.denials.push(Denial::new(reason, field, message));
    }

    fn forbid_true(&mut self, reason: &str, field: Field) {
        if field.is_true() {
            self.deny(reason, field, "this must not be true");
        }
    }

    /// Refuses a text that is there, and is not allowed.
    fn allow_only(&mut self, reason: &str, field: Field, is_allowed: impl Fn(&str) -> bool) {
        if !field.text().is_empty() && !is_allowed(field.text()) {
            self.deny(reason, field, format!("{} is not allowed", quoted(field.text())));
        }
    }

    fn allow_by_version(&mut self, reason: &str, field: Field, allowed: &[(&str, u32)]) {
        let version = self.version;
        self.allow_only(reason, field, |text| {
            allowed.iter().any(|&(it, since)| it == text && since <= version)
        });
    }

    /// One field of each container's security context.
    fn of_containers(&self, keys: &'a str) -> Vec<Field<'a>> {
        containers(self.spec).map(|container| container.key("securityContext").at(keys)).collect()
    }

    /// The same field of the pod's context too.
    fn of_all(&self, keys: &'a str) -> Vec<Field<'a>> {
        [vec![self.spec.key("securityContext").at(keys)], self.of_containers(keys)].concat()
    }

    /// Refuses each container that does not have a field of the context, unless the pod has it for all.
    fn require(&mut self, reason: &str, keys: &'a str, wanted: &str) {
        if !self.spec.key("securityContext").at(keys).is_set() {
            for field in self.of_containers(keys).into_iter().filter(|field| !field.is_set()) {
                self.deny(reason, field, format!("this must be {wanted}, here or for the whole pod"));
            }
        }
    }

    /// Whether a demand of `restricted` that came with this version holds. Those about Linux spare Windows.
    fn hardens_linux_since(&self, version: u32) -> bool {
        let is_spared = self.version >= 25 && self.spec.at("os.name").text() == "windows";
        self.is_restricted && self.version >= version && !is_spared
    }

    /// Root in a user namespace is not root on the node.
    fn has_user_namespace(&self) -> bool {
        self.version >= 35 && self.spec.key("hostUsers").data.as_bool() == Some(false)
    }

    fn host_access(&mut self) {
        for key in ["hostNetwork", "hostPID", "hostIPC"] {
            self.forbid_true("host namespaces", self.spec.key(key));
        }
        for container in containers(self.spec) {
            for port in container.key("ports").items().filter(|port| port.has("hostPort")) {
                self.deny("hostPort", port.key("hostPort"), "a port of the node is not allowed");
            }
            if self.version < 34 {
                continue;
            }
            for handler in [
                "livenessProbe",
                "readinessProbe",
                "startupProbe",
                "lifecycle.postStart",
                "lifecycle.preStop",
            ] {
                for host in ["httpGet.host", "tcpSocket.host"] {
                    self.allow_only("probe or lifecycle host", container.at(handler).at(host), |_| false);
                }
            }
        }
        for sysctl in self.spec.at("securityContext.sysctls").items() {
            self.allow_by_version("forbidden sysctls", sysctl.key("name"), &SAFE_SYSCTLS);
        }
    }

    fn volumes(&mut self) {
        for (kind, source) in self.spec.key("volumes").items().flat_map(Field::entries) {
            if self.is_restricted && kind != "name" && !SAFE_VOLUMES.contains(&kind) {
                self.deny("restricted volume types", source, "this type of volume is not allowed");
            } else if kind == "hostPath" {
                self.deny("hostPath volumes", source, "a path of the node is not allowed");
            }
        }
    }

    fn privileges(&mut self) {
        for field in self.of_containers("privileged") {
            self.forbid_true("privileged", field);
        }
        for field in self.of_all("windowsOptions.hostProcess") {
            self.forbid_true("hostProcess", field);
        }
        // An older server drops the field before it is judged.
        if self.spec.since(33) && (self.is_restricted || !self.has_user_namespace()) {
            for field in self.of_containers("procMount") {
                self.allow_only("procMount", field, |mount| mount == "Default");
            }
        }
        if self.hardens_linux_since(8) {
            for field in self.of_containers("allowPrivilegeEscalation") {
                if field.data.as_bool() != Some(false) {
                    self.deny("allowPrivilegeEscalation != false", field, "this must be false");
                }
            }
        }
    }

    fn capabilities(&mut self) {
        for capabilities in self.of_containers("capabilities") {
            if !self.is_restricted || self.version < 22 {
                for added in capabilities.key("add").items() {
                    self.allow_only("non-default capabilities", added, |it| {
                        DEFAULT_CAPABILITIES.contains(&it)
                    });
                }
            } else if self.hardens_linux_since(22) {
                let reason = "unrestricted capabilities";
                if !capabilities.key("drop").lists("ALL") {
                    self.deny(reason, capabilities.key("drop"), "this must have ALL");
                }
                for added in capabilities.key("add").items() {
                    self.allow_only(reason, added, |it| it == "NET_BIND_SERVICE");
                }
            }
        }
    }

    fn app_armor(&mut self) {
        let reason = "forbidden AppArmor profile";
        for field in self.of_all("appArmorProfile.type") {
            self.allow_only(reason, field, |it| CONFINED.contains(&it));
        }
        for (name, profile) in self.annotations.entries() {
            if name.starts_with("container.apparmor.security.beta.kubernetes.io/") {
                self.allow_only(reason, profile, |it| {
                    it == "runtime/default" || it.starts_with("localhost/")
                });
            }
        }
    }

    fn se_linux(&mut self) {
        let reason = "seLinuxOptions";
        for options in self.of_all("seLinuxOptions") {
            self.allow_by_version(reason, options.key("type"), &SAFE_SELINUX_TYPES);
            self.allow_only(reason, options.key("user"), |_| false);
            self.allow_only(reason, options.key("role"), |_| false);
        }
    }

    fn seccomp(&mut self) {
        let reason = "seccompProfile";
        let is_confined =
            |it: &str| matches!(it, "runtime/default" | "docker/default") || it.starts_with("localhost/");
        if self.version < 19 {
            for (name, profile) in self.annotations.entries() {
                let container = name.strip_prefix("container.seccomp.security.alpha.kubernetes.io/");
                if name == SECCOMP_OF_POD
                    || containers(self.spec).any(|it| Some(it.key("name").text()) == container)
                {
                    self.allow_only(reason, profile, is_confined);
                }
            }
            return;
        }
        if self.is_restricted && !self.hardens_linux_since(19) {
            return;
        }
        for field in self.of_all("seccompProfile.type") {
            self.allow_only(reason, field, |it| CONFINED.contains(&it));
        }
        // Before 1.27 the server copies the annotation into the field.
        let is_annotated = !self.spec.since(27) && is_confined(self.annotations.key(SECCOMP_OF_POD).text());
        if self.is_restricted && !is_annotated {
            self.require(reason, "seccompProfile.type", "RuntimeDefault or Localhost");
        }
    }

    fn user(&mut self) {
        if !self.is_restricted || self.has_user_namespace() {
            return;
        }
        let reason = "runAsNonRoot != true";
        for field in self.of_all("runAsNonRoot") {
            if field.data.as_bool() == Some(false) {
                self.deny(reason, field, "this must not be false");
            }
        }
        self.require(reason, "runAsNonRoot", "true");
        for field in self.of_all("runAsUser") {
            if self.version >= 23 && field.int() == Some(0) {
                self.deny("runAsUser=0", field, "this must not be 0");
            }
        }
    }
}
