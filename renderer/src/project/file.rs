//! `chartproof.yaml`.

use std::path::{Path, PathBuf};
use std::sync::Arc;

use chartproof_gocompat::yaml::{self, Content, Node};

use super::entry::{KEYS, Spec};
use super::fields::{Field, Record};
use super::neighbours::Neighbours;
use super::{Entry, scenarios};
use crate::base::input;
use crate::{ErrorKind, Limits, Result};

pub(super) const TOP_KEYS: [&str; 3] = ["version", "defaults", "releases"];

/// The releases of a project file.
#[derive(Clone, Debug)]
pub struct Project {
    pub(super) folder: PathBuf,
    pub(super) neighbours: Arc<Neighbours>,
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
        let mut documents = Node::read_all(&text, &options)
            .map_err(|error| input::refusal(ErrorKind::Input, file, &text, error))?;
        let later = documents.split_off(1.min(documents.len()));
        let node = documents.pop().unwrap_or(Node { line: 1, column: 1, content: Content::Map(Vec::new()) });
        let root = Field { file, key: "the project", node: &node };
        check_version(root)?;
        if later.iter().any(|document| !document.is_null()) {
            return Err(root.error("the file has several YAML documents; list all releases in one"));
        }
        let top = root.record(&TOP_KEYS)?;
        let defaults = match top.get("defaults") {
            Some(defaults) => defaults.record(&KEYS)?,
            None => Record { whole: root, fields: Vec::new() },
        };
        let (mut entries, neighbours) = (Vec::new(), Arc::new(Neighbours::of(path)));
        for release in top.require("releases")?.list()? {
            let record = release.record(&KEYS)?.over(&defaults);
            let spec = Spec { neighbours: neighbours.clone(), ..Spec::read(&record, folder)? };
            entries.extend(scenarios::each(spec, &record)?.into_iter().flat_map(Spec::entries));
        }
        Ok(Project { folder: folder.to_owned(), entries, neighbours })
    }

    /// Each release on each of its clusters, in the file's order.
    pub fn entries(&self) -> &[Entry] {
        &self.entries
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
