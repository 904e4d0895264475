//! What is wrong with one trial's render, and whether the chart is to blame or the trial's own values.

use std::sync::Arc;

use chartproof_admission::{Refusal, RefusalKind};
use chartproof_gocompat::{Data, Step, Text, json, yaml};
use foldhash::HashSet;

use super::blanks::{is_declared_like, is_left_empty, prints_empty_value, reads_unknown_key};
use super::garbled;
use super::samples::{BUILT_IN, WORD};
use super::switches::DIGITS;
use super::trial::{Setting, Source, Trial};
use crate::analysis::admission::{Judge, Locator};
use crate::analysis::rules::{self, Relation};
use crate::analysis::validity::{swallowed, unusable};
use crate::analysis::{Analysis, Problem, RenderedObject, Run};
use crate::base::input::object_options;
use crate::manifest::joined;
use crate::report::{Cause, CauseKind, FieldPath, FindingKind};
use crate::{Error, ErrorKind, Result};

/// The errors of a call that is written wrongly, whatever it is given.
const OF_THE_TEXT: [&str; 3] =
    ["wrong number of", "is not a method but has arguments", "missing argument for comparison"];

#[derive(Default)]
pub(super) struct Faults {
    /// What the chart is to blame for, whatever was made up.
    pub problems: Vec<Problem>,
    /// What it is to blame for if no other sample does better.
    pub suspicions: Vec<Problem>,
    /// Why it did not render.
    pub failure: Option<ErrorKind>,
    /// Whether the chart asks for more values, or prints a field that the user has to fill.
    pub wants_values: bool,
    /// The names of the fields in which the server refuses something, the innermost first.
    pub refused_fields: Vec<Text>,
    /// Whether the values are known to suit the chart, so that no other sample need be tried.
    pub is_settled: bool,
}

impl Faults {
    /// Whether the server would take all of it.
    pub fn is_accepted(&self) -> bool {
        self.failure.is_none()
            && self.refused_fields.is_empty()
            && self.problems.is_empty()
            && self.suspicions.is_empty()
    }
}

/// The faults of `run`, which is the render of `trial`, that `base` does not have.
pub(super) fn faults(base: &Judge<'_>, run: &Arc<Run>, trial: &Trial) -> Result<Faults> {
    let analysis = base.analysis;
    let guesses = Guesses::of(trial);
    let mut found = Faults::default();
    let objects = match &run.outcome {
        Ok(objects) => objects,
        Err(error) => return of_failure(run, error, trial),
    };
    let known: HashSet<&[u8]> =
        base.run.objects().iter().flat_map(|it| &it.printed).map(|it| &**it).collect();
    let new: Vec<_> = objects.printed.iter().filter(|it| !known.contains(&***it)).collect();
    if new.is_empty() {
        return Ok(found);
    }
    if new.iter().any(|document| repeated_key(analysis, document).is_some()) {
        let is_ours = |problem: &Problem| {
            guesses.keys.iter().any(|key| problem.finding.message.contains(&format!("{key:?}")))
        };
        found.problems.extend(repeated_keys(analysis, run).into_iter().filter(|it| !is_ours(it)));
        found.problems.extend(swallowed(analysis, base.run, run));
    }
    if !guesses.has_blank && new.iter().any(|document| garbled::may_be_in(document)) {
        found.problems.extend(garbled::problems(analysis, run, |text| guesses.is_in(text)));
    }
    let unusable = unusable(base.run, run);
    if !guesses.is_any {
        found.problems.extend(unusable);
    } else if !unusable.is_empty() {
        found.refused_fields.push("objects".into());
    }

    let judge = Judge::new(analysis, run, &[])?;
    let locator = Locator::new(analysis, run);
    for (object, verdict) in judge.new_verdicts(Some(base)) {
        let is_unfilled = |refusal: &Refusal| {
            is_left_empty(run, trial, object, refusal) && !reads_unknown_key(&locator, run, object, refusal)
                || trial.settings.iter().any(|setting| is_users_own(setting, object, refusal))
        };
        // One empty field breaks other rules too.
        let has_unfilled = verdict.refusals.iter().any(is_unfilled);
        found.wants_values |= has_unfilled && !guesses.is_any;
        let is_elsewhere = verdict.refusals.iter().all(|it| guesses.is_far_from(object, it));
        found.is_settled |= is_elsewhere && !verdict.refusals.is_empty() && !has_unfilled;
        for refusal in &verdict.refusals {
            let fields = refusal
                .path
                .iter()
                .rev()
                .filter_map(|step| if let Step::Key(key) = step { Some(key.clone()) } else { None });
            found.refused_fields.extend(fields.take(3).chain(["".into()]));
            let problem =
                || locator.problem(FindingKind::Rejected, run, object, std::slice::from_ref(refusal));
            if is_unfilled(refusal) || has_unfilled && refusal.kind == RefusalKind::Invalid {
                continue;
            }
            if is_elsewhere || guesses.has_no_part_in(object, refusal) {
                found.problems.push(problem());
            } else if found.suspicions.is_empty()
                && trial.settings.iter().any(|setting| is_mangled(setting, object, refusal))
            {
                // One value that is spoilt in many places is one finding.
                found.suspicions.push(problem());
            }
        }
    }
    // What an object lacks to start may be just what the user has to give.
    if !guesses.is_any && found.refused_fields.is_empty() {
        for problem in rules::new_faults(analysis, base.run, run, Relation::Variant)?.problems {
            if prints_empty_value(run, &problem.finding) {
                found.wants_values = true;
            } else {
                found.problems.push(problem);
            }
        }
    }
    Ok(found)
}

