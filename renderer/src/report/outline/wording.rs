//! The sentences that say what a finding means.

use std::collections::HashMap;
use std::fmt::Display;
use std::hash::Hash;

use super::Section;
use crate::report::kind::Headline;
use crate::report::{Cause, CauseKind, Finding, FindingKind, Report, Resource, printable};

pub(super) fn shown(text: impl Display) -> String {
    printable(&text.to_string()).into_owned()
}

/// Each line by itself. Tabs are common in templates and scripts, and harmless as spaces.
pub(super) fn shown_lines(text: &str) -> impl Iterator<Item = String> {
    text.lines().map(shown_line)
}

pub(super) fn shown_line(line: &str) -> String {
    shown(line.replace('\t', "    "))
}

pub(super) fn count(number: usize, noun: &str) -> String {
    format!("{number} {noun}{}", if number == 1 { "" } else { "s" })
}

/// `a`, `a and b`, or `a, b and c`.
pub(super) fn list(names: &[impl AsRef<str>]) -> String {
    let names: Vec<&str> = names.iter().map(AsRef::as_ref).collect();
    match names.split_last() {
        Some((last, rest)) if !rest.is_empty() => format!("{} and {last}", rest.join(", ")),
        _ => names.concat(),
    }
}

/// The distinct values of each distinct key, both in the order of their first appearance.
pub(super) fn gather<K: Clone + Eq + Hash, V: PartialEq>(
    pairs: impl Iterator<Item = (K, V)>,
) -> Vec<(K, Vec<V>)> {
    let (mut gathered, mut places) = (Vec::<(K, Vec<V>)>::new(), HashMap::new());
    for (key, value) in pairs {
        let place = *places.entry(key.clone()).or_insert(gathered.len());
        match gathered.get_mut(place) {
            Some((_, values)) if values.contains(&value) => {}
            Some((_, values)) => values.push(value),
            None => gathered.push((key, vec![value])),
        }
    }
    gathered
}

/// Such as `3 findings: 2 missing, 1 changed`. What is told once counts once.
pub(super) fn tally(sections: &[Section], ignored: usize) -> String {
    let entries = sections.iter().flat_map(|section| &section.entries);
    let mut kinds: Vec<_> = entries.filter(|entry| !entry.is_failed_check).map(|entry| entry.kind).collect();
    kinds.sort_unstable();
    let parts: Vec<_> =
        kinds.chunk_by(|a, b| a == b).map(|run| format!("{} {}", run.len(), run[0])).collect();
    let found = match kinds.len() {
        0 => "no findings".to_owned(),
        total => format!("{}: {}", count(total, "finding"), parts.join(", ")),
    };
    if ignored == 0 { found } else { format!("{found} ({ignored} ignored)") }
}

/// Whether the report is on a step from one state to the next, as those of `diff` and `test` are.
pub(super) fn is_upgrade(report: &Report) -> bool {
    report.sides.last().is_some_and(|side| side.name == "new")
}

fn clause(names: &[impl AsRef<str>], of_one: &str, of_several: &str) -> String {
    format!("{} {}", list(names), if names.len() == 1 { of_one } else { of_several })
}

/// Clauses in one sentence. Semicolons keep them apart where they hold lists.
pub(super) fn clauses(parts: &[String]) -> String {
    let has_list = parts.iter().any(|part| part.contains(", ") || part.contains(" and "));
    parts.join(if has_list { "; " } else { ", " })
}

/// The side that a finding's side was compared with: in a sweep the last version that rendered, else the first.
pub(super) fn baseline<'a>(report: &'a Report, finding: &Finding) -> &'a str {
    let position = report.sides.iter().position(|side| side.name == finding.side);
    let earlier = &report.sides[..finding.kube_version.as_ref().and(position).unwrap_or_default()];
    let before = earlier.iter().rfind(|side| side.objects.is_some());
    before.or(report.sides.first()).map_or("the first side", |side| &side.name)
}

