//! Gathers the texts that a report must not show.

use std::sync::Arc;

use aho_corasick::{AhoCorasick, AhoCorasickKind};
use chartproof_gocompat::{Data, Text};
use foldhash::{HashMap, HashSet};
use rayon::prelude::*;

use super::find::{self, Reason, Search, Secret, Spot};
use super::guess::Current;
use super::mask::{self, Secrets};
use super::recognize::{self, each_scalar};
use super::stand_in::Style;
use super::touches_secret_data;
use crate::analysis::{Analysis, Inventory, Problem, RenderedObject, Run};
use crate::base::names::path_text;
use crate::render::Plan;
use crate::server::is_secret;
use crate::values::Prepared;

/// A shorter value turns up inside a Secret by accident.
const SHORTEST_EMBEDDED: usize = 4;

/// A shorter text that is only guessed to be a credential is too common to mask in names and sentences.
const SHORTEST_GUESSED: usize = 8;

#[derive(Default)]
pub(super) struct Gathered {
    pub all: Secrets,
    pub credentials: Secrets,
    /// The texts of the values that the user says are no secrets.
    pub public: Vec<Text>,
    pub inputs: HashMap<*const Prepared, Vec<Secret>>,
}

impl Gathered {
    /// Adds what the runs were given and what their Secrets hold. Telling which suspects are secret takes renders,
    /// which are spent only if the caller `shows_values`.
    pub fn add_runs(&mut self, analysis: &Analysis<'_>, runs: &[&Run], shows_values: bool) {
        let inventories: Vec<&Inventory> = runs.iter().filter_map(|run| run.objects()).collect();
        let objects: Vec<&RenderedObject> =
            inventories.iter().flat_map(|it| it.entries.iter().chain(&it.broken)).collect();
        let names = names_of(&objects);
        let contents = self.add_contents(&objects, &names);
        for text in inventories.iter().flat_map(|objects| &objects.secrets) {
            self.all.add(text);
            if text.len() >= SHORTEST_GUESSED && !names.contains(text) {
                self.credentials.add(text);
            }
        }

        let mut seen = HashSet::default();
        let mut plans: Vec<_> = runs.iter().filter_map(|run| Some((run.plan()?, run.objects()))).collect();
        plans.retain(|(plan, _)| seen.insert(Arc::as_ptr(&plan.inputs.prepared)));
        // Neighbours go to one thread, and renders of the same Helm can take templates from each other.
        plans.sort_by_key(|(plan, _)| plan.inputs.dialect.helm.major());
        let search = Search::new(&Current);
        let secrets_of = |&(plan, objects): &(&Plan, Option<&Inventory>)| {
            let objects = if shows_values { objects } else { None };
            let mut found = find::secrets_by(analysis, plan, objects, &search);
            found.extend(embedded(plan, &found, &contents, &names));
            found
        };
        let found: Vec<_> = if shows_values && plans.len() > 1 {
            plans.par_iter().map(secrets_of).collect()
        } else {
            plans.iter().map(secrets_of).collect()
        };
        for ((plan, _), secrets) in plans.iter().zip(found) {
            for secret in &secrets {
                self.add(secret, &names);
            }
            for text in plan.inputs.release.values.filled_in_texts() {
                self.all.add_in_any_case(&text);
                self.credentials.add_in_any_case(&text);
            }
            self.public.extend(find::exempt(&plan.inputs));
            self.inputs.insert(Arc::as_ptr(&plan.inputs.prepared), secrets);
        }
    }

    /// Adds the credentials in what the problems show, which no value need have given.
    pub fn add_problems(&mut self, problems: &[Problem]) {
        let mut seen = HashSet::default();
        for problem in problems {
            for object in problem.expected.iter().chain(&problem.actual) {
                if seen.insert(Arc::as_ptr(&object.data)) {
                    self.add_recognized(&object.data);
                }
            }
            // The value that changes a Secret may be among the causes of other findings too.
            if touches_secret_data(problem) {
                for value in &problem.shown_values {
                    self.all.add_all(value);
                }
            }
        }
    }

    /// Adds what the Secrets among `objects` hold, and gives all of that as one text.
    fn add_contents(&mut self, objects: &[&RenderedObject], names: &str) -> String {
        let mut seen = HashSet::default();
        let secrets = objects.iter().filter(|it| is_secret(&it.data) && seen.insert(Arc::as_ptr(&it.data)));
        let contents: Vec<String> = secrets.flat_map(|it| mask::contents(&it.data)).collect();
        // What is part of an object's name is a host or a user, and shows in the report anyway.
        let named = occurring(contents.iter().map(|text| text.trim()), names);
        for text in contents.iter().filter(|text| !named.contains(text.trim())) {
            self.all.add(text);
            for part in recognize::parts(text) {
                self.add_part(&text[part]);
            }
        }
        contents.join("\0")
    }

