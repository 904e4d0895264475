//! Work that is spread over the pool only where there is enough of it to pay for waking its threads.

use rayon::prelude::*;

/// Less text than this is read sooner than threads start.
pub(crate) const WORTH_THREADS_BYTES: usize = 128 << 10;

/// The results of both.
pub(crate) fn join<A: Send, B: Send>(
    is_worth_threads: bool,
    first: impl FnOnce() -> A + Send,
    second: impl FnOnce() -> B + Send,
) -> (A, B) {
    if is_worth_threads { rayon::join(first, second) } else { (first(), second()) }
}

/// The result of `work` for each item, in their order.
pub(crate) fn map<T: Send, R: Send>(
    items: Vec<T>,
    is_worth_threads: bool,
    work: impl Fn(T) -> R + Send + Sync,
) -> Vec<R> {
    if is_worth_threads {
        items.into_par_iter().map(work).collect()
    } else {
        items.into_iter().map(work).collect()
    }
}
