//! Finds what TOML 1.1 added, which the decoder of Helm 3 refuses.

use toml_parser::Source;
use toml_parser::parser::{Event, EventKind, parse_document};

use super::{go_message, is_bare_key};
use crate::yaml::{Checked, Fault};

/// The keys that Go's message names.
#[derive(Default)]
struct Keys {
    /// Those of the tables around the value.
    tables: Vec<String>,
    /// That of the value, or of the one before it in an inline table.
    last: Option<String>,
    /// The parts of the key that is being read.
    pending: Vec<String>,
}

/// Fails unless `text`, which is valid TOML 1.1, is TOML 1.0 too.
pub(super) fn check(text: &str) -> Checked {
    let (source, mut events) = (Source::new(text), Vec::<Event>::new());
    parse_document(&source.lex().into_vec(), &mut events, &mut ());
    events.retain(|event| !matches!(event.kind(), EventKind::Whitespace | EventKind::Comment));
    // For each open bracket, how many of `keys.tables` hold it if it is an inline table.
    let (mut open, mut keys, mut in_header) = (Vec::new(), Keys::default(), 0);
    for (index, event) in events.iter().enumerate() {
        let (start, written) = (event.span().start(), &text[event.span().start()..event.span().end()]);
        if let Some((distance, cause)) = newer_text(event.kind(), written) {
            return Err(keys.refuse(text, start + distance, &cause));
        }
        match (event.kind(), open.last().copied()) {
            (EventKind::SimpleKey, _) => keys.pending.push(spelled(source, event)),
            (EventKind::StdTableOpen | EventKind::ArrayTableOpen, _) => keys = Keys::default(),
            (EventKind::StdTableClose | EventKind::ArrayTableClose, _) => {
                keys.tables.append(&mut keys.pending);
                in_header = keys.tables.len();
            }
            (EventKind::KeyValSep, _) => {
                keys.last = keys.pending.pop();
                keys.tables.append(&mut keys.pending);
            }
            (EventKind::ArrayOpen, _) => open.push(None),
            (EventKind::ArrayClose, _) => drop(open.pop()),
            (EventKind::InlineTableOpen, _) => {
                keys.tables.extend(keys.last.take());
                open.push(Some(keys.tables.len()));
            }
            (EventKind::InlineTableClose, Some(Some(depth))) => {
                open.pop();
                keys.tables.truncate(depth);
                keys.last = keys.tables.pop();
            }
            (EventKind::Newline, None) => {
                keys.tables.truncate(in_header);
                keys.last = None;
            }
            (EventKind::Newline, Some(Some(depth))) => {
                keys.tables.truncate(depth);
                return Err(keys.refuse(text, start, "newlines not allowed within inline tables"));
            }
            (EventKind::ValueSep, Some(Some(depth))) => {
                keys.tables.truncate(depth);
                if events.get(index + 1).is_some_and(|next| next.kind() == EventKind::InlineTableClose) {
                    return Err(keys.refuse(text, start, "trailing comma not allowed in inline tables"));
                }
            }
            _ => {}
        }
    }
    Ok(())
}

/// Where a key or a scalar has a new escape or a time without seconds, and Go's words for that.
fn newer_text(kind: EventKind, written: &str) -> Option<(usize, String)> {
    if written.starts_with('"') {
        let mut characters = written.char_indices();
        while characters.any(|(_, character)| character == '\\') {
            if let (distance, letter @ ('e' | 'x')) = characters.next()? {
                return Some((distance, format!("invalid escape in string '\\{letter}'")));
            }
        }
    }
    let is_bare_value = kind == EventKind::Scalar && !written.starts_with(['"', '\'']);
    let (_, after_hour) = written.split_once(':').filter(|_| is_bare_value)?;
    (after_hour.as_bytes().get(2) != Some(&b':'))
        .then(|| (0, format!("invalid datetime: {:?}", written.replace(' ', "T").to_uppercase())))
}

/// A part of a key as Go shows it: quoted only if it has to be.
fn spelled(source: Source<'_>, key: &Event) -> String {
    let mut name = String::new();
    if let Some(raw) = source.get(key) {
        raw.decode_key(&mut name, &mut ());
    }
    if is_bare_key(name.as_bytes()) { name } else { format!("{name:?}") }
}

impl Keys {
    fn refuse(&self, text: &str, offset: usize, cause: &str) -> Box<Fault> {
        let path: Vec<&str> = self.tables.iter().chain(&self.last).map(String::as_str).collect();
        let last_key = (!path.is_empty()).then(|| path.join("."));
        let go_text = go_message(text.as_bytes(), offset, last_key.as_deref(), cause);
        Fault::worded(offset, "this is TOML 1.1", go_text)
    }
}
