//! Security contexts, and the annotations that came before them.

use foldhash::HashSet;

use super::containers;
use crate::field::{Field, quoted};
use crate::syntax::Syntax;

const MOST_ID: i64 = i32::MAX as i64;
const NOT_ON_WINDOWS: &[&str] = &[
    "allowPrivilegeEscalation",
    "appArmorProfile",
    "capabilities",
    "fsGroup",
    "fsGroupChangePolicy",
    "privileged",
    "procMount",
    "readOnlyRootFilesystem",
    "runAsGroup",
    "runAsUser",
    "seLinuxOptions",
    "seccompProfile",
    "supplementalGroups",
    "sysctls",
];

pub fn pod(spec: Field) {
    let context = spec.at("securityContext");
    shared(context);
    context.at("fsGroup").within(0, MOST_ID);
    context.at("supplementalGroups").items().for_each(|group| group.within(0, MOST_ID));
    for (key, since, choices) in [
        ("fsGroupChangePolicy", 20, ["Always", "OnRootMismatch"]),
        ("supplementalGroupsPolicy", 33, ["Merge", "Strict"]),
        ("seLinuxChangePolicy", 33, ["Recursive", "MountOption"]),
    ] {
        if spec.since(since) {
            context.at(key).one_of(&choices);
        }
    }
    context.at("sysctls").unique("name");
    context.at("sysctls").items().for_each(|it| it.at("name").required().if_set(|name| sysctl(name, spec)));
    if spec.at("shareProcessNamespace").is_true() && spec.at("hostPID").is_true() {
        spec.at("shareProcessNamespace").refuse("shareProcessNamespace and hostPID cannot both be true");
    }
    if spec.since(33) && spec.at("hostUsers").data.as_bool() == Some(false) {
        for shared in ["hostNetwork", "hostPID", "hostIPC"].map(|key| spec.at(key)) {
            shared.refuse_if(shared.is_true(), "this cannot be true when hostUsers is false");
        }
    } else if spec.since(33) {
        for mount in containers(spec).map(|container| container.at("securityContext.procMount")) {
            mount.refuse_if(mount.text() == "Unmasked", "Unmasked needs hostUsers to be false");
        }
    }
    if spec.since(22) {
        host_processes(spec);
    }
    if spec.since(24) && spec.has("os") {
        operating_system(spec);
    }
}

pub fn container(context: Field) {
    shared(context);
    if context.since(33) {
        context.at("procMount").one_of(&["Default", "Unmasked"]);
    }
    let escalation = context.at("allowPrivilegeEscalation");
    if escalation.data.as_bool() == Some(false) {
        escalation
            .refuse_if(context.at("privileged").is_true(), "this cannot be false in a privileged container");
        let is_admin = context.at("capabilities.add").lists("CAP_SYS_ADMIN");
        escalation.refuse_if(is_admin, "this cannot be false in a container that adds CAP_SYS_ADMIN");
    }
}

/// What the contexts of a pod and of a container have in common.
fn shared(context: Field) {
    context.at("runAsUser").within(0, MOST_ID);
    context.at("runAsGroup").within(0, MOST_ID);
    context.at("seccompProfile").if_set(profile);
    context.at("seccompProfile.localhostProfile").is(Syntax::RelativePath);
    context.at("appArmorProfile").if_set(profile);
    context.at("windowsOptions.gmsaCredentialSpecName").is(Syntax::Subdomain);
    context.at("windowsOptions.gmsaCredentialSpec").if_set(|spec| {
        spec.refuse_if(!(1..=64 << 10).contains(&spec.len()), "this must have from 1 byte to 64 KiB");
    });
    context.at("windowsOptions.runAsUserName").if_set(windows_account);
}

