//! What an unknown field was probably meant to be.

use chartproof_gocompat::{Step, spelling};

use crate::field::Field;

/// How many levels up a misplaced field is looked for.
const REACH: usize = 3;

/// A node of a schema, as far as names go.
pub trait Outline<'s>: Copy {
    /// Its named fields.
    fn fields(self) -> Vec<(&'s str, Self)>;
    /// What its items are, if it is a list.
    fn item(self) -> Option<Self>;
}

/// `owners` are the nodes of the maps around `unknown`, each with the length of its path, the nearest last.
pub fn suggest<'s, O: Outline<'s>>(unknown: Field, name: &str, owners: &[(O, usize)]) -> Option<String> {
    let (owner, _) = owners.last()?;
    let spelt = spelling::nearest(name, owner.fields().into_iter().map(|(known, _)| known));
    // One slip is likelier than a wrong place, and a wrong place likelier than several slips.
    match spelt {
        Some(known) if spelling::slips(name, known) <= 1 => Some(known.into()),
        _ => place(unknown, name, owners).or(spelt.map(String::from)),
    }
}

/// The nearest place that has a field of this name: in a map around it, or up to two levels into such a map.
fn place<'s, O: Outline<'s>>(unknown: Field, name: &str, owners: &[(O, usize)]) -> Option<String> {
    let (depth, below) = [0, 1, 2].into_iter().find_map(|levels| {
        let mut around = owners.iter().rev().take(REACH);
        around.find_map(|&(owner, depth)| Some((depth, way_down(owner, name, levels)?)))
    })?;
    let above = unknown.path().into_iter().take(depth).map(|step| match step {
        Step::Index(index) => format!("[{index}]"),
        Step::Key(key) | Step::Item { value: key, .. } => format!(".{key}"),
    });
    let path = format!("{}{below}.{name}", above.collect::<String>());
    // At the top, the leading dot is all that tells a place from a name.
    Some(if depth == 0 && below.is_empty() { path } else { path.trim_start_matches('.').into() })
}

/// The keys that lead to a map with a field `name`, exactly `levels` below `node`.
fn way_down<'s, O: Outline<'s>>(node: O, name: &str, levels: usize) -> Option<String> {
    let mut fields = node.fields().into_iter().filter(|(key, _)| *key != "status");
    if levels == 0 {
        return fields.any(|(known, _)| known == name).then(String::new);
    }
    fields.find_map(|(key, child)| {
        let rest = way_down(child.item().unwrap_or(child), name, levels - 1)?;
        Some(format!(".{key}{}{rest}", if child.item().is_some() { "[]" } else { "" }))
    })
}
