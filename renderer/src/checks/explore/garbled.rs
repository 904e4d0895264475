//! What Go's `printf` leaves in a text when its format does not suit its arguments, such as `%!d(float64=8080)`.
//!
//! Nothing fails, and the program in the pod gets that text. Every number of a values file is a float, so `%d` does it.

use std::sync::Arc;

use chartproof_gocompat::{Data, Step};

use crate::analysis::admission::Locator;
use crate::analysis::{Analysis, Problem, Run};
use crate::manifest::Role;
use crate::report::{FieldPath, FindingKind};

const MARK: &str = "%!";

pub(super) fn may_be_in(document: &[u8]) -> bool {
    memchr::memmem::find(document, MARK.as_bytes()).is_some()
}

/// One for each object of `run` that has such a text. `is_made_up` tells the arguments that are no fault of the chart's.
pub(super) fn problems(
    analysis: &Analysis<'_>,
    run: &Arc<Run>,
    is_made_up: impl Fn(&str) -> bool,
) -> Vec<Problem> {
    let Some(objects) = run.objects().filter(|it| it.printed.iter().any(|document| may_be_in(document)))
    else {
        return Vec::new();
    };
    let locator = Locator::new(analysis, run);
    let mut problems = Vec::new();
    for object in objects.created().filter(|it| it.role != Role::Crd) {
        let mut path = Vec::new();
        let Some(complaint) = search(&object.data, &mut path, &is_made_up) else { continue };
        let message = format!(
            "{} has the text {complaint}, since a printf does not suit its arguments",
            FieldPath(path.clone())
        );
        let mut problem = Problem::new(FindingKind::Invalid, run, run, &message);
        problem.finding.causes = vec![locator.cause_at(object, &path, message)];
        problem.finding.advice =
            Some("give the format one %v for each argument, or pass a number through int".into());
        problems.push(problem.about(None, Some(object)));
    }
    problems
}

/// The first complaint in `data`. It leaves the way to it in `path`.
fn search(data: &Data, path: &mut Vec<Step>, is_made_up: &dyn Fn(&str) -> bool) -> Option<String> {
    let members: Vec<(Step, &Data)> = match data {
        Data::Str(text) => return text.split(MARK).skip(1).find_map(|rest| complaint(rest, is_made_up)),
        Data::Map(map) => map.iter().map(|(key, value)| (Step::Key(key.clone()), value)).collect(),
        Data::List(items) => {
            items.iter().enumerate().map(|(index, item)| (Step::Index(index), item)).collect()
        }
        _ => return None,
    };
    for (step, member) in members {
        path.push(step);
        if let Some(found) = search(member, path, is_made_up) {
            return Some(found);
        }
        path.pop();
    }
    None
}

/// `rest` follows the mark. The argument is left out of the answer, since it may be a secret.
fn complaint(rest: &str, is_made_up: &dyn Fn(&str) -> bool) -> Option<String> {
    let (verb, rest) = rest.split_once('(')?;
    let (detail, _) = rest.split_once(')')?;
    if verb.len() > 1 || is_made_up(detail) {
        return None;
    }
    // `%!s(<nil>)` comes of a value that the chart leaves for the user to fill.
    match detail.split_once('=') {
        Some((kind, _)) if kind.chars().all(|c| c.is_ascii_alphanumeric() || c == ' ') => {
            Some(format!("{MARK}{verb}({kind}=…)"))
        }
        None if detail == "MISSING" => Some(format!("{MARK}{verb}({detail})")),
        _ => None,
    }
}
