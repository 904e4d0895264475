//! Large strings that grow in a loop.
//!
//! `$text = print $text $line` makes a new string at each turn, and the heap frees none. Ten
//! thousand lines of 50 bytes would take 2.5 GB that way. Here a string that starts or ends with a
//! recent one shares its bytes, and the same loop takes 2 MB.

use std::cell::{Cell, RefCell};
use std::ops::Range;
use std::rc::Rc;

use typed_arena::Arena;

/// How many strings are remembered.
const RECENT: usize = 16;

/// Bytes that may be written once: those that were ever lent are never written again.
struct Strand {
    cells: Box<[Cell<u8>]>,
    /// It only ever widens, and is the newest string that was lent.
    lent: Cell<(usize, usize)>,
}

impl Strand {
    fn lent(&self) -> Range<usize> {
        let (start, end) = self.lent.get();
        start..end
    }

    #[allow(unsafe_code)]
    fn text(&self) -> &[u8] {
        let cells = &self.cells[self.lent()];
        // SAFETY: `Cell<u8>` is laid out as `u8`. Only `widen` writes to the cells, and only outside
        // `lent`, which never shrinks, so these bytes stay as they are while `self` is borrowed.
        unsafe { std::slice::from_raw_parts(cells.as_ptr().cast(), cells.len()) }
    }

    /// Puts `before` and `after` around the text, if there is room.
    fn widen(&self, before: &[u8], after: &[u8]) -> bool {
        let lent = self.lent();
        if before.len() > lent.start || after.len() > self.cells.len() - lent.end {
            return false;
        }
        let start = lent.start - before.len();
        self.cells[start..].iter().zip(before).for_each(|(cell, &byte)| cell.set(byte));
        self.cells[lent.end..].iter().zip(after).for_each(|(cell, &byte)| cell.set(byte));
        self.lent.set((start, lent.end + after.len()));
        true
    }
}

pub struct Strands {
    /// Keeps each strand for as long as the heap, and lends it for that long.
    all: Arena<Rc<Strand>>,
    /// The least recently used first.
    recent: RefCell<Vec<Rc<Strand>>>,
}

impl Strands {
    pub fn new() -> Self {
        Strands { all: Arena::with_capacity(1), recent: RefCell::default() }
    }

    /// A string equal to `text`. `charge` is asked for any bytes that it takes.
    pub fn keep<E>(&self, text: &[u8], charge: impl Fn(usize) -> Result<(), E>) -> Result<&[u8], E> {
        let mut recent = self.recent.borrow_mut();
        let earlier = recent.iter().enumerate().rev().find_map(|(position, strand)| {
            let known = strand.text();
            let appended = text.strip_prefix(known).map(|after| (position, &[][..], after));
            appended.or_else(|| text.strip_suffix(known).map(|before| (position, before, &[][..])))
        });
        let strand = match earlier.map(|(position, before, after)| (recent.remove(position), before, after)) {
            Some((strand, before, after)) if strand.widen(before, after) => strand,
            outgrown => {
                // Only a string that is seen to grow gets room to grow in.
                let spare = if outgrown.is_some() { text.len() / 2 } else { 0 };
                charge(size_of::<Strand>() + text.len() + 2 * spare)?;
                let cells = vec![Cell::new(0); text.len() + 2 * spare].into();
                let strand = Strand { cells, lent: Cell::new((spare, spare)) };
                strand.widen(&[], text);
                Rc::new(strand)
            }
        };
        if recent.len() == RECENT {
            recent.remove(0);
        }
        charge(size_of::<Rc<Strand>>())?;
        recent.push(strand.clone());
        Ok(self.all.alloc(strand).text())
    }
}
