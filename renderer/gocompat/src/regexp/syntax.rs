//! Reads Go's patterns. Rust's syntax is near, but differs in `\w`, `\Q`, `[a[b]`, `{`, `\<` and more.

use regex_syntax::hir::{Capture, Class, ClassUnicode, Hir, Look, Repetition};

use super::{Error, class};

/// Go's bound on a repeat count, on the product of nested ones, and on nesting.
const BOUND: u32 = 1000;
const BAD_COUNT: Error = Error("invalid repeat count");

/// The characters that the searched text may hold.
#[derive(Clone, Copy, PartialEq, Eq)]
pub enum Alphabet {
    Ascii,
    Unicode,
}

#[derive(Clone, Copy, Default)]
struct Flags {
    fold_case: bool,
    multi_line: bool,
    dot_newline: bool,
    lazy: bool,
}

struct Node {
    tree: Hir,
    /// The largest product of nested repeat counts within.
    copies: u32,
    height: u32,
}

impl Node {
    fn leaf(tree: Hir) -> Node {
        Node { tree, copies: 1, height: 1 }
    }

    fn joined(nodes: Vec<Node>, join: fn(Vec<Hir>) -> Hir) -> Node {
        let largest = |measure: fn(&Node) -> u32| nodes.iter().map(measure).max().unwrap_or(1);
        let (copies, height) = (largest(|node| node.copies), largest(|node| node.height));
        let height = height + u32::from(nodes.len() > 1);
        Node { tree: join(nodes.into_iter().map(|node| node.tree).collect()), copies, height }
    }

    fn checked(self) -> Result<Node, Error> {
        if self.height > BOUND { Err(Error("expression nests too deeply")) } else { Ok(self) }
    }
}

/// An open parenthesis, or the whole pattern.
#[derive(Default)]
struct Group {
    capture: Option<u32>,
    outer_flags: Flags,
    alternatives: Vec<Node>,
    sequence: Vec<Node>,
}

impl Group {
    fn end_alternative(&mut self) {
        self.alternatives.push(Node::joined(std::mem::take(&mut self.sequence), Hir::concat));
    }

    fn close(mut self) -> Result<Node, Error> {
        self.end_alternative();
        let mut node = Node::joined(self.alternatives, Hir::alternation);
        if let Some(index) = self.capture {
            node.tree = Hir::capture(Capture { index, name: None, sub: Box::new(node.tree) });
            node.height += 1;
        }
        node.checked()
    }
}

struct Parser<'a> {
    rest: &'a str,
    alphabet: Alphabet,
    flags: Flags,
    group: Group,
    enclosing: Vec<Group>,
    names: Vec<String>,
}

/// The pattern's tree, and the name of each of its groups.
pub fn parse(pattern: &str, alphabet: Alphabet) -> Result<(Hir, Vec<String>), Error> {
    if pattern.len() > 1 << 20 {
        return Err(super::TOO_LARGE);
    }
    let mut parser = Parser {
        rest: pattern,
        alphabet,
        flags: Flags::default(),
        group: Group::default(),
        enclosing: Vec::new(),
        names: vec![String::new()],
    };
    while let Some(first) = parser.rest.chars().next() {
        match split_repeat(parser.rest) {
            Some((min, max, rest)) => parser.repeat(min, max, rest)?,
            None => parser.element(first)?,
        }
    }
    if !parser.enclosing.is_empty() {
        return Err(Error("missing closing )"));
    }
    Ok((parser.group.close()?.tree, parser.names))
}

/// A leading `*`, `+`, `?` or `{n,m}`. A brace in any other form is an ordinary character.
fn split_repeat(text: &str) -> Option<(u32, Option<u32>, &str)> {
    let count = |digits: &str| {
        let plain =
            !digits.is_empty() && (digits == "0" || !digits.starts_with('0')) && !digits.contains(',');
        plain.then(|| digits.parse().unwrap_or(u32::MAX))
    };
    match text.split_at_checked(1)? {
        ("*", rest) => Some((0, None, rest)),
        ("+", rest) => Some((1, None, rest)),
        ("?", rest) => Some((0, Some(1), rest)),
        ("{", rest) => {
            let (counts, rest) =
                rest.split_at(rest.find(|rune: char| !rune.is_ascii_digit() && rune != ',')?);
            let (min, max) = counts.split_once(',').unwrap_or((counts, counts));
            let max = if max.is_empty() { None } else { Some(count(max)?) };
            Some((count(min)?, max, rest.strip_prefix('}')?))
        }
        _ => None,
    }
}

impl<'a> Parser<'a> {
    fn eat(&mut self, prefix: &str) -> bool {
        self.rest.strip_prefix(prefix).map(|rest| self.rest = rest).is_some()
    }

