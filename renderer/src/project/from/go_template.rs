//! The Go templates of ApplicationSets and ResourceSets, as templates that our engine runs.
//!
//! Each tool has functions that Helm lacks. A call of one becomes an `include` of a template that does the same,
//! which can stand wherever a function can.

use chartproof_gocompat::Map;
use chartproof_template::{ForeignTemplate, MissingKey};

use super::objects::{Fields, floats};
use crate::{Error, Helm, Limits, Result};

const NORMALIZE: &str = r#"{{ regexReplaceAll "[^-a-z0-9.]" (lower .) "-" | trunc 253 | trimAll "-." }}"#;
const SLUG: &str = r#"{{ $s := regexReplaceAll "[^a-z0-9_]+" (lower . | replace "&" "and" | replace "@" "at" | replace "'" "" | replace "\"" "") "-" | trimAll "-_" }}"#;
const LONGEST_SLUG: usize = 1 << 16;

/// How one tool's templates differ from Helm's.
#[derive(Clone, Copy)]
pub(super) struct Dialect {
    pub open: &'static str,
    pub close: &'static str,
    pub missing_key: MissingKey,
    /// The length that `slugify` cuts to, unless its call gives one.
    pub slug_length: usize,
    /// A function that gives the data, where the tool has one.
    pub data_function: Option<&'static str>,
    /// See [`ForeignTemplate::string_maps`].
    pub string_maps: &'static [&'static [&'static str]],
}

impl Dialect {
    pub fn run(&self, text: &str, data: &Map, limits: &Limits) -> Result<String> {
        let template = ForeignTemplate {
            source: &self.translate(text),
            data: &floats(&data.clone().into()).table("")?,
            string_maps: self.string_maps,
            missing_key: self.missing_key,
        };
        template.render(&Helm::V4.dialect().flavor, limits.budget()).map_err(|error| {
            let error = Error::of_template(error);
            let at = error.locations().first().and_then(|at| at.line).unwrap_or(1);
            let line = text.lines().nth(at.saturating_sub(1)).unwrap_or_default().trim();
            Error::new(error.kind(), format!("the template `{line}` fails: {}", error.message()))
        })
    }

    fn translate(&self, mut text: &str) -> String {
        let mut translation = Translation::default();
        while let Some((before, rest)) = text.split_once(self.open) {
            translation.add_text(before);
            translation.body += "{{";
            text = translation.add_action(rest, self);
        }
        translation.add_text(text);
        translation.body + &translation.definitions
    }
}

#[derive(Default)]
struct Translation {
    body: String,
    definitions: String,
}

impl Translation {
    /// Under other delimiters, braces are text.
    fn add_text(&mut self, text: &str) {
        self.body += &text.replace('{', r#"{{"{"}}"#);
    }

    /// Adds the action that `text` starts within, and gives what follows it.
    fn add_action<'a>(&mut self, mut text: &'a str, dialect: &Dialect) -> &'a str {
        while !text.is_empty() {
            if let Some(rest) = text.strip_prefix(dialect.close) {
                self.body += "}}";
                return rest;
            }
            let token;
            (token, text) = text.split_at(token_length(text));
            match token {
                "normalize" => self.add_call(NORMALIZE),
                "slugify" => text = self.add_slugify(text, dialect.slug_length),
                _ if Some(token) == dialect.data_function => self.body += "$",
                _ => self.body += token,
            }
        }
        text
    }

