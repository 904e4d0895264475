//! Causes among the files and values in which two releases differ.

use std::cell::OnceCell;
use std::collections::BTreeMap;
use std::sync::Arc;

use bytes::Bytes;
use chartproof_gocompat::yaml::{self, Node};
use chartproof_gocompat::{Data, Map, Step, Text};
use foldhash::HashMap;
use similar::DiffOp;

use super::focus::Focus;
use super::search::{MANY, halves, named_by, smallest_set};
use super::seen;
use super::trials::Trials;
use crate::analysis::sources::{FilePair, differing_files};
use crate::analysis::{Analysis, Outcome, Problem, Run};
use crate::base::names::{path_text, within_own_chart};
use crate::manifest::Role;
use crate::render::Plan;
use crate::report::{Cause, CauseKind, FieldValue};
use crate::server::lists::edits;
use crate::values::Origin;
use crate::{Location, Result};

const ALLOWANCE: usize = 2000;

/// How many of those one finding may take.
const ALLOWANCE_OF_ONE: usize = 120;

/// The [`rank`](Sources::rank) of the file that an object comes from.
const OWN_FILE: u8 = 1;

/// The longest value that a cause quotes.
const LONGEST_SHOWN: usize = 80;

/// One difference that can be undone by itself.
enum Edit {
    /// The index of a file.
    File(usize),
    /// One key of a values.yaml or Chart.yaml, or with no file one of the user's values.
    Key { file: Option<usize>, path: Vec<Text>, old: Option<Data>, new: Option<Data> },
}

/// One experiment.
#[derive(Clone, Default, PartialEq, Eq, Hash)]
struct Change {
    /// The edits to undo.
    set: Vec<usize>,
    /// One of them, of which only the hunks from this one on are undone.
    from_hunk: Option<(usize, usize)>,
    focus: Option<Focus>,
}

pub(super) struct Edits<'a> {
    sources: Sources<'a>,
    trials: Trials<Change>,
}

struct Sources<'a> {
    analysis: &'a Analysis<'a>,
    /// The side's sources in the reference's world.
    plan: Plan,
    files: Vec<FilePair>,
    /// The side's version of each file that is undone key by key, and of the user's values.
    trees: BTreeMap<Option<usize>, Map>,
    edits: Vec<Edit>,
    /// For each file, the line of each key in it, with the line's number.
    key_lines: Vec<OnceCell<KeyLines>>,
    /// For each edit of the user's values, which come first, the file or flag that gave the value.
    origins: OnceCell<Vec<Option<String>>>,
}

type KeyLines = (HashMap<Vec<Text>, usize>, Vec<String>);

impl<'a> Edits<'a> {
    pub fn between(analysis: &'a Analysis<'a>, reference: &Run, side: &Plan) -> Self {
        let mut sources = Sources {
            analysis,
            plan: side.clone(),
            files: Vec::new(),
            trees: BTreeMap::new(),
            edits: Vec::new(),
            key_lines: Vec::new(),
            origins: OnceCell::new(),
        };
        if let Some(old) =
            reference.plan.as_ref().filter(|old| !Arc::ptr_eq(&old.inputs.prepared, &side.inputs.prepared))
        {
            sources.plan.world = old.world.clone();
            sources.files =
                differing_files(&old.inputs.release.chart, &side.inputs.release.chart, analysis.limits);
            sources.key_lines.resize_with(sources.files.len(), OnceCell::new);
            sources.add_keys(None, &old.inputs.given, side.inputs.given.clone());
            (0..sources.files.len()).for_each(|index| sources.add_file(index));
        }
        Edits { sources, trials: Trials::new(ALLOWANCE) }
    }

    pub fn is_empty(&self) -> bool {
        self.sources.edits.is_empty()
    }

    pub fn undo(&self, set: &[usize]) -> Result<Plan> {
        self.sources.undo(&Change { set: set.to_vec(), ..Change::default() })
    }

    /// Blames the file of an object of `crds/`, and says whether it is one. Nothing else goes into such
    /// an object, so there is nothing to try.
    pub fn explain_crd(&self, problem: &mut Problem) -> bool {
        let sources = &self.sources;
        let is_static = problem.expected.iter().chain(&problem.actual).all(|entry| entry.role == Role::Crd);
        let own = (0..if is_static { sources.edits.len() } else { 0 })
            .find(|&index| sources.rank(index, problem) == Some(OWN_FILE));
        let Some((index, [old, new])) =
            own.filter(|_| problem.subject().is_some()).map(|it| (it, sources.lines(it).unwrap_or_default()))
        else {
            return false;
        };
        let is_content =
            |line: &&str| !matches!(line.trim().bytes().next(), None | Some(b'#')) && line.trim() != "---";
        let hunks = sources.hunks(index);
        let hunk =
            hunks.iter().find(|it| old[it.old_range()].iter().chain(&new[it.new_range()]).any(is_content));
        sources.blame(problem, index, hunk, true);
        true
    }

