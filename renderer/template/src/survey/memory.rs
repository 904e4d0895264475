//! The dicts and lists that templates make, what they store in them and in the values, and what reading one reads.
//!
//! Nothing is ever taken out: a field may be all that any template stored in it, at any time.

use std::collections::BTreeMap;
use std::rc::Rc;

use chartproof_gocompat::{Data, Map, Text};
use foldhash::{HashMap, HashSet};

use super::known::{Atom, Known};
use super::texts::{Texts, has_actions};
use super::{KeyId, Keys, Use};

/// What lies deeper than this in the values is read whole, which ends a loop that descends.
const DEEPEST_KEY: usize = 16;
/// From this pass on, a store forgets which constant it is given.
const FIRST_BLURRED_PASS: usize = 3;
/// A merge that reaches more maps than this gives up on the rest.
const MOST_MERGED: usize = 1000;
const GLOBAL: &str = "global";

#[derive(Clone, Copy, Debug, PartialEq, Eq, Hash, PartialOrd, Ord)]
pub struct ObjectId(usize);

#[derive(Clone, Copy, Debug, PartialEq, Eq, Hash, PartialOrd, Ord)]
pub struct ListId(usize);

/// A dict, or what templates stored at a key of the values.
#[derive(Clone, Default)]
struct Object {
    fields: BTreeMap<Text, Known>,
    /// What was stored under keys that are not known.
    elsewhere: Known,
    /// The maps that were merged into it, or of which it is a copy.
    merged: Known,
    /// Whether it has more fields, of which nothing is known.
    is_open: bool,
}

/// Where in a dict something is stored.
#[derive(Clone, Copy)]
pub enum Slot<'n> {
    Field(&'n str),
    Elsewhere,
    Merged,
}

pub struct Memory {
    pub keys: Keys,
    pub texts: Texts,
    /// The merged values.
    pub values: Data,
    /// Whether this pass has stored something new.
    pub has_changed: bool,
    /// The work that the walk has yet to count.
    pub steps: usize,
    /// The code that was stored in something unknown.
    pub stray_code: Known,
    pass: usize,
    objects: Vec<Object>,
    roots: HashSet<ObjectId>,
    /// An entry for each key at or below which something was stored.
    stored: HashMap<KeyId, ObjectId>,
    lists: Vec<Rc<[Known]>>,
    list_ids: HashMap<Rc<[Known]>, ListId>,
    code: HashMap<KeyId, Rc<[Atom]>>,
}

impl Memory {
    pub fn new(values: &Map) -> Self {
        Memory {
            keys: Keys::new(),
            texts: Texts::default(),
            values: values.clone().into(),
            has_changed: false,
            steps: 0,
            stray_code: Known::default(),
            pass: 0,
            objects: Vec::new(),
            roots: HashSet::default(),
            stored: HashMap::default(),
            lists: Vec::new(),
            list_ids: HashMap::default(),
            code: HashMap::default(),
        }
    }

    pub fn begin_pass(&mut self, pass: usize) {
        self.pass = pass;
        self.has_changed = false;
    }

    pub fn new_object(&mut self, fields: impl IntoIterator<Item = (Text, Known)>) -> ObjectId {
        self.objects.push(Object { fields: fields.into_iter().collect(), ..Object::default() });
        ObjectId(self.objects.len() - 1)
    }

    /// Something with many fields, one of which is known.
    pub fn new_struct(&mut self, name: &str, value: Known) -> Known {
        let id = self.new_object([(name.into(), value)]);
        self.objects[id.0].is_open = true;
        Atom::Object(id).into()
    }

    /// Gives a dict that nothing has seen yet one of its fields.
    pub fn start_with(&mut self, id: ObjectId, name: Text, value: Known) {
        self.objects[id.0].fields.insert(name, value.or(&value));
    }

    /// Marks a chart's `.`, which recursion hands on as it is.
    pub fn keep_whole(&mut self, root: ObjectId) {
        self.roots.insert(root);
    }

    pub fn is_root(&self, id: ObjectId) -> bool {
        self.roots.contains(&id)
    }

    pub fn fields_of(&self, id: ObjectId) -> Vec<(Text, Known)> {
        self.objects[id.0].fields.clone().into_iter().collect()
    }

