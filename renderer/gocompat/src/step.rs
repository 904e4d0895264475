//! Paths into a [`Data`] tree.

use std::borrow::Cow;

use crate::{Data, Text};

/// One step of a path into values or into an object.
#[derive(Clone, Debug, PartialEq, Eq, Hash, PartialOrd, Ord)]
pub enum Step {
    /// An entry of a map.
    Key(Text),
    /// An item of a list, by its position.
    Index(usize),
    /// The item of a list whose merge key has this value.
    Item {
        /// The merge key, such as `name`.
        key: Cow<'static, str>,
        /// What the item has there, as text.
        value: Text,
    },
}

impl Data {
    /// The value at the end of `path`.
    pub fn follow(&self, path: &[Step]) -> Option<&Data> {
        path.iter().try_fold(self, |data, step| match step {
            Step::Key(key) => data.get(key),
            Step::Index(index) => data.as_list()?.get(*index),
            Step::Item { key, value } => data
                .as_list()?
                .iter()
                .find(|item| item.get(key).and_then(Data::scalar_text).as_ref() == Some(value)),
        })
    }

    /// A string or a number as text.
    pub fn scalar_text(&self) -> Option<Text> {
        match self {
            Data::Str(text) => Some(text.clone()),
            Data::Int(number) => Some(number.to_string().into()),
            Data::Float(number) => Some(number.to_string().into()),
            _ => None,
        }
    }
}
