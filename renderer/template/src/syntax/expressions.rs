//! Parses pipelines, commands and operands.

use super::scanner::Parsed;
use super::statements::Parser;
use super::{Mistake, Op, Skippable, Special};
use crate::{FunctionSet, functions, spelling};

/// The slot of a variable that is assigned to but was never declared.
pub const NO_SLOT: u32 = u32::MAX;

/// From here on, a slot stands for an entry of [`Program::skippable`](super::Program::skippable).
pub const FIRST_SKIPPABLE: u32 = 1 << 31;

/// What else an unknown function may have been meant to be.
const OTHER_WORDS: &str = "and or include tpl lookup getHostByName true false nil \
                           if else end with range define template block break continue";

impl<'s> Parser<'s> {
    /// Parses a pipeline and its declarations, up to a `}}` or `)`. Returns where its text ends.
    #[inline]
    pub fn pipeline(&mut self, context: &'static str) -> Parsed<u32> {
        self.scanner.skip_spaces();
        if self.scanner.peek() == b'$' { self.declarations(context) } else { self.commands(context) }
    }

    /// Takes `$name` and the `:=`, `=` or `,` behind it, or else nothing.
    fn target(&mut self) -> Parsed<Option<(&'s [u8], u8)>> {
        let start = self.scanner.at;
        if self.scanner.accept(|byte| byte == b'$') {
            let name = self.scanner.name()?;
            self.scanner.skip_spaces();
            let sign = self.scanner.peek();
            if sign == b'=' || sign == b',' || (sign == b':' && self.scanner.ahead(1) == b'=') {
                self.scanner.at += if sign == b':' { 2 } else { 1 };
                self.scanner.skip_spaces();
                return Ok(Some((name, sign)));
            }
        }
        self.scanner.at = start;
        Ok(None)
    }

    /// Each variable becomes a `Store` around the rest.
    fn declarations(&mut self, context: &'static str) -> Parsed<u32> {
        let start = self.scanner.at;
        let Some((first, mut sign)) = self.target()? else { return self.commands(context) };
        let mut second = None;
        if sign == b',' && context == "range" {
            if self.scanner.peek() != b'$' {
                return self.scanner.error(start, self.scanner.at, "range can only initialize variables");
            }
            // Go reads `range $a, $b` as `range $a := $b`.
            (second, sign) = self.target()?.map_or((None, b':'), |(name, sign)| (Some(name), sign));
        }
        if sign == b',' {
            return self.scanner.error(start, self.scanner.at, format!("too many declarations in {context}"));
        }
        let stores = [Some(first), second].map(|name| {
            name.map(|name| (name, self.scope.mention(name), self.push(Op::Store(NO_SLOT), start)))
        });
        let end = self.commands(context)?;
        for (name, reserved, index) in stores.into_iter().flatten() {
            let slot = if sign == b':' {
                self.declare(name, reserved);
                reserved
            } else {
                self.scope.slot(name).unwrap_or(NO_SLOT)
            };
            self.nodes[index].op = Op::Store(slot);
            self.nodes[index].span.end = end;
            self.adopt(index);
        }
        Ok(end)
    }

    /// Puts the variable whose pipeline just ended in scope.
    fn declare(&mut self, name: &[u8], slot: u32) {
        self.scope.hide_within(slot);
        let mut used_as = slot;
        if self.skipping_commands > 0 {
            used_as = FIRST_SKIPPABLE + self.skippable.len() as u32;
            let outer = self.scope.slot(name).unwrap_or(NO_SLOT);
            self.skippable.push(Skippable { slot, outer, end: self.nodes.len() as u32 });
        }
        self.scope.activate(slot, used_as);
    }

    #[inline]
    fn at_pipeline_end(&self) -> bool {
        self.scanner.at_close() || self.scanner.peek() == b')'
    }

    fn commands(&mut self, context: &'static str) -> Parsed<u32> {
        if self.at_pipeline_end() {
            return self.scanner.error(
                self.scanner.at,
                self.scanner.at + 1,
                format!("missing value for {context}"),
            );
        }
        let mut index = self.command(false)?;
        while self.scanner.accept(|byte| byte == b'|') {
            self.scanner.skip_spaces();
            // Go lets a pipeline end in a `|`.
            if self.at_pipeline_end() {
                break;
            }
            self.nodes[index].link |= 1;
            index = self.command(true)?;
        }
        Ok(self.nodes[index].span.end)
    }

