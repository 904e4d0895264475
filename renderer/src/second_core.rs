//! Sharing one large job between two cores. It uses no pool, so it is safe under any lock.

use std::{panic, thread};

/// Less text than this is read sooner than a thread starts and ends.
pub(crate) const WORTH_A_THREAD: usize = 128 << 10;

/// Runs `side` on a new thread while this one runs `main`, or afterwards if no thread is to be had.
pub(crate) fn join<A, B: Send>(main: impl FnOnce() -> A, side: impl Fn() -> B + Sync) -> (A, B) {
    thread::scope(|scope| match thread::Builder::new().spawn_scoped(scope, &side) {
        Ok(thread) => (main(), thread.join().unwrap_or_else(|cause| panic::resume_unwind(cause))),
        Err(_) => (main(), side()),
    })
}
