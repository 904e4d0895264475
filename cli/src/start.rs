//! The entry point on Linux with glibc, where the standard library finds the arguments without Rust's own.
//!
//! Rust's reads `/proc/self/maps` and maps a signal stack for each thread, only to word a stack overflow. With the
//! handlers that run at exit, that is a twentieth of a small render. This does the rest of what it does.
#![allow(unsafe_code)]

use std::ffi::c_int;
use std::io::Write;

/// What a Rust program exits with after a panic.
const PANICKED: u8 = 101;

#[unsafe(no_mangle)]
extern "C" fn main() -> c_int {
    // SAFETY: these calls take numbers and a constant string, and no other thread runs yet.
    unsafe {
        // A file that took the number of a closed stream would get what is printed.
        for stream in 0..3 {
            if libc::fcntl(stream, libc::F_GETFD) == -1
                && libc::open(c"/dev/null".as_ptr(), libc::O_RDWR) == -1
            {
                libc::abort();
            }
        }
        libc::signal(libc::SIGPIPE, libc::SIG_IGN);
        // Rust's allocations never reach glibc, which would still map a heap for each new thread.
        libc::mallopt(libc::M_ARENA_MAX, 1);
    }
    let code = std::panic::catch_unwind(crate::run).unwrap_or(PANICKED);
    let _ = std::io::stdout().flush();
    // SAFETY: it does not return, and nothing is left to write.
    unsafe { libc::_exit(code.into()) }
}
