//! Strings that hold JSON or YAML, compared as data.

use chartproof_gocompat::Data;
use chartproof_gocompat::yaml::{self, Options};

use super::fields::exact_differences;
use super::lines::{Block, line_diff};
use crate::base::parallel::{self, WORTH_THREADS_BYTES};
use crate::report::{Change, FieldValue, LineKind};

const OPTIONS: Options =
    Options { integers: true, unique_keys: true, max_depth: 64, max_alias_bytes: 1 << 20 };

pub(super) fn add_parts(changes: Vec<&mut Change>) {
    let texts = changes.iter().filter_map(|change| change.actual.as_ref()?.as_str());
    let is_large = texts.map(str::len).sum::<usize>() >= WORTH_THREADS_BYTES;
    parallel::map(changes, is_large, |change| change.parts = parts(change));
}

/// The fields that differ within the two strings of a masked change. There are none where they would
/// tell less than the lines do: a mask may hide a change, and a comment is no data.
fn parts(change: &Change) -> Vec<Change> {
    let changes_comment = change.lines.iter().any(|line| {
        line.kind != LineKind::Same && (line.text.trim_start().starts_with('#') || line.text.contains(" # "))
    });
    let read = |value: &Option<FieldValue>| {
        value
            .as_ref()?
            .as_str()
            .filter(|text| !changes_comment && !text.contains(FieldValue::MASK))
            .and_then(data)
    };
    let found = match read(&change.expected).zip(read(&change.actual)) {
        Some((old @ Data::Map(_), new @ Data::Map(_)) | (old @ Data::List(_), new @ Data::List(_))) => {
            exact_differences(&old, &new)
        }
        _ => Vec::new(),
    };
    let parts = found.into_iter().map(|part| {
        let lines = match [&part.expected, &part.actual].map(|value| value.as_ref()?.as_str()) {
            [Some(old), Some(new)] => {
                line_diff(Block { real: old, shown: old }, Block { real: new, shown: new })
            }
            _ => Vec::new(),
        };
        let [expected, actual] = [part.expected, part.actual].map(|value| value.map(FieldValue));
        Change { path: part.path, expected, actual, lines, ..Change::default() }
    });
    parts.collect()
}

/// One line with a colon is more likely a sentence than YAML.
fn data(text: &str) -> Option<Data> {
    let text = Some(text).filter(|text| text.trim().starts_with(['{', '[']) || text.trim().contains('\n'))?;
    let [document] = yaml::read_all(text.as_bytes(), &OPTIONS).ok()?.try_into().ok()?;
    Some(document)
}
