//! The user's values: an ordered list of files, texts and assignments.

use std::collections::{BTreeMap, BTreeSet};
use std::fmt;
use std::path::{Path, PathBuf};
use std::sync::{Arc, Mutex, PoisonError};

use bytes::Bytes;
use chartproof_gocompat::{Data, Map, Step, yaml};

use super::Written;
use super::assignment::{Assignments, Syntax, typed};
use super::path::{self, parse_path};
use crate::base::dialect::Dialect;
use crate::base::digest::Digest;
use crate::base::input::{self, refusal};
use crate::chart::values_file::{overlay, read_saved};
use crate::{Error, ErrorKind, Helm, Limits, Location, Result};

/// An ordered list of values in which the later entry wins. Nothing is read or parsed before a render.
///
/// Helm applies its flags by kind, whatever their order: `-f`, `--set-json`, `--set`, `--set-string`,
/// `--set-file`, `--set-literal`. Add entries in that order to get its result.
///
/// ```
/// let values = chartproof::Values::new()
///     .yaml("defaults", "replicas: 2")
///     .set("image.tag=1.2.3")
///     .set_path(r#"ingress.annotations["kubernetes.io/ingress.class"]"#, "nginx");
/// assert!(!values.is_empty());
/// ```
#[derive(Clone, Default)]
#[must_use]
pub struct Values {
    entries: Vec<Layer>,
    /// What stands in for files that `set_file` names.
    contents: BTreeMap<String, Bytes>,
}

#[derive(Clone)]
struct Layer {
    source: Source,
    label: String,
    is_secret: bool,
    filled_in: FilledIn,
    written: Option<Arc<Written>>,
    /// What pipes gave. They give it once, and a comparison merges many times.
    piped: Arc<Mutex<BTreeMap<PathBuf, Bytes>>>,
}

#[derive(Clone)]
enum Source {
    File(PathBuf),
    Yaml(Bytes),
    Map(Map),
    Assignments(Syntax, Arc<str>),
    Path(String, Data),
    Literal(String, String),
}

/// What a tool took from Secrets and filled into the object that an entry is written in. It may be anywhere in the
/// release: within a value, in a key, or in a patch.
#[derive(Clone, Debug, Default)]
pub(crate) struct FilledIn {
    /// The values of the variables that the object names.
    pub variables: Vec<String>,
    /// What was made of those, and of the variables of the objects above it.
    pub derived: Vec<String>,
}

impl FilledIn {
    pub fn texts(&self) -> impl Iterator<Item = &String> {
        self.variables.iter().chain(&self.derived)
    }
}

/// The entry that set a value.
#[derive(Clone, Debug, PartialEq, Eq)]
pub(crate) struct Origin {
    /// Its place in the list, from 0.
    pub index: usize,
    /// Such as `values/prod.yaml` or `--set`.
    pub label: String,
    pub is_secret: bool,
}

impl Values {
    /// An empty list.
    pub fn new() -> Self {
        Self::default()
    }

    /// Adds a YAML file, as `-f` does.
    pub fn file(self, path: impl Into<PathBuf>) -> Self {
        let path = path.into();
        self.add(path.display().to_string(), Source::File(path))
    }

    /// Adds YAML text. `label` names it in errors.
    pub fn yaml(self, label: impl Into<String>, text: impl Into<Vec<u8>>) -> Self {
        self.add(label, Source::Yaml(text.into().into()))
    }

    /// Adds `a.b=1,c={x,y}`, as `--set` does.
    pub fn set(self, assignments: impl Into<String>) -> Self {
        self.assignments(Syntax::Typed, assignments.into())
    }

    /// Adds assignments whose values stay strings, as `--set-string` does.
    pub fn set_string(self, assignments: impl Into<String>) -> Self {
        self.assignments(Syntax::String, assignments.into())
    }

    /// Adds assignments whose values are JSON, as `--set-json` does.
    pub fn set_json(self, assignments: impl Into<String>) -> Self {
        self.assignments(Syntax::Json, assignments.into())
    }

    /// Adds assignments whose values are the contents of the named files, as `--set-file` does.
    pub fn set_file(self, assignments: impl Into<String>) -> Self {
        self.assignments(Syntax::File, assignments.into())
    }

