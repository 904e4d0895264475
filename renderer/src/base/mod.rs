//! What every stage needs: errors, limits, files, and the tables of Helm's releases and of modes.

#[cfg_attr(not(feature = "fetch"), allow(dead_code))]
pub(crate) mod atomic;
mod builtin_apis;
pub(crate) mod dialect;
pub(crate) mod digest;
pub(crate) mod error;
pub(crate) mod fields;
pub(crate) mod gate;
pub(crate) mod input;
pub(crate) mod limits;
pub(crate) mod mode;
pub(crate) mod names;
pub(crate) mod parallel;
pub(crate) mod path_syntax;
pub(crate) mod program;
#[cfg(any(feature = "fetch", feature = "cluster"))]
pub(crate) mod retry;
#[cfg(any(feature = "fetch", feature = "cluster"))]
pub(crate) mod runtime;
pub(crate) mod scratch;
pub(crate) mod shared;
