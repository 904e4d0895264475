//! Keeps deep documents from overflowing a small stack, since the readers run on their caller's.

/// Runs `read` for a collection that is `depth` levels down. Ordinary documents never pay for the check.
#[inline(always)]
pub(crate) fn nested<T>(depth: usize, read: impl FnOnce() -> T) -> T {
    if depth % 32 == 31 { stacker::maybe_grow(512 << 10, 2 << 20, read) } else { read() }
}
