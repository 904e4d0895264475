//! Finds the comments between tokens, and decides from where on each may be claimed by a value.
//!
//! go-yaml sorts a comment by its surroundings: one after a token belongs to that line; one that
//! hangs below a value and has a blank line under it, or after which the indentation drops, is a foot;
//! any other heads what follows.

use std::collections::VecDeque;

use crate::yaml::bytes::{at, is_blank, is_break, line_end, skip_while};
use crate::yaml::error::Checked;
use crate::yaml::lexer::{Kind, Lexer, Token};
use crate::yaml::scalar::Style;

#[derive(Clone, Copy, PartialEq, Eq)]
pub(super) enum Role {
    Head,
    Line,
    Foot,
}

pub(super) struct Comment {
    pub role: Role,
    pub text: String,
    /// It is up for claim once the reader has seen a token that starts here or later.
    pub due: usize,
    start: usize,
    column: usize,
    end: usize,
}

/// The tokens of the first document and its comments. The end of a block is placed among the comments
/// that follow the block, after those that are indented more deeply.
pub(super) fn scan(text: &str) -> Checked<(Vec<Token>, VecDeque<Comment>)> {
    let mut lexer = Lexer::new(text);
    let mut tokens: Vec<Token> = Vec::new();
    let mut finder =
        Finder { text, comments: Vec::new(), blocks: Vec::new(), last: None, last_but_one: None };
    let mut batch = 0;
    loop {
        let token = lexer.peek()?;
        lexer.advance();
        tokens.push(token);
        if !matches!(token.kind, Kind::BlockEnd | Kind::BlockMap | Kind::BlockList | Kind::Key) {
            finder.reach(&mut tokens[batch..]);
            batch = tokens.len();
        }
        let is_later_document = token.kind == Kind::DocumentStart && finder.last_but_one.is_some();
        if is_later_document || matches!(token.kind, Kind::End | Kind::DocumentEnd) {
            return Ok((tokens, finder.comments.into()));
        }
    }
}

struct Finder<'a> {
    text: &'a str,
    comments: Vec<Comment>,
    /// The columns of the open blocks.
    blocks: Vec<usize>,
    last: Option<Token>,
    last_but_one: Option<Token>,
}