fn of_failure(run: &Arc<Run>, error: &Error, trial: &Trial) -> Result<Faults> {
    let mut found = Faults { failure: Some(error.kind()), ..Faults::default() };
    let is_offered = trial.settings.iter().all(|it| it.source == Source::Offered);
    match error.kind() {
        ErrorKind::Cancelled | ErrorKind::Cluster => return Err(error.clone()),
        ErrorKind::Refused | ErrorKind::Values | ErrorKind::Chart => found.wants_values = true,
        // As when a certificate that the user has to give goes to `b64enc`.
        ErrorKind::Template if error.message().ends_with("got nil") => found.wants_values = true,
        _ if is_offered => found.problems.extend(Problem::of_failure(run, run)),
        ErrorKind::Template if fails_for_any_value(error, trial) => {
            found.suspicions.extend(Problem::of_failure(run, run))
        }
        ErrorKind::Template if refuses_declared_form(run, error, trial) => {
            found.is_settled = true;
            found.suspicions.extend(Problem::of_failure(run, run));
        }
        ErrorKind::Manifest => found.suspicions.extend(Problem::of_failure(run, run)),
        _ => {}
    }
    Ok(found)
}

/// Whether the error is in the template's own text: a lost `$`, or a helper or a section of the values that is not there.
fn fails_for_any_value(error: &Error, trial: &Trial) -> bool {
    let message = error.message();
    let expression = error.locations().first().and_then(|at| {
        let start = at.column?.checked_sub(1)?;
        at.source_line.as_ref()?.get(start..start + at.length)
    });
    let root = expression.unwrap_or_default().trim_start_matches('$').trim_start_matches('.');
    let is_of_built_in = BUILT_IN.iter().any(|name| root.starts_with(name));
    let is_bad_field = message.starts_with("nil pointer") || message.starts_with("can't evaluate field");
    let names_setting = trial.settings.iter().filter(|it| it.source != Source::Offered).any(|setting| {
        matches!(setting.path.last(), Some(Step::Key(name)) if root.split('.').any(|field| field == &**name))
    });
    is_bad_field && is_of_built_in && !names_setting
        || message.contains("no template \"") && !message.contains("example")
        || OF_THE_TEXT.iter().any(|words| message.contains(words))
}