    /// Gives the contents of a file that `set_file` names, such as `-` or a URL, so that it is not read.
    pub(crate) fn with_file_contents(
        mut self,
        name: impl Into<String>,
        contents: impl Into<Vec<u8>>,
    ) -> Self {
        self.contents.insert(name.into(), contents.into().into());
        self
    }

    /// The names of the files that the `set_file` entries would read.
    pub(crate) fn set_file_names(&self) -> Vec<String> {
        let mut names = Vec::new();
        for entry in &self.entries {
            let Source::Assignments(syntax @ Syntax::File, ref text) = entry.source else { continue };
            let read_file = &mut |name: &str| {
                names.push(name.to_owned());
                Ok(Data::Null)
            };
            let (dialect, limits) = (Helm::default().dialect(), &Limits::default());
            // A fault in the text is reported when the values are merged.
            let _ = Assignments { syntax, text, dialect, limits, read_file }.apply(&mut Map::new());
        }
        names
    }

    /// Adds one assignment whose value is taken as it stands, as `--set-literal` does.
    pub fn set_literal(self, assignment: impl Into<String>) -> Self {
        self.assignments(Syntax::Literal, assignment.into())
    }

    /// Sets one path, such as `a.b[0].c` or `a["x.y"]`, to `value`, typed as `--set` types it: `true`,
    /// `false`, `null` and whole numbers are not strings. Commas and braces have no meaning.
    pub fn set_path(self, path: impl Into<String>, value: impl Into<String>) -> Self {
        self.set_path_data(path, typed(&value.into()))
    }

    /// Sets one path to a string.
    pub fn set_path_string(self, path: impl Into<String>, value: impl Into<String>) -> Self {
        self.set_path_data(path, value.into().into())
    }

    /// Sets one top-level key, dots and all, to the YAML `value`, typed as a values file types it.
    pub fn literal(self, key: impl Into<String>, value: impl Into<String>) -> Self {
        let key = key.into();
        self.add(format!("literal {key}"), Source::Literal(key, value.into()))
    }

    /// Marks the last entry as coming from a Secret, so that reports mask what it sets.
    pub fn secret(mut self) -> Self {
        if let Some(last) = self.entries.last_mut() {
            last.is_secret = true;
        }
        self
    }

    /// Says what Secrets gave to the last entry.
    pub(crate) fn filled_in(mut self, filled_in: FilledIn) -> Self {
        if let Some(last) = self.entries.last_mut() {
            last.filled_in = filled_in;
        }
        self
    }

    /// What Secrets gave to an entry, and whether that entry is a map that is written in the object itself.
    pub(crate) fn filled_into(&self, origin: &Origin) -> (&FilledIn, bool) {
        let entry = &self.entries[origin.index];
        (&entry.filled_in, matches!(entry.source, Source::Map(_)))
    }

    /// Each text that Secrets gave to any entry.
    pub(crate) fn filled_in_texts(&self) -> Vec<String> {
        let texts = self.entries.iter().flat_map(|entry| entry.filled_in.texts()).map(|text| text.trim());
        let texts: BTreeSet<&str> = texts.filter(|text| !matches!(*text, "" | "true" | "false")).collect();
        texts.into_iter().map(str::to_owned).collect()
    }

    /// Names the last entry in errors and explanations.
    pub fn labelled(mut self, label: impl Into<String>) -> Self {
        if let Some(last) = self.entries.last_mut() {
            last.label = label.into();
        }
        self
    }

    /// Says where in the user's files the last entry is written.
    pub(crate) fn written(mut self, written: Arc<Written>) -> Self {
        if let Some(last) = self.entries.last_mut() {
            last.written = Some(written);
        }
        self
    }

    pub(super) fn written_of(&self, index: usize) -> Option<&Written> {
        self.entries.get(index)?.written.as_deref()
    }

    /// Adds every entry of `later`.
    pub fn then(mut self, later: &Values) -> Self {
        self.entries.extend_from_slice(&later.entries);
        self.contents.extend(later.contents.clone());
        self
    }

    /// Whether there is no entry.
    pub fn is_empty(&self) -> bool {
        self.entries.is_empty()
    }

