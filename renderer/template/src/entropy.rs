//! Random bytes and the time, real or seeded.

use std::cell::{Cell, RefCell};
use std::time::{Duration, SystemTime};

use foldhash::HashMap;
use rand::SeedableRng;
use rand::rngs::StdRng;
use rand::seq::SliceRandom;
use sha2::{Digest, Sha256};

use crate::Entropy;
use crate::context::Context;
use crate::error::{Fault, Result};
use crate::heap::Value;

/// Seeded clocks show a time in the ten years from this one, 2030-01-01.
const SEEDED_EPOCH: u64 = 1_893_456_000;
const TEN_YEARS: u64 = 10 * 365 * 86_400;

/// What a render has drawn so far.
pub struct Draws<'h> {
    entropy: Entropy,
    output: Cell<&'h str>,
    /// How often the present output template has made each call.
    ordinals: RefCell<HashMap<[u8; 32], u64>>,
}

impl<'h> Draws<'h> {
    pub fn new(entropy: Entropy) -> Self {
        Draws { entropy, output: Cell::new(""), ordinals: RefCell::default() }
    }

    pub fn begin_output(&self, path: &'h str) {
        self.output.set(path);
        self.ordinals.borrow_mut().clear();
    }
}

/// The random bytes of one call.
pub struct Random {
    /// The key of a seeded stream, and the number of its next block.
    seeded: Option<([u8; 32], u64)>,
    /// The first `left` are unused. The system is asked for many at once, since each call is slow.
    block: [u8; 256],
    left: usize,
}

impl Random {
    pub fn fill(&mut self, bytes: &mut [u8]) -> Result<()> {
        if self.seeded.is_none() && bytes.len() >= self.block.len() {
            return fill_from_system(bytes);
        }
        for byte in bytes {
            if self.left == 0 {
                match &mut self.seeded {
                    Some((key, count)) => {
                        let next = Sha256::new_with_prefix(key).chain_update(count.to_le_bytes()).finalize();
                        self.block[..next.len()].copy_from_slice(&next);
                        (self.left, *count) = (next.len(), *count + 1);
                    }
                    None => {
                        fill_from_system(&mut self.block)?;
                        self.left = self.block.len();
                    }
                }
            }
            self.left -= 1;
            *byte = self.block[self.left];
        }
        Ok(())
    }

    /// Puts `items` in an order that is as likely as any other.
    pub fn shuffle<T>(&mut self, items: &mut [T]) -> Result<()> {
        // Golden files may hold what a seed gave, so that must not hang on a crate's version.
        if self.seeded.is_some() {
            return (1..items.len())
                .try_for_each(|last| self.below(last as u64 + 1).map(|at| items.swap(last, at as usize)));
        }
        let mut key = [0; 32];
        self.fill(&mut key)?;
        items.shuffle(&mut StdRng::from_seed(key));
        Ok(())
    }

    /// A number below `bound`, each as likely as any other. `bound` must not be 0.
    pub fn below(&mut self, bound: u64) -> Result<u64> {
        let bits = u64::BITS - (bound - 1).leading_zeros();
        let mask = u64::MAX.checked_shr(u64::BITS - bits).unwrap_or(0);
        loop {
            let mut bytes = [0; 8];
            self.fill(&mut bytes[..bits.div_ceil(8) as usize])?;
            let number = u64::from_le_bytes(bytes) & mask;
            if number < bound {
                return Ok(number);
            }
        }
    }
}

fn fill_from_system(bytes: &mut [u8]) -> Result<()> {
    getrandom::fill(bytes).map_err(|error| Fault::new(format!("the system gave no random bytes: {error}")))
}

impl<'h> Context<'h> {
    /// Whether keys must be stand-ins, and the local time zone UTC.
    pub fn is_seeded(&self) -> bool {
        self.draws.entropy != Entropy::Real
    }

    /// The randomness for one call of `function` with `arguments`. Also call it where a library
    /// draws its own, so that the output is known not to repeat.
    pub fn random(&self, function: &str, arguments: &[Value<'h>]) -> Result<Random> {
        self.note(|effects| effects.uses_entropy = true);
        let mut random = Random { seeded: None, block: [0; 256], left: 0 };
        let Entropy::Seeded(seed) = self.draws.entropy else { return Ok(random) };
        let mut call = Sha256::new_with_prefix(seed.to_le_bytes());
        let mut add = |part: &[u8]| {
            call.update((part.len() as u64).to_le_bytes());
            call.update(part);
        };
        add(self.draws.output.get().as_bytes());
        add(function.as_bytes());
        for &argument in arguments {
            add(self.to_text(argument)?);
        }
        let call: [u8; 32] = call.finalize().into();
        let mut ordinals = self.draws.ordinals.borrow_mut();
        let ordinal = ordinals.entry(call).or_default();
        *ordinal += 1;
        let key = Sha256::new_with_prefix(call).chain_update(ordinal.to_le_bytes()).finalize();
        random.seeded = Some((key.into(), 0));
        Ok(random)
    }

    /// The time. A seeded render sees one time throughout, which differs with the seed in every unit.
    pub fn now(&self) -> SystemTime {
        self.note(|effects| effects.uses_entropy = true);
        let Entropy::Seeded(seed) = self.draws.entropy else { return SystemTime::now() };
        let mixed = seed.wrapping_add(1).wrapping_mul(0x9e37_79b9_7f4a_7c15);
        SystemTime::UNIX_EPOCH
            + Duration::new(SEEDED_EPOCH + (mixed >> 16) % TEN_YEARS, (mixed % 1_000_000_000) as u32)
    }
}
