//! What the survey knows of an expression: all that it may be.

use std::hash::{Hash, Hasher};
use std::rc::Rc;

use super::memory::{ListId, ObjectId};
use super::texts::TextId;
use super::{Condition, Form, KeyId};

/// An expression that may be more constants than this counts as unknown.
const MOST_CONSTANTS: usize = 64;

/// One thing that an expression may be.
#[derive(Clone, Copy, Debug, PartialEq, Eq, Hash, PartialOrd, Ord)]
pub enum Atom {
    /// Anything, but for a part of the values that has not been counted as read.
    Unknown,
    Nil,
    Bool(bool),
    Int(i64),
    /// This string, which has no action in it.
    Str(TextId),
    /// A string that starts with the first and ends with the second.
    Around(TextId, TextId),
    /// Something that holds this text, which has actions that `tpl` would run.
    Code(TextId),
    /// Something that may hold actions which the survey has not seen.
    UnseenCode,
    Key(KeyId),
    Object(ObjectId),
    /// A list of just these items.
    List(ListId),
    /// A list of any length, each item of which is any of these.
    Bag(ListId),
    /// Those of a chart's files whose names start with `prefix`.
    Files {
        chart: usize,
        prefix: TextId,
    },
}

impl Atom {
    pub fn is_constant(self) -> bool {
        matches!(self, Atom::Bool(_) | Atom::Int(_) | Atom::Str(_) | Atom::Around(..))
    }

    pub fn is_code(self) -> bool {
        matches!(self, Atom::Code(_) | Atom::UnseenCode)
    }
}

/// Two that have the same atoms are equal, whatever their conditions.
#[derive(Clone, Debug, Default)]
pub struct Known {
    /// Sorted, and each once.
    atoms: Rc<[Atom]>,
    /// When it is true, where the atoms do not say so.
    pub condition: Option<Condition>,
}

impl PartialEq for Known {
    fn eq(&self, other: &Known) -> bool {
        self.atoms == other.atoms
    }
}

impl Eq for Known {}

impl Hash for Known {
    fn hash<H: Hasher>(&self, state: &mut H) {
        self.atoms.hash(state);
    }
}

impl From<Atom> for Known {
    fn from(atom: Atom) -> Self {
        Known { atoms: Rc::new([atom]), condition: None }
    }
}

impl FromIterator<Atom> for Known {
    fn from_iter<I: IntoIterator<Item = Atom>>(atoms: I) -> Self {
        let mut atoms = Vec::from_iter(atoms);
        atoms.sort_unstable();
        atoms.dedup();
        let is_unknown = atoms.first() == Some(&Atom::Unknown);
        if is_unknown || atoms.iter().filter(|atom| atom.is_constant()).count() > MOST_CONSTANTS {
            atoms.retain(|atom| !atom.is_constant() && !matches!(atom, Atom::Unknown | Atom::Nil));
            atoms.insert(0, Atom::Unknown);
        }
        Known { atoms: atoms.into(), condition: None }
    }
}

impl Known {
    pub fn unknown() -> Self {
        Atom::Unknown.into()
    }

    /// Any of `all`.
    pub fn any_of<'k>(all: impl IntoIterator<Item = &'k Known>) -> Self {
        all.into_iter().flat_map(Known::atoms).collect()
    }

    pub fn atoms(&self) -> impl Iterator<Item = Atom> + '_ {
        self.atoms.iter().copied()
    }

    pub fn len(&self) -> usize {
        self.atoms.len()
    }

    pub fn has(&self, atom: Atom) -> bool {
        self.atoms.binary_search(&atom).is_ok()
    }

    /// The one thing that it can be.
    pub fn only(&self) -> Option<Atom> {
        if let [atom] = *self.atoms { Some(atom) } else { None }
    }

    pub fn keys(&self) -> impl Iterator<Item = KeyId> + '_ {
        self.atoms().filter_map(|atom| if let Atom::Key(key) = atom { Some(key) } else { None })
    }

    pub fn or(&self, other: &Known) -> Known {
        if self == other { Known { condition: None, ..self.clone() } } else { Known::any_of([self, other]) }
    }

    /// The same without its constants, so that a loop which makes ever new ones comes to an end.
    pub fn blurred(&self) -> Known {
        self.atoms().map(|atom| if atom.is_constant() { Atom::Unknown } else { atom }).collect()
    }

    pub fn true_when(self, condition: impl Into<Condition>) -> Known {
        Known { condition: Some(condition.into()).filter(Condition::is_small), ..self }
    }

    /// That one of the keys which it may be is set.
    pub fn some_key_is_set(&self) -> Option<Condition> {
        // A subchart's `global` is its parents' too. The one of the root chart comes first, and is the one to set.
        let each = self.keys().take(4).map(|key| Condition::from(Form::IsSet(key)));
        each.reduce(|one, other| one.or(&other))
    }
}
