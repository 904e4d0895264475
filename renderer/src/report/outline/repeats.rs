//! One edit to a chart often shows in every object. It is told in full where it first shows.

use std::collections::{HashMap, HashSet};

use super::Section;
use crate::report::{FieldValue, FindingKind};

/// A shorter change takes no more room than a pointer to it.
const FEWEST_LINES: usize = 3;

/// `sections` are in the order in which they are read.
pub(super) fn tell_once(sections: &mut [Section]) {
    // For the lines of each change: the object and the field that had them first.
    let mut changes = HashMap::new();
    let mut excerpts = HashSet::new();
    for section in sections {
        for entry in &mut section.entries {
            // A pointer stays within its checks, since another may have an object of the same name.
            let checks: Vec<_> = entry.owners.iter().map(|owner| owner.check).collect();
            for field in &mut entry.fields {
                // Lines that are masked or cut short may read the same, and stand for different values.
                let is_partial = field
                    .lines
                    .iter()
                    .any(|line| line.text.contains(FieldValue::MASK) || line.text.contains('…'));
                if field.lines.len() < FEWEST_LINES || field.remark.is_some() || is_partial {
                    continue;
                }
                let lines = format!("{:?}", (&entry.legend, &checks, &field.lines));
                let Some((object, path)) = changes.get(&lines) else {
                    changes.insert(lines, (entry.title.clone(), field.path.clone()));
                    continue;
                };
                field.remark = Some(match (*object == entry.title, *path == field.path) {
                    (true, _) => format!("changes as {path} does"),
                    (false, true) => format!("changes as in {object}"),
                    (false, false) => format!("changes as {path} does in {object}"),
                });
                field.lines.clear();
            }
        }
        let only_changes = section.entries.iter().all(|entry| entry.kind == FindingKind::Changed);
        for excerpt in &mut section.excerpts {
            if !excerpts.insert(format!("{excerpt:?}")) && only_changes {
                excerpt.source = None;
                excerpt.label.clear();
                excerpt.trail.clear();
            }
        }
    }
}
