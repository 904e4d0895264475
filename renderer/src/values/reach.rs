//! The values that a chart can read, whatever the switches.

use chartproof_gocompat::{Data, Map, Step, Text, spelling};
use chartproof_template::{Cache, ChartScope, KeyId, Keys, Site, Survey, Use};

use super::family::Family;
use super::reads::{Reads, traced};
use crate::base::dialect::Dialect;
use crate::{Chart, Limits};

/// A chart with all its subcharts switched on, and what its templates can do with the values.
pub(crate) struct Reach {
    pub survey: Survey,
    pub scope: ChartScope,
    /// The merged values.
    pub values: Data,
}

impl Reach {
    /// There is none where the survey cannot tell.
    pub fn of(
        chart: &Chart,
        given: &Map,
        dialect: &Dialect,
        limits: &Limits,
        cache: &Cache,
    ) -> Option<Reach> {
        let (scope, values) = whole(chart, given, dialect, limits)?;
        let survey = chartproof_template::survey(&scope, &values, &dialect.flavor, &limits.budget(), cache)?;
        Some(Reach { survey, scope, values: values.into() })
    }

    pub fn keys(&self) -> &Keys {
        &self.survey.keys
    }

    /// The shortest paths of `set` that can do nothing. `defaults` is what the values are without it.
    pub fn beyond(&self, set: &Map, defaults: &Data, reads: &Reads<'_>) -> Vec<Vec<Step>> {
        let mut search = Search { keys: self.keys(), reads, defaults, path: Vec::new(), found: Vec::new() };
        search.is_in_reach(&set.clone().into(), &[KeyId::ROOT]);
        search.found
    }

    /// The keys that stand for `path`: its own, and those with "any" in the place of some of its steps.
    pub fn keys_at(&self, path: &[Step]) -> Vec<KeyId> {
        path.iter().fold(vec![KeyId::ROOT], |keys, step| below(self.keys(), &keys, step))
    }

    /// The path of `key`, with the first item for any.
    pub fn path_of(&self, key: KeyId) -> Vec<Step> {
        let step = |id: KeyId| self.keys()[id].name.clone().map_or(Step::Index(0), Step::Key);
        self.keys().path(key).into_iter().map(step).collect()
    }

    /// Whether the place is in one of the root chart's own templates.
    pub fn is_own(&self, site: &Site) -> bool {
        site.file.strip_prefix(&*self.scope.path).is_some_and(|it| it.starts_with("/templates/"))
    }

    /// The key that whoever set `value` at `path`, where nothing reads it, probably meant.
    pub fn meant(&self, path: &[Step], value: &Data) -> Option<Vec<Step>> {
        let (Step::Key(name), parent) = path.split_last()? else { return None };
        let keys = self.keys();
        let siblings: Vec<(&Text, KeyId)> = self
            .keys_at(parent)
            .into_iter()
            .flat_map(|id| keys[id].children.iter().map(|(name, &child)| (name, child)))
            .filter(|(other, _)| *other != name)
            .collect();
        let sibling = |name: &str| [parent, &[Step::Key(name.into())]].concat();
        if let Some(near) = spelling::nearest(name, siblings.iter().map(|(name, _)| &***name)) {
            return Some(sibling(near));
        }
        if let Some(moved) = self.under_subchart(path).or_else(|| self.one_level_off(path)) {
            return Some(moved);
        }
        // A block under a wrong name, such as the chart's where it has an alias.
        let inner: Vec<&Text> = value.as_map().into_iter().flat_map(Map::iter).map(|(key, _)| key).collect();
        let takes_block = |id: KeyId| inner.iter().all(|name| keys[id].children.contains_key(*name));
        let takers: Vec<_> = siblings.iter().filter(|(_, id)| takes_block(*id)).collect();
        match (&inner[..], &takers[..]) {
            ([], _) => {}
            ([first, ..], _) if self.keys_at(parent).into_iter().any(takes_block) => {
                return Some(sibling(first));
            }
            (_, [(only, _)]) => return Some(sibling(only)),
            _ => {}
        }
        let is_like =
            |other: &&str| is_alike(name, other) || ends_with(name, other) || ends_with(other, name);
        let alike = siblings.iter().map(|(other, _)| &***other).filter(is_like);
        spelling::ranked(name, alike).first().map(|other| sibling(other))
    }

    /// Whether the last key of `path` is a slip for one beside it that templates name, and that `set` does not have.
    pub fn is_misspelt(&self, path: &[Step], set: &Data) -> bool {
        let Some((Step::Key(name), parent)) = path.split_last() else { return false };
        let keys = self.keys();
        let beside = self.keys_at(parent).into_iter().flat_map(|id| keys[id].children.keys());
        let own = set.follow(parent);
        let unset = beside.filter(|other| own.and_then(|it| it.get(other)).is_none());
        spelling::nearest(name, unset.map(|other| &**other)).is_some()
    }

    /// `path` under the name of a subchart that reads it there.
    pub fn under_subchart(&self, path: &[Step]) -> Option<Vec<Step>> {
        let mut paths = self.scope.subcharts.iter().map(|it| [&[Step::Key(it.name.clone())], path].concat());
        paths.find(|path| self.names(path))
    }

