//! A part of an object that knows its own path, so that a finding can point at it.

use chartproof_gocompat::{Data, Step, Text};

#[derive(Clone)]
pub(crate) struct Field<'a> {
    pub data: &'a Data,
    pub path: Vec<Step>,
}

impl<'a> Field<'a> {
    pub fn root(data: &'a Data) -> Self {
        Field { data, path: Vec::new() }
    }

    fn value(&self, keys: &str) -> Option<&'a Data> {
        keys.split('.').try_fold(self.data, |data, key| data.get(key)).filter(|data| !data.is_null())
    }

    /// The field below this one at `keys`, such as `spec.template`, unless it is absent or null.
    pub fn at(&self, keys: &str) -> Option<Field<'a>> {
        let data = self.value(keys)?;
        let mut path = self.path.clone();
        path.extend(keys.split('.').map(|key| Step::Key(key.into())));
        Some(Field { data, path })
    }

    /// The items of the list at `keys`.
    pub fn items(&self, keys: &str) -> Vec<Field<'a>> {
        let Some(list) = self.at(keys) else { return Vec::new() };
        let items = list.data.as_list().unwrap_or_default().iter().enumerate();
        items.map(|(at, data)| Field { data, path: [&list.path[..], &[Step::Index(at)]].concat() }).collect()
    }

    /// The string or number at `keys`, unless it is empty.
    pub fn text(&self, keys: &str) -> Option<Text> {
        self.value(keys)?.scalar_text().filter(|text| !text.is_empty())
    }

    pub fn is_true(&self, keys: &str) -> bool {
        self.value(keys).and_then(Data::as_bool) == Some(true)
    }
}
