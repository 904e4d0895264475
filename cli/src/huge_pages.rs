//! The allocator asks Linux for pages of 2 MiB. They spare a large chart a fifth of its time. For a small one
//! they save none, and each kind of allocation and each thread takes a page of its own: up to 7 MiB in all.

/// An archive of this size unpacks to about a megabyte.
const LARGE_ARCHIVE: u64 = 160 << 10;

/// Takes no more huge pages in this process, unless `chart` names a large archive.
pub fn keep_only_for_large(chart: &str) {
    if !std::fs::metadata(chart).is_ok_and(|about| about.is_file() && about.len() >= LARGE_ARCHIVE) {
        turn_off();
    }
}

#[cfg(target_os = "linux")]
#[allow(unsafe_code)]
fn turn_off() {
    use std::ffi::{c_int, c_ulong};

    const PR_SET_THP_DISABLE: c_int = 41;
    unsafe extern "C" {
        fn prctl(option: c_int, ...) -> c_int;
    }
    let (on, unused): (c_ulong, c_ulong) = (1, 0);
    // SAFETY: this option takes four numbers and touches no memory. If it fails, nothing has changed.
    unsafe { prctl(PR_SET_THP_DISABLE, on, unused, unused, unused) };
}

#[cfg(not(target_os = "linux"))]
fn turn_off() {}
