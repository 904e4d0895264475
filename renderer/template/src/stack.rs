//! Keeps recursion from overflowing whatever stack the caller has.

/// More than the deepest stretch between two calls of [`ensure`] needs, unoptimised. Compiling a
/// regular expression and making a key are the largest.
const RED_ZONE: usize = 256 << 10;
const SEGMENT: usize = 4 << 20;

/// Runs `work`, on a new stack segment if the present one is nearly used up.
#[inline]
pub fn ensure<T>(work: impl FnOnce() -> T) -> T {
    stacker::maybe_grow(RED_ZONE, SEGMENT, work)
}
