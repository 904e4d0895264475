//! The side's render with some of its edits undone.
//!
//! Merging the values takes longer than a focused render, and no template has a part in it. So experiments that differ
//! only in templates share one plan, into which those are then put.

use std::collections::BTreeMap;
use std::sync::{Arc, Mutex};

use bytes::Bytes;
use chartproof_gocompat::{Data, Map, Text, yaml};
use chartproof_template::{ChartScope, File};
use foldhash::{HashMap, HashSet};

use super::sources::{Change, Edit, Sources};
use crate::analysis::Outcome;
use crate::analysis::causes::focus::defines;
use crate::base::digest::Address;
use crate::base::gate::lock;
use crate::render::Plan;
use crate::{Chart, Result};

/// Each holds a chart and its merged values.
const MOST_PLANS: usize = 64;

/// What all experiments start from.
pub(super) struct Groundwork {
    /// The side's, with a package for each subchart.
    chart: Chart,
    /// Those of its templates that define no other.
    plain: HashSet<Address>,
    /// By the edits that are undone in them.
    plans: Mutex<HashMap<Vec<usize>, Result<Plan>>>,
}

impl Groundwork {
    fn of(chart: Chart) -> Self {
        let mut plain = HashSet::default();
        chart.root().visit(&mut |package| {
            plain.extend(
                package.templates.iter().filter(|it| !defines(&it.bytes)).map(|it| Address::of(&it.bytes)),
            );
        });
        Groundwork { chart, plain, plans: Mutex::default() }
    }
}

impl Sources<'_> {
    /// The plan whose chart and values have the edits of `change` undone.
    pub fn undo(&self, change: &Change) -> Result<Plan> {
        let mut files = Vec::new();
        let mut trees = BTreeMap::new();
        for &index in &change.set {
            match &self.edits[index] {
                Edit::File(file) => {
                    files.push((self.files[*file].path.to_string(), self.undone(index, *file, change)))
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
        self.plan.with_sources(self.groundwork()?.chart.with_files(files, self.analysis.limits)?, values)
    }

    pub fn run(&self, change: &Change) -> Outcome {
        let Groundwork { chart, plain, .. } = self.groundwork()?;
        let template_of = |index: usize| match self.edits[index] {
            Edit::File(file) if !self.analysis.comparison.repeats_work => {
                chart.root().owner_of_template(&self.files[file].path).map(|_| file)
            }
            _ => None,
        };
        let mut plan = self.shared_plan(change, |index| template_of(index).is_none())?;
        let chart = plan.inputs.release.chart.clone();
        let mut undone = Vec::new();
        for (index, file) in change.set.iter().filter_map(|&index| Some((index, template_of(index)?))) {
            // Another edit may have taken its subchart away.
            let owner = chart.root().owner_of_template(&self.files[file].path);
            undone.extend(
                owner.map(|(package, name)| (&package.templates, name, self.undone(index, file, change))),
            );
        }
        let is_kept = |File { name, bytes }: &File| {
            let defines = || !plain.contains(&Address::of(bytes)) && defines(bytes);
            change.focus.as_ref().is_none_or(|focus| focus.keeps(name, defines))
        };
        let scope = &mut Arc::make_mut(&mut Arc::make_mut(&mut plan.inputs).prepared).scope;
        change_templates(scope, &|templates| {
            let own = undone.iter().filter(|(owner, ..)| Arc::ptr_eq(owner, templates));
            let own: BTreeMap<&str, &Option<Bytes>> = own.map(|(_, name, text)| (*name, text)).collect();
            let others = templates.iter().filter(|file| !own.contains_key(&*file.name)).cloned();
            let restored = own
                .iter()
                .filter_map(|(&name, &text)| Some(File { name: name.into(), bytes: text.clone()? }));
            others.chain(restored).filter(is_kept).collect()
        });
        self.analysis.render(&plan)
    }

    fn groundwork(&self) -> Result<&Groundwork> {
        let lay = || self.plan.inputs.release.chart.unpacked(self.analysis.limits).map(Groundwork::of);
        self.groundwork.get_or_init(lay).as_ref().map_err(Clone::clone)
    }

    /// The plan with those edits of `change` undone that are `wanted`.
    fn shared_plan(&self, change: &Change, wanted: impl Fn(usize) -> bool) -> Result<Plan> {
        let plans = &self.groundwork()?.plans;
        let set = change.set.iter().copied().filter(|&index| wanted(index));
        let change =
            Change { set: set.collect(), from_hunk: change.from_hunk.filter(|it| wanted(it.0)), focus: None };
        if change.from_hunk.is_some() {
            return self.undo(&change);
        }
        if let Some(plan) = lock(plans).get(&change.set) {
            return plan.clone();
        }
        let plan = self.undo(&change);
        let mut plans = lock(plans);
        if plans.len() < MOST_PLANS {
            plans.insert(change.set, plan.clone());
        }
        plan
    }

    /// What `file` holds once the edit `index` is undone as far as `change` says.
    fn undone(&self, index: usize, file: usize, change: &Change) -> Option<Bytes> {
        match change.from_hunk.filter(|(edit, _)| *edit == index) {
            Some((_, hunk)) => self.text(index)?.undone_from(hunk),
            None => self.files[file].old.clone(),
        }
    }
}

fn change_templates(scope: &mut ChartScope, change: &impl Fn(&Arc<[File]>) -> Arc<[File]>) {
    scope.templates = change(&scope.templates);
    scope.subcharts.iter_mut().for_each(|subchart| change_templates(subchart, change));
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
