//! Tests against real programs. Run them with `source .ci/programs && cargo test --test real`.

#[cfg(unix)]
mod action;
#[cfg(unix)]
mod browser;
mod callers;
#[allow(dead_code, reason = "shared with the offline tests, which use all of it")]
#[path = "../offline/chart_server.rs"]
mod chart_server;
mod cluster;
mod control_plane;
mod drift;
mod fetching;
mod gitops;
mod goldens;
#[allow(dead_code, reason = "shared with the offline tests, which use all of it")]
#[path = "../offline/hazards.rs"]
mod hazards;
mod hooks;
mod manual;
#[cfg(unix)]
mod modes;
mod plans;
mod plugin;
mod policies;
mod ports;
#[cfg(unix)]
mod post_renderer;
mod programs;
mod registry_server;
#[allow(dead_code, reason = "shared with the offline tests, which use all of it")]
#[path = "../offline/gitops/repository.rs"]
mod repository;
#[allow(dead_code, reason = "shared with the offline tests, which use all of it")]
#[path = "../offline/run.rs"]
mod run;
#[cfg(unix)]
mod skipping;
mod upgrades;
mod verdicts;
