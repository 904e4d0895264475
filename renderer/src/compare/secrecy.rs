//! Which texts of a comparison are secret, and what they reach.
//!
//! A secret is masked wherever its text shows. To find what derives from it, such as its hash, the
//! side is rendered again with a stand-in for it, and whatever changes is masked too.

use std::cell::RefCell;
use std::sync::Arc;

use chartproof_gocompat::Data;
use foldhash::{HashMap, HashSet};

use super::fields::{Difference, scalar_text, value_at};
use super::inventory::Entry;
use super::issue::Issue;
use super::lab::{Lab, Outcome, Run};
use super::lines::{Block, line_diff};
use super::mask::{self, Mask, Secrets, conceal, for_each_scalar, is_secret, is_secret_field};
use super::stand_in::{Disguised, looked_up, replace, stand_in};
use super::variance::{blank, blank_text};
use crate::explain::replan;
use crate::report::{CauseKind, Change, FieldPath, FieldValue, Finding, FindingKind, Resource};
use crate::values::follow;
use crate::{Error, Location};

/// A shorter value turns up inside a Secret by accident.
const SHORTEST_EMBEDDED: usize = 4;

pub(super) struct Secrecy<'a> {
    lab: &'a Lab<'a>,
    /// Masks every secret.
    all: Mask,
    /// Masks what is known to be a credential. A Secret also holds host and user names, so only this
    /// is applied to the names of objects and fields.
    credentials: Mask,
    /// The user's values that are secret.
    values: HashSet<String>,
    stand_ins: RefCell<HashMap<*const Run, Option<Outcome>>>,
}

impl<'a> Secrecy<'a> {
    /// Gathers the secrets of `runs`. They must outlive the result, which tells them apart by address.
    pub fn of(lab: &'a Lab<'a>, runs: &[&Run], issues: &[Issue]) -> Self {
        let mut found = Gathered::default();
        if !lab.comparison.shows_secrets {
            found.gather(runs, issues);
        }
        let Gathered { all, credentials, values } = found;
        Secrecy {
            lab,
            all: all.mask(),
            credentials: credentials.mask(),
            values,
            stand_ins: RefCell::default(),
        }
    }

    pub fn text(&self, text: &str) -> String {
        self.credentials.text(text)
    }

    pub fn resource(&self, resource: &mut Resource) {
        resource.name = self.credentials.text(&resource.name);
        resource.namespace = resource.namespace.as_deref().map(|namespace| self.credentials.text(namespace));
    }

    /// The error of a run that failed.
    pub fn error(&self, run: &Run, error: &Error) -> Error {
        let masked = Error::new(error.kind(), self.failure(run, error.message()));
        let masked = error.locations().iter().fold(masked, |masked, at| masked.at(self.location(at.clone())));
        error.hint().into_iter().fold(masked, Error::with_hint)
    }

    pub fn finding(&self, issue: &Issue) -> Finding {
        let mut finding = issue.finding.clone();
        finding.resource.iter_mut().for_each(|resource| self.resource(resource));
        finding.message = match finding.kind {
            FindingKind::RenderFailed => self.failure(&issue.side, &finding.message),
            _ => self.text(&finding.message),
        };
        finding.locations = finding.locations.into_iter().map(|at| self.location(at)).collect();
        finding.changes = issue.differences.iter().map(|difference| self.change(issue, difference)).collect();
        for (change, known) in finding.changes.iter_mut().zip(issue.finding.changes.iter().cloned()) {
            (change.manager, change.time, change.prediction) = (known.manager, known.time, known.prediction);
        }
        let is_about_secret = !self.lab.comparison.shows_secrets && touches_secret_data(issue);
        for cause in &mut finding.causes {
            cause.fact = self.text(&cause.fact);
            cause.location = self.location(cause.location.clone());
            cause.via = cause.via.drain(..).map(|at| self.location(at)).collect();
            if matches!(cause.kind, CauseKind::Value | CauseKind::File) {
                cause.seen.iter_mut().for_each(|seen| seen.value = self.all.text(&seen.value));
                if is_about_secret {
                    cause.location.source_line = None;
                }
                if is_about_secret && cause.kind == CauseKind::Value {
                    cause.seen.iter_mut().for_each(|seen| seen.value = FieldValue::MASK.into());
                }
            }
        }
        finding
    }

    fn location(&self, mut at: Location) -> Location {
        at.label = at.label.map(|label| self.all.text(&label));
        // A line with a place marked on it is code; one without may be a line of values.
        let mask = if at.column.is_some() { &self.credentials } else { &self.all };
        if let Some(masked) = at.source_line.as_deref().map(|line| mask.text(line)) {
            if at.source_line.as_ref() != Some(&masked) {
                (at.column, at.length) = (None, 0);
            }
            at.source_line = Some(masked);
        }
        at
    }

    fn failure(&self, run: &Run, message: &str) -> String {
        let masked = self.all.text(message);
        match self.stand_in(run) {
            Some(Err(other)) => blank_text(&masked, &self.all.text(other.message()), FieldValue::MASK),
            _ => masked,
        }
    }

    fn change(&self, issue: &Issue, difference: &Difference) -> Change {
        let Difference { path, expected_path, expected, actual } = difference;
        let was = expected
            .as_ref()
            .map(|value| self.value(&issue.reference, issue.expected.as_ref(), expected_path, value));
        let is = actual.as_ref().map(|value| self.value(&issue.side, issue.actual.as_ref(), path, value));
        let is_concealed = !self.lab.comparison.shows_secrets
            && issue.subject().is_some_and(|entry| is_secret_field(&entry.data, path));
        let lines = match [expected, &was, actual, &is].map(|value| value.as_ref().and_then(Data::as_str)) {
            [Some(old), Some(old_shown), Some(new), Some(new_shown)] if !is_concealed => {
                line_diff(Block { real: old, shown: old_shown }, Block { real: new, shown: new_shown })
            }
            _ => Vec::new(),
        };
        let path = self.credentials.path(path);
        Change { path, expected: was.map(FieldValue), actual: is.map(FieldValue), lines, ..Change::default() }
    }

