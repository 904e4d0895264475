//! The files in `__snapshot__/`: texts by a test's name, and by a number from 1.

use std::collections::BTreeMap;
use std::path::{Path, PathBuf};

use chartproof_gocompat::yaml::v3::{Content, Resolved, Value};

use super::SnapshotCounts;
use super::document::{self, Field};
use crate::base::atomic::write_file;
use crate::base::input::read_file;
use crate::{Limits, Result};

type Texts = BTreeMap<usize, String>;

/// One file. All suites of a suite file share it, unless they have a `snapshotId`.
pub(super) struct Snapshots {
    path: PathBuf,
    stored: BTreeMap<String, Texts>,
}

/// Takes the snapshots of one test.
pub(super) struct Taker {
    stored: Texts,
    updates: bool,
    pub taken: Taken,
}

/// What the file should hold for one test.
#[derive(Default)]
pub(super) struct Taken {
    texts: Texts,
    counts: SnapshotCounts,
}

impl Taker {
    /// The snapshot's number, and the stored text if that should equal `text` and does not.
    pub fn take(&mut self, text: &str, is_compared: bool) -> (usize, Option<String>) {
        let Taken { texts, counts } = &mut self.taken;
        let number = texts.len() + 1;
        let stored = self.stored.get(&number).map(String::as_str);
        let (count, kept) = match stored {
            Some(stored) if stored == text || !(is_compared || self.updates) => (&mut counts.passed, stored),
            Some(stored) if !self.updates => (&mut counts.failed, stored),
            _ => (&mut counts.written, text),
        };
        *count += 1;
        texts.insert(number, kept.into());
        (number, stored.filter(|stored| *stored != text && !self.updates).map(str::to_owned))
    }
}

impl Snapshots {
    pub fn path(suite_file: &Path, id: &str) -> PathBuf {
        let mut name = suite_file.file_name().unwrap_or_default().to_owned();
        name.push(if id.is_empty() { ".snap".into() } else { format!("_{id}.snap") });
        suite_file.with_file_name("__snapshot__").join(name)
    }

    pub fn read(path: PathBuf, limits: &Limits) -> Result<Snapshots> {
        let mut stored = BTreeMap::new();
        if path.exists() {
            let file = path.display().to_string();
            let root = document::read_saved(&file, &read_file(&path, limits)?, limits)?;
            let root = Field { file: &file, key: "snapshots", node: &root };
            for test in root.entries()? {
                let mut texts = Texts::new();
                for text in test.entries()? {
                    let number =
                        text.key.parse().map_err(|_| text.error("a snapshot's key must be a number"))?;
                    texts.insert(number, text.text()?);
                }
                stored.insert(test.key.to_owned(), texts);
            }
        }
        Ok(Snapshots { path, stored })
    }

    /// The names of the tests that it has snapshots of.
    pub fn tests(&self) -> impl Iterator<Item = &str> {
        self.stored.keys().map(String::as_str)
    }

    pub fn taker(&self, test: &str, updates: bool) -> Taker {
        Taker { stored: self.stored.get(test).cloned().unwrap_or_default(), updates, taken: Taken::default() }
    }

    /// Writes the file if a snapshot is new or updated. `tests` are all that use it, each with whether it
    /// passed: one that did not, or did not run, may have missed some of its snapshots, and keeps them.
    pub fn store(&self, tests: Vec<(&str, Taken, bool)>, updates: bool) -> Result<SnapshotCounts> {
        let mut current = BTreeMap::<&str, Texts>::new();
        let mut counts = SnapshotCounts::default();
        for (name, taken, has_passed) in tests {
            let texts = current.entry(name).or_default();
            for (number, text) in self.stored.get(name).filter(|_| !has_passed).into_iter().flatten() {
                texts.entry(*number).or_insert_with(|| text.clone());
            }
            texts.extend(taken.texts);
            counts += taken.counts;
        }
        current.retain(|_, texts| !texts.is_empty());
        let is_gone = |name: &str, number| !current.get(name).is_some_and(|texts| texts.contains_key(number));
        let gone =
            self.stored.iter().map(|(name, texts)| texts.keys().filter(|it| is_gone(name, *it)).count());
        let gone: usize = gone.sum();
        if counts.written > 0 || (updates && gone > 0) {
            write_file(&self.path, text(&current).as_bytes())?;
            return Ok(SnapshotCounts { removed: gone, ..counts });
        }
        Ok(SnapshotCounts { obsolete: gone, ..counts })
    }
}

fn text(tests: &BTreeMap<&str, Texts>) -> String {
    let number =
        |number: usize| Value::of(Content::Scalar(number.to_string().into(), Resolved::Int(number as i128)));
    let numbered =
        |texts: &Texts| texts.iter().map(|(key, text)| (number(*key), Value::string(text))).collect();
    let entries =
        tests.iter().map(|(name, texts)| (Value::string(name), Value::of(Content::Map(numbered(texts)))));
    Value::of(Content::Map(entries.collect())).to_yaml()
}
