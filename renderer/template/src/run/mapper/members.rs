//! The tags of what maps and lists hold.
//!
//! A map is known by its identity, and a list's item by the address of its cell, so neither is lost in a
//! function that only hands it on.

use chartproof_gocompat::{self as gocompat, Data, Step, Text};
use foldhash::HashMap;

use super::{Allowance, Tag};
use crate::heap::{List, ListType, Map, Str, Value};
use crate::stack;

/// How many keys, entries and items a render may have recorded.
const MOST_RECORDS: usize = 2 << 20;
const ROOT: u32 = 0;

/// A key of the values.
struct Key<'h> {
    from: Option<(u32, Step)>,
    entries: Option<&'h gocompat::Map>,
    data: Option<&'h Data>,
}

#[derive(Clone, Default)]
struct KnownMap<'h> {
    /// The key that it shows, or is a copy of.
    key: Option<u32>,
    /// What templates put in. It comes before what the key holds.
    set: HashMap<Str<'h>, (Value<'h>, Tag)>,
}

pub struct Members<'h> {
    keys: Vec<Key<'h>>,
    /// By the parent, and the address of the data: equal data can be shared by several parents.
    children: HashMap<(u32, usize), u32>,
    maps: HashMap<usize, KnownMap<'h>>,
    cells: HashMap<usize, Tag>,
    allowance: Allowance,
}

impl<'h> Members<'h> {
    pub fn new(values: &'h gocompat::Map) -> Self {
        Members {
            keys: vec![Key { from: None, entries: Some(values), data: None }],
            children: HashMap::default(),
            maps: HashMap::default(),
            cells: HashMap::default(),
            allowance: Allowance(MOST_RECORDS),
        }
    }

    pub fn into_keys(self) -> Vec<Option<(u32, Step)>> {
        self.keys.into_iter().map(|key| key.from).collect()
    }

    pub fn add_root(&mut self, values: Map<'h>, path: &[&str]) {
        if let Some(key) = path.iter().try_fold(ROOT, |key, name| self.key_below(key, name.as_bytes())) {
            self.adopt(key, Value::Map(values));
        }
    }

    fn child(&mut self, parent: u32, data: &'h Data, step: impl FnOnce() -> Step) -> u32 {
        *self.children.entry((parent, std::ptr::from_ref(data).addr())).or_insert_with(|| {
            self.allowance.take(1);
            self.keys.push(Key { from: Some((parent, step())), entries: data.as_map(), data: Some(data) });
            self.keys.len() as u32 - 1
        })
    }

    fn key_below(&mut self, parent: u32, name: &[u8]) -> Option<u32> {
        let name = str::from_utf8(name).ok()?;
        let data = self.keys[parent as usize].entries?.get(name)?;
        Some(self.child(parent, data, || Step::Key(Text::from(name))))
    }

    /// Notes that `value` shows `key`. Charts share parts of `global`, which go by the key last used for them.
    fn adopt(&mut self, key: u32, value: Value<'h>) {
        match (value, self.keys[key as usize].data) {
            (Value::Map(map), _) => self.maps.entry(map.identity()).or_default().key = Some(key),
            (Value::List(list), Some(Data::List(items))) => {
                for (index, (item, data)) in list.iter().zip(items.iter()).enumerate() {
                    let child = self.child(key, data, || Step::Index(index));
                    let was_known = self.item(list, index) == Tag::Key(child);
                    if was_known || !self.set_item(list, index, Tag::Key(child)) {
                        break;
                    }
                    stack::ensure(|| self.adopt(child, item));
                }
            }
            _ => {}
        }
    }

    /// Whether `tag` is of a key called `name`.
    pub fn is_named(&self, tag: Tag, name: &[u8]) -> bool {
        let Tag::Key(key) = tag else { return false };
        matches!(&self.keys[key as usize].from, Some((_, Step::Key(own))) if own.as_bytes() == name)
    }

    /// The tag of `value`, which `map` has under `name`.
    pub fn entry(&mut self, map: Map<'h>, name: &[u8], value: Value<'h>) -> Tag {
        let Some(known) = self.maps.get(&map.identity()).filter(|_| self.allowance.take(0)) else {
            return Tag::Unknown;
        };
        if let Some(&(set, tag)) = known.set.get(name) {
            return if may_be_same(set, value) { tag } else { Tag::Unknown };
        }
        match known.key.and_then(|parent| self.key_below(parent, name)) {
            Some(key) if self.keys[key as usize].data.is_some_and(|data| shows(value, data)) => {
                self.adopt(key, value);
                Tag::Key(key)
            }
            _ => Tag::Unknown,
        }
    }

    pub fn set_entry(&mut self, map: Map<'h>, name: Str<'h>, value: Value<'h>, tag: Tag) {
        // Only where the values could answer in its place does an unknown tag need recording.
        let is_needed = tag != Tag::Unknown || self.maps.contains_key(&map.identity());
        if is_needed && self.allowance.take(1) {
            self.maps.entry(map.identity()).or_default().set.insert(name, (value, tag));
        }
    }

