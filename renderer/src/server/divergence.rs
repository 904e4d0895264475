//! Every field in which a live object differs from the desired one, whoever made it so.

use chartproof_admission::Typing;
use chartproof_gocompat::{Data, Map, Step, Text};
use foldhash::HashMap;
use similar::DiffOp;

use super::defaults::{self, key_at};
use super::lists::{MERGE_KEYS, edits, heeds_order, names};
use crate::report::FieldPath;

/// Stands in a trail for an item that the live list lacks.
const NOWHERE: Step = Step::Index(usize::MAX);

pub(crate) struct Divergence {
    pub path: FieldPath,
    /// The same steps in the live object, with each item by its position.
    pub trail: Vec<Step>,
    pub desired: Option<Data>,
    pub live: Option<Data>,
    pub within: Within,
}

/// What the desired object says of the fields around a [`Divergence`].
#[derive(Clone, Copy, Default)]
pub(crate) struct Within {
    /// The length of the path to the outermost list that it has.
    pub list: Option<usize>,
    /// Whether it has a list here that a patch replaces whole.
    pub replaced_list: bool,
    /// Whether it has an explicit null here.
    pub null: bool,
}

pub(crate) fn divergences(typing: Typing, desired: &Data, live: &Data) -> Vec<Divergence> {
    let mut walk = Walk { typing, path: Vec::new(), trail: Vec::new(), found: Vec::new() };
    walk.values(Some(desired), Some(live), Within::default());
    walk.found
}

struct Walk {
    typing: Typing,
    path: Vec<Step>,
    trail: Vec<Step>,
    found: Vec<Divergence>,
}

impl Walk {
    fn values(&mut self, desired: Option<&Data>, live: Option<&Data>, mut within: Within) {
        let is_null = desired.is_some_and(Data::is_null);
        within.null |= is_null;
        let (desired, live) = (desired.filter(|it| !it.is_null()), live.filter(|it| !it.is_null()));
        // An item is told whole. Anything else is told by its leaves, some of which may be the server's.
        let is_item = !matches!(self.path.last(), Some(Step::Key(_)));
        let opens = |map: &Map| !is_item && !map.is_empty();
        let is_merged = || self.typing.merge_key(&self.path).is_some();
        match (desired, live) {
            _ if desired == live => {}
            (None, Some(live)) if is_null && live.as_str() == Some("") => {}
            (None, Some(live)) if is_null && is_item && defaults::is_zero(live) => {}
            (Some(Data::Map(desired)), Some(Data::Map(live))) => self.maps(desired, live, within),
            (Some(Data::Map(desired)), None) if opens(desired) => self.maps(desired, &Map::new(), within),
            (None, Some(Data::Map(live))) if opens(live) => self.maps(&Map::new(), live, within),
            (Some(Data::List(desired)), Some(Data::List(live))) if !desired.is_empty() || is_merged() => {
                self.lists(desired, live, within);
            }
            (None, Some(Data::List(live))) if is_merged() => self.lists(&[], live, within),
            (Some(desired), Some(live)) if defaults::is_respelled(self.typing, &self.path, desired, live) => {
            }
            _ => self.record(desired.cloned(), live.cloned(), within),
        }
    }

    fn record(&mut self, desired: Option<Data>, live: Option<Data>, within: Within) {
        let (path, trail) = (FieldPath(self.path.clone()), self.trail.clone());
        self.found.push(Divergence { path, trail, desired, live, within });
    }

    fn below(&mut self, steps: (Step, Step), desired: Option<&Data>, live: Option<&Data>, within: Within) {
        self.path.push(steps.0);
        self.trail.push(steps.1);
        self.values(desired, live, within);
        self.path.pop();
        self.trail.pop();
    }

    fn maps(&mut self, desired: &Map, live: &Map, within: Within) {
        let added = live.iter().filter(|(key, _)| !desired.contains_key(key));
        for (key, _) in desired.iter().chain(added) {
            let step = Step::Key(key.clone());
            self.below((step.clone(), step), desired.get(key), live.get(key), within);
        }
    }

    fn lists(&mut self, desired: &[Data], live: &[Data], mut within: Within) {
        let merge_key = self.typing.merge_key(&self.path);
        if !desired.is_empty() {
            within.list.get_or_insert(self.path.len());
            within.replaced_list |= merge_key.is_none() && key_at(&self.path, 0) != "finalizers";
        }
        let mut keys = merge_key.iter().chain(MERGE_KEYS);
        let Some((key, desired_names, live_names)) =
            keys.find_map(|&key| Some((key, names(desired, key)?, names(live, key)?)))
        else {
            return self.sequences(desired, live, within);
        };
        let (desired_at, live_at) = (positions(&desired_names), positions(&live_names));
        let added = live_names.iter().filter(|name| !desired_at.contains_key(name));
        for name in desired_names.iter().chain(added) {
            let (from, to) = (desired_at.get(name).copied(), live_at.get(name).copied());
            let steps =
                (Step::Item { key: key.into(), value: name.clone() }, to.map_or(NOWHERE, Step::Index));
            self.below(steps, from.map(|at| &desired[at]), to.map(|at| &live[at]), within);
        }
        let shared = desired_names.iter().filter_map(|name| live_at.get(name));
        if !shared.is_sorted() && heeds_order(key_at(&self.path, 0), live) {
            let order =
                |names: &[Text]| Some(names.iter().cloned().map(Data::Str).collect::<Vec<_>>().into());
            self.record(order(&desired_names), order(&live_names), within);
        }
    }

    /// Pairs the items of lists without a key, so that one inserted argument is one difference.
    fn sequences(&mut self, desired: &[Data], live: &[Data], within: Within) {
        let whole =
            DiffOp::Replace { old_index: 0, old_len: desired.len(), new_index: 0, new_len: live.len() };
        let runs = if desired.len() == live.len() { vec![whole] } else { aligned(desired, live) };
        for (old, new) in runs.iter().map(|run| (run.old_range(), run.new_range())) {
            for offset in 0..old.len().max(new.len()) {
                let (from, to) = (old.start + offset, new.start + offset);
                let (was, is) =
                    (old.contains(&from).then(|| &desired[from]), new.contains(&to).then(|| &live[to]));
                let shown = Step::Index(if was.is_some() { from } else { to });
                self.below((shown, is.map_or(NOWHERE, |_| Step::Index(to))), was, is, within);
            }
        }
    }
}

fn positions(names: &[Text]) -> HashMap<&Text, usize> {
    names.iter().zip(0..).collect()
}

fn aligned(desired: &[Data], live: &[Data]) -> Vec<DiffOp> {
    let texts =
        [desired, live].map(|items| items.iter().map(chartproof_gocompat::json::write).collect::<Vec<_>>());
    let [old, new] = texts.each_ref().map(|texts| texts.iter().map(String::as_str).collect::<Vec<_>>());
    edits(&old, &new)
}
