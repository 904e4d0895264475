//! An object that is `blocked` or `data-loss` is `changed` or `missing` too, and people read the two as one.

use std::borrow::Cow;
use std::collections::HashMap;

use crate::report::{Finding, FindingKind, Report};

/// A finding, with the kind of the one that was folded into it.
pub type Folded<'a> = (Cow<'a, Finding>, Option<FindingKind>);

impl Report {
    /// The findings as people read them, each with the kind of the one that was folded into it.
    pub(crate) fn folded_findings(&self) -> Vec<Folded<'_>> {
        let mut graver = HashMap::new();
        for (position, finding) in self.findings.iter().enumerate() {
            if matches!(finding.kind, FindingKind::Blocked | FindingKind::DataLoss)
                && let Some(object) = object(finding)
            {
                graver.entry(object).or_insert(position);
            }
        }
        let mut all: Vec<Option<Folded<'_>>> =
            self.findings.iter().map(|finding| Some((Cow::Borrowed(finding), None))).collect();
        for (position, plain) in self.findings.iter().enumerate() {
            if matches!(plain.kind, FindingKind::Changed | FindingKind::Missing)
                && let Some(at) = object(plain).and_then(|object| graver.remove(&object))
                && let Some((finding, also)) = &mut all[at]
            {
                let finding = finding.to_mut();
                *also = Some(plain.kind);
                // The refused fields come first.
                let mut rest = plain.changes.clone();
                rest.retain(|change| finding.changes.iter().all(|known| known.path != change.path));
                finding.changes.extend(rest);
                if finding.causes.is_empty() {
                    finding.causes.clone_from(&plain.causes);
                }
                finding.fix = finding.fix.take().or_else(|| plain.fix.clone());
                all[position] = None;
            }
        }
        all.into_iter().flatten().collect()
    }
}

/// The object on its side, under any `apiVersion`.
fn object(finding: &Finding) -> Option<(&str, &str, Option<&str>, &str)> {
    let resource = finding.resource.as_ref()?;
    Some((&finding.side, &resource.kind, resource.namespace.as_deref(), &resource.name))
}
