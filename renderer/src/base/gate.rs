//! Lets one thread at a time work on each key, so that the others find its result.

use std::collections::HashSet;
use std::hash::Hash;
use std::sync::{Condvar, Mutex, MutexGuard, PoisonError};
use std::time::Duration;

use crate::{Limits, Result};

/// The longest that a waiting call misses its cancellation.
pub(super) const CANCEL_POLL: Duration = Duration::from_millis(20);

/// Locks a cache. Each of ours is whole between statements, so another thread's panic spoils nothing.
pub(crate) fn lock<T>(mutex: &Mutex<T>) -> MutexGuard<'_, T> {
    mutex.lock().unwrap_or_else(PoisonError::into_inner)
}

/// Work behind a gate must not wait on rayon: a worker could steal a job that queues at the same gate.
pub(crate) struct Gates<K> {
    busy: Mutex<HashSet<K>>,
    freed: Condvar,
}

/// Holds a gate until it is dropped.
pub(crate) struct Pass<'a, K: Eq + Hash> {
    gates: &'a Gates<K>,
    key: K,
}

impl<K> Default for Gates<K> {
    fn default() -> Self {
        Gates { busy: Mutex::default(), freed: Condvar::new() }
    }
}

impl<K: Clone + Eq + Hash> Gates<K> {
    pub fn enter(&self, key: &K, limits: &Limits) -> Result<Pass<'_, K>> {
        let mut busy = lock(&self.busy);
        while busy.contains(key) {
            limits.check_cancelled()?;
            busy = self.freed.wait_timeout(busy, CANCEL_POLL).unwrap_or_else(PoisonError::into_inner).0;
        }
        busy.insert(key.clone());
        Ok(Pass { gates: self, key: key.clone() })
    }
}

impl<K: Eq + Hash> Drop for Pass<'_, K> {
    fn drop(&mut self) {
        lock(&self.gates.busy).remove(&self.key);
        self.gates.freed.notify_all();
    }
}
