//! Reads documents into [`Data`].

use super::build::{Builder, COLLECTION_AS_KEY, Factory, HUGE_KEY, NULL_AS_KEY};
use super::error::{Checked, Error, Fault};
use super::go_syntax::{Typed, TypedFactory};
use super::meaning::{Meaning, in_rfc_3339};
use super::parser::{Parser, Visitor};
use super::source::Source;
use super::{Options, number};
use crate::{Data, Text};

/// The first document, with every number a float. A text with no document is [`Data::Null`].
pub fn read(input: &[u8]) -> Result<Data, Error> {
    read_with(input, &Options::default())
}

/// The first document. As in Helm, what follows it is hardly looked at.
pub fn read_with(input: &[u8], options: &Options) -> Result<Data, Error> {
    let source = Source::new(input);
    let mut parser = Parser::new(&source.text, options.max_depth);
    let locate = |fault: Box<Fault>| fault.locate(source.text.as_bytes());
    match next_data(&source, &mut parser, options).map_err(locate) {
        Err(error) if error.cause == COLLECTION_AS_KEY => {
            Err(typed(&source, options).err().map_or(error, locate))
        }
        Err(error) if [NULL_AS_KEY, HUGE_KEY].contains(&&*error.cause) => {
            Err(error.worded(typed(&source, options).ok().and_then(Typed::unsupported_key)))
        }
        outcome => outcome.map(Option::unwrap_or_default),
    }
}

/// The first document again, as a tree that can print values as Go's messages do.
#[cold]
fn typed(source: &Source<'_>, options: &Options) -> Checked<Typed> {
    let mut builder = Builder::new(TypedFactory, options);
    let mut parser = Parser::new(&source.text, options.max_depth);
    visit(source, &mut parser, &mut builder).and_then(|_| builder.finish())
}

/// Every document of a stream; an empty one is [`Data::Null`].
pub fn read_all(input: &[u8], options: &Options) -> Result<Vec<Data>, Error> {
    let source = Source::new(input);
    let mut parser = Parser::new(&source.text, options.max_depth);
    std::iter::from_fn(|| next_data(&source, &mut parser, options).transpose())
        .collect::<Checked<_>>()
        .map_err(|fault| fault.locate(source.text.as_bytes()))
}

/// Visits the next document, and returns whether there was one.
pub(super) fn visit<'a>(
    source: &Source<'_>,
    parser: &mut Parser<'a>,
    visitor: &mut impl Visitor<'a>,
) -> Checked<bool> {
    let outcome = parser.document(visitor);
    source.check_up_to(match &outcome {
        Ok(reached) => reached.unwrap_or(usize::MAX),
        Err(fault) => fault.noticed(),
    })?;
    Ok(outcome?.is_some())
}

fn next_data<'a>(source: &Source<'_>, parser: &mut Parser<'a>, options: &Options) -> Checked<Option<Data>> {
    let mut builder = Builder::new(DataFactory { integers: options.integers }, options);
    if !visit(source, parser, &mut builder)? {
        return Ok(None);
    }
    let suspect = builder.first_nonfinite;
    let data = builder.finish()?;
    // A repeated key may have replaced it.
    if let Some(offset) = suspect
        && let Some(number) = find_nonfinite(&data)
    {
        return Err(Fault::worded(
            offset,
            NONFINITE,
            format!("json: unsupported value: {}", number::general(number)),
        ));
    }
    Ok(Some(data))
}

pub(super) const NONFINITE: &str = ".inf and .nan are not supported, because JSON has no such numbers";

fn find_nonfinite(data: &Data) -> Option<f64> {
    match data {
        Data::Float(number) if !number.is_finite() => Some(*number),
        Data::List(items) => items.iter().find_map(find_nonfinite),
        Data::Map(map) => map.iter().find_map(|(_, value)| find_nonfinite(value)),
        _ => None,
    }
}

/// The value of a scalar after its trip through JSON, where `1.0` loses its fraction.
pub(super) fn scalar_data(meaning: Meaning, text: &str, integers: bool) -> Data {
    match meaning {
        Meaning::Str => text.into(),
        Meaning::Time => in_rfc_3339(text).into(),
        Meaning::Null => Data::Null,
        Meaning::Bool(flag) => Data::Bool(flag),
        Meaning::Int(number) if integers => Data::Int(number),
        Meaning::Int(number) => Data::Float(number as f64),
        Meaning::Uint(number) => Data::Float(number as f64),
        Meaning::Float(number) if integers && number.fract() == 0.0 && number.abs() < 9e18 => {
            Data::Int(number as i64)
        }
        Meaning::Float(number) => Data::Float(number),
    }
}

struct DataFactory {
    integers: bool,
}

impl Factory for DataFactory {
    type Tree = Data;
    type Key = Text;
    type Place = ();

    fn place(&mut self, _: usize) {}

    fn scalar(&self, (): (), meaning: Meaning, text: &str) -> Data {
        scalar_data(meaning, text, self.integers)
    }

    fn key((): (), _: Meaning, text: &str) -> Text {
        text.into()
    }

    fn key_text(key: &Text) -> &str {
        key
    }

    fn list((): (), items: Vec<Data>) -> Data {
        items.into()
    }

    fn map((): (), entries: std::vec::Drain<'_, (Text, Data)>) -> Data {
        Data::Map(entries.collect())
    }

    fn items(tree: &Data) -> Option<&[Data]> {
        tree.as_list()
    }

    fn holds_key(tree: &Data, key: &str) -> bool {
        match tree {
            Data::List(items) => items.iter().any(|item| Self::holds_key(item, key)),
            Data::Map(map) => {
                map.contains_key(key) || map.iter().any(|(_, value)| Self::holds_key(value, key))
            }
            _ => false,
        }
    }

    fn copy_entries(tree: &Data, out: &mut Vec<(Text, Data)>) -> bool {
        tree.as_map()
            .map(|map| out.extend(map.iter().map(|(key, value)| (key.clone(), value.clone()))))
            .is_some()
    }
}
