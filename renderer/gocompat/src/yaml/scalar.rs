//! Scalars: where each ends, and what it says.
//!
//! Finding the end checks everything, so a reader that does not need the text never pays for it.

use super::bytes::{
    LINE_SEPARATOR, PARAGRAPH_SEPARATOR, at, find_either, is_blank, is_break, is_document_marker, is_gap,
    line_end, skip_spaces, skip_while,
};
use super::error::{Checked, Fault};

/// How a scalar is written.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub(super) enum Style {
    /// Unquoted, on one line.
    Plain,
    /// Unquoted, over several lines.
    PlainLines,
    /// Quoted, with no escape and no line break.
    Quoted,
    /// Quoted, with escapes or line breaks.
    Escaped,
    /// `|` or `>`, with lines indented this far.
    Block(u32),
}

/// A place in the text, with the start of its line.
#[derive(Clone, Copy, Default)]
pub(super) struct Place {
    pub offset: usize,
    pub line_start: usize,
}

impl Place {
    #[inline(always)]
    pub fn column(self) -> usize {
        self.offset - self.line_start
    }

    /// Steps over the line break at this place.
    #[inline(always)]
    pub fn next_line(&mut self) {
        self.offset += 1;
        self.line_start = self.offset;
    }
}

/// Where the part of a plain scalar that is on this line stops, with its trailing blanks.
#[inline(always)]
pub(super) fn plain_line_end(text: &[u8], mut offset: usize, in_flow: bool) -> usize {
    loop {
        offset = if in_flow {
            skip_while(text, offset, |byte| {
                byte >= b' ' && !matches!(byte, b':' | b'#' | b',' | b'?' | b'[' | b']' | b'{' | b'}')
            })
        } else {
            find_either(text, offset, b':', b'#')
        };
        let goes_on = match at(text, offset) {
            b':' => !is_gap(at(text, offset + 1)),
            b'#' => !is_gap(text[offset - 1]),
            byte => byte == b'\t',
        };
        if !goes_on {
            return offset;
        }
        offset += 1;
    }
}

#[inline(always)]
pub(super) fn trim_blanks(text: &[u8], mut end: usize) -> usize {
    while is_blank(text[end - 1]) {
        end -= 1;
    }
    end
}

/// Goes on from the end of a plain scalar's first line, through the lines that are indented by
/// `margin` or more and the gap after them. Returns the scalar's end and style.
#[inline(always)]
pub(super) fn finish_plain(
    text: &[u8],
    place: &mut Place,
    margin: usize,
    in_flow: bool,
) -> Checked<(usize, Style)> {
    let mut found = (trim_blanks(text, place.offset), Style::Plain);
    while is_break(at(text, place.offset)) {
        place.next_line();
        let byte = loop {
            place.offset = skip_spaces(text, place.offset);
            match at(text, place.offset) {
                b'\t' if place.column() < margin => {
                    return Err(Fault::token(
                        place.offset,
                        "found a tab character that violates indentation",
                    ));
                }
                b'\t' => place.offset += 1,
                byte if is_break(byte) => place.next_line(),
                byte => break byte,
            }
        };
        if (!in_flow && place.column() < margin)
            || byte == b'#'
            || (place.column() == 0 && is_document_marker(text, place.offset))
        {
            break;
        }
        let stop = plain_line_end(text, place.offset, in_flow);
        if stop > place.offset {
            found = (trim_blanks(text, stop), Style::PlainLines);
            place.offset = stop;
        }
    }
    Ok(found)
}

/// Moves from an opening quote to just after the closing one.
pub(super) fn skip_quoted(text: &[u8], place: &mut Place) -> Checked<Style> {
    let start = place.offset;
    let quote = text[start];
    let escape = if quote == b'"' { b'\\' } else { quote };
    let mut style = Style::Quoted;
    place.offset += 1;
    loop {
        place.offset = find_either(text, place.offset, quote, escape);
        match at(text, place.offset) {
            0 => return Err(Fault::token_since(start, place.offset, "found unexpected end of stream")),
            b'\t' => place.offset += 1,
            b'\\' if is_break(at(text, place.offset + 1)) => place.offset += 1,
            b'\\' => place.offset = unescape(text, place.offset)?.1,
            b'\'' if at(text, place.offset + 1) == b'\'' => place.offset += 2,
            b'\'' | b'"' => {
                place.offset += 1;
                return Ok(style);
            }
            _ => {
                place.next_line();
                if is_document_marker(text, place.offset) {
                    return Err(Fault::token(place.offset, "found unexpected document indicator"));
                }
            }
        }
        style = Style::Escaped;
    }
}

