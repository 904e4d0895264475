//! Builds a document from its tokens, and hands each comment to the value that go-yaml gives it to.

use std::collections::VecDeque;
use std::mem::take;

use super::comments::{self, Comment, Role};
use super::{Body, Document, Notes, Quoting, Value};
use crate::encode::Collection;
use crate::stack::nested;
use crate::yaml::error::Checked;
use crate::yaml::lexer::{Kind, Token};
use crate::yaml::parser::{Lead, Parser, Visitor};
use crate::yaml::scalar::Scalar;
use crate::yaml::source::Source;
use crate::yaml::{Error, Options};

/// The first document, if there is one. Aliases are not expanded.
pub fn read(input: &[u8], options: &Options) -> Result<Option<Document>, Error> {
    let source = Source::new(input);
    first_document(&source, options).map_err(|fault| fault.locate(source.text.as_bytes()))
}

fn first_document(source: &Source<'_>, options: &Options) -> Checked<Option<Document>> {
    let text = &*source.text;
    // The parser checks the grammar and the depth, so the reader below can take both for granted.
    if !crate::yaml::read::visit(source, &mut Parser::new(text, options.max_depth), &mut Unheeded)? {
        return Ok(None);
    }
    let (tokens, comments) = comments::scan(text)?;
    let mut reader = Reader { text, tokens, next: 0, comments, unclaimed: Notes::default(), depth: 0 };
    Ok(Some(reader.document()))
}

struct Unheeded;

impl<'a> Visitor<'a> for Unheeded {
    fn scalar(&mut self, _: Lead<'a>, _: Scalar<'a>) -> Checked {
        Ok(())
    }

    fn alias(&mut self, _: Lead<'a>, _: &'a str) -> Checked {
        Ok(())
    }

    fn open(&mut self, _: Lead<'a>, _: Collection) -> Checked {
        Ok(())
    }

    fn close(&mut self) -> Checked {
        Ok(())
    }
}

struct Reader<'a> {
    text: &'a str,
    tokens: Vec<Token>,
    next: usize,
    comments: VecDeque<Comment>,
    /// The comments that are due. The next value that can have comments takes them all.
    unclaimed: Notes,
    depth: usize,
}

