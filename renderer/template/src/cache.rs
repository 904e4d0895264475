//! What renders share: parsed templates, compiled regular expressions and the like.

use std::any::{Any, TypeId};
use std::hash::BuildHasher;
use std::sync::atomic::{AtomicUsize, Ordering};
use std::sync::{Arc, Mutex, MutexGuard, PoisonError, Weak};

use foldhash::HashMap;
use foldhash::fast::RandomState;
use hashbrown::HashTable;

use crate::syntax::{Program, SyntaxError};
use crate::{Budget, File, Flavor};

/// What an entry costs beside its key and its value.
const OVERHEAD: usize = 128;

/// Parsed templates, compiled regular expressions and the like, shared between renders.
///
/// Entries are found by their content. They live in two generations: when the young one has half of
/// the allowed bytes, the old one goes. An entry that is used moves to the young one.
pub struct Cache {
    generation_bytes: usize,
    hasher: RandomState,
    generations: Mutex<Generations>,
    renders: AtomicUsize,
}

#[derive(Default)]
struct Generations {
    young: HashTable<Entry>,
    old: HashTable<Entry>,
    young_bytes: usize,
    /// The first render's programs by where their sources are, which spares later ones a pass over all templates. A
    /// program that is alive keeps its source in that place.
    by_address: HashMap<(usize, usize), Weak<Program>>,
}

struct Entry {
    hash: u64,
    key: bytes::Bytes,
    value: Arc<dyn Any + Send + Sync>,
    bytes: usize,
}

impl Cache {
    /// A cache that holds about `bytes` at most.
    pub fn new(bytes: usize) -> Self {
        Cache {
            generation_bytes: bytes / 2,
            hasher: RandomState::default(),
            generations: Mutex::default(),
            renders: AtomicUsize::new(0),
        }
    }

    pub(crate) fn begin_render(&self) {
        self.renders.fetch_add(1, Ordering::Relaxed);
    }

    /// How many renders have used it.
    pub fn renders(&self) -> usize {
        self.renders.load(Ordering::Relaxed)
    }

    /// Parses a template that a render is about to need. A syntax error is left for that render to report.
    pub fn parse_ahead(&self, template: &File, flavor: &Flavor, budget: &Budget<'_>) {
        let _ = crate::stack::ensure(|| self.program(&template.bytes, flavor, budget, drop));
    }

    /// The parsed `source`. If it had to be parsed now, `on_parse` is told the bytes that it takes.
    pub(crate) fn program(
        &self,
        source: &bytes::Bytes,
        flavor: &Flavor,
        budget: &Budget<'_>,
        on_parse: impl FnOnce(usize),
    ) -> Result<Arc<Program>, SyntaxError> {
        let address = (source.as_ptr().addr(), source.len());
        let is_first_render = self.renders() <= 1;
        if !is_first_render
            && let Some(program) = self.lock().by_address.get(&address).and_then(Weak::upgrade)
        {
            return Ok(program);
        }
        let program: Arc<Program> = self.get_or_make_keeping(source, || {
            let program = Program::parse(self.retain(source), flavor, budget)?;
            let size = program.size();
            on_parse(size);
            Ok((program.source.clone(), program, size))
        })?;
        if is_first_render && std::ptr::eq(&*program.source, &**source) {
            self.lock().by_address.insert(address, Arc::downgrade(&program));
        }
        Ok(program)
    }

    /// `source`, fit to be kept. A file can be a slice of a whole unpacked archive, and sharing it
    /// keeps all that alive. Only the first render, which is often the only one, gets to skip the copy.
    fn retain(&self, source: &bytes::Bytes) -> bytes::Bytes {
        if self.renders.load(Ordering::Relaxed) > 1 { source.to_vec().into() } else { source.clone() }
    }

    pub(crate) fn get_or_make<T: Any + Send + Sync, E>(
        &self,
        key: &[u8],
        make: impl FnOnce() -> Result<(T, usize), E>,
    ) -> Result<Arc<T>, E> {
        self.get_or_make_keeping(key, || make().map(|(value, size)| (key.to_vec().into(), value, size)))
    }

    /// As `get_or_make`, where `make` also gives the copy of `key` to keep. It runs without the lock.
    fn get_or_make_keeping<T: Any + Send + Sync, E>(
        &self,
        key: &[u8],
        make: impl FnOnce() -> Result<(bytes::Bytes, T, usize), E>,
    ) -> Result<Arc<T>, E> {
        let hash = self.hasher.hash_one((TypeId::of::<T>(), key));
        if let Some(found) = self.find(hash, key) {
            return Ok(found);
        }
        let (key, value, size) = make()?;
        let value = Arc::new(value);
        let entry = Entry { hash, bytes: size + key.len() + OVERHEAD, key, value: value.clone() };
        self.keep(&mut self.lock(), entry);
        Ok(value)
    }

    fn lock(&self) -> MutexGuard<'_, Generations> {
        self.generations.lock().unwrap_or_else(PoisonError::into_inner)
    }

    fn find<T: Any + Send + Sync>(&self, hash: u64, key: &[u8]) -> Option<Arc<T>> {
        let matches = |entry: &Entry| {
            entry.hash == hash
                && entry.value.is::<T>()
                && (std::ptr::eq(&*entry.key, key) || entry.key == key)
        };
        let mut generations = self.lock();
        if let Some(entry) = generations.young.find(hash, matches) {
            return entry.value.clone().downcast().ok();
        }
        let (entry, _) = generations.old.find_entry(hash, matches).ok()?.remove();
        let value = entry.value.clone();
        self.keep(&mut generations, entry);
        value.downcast().ok()
    }

    fn keep(&self, generations: &mut Generations, entry: Entry) {
        if entry.bytes > self.generation_bytes {
            return;
        }
        if generations.young_bytes + entry.bytes > self.generation_bytes {
            generations.old = std::mem::take(&mut generations.young);
            generations.young_bytes = 0;
        }
        generations.young_bytes += entry.bytes;
        generations.young.insert_unique(entry.hash, entry, |entry| entry.hash);
    }
}
