//! Which texts of a comparison are secret, and what they reach.
//!
//! A secret is masked wherever its text shows. To find what derives from it, such as its hash, the
//! side is rendered again with a stand-in for it, and whatever changes is masked too.

pub(crate) mod find;
mod gather;
pub(crate) mod mask;
pub(crate) mod stand_in;

use std::cell::RefCell;
use std::sync::Arc;

use chartproof_gocompat::Data;
use foldhash::HashMap;

use self::find::Secret;
use self::gather::Gathered;
use self::mask::{Mask, conceal, is_secret_field};
use self::stand_in::{StandIns, Style};
use crate::analysis::fields::Difference;
use crate::analysis::lines::{Block, line_diff};
use crate::analysis::variance::{blank, blank_text};
use crate::analysis::{Analysis, Outcome, Problem, RenderedObject, Run};
use crate::report::{CauseKind, Change, FieldPath, FieldValue, Finding, FindingKind, Resource};
use crate::values::Prepared;
use crate::{Error, Location};

pub(crate) struct Masking<'a> {
    analysis: &'a Analysis<'a>,
    /// Masks every secret.
    all: Mask,
    /// Masks what is known to be a credential. A Secret also holds host and user names, so only this
    /// is applied to the names of objects and fields.
    credentials: Mask,
    /// The secret inputs of each run, by the address of its merged values.
    inputs: HashMap<*const Prepared, Vec<Secret>>,
    stand_ins: RefCell<HashMap<*const Run, Option<Outcome>>>,
}

impl<'a> Masking<'a> {
    /// Gathers the secrets of `runs`. They must outlive the result, which tells them apart by address.
    pub fn of(analysis: &'a Analysis<'a>, runs: &[&Run], problems: &[Problem]) -> Self {
        let mut found = Gathered::default();
        if !analysis.comparison.shows_secrets {
            found.gather(analysis, runs, problems);
        }
        let Gathered { all, credentials, inputs } = found;
        Masking {
            analysis,
            all: all.mask(),
            credentials: credentials.mask(),
            inputs,
            stand_ins: RefCell::default(),
        }
    }

    pub fn text(&self, text: &str) -> String {
        self.credentials.text(text)
    }

    /// A sentence of the server's, which may quote the start of any value.
    fn quoting(&self, text: &str) -> String {
        let quoted = |(at, part): (usize, &str)| match part.strip_suffix('…') {
            _ if at % 2 == 0 => self.text(part),
            // The start of a secret cannot be recognised.
            Some(_) if !self.all.is_empty() => "…".into(),
            _ => self.all.text(part),
        };
        text.split('"').enumerate().map(quoted).collect::<Vec<_>>().join("\"")
    }

    pub fn resource(&self, resource: &mut Resource) {
        resource.name = self.credentials.text(&resource.name);
        resource.namespace = resource.namespace.as_deref().map(|namespace| self.credentials.text(namespace));
    }

    /// The error of a run that failed.
    pub fn error(&self, run: &Run, error: &Error) -> Error {
        let error = &self.located(run, error);
        let masked = Error::new(error.kind(), self.failure(run, error.message()));
        let masked = error.locations().iter().fold(masked, |masked, at| masked.at(self.location(at.clone())));
        error.hint().into_iter().fold(masked, Error::with_hint)
    }

    fn located(&self, run: &Run, error: &Error) -> Error {
        run.plan().into_iter().fold(error.clone(), |error, plan| plan.located(error, self.analysis.cache))
    }