    fn value(&self, run: &Run, entry: Option<&Entry>, path: &FieldPath, value: &Data) -> Data {
        let Some(entry) = entry.filter(|_| !self.lab.comparison.shows_secrets) else { return value.clone() };
        if is_secret_field(&entry.data, path) {
            return conceal(value);
        }
        let masked = self.all.data(value);
        let other = self.stand_in(run).and_then(Result::ok);
        match other.as_ref().and_then(|objects| objects.get(&entry.key)) {
            Some(twin) if value_at(&twin.data, path) != value_at(&entry.data, path) => blank(
                &masked,
                value_at(&twin.data, path).map(|twin| self.all.data(twin)).as_ref(),
                FieldValue::MASK,
            ),
            _ => masked,
        }
    }

    /// The run with a stand-in for each secret value and each Secret that it looks up, if it has any.
    fn stand_in(&self, run: &Run) -> Option<Outcome> {
        let render = || {
            let plan = run.plan.as_ref().filter(|_| !self.lab.comparison.shows_secrets)?;
            let looks_up = plan.world.lookup.is_some() && !looked_up(&plan.inputs).is_empty();
            if self.values.is_empty() && !looks_up {
                return None;
            }
            let swap = |text: &str| self.values.contains(text).then(|| stand_in(text));
            let values = replace(&plan.inputs.given.clone().into(), &swap).as_map().cloned();
            let mut plan = replan(plan, plan.inputs.release.chart.clone(), values).ok()?;
            plan.world.lookup = plan.world.lookup.map(|lookup| Arc::new(Disguised(lookup)) as _);
            Some(self.lab.render(&plan))
        };
        self.stand_ins.borrow_mut().entry(run).or_insert_with(render).clone()
    }
}

#[derive(Default)]
struct Gathered {
    all: Secrets,
    credentials: Secrets,
    values: HashSet<String>,
}

impl Gathered {
    fn gather(&mut self, runs: &[&Run], issues: &[Issue]) {
        let entries =
            || runs.iter().filter_map(|run| run.objects()).flat_map(|it| it.entries.iter().chain(&it.broken));
        let mut seen = HashSet::default();
        let secrets =
            entries().filter(|entry| is_secret(&entry.data) && seen.insert(Arc::as_ptr(&entry.data)));
        let contents: Vec<String> = secrets.flat_map(|entry| mask::contents(&entry.data)).collect();
        let names: HashSet<&str> = entries()
            .flat_map(|it| [&*it.key.name, it.key.namespace.as_deref().unwrap_or_default()])
            .collect();
        // What is part of an object's name is a host or a user, and shows in the report anyway.
        let names = Vec::from_iter(names).join("\n");
        contents.iter().filter(|text| !names.contains(text.trim())).for_each(|text| self.all.add(text));
        let contents = contents.join("\0");

        let mut seen = HashSet::default();
        let inputs = runs.iter().filter_map(|run| Some(&run.plan.as_ref()?.inputs));
        for inputs in inputs.filter(|inputs| seen.insert(Arc::as_ptr(&inputs.prepared))) {
            let values = Data::from(inputs.given.clone());
            let paths = inputs
                .release
                .values
                .secret_paths(inputs.dialect, &inputs.release.limits)
                .unwrap_or_default();
            for value in paths.iter().filter_map(|path| follow(&values, path)) {
                for_each_scalar(value, &mut |text| self.add_value(text, true));
            }
            for_each_entry("", &values, &mut |key, text| {
                let is_credential = names_a_credential(key);
                let is_inside =
                    (is_credential || text.len() >= SHORTEST_EMBEDDED) && contents.contains(text.trim());
                if is_inside && !text.trim().is_empty() && (is_credential || !names.contains(text)) {
                    self.add_value(text, is_credential && text.len() >= 8 && !names.contains(text));
                }
            });
            for text in looked_up(inputs) {
                self.all.add(&text);
                self.all.add(&stand_in(&text));
                if !names.contains(text.trim()) {
                    self.credentials.add(&text);
                }
            }
        }
        // The value that changes a Secret may be among the causes of other findings too.
        for value in
            issues.iter().filter(|issue| touches_secret_data(issue)).flat_map(|issue| &issue.shown_values)
        {
            self.all.add_all(value);
        }
    }

    fn add_value(&mut self, text: &str, is_credential: bool) {
        self.all.add(text);
        self.all.add(&stand_in(text));
        if is_credential {
            self.credentials.add(text);
        }
        self.values.insert(text.into());
    }
}

fn touches_secret_data(issue: &Issue) -> bool {
    issue
        .subject()
        .is_some_and(|entry| issue.differences.iter().any(|it| is_secret_field(&entry.data, &it.path)))
}

fn names_a_credential(key: &str) -> bool {
    let key = key.to_ascii_lowercase();
    ["password", "passwd", "token", "secret", "key", "credential"].iter().any(|word| key.ends_with(word))
}

/// Visits each string and number with the key that it stands under.
fn for_each_entry(key: &str, data: &Data, visit: &mut dyn FnMut(&str, &str)) {
    match data {
        Data::Map(map) => map.iter().for_each(|(key, value)| for_each_entry(key, value, visit)),
        Data::List(items) => items.iter().for_each(|item| for_each_entry(key, item, visit)),
        scalar => scalar_text(scalar).iter().for_each(|text| visit(key, text)),
    }
}
