//! One file or folder for each question that a user asks.

mod compare;
pub(crate) mod diff;
pub(crate) mod drift;
mod explore;
pub(crate) mod golden;
mod losses;
mod subject;
mod sweep;
pub mod unittest;
pub(crate) mod unknown;
mod validate;
pub(crate) mod values;

pub use self::subject::Subject;
