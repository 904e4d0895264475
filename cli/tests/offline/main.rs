//! Tests of the command line that need nothing but Rust.

mod api_server;
#[cfg(unix)]
mod capped;
mod chart_server;
mod cluster;
mod comparing;
mod credentials;
mod dependency;
mod drift;
mod embedding;
mod fetcher;
mod formats;
mod functions;
mod gitops;
mod goldens;
mod hazards;
#[cfg(unix)]
mod limits;
mod live;
mod modes;
#[cfg(unix)]
mod post_renderer;
mod project;
#[cfg(unix)]
mod reach;
mod registry;
mod render;
mod repository;
mod reviewing;
mod run;
mod saved;
mod serve;
mod unittest;
mod verdicts;
