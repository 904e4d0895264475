//! Working on many releases at once, with results in a stable order and bounded memory.

use std::collections::BTreeMap;
use std::num::NonZeroUsize;
use std::sync::{Condvar, Mutex, PoisonError};

use chartproof::internal::EntryMethods;
use chartproof::project::{Checked, Entry};
use chartproof::report::{Report, Suite};
use indicatif::{ProgressBar, ProgressStyle};

use crate::args::project::ProjectArgs;
use crate::failure::{Failure, Result};
use crate::output;
use crate::report::Folders;

/// How far each worker may run ahead of a slow release, whose result the others must wait behind.
const LEAD: usize = 48;

/// How soon free memory goes back to the system. At once would stall the other cores for each large block.
const PURGE_DELAY_MILLISECONDS: std::ffi::c_long = 10;

struct Queue<T, F> {
    started: usize,
    delivered: usize,
    waiting: BTreeMap<usize, T>,
    /// Taken by the one worker that is delivering.
    deliver: Option<F>,
    failure: Option<Failure>,
}

/// Runs `work` on every entry, and hands each result to `deliver` in the entries' order.
pub fn run<T: Send>(
    entries: &[Entry],
    jobs: Option<NonZeroUsize>,
    work: impl Fn(&Entry) -> T + Sync,
    mut deliver: impl FnMut(&Entry, T) -> Result<()> + Send,
) -> Result<()> {
    // Hundreds of outputs of every size come and go. Kept for reuse, their pages add a sixth to the peak.
    mimalloc::option_set(mimalloc::sys::mi_option_purge_delay, PURGE_DELAY_MILLISECONDS);
    let pool = rayon::ThreadPoolBuilder::new()
        .num_threads(jobs.map_or(0, |jobs| jobs.get().min(entries.len())))
        .build();
    let pool = pool.map_err(|cause| Failure::new(format!("cannot start the workers: {cause}")))?;
    let style = ProgressStyle::with_template("{wide_bar} {pos}/{len} releases")
        .unwrap_or(ProgressStyle::default_bar());
    let bar = ProgressBar::new(entries.len() as u64).with_style(style);
    let deliver = Some(|entry, result| bar.suspend(|| deliver(entry, result)));
    let queue =
        Mutex::new(Queue { started: 0, delivered: 0, waiting: BTreeMap::new(), deliver, failure: None });
    let lock = || queue.lock().unwrap_or_else(PoisonError::into_inner);
    let moved = Condvar::new();
    pool.broadcast(|worker| {
        loop {
            let is_far_ahead = |queue: &mut Queue<_, _>| {
                queue.failure.is_none() && queue.started >= queue.delivered + LEAD * worker.num_threads()
            };
            let mut state = moved.wait_while(lock(), is_far_ahead).unwrap_or_else(PoisonError::into_inner);
            let index = state.started;
            let Some(entry) = entries.get(index).filter(|_| state.failure.is_none()) else { return };
            state.started += 1;
            drop(state);
            let result = work(entry);
            bar.inc(1);

            state = lock();
            state.waiting.insert(index, result);
            let Some(mut deliver) = state.deliver.take() else { continue };
            while let (next, None) = (state.delivered, &state.failure)
                && let Some(result) = state.waiting.remove(&next)
            {
                drop(state);
                let failure = deliver(&entries[next], result).err();
                state = lock();
                (state.delivered, state.failure) = (next + 1, failure);
                moved.notify_all();
            }
            state.deliver = Some(deliver);
        }
    });
    bar.finish_and_clear();
    lock().failure.take().map_or(Ok(()), Err)
}

/// Runs a check on every entry. One that fails is a part of the suite, and stops no other.
pub fn check(
    entries: &[Entry],
    args: &ProjectArgs,
    check: impl Fn(&Entry) -> chartproof::Result<Checked> + Sync,
) -> Result<Suite> {
    let mut suite = Suite::new();
    run(entries, args.jobs, check, |entry, outcome| {
        if let (true, Ok(checked)) = (args.verbose, &outcome) {
            let how = checked
                .reason
                .as_ref()
                .map_or("reused the stored result".to_owned(), |why| format!("ran: {why}"));
            output::print_error_text(&output::plain(&format!("{entry}: {how}\n")));
        }
        suite.checks.push(entry.check(outcome.map(|checked| checked.report)));
        Ok(())
    })?;
    Ok(suite)
}

/// The same for a check whose results are never stored.
pub fn report(
    entries: &[Entry],
    args: &ProjectArgs,
    check: impl Fn(&Entry) -> chartproof::Result<Report> + Sync,
) -> Result<Suite> {
    let mut suite = Suite::new();
    run(entries, args.jobs, check, |entry, outcome| {
        suite.checks.push(entry.check(outcome));
        Ok(())
    })?;
    Ok(suite)
}

/// Where the files of each entry's charts are, for a report that points at them.
pub fn folders(entries: &[Entry]) -> Vec<Folders> {
    entries.iter().map(|entry| Folders::new(entry.local_paths())).collect()
}
