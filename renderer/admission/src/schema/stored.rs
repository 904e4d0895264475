//! An object of a built-in kind as admission sees it: with its defaults, and without what is not stored.

use chartproof_gocompat::{Data, Map};

use super::{FieldType, Schema, defaults};
use crate::field::whole_number;
use crate::quantity::Quantity;

const DEEPEST: usize = 64;

impl Schema {
    /// `data` must have been decoded.
    pub fn stored(&self, shape: &FieldType, data: &Data, depth: usize) -> Data {
        match (shape, data) {
            _ if depth > DEEPEST => data.clone(),
            (FieldType::Struct(position), Data::Map(map)) => self.stored_fields(*position, map, depth).into(),
            (FieldType::Map(values), Data::Map(map)) => {
                let entries =
                    map.iter().map(|(key, value)| (key.clone(), self.stored(values, value, depth + 1)));
                entries.collect::<Map>().into()
            }
            (FieldType::List(shape, _), Data::List(items)) => {
                items.iter().map(|item| self.stored(shape, item, depth + 1)).collect::<Vec<_>>().into()
            }
            (FieldType::Quantity, Data::Int(_) | Data::Float(_)) => match whole_number(data) {
                Some(number) => number.to_string().into(),
                None => Quantity::of(data).map_or(Data::Null, |it| it.to_string().into()),
            },
            _ => whole_number(data).map_or_else(|| data.clone(), Data::Int),
        }
    }

    fn stored_fields(&self, position: usize, written: &Map, depth: usize) -> Map {
        let owner = self.name_of(position);
        let is_stored = |key: &str, value: &Data| match (self.field(position, key), value) {
            (_, Data::Str(text)) => !text.is_empty() || defaults::is_meaningful_when_empty(key),
            (_, Data::List(items)) => !items.is_empty(),
            (Some(FieldType::Map(_)), Data::Map(map)) => !map.is_empty(),
            _ => !defaults::is_unstored_zero(owner, key, value),
        };
        let kept = written.iter().filter(|(key, value)| is_stored(key, value));
        let mut given: Map = kept.map(|(key, value)| (key.clone(), value.clone())).collect();
        defaults::fill(owner, &mut given, |key| self.field(position, key));
        let stored = given.iter().filter_map(|(key, value)| {
            Some((key.clone(), self.stored(self.field(position, key)?, value, depth + 1)))
        });
        stored.collect()
    }
}