    pub fn finding(&self, problem: &Problem) -> Finding {
        let mut finding = problem.finding.clone();
        finding.resource.iter_mut().for_each(|resource| self.resource(resource));
        let is_failure = matches!(finding.kind, FindingKind::RenderFailed | FindingKind::Blocked)
            && problem.side.outcome.is_err();
        finding.advice = finding.advice.map(|advice| self.text(&advice));
        finding.message = match finding.kind {
            _ if is_failure => self.failure(&problem.side, &finding.message),
            FindingKind::Rejected | FindingKind::Blocked => self.quoting(&finding.message),
            _ => self.text(&finding.message),
        };
        if let (true, Err(error)) = (is_failure, &problem.side.outcome) {
            finding.locations = self.located(&problem.side, error).locations().to_vec();
        }
        finding.locations = finding.locations.into_iter().map(|at| self.location(at)).collect();
        finding.changes =
            problem.differences.iter().map(|difference| self.change(problem, difference)).collect();
        for (change, known) in finding.changes.iter_mut().zip(problem.finding.changes.iter().cloned()) {
            (change.manager, change.time, change.prediction) = (known.manager, known.time, known.prediction);
        }
        let is_about_secret = !self.analysis.comparison.shows_secrets && touches_secret_data(problem);
        for cause in &mut finding.causes {
            cause.fact = if cause.kind == CauseKind::Field {
                self.quoting(&cause.fact)
            } else {
                self.text(&cause.fact)
            };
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
        let labelled =
            |run: &Run, object: &Option<RenderedObject>, path: &FieldPath, value: &Option<Data>| {
                // The two second deploys of an unstable value differ by chance, and a list's order is no field.
                let object = object.as_ref().filter(|it| {
                    path.value_in(&it.data) == value.as_ref() || is_secret_field(&it.data, path)
                });
                let object =
                    object.filter(|_| value.is_some() && problem.finding.kind != FindingKind::Unstable);
                object
                    .and_then(|object| run.generated(self.analysis)?.labelled(object, &path.0))
                    .or_else(|| value.clone())
            };
        let expected = &labelled(&problem.reference, &problem.expected, expected_path, expected);
        let actual = &labelled(&problem.side, &problem.actual, path, actual);
        let was = expected
            .as_ref()
            .map(|value| self.value(&problem.reference, problem.expected.as_ref(), expected_path, value));
        let is = actual.as_ref().map(|value| self.value(&problem.side, problem.actual.as_ref(), path, value));
        // Nothing tells the secrets of a file or a live object, but one stands where the other side's does.
        let beside =
            |run: &Run, shown: &Option<Data>, other: &Option<Data>, other_shown: &Option<Data>| match shown {
                Some(shown) if run.unit.is_manifests() && other != other_shown => {
                    Some(blank_beside(shown, other_shown.as_ref()))
                }
                _ => shown.clone(),
            };
        let (was, is) =
            (beside(&problem.reference, &was, actual, &is), beside(&problem.side, &is, expected, &was));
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
            let plan = run.plan()?;
            let secrets = self.inputs.get(&Arc::as_ptr(&plan.inputs.prepared)).filter(|it| !it.is_empty())?;
            let secrets: Vec<_> = secrets.iter().map(|secret| (secret, Style::Shaped)).collect();
            Some(self.analysis.render(&StandIns(&secrets).put_into(plan.clone(), 0)))
        };
        self.stand_ins.borrow_mut().entry(run).or_insert_with(render).clone()
    }
}

/// `value`, masked where `masked` has a mask: in such a line, all that differs from it.
fn blank_beside(value: &Data, masked: Option<&Data>) -> Data {
    let (Some(text), Some(masked)) = (value.as_str(), masked.and_then(Data::as_str)) else {
        return blank(value, masked, FieldValue::MASK);
    };
    let around = |line: &str| {
        Some((
            line.split_once(FieldValue::MASK)?.0.to_owned(),
            line.rsplit_once(FieldValue::MASK)?.1.to_owned(),
        ))
    };
    let frames: Vec<(String, String)> = masked.lines().filter_map(around).collect();
    let is_one_line = !text.trim_end().contains('\n');
    let hide = |line: &str| {
        let mut framing =
            frames.iter().filter(|(head, tail)| is_one_line || !head.trim().is_empty() || !tail.is_empty());
        match framing
            .find(|(head, tail)| line.strip_prefix(&**head).is_some_and(|rest| rest.ends_with(&**tail)))
        {
            Some((head, tail)) => format!("{head}{}{tail}", FieldValue::MASK),
            None if is_one_line => blank_text(line, masked, FieldValue::MASK),
            None => line.to_owned(),
        }
    };
    text.split('\n').map(hide).collect::<Vec<_>>().join("\n").into()
}

fn touches_secret_data(problem: &Problem) -> bool {
    problem
        .subject()
        .is_some_and(|entry| problem.differences.iter().any(|it| is_secret_field(&entry.data, &it.path)))
}
