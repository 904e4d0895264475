//! Credentials within a text that give themselves away by the name before them.
//!
//! The text may be YAML, JSON, TOML, XML, a properties file, a connection string or a command line, and nothing
//! says which. So it is read as names, each followed by one of the ways in which these give a name its value.

use std::ops::Range;

use super::names;

/// What may stand before the credential in an `Authorization` header.
const SCHEMES: [&str; 4] = ["Bearer ", "Basic ", "Token ", "ApiKey "];

/// The values in `text` whose names say that they are credentials.
pub(super) fn credentials(text: &str) -> Vec<Range<usize>> {
    let mut found = Vec::new();
    // As in a list of variables, where `value` follows `name`.
    let mut variable = "";
    let mut done = 0;
    while let Some(word) = next_word(text, done) {
        done = word.end;
        let name = match &text[word.clone()] {
            "value" => std::mem::take(&mut variable),
            name => name,
        };
        if name != "name" && !names::may_name_one(name) {
            continue;
        }
        let setting = Setting { text, name: word };
        let Some(value) = setting.value() else { continue };
        if name == "name" {
            variable = &text[value];
        } else if text[value.clone()].starts_with(['\n', '\r']) {
            // A map or a list, whose own keys come next.
            if names::holds_credentials(name) {
                done = value.end;
                found.extend(nested_values(text, value));
            }
        } else if names::is_credential(name, &text[value.clone()]) {
            done = value.end;
            found.push(without_scheme(text, value));
        }
    }
    found.retain(|range| names::is_literal(&text[range.clone()]) && !names::is_label(&text[range.start..]));
    found
}

fn is_in_name(c: char) -> bool {
    c.is_ascii_alphanumeric() || matches!(c, '_' | '-' | '.')
}

fn next_word(text: &str, from: usize) -> Option<Range<usize>> {
    let start = from + text[from..].find(is_in_name)?;
    let length = text[start..].find(|c| !is_in_name(c)).unwrap_or(text.len() - start);
    Some(start..start + length)
}

fn without_scheme(text: &str, value: Range<usize>) -> Range<usize> {
    let scheme = SCHEMES.iter().find(|scheme| text[value.clone()].starts_with(**scheme));
    value.start + scheme.map_or(0, |scheme| scheme.len())..value.end
}

/// The value on each line of a block of YAML.
fn nested_values(text: &str, block: Range<usize>) -> Vec<Range<usize>> {
    let mut found = Vec::new();
    let mut line_start = block.start;
    for line in text[block].split_inclusive('\n') {
        let content = line.trim_end();
        let item = content.trim_start().trim_start_matches("- ");
        let (key, value) = item.split_once(": ").unwrap_or(("", item));
        let has_no_value = value.ends_with(':') || value.starts_with('#') || is_block_header(value);
        if !has_no_value && !names::is_attribute(key) {
            let end = line_start + content.len();
            found.push(end - value.trim_start().len()..end);
        }
        line_start += line.len();
    }
    found
}

fn is_block_header(text: &str) -> bool {
    matches!(text.trim(), "|" | "|-" | "|+" | ">" | ">-" | ">+")
}

/// A word of a text that may be the name of a setting.
struct Setting<'a> {
    text: &'a str,
    name: Range<usize>,
}

