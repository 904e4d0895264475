//! The `chartproof` command.

mod args;
mod batch;
mod commands;
mod failure;
mod huge_pages;
mod output;
mod progress;
mod report;
mod serve;
mod table;

use std::process::ExitCode;

// The system allocator spends a fifth of a short render on growing its heap a page at a time.
#[global_allocator]
static ALLOCATOR: mimalloc::MiMalloc = mimalloc::MiMalloc;

fn main() -> ExitCode {
    ExitCode::from(commands::dispatch(std::env::args_os().collect()))
}