impl Finder<'_> {
    /// Takes one written token, after the markers that the lexer has put before it.
    fn reach(&mut self, batch: &mut [Token]) {
        let token = batch[batch.len() - 1];
        let (from, to) =
            (self.last.map_or(0, |last| last.end as usize), (token.start as usize).min(self.text.len()));
        let known = self.comments.len();
        if from < to && self.text[from..to].contains('#') {
            self.gap(from, to, token.kind);
        }
        let mut place = self.last.map_or(0, |last| self.anchor(last));
        for marker in batch {
            match marker.kind {
                Kind::BlockMap | Kind::BlockList => self.blocks.push(self.column(marker.start as usize)),
                Kind::BlockEnd => {
                    let column = self.blocks.pop().unwrap_or(0);
                    let mut found = &self.comments[known..];
                    if token.kind == Kind::End && column <= self.column(to) {
                        // What only the end of the text closes sees no comment that blank lines cut off.
                        place = to.saturating_sub(1);
                        found = if found.last().is_some_and(|last| last.end >= place) { found } else { &[] };
                    }
                    let level = found.iter().find(|it| it.role != Role::Line && it.column == column);
                    place = level.map_or(place, |comment| comment.start);
                    marker.start = place as u32;
                }
                _ => {}
            }
        }
        if let Style::Block(_) = token.style {
            let header = &self.text[to..line_end(self.text.as_bytes(), to)];
            if let Some(offset) = header.find('#') {
                self.line_comment(to + offset, to);
            }
        }
        self.last_but_one = self.last.replace(token);
    }

    fn column(&self, offset: usize) -> usize {
        self.text.as_bytes()[..offset].iter().rev().take_while(|&&byte| !is_break(byte)).count()
    }

    /// Where the last token starts, for the comments below it. A comma stands for the value before it.
    fn anchor(&self, last: Token) -> usize {
        match last.kind {
            Kind::Field => last.end as usize,
            Kind::Comma => self.last_but_one.unwrap_or(last).start as usize,
            _ => last.start as usize,
        }
    }

    fn line_comment(&mut self, start: usize, due: usize) -> usize {
        let end = line_end(self.text.as_bytes(), start);
        let text = self.text[start..end].into();
        self.comments.push(Comment { role: Role::Line, text, due, start, column: 0, end: 0 });
        end
    }

    /// Sorts the comments between two tokens.
    fn gap(&mut self, mut from: usize, to: usize, next: Kind) {
        let bytes = self.text.as_bytes();
        let first = |from: usize| bytes[from..to].iter().position(|&byte| byte == b'#').map(|it| from + it);
        let breaks = |from: usize, to: usize| bytes[from..to].iter().filter(|&&byte| is_break(byte)).count();
        let Some(mut start) = first(from) else { return };
        if let Some(last) = self.last {
            if let Style::Block(_) = last.style {
                from = bytes[..from].iter().rposition(|&it| !is_blank(it) && !is_break(it)).unwrap_or(0);
            } else if breaks(from, start) == 0 && !matches!(last.kind, Kind::Dash | Kind::DocumentStart) {
                let is_separator = matches!(last.kind, Kind::Colon | Kind::Comma);
                let owner = self.last_but_one.filter(|_| is_separator).unwrap_or(last);
                from = self.line_comment(start, owner.start as usize);
                let Some(below) = first(from) else { return };
                start = below;
            }
        }
        let distance = breaks(from, start);
        let hangs = distance == 1
            && self.last.is_some_and(|last| {
                // go-yaml takes nothing for a foot while it has not left the first line.
                let has_left = bytes[..from].contains(&b'\n')
                    || last.kind == Kind::Scalar && matches!(last.style, Style::Plain | Style::Block(_));
                has_left && !matches!(last.kind, Kind::Field | Kind::Colon)
            });
        self.own_lines(start, distance <= 1, hangs, matches!(next, Kind::FlowMapEnd | Kind::FlowListEnd));
    }

    /// Sorts the comments from `offset` to the next token. `is_attached` holds until a blank line.
    fn own_lines(&mut self, mut offset: usize, mut is_attached: bool, hangs: bool, ends_flow: bool) {
        let (bytes, indent) = (self.text.as_bytes(), self.blocks.last().copied().unwrap_or(0));
        let mut due = self.last.map_or(0, |last| self.anchor(last));
        let (mut open, mut is_after_blank) = (None::<Comment>, false);
        loop {
            let (byte, column) = (at(bytes, offset), self.column(offset));
            let is_blank_line = byte == 0 || is_break(byte);
            let is_closer = ends_flow && !is_blank_line && byte != b'#';
            if let Some(mut comment) = open.take() {
                let is_outdented = comment.column < indent;
                let is_foot = match is_blank_line {
                    true => is_attached && (hangs || is_outdented),
                    false => is_closer || column < indent && column != comment.column,
                };
                if is_foot {
                    let due = std::mem::replace(&mut due, offset);
                    let due = if is_outdented && (is_blank_line || is_closer) { comment.start } else { due };
                    self.comments.push(Comment { role: Role::Foot, due, end: offset, ..comment });
                } else {
                    if is_break(byte) && !is_after_blank {
                        comment.text.push('\n');
                    }
                    open = Some(comment);
                }
            }
            is_attached &= !is_blank_line;
            is_after_blank = is_blank_line;
            if byte == b'#' {
                let (start, end) = (offset, line_end(bytes, offset));
                let line = &self.text[start..end];
                match &mut open {
                    Some(comment) => comment.text.extend(["\n", line]),
                    None => {
                        open = Some(Comment {
                            role: Role::Head,
                            text: line.into(),
                            due: start,
                            start,
                            column,
                            end,
                        })
                    }
                }
                offset = end;
            } else if !is_break(byte) {
                return self.comments.extend(open.map(|comment| Comment { end: offset, ..comment }));
            }
            offset = skip_while(bytes, (offset + 1).min(bytes.len()), is_blank);
        }
    }
}
