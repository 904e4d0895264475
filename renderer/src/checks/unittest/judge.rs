//! Gives one test its verdict.

use std::cell::RefCell;

use chartproof_gocompat::yaml::v3::Value;
use chartproof_template::Entropy;

use super::assertion::Assertion;
use super::masking;
use super::render::{Rendered, Request};
use super::selection::Selected;
use super::snapshot::{Taken, Taker};
use super::verdicts::Case;
use super::{Mismatch, TestStatus};

pub(super) fn status(request: Request<'_>, snapshots: &RefCell<Taker>, fails_fast: bool) -> TestStatus {
    let status = attempt(&request, snapshots, fails_fast);
    if !status.is_failure() || request.subject.entropy == Entropy::Real {
        return status;
    }
    snapshots.borrow_mut().taken = Taken::default();
    attempt(&Request { is_second_try: true, ..request }, snapshots, fails_fast)
}

fn attempt(request: &Request<'_>, snapshots: &RefCell<Taker>, fails_fast: bool) -> TestStatus {
    let assertions = &request.test.assertions;
    let rendered = match request.render() {
        Ok(Rendered { failure: Some((error, _)), .. })
            if !assertions.iter().any(Assertion::needs_failure) =>
        {
            return TestStatus::Error(masking::mask_of(request, None).error(&error));
        }
        Ok(rendered) => rendered,
        Err(error) => return TestStatus::Error(error),
    };
    let mut mismatches = Vec::new();
    let mut has_checked = false;
    for assertion in assertions {
        let Some(own) = check(assertion, &rendered, request.route, snapshots) else { continue };
        has_checked = true;
        mismatches.extend(own.into_iter().map(|it| Mismatch {
            assertion: assertion.name,
            line: assertion.line,
            ..it
        }));
        if fails_fast && !mismatches.is_empty() {
            break;
        }
    }
    if !has_checked {
        return TestStatus::Skipped(
            "its documentSelector finds no document, and has skipEmptyTemplates".into(),
        );
    }
    if mismatches.is_empty() {
        return TestStatus::Passed;
    }
    add_origins(&mut mismatches, request, &rendered);
    let mask = masking::mask_of(request, Some(&rendered));
    for mismatch in &mut mismatches {
        masking::apply(&mask, mismatch);
    }
    TestStatus::Failed(mismatches)
}

/// One mismatch for each template that fails the assertion, or `None` if it is skipped.
fn check(
    assertion: &Assertion,
    rendered: &Rendered,
    route: &str,
    snapshots: &RefCell<Taker>,
) -> Option<Vec<Mismatch>> {
    let problem = |message: &str| Mismatch { message: message.into(), ..Mismatch::default() };
    match (&rendered.failure, assertion.needs_failure()) {
        (None, true) => return Some(vec![problem("the render should fail, but succeeds")]),
        (Some((error, _)), false) => {
            return Some(vec![Mismatch { actual: Some(error.to_string()), ..problem("the render fails") }]);
        }
        _ => {}
    }
    let selected = match assertion.choice.select(rendered, route) {
        Ok(selected) => selected,
        Err(cause) => return Some(vec![problem(&cause)]),
    };
    let render_error = rendered.failure.as_ref().and_then(|(_, words)| words.as_deref());
    let judge = |documents: &[(usize, &Value)], document_count| {
        Case { assertion, documents, document_count, render_error, snapshots }.judge().err().map(|it| *it)
    };
    if selected.is_empty() {
        return (!assertion.choice.skips_if_empty).then(|| judge(&[], 0).into_iter().collect());
    }
    let of_template = |Selected { template, count, documents }: Selected<'_>| {
        let mismatch = match count {
            None if rendered.failure.is_none() => {
                problem("the template does not exist, or is not among the suite's `templates`")
            }
            _ => judge(&documents, count.unwrap_or(0))?,
        };
        Some(Mismatch { template: Some(template), ..mismatch })
    };
    Some(selected.into_iter().filter_map(of_template).collect())
}

fn add_origins(mismatches: &mut [Mismatch], request: &Request<'_>, rendered: &Rendered) {
    if let Some((error, _)) = &rendered.failure {
        return mismatches.iter_mut().for_each(|mismatch| mismatch.origin = error.locations().to_vec());
    }
    let places = mismatches
        .iter()
        .map(|it| (it.template.as_deref().unwrap_or_default(), it.place.unwrap_or_default()));
    let origins = request.origins(rendered, &places.collect::<Vec<_>>());
    for (mismatch, origin) in mismatches.iter_mut().zip(origins) {
        mismatch.origin = origin;
    }
}
