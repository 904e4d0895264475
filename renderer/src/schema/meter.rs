//! Counts the work of one check against the limits.

use std::time::Instant;

use chartproof_gocompat::Data;

use crate::{Error, Limit, Limits, Result};

/// The clock and the cancellation are looked at once in this many steps.
const STRIDE: u64 = 1 << 16;

pub(super) struct Meter<'a> {
    limits: &'a Limits,
    deadline: Option<Instant>,
    spent: u64,
    next_look: u64,
}

impl<'a> Meter<'a> {
    pub fn new(limits: &'a Limits) -> Self {
        Meter { limits, deadline: limits.budget().deadline, spent: 0, next_look: 0 }
    }

    pub fn spend(&mut self, steps: usize) -> Result<()> {
        self.spent = self.spent.saturating_add(steps as u64);
        if self.spent < self.next_look { Ok(()) } else { self.look() }
    }

    /// Pays for a keyword whose work grows with its own size, or with the value's.
    pub fn spend_on(&mut self, keyword: &str, rule: &Data, value: &Data) -> Result<()> {
        self.spend(match keyword {
            "enum" | "const" | "required" | "dependentRequired" => weight(rule),
            "uniqueItems" => return self.spend_on_all_of(value),
            "minLength" | "maxLength" => value.as_str().map_or(0, str::len) / 64,
            "multipleOf" => 100,
            _ => 0,
        })
    }

    pub fn spend_on_all_of(&mut self, value: &Data) -> Result<()> {
        self.spend(16 * weight(value))
    }

    #[cold]
    fn look(&mut self) -> Result<()> {
        self.limits.check_cancelled()?;
        let most = self.limits.get(Limit::Steps);
        self.next_look = self.spent.saturating_add(STRIDE).min(most.saturating_add(1));
        let (limit, what) = match self.deadline {
            _ if self.spent > most => (Limit::Steps, "too many steps"),
            Some(end) if Instant::now() > end => (Limit::Seconds, "too long"),
            _ => return Ok(()),
        };
        Err(Error::limit(limit, format!("checking the values against the schema takes {what}")))
    }
}

fn weight(data: &Data) -> usize {
    1 + match data {
        Data::List(items) => items.iter().map(weight).sum(),
        Data::Map(map) => map.iter().map(|(_, value)| weight(value)).sum(),
        Data::Str(text) => text.len() / 64,
        _ => 0,
    }
}
