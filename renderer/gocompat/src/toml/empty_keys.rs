//! What Go's decoder loses of an array when an empty key is near it.
//!
//! It notes the kind of each key's value, and takes the kind of an empty key's for that of the table around it.
//! An array that is then no longer known as one keeps only its inline tables, however deep in it they stand.

use toml::Spanned;
use toml::de::{DeTable, DeValue};

use super::{Reader, Toml};
use crate::yaml::Checked;

type Value<'a> = Spanned<DeValue<'a>>;

impl Reader<'_> {
    /// A table less what Go loses. `is_root` is true for the document's own.
    pub(super) fn kept_table(&self, table: &DeTable<'_>, is_root: bool) -> Checked<Toml> {
        let entries = table.iter().map(|(key, value)| {
            let key = key.get_ref();
            Ok((key.to_string(), self.kept_value(value, is_root || !key.is_empty())?))
        });
        entries.collect::<Checked<_>>().map(Toml::Table)
    }

    /// `is_noted` says whether the brackets of an array are noted under the array's own key.
    fn kept_value(&self, value: &Value<'_>, is_noted: bool) -> Checked<Toml> {
        let is_inline = self.first_byte(value) == Some(b'{');
        match value.get_ref() {
            DeValue::Table(_) if is_inline && self.noted_as_array(value, is_noted) == Some(true) => {
                self.value(value)
            }
            DeValue::Table(table) => self.kept_table(table, false),
            DeValue::Array(items) => {
                let mut tables = Vec::new();
                gather_tables(value, &mut tables);
                if !self.has_headers(items) {
                    // Read in any case, since a fault in an item that is lost is still a fault.
                    let whole = self.value(value)?;
                    if tables.is_empty() || self.noted_as_array(value, is_noted) == Some(true) {
                        return Ok(whole);
                    }
                }
                let tables = tables.into_iter().map(|table| self.kept_table(table, false));
                tables.collect::<Checked<_>>().map(Toml::Tables)
            }
            _ => self.value(value),
        }
    }

    /// The last thing that reading `value` notes under its key, if anything.
    fn noted_as_array(&self, value: &Value<'_>, is_noted: bool) -> Option<bool> {
        match value.get_ref() {
            DeValue::Array(items) => {
                let by_items = items.iter().rev().find_map(|item| self.noted_as_array(item, is_noted));
                by_items.or(is_noted.then_some(true))
            }
            DeValue::Table(table) => {
                let inner = table.get("")?;
                let is_dotted = inner.get_ref().is_table() && self.first_byte(inner) != Some(b'{');
                (!is_dotted).then(|| inner.get_ref().is_array())
            }
            _ => None,
        }
    }
}

fn gather_tables<'a, 'i>(value: &'a Value<'i>, tables: &mut Vec<&'a DeTable<'i>>) {
    match value.get_ref() {
        DeValue::Table(table) => tables.push(table),
        DeValue::Array(items) => items.iter().for_each(|item| gather_tables(item, tables)),
        _ => {}
    }
}
