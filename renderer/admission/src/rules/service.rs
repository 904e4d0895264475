//! Services and their endpoints.

use std::net::IpAddr;

use super::metadata;
use super::pod::PROTOCOLS;
use crate::field::{Field, distinct};
use crate::syntax::{self, Syntax};

pub fn service(object: Field) {
    let spec = object.at("spec");
    let kind = spec.at("type").text_or("ClusterIP");
    spec.at("type").nonempty().one_of(&["ClusterIP", "NodePort", "LoadBalancer", "ExternalName"]);
    metadata::labels(spec.at("selector"));
    let address =
        if spec.at("clusterIP").is_empty() { spec.at("clusterIPs").item(0) } else { spec.at("clusterIP") };
    if kind == "ExternalName" {
        let name = spec.at("externalName").required();
        name.if_set(|name| {
            name.check_text(name.text().strip_suffix('.').unwrap_or(name.text()), Syntax::Subdomain)
        });
        for key in ["clusterIP", "clusterIPs", "ipFamilies", "ipFamilyPolicy"] {
            spec.at(key).nonempty().forbidden("in a Service of the type ExternalName");
        }
    } else if address.text() != "None" {
        spec.at("ports").required();
        address.nonempty().is(Syntax::Ip);
    } else if matches!(kind, "NodePort" | "LoadBalancer") {
        address.refuse(format!("a Service of the type {kind} cannot be headless"));
    }
    if spec.since(21) {
        families(spec);
    }
    ports(spec.at("ports"), kind);
    spec.at("externalIPs").items().for_each(routable);
    traffic(spec, kind);
    load_balancer(object, kind == "LoadBalancer");
}

fn families(spec: Field) {
    let (first, all) = (spec.at("clusterIP"), spec.at("clusterIPs"));
    all.at_most(2);
    if !all.is_empty() && all.item(0).text() != first.text() {
        all.refuse("the first of these must also be given as clusterIP");
    }
    spec.at("ipFamilyPolicy").one_of(&["SingleStack", "PreferDualStack", "RequireDualStack"]);
    spec.at("ipFamilies").items().for_each(|family| family.one_of(&["IPv4", "IPv6"]));
    distinct(spec.at("ipFamilies").items());
    if spec.at("ipFamilyPolicy").text() == "SingleStack" && spec.at("ipFamilies").len() == 2 {
        spec.at("ipFamilyPolicy").refuse("SingleStack cannot have two families of addresses");
    }
}

fn ports(ports: Field, kind: &str) {
    named_ports(ports);
    for port in ports.items() {
        port.at("targetPort").nonzero().nonempty().port();
        port.at("nodePort").nonzero().port();
        if kind == "ClusterIP" {
            port.at("nodePort").nonzero().forbidden("in a Service of the type ClusterIP");
        }
    }
    ports.unique("name");
    for key in ["port", "nodePort"] {
        let identity = |port: Field<'_>| {
            Some((port.at(key).nonzero().int()?, port.at("protocol").text_or("TCP").to_owned()))
        };
        ports.unique_by(&format!("{key} and protocol"), identity);
    }
    if kind == "LoadBalancer" && !ports.since(24) {
        let protocol = |port: Field<'_>| port.at("protocol").text_or("TCP").to_owned();
        let is_mixed = ports.items().any(|port| protocol(port) != protocol(ports.item(0)));
        ports.refuse_if(is_mixed, "a load balancer cannot mix protocols before Kubernetes 1.24");
    }
}

/// What the ports of a Service and of its Endpoints have in common.
fn named_ports(ports: Field) {
    for port in ports.items() {
        let name = port.at("name");
        name.refuse_if(ports.len() > 1 && name.is_empty(), "each of several ports needs a name");
        name.nonempty().is(Syntax::DnsLabel);
        port.at("port").required().port();
        port.at("protocol").nonempty().one_of(PROTOCOLS);
        port.at("appProtocol").is(Syntax::QualifiedName);
    }
}

