//! A map from text that iterates in key order.

use std::collections::{BTreeMap, btree_map};
use std::{fmt, slice};

use crate::Text;

/// Up to this many entries, comparing lengths finds a key sooner than a binary search does.
const SCANNED: usize = 16;
/// Beyond this many entries, shifting them at each change would take quadratic time.
const SHIFTED: usize = 128;

/// A map that iterates in the byte order of its keys.
///
/// Nearly all maps of a chart are small, and are built at once. As one sorted vector, such a map takes a
/// fraction of the time and memory of a B-tree. It turns into one only if it is large and is changed.
#[derive(Clone)]
pub struct Sorted<V>(Entries<V>);

#[derive(Clone)]
enum Entries<V> {
    List(Vec<(Text, V)>),
    Tree(BTreeMap<Text, V>),
}

impl<V> Sorted<V> {
    /// The value of `key`.
    #[inline]
    pub fn get(&self, key: &str) -> Option<&V> {
        match &self.0 {
            Entries::List(list) => position(list, key).map(|at| &list[at].1),
            Entries::Tree(tree) => tree.get(key),
        }
    }

    /// The value of `key`, for changing.
    pub fn get_mut(&mut self, key: &str) -> Option<&mut V> {
        match &mut self.0 {
            Entries::List(list) => position(list, key).map(|at| &mut list[at].1),
            Entries::Tree(tree) => tree.get_mut(key),
        }
    }

    /// Sets `key`, and returns the value that it had.
    pub fn insert(&mut self, key: Text, value: V) -> Option<V> {
        if let Entries::List(list) = &mut self.0 {
            match list.binary_search_by(|entry| order(&entry.0, &key)) {
                Ok(at) => return Some(std::mem::replace(&mut list[at].1, value)),
                Err(at) if list.len() - at <= SHIFTED => {
                    list.insert(at, (key, value));
                    return None;
                }
                Err(_) => self.0 = Entries::Tree(std::mem::take(list).into_iter().collect()),
            }
        }
        let Entries::Tree(tree) = &mut self.0 else { unreachable!("the list was just replaced") };
        tree.insert(key, value)
    }

    /// Removes `key`, and returns the value that it had.
    pub fn remove(&mut self, key: &str) -> Option<V> {
        match &mut self.0 {
            Entries::Tree(tree) => tree.remove(key),
            Entries::List(list) => {
                let at = position(list, key)?;
                if list.len() - at <= SHIFTED {
                    return Some(list.remove(at).1);
                }
                self.0 = Entries::Tree(std::mem::take(list).into_iter().collect());
                self.remove(key)
            }
        }
    }

    /// The entries, in key order.
    #[inline]
    pub fn iter(&self) -> impl DoubleEndedIterator<Item = (&Text, &V)> + ExactSizeIterator {
        match &self.0 {
            Entries::List(list) => Iter::List(list.iter()),
            Entries::Tree(tree) => Iter::Tree(tree.iter()),
        }
    }

    /// The entries, in key order, with values for changing.
    pub fn iter_mut(&mut self) -> impl Iterator<Item = (&Text, &mut V)> {
        let (list, tree) = match &mut self.0 {
            Entries::List(list) => (list.as_mut_slice(), None),
            Entries::Tree(tree) => (Default::default(), Some(tree)),
        };
        list.iter_mut().map(|(key, value)| (&*key, value)).chain(tree.into_iter().flatten())
    }
}

#[inline]
fn position<V>(list: &[(Text, V)], key: &str) -> Option<usize> {
    if list.len() <= SCANNED {
        list.iter().position(|entry| entry.0.len() == key.len() && order(&entry.0, key).is_eq())
    } else {
        list.binary_search_by(|entry| order(&entry.0, key)).ok()
    }
}

/// The order of two keys. Their first bytes mostly decide it, which saves a call of `memcmp`.
#[inline]
fn order(left: &str, right: &str) -> std::cmp::Ordering {
    left.as_bytes().first().cmp(&right.as_bytes().first()).then_with(|| left.cmp(right))
}

/// Of two entries with one key, the later wins.
impl<V> FromIterator<(Text, V)> for Sorted<V> {
    fn from_iter<I: IntoIterator<Item = (Text, V)>>(entries: I) -> Self {
        let mut list: Vec<_> = entries.into_iter().collect();
        if !list.is_sorted_by(|left, right| order(&left.0, &right.0).is_lt()) {
            list.reverse();
            list.sort_by(|left, right| order(&left.0, &right.0));
            list.dedup_by(|earlier, later| earlier.0 == later.0);
        }
        Sorted(Entries::List(list))
    }
}

impl<V> Default for Sorted<V> {
    fn default() -> Self {
        Sorted(Entries::List(Vec::new()))
    }
}

impl<V: PartialEq> PartialEq for Sorted<V> {
    fn eq(&self, other: &Self) -> bool {
        self.iter().len() == other.iter().len() && self.iter().eq(other.iter())
    }
}

impl<V: fmt::Debug> fmt::Debug for Sorted<V> {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        f.debug_map().entries(self.iter()).finish()
    }
}

enum Iter<'a, V> {
    List(slice::Iter<'a, (Text, V)>),
    Tree(btree_map::Iter<'a, Text, V>),
}

impl<'a, V> Iterator for Iter<'a, V> {
    type Item = (&'a Text, &'a V);

    #[inline]
    fn next(&mut self) -> Option<Self::Item> {
        match self {
            Iter::List(list) => list.next().map(|(key, value)| (key, value)),
            Iter::Tree(tree) => tree.next(),
        }
    }

    #[inline]
    fn size_hint(&self) -> (usize, Option<usize>) {
        match self {
            Iter::List(list) => list.size_hint(),
            Iter::Tree(tree) => tree.size_hint(),
        }
    }
}

impl<V> DoubleEndedIterator for Iter<'_, V> {
    fn next_back(&mut self) -> Option<Self::Item> {
        match self {
            Iter::List(list) => list.next_back().map(|(key, value)| (key, value)),
            Iter::Tree(tree) => tree.next_back(),
        }
    }
}

impl<V> ExactSizeIterator for Iter<'_, V> {}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn it_behaves_as_a_b_tree_at_every_size() {
        for size in [0, 3, SCANNED + 5, SHIFTED * 4] {
            // Scattered, and some come twice.
            let key = |number: usize| Text::from((number * number % 1009).to_string());
            let start =
                || (0..size).chain(0..size / 2).enumerate().map(|(value, number)| (key(number), value));
            let (mut ours, mut model): (Sorted<_>, BTreeMap<_, _>) = (start().collect(), start().collect());
            for turn in 0..size * 2 {
                assert!(ours.iter().eq(&model) && ours.iter().rev().eq(model.iter().rev()));
                assert_eq!(ours.get(&key(turn * 3)), model.get(&key(turn * 3)));
                match turn % 3 {
                    0 => assert_eq!(ours.remove(&key(turn)), model.remove(&key(turn))),
                    _ => assert_eq!(ours.insert(key(turn), turn), model.insert(key(turn), turn)),
                }
            }
            assert!(ours.iter_mut().eq(&mut model));
            assert_eq!(ours, model.into_iter().collect());
        }
    }
}
