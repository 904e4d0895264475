//! Filling an ApplicationSet's parameters into its texts.

use chartproof_gocompat::{Data, Map, json};

use crate::project::from::objects::{Fields, Object};
use crate::{Error, Helm, Result};

/// Argo CD's own two functions, as templates that `include` can call wherever a function can stand.
const NORMALIZE: &str = r#"{{ regexReplaceAll "[^-a-z0-9.]" (lower .) "-" | trunc 253 | trimAll "-." }}"#;
const SLUG: &str = r#"{{ $s := regexReplaceAll "[^a-z0-9_]+" (lower . | replace "&" "and" | replace "@" "at" | replace "'" "" | replace "\"" "") "-" | trimAll "-_" }}"#;

#[derive(Clone, Copy)]
pub(super) struct Templating {
    pub is_go: bool,
    refuses_missing: bool,
}

impl Templating {
    pub fn of(set: &Object) -> Result<Self> {
        let refuses_missing = set.texts("spec.goTemplateOptions")?.iter().any(|it| it == "missingkey=error");
        Ok(Templating { is_go: set.flag("spec.goTemplate"), refuses_missing })
    }

    /// `data`, with the parameters in every key and text.
    pub fn fill(self, data: &Data, parameters: &Map) -> Result<Data> {
        Ok(match data {
            Data::Str(text) if text.contains("{{") => self.text(text, parameters)?.into(),
            Data::List(items) => {
                items.iter().map(|item| self.fill(item, parameters)).collect::<Result<Vec<_>>>()?.into()
            }
            Data::Map(map) => {
                let entries = map
                    .iter()
                    .map(|(key, value)| Ok((self.text(key, parameters)?, self.fill(value, parameters)?)));
                entries.collect::<Result<Map>>()?.into()
            }
            other => other.clone(),
        })
    }

    pub fn text(self, mut text: &str, parameters: &Map) -> Result<String> {
        if self.is_go && text.contains("{{") {
            return self.run(text, parameters);
        }
        let mut filled = String::new();
        while let Some((before, (tag, after))) =
            text.split_once("{{").and_then(|(a, rest)| Some((a, rest.split_once("}}")?)))
        {
            filled += before;
            filled +=
                &parameters.get(tag.trim()).map_or_else(|| format!("{{{{{tag}}}}}"), |value| value.text(""));
            text = after;
        }
        Ok(filled + text)
    }

    fn run(self, text: &str, parameters: &Map) -> Result<String> {
        let (body, definitions) = with_own_functions(text);
        let data = json::write(&json::write(&parameters.clone().into()).into());
        let source = format!(
            r#"{{{{ define "text" }}}}{body}{{{{ end }}}}{definitions}{{{{ template "text" (fromJson {data}) }}}}"#
        );
        let refuse = |why: &str| {
            Error::input(format!(
                "the template `{}` fails: {why}",
                text.lines().find(|line| line.contains("{{")).unwrap_or(text).trim()
            ))
        };
        let filled = chartproof_template::render_text("template", &source, &Helm::V4.dialect().flavor)
            .map_err(|error| refuse(Error::of_template(error).message()))?;
        if self.refuses_missing && filled.contains("<no value>") {
            return Err(refuse("it reads a parameter that no generator gives"));
        }
        Ok(filled)
    }
}

/// The text with each call of `normalize` or `slugify` as an `include`, and the templates that those call.
fn with_own_functions(text: &str) -> (String, String) {
    let (mut body, mut definitions, mut rest) = (String::new(), String::new(), text);
    let (mut is_in_action, mut quote) = (false, None);
    while let Some(next) = rest.chars().next() {
        let starts_word = is_in_action && quote.is_none() && body.ends_with([' ', '(', '|', '{', '\n']);
        let call = ["normalize", "slugify"].into_iter().find(|name| starts_word && rest.starts_with(name));
        if let Some(name) = call {
            rest = &rest[name.len()..];
            let (mut length, mut keeps_words) = (50, true);
            // Its settings are plain numbers and booleans before the text.
            while let Some((word, after)) = rest
                .trim_start()
                .split_once([' ', '}', ')'])
                .map(|(word, _)| rest.trim_start().split_at(word.len()))
            {
                match (word.parse::<usize>(), word.parse()) {
                    (Ok(number), _) => length = number.min(1 << 16),
                    (_, Ok(flag)) => keeps_words = flag,
                    _ => break,
                }
                rest = after;
            }
            let cut = match keeps_words {
                true => format!(
                    r#"{{{{ if gt (len $s) {length} }}}}{{{{ regexReplaceAll "-[^-]*$" (trunc {} $s) "" | trunc {length} }}}}{{{{ else }}}}{{{{ $s }}}}{{{{ end }}}}"#,
                    length + 1
                ),
                false => format!(r#"{{{{ trunc {length} $s | trimAll "-_" }}}}"#),
            };
            let definition = if name == "normalize" { NORMALIZE.to_owned() } else { format!("{SLUG}{cut}") };
            definitions += &format!(r#"{{{{ define "{name} {}" }}}}{definition}{{{{ end }}}}"#, body.len());
            body += &format!(r#"include "{name} {}" "#, body.len());
            continue;
        }
        match (quote, next) {
            (Some(open), _) if next == open && (open == '`' || !body.ends_with('\\')) => quote = None,
            (None, '"' | '`') if is_in_action => quote = Some(next),
            (None, '{') if rest.starts_with("{{") => is_in_action = true,
            (None, '}') if rest.starts_with("}}") => is_in_action = false,
            _ => {}
        }
        body.push(next);
        rest = &rest[next.len_utf8()..];
    }
    (body, definitions)
}

/// As in RFC 7386: maps merge, a null removes, and anything else replaces.
pub(super) fn merge_patch(data: &Data, patch: &Data) -> Data {
    let Some(patch) = patch.as_map() else { return patch.clone() };
    let mut merged = data.as_map().cloned().unwrap_or_default();
    for (key, value) in patch.iter() {
        let old = merged.remove(key).unwrap_or_default();
        if !value.is_null() {
            merged.insert(key.clone(), merge_patch(&old, value));
        }
    }
    merged.into()
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn argo_cds_own_functions_work_as_calls_and_in_pipes() {
        let branch = "feature/we-need-to-add-much-more-support-for-long-names";
        let parameters =
            Map::from_iter([("a", "My_App.".into()), ("normalize", "x".into()), ("branch", branch.into())]);
        let text = r#"{{ normalize .a }} {{ .a | normalize | upper }} {{ .normalize }} {{ "normalize" }} {{ .branch | slugify 23 }} {{ slugify 10 false .branch }}"#;
        let filled = Templating { is_go: true, refuses_missing: true }.text(text, &parameters).unwrap();
        assert_eq!(filled, "my-app MY-APP x normalize feature-we-need-to-add feature-we");
    }

    #[test]
    fn an_unknown_parameter_stays_or_fails() {
        let parameters = Map::from_iter([("a.b", "1".into())]);
        assert_eq!(
            Templating { is_go: false, refuses_missing: false }
                .text("{{ a.b }}{{c}}{{", &parameters)
                .unwrap(),
            "1{{c}}{{"
        );
        assert!(Templating { is_go: true, refuses_missing: true }.text("{{ .c }}", &parameters).is_err());
    }
}
