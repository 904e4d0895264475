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
    main_thread_has(bytes) || stacker::remaining_stack().is_some_and(|remaining| remaining >= bytes)
}

/// Whether this is the main thread, and is far from the end of its stack. `stacker` would read
/// `/proc/self/maps` to tell, which takes a fortieth of a small render.
#[cfg(target_os = "linux")]
#[allow(unsafe_code)]
#[inline]
fn main_thread_has(bytes: usize) -> bool {
    static UPPER_HALF: std::sync::LazyLock<(usize, usize)> = std::sync::LazyLock::new(|| {
        let mut limit = libc::rlimit { rlim_cur: 0, rlim_max: 0 };
        // SAFETY: the one pointer is to a local. A call that fails leaves a zero, which makes the half empty.
        let program_name = unsafe {
            libc::getrlimit(libc::RLIMIT_STACK, &raw mut limit);
            libc::getauxval(libc::AT_EXECFN) as usize
        };
        // The kernel puts that name at the top of the stack, and maps nothing within 128 MiB below.
        (program_name.saturating_sub(limit.rlim_cur.min(8 << 20) as usize / 2), program_name)
    });
    let (marker, (lowest, top)) = (0u8, *UPPER_HALF);
    (lowest.saturating_add(bytes)..top).contains(&(&raw const marker).addr())
}

#[cfg(not(target_os = "linux"))]
fn main_thread_has(_: usize) -> bool {
    false
}

/// Runs `work` on a new segment.
#[cold]
#[inline(never)]
pub fn grow<T>(work: impl FnOnce() -> T) -> T {
    stacker::grow(SEGMENT, work)
}
