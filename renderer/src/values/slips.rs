//! Slips in a values file that Helm takes in silence. No warning shows a value.

use chartproof_gocompat::Step;
use chartproof_gocompat::yaml::Node;

use super::documents::{dropped, parts};
pub(crate) use super::exponents::reaching;
use super::{Values, repeats};
use crate::base::dialect::Dialect;
use crate::base::input::decode;
use crate::base::names::{path_text, within_own_chart};
use crate::{Chart, Limits};

/// The most warnings of one kind for one file.
pub(super) const MOST_WARNINGS: usize = 20;

/// A block or a document of a values file that Helm does not read.
pub(crate) struct Loss {
    pub file: String,
    pub line: usize,
    /// The key of a block. A document has none.
    pub path: Vec<Step>,
    pub reason: String,
}

impl Loss {
    pub const ADVICE: &str = "merge the two";

    pub fn warning(&self) -> String {
        format!("{}:{}: {}; {}", self.file, self.line, self.reason, Self::ADVICE)
    }
}

impl Values {
    /// What the user's files lose. A file that does not parse gives nothing: merging it is an error.
    pub(crate) fn losses(&self, dialect: &Dialect, limits: &Limits) -> Vec<Loss> {
        let of_file = |(file, bytes): (&str, bytes::Bytes)| {
            decode(file, &bytes).map(|text| losses(file, &text, dialect, limits)).unwrap_or_default()
        };
        (0..self.len()).filter_map(|index| self.text_of(index, limits)).flat_map(of_file).collect()
    }
}

/// The same for the `values.yaml` files in a chart's folder. Those in an archive are not the user's to edit.
pub(crate) fn of_chart(chart: &Chart, dialect: &Dialect, limits: &Limits) -> Vec<Loss> {
    let files = chart.folder().map_or(&[][..], |_| chart.packed_files()).iter();
    files
        .filter(|file| within_own_chart(&file.name) == "values.yaml")
        .flat_map(|file| losses(&format!("{}/{}", chart.name(), file.name), &file.bytes, dialect, limits))
        .collect()
}

fn losses(file: &str, text: &[u8], dialect: &Dialect, limits: &Limits) -> Vec<Loss> {
    let mut found = Vec::new();
    for (before, part) in parts(text, dialect) {
        found.extend(repeats::lost_blocks(part, limits).into_iter().map(|lost| {
            let later = before + lost.later_line;
            let reason =
                format!("`{}` is set again at line {later}, so this block is lost", path_text(&lost.path));
            Loss { file: file.into(), line: before + lost.line, path: lost.path, reason }
        }));
    }
    found.truncate(MOST_WARNINGS);
    if !dialect.merges_values_documents {
        found.extend(dropped(text).into_iter().take(MOST_WARNINGS).map(|line| {
            let reason = "Helm 3 reads only a file's first document, so this one is lost".into();
            Loss { file: file.into(), line, path: Vec::new(), reason }
        }));
    }
    found
}

/// Each document that is read, with the number of lines before it.
pub(super) fn trees(text: &[u8], dialect: &Dialect, limits: &Limits) -> Vec<(usize, Node)> {
    let read = |(before, part)| Some((before, Node::read(part, &limits.yaml()).ok()?));
    parts(text, dialect).into_iter().filter_map(read).collect()
}
