//! Builds a tree from a document's values: expands aliases, merges `<<` and makes strings of keys.

use foldhash::{HashMap, HashSet};

use super::Options;
use super::error::{Checked, Fault, Limit};
use super::meaning::Meaning;
use super::parser::{Lead, Visitor};
use super::scalar::Scalar;
use super::tag::Tag;
use crate::encode::Collection;

/// A value counts as this many bytes beside its text, which is about what a copy of it takes.
const VALUE_BYTES: usize = 64;

/// Stands in for a key that JSON cannot have. A repeated key further out may yet replace its map.
const BAD_KEY: &str = "\0unsupported";

pub(super) const COLLECTION_AS_KEY: &str = "a map key is itself a map or a list";
pub(super) const NULL_AS_KEY: &str = "a map key is null";
pub(super) const HUGE_KEY: &str = "a map key is a number too large for 63 bits";

/// Makes one kind of tree.
pub(super) trait Factory {
    /// Whether scalars and `<<` mean what they do in go-yaml v3, and not in v2.
    const IS_V3: bool = false;

    type Tree: Clone;
    type Key: Clone;
    /// The line and column, for a tree that keeps them.
    type Place: Copy;

    /// Called with rising offsets.
    fn place(&mut self, offset: usize) -> Self::Place;
    fn scalar(&self, place: Self::Place, meaning: Meaning, text: &str) -> Self::Tree;
    /// `text` is what JSON makes of the key.
    fn key(place: Self::Place, meaning: Meaning, text: &str) -> Self::Key;
    fn key_text(key: &Self::Key) -> &str;
    fn list(place: Self::Place, items: Vec<Self::Tree>) -> Self::Tree;
    /// Of two entries with one key, the later wins.
    fn map(place: Self::Place, entries: std::vec::Drain<'_, (Self::Key, Self::Tree)>) -> Self::Tree;
    fn items(tree: &Self::Tree) -> Option<&[Self::Tree]>;
    /// Whether a map at any depth has this key.
    fn holds_key(tree: &Self::Tree, key: &str) -> bool;
    /// Appends the entries of `tree`, and returns whether it is a map.
    fn copy_entries(tree: &Self::Tree, out: &mut Vec<(Self::Key, Self::Tree)>) -> bool;
    /// The tree as Go's `%#v` prints it, if it keeps enough for that.
    fn go_syntax(_: &Self::Tree) -> Option<String> {
        None
    }
}

/// How much has been read, with every alias counted as what it stands for.
#[derive(Clone, Copy, Default)]
struct Size {
    values: usize,
    text_bytes: usize,
}

enum Anchored<T> {
    /// Its list or map, which starts at this offset, is still open.
    Open(usize),
    Scalar(Meaning, String),
    Collection {
        tree: T,
        size: Size,
        height: usize,
    },
}

/// What the next value of a collection is for.
enum Slot<K> {
    Item,
    Key,
    Value(K),
    Merge,
    /// The value of a key that was refused.
    Nothing,
}

struct Open<'a, F: Factory> {
    lead: Lead<'a>,
    place: F::Place,
    slot: Slot<F::Key>,
    /// Where its contents start in `items` or `entries`.
    first: usize,
    /// What `<<` brought in under v3, which waits until the map has all its own keys.
    merged: Vec<(F::Key, F::Tree)>,
    size_before: Size,
    /// The levels of nesting below it.
    height: usize,
}

pub(super) struct Builder<'a, F: Factory> {
    factory: F,
    options: Options,
    open: Vec<Open<'a, F>>,
    items: Vec<F::Tree>,
    entries: Vec<(F::Key, F::Tree)>,
    anchors: HashMap<&'a str, Anchored<F::Tree>>,
    buffer: String,
    size: Size,
    aliased: Size,
    /// The first value that makes no sense. go-yaml reports any fault of syntax before it.
    fault: Option<Box<Fault>>,
    /// The first key that YAML allows and JSON does not, which Go finds last of all.
    key_fault: Option<Box<Fault>>,
    /// The offset of the first `.inf` or `.nan`, which JSON cannot hold.
    pub first_nonfinite: Option<usize>,
}

impl<'a, F: Factory> Builder<'a, F> {
    pub fn new(factory: F, options: &Options) -> Self {
        Builder {
            factory,
            options: *options,
            open: Vec::with_capacity(8),
            items: Vec::new(),
            entries: Vec::with_capacity(16),
            anchors: HashMap::default(),
            buffer: String::new(),
            size: Size { values: 1, text_bytes: 0 },
            aliased: Size::default(),
            fault: None,
            key_fault: None,
            first_nonfinite: None,
        }
    }

