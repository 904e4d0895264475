//! NetworkPolicies.

use std::net::IpAddr;

use super::pod::PROTOCOLS;
use super::selector;
use crate::field::Field;
use crate::syntax::{self, Syntax};

pub fn policy(object: Field) {
    let spec = object.at("spec");
    selector::check(spec.at("podSelector"));
    spec.at("policyTypes").at_most(2);
    spec.at("policyTypes").items().for_each(|kind| kind.one_of(&["Ingress", "Egress"]));
    for (rules, peers) in [("ingress", "from"), ("egress", "to")] {
        for rule in spec.at(rules).items() {
            rule.at("ports").items().for_each(port);
            rule.at(peers).items().for_each(peer);
        }
    }
}

fn port(entry: Field) {
    let (first, last) = (entry.at("port"), entry.at("endPort"));
    entry.at("protocol").one_of(PROTOCOLS);
    first.port();
    match first.int() {
        _ if !entry.since(22) => {}
        Some(number) => last.within(number, 65535),
        None => last.forbidden("unless port is a number"),
    }
}

fn peer(peer: Field) {
    peer.refuse_if(peer.is_empty(), "a peer needs a podSelector, a namespaceSelector or an ipBlock");
    for key in ["podSelector", "namespaceSelector"] {
        selector::check(peer.at(key));
        peer.at_most_one_of(&["ipBlock", key]);
    }
    peer.at("ipBlock").if_set(|block| {
        block.at("cidr").required().is(Syntax::Cidr);
        for exception in block.at("except").items() {
            exception.is(Syntax::Cidr);
            if let (Some(outer), Some(inner)) =
                (syntax::cidr(block.at("cidr").text()), syntax::cidr(exception.text()))
            {
                exception
                    .refuse_if(!is_inside(inner, outer), "an exception must be a smaller range inside cidr");
            }
        }
    });
}

fn is_inside((inner, inner_length): (IpAddr, u32), (outer, length): (IpAddr, u32)) -> bool {
    let shared_bits = match (inner, outer) {
        (IpAddr::V4(inner), IpAddr::V4(outer)) => (inner.to_bits() ^ outer.to_bits()).leading_zeros(),
        (IpAddr::V6(inner), IpAddr::V6(outer)) => (inner.to_bits() ^ outer.to_bits()).leading_zeros(),
        _ => return false,
    };
    shared_bits >= length && inner_length > length
}
