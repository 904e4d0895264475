//! The upgrade to the chart's next version, which fails if the version stands in a field that cannot change.

use std::sync::Arc;

use chartproof_gocompat::Data;

use crate::Result;
use crate::analysis::admission::Judge;
use crate::analysis::{Problem, upgrade};
use crate::manifest::Fate;
use crate::render::{Inputs, Plan};
use crate::report::FindingKind;
use crate::values::Prepared;

/// What the server refuses when nothing changes but the `version` and the `appVersion` in Chart.yaml.
pub(super) fn blocked(base: &Judge<'_>) -> Result<Vec<Problem>> {
    let Some(plan) = base.run.plan() else { return Ok(Vec::new()) };
    let mut prepared = Prepared::clone(&plan.inputs.prepared);
    for field in ["version", "appVersion"] {
        let metadata = &mut prepared.scope.metadata;
        if let Some(next) = metadata.get(field).and_then(Data::as_str).and_then(next_version) {
            metadata.insert(field, next);
        }
    }
    let inputs = Arc::new(Inputs { prepared: Arc::new(prepared), ..Inputs::clone(&plan.inputs) });
    let next = base.analysis.run("the chart's next version", Plan { inputs, ..plan.clone() });
    let judge = Judge::new(base.analysis, &next, &[base.run])?;
    let mut problems = upgrade::verdict_by(base.run, &next, &judge)?.problems;
    problems.retain(|problem| {
        let object = problem.subject().filter(|it| it.fate == Fate::Applied);
        let before = object.and_then(|it| base.run.objects()?.get(&it.key));
        problem.finding.kind == FindingKind::Blocked
            && object.zip(before).is_some_and(|(new, old)| new.data != old.data)
    });
    for problem in &mut problems {
        problem.finding.advice =
            Some("keep the chart's version and appVersion out of fields that cannot change".into());
    }
    Ok(problems)
}

/// `version` with its last number one higher.
fn next_version(version: &str) -> Option<String> {
    let end = version.rfind(|c: char| c.is_ascii_digit())? + 1;
    let start = version[..end].trim_end_matches(|c: char| c.is_ascii_digit()).len();
    let number = version[start..end].parse::<u64>().ok()?.checked_add(1)?;
    Some(format!("{}{number}{}", &version[..start], &version[end..]))
}
