//! Which paths of the job's values were read.

use chartproof_gocompat::Text;
use foldhash::HashMap;

use crate::heap::{Heap, Map, Str, Value};

/// The empty path.
const ROOT: usize = 0;

struct Path<'h> {
    parent: usize,
    key: Str<'h>,
    is_read: bool,
}

pub struct ValueReads<'h> {
    paths: Vec<Path<'h>>,
    children: HashMap<(usize, Str<'h>), usize>,
    /// The path of each map of the values that a template has come by, by its identity.
    maps: HashMap<usize, usize>,
    /// The paths that were read, in order.
    read: Vec<usize>,
}

impl<'h> ValueReads<'h> {
    pub fn new() -> Self {
        ValueReads {
            paths: vec![Path { parent: ROOT, key: b"", is_read: false }],
            children: HashMap::default(),
            maps: HashMap::default(),
            read: Vec::new(),
        }
    }

    pub fn add_root(&mut self, values: Map<'h>, keys: &[&'h str]) {
        let path = keys.iter().fold(ROOT, |path, key| self.child(path, key.as_bytes()));
        self.maps.insert(values.identity(), path);
    }

    fn child(&mut self, parent: usize, key: Str<'h>) -> usize {
        *self.children.entry((parent, key)).or_insert_with(|| {
            self.paths.push(Path { parent, key, is_read: false });
            self.paths.len() - 1
        })
    }

    fn mark(&mut self, path: usize) {
        if !std::mem::replace(&mut self.paths[path].is_read, true) {
            self.read.push(path);
        }
    }

    /// `key` of `map` gave `value`. A map is not read by that alone, but by what is done with it.
    pub fn read_key(&mut self, heap: &Heap<'_>, map: Map<'h>, key: Str<'h>, value: Value<'h>) {
        let Some(&parent) = self.maps.get(&map.identity()) else { return };
        let known = self.paths.len();
        let path = self.child(parent, key);
        heap.note((self.paths.len() - known) * (4 * size_of::<Path<'_>>() + key.len()));
        match value {
            Value::Map(inner) => _ = self.maps.entry(inner.identity()).or_insert(path),
            _ => self.mark(path),
        }
    }

    pub fn read_whole(&mut self, map: Map<'h>) {
        if let Some(&path) = self.maps.get(&map.identity()) {
            self.mark(path);
        }
    }

    /// The paths that were read, but for those below another.
    pub fn into_paths(self) -> Vec<Vec<Text>> {
        // A parent comes before its children.
        let mut is_covered = vec![false; self.paths.len()];
        for (index, path) in self.paths.iter().enumerate().skip(1) {
            is_covered[index] = is_covered[path.parent] || self.paths[path.parent].is_read;
        }
        let keys: Vec<Text> =
            self.paths.iter().map(|path| String::from_utf8_lossy(path.key).into()).collect();
        let spell = |&path: &usize| {
            let ancestors = std::iter::successors(Some(path), |&path| Some(self.paths[path].parent));
            let mut spelled: Vec<Text> =
                ancestors.take_while(|&path| path != ROOT).map(|path| keys[path].clone()).collect();
            spelled.reverse();
            spelled
        };
        self.read.iter().filter(|&&path| !is_covered[path]).map(spell).collect()
    }
}
