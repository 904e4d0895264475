//! Finds what a path names in a document, as vmware-labs/yaml-jsonpath does.
//!
//! That dialect is older than RFC 9535, which the JSONPath crates follow, and rewriting a path cannot bridge
//! the two: a filter on a map tests the map and not its values, a comparison holds only if it holds for every
//! value on both sides, `!=` is false where a side is absent, and there are `=~ /…/` and `~` for keys.

use std::cell::Cell;
use std::cmp::Ordering;

use chartproof_gocompat::regexp::Regexp;
use chartproof_gocompat::yaml::v3::{Resolved, Value};

/// The most values that one search visits. Each `..` multiplies them.
const MOST_VISITS: usize = 2_000_000;

pub(super) struct Path(pub Vec<Segment>);

pub(super) enum Segment {
    /// `.a`, or `['a', 'b']`.
    Fields(Vec<String>),
    /// The same before a `~`: the keys themselves.
    Keys(Vec<String>),
    /// `.*` or `[*]`.
    All,
    /// `[*]~`.
    AllKeys,
    /// `[0]`, `[1:-1]`, `[0, 2]`.
    Items(Vec<Slice>),
    /// `..`: a value and all that it holds.
    Descent,
    /// `[?(…)]`: the items of a list that pass, or any other value if it passes itself.
    Filter(Filter),
}

pub(super) enum Slice {
    One(i64),
    Range { from: Option<i64>, to: Option<i64>, step: i64 },
}

pub(super) enum Filter {
    Any(Vec<Filter>),
    All(Vec<Filter>),
    Not(Box<Filter>),
    Exists(Term),
    Matches(Term, Box<Regexp>),
    Compares(Term, Comparison, Term),
}

/// Whether an operator holds for an order. Values of different types, and unequal strings, have none.
pub(super) type Comparison = fn(Option<Ordering>) -> bool;

pub(super) enum Term {
    /// From `@`.
    Here(Path),
    /// From `$`.
    Root(Path),
    Literal(Value),
}

impl Path {
    pub fn find<'v>(&self, root: &'v Value) -> Result<Vec<&'v Value>, String> {
        let search = Search { root, visits: Cell::new(0) };
        search.follow(&self.0, root).ok_or_else(|| format!("the path visits more than {MOST_VISITS} values"))
    }

    /// The first value on the longest start of the path that finds one.
    pub fn nearest<'v>(&self, root: &'v Value) -> &'v Value {
        let search = Search { root, visits: Cell::new(0) };
        let mut starts = (0..self.0.len()).rev().map(|length| &self.0[..length]);
        starts.find_map(|start| search.follow(start, root)?.first().copied()).unwrap_or(root)
    }
}

/// Its methods give `None` once it has visited too many values.
struct Search<'v> {
    root: &'v Value,
    visits: Cell<usize>,
}

impl<'v> Search<'v> {
    fn spend(&self, visits: usize) -> Option<()> {
        self.visits.set(self.visits.get().saturating_add(visits));
        (self.visits.get() <= MOST_VISITS).then_some(())
    }

