//! Splits a text into tokens, and turns its indentation into tokens that open and close blocks.
//!
//! Tokens are spans of the text and are made in batches. A fault waits until the parser asks for the
//! token that it spoiled, because whatever follows the first document need not be YAML.

use super::bytes::{
    at, count_characters, is_blank, is_break, is_document_marker, is_gap, is_name, line_end, skip_spaces,
    skip_while,
};
use super::error::{Checked, Fault};
use super::scalar::{self, Place, Style};
use super::tag;

const BATCH: usize = 192;
/// A key without `?` must reach its colon within this many characters.
const LONGEST_KEY: usize = 1024;

#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub(super) enum Kind {
    /// `name:` in a block: the usual key, which gets one token instead of three.
    Field,
    Scalar,
    /// `?`, or the start of a key that has none.
    Key,
    Colon,
    Dash,
    Comma,
    BlockMap,
    BlockList,
    BlockEnd,
    FlowMap,
    FlowMapEnd,
    FlowList,
    FlowListEnd,
    Anchor,
    Alias,
    Tag,
    Directive,
    DocumentStart,
    DocumentEnd,
    End,
}

#[derive(Clone, Copy, Debug)]
pub(super) struct Token {
    pub kind: Kind,
    pub style: Style,
    pub start: u32,
    pub end: u32,
}

impl Token {
    #[inline(always)]
    fn marker(kind: Kind, offset: usize) -> Token {
        Token { kind, style: Style::Plain, start: offset as u32, end: offset as u32 }
    }
}

/// A token that will have been the start of a key, if a colon follows soon enough.
#[derive(Clone, Copy)]
struct Candidate {
    /// Its number among all tokens.
    number: usize,
    place: Place,
    /// It stands in the column of its block's keys, so it can be nothing else.
    must_be_key: bool,
    /// The parser may not have it yet. go-yaml lets an empty `{}` or `[]` go early.
    is_held: bool,
}

/// The top of the text, or one open `[` or `{`.
#[derive(Default)]
struct Level {
    candidate: Option<Candidate>,
    had_candidate: bool,
}

pub(super) struct Lexer<'a> {
    text: &'a [u8],
    place: Place,
    /// One more than the column of the innermost block, or 0 outside all.
    margin: usize,
    outer_margins: Vec<usize>,
    /// Whether a key or a dash may come next.
    may_start_entry: bool,
    level: Level,
    outer_levels: Vec<Level>,
    /// No outer level before this one holds a token back.
    first_holding: usize,
    tokens: Vec<Token>,
    /// The number of tokens that have left `tokens`.
    dropped: usize,
    next: usize,
    /// The tokens before this index are final.
    ready: usize,
    fault: Option<Box<Fault>>,
}

impl<'a> Lexer<'a> {
    pub fn new(text: &'a str) -> Self {
        Lexer {
            text: text.as_bytes(),
            place: Place::default(),
            margin: 0,
            outer_margins: Vec::with_capacity(16),
            may_start_entry: true,
            level: Level::default(),
            outer_levels: Vec::new(),
            first_holding: 0,
            tokens: Vec::with_capacity(text.len().min(BATCH) + 16),
            dropped: 0,
            next: 0,
            ready: 0,
            fault: None,
        }
    }

    #[inline(always)]
    pub fn peek(&mut self) -> Checked<Token> {
        if self.next >= self.ready {
            self.refill()?;
        }
        Ok(self.tokens[self.next])
    }

    /// Steps over the token that `peek` gave.
    #[inline(always)]
    pub fn advance(&mut self) {
        self.next += 1;
    }

    #[inline(never)]
    fn refill(&mut self) -> Checked {
        self.tokens.drain(..self.next);
        self.dropped += self.next;
        (self.next, self.ready) = (0, 0);
        if self.fault.is_none() {
            self.fault = self.read_batch().err();
        }
        match &self.fault {
            Some(fault) if self.ready == 0 => Err(fault.clone()),
            _ => Ok(()),
        }
    }

    fn read_batch(&mut self) -> Checked {
        loop {
            let has_more = self.read_token()?;
            if self.level.candidate.is_none() && self.outer_levels.is_empty() {
                self.ready = self.tokens.len();
            } else {
                self.release_tokens(has_more)?;
            }
            if !has_more || self.ready >= BATCH {
                return Ok(());
            }
        }
    }

    /// Gives up on the candidates that no colon can reach any more, and frees the tokens before the first that is left.
    fn release_tokens(&mut self, has_more: bool) -> Checked {
        loop {
            let is_innermost = self.first_holding >= self.outer_levels.len();
            let level = self.outer_levels.get_mut(self.first_holding).unwrap_or(&mut self.level);
            if let Some(candidate) = level.candidate.filter(|candidate| candidate.is_held) {
                self.ready = candidate.number - self.dropped;
                if has_more && candidate.is_in_reach(self.text, self.place) {
                    return Ok(());
                }
                level.give_up(self.place.offset + usize::from(!has_more && self.place.column() > 0))?;
            }
            if is_innermost {
                self.ready = self.tokens.len();
                return Ok(());
            }
            self.first_holding += 1;
        }
    }

