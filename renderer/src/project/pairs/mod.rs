//! Which entry of the base each entry of the work tree is.

mod endings;

use std::sync::Arc;

use foldhash::{HashMap, HashSet};

use super::Entry;
use super::changes::Change;
use super::clusters::peers::{self, Membership};
use super::entry::Spec;

/// Ways to tell that two units are one, the strictest first.
const IDENTITIES: [fn(&Spec) -> Option<String>; 4] = [
    |spec| Some(format!("{} {:?} {}", installation(spec), spec.origin.lineage, spec.origin.part)),
    |spec| Some(format!("{} {}", installation(spec), spec.origin.part)),
    |spec| Some(format!("{} {}", installation(spec), spec.origin.is_managed_namespace())),
    |spec| {
        // Helm would uninstall a renamed release. Argo CD tracks objects by their Application, whatever makes them.
        let application = spec.origin.lineage.last().filter(|name| name.starts_with("Application/"))?;
        let origin = &spec.origin;
        Some(format!(
            "{application} {:?}",
            (&origin.environment, &origin.destination, origin.is_managed_namespace())
        ))
    },
];

fn installation(spec: &Spec) -> String {
    let cluster = (&spec.origin.environment, &spec.origin.destination);
    if spec.plain().is_some() {
        return format!("{cluster:?} {}", spec.origin.name());
    }
    format!("{cluster:?} {:?}", (spec.namespace.as_deref().unwrap_or("default"), &spec.name, &spec.scenario))
}

/// The entries of the work tree, each with what it is against the base, and then those that only the base has.
pub(super) fn pair(now: &[Entry], then: &[Entry]) -> Vec<Entry> {
    let units: Vec<&[Entry]> = now.chunk_by(Entry::is_same_release).collect();
    let mut unpaired: Vec<Option<&Entry>> = then.iter().map(Some).collect();
    let mut partners: Vec<Option<&Entry>> = vec![None; units.len()];
    for identity in IDENTITIES {
        let key = |entry: &Entry| if entry.hides_releases() { None } else { identity(&entry.spec) };
        let mut waiting: HashMap<String, Vec<usize>> = HashMap::default();
        for (at, old) in unpaired.iter().enumerate().rev() {
            if let Some(key) = old.and_then(key) {
                waiting.entry(key).or_default().push(at);
            }
        }
        for (unit, partner) in units.iter().zip(&mut partners).filter(|(_, partner)| partner.is_none()) {
            let place = key(&unit[0]).and_then(|key| waiting.get_mut(&key)?.pop());
            *partner = place.and_then(|place| unpaired[place].take());
        }
    }

    let broken_then = broken(then);
    let mut paired = Vec::new();
    for (unit, partner) in units.into_iter().zip(partners) {
        let change = match partner {
            Some(old) => Change::kept(old.spec.clone()),
            None => {
                let fault = broken_then.iter().find(|it| covers(it, &unit[0])).and_then(|it| it.fault());
                fault.cloned().map_or(Change::Added, Change::Unknown)
            }
        };
        paired.extend(unit.iter().map(|entry| Entry { change: change.clone(), ..entry.clone() }));
    }
    paired.extend(removed(unpaired.into_iter().flatten(), now));
    paired
}

/// Those of the base's entries without a partner that are really gone.
fn removed<'a>(unpaired: impl Iterator<Item = &'a Entry>, now: &[Entry]) -> Vec<Entry> {
    let broken_now = broken(now);
    let with_scenarios: HashSet<_> = now.iter().map(|it| (release_of(it), it.scenario().is_some())).collect();
    let peers: HashMap<_, _> = now
        .iter()
        .filter_map(|it| Some((peers::cluster_of(&it.spec), it.spec.origin.peers.as_ref()?)))
        .collect();
    let mut gone = Vec::new();
    for old in unpaired {
        // What lies below something that cannot be read now is not known to be gone, and that error is told already.
        let is_hidden = broken_now.iter().any(|broken| covers(broken, old));
        // What could not be read then and can now is told with each unit that is in it.
        let is_fixed = old.fault().is_some() && now.iter().any(|new| covers(old, new));
        // A scenario is a way to check a release, and nothing is uninstalled with it.
        let has_other_scenario = with_scenarios.contains(&(release_of(old), true))
            || old.scenario().is_some() && with_scenarios.contains(&(release_of(old), false));
        if is_hidden || is_fixed || old.is_release() && has_other_scenario {
            continue;
        }
        let mut old = Entry { change: Change::Removed, ..old.clone() };
        let left = peers.get(&peers::cluster_of(&old.spec));
        let origin = &mut Arc::make_mut(&mut old.spec).origin;
        origin.peers = left.map(|it| Membership { peers: it.peers.clone(), own: None });
        let may_hold_it =
            |it: &&&Entry| it.hides_releases() && it.spec.origin.environment == origin.environment;
        if let Some(broken) = broken_now.iter().find(may_hold_it) {
            let message = format!("it may have moved into {}, which cannot be read", broken.name());
            origin.note("removed-release", message);
        }
        gone.push(old);
    }
    endings::settle(&mut gone, now);
    gone
}

fn release_of(entry: &Entry) -> (&Option<String>, Option<&str>, &str) {
    (&entry.spec.origin.environment, entry.namespace(), entry.name())
}

fn broken(entries: &[Entry]) -> Vec<&Entry> {
    entries.iter().filter(|entry| entry.fault().is_some()).collect()
}

/// Whether `entry` is, or came through, the object that `broken` stands for.
fn covers(broken: &Entry, entry: &Entry) -> bool {
    let broken = &broken.spec.origin;
    let origin = &entry.spec.origin;
    (broken.hides_environments() || broken.environment == origin.environment)
        && broken.lineage.last().is_some_and(|name| origin.lineage.contains(name))
}
