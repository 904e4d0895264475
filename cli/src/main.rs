//! The `chartproof` command.
#![cfg_attr(all(target_os = "linux", target_env = "gnu", not(test)), no_main)]

mod args;
mod batch;
mod commands;
mod failure;
mod memory;
mod output;
mod progress;
mod report;
mod serve;
#[cfg(all(target_os = "linux", target_env = "gnu", not(test)))]
mod start;
#[cfg(static_glibc)]
mod static_lookups;
mod table;

fn run() -> u8 {
    commands::dispatch(std::env::args_os().collect())
}

#[cfg(not(all(target_os = "linux", target_env = "gnu", not(test))))]
fn main() -> std::process::ExitCode {
    run().into()
}
