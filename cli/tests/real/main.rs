//! Tests against real programs. Run them with `source .ci/programs && cargo test --test real`.

#[cfg(unix)]
mod browser;
mod cluster;
mod control_plane;
mod programs;
#[allow(dead_code, reason = "shared with the offline tests, which use all of it")]
#[path = "../offline/run.rs"]
mod run;
mod verdicts;