    fn repeat(&mut self, min: u32, max: Option<u32>, rest: &'a str) -> Result<(), Error> {
        self.rest = rest;
        let most = max.unwrap_or(min);
        if min > most || most > BOUND {
            return Err(BAD_COUNT);
        }
        let greedy = self.eat("?") == self.flags.lazy;
        let node = self.group.sequence.pop().ok_or(Error("missing argument to repetition operator"))?;
        let copies = if max == Some(0) { 1 } else { node.copies * most.max(1) };
        if copies > BOUND {
            return Err(BAD_COUNT);
        }
        if split_repeat(self.rest).is_some() {
            return Err(Error("invalid nested repetition operator"));
        }
        let tree = Hir::repetition(Repetition { min, max, greedy, sub: Box::new(node.tree) });
        self.group.sequence.push(Node { tree, copies, height: node.height + 1 }.checked()?);
        Ok(())
    }

    fn element(&mut self, first: char) -> Result<(), Error> {
        if first == '\\' {
            return self.escape();
        }
        self.rest = &self.rest[first.len_utf8()..];
        match first {
            '(' => self.open()?,
            ')' => {
                let outer = self.enclosing.pop().ok_or(Error("unexpected )"))?;
                let inner = std::mem::replace(&mut self.group, outer);
                self.flags = inner.outer_flags;
                self.group.sequence.push(inner.close()?);
            }
            '|' => self.group.end_alternative(),
            '^' => self.look(if self.flags.multi_line { Look::StartLF } else { Look::Start }),
            '$' => self.look(if self.flags.multi_line { Look::EndLF } else { Look::End }),
            '.' => self.class(class::any(self.flags.dot_newline)),
            '[' => {
                let set = class::bracketed(&mut self.rest, self.flags.fold_case)?;
                self.class(set);
            }
            _ => self.literal(first.into()),
        }
        Ok(())
    }

    fn escape(&mut self) -> Result<(), Error> {
        let anchors = [
            (r"\A", Look::Start),
            (r"\z", Look::End),
            (r"\b", Look::WordAscii),
            (r"\B", Look::WordAsciiNegate),
        ];
        if let Some((_, look)) = anchors.into_iter().find(|(spelling, _)| self.eat(spelling)) {
            self.look(look);
        } else if self.eat(r"\Q") {
            let quoted;
            (quoted, self.rest) = self.rest.split_once(r"\E").unwrap_or((self.rest, ""));
            quoted.chars().for_each(|rune| self.literal(rune.into()));
        } else if let Some(set) = class::named(&mut self.rest, self.flags.fold_case)? {
            self.class(set);
        } else {
            let code = class::character(&mut self.rest)?;
            self.literal(code);
        }
        Ok(())
    }

    fn open(&mut self) -> Result<(), Error> {
        let mut group = Group { outer_flags: self.flags, ..Group::default() };
        let name = if self.eat("?P<") || self.eat("?<") {
            let is_name = |name: &str| {
                !name.is_empty() && name.bytes().all(|byte| byte == b'_' || byte.is_ascii_alphanumeric())
            };
            let (name, rest) = self
                .rest
                .split_once('>')
                .filter(|(name, _)| is_name(name))
                .ok_or(Error("invalid named capture"))?;
            self.rest = rest;
            Some(name)
        } else if self.eat("?") {
            self.set_flags().ok_or(Error("invalid or unsupported Perl syntax"))?;
            if !self.eat(":") {
                self.eat(")");
                return Ok(());
            }
            None
        } else {
            Some("")
        };
        if let Some(name) = name {
            group.capture = Some(self.names.len() as u32);
            self.names.push(name.to_owned());
        }
        self.enclosing.push(std::mem::replace(&mut self.group, group));
        Ok(())
    }

    /// Reads up to the `:` or `)` of `(?flags-flags`.
    fn set_flags(&mut self) -> Option<()> {
        let (letters, rest) = self.rest.split_at(self.rest.find([':', ')'])?);
        let (on, off) = letters.split_once('-').unwrap_or((letters, ""));
        for (letters, value) in [(on, true), (off, false)] {
            for letter in letters.chars() {
                *match letter {
                    'i' => &mut self.flags.fold_case,
                    'm' => &mut self.flags.multi_line,
                    's' => &mut self.flags.dot_newline,
                    'U' => &mut self.flags.lazy,
                    _ => return None,
                } = value;
            }
        }
        self.rest = rest;
        (!letters.ends_with('-')).then_some(())
    }

    fn look(&mut self, look: Look) {
        self.group.sequence.push(Node::leaf(Hir::look(look)));
    }

    fn literal(&mut self, code: u32) {
        match u8::try_from(code) {
            Ok(byte) if byte.is_ascii() && !self.flags.fold_case => {
                self.group.sequence.push(Node::leaf(Hir::literal([byte])));
            }
            _ => self.class(class::span(code, code, self.flags.fold_case)),
        }
    }

    fn class(&mut self, mut set: ClassUnicode) {
        if self.alphabet == Alphabet::Ascii {
            set.intersect(&class::span(0, 0x7F, false));
        }
        self.group.sequence.push(Node::leaf(Hir::class(Class::Unicode(set))));
    }
}
