//! Maps that are shared by reference, as Go's are.
//!
//! Helm's merge changes maps in place while they hang in several places, and renders show it: a
//! subchart's default for `global.a.b.c` reaches its parent if the parent has a map `global.a.b`. A
//! table stays a plain [`Map`] until the merge looks inside, so untouched values cost nothing.

use chartproof_gocompat::{Data, Map, Sorted, Text};

use crate::{Error, Limit, Limits, Result};

#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub(super) struct Table(usize);

/// What a key of a table holds.
#[derive(Clone, Debug)]
pub(super) enum Slot {
    Null,
    /// A scalar or a list.
    Value(Data),
    Table(Table),
}

enum Contents {
    Closed(Map),
    Open(Sorted<Slot>),
}

pub(super) struct Tables<'a> {
    all: Vec<Contents>,
    limits: &'a Limits,
}

impl<'a> Tables<'a> {
    pub fn new(limits: &'a Limits) -> Self {
        Tables { all: Vec::new(), limits }
    }

    /// A table that is a deep copy of `map`.
    pub fn copy_of(&mut self, map: &Map) -> Table {
        self.add(Contents::Closed(map.clone()))
    }

    /// A table of these entries, which shares the tables among them.
    pub fn of(&mut self, entries: Sorted<Slot>) -> Table {
        self.add(Contents::Open(entries))
    }

    pub fn slot(&mut self, value: &Data) -> Slot {
        match value {
            Data::Null => Slot::Null,
            Data::Map(map) => Slot::Table(self.copy_of(map)),
            other => Slot::Value(other.clone()),
        }
    }

    fn add(&mut self, contents: Contents) -> Table {
        self.all.push(contents);
        Table(self.all.len() - 1)
    }

    pub fn entries(&mut self, table: Table) -> &mut Sorted<Slot> {
        if let Contents::Closed(map) = &self.all[table.0] {
            let entries = map.clone().iter().map(|(key, value)| (key.clone(), self.slot(value))).collect();
            self.all[table.0] = Contents::Open(entries);
        }
        match &mut self.all[table.0] {
            Contents::Open(entries) => entries,
            Contents::Closed(_) => unreachable!("the table was just opened"),
        }
    }

    /// The entries as they are now, for a loop that changes tables.
    pub fn listed(&mut self, table: Table) -> Vec<(Text, Slot)> {
        self.entries(table).iter().map(|(key, slot)| (key.clone(), slot.clone())).collect()
    }

    pub fn get(&mut self, table: Table, key: &str) -> Option<Slot> {
        self.entries(table).get(key).cloned()
    }

    pub fn set(&mut self, table: Table, key: Text, slot: Slot) {
        self.entries(table).insert(key, slot);
    }

    /// What is at a path of keys that are joined by dots.
    pub fn follow(&mut self, table: Table, path: &str) -> Option<Slot> {
        path.split('.').try_fold(Slot::Table(table), |slot, key| match slot {
            Slot::Table(table) => self.get(table, key),
            _ => None,
        })
    }

    /// Fails once a walk is deeper than values may be. `import-values` can put a table inside itself.
    pub fn check_depth(&self, depth: usize) -> Result<()> {
        if depth > self.limits.size(Limit::Nesting) {
            let message = "the merged values nest too deeply, or import-values puts a map inside itself";
            return Err(Error::limit(Limit::Nesting, message));
        }
        self.limits.check_cancelled()
    }

    /// The table as a plain map. This ends the sharing of the tables within it.
    pub fn close(&mut self, table: Table) -> Result<Map> {
        self.close_at(table, 0)
    }

    fn close_at(&mut self, table: Table, depth: usize) -> Result<Map> {
        if let Contents::Closed(map) = &self.all[table.0] {
            return Ok(map.clone());
        }
        self.check_depth(depth)?;
        let entries = self.listed(table).into_iter().map(|(key, slot)| match slot {
            Slot::Null => Ok((key, Data::Null)),
            Slot::Value(value) => Ok((key, value)),
            Slot::Table(inner) => Ok((key, self.close_at(inner, depth + 1)?.into())),
        });
        let map: Map = entries.collect::<Result<_>>()?;
        self.all[table.0] = Contents::Closed(map.clone());
        Ok(map)
    }
}
