//! The `chartproof` command.

mod args;
mod batch;
mod commands;
mod failure;
mod memory;
mod output;
mod progress;
mod report;
mod serve;
mod table;

fn main() -> std::process::ExitCode {
    commands::dispatch(std::env::args_os().collect()).into()
}
