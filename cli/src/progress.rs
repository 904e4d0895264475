//! Progress bars for downloads and long checks, on a terminal only, and a line about a server that is slow.

use std::collections::{BTreeMap, BTreeSet};
use std::io::IsTerminal;
use std::sync::mpsc::{self, RecvTimeoutError};
use std::sync::{LazyLock, Mutex};
use std::time::Duration;

use chartproof::Progress;
use indicatif::{MultiProgress, ProgressBar, ProgressStyle};

use crate::output;

/// How long a log may stay silent.
const PATIENCE: Duration = Duration::from_secs(10);

static SCREEN: LazyLock<Option<MultiProgress>> =
    LazyLock::new(|| std::io::stderr().is_terminal().then(MultiProgress::new));
static BARS: Mutex<BTreeMap<String, ProgressBar>> = Mutex::new(BTreeMap::new());
static WARNED: Mutex<BTreeSet<String>> = Mutex::new(BTreeSet::new());

pub fn show(progress: Progress<'_>) {
    let Ok(mut bars) = BARS.lock() else { return };
    match (progress, &*SCREEN) {
        (Progress::Warning(message), _) => warn(message),
        (Progress::Waiting { server, patience, .. }, _) => {
            warn(&format!("{server} has not answered yet; waiting for up to {} seconds", patience.as_secs()));
        }
        (Progress::Downloading { url, received, total, .. }, Some(screen)) => {
            bars.entry(url.to_owned()).or_insert_with(|| screen.add(bar(url, total))).set_position(received);
        }
        (Progress::Ended { url, .. }, Some(screen)) => {
            if let Some(bar) = bars.remove(url) {
                bar.finish_and_clear();
                screen.remove(&bar);
            }
        }
        _ => {}
    }
}

/// Many releases may share one chart, and so one warning, which is printed once.
fn warn(message: &str) {
    if !WARNED.lock().is_ok_and(|mut warned| warned.insert(message.to_owned())) {
        return;
    }
    match &*SCREEN {
        Some(screen) => screen.suspend(|| output::warn(message)),
        None => output::warn(message),
    }
}

/// Runs `work`, which says how many of how many `things` it has done.
pub fn counting<T>(things: &'static str, work: impl FnOnce(&(dyn Fn(usize, usize) + Sync)) -> T) -> T {
    let style = ProgressStyle::with_template("{bar:24} {pos} of {len} {msg}");
    let bar = ProgressBar::no_length()
        .with_style(style.unwrap_or_else(|_| ProgressStyle::default_bar()))
        .with_message(things);
    let result = work(&|done, all| {
        bar.set_length(all as u64);
        bar.set_position(done as u64);
    });
    bar.finish_and_clear();
    result
}

/// Runs `work`, of which nobody knows how long it takes. A log, which shows no spinner, gets a line if it is slow.
pub fn waiting<T>(doing: &'static str, work: impl FnOnce() -> T) -> T {
    let style = ProgressStyle::with_template("{spinner} {msg}, {elapsed}");
    let spinner = ProgressBar::new_spinner()
        .with_style(style.unwrap_or_else(|_| ProgressStyle::default_spinner()))
        .with_message(doing);
    let (done, ended) = mpsc::channel::<()>();
    let result = std::thread::scope(|scope| {
        match &*SCREEN {
            Some(screen) => screen.add(spinner.clone()).enable_steady_tick(Duration::from_millis(100)),
            None => drop(scope.spawn(move || {
                while ended.recv_timeout(PATIENCE) == Err(RecvTimeoutError::Timeout) {
                    output::print_error_text(&format!("still {doing}\n"));
                }
            })),
        }
        let result = work();
        drop(done);
        result
    });
    spinner.finish_and_clear();
    result
}

fn bar(url: &str, total: Option<u64>) -> ProgressBar {
    let layout = match total {
        Some(_) => "{bar:24} {bytes:>10} of {total_bytes:<10} {wide_msg}",
        None => "{spinner} {bytes:>10} {wide_msg}",
    };
    ProgressBar::with_draw_target(total, indicatif::ProgressDrawTarget::hidden())
        .with_style(ProgressStyle::with_template(layout).unwrap_or_else(|_| ProgressStyle::default_bar()))
        .with_message(output::plain(url).into_owned())
}