    /// What an object holds beside its fields: under unknown keys, and merged into it.
    pub fn rest_of(&self, id: ObjectId) -> (Known, Known) {
        let object = &self.objects[id.0];
        let elsewhere =
            if object.is_open { Known::unknown().or(&object.elsewhere) } else { object.elsewhere.clone() };
        (elsewhere, object.merged.clone())
    }

    /// A subchart's `global` has what its parent's has.
    pub fn hand_down_global(&mut self, parent: KeyId, subchart: KeyId) {
        let above = self.field(&Atom::Key(parent).into(), Some(GLOBAL));
        self.store(&Atom::Key(subchart).into(), Slot::Field(GLOBAL), &above);
    }

    pub fn list(&mut self, items: &[Known]) -> ListId {
        if let Some(&id) = self.list_ids.get(items) {
            return id;
        }
        let id = ListId(self.lists.len());
        self.lists.push(items.into());
        self.list_ids.insert(self.lists[id.0].clone(), id);
        id
    }

    pub fn items_of(&self, id: ListId) -> Rc<[Known]> {
        self.lists[id.0].clone()
    }

    pub fn bag(&mut self, item: Known) -> Known {
        Atom::Bag(self.list(&[item])).into()
    }

    /// The entry `name` of `holder`. Without a name, it is any entry or item.
    pub fn field(&mut self, holder: &Known, name: Option<&str>) -> Known {
        let mut found = Vec::new();
        for atom in self.with_merged(holder) {
            match atom {
                Atom::Key(key) => self.field_of_key(key, name, &mut found),
                Atom::Object(id) => {
                    let object = &self.objects[id.0];
                    match name {
                        Some(name) if object.fields.contains_key(name) => {}
                        _ if object.is_open => found.push(Atom::Unknown),
                        Some(_) => found.push(Atom::Nil),
                        None => {}
                    }
                    self.field_of_object(id, name, &mut found);
                }
                Atom::List(id) | Atom::Bag(id) => {
                    found.extend(self.lists[id.0].iter().flat_map(Known::atoms))
                }
                Atom::Files { .. } => found.push(Atom::UnseenCode),
                Atom::Code(_) | Atom::UnseenCode => found.extend([atom, Atom::Unknown]),
                Atom::Nil => found.extend(name.map(|_| Atom::Nil)),
                _ => found.push(Atom::Unknown),
            }
        }
        self.steps += found.len();
        found.into_iter().collect()
    }

    fn field_of_object(&self, id: ObjectId, name: Option<&str>, found: &mut Vec<Atom>) {
        let object = &self.objects[id.0];
        found.extend(object.elsewhere.atoms());
        match name {
            Some(name) => found.extend(object.fields.get(name).into_iter().flat_map(Known::atoms)),
            None => found.extend(object.fields.values().flat_map(Known::atoms)),
        }
    }

    fn field_of_key(&mut self, key: KeyId, name: Option<&str>, found: &mut Vec<Atom>) {
        if self.keys[key].depth >= DEEPEST_KEY {
            return found.extend(self.read(&Atom::Key(key).into()).atoms());
        }
        found.push(Atom::Key(self.keys.child(key, name)));
        let Some(&stored) = self.stored.get(&key) else { return };
        self.field_of_object(stored, name, found);
        // What was stored in any entry may be in this one, and the other way round.
        let parent = &self.keys[key];
        let twins: Vec<KeyId> = match name {
            Some(_) => parent.any.into_iter().collect(),
            None => parent.children.values().copied().collect(),
        };
        found.extend(twins.into_iter().filter(|twin| self.stored.contains_key(twin)).map(Atom::Key));
    }

