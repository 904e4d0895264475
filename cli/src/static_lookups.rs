//! Keeps a static glibc to its built-in ways of finding hosts and users, which are also those of Helm's binaries.
//!
//! `nsswitch.conf` may name modules. Loading one brings a second glibc into the process, and that can crash where
//! it is another version. `build.rs` has the linker send the lookups through here.
#![allow(unsafe_code)]

use std::ffi::{c_char, c_int};
use std::sync::Once;

use libc::{addrinfo, passwd, uid_t};

unsafe extern "C" {
    fn __nss_configure_lookup(database: *const c_char, services: *const c_char) -> c_int;
    fn __real_getaddrinfo(
        host: *const c_char,
        service: *const c_char,
        hints: *const addrinfo,
        found: *mut *mut addrinfo,
    ) -> c_int;
    fn __real_getpwuid_r(
        user: uid_t,
        entry: *mut passwd,
        buffer: *mut c_char,
        length: usize,
        found: *mut *mut passwd,
    ) -> c_int;
}

fn configure() {
    static CONFIGURED: Once = Once::new();
    // SAFETY: the strings are constants, and every lookup waits for this.
    CONFIGURED.call_once(|| unsafe {
        __nss_configure_lookup(c"hosts".as_ptr(), c"files dns".as_ptr());
        __nss_configure_lookup(c"passwd".as_ptr(), c"files".as_ptr());
    });
}

#[unsafe(no_mangle)]
unsafe extern "C" fn __wrap_getaddrinfo(
    host: *const c_char,
    service: *const c_char,
    hints: *const addrinfo,
    found: *mut *mut addrinfo,
) -> c_int {
    configure();
    // SAFETY: the arguments are those of a call to that function.
    unsafe { __real_getaddrinfo(host, service, hints, found) }
}

#[unsafe(no_mangle)]
unsafe extern "C" fn __wrap_getpwuid_r(
    user: uid_t,
    entry: *mut passwd,
    buffer: *mut c_char,
    length: usize,
    found: *mut *mut passwd,
) -> c_int {
    configure();
    // SAFETY: the arguments are those of a call to that function.
    unsafe { __real_getpwuid_r(user, entry, buffer, length, found) }
}

/// glibc looks up the program's folder in `/proc` at every start, for modules that name paths relative to it.
/// None is loaded, so this gives its value for a folder that is not known.
#[unsafe(no_mangle)]
extern "C" fn __wrap__dl_get_origin() -> *const c_char {
    std::ptr::without_provenance(usize::MAX)
}
