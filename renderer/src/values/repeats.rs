//! Blocks that are lost because their key comes again.
//!
//! The parser keeps only the last entry of a key. So each key that it kept is given a name of its own in the
//! text, and a second parse then shows the entries that those had hidden.

use chartproof_gocompat::Step;
use chartproof_gocompat::yaml::{Content, Node};
use foldhash::{HashMap, HashSet};
use memchr::{memchr, memchr_iter};

use crate::Limits;

/// Stands on both sides of a renamed key's number. It is for private use, so no file has it in a key.
const MARK: char = '\u{E000}';
/// Each round shows one more entry of a key.
const MOST_ROUNDS: usize = 4;

pub(super) struct Lost {
    pub path: Vec<Step>,
    pub line: usize,
    pub later_line: usize,
}

pub(super) fn lost_blocks(text: &[u8], limits: &Limits) -> Vec<Lost> {
    let mut search = Search::default();
    if may_repeat(text) {
        let mut text = String::from_utf8_lossy(text).into_owned();
        for _ in 0..MOST_ROUNDS {
            let Ok(root) = Node::read(text.as_bytes(), &limits.yaml()) else { break };
            search.visit(&root, &mut Vec::new());
            let Some(renamed) = search.rename(&text) else { break };
            text = renamed;
        }
    }
    // An alias shows the same slip again.
    search.lost.sort_by_key(|lost| (lost.line, lost.later_line));
    search.lost.dedup_by_key(|lost| (lost.line, lost.later_line));
    search.lost
}

/// A look at the lines that is much faster than a parse, and clears nearly every file.
fn may_repeat(text: &[u8]) -> bool {
    // The maps that are open, each with its column and the offset that it starts at.
    let (mut open, mut seen) = (Vec::<(usize, usize)>::new(), HashSet::default());
    let (mut start, mut text_below) = (0, usize::MAX);
    for end in memchr_iter(b'\n', text).chain([text.len()]) {
        let whole = &text[std::mem::replace(&mut start, end + 1)..end];
        let mut line = whole.trim_ascii_start();
        let indent = whole.len() - line.len();
        if matches!(line.first(), None | Some(b'#')) || indent > text_below {
            continue;
        }
        while open.pop_if(|map| map.0 > indent).is_some() {}
        while let Some(item) = line.strip_prefix(b"- ") {
            line = item.trim_ascii_start();
        }
        if has_wide_flow_map(line) {
            return true;
        }
        let column = whole.len() - line.len();
        let ends_key = |&at: &usize| line.get(at + 1).is_none_or(u8::is_ascii_whitespace);
        let colon = memchr_iter(b':', line).find(ends_key);
        let value = colon.map_or(line, |colon| line[colon + 1..].trim_ascii_start());
        text_below = match value.first() {
            Some(b'|' | b'>') => colon.map_or(indent, |_| column),
            _ => usize::MAX,
        };
        let Some(colon) = colon else { continue };
        let map = open
            .last()
            .copied()
            .filter(|map| map.0 == column)
            .unwrap_or_else(|| *open.push_mut((column, end)));
        let key = match line[..colon].trim_ascii_end() {
            [b'"' | b'\'', key @ .., _] | key => key,
        };
        if !seen.insert((map.1, key)) {
            return true;
        }
    }
    false
}

/// Whether the line opens a map in braces that can have two keys.
fn has_wide_flow_map(line: &[u8]) -> bool {
    let Some(brace) = memchr(b'{', line) else { return false };
    let rest = &line[brace..];
    memchr_iter(b'{', rest).count() > memchr_iter(b'}', rest).count() || memchr_iter(b':', rest).count() > 1
}

#[derive(Default)]
struct Search {
    /// What each renamed key was called.
    names: Vec<String>,
    /// The line, the column and the name of each key that is yet to be renamed.
    unnamed: Vec<(usize, usize, String)>,
    lost: Vec<Lost>,
}