fn traffic(spec: Field, kind: &str) {
    spec.at("sessionAffinity").nonempty().one_of(&["None", "ClientIP"]);
    if spec.at("sessionAffinity").text() == "ClientIP" {
        spec.at("sessionAffinityConfig.clientIP.timeoutSeconds").within(1, 86400);
    }
    let external = spec.at("externalTrafficPolicy").nonempty();
    let has_external_ips = spec.since(29) && kind == "ClusterIP" && !spec.at("externalIPs").is_empty();
    if matches!(kind, "NodePort" | "LoadBalancer") || has_external_ips {
        external.one_of(&["Cluster", "Local"]);
    } else {
        external.forbidden("in a Service that cannot be reached from outside");
    }
    let health = spec.at("healthCheckNodePort").nonzero();
    health.port();
    if kind != "LoadBalancer" || external.text() != "Local" {
        health.forbidden("unless the type is LoadBalancer and externalTrafficPolicy is Local");
    }
    if spec.since(22) {
        spec.at("internalTrafficPolicy").one_of(&["Cluster", "Local"]);
    }
    if spec.since(31) {
        let all = ["PreferClose", "PreferSameZone", "PreferSameNode"];
        spec.at("trafficDistribution").one_of(if spec.since(34) { &all } else { &all[..1] });
    }
}

fn load_balancer(object: Field, is_one: bool) {
    const ELSEWHERE: &str = "unless the type is LoadBalancer";
    let (spec, ranges) = (object.at("spec"), object.at("spec.loadBalancerSourceRanges"));
    let annotation =
        object.at("metadata.annotations").key("service.beta.kubernetes.io/load-balancer-source-ranges");
    ranges.items().for_each(|range| range.check_text(range.text().trim(), Syntax::Cidr));
    if ranges.is_empty() && !annotation.text().trim().is_empty() {
        annotation.text().split(',').for_each(|range| annotation.check_text(range.trim(), Syntax::Cidr));
    }
    if !is_one {
        ranges.forbidden(ELSEWHERE);
        annotation.forbidden(ELSEWHERE);
    }
    if spec.since(22) {
        spec.at("loadBalancerClass").is(Syntax::QualifiedName);
        if !is_one {
            spec.at("loadBalancerClass").forbidden(ELSEWHERE);
            spec.at("allocateLoadBalancerNodePorts").forbidden(ELSEWHERE);
        }
    }
}

/// An address that means the same on every machine.
fn routable(address: Field) {
    address.is(Syntax::Ip);
    let is_special = syntax::ip(address.text()).is_some_and(|ip| match ip.to_canonical() {
        ip if ip.is_unspecified() || ip.is_loopback() => true,
        IpAddr::V4(ip) => ip.is_link_local() || ip.octets().starts_with(&[224, 0, 0]),
        IpAddr::V6(ip) => ip.is_unicast_link_local() || ip.segments()[0] & 0xff0f == 0xff02,
    });
    address.refuse_if(is_special, "this cannot be an unspecified, loopback or link-local address");
}

pub fn endpoints(object: Field) {
    for subset in object.at("subsets").items() {
        let (ready, waiting) = (subset.at("addresses"), subset.at("notReadyAddresses"));
        subset.refuse_if(
            ready.is_empty() && waiting.is_empty(),
            "a subset needs addresses or notReadyAddresses",
        );
        for address in ready.items().chain(waiting.items()) {
            routable(address.at("ip").required());
            address.at("hostname").nonempty().is(Syntax::DnsLabel);
            address.at("nodeName").is(Syntax::Subdomain);
        }
        named_ports(subset.at("ports"));
    }
}

pub fn endpoint_slice(object: Field) {
    let family = object.at("addressType");
    family.required().one_of(&["IPv4", "IPv6", "FQDN"]);
    object.at("endpoints").at_most(1000);
    for endpoint in object.at("endpoints").items() {
        endpoint.at("addresses").required().at_most(100);
        endpoint.at("hostname").is(Syntax::DnsLabel);
        for address in endpoint.at("addresses").items().filter(|_| family.text().starts_with("IP")) {
            routable(address);
            let is_other = syntax::ip(address.text())
                .is_some_and(|ip| ip.to_canonical().is_ipv4() != (family.text() == "IPv4"));
            address.refuse_if(is_other, "this address is not of the slice's addressType");
        }
    }
    object.at("ports").unique_by("name", |port| Some(port.at("name").text()));
    for port in object.at("ports").items() {
        port.at("name").nonempty().is(Syntax::DnsLabel);
        port.at("protocol").one_of(PROTOCOLS);
        port.at("appProtocol").is(Syntax::QualifiedName);
    }
}