    fn follow(&self, segments: &[Segment], start: &'v Value) -> Option<Vec<&'v Value>> {
        let mut found = vec![start];
        let mut has_descended = false;
        for segment in segments {
            let mut next = Vec::new();
            for value in found {
                let before = next.len();
                self.step(segment, value, has_descended, &mut next)?;
                self.spend(1 + next.len() - before)?;
            }
            found = next;
            has_descended = matches!(segment, Segment::Descent);
        }
        Some(found)
    }

    fn step(
        &self,
        segment: &Segment,
        value: &'v Value,
        has_descended: bool,
        out: &mut Vec<&'v Value>,
    ) -> Option<()> {
        match segment {
            Segment::Fields(names) => out.extend(names.iter().filter_map(|name| value.get(name))),
            Segment::Keys(names) => out.extend(names.iter().filter_map(|name| Some(&value.entry(name)?.0))),
            Segment::All => out.extend(children(value)),
            Segment::AllKeys => out.extend(value.written_entries().into_iter().map(|(key, _)| key)),
            Segment::Items(slices) => {
                let items = value.as_list().unwrap_or_default();
                for slice in slices {
                    out.extend(slice.indices(items.len() as i64).map(|index| &items[index as usize]));
                    if out.len() > MOST_VISITS {
                        return None;
                    }
                }
            }
            Segment::Descent => {
                let mut pending = vec![value];
                while let Some(value) = pending.pop() {
                    out.push(value);
                    pending.extend(children(value).into_iter().rev());
                }
            }
            Segment::Filter(filter) => {
                // A descent brings each item of a list on its own.
                for item in value.as_list().filter(|_| !has_descended).unwrap_or(std::slice::from_ref(value))
                {
                    out.extend(self.passes(filter, item)?.then_some(item));
                }
            }
        }
        Some(())
    }

    fn passes(&self, filter: &Filter, value: &'v Value) -> Option<bool> {
        self.spend(1)?;
        Some(match filter {
            Filter::Any(all) => {
                all.iter().try_fold(false, |so_far, it| Some(so_far || self.passes(it, value)?))?
            }
            Filter::All(all) => {
                all.iter().try_fold(true, |so_far, it| Some(so_far && self.passes(it, value)?))?
            }
            Filter::Not(inner) => !self.passes(inner, value)?,
            Filter::Exists(Term::Literal(literal)) => literal.meaning() == Some(&Resolved::Bool(true)),
            Filter::Exists(term) => !self.values(term, value)?.is_empty(),
            Filter::Matches(term, pattern) => {
                let all = self.values(term, value)?;
                !all.is_empty()
                    && all.iter().all(|it| it.as_str().is_some_and(|text| is_match(pattern, text)))
            }
            Filter::Compares(left, holds, right) => {
                let left = self.values(left, value)?;
                let right = self.values(right, value)?;
                self.spend(left.len().saturating_mul(right.len()))?;
                let mut pairs =
                    left.iter().flat_map(|left| right.iter().map(|right| order(left, right))).peekable();
                pairs.peek().is_some() && pairs.all(holds)
            }
        })
    }

    fn values<'t>(&self, term: &'t Term, here: &'v Value) -> Option<Vec<&'t Value>>
    where
        'v: 't,
    {
        match term {
            Term::Here(path) => self.follow(&path.0, here),
            Term::Root(path) => self.follow(&path.0, self.root),
            Term::Literal(literal) => Some(vec![literal]),
        }
    }
}

fn children(value: &Value) -> Vec<&Value> {
    let values = value.written_entries().into_iter().map(|(_, value)| value);
    values.chain(value.as_list().unwrap_or_default()).collect()
}

fn order(left: &Value, right: &Value) -> Option<Ordering> {
    match left.as_number().zip(right.as_number()) {
        Some((left, right)) => left.partial_cmp(&right),
        None => (left.text().is_some() && left == right).then_some(Ordering::Equal),
    }
}

pub(super) fn is_match(pattern: &Regexp, text: &str) -> bool {
    pattern.matches(text.as_bytes()).is_ok_and(|mut matches| matches.next().is_some())
}

impl Slice {
    /// Those within a list of `length` items. A negative index counts from the end.
    fn indices(&self, length: i64) -> impl Iterator<Item = i64> {
        let place = |index: i64| if index < 0 { index + length } else { index };
        let (from, to, step) = match *self {
            Slice::One(index) => (place(index), place(index).saturating_add(1), 1),
            Slice::Range { from, to, step } if step > 0 => {
                (from.map_or(0, place).max(0), to.map_or(length, place).min(length), step)
            }
            Slice::Range { from, to, step } => {
                (from.map_or(length - 1, place).min(length), to.map_or(-1, place).max(-1), step)
            }
        };
        std::iter::successors(Some(from), move |index| index.checked_add(step))
            .take_while(move |&index| if step > 0 { index < to } else { index > to })
            .filter(move |index| (0..length).contains(index))
    }
}
