//! Values to fill a key with that the chart leaves empty, the likeliest first.

use std::sync::LazyLock;

use chartproof_gocompat::{Data, Map, Text, yaml};
use chartproof_template::{Key, KeyId, Keys, Use};

use super::trial::Source;
use crate::analysis::unread::is_blank;

/// What made-up text says.
pub(super) const WORD: &str = "example";
/// A template that names one of these within a value has lost its `$`. Filling them in would hide that.
pub(super) const BUILT_IN: [&str; 6] = ["Values", "Release", "Chart", "Capabilities", "Files", "Template"];

/// What is tried where nothing tells what a value is like. A wrong indent often shows only from the second line on.
const GUESSES: &str = r#"
- example
- {example: example, example2: example}
- [{name: example}, {name: example2}]
- [example, example2]
- "example: example"
- "- name: example"
- "- example"
- 8443
- "apiVersion: v1\nkind: ConfigMap\nmetadata: {name: example}"
"#;

static SAMPLES: LazyLock<Data> = LazyLock::new(|| parse(include_str!("samples.yaml")));
static ALL_GUESSES: LazyLock<Data> = LazyLock::new(|| parse(GUESSES));

fn parse(text: &str) -> Data {
    yaml::read_with(text.as_bytes(), &yaml::Options::integers()).expect("the samples are YAML")
}

/// A value to try, and how much it can be trusted.
#[derive(Clone, Debug, PartialEq)]
pub(super) struct Sample {
    pub value: Data,
    pub source: Source,
}

#[derive(Clone, Copy, PartialEq)]
pub(super) enum Form {
    Scalar,
    List,
    Map,
}

pub(super) fn form_of(value: &Data) -> Form {
    match value {
        Data::List(_) => Form::List,
        Data::Map(_) => Form::Map,
        _ => Form::Scalar,
    }
}

/// The field that a key of this name is for, and a valid value of it.
pub(super) fn by_name(name: &str) -> Option<(Text, Data)> {
    // As in `extraVolumesArbiter`, the last word may only say what it is for.
    let but_last_word = || {
        let (field, value) = by_ending(&name[..name.rfind(char::is_uppercase)?])?;
        (field.ends_with('s') && form_of(&value) != Form::Scalar).then_some((field, value))
    };
    by_ending(name).or_else(but_last_word)
}

fn by_ending(name: &str) -> Option<(Text, Data)> {
    let is_ending = |ending: &str| {
        let Some(start) = name.len().checked_sub(ending.len()) else { return false };
        let Some((before, last)) = name.split_at_checked(start) else { return false };
        let starts_word =
            before.is_empty() || before.ends_with(['_', '-']) || last.starts_with(char::is_uppercase);
        starts_word && last.eq_ignore_ascii_case(ending)
    };
    let fitting = SAMPLES.as_map()?.iter().filter_map(|(field, row)| {
        let others =
            row.get("names").and_then(Data::as_list).unwrap_or_default().iter().filter_map(Data::as_str);
        let longest = others.chain([&**field]).filter(|ending| is_ending(ending)).map(str::len).max()?;
        Some((longest, field, row.get("value")?))
    });
    fitting.max_by_key(|it| it.0).map(|(_, field, value)| (field.clone(), value.clone()))
}

/// What to try for `key`, which is `declared` in the values and has this `schema`.
pub(super) fn samples(
    keys: &Keys,
    key: KeyId,
    declared: Option<&Data>,
    schema: Option<&Data>,
) -> Vec<Sample> {
    let mut all = Vec::new();
    for list in ["examples", "enum"] {
        let offered = schema.and_then(|it| it.get(list)?.as_list()).unwrap_or_default();
        all.extend(
            offered
                .iter()
                .filter(|it| !is_blank(it))
                .take(1)
                .map(|it| Sample { value: it.clone(), source: Source::Offered }),
        );
    }
    let by_schema = schema.and_then(|it| it.get("type")?.as_str()).and_then(|name| match name {
        "array" => Some(Form::List),
        "object" => Some(Form::Map),
        _ => None,
    });
    let form = declared.filter(|it| !it.is_null()).map(form_of).or(by_schema);
    let filler = |guess| Filler { keys, guess };

    let own = &keys[key];
    let named = own.name.as_deref().and_then(by_name);
    if let Some((field, value)) = &named
        && form_of(value) != Form::Scalar
        && form.map_or(own.is(Use::Serialized), |form| form == form_of(value))
        && is_passed_on(keys, own)
    {
        all.push(Sample { value: value.clone(), source: Source::ForField(field.clone()) });
    }
    let guesses = ALL_GUESSES.as_list().unwrap_or_default();
    let mut values = vec![filler(None).value(key, form)];
    if is_opened(own) {
        values.extend(guesses.iter().map(|guess| filler(Some(guess)).value(key, form)));
        values.extend([Form::List, Form::Map].map(|form| filler(None).value(key, Some(form))));
    }
    values.extend(named.map(|(_, value)| value));
    if !is_opened(own) || own.is(Use::Whole) {
        values.extend_from_slice(guesses);
    }
    for value in values {
        if all.iter().all(|known| known.value != value) {
            let is_as_declared = form.is_none_or(|form| form == form_of(&value));
            all.push(Sample {
                value,
                source: if is_as_declared { Source::MadeUp } else { Source::Doubtful },
            });
        }
    }
    all
}

