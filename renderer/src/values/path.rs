//! Paths into values, such as `a.b[0]["x.y"]`.

use std::sync::Arc;

use chartproof_gocompat::{Data, Map, Step};

use crate::base::path_syntax::{self, Brackets};
use crate::{Error, ErrorKind, Limit, Limits, Result};

/// The highest index that Helm's `--set` accepts. A path has the same bound.
pub(super) const LAST_INDEX: usize = 65_536;

pub(crate) fn parse_path(path: &str) -> Result<Vec<Step>> {
    let refuse = |why: &str| Error::new(ErrorKind::Values, format!("`{path}` is not a path: {why}"));
    let steps = path_syntax::parse(path, Brackets::Positions).map_err(refuse)?;
    if !matches!(steps.first(), Some(Step::Key(_))) {
        return Err(refuse("it must start with a key"));
    }
    if steps.iter().any(|step| matches!(step, Step::Index(index) if *index > LAST_INDEX)) {
        return Err(refuse(&format!("an index goes up to {LAST_INDEX}")));
    }
    Ok(steps)
}

/// Refuses a path that would build more nesting or more list items than `limits` allow.
pub(super) fn check_size(path: &[Step], limits: &Limits) -> Result<()> {
    let items: usize = path.iter().map(|step| if let Step::Index(index) = step { *index } else { 0 }).sum();
    if path.len() > limits.size(Limit::Nesting) {
        return Err(Error::limit(Limit::Nesting, "a path into the values is too deep"));
    }
    if items > limits.size(Limit::ListItems) {
        return Err(Error::limit(Limit::ListItems, "a path into the values makes too many list items"));
    }
    Ok(())
}

/// Sets `path`, replacing whatever stands in its way: unlike with `--set`, the later always wins.
pub(crate) fn place(root: &mut Map, path: &[Step], value: Data) {
    let mut whole = Data::Map(std::mem::take(root));
    *path.iter().fold(&mut whole, make_way) = value;
    if let Data::Map(map) = whole {
        *root = map;
    }
}

fn make_way<'a>(data: &'a mut Data, step: &Step) -> &'a mut Data {
    match (step, &*data) {
        (Step::Key(_), Data::Map(_)) | (Step::Index(_), Data::List(_)) => {}
        (Step::Key(_), _) => *data = Map::new().into(),
        _ => *data = Vec::new().into(),
    }
    match (step, data) {
        (Step::Key(key), Data::Map(map)) => {
            if !map.contains_key(key) {
                map.insert(key.clone(), Data::Null);
            }
            map.get_mut(key).expect("the key was just set")
        }
        (Step::Index(index), Data::List(items)) => item(Arc::make_mut(items), *index),
        (_, other) => other,
    }
}

/// The item at `index`, in a list that is padded with nulls to reach it.
pub(super) fn item(items: &mut Vec<Data>, index: usize) -> &mut Data {
    if items.len() <= index {
        items.resize(index + 1, Data::Null);
    }
    &mut items[index]
}
