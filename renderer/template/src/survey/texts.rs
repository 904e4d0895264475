//! The strings that the survey knows, and what joining them gives.

use chartproof_gocompat::Text;
use foldhash::HashMap;

use super::known::{Atom, Known};

/// Longer strings name no key and no template.
const LONGEST_NAME: usize = 200;
/// Joining gives an unknown string where it could give more than this many.
const MOST_JOINED: usize = 64;

#[derive(Clone, Copy, Debug, PartialEq, Eq, Hash, PartialOrd, Ord)]
pub struct TextId(usize);

#[derive(Default)]
pub struct Texts {
    all: Vec<Text>,
    ids: HashMap<Text, TextId>,
}

pub fn has_actions(text: &str) -> bool {
    text.contains("{{")
}

impl Texts {
    pub fn id(&mut self, text: &str) -> TextId {
        if let Some(&id) = self.ids.get(text) {
            return id;
        }
        let id = TextId(self.all.len());
        self.all.push(text.into());
        self.ids.insert(self.all[id.0].clone(), id);
        id
    }

    pub fn get(&self, id: TextId) -> Text {
        self.all[id.0].clone()
    }

    pub fn atom(&mut self, text: &str) -> Atom {
        if has_actions(text) { Atom::Code(self.id(text)) } else { Atom::Str(self.id(text)) }
    }

    pub fn known(&mut self, text: &str) -> Known {
        self.atom(text).into()
    }

    /// The strings that `known` may be, if it can be nothing else. A nil names nothing, and is left out.
    pub fn strings(&self, known: &Known) -> Option<Vec<Text>> {
        let atoms = known.atoms().filter(|atom| *atom != Atom::Nil);
        atoms.map(|atom| if let Atom::Str(id) = atom { Some(self.get(id)) } else { None }).collect()
    }

    /// Whether `atom` may be the string `name`.
    pub fn may_be(&self, atom: Atom, name: &str) -> bool {
        match atom {
            Atom::Str(id) => *self.all[id.0] == *name,
            Atom::Around(start, end) => {
                name.starts_with(&*self.all[start.0]) && name.ends_with(&*self.all[end.0])
            }
            Atom::Nil => false,
            _ => true,
        }
    }

    /// One text behind another.
    pub fn join(&mut self, first: &Known, second: &Known) -> Known {
        let mut joined: Vec<Atom> = first.atoms().chain(second.atoms()).filter(|it| it.is_code()).collect();
        if first.len() * second.len() > MOST_JOINED {
            joined.push(Atom::Unknown);
            return joined.into_iter().collect();
        }
        for left in first.atoms() {
            for right in second.atoms() {
                joined.push(self.join_atoms(left, right));
            }
        }
        joined.into_iter().collect()
    }

    fn join_atoms(&mut self, left: Atom, right: Atom) -> Atom {
        let (start, end) = match (left, right) {
            (Atom::Str(left), Atom::Str(right)) => {
                let whole = format!("{}{}", self.get(left), self.get(right));
                let is_kept = whole.len() <= LONGEST_NAME || has_actions(&whole);
                return if is_kept { self.atom(&whole) } else { Atom::Unknown };
            }
            (Atom::Str(left), right) => {
                let (start, end) = self.ends(right);
                (format!("{}{start}", self.get(left)), end.to_string())
            }
            (left, Atom::Str(right)) => {
                let (start, end) = self.ends(left);
                (start.to_string(), format!("{end}{}", self.get(right)))
            }
            (left, right) => (self.ends(left).0.to_string(), self.ends(right).1.to_string()),
        };
        match start.len() + end.len() {
            1..=LONGEST_NAME => Atom::Around(self.id(&start), self.id(&end)),
            _ => Atom::Unknown,
        }
    }

    fn ends(&self, atom: Atom) -> (Text, Text) {
        match atom {
            Atom::Around(start, end) => (self.get(start), self.get(end)),
            _ => Default::default(),
        }
    }
}
