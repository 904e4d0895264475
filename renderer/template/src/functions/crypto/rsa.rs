//! New RSA keys, searched for on two cores.

use std::cell::RefCell;
use std::sync::mpsc::{self, Receiver, Sender};
use std::time::Duration;

use aws_lc_rs::encoding::AsDer;
use aws_lc_rs::rsa::{KeyPair, KeySize};

use super::SLOW_WORK;
use crate::context::Context;
use crate::error::{Fault, Result};

/// The key searches of one render.
///
/// How long a search for primes takes is a matter of luck, so two run at once. The first key to be
/// found is used, and the other serves the next call. Each is handed out once, and only to this render.
#[derive(Default)]
pub struct RsaKeys {
    searches: RefCell<Vec<Searches>>,
}

struct Searches {
    size: KeySize,
    /// Those that run, and those whose key waits in the channel.
    started: usize,
    sender: Sender<Option<Vec<u8>>>,
    found: Receiver<Option<Vec<u8>>>,
}

impl RsaKeys {
    /// A new key, as PKCS #8.
    pub fn take(&self, cx: &Context<'_>, size: KeySize) -> Result<Vec<u8>> {
        let mut all = self.searches.borrow_mut();
        let index = all.iter().position(|searches| searches.size == size).unwrap_or_else(|| {
            let (sender, found) = mpsc::channel();
            all.push(Searches { size, started: 0, sender, found });
            all.len() - 1
        });
        let searches = &mut all[index];
        let key = loop {
            cx.spend(SLOW_WORK)?;
            if let Ok(key) = searches.found.try_recv() {
                break key;
            }
            searches.start();
            if let Ok(key) = searches.found.recv_timeout(Duration::from_millis(50)) {
                break key;
            }
        };
        searches.started -= 1;
        key.ok_or_else(|| Fault::new("generating an RSA key failed"))
    }
}

impl Searches {
    fn start(&mut self) {
        let wanted = std::thread::available_parallelism().map_or(1, |cores| cores.get().min(2));
        while self.started < wanted {
            let (size, sender) = (self.size, self.sender.clone());
            let search = move || _ = sender.send(generate(size));
            // Where no thread is to be had, the render's own does the work.
            if std::thread::Builder::new().spawn(search.clone()).is_err() {
                search();
            }
            self.started += 1;
        }
    }
}

fn generate(size: KeySize) -> Option<Vec<u8>> {
    Some(KeyPair::generate(size).ok()?.as_der().ok()?.as_ref().to_vec())
}
