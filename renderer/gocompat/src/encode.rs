//! What the JSON and YAML writers have in common, so that one walk over a tree serves both.

use crate::Data;

/// A value that Go refuses to write.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub struct Unwritable(pub &'static str);

/// The refusal of `NaN` and the infinities.
pub(crate) const NONFINITE: Unwritable = Unwritable("JSON has no NaN and no infinite number");

/// A list or a map.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub enum Collection {
    /// Each value follows a call of [`Encoder::item`].
    List,
    /// Each value follows a call of [`Encoder::key`].
    Map,
}

/// Writes the values that it is told of, in that order.
pub trait Encoder {
    /// Writes null.
    fn null(&mut self);
    /// Writes a boolean.
    fn bool(&mut self, flag: bool);
    /// Writes a whole number.
    fn integer(&mut self, number: i128);
    /// Writes a `float64`.
    fn float(&mut self, number: f64) -> Result<(), Unwritable>;
    /// Writes a string, which need not be UTF-8.
    fn string(&mut self, text: &[u8]) -> Result<(), Unwritable>;
    /// Writes a list or a map that holds nothing.
    fn empty(&mut self, collection: Collection);
    /// Starts a list or a map that holds something.
    fn open(&mut self, collection: Collection);
    /// Starts an item of the open list.
    fn item(&mut self);
    /// Starts an entry of the open map.
    fn key(&mut self, key: &[u8]) -> Result<(), Unwritable>;
    /// Ends what was opened last.
    fn close(&mut self, collection: Collection);
    /// Puts the entries of a map into the order in which the format has them.
    fn sort<T: Copy>(&self, entries: &mut [(&[u8], T)]);
    /// The number of bytes written so far.
    fn written(&self) -> usize;
}

/// Writes all of `data`. No reader makes a float that is not finite; one is written as null.
pub(crate) fn write_data<E: Encoder>(encoder: &mut E, data: &Data) -> Result<(), Unwritable> {
    match data {
        Data::Null => encoder.null(),
        Data::Bool(flag) => encoder.bool(*flag),
        Data::Int(number) => encoder.integer((*number).into()),
        Data::Float(number) if !number.is_finite() => encoder.null(),
        Data::Float(number) => encoder.float(*number)?,
        Data::Str(text) => encoder.string(text.as_bytes())?,
        Data::RawStr(bytes) => encoder.string(crate::utf8::lossy(bytes).as_bytes())?,
        Data::List(items) if items.is_empty() => encoder.empty(Collection::List),
        Data::List(items) => {
            encoder.open(Collection::List);
            for item in items.iter() {
                encoder.item();
                write_data(encoder, item)?;
            }
            encoder.close(Collection::List);
        }
        Data::Map(map) if map.is_empty() => encoder.empty(Collection::Map),
        Data::Map(map) => {
            let mut entries: Vec<_> = map.iter().map(|(key, value)| (key.as_bytes(), value)).collect();
            encoder.sort(&mut entries);
            encoder.open(Collection::Map);
            for (key, value) in entries {
                encoder.key(key)?;
                write_data(encoder, value)?;
            }
            encoder.close(Collection::Map);
        }
    }
    Ok(())
}

/// The text that `write` makes with an encoder that refuses nothing that [`write_data`] gives it.
pub(crate) fn to_string(write: impl FnOnce(&mut Vec<u8>) -> Result<(), Unwritable>) -> String {
    let mut out = Vec::new();
    let outcome = write(&mut out);
    debug_assert_eq!(outcome, Ok(()));
    String::from_utf8(out).unwrap_or_else(|error| String::from_utf8_lossy(error.as_bytes()).into_owned())
}

pub(crate) fn push_integer(out: &mut Vec<u8>, number: i128) {
    let mut digits = itoa::Buffer::new();
    let digits = match i64::try_from(number) {
        Ok(small) => digits.format(small),
        Err(_) => digits.format(number),
    };
    out.extend_from_slice(digits.as_bytes());
}
