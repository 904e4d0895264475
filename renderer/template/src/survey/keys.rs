//! The keys of the values that templates can get at, as a tree.

use std::collections::BTreeMap;
use std::ops::Index;

use bytes::Bytes;
use chartproof_gocompat::{Data, Text};

use super::Condition;
use crate::Site;
use crate::syntax::Span;

/// One of [`Keys`].
#[derive(Clone, Copy, Debug, PartialEq, Eq, Hash, PartialOrd, Ord)]
pub struct KeyId(usize);

impl KeyId {
    /// The values as a whole.
    pub const ROOT: KeyId = KeyId(0);
}

/// What a template can do with the value of a key.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub enum Use {
    /// It asks whether it is there, whether it is empty, or of what type. That reads all of a scalar.
    Tested,
    /// It reads all that the value holds.
    Whole,
    /// It gives the key a value of its own.
    Written,
    /// It ranges over the value, and takes the keys too.
    Keyed,
    /// It prints the value with no function in between.
    Printed,
    /// It makes YAML or JSON of the value.
    Serialized,
    /// It makes a number of the value.
    Counted,
    /// It treats the value as a list.
    Listed,
}

/// A key of the values, or every entry or item of a value.
#[derive(Debug, Default)]
pub struct Key {
    /// Only the root has none.
    pub parent: Option<KeyId>,
    /// `None` stands for any entry or item.
    pub name: Option<Text>,
    /// The keys below it that templates name.
    pub children: BTreeMap<Text, KeyId>,
    /// What stands for any entry or item of it.
    pub any: Option<KeyId>,
    /// Of the places that name this very key, the one that is nearest to running.
    pub mention: Option<Mention>,
    pub(super) depth: usize,
    uses: Vec<Use>,
}

impl Key {
    /// Whether some template can use it in this way.
    pub fn is(&self, used: Use) -> bool {
        self.uses.contains(&used)
    }
}

/// A place that names a key.
#[derive(Clone, Debug)]
pub struct Mention {
    /// What the values must be like for the place to run.
    pub condition: Condition,
    /// How many parts of the condition do not hold.
    pub(super) distance: usize,
    /// The file, unless the place is in a text for `tpl`.
    pub(super) file: Option<Text>,
    pub(super) source: Bytes,
    pub(super) span: Span,
}

impl Mention {
    /// Where it is, unless that is in a text for `tpl`.
    pub fn site(&self) -> Option<Site> {
        Some(self.span.site(&self.source, self.file.as_ref()?, false))
    }

    /// The whole text that it is in.
    pub fn source(&self) -> &[u8] {
        &self.source
    }
}

/// A place that names a built-in object, or a field of one, in a spelling that gives nothing.
#[derive(Clone, Debug)]
pub struct Misspelling {
    /// Where it is.
    pub site: Site,
    /// Such as `.Release.namespace`.
    pub written: String,
    /// Such as `.Release.Namespace`.
    pub meant: String,
}

/// The tree of keys.
#[derive(Debug)]
pub struct Keys(Vec<Key>);

impl Index<KeyId> for Keys {
    type Output = Key;

    fn index(&self, id: KeyId) -> &Key {
        &self.0[id.0]
    }
}

impl Keys {
    pub(super) fn new() -> Self {
        Keys(vec![Key::default()])
    }

    /// Every key. A parent comes before its children.
    pub fn ids(&self) -> impl Iterator<Item = KeyId> + use<> {
        (0..self.0.len()).map(KeyId)
    }

    /// The keys from the top of the values down to `id`, without the root.
    pub fn path(&self, id: KeyId) -> Vec<KeyId> {
        let mut path: Vec<_> = std::iter::successors(Some(id), |&id| self[id].parent).collect();
        path.pop();
        path.reverse();
        path
    }

    /// The value at `id`. The first entry or item stands for any.
    pub fn value<'v>(&self, id: KeyId, values: &'v Data) -> Option<&'v Data> {
        let Some(parent) = self[id].parent else { return Some(values) };
        match (self.value(parent, values)?, &self[id].name) {
            (holder, Some(name)) => holder.get(name),
            (Data::Map(map), None) => map.iter().next().map(|(_, value)| value),
            (holder, None) => holder.as_list()?.first(),
        }
    }

    pub(super) fn child(&mut self, parent: KeyId, name: Option<&str>) -> KeyId {
        let known = match name {
            Some(name) => self[parent].children.get(name).copied(),
            None => self[parent].any,
        };
        if let Some(id) = known {
            return id;
        }
        let id = KeyId(self.0.len());
        let name = name.map(Text::from);
        match &name {
            Some(name) => _ = self.0[parent.0].children.insert(name.clone(), id),
            None => self.0[parent.0].any = Some(id),
        }
        let depth = self[parent].depth + 1;
        self.0.push(Key { parent: Some(parent), name, depth, ..Key::default() });
        id
    }

    pub(super) fn note(&mut self, id: KeyId, used: Use) {
        if !self[id].is(used) {
            self.0[id.0].uses.push(used);
        }
    }

    pub(super) fn set_mention(&mut self, id: KeyId, mention: Mention) {
        self.0[id.0].mention = Some(mention);
    }
}