    /// Where many values changed, the edits behind each problem whose every field hangs on just one of them. A few
    /// experiments name them all.
    pub fn name_values(&self, problems: &[&mut Problem]) -> Vec<Option<Vec<usize>>> {
        let sources = &self.sources;
        let keys: Vec<usize> = (0..sources.edits.len())
            .filter(|&index| matches!(sources.edits[index], Edit::Key { .. }))
            .collect();
        let fields: usize = problems.iter().map(|problem| problem.differences.len().max(1)).sum();
        if keys.len().min(fields) < MANY {
            return vec![None; problems.len()];
        }
        // By problem, half and field.
        let mut gone: Vec<Vec<Vec<bool>>> = vec![Vec::new(); problems.len()];
        for half in halves(keys.len()).into_iter().flatten() {
            let outcome = sources
                .run(&Change { set: half.into_iter().map(|at| keys[at]).collect(), ..Change::default() });
            gone.iter_mut().zip(problems).for_each(|(gone, problem)| gone.push(problem.parts_gone(&outcome)));
        }
        let named = |gone: &Vec<Vec<bool>>| {
            let of_field =
                |field| named_by(gone.chunks(2).map(|pair| [pair[0][field], pair[1][field]]), keys.len());
            let set: Option<std::collections::BTreeSet<_>> = (0..gone[0].len()).map(of_field).collect();
            set.map(|set| set.into_iter().map(|at| keys[at]).collect())
        };
        gone.iter().map(named).collect()
    }

    /// Gives `problem` its causes, which may be `named` already, and returns them if they are confirmed.
    pub fn explain(&mut self, problem: &mut Problem, named: Option<Vec<usize>>) -> Option<Vec<usize>> {
        if let Some(set) = named {
            set.iter().for_each(|&index| self.sources.blame(problem, index, None, true));
            return Some(set);
        }
        let focus = Focus::on(problem);
        let found =
            focus.and_then(|focus| self.search(problem, Some(focus))).or_else(|| self.search(problem, None));
        let Edits { sources, trials } = self;
        let Some(change) = found else {
            if let Some(own) =
                (0..sources.edits.len()).find(|&index| sources.rank(index, problem) == Some(OWN_FILE))
            {
                sources.blame(problem, own, sources.hunks(own).first(), false);
            }
            return None;
        };
        for &index in &change.set {
            // The last hunk from which on undoing is enough is one that is needed.
            let hunks = sources.hunks(index);
            let later: Vec<usize> = (1..hunks.len()).collect();
            let needed = later.partition_point(|&hunk| {
                let change = Change { from_hunk: Some((index, hunk)), ..change.clone() };
                trials.cures(problem, change, |change| sources.run(change)) == Some(true)
            });
            sources.blame(problem, index, hunks.get(needed), true);
        }
        Some(change.set)
    }

    fn search(&mut self, problem: &Problem, focus: Option<Focus>) -> Option<Change> {
        let Edits { sources, trials } = self;
        let change = |mut set: Vec<usize>| {
            set.sort_unstable();
            Change { set, from_hunk: None, focus: focus.clone() }
        };
        if focus.is_some()
            && !Focus::is_faithful(problem, &trials.outcome(change(Vec::new()), |it| sources.run(it))?)
        {
            return None;
        }
        let matters = |index: &usize| match (&sources.edits[*index], &focus) {
            (Edit::File(file), Some(focus)) => focus.may_read(&sources.files[*file]),
            _ => true,
        };
        let mut suspects: Vec<(Option<u8>, usize)> = (0..sources.edits.len())
            .filter(matters)
            .map(|index| (sources.rank(index, problem), index))
            .collect();
        suspects.sort_unstable_by_key(|&(rank, index)| (rank.is_none(), rank, index));
        let likely: Vec<usize> = (0..suspects.partition_point(|(rank, _)| rank.is_some())).collect();
        let edits = |set: &[usize]| change(set.iter().map(|&place| suspects[place].1).collect());
        let mut left = ALLOWANCE_OF_ONE;
        let mut test = |set: &[usize]| {
            left = left.checked_sub(1)?;
            trials.cures(problem, edits(set), |change| sources.run(change))
        };
        smallest_set(&[], &likely, suspects.len(), &mut test).map(|set| edits(&set))
    }
}

