//! Objects that a change takes from the manifests of one unit to those of another.
//!
//! Flux and Argo CD each sync a unit by itself. If the new unit comes first it takes the object over, and the old one
//! leaves it alone. If the old one comes first it prunes the object. Nothing in a repository settles which.

use std::sync::Arc;

use chartproof_gocompat::Data;
use foldhash::HashMap;

use crate::analysis::environment::{Manifests, WrittenObject};
use crate::analysis::note;
use crate::project::changes::Change;
use crate::project::entry::Plain;
use crate::project::{Entry, programs};
use crate::report::{Finding, FindingKind, Note, Report, Resource};

#[derive(Debug, Default)]
pub(in crate::project) struct Moves {
    /// What the unit takes from others, as they had it.
    pub arrived: Vec<WrittenObject>,
    /// What it gives away, with the name of the unit that takes it.
    left: HashMap<Identity, String>,
}

/// A kind, a namespace and a name.
type Identity = [String; 3];

/// The manifests of an entry that has changed.
struct Sides<'a> {
    place: usize,
    /// Tells one cluster from another.
    cluster: (&'a Option<String>, &'a str),
    old: Option<&'a Manifests>,
    new: Option<&'a Manifests>,
}

/// Tells each entry what it takes and gives.
pub(in crate::project) fn find(entries: &mut [Entry]) {
    let changed: Vec<usize> = (0..entries.len()).filter(|&at| has_other_manifests(&entries[at])).collect();
    if changed.len() < 2 {
        return;
    }
    // A unit that cannot be built says so in its own check.
    let sides = programs::each(&changed, |&place| {
        let [old, new] = plain_sides(&entries[place]).map(|side| side?.manifests().ok().map(|it| &**it));
        let origin = &entries[place].spec.origin;
        Sides { place, cluster: (&origin.environment, &origin.destination), old, new }
    });
    let mut takers = HashMap::default();
    for side in &sides {
        for (identity, _) in only_in(side.new, side.old) {
            takers.entry((side.cluster, identity)).or_insert_with(Vec::new).push(side);
        }
    }
    let mut moves = HashMap::<usize, Moves>::default();
    for side in &sides {
        for (identity, object) in only_in(side.old, side.new) {
            for taker in takers.get(&(side.cluster, identity.clone())).into_iter().flatten() {
                // Each cluster that the project names has entries of its own.
                if entries[taker.place].cluster == entries[side.place].cluster || side.new.is_none() {
                    moves.entry(taker.place).or_default().arrived.push(object.clone());
                    let name = taker.new.map(|it| it.name.clone()).unwrap_or_default();
                    moves.entry(side.place).or_default().left.insert(identity.clone(), name);
                }
            }
        }
    }
    for (place, moves) in moves {
        entries[place].moves = Some(Arc::new(moves));
    }
}

fn plain_sides(entry: &Entry) -> [Option<&Plain>; 2] {
    match &entry.change {
        Change::Added => [None, entry.spec.plain()],
        Change::Removed => [entry.spec.plain(), None],
        Change::Kept { old, .. } => [old.plain(), entry.spec.plain()],
        _ => [None, None],
    }
}

fn has_other_manifests(entry: &Entry) -> bool {
    let [old, new] = plain_sides(entry).map(|side| side.map(|it| &it.digest));
    old != new
}

fn only_in<'a>(one: Option<&'a Manifests>, other: Option<&Manifests>) -> Vec<(Identity, &'a WrittenObject)> {
    let Some(one) = one else { return Vec::new() };
    let mut found = Vec::new();
    for object in one.objects() {
        let text = |path: &[&str]| object.data.at(path).and_then(Data::scalar_text).map(|it| it.to_string());
        let Some((kind, name)) = text(&["kind"]).zip(text(&["metadata", "name"])) else { continue };
        let namespace = text(&["metadata", "namespace"]).unwrap_or_else(|| one.namespace.clone());
        let namespace = if has_no_namespace(&kind) { String::new() } else { namespace };
        let wanted = Some(&*namespace).filter(|it| !it.is_empty());
        if other.is_none_or(|other| other.find(&kind, wanted, &name).is_none()) {
            found.push(([kind, namespace, name], object));
        }
    }
    found
}

/// No cluster is at hand to ask. For another such kind, a move is seen if the two units have one namespace.
fn has_no_namespace(kind: &str) -> bool {
    kind.starts_with("Cluster")
        || kind.ends_with("Class")
        || matches!(kind, "Namespace" | "PersistentVolume" | "CustomResourceDefinition")
}

impl Moves {
    /// Rewords what the report of the unit `old` says of the objects that it gives away.
    pub fn reword(&self, report: &mut Report, old: &Manifests) {
        let mut notes: Vec<Note> = Vec::new();
        report.findings.retain_mut(|finding| {
            let Some((resource, taker)) = self.taker(finding, old) else { return true };
            // The sources of one Application are synced together.
            if finding.kind == FindingKind::DataLoss && *taker != old.name {
                finding.message =
                    format!("it moves to {taker}, and unless that is synced first, {}", finding.message);
                finding.advice =
                    Some("turn pruning off for it in one change, and move it in the next".into());
                return true;
            }
            let message = format!("moved to {taker}");
            if finding.kind == FindingKind::Missing {
                match notes.iter_mut().find(|note| note.message == message) {
                    Some(note) => note.resources.push(resource),
                    None => notes.push(Note { resources: vec![resource], ..note("moved", message) }),
                }
            }
            !matches!(finding.kind, FindingKind::Missing | FindingKind::DataLoss)
        });
        report.notes.extend(notes);
    }

    fn taker(&self, finding: &Finding, old: &Manifests) -> Option<(Resource, &String)> {
        let resource = finding.resource.clone()?;
        let written = old.find(&resource.kind, resource.namespace.as_deref(), &resource.name)?;
        let own =
            written.data.at(&["metadata", "namespace"]).and_then(Data::as_str).unwrap_or(&old.namespace);
        let namespace = if has_no_namespace(&resource.kind) { "" } else { own };
        let taker = self.left.get(&[resource.kind.clone(), namespace.to_owned(), resource.name.clone()])?;
        Some((resource, taker))
    }
}