    /// Its settings are plain numbers and booleans before the text, which are taken off `text`.
    fn add_slugify<'a>(&mut self, mut text: &'a str, mut length: usize) -> &'a str {
        let mut keeps_words = true;
        loop {
            let trimmed = text.trim_start();
            let (word, rest) = trimmed.split_at(token_length(trimmed));
            if let Ok(number) = word.parse::<usize>() {
                length = number.min(LONGEST_SLUG);
            } else if let Ok(flag) = word.parse() {
                keeps_words = flag;
            } else {
                break;
            }
            text = rest;
        }
        let cut = if keeps_words {
            let at_word =
                format!(r#"regexReplaceAll "-[^-]*$" (trunc {} $s) "" | trunc {length}"#, length + 1);
            format!(
                "{{{{ if gt (len $s) {length} }}}}{{{{ {at_word} }}}}{{{{ else }}}}{{{{ $s }}}}{{{{ end }}}}"
            )
        } else {
            format!(r#"{{{{ trunc {length} $s | trimAll "-_" }}}}"#)
        };
        self.add_call(&format!("{SLUG}{cut}"));
        text
    }

    fn add_call(&mut self, definition: &str) {
        let name = format!("function {}", self.body.len());
        self.definitions += &format!(r#"{{{{ define "{name}" }}}}{definition}{{{{ end }}}}"#);
        self.body += &format!(r#"include "{name}" "#);
    }
}

/// The length of the string, comment, word or other character that `text` starts with. A field or a variable is
/// one word with its dot or dollar.
fn token_length(text: &str) -> usize {
    let is_in_word = |c: char| c.is_alphanumeric() || c == '_';
    let Some(first) = text.chars().next() else { return 0 };
    let rest = &text[first.len_utf8()..];
    let more = match first {
        '"' => {
            let mut is_escaped = false;
            let closes = |c: char| {
                let closes = c == '"' && !is_escaped;
                is_escaped = c == '\\' && !is_escaped;
                closes
            };
            rest.find(closes).map(|at| at + 1)
        }
        '`' => rest.find('`').map(|at| at + 1),
        '/' if rest.starts_with('*') => rest.find("*/").map(|at| at + 2),
        _ if is_in_word(first) || first == '.' || first == '$' => rest.find(|c| !is_in_word(c)),
        _ => Some(0),
    };
    first.len_utf8() + more.unwrap_or(rest.len())
}

#[cfg(test)]
mod tests {
    use super::*;

    const PLAIN: Dialect = Dialect {
        open: "{{",
        close: "}}",
        missing_key: MissingKey::NoValue,
        slug_length: 50,
        data_function: None,
        string_maps: &[],
    };

    #[test]
    fn argo_cds_own_functions_work_as_calls_and_in_pipes() {
        let branch = "feature/we-need-to-add-much-more-support-for-long-names";
        let data =
            Map::from_iter([("a", "My_App.".into()), ("normalize", "x".into()), ("branch", branch.into())]);
        let text = r#"{{ normalize .a }} {{ .a | normalize | upper }} {{ .normalize }} {{ "normalize" }} {{ .branch | slugify 23 }} {{ slugify 10 false .branch }}"#;
        let filled = PLAIN.run(text, &data, &Limits::default()).unwrap();
        assert_eq!(filled, "my-app MY-APP x normalize feature-we-need-to-add feature-we");
    }

    #[test]
    fn an_absent_key_is_what_the_option_says() {
        let run =
            |missing_key, text| Dialect { missing_key, ..PLAIN }.run(text, &Map::new(), &Limits::default());
        assert_eq!(run(MissingKey::NoValue, "{{ .a.b }}").unwrap(), "<no value>");
        assert!(run(MissingKey::Zero, "{{ .a.b }}").is_err());
        assert!(run(MissingKey::Error, "{{ .a | default 1 }}").is_err());
        assert_eq!(run(MissingKey::Error, r#"{{ index . "a" | default 1 }}"#).unwrap(), "1");
    }

    #[test]
    fn other_delimiters_leave_braces_alone() {
        let dialect = Dialect { open: "<<", close: ">>", data_function: Some("inputs"), ..PLAIN };
        let data = Map::from_iter([("a", "x".into())]);
        let text = r#"{{ .b }} {<< inputs.a >>} <<- get inputs "a" | printf "%s>>" >>"#;
        assert_eq!(dialect.run(text, &data, &Limits::default()).unwrap(), "{{ .b }} {x}x>>");
    }
}
