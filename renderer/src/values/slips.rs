//! Slips in a values file that Helm takes in silence. No warning shows a value.

use chartproof_gocompat::yaml::Node;

use super::documents::{dropped, parts};
pub(crate) use super::exponents::reaching;
use super::{Values, repeats};
use crate::base::dialect::Dialect;
use crate::base::input::decode;
use crate::base::names::within_own_chart;
use crate::{Chart, Limits};

/// The most warnings of one kind for one file.
pub(super) const MOST_WARNINGS: usize = 20;

impl Values {
    /// A warning for each block or document of the user's files that is lost. A file that does not parse gives
    /// none: merging it is an error.
    pub(crate) fn slips(&self, dialect: &Dialect, limits: &Limits) -> Vec<String> {
        let of_file = |(file, bytes): (&str, bytes::Bytes)| {
            decode(file, &bytes).map(|text| losses(file, &text, dialect, limits)).unwrap_or_default()
        };
        (0..self.len()).filter_map(|index| self.text_of(index, limits)).flat_map(of_file).collect()
    }
}

/// The same for the `values.yaml` files in a chart's folder. Those in an archive are not the user's to edit.
pub(crate) fn of_chart(chart: &Chart, dialect: &Dialect, limits: &Limits) -> Vec<String> {
    let files = chart.folder().map_or(&[][..], |_| chart.packed_files()).iter();
    files
        .filter(|file| within_own_chart(&file.name) == "values.yaml")
        .flat_map(|file| losses(&format!("{}/{}", chart.name(), file.name), &file.bytes, dialect, limits))
        .collect()
}

fn losses(file: &str, text: &[u8], dialect: &Dialect, limits: &Limits) -> Vec<String> {
    let mut warnings = Vec::new();
    for (before, part) in parts(text, dialect) {
        warnings.extend(repeats::lost_blocks(part, limits).into_iter().map(|lost| {
            let (line, later) = (before + lost.line, before + lost.later_line);
            let path = lost.path;
            format!(
                "{file}:{line}: `{path}` is set again at line {later}, so this block is lost; merge the two"
            )
        }));
    }
    warnings.truncate(MOST_WARNINGS);
    if !dialect.merges_values_documents {
        warnings.extend(dropped(text).into_iter().take(MOST_WARNINGS).map(|line| {
            format!(
                "{file}:{line}: Helm 3 reads only a file's first document, so this one is lost; merge the two"
            )
        }));
    }
    warnings
}

/// Each document that is read, with the number of lines before it.
pub(super) fn trees(text: &[u8], dialect: &Dialect, limits: &Limits) -> Vec<(usize, Node)> {
    let read = |(before, part)| Some((before, Node::read(part, &limits.yaml()).ok()?));
    parts(text, dialect).into_iter().filter_map(read).collect()
}
