//! Which parts of a render were generated, and by what.
//!
//! The plan is rendered with several seeds, and each render logs its calls. A call whose result moves with the
//! seed is a [`Maker`]. `scan` lays the renders side by side and finds each maker's results in them, so that all
//! other text is known to be fixed. `label` writes a maker as its function and arguments, and `fit` tells whether
//! a real value could have come from it. A stand-in for a secret is a maker too.

mod fit;
mod label;
mod scan;

use std::sync::Arc;

use chartproof_gocompat::{Data, Step, Text};
use chartproof_template::{Call, Entropy};
use foldhash::HashMap;

pub(crate) use self::scan::Makers;
use super::secrets::stand_in::StandIns;
use super::{Analysis, Inventory, RenderedObject};
use crate::render::Plan;
use crate::server::{Key, is_secret};
use crate::{Manifest, Result};

/// With three, a value of one digit is seldom taken for another.
const FEWEST_SEEDS: usize = 3;
/// More are tried while some small random number has come out the same every time.
const MOST_SEEDS: usize = 8;

/// A value, with its generated parts told from the fixed ones.
#[derive(Clone, Debug)]
pub(crate) enum Pattern {
    Fixed(Data),
    Text {
        parts: Vec<Part>,
        is_number: bool,
    },
    List(Vec<Pattern>),
    /// Each entry as its key in the first render, that key's parts, and the value.
    Map(Vec<(Text, Vec<Part>, Pattern)>),
}

#[derive(Clone, Debug)]
pub(crate) enum Part {
    Fixed(String),
    /// The number of a [`Maker`].
    Made(usize),
    /// Text that moves with the seed, and that no call accounts for. It is compared as the first seed gave it.
    Unknown(String),
}

/// What gave a generated text.
#[derive(Debug)]
struct Maker {
    /// Empty for a secret.
    function: Text,
    arguments: Vec<Pattern>,
    /// What it gave under each seed.
    texts: Vec<Text>,
    /// The template during which it was called.
    output: Text,
    /// Such as `(randAlphaNum 16)`.
    label: String,
    /// Whether the label quotes text that may be a Secret's.
    quotes_text: bool,
    has_fixed_length: bool,
}

/// Several renders of one plan, and the makers in them.
pub(crate) struct Variants<T> {
    pub renders: Vec<T>,
    pub makers: Makers,
}

impl<T> Variants<T> {
    /// The first render has the plan's own seed. `read` makes of each manifest what the caller wants of it.
    pub fn of(
        analysis: &Analysis<'_>,
        plan: &Plan,
        stand_ins: &StandIns<'_>,
        read: impl Fn(&Manifest) -> Result<T>,
    ) -> Result<Self> {
        let Entropy::Seeded(first) = plan.entropy else { unreachable!("every check is seeded") };
        let mut renders = Vec::new();
        let mut logs = Vec::<Vec<Call>>::new();
        while renders.len() < FEWEST_SEEDS || renders.len() < MOST_SEEDS && scan::has_tie(&logs) {
            let entropy = Entropy::Seeded(first + renders.len() as u64);
            let variant = stand_ins.put_into(Plan { entropy, ..plan.clone() }, renders.len());
            let (manifest, log) = analysis.logged(&variant, !stand_ins.is_empty())?;
            renders.push(read(&manifest)?);
            logs.push(log);
        }
        let mut makers = Makers::default();
        for (label, texts) in stand_ins.texts(renders.len()) {
            makers.add_secret(&label, texts);
        }
        makers.add_calls(&logs);
        Ok(Variants { renders, makers })
    }
}

/// Each item of the first list with its peers: those of the others that stand at the same place in one template's output.
pub(crate) fn side_by_side<'a, T>(lists: &[&'a [T]], source: impl Fn(&T) -> &str) -> Vec<Vec<&'a T>> {
    let numbered = |list: &'a [T]| {
        let mut counts = HashMap::<&str, usize>::default();
        let source = &source;
        list.iter().map(move |item| {
            let count = counts.entry(source(item)).or_default();
            *count += 1;
            ((source(item), *count), item)
        })
    };
    let others: Vec<HashMap<_, _>> = lists[1..].iter().map(|list| numbered(list).collect()).collect();
    let with_peers = |(place, item)| {
        [item]
            .into_iter()
            .chain(others.iter().map(|other| other.get(&place).copied().unwrap_or(item)))
            .collect()
    };
    numbered(lists[0]).map(with_peers).collect()
}

/// The objects of one run that have generated parts.
pub(crate) struct Generated {
    makers: Makers,
    shapes: HashMap<Key, Pattern>,
}

impl Generated {
    pub fn of(analysis: &Analysis<'_>, plan: &Plan) -> Result<Self> {
        let read = |manifest: &Manifest| analysis.objects.inventory(manifest);
        let Variants::<Arc<Inventory>> { renders, makers } =
            Variants::of(analysis, plan, &StandIns::NONE, read)?;
        let lists: Vec<&[RenderedObject]> = renders.iter().map(|objects| &*objects.entries).collect();
        let peers = side_by_side(&lists, |object| &object.source);
        let moving =
            peers.iter().filter(|peers| peers.iter().any(|peer| !Arc::ptr_eq(&peer.data, &peers[0].data)));
        let shape = |peers: &Vec<&RenderedObject>| {
            (
                peers[0].key.clone(),
                makers.shape(&peers.iter().map(|peer| &*peer.data).collect::<Vec<_>>(), &peers[0].source),
            )
        };
        Ok(Generated { shapes: moving.map(shape).collect(), makers })
    }

    /// Whether each render gives the object another name.
    pub fn names(&self, object: &RenderedObject) -> bool {
        ["name", "namespace"].iter().any(|key| {
            self.shape_at(object, &[Step::Key("metadata".into()), Step::Key((*key).into())]).is_some()
        })
    }

    /// The field with a label for each generated part, if it has any.
    pub fn labelled(&self, object: &RenderedObject, path: &[Step]) -> Option<Data> {
        Some(self.makers.labelled(self.shape_at(object, path)?))
    }

    /// Whether a real render could give the field this value, if the field has generated parts.
    pub fn admits(&self, object: &RenderedObject, path: &[Step], value: &Data) -> Option<bool> {
        // The server stores a Secret's `stringData` as `data`.
        if let [Step::Key(table), key] = path
            && &**table == "data"
            && is_secret(&object.data)
            && let Some(shape) = self.shape_at(object, &[Step::Key("stringData".into()), key.clone()])
        {
            let plain = value.as_str().and_then(super::variance::decoded);
            return Some(plain.is_some_and(|plain| self.makers.admits(shape, &plain.into())));
        }
        Some(self.makers.admits(self.shape_at(object, path)?, value))
    }

    fn shape_at(&self, object: &RenderedObject, path: &[Step]) -> Option<&Pattern> {
        let mut shape = self.shapes.get(&object.key)?;
        let mut data = &*object.data;
        for step in path {
            let next = data.follow(std::slice::from_ref(step))?;
            shape = match (shape, step) {
                (Pattern::Map(entries), Step::Key(key)) => {
                    &entries[entries.binary_search_by_key(&key, |it| &it.0).ok()?].2
                }
                (Pattern::List(items), Step::Index(index)) => items.get(*index)?,
                (Pattern::List(items), _) => {
                    items.get(data.as_list()?.iter().position(|it| std::ptr::eq(it, next))?)?
                }
                _ => return None,
            };
            data = next;
        }
        Some(shape).filter(|shape| !matches!(shape, Pattern::Fixed(_)))
    }
}
