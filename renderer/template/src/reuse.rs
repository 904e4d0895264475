//! Taking what a template printed from an earlier render of the same chart and values.
//!
//! Templates run in one order, and can reach each other only by changing a map or a list that was there before they
//! began. So one that changes none prints the same again, as long as those before it changed the same, and all that
//! it asks is answered alike.

use std::ops::{BitOr, Range};

use bytes::Bytes;

use crate::FactRead;

/// What a template's output hangs on beside the facts that it read, and what it did beside printing.
#[derive(Clone, Copy, Debug, Default, PartialEq, Eq)]
pub struct Effects {
    /// It asked for something random, or for the time.
    pub uses_entropy: bool,
    /// It called `lookup`, or resolved a host name.
    pub uses_lookup: bool,
    /// Another release of the same major Helm may print something else. Only a traced render knows.
    pub uses_minor: bool,
    /// It copied or changed `.Release`, after which a read of the history may go unnoticed. Only a traced render knows.
    pub uses_history: bool,
    /// It changed something that later templates can see.
    pub changes_shared: bool,
}

impl BitOr for Effects {
    type Output = Effects;

    fn bitor(self, other: Effects) -> Effects {
        Effects {
            uses_entropy: self.uses_entropy | other.uses_entropy,
            uses_lookup: self.uses_lookup | other.uses_lookup,
            uses_minor: self.uses_minor | other.uses_minor,
            uses_history: self.uses_history | other.uses_history,
            changes_shared: self.changes_shared | other.changes_shared,
        }
    }
}

/// One template's share of a [`Trace`](crate::Trace).
#[derive(Clone, Debug)]
pub struct Part {
    /// Its reads among the trace's.
    pub facts: Range<usize>,
    /// What else it did.
    pub effects: Effects,
}

/// What a template did in an earlier render.
pub struct Recalled<'a> {
    /// What it printed.
    pub text: &'a Bytes,
    /// What it read.
    pub facts: &'a [FactRead],
    /// What else it did.
    pub effects: Effects,
}

/// Earlier renders. It is asked about each template in turn, by its position in [`Output::files`](crate::Output).
pub trait Earlier {
    /// What the template would do now, if that is known and it need not run.
    fn recall(&mut self, position: usize) -> Option<Recalled<'_>>;
    /// The template ran, or was recalled, and did this.
    fn passed(&mut self, position: usize, effects: Effects);
}