/// Whether values.yaml declares the last setting as a map or a list, and a template hands it to a function for text.
fn refuses_declared_form(run: &Run, error: &Error, trial: &Trial) -> bool {
    let (Some(setting), Some(place)) = (trial.settings.last(), error.locations().first()) else {
        return false;
    };
    let (Some(Step::Key(name)), Some(line)) = (setting.path.last(), &place.source_line) else { return false };
    let wrong = match setting.value {
        Data::Map(_) => "expected string, got map",
        Data::List(_) => "expected string, got []",
        _ => return false,
    };
    error.message().contains(wrong)
        && line.split([' ', ')', '|', '}']).any(|word| word.ends_with(&format!(".{name}")))
        && run.plan().is_some_and(|plan| is_declared_like(plan, setting))
}

/// What the values that a trial made up consist of.
#[derive(Default)]
struct Guesses {
    is_any: bool,
    /// Whether it takes a default away.
    has_blank: bool,
    /// Whether any of them is more than one word that the chart can be expected to take.
    has_more_than_words: bool,
    has_doubtful: bool,
    keys: HashSet<Text>,
    scalars: Vec<Text>,
}

impl Guesses {
    fn of(trial: &Trial) -> Self {
        let mut guesses = Guesses::default();
        for setting in trial.settings.iter().filter(|it| it.source != Source::Offered) {
            guesses.is_any = true;
            guesses.has_doubtful |= setting.source == Source::Doubtful;
            let is_word =
                setting.value.as_str().is_some_and(|text| text.contains(WORD) && !text.contains(' '));
            guesses.has_more_than_words |= !is_word || setting.source == Source::Doubtful;
            guesses.has_blank |= crate::analysis::unread::is_blank(&setting.value);
            let within_text = setting.value.as_str().and_then(|text| yaml::read(text.as_bytes()).ok());
            let mut pending = vec![within_text.as_ref().unwrap_or(&setting.value)];
            // A section that is printed whole takes the new key along.
            if let (Some(Step::Key(name)), true) = (setting.path.last(), setting.is_new) {
                guesses.keys.insert(name.clone());
            }
            while let Some(value) = pending.pop() {
                match value {
                    Data::Map(map) => {
                        guesses.keys.extend(map.iter().map(|(key, _)| key.clone()));
                        pending.extend(map.iter().map(|(_, value)| value));
                    }
                    Data::List(items) => pending.extend(items.iter()),
                    Data::Bool(flag) => guesses.scalars.push(flag.to_string().into()),
                    Data::Str(text) if text.contains(": ") => guesses
                        .keys
                        .extend(["example", "name", "apiVersion", "kind", "metadata"].map(Text::from)),
                    _ => guesses.scalars.extend(value.scalar_text().filter(|text| !text.is_empty())),
                }
            }
        }
        guesses
    }

    /// Whether they are only words, and the refusal is about a field that has none of them. Words that are taken where
    /// they stand do no more than lead into a block, as a switch does.
    fn is_far_from(&self, object: &RenderedObject, refusal: &Refusal) -> bool {
        // A word cannot be told in a Secret, nor in any value but a name, since a template may have encoded it.
        let refused = object.data.follow(&refusal.path);
        let is_plain = refused.is_none() || refusal.path.last() == Some(&Step::Key("name".into()));
        if !self.is_any || self.has_more_than_words || !is_plain || &*object.key.kind == "Secret" {
            return false;
        }
        let field = FieldPath(refusal.path.clone()).to_string();
        ![&refused.map(json::write).unwrap_or_default(), &field, &refusal.message]
            .iter()
            .any(|text| self.is_in(text))
    }

    fn is_in(&self, text: &str) -> bool {
        text.contains(WORD) || self.scalars.iter().any(|scalar| text.contains(&**scalar))
    }

    /// Whether the refusal would be the same with any other values in the place of these.
    fn has_no_part_in(&self, object: &RenderedObject, refusal: &Refusal) -> bool {
        if !self.is_any {
            return true;
        }
        let is_ours = |step: &Step| matches!(step, Step::Key(key) if self.keys.contains(key) || key.contains("example"));
        match (refusal.kind, object.data.follow(&refusal.path)) {
            (RefusalKind::UnknownField, _) => !refusal.path.last().is_some_and(is_ours),
            (RefusalKind::WrongType, Some(value)) => {
                !self.has_blank && !self.has_doubtful && !self.is_in(&json::write(value))
            }
            _ => false,
        }
    }
}

