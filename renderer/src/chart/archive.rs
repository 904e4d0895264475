//! Unpacks a `.tgz` into one buffer that every file is a slice of, or else into the pool.

use std::borrow::Cow;
use std::io::{Cursor, Read};

use bytes::Bytes;
use chartproof_gocompat::Text;
use chartproof_template::File;
use flate2::{Decompress, FlushDecompress, Status};
use foldhash::{HashSet, HashSetExt};
use tar::EntryType;

use super::{Allowance, chart_file};
use crate::{Error, ErrorKind, Location, Result};

const GZIP_MAGIC: &[u8] = b"\x1f\x8b\x08";
/// No deflate stream expands further than this.
const BEST_RATIO: usize = 1032;
/// The inflater's fast loop needs room for one longest match past the end of its output.
const SLACK: usize = 512;

/// The files of the archive called `name`, each without the first component of its path.
pub(super) fn unpack(packed: &[u8], name: &str, allowance: &mut Allowance<'_>) -> Result<Vec<File>> {
    let tar = Bytes::from(inflate(packed, name, allowance)?);
    let broken = || damaged(name, "what it holds is not a whole tar archive");
    let mut files = Vec::new();
    let mut reader = tar::Archive::new(Cursor::new(&tar[..]));
    for entry in reader.entries_with_seek().map_err(|_| broken())? {
        let mut entry = entry.map_err(|_| broken())?;
        let kind = entry.header().entry_type();
        let path = entry.path_bytes();
        // The oldest tars have no type for a folder, only a final slash.
        let is_old_folder = entry.header().as_old().linkflag == [0] && path.ends_with(b"/");
        if matches!(kind, EntryType::Directory | EntryType::XGlobalHeader) || is_old_folder {
            continue;
        }
        let path = String::from_utf8_lossy(&path);
        let inner =
            inner_path(&path).map_err(|fault| damaged(name, &format!("its entry {path:?} {fault}")))?;
        let inner = Text::from(inner);
        let bytes = match kind {
            // Helm reads a link or a device as an empty file, and never follows it.
            EntryType::Link | EntryType::Symlink | EntryType::Char | EntryType::Block | EntryType::Fifo => {
                Bytes::new()
            }
            EntryType::GNUSparse => {
                allowance.spend_on_entry(entry.size(), name)?;
                let mut contents = Vec::new();
                entry.read_to_end(&mut contents).map_err(|_| broken())?;
                contents.into()
            }
            _ => {
                let start = entry.raw_file_position();
                let end = start.checked_add(entry.size()).filter(|&end| end <= tar.len() as u64);
                let range = start as usize..end.ok_or_else(broken)? as usize;
                allowance
                    .pool
                    .map_or_else(|| tar.slice(range.clone()), |pool| pool.share(&tar[range.clone()]))
            }
        };
        files.push(chart_file(inner, bytes));
    }
    if files.is_empty() {
        return Err(damaged(name, "it holds no files"));
    }
    Ok(without_repeats(files))
}

fn inflate(mut packed: &[u8], name: &str, allowance: &mut Allowance<'_>) -> Result<Vec<u8>> {
    if !packed.starts_with(GZIP_MAGIC) {
        let error = damaged(name, "it is not compressed with gzip");
        let is_yaml = name.ends_with(".yaml") || name.ends_with(".yml");
        return Err(if is_yaml {
            error.with_hint("name the chart's folder, not a file in it")
        } else {
            error
        });
    }
    // gzip ends with the unpacked length. It may lie, so it only sizes the first allocation.
    let stated = packed.last_chunk().map_or(0, |&length| u32::from_le_bytes(length) as usize);
    let most = allowance.left();
    let mut tar = Vec::with_capacity(stated.min(packed.len().saturating_mul(BEST_RATIO)).min(most) + SLACK);
    let mut inflater = Decompress::new_gzip(15);
    loop {
        let before = inflater.total_in();
        let status = inflater
            .decompress_vec(packed, &mut tar, FlushDecompress::None)
            .map_err(|_| damaged(name, "its compressed data is damaged, or fails its checksum"))?;
        packed = &packed[(inflater.total_in() - before) as usize..];
        allowance.limits.check_cancelled()?;
        match status {
            _ if tar.len() > most => return Err(allowance.exceeded(name)),
            // A gzip file may be several in a row. Anything else after the end is padding.
            Status::StreamEnd if packed.starts_with(GZIP_MAGIC) => inflater = Decompress::new_gzip(15),
            Status::StreamEnd => break,
            _ if tar.len() < tar.capacity() => return Err(damaged(name, "it is cut short")),
            _ => tar.reserve_exact(tar.len().min(most - tar.len()) + SLACK),
        }
    }
    allowance.spend(tar.len(), name)?;
    Ok(tar)
}

fn damaged(name: &str, why: &str) -> Error {
    Error::new(ErrorKind::Chart, format!("not a valid chart archive: {why}")).at(Location::file(name))
}

/// An entry's path below the archive's top folder.
fn inner_path(path: &str) -> Result<Cow<'_, str>, &'static str> {
    // Archives made on Windows may separate by backslashes.
    let separator = if path.contains('\\') { '\\' } else { '/' };
    match path.split_once(separator) {
        None | Some(("Chart.yaml", _)) => Err("is not inside a top folder"),
        Some((_, rest)) if separator == '/' => contained(rest),
        Some((_, rest)) => contained(&rest.replace('\\', "/")).map(|clean| clean.into_owned().into()),
    }
}

/// The shortest form of a path that must stay inside the chart, or what is wrong with it.
pub(super) fn contained(path: &str) -> Result<Cow<'_, str>, &'static str> {
    if path.starts_with('/') {
        return Err("has an absolute path");
    }
    let mut clean = Cow::Borrowed(path);
    if path.split('/').any(|part| matches!(part, "" | "." | "..")) {
        let mut parts = Vec::new();
        for part in path.split('/') {
            match part {
                "" | "." => {}
                ".." => drop(parts.pop().ok_or("leads out of the chart")?),
                _ => parts.push(part),
            }
        }
        clean = parts.join("/").into();
    }
    match clean.as_bytes() {
        [] => Err("is not inside a top folder"),
        // Helm refuses any name that starts so, `..data` as well.
        [b'.', b'.', ..] => Err("leads out of the chart"),
        [drive, b':', b'/', ..] if drive.is_ascii_alphabetic() => Err("has an absolute path"),
        _ => Ok(clean),
    }
}

/// Of several files with one name, keeps the last.
pub(super) fn without_repeats(mut files: Vec<File>) -> Vec<File> {
    let mut seen = HashSet::with_capacity(files.len());
    let mut is_last: Vec<bool> = files.iter().rev().map(|file| seen.insert(&*file.name)).collect();
    files.retain(|_| is_last.pop() == Some(true));
    files
}
