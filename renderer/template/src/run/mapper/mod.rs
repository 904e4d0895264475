//! The observer that makes a [`SourceMap`].
//!
//! It never fails a render and charges it nothing. Past an allowance of its own it knows less instead.

mod functions;
mod members;
mod texts;

use std::ops::Range;

use foldhash::HashMap;

use super::output::{NO_VALUE, find_no_value};
use super::{Observer, Place, Shadow, Spot, Tag};
use crate::context::Context;
use crate::heap::{List, Map, Str, Value};
use crate::source_map::{Piece, Printer, Source};
use crate::syntax::Span;
use crate::{Job, SourceMap};
use members::Members;
use texts::Texts;

/// How many pieces the output may have, and how many printers.
const MOST_PIECES: usize = 4 << 20;

/// How many more things may be recorded. Once it has refused, it refuses everything.
struct Allowance(usize);

impl Allowance {
    fn take(&mut self, count: usize) -> bool {
        self.0 = self.0.saturating_sub(count);
        self.0 > 0
    }
}

pub struct Mapper<'h> {
    map: SourceMap,
    shadow: Shadow,
    members: Members<'h>,
    texts: Texts,
    /// The number of each program in a file, by their addresses.
    sources: HashMap<(usize, usize), u32>,
    printers: HashMap<Printer, u32>,
    /// The running calls, outermost first.
    calls: Vec<Option<u32>>,
    /// The text of each running `tpl` call, with its tag.
    tpl_texts: Vec<(Str<'h>, Tag)>,
}

impl<'h> Mapper<'h> {
    pub fn new(job: &Job<'h>) -> Self {
        Mapper {
            map: SourceMap::default(),
            shadow: Shadow::default(),
            members: Members::new(job.values),
            texts: Texts::new(),
            sources: HashMap::default(),
            printers: HashMap::default(),
            calls: Vec::new(),
            tpl_texts: Vec::new(),
        }
    }

    /// The map of an output of `len` bytes.
    pub fn finish(self, len: usize) -> SourceMap {
        SourceMap { len, keys: self.members.into_keys(), ..self.map }
    }

    fn printer(&mut self, Spot { template, span }: Spot<'h>) -> Option<u32> {
        if self.map.printers.len() >= MOST_PIECES {
            return None;
        }
        let addresses =
            (std::ptr::from_ref(template.program).addr(), std::ptr::from_ref(template.file).addr());
        let source = *self.sources.entry(addresses).or_insert_with(|| {
            let (file, bytes) = (template.file.clone(), template.program.source.clone());
            self.map.sources.push(Source { file, bytes, in_tpl: template.in_tpl, lines: Default::default() });
            self.map.sources.len() as u32 - 1
        });
        let printer = Printer { caller: self.calls.last().copied().flatten(), source, span };
        Some(*self.printers.entry(printer).or_insert_with(|| {
            self.map.printers.push(printer);
            self.map.printers.len() as u32 - 1
        }))
    }

    /// The tag of the text that `spot` is in, if that is the text of the innermost `tpl` call.
    fn tag_of_source(&self, spot: Spot<'h>) -> Tag {
        match self.tpl_texts.last() {
            Some(&(text, tag)) if std::ptr::eq(text, &*spot.template.program.source) => tag,
            _ => Tag::Unknown,
        }
    }

    /// Takes the output's pieces from `start` on, and counts their starts from there.
    fn split_off(&mut self, start: usize) -> Vec<Piece> {
        let pieces = &mut self.map.pieces;
        let tail = Piece::moved(pieces, start..usize::MAX, 0).collect();
        pieces.truncate(pieces.partition_point(|piece| piece.start < start));
        tail
    }
}

/// Adds `new` to the output's `pieces`. The last that fits stands for all the rest, and has no origin.
fn append(pieces: &mut Vec<Piece>, new: impl Iterator<Item = Piece>) {
    for piece in new.take(MOST_PIECES - pieces.len()) {
        let is_last = pieces.len() + 1 == MOST_PIECES;
        pieces.push(if is_last { Piece { start: piece.start, ..Piece::default() } } else { piece });
    }
}

