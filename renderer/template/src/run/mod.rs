//! The evaluator: a walk over parsed templates.

mod call_log;
mod calls;
mod cluster;
mod counter;
mod decisions;
mod expressions;
mod fields;
mod library;
mod mapper;
mod observer;
mod output;
mod shadow;
mod statements;
mod tracer;
mod variables;

use chartproof_gocompat::Text;

use crate::context::Context;
use crate::error::Fault;
use crate::heap::Value;
use crate::syntax::{Body, Program, Span};
use crate::{Lookup, Site};
pub use call_log::CallLog;
pub use counter::Counter;
pub use decisions::Decisions;
pub use library::{Library, Storage};
pub use mapper::Mapper;
pub use observer::{Observer, Unobserved};
use output::Sink;
use shadow::{Shadow, Tag};
pub use tracer::Tracer;

/// Of a longer chain of calls, this many of the innermost and of the outermost are told.
pub const CHAIN_ENDS: usize = 16;

/// A template that can run, and where its text is from.
#[derive(Clone, Copy)]
pub struct Template<'h> {
    program: &'h Program,
    body: &'h Body,
    file: &'h Text,
    in_tpl: bool,
}

/// A span of a template.
#[derive(Clone, Copy)]
struct Spot<'h> {
    template: Template<'h>,
    span: Span,
}

impl Spot<'_> {
    fn site(&self) -> Site {
        self.span.site(&self.template.program.source, self.template.file, self.template.in_tpl)
    }
}

/// Where the evaluator is, and how it got there.
#[derive(Clone, Copy)]
pub struct Place<'a, 'h> {
    spot: Spot<'h>,
    /// Outermost first.
    calls: &'a [Spot<'h>],
}

impl<'a, 'h> Place<'a, 'h> {
    /// The calls that led here, innermost first.
    fn callers(&self) -> impl Iterator<Item = &'a Spot<'h>> + use<'a, 'h> {
        let (outer, rest) = self.calls.split_at(CHAIN_ENDS.min(self.calls.len()));
        outer.iter().chain(&rest[rest.len().saturating_sub(CHAIN_ENDS)..]).rev()
    }
}

/// One running template.
struct Frame<'h> {
    template: Template<'h>,
    /// Where its variables start on the stack.
    base: usize,
}

pub struct Machine<'a, 'h, O> {
    cx: &'a Context<'h>,
    observer: &'a mut O,
    library: Library<'h>,
    sink: Sink<'h>,
    /// The variables of each frame, and the arguments of calls that are being made.
    stack: Vec<Value<'h>>,
    calls: Vec<Spot<'h>>,
    lookup: Option<&'h dyn Lookup>,
    enable_dns: bool,
}

impl<'a, 'h, O: Observer<'h>> Machine<'a, 'h, O> {
    pub fn new(
        cx: &'a Context<'h>,
        observer: &'a mut O,
        library: Library<'h>,
        lookup: Option<&'h dyn Lookup>,
        enable_dns: bool,
    ) -> Self {
        Machine {
            cx,
            observer,
            library,
            sink: Sink::new(cx.heap),
            stack: Vec::with_capacity(128),
            calls: Vec::new(),
            lookup,
            enable_dns,
        }
    }

    /// Everything that was printed.
    pub fn finish(self) -> Vec<u8> {
        self.sink.into_bytes()
    }

    /// Does `work` on the observer's shadow. Where it has none, this compiles to nothing.
    #[inline(always)]
    fn shadow<T: Default>(&mut self, work: impl FnOnce(&mut Shadow) -> T) -> T {
        self.observer.shadow().map(work).unwrap_or_default()
    }

    #[inline(always)]
    fn set_tag(&mut self, tag: Tag) {
        self.shadow(|shadow| shadow.last = tag);
    }

    /// Gives `fault` the sites of `span` and of the calls that led there, unless it has its own.
    #[cold]
    fn locate(&self, mut fault: Fault, frame: &Frame<'h>, span: Span) -> Fault {
        if fault.0.sites.is_empty() {
            let place = frame.place(span, &self.calls);
            fault.0.sites = std::iter::once(&place.spot).chain(place.callers()).map(Spot::site).collect();
        }
        fault
    }
}

impl<'h> Frame<'h> {
    #[inline]
    fn place<'a>(&self, span: Span, calls: &'a [Spot<'h>]) -> Place<'a, 'h> {
        Place { spot: Spot { template: self.template, span }, calls }
    }
}
