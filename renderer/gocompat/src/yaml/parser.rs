//! Checks the order of tokens, and tells a [`Visitor`] of each value.

use super::error::{Checked, Fault, Limit};
use super::lexer::{Kind, Lexer, Token};
use super::scalar::Scalar;
use super::tag::{Directives, Tag};
use crate::encode::Collection;
use crate::stack::nested;

/// What is known of a value before its content.
#[derive(Clone, Copy)]
pub(super) struct Lead<'a> {
    pub offset: usize,
    pub is_key: bool,
    pub tag: Tag,
    pub anchor: Option<&'a str>,
}

impl Lead<'_> {
    #[inline(always)]
    fn bare(token: Token, is_key: bool) -> Self {
        Lead { offset: token.start as usize, is_key, tag: Tag::None, anchor: None }
    }
}

/// Receives a document's values in written order. In a map, keys and values take turns.
pub(super) trait Visitor<'a> {
    fn scalar(&mut self, lead: Lead<'a>, scalar: Scalar<'a>) -> Checked;
    fn alias(&mut self, lead: Lead<'a>, name: &'a str) -> Checked;
    fn open(&mut self, lead: Lead<'a>, collection: Collection) -> Checked;
    fn close(&mut self) -> Checked;
}

/// Where a value stands.
#[derive(Clone, Copy, PartialEq, Eq)]
enum Within {
    Flow,
    Block,
    /// In a block map, where a list may have its dashes in the column of the keys.
    BlockMap,
}

pub(super) struct Parser<'a> {
    text: &'a str,
    lexer: Lexer<'a>,
    directives: Directives<'a>,
    has_started: bool,
    depth: usize,
    max_depth: usize,
}

impl<'a> Parser<'a> {
    pub fn new(text: &'a str, max_depth: usize) -> Self {
        Parser {
            text,
            lexer: Lexer::new(text),
            directives: Directives::default(),
            has_started: false,
            depth: 0,
            max_depth,
        }
    }

    /// Visits the next document, if there is one, and returns the offset up to which it had to read.
    pub fn document(&mut self, visitor: &mut impl Visitor<'a>) -> Checked<Option<usize>> {
        let is_first = !std::mem::replace(&mut self.has_started, true);
        while !is_first && self.take(Kind::DocumentEnd)? {}
        match self.lexer.peek()?.kind {
            Kind::End => return Ok(None),
            kind if is_first && kind != Kind::Directive && kind != Kind::DocumentStart => {
                self.value(visitor, Within::Block, false)?
            }
            _ => {
                self.prologue()?;
                let next = self.lexer.peek()?;
                match next.kind {
                    Kind::Directive | Kind::DocumentStart | Kind::DocumentEnd | Kind::End => {
                        visitor.scalar(Lead::bare(next, false), Scalar::EMPTY)?
                    }
                    _ => self.value(visitor, Within::Block, false)?,
                }
            }
        }
        // go-yaml looks at one more token, and accepts any.
        Ok(Some(self.lexer.peek()?.end as usize))
    }

    fn prologue(&mut self) -> Checked {
        self.directives = Directives::default();
        loop {
            let token = self.lexer.peek()?;
            self.lexer.advance();
            match token.kind {
                Kind::Directive => self.directives.add(self.text.as_bytes(), token.start as usize)?,
                Kind::DocumentStart => return Ok(()),
                _ => return Err(unexpected(token, "did not find expected <document start>")),
            }
        }
    }

    /// Steps over the next token if it is of this kind.
    #[inline(always)]
    fn take(&mut self, kind: Kind) -> Checked<bool> {
        let is_next = self.lexer.peek()?.kind == kind;
        if is_next {
            self.lexer.advance();
        }
        Ok(is_next)
    }