    /// The keys of the entries of `holder`, or the numbers of its items. That reads which there are.
    pub fn names(&mut self, holder: &Known) -> Known {
        let mut found = Vec::new();
        for atom in self.with_merged(holder) {
            match atom {
                Atom::Object(id) => self.names_of_object(id, &mut found),
                Atom::Key(key) => {
                    let any = self.keys.child(key, None);
                    self.keys.note(any, Use::Tested);
                    found.push(Atom::Unknown);
                    for map in self.values_at(key).iter().filter_map(Data::as_map) {
                        let code = map.iter().filter(|(name, _)| has_actions(name));
                        found.extend(code.map(|(name, _)| self.texts.atom(name)));
                    }
                }
                Atom::Files { prefix, .. } => found.push(Atom::Around(prefix, self.texts.id(""))),
                Atom::Code(_) | Atom::UnseenCode => found.extend([atom, Atom::Unknown]),
                Atom::Nil => {}
                _ => found.push(Atom::Unknown),
            }
        }
        found.into_iter().collect()
    }

    fn names_of_object(&mut self, id: ObjectId, found: &mut Vec<Atom>) {
        let object = &self.objects[id.0];
        found.extend(object.fields.keys().map(|name| self.texts.atom(name)));
        if object.is_open || object.elsewhere.len() > 0 {
            found.push(Atom::Unknown);
            found.extend(object.elsewhere.atoms().filter(|atom| atom.is_code()));
        }
    }

    /// The atoms of `known`, and of all that was merged into them.
    fn with_merged(&mut self, known: &Known) -> Vec<Atom> {
        let mut all: Vec<Atom> = known.atoms().collect();
        let mut next = 0;
        while let Some(&atom) = all.get(next) {
            next += 1;
            let Some(id) = self.object_of(atom) else { continue };
            for merged in self.objects[id.0].merged.atoms() {
                self.steps += all.len() / 16;
                if !all.contains(&merged) {
                    all.push(merged);
                }
            }
        }
        self.steps += all.len();
        all
    }

    fn object_of(&self, atom: Atom) -> Option<ObjectId> {
        match atom {
            Atom::Object(id) => Some(id),
            Atom::Key(key) => self.stored.get(&key).copied(),
            _ => None,
        }
    }

    pub fn note(&mut self, known: &Known, used: Use) {
        for atom in self.with_merged(known) {
            if let Atom::Key(key) = atom {
                self.keys.note(key, used);
            }
        }
    }

    /// Reads all that `known` holds, and returns an unknown that is made of it.
    pub fn read(&mut self, known: &Known) -> Known {
        let mut made = vec![Atom::Unknown];
        for atom in self.all_within(known) {
            match atom {
                Atom::Key(key) => {
                    self.keys.note(key, Use::Whole);
                    made.extend_from_slice(&self.code_at(key));
                }
                Atom::Files { .. } => made.push(Atom::UnseenCode),
                Atom::Code(_) | Atom::UnseenCode => made.push(atom),
                _ => {}
            }
        }
        self.steps += made.len();
        made.into_iter().collect()
    }

    /// Hands `known` to a template that the survey cannot see, which may read it and change it.
    pub fn give_away(&mut self, known: &Known) -> Known {
        let made = self.read(known).or(&Atom::UnseenCode.into());
        let holders = self.all_within(known).into_iter().filter(|atom| matches!(atom, Atom::Object(_)));
        self.store(&holders.collect(), Slot::Elsewhere, &made);
        made
    }

    /// The atoms of `known`, and of all that templates have put into them.
    fn all_within(&mut self, known: &Known) -> Vec<Atom> {
        let mut pending: Vec<Atom> = known.atoms().collect();
        let mut seen = HashSet::default();
        let mut all = Vec::new();
        while let Some(atom) = pending.pop() {
            self.steps += 1;
            if atom.is_constant() || atom == Atom::Unknown || !seen.insert(atom) {
                continue;
            }
            all.push(atom);
            if let Atom::List(id) | Atom::Bag(id) = atom {
                pending.extend(self.lists[id.0].iter().flat_map(Known::atoms));
            }
            let Some(id) = self.object_of(atom) else { continue };
            self.field_of_object(id, None, &mut pending);
            pending.extend(self.objects[id.0].merged.atoms());
            if let Atom::Key(key) = atom {
                let below = self.keys[key].children.values().chain(&self.keys[key].any);
                pending.extend(below.filter(|key| self.stored.contains_key(key)).copied().map(Atom::Key));
            }
        }
        all
    }

