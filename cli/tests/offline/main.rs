//! Tests of the command line that need nothing but Rust.

mod api_server;
mod cluster;
mod comparing;
mod formats;
mod functions;
mod live;
mod chart_server;
mod credentials;
mod dependency;
mod fetcher;
mod registry;
mod render;
mod repository;
mod run;