/// Whether the value of `setting` is right, and the template spoils it.
fn is_mangled(setting: &Setting, object: &RenderedObject, refusal: &Refusal) -> bool {
    let refused = object.data.follow(&refusal.path);
    match (&setting.source, refusal.path.split_last()) {
        (Source::Digits, _) => refusal.kind == RefusalKind::WrongType && refused == Some(&Data::Int(DIGITS)),
        // Indented too little, its keys stand beside the field, which is left empty.
        (Source::ForField(field), Some((Step::Key(key), parent)))
            if refusal.kind == RefusalKind::UnknownField =>
        {
            setting.value.get(key).is_some()
                && object.data.follow(parent).and_then(|it| it.get(field)).is_some_and(Data::is_null)
        }
        // It is printed as Go prints it, for want of `toYaml`.
        (Source::ForField(_), _) if refusal.kind == RefusalKind::WrongType => {
            refused.is_some_and(|it| json::write(it).contains("map["))
        }
        _ => false,
    }
}

/// Whether the chart only passes the setting on, into the refused field or one beside it. `privileged: true` needs
/// its neighbours changed too, and a `false` may stand for a number that the user leaves out.
fn is_users_own(setting: &Setting, object: &RenderedObject, refusal: &Refusal) -> bool {
    let (Some((_, parent)), Some(own)) = (refusal.path.split_last(), setting.path.last()) else {
        return false;
    };
    let is_beside = |holder: &[Step]| {
        object.data.follow(&[holder, std::slice::from_ref(own)].concat()) == Some(&setting.value)
    };
    let is_choice = setting.value.as_str().is_some() && refusal.kind == RefusalKind::Invalid;
    let is_refused_itself = is_choice && object.data.follow(&refusal.path) == Some(&setting.value);
    setting.source == Source::Offered
        && refusal.kind != RefusalKind::UnknownField
        && (is_beside(parent) || is_refused_itself)
}

fn repeated_key(analysis: &Analysis<'_>, document: &[u8]) -> Option<yaml::Error> {
    yaml::read_all(document, &yaml::Options { unique_keys: true, ..analysis.limits.yaml() }).err()
}

/// Helm keeps the last of two keys in silence, and kustomize and Flux refuse the document.
pub(super) fn repeated_keys(analysis: &Analysis<'_>, run: &Arc<Run>) -> Vec<Problem> {
    let Some(mapped) = run.plan().and_then(|plan| analysis.mapped(plan).ok()) else { return Vec::new() };
    let problem = |(source, document): (&Text, &bytes::Bytes)| {
        let fault = repeated_key(analysis, document)?;
        // Two objects in one document have a finding of their own.
        if !joined::swallowed(document, &object_options(analysis.limits)).is_empty() {
            return None;
        }
        let offset = fault.offset(document).min(document.len().saturating_sub(1));
        let printed =
            mapped.field(document, yaml::Position { key: offset, value: offset, depth: 0 }, false)?;
        let data = yaml::read_with(document, &analysis.limits.yaml()).ok()?;
        let is_it = |it: &&RenderedObject| {
            it.source == *source && ["kind", "metadata"].iter().all(|key| it.data.get(key) == data.get(key))
        };
        let message = format!("a key is printed twice, and only the last counts: {}", fault.cause);
        let mut problem = Problem::new(FindingKind::Invalid, run, run, &message);
        problem.finding.causes = vec![Cause {
            kind: CauseKind::Field,
            fact: message,
            location: printed.location,
            seen: Vec::new(),
            via: printed.via,
            confirmed: true,
        }];
        Some(problem.about(None, run.objects()?.entries.iter().find(is_it)))
    };
    mapped.documents().filter_map(problem).collect()
}
