//! Ports for programs that must be told where to listen.

use std::net::TcpStream;
use std::sync::atomic::{AtomicU32, Ordering};

/// A free loopback port that this process has not given out before.
///
/// It lies below the range that the system draws on for outgoing connections and for port 0, so no
/// other test takes it while the program starts. It is tried by connecting: a listener of ours could live on in
/// a child that another test forks at that moment, and pass for the program.
pub fn unused() -> u16 {
    const FIRST: u32 = 20_000;
    const COUNT: u32 = 10_000;
    static TRIED: AtomicU32 = AtomicU32::new(0);

    // Test runs side by side start at different places.
    let start = std::process::id() % COUNT * 101;
    (0..COUNT)
        .map(|_| u16::try_from(FIRST + (start + TRIED.fetch_add(1, Ordering::Relaxed)) % COUNT).unwrap())
        .find(|&port| TcpStream::connect(("127.0.0.1", port)).is_err())
        .expect("no loopback port is free")
}
