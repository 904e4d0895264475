//! `chartproof.yaml`.

use std::collections::HashMap;
use std::path::{Path, PathBuf};

use chartproof_gocompat::yaml::{self, Node};

use super::Entry;
use super::entry::{KEYS, Spec};
use super::fields::{Field, Record};
use crate::base::input;
use crate::{Error, ErrorKind, Limits, Result};

pub(super) const TOP_KEYS: [&str; 3] = ["version", "defaults", "releases"];

/// The releases of a project file.
#[derive(Clone, Debug)]
pub struct Project {
    pub(super) folder: PathBuf,
    entries: Vec<Entry>,
}

impl Project {
    /// The JSON Schema of the file, for editors.
    pub const SCHEMA: &str = include_str!("project.schema.json");

    /// Reads and checks a project file. Its charts, values and clusters are read when they are used.
    pub fn open(path: impl AsRef<Path>, limits: &Limits) -> Result<Project> {
        let path = path.as_ref();
        let (file, folder) = (&path.display().to_string(), path.parent().unwrap_or(Path::new("")));
        let bytes = input::read_file(path, limits)?;
        let text = input::decode(file, &bytes)?;
        let options = yaml::Options { unique_keys: true, ..limits.yaml() };
        let node = Node::read(&text, &options)
            .map_err(|error| input::refusal(ErrorKind::Input, file, &text, error))?;
        let root = Field { file, key: "the project", node: &node };
        check_version(root)?;
        if input::documents(file, &text, limits)?.iter().filter(|document| !document.is_null()).count() > 1 {
            return Err(root.error("the file has several YAML documents; list all releases in one"));
        }
        let top = root.record(&TOP_KEYS)?;
        let defaults = match top.get("defaults") {
            Some(defaults) => defaults.record(&KEYS)?,
            None => Record { whole: root, fields: Vec::new() },
        };
        let mut entries = Vec::new();
        for release in top.require("releases")?.list()? {
            entries.extend(Spec::read(&release.record(&KEYS)?.over(&defaults), folder)?.entries());
        }
        Ok(Project { folder: folder.to_owned(), entries })
    }

    /// Each release on each of its clusters, in the file's order.
    pub fn entries(&self) -> &[Entry] {
        &self.entries
    }

    /// The path within `golden/` of each golden that the file calls for.
    pub(super) fn golden_paths(&self) -> Result<HashMap<PathBuf, Entry>> {
        let mut paths = HashMap::new();
        for entry in self.entries.iter().flat_map(Entry::each_mode) {
            if let Some(earlier) = paths.insert(entry.golden_path(), entry.clone()) {
                return Err(Error::input(format!(
                    "two releases would share the golden {}",
                    entry.golden_path().display()
                ))
                .at(entry.spec.at.clone())
                .at(earlier.spec.at.clone().labelled("the other one"))
                .with_hint("give them other names, namespaces or clusters"));
            }
        }
        Ok(paths)
    }
}

/// Comes before the check of keys, since a later format may have others.
fn check_version(root: Field<'_>) -> Result<()> {
    match root.entries()?.into_iter().find(|field| field.key == "version") {
        Some(version) if version.text()? == "1" => Ok(()),
        Some(version) => Err(version.error(format!(
            "this chartproof reads version 1 of the project file, not version {}",
            version.text()?
        ))),
        None => root
            .record(&TOP_KEYS)
            .and(Err(root.error("`version` is missing").with_hint("start with `version: 1`"))),
    }
}

#[cfg(test)]
mod tests {
    use super::super::values::{KINDS, OBJECT_KEYS};
    use super::*;

    #[test]
    fn the_schema_knows_just_the_keys_that_are_read() {
        let schema: serde_json::Value = serde_json::from_str(Project::SCHEMA).unwrap();
        jsonschema::validator_for(&schema).unwrap();
        let parts = &schema["definitions"];
        let expected = [
            (&schema, &TOP_KEYS[..]),
            (&parts["release"], &KEYS),
            (&parts["values"], &KINDS),
            (&parts["object"], &OBJECT_KEYS),
        ];
        for (part, keys) in expected {
            let described = part["properties"].as_object().unwrap();
            assert!(
                described.len() == keys.len() && keys.iter().all(|key| described.contains_key(*key)),
                "{keys:?}"
            );
        }
    }
}