    /// The document's value, which is null if nothing was visited.
    pub fn finish(mut self) -> Checked<F::Tree> {
        let key_fault = self.key_fault.filter(|_| self.items.iter().any(|tree| F::holds_key(tree, BAD_KEY)));
        if let Some(fault) = self.fault.or(key_fault) {
            return Err(fault);
        }
        Ok(self.items.pop().unwrap_or_else(|| {
            let place = self.factory.place(0);
            self.factory.scalar(place, Meaning::Null, "")
        }))
    }

    /// The keys that lead to the value that comes next.
    pub fn path(&self) -> impl Iterator<Item = &str> {
        self.open
            .iter()
            .filter_map(|open| if let Slot::Value(key) = &open.slot { Some(F::key_text(key)) } else { None })
    }

    fn refuse(&mut self, fault: Box<Fault>) {
        self.fault.get_or_insert(fault);
    }

    fn set_slot(&mut self, slot: Slot<F::Key>) {
        if let Some(open) = self.open.last_mut() {
            open.slot = slot;
        }
    }

    #[inline]
    fn add_scalar(&mut self, lead: Lead<'a>, meaning: Meaning, text: &str) {
        self.size.values += 1;
        self.size.text_bytes += text.len();
        if let Some(name) = lead.anchor {
            self.anchors.insert(name, Anchored::Scalar(meaning, text.to_owned()));
        }
        let place = self.factory.place(lead.offset);
        if !lead.is_key {
            if matches!(meaning, Meaning::Float(number) if !number.is_finite()) {
                self.first_nonfinite.get_or_insert(lead.offset);
            }
            return self.add(self.factory.scalar(place, meaning, text), lead, false);
        }
        match meaning {
            Meaning::Str => self.set_slot(Slot::Value(F::key(place, meaning, text))),
            Meaning::Null => self.refuse_key(lead, meaning, NULL_AS_KEY),
            Meaning::Uint(_) => self.refuse_key(lead, meaning, HUGE_KEY),
            _ => self.set_slot(Slot::Value(F::key(place, meaning, &meaning.key(text)))),
        }
    }

    fn refuse_key(&mut self, lead: Lead<'a>, meaning: Meaning, cause: &'static str) {
        self.key_fault.get_or_insert_with(|| Fault::unplaced(lead.offset, cause));
        let place = self.factory.place(lead.offset);
        self.set_slot(Slot::Value(F::key(place, meaning, BAD_KEY)));
    }

    #[inline]
    fn add(&mut self, tree: F::Tree, lead: Lead<'a>, is_alias: bool) {
        let Some(open) = self.open.last_mut().filter(|open| !matches!(open.slot, Slot::Item)) else {
            return self.items.push(tree);
        };
        match std::mem::replace(&mut open.slot, Slot::Key) {
            Slot::Value(key) => self.entries.push((key, tree)),
            Slot::Merge => self.merge(&tree, lead.offset, is_alias),
            Slot::Key => {
                open.slot = Slot::Nothing;
                if self.fault.is_none() {
                    let go_text =
                        format!("yaml: invalid map key: {}", F::go_syntax(&tree).unwrap_or_default());
                    self.refuse(Fault::worded(lead.offset, COLLECTION_AS_KEY, go_text));
                }
            }
            Slot::Item | Slot::Nothing => {}
        }
    }

    /// In go-yaml v2 merged keys replace those written before the `<<`. The first of several maps wins.
    fn merge(&mut self, tree: &F::Tree, offset: usize, is_alias: bool) {
        let maps = F::items(tree).filter(|_| !is_alias).unwrap_or(std::slice::from_ref(tree));
        let entries = match self.open.last_mut() {
            Some(open) if F::IS_V3 => &mut open.merged,
            _ => &mut self.entries,
        };
        if !maps.iter().rev().all(|map| F::copy_entries(map, entries)) {
            self.refuse(Fault::unplaced(offset, "map merge requires map or sequence of maps as the value"));
        }
    }

    fn count_alias(&mut self, size: Size, offset: usize) -> Checked {
        self.aliased.values += size.values;
        self.aliased.text_bytes += size.text_bytes;
        if self.aliased.values * VALUE_BYTES + self.aliased.text_bytes > self.options.max_alias_bytes {
            let mut fault = Fault::past_limit(offset, Limit::AliasBytes, self.options.max_alias_bytes);
            self.fault.iter().for_each(|earlier| fault.follow(earlier));
            return Err(fault);
        }
        // go-yaml's own guard: the share of values that may come from aliases falls as a document grows.
        let all = self.size.values + size.values;
        let allowed = 0.99 - 0.89 * ((all as f64 - 4e5) / 36e5).clamp(0.0, 1.0);
        if all > 1000 && self.aliased.values as f64 / all as f64 > allowed {
            self.refuse(Fault::unplaced(offset, "document contains excessive aliasing"));
        }
        Ok(())
    }

    fn note_height(&mut self, height: usize) {
        if let Some(open) = self.open.last_mut() {
            open.height = open.height.max(height);
        }
    }

