//! The hunks between two versions of a text file.

use std::ops::Range;

use bytes::Bytes;
use memchr::memchr_iter;
use similar::DiffOp;

use crate::server::lists::edits;

pub(super) struct ChangedText {
    old: Lines,
    new: Lines,
    pub hunks: Vec<DiffOp>,
}

struct Lines {
    text: Bytes,
    /// Where each line starts, and then the end of the text.
    starts: Vec<usize>,
}

impl Lines {
    fn of(text: &Bytes) -> Self {
        let mut starts = Vec::from_iter([0].into_iter().chain(memchr_iter(b'\n', text).map(|end| end + 1)));
        starts.extend((starts.last() != Some(&text.len())).then_some(text.len()));
        Lines { text: text.clone(), starts }
    }

    fn count(&self) -> usize {
        self.starts.len() - 1
    }

    fn bytes(&self, lines: Range<usize>) -> &[u8] {
        &self.text[self.starts[lines.start]..self.starts[lines.end]]
    }

    /// Each line with its end, if the file is text.
    fn each(&self) -> Option<Vec<&str>> {
        let text = str::from_utf8(&self.text).ok()?;
        Some(self.starts.windows(2).map(|line| &text[line[0]..line[1]]).collect())
    }
}

impl ChangedText {
    pub fn between(old: &Bytes, new: &Bytes) -> Option<Self> {
        let old = Lines::of(old);
        let new = Lines::of(new);
        let mut hunks = edits(&old.each()?, &new.each()?);
        hunks.retain(|edit| !matches!(edit, DiffOp::Equal { .. }));
        Some(ChangedText { old, new, hunks })
    }

    /// The first hunk that is about more than YAML's comments, blank lines and markers.
    pub fn first_of_substance(&self) -> Option<&DiffOp> {
        let has_substance = |text: &[u8]| {
            let mut lines = text.split(|&byte| byte == b'\n').map(<[u8]>::trim_ascii);
            lines.any(|line| !matches!(line, [] | [b'#', ..] | b"---"))
        };
        let is_wanted = |it: &&DiffOp| {
            has_substance(self.old.bytes(it.old_range())) || has_substance(self.new.bytes(it.new_range()))
        };
        self.hunks.iter().find(is_wanted)
    }

    /// The new text up to a hunk, and the old text from there on.
    pub fn undone_from(&self, hunk: usize) -> Option<Bytes> {
        let hunk = self.hunks.get(hunk)?;
        let kept = 0..hunk.new_range().start;
        let undone = hunk.old_range().start..self.old.count();
        Some([self.new.bytes(kept), self.old.bytes(undone)].concat().into())
    }

    /// The number of the new line at which `hunk` starts, from 1, and that line.
    pub fn new_line_at(&self, hunk: &DiffOp) -> (usize, Option<String>) {
        let line = hunk.new_range().start.min(self.new.count().saturating_sub(1));
        let text = (line < self.new.count()).then(|| String::from_utf8_lossy(self.new.bytes(line..line + 1)));
        (line + 1, text.map(|text| text.trim_end().into()))
    }
}
