//! Which entry of the base each entry of the work tree is.

use std::sync::Arc;

use foldhash::HashMap;

use super::Entry;
use super::changes::Change;
use super::entry::Spec;

/// Ways to tell that two releases are one, the strictest first. The last is for a release that was renamed.
const IDENTITIES: [fn(&Spec) -> Option<String>; 3] = [
    |spec| Some(format!("{} {:?} {}", installation(spec), spec.origin.lineage, spec.origin.part)),
    |spec| Some(installation(spec)),
    |spec| {
        // Helm would uninstall a renamed release. Argo CD tracks objects by their Application.
        let application = spec.origin.lineage.last().filter(|name| name.starts_with("Application/"))?;
        Some(format!("{application} {:?} {}", spec.origin.environment, spec.origin.destination))
    },
];

fn installation(spec: &Spec) -> String {
    let namespace = spec.namespace.as_deref().unwrap_or("default");
    format!(
        "{:?}",
        (&spec.origin.environment, &spec.origin.destination, namespace, &spec.name, &spec.scenario)
    )
}

pub(super) fn pair(now: &[Entry], then: &[Entry]) -> Vec<Entry> {
    let mut releases: Vec<&[Entry]> = now.chunk_by(Entry::is_same_release).collect();
    let mut left: Vec<Option<&Entry>> = then.iter().map(Some).collect();
    let mut partners: Vec<Option<&Entry>> = vec![None; releases.len()];
    for identity in IDENTITIES {
        let key = |entry: &Entry| identity(&entry.spec).filter(|_| !entry.hides_releases());
        let mut waiting: HashMap<String, Vec<usize>> = HashMap::default();
        for (at, key) in left.iter().enumerate().rev().filter_map(|(at, old)| Some((at, key((*old)?)?))) {
            waiting.entry(key).or_default().push(at);
        }
        for (release, partner) in releases.iter().zip(&mut partners).filter(|(_, partner)| partner.is_none())
        {
            *partner = key(&release[0]).and_then(|key| left[waiting.get_mut(&key)?.pop()?].take());
        }
    }
    let faulty = |entries: &'_ [Entry]| {
        entries.iter().filter(|it| it.spec.origin.fault.is_some()).cloned().collect::<Vec<_>>()
    };
    let (broken_now, broken_then) = (faulty(now), faulty(then));
    let mut paired = Vec::new();
    for (release, partner) in releases.drain(..).zip(partners) {
        let change = match (partner, broken_then.iter().find(|broken| covers(broken, &release[0]))) {
            (Some(old), _) => Change::kept(old.spec.clone()),
            (None, Some(broken)) => broken.spec.origin.fault.clone().map_or(Change::Added, Change::Unknown),
            (None, None) => Change::Added,
        };
        paired.extend(release.iter().map(|entry| Entry { change: change.clone(), ..entry.clone() }));
    }
    let is_scenario_only = |old: &Entry| {
        let key = |entry: &Entry| {
            (entry.spec.origin.environment.clone(), entry.spec.namespace.clone(), entry.spec.name.clone())
        };
        now.iter().any(|new| old.spec.scenario != new.spec.scenario && key(old) == key(new))
    };
    // What lies below something that cannot be read now is not known to be gone, and that error is told already.
    let is_hidden = |old: &Entry| broken_now.iter().any(|broken| covers(broken, old));
    // What could not be read then and can now is told with each release that is in it.
    let is_mended = |old: &Entry| old.spec.origin.fault.is_some() && now.iter().any(|new| covers(old, new));
    for old in
        left.into_iter().flatten().filter(|old| !is_hidden(old) && !is_mended(old) && !is_scenario_only(old))
    {
        let mut old = Entry { change: Change::Removed, ..old.clone() };
        if let Some(broken) = broken_now
            .iter()
            .find(|it| it.hides_releases() && it.spec.origin.environment == old.spec.origin.environment)
        {
            Arc::make_mut(&mut old.spec).origin.note(
                "removed-release",
                format!("it may have moved into {}, which cannot be read", broken.name()),
            );
        }
        paired.push(old);
    }
    paired
}

/// Whether `entry` is, or came through, the object that `broken` stands for.
fn covers(broken: &Entry, entry: &Entry) -> bool {
    let (broken, origin) = (&broken.spec.origin, &entry.spec.origin);
    (broken.hides_environments() || broken.environment == origin.environment)
        && broken.lineage.last().is_some_and(|name| origin.lineage.contains(name))
}
