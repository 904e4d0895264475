//! Keeps recursion from overflowing whatever stack the caller has.

/// More than the deepest stretch between two calls of [`ensure`] needs, unoptimised. Compiling a
/// regular expression and making a key are the largest.
const RED_ZONE: usize = 256 << 10;
pub const SEGMENT: usize = 4 << 20;

/// Runs `work`, on a new stack segment if the present one is nearly used up.
#[inline]
pub fn ensure<T>(work: impl FnOnce() -> T) -> T {
    if has_room() { work() } else { grow(work) }
}

#[inline]
pub fn has_room() -> bool {
    stacker::remaining_stack().is_some_and(|remaining| remaining >= RED_ZONE)
}

/// Runs `work` on a new segment.
#[cold]
#[inline(never)]
pub fn grow<T>(work: impl FnOnce() -> T) -> T {
    stacker::grow(SEGMENT, work)
}
