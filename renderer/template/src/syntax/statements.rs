//! Parses text, actions and control structures.

use bytes::Bytes;
use foldhash::HashMap;

use super::scanner::{Parsed, Scanner};
use super::scope::Scope;
use super::{Body, Constant, Definition, Else, Node, Op, Program, Skippable, Span, SyntaxError, string_of};
use crate::call::Native;
use crate::error::Fault;
use crate::{Budget, Flavor, FunctionSet, Limit, stack};

/// Offsets and doubled node indexes must fit in 32 bits.
const LONGEST_SOURCE: usize = 1 << 30;

/// The most that a node takes, with its constant or variable, while its arrays double.
const BYTES_A_NODE: usize = 96;
/// How many variables' names are compared in the time of one step.
const NAMES_A_STEP: u64 = 4;

pub struct Parser<'s> {
    pub scanner: Scanner<'s>,
    pub scope: Scope<'s>,
    pub flavor: &'s Flavor,
    pub nodes: Vec<Node>,
    pub functions: Vec<Native>,
    pub constants: Vec<Constant>,
    pub needs: FunctionSet,
    pub skippable: Vec<Skippable>,
    /// How many of the open commands may leave arguments unevaluated.
    pub skipping_commands: usize,
    definitions: Vec<Definition>,
    elses: Vec<Else>,
    defined: HashMap<Box<[u8]>, usize>,
    nesting: usize,
    deepest_nesting: usize,
    budget: &'s Budget<'s>,
    /// How many `range` bodies of the present template are open.
    loops: usize,
    is_blank: bool,
}

/// What a run of statements stopped at.
#[derive(Clone, Copy, PartialEq)]
enum Stop {
    Source,
    End,
    /// The word `else`. The rest of its action is still to be read.
    Else,
}

impl<'s> Parser<'s> {
    pub fn new(source: &'s [u8], flavor: &'s Flavor, budget: &'s Budget<'s>) -> Self {
        Parser {
            scanner: Scanner { source, at: 0, action_start: 0 },
            scope: Scope::new(),
            flavor,
            nodes: Vec::with_capacity((source.len() / 10).min(4096) + 2),
            functions: Vec::new(),
            constants: Vec::new(),
            needs: FunctionSet::Helm3,
            skippable: Vec::new(),
            skipping_commands: 0,
            definitions: Vec::new(),
            elses: Vec::new(),
            defined: HashMap::default(),
            nesting: 0,
            deepest_nesting: 0,
            budget,
            loops: 0,
            is_blank: true,
        }
    }

    /// The program, but for its source.
    pub fn parse(mut self) -> Parsed<Program> {
        if self.scanner.source.len() > LONGEST_SOURCE {
            return self.scanner.error(0, 0, "the template is larger than 1 GiB");
        }
        match self.statements()? {
            Stop::Source => {}
            stop => return self.misplaced(stop),
        }
        let main = self.body_from(0);
        self.nodes.shrink_to_fit();
        Ok(Program {
            source: Bytes::new(),
            nodes: self.nodes,
            functions: self.functions,
            constants: self.constants,
            skippable: self.skippable,
            main,
            definitions: self.definitions,
            elses: self.elses,
            probes: Default::default(),
            deepest_nesting: self.deepest_nesting,
            needs: self.needs,
        })
    }

    /// Adds a node that has no children yet, and spans from `start` to here.
    #[inline]
    pub fn push(&mut self, op: Op, start: usize) -> usize {
        let index = self.nodes.len();
        self.nodes.push(Node { op, span: Span::new(start, self.scanner.at), link: (index as u32 + 1) << 1 });
        index
    }

    /// Makes all nodes behind `index` its children.
    #[inline]
    pub fn adopt(&mut self, index: usize) {
        self.nodes[index].link = (self.nodes.len() as u32) << 1;
    }

    /// Runs `parse` one level deeper.
    #[inline]
    pub fn nested<T>(&mut self, parse: impl FnOnce(&mut Self) -> Parsed<T>) -> Parsed<T> {
        self.nesting += 1;
        self.deepest_nesting = self.deepest_nesting.max(self.nesting);
        if self.nesting > self.budget.nesting {
            let span = Span::new(self.scanner.at - 1, self.scanner.at);
            let mut fault = Fault::limit(Limit::Nesting, self.budget.nesting as u64);
            fault.0.message = format!("the template nests more than {} levels deep", self.budget.nesting);
            return Err(SyntaxError { fault, span });
        }
        let parsed =
            if self.nesting.is_multiple_of(16) { stack::ensure(|| parse(self)) } else { parse(self) };
        self.nesting -= 1;
        parsed
    }