    fn check_unique_keys(&mut self, map: &Open<'a, F>) {
        let mut seen = HashSet::default();
        let repeated =
            self.entries[map.first..].iter().map(|(key, _)| F::key_text(key)).find(|key| !seen.insert(*key));
        if let Some(key) = repeated {
            self.refuse(Fault::unplaced(
                map.lead.offset,
                format!("the map that starts here has the key {key:?} twice"),
            ));
        }
    }
}

impl<'a, F: Factory> Visitor<'a> for Builder<'a, F> {
    fn scalar(&mut self, lead: Lead<'a>, scalar: Scalar<'a>) -> Checked {
        let mut buffer = std::mem::take(&mut self.buffer);
        let text = scalar.text(&mut buffer);
        let is_bare = lead.tag == Tag::None && scalar.is_plain();
        if lead.is_key && text == "<<" && (is_bare || matches!(lead.tag, Tag::Bare | Tag::Merge)) {
            self.set_slot(Slot::Merge);
        } else if lead.tag == Tag::None {
            let resolve = if F::IS_V3 { Meaning::of_v3 } else { Meaning::of };
            self.add_scalar(lead, if is_bare { resolve(text) } else { Meaning::Str }, text);
        } else {
            let (meaning, text) = Meaning::tagged(text, lead.tag, lead.offset).unwrap_or_else(|fault| {
                self.refuse(fault);
                (Meaning::Str, text.into())
            });
            self.add_scalar(lead, meaning, &text);
        }
        self.buffer = buffer;
        Ok(())
    }

    fn alias(&mut self, lead: Lead<'a>, name: &'a str) -> Checked {
        self.size.values += 1;
        // The name stays out of our causes: an unquoted password may start with `*`.
        match self.anchors.get(name) {
            None => {
                let go_text = format!("yaml: unknown anchor '{name}' referenced");
                return Err(Fault::worded(
                    lead.offset,
                    "an alias names an unknown anchor; quote a string that starts with '*'",
                    go_text,
                ));
            }
            Some(Anchored::Open(_)) => {
                let go_text = format!("yaml: anchor '{name}' value contains itself");
                self.refuse(Fault::worded(lead.offset, "an anchored value contains itself", go_text));
                self.add_scalar(lead, Meaning::Str, "");
            }
            Some(Anchored::Scalar(meaning, text)) => {
                let (meaning, text) = (*meaning, text.clone());
                self.count_alias(Size { values: 1, text_bytes: text.len() }, lead.offset)?;
                self.add_scalar(lead, meaning, &text);
            }
            Some(Anchored::Collection { tree, size, height }) => {
                let (tree, size, height) = (tree.clone(), *size, *height);
                if self.open.len() + height > self.options.max_depth {
                    return Err(Fault::past_limit(lead.offset, Limit::Depth, self.options.max_depth));
                }
                self.count_alias(size, lead.offset)?;
                self.size.values += size.values;
                self.size.text_bytes += size.text_bytes;
                self.note_height(height);
                self.add(tree, lead, true);
            }
        }
        Ok(())
    }

    fn open(&mut self, lead: Lead<'a>, collection: Collection) -> Checked {
        if let Some(name) = lead.anchor {
            self.anchors.insert(name, Anchored::Open(lead.offset));
        }
        let (slot, first) = match collection {
            Collection::List => (Slot::Item, self.items.len()),
            Collection::Map => (Slot::Key, self.entries.len()),
        };
        self.open.push(Open {
            lead,
            place: self.factory.place(lead.offset),
            slot,
            first,
            merged: Vec::new(),
            size_before: self.size,
            height: 0,
        });
        self.size.values += 1;
        Ok(())
    }

    fn close(&mut self) -> Checked {
        let Some(open) = self.open.pop() else { return Ok(()) };
        let tree = if matches!(open.slot, Slot::Item) {
            F::list(open.place, self.items.drain(open.first..).collect())
        } else {
            if self.options.unique_keys {
                self.check_unique_keys(&open);
            }
            if F::IS_V3 {
                self.entries.splice(open.first..open.first, open.merged);
            }
            F::map(open.place, self.entries.drain(open.first..))
        };
        let height = open.height + 1;
        // A later anchor of the same name, inside this value, stays in force.
        if let Some(anchored) = open.lead.anchor.and_then(|name| self.anchors.get_mut(name))
            && matches!(anchored, Anchored::Open(offset) if *offset == open.lead.offset)
        {
            let size = Size {
                values: self.size.values - open.size_before.values,
                text_bytes: self.size.text_bytes - open.size_before.text_bytes,
            };
            *anchored = Anchored::Collection { tree: tree.clone(), size, height };
        }
        self.note_height(height);
        self.add(tree, open.lead, false);
        Ok(())
    }
}