impl<'h> Observer<'h> for Mapper<'h> {
    fn shadow(&mut self) -> Option<&mut Shadow> {
        Some(&mut self.shadow)
    }

    fn chart_values(&mut self, values: Map<'h>, path: &[&'h str]) {
        self.members.add_root(values, path);
    }

    fn entry_tags(&mut self, map: Map<'h>, key: Str<'h>, value: Value<'h>) -> (Tag, Tag) {
        let tag = self.members.entry(map, key, value);
        (if self.members.is_named(tag, key) { tag } else { Tag::Unknown }, tag)
    }

    fn item_tag(&mut self, list: List<'h>, index: usize) -> Tag {
        self.members.item(list, index)
    }

    fn function_begins(&mut self, name: impl FnOnce() -> Str<'h>, values: &[Value<'h>]) {
        match name() {
            b"merge" | b"mustMerge" => self.members.merge(values, false),
            b"mergeOverwrite" | b"mustMergeOverwrite" => self.members.merge(values, true),
            _ => {}
        }
    }

    fn function_returned(
        &mut self,
        cx: &Context<'h>,
        name: impl FnOnce() -> Str<'h>,
        (base, values): (usize, &[Value<'h>]),
        result: Value<'h>,
    ) {
        let arguments: Vec<_> =
            (base..).zip(values).map(|(at, &value)| (value, self.shadow.get(at))).collect();
        self.shadow.last = self.tag_of_result(cx, name(), &arguments, result).unwrap_or_default();
    }

    fn enter_call(&mut self, place: Place<'_, 'h>) {
        let printer = self.printer(place.spot);
        self.calls.push(printer);
    }

    fn leave_call(&mut self) {
        self.calls.pop();
    }

    fn enter_text(&mut self, text: Str<'h>, tag: Tag) {
        self.tpl_texts.push((text, tag));
    }

    fn leave_text(&mut self) {
        self.tpl_texts.pop();
    }

    fn wrote_text(&mut self, place: Place<'_, 'h>, output: Range<usize>) {
        let (printer, Span { start, end }) = (self.printer(place.spot), place.spot.span);
        let source = self.texts.pieces(self.tag_of_source(place.spot));
        let pieces = Piece::moved(&source, start as usize..end as usize, output.start).map(|piece| {
            let literal = Some(start + (piece.start - output.start) as u32);
            Piece { printer, literal, is_verbatim: true, ..piece }
        });
        append(&mut self.map.pieces, pieces);
    }

    fn wrote_value(&mut self, place: Place<'_, 'h>, output: Range<usize>) {
        let printer = self.printer(place.spot);
        let source = self.texts.pieces(self.tag_of_source(place.spot));
        let key_of_source = Piece::at(&source, place.spot.span.start as usize).key;
        let value = self.texts.pieces(self.shadow.last);
        let pieces = Piece::moved(&value, 0..output.len(), output.start).map(|piece| Piece {
            printer: piece.printer.or(printer),
            key: piece.key.or(key_of_source),
            ..piece
        });
        append(&mut self.map.pieces, pieces);
    }

    fn take_output(&mut self, start: usize) {
        let pieces = self.split_off(start);
        self.shadow.last = self.texts.add(pieces);
    }

    fn drop_no_values(&mut self, start: usize, text: &[u8]) {
        if find_no_value(text).is_none() {
            return;
        }
        let pieces = self.split_off(start);
        let (mut from, mut to) = (0, start);
        while from < text.len() {
            let len = find_no_value(&text[from..]).unwrap_or(text.len() - from);
            append(&mut self.map.pieces, Piece::moved(&pieces, from..from + len, to));
            (from, to) = (from + len + NO_VALUE.len(), to + len);
        }
    }
}