impl Setting<'_> {
    /// No value is looked for beyond this many bytes of a line, so that a long line takes linear time.
    const LONGEST_LINE: usize = 8192;

    /// Where its value is. That of a YAML key with a map or a list below it starts with the line break.
    fn value(&self) -> Option<Range<usize>> {
        let before = &self.text[..self.name.start];
        let line = self.rest_of_line(self.name.end);
        let line_end = self.name.end + line.len();
        let start_of = |rest: &str| line_end - rest.trim_start().len();

        if before.ends_with('<') {
            let content = line.strip_prefix('>')?;
            let start = start_of(content);
            return Some(start..start + content.trim_start().find('<')?);
        }
        let closed = line.trim_start_matches('\\').strip_prefix(['"', '\'']);
        let after_name = closed.unwrap_or(line).trim_start();
        if let Some(rest) = ["=>", ":=", "="].iter().find_map(|sign| after_name.strip_prefix(sign)) {
            // `==` compares, and `PASSWORD= command` sets nothing.
            let is_empty = rest.starts_with(' ') && line.starts_with('=') && !self.starts_line();
            // What a template's variable gets without quotes is a call or another variable.
            let is_code = before.ends_with('$') && !rest.trim_start().starts_with(['"', '\'', '`']);
            if rest.starts_with('=') || is_empty || is_code {
                return None;
            }
            return self.scalar(start_of(rest), self.starts_line() && !has_more_settings(rest));
        }
        if let Some(rest) = after_name.strip_prefix(':') {
            return self.after_colon(rest, start_of(rest), closed.is_some());
        }
        let is_flag = self.text[self.name.clone()].starts_with('-');
        if is_flag && let Some(start) = self.next_item(start_of(after_name)) {
            return self.scalar(start, false).filter(|value| !self.text[value.start..].starts_with('-'));
        }
        let rest = line.strip_prefix([' ', '\t'])?.trim();
        let is_flag = is_flag && !rest.starts_with('-');
        // As in Redis' `requirepass word` and SQL's `PASSWORD 'word'`.
        let is_directive = self.starts_line() && !rest.contains(' ');
        let is_sql = rest.starts_with('\'') && self.text[self.name.clone()].eq_ignore_ascii_case("password");
        if is_flag || is_directive || is_sql { self.scalar(start_of(line), false) } else { None }
    }

    /// Where the next item starts, if the name is an item of a list that ends at `end`.
    fn next_item(&self, end: usize) -> Option<usize> {
        let rest = &self.text[end..];
        let is_line_end = rest.starts_with(['\n', '\r']);
        let item = if is_line_end { rest.trim_start().strip_prefix("- ")? } else { rest.strip_prefix(',')? };
        Some(self.text.len() - item.trim_start().len())
    }

    fn after_colon(&self, rest: &str, start: usize, is_quoted: bool) -> Option<Range<usize>> {
        if !is_quoted && !rest.is_empty() && !rest.starts_with([' ', '\t']) {
            return None;
        }
        if self.starts_line() {
            let block = || self.block_below(start + rest.trim_start().len());
            if rest.trim().is_empty() {
                return Some(block());
            }
            if is_block_header(rest) {
                let block = block();
                return Some(block.end - self.text[block.clone()].trim_start().len()..block.end);
            }
            return self.scalar(start, !is_quoted);
        }
        // Elsewhere a colon is more likely part of a sentence, unless this is a map or a header in quotes.
        let before = self.text[..self.name.start].trim_end_matches(' ');
        if before.ends_with(['"', '\'']) && !is_quoted {
            let header = rest.trim_start().split(['"', '\'', '\\']).next()?;
            return Some(start..start + header.len());
        }
        if is_quoted || before.ends_with(['{', ',']) { self.scalar(start, false) } else { None }
    }

    /// The value that starts at `start`, without its quotes.
    fn scalar(&self, start: usize, fills_line: bool) -> Option<Range<usize>> {
        let line = self.rest_of_line(start);
        if let Some(quote) = ["\\\"", "\"", "'"].into_iter().find(|quote| line.starts_with(quote)) {
            let inside = &line[quote.len()..];
            let mut quotes = inside.match_indices(quote).map(|(at, _)| at);
            let length = quotes.find(|&at| !inside[..at].ends_with('\\')).unwrap_or(inside.len());
            return Some(start + quote.len()..start + quote.len() + length);
        }
        if line.starts_with(['{', '[', '#']) {
            return None;
        }
        let value = if fills_line { line.split(" #").next()?.trim_end() } else { first_token(line) };
        let is_call = value.split_once('(').is_some_and(|(function, _)| function.chars().all(is_in_name));
        if is_call && value.ends_with([')', '(']) {
            return None;
        }
        Some(start..start + value.len())
    }

    fn rest_of_line(&self, from: usize) -> &str {
        let rest = &self.text[from..self.text.floor_char_boundary(from + Self::LONGEST_LINE)];
        &rest[..memchr::memchr2(b'\n', b'\r', rest.as_bytes()).unwrap_or(rest.len())]
    }

    /// How far the name is indented, if nothing but a dash or `export` stands before it on its line.
    fn indent(&self) -> Option<usize> {
        let before = &self.text[..self.name.start];
        let bare = before.strip_suffix("export ").unwrap_or(before).trim_end_matches([' ', '\t', '-']);
        (bare.is_empty() || bare.ends_with('\n')).then_some(before.len() - bare.len())
    }

    fn starts_line(&self) -> bool {
        self.indent().is_some()
    }

    /// The lines after `line_end` that are indented further than the name.
    fn block_below(&self, line_end: usize) -> Range<usize> {
        let indent = self.indent().unwrap_or(0);
        let is_inside = |line: &&str| {
            let content = line.trim_start();
            let own = line.len() - content.len();
            content.is_empty() || own > indent || own == indent && content.starts_with("- ")
        };
        let lines = self.text[line_end..].split_inclusive('\n').take_while(is_inside);
        let length: usize = lines.map(str::len).sum();
        line_end..line_end + self.text[line_end..line_end + length].trim_end().len()
    }
}

/// Whether a line goes on after its first value, as a command or a connection string does.
fn has_more_settings(rest: &str) -> bool {
    let after_value = &rest.trim_start()[first_token(rest.trim_start()).len()..];
    after_value.contains('=') || after_value.contains(" -") || after_value.trim_end().ends_with(['\\', ';'])
}

/// The start of `line` up to a space, a quote, or the separator before the next setting.
fn first_token(line: &str) -> &str {
    let token = line.split(|c: char| c.is_whitespace() || "\"'`".contains(c)).next().unwrap_or(line);
    let starts_setting = |rest: &str| rest.trim_start_matches(is_in_name).starts_with('=');
    let separator = token.match_indices([';', '&', ',']).find(|(at, _)| starts_setting(&token[at + 1..]));
    let token = separator.map_or(token, |(at, _)| &token[..at]);
    token.trim_end_matches([';', ',', '}', ']', '\\'])
}
