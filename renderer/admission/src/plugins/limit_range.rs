//! The defaults that a LimitRange gives each container, and its bounds on containers, pods and claims.

use chartproof_gocompat::{Data, Map};

use super::pod::{self, add_missing, amount, total};
use super::{Denial, Pod};
use crate::field::{Field, Report};
use crate::quantity::Quantity;
use crate::{Apply, Server};

/// A missing default is the maximum. A missing default request is the default, or else the minimum.
const SOURCES_OF_DEFAULTS: [(&str, &[&str]); 2] =
    [("limits", &["default", "max"]), ("requests", &["defaultRequest", "default", "max", "min"])];

pub(super) fn add_defaults(server: &Server, range: &Data, resources: &mut Map) {
    let report = Report::new(server.minor(), Apply::Lenient);
    // Within one LimitRange, a later item wins.
    let mut items: Vec<Field> = items_for(report.root(range), "Container").collect();
    items.reverse();
    for item in items {
        for (side, sources) in SOURCES_OF_DEFAULTS {
            for source in sources {
                add_missing(resources, side, item.data.get(source).cloned());
            }
        }
    }
}

fn items_for<'a>(range: Field<'a>, kind: &str) -> impl Iterator<Item = Field<'a>> {
    range.at("spec.limits").items().filter(move |item| item.key("type").text() == kind)
}

/// A container, a pod or a claim.
struct Bounded<'a, 'f> {
    /// What a message calls it.
    noun: &'static str,
    field: Field<'f>,
    amount: &'a dyn Fn(&str, &str) -> Option<Quantity>,
}

impl Pod {
    /// What `range` refuses of the pod, which has the defaults of all LimitRanges of its namespace.
    pub fn outside(&self, range: &Data) -> Vec<Denial> {
        let report = self.report();
        let spec = report.root(self.data()).key("spec");
        let range = report.root(range);
        let mut denials = Vec::new();
        for item in items_for(range, "Container") {
            for container in pod::containers(spec) {
                let amount = |side: &str, resource: &str| amount(container, side, resource);
                let bounded =
                    Bounded { noun: "container", field: container.key("resources"), amount: &amount };
                bounded.check(item, &mut denials);
                bounded.check_default_limit(item, &mut denials);
            }
        }
        for item in items_for(range, "Pod") {
            let amount = |side: &str, resource: &str| total(spec, side, resource);
            Bounded { noun: "pod", field: spec.key("containers"), amount: &amount }.check(item, &mut denials);
        }
        denials
    }
}

impl Server {
    /// What `range` refuses of a PersistentVolumeClaim, or of the template of one.
    pub fn claim_outside(&self, claim: &Data, range: &Data) -> Vec<Denial> {
        let report = Report::new(self.minor(), Apply::Lenient);
        let spec = report.root(claim).key("spec");
        // A claim's limits mean nothing, so both bounds are on its request.
        let amount = |_: &str, resource: &str| amount(spec, "requests", resource);
        let bounded = Bounded { noun: "claim", field: spec.at("resources.requests"), amount: &amount };
        let mut denials = Vec::new();
        for item in items_for(report.root(range), "PersistentVolumeClaim") {
            bounded.check(item, &mut denials);
        }
        denials
    }
}

fn bounds<'f>(item: Field<'f>, key: &'f str) -> impl Iterator<Item = (&'f str, Field<'f>, Quantity)> {
    item.key(key).entries().filter_map(|(resource, bound)| Some((resource, bound, Quantity::of(bound.data)?)))
}

impl Bounded<'_, '_> {
    fn check(&self, item: Field, denials: &mut Vec<Denial>) {
        let noun = self.noun;
        let mut deny = |reason: String, bound: Field, fault: Option<String>| {
            denials.extend(fault.map(|fault| Denial::new(reason, self.field, fault).demanded_by(bound)));
        };
        for (resource, bound, least) in bounds(item, "min") {
            let fault = self.fault(resource, ["requests", "limits"], |amount| amount < least);
            deny(format!("a {noun} needs at least {least} of {resource}"), bound, fault);
        }
        for (resource, bound, most) in bounds(item, "max") {
            let fault = self.fault(resource, ["limits", "requests"], |amount| amount > most);
            deny(format!("a {noun} may have at most {most} of {resource}"), bound, fault);
        }
        for (resource, bound, most) in bounds(item, "maxLimitRequestRatio") {
            let reason = format!(
                "a {noun}'s limit of {resource} may be at most {} times its request",
                most.as_float()
            );
            deny(reason, bound, self.ratio_fault(resource, most));
        }
    }

    /// The first side has to name the resource, and neither may be beyond the bound.
    fn fault(
        &self,
        resource: &str,
        sides: [&str; 2],
        is_beyond: impl Fn(Quantity) -> bool,
    ) -> Option<String> {
        if (self.amount)(sides[0], resource).is_none() {
            return Some(format!("{}.{resource} is not set", sides[0]));
        }
        sides.into_iter().find_map(|side| {
            let amount = (self.amount)(side, resource).filter(|amount| is_beyond(*amount))?;
            Some(if self.noun == "claim" {
                format!("it asks for {amount}")
            } else {
                format!("{side}.{resource} is {amount}")
            })
        })
    }

    fn ratio_fault(&self, resource: &str, most: Quantity) -> Option<String> {
        let nonzero = |side| (self.amount)(side, resource).filter(|amount| *amount != Quantity::ZERO);
        let Some((limit, request)) = nonzero("limits").zip(nonzero("requests")) else {
            return Some(format!("it lacks a request or a limit of {resource}"));
        };
        let is_beyond = limit.thousandths().saturating_mul(1000)
            > request.thousandths().saturating_mul(most.thousandths());
        is_beyond.then(|| format!("the limit is {limit}, and the request {request}"))
    }

    /// A default limit below the container's own request makes the pod invalid.
    fn check_default_limit(&self, item: Field, denials: &mut Vec<Denial>) {
        for (resource, bound, default) in bounds(item, "default") {
            let request = (self.amount)("requests", resource).unwrap_or(Quantity::ZERO);
            if (self.amount)("limits", resource) == Some(default) && request > default {
                let reason = format!("a container without a limit of {resource} gets {default}");
                let fault = format!("requests.{resource} is {request}, which is above that limit");
                denials.push(Denial::new(reason, self.field, fault).demanded_by(bound));
            }
        }
    }
}
