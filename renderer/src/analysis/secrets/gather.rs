//! Gathers the texts that a report must not show.

use std::sync::Arc;

use aho_corasick::{AhoCorasick, AhoCorasickKind};
use chartproof_gocompat::{Data, Step};
use foldhash::{HashMap, HashSet};
use rayon::prelude::*;

use super::find::{self, Place, Reason, Secret, each_scalar, names_a_credential};
use super::mask::{self, Secrets};
use super::stand_in::Style;
use super::touches_secret_data;
use crate::analysis::{Analysis, Inventory, Problem, Run};
use crate::base::names::path_text;
use crate::render::Plan;
use crate::server::is_secret;
use crate::values::Prepared;

/// A shorter value turns up inside a Secret by accident.
const SHORTEST_EMBEDDED: usize = 4;

#[derive(Default)]
pub(super) struct Gathered {
    pub all: Secrets,
    pub credentials: Secrets,
    pub inputs: HashMap<*const Prepared, Vec<Secret>>,
}

impl Gathered {
    pub fn gather(&mut self, analysis: &Analysis<'_>, runs: &[&Run], problems: &[Problem]) {
        let objects =
            || runs.iter().filter_map(|run| run.objects()).flat_map(|it| it.entries.iter().chain(&it.broken));
        let mut seen = HashSet::default();
        let secrets = objects().filter(|it| is_secret(&it.data) && seen.insert(Arc::as_ptr(&it.data)));
        let contents: Vec<String> = secrets.flat_map(|it| mask::contents(&it.data)).collect();
        let names: HashSet<&str> = objects()
            .flat_map(|it| [&*it.key.name, it.key.namespace.as_deref().unwrap_or_default()])
            .collect();
        // What is part of an object's name is a host or a user, and shows in the report anyway.
        let names = Vec::from_iter(names).join("\n");
        let named = occurring(contents.iter().map(|text| text.trim()), &names);
        contents.iter().filter(|text| !named.contains(text.trim())).for_each(|text| self.all.add(text));
        let contents = contents.join("\0");

        let mut seen = HashSet::default();
        let plans = runs.iter().filter_map(|run| Some((run.plan()?, run.objects())));
        let plans: Vec<_> =
            plans.filter(|(plan, _)| seen.insert(Arc::as_ptr(&plan.inputs.prepared))).collect();
        // Telling which suspects are secret takes renders, and matters only where values are shown.
        let shows_values = problems.iter().any(|problem| !problem.differences.is_empty());
        let secrets_of = |&(plan, objects): &(&Plan, Option<&Inventory>)| {
            let mut found = find::secrets(analysis, plan, objects.filter(|_| shows_values));
            found.extend(embedded(plan, &found, &contents, &names));
            found
        };
        let found: Vec<_> = match shows_values && plans.len() > 1 {
            true => plans.par_iter().map(secrets_of).collect(),
            false => plans.iter().map(secrets_of).collect(),
        };
        for ((plan, _), found) in plans.iter().zip(found) {
            found.iter().for_each(|secret| self.add(secret, &names));
            self.inputs.insert(Arc::as_ptr(&plan.inputs.prepared), found);
        }
        let files = runs.iter().filter(|run| run.unit.is_manifests()).filter_map(|run| run.objects());
        files.flat_map(|it| &it.entries).for_each(|it| self.add_variables(&it.data));
        // The value that changes a Secret may be among the causes of other findings too.
        let changing = problems.iter().filter(|problem| touches_secret_data(problem));
        changing.flat_map(|problem| &problem.shown_values).for_each(|value| self.all.add_all(value));
        let plans = runs.iter().filter_map(|run| run.plan());
        plans.flat_map(|plan| find::exempt(&plan.inputs)).for_each(|text| self.all.remove(&text));
    }

    fn add(&mut self, secret: &Secret, names: &str) {
        self.all.add(&secret.text);
        self.all.add(&Style::Shaped.text(secret, 0));
        let is_credential = match (secret.reason, &secret.place) {
            (Reason::Declared, Place::Values(_)) => true,
            (Reason::Declared, Place::Cluster) => !names.contains(secret.text.trim()),
            (Reason::Named, _) => secret.text.len() >= 8 && !names.contains(&*secret.text),
            (Reason::WrittenWhole, _) => false,
        };
        if is_credential {
            self.credentials.add(&secret.text);
        }
    }

    /// A manifest has no values to go by, but a variable's name may say that it holds a credential.
    fn add_variables(&mut self, object: &Data) {
        for object in [object].into_iter().chain(&mask::last_applied(object)) {
            each_scalar(object, "", &mut Vec::new(), &mut |path, name, value| {
                let is_variable = matches!(path, [.., Step::Key(list), _, Step::Key(field)] if (&**list, &**field) == ("env", "value"));
                let is_literal = |text: &&str| !text.starts_with("$(") && !text.starts_with('(');
                if let Some(text) =
                    value.as_str().filter(is_literal).filter(|_| is_variable && names_a_credential(name))
                {
                    self.all.add(text);
                }
            });
        }
    }
}

/// The user's values that are part of what a Secret holds, and not among those `known` to be secret.
fn embedded(plan: &Plan, known: &[Secret], contents: &str, names: &str) -> Vec<Secret> {
    let known: HashSet<&str> = known.iter().map(|secret| &*secret.label).collect();
    let mut found = Vec::new();
    each_scalar(&plan.inputs.given.clone().into(), "", &mut Vec::new(), &mut |path, _, value| {
        let Some(text) = value.scalar_text().filter(|text| text.trim().len() >= SHORTEST_EMBEDDED) else {
            return;
        };
        let (place, is_number) = (Place::Values(vec![path.to_vec()]), value.as_str().is_none());
        found.push(Secret { label: path_text(path), text, is_number, place, reason: Reason::WrittenWhole });
    });
    let [inside, named] =
        [contents, names].map(|text| occurring(found.iter().map(|it| it.text.trim()), text));
    let is_embedded = |it: &&Secret| inside.contains(it.text.trim()) && !named.contains(it.text.trim());
    found.iter().filter(is_embedded).filter(|it| !known.contains(&*it.label)).cloned().collect()
}

/// Those of `needles` that `text` holds.
fn occurring<'a>(needles: impl Iterator<Item = &'a str>, text: &str) -> HashSet<&'a str> {
    let needles = needles.filter(|needle| !needle.is_empty() && needle.len() <= text.len());
    let needles = Vec::from_iter(needles.collect::<HashSet<_>>());
    if needles.len() < 64 {
        return needles.into_iter().filter(|needle| text.contains(needle)).collect();
    }
    let search = AhoCorasick::builder().kind(Some(AhoCorasickKind::NoncontiguousNFA)).build(&needles);
    search
        .iter()
        .flat_map(|search| search.find_overlapping_iter(text))
        .map(|found| needles[found.pattern()])
        .collect()
}
