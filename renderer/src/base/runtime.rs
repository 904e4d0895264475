//! The bridge from our synchronous API to the asynchronous HTTP clients.
//!
//! A future is polled on the caller's thread, so it may borrow. One private thread, started on first
//! use, drives sockets and timers. The caller's own runtime, if it has one, takes no part.

#[path = "proxy.rs"]
pub(crate) mod proxy;

use std::pin::pin;
use std::sync::{Arc, OnceLock};
use std::task::{Context, Poll, Wake, Waker};
use std::thread::{self, Thread};

use rustls::crypto::CryptoProvider;
use tokio::runtime::{Builder, Runtime};

use super::gate::CANCEL_POLL;
use crate::{Error, ErrorKind, Limits, Result};

struct Unpark(Thread);

impl Wake for Unpark {
    fn wake(self: Arc<Self>) {
        self.0.unpark();
    }
}

/// Runs `future` to its end, or drops it when the call is cancelled. Whatever needs a runtime to be
/// made, such as a timer, must be made inside the future.
pub(crate) fn block_on<T>(limits: &Limits, future: impl Future<Output = T>) -> Result<T> {
    static RUNTIME: OnceLock<std::io::Result<Runtime>> = OnceLock::new();
    let runtime = RUNTIME
        .get_or_init(|| {
            Builder::new_multi_thread().worker_threads(1).thread_name("chartproof-io").enable_all().build()
        })
        .as_ref()
        .map_err(|cause| Error::new(ErrorKind::Io, format!("cannot start the network thread: {cause}")))?;
    let _entered = runtime.enter();
    // Inside a host's task, tokio's fairness budget would run out and wait for a yield that never comes.
    let mut future = pin!(tokio::task::unconstrained(future));
    let waker = Waker::from(Arc::new(Unpark(thread::current())));
    loop {
        limits.check_cancelled()?;
        if let Poll::Ready(output) = future.as_mut().poll(&mut Context::from_waker(&waker)) {
            return Ok(output);
        }
        thread::park_timeout(CANCEL_POLL);
    }
}

/// The cryptography for TLS: the host's choice if it has made one, and else ours.
pub(crate) fn crypto_provider() -> Arc<CryptoProvider> {
    let chosen = CryptoProvider::get_default().cloned();
    chosen.unwrap_or_else(|| Arc::new(rustls::crypto::aws_lc_rs::default_provider()))
}
