//! A stretch of huge pages that is handed out from its start, and lists of what came back.
//!
//! Every block starts at a multiple of [`GRAIN`] and is a multiple of it long. A block has no header, so any such
//! part of one can go on a free list by itself. The lists are a thread's own, and a block may go to any thread's.

use std::alloc::Layout;
use std::cell::Cell;
use std::ptr::{self, NonNull};
use std::sync::Once;
use std::sync::atomic::{AtomicPtr, AtomicUsize, Ordering::Relaxed};

const GRAIN: usize = 16;
/// Up to here each length has a free list. Above, each power of two has one.
const SMALL: usize = 1024;
/// What a thread sets aside at a time for its small blocks.
const RUN: usize = 8 << 10;
pub const LARGEST: usize = 16 << 20;
const CAPACITY: usize = 32 << 20;

pub struct Region {
    /// Null before it is mapped, and where it cannot be.
    start: AtomicPtr<u8>,
    used: AtomicUsize,
    mapped: Once,
}

impl Region {
    pub const fn new() -> Self {
        Region { start: AtomicPtr::new(ptr::null_mut()), used: AtomicUsize::new(0), mapped: Once::new() }
    }

    #[inline]
    pub fn holds(&self, block: *mut u8) -> bool {
        let start = self.start.load(Relaxed);
        block.addr().wrapping_sub(start.addr()) < CAPACITY && !start.is_null()
    }

    /// `length` bytes that nobody has had yet.
    fn fresh(&self, length: usize) -> Option<NonNull<u8>> {
        self.mapped.call_once(|| self.start.store(map(), Relaxed));
        let start = NonNull::new(self.start.load(Relaxed))?;
        let more = |used: usize| Some(used + length).filter(|&used| used <= CAPACITY);
        NonNull::new(start.as_ptr().wrapping_add(self.used.try_update(Relaxed, Relaxed, more).ok()?))
    }

    /// Takes the `more` bytes from `end` on, if they are the next fresh ones.
    fn extend(&self, end: *mut u8, more: usize) -> bool {
        let used = end.addr() - self.start.load(Relaxed).addr();
        more <= CAPACITY - used && self.used.compare_exchange(used, used + more, Relaxed, Relaxed).is_ok()
    }
}

#[cfg(target_os = "linux")]
fn map() -> *mut u8 {
    const HUGE_PAGE: usize = 2 << 20;
    let (access, kind) = (libc::PROT_READ | libc::PROT_WRITE, libc::MAP_PRIVATE | libc::MAP_ANONYMOUS);
    // SAFETY: a new anonymous mapping overlaps nothing, and the advice is for a part of it. If the advice is
    // refused the pages are small ones.
    unsafe {
        let mapped = libc::mmap(ptr::null_mut(), CAPACITY + HUGE_PAGE, access, kind, -1, 0);
        if mapped == libc::MAP_FAILED {
            return ptr::null_mut();
        }
        let start = mapped.map_addr(|address| address.next_multiple_of(HUGE_PAGE));
        libc::madvise(start, CAPACITY, libc::MADV_HUGEPAGE);
        start.cast()
    }
}

/// Other systems have no huge pages for the asking.
#[cfg(not(target_os = "linux"))]
fn map() -> *mut u8 {
    ptr::null_mut()
}

/// What a free block starts with.
struct Free {
    next: *mut Free,
    length: usize,
}

/// One thread's free blocks, all of one region.
pub struct Local {
    /// By length in grains.
    small: [Cell<*mut Free>; SMALL / GRAIN + 1],
    /// By the logarithm of the length.
    large: [Cell<*mut Free>; CAPACITY.ilog2() as usize + 1],
    /// The start and the length of what is left for new small blocks.
    run: Cell<(*mut u8, usize)>,
}

impl Local {
    pub const fn new() -> Self {
        Local {
            small: [const { Cell::new(ptr::null_mut()) }; _],
            large: [const { Cell::new(ptr::null_mut()) }; _],
            run: Cell::new((ptr::null_mut(), 0)),
        }
    }

    /// A block for `layout`, which is not empty, unless the region has none.
    #[inline]
    pub fn take(&self, region: &Region, layout: Layout) -> Option<NonNull<u8>> {
        let length = layout.size().next_multiple_of(GRAIN);
        if length > SMALL || layout.align() > GRAIN {
            return self.take_large(region, length, layout.align().max(GRAIN));
        }
        if let Some((block, _)) = pop(&self.small[length / GRAIN], length) {
            return Some(block);
        }
        if self.run.get().1 < length {
            self.start_run(region)?;
        }
        let (block, left) = self.run.get();
        self.run.set((block.wrapping_add(length), left - length));
        NonNull::new(block)
    }

    #[inline(never)]
    fn start_run(&self, region: &Region) -> Option<()> {
        let (block, length) = self.span(region, SMALL + GRAIN, RUN)?;
        let (rest, left) = self.run.replace((block.as_ptr(), length.min(RUN)));
        // SAFETY: nobody was given the rest of the old run, nor what the new one leaves of its span.
        unsafe {
            self.give_back(rest, left);
            self.give_back(block.as_ptr().wrapping_add(RUN), length.saturating_sub(RUN));
        }
        Some(())
    }