    fn add(&mut self, secret: &Secret, names: &str) {
        self.all.add(&secret.text);
        self.all.add(&Style::Shaped.text(secret, 0));
        let is_in_a_name = names.contains(secret.text.trim());
        let is_credential = match secret.reason {
            Reason::FromSecret | Reason::Declared => true,
            Reason::LookedUp => !is_in_a_name,
            Reason::Named | Reason::Recognized => secret.text.len() >= SHORTEST_GUESSED && !is_in_a_name,
            Reason::WrittenWhole => false,
        };
        if is_credential {
            self.credentials.add(&secret.text);
        }
    }

    fn add_recognized(&mut self, object: &Data) {
        recognize::in_object(object, &mut |_, text, parts| {
            for part in parts {
                if part.len() == text.len() {
                    self.all.add(text);
                } else {
                    self.add_part(&text[part]);
                }
            }
        });
    }

    /// A part of a text is masked in its place anyway. One that may be a plain word is masked only there.
    fn add_part(&mut self, part: &str) {
        if part.len() >= SHORTEST_GUESSED && !part.bytes().all(|byte| byte.is_ascii_lowercase()) {
            self.all.add(part);
        }
    }
}

/// The names and namespaces of `objects`, as one text.
fn names_of(objects: &[&RenderedObject]) -> String {
    let names: HashSet<&str> = objects
        .iter()
        .flat_map(|it| [&*it.key.name, it.key.namespace.as_deref().unwrap_or_default()])
        .collect();
    Vec::from_iter(names).join("\n")
}

/// The same as [`embedded`], for the Secrets of one render.
pub(crate) fn embedded_in(objects: &Inventory, plan: &Plan, known: &[Secret]) -> Vec<Secret> {
    let objects: Vec<&RenderedObject> = objects.entries.iter().chain(&objects.broken).collect();
    let contents: Vec<String> = objects.iter().flat_map(|it| mask::contents(&it.data)).collect();
    embedded(plan, known, &contents.join("\0"), &names_of(&objects))
}

/// The user's values that are part of what a Secret holds, and not among those `known` to be secret.
fn embedded(plan: &Plan, known: &[Secret], contents: &str, names: &str) -> Vec<Secret> {
    let known: HashSet<&str> = known.iter().map(|secret| &*secret.label).collect();
    let mut given = Vec::new();
    each_scalar(&plan.inputs.given.clone().into(), &mut |scalar| {
        let Some(text) = scalar.value.scalar_text() else { return };
        let label = path_text(scalar.path);
        let is_public = find::covers(&plan.inputs.release.public_values, scalar.path);
        if text.trim().len() >= SHORTEST_EMBEDDED && !known.contains(&*label) && !is_public {
            given.push(Secret {
                label,
                text,
                is_number: scalar.value.as_str().is_none(),
                spots: vec![Spot { path: scalar.path.to_vec(), part: None }],
                reason: Reason::WrittenWhole,
                digest: None,
            });
        }
    });
    let inside = occurring(given.iter().map(|it| it.text.trim()), contents);
    let named = occurring(given.iter().map(|it| it.text.trim()), names);
    let is_embedded = |it: &&Secret| inside.contains(it.text.trim()) && !named.contains(it.text.trim());
    given.iter().filter(is_embedded).cloned().collect()
}

/// Those of `needles` that `text` holds.
fn occurring<'a>(needles: impl Iterator<Item = &'a str>, text: &str) -> HashSet<&'a str> {
    /// Fewer are found sooner one by one than an automaton is built.
    const WORTH_AN_AUTOMATON: usize = 64;
    let needles = needles.filter(|needle| !needle.is_empty() && needle.len() <= text.len());
    let needles = Vec::from_iter(needles.collect::<HashSet<_>>());
    if needles.len() < WORTH_AN_AUTOMATON {
        return needles.into_iter().filter(|needle| text.contains(needle)).collect();
    }
    let search = AhoCorasick::builder().kind(Some(AhoCorasickKind::NoncontiguousNFA)).build(&needles);
    let matches = search.iter().flat_map(|search| search.find_overlapping_iter(text));
    matches.map(|found| needles[found.pattern()]).collect()
}
