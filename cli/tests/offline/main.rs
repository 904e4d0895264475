//! Tests of the command line that need nothing but Rust.

mod api_server;
mod chart_server;
mod cluster;
mod comparing;
mod credentials;
mod dependency;
mod embedding;
mod fetcher;
mod formats;
mod functions;
mod goldens;
mod live;
#[cfg(unix)]
mod post_renderer;
mod project;
mod registry;
mod render;
mod repository;
mod run;
mod serve;