    /// A tree can be many times the size of its text, and `tpl` can be given any text.
    #[inline]
    pub fn check_budget(&self) -> Parsed<()> {
        let fault = if self.nodes.len() * BYTES_A_NODE > self.budget.render_bytes {
            Fault::limit(Limit::RenderBytes, self.budget.render_bytes as u64)
        } else if self.scope.names_compared() / NAMES_A_STEP > self.budget.steps {
            Fault::limit(Limit::Steps, self.budget.steps)
        } else {
            return Ok(());
        };
        Err(SyntaxError { fault, span: Span::new(self.scanner.at, self.scanner.at) })
    }

    fn body_from(&self, start: usize) -> Body {
        let (end, slots) = (self.nodes.len() as u32, self.scope.slots());
        Body { start: start as u32, end, slots, is_blank: self.is_blank }
    }

    fn statements(&mut self) -> Parsed<Stop> {
        loop {
            self.check_budget()?;
            let span = self.scanner.text();
            if span.start < span.end {
                let index = self.push(Op::Text, 0);
                self.nodes[index].span = span;
                self.is_blank = self.is_blank && is_blank(span.of(self.scanner.source));
            }
            if self.scanner.at == self.scanner.source.len() {
                return Ok(Stop::Source);
            }
            if self.scanner.open()?
                && let Some(stop) = self.action()?
            {
                return Ok(stop);
            }
        }
    }

    fn action(&mut self) -> Parsed<Option<Stop>> {
        self.scanner.skip_spaces();
        let start = self.scanner.at;
        let word = if self.scanner.at_word() { self.scanner.name()? } else { b"" };
        match word {
            b"end" => return self.scanner.close("end").map(|()| Some(Stop::End)),
            b"else" => return Ok(Some(Stop::Else)),
            b"define" if self.nesting == 0 => return self.define(start).map(|()| None),
            b"define" => return self.scanner.error(start, self.scanner.at, "define inside another action"),
            b"if" => self.nested(|parser| parser.conditional("if", start))?,
            b"with" => self.nested(|parser| parser.conditional("with", start))?,
            b"range" => self.nested(|parser| parser.range(start))?,
            b"template" => self.template(start)?,
            b"block" => self.block(start)?,
            b"break" => self.jump(Op::Break, "break", start)?,
            b"continue" => self.jump(Op::Continue, "continue", start)?,
            _ => {
                self.scanner.at = start;
                let index = self.head(Op::Print, "command", start)?;
                if let Op::Store(_) = self.nodes[index + 1].op {
                    self.nodes[index].op = Op::Discard;
                }
                self.adopt(index);
            }
        }
        self.is_blank = false;
        Ok(None)
    }

    /// Adds a node with the pipeline that comes next, and takes the end of the action.
    #[inline]
    fn head(&mut self, op: Op, context: &'static str, start: usize) -> Parsed<usize> {
        let index = self.push(op, start);
        self.nodes[index].span.end = self.pipeline(context)?;
        self.scanner.close(context)?;
        Ok(index)
    }

    /// `if` or `with`, and its chain of `else if` or `else with`, which does not count as nesting.
    fn conditional(&mut self, keyword: &'static str, first: usize) -> Parsed<()> {
        let outer = self.scope.mark();
        let mut start = first;
        // The nodes that end at the `end`.
        let mut unfinished = Vec::new();
        let last = loop {
            let index = self.head(Op::If, keyword, start)?;
            let inner = self.scope.mark();
            let stop = self.statements()?;
            if keyword == "with" {
                self.nodes[index].op = Op::With { otherwise: self.nodes.len() as u32 };
            }
            if stop != Stop::Else {
                self.adopt(index);
                break stop;
            }
            unfinished.push(if keyword == "with" { index } else { self.push(Op::Skip, start) });
            self.adopt(index);
            self.scope.deactivate_since(inner);
            let end = self.scanner.at as u32;
            self.scanner.skip_spaces();
            start = self.scanner.at;
            let is_chained = self.scanner.at_word() && self.scanner.name()? == keyword.as_bytes();
            self.elses.push(Else { condition: index as u32, end, is_chained });
            if !is_chained {
                self.scanner.at = start;
                self.scanner.close("else")?;
                break self.statements()?;
            }
        };
        unfinished.into_iter().for_each(|index| self.adopt(index));
        self.scope.release(outer);
        self.expect_end(last, keyword, first)
    }