    #[inline(always)]
    fn in_flow(&self) -> bool {
        !self.outer_levels.is_empty()
    }

    /// Reads one token and the markers before it. Returns whether any text is left.
    #[inline(always)]
    fn read_token(&mut self) -> Checked<bool> {
        let byte = self.skip_gap();
        self.close_blocks(self.place.column() + 1);
        if byte.is_ascii_alphanumeric() {
            self.plain()?;
            return Ok(true);
        }
        self.read_other_token(byte)?;
        Ok(byte != 0)
    }

    fn read_other_token(&mut self, byte: u8) -> Checked {
        let start = self.place.offset;
        let starts_line = self.place.column() == 0;
        let stands_alone = is_gap(at(self.text, start + 1));
        match byte {
            0 => {
                self.place.offset += usize::from(!starts_line);
                let ended = self.leave_document();
                self.tokens.push(Token::marker(Kind::End, self.place.offset));
                self.place.offset = start;
                ended?;
            }
            b'%' if starts_line => {
                self.leave_document()?;
                self.place.offset = tag::read_directive(self.text, start)?.1;
                scalar::skip_rest_of_line(self.text, &mut self.place)?;
                self.push(Kind::Directive, start);
            }
            b'-' | b'.' if starts_line && is_document_marker(self.text, start) => {
                self.leave_document()?;
                self.place.offset += 3;
                self.push(if byte == b'-' { Kind::DocumentStart } else { Kind::DocumentEnd }, start);
            }
            b'[' | b'{' => {
                self.propose_key()?;
                self.outer_levels.push(std::mem::take(&mut self.level));
                self.punctuation(if byte == b'[' { Kind::FlowList } else { Kind::FlowMap }, true);
            }
            b']' | b'}' => {
                self.level.give_up(start)?;
                self.leave_flow();
                self.punctuation(if byte == b']' { Kind::FlowListEnd } else { Kind::FlowMapEnd }, false);
            }
            b',' => {
                self.level.give_up(start)?;
                self.punctuation(Kind::Comma, true);
            }
            b'-' if stands_alone => {
                self.start_entry(Kind::BlockList, "block sequence entries are not allowed in this context")?;
                self.punctuation(Kind::Dash, true);
            }
            b'?' if stands_alone || self.in_flow() => {
                self.start_entry(Kind::BlockMap, "mapping keys are not allowed in this context")?;
                self.punctuation(Kind::Key, !self.in_flow());
            }
            b':' if stands_alone || self.in_flow() => self.colon()?,
            b'*' | b'&' => {
                self.propose_key()?;
                self.place.offset = skip_while(self.text, start + 1, is_name);
                let after = at(self.text, self.place.offset);
                if self.place.offset == start + 1 || !(is_gap(after) || b"?:,]}%@`".contains(&after)) {
                    return Err(Fault::token(start, "did not find expected alphabetic or numeric character"));
                }
                self.push(if byte == b'*' { Kind::Alias } else { Kind::Anchor }, start);
            }
            b'!' => {
                self.propose_key()?;
                self.place.offset = tag::read_tag(self.text, start)?.1;
                self.push(Kind::Tag, start);
            }
            b'|' | b'>' if !self.in_flow() => {
                self.level.give_up(start)?;
                self.may_start_entry = true;
                let style = scalar::skip_block(self.text, &mut self.place, self.margin)?;
                self.push_scalar(start, self.place.offset, style);
            }
            b'\'' | b'"' => {
                self.propose_key()?;
                let style = scalar::skip_quoted(self.text, &mut self.place)?;
                self.push_scalar(start, self.place.offset, style);
            }
            b'\t' | b'|' | b'>' | b'%' | b'@' | b'`' => {
                return Err(Fault::token(start, "found character that cannot start any token"));
            }
            _ => self.plain()?,
        }
        Ok(())
    }

    /// Skips blanks, comments and line breaks, and returns the byte after them.
    #[inline(always)]
    fn skip_gap(&mut self) -> u8 {
        loop {
            match at(self.text, self.place.offset) {
                byte if byte > b'#' => return byte,
                b' ' => self.place.offset = skip_spaces(self.text, self.place.offset),
                b'#' => self.place.offset = line_end(self.text, self.place.offset),
                // A tab is refused only where it could be taken for indentation.
                b'\t' if self.in_flow() || !self.may_start_entry => self.place.offset += 1,
                byte if is_break(byte) => {
                    self.place.next_line();
                    self.may_start_entry |= !self.in_flow();
                }
                byte => return byte,
            }
        }
    }

