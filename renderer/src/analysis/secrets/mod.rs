//! Which texts of a comparison are secret, and what they reach.
//!
//! A secret is masked wherever its text shows. To find what derives from it, such as its hash, the
//! side is rendered again with a stand-in for it, and whatever changes is masked too.

mod beside;
pub(crate) mod find;
mod gather;
pub(crate) mod guess;
pub(crate) mod mask;
pub(crate) mod recognize;
pub(crate) mod stand_in;

use std::cell::RefCell;
use std::sync::Arc;

use chartproof_gocompat::Data;
use foldhash::HashMap;

use self::beside::masked_like;
use self::find::Secret;
use self::gather::Gathered;
pub(crate) use self::gather::embedded_in;
use self::mask::{Mask, Secrets, conceal, is_secret_field};
use self::stand_in::{StandIns, Style};
use crate::analysis::fields::Difference;
use crate::analysis::lines::{Block, line_diff};
use crate::analysis::variance::{blank, blank_text};
use crate::analysis::{Analysis, Outcome, Problem, RenderedObject, Run};
use crate::render::Plan;
use crate::report::{Cause, CauseKind, Change, FieldPath, FieldValue, Finding, FindingKind, Resource};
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
        let shows_values = problems.iter().any(|problem| !problem.differences.is_empty());
        Masking::new(analysis, runs, problems, shows_values)
    }

    /// For showing the merged [`values`](Self::values) of `run`.
    pub fn of_values(analysis: &'a Analysis<'a>, run: &Run) -> Self {
        Masking::new(analysis, &[run], &[], true)
    }

    fn new(analysis: &'a Analysis<'a>, runs: &[&Run], problems: &[Problem], shows_values: bool) -> Self {
        let mut masking = Masking {
            analysis,
            all: Mask::default(),
            credentials: Mask::default(),
            inputs: HashMap::default(),
            stand_ins: RefCell::default(),
        };
        if analysis.comparison.shows_secrets {
            return masking;
        }
        let mut found = Gathered::default();
        found.add_runs(analysis, runs, shows_values);
        found.add_problems(problems);
        for text in &found.public {
            found.all.remove(text);
        }
        masking.all = found.all.mask().recognizing(found.public);
        masking.credentials = found.credentials.mask();
        masking.inputs = found.inputs;
        masking
    }

    /// The merged values of a release.
    pub fn values(&self, plan: &Plan) -> Data {
        let merged = plan.inputs.prepared.values.clone();
        let Some(secrets) = self.secrets_of(plan) else { return merged.into() };
        let masks: Vec<_> = secrets.iter().map(|secret| (secret, FieldValue::MASK.into())).collect();
        let masked = self.credentials.values(&stand_in::replaced(merged, &masks).into());
        // A key is masked only if a Secret gave it: a password that is `password` must not hide its own key.
        let mut filled_in = Secrets::default();
        for text in plan.inputs.release.values.filled_in_texts() {
            filled_in.add(&text);
        }
        filled_in.mask().data(&masked)
    }

    fn secrets_of(&self, plan: &Plan) -> Option<&[Secret]> {
        self.inputs.get(&Arc::as_ptr(&plan.inputs.prepared)).map(Vec::as_slice)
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
        let error = self.located(run, error);
        let mut masked = Error::new(error.kind(), self.failure(run, error.message())).with_hint_of(&error);
        for at in error.locations() {
            masked = masked.at(self.location(at.clone()));
        }
        masked
    }

    fn located(&self, run: &Run, error: &Error) -> Error {
        match run.plan() {
            Some(plan) => plan.located(error.clone(), self.analysis.cache),
            None => error.clone(),
        }
    }

    pub fn finding(&self, problem: &Problem) -> Finding {
        let mut finding = problem.finding.clone();
        if let Some(resource) = &mut finding.resource {
            self.resource(resource);
        }
        finding.advice = finding.advice.map(|advice| self.text(&advice));
        match (finding.kind, &problem.side.outcome) {
            (FindingKind::RenderFailed | FindingKind::Blocked, Err(error)) => {
                finding.message = self.failure(&problem.side, &finding.message);
                finding.locations = self.located(&problem.side, error).locations().to_vec();
            }
            (FindingKind::Rejected | FindingKind::Blocked, _) => {
                finding.message = self.quoting(&finding.message)
            }
            _ => finding.message = self.text(&finding.message),
        }
        finding.locations = finding.locations.into_iter().map(|at| self.location(at)).collect();
        finding.changes =
            problem.differences.iter().map(|difference| self.change(problem, difference)).collect();
        for (change, known) in finding.changes.iter_mut().zip(problem.finding.changes.iter().cloned()) {
            change.manager = known.manager;
            change.time = known.time;
            change.prediction = known.prediction;
        }
        let is_about_secret = !self.analysis.comparison.shows_secrets && touches_secret_data(problem);
        for cause in &mut finding.causes {
            self.cause(cause, is_about_secret);
        }
        finding
    }

    /// What changes the contents of a Secret is secret, whatever it is called.
    fn cause(&self, cause: &mut Cause, is_about_secret: bool) {
        cause.fact = match cause.kind {
            CauseKind::Field => self.quoting(&cause.fact),
            _ => self.text(&cause.fact),
        };
        cause.location = self.location(cause.location.clone());
        cause.via = cause.via.drain(..).map(|at| self.location(at)).collect();
        if !matches!(cause.kind, CauseKind::Value | CauseKind::File) {
            return;
        }
        let hides_value = is_about_secret && cause.kind == CauseKind::Value;
        for seen in &mut cause.seen {
            seen.value = if hides_value { FieldValue::MASK.into() } else { self.all.text(&seen.value) };
        }
        if is_about_secret {
            cause.location.source_line = None;
        }
    }

    fn location(&self, mut at: Location) -> Location {
        at.label = at.label.map(|label| self.all.text(&label));
        let Some(line) = &at.source_line else { return at };
        // Whatever a Secret holds may be a word of the template language too, so code is masked with more care.
        let is_code = at.column.is_some() && line.contains("{{");
        let masked =
            if is_code { self.all.recognized(&self.credentials.text(line)) } else { self.all.text(line) };
        if masked != *line {
            // The mark would no longer be under its text.
            at.column = None;
            at.length = 0;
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
        let old = Field { run: &problem.reference, object: problem.expected.as_ref(), path: expected_path };
        let new = Field { run: &problem.side, object: problem.actual.as_ref(), path };
        let labelled = |field: &Field<'_>, value: &Data| {
            // The two second deploys of an unstable value differ by chance, which the report is there to show.
            if problem.finding.kind == FindingKind::Unstable {
                return value.clone();
            }
            self.labelled(field, value).unwrap_or_else(|| value.clone())
        };
        let expected = expected.as_ref().map(|value| labelled(&old, value));
        let actual = actual.as_ref().map(|value| labelled(&new, value));

        let masked_expected = expected.as_ref().map(|value| self.value(&old, value));
        let masked_actual = actual.as_ref().map(|value| self.value(&new, value));
        let mut was = masked_expected.clone();
        let mut is = masked_actual.clone();
        if old.run.unit.is_manifests() && masked_actual != actual {
            was = was.map(|value| masked_like(&value, masked_actual.as_ref()));
        }
        if new.run.unit.is_manifests() && masked_expected != expected {
            is = is.map(|value| masked_like(&value, masked_expected.as_ref()));
        }

        let is_concealed = !self.analysis.comparison.shows_secrets
            && problem.subject().is_some_and(|entry| is_secret_field(&entry.data, path));
        let lines = match (block(&expected, &was), block(&actual, &is)) {
            (Some(old), Some(new)) if !is_concealed => line_diff(old, new),
            _ => Vec::new(),
        };
        let path = self.credentials.path(path);
        Change { path, expected: was.map(FieldValue), actual: is.map(FieldValue), lines, ..Change::default() }
    }

    /// The field with a label for each generated part, if it has any.
    fn labelled(&self, field: &Field<'_>, value: &Data) -> Option<Data> {
        let object = field.object?;
        // The order of a list is reported as a change too, and is no field.
        if field.path.value_in(&object.data) != Some(value) && !is_secret_field(&object.data, field.path) {
            return None;
        }
        field.run.generated(self.analysis)?.labelled(object, &field.path.0)
    }

    fn value(&self, field: &Field<'_>, value: &Data) -> Data {
        let Some(object) = field.object else { return value.clone() };
        if self.analysis.comparison.shows_secrets {
            return value.clone();
        }
        if is_secret_field(&object.data, field.path) {
            return conceal(value);
        }
        let masked = self.all.data(value);
        // What differs in the render with stand-ins was computed from a secret.
        let Some(Ok(twins)) = self.stand_in(field.run) else { return masked };
        let Some(twin) = twins.get(&object.key) else { return masked };
        let twin_value = field.path.value_in(&twin.data);
        if twin_value == field.path.value_in(&object.data) {
            return masked;
        }
        blank(&masked, twin_value.map(|it| self.all.data(it)).as_ref(), FieldValue::MASK)
    }

    /// The run with a stand-in for each secret value and each Secret that it looks up, if it has any.
    fn stand_in(&self, run: &Run) -> Option<Outcome> {
        let render = || {
            let plan = run.plan()?;
            let secrets = self.secrets_of(plan).filter(|secrets| !secrets.is_empty())?;
            let secrets: Vec<_> = secrets.iter().map(|secret| (secret, Style::Shaped)).collect();
            Some(self.analysis.render(&StandIns(&secrets).put_into(plan.clone(), 0)))
        };
        self.stand_ins.borrow_mut().entry(run).or_insert_with(render).clone()
    }
}

/// One side of a difference.
struct Field<'a> {
    run: &'a Run,
    object: Option<&'a RenderedObject>,
    path: &'a FieldPath,
}

fn block<'a>(real: &'a Option<Data>, shown: &'a Option<Data>) -> Option<Block<'a>> {
    Some(Block { real: real.as_ref()?.as_str()?, shown: shown.as_ref()?.as_str()? })
}

fn touches_secret_data(problem: &Problem) -> bool {
    problem
        .subject()
        .is_some_and(|entry| problem.differences.iter().any(|it| is_secret_field(&entry.data, &it.path)))
}
