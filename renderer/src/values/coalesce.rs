//! Lays values over the defaults of a chart and of its subcharts, and hands `global` down.

use std::collections::BTreeSet;

use chartproof_gocompat::{Data, Map, Sorted, Step, Text};
use foldhash::HashSet;

use super::family::{Family, MemberId};
use super::tables::{Slot, Table, Tables};
use crate::base::dialect::Dialect;
use crate::base::names::path_text;
use crate::{Error, ErrorKind, Limits, Result};

const GLOBAL: &str = "global";

/// What a `null` does to the default that it meets.
#[derive(Clone, Copy, PartialEq, Eq)]
pub(super) enum Nulls {
    Delete,
    /// It stays, to meet the defaults of a subchart later.
    Keep,
}

/// One merge in progress.
pub(super) struct Merge<'a> {
    pub tables: Tables<'a>,
    pub warnings: BTreeSet<String>,
    dialect: &'a Dialect,
    /// Where the merge is, for messages.
    path: Vec<Step>,
    charts: usize,
}

impl<'a> Merge<'a> {
    pub fn new(dialect: &'a Dialect, limits: &'a Limits) -> Self {
        Merge { tables: Tables::new(limits), warnings: BTreeSet::new(), dialect, path: Vec::new(), charts: 0 }
    }

    /// Fills `values` from the defaults of the chart `id` and of every chart below it.
    pub fn chart(&mut self, family: &Family<'_>, id: MemberId, values: Table, nulls: Nulls) -> Result<()> {
        self.charts += 1;
        family.check_count(self.charts)?;
        let member = &family[id];
        let subcharts: HashSet<&str> = member.children.iter().map(|&child| &*family[child].name).collect();
        for (key, default) in member.defaults.iter() {
            match (self.tables.get(values, key), default) {
                (None, Data::Null) if self.drops_default_nulls(nulls) => {}
                (None, _) => {
                    let default = self.default(default, nulls);
                    self.tables.set(values, key.clone(), default);
                }
                (Some(Slot::Null), _) if nulls == Nulls::Delete => {
                    drop(self.tables.entries(values).remove(key))
                }
                (Some(Slot::Table(given)), _) => {
                    let nulls = if subcharts.contains(&**key) { Nulls::Keep } else { nulls };
                    let default = self.default(default, nulls);
                    self.under(key, |merge| merge.meet(Slot::Table(given), default, nulls))?;
                }
                (Some(_), _) => {}
            }
        }
        for &child in &member.children {
            let name = &family[child].name;
            self.under(name, |merge| {
                let own = merge.table_at(values, name).ok_or_else(|| {
                    let path = path_text(&merge.path);
                    Error::new(
                        ErrorKind::Values,
                        format!("`{path}` must be a map: it holds a subchart's values"),
                    )
                })?;
                merge.tables.set(values, name.clone(), Slot::Table(own));
                merge.under(&GLOBAL.into(), |merge| merge.hand_down_globals(values, own))?;
                merge.chart(family, child, own, nulls)
            })?;
        }
        Ok(())
    }

    fn drops_default_nulls(&self, nulls: Nulls) -> bool {
        nulls == Nulls::Delete && self.dialect.drops_default_nulls
    }

    /// A fresh copy of one of a chart's defaults.
    fn default(&mut self, value: &Data, nulls: Nulls) -> Slot {
        match value.as_map().filter(|_| self.drops_default_nulls(nulls)).and_then(without_nulls) {
            Some(map) => Slot::Table(self.tables.copy_of(&map)),
            None => self.tables.slot(value),
        }
    }

    /// The table under `key`, a new one if the key is absent, and None if it holds anything else.
    fn table_at(&mut self, table: Table, key: &str) -> Option<Table> {
        match self.tables.get(table, key) {
            Some(Slot::Table(inner)) => Some(inner),
            Some(_) => None,
            None => Some(self.tables.of(Sorted::default())),
        }
    }

