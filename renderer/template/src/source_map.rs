//! From a byte of a render's output back to the template that printed it, and to the key of its value.

use std::ops::Range;
use std::sync::OnceLock;

use bytes::Bytes;
use chartproof_gocompat::{Step, Text};

use crate::Site;
use crate::run::CHAIN_ENDS;
use crate::syntax::Span;

/// Where a byte of the output came from.
#[derive(Clone, Debug, PartialEq, Eq)]
pub struct Origin {
    /// The innermost action that printed it. For literal text it is the byte itself, and the rest of that
    /// text on its line.
    pub site: Site,
    /// The `include`, `template` and `tpl` calls that led there, innermost first.
    pub callers: Vec<Site>,
    /// The key in the job's values that it came from, where that is certain.
    pub values_path: Option<Vec<Step>>,
}

/// Tells the [`Origin`] of each byte of one [`Output::text`](crate::Output::text).
#[derive(Debug, Default)]
pub struct SourceMap {
    pub(crate) len: usize,
    pub(crate) pieces: Vec<Piece>,
    pub(crate) printers: Vec<Printer>,
    pub(crate) sources: Vec<Source>,
    /// Each key's parent, and the step from there. The first is the root.
    pub(crate) keys: Vec<Option<(u32, Step)>>,
}

/// Bytes of one origin. They end where the next piece starts.
#[derive(Clone, Copy, Debug, Default, PartialEq)]
pub(crate) struct Piece {
    pub start: usize,
    /// There is none before the bytes are printed.
    pub printer: Option<u32>,
    /// Where in its source literal text starts.
    pub literal: Option<u32>,
    /// Whether the bytes are those of the source, one for one.
    pub is_verbatim: bool,
    pub key: Option<u32>,
}

impl Piece {
    /// The piece that holds `offset`, from there on.
    pub fn at(pieces: &[Piece], offset: usize) -> Piece {
        let before = &pieces[..pieces.partition_point(|piece| piece.start <= offset)];
        let piece = before.last().copied().unwrap_or_default();
        let passed = if piece.is_verbatim { (offset - piece.start) as u32 } else { 0 };
        Piece { start: offset, literal: piece.literal.map(|literal| literal + passed), ..piece }
    }

    /// The pieces of `range`, moved so that it starts at `to`.
    pub fn moved(pieces: &[Piece], range: Range<usize>, to: usize) -> impl Iterator<Item = Piece> {
        let rest = &pieces[pieces.partition_point(|piece| piece.start <= range.start)..];
        std::iter::once(Piece::at(pieces, range.start))
            .chain(rest.iter().copied())
            .take_while(move |piece| piece.start < range.end)
            .map(move |piece| Piece { start: piece.start - range.start + to, ..piece })
    }
}

/// A text, an action or a call, as reached through one chain of calls.
#[derive(Clone, Copy, Debug, PartialEq, Eq, Hash)]
pub(crate) struct Printer {
    pub caller: Option<u32>,
    pub source: u32,
    pub span: Span,
}

/// A template file, or a text that `tpl` was given.
#[derive(Debug)]
pub(crate) struct Source {
    pub file: Text,
    pub bytes: Bytes,
    pub in_tpl: bool,
    /// The start and text of each line, so that a question costs no walk over the file.
    pub lines: OnceLock<Vec<(u32, Text)>>,
}

impl Source {
    fn site(&self, span: Span) -> Site {
        let lines = self.lines.get_or_init(|| {
            let mut end = 0;
            let numbered = self.bytes.split(|&byte| byte == b'\n').map(|line| {
                let start = end;
                end += line.len() as u32 + 1;
                (start, String::from_utf8_lossy(line.strip_suffix(b"\r").unwrap_or(line)).into())
            });
            numbered.collect()
        });
        let line = lines.partition_point(|line| line.0 <= span.start);
        let (start, text) = &lines[line - 1];
        Site {
            file: self.file.clone(),
            line: line as u32,
            column: (span.start - start).min(text.len() as u32),
            length: span.end.min(start + text.len() as u32).saturating_sub(span.start),
            source_line: text.clone(),
            in_tpl: self.in_tpl,
        }
    }
}

impl SourceMap {
    /// The origin of the byte at `offset`. There is none past the end, nor past the first millions of pieces.
    pub fn origin(&self, offset: usize) -> Option<Origin> {
        let piece = Piece::at(&self.pieces, offset);
        let printer = self.printers[piece.printer.filter(|_| offset < self.len)? as usize];
        let site = |printer: &Printer| self.sources[printer.source as usize].site(printer.span);
        let caller = |printer: &Printer| printer.caller.map(|caller| self.printers[caller as usize]);
        let mut callers: Vec<_> = std::iter::successors(caller(&printer), caller).collect();
        if callers.len() > 2 * CHAIN_ENDS {
            callers.drain(CHAIN_ENDS..callers.len() - CHAIN_ENDS);
        }
        let span = Span { start: piece.literal.unwrap_or(printer.span.start), ..printer.span };
        Some(Origin {
            site: site(&Printer { span, ..printer }),
            callers: callers.iter().map(site).collect(),
            values_path: piece.key.map(|key| self.path(key)).filter(|path| !path.is_empty()),
        })
    }

    /// The origin of the first byte in `range` that came from the values, as one within `"{{ .Values.a }}"` does.
    pub fn first_from_values(&self, range: Range<usize>) -> Option<Origin> {
        let start = range.start;
        self.origin(Piece::moved(&self.pieces, range, start).find(|piece| piece.key.is_some())?.start)
    }

    fn path(&self, mut key: u32) -> Vec<Step> {
        let mut path = Vec::new();
        while let Some((parent, step)) = &self.keys[key as usize] {
            path.push(step.clone());
            key = *parent;
        }
        path.reverse();
        path
    }
}