    #[inline(never)]
    fn take_large(&self, region: &Region, length: usize, align: usize) -> Option<NonNull<u8>> {
        let wanted = length.checked_add(align - GRAIN).filter(|&wanted| wanted <= LARGEST)?;
        let (span, found) = self.span(region, wanted, wanted)?;
        let before = span.addr().get().next_multiple_of(align) - span.addr().get();
        // SAFETY: `before` is at most `align - GRAIN`, so all three parts lie within the span, which is ours.
        unsafe {
            self.give_back(span.as_ptr(), before);
            self.give_back(span.as_ptr().add(before + length), found - before - length);
            Some(span.add(before))
        }
    }

    /// A free block of `least` bytes or more, or else `fresh` new ones, and the length.
    fn span(&self, region: &Region, least: usize, fresh: usize) -> Option<(NonNull<u8>, usize)> {
        let free = self.large[least.ilog2() as usize..].iter().find_map(|list| pop(list, least));
        free.or_else(|| Some((region.fresh(fresh)?, fresh)))
    }

    /// # Safety
    /// The `size` bytes at `block` are a block of the region, or whole grains of one, and nothing uses them any more.
    #[inline]
    pub unsafe fn give_back(&self, block: *mut u8, size: usize) {
        let length = size.next_multiple_of(GRAIN);
        let list = match length {
            0 => return,
            1..=SMALL => &self.small[length / GRAIN],
            _ => &self.large[length.ilog2() as usize],
        };
        let free = block.cast::<Free>();
        // SAFETY: a grain is large and aligned enough for it.
        unsafe { free.write(Free { next: list.replace(free), length }) };
    }

    /// Makes a block `new` bytes long where it is, if that can be done.
    ///
    /// # Safety
    /// `block` is in use, is of the region and is `old` bytes long.
    #[inline]
    pub unsafe fn resize(&self, region: &Region, block: *mut u8, old: usize, new: usize) -> bool {
        let (old, new) = (old.next_multiple_of(GRAIN), new.next_multiple_of(GRAIN));
        if new > old {
            return old > SMALL && region.extend(block.wrapping_add(old), new - old);
        }
        // SAFETY: the caller gives up the block's end.
        unsafe { self.give_back(block.add(new), old - new) };
        true
    }
}

/// The first block of `list` and its length, if that is `least` or more.
#[inline]
fn pop(list: &Cell<*mut Free>, least: usize) -> Option<(NonNull<u8>, usize)> {
    let first = NonNull::new(list.get())?;
    // SAFETY: only `give_back` adds to a list, and nothing touches a block while it is on one.
    let Free { next, length } = unsafe { first.read() };
    (length >= least).then(|| {
        list.set(next);
        (first.cast(), length)
    })
}

#[cfg(all(test, target_os = "linux"))]
mod tests {
    use super::*;

    /// Each block is filled with a byte of its own, so one that overlaps another or a list's links shows.
    #[test]
    fn blocks_stay_apart_on_two_threads_until_the_region_is_full() {
        let region = Region::new();
        let churn = |mut seed: u64| {
            let mut below = |bound: usize| {
                seed = seed.wrapping_mul(6_364_136_223_846_793_005).wrapping_add(1);
                (seed >> 33) as usize % bound
            };
            let (local, mut held, mut refusals) = (Local::new(), Vec::<(&mut [u8], u8)>::new(), 0);
            while refusals < 20 {
                let most = [40, 40, 1500, 20_000, 300_000][below(5)];
                let (size, mark) = (1 + below(most), below(256) as u8);
                let old = (!held.is_empty() && below(5) < 2).then(|| held.swap_remove(below(held.len())));
                // SAFETY: each block is used with the size that it was last given, and not after it went back.
                unsafe {
                    let block = if let Some((bytes, mark)) = old {
                        assert!(*bytes == *vec![mark; bytes.len()]);
                        if below(2) == 0 || !local.resize(&region, bytes.as_mut_ptr(), bytes.len(), size) {
                            local.give_back(bytes.as_mut_ptr(), bytes.len());
                            continue;
                        }
                        bytes.as_mut_ptr()
                    } else {
                        let layout = Layout::from_size_align(size, [1, 8, 16, 64, 4096][below(5)]).unwrap();
                        let Some(block) = local.take(&region, layout) else {
                            refusals += 1;
                            continue;
                        };
                        assert!(block.addr().get().is_multiple_of(layout.align()));
                        block.as_ptr()
                    };
                    assert!(region.holds(block) && region.holds(block.add(size - 1)));
                    block.write_bytes(mark, size);
                    held.push((std::slice::from_raw_parts_mut(block, size), mark));
                }
            }
            held
        };
        let (mine, theirs) = std::thread::scope(|scope| {
            let other = scope.spawn(|| churn(1));
            (churn(2), other.join().unwrap())
        });
        assert!(mine.iter().chain(&theirs).all(|(bytes, mark)| **bytes == *vec![*mark; bytes.len()]));
        assert!(mine.iter().chain(&theirs).map(|(bytes, _)| bytes.len()).sum::<usize>() > CAPACITY / 2);
    }

    #[test]
    fn what_came_back_is_used_again() {
        let (region, local) = (Region::new(), Local::new());
        for size in (0..100_000).map(|turn| [24, 900, 5000, 70_000][turn % 4]) {
            let block = local.take(&region, Layout::array::<u8>(size).unwrap()).unwrap();
            // SAFETY: it was just taken.
            unsafe { local.give_back(block.as_ptr(), size) };
        }
        assert!(region.used.load(Relaxed) < 100_000);
    }
}
