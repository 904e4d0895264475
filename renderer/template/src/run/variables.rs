//! Finds a variable on the stack, also one whose declaration may have been skipped.

use std::ops::Range;

use super::{Frame, Machine, Observer};
use crate::error::{Fault, Result};
use crate::heap::{IntegerType, Value, no_methods};
use crate::syntax::{FIRST_SKIPPABLE, NO_SLOT, Node, name_end};

/// The type of what the slot of a skipped declaration holds. No template ever sees it.
static UNDECLARED: IntegerType = IntegerType { name: "", kind: "", signed: false, methods: no_methods };

impl<'h, O: Observer<'h>> Machine<'_, 'h, O> {
    /// Where on the stack the variable is that `node` starts with.
    #[inline(always)]
    pub(super) fn variable(&self, frame: &Frame<'h>, node: &Node, slot: u32) -> Result<usize> {
        if slot < FIRST_SKIPPABLE {
            Ok(frame.base + slot as usize)
        } else {
            self.last_declared(frame, node, slot)
        }
    }

    #[cold]
    fn last_declared(&self, frame: &Frame<'h>, node: &Node, mut slot: u32) -> Result<usize> {
        let program = frame.template.program;
        while slot != NO_SLOT {
            let Some(index) = slot.checked_sub(FIRST_SKIPPABLE) else {
                return Ok(frame.base + slot as usize);
            };
            let variable = program.skippable[index as usize];
            let at = frame.base + variable.slot as usize;
            if !matches!(self.stack[at], Value::Integer(ty, _) if std::ptr::eq(ty, &UNDECLARED)) {
                return Ok(at);
            }
            self.cx.count(1);
            slot = variable.outer;
        }
        Err(self.locate(undefined(node.span.of(&program.source)), frame, node.span))
    }

    /// The nodes `arguments` are not evaluated, so they declare nothing.
    #[inline]
    pub(super) fn skip(&mut self, frame: &Frame<'h>, arguments: Range<usize>) {
        let all = &frame.template.program.skippable;
        let rest = &all[all.partition_point(|variable| variable.end as usize <= arguments.start)..];
        for variable in rest.iter().take_while(|variable| variable.end as usize <= arguments.end) {
            self.cx.count(1);
            self.stack[frame.base + variable.slot as usize] = Value::Integer(&UNDECLARED, 0);
        }
    }
}

/// The fault for the variable that `text` starts with.
#[cold]
pub fn undefined(text: &[u8]) -> Fault {
    Fault::new(format!("undefined variable \"{}\"", String::from_utf8_lossy(&text[..name_end(text, 1)])))
}
