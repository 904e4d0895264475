//! Documents and objects, each a slice of a text. Nothing here knows how that text was made.

mod document;
mod hook;
pub(crate) mod joined;
mod kustomized;
mod object;
mod outline;
mod readings;
pub(crate) mod split;
pub(crate) mod text;

use bytes::Bytes;
use chartproof_gocompat::{Text, yaml};

pub use self::document::Document;
pub(crate) use self::document::{Aside, Fate, Role, unreadable};
pub(crate) use self::hook::{Events, SyncHook};
pub(crate) use self::kustomized::{Kustomized, LOCAL_CONFIG};
pub use self::object::Object;
pub(crate) use self::object::{has_sync_option, sync_options};
pub(crate) use self::outline::{Outlined, SCHEMA_KEY};
pub(crate) use self::readings::Readings;
use crate::base::dialect::Dialect;
use crate::{Limits, Result};

/// Less text than this is checked sooner than a thread starts and ends.
const WORTH_A_THREAD: usize = 64 << 10;

/// The documents of `files` as Helm sorts them, with a warning for each that it leaves out.
pub(crate) fn in_install_order(
    files: &[(Text, Bytes)],
    dialect: &Dialect,
    readings: &Readings,
    limits: &Limits,
) -> Result<(Vec<Document>, Vec<String>)> {
    let mut pieces = Vec::new();
    for (source, printed) in files {
        let ranges = split::documents(printed, dialect.splitting);
        pieces.extend(ranges.into_iter().map(|range| (source.clone(), printed.slice(range))));
    }
    let (mut rendered, mut warnings) = (Vec::new(), Vec::new());
    for ((source, _), read) in pieces.iter().zip(read_heads(&pieces, readings, limits.yaml())?) {
        match read {
            Some(document) => rendered.push(document),
            None => warnings.push(format!("{source}: a hook with an unknown event is left out")),
        }
    }
    rendered.sort_by_cached_key(|document| {
        let rank = dialect.install_order.iter().position(|kind| *kind == document.kind);
        (document.is_hook(), rank.is_none(), rank, rank.is_none().then(|| document.kind.clone()))
    });
    Ok((rendered, warnings))
}

/// Each piece as a document, or the first error. Two cores share a large output.
fn read_heads(
    pieces: &[(Text, Bytes)],
    readings: &Readings,
    options: yaml::Options,
) -> Result<Vec<Option<Document>>> {
    let read = move |pieces: &[(Text, Bytes)]| -> Result<Vec<_>> {
        let read = |(source, bytes): &(Text, Bytes)| {
            let head = readings.heads.get(bytes, || Document::head(source, bytes, &options))?;
            Ok(head.map(|head| Document { source: source.clone(), bytes: bytes.clone(), ..head }))
        };
        pieces.iter().map(read).collect()
    };
    let (half, mut passed) = (pieces.iter().map(|(_, bytes)| bytes.len()).sum::<usize>() / 2, 0);
    // A worker of a pool is one of many renders, which keep the cores busy as it is. A later render of a
    // check has little left to read.
    if half < WORTH_A_THREAD || readings.heads.is_warm() || rayon::current_thread_index().is_some() {
        return read(pieces);
    }
    let middle = pieces.iter().take_while(|(_, bytes)| {
        passed += bytes.len();
        passed - bytes.len() / 2 < half
    });
    let (early, late) = pieces.split_at(middle.count());
    let (early, late) = std::thread::scope(|scope| {
        let thread = std::thread::Builder::new().spawn_scoped(scope, || read(late));
        (read(early), thread.ok().and_then(|thread| thread.join().ok()).unwrap_or_else(|| read(late)))
    });
    Ok(early?.into_iter().chain(late?).collect())
}
