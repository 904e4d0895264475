//! The `chartproof` command.

mod args;
mod batch;
mod commands;
mod diagnostic;
mod failure;
#[cfg(unix)]
mod interrupt;
mod output;
mod progress;
mod report;
mod serve;
mod table;

#[global_allocator]
static ALLOCATOR: mimalloc::MiMalloc = mimalloc::MiMalloc;

fn main() -> std::process::ExitCode {
    #[cfg(unix)]
    interrupt::clean_up_on_signal();
    commands::dispatch(std::env::args_os().collect()).into()
}