/// Whether templates take it whole, or make YAML of each of its items.
fn is_passed_on(keys: &Keys, key: &Key) -> bool {
    match key.any.map(|item| &keys[item]) {
        Some(item) => {
            key.children.is_empty() && !key.is(Use::Keyed) && item.is(Use::Serialized) && !is_opened(item)
        }
        None => key.is(Use::Whole) && !is_opened(key),
    }
}

fn is_opened(key: &Key) -> bool {
    key.any.is_some() || key.children.keys().any(|name| !BUILT_IN.contains(&&**name))
}

/// Makes a value of the form that templates expect, with no more in it than they need.
struct Filler<'a> {
    keys: &'a Keys,
    /// What the parts get that are printed whole, in the place of the likeliest.
    guess: Option<&'a Data>,
}

impl Filler<'_> {
    fn value(&self, id: KeyId, form: Option<Form>) -> Data {
        let key = &self.keys[id];
        let children = key.children.iter().filter(|(name, _)| !BUILT_IN.contains(&&***name));
        if children.clone().next().is_some() && form != Some(Form::List) {
            // A key that templates ask for before they use it has a trial of its own.
            let is_needed = |name: &str, child: &Key| {
                !child.is(Use::Tested) || !child.children.is_empty() || name == "name"
            };
            let mut needed: Vec<_> =
                children.clone().filter(|(name, id)| is_needed(name, &self.keys[**id])).collect();
            if needed.is_empty() {
                needed.extend(children.take(1));
            }
            return needed
                .into_iter()
                .map(|(name, &id)| (name.clone(), self.value(id, None)))
                .collect::<Map>()
                .into();
        }
        let Some(any) = key.any else { return self.leaf(key, form) };
        // Two, since what separates them can be wrong.
        let named = key.name.as_deref().and_then(by_name).map(|(_, value)| value);
        let is_plain = self.guess.is_none() && !is_opened(&self.keys[any]);
        let first = match named.as_ref().and_then(Data::as_list).and_then(<[Data]>::first) {
            Some(item)
                if is_plain && (form_of(item) == Form::Scalar || self.keys[any].is(Use::Serialized)) =>
            {
                item.clone()
            }
            _ => self.value(any, None),
        };
        let second = renamed(&first);
        if form == Some(Form::Map) || form != Some(Form::List) && key.is(Use::Keyed) && !key.is(Use::Listed) {
            return Map::from_iter([(WORD.to_owned(), first), (format!("{WORD}2"), second)]).into();
        }
        vec![first, second].into()
    }

    fn leaf(&self, key: &Key, form: Option<Form>) -> Data {
        if let Some(guess) = self.guess
            && key.is(Use::Whole)
        {
            return guess.clone();
        }
        let is_structure = key.is(Use::Serialized) || key.is(Use::Listed);
        let fits = |value: &Data| match form {
            Some(form) => form == form_of(value),
            None => is_structure || form_of(value) == Form::Scalar,
        };
        if let Some((_, value)) = key.name.as_deref().and_then(by_name).filter(|(_, value)| fits(value)) {
            return value;
        }
        match form {
            Some(Form::List) => two_words(),
            None if key.is(Use::Listed) => two_words(),
            Some(Form::Map) => two_entries(),
            None if is_structure && !key.is(Use::Printed) => two_entries(),
            _ if key.is(Use::Counted) => Data::Int(2),
            None if !key.is(Use::Whole) => Data::Bool(true),
            _ => WORD.into(),
        }
    }
}

fn two_words() -> Data {
    vec![Data::from(WORD), Data::from(format!("{WORD}2"))].into()
}

fn two_entries() -> Data {
    Map::from_iter([(WORD.to_owned(), WORD.into()), (format!("{WORD}2"), WORD.into())]).into()
}

/// The same with other names in it.
fn renamed(value: &Data) -> Data {
    match value {
        Data::Str(text) if !text.contains(':') || text.contains('\n') => {
            text.replace(WORD, &format!("{WORD}2")).into()
        }
        Data::Map(map) => {
            map.iter().map(|(key, value)| (key.clone(), renamed(value))).collect::<Map>().into()
        }
        _ => value.clone(),
    }
}
