//! The edits that lead from one release to another.

use std::collections::BTreeMap;
use std::sync::{Arc, OnceLock};

use bytes::Bytes;
use chartproof_gocompat::{Data, Map, Text, yaml};
use foldhash::HashMap;
use similar::DiffOp;

use super::changed_text::ChangedText;
use super::undo::Groundwork;
use crate::Result;
use crate::analysis::causes::focus::Focus;
use crate::analysis::causes::search::MANY;
use crate::analysis::sources::{FilePair, differing_files};
use crate::analysis::{Analysis, Problem, Run};
use crate::base::names::within_own_chart;
use crate::render::Plan;

/// The [`rank`](Sources::rank) of the file that an object comes from.
pub(super) const OWN_FILE: u8 = 1;

/// One difference that can be undone by itself.
pub(super) enum Edit {
    /// The index of a file.
    File(usize),
    /// One key of a values.yaml or Chart.yaml, or with no file one of the user's values.
    Key { file: Option<usize>, path: Vec<Text>, old: Option<Data>, new: Option<Data> },
}

/// One experiment.
#[derive(Clone, Default, PartialEq, Eq, Hash)]
pub(super) struct Change {
    /// The edits to undo.
    pub set: Vec<usize>,
    /// One of them, of which only the hunks from this one on are undone.
    pub from_hunk: Option<(usize, usize)>,
    pub focus: Option<Focus>,
}

pub(super) struct Sources<'a> {
    pub analysis: &'a Analysis<'a>,
    /// The side's sources in the reference's world.
    pub plan: Plan,
    pub files: Vec<FilePair>,
    /// The side's version of each file that is undone key by key, and of the user's values.
    pub trees: BTreeMap<Option<usize>, Map>,
    pub edits: Vec<Edit>,
    /// For each file, the line of each key in it, with the line's number.
    pub key_lines: Vec<OnceLock<KeyLines>>,
    /// For each file, how its text changed.
    texts: Vec<OnceLock<Option<ChangedText>>>,
    /// For each edit of the user's values, which come first, the file or flag that gave the value.
    pub origins: OnceLock<Vec<Option<String>>>,
    pub groundwork: OnceLock<Result<Groundwork>>,
}

pub(super) type KeyLines = (HashMap<Vec<Text>, usize>, Vec<String>);

impl<'a> Sources<'a> {
    pub fn between(analysis: &'a Analysis<'a>, reference: &Run, side: &Plan) -> Self {
        let mut sources = Sources {
            analysis,
            plan: side.clone(),
            files: Vec::new(),
            trees: BTreeMap::new(),
            edits: Vec::new(),
            key_lines: Vec::new(),
            texts: Vec::new(),
            origins: OnceLock::new(),
            groundwork: OnceLock::new(),
        };
        if let Some(old) =
            reference.plan().filter(|old| !Arc::ptr_eq(&old.inputs.prepared, &side.inputs.prepared))
        {
            sources.plan.world = old.world.clone();
            sources.files =
                differing_files(&old.inputs.release.chart, &side.inputs.release.chart, analysis.limits);
            sources.key_lines.resize_with(sources.files.len(), OnceLock::new);
            sources.texts.resize_with(sources.files.len(), OnceLock::new);
            sources.add_keys(None, &old.inputs.given, side.inputs.given.clone());
            (0..sources.files.len()).for_each(|index| sources.add_file(index));
        }
        sources
    }

    fn add_file(&mut self, index: usize) {
        let FilePair { path, old, new } = &self.files[index];
        let read = |bytes: &Option<Bytes>| {
            yaml::read_with(bytes.as_ref()?, &self.analysis.limits.yaml()).ok()?.as_map().cloned()
        };
        let is_data = matches!(within_own_chart(path), "values.yaml" | "Chart.yaml");
        match is_data.then(|| read(old).zip(read(new))).flatten() {
            Some((old, new)) => self.add_keys(Some(index), &old, new),
            None => self.edits.push(Edit::File(index)),
        }
    }

    fn add_keys(&mut self, file: Option<usize>, old: &Map, new: Map) {
        let mut pending = vec![(Vec::new(), Some(Data::from(old.clone())), Some(Data::from(new.clone())))];
        while let Some((path, old, new)) = pending.pop() {
            // The user's values lie over the chart's, so a map that only one side gives is its entries.
            let entries = |data: &Option<Data>| match data {
                None if file.is_none() => Some(Map::new()),
                _ => data.as_ref()?.as_map().cloned(),
            };
            match entries(&old).zip(entries(&new)).filter(|(old, new)| !old.is_empty() || !new.is_empty()) {
                _ if old == new => {}
                Some((old, new)) => {
                    let keys: std::collections::BTreeSet<&Text> =
                        old.iter().chain(new.iter()).map(|(key, _)| key).collect();
                    let below = |key: &Text| {
                        (
                            [&path[..], std::slice::from_ref(key)].concat(),
                            old.get(key).cloned(),
                            new.get(key).cloned(),
                        )
                    };
                    pending.extend(keys.into_iter().rev().map(below));
                }
                None => self.edits.push(Edit::Key { file, path, old, new }),
            }
        }
        self.trees.insert(file, new);
    }

    /// How near an edit is to a problem, from 0, if it is near at all.
    pub fn rank(&self, index: usize, problem: &Problem) -> Option<u8> {
        match &self.edits[index] {
            Edit::File(file) => {
                let path = &*self.files[*file].path;
                let is_own = |template: &&str| template.split_once('/').is_some_and(|(_, rest)| rest == path);
                problem
                    .templates()
                    .iter()
                    .any(is_own)
                    .then_some(OWN_FILE)
                    .or(path.ends_with(".tpl").then_some(3))
            }
            Edit::Key { file, new, .. } => {
                let text = |data: &Option<Data>| {
                    data.as_ref().and_then(Data::scalar_text).filter(|text| !text.is_empty())
                };
                let shows = |value: Text| {
                    problem
                        .differences
                        .iter()
                        .take(MANY)
                        .any(|it| text(&it.actual).is_some_and(|it| it.contains(&*value)))
                };
                text(new).is_some_and(shows).then_some(0).or(file.is_none().then_some(2))
            }
        }
    }

    /// How a file changed, if both sides have it as text.
    pub fn text(&self, index: usize) -> Option<&ChangedText> {
        let Edit::File(file) = self.edits[index] else { return None };
        let FilePair { old, new, .. } = &self.files[file];
        self.texts[file].get_or_init(|| ChangedText::between(old.as_ref()?, new.as_ref()?)).as_ref()
    }

    pub fn hunks(&self, index: usize) -> &[DiffOp] {
        self.text(index).map_or(&[], |text| &text.hunks)
    }
}
