//! Nothing may tell the secrets of a file or a live object. But one stands where the other side's does.

use chartproof_gocompat::Data;

use crate::analysis::variance::{blank, blank_text};
use crate::report::FieldValue;

const MASK: &str = FieldValue::MASK;

/// `value`, with a mask wherever `masked`, the other side's, has one.
pub(super) fn masked_like(value: &Data, masked: Option<&Data>) -> Data {
    let (Some(text), Some(masked)) = (value.as_str(), masked.and_then(Data::as_str)) else {
        return blank(value, masked, MASK);
    };
    let frames: Vec<Frame<'_>> = masked.lines().filter_map(Frame::of).collect();
    if !text.trim_end().contains('\n') {
        return masked_line(text, masked, &frames).into();
    }
    // Among many lines, a mask with nothing around it would fit them all.
    let frames: Vec<_> =
        frames.iter().filter(|it| !it.head.trim().is_empty() || !it.tail.is_empty()).collect();
    let hide =
        |line: &str| frames.iter().find_map(|frame| frame.around_mask(line)).unwrap_or(line.to_owned());
    text.split('\n').map(hide).collect::<Vec<_>>().join("\n").into()
}

fn masked_line(text: &str, masked: &str, frames: &[Frame<'_>]) -> String {
    // It has given up as many secrets as the other side, so what else differs is none.
    if text.matches(MASK).count() >= masked.matches(MASK).count() {
        return text.to_owned();
    }
    let framed = frames.iter().find_map(|frame| frame.around_mask(text));
    framed.unwrap_or_else(|| blank_text(text, masked, MASK))
}

/// What a line has before its first mask and after its last.
struct Frame<'a> {
    head: &'a str,
    tail: &'a str,
}

impl<'a> Frame<'a> {
    fn of(line: &'a str) -> Option<Self> {
        Some(Frame { head: line.split_once(MASK)?.0, tail: line.rsplit_once(MASK)?.1 })
    }

    /// `line` with a mask between the head and the tail, if it has both.
    fn around_mask(&self, line: &str) -> Option<String> {
        line.strip_prefix(self.head)?.strip_suffix(self.tail)?;
        Some(format!("{}{MASK}{}", self.head, self.tail))
    }
}