    pub fn store(&mut self, holder: &Known, slot: Slot<'_>, value: &Known) {
        let is_plain = |atom: Atom| atom.is_constant() || matches!(atom, Atom::Unknown | Atom::Nil);
        for atom in holder.atoms() {
            match atom {
                Atom::Object(id) => self.store_in(id, slot, value),
                // A key of the values may be anything as it is.
                Atom::Key(_) if value.atoms().all(is_plain) => {}
                Atom::Key(key) => {
                    let id = self.stored_at(key);
                    self.store_in(id, slot, &value.atoms().filter(|atom| !is_plain(*atom)).collect());
                }
                Atom::Unknown => {
                    let code = self.read(value).atoms().filter(|atom| atom.is_code()).collect();
                    let all = self.stray_code.or(&code);
                    self.has_changed |= all != self.stray_code;
                    self.stray_code = all;
                }
                _ => {}
            }
        }
    }

    /// `merge` goes deep, so a map within `target` takes in the map under the same key of `sources`.
    pub fn merge(&mut self, target: &Known, sources: &Known) {
        let mut pending = vec![(target.clone(), sources.clone())];
        let mut seen = HashSet::default();
        while let Some((target, sources)) = pending.pop() {
            if seen.len() > MOST_MERGED {
                self.give_away(&target.or(&sources));
                continue;
            }
            self.store(&target, Slot::Merged, &sources);
            // A way through `target` finds both. Only a dict that holds another's map can change it unseen.
            for atom in target.atoms().filter(|atom| seen.insert((*atom, sources.clone()))) {
                let Atom::Object(id) = atom else { continue };
                for (name, inner) in self.fields_of(id) {
                    let maps: Known =
                        inner.atoms().filter(|it| matches!(it, Atom::Key(_) | Atom::Object(_))).collect();
                    if maps.len() > 0 {
                        pending.push((maps, self.field(&sources, Some(&name))));
                    }
                }
            }
        }
    }

    fn store_in(&mut self, id: ObjectId, slot: Slot<'_>, value: &Known) {
        let object = &mut self.objects[id.0];
        let known = match slot {
            // The field was not there at first.
            Slot::Field(name) => object.fields.entry(name.into()).or_insert_with(|| Atom::Nil.into()),
            Slot::Elsewhere => &mut object.elsewhere,
            Slot::Merged => &mut object.merged,
        };
        let all = known.or(value);
        self.steps += all.len();
        if all != *known {
            *known = if self.pass < FIRST_BLURRED_PASS { all } else { all.blurred() };
            self.has_changed = true;
        }
    }

    fn stored_at(&mut self, key: KeyId) -> ObjectId {
        if let Some(&id) = self.stored.get(&key) {
            return id;
        }
        if let Some(parent) = self.keys[key].parent {
            self.stored_at(parent);
        }
        let id = self.new_object([]);
        self.stored.insert(key, id);
        id
    }

    /// All that `key` stands for in the merged values.
    fn values_at(&self, key: KeyId) -> Vec<Data> {
        let Some(parent) = self.keys[key].parent else { return vec![self.values.clone()] };
        let mut found = Vec::new();
        for holder in self.values_at(parent) {
            match (&holder, &self.keys[key].name) {
                (_, Some(name)) => found.extend(holder.get(name).cloned()),
                (Data::Map(map), None) => found.extend(map.iter().map(|(_, value)| value.clone())),
                (_, None) => found.extend_from_slice(holder.as_list().unwrap_or_default()),
            }
        }
        found
    }

    /// The texts with actions that the values have at or below `key`.
    fn code_at(&mut self, key: KeyId) -> Rc<[Atom]> {
        if let Some(code) = self.code.get(&key) {
            return code.clone();
        }
        let mut code = Vec::new();
        let mut pending = self.values_at(key);
        while let Some(value) = pending.pop() {
            match value {
                Data::Str(text) if has_actions(&text) => code.push(self.texts.atom(&text)),
                Data::RawStr(_) => code.push(Atom::UnseenCode),
                Data::List(items) => pending.extend_from_slice(&items),
                Data::Map(map) => {
                    pending.extend(
                        map.iter().flat_map(|(name, value)| [Data::Str(name.clone()), value.clone()]),
                    );
                }
                _ => {}
            }
        }
        self.code.entry(key).or_insert(code.into()).clone()
    }
}
