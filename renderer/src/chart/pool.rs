//! One copy of each file's bytes for all the charts that a process holds.
//!
//! A third of the bytes in published charts repeat those of another: libraries, subcharts, other versions.
//! The pool keeps nothing alive by itself.

use std::hash::BuildHasher;
use std::sync::atomic::{AtomicUsize, Ordering};
use std::sync::{Arc, LazyLock, Mutex, PoisonError, Weak};

use bytes::Bytes;
use foldhash::HashMap;
use foldhash::fast::RandomState;

/// A render or a comparison loads no more charts than this, and would only pay for the copying.
const FEW_CHARTS: usize = 4;

#[derive(Default)]
pub(super) struct Pool {
    hasher: RandomState,
    /// By the hash of the contents.
    files: Mutex<HashMap<u64, Weak<Box<[u8]>>>>,
}

struct Shared(Arc<Box<[u8]>>);

impl AsRef<[u8]> for Shared {
    fn as_ref(&self) -> &[u8] {
        &self.0
    }
}

impl Pool {
    /// The process's pool, from the point where it has loaded more than a few charts.
    pub fn for_next_chart() -> Option<&'static Pool> {
        static LOADED: AtomicUsize = AtomicUsize::new(0);
        static POOL: LazyLock<Pool> = LazyLock::new(Pool::default);
        (LOADED.fetch_add(1, Ordering::Relaxed) >= FEW_CHARTS).then(|| &*POOL)
    }

    pub fn share(&self, bytes: &[u8]) -> Bytes {
        let hash = self.hasher.hash_one(bytes);
        let lock = || self.files.lock().unwrap_or_else(PoisonError::into_inner);
        let known = lock().get(&hash).and_then(Weak::upgrade);
        let file = known.filter(|known| ***known == *bytes).unwrap_or_else(|| {
            let file = Arc::new(Box::from(bytes));
            let mut files = lock();
            if files.len() == files.capacity() {
                files.retain(|_, file| file.strong_count() > 0);
                // Room for as many again keeps the sweeps rare.
                let live = files.len();
                files.reserve(live);
            }
            files.insert(hash, Arc::downgrade(&file));
            file
        });
        Bytes::from_owner(Shared(file))
    }
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn equal_files_are_one_copy_and_dropped_ones_are_forgotten() {
        let pool = Pool::default();
        let (first, other) = (pool.share(b"kind: A"), pool.share(b"kind: B"));
        for number in 0..10_000 {
            assert_eq!(pool.share(number.to_string().as_bytes()), number.to_string());
        }
        assert_eq!(pool.share(b"kind: A").as_ptr(), first.as_ptr());
        assert_eq!((&*first, &*other), (&b"kind: A"[..], &b"kind: B"[..]));
        assert!(pool.files.lock().unwrap().len() < 20);
    }
}