    /// The parent's globals win over the subchart's, except where only one of them is a map.
    fn hand_down_globals(&mut self, parent: Table, subchart: Table) -> Result<()> {
        let (Some(above), Some(below)) = (self.table_at(parent, GLOBAL), self.table_at(subchart, GLOBAL))
        else {
            self.warn("gets nothing from the parent chart: one of the two is not a map");
            return Ok(());
        };
        for (key, slot) in self.tables.listed(above) {
            match (slot, self.tables.get(below, &key)) {
                (Slot::Table(table), own @ (None | Some(Slot::Table(_)))) => {
                    // Helm copies one level only. The maps within stay shared with the parent.
                    let entries = self.tables.entries(table).clone();
                    let copy = self.tables.of(entries);
                    if let Some(Slot::Table(own)) = own {
                        self.under(&key, |merge| merge.fill(copy, own, Nulls::Keep))?;
                    }
                    self.tables.set(below, key, Slot::Table(copy));
                }
                (Slot::Table(_), _) | (_, Some(Slot::Table(_))) => self.under(&key, |merge| {
                    merge.warn("is not taken from the parent chart: only one of the two is a map");
                    Ok(())
                })?,
                (slot, _) => self.tables.set(below, key, slot),
            }
        }
        self.tables.set(subchart, GLOBAL.into(), Slot::Table(below));
        Ok(())
    }

    /// Gives `values` whatever it lacks from `defaults`, at every level.
    pub fn fill(&mut self, values: Table, defaults: Table, nulls: Nulls) -> Result<()> {
        let entries = self.tables.listed(defaults);
        if self.dialect.keeps_null_over_null {
            // Helm writes each null into the defaults, which shows where those are shared.
            for (key, _) in
                self.tables.listed(values).into_iter().filter(|(_, slot)| matches!(slot, Slot::Null))
            {
                self.tables.set(defaults, key, Slot::Null);
            }
        }
        for (key, default) in entries {
            match self.tables.get(values, &key) {
                None => self.tables.set(values, key, default),
                Some(Slot::Null) if nulls == Nulls::Keep => {}
                Some(Slot::Null) if self.dialect.keeps_null_over_null && matches!(default, Slot::Null) => {}
                Some(Slot::Null) => drop(self.tables.entries(values).remove(&key)),
                Some(given) => self.under(&key, |merge| merge.meet(given, default, nulls))?,
            }
        }
        Ok(())
    }

    fn meet(&mut self, given: Slot, default: Slot, nulls: Nulls) -> Result<()> {
        match (given, default) {
            (Slot::Table(given), Slot::Table(default)) if given != default => {
                self.fill(given, default, nulls)?
            }
            (Slot::Table(_), Slot::Value(_)) => self.warn("is a map, but its default is not"),
            (Slot::Value(_), Slot::Table(_)) => self.warn("is not a map, but its default is"),
            _ => {}
        }
        Ok(())
    }

    fn under(&mut self, key: &Text, work: impl FnOnce(&mut Self) -> Result<()>) -> Result<()> {
        self.path.push(Step::Key(key.clone()));
        self.tables.check_depth(self.path.len())?;
        work(self)?;
        self.path.pop();
        Ok(())
    }

    fn warn(&mut self, what: &str) {
        self.warnings.insert(format!("the value `{}` {what}", path_text(&self.path)));
    }
}

/// The map without the nulls in it and in its maps, or None if there are none.
fn without_nulls(map: &Map) -> Option<Map> {
    let mut cleaned = None;
    for (key, value) in map.iter() {
        if value.is_null() {
            cleaned.get_or_insert_with(|| map.clone()).remove(key);
        } else if let Some(inner) = value.as_map().and_then(without_nulls) {
            cleaned.get_or_insert_with(|| map.clone()).insert(key.clone(), inner);
        }
    }
    cleaned
}