    fn range(&mut self, start: usize) -> Parsed<()> {
        let outer = self.scope.mark();
        let index = self.head(Op::Skip, "range", start)?;
        let inner = self.scope.mark();
        self.loops += 1;
        let mut stop = self.statements()?;
        self.loops -= 1;
        self.nodes[index].op = Op::Range { otherwise: self.nodes.len() as u32 };
        if stop == Stop::Else {
            self.elses.push(Else { condition: index as u32, end: self.scanner.at as u32, is_chained: false });
            self.scope.deactivate_since(inner);
            self.scanner.close("else")?;
            stop = self.statements()?;
        }
        self.adopt(index);
        self.scope.release(outer);
        self.expect_end(stop, "range", start)
    }

    fn expect_end(&self, stop: Stop, keyword: &str, start: usize) -> Parsed<()> {
        match stop {
            Stop::End => Ok(()),
            Stop::Else => self.misplaced(stop),
            Stop::Source => {
                let message = format!("unexpected EOF: this {keyword} has no {{{{end}}}}");
                self.scanner.error(start, start + keyword.len(), message)
            }
        }
    }

    fn misplaced<T>(&self, stop: Stop) -> Parsed<T> {
        let message = if stop == Stop::End { "unexpected {{end}}" } else { "unexpected {{else}}" };
        self.scanner.error(self.scanner.action_start, self.scanner.at, message)
    }

    fn jump(&mut self, op: Op, keyword: &str, start: usize) -> Parsed<()> {
        if self.loops == 0 {
            return self.scanner.error(
                start,
                self.scanner.at,
                format!("{{{{{keyword}}}}} outside {{{{range}}}}"),
            );
        }
        self.push(op, start);
        self.scanner.close(keyword)
    }

    /// Adds a node with the template's name that comes next as its first child.
    fn named(&mut self, op: Op, context: &str, start: usize) -> Parsed<usize> {
        let index = self.push(op, start);
        self.scanner.skip_spaces();
        if !matches!(self.scanner.peek(), b'"' | b'`') {
            return self.scanner.unexpected(context);
        }
        self.string()?;
        self.nodes[index].span.end = self.scanner.at as u32;
        self.scanner.skip_spaces();
        Ok(index)
    }

    fn template(&mut self, start: usize) -> Parsed<()> {
        let index = self.named(Op::Template, "template clause", start)?;
        if !self.scanner.at_close() {
            self.nodes[index].span.end = self.pipeline("template clause")?;
        }
        self.adopt(index);
        self.scanner.close("template clause")
    }

    fn block(&mut self, start: usize) -> Parsed<()> {
        let index = self.named(Op::Template, "block clause", start)?;
        self.nodes[index].span.end = self.pipeline("block clause")?;
        self.adopt(index);
        self.scanner.close("block clause")?;
        let skip = self.push(Op::Skip, start);
        self.definition(skip, index + 1, "block", start)
    }

    fn define(&mut self, start: usize) -> Parsed<()> {
        let skip = self.named(Op::Skip, "define clause", start)?;
        self.scanner.close("define clause")?;
        self.definition(skip, skip + 1, "define", start)
    }

    /// Parses a template's body as children of `skip`. It sees no variable and no loop around it.
    fn definition(&mut self, skip: usize, name: usize, keyword: &str, start: usize) -> Parsed<()> {
        let first = self.nodes.len();
        let scope = self.scope.enter_template();
        let outer = (self.loops, self.is_blank);
        (self.loops, self.is_blank) = (0, true);
        let stop = self.nested(Self::statements)?;
        self.expect_end(stop, keyword, start)?;
        let definition = Definition { name: name as u32, body: self.body_from(first) };
        self.adopt(skip);
        self.scope.leave_template(scope);
        (self.loops, self.is_blank) = outer;

        let text = string_of(&self.nodes[name], self.scanner.source, &self.constants);
        let position = *self.defined.entry(text.into()).or_insert(self.definitions.len());
        match self.definitions.get_mut(position) {
            None => self.definitions.push(definition),
            Some(earlier) if earlier.body.is_blank => *earlier = definition,
            Some(_) if definition.body.is_blank => {}
            Some(_) => return Err(defined_twice(text, self.nodes[name].span)),
        }
        Ok(())
    }
}

pub fn defined_twice(name: &[u8], span: Span) -> SyntaxError {
    let message = format!("multiple definition of template {:?}", String::from_utf8_lossy(name));
    SyntaxError { fault: Fault::of(crate::ErrorKind::Syntax, message), span }
}

/// Whether `text` is all white space, Unicode's included.
fn is_blank(text: &[u8]) -> bool {
    match text.trim_ascii_start() {
        [] => true,
        [first, ..] if first.is_ascii_graphic() => false,
        rest => str::from_utf8(rest).is_ok_and(|rest| rest.trim_start().is_empty()),
    }
}
