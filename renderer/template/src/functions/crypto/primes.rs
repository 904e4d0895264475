//! Random primes for RSA keys.
//!
//! Each candidate is drawn afresh from the system, and AWS-LC's Miller-Rabin test decides, with the rounds that it
//! uses for its own keys. Ours is only the trial division before it, which goes further in a fraction of the time.

use std::ptr;

/// Every key's public exponent. It is prime.
pub const EXPONENT: u32 = 65_537;

/// The system gave no random bytes, or the library no answer.
pub struct Failed;

/// Draws and tests candidates of one length.
pub struct Search {
    bytes: usize,
    groups: Vec<Group>,
}

/// Small primes whose product fits in a word, so that one pass over a candidate serves them all.
struct Group {
    product: u64,
    inverse: u64,
    /// The inverse of each prime, and the largest quotient by it that a word has.
    members: Vec<(u64, u64)>,
}

impl Search {
    /// `bytes` is a multiple of 8.
    pub fn new(bytes: usize) -> Self {
        // From here on, a divisor costs more than the tests that it saves.
        let bound = bytes * bytes;
        let (mut is_composite, mut groups) = (vec![false; bound], Vec::<Group>::new());
        for number in (3..bound).step_by(2) {
            if is_composite[number] {
                continue;
            }
            (number..bound).step_by(number).for_each(|multiple| is_composite[multiple] = true);
            let prime = number as u64;
            let member = (inverse(prime), u64::MAX / prime);
            match groups.last_mut().filter(|group| group.product < (1 << 63) / prime) {
                Some(group) => {
                    (group.product, group.inverse) =
                        (group.product * prime, group.inverse.wrapping_mul(member.0));
                    group.members.push(member);
                }
                None => groups.push(Group { product: prime, inverse: member.0, members: vec![member] }),
            }
        }
        Search { bytes, groups }
    }

    /// Tests one candidate that has no small factor, and gives it if it is prime: least significant byte first.
    pub fn attempt(&self) -> Result<Option<Vec<u8>>, Failed> {
        let mut candidate = vec![0; self.bytes];
        loop {
            getrandom::fill(&mut candidate).map_err(|_| Failed)?;
            candidate[0] |= 1;
            // With both top bits set, the product of two has the full length.
            candidate[self.bytes - 1] |= 0xC0;
            if !self.has_small_factor(&candidate) && suits_exponent(&candidate) {
                return Ok(is_prime(&candidate)?.then_some(candidate));
            }
        }
    }

    /// For a number that has none, which is the only kind that gets used, the time does not depend on its value.
    fn has_small_factor(&self, number: &[u8]) -> bool {
        self.groups.iter().any(|group| {
            // Montgomery's reduction. It also divides by a power of two, which takes no odd factor away.
            let rest = number.as_chunks().0.iter().fold(0, |rest: u64, &word| {
                let sum = u128::from(rest) + u128::from(u64::from_le_bytes(word));
                let times = (sum as u64).wrapping_mul(group.inverse).wrapping_neg();
                ((sum + u128::from(times) * u128::from(group.product)) >> 64) as u64
            });
            // Multiplying by the inverse divides a multiple exactly, and throws any other number past the quotients.
            group.members.iter().any(|&(inverse, largest)| rest.wrapping_mul(inverse) <= largest)
        })
    }
}

/// The inverse of `odd` modulo 2^64. Each of Newton's steps doubles the right bits, from three.
fn inverse(odd: u64) -> u64 {
    (0..5).fold(odd, |guess, _| guess.wrapping_mul(2u64.wrapping_sub(odd.wrapping_mul(guess))))
}

/// Whether the exponent does not divide the number below.
fn suits_exponent(number: &[u8]) -> bool {
    number.iter().rev().fold(0, |rest, &byte| (rest << 8 | u32::from(byte)) % EXPONENT) != 1
}

#[allow(unsafe_code)]
fn is_prime(number: &[u8]) -> Result<bool, Failed> {
    /// Asks for as many rounds as leave a random candidate an error below the key's strength.
    const ROUNDS_FOR_GENERATION: i32 = 0;
    aws_lc_rs::init();
    let mut verdict = 0;
    // SAFETY: the slice is read within its length, the big number is checked and freed once, and the library
    // takes null for the context and for the callback.
    let status = unsafe {
        let big = aws_lc_sys::BN_le2bn(number.as_ptr(), number.len(), ptr::null_mut());
        if big.is_null() {
            return Err(Failed);
        }
        let (context, callback) = (ptr::null_mut(), ptr::null_mut());
        let status =
            aws_lc_sys::BN_primality_test(&raw mut verdict, big, ROUNDS_FOR_GENERATION, context, 0, callback);
        aws_lc_sys::BN_free(big);
        status
    };
    if status == 1 { Ok(verdict == 1) } else { Err(Failed) }
}

#[cfg(test)]
mod tests {
    use num_bigint_dig::BigUint;
    use num_bigint_dig::prime::probably_prime;

    use super::*;

    #[test]
    fn trial_division_finds_just_the_factors_below_its_bound() {
        let (search, mut number) = (Search::new(32), BigUint::from(1u8));
        for _ in 0..3000 {
            number = (number * 0xD134_2543_DE82_EF95_u64 + 2u8) % (BigUint::from(1u8) << 256);
            let mut bytes = number.to_bytes_le();
            bytes.resize(32, 0);
            let expected = (3u32..1024).step_by(2).any(|factor| (&number % factor).bits() == 0);
            assert_eq!(search.has_small_factor(&bytes), expected, "{number}");
            assert!(!suits_exponent(&(&number * EXPONENT + 1u8).to_bytes_le()));
        }
    }

    #[test]
    fn another_library_agrees_that_what_is_found_is_prime() {
        let search = Search::new(16);
        let found = std::iter::repeat_with(|| search.attempt().ok().unwrap()).flatten().take(20);
        for prime in found.map(|bytes| BigUint::from_bytes_le(&bytes)) {
            assert!(probably_prime(&prime, 10) && &prime >> 126 == BigUint::from(3u8), "{prime}");
        }
    }
}
