//! The allocator.
//!
//! A render takes a few milliseconds and a few megabytes, and a third of that time would go to the kernel
//! handing out pages of 4 KiB. One huge page costs a fifth of the small ones that it replaces, but only an allocator
//! that packs all sizes side by side gets by with one or two. So a process starts in a [`region`] that does. What
//! does not fit there goes to mimalloc, and so does everything in a process that runs for long.
#![allow(unsafe_code)]

mod region;

use std::alloc::{GlobalAlloc, Layout};
use std::ptr;
use std::sync::atomic::{AtomicBool, Ordering};

use mimalloc::MiMalloc;

use region::{Local, Region};

#[global_allocator]
static ALLOCATOR: Allocator = Allocator;

static REGION: Region = Region::new();
static IS_LONG_RUN: AtomicBool = AtomicBool::new(false);

thread_local! {
    // It has no destructor, so it serves a thread to its very end. What it holds then is lost.
    static LOCAL: Local = const { Local::new() };
}

/// Leaves the region for good. It never joins free blocks, so over a long run it would only fill up.
pub fn expect_long_run() {
    IS_LONG_RUN.store(true, Ordering::Relaxed);
}

/// Makes free memory go back to the system soon. At once would stall the other cores for each large block.
pub fn return_eagerly() {
    const MILLISECONDS: std::ffi::c_long = 10;
    mimalloc::option_set(mimalloc::sys::mi_option_purge_delay, MILLISECONDS);
}

struct Allocator;

// SAFETY: a block goes back to whichever of the two it came from, which its address tells.
//
// No method may be inlined. What the compiler assumes of a caller's block does not hold for the links that we keep in
// it once it is free: inlined by link-time optimisation, the write of such a link has been left out.
unsafe impl GlobalAlloc for Allocator {
    #[inline(never)]
    unsafe fn alloc(&self, layout: Layout) -> *mut u8 {
        if !IS_LONG_RUN.load(Ordering::Relaxed)
            && let Some(block) = LOCAL.with(|local| local.take(&REGION, layout))
        {
            return block.as_ptr();
        }
        // SAFETY: the caller's promises about `layout` are the ones that this call needs.
        unsafe { MiMalloc.alloc(layout) }
    }

    #[inline(never)]
    unsafe fn alloc_zeroed(&self, layout: Layout) -> *mut u8 {
        // SAFETY: as in `alloc`, and a block that is not null has `layout.size()` bytes.
        unsafe {
            if layout.size() > region::LARGEST {
                return MiMalloc.alloc_zeroed(layout);
            }
            let block = self.alloc(layout);
            if !block.is_null() {
                block.write_bytes(0, layout.size());
            }
            block
        }
    }

    #[inline(never)]
    unsafe fn dealloc(&self, block: *mut u8, layout: Layout) {
        // SAFETY: the caller got `block` from this allocator with `layout`, and is done with it.
        unsafe {
            match REGION.holds(block) {
                true => LOCAL.with(|local| local.give_back(block, layout.size())),
                false => MiMalloc.dealloc(block, layout),
            }
        }
    }

    #[inline(never)]
    unsafe fn realloc(&self, block: *mut u8, layout: Layout, size: usize) -> *mut u8 {
        // SAFETY: as in `dealloc`. The caller also promises that `size` is valid with the old alignment.
        unsafe {
            if !REGION.holds(block) {
                return MiMalloc.realloc(block, layout, size);
            }
            if LOCAL.with(|local| local.resize(&REGION, block, layout.size(), size)) {
                return block;
            }
            let moved = self.alloc(Layout::from_size_align_unchecked(size, layout.align()));
            if !moved.is_null() {
                ptr::copy_nonoverlapping(block, moved, layout.size().min(size));
                self.dealloc(block, layout);
            }
            moved
        }
    }
}