/// `USER`, or `DOMAIN\USER`.
fn windows_account(account: Field) {
    let is_short_domain = |name: &str| {
        (1..=15).contains(&name.chars().count())
            && !name.starts_with('.')
            && !name.contains(|c| r#"/:*?"<>|"#.contains(c))
    };
    let is_host = |name: &str| {
        name.len() < 256 && name.split('.').all(|label| Syntax::DnsLabel.allows(&label.to_ascii_lowercase()))
    };
    let (domain, user) = account.text().split_once('\\').unzip();
    let user = user.unwrap_or(account.text());
    account.refuse_if(
        account.text().contains(|c: char| c.is_ascii_control()),
        "this must have no control character",
    );
    account.refuse_if(
        domain.is_some_and(|name| !is_short_domain(name) && !is_host(name)),
        "the domain before the backslash must be a NetBIOS name or a DNS name",
    );
    account.refuse_if(
        user.len() > 104
            || user.trim_matches(['.', ' ']).is_empty()
            || user.contains(|c| r#""/\[]:;|=,+*?<>@"#.contains(c)),
        r#"a user's name has up to 104 bytes, more than dots and spaces, and none of "/\[]:;|=,+*?<>@"#,
    );
}

fn profile(profile: Field) {
    let (kind, file) = (profile.at("type"), profile.at("localhostProfile"));
    kind.required().one_of(&["RuntimeDefault", "Localhost", "Unconfined"]);
    if kind.text() == "Localhost" {
        file.refuse_if(!file.is_set(), "the type Localhost needs this field");
    } else {
        file.forbidden("unless the type is Localhost");
    }
}

fn sysctl(name: Field, spec: Field) {
    let is_part = |part: &str| Syntax::DnsLabel.allows(&part.replace('_', "-")) || part.len() > 63;
    let separators: &[char] = if spec.since(25) { &['.', '/'] } else { &['.'] };
    if name.len() > 253 || !name.text().split(separators).all(is_part) {
        name.refuse(format!("{} is not the name of a kernel parameter", quoted(name.text())));
    }
    let is_network = name.text().starts_with("net.") || name.text().starts_with("net/");
    let is_hosts = spec.since(29) && is_network && spec.at("hostNetwork").is_true();
    name.refuse_if(is_hosts, "a pod on the host's network cannot set the network's parameters");
}

/// On Windows, either all containers are processes of the host, or none is.
fn host_processes(spec: Field) {
    const FLAG: &str = "securityContext.windowsOptions.hostProcess";
    let of_pod = spec.at(FLAG).data.as_bool();
    let is_host_process = |container: Field| container.at(FLAG).data.as_bool().or(of_pod) == Some(true);
    for own in containers(spec).map(|container| container.at(FLAG)).filter(|own| own.is_set()) {
        own.refuse_if(of_pod.is_some() && own.data.as_bool() != of_pod, "this must be the same as the pod's");
    }
    if containers(spec).any(is_host_process) {
        let network = spec.at("hostNetwork");
        network.refuse_if(!network.is_true(), "a pod of host processes must be on the host's network");
        for other in containers(spec).filter(|container| !is_host_process(*container)) {
            other.at(FLAG).refuse("if one container is a host process, all must be");
        }
    }
}

fn operating_system(spec: Field) {
    let name = spec.at("os.name");
    name.required().one_of(&["linux", "windows"]);
    for context in containers(spec).chain([spec]).map(|owner| owner.at("securityContext")) {
        match name.text() {
            "linux" => context.at("windowsOptions").forbidden("in a Linux pod"),
            "windows" => NOT_ON_WINDOWS.iter().for_each(|key| context.at(key).forbidden("in a Windows pod")),
            _ => {}
        }
    }
    for shared in ["hostPID", "hostIPC", "shareProcessNamespace"].map(|key| spec.at(key)) {
        shared.refuse_if(name.text() == "windows" && shared.is_true(), "this cannot be set in a Windows pod");
    }
}

pub fn annotations(annotations: Field, spec: Field) {
    let names: HashSet<&str> = containers(spec).map(|container| container.at("name").text()).collect();
    for (key, entry) in annotations.entries() {
        let is_local = entry.text().starts_with("localhost/");
        if let Some(name) = key.strip_prefix("container.apparmor.security.beta.kubernetes.io/") {
            entry.refuse_if(!names.contains(name), "the pod has no container of the name in this key");
            let is_profile = is_local || matches!(entry.text(), "" | "runtime/default" | "unconfined");
            entry.refuse_if(!is_profile, "this must be runtime/default, unconfined or localhost/NAME");
        } else if key == "seccomp.security.alpha.kubernetes.io/pod"
            || key.starts_with("container.seccomp.security.alpha.kubernetes.io/")
        {
            let is_profile =
                is_local || matches!(entry.text(), "runtime/default" | "docker/default" | "unconfined");
            entry.refuse_if(
                !is_profile,
                "this must be runtime/default, docker/default, unconfined or localhost/NAME",
            );
        } else if key == "controller.kubernetes.io/pod-deletion-cost" && entry.since(22) {
            let is_plain = entry.text() == "0" || !entry.text().starts_with(['+', '0']);
            entry.refuse_if(
                !is_plain || entry.text().parse::<i32>().is_err(),
                "this must be a whole number of 32 bits",
            );
        }
    }
}