impl Sources<'_> {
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
    fn rank(&self, index: usize, problem: &Problem) -> Option<u8> {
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

    fn run(&self, change: &Change) -> Outcome {
        self.analysis.render(&self.undo(change)?)
    }

    fn undo(&self, Change { set, from_hunk, focus }: &Change) -> Result<Plan> {
        let (mut files, mut trees) = (Vec::new(), BTreeMap::new());
        for &index in set {
            match &self.edits[index] {
                Edit::File(file) => {
                    let pair = &self.files[*file];
                    let hunk = from_hunk
                        .filter(|(edit, _)| *edit == index)
                        .map(|(_, hunk)| self.undone_from(index, hunk));
                    files.push((pair.path.to_string(), hunk.unwrap_or_else(|| pair.old.clone())));
                }
                Edit::Key { file, path, old, .. } => {
                    put(trees.entry(*file).or_insert_with(|| self.trees[file].clone()), path, old.clone())
                }
            }
        }
        let values = trees.remove(&None).or_else(|| self.trees.get(&None).cloned());
        for (file, tree) in trees.into_iter().filter_map(|(file, tree)| Some((&self.files[file?], tree))) {
            files.push((file.path.to_string(), Some(yaml::write(&tree.into()).into())));
        }
        let mut plan = self
            .plan
            .with_sources(self.plan.inputs.release.chart.with_files(files, self.analysis.limits)?, values)?;
        focus.iter().for_each(|focus| focus.narrow(&mut plan));
        Ok(plan)
    }

    /// The old and the new lines of a changed text file, with their ends.
    fn lines(&self, index: usize) -> Option<[Vec<&str>; 2]> {
        let Edit::File(file) = self.edits[index] else { return None };
        let FilePair { old, new, .. } = &self.files[file];
        let [old, new] = [old, new].map(|bytes| std::str::from_utf8(bytes.as_ref()?).ok());
        Some([old?, new?].map(|text| text.split_inclusive('\n').collect()))
    }

    fn hunks(&self, index: usize) -> Vec<DiffOp> {
        let all = self.lines(index).map(|[old, new]| edits(&old, &new)).unwrap_or_default();
        all.into_iter().filter(|edit| !matches!(edit, DiffOp::Equal { .. })).collect()
    }

    /// The new text up to a hunk, and the old text from there on.
    fn undone_from(&self, index: usize, hunk: usize) -> Option<Bytes> {
        let ([old, new], hunk) = (self.lines(index)?, *self.hunks(index).get(hunk)?);
        Some([&new[..hunk.new_range().start], &old[hunk.old_range().start..]].concat().concat().into())
    }

    fn blame(&self, problem: &mut Problem, index: usize, hunk: Option<&DiffOp>, confirmed: bool) {
        let release = &self.plan.inputs.release;
        let full = |file: usize| format!("{}/{}", release.chart.name(), self.files[file].path);
        let (kind, fact, location, saw) = match &self.edits[index] {
            Edit::File(file) => {
                let FilePair { path, old, new } = &self.files[*file];
                let mut location = Location::file(full(*file));
                let mut saw =
                    [old, new].map(|bytes| if bytes.is_some() { "present" } else { "absent" }.to_owned());
                if let Some(([_, lines], hunk)) = self.lines(index).zip(hunk) {
                    let line = hunk.new_range().start.min(lines.len().saturating_sub(1));
                    (location.line, location.source_line) =
                        (Some(line + 1), lines.get(line).map(|it| it.trim_end().into()));
                    saw = match hunk {
                        DiffOp::Insert { .. } => ["absent", "added"],
                        DiffOp::Delete { .. } => ["more text before this", "removed"],
                        _ => ["other text", "this text"],
                    }
                    .map(str::to_owned);
                }
                (CauseKind::File, format!("file {path}"), location, saw)
            }
            Edit::Key { file, path, old, new } => {
                let steps: Vec<Step> = path.iter().cloned().map(Step::Key).collect();
                let (what, location) = match *file {
                    Some(file) if self.files[file].path.ends_with("Chart.yaml") => {
                        ("Chart.yaml", self.key_in(file, full(file), path))
                    }
                    Some(file) => ("default value", self.key_in(file, full(file), path)),
                    None => {
                        let whole = || Location::file(self.origin(problem, index).unwrap_or("values"));
                        ("value", self.line_of(problem, index, &steps).unwrap_or_else(whole))
                    }
                };
                problem.shown_values.extend([old, new].into_iter().flatten().cloned());
                (CauseKind::Value, format!("{what} {}", path_text(&steps)), location, [old, new].map(quote))
            }
        };
        let seen = seen([&problem.reference, &problem.side], saw);
        problem.finding.causes.push(Cause { kind, fact, location, seen, via: Vec::new(), confirmed });
    }

    /// The line that sets one of the user's values. Each costs a merge, so only the first edits get one.
    fn line_of(&self, problem: &Problem, index: usize, path: &[Step]) -> Option<Location> {
        const MOST_LOCATED: usize = 64;
        let plans = [&problem.side, &problem.reference].into_iter().filter_map(|run| run.plan.as_ref());
        let mut places = plans.filter(|_| index < MOST_LOCATED).filter_map(|Plan { inputs, .. }| {
            inputs.release.values.location(path, inputs.dialect, self.analysis.limits)
        });
        places.next().filter(|at| at.line.is_some())
    }

    /// What gave one of the user's values: on the side, or else in the reference.
    fn origin(&self, problem: &Problem, index: usize) -> Option<&str> {
        let find = || {
            let paths = self.edits.iter().map_while(|edit| match edit {
                Edit::Key { file: None, path, .. } => Some(path.iter().cloned().map(Step::Key).collect()),
                _ => None,
            });
            let paths: Vec<Vec<Step>> = paths.collect();
            let [own, other] = [&problem.side, &problem.reference].map(|run| {
                let inputs = &run.plan.as_ref()?.inputs;
                inputs.release.values.origins(&paths, inputs.dialect, self.analysis.limits).ok()
            });
            let label = |all: &Option<Vec<Option<Origin>>>, at: usize| {
                Some(all.as_ref()?[at].as_ref()?.label.clone())
            };
            (0..paths.len()).map(|at| label(&own, at).or_else(|| label(&other, at))).collect()
        };
        self.origins.get_or_init(find).get(index)?.as_deref()
    }

    /// The line of a key in the side's file, or of the nearest key above it that is there.
    fn key_in(&self, file: usize, name: String, path: &[Text]) -> Location {
        let (keys, lines) = self.key_lines[file].get_or_init(|| {
            let bytes = self.files[file].new.as_deref().unwrap_or_default();
            let (root, mut keys) = (Node::read(bytes, &self.analysis.limits.yaml()).ok(), HashMap::default());
            let mut pending = Vec::from_iter(root.as_ref().map(|root| (Vec::new(), root)));
            while let Some((path, node)) = pending.pop() {
                for (key, value) in node.as_map().unwrap_or_default() {
                    let below = [&path[..], &[Text::from(key.text().unwrap_or_default())]].concat();
                    keys.insert(below.clone(), key.line);
                    pending.push((below, value));
                }
            }
            (keys, String::from_utf8_lossy(bytes).lines().map(str::to_owned).collect())
        });
        let line = (1..=path.len()).rev().find_map(|length| keys.get(&path[..length])).copied();
        Location {
            line,
            source_line: line.and_then(|line| lines.get(line - 1).cloned()),
            ..Location::file(name)
        }
    }
}

/// A long value is not cut short, since the rest of a secret could no longer be recognised.
fn quote(value: &Option<Data>) -> String {
    match value.as_ref().map(|value| (value, FieldValue(value.clone()).to_string())) {
        None => "unset".into(),
        Some((_, text)) if text.len() <= LONGEST_SHOWN => text,
        Some((Data::List(items), _)) => format!("a list of {}", items.len()),
        Some((Data::Map(map), _)) => format!("a map of {}", map.len()),
        Some(_) => "a long text".into(),
    }
}

fn put(map: &mut Map, path: &[Text], value: Option<Data>) {
    match (path, value) {
        ([], _) => {}
        ([key], Some(value)) => drop(map.insert(key.clone(), value)),
        ([key], None) => drop(map.remove(key)),
        ([key, rest @ ..], value) => {
            // Taking it out leaves one owner, so that it is changed without a copy.
            let taken = map.insert(key.clone(), Data::Null);
            let mut inner = if let Some(Data::Map(inner)) = taken { inner } else { Map::new() };
            put(&mut inner, rest, value);
            map.insert(key.clone(), inner);
        }
    }
}
