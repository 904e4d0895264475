//! Objects that are never created, because the `---` behind them is missing.

use std::sync::Arc;

use bytes::Bytes;
use chartproof_gocompat::{Data, Text, yaml};
use foldhash::HashSet;

use crate::Location;
use crate::analysis::{Analysis, Inventory, Problem, Run};
use crate::base::digest::Address;
use crate::base::input::object_options;
use crate::manifest::Aside;
use crate::manifest::joined::{self, Swallowed};
use crate::report::{Cause, CauseKind, FindingKind, Resource};

/// A swallowed object, and the line before which the `---` belongs.
struct Lost {
    resource: Resource,
    source: Text,
    location: Location,
    via: Vec<Location>,
}

/// The objects that `side` loses. Where that is not `reference` itself, only those that it does not lose too.
pub(crate) fn swallowed(analysis: &Analysis<'_>, reference: &Arc<Run>, side: &Arc<Run>) -> Vec<Problem> {
    let other = reference.objects().filter(|_| !Arc::ptr_eq(reference, side));
    let texts = other.into_iter().flat_map(|it| it.printed.iter().chain(crd_files(it).map(|(_, text)| text)));
    let mut found = lost(analysis, side, &texts.map(|text| Address::of(text)).collect());
    if !found.is_empty() && other.is_some() {
        let identity = |it: &Lost| (it.resource.kind.clone(), it.resource.name.clone());
        let known: HashSet<_> = lost(analysis, reference, &HashSet::default()).iter().map(identity).collect();
        found.retain(|it| !known.contains(&identity(it)));
    }
    let problem = |Lost { resource, source, location, via }| {
        let message = "it is never created: no `---` follows it, so the next object takes its place";
        let mut problem = Problem::new(FindingKind::Invalid, reference, side, message);
        problem.finding.resource = Some(resource);
        problem.finding.template = Some(source.to_string());
        let fact = "the next object starts in the same document".into();
        problem.finding.causes =
            vec![Cause { kind: CauseKind::Field, fact, location, seen: Vec::new(), via, confirmed: true }];
        problem.finding.advice = Some("put a line with `---` between the two".into());
        problem
    };
    found.into_iter().map(problem).collect()
}

/// The outline of each file of `crds/`.
fn crd_files(objects: &Inventory) -> impl Iterator<Item = (Text, &Bytes)> {
    objects.entries.iter().filter_map(|object| match &object.whole {
        Some((file, 0)) => Some((object.source.clone(), &file.outline)),
        _ => None,
    })
}

/// What the texts of `told` lose may be left out.
fn lost(analysis: &Analysis<'_>, run: &Run, told: &HashSet<Address>) -> Vec<Lost> {
    let Some(objects) = run.objects() else { return Vec::new() };
    let options = object_options(analysis.limits);
    let namespace = run.plan().map_or("default", |plan| plan.inputs.release.namespace_or_default());
    let resource = |object: &Data| analysis.objects.resource(object, namespace);

    // A file of manifests, and those of `crds/`.
    let mut files: Vec<(Text, &Bytes)> = Vec::new();
    if let Some((text, object)) =
        objects.text.as_ref().zip(objects.entries.iter().chain(&objects.broken).next())
    {
        files.push((object.source.clone(), text));
    }
    files.extend(crd_files(objects).filter(|(_, text)| !told.contains(&Address::of(text))));
    for object in objects.manifests.iter().flat_map(|manifests| manifests.objects()) {
        files.extend(object.joined_file.as_ref().map(|text| (object.at.file.as_str().into(), text)));
    }
    let mut found = Vec::new();
    for (source, text) in files {
        let mut counted = 0;
        let mut line = 1;
        for Swallowed { object, end } in joined::swallowed(text, &options) {
            line += memchr::memchr_iter(b'\n', &text[counted..end]).count();
            counted = end;
            let location = Location { line: Some(line), ..Location::file(&*source) };
            found.push(Lost {
                resource: resource(&object),
                source: source.clone(),
                location,
                via: Vec::new(),
            });
        }
    }

    // Only a render that loses something is made again, with its source map.
    let mut untold = objects.printed.iter().filter(|document| !told.contains(&Address::of(document)));
    if untold.all(|document| joined::swallowed(document, &options).is_empty()) {
        return found;
    }
    let Some(mapped) = run.plan().and_then(|plan| analysis.mapped(plan).ok()) else { return found };
    // A tool that builds with kustomize refuses the whole document, which is told already.
    let refused = objects.entries.iter().filter(|it| matches!(it.aside, Some(Aside::Refused(_))));
    let refused: HashSet<&Text> = refused.map(|it| &it.source).collect();
    for (source, document) in mapped.documents().filter(|(source, _)| !refused.contains(source)) {
        for Swallowed { object, end } in joined::swallowed(document, &options) {
            let key = document.len() - document[end..].trim_ascii_start().len();
            let printed = mapped.field(document, yaml::Position { key, value: key, depth: 0 }, false);
            let (location, via) =
                printed.map_or_else(|| (Location::file(&**source), Vec::new()), |it| (it.location, it.via));
            found.push(Lost { resource: resource(&object), source: source.clone(), location, via });
        }
    }
    found
}