impl Reader<'_> {
    fn peek(&mut self) -> Token {
        let token = self.tokens[self.next.min(self.tokens.len() - 1)];
        let is_due = |comment: &Comment| {
            comment.due <= token.start as usize
                && (comment.role != Role::Head || token.kind != Kind::BlockEnd)
        };
        while self.comments.front().is_some_and(is_due)
            && let Some(comment) = self.comments.pop_front()
        {
            let text = match comment.role {
                Role::Head => &mut self.unclaimed.head,
                Role::Line => &mut self.unclaimed.line,
                Role::Foot => &mut self.unclaimed.foot,
            };
            text.extend([if text.is_empty() { "" } else { "\n" }, &comment.text]);
        }
        token
    }

    fn skip(&mut self, kind: Kind) -> bool {
        let is_next = self.peek().kind == kind;
        self.next += usize::from(is_next);
        is_next
    }

    fn written(&self, token: Token) -> &str {
        &self.text[token.start as usize..token.end as usize]
    }

    fn document(&mut self) -> Document {
        while self.skip(Kind::Directive) {}
        let mut head = String::new();
        if !self.skip(Kind::DocumentStart) {
            // What stands above the last blank line heads the document, and the rest its first key.
            let above = &mut self.unclaimed.head;
            if let Some(blank) = above.strip_suffix('\n').map(str::len).or_else(|| above.rfind("\n\n")) {
                head = above[..blank].into();
                *above = above[blank..].trim_start_matches('\n').into();
            }
        }
        let root = self.value(false, String::new());
        self.peek();
        let rest = take(&mut self.unclaimed);
        Document { root, head, foot: if rest.foot.is_empty() { rest.head } else { rest.foot } }
    }

    /// The next value, which is empty if none is written. `above` is for a block after a dash.
    fn value(&mut self, is_in_map: bool, above: String) -> Value {
        let mut value = Value { notes: Notes { head: above, ..Notes::default() }, ..Value::default() };
        let token = loop {
            let token = self.peek();
            match token.kind {
                Kind::Anchor => value.anchor = self.written(token)[1..].into(),
                Kind::Tag if self.written(token) == "!" => {}
                Kind::Tag => value.tag = self.written(token).into(),
                _ => break token,
            }
            self.next += 1;
        };
        match token.kind {
            Kind::Scalar => return Value { anchor: value.anchor, tag: value.tag, ..self.scalar(token) },
            Kind::Alias => value.body = Body::Alias(self.written(token)[1..].into()),
            Kind::BlockMap | Kind::BlockList | Kind::FlowMap | Kind::FlowList => {}
            Kind::Dash if is_in_map => {}
            _ => return value,
        }
        self.next += usize::from(token.kind != Kind::Dash);
        if matches!(token.kind, Kind::Alias | Kind::FlowMap | Kind::FlowList) {
            value.notes = take(&mut self.unclaimed);
        }
        self.depth += 1;
        nested(self.depth, || match token.kind {
            Kind::Alias => {}
            Kind::BlockMap => self.block_map(&mut value),
            Kind::FlowMap | Kind::FlowList => self.flow(&mut value, token.kind),
            _ => self.block_list(&mut value, token.kind),
        });
        self.depth -= 1;
        value
    }

    fn scalar(&mut self, token: Token) -> Value {
        self.next += 1;
        let written = self.written(token);
        let quoting = match written.as_bytes().first() {
            Some(b'\'') => Quoting::Single,
            Some(b'"') => Quoting::Double,
            Some(b'|') => Quoting::Literal,
            Some(b'>') => Quoting::Folded,
            _ => Quoting::Plain,
        };
        let text = Scalar { written, style: token.style }.text(&mut String::new()).into();
        Value { notes: take(&mut self.unclaimed), ..Value::of(Body::Scalar(text, quoting)) }
    }

    fn block_list(&mut self, list: &mut Value, opener: Kind) {
        let mut items = Vec::new();
        while self.skip(Kind::Dash) {
            // A comment above the dash heads the item, and one after it the item's first entry.
            let (before, mut above) = (self.unclaimed.head.len(), String::new());
            if matches!(self.peek().kind, Kind::BlockMap | Kind::BlockList) && before > 0 {
                above = self.unclaimed.head.drain(..before).collect();
                self.unclaimed.head = self.unclaimed.head.trim_start_matches('\n').into();
            }
            items.push(self.value(false, above));
        }
        if opener == Kind::BlockList {
            self.skip(Kind::BlockEnd);
        }
        list.body = Body::List { items, is_flow: false };
    }

    fn block_map(&mut self, map: &mut Value) {
        let mut fields: Vec<(Value, Value)> = Vec::new();
        loop {
            let token = self.peek();
            let mut key = match token.kind {
                Kind::Field => self.scalar(token),
                _ if self.skip(Kind::Key) => self.value(true, String::new()),
                _ => break,
            };
            if let Some((previous, _)) = fields.last_mut().filter(|_| !key.notes.foot.is_empty()) {
                previous.notes.foot = take(&mut key.notes.foot);
            }
            let has_value = token.kind == Kind::Field || self.skip(Kind::Colon);
            fields.push(self.field(key, has_value, true));
        }
        self.skip(Kind::BlockEnd);
        let rest = take(&mut self.unclaimed);
        if let Some((last, _)) = fields.last_mut().filter(|_| !rest.foot.is_empty()) {
            last.notes.foot = rest.foot;
        }
        (map.body, map.notes.line) = (Body::Map { fields, is_flow: false }, rest.line);
    }

    fn field(&mut self, mut key: Value, has_value: bool, is_block: bool) -> (Value, Value) {
        let mut value = if has_value { self.value(is_block, String::new()) } else { Value::default() };
        if key.notes.foot.is_empty() {
            key.notes.foot = take(&mut value.notes.foot);
        }
        (key, value)
    }

    fn flow(&mut self, collection: &mut Value, opener: Kind) {
        let is_map = opener == Kind::FlowMap;
        let (mut fields, mut items) = (Vec::new(), Vec::new());
        while !self.skip(if is_map { Kind::FlowMapEnd } else { Kind::FlowListEnd }) {
            let has_key = self.skip(Kind::Key);
            let first = self.value(false, String::new());
            if is_map || has_key {
                let has_value = self.skip(Kind::Colon);
                fields.push(self.field(first, has_value, false));
                if !is_map {
                    items.push(Value::of(Body::Map { fields: take(&mut fields), is_flow: true }));
                }
            } else {
                items.push(first);
            }
            if !self.skip(Kind::Comma) {
                self.next += 1;
                break;
            }
        }
        let rest = take(&mut self.unclaimed);
        (collection.notes.line, collection.notes.foot) = (rest.line, rest.foot);
        collection.body =
            if is_map { Body::Map { fields, is_flow: true } } else { Body::List { items, is_flow: true } };
    }
}
