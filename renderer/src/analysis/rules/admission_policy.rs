//! `rejected`: a ValidatingAdmissionPolicy denies an object. `stuck`: it denies a workload's pods.
//!
//! An object that an upgrade changes is judged as an update, and any other as if it were created. Where the answer
//! depends on what no file has, such as who applies the object, a note says so.

use std::collections::hash_map::Entry;
use std::sync::Arc;

use chartproof_admission::{Parameters, Policy, Request, Ruling, Server};
use chartproof_gocompat::{Data, Text};
use foldhash::HashMap;

use super::governing::{Governing, Governor, refused_pods};
use super::{Fault, Faults, Scene};
use crate::Result;
use crate::analysis::admission::Judge;
use crate::analysis::environment::{Kind, Member, kinds};
use crate::base::names::group_of;
use crate::report::FindingKind;

/// A policy with one of its bindings.
struct Bound<'g, 'a> {
    policy: Policy<'g>,
    governor: &'g Governor<'a>,
}

pub(super) fn check<'a>(scene: &Scene<'a>, faults: &mut Faults<'a>) -> Result<()> {
    let Some(governing) = Governing::of(scene)? else { return Ok(()) };
    if let Some(reason) = &governing.cluster.denied {
        faults.leave_open(None, format!("some of the cluster's own rules could not be read: {reason}"));
    }
    let policies = governing.all(&kinds::ADMISSION_POLICY, None);
    let bindings = governing.all(&kinds::ADMISSION_POLICY_BINDING, None);
    let mut bound = Vec::new();
    for binding in bindings.iter() {
        let bind = |governor| Bound::of(governor, binding);
        bound.extend(policies.iter().find_map(bind));
    }
    if bound.is_empty() {
        return Ok(());
    }
    let mut judges = HashMap::default();
    for subject in scene.subjects() {
        // A custom resource gets its defaults from the definitions that its unit sees.
        let judge = match judges.entry(Arc::as_ptr(subject.run)) {
            Entry::Occupied(known) => known.into_mut(),
            Entry::Vacant(place) => place.insert(Judge::new(scene.analysis, subject.run, &[])?),
        };
        let namespace = subject.namespace().and_then(|name| governing.namespace(name));
        let sent = governing.as_sent(subject);
        let resource = resource_of(judge, subject);
        let as_sent = Request {
            object: &sent,
            old: None,
            resource: &resource,
            namespace: namespace.as_ref().map(|it| &it.data),
        };
        let hearing = Hearing { governing: &governing, server: &judge.server, bound: &bound, subject };

        let pod = governing.pod(subject);
        let is_pod = subject.pods().is_some_and(|pods| pods.root.path.is_empty());
        if let Some(pod) = &pod {
            hearing.hear(&Request { object: pod.data(), resource: "pods", ..as_sent }, true, faults);
        }
        let old = replaced(scene, subject)
            .and_then(|old| judge.server.stored(&governing.as_sent(Member { run: subject.run, ..old })));
        let as_sent = Request { old: old.as_ref(), ..as_sent };
        if !is_pod
            && bound.iter().any(|it| it.policy.may_apply(&as_sent))
            && let Some(object) = judge.server.stored(&sent)
        {
            hearing.hear(&Request { object: &object, ..as_sent }, false, faults);
        }
    }
    Ok(())
}

impl<'g, 'a> Bound<'g, 'a> {
    fn of(governor: &'g Governor<'a>, binding: &'g Governor<'a>) -> Option<Self> {
        Some(Bound { policy: Policy::bound(&governor.data, &binding.data)?, governor })
    }
}

/// The deployed object that `subject` changes. A golden hides values, so it cannot stand for one.
fn replaced<'a>(scene: &Scene<'a>, subject: Member<'a>) -> Option<Member<'a>> {
    if !Arc::ptr_eq(scene.comparable()?, subject.run) {
        return None;
    }
    let kind = Kind::named(&subject.key.group, &subject.key.kind);
    let mut namesakes = scene.deployed()?.named(&kind, subject.namespace(), &subject.key.name).into_iter();
    namesakes.find(|old| kind.is_of(&old.key) && old.data != subject.data)
}

/// The plural by which policies name the object's kind.
fn resource_of(judge: &Judge<'_>, subject: Member<'_>) -> String {
    let served = judge.served.as_ref().and_then(|it| it.plural(subject.api_version(), &subject.key.kind));
    let known = served.or_else(|| judge.server.plural(&subject.data));
    known.map_or_else(|| kinds::usual_plural(&subject.key.kind), String::from)
}

struct Hearing<'h, 's, 'a> {
    governing: &'h Governing<'s, 'a>,
    server: &'h Server,
    bound: &'h [Bound<'h, 'a>],
    subject: Member<'a>,
}

impl<'a> Hearing<'_, '_, 'a> {
    fn hear(&self, request: &Request<'_>, is_of_pod: bool, faults: &mut Faults<'a>) {
        let subject = self.subject;
        for Bound { policy, governor } in self.bound.iter().filter(|it| it.policy.may_apply(request)) {
            let found = policy.parameters().map(|place| self.parameters(place)).unwrap_or_default();
            // A real cluster is asked only for the parameters of its own policies.
            let is_all = self.governing.cluster.is_complete && governor.member.is_none();
            let Ruling { denials, unchecked, depends_on } = policy.rule(self.server, request, &found, is_all);
            let title = governor.title();
            for denial in denials {
                let action = if request.old.is_some() { "the change" } else { "it" };
                let why = format!("{title} denies {action}: {}", denial.reason);
                let fault = if is_of_pod {
                    refused_pods(subject, &why, None).at_name(subject, "its pods are denied")
                } else {
                    Fault::new(FindingKind::Rejected, subject, why).at_name(subject, "this object is denied")
                };
                faults.add(governor.point(fault, &denial.demand));
            }
            if let Some(why) = unchecked {
                faults.add(Fault::new(
                    FindingKind::Unchecked,
                    subject,
                    format!("{title} applies, and {why}"),
                ));
            }
            if let Some(what) = depends_on {
                faults
                    .leave_open(Some(subject), format!("{title} is not judged, since it depends on {what}"));
            }
        }
    }

    fn parameters(&self, place: Parameters<'_>) -> Vec<Data> {
        let kind = Kind::named(group_of(place.api_version), place.kind);
        let namespace = place.namespace.map(Text::from).or_else(|| self.subject.namespace().cloned());
        let mut candidates = self.governing.all(&kind, None);
        if candidates.is_empty() {
            candidates = self.governing.all(&kind, namespace.as_ref());
        }
        let named = candidates.iter().filter(|it| place.name.is_none_or(|name| *name == *it.name));
        named.filter_map(|it| self.server.stored(&it.data)).collect()
    }
}
