//! Which paths of the job's values were read.

use std::collections::BTreeSet;

use chartproof_gocompat::Text;
use foldhash::HashMap;

use crate::heap::{Heap, Map, Str, Value};
use crate::trace::ValueReads;

/// The empty path.
const ROOT: usize = 0;
/// The key that stands for the items of a list.
const ITEM: &[u8] = b"";

#[derive(Clone, Copy, PartialEq, Eq, PartialOrd, Ord)]
pub enum Certainty {
    Possible,
    Certain,
}

struct Path<'h> {
    parent: usize,
    key: Str<'h>,
    read: Option<Certainty>,
}

pub struct ValueLog<'h> {
    paths: Vec<Path<'h>>,
    children: HashMap<(usize, Str<'h>), usize>,
    /// The path of each map and list of the values that a template has come by, by its identity.
    holders: HashMap<usize, usize>,
    /// The paths that were read, in order.
    read: Vec<usize>,
    /// The last `0` or `false` that the present statement read.
    zero: Option<usize>,
    dropped: BTreeSet<(usize, Str<'h>)>,
}

/// What tells a map or a list from all others. Empty lists may share their address.
fn identity(value: Value<'_>) -> Option<usize> {
    match value {
        Value::Map(map) => Some(map.identity()),
        Value::List(list) if !list.is_empty() => Some(list.cells().as_ptr().addr()),
        _ => None,
    }
}

impl<'h> ValueLog<'h> {
    pub fn new() -> Self {
        ValueLog {
            paths: vec![Path { parent: ROOT, key: b"", read: None }],
            children: HashMap::default(),
            holders: HashMap::default(),
            read: Vec::new(),
            zero: None,
            dropped: BTreeSet::new(),
        }
    }

    pub fn add_root(&mut self, values: Map<'h>, keys: &[&'h str]) {
        let path = keys.iter().fold(ROOT, |path, key| self.child(path, key.as_bytes()));
        self.holders.insert(values.identity(), path);
    }

    fn child(&mut self, parent: usize, key: Str<'h>) -> usize {
        *self.children.entry((parent, key)).or_insert_with(|| {
            self.paths.push(Path { parent, key, read: None });
            self.paths.len() - 1
        })
    }

    fn mark(&mut self, path: usize, certainty: Certainty) {
        let read = &mut self.paths[path].read;
        if read.is_none() {
            self.read.push(path);
        }
        *read = Some(certainty).max(*read);
    }

    fn path_of(&self, holder: Value<'h>) -> Option<usize> {
        self.holders.get(&identity(holder)?).copied()
    }

    /// `key` of `map` gave `value`. A map is not read by that alone, but by what is done with it.
    pub fn read_key(&mut self, heap: &Heap<'_>, map: Map<'h>, key: Str<'h>, value: Value<'h>) {
        if let Some(parent) = self.path_of(Value::Map(map)) {
            self.come_by(heap, parent, key, value);
        }
    }

    fn come_by(&mut self, heap: &Heap<'_>, parent: usize, key: Str<'h>, value: Value<'h>) {
        let known = self.paths.len();
        let path = self.child(parent, key);
        heap.note((self.paths.len() - known) * (4 * size_of::<Path<'_>>() + key.len()));
        match identity(value) {
            Some(holder) => _ = self.holders.entry(holder).or_insert(path),
            None => self.mark(path, Certainty::Certain),
        }
        match value {
            Value::List(_) => self.mark(path, Certainty::Possible),
            Value::Bool(_) | Value::Int64(_) | Value::Float(_) if !value.is_true() => self.zero = Some(path),
            _ => {}
        }
    }

    pub fn read_whole(&mut self, value: Value<'h>, certainty: Certainty) {
        if let Some(path) = self.path_of(value) {
            self.mark(path, certainty);
        }
    }

    /// A template goes through the entries or items of `holder`.
    pub fn read_members(&mut self, heap: &Heap<'_>, holder: Value<'h>) {
        let Some(path) = self.path_of(holder) else { return };
        self.mark(path, Certainty::Possible);
        let members: Vec<(Str<'h>, Value<'h>)> = match holder {
            Value::Map(map) => map.iter().collect(),
            Value::List(list) => list.iter().map(|item| (ITEM, item)).collect(),
            _ => Vec::new(),
        };
        for (key, value) in members {
            self.come_by(heap, path, key, value);
        }
    }

    pub fn forget_zero(&mut self) {
        self.zero = None;
    }

    pub fn has_read_zero(&self) -> bool {
        self.zero.is_some()
    }

    /// The zero that was just read keeps a block that starts with `text` from being printed.
    pub fn skip_text(&mut self, text: Str<'h>) {
        let field = text.trim_ascii().strip_suffix(b":").or(text.trim_ascii().strip_suffix(b": true"));
        self.dropped.extend(self.zero.zip(field.filter(|field| field.iter().all(u8::is_ascii_alphanumeric))));
    }

    pub fn finish(self) -> ValueReads {
        let keys: Vec<Text> =
            self.paths.iter().map(|path| String::from_utf8_lossy(path.key).into()).collect();
        let spell = |path: usize| {
            let ancestors = std::iter::successors(Some(path), |&path| Some(self.paths[path].parent));
            let mut spelled: Vec<Text> =
                ancestors.take_while(|&path| path != ROOT).map(|path| keys[path].clone()).collect();
            spelled.reverse();
            spelled
        };
        let dropped =
            self.dropped.iter().map(|&(path, field)| (spell(path), String::from_utf8_lossy(field).into()));
        ValueReads {
            possibly: self.topmost(Certainty::Possible).map(spell).collect(),
            certainly: self.topmost(Certainty::Certain).map(spell).collect(),
            dropped: dropped.collect(),
        }
    }

    /// The paths that were read at least so surely, but for those below another.
    fn topmost(&self, least: Certainty) -> impl Iterator<Item = usize> {
        let is_read = move |path: usize| self.paths[path].read >= Some(least);
        // A parent comes before its children.
        let mut is_covered = vec![false; self.paths.len()];
        for (index, path) in self.paths.iter().enumerate().skip(1) {
            is_covered[index] = is_covered[path.parent] || is_read(path.parent);
        }
        self.read.iter().copied().filter(move |&path| is_read(path) && !is_covered[path])
    }
}
