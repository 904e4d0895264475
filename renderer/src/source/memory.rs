//! The charts that a fetcher has loaded, up to a number of bytes.

use std::collections::HashMap;
use std::path::{Path, PathBuf};
use std::sync::{Arc, Mutex};
use std::time::{Duration, Instant};

use super::mirrors::Mirrors;
use super::place::Place;
use super::reference::Missing;
use super::stamp::Stamp;
use super::{Access, Call, ChartRef};
use crate::base::gate::{Gates, lock};
use crate::{Chart, ErrorKind, Limit, Result};

/// The limits that decide whether a chart loads.
const LOAD_LIMITS: [Limit; 5] =
    [Limit::ChartBytes, Limit::ChartDepth, Limit::InputBytes, Limit::Nesting, Limit::AliasBytes];

/// What an entry is taken to weigh beside its chart.
const ENTRY_BYTES: usize = 1024;

/// Everything that a load depends on, apart from files and servers.
#[derive(Clone, PartialEq, Eq, Hash)]
pub(super) struct Key {
    place: Place,
    access: Access,
    keyring: Option<PathBuf>,
    missing: Missing,
    mirrors: Mirrors,
    refresh: bool,
    limits: [u64; LOAD_LIMITS.len()],
    allows_outside_links: bool,
    allowed_outside: Vec<PathBuf>,
}

impl Key {
    pub fn new(place: &Place, reference: &ChartRef, call: &Call<'_>) -> Key {
        Key {
            place: place.clone(),
            access: reference.access.clone(),
            keyring: call.keyring.map(Path::to_owned),
            missing: reference.missing,
            mirrors: reference.mirrors.clone(),
            refresh: call.refresh,
            limits: LOAD_LIMITS.map(|limit| call.limits.get(limit)),
            allows_outside_links: call.limits.allows_outside_links(),
            allowed_outside: call.limits.allowed_outside().to_vec(),
        }
    }
}

/// A chart, and what would make it stale.
pub(super) struct Loaded {
    pub chart: Chart,
    /// How long no server needs asking again, whatever the call allows.
    pub good_for: Duration,
    /// The files and folders that it was made from.
    pub watched: Vec<PathBuf>,
}

struct Entry {
    outcome: Result<Loaded>,
    /// Of the watched files, from before they were read.
    stamp: Option<Stamp>,
    began: Instant,
    ended: Instant,
    warnings: Vec<String>,
    bytes: usize,
}

impl Entry {
    fn answer(&self, call: &Call<'_>) -> Option<Result<Chart>> {
        let loaded = match &self.outcome {
            Ok(loaded) => loaded,
            Err(error) => return call.is_recent(self.ended).then(|| Err(error.clone())),
        };
        let is_current = (self.ended.elapsed() < loaded.good_for || call.is_recent(self.ended))
            && (loaded.watched.is_empty()
                || self.began > call.began
                || (self.stamp.is_some() && self.stamp == Stamp::of(&loaded.watched)));
        is_current.then(|| {
            self.warnings.iter().for_each(|warning| call.limits.warn(warning));
            Ok(loaded.chart.clone())
        })
    }
}

pub(super) struct Memory {
    capacity: usize,
    table: Mutex<Table>,
    gates: Gates<Key>,
}

#[derive(Default)]
struct Table {
    /// Each entry with the tick of its last use.
    entries: HashMap<Key, (Arc<Entry>, u64)>,
    bytes: usize,
    ticks: u64,
}

impl Memory {
    pub fn new(capacity: usize) -> Self {
        Memory { capacity, table: Mutex::default(), gates: Gates::default() }
    }

    pub fn clear(&self) {
        *lock(&self.table) = Table::default();
    }

    /// The chart under `key` if it is still current, and else what `load` gives, which is shown the old one.
    pub fn get(
        &self,
        key: Key,
        call: &Call<'_>,
        load: impl FnOnce(Option<&Chart>) -> Result<Loaded>,
    ) -> Result<Chart> {
        if let Some(answer) = self.find(&key).and_then(|entry| entry.answer(call)) {
            return answer;
        }
        let _pass = self.gates.enter(&key, call.limits)?;
        let entry = self.find(&key);
        if let Some(answer) = entry.as_ref().and_then(|entry| entry.answer(call)) {
            return answer;
        }
        // Most processes load a chart once, so a folder is stamped only from the second load on.
        let previous = entry.as_ref().and_then(|entry| entry.outcome.as_ref().ok());
        let began = Instant::now();
        let stamped = match (previous, &key.place) {
            (Some(previous), _) => &previous.watched[..],
            (None, Place::Disk(path)) if path.is_file() => std::slice::from_ref(path),
            (None, _) => &[],
        };
        let mut stamp = Stamp::of(stamped);
        let mut outcome = load(previous.map(|previous| &previous.chart));
        if let Ok(loaded) = &mut outcome {
            stamp = stamp.filter(|_| loaded.watched == stamped);
            // The old chart holds its parsed values.
            if let Some(previous) =
                previous.filter(|old| old.chart.packed_files() == loaded.chart.packed_files())
            {
                loaded.chart = previous.chart.clone();
            }
        }
        let answer = outcome.as_ref().map(|loaded| loaded.chart.clone()).map_err(Clone::clone);
        if answer.as_ref().err().is_none_or(|error| error.kind() == ErrorKind::Fetch) {
            let bytes = ENTRY_BYTES + answer.as_ref().map_or(0, Chart::size);
            let warnings = call.warned.map(|warned| lock(warned).clone()).unwrap_or_default();
            self.keep(key, Entry { outcome, stamp, began, ended: Instant::now(), warnings, bytes });
        }
        answer
    }

    fn find(&self, key: &Key) -> Option<Arc<Entry>> {
        let table = &mut *lock(&self.table);
        let (entry, used) = table.entries.get_mut(key)?;
        table.ticks += 1;
        *used = table.ticks;
        Some(entry.clone())
    }

    fn keep(&self, key: Key, entry: Entry) {
        let table = &mut *lock(&self.table);
        table.remove(&key);
        if entry.bytes > self.capacity {
            return;
        }
        if table.bytes + entry.bytes > self.capacity {
            // An eighth more goes than must, so that the sorting is rare.
            let room = (self.capacity - entry.bytes).saturating_sub(self.capacity / 8);
            let mut by_age: Vec<_> =
                table.entries.iter().map(|(key, (_, used))| (*used, key.clone())).collect();
            by_age.sort_unstable_by_key(|(used, _)| *used);
            for (_, oldest) in by_age {
                if table.bytes > room {
                    table.remove(&oldest);
                }
            }
        }
        table.ticks += 1;
        table.bytes += entry.bytes;
        table.entries.insert(key, (Arc::new(entry), table.ticks));
    }
}

impl Table {
    fn remove(&mut self, key: &Key) {
        self.bytes -= self.entries.remove(key).map_or(0, |(entry, _)| entry.bytes);
    }
}
