//! The buffer that templates print to.

use crate::error::Result;
use crate::heap::{Heap, Str};

pub const NO_VALUE: &[u8] = b"<no value>";

/// One buffer for all files. `include` and `tpl` print to its end too, and take that part back.
pub struct Sink<'h> {
    heap: &'h Heap<'h>,
    bytes: Vec<u8>,
    file_start: usize,
}

impl<'h> Sink<'h> {
    pub fn new(heap: &'h Heap<'h>) -> Self {
        Sink { heap, bytes: Vec::new(), file_start: 0 }
    }

    pub fn into_bytes(self) -> Vec<u8> {
        self.bytes
    }

    pub fn len(&self) -> usize {
        self.bytes.len()
    }

    pub fn since(&self, start: usize) -> &[u8] {
        &self.bytes[start..]
    }

    pub fn begin_file(&mut self) {
        self.file_start = self.len();
    }

    #[inline]
    pub fn write(&mut self, text: &[u8]) -> Result<()> {
        // One file's output is one string.
        self.heap.check_string(self.len() - self.file_start + text.len())?;
        if self.bytes.capacity() - self.len() < text.len() {
            self.grow(text.len())?;
        }
        self.bytes.extend_from_slice(text);
        Ok(())
    }

    /// Doubling a large buffer would reserve far more than the budget allows.
    #[cold]
    fn grow(&mut self, needed: usize) -> Result<()> {
        let more = needed + self.len().clamp(16 << 10, 32 << 20);
        let more = if self.heap.check_room(more).is_ok() { more } else { needed };
        self.heap.charge(self.len() + more - self.bytes.capacity())?;
        self.bytes.reserve_exact(more);
        Ok(())
    }

    /// Takes back what was printed from `start` on.
    pub fn take(&mut self, start: usize) -> Result<Str<'h>> {
        let text = self.heap.string(&self.bytes[start..]);
        self.bytes.truncate(start);
        text
    }

    /// Drops each `<no value>` from `start` on, as Helm does, whether a missing value printed it or not.
    pub fn drop_no_values(&mut self, start: usize) {
        let (mut kept, mut from) = (start, start);
        while let Some(distance) = find_no_value(&self.bytes[from..]) {
            self.bytes.copy_within(from..from + distance, kept);
            kept += distance;
            from += distance + NO_VALUE.len();
        }
        self.bytes.drain(kept..from);
    }
}

pub fn find_no_value(text: &[u8]) -> Option<usize> {
    memchr::memchr_iter(b'<', text).find(|&at| text[at..].starts_with(NO_VALUE))
}