/// What the finding means for `sides`, which all have it.
pub(super) fn verdict(report: &Report, finding: &Finding, sides: &[&str]) -> Option<String> {
    use FindingKind::{AtRisk, Changed, Extra, Invalid, Missing, Unserved, Unstable};

    if let Some(outcome) = outcome(finding) {
        let is_mode = |name: &&str| report.sides.iter().any(|side| side.mode.as_deref() == Some(name));
        return Some(match &finding.kube_version {
            Some(version) => format!("at {version}, {outcome}"),
            None if report.sides.len() > 1 && !is_upgrade(report) && sides.iter().any(is_mode) => {
                format!("as {}, {outcome}", list(sides))
            }
            // Under `--explore`, a side is named by the settings that show the fault.
            None if ["--set", "--with-api", "a release name"]
                .iter()
                .any(|it| finding.side.starts_with(it)) =>
            {
                format!("with {}, {outcome}", list(sides))
            }
            None => outcome,
        });
    }
    let baseline = baseline(report, finding);
    let Some(Resource { api_version: api, .. }) = &finding.resource else {
        // An error of one line stands right below its headline.
        let is_error = finding.kind == FindingKind::RenderFailed && remark(finding).is_empty();
        return is_error.then(|| finding.message.clone());
    };
    let served = finding.replacement.as_ref().map(|api| format!("; use {api}")).unwrap_or_default();
    Some(match (finding.kind, &finding.kube_version) {
        (Missing, Some(version)) => format!("vanishes at {version}"),
        (Extra, Some(version)) => format!("appears at {version}"),
        (Changed, Some(version)) => format!("changes at {version}"),
        (Unserved, Some(version)) => format!("{api} is not served at {version}{served}"),
        (Missing | Extra, None) if finding.present.is_empty() || finding.absent.is_empty() => {
            let verbs = if finding.kind == Missing { ("lacks it", "lack it") } else { ("adds it", "add it") };
            clause(sides, verbs.0, verbs.1)
        }
        (Missing, None) => {
            clauses(&[clause(&finding.present, "has it", "have it"), clause(sides, "does not", "do not")])
        }
        (Extra, None) => {
            clauses(&[clause(sides, "has it", "have it"), clause(&finding.absent, "does not", "do not")])
        }
        (AtRisk, _) => {
            format!("{} would lose it on a cluster that serves {}", list(sides), list(&finding.apis))
        }
        (Changed, None) if is_upgrade(report) => return None,
        (Changed, None) => format!("{} from {baseline}", clause(sides, "differs", "differ")),
        (Unstable, _) if !finding.message.is_empty() => {
            format!(
                "{}, although nothing changed",
                clause(sides, "regenerates it on every run", "regenerate it on every run")
            )
        }
        (Unstable, _) => clauses(&[
            format!("on a second deploy {baseline} keeps this"),
            clause(sides, "regenerates it", "regenerate it"),
        ]),
        (Unserved, None) => {
            format!(
                "{} {api}, which the cluster does not serve{served}",
                clause(sides, "has it as", "have it as")
            )
        }
        (Invalid, _) if sides != ["release"] => format!("in {}", list(sides)),
        _ => return None,
    })
}

/// What comes of deploying, for the findings that say so.
fn outcome(finding: &Finding) -> Option<String> {
    match (headline(finding), &finding.resource) {
        (Headline::Failure(failure), Some(_)) => Some(format!("{failure}: {}", refusal(finding))),
        (Headline::Failure(failure), None) => Some(failure.into()),
        (Headline::Message, Some(_)) => finding.message.lines().next().map(Into::into),
        _ => None,
    }
}

/// Why the server refuses an object. The field is left to the excerpt where the words need none.
fn refusal(finding: &Finding) -> &str {
    let Some(cause) = finding.causes.first().filter(|cause| repeats(finding, cause)) else {
        return finding.message.lines().next().unwrap_or_default();
    };
    let is_sentence = |words: &&str| ["the ", "a ", "an "].iter().any(|article| words.starts_with(article));
    cause.fact.split_once(": ").map(|(_, words)| words).filter(is_sentence).unwrap_or(&cause.fact)
}

/// Whether the message only lists the refused fields, of which `cause` is the first.
fn repeats(finding: &Finding, cause: &Cause) -> bool {
    cause.kind == CauseKind::Field && finding.message.starts_with(&cause.fact)
}

/// Why it fails or is lost, in a few words, if the finding says.
pub(super) fn reason(finding: &Finding) -> Option<&str> {
    let reason = match headline(finding) {
        // Without an object, the first line of the message is the title.
        _ if finding.resource.is_none() && finding.kind != FindingKind::RenderFailed => return None,
        Headline::Failure(_) => refusal(finding),
        _ => finding.message.lines().next()?,
    };
    Some(reason).filter(|reason| !reason.is_empty())
}

/// That of the finding's type, unless a rule found it at a field: then the sides say nothing, and its message does.
pub(super) fn headline(finding: &Finding) -> Headline {
    let is_at_a_field = finding.causes.first().is_some_and(|cause| cause.kind == CauseKind::Field);
    match finding.kind {
        FindingKind::Unstable if is_at_a_field => Headline::Message,
        kind => kind.row().headline,
    }
}

pub(super) fn prediction(word: &str) -> String {
    match word {
        "revert" => "the next upgrade reverts it",
        "keep" => "the next upgrade keeps it",
        "conflict" => "the next upgrade fails on a conflict in this object",
        other => other,
    }
    .into()
}

/// What the message adds to the headline and the verdict.
pub(super) fn remark(finding: &Finding) -> &str {
    let repeats_causes = finding.causes.first().is_some_and(|cause| repeats(finding, cause));
    let rest = finding.message.split_once('\n').map_or("", |(_, rest)| rest);
    match (finding.kind, &finding.resource) {
        (_, Some(_)) if matches!(headline(finding), Headline::Failure(_)) => {
            if repeats_causes {
                ""
            } else {
                rest
            }
        }
        _ if headline(finding) == Headline::Message => rest,
        (FindingKind::Unserved | FindingKind::Unstable, Some(_)) => "",
        (FindingKind::RenderFailed, None) if !finding.message.contains('\n') => "",
        (FindingKind::RenderFailed, _) | (_, Some(_)) => &finding.message,
        (_, None) => rest,
    }
}

/// The headline of a finding that has no object.
pub(super) fn subject(finding: &Finding, sides: &[&str]) -> String {
    match finding.kind {
        FindingKind::RenderFailed => clause(sides, "does not render", "do not render"),
        _ => finding.message.lines().next().map_or_else(|| list(sides), str::to_owned),
    }
}
