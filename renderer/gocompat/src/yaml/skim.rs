//! Passes on only some entries of a document, and checks the others without building them.

use super::build::{Builder, Factory};
use super::error::{Checked, Fault};
use super::meaning::Meaning;
use super::parser::{Lead, Visitor};
use super::scalar::{Scalar, Style};
use super::tag::Tag;
use crate::encode::Collection;

/// Says whether to keep the entry with this path of keys.
pub(super) type Filter<'f> = &'f mut dyn FnMut(&[&str]) -> bool;

pub(super) struct Skimmer<'a, 'f, F: Factory> {
    pub builder: Builder<'a, F>,
    keep: Filter<'f>,
    /// 0 outside an unwanted value, and else one more than the depth within it.
    skipping: usize,
    /// The document has something that only building all of it can judge.
    pub gave_up: bool,
}

impl<'a, 'f, F: Factory> Skimmer<'a, 'f, F> {
    pub fn new(builder: Builder<'a, F>, keep: Filter<'f>) -> Self {
        Skimmer { builder, keep, skipping: 0, gave_up: false }
    }

    #[cold]
    fn give_up(&mut self) -> Checked {
        self.gave_up = true;
        Err(Fault::unplaced(0, "the document cannot be skimmed"))
    }

    fn wants(&mut self, key: &str) -> bool {
        let mut path = [key; 4];
        let depth = self.builder.path().count();
        if depth >= path.len() {
            return (self.keep)(&self.builder.path().chain([key]).collect::<Vec<_>>());
        }
        path.iter_mut().zip(self.builder.path()).for_each(|(slot, outer)| *slot = outer);
        (self.keep)(&path[..=depth])
    }

    #[inline(never)]
    fn scalar_outside_skip(&mut self, lead: Lead<'a>, scalar: Scalar<'a>) -> Checked {
        if lead.is_key {
            let mut buffer = String::new();
            let text = scalar.text(&mut buffer);
            let meaning = if scalar.is_plain() { Meaning::of(text) } else { Meaning::Str };
            if !self.wants(&meaning.key(text)) {
                self.skipping = 1;
                return Ok(());
            }
        }
        self.builder.scalar(lead, scalar)
    }
}

/// Whether a plain scalar is a merge, a key that JSON cannot have, or a number that it cannot hold.
#[inline(always)]
fn is_unusual(text: &str, is_key: bool) -> bool {
    match text.as_bytes().first() {
        None => is_key,
        Some(b'<') if is_key => text == "<<",
        Some(b'~' | b'n' | b'N' | b'0'..=b'9') if is_key => {
            matches!(Meaning::of(text), Meaning::Null | Meaning::Uint(_))
        }
        Some(b'.' | b'+' | b'-') => {
            text.len() <= 5 && matches!(Meaning::of(text), Meaning::Float(number) if !number.is_finite())
        }
        Some(_) => false,
    }
}

impl<'a, F: Factory> Visitor<'a> for Skimmer<'a, '_, F> {
    #[inline(always)]
    fn scalar(&mut self, lead: Lead<'a>, scalar: Scalar<'a>) -> Checked {
        if lead.tag != Tag::None || (scalar.style == Style::Plain && is_unusual(scalar.written, lead.is_key))
        {
            return self.give_up();
        }
        match self.skipping {
            0 => return self.scalar_outside_skip(lead, scalar),
            1 => self.skipping = 0,
            _ => {}
        }
        Ok(())
    }

    fn alias(&mut self, _: Lead<'a>, _: &'a str) -> Checked {
        self.give_up()
    }

    #[inline(always)]
    fn open(&mut self, lead: Lead<'a>, collection: Collection) -> Checked {
        match self.skipping {
            _ if lead.is_key => return self.give_up(),
            0 => return self.builder.open(lead, collection),
            _ => self.skipping += 1,
        }
        Ok(())
    }

    #[inline(always)]
    fn close(&mut self) -> Checked {
        match self.skipping {
            0 => return self.builder.close(),
            2 => self.skipping = 0,
            _ => self.skipping -= 1,
        }
        Ok(())
    }
}
