//! Tests of the command line that need nothing but Rust.

mod api_server;
mod cluster;
mod live;
mod comparing;
mod formats;
mod render;
mod run;