    /// Adds values that are parsed already.
    pub(crate) fn map(self, label: impl Into<String>, map: Map) -> Self {
        self.add(label, Source::Map(map))
    }

    /// Sets one path to a value that is typed already.
    pub(crate) fn set_path_data(self, path: impl Into<String>, value: Data) -> Self {
        let path = path.into();
        self.add(format!("set {path}"), Source::Path(path, value))
    }

    fn assignments(self, syntax: Syntax, text: String) -> Self {
        self.add(syntax.flag(), Source::Assignments(syntax, text.into()))
    }

    fn add(mut self, label: impl Into<String>, source: Source) -> Self {
        self.entries.push(Layer {
            source,
            label: label.into(),
            is_secret: false,
            filled_in: FilledIn::default(),
            written: None,
            piped: Arc::default(),
        });
        self
    }

    pub(super) fn len(&self) -> usize {
        self.entries.len()
    }

    /// The label and the bytes of an entry, if it is a YAML file that can be read.
    pub(super) fn text_of(&self, index: usize, limits: &Limits) -> Option<(&str, Bytes)> {
        let entry = self.entries.get(index)?;
        match &entry.source {
            Source::File(path) => Some((&entry.label, entry.read(path, limits).ok()?)),
            Source::Yaml(text) => Some((&entry.label, text.clone())),
            _ => None,
        }
    }

    /// Reads and merges every entry.
    pub(crate) fn merge(&self, dialect: &Dialect, limits: &Limits) -> Result<Map> {
        let mut merged = Map::new();
        self.entries.iter().try_for_each(|entry| self.apply(entry, &mut merged, dialect, limits))?;
        Ok(merged)
    }

    /// Changes whenever the merged values do, or which of them are secret. Nothing is parsed.
    pub(crate) fn digest(&self, limits: &Limits) -> Result<Digest> {
        self.entries.iter().try_fold(Digest::default(), |digest, entry| {
            let digest = digest.bytes([u8::from(entry.is_secret)]);
            let digest = entry.filled_in.texts().fold(digest, Digest::bytes);
            Ok(match &entry.source {
                Source::File(path) => digest.bytes("yaml").bytes(entry.read(path, limits)?),
                Source::Yaml(text) => digest.bytes("yaml").bytes(text),
                Source::Map(map) => digest.bytes("map").data(&map.clone().into()),
                Source::Path(path, value) => digest.bytes("path").bytes(path).data(value),
                Source::Literal(key, text) => digest.bytes("literal").bytes(key).bytes(text),
                Source::Assignments(syntax, text) => {
                    let alone = Values { entries: vec![entry.clone()], contents: self.contents.clone() };
                    let start = digest.bytes(format!("{syntax:?}")).bytes(&**text);
                    alone.set_file_names().iter().try_fold(start, |digest, name| {
                        let given = self.contents.get(name).cloned();
                        Ok(digest.bytes(given.map_or_else(|| entry.read(name.as_ref(), limits), Ok)?))
                    })?
                }
            })
        })
    }

    /// The last entry that set `path` or anything below it. None if the merged values lack the path.
    pub(crate) fn origin(&self, path: &[Step], dialect: &Dialect, limits: &Limits) -> Result<Option<Origin>> {
        Ok(self.origins(&[path], dialect, limits)?.pop().flatten())
    }

    /// The [`origin`](Self::origin) of each path, for the cost of one.
    pub(crate) fn origins(
        &self,
        paths: &[impl AsRef<[Step]>],
        dialect: &Dialect,
        limits: &Limits,
    ) -> Result<Vec<Option<Origin>>> {
        let (mut merged, mut origins) = (Map::new(), Vec::from_iter(paths.iter().map(|_| None)));
        for (index, entry) in self.entries.iter().enumerate() {
            let (before, mut alone) = (merged.clone(), Map::new());
            self.apply(entry, &mut merged, dialect, limits)?;
            self.apply(entry, &mut alone, dialect, limits)?;
            let trees = [before, merged.clone(), alone].map(Data::from);
            for (path, origin) in paths.iter().map(AsRef::as_ref).zip(&mut origins) {
                let [before, after, own] = trees.each_ref().map(|tree| tree.follow(path));
                // Alone, `a[1]=x` pads `a[0]` with a null that it does not put into a list that exists.
                let is_padding = |own: &Data| own.is_null() && matches!(path.last(), Some(Step::Index(_)));
                if after != before || own.is_some_and(|own| !is_padding(own)) {
                    *origin = after.map(|_| Origin {
                        index,
                        label: entry.label.clone(),
                        is_secret: entry.is_secret,
                    });
                }
            }
        }
        Ok(origins)
    }