    /// Parses an operand and its arguments, up to a `|`, `}}` or `)`.
    #[inline]
    fn command(&mut self, is_piped_into: bool) -> Parsed<usize> {
        let index = self.nodes.len();
        let (mut operands, skipping_commands) = (0, self.skipping_commands);
        let end = loop {
            self.check_budget()?;
            self.operand()?;
            operands += 1;
            let end = self.scanner.at;
            let is_apart = self.scanner.skip_spaces();
            if self.scanner.peek() == b'|' || self.at_pipeline_end() {
                break end;
            }
            if !is_apart {
                return self.scanner.unexpected("operand");
            }
            self.skipping_commands =
                skipping_commands + usize::from(self.nodes[index].op.may_skip_arguments());
        };
        self.skipping_commands = skipping_commands;
        self.adopt(index);
        let head = &mut self.nodes[index];
        head.span.end = end as u32;
        match head.op {
            Op::Call(_) | Op::Special(_) | Op::Field | Op::VariableField(_) | Op::Chain(_) => {}
            op if is_piped_into
                && (op.is_constant() || matches!(op, Op::Dot | Op::Mistake(Mistake::IntOverflow))) =>
            {
                let start = head.span.start as usize;
                return self.scanner.error(
                    start,
                    end,
                    "a value is piped into something that is not a function",
                );
            }
            Op::Mistake(_) => {}
            _ if is_piped_into || operands > 1 => head.op = Op::Mistake(Mistake::NotAFunction),
            Op::Nil => head.op = Op::Mistake(Mistake::NilCommand),
            _ => {}
        }
        Ok(index)
    }

    #[inline]
    fn operand(&mut self) -> Parsed<()> {
        let start = self.scanner.at;
        match self.scanner.peek() {
            b'.' if self.scanner.ahead(1).is_ascii_digit() => self.number()?,
            b'.' if self.scanner.at_field() => {
                self.fields()?;
                self.push(Op::Field, start);
            }
            b'.' => {
                self.scanner.at += 1;
                self.push(Op::Dot, start);
            }
            b'$' => self.variable()?,
            b'"' | b'`' => self.string()?,
            b'(' => self.group()?,
            b'\'' => self.character()?,
            b'+' | b'-' | b'0'..=b'9' => self.number()?,
            _ if self.scanner.at_word() => self.word()?,
            _ => return self.scanner.unexpected("command"),
        }
        Ok(())
    }

    /// Takes any `.name`s, and returns whether there was one.
    #[inline]
    fn fields(&mut self) -> Parsed<bool> {
        let start = self.scanner.at;
        while self.scanner.at_field() {
            self.scanner.at += 1;
            self.scanner.name()?;
        }
        Ok(self.scanner.at > start)
    }

    fn variable(&mut self) -> Parsed<()> {
        let start = self.scanner.at;
        self.scanner.at += 1;
        let name = self.scanner.name()?;
        let op = match (self.scope.slot(name), self.fields()?) {
            (Some(slot), true) => Op::VariableField(slot),
            (Some(slot), false) => Op::Variable(slot),
            (None, _) if self.scope.is_mentioned(name) => Op::Mistake(Mistake::UndefinedVariable),
            (None, _) => {
                let message = format!("undefined variable \"${}\"", String::from_utf8_lossy(name));
                return self.scanner.error(start, start + 1 + name.len(), message);
            }
        };
        self.push(op, start);
        Ok(())
    }

    fn group(&mut self) -> Parsed<()> {
        let start = self.scanner.at;
        self.scanner.at += 1;
        let index = self.push(Op::Group, start);
        self.nested(|parser| parser.pipeline("parenthesized pipeline"))?;
        if !self.scanner.accept(|byte| byte == b')') {
            return self.scanner.error(start, start + 1, "unclosed left paren");
        }
        self.finish_chain(index)
    }

    /// Ends the `Group` at `index`, which becomes a `Chain` if fields follow.
    fn finish_chain(&mut self, index: usize) -> Parsed<()> {
        let path = self.scanner.at as u32;
        if self.fields()? {
            self.nodes[index].op = Op::Chain(path);
        }
        self.nodes[index].span.end = self.scanner.at as u32;
        self.adopt(index);
        Ok(())
    }

    fn word(&mut self) -> Parsed<()> {
        let start = self.scanner.at;
        let op = match self.scanner.name()? {
            b"true" => Op::Bool(true),
            b"false" => Op::Bool(false),
            b"nil" => Op::Nil,
            b"and" => Op::Special(Special::And),
            b"or" => Op::Special(Special::Or),
            b"include" => Op::Special(Special::Include),
            b"tpl" => Op::Special(Special::Tpl),
            b"lookup" => Op::Special(Special::Lookup),
            b"getHostByName" => Op::Special(Special::GetHostByName),
            name => self.function(name, start)?,
        };
        if op.is_constant() || !self.scanner.at_field() {
            self.push(op, start);
            return Ok(());
        }
        // As in `now.Year`.
        let index = self.push(Op::Group, start);
        self.push(op, start);
        self.finish_chain(index)
    }

    fn function(&mut self, name: &[u8], start: usize) -> Parsed<Op> {
        let name = str::from_utf8(name).unwrap_or_default();
        let is_known = |name: &str| FunctionSet::first_with(name) <= self.flavor.functions;
        let found = if is_known(name) { functions::lookup(name) } else { None };
        let Some(function) = found else {
            let known = functions::names().filter(|known| is_known(known));
            let hint =
                spelling::hint(name.as_bytes(), known.chain(OTHER_WORDS.split(' ')).map(str::as_bytes));
            return self.scanner.error(
                start,
                self.scanner.at,
                format!("function {name:?} not defined{hint}"),
            );
        };
        self.needs = self.needs.max(FunctionSet::first_with(name));
        self.functions.push(function);
        Ok(Op::Call(self.functions.len() as u32 - 1))
    }
}
