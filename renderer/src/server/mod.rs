//! What an API server does with an object. Nothing here reads a file or a cluster, or knows of charts.

pub(crate) mod apply;
pub(crate) mod defaults;
pub(crate) mod divergence;
mod identity;
pub(crate) mod lists;
pub(crate) mod ownership;
mod secret;

pub(crate) use self::identity::{Key, defined_scope};
pub(crate) use self::secret::{is_secret, stored_value};