    /// The paths of the scalars in the merged values that a secret entry set.
    pub(crate) fn secret_paths(&self, dialect: &Dialect, limits: &Limits) -> Result<Vec<Vec<Step>>> {
        let mut paths = Vec::new();
        if self.entries.iter().any(|entry| entry.is_secret) {
            let merged = self.merge(dialect, limits)?.into();
            for entry in self.entries.iter().filter(|entry| entry.is_secret) {
                let mut alone = Map::new();
                self.apply(entry, &mut alone, dialect, limits)?;
                surviving(&alone.into(), Some(&merged), &mut Vec::new(), &mut paths);
            }
        }
        Ok(paths)
    }

    fn apply(&self, entry: &Layer, values: &mut Map, dialect: &Dialect, limits: &Limits) -> Result<()> {
        limits.check_cancelled()?;
        let label = &*entry.label;
        match &entry.source {
            Source::File(path) => {
                overlay(values, &read_saved(&entry.read(path, limits)?, label, dialect, limits)?)
            }
            Source::Yaml(text) => overlay(values, &read_saved(text, label, dialect, limits)?),
            Source::Map(map) => overlay(values, map),
            Source::Path(path, value) => {
                let path = parse_path(path)?;
                path::check_size(&path, limits)?;
                path::place(values, &path, value.clone());
            }
            Source::Literal(key, text) => {
                let value = yaml::read_with(text.as_bytes(), &limits.yaml())
                    .map_err(|fault| refusal(ErrorKind::Values, label, text.as_bytes(), fault))?;
                overlay(values, &Map::from_iter([(&**key, value)]));
            }
            &Source::Assignments(syntax, ref text) => {
                let read_file = &mut |name: &str| {
                    let given = self.contents.get(name).cloned();
                    Ok(Data::from_bytes(&given.map_or_else(|| entry.read(name.as_ref(), limits), Ok)?))
                };
                Assignments { syntax, text, dialect, limits, read_file }.apply(values).map_err(|error| {
                    if error.locations().is_empty() { error.at(Location::file(label)) } else { error }
                })?;
            }
        }
        Ok(())
    }
}

impl Layer {
    fn read(&self, path: &Path, limits: &Limits) -> Result<Bytes> {
        let about = path.metadata().map_err(|cause| Error::io("read", path, &cause))?;
        let mut piped = (!about.is_file()).then(|| self.piped.lock().unwrap_or_else(PoisonError::into_inner));
        if let Some(bytes) = piped.as_ref().and_then(|piped| piped.get(path)) {
            return Ok(bytes.clone());
        }
        let bytes = Bytes::from(input::read_file(path, limits)?);
        if let Some(piped) = &mut piped {
            piped.insert(path.to_owned(), bytes.clone());
        }
        Ok(bytes)
    }
}

/// Gathers the paths of the scalars of `own` that `merged` still has.
fn surviving(own: &Data, merged: Option<&Data>, path: &mut Vec<Step>, found: &mut Vec<Vec<Step>>) {
    let Some(merged) = merged else { return };
    let mut descend = |step: Step, child: &Data| {
        let counterpart = merged.follow(std::slice::from_ref(&step));
        path.push(step);
        surviving(child, counterpart, path, found);
        path.pop();
    };
    match own {
        Data::Map(map) => map.iter().for_each(|(key, child)| descend(Step::Key(key.clone()), child)),
        Data::List(items) => items.iter().enumerate().for_each(|(at, child)| descend(Step::Index(at), child)),
        _ if own == merged && !own.is_null() => found.push(path.clone()),
        _ => {}
    }
}

/// Shows the entries' labels only, since their values may be secret.
impl fmt::Debug for Values {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        f.debug_list().entries(self.entries.iter().map(|entry| &entry.label)).finish()
    }
}
