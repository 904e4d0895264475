//! New RSA keys, from AWS-LC's generator.

use std::cell::RefCell;
use std::thread;

use aws_lc_rs::encoding::AsDer;
use aws_lc_rs::rsa::{KeyPair, KeySize};

use super::SLOW_WORK;
use crate::context::Context;
use crate::error::{Fault, Result};

/// A certificate's key that was made beside another. It is handed out once, and only to this render.
#[derive(Default)]
pub struct RsaKeys(RefCell<Option<Vec<u8>>>);

impl RsaKeys {
    /// A new key for a certificate, as PKCS #8. If another certificate is on order, its key is made at the same time.
    pub fn for_certificate(&self, cx: &Context<'_>) -> Result<Vec<u8>> {
        const SIZE: KeySize = KeySize::Rsa2048;
        if let Some(spare) = self.0.take() {
            return Ok(spare);
        }
        thread::scope(|scope| {
            let start = || thread::Builder::new().spawn_scoped(scope, || generate(SIZE)).ok();
            let other = (cx.orders.open() > 1).then(start).flatten();
            let key = new_key(cx, SIZE);
            self.0.replace(other.and_then(|thread| thread.join().ok()?));
            key
        })
    }
}

/// A new key, as PKCS #8.
pub fn new_key(cx: &Context<'_>, size: KeySize) -> Result<Vec<u8>> {
    cx.spend(SLOW_WORK)?;
    generate(size).ok_or_else(|| Fault::new("generating an RSA key failed"))
}

fn generate(size: KeySize) -> Option<Vec<u8>> {
    Some(KeyPair::generate(size).ok()?.as_der().ok()?.as_ref().to_vec())
}
