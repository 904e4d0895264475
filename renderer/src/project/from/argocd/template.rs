//! Filling an ApplicationSet's parameters into its texts.

use chartproof_gocompat::{Data, Map};
use chartproof_template::MissingKey;

use crate::project::from::go_template::Dialect;
use crate::project::from::objects::{Fields, Object};
use crate::{Error, Limits, Result};

#[derive(Clone, Copy)]
pub(super) struct Templating<'a> {
    pub is_go: bool,
    dialect: Dialect,
    limits: &'a Limits,
}

impl<'a> Templating<'a> {
    pub fn of(set: &Object, limits: &'a Limits) -> Result<Self> {
        let is_go = set.flag("spec.goTemplate");
        let mut missing_key = MissingKey::NoValue;
        for option in set.texts("spec.goTemplateOptions")? {
            missing_key = match &*option {
                "missingkey=default" | "missingkey=invalid" => MissingKey::NoValue,
                "missingkey=zero" => MissingKey::Zero,
                "missingkey=error" => MissingKey::Error,
                _ if is_go => return Err(Error::input(format!("Go's templates have no option {option}"))),
                _ => missing_key,
            };
        }
        let dialect = Dialect {
            open: "{{",
            close: "}}",
            missing_key,
            slug_length: 50,
            data_function: None,
            // Those of the generator `clusters`.
            string_maps: &[&["metadata", "labels"], &["metadata", "annotations"]],
        };
        Ok(Templating { is_go, dialect, limits })
    }

    /// `data`, with the parameters in every key and text. Argo CD drops a null from a map on the way.
    pub fn fill(self, data: &Data, parameters: &Map) -> Result<Data> {
        Ok(match data {
            Data::Str(text) if text.contains("{{") => self.text(text, parameters)?.into(),
            Data::List(items) => {
                items.iter().map(|item| self.fill(item, parameters)).collect::<Result<Vec<_>>>()?.into()
            }
            Data::Map(map) => {
                let entries = map
                    .iter()
                    .filter(|(_, value)| !value.is_null())
                    .map(|(key, value)| Ok((self.text(key, parameters)?, self.fill(value, parameters)?)));
                entries.collect::<Result<Map>>()?.into()
            }
            other => other.clone(),
        })
    }

    pub fn text(self, mut text: &str, parameters: &Map) -> Result<String> {
        if self.is_go && text.contains("{{") {
            return self.dialect.run(text, parameters, self.limits);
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
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn an_unknown_parameter_stays_in_the_older_kind_of_template() {
        let limits = Limits::default();
        let templating = Templating::of(&Object::default(), &limits).unwrap();
        let parameters = Map::from_iter([("a.b", "1".into())]);
        assert_eq!(templating.text("{{ a.b }}{{c}}{{", &parameters).unwrap(), "1{{c}}{{");
    }
}