    pub fn item(&self, list: List<'h>, index: usize) -> Tag {
        cell(list, index).and_then(|cell| self.cells.get(&cell)).copied().unwrap_or_default()
    }

    /// Returns whether there was room to record it.
    pub fn set_item(&mut self, list: List<'h>, index: usize, tag: Tag) -> bool {
        if let Some(cell) = cell(list, index).filter(|_| tag != Tag::Unknown && self.allowance.take(1)) {
            self.cells.insert(cell, tag);
        }
        self.allowance.take(0)
    }

    /// The items of `from` are those of `to` from `start` on.
    pub fn copy_items(&mut self, from: List<'h>, to: List<'h>, start: usize) {
        if cell(from, 0) != cell(to, start) {
            (0..from.len()).all(|index| self.set_item(to, start + index, self.item(from, index)));
        }
    }

    /// `to` is a deep copy of `from`.
    pub fn copy(&mut self, from: Value<'h>, to: Value<'h>) {
        stack::ensure(|| match (from, to) {
            (Value::Map(from), Value::Map(to)) => {
                let known = self.maps.get(&from.identity());
                if !self.allowance.take(known.map_or(0, |known| known.set.len() + 1)) {
                    return;
                }
                if let Some(known) = known.cloned() {
                    self.maps.insert(to.identity(), known);
                }
                if !to.is_unread() {
                    for ((name, old), (_, new)) in from.iter().zip(to.iter()) {
                        self.entry(from, name, old);
                        self.copy(old, new);
                    }
                }
            }
            (Value::List(from), Value::List(to)) => {
                self.copy_items(from, to, 0);
                from.iter().zip(to.iter()).for_each(|(old, new)| self.copy(old, new));
            }
            _ => {}
        });
    }

    /// The others of `maps` are about to be merged into the first. Afterwards, equal values would not tell
    /// which of them won.
    pub fn merge(&mut self, maps: &[Value<'h>], overwrite: bool) {
        let [Value::Map(target), sources @ ..] = maps else { return };
        let mut merged = HashMap::default();
        for source in sources.iter().filter_map(|source| source.as_map()) {
            self.merge_map(*target, source, overwrite, &mut merged, 0);
        }
    }

    fn merge_map(
        &mut self,
        target: Map<'h>,
        source: Map<'h>,
        overwrite: bool,
        merged: &mut HashMap<(usize, Str<'h>), Value<'h>>,
        depth: usize,
    ) {
        // The cost rises with the depth, which soon ends a map that holds itself.
        if target.identity() == source.identity() || !self.allowance.take(source.len() + depth) {
            return;
        }
        for (name, new) in source.iter() {
            let tag = self.entry(source, name, new);
            let earlier = merged.get(&(target.identity(), name)).copied();
            match (earlier.or_else(|| target.get(name)).unwrap_or(Value::Nil), new) {
                (old @ Value::Map(inner), Value::Map(new)) => {
                    self.entry(target, name, old);
                    stack::ensure(|| self.merge_map(inner, new, overwrite, merged, depth + 1));
                }
                (old, _) if overwrite || !(old.is_true() || new.is_nil()) => {
                    merged.insert((target.identity(), name), new);
                    self.set_entry(target, name, new, tag);
                }
                _ => {}
            }
        }
    }
}

/// Lists of other types are left out, since `sortAlpha` moves their items.
fn cell(list: List<'_>, index: usize) -> Option<usize> {
    list.cells().get(index).filter(|_| list.ty() == ListType::Any).map(|cell| std::ptr::from_ref(cell).addr())
}

fn shows(value: Value<'_>, data: &Data) -> bool {
    match (value, data) {
        (Value::Nil, Data::Null) | (Value::Map(_), Data::Map(_)) => true,
        (Value::Bool(flag), Data::Bool(own)) => flag == *own,
        (Value::Int64(number), Data::Int(own)) => number == *own,
        (Value::Float(number), Data::Float(own)) => number == *own,
        (Value::Str(text), Data::Str(own)) => std::ptr::eq(text, own.as_bytes()) || text == own.as_bytes(),
        (Value::Str(text), Data::RawStr(own)) => std::ptr::eq(text, &**own),
        (Value::List(list), Data::List(own)) => list.len() == own.len(),
        _ => false,
    }
}

/// A copy of a map or a list counts as the same.
fn may_be_same(one: Value<'_>, other: Value<'_>) -> bool {
    match (one, other) {
        (Value::Str(one), Value::Str(other)) => std::ptr::eq(one, other),
        (Value::Float(one), Value::Float(other)) => one == other,
        (Value::Bool(one), Value::Bool(other)) => one == other,
        _ => one.kind() == other.kind() && one.as_integer() == other.as_integer(),
    }
}
