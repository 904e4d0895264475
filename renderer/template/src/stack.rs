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

/// Runs `work` with `bytes` of stack or more.
pub fn ensure_bytes<T>(bytes: usize, work: impl FnOnce() -> T) -> T {
    if has(bytes) { work() } else { stacker::grow(bytes + (1 << 20), work) }
}

#[inline]
pub fn has_room() -> bool {
    has(RED_ZONE)
}

#[inline]
fn has(bytes: usize) -> bool {
    stacker::remaining_stack().is_some_and(|remaining| remaining >= bytes)
}

/// Runs `work` on a new segment.
#[cold]
#[inline(never)]
pub fn grow<T>(work: impl FnOnce() -> T) -> T {
    stacker::grow(SEGMENT, work)
}
