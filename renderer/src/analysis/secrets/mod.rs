//! Which texts of a comparison are secret, and what they reach.
//!
//! A secret is masked wherever its text shows. To find what derives from it, such as its hash, the
//! side is rendered again with a stand-in for it, and whatever changes is masked too.

pub(crate) mod mask;
pub(crate) mod stand_in;

use std::cell::RefCell;
use std::sync::Arc;

use chartproof_gocompat::Data;
use foldhash::{HashMap, HashSet};

use self::mask::{Mask, Secrets, conceal, for_each_scalar, is_secret_field};
use self::stand_in::{Disguised, looked_up, replace, stand_in};
use crate::analysis::fields::Difference;
use crate::analysis::lines::{Block, line_diff};
use crate::analysis::variance::{blank, blank_text};
use crate::analysis::{Analysis, Outcome, Problem, RenderedObject, Run};
use crate::report::{CauseKind, Change, FieldPath, FieldValue, Finding, FindingKind, Resource};
use crate::server::is_secret;
use crate::{Error, Location};

/// A shorter value turns up inside a Secret by accident.
const SHORTEST_EMBEDDED: usize = 4;

pub(crate) struct Masking<'a> {
    analysis: &'a Analysis<'a>,
    /// Masks every secret.
    all: Mask,
    /// Masks what is known to be a credential. A Secret also holds host and user names, so only this
    /// is applied to the names of objects and fields.
    credentials: Mask,
    /// The user's values that are secret.
    values: HashSet<String>,
    stand_ins: RefCell<HashMap<*const Run, Option<Outcome>>>,
}

impl<'a> Masking<'a> {
    /// Gathers the secrets of `runs`. They must outlive the result, which tells them apart by address.
    pub fn of(analysis: &'a Analysis<'a>, runs: &[&Run], problems: &[Problem]) -> Self {
        let mut found = Gathered::default();
        if !analysis.comparison.shows_secrets {
            found.gather(runs, problems);
        }
        let Gathered { all, credentials, values } = found;
        Masking {
            analysis,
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

    pub fn finding(&self, problem: &Problem) -> Finding {
        let mut finding = problem.finding.clone();
        finding.resource.iter_mut().for_each(|resource| self.resource(resource));
        finding.message = match finding.kind {
            FindingKind::RenderFailed => self.failure(&problem.side, &finding.message),
            _ => self.text(&finding.message),
        };
        finding.locations = finding.locations.into_iter().map(|at| self.location(at)).collect();
        finding.changes =
            problem.differences.iter().map(|difference| self.change(problem, difference)).collect();
        for (change, known) in finding.changes.iter_mut().zip(problem.finding.changes.iter().cloned()) {
            (change.manager, change.time, change.prediction) = (known.manager, known.time, known.prediction);
        }
        let is_about_secret = !self.analysis.comparison.shows_secrets && touches_secret_data(problem);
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

    fn change(&self, problem: &Problem, difference: &Difference) -> Change {
        let Difference { path, expected_path, expected, actual } = difference;
        let was = expected
            .as_ref()
            .map(|value| self.value(&problem.reference, problem.expected.as_ref(), expected_path, value));
        let is = actual.as_ref().map(|value| self.value(&problem.side, problem.actual.as_ref(), path, value));
        let is_concealed = !self.analysis.comparison.shows_secrets
            && problem.subject().is_some_and(|entry| is_secret_field(&entry.data, path));
        let lines = match [expected, &was, actual, &is].map(|value| value.as_ref().and_then(Data::as_str)) {
            [Some(old), Some(old_shown), Some(new), Some(new_shown)] if !is_concealed => {
                line_diff(Block { real: old, shown: old_shown }, Block { real: new, shown: new_shown })
            }
            _ => Vec::new(),
        };
        let path = self.credentials.path(path);
        Change { path, expected: was.map(FieldValue), actual: is.map(FieldValue), lines, ..Change::default() }
    }

    fn value(&self, run: &Run, entry: Option<&RenderedObject>, path: &FieldPath, value: &Data) -> Data {
        let Some(entry) = entry.filter(|_| !self.analysis.comparison.shows_secrets) else {
            return value.clone();
        };
        if is_secret_field(&entry.data, path) {
            return conceal(value);
        }
        let masked = self.all.data(value);
        let other = self.stand_in(run).and_then(Result::ok);
        match other.as_ref().and_then(|objects| objects.get(&entry.key)) {
            Some(twin) if path.value_in(&twin.data) != path.value_in(&entry.data) => blank(
                &masked,
                path.value_in(&twin.data).map(|twin| self.all.data(twin)).as_ref(),
                FieldValue::MASK,
            ),
            _ => masked,
        }
    }

    /// The run with a stand-in for each secret value and each Secret that it looks up, if it has any.
    fn stand_in(&self, run: &Run) -> Option<Outcome> {
        let render = || {
            let plan = run.plan.as_ref().filter(|_| !self.analysis.comparison.shows_secrets)?;
            let looks_up = plan.world.lookup.is_some() && !looked_up(&plan.inputs).is_empty();
            if self.values.is_empty() && !looks_up {
                return None;
            }
            let swap = |text: &str| self.values.contains(text).then(|| stand_in(text));
            let values = replace(&plan.inputs.given.clone().into(), &swap).as_map().cloned();
            let mut plan = plan.with_sources(plan.inputs.release.chart.clone(), values).ok()?;
            plan.world.lookup = plan.world.lookup.map(|lookup| Arc::new(Disguised(lookup)) as _);
            Some(self.analysis.render(&plan))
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
    fn gather(&mut self, runs: &[&Run], problems: &[Problem]) {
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
            for value in paths.iter().filter_map(|path| values.follow(path)) {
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
        for value in problems
            .iter()
            .filter(|problem| touches_secret_data(problem))
            .flat_map(|problem| &problem.shown_values)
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

fn touches_secret_data(problem: &Problem) -> bool {
    problem
        .subject()
        .is_some_and(|entry| problem.differences.iter().any(|it| is_secret_field(&entry.data, &it.path)))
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
        scalar => scalar.scalar_text().iter().for_each(|text| visit(key, text)),
    }
}