    #[inline(always)]
    fn plain(&mut self) -> Checked {
        let (start, in_flow) = (self.place, self.in_flow());
        let stop = scalar::plain_line_end(self.text, start.offset + 1, in_flow);
        if self.may_start_entry
            && !in_flow
            && at(self.text, stop) == b':'
            && stop - start.offset <= LONGEST_KEY
        {
            self.level.give_up(start.offset)?;
            if self.open_block(start.column()) {
                self.tokens.push(Token::marker(Kind::BlockMap, start.offset));
            }
            let end = scalar::trim_blanks(self.text, stop) as u32;
            self.tokens.push(Token { end, ..Token::marker(Kind::Field, start.offset) });
            self.place.offset = stop + 1 + usize::from(is_blank(at(self.text, stop + 1)));
            self.may_start_entry = false;
            return Ok(());
        }
        self.propose_key()?;
        self.place.offset = stop;
        let (end, style) = scalar::finish_plain(self.text, &mut self.place, self.margin, in_flow)?;
        self.may_start_entry = self.place.line_start > end;
        self.push_scalar(start.offset, end, style);
        Ok(())
    }

    fn colon(&mut self) -> Checked {
        let Some(key) = self.level.candidate.filter(|candidate| candidate.is_in_reach(self.text, self.place))
        else {
            self.level.give_up(self.place.offset)?;
            self.start_entry(Kind::BlockMap, "mapping values are not allowed in this context")?;
            self.punctuation(Kind::Colon, !self.in_flow());
            return Ok(());
        };
        self.level.candidate = None;
        let is_in_hand = key.is_held || (self.in_flow() && key.number >= self.dropped + self.ready);
        let index = if is_in_hand { key.number - self.dropped } else { self.tokens.len() };
        self.tokens.insert(index, Token::marker(Kind::Key, key.place.offset));
        if !self.in_flow() && self.open_block(key.place.column()) {
            self.tokens
                .insert(index + usize::from(!is_in_hand), Token::marker(Kind::BlockMap, key.place.offset));
        }
        self.punctuation(Kind::Colon, false);
        Ok(())
    }

    /// Notes that the next token may be the start of a key.
    #[inline(always)]
    fn propose_key(&mut self) -> Checked {
        if std::mem::take(&mut self.may_start_entry) {
            self.level.give_up(self.place.offset)?;
            let must_be_key = !self.in_flow() && self.place.column() + 1 == self.margin;
            let candidate = Candidate {
                number: self.dropped + self.tokens.len(),
                place: self.place,
                must_be_key,
                is_held: true,
            };
            self.level = Level { candidate: Some(candidate), had_candidate: true };
        }
        Ok(())
    }

    /// Prepares for a `-`, `?` or `:` that starts an entry of a block of this kind.
    fn start_entry(&mut self, block: Kind, refusal: &'static str) -> Checked {
        if !self.in_flow() {
            if !self.may_start_entry {
                return Err(Fault::token(self.place.offset, refusal));
            }
            if self.open_block(self.place.column()) {
                self.tokens.push(Token::marker(block, self.place.offset));
            }
        }
        self.level.give_up(self.place.offset)
    }

    /// Opens a block, unless one is open in this column.
    #[inline(always)]
    fn open_block(&mut self, column: usize) -> bool {
        let is_deeper = column >= self.margin;
        if is_deeper {
            self.outer_margins.push(std::mem::replace(&mut self.margin, column + 1));
        }
        is_deeper
    }

    #[inline(always)]
    fn close_blocks(&mut self, margin: usize) {
        while self.margin > margin && !self.in_flow() {
            self.margin = self.outer_margins.pop().unwrap_or(0);
            self.tokens.push(Token::marker(Kind::BlockEnd, self.place.offset));
        }
    }

    fn leave_flow(&mut self) {
        let Some(outer) = self.outer_levels.pop() else { return };
        let inner = std::mem::replace(&mut self.level, outer);
        self.first_holding = self.first_holding.min(self.outer_levels.len());
        if let Some(candidate) = self.level.candidate.as_mut().filter(|_| !inner.had_candidate) {
            candidate.is_held &= !matches!(self.text[candidate.place.offset], b'[' | b'{');
        }
    }

    fn leave_document(&mut self) -> Checked {
        self.close_blocks(0);
        self.may_start_entry = false;
        self.level.give_up(self.place.offset)
    }

    fn punctuation(&mut self, kind: Kind, may_start_entry: bool) {
        self.tokens.push(Token::marker(kind, self.place.offset));
        self.place.offset += 1;
        self.may_start_entry = may_start_entry;
    }

    fn push(&mut self, kind: Kind, start: usize) {
        self.tokens.push(Token { end: self.place.offset as u32, ..Token::marker(kind, start) });
    }

    #[inline(always)]
    fn push_scalar(&mut self, start: usize, end: usize, style: Style) {
        self.tokens.push(Token { kind: Kind::Scalar, style, start: start as u32, end: end as u32 });
    }
}

impl Candidate {
    fn is_in_reach(&self, text: &[u8], place: Place) -> bool {
        let between = &text[self.place.offset..place.offset];
        place.line_start == self.place.line_start
            && (between.len() <= LONGEST_KEY || count_characters(between) <= LONGEST_KEY)
    }
}

impl Level {
    /// Settles that the candidate is no key.
    #[inline(always)]
    fn give_up(&mut self, noticed: usize) -> Checked {
        match self.candidate.take() {
            Some(key) if key.must_be_key => {
                Err(Fault::token_since(key.place.offset, noticed, "could not find expected ':'"))
            }
            _ => Ok(()),
        }
    }
}
