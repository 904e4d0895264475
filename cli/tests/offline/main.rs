//! Tests of the command line that need nothing but Rust.

mod api_server;
mod cluster;
mod comparing;
mod formats;
mod functions;
mod goldens;
mod live;
mod chart_server;
mod credentials;
mod dependency;
mod fetcher;
mod registry;
mod project;
mod render;
mod repository;
mod run;
mod serve;
mod embedding;