impl Search {
    fn old_name(&self, key: &Node) -> Option<&str> {
        let number = key.text()?.strip_prefix(MARK)?.split(MARK).next()?;
        self.names.get(number.parse::<usize>().ok()?).map(String::as_str)
    }

    fn name<'a>(&'a self, key: &'a Node) -> &'a str {
        self.old_name(key).or(key.text()).unwrap_or_default()
    }

    fn visit(&mut self, node: &Node, path: &mut Vec<Step>) {
        for (index, item) in node.as_list().unwrap_or_default().iter().enumerate() {
            path.push(Step::Index(index));
            self.visit(item, path);
            path.pop();
        }
        let entries = node.as_map().unwrap_or_default();
        let kept: HashMap<String, &(Node, Node)> =
            entries.iter().filter_map(|entry| Some((self.old_name(&entry.0)?.to_owned(), entry))).collect();
        for (key, value) in entries {
            let name = self.name(key).to_owned();
            path.push(Step::Key(name.as_str().into()));
            let is_new = self.old_name(key).is_none();
            match kept.get(&name).filter(|_| is_new) {
                Some((later, instead)) if self.loses(value, instead) => {
                    self.lost.push(Lost { path: path.clone(), line: key.line, later_line: later.line });
                }
                Some(_) => {}
                None => self.visit(value, path),
            }
            self.unnamed.extend(is_new.then_some((key.line, key.column, name)));
            path.pop();
        }
    }

    /// Whether `block` has a key or an item that `later` lacks. A plain value that is set again is no loss.
    fn loses(&self, block: &Node, later: &Node) -> bool {
        match &block.content {
            Content::Scalar { .. } => false,
            Content::List(items) => {
                let later = later.as_list().unwrap_or_default();
                items.len() > later.len()
                    || items.iter().zip(later).any(|(item, later)| !self.is_same(item, later))
            }
            Content::Map(entries) => {
                let later = later.as_map().unwrap_or_default().iter();
                let later: HashMap<_, _> = later.map(|(key, value)| (self.name(key), value)).collect();
                let is_lost = |(key, value): &(Node, Node)| {
                    later.get(self.name(key)).is_none_or(|later| self.loses(value, later))
                };
                entries.iter().any(is_lost)
            }
        }
    }

    fn is_same(&self, a: &Node, b: &Node) -> bool {
        match (&a.content, &b.content) {
            (Content::List(a), Content::List(b)) => {
                a.len() == b.len() && a.iter().zip(b).all(|(a, b)| self.is_same(a, b))
            }
            (Content::Map(a), Content::Map(b)) => {
                a.len() == b.len()
                    && a.iter()
                        .zip(b)
                        .all(|(a, b)| self.name(&a.0) == self.name(&b.0) && self.is_same(&a.1, &b.1))
            }
            (a, b) => a == b,
        }
    }

    /// The text with the new keys renamed, if there are any.
    fn rename(&mut self, text: &str) -> Option<String> {
        let mut keys = std::mem::take(&mut self.unnamed);
        keys.sort();
        keys.dedup();
        let (mut keys, known) = (keys.into_iter().peekable(), self.names.len());
        let mut renamed = String::with_capacity(2 * text.len());
        for (number, line) in (1..).zip(text.split_inclusive('\n')) {
            let (mut characters, mut passed) = (line.chars(), 1);
            while let Some((_, column, name)) = keys.next_if(|key| key.0 == number) {
                renamed.extend(characters.by_ref().take(column.saturating_sub(passed)));
                passed = column;
                match characters.clone().next() {
                    // An anchor, a tag or an alias must stay first.
                    None | Some('&' | '!' | '*') => continue,
                    Some('"' | '\'') => {
                        renamed.extend(characters.next());
                        passed += 1;
                    }
                    Some(_) => {}
                }
                renamed.push_str(&format!("{MARK}{}{MARK}", self.names.len()));
                self.names.push(name);
            }
            renamed.extend(characters);
        }
        (self.names.len() > known).then_some(renamed)
    }
}
