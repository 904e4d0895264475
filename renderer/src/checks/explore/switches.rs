//! The settings that are tried: each boolean flipped, and each choice that the schema lists.

use chartproof_gocompat::{Data, Map, Text};

/// What charts call the switch of a section.
const SECTION_SWITCHES: [&str; 3] = ["enabled", "enable", "create"];

#[derive(Clone, Debug, PartialEq)]
pub(super) struct Setting {
    pub path: Vec<Text>,
    pub value: Data,
}

impl Setting {
    /// As `--set` takes it.
    pub fn assignment(&self) -> String {
        let escaped = |text: &str, special: &str| -> String {
            text.chars().flat_map(|c| special.contains(c).then_some('\\').into_iter().chain([c])).collect()
        };
        let keys: Vec<_> = self.path.iter().map(|key| escaped(key, "\\.,=[")).collect();
        format!("{}={}", keys.join("."), escaped(&text(&self.value).unwrap_or_default(), "\\,{"))
    }
}

fn text(value: &Data) -> Option<Text> {
    value.as_bool().map(|it| it.to_string().into()).or_else(|| value.scalar_text())
}

/// Each trial's settings: the switches above it that are off, then its own. Those with the fewest come first.
pub(super) fn trials(values: &Map, schema: Option<&Data>) -> Vec<Vec<Setting>> {
    let mut search = Search { root: schema, found: Vec::new(), above: Vec::new(), path: Vec::new() };
    search.section(values, schema);
    search.found.sort_by_key(Vec::len);
    search.found
}

struct Search<'a> {
    root: Option<&'a Data>,
    found: Vec<Vec<Setting>>,
    above: Vec<Setting>,
    path: Vec<Text>,
}

impl<'a> Search<'a> {
    fn setting(&self, key: &str, value: Data) -> Setting {
        Setting { path: [&self.path[..], &[key.into()]].concat(), value }
    }

    fn section(&mut self, values: &Map, schema: Option<&'a Data>) {
        let outer = self.above.len();
        if let Some(switch) =
            SECTION_SWITCHES.iter().find(|key| values.get(key).is_some_and(|it| matches!(it, Data::Bool(_))))
            && values.get(switch) == Some(&Data::Bool(false))
        {
            self.above.push(self.setting(switch, Data::Bool(true)));
            self.found.push(self.above.clone());
        }
        // A subchart's `global` is a copy of the root's.
        for (key, value) in
            values.iter().filter(|(key, _)| self.path.is_empty() || &***key != "global").collect::<Vec<_>>()
        {
            let schema = schema.and_then(|it| it.at(&["properties", key])).map(|it| self.resolved(it));
            let choices = match value {
                Data::Bool(is_on) => vec![Data::Bool(!is_on)],
                Data::Map(section) => {
                    self.path.push(key.clone());
                    self.section(section, schema);
                    self.path.pop();
                    continue;
                }
                _ => schema.and_then(|it| it.get("enum")?.as_list()).unwrap_or_default().to_vec(),
            };
            for choice in choices.into_iter().filter(|it| it != value && text(it).is_some()) {
                let setting = self.setting(key, choice);
                if self.above.last() != Some(&setting) {
                    self.found.push([&self.above[..], &[setting]].concat());
                }
            }
        }
        self.above.truncate(outer);
    }

    /// What a `$ref` within the file points at.
    fn resolved(&self, schema: &'a Data) -> &'a Data {
        let pointer = schema.get("$ref").and_then(Data::as_str).and_then(|it| it.strip_prefix("#/"));
        pointer.and_then(|it| self.root?.at(&it.split('/').collect::<Vec<_>>())).unwrap_or(schema)
    }
}
