//! What one check has read of documents already. Most of its renders print what an earlier one did.

use std::sync::Mutex;

use foldhash::HashMap;

use super::{Document, Kustomized};
use crate::Result;
use crate::base::gate::lock;

/// Each answer by the document's text. The default keeps nothing, which suits a single render.
#[derive(Default)]
pub(crate) struct Readings {
    pub(super) heads: Memory<Option<Document>>,
    /// By [`Kustomizes`](crate::base::mode::Kustomizes).
    pub(super) kustomized: [Memory<Kustomized>; 2],
}

impl Readings {
    pub fn kept() -> Self {
        Readings { heads: Memory::kept(), kustomized: [Memory::kept(), Memory::kept()] }
    }
}

type ByText<T> = HashMap<Box<[u8]>, T>;

pub(super) struct Memory<T>(Option<Mutex<ByText<T>>>);

impl<T> Default for Memory<T> {
    fn default() -> Self {
        Memory(None)
    }
}

impl<T: Clone> Memory<T> {
    fn kept() -> Self {
        Memory(Some(Mutex::default()))
    }

    pub fn is_warm(&self) -> bool {
        self.0.as_ref().is_some_and(|known| !lock(known).is_empty())
    }

    /// Whether it keeps answers, and has none yet.
    pub fn is_cold(&self) -> bool {
        self.0.is_some() && !self.is_warm()
    }

    pub fn get(&self, text: &[u8], read: impl FnOnce() -> Result<T>) -> Result<T> {
        let Some(known) = &self.0 else { return read() };
        if let Some(answer) = lock(known).get(text) {
            return Ok(answer.clone());
        }
        let answer = read()?;
        lock(known).insert(text.into(), answer.clone());
        Ok(answer)
    }
}