    #[inline(always)]
    fn scalar(&self, token: Token) -> Scalar<'a> {
        Scalar { written: &self.text[token.start as usize..token.end as usize], style: token.style }
    }

    fn name(&self, token: Token) -> &'a str {
        &self.text[token.start as usize + 1..token.end as usize]
    }

    /// The value after the token `after`, which is left out if a token of `followers` comes instead.
    #[inline(always)]
    fn value_or_null(
        &mut self,
        visitor: &mut impl Visitor<'a>,
        after: Token,
        within: Within,
        is_key: bool,
        followers: &[Kind],
    ) -> Checked {
        let token = self.lexer.peek()?;
        if token.kind == Kind::Scalar {
            self.lexer.advance();
            visitor.scalar(Lead::bare(token, is_key), self.scalar(token))
        } else if followers.contains(&token.kind) {
            visitor.scalar(Lead::bare(after, is_key), Scalar::EMPTY)
        } else {
            self.value(visitor, within, is_key)
        }
    }

    fn value(&mut self, visitor: &mut impl Visitor<'a>, within: Within, is_key: bool) -> Checked {
        let mut token = self.lexer.peek()?;
        let mut lead = Lead::bare(token, is_key);
        if matches!(token.kind, Kind::Anchor | Kind::Tag) {
            token = self.properties(&mut lead)?;
        }
        let has_properties = lead.anchor.is_some() || lead.tag != Tag::None;
        let collection = match token.kind {
            Kind::Scalar => {
                self.lexer.advance();
                return visitor.scalar(lead, self.scalar(token));
            }
            Kind::Alias if !has_properties => {
                self.lexer.advance();
                return visitor.alias(lead, self.name(token));
            }
            Kind::BlockMap if within != Within::Flow => Collection::Map,
            Kind::BlockList if within != Within::Flow => Collection::List,
            Kind::Dash if within == Within::BlockMap => Collection::List,
            Kind::FlowMap => Collection::Map,
            Kind::FlowList => Collection::List,
            _ if has_properties => return visitor.scalar(lead, Scalar::EMPTY),
            _ => return Err(unexpected(token, "did not find expected node content")),
        };
        self.open(visitor, lead, collection)?;
        if token.kind != Kind::Dash {
            self.lexer.advance();
        }
        nested(self.depth, || match token.kind {
            Kind::BlockMap => self.block_map(visitor),
            Kind::BlockList => self.block_list(visitor),
            Kind::Dash => {
                self.dashes(visitor, &[Kind::Dash, Kind::Field, Kind::Key, Kind::Colon, Kind::BlockEnd])
            }
            Kind::FlowMap => self.flow_map(visitor),
            _ => self.flow_list(visitor),
        })?;
        self.depth -= 1;
        visitor.close()
    }

    /// Reads an anchor and a tag, in either order, and returns the token after them.
    fn properties(&mut self, lead: &mut Lead<'a>) -> Checked<Token> {
        let mut tag_start = None;
        loop {
            let token = self.lexer.peek()?;
            match token.kind {
                Kind::Anchor if lead.anchor.is_none() => lead.anchor = Some(self.name(token)),
                Kind::Tag if tag_start.is_none() => tag_start = Some(token.start as usize),
                _ => {
                    if let Some(start) = tag_start {
                        lead.tag = self.directives.tag(self.text.as_bytes(), start)?;
                    }
                    return Ok(token);
                }
            }
            self.lexer.advance();
        }
    }

    #[inline(always)]
    fn open(&mut self, visitor: &mut impl Visitor<'a>, lead: Lead<'a>, collection: Collection) -> Checked {
        self.depth += 1;
        if self.depth > self.max_depth {
            return Err(Fault::past_limit(lead.offset, Limit::Depth, self.max_depth));
        }
        visitor.open(lead, collection)
    }

    fn block_map(&mut self, visitor: &mut impl Visitor<'a>) -> Checked {
        const FOLLOWERS: &[Kind] = &[Kind::Field, Kind::Key, Kind::Colon, Kind::BlockEnd];
        loop {
            let token = self.lexer.peek()?;
            self.lexer.advance();
            match token.kind {
                Kind::Field => {
                    visitor.scalar(Lead::bare(token, true), self.scalar(token))?;
                    self.value_or_null(visitor, token, Within::BlockMap, false, FOLLOWERS)?;
                }
                Kind::Key => self.pair(visitor, token, Within::BlockMap, FOLLOWERS)?,
                Kind::BlockEnd => return Ok(()),
                _ => return Err(unexpected(token, "did not find expected key")),
            }
        }
    }

    /// The key after the token `key`, and its value.
    fn pair(
        &mut self,
        visitor: &mut impl Visitor<'a>,
        key: Token,
        within: Within,
        followers: &[Kind],
    ) -> Checked {
        if self.lexer.peek()?.kind == Kind::Colon {
            visitor.scalar(Lead::bare(key, true), Scalar::EMPTY)?;
        } else {
            self.value_or_null(visitor, key, within, true, followers)?;
        }
        if self.take(Kind::Colon)? {
            self.value_or_null(visitor, key, within, false, followers)
        } else {
            visitor.scalar(Lead::bare(key, false), Scalar::EMPTY)
        }
    }

    fn block_list(&mut self, visitor: &mut impl Visitor<'a>) -> Checked {
        self.dashes(visitor, &[Kind::Dash, Kind::BlockEnd])?;
        if self.take(Kind::BlockEnd)? {
            Ok(())
        } else {
            Err(unexpected(self.lexer.peek()?, "did not find expected '-' indicator"))
        }
    }

    fn dashes(&mut self, visitor: &mut impl Visitor<'a>, followers: &[Kind]) -> Checked {
        loop {
            let dash = self.lexer.peek()?;
            if dash.kind != Kind::Dash {
                return Ok(());
            }
            self.lexer.advance();
            self.value_or_null(visitor, dash, Within::Block, false, followers)?;
        }
    }

    /// The first token of the next entry of a flow collection, unless its `end` comes first.
    fn flow_entry(&mut self, is_first: bool, end: Kind, refusal: &'static str) -> Checked<Option<Token>> {
        let is_separated = is_first || self.take(Kind::Comma)?;
        if self.take(end)? {
            return Ok(None);
        }
        let token = self.lexer.peek()?;
        if is_separated { Ok(Some(token)) } else { Err(unexpected(token, refusal)) }
    }

    fn flow_map(&mut self, visitor: &mut impl Visitor<'a>) -> Checked {
        let mut is_first = true;
        while let Some(token) =
            self.flow_entry(is_first, Kind::FlowMapEnd, "did not find expected ',' or '}'")?
        {
            is_first = false;
            if self.take(Kind::Key)? {
                self.pair(visitor, token, Within::Flow, &[Kind::Comma, Kind::FlowMapEnd])?;
            } else {
                self.value(visitor, Within::Flow, true)?;
                visitor.scalar(Lead::bare(token, false), Scalar::EMPTY)?;
            }
        }
        Ok(())
    }

    fn flow_list(&mut self, visitor: &mut impl Visitor<'a>) -> Checked {
        let mut is_first = true;
        while let Some(token) =
            self.flow_entry(is_first, Kind::FlowListEnd, "did not find expected ',' or ']'")?
        {
            is_first = false;
            if self.take(Kind::Key)? {
                self.open(visitor, Lead::bare(token, false), Collection::Map)?;
                self.pair(visitor, token, Within::Flow, &[Kind::Comma, Kind::FlowListEnd])?;
                self.depth -= 1;
                visitor.close()?;
            } else {
                self.value(visitor, Within::Flow, false)?;
            }
        }
        Ok(())
    }
}

fn unexpected(token: Token, cause: &'static str) -> Box<Fault> {
    Fault::grammar(token.start as usize, cause)
}
