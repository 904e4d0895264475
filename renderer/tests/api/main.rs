//! The public API, as a host uses it.

mod compare;
mod layout;
