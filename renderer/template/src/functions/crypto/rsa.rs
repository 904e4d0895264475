//! New RSA keys, from primes that two cores search for.

use std::cell::RefCell;
use std::sync::Arc;
use std::sync::mpsc::{self, Receiver};

use aws_lc_rs::rsa::KeyPair;
use num_bigint_dig::{BigUint, ModInverse};
use num_integer::Integer;

use super::SLOW_WORK;
use super::primes::{EXPONENT, Failed, Search};
use crate::context::Context;
use crate::error::{Fault, Result};
use crate::second_core;

/// The searches of one render, each with the length of its keys in bits.
///
/// A prime that the second core finds too late serves the next key. Each is handed out once, and only to this render.
#[derive(Default)]
pub struct RsaKeys(RefCell<Vec<(usize, Primes)>>);

struct Primes {
    /// The second core stops when this is dropped.
    search: Arc<Search>,
    found: Receiver<Vec<u8>>,
}

impl RsaKeys {
    /// A new key, as PKCS #1.
    pub fn take(&self, cx: &Context<'_>, bits: usize) -> Result<Vec<u8>> {
        let mut all = self.0.borrow_mut();
        let index = all.iter().position(|(known, _)| *known == bits).unwrap_or_else(|| {
            all.push((bits, Primes::start(bits / 16)));
            all.len() - 1
        });
        let primes = &all[index].1;
        loop {
            if let Some(key) = assemble(primes.next(cx)?, primes.next(cx)?) {
                // The library checks every number against the others.
                return KeyPair::from_der(&key).map(|_| key).map_err(|_| failed(Failed));
            }
        }
    }
}

fn failed(_: Failed) -> Fault {
    Fault::new("generating an RSA key failed")
}

impl Primes {
    fn start(bytes: usize) -> Self {
        let (search, (sender, found)) = (Arc::new(Search::new(bytes)), mpsc::sync_channel(1));
        let shared = Arc::downgrade(&search);
        second_core::spawn(move || {
            while let Some(Ok(attempt)) = shared.upgrade().map(|search| search.attempt())
                && attempt.is_none_or(|prime| sender.send(prime).is_ok())
            {}
        });
        Primes { search, found }
    }

    fn next(&self, cx: &Context<'_>) -> Result<BigUint> {
        loop {
            cx.spend(SLOW_WORK / 100)?;
            let found = self.found.try_recv().map(Some).or_else(|_| self.search.attempt());
            if let Some(prime) = found.map_err(failed)? {
                return Ok(BigUint::from_bytes_le(&prime));
            }
        }
    }
}

/// The key of two primes of one length, unless FIPS 186-5 rules it out: they are close, or its exponent is small.
fn assemble(one: BigUint, other: BigUint) -> Option<Vec<u8>> {
    let (p, q) = if one > other { (one, other) } else { (other, one) };
    let (below_p, below_q, e) = (&p - 1u8, &q - 1u8, BigUint::from(EXPONENT));
    let d = (&e).mod_inverse(below_p.lcm(&below_q))?.to_biguint()?;
    if (&p - &q).bits() <= p.bits() - 99 || d.bits() <= p.bits() + 1 {
        return None;
    }
    let (d_p, d_q, q_inverse) = (&d % below_p, &d % below_q, (&q).mod_inverse(&p)?.to_biguint()?);
    Some(super::keys::versioned_numbers(&[&p * &q, e, d, p, q, d_p, d_q, q_inverse]))
}