/// The character that the backslash at `offset` stands for, and the end of the escape.
fn unescape(text: &[u8], offset: usize) -> Checked<(char, usize)> {
    let start = offset + 2;
    let code = |length: usize| {
        let digits = text.get(start..start + length);
        let code = digits.and_then(|digits| {
            digits.iter().try_fold(0, |code, &digit| Some(code << 4 | char::from(digit).to_digit(16)?))
        });
        let code = code.ok_or_else(|| Fault::token(offset, "did not find expected hexdecimal number"))?;
        let character = char::from_u32(code)
            .ok_or_else(|| Fault::token(offset, "found invalid Unicode character escape code"))?;
        Ok((character, start + length))
    };
    let character = match at(text, offset + 1) {
        b'x' => return code(2),
        b'u' => return code(4),
        b'U' => return code(8),
        byte @ (b' ' | b'\t' | b'"' | b'\'' | b'\\') => byte.into(),
        b'0' => '\0',
        b'a' => '\x07',
        b'b' => '\x08',
        b't' => '\t',
        b'n' => '\n',
        b'v' => '\x0B',
        b'f' => '\x0C',
        b'r' => '\r',
        b'e' => '\x1B',
        b'N' => '\u{85}',
        b'_' => '\u{A0}',
        b'L' => '\u{2028}',
        b'P' => '\u{2029}',
        // Unlike JSON, go-yaml has no `\/`.
        _ => return Err(Fault::token(offset, "found unknown escape character")),
    };
    Ok((character, start))
}

/// Moves from a `|` or `>` to the first line that is indented less than the scalar, which must be
/// indented by `margin` or more.
pub(super) fn skip_block(text: &[u8], place: &mut Place, margin: usize) -> Checked<Style> {
    let (mut indent, mut has_chomping) = (None, false);
    loop {
        place.offset += 1;
        match at(text, place.offset) {
            b'+' | b'-' if !has_chomping => has_chomping = true,
            b'0' if indent.is_none() => {
                return Err(Fault::token(place.offset, "found an indentation indicator equal to 0"));
            }
            digit @ b'1'..=b'9' if indent.is_none() => {
                indent = Some(margin.saturating_sub(1) + usize::from(digit - b'0'))
            }
            _ => break,
        }
    }
    skip_rest_of_line(text, place)?;
    let tab_fault =
        |offset| Fault::token(offset, "found a tab character where an indentation space is expected");
    let indent = match indent {
        Some(indent) => indent,
        None => {
            // Empty lines before the first text count too.
            let (mut ahead, mut widest) = (*place, margin.max(1));
            loop {
                ahead.offset = skip_spaces(text, ahead.offset);
                widest = widest.max(ahead.column());
                match at(text, ahead.offset) {
                    b'\t' => return Err(tab_fault(ahead.offset)),
                    byte if is_break(byte) => ahead.next_line(),
                    _ => break widest,
                }
            }
        }
    };
    loop {
        place.offset = skip_spaces(text, place.offset);
        if place.column() >= indent {
            place.offset = line_end(text, place.offset);
        }
        match at(text, place.offset) {
            b'\t' => return Err(tab_fault(place.offset)),
            byte if is_break(byte) => place.next_line(),
            _ => return Ok(Style::Block(indent as u32)),
        }
    }
}

/// Moves to the next line, over nothing but blanks and a comment.
pub(super) fn skip_rest_of_line(text: &[u8], place: &mut Place) -> Checked {
    place.offset = skip_while(text, place.offset, is_blank);
    if at(text, place.offset) == b'#' {
        place.offset = line_end(text, place.offset);
    }
    match at(text, place.offset) {
        0 => {}
        byte if is_break(byte) => place.next_line(),
        _ => return Err(Fault::token(place.offset, "did not find expected comment or line break")),
    }
    Ok(())
}

