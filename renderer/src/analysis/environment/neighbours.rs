//! The units of an environment that a check is not about.

use std::fmt;
use std::sync::Arc;

use super::{Index, Member};

/// All units of one environment as the work tree has them, which the checks of that environment share.
pub(crate) trait Units: Send + Sync {
    /// Renders or reads the units when it is first asked. One that cannot be had has no objects.
    fn index(&self) -> &Index;

    /// The same, in which only the units that may create a [governing](super::kinds::GOVERNING) kind have objects.
    fn governors(&self) -> &Index;

    /// Whether the unit at this place of the index differs from the base, and so has a check of its own.
    fn has_changed(&self, unit: usize) -> bool;
}

#[derive(Clone)]
pub(crate) struct Neighbours {
    pub units: Arc<dyn Units>,
    /// The place of the check's own unit among them, unless it has been removed.
    pub own: Option<usize>,
}

impl Neighbours {
    pub fn index(&self) -> &Index {
        self.units.index()
    }

    pub fn is_other(&self, member: Member<'_>) -> bool {
        Some(member.unit) != self.own
    }
}

impl fmt::Debug for Neighbours {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        f.debug_struct("Neighbours").field("own", &self.own).finish_non_exhaustive()
    }
}
