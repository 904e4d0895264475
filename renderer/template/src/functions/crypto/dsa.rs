//! New DSA keys, each with a group of its own. `aws-lc-rs` offers none.

use num_bigint_dig::BigUint;
use num_bigint_dig::prime::probably_prime;

use super::SLOW_WORK;
use crate::context::Context;
use crate::entropy::Random;
use crate::error::Result;

/// Rounds of Miller-Rabin, beside a Lucas test: what FIPS 186-4 asks for 2,048 and 256 bits.
const ROUNDS_FOR_P: usize = 3;
const ROUNDS_FOR_Q: usize = 27;

/// A key with a modulus and a subgroup of these sizes in bytes, in OpenSSL's DER form.
pub fn generate(
    cx: &Context<'_>,
    random: &mut Random,
    modulus_len: usize,
    order_len: usize,
) -> Result<Vec<u8>> {
    let one = BigUint::from(1u8);
    let q = loop {
        let candidate = draw(random, order_len)? | &one | &one << (8 * order_len - 1);
        if probably_prime(&candidate, ROUNDS_FOR_Q) {
            break candidate;
        }
    };
    let small_primes: Vec<u32> =
        (3u32..1 << 14).step_by(2).filter(|&n| (3..=n.isqrt()).all(|factor| n % factor != 0)).collect();
    let p = loop {
        cx.spend(SLOW_WORK / 100)?;
        let start = draw(random, modulus_len)? | &one << (8 * modulus_len - 1);
        let candidate = &start - &start % (&q << 1) + &one;
        if candidate.bits() == 8 * modulus_len
            && small_primes.iter().all(|&prime| (&candidate % prime).bits() != 0)
            && probably_prime(&candidate, ROUNDS_FOR_P)
        {
            break candidate;
        }
    };
    let cofactor = (&p - &one) / &q;
    let g = (2u32..)
        .map(|base| BigUint::from(base).modpow(&cofactor, &p))
        .find(|g| *g != one)
        .unwrap_or_default();
    // Eight bytes more than needed make the bias of the remainder negligible.
    let x = draw(random, order_len + 8)? % (&q - &one) + &one;
    let y = g.modpow(&x, &p);
    Ok(super::keys::versioned_numbers(&[p, q, g, y, x]))
}

fn draw(random: &mut Random, len: usize) -> Result<BigUint> {
    let mut bytes = vec![0; len];
    random.fill(&mut bytes)?;
    Ok(BigUint::from_bytes_be(&bytes))
}
