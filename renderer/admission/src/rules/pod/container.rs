//! A container, with its ports and mounts.

use foldhash::HashSet;

use super::volumes::Volumes;
use super::{PROTOCOLS, environment, probes, security};
use crate::field::{Field, distinct, quoted};
use crate::syntax::Syntax;

pub fn check(container: Field, is_init: bool, volumes: &Volumes) {
    container.at("name").required().is(Syntax::DnsLabel);
    container.at("image").required();
    container.at("imagePullPolicy").nonempty().one_of(&["Always", "IfNotPresent", "Never"]);
    container.at("terminationMessagePolicy").nonempty().one_of(&["File", "FallbackToLogsOnError"]);

    container.at("ports").unique("name");
    for port in container.at("ports").items() {
        port.at("name").nonempty().is(Syntax::PortName);
        port.at("containerPort").required().port();
        port.at("hostPort").nonzero().port();
        port.at("protocol").nonempty().one_of(PROTOCOLS);
    }

    // Before 1.29 the server drops an init container's restart policy, so that it is no sidecar.
    let restart = container.at("restartPolicy");
    if container.since(35) {
        restart.one_of(&["Always", "OnFailure", "Never"]);
    } else if container.since(34) {
        // The values that a gate allows are dropped without it.
    } else if container.since(29) && is_init {
        restart.one_of(&["Always"]);
    } else if container.since(29) {
        restart.forbidden("on a container that is not an init container");
    }
    if is_init && !(container.since(29) && restart.text() == "Always") {
        for key in ["lifecycle", "livenessProbe", "readinessProbe", "startupProbe"] {
            container.at(key).forbidden("on an init container that is not a sidecar");
        }
    } else {
        probes::check(container);
    }

    if container.since(33) {
        container.at("resizePolicy").unique("resourceName");
        for policy in container.at("resizePolicy").items() {
            policy.at("resourceName").required().one_of(&["cpu", "memory"]);
            policy.at("restartPolicy").required().one_of(&["NotRequired", "RestartContainer"]);
        }
    }
    environment::check(container);
    mounts(container, volumes);
    container.at("securityContext").if_set(security::container);
}

fn mounts(container: Field, volumes: &Volumes) {
    let (mounts, devices) = (container.at("volumeMounts"), container.at("volumeDevices"));
    for name in mounts.items().chain(devices.items()).map(|it| it.at("name").required()) {
        if name.is_set() && !volumes.contains_key(name.text()) {
            name.refuse(format!("the pod has no volume {}", quoted(name.text())));
        }
    }
    let paths = mounts.items().map(|mount| mount.at("mountPath").required());
    distinct(paths.chain(devices.items().map(|device| device.at("devicePath").required())));
    for mount in mounts.items() {
        mount.at("subPath").is(Syntax::RelativePath);
        mount.at("subPathExpr").is(Syntax::RelativePath);
        if !mount.at("subPath").is_empty() {
            mount.at("subPathExpr").nonempty().forbidden("together with subPath");
        }
        let propagation = mount.at("mountPropagation");
        propagation.one_of(&["None", "HostToContainer", "Bidirectional"]);
        if propagation.text() == "Bidirectional" && !container.at("securityContext.privileged").is_true() {
            propagation.refuse("only a privileged container can have a bidirectional mount");
        }
        let recursive = mount.at("recursiveReadOnly");
        if mount.since(31) {
            recursive.one_of(&["Disabled", "IfPossible", "Enabled"]);
            let fits = mount.at("readOnly").is_true() && propagation.text_or("None") == "None";
            let is_on = matches!(recursive.text(), "IfPossible" | "Enabled");
            recursive.refuse_if(is_on && !fits, "this needs a read-only mount without propagation");
        }
    }
    if devices.is_empty() {
        return;
    }
    devices.unique("name");
    let mounted: HashSet<&str> = mounts.items().map(|mount| mount.at("name").text()).collect();
    for device in devices.items() {
        let name = device.at("name");
        device.at("devicePath").is(Syntax::ForwardPath);
        name.refuse_if(mounted.contains(name.text()), "a volume cannot be both mounted and a device");
        name.refuse_if(volumes.get(name.text()) == Some(&false), "only a claimed volume can be a device");
    }
}

/// Containers run side by side, so they cannot share a port of the host. Init containers run one at a time.
pub fn host_ports(spec: Field, is_pod: bool) {
    let on_host = spec.at("hostNetwork").is_true();
    // On the host's network the host's port defaults to the container's; from 1.28 on, only in a pod itself.
    let defaults = on_host && (is_pod || !spec.since(28));
    let mut taken = HashSet::default();
    for (list, alone) in [("containers", false), ("initContainers", true)] {
        for container in spec.at(list).items() {
            if alone {
                taken.clear();
            }
            for port in container.at("ports").items() {
                let (own, host) = (port.at("containerPort"), port.at("hostPort").nonzero());
                if on_host && !alone && host.is_set() && host.int() != own.int() {
                    host.refuse("on the host's network, this must be the same as containerPort");
                }
                let host = if defaults && !host.is_set() { own } else { host };
                if let Some(number) = host.int()
                    && !taken.insert((number, port.at("protocol").text_or("TCP"), port.at("hostIP").text()))
                {
                    host.refuse(format!("the host's port {number} is used twice"));
                }
            }
        }
    }
}
