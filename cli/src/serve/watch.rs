//! What a request hears from the library while it runs.

use std::sync::atomic::{AtomicBool, Ordering};
use std::sync::{Arc, Mutex, PoisonError};

use chartproof::internal::Watcher;
use chartproof::report::Note;

use super::Server;

pub struct Watch {
    server: Arc<Server>,
    warnings: Mutex<Vec<String>>,
    /// Whether another worker has taken the place of this request's.
    is_relieved: AtomicBool,
}

impl Watch {
    pub(super) fn new(server: &Arc<Server>) -> Arc<Self> {
        Arc::new(Watch { server: server.clone(), warnings: Mutex::default(), is_relieved: false.into() })
    }

    pub fn is_relieved(&self) -> bool {
        self.is_relieved.load(Ordering::SeqCst)
    }

    pub fn notes(&self) -> Vec<Note> {
        let warnings = std::mem::take(&mut *self.warnings.lock().unwrap_or_else(PoisonError::into_inner));
        let note = |message| {
            let mut note = Note::default();
            (note.topic, note.message) = ("fetch".into(), message);
            note
        };
        warnings.into_iter().map(note).collect()
    }
}

impl Watcher for Watch {
    fn warns(&self, message: &str) {
        let mut warnings = self.warnings.lock().unwrap_or_else(PoisonError::into_inner);
        if !warnings.iter().any(|known| known == message) {
            warnings.push(message.into());
        }
    }

    fn waits_for_memory(&self) {
        // The memory's own lock is held here, so no two calls overlap.
        if !self.is_relieved() && self.server.relieve() {
            self.is_relieved.store(true, Ordering::SeqCst);
        }
    }
}
