//! Go's formats and grammars, as Helm charts observe them.
//!
//! This crate is internal to `chartproof` and makes no promise of stability.

mod byte_table;
pub mod data;
pub mod encode;
pub mod json;
pub mod path;
pub mod regexp;
pub mod semver;
mod sorted;
pub mod spelling;
mod stack;
mod step;
pub mod strconv;
pub mod time;
pub mod toml;
mod unicode_age;
pub mod url;
pub mod utf8;
pub mod yaml;

#[cfg(test)]
mod properties;

pub use byte_table::ByteTable;
pub use data::{Data, Map, Text};
pub use sorted::Sorted;
pub use step::Step;
