//! The `chartproof` command.

mod args;
mod batch;
mod commands;
mod diagnostic;
mod failure;
mod output;
mod progress;
mod report;
mod serve;
mod table;

#[global_allocator]
static ALLOCATOR: mimalloc::MiMalloc = mimalloc::MiMalloc;

fn main() -> std::process::ExitCode {
    commands::dispatch(std::env::args_os().collect()).into()
}
