//! Tests of the command line that need nothing but Rust.

mod render;
mod run;