/// A scalar as it stands in the text, with its quotes or its header.
#[derive(Clone, Copy)]
pub(super) struct Scalar<'a> {
    pub written: &'a str,
    pub style: Style,
}

impl<'a> Scalar<'a> {
    pub const EMPTY: Scalar<'static> = Scalar { written: "", style: Style::Plain };

    pub fn is_plain(self) -> bool {
        matches!(self.style, Style::Plain | Style::PlainLines)
    }

    /// What it says: a slice of the text where possible, or else of `buffer`.
    #[inline]
    pub fn text<'b>(self, buffer: &'b mut String) -> &'b str
    where
        'a: 'b,
    {
        let unquoted = || &self.written[1..self.written.len() - 1];
        buffer.clear();
        match self.style {
            Style::Plain => return self.written,
            Style::Quoted => return unquoted(),
            Style::PlainLines => unfold_flow(self.written, 0, buffer),
            Style::Escaped => {
                unfold_flow(unquoted(), if self.written.starts_with('"') { b'\\' } else { b'\'' }, buffer)
            }
            Style::Block(indent) => unfold_block(self.written, indent as usize, buffer),
        }
        buffer
    }
}

fn push_breaks(gap: &[u8], out: &mut String) {
    out.extend(gap.iter().filter_map(|&byte| match byte {
        b'\n' => Some('\n'),
        LINE_SEPARATOR => Some('\u{2028}'),
        PARAGRAPH_SEPARATOR => Some('\u{2029}'),
        _ => None,
    }));
}

/// Writes the breaks of a gap that begins with one: a lone newline is a space, and of several the first goes.
fn fold(gap: &[u8], out: &mut String) {
    let before = out.len();
    push_breaks(gap.strip_prefix(b"\n").unwrap_or(gap), out);
    if out.len() == before {
        out.push(' ');
    }
}

fn unfold_flow(written: &str, escape: u8, out: &mut String) {
    let text = written.as_bytes();
    let mut offset = 0;
    loop {
        let mut stop = find_either(text, offset, escape, escape);
        while at(text, stop) == b'\t' {
            stop = find_either(text, stop + 1, escape, escape);
        }
        let run = &written[offset..stop];
        out.push_str(if is_break(at(text, stop)) { run.trim_end_matches([' ', '\t']) } else { run });
        match at(text, stop) {
            0 => return,
            b'\'' => {
                out.push('\'');
                offset = stop + 2;
            }
            b'\\' if is_break(at(text, stop + 1)) => {
                offset = skip_while(text, stop + 2, is_gap);
                push_breaks(&text[stop + 2..offset], out);
            }
            b'\\' => {
                let Ok((character, end)) = unescape(text, stop) else { return };
                out.push(character);
                offset = end;
            }
            _ => {
                offset = skip_while(text, stop, is_gap);
                fold(&text[stop..offset], out);
            }
        }
    }
}

fn unfold_block(written: &str, indent: usize, out: &mut String) {
    let text = written.as_bytes();
    let header = &text[..skip_while(text, 1, |byte| matches!(byte, b'+' | b'-' | b'1'..=b'9'))];
    let mut line_start = (line_end(text, 0) + 1).min(text.len());
    let mut gap_start = line_start;
    let (mut has_text, mut last_folds) = (false, false);
    while line_start < text.len() {
        let end = line_end(text, line_start);
        if end > line_start + indent {
            let line = &written[line_start + indent..end];
            let folds = header[0] == b'>' && !is_blank(line.as_bytes()[0]);
            let gap = &text[gap_start..line_start];
            if folds && last_folds {
                fold(gap, out)
            } else {
                push_breaks(gap, out)
            }
            out.push_str(line);
            (gap_start, has_text, last_folds) = (end, true, folds);
        }
        line_start = end + 1;
    }
    let tail = &text[gap_start..];
    if header.contains(&b'+') {
        push_breaks(tail, out);
    } else if has_text && !header.contains(&b'-') {
        push_breaks(&tail[..tail.len().min(1)], out);
    }
}
