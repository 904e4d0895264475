//! Running git, kustomize and helmfile.

use std::path::PathBuf;
use std::process::Command;
use std::time::Duration;

use rayon::prelude::*;

use crate::base::program::{self, Finished, Terms};
use crate::{Error, ErrorKind, Limit, Limits, Result};

const MOST_QUOTED_CHARS: usize = 700;

/// Where the program is on the `PATH`.
pub(super) fn find(name: &str) -> Option<PathBuf> {
    let folders = std::env::var_os("PATH")?;
    let file = format!("{name}{}", std::env::consts::EXE_SUFFIX);
    let found = std::env::split_paths(&folders).map(|folder| folder.join(&file)).find(|path| path.is_file());
    std::path::absolute(found?).ok()
}

/// What the command prints. If it fails, the error has its last words, as `quote` leaves each line.
pub(super) fn output(
    command: &mut Command,
    name: &str,
    quote: fn(&str) -> &str,
    limits: &Limits,
) -> Result<Vec<u8>> {
    let most_bytes = limits.get(Limit::InputBytes);
    let timeout = Duration::from_secs(limits.get(Limit::Seconds));
    let terms = Terms { most_bytes, timeout, limits, kind: ErrorKind::Input };
    let Finished { status, output, errors } = program::run(command, name, "", terms)?;
    if output.len() as u64 > most_bytes {
        return Err(Error::limit(Limit::InputBytes, format!("{name} printed over {most_bytes} bytes")));
    }
    if status.success() {
        return Ok(output);
    }
    let errors = String::from_utf8_lossy(&errors);
    let lines: Vec<_> =
        errors.lines().map(|line| quote(line).trim()).filter(|line| !line.is_empty()).collect();
    let said = if lines.is_empty() { status.to_string() } else { lines.join(" ") };
    // These programs wrap one error in the next, and the cause comes last.
    let said = match said.char_indices().nth_back(MOST_QUOTED_CHARS) {
        Some((start, _)) => format!("…{}", &said[start..]),
        None => said,
    };
    Err(Error::input(format!("{name} failed: {said}")))
}

/// `work` for each item, on threads of its own: they wait for programs and servers, and the caller may hold a
/// lock that other work of its pool would ask for.
pub(super) fn each<T: Sync, U: Send>(items: &[T], work: impl Fn(&T) -> U + Sync) -> Vec<U> {
    let threads = std::thread::available_parallelism().map_or(1, usize::from).min(items.len());
    let pool = (threads > 1).then(|| rayon::ThreadPoolBuilder::new().num_threads(threads).build().ok());
    let Some(pool) = pool.flatten() else { return items.iter().map(work).collect() };
    let run = || pool.install(|| items.par_iter().map(&work).collect());
    std::thread::scope(|scope| scope.spawn(run).join())
        .unwrap_or_else(|panic| std::panic::resume_unwind(panic))
}