    /// `path` as it is with one step less or one more, which a wrong indent does.
    fn one_level_off(&self, path: &[Step]) -> Option<Vec<Step>> {
        let (last, parent) = path.split_last()?;
        let mut shorter = (0..parent.len()).rev().map(|gap| [&path[..gap], &path[gap + 1..]].concat());
        if let Some(found) = shorter.find(|path| self.names(path)) {
            return Some(found);
        }
        let sections = self.keys_at(parent).into_iter().flat_map(|id| self.keys()[id].children.keys());
        let longer = sections.map(|section| [parent, &[Step::Key(section.clone()), last.clone()]].concat());
        let mut longer: Vec<_> = longer.filter(|path| self.names(path)).collect();
        if longer.len() == 1 { longer.pop() } else { None }
    }

    /// Whether a template has the last key of `path` by its name.
    fn names(&self, path: &[Step]) -> bool {
        self.keys_at(path).into_iter().any(|id| self.keys()[id].name.is_some())
    }
}

/// Whether two keys start with the same word, as `replicas` and `replicaCount` do.
pub(crate) fn is_alike(one: &str, other: &str) -> bool {
    let shared =
        one.bytes().zip(other.bytes()).take_while(|(one, other)| one.eq_ignore_ascii_case(other)).count();
    shared >= 4 && shared * 4 >= one.len().min(other.len()) * 3
}

/// Whether `long` is `short` with a word in front, as `ingressClassName` is `className`. Too many end in `name`.
fn ends_with(long: &str, short: &str) -> bool {
    short.len() >= 6 && long.to_lowercase().ends_with(&short.to_lowercase())
}

/// The chart and its merged values, with every subchart on.
pub(crate) fn whole(
    chart: &Chart,
    given: &Map,
    dialect: &Dialect,
    limits: &Limits,
) -> Option<(ChartScope, Map)> {
    let mut family = Family::new(chart.root(), dialect, limits).ok()?;
    family.select_all(given).ok()?;
    family.import_values().ok()?;
    let (values, _) = family.coalesce(given).ok()?;
    Some((family.scope(), values))
}

fn below(keys: &Keys, parents: &[KeyId], step: &Step) -> Vec<KeyId> {
    let mut found = Vec::new();
    for &parent in parents {
        if let Step::Key(name) = step {
            found.extend(keys[parent].children.get(name));
        }
        found.extend(keys[parent].any);
    }
    found
}

struct Search<'a> {
    keys: &'a Keys,
    reads: &'a Reads<'a>,
    defaults: &'a Data,
    path: Vec<Step>,
    found: Vec<Vec<Step>>,
}

impl Search<'_> {
    /// Whether a template can get at `value`, or at a part of it. The parts that none can read are then found.
    fn is_in_reach(&mut self, value: &Data, own: &[KeyId]) -> bool {
        let keys = self.keys;
        let is = |used: Use| own.iter().any(|&id| keys[id].is(used));
        if is(Use::Whole) || self.reads.covers(&traced(&self.path)) {
            return true;
        }
        let is_opened = own.iter().any(|&id| !keys[id].children.is_empty() || keys[id].any.is_some());
        let mut is_in_reach = is_opened || is(Use::Tested);
        let members: Vec<(Step, &Data)> = match value {
            // A null takes a default away, which needs no reader.
            Data::Map(map) => {
                let set = map.iter().filter(|(_, value)| !value.is_null());
                set.map(|(key, value)| (Step::Key(key.clone()), value)).collect()
            }
            Data::List(items) if own.iter().any(|&id| keys[id].any.is_some()) => {
                items.iter().enumerate().map(|(index, item)| (Step::Index(index), item)).collect()
            }
            _ => return is_in_reach,
        };
        let found_before = self.found.len();
        let mut has_member_in_reach = false;
        for (step, member) in &members {
            let inner = below(keys, own, step);
            self.path.push(step.clone());
            let found_beside = self.found.len();
            if self.is_in_reach(member, &inner) || matches!(step, Step::Index(_)) {
                has_member_in_reach = true;
            } else {
                self.found.truncate(found_beside);
                self.found.push(self.path.clone());
            }
            self.path.pop();
        }
        // Any key at all makes an empty map true, and so does something.
        if is(Use::Tested) && !has_member_in_reach && !self.has_default(value) {
            self.found.truncate(found_before);
        }
        is_in_reach |= has_member_in_reach;
        // A block of nothing but nulls is no mistake either.
        is_in_reach || members.is_empty() && value.as_map().is_some_and(|map| !map.is_empty())
    }

    /// Whether the defaults keep the map at the present path from being empty, given that `set` is laid over them.
    fn has_default(&self, set: &Data) -> bool {
        let defaults = self.defaults.follow(&self.path).and_then(Data::as_map);
        let stays =
            |(key, default): (&Text, &Data)| !default.is_null() && !set.get(key).is_some_and(Data::is_null);
        let is_in_list = self.path.iter().any(|step| matches!(step, Step::Index(_)));
        !is_in_list && defaults.is_some_and(|defaults| defaults.iter().any(stays))
    }
}
