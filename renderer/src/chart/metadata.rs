//! Chart.yaml, requirements.yaml and the lock files, typed and checked as Helm does.

use chartproof_gocompat::{Data, Map, semver, utf8};
use foldhash::{HashSet, HashSetExt};

use super::document::{Document, Field};
use crate::{Error, Result};

#[rustfmt::skip]
const CHART_KEYS: &[&str] = &[
    "annotations", "apiVersion", "appVersion", "condition", "dependencies", "deprecated", "description",
    "home", "icon", "keywords", "kubeVersion", "maintainers", "name", "sources", "tags", "type", "version",
];
const DEPENDENCY_KEYS: &[&str] =
    &["alias", "condition", "enabled", "import-values", "name", "repository", "tags", "version"];

/// Chart.yaml. A field that the file leaves out is empty.
#[derive(Clone, Debug, Default, PartialEq)]
pub(crate) struct Metadata {
    pub api_version: String,
    pub name: String,
    pub version: String,
    pub app_version: String,
    pub kube_version: String,
    /// `type`: empty, `application` or `library`.
    pub kind: String,
    pub deprecated: bool,
    /// Helm treats an absent list and an empty one differently.
    pub dependencies: Option<Vec<Dependency>>,
    /// Every field but `dependencies`, under the file's own keys. An empty list or map stays, since
    /// templates can tell it from none.
    pub fields: Map,
}

/// One entry of `dependencies`.
#[derive(Clone, Debug, Default, PartialEq)]
pub(crate) struct Dependency {
    pub name: String,
    pub version: String,
    pub repository: String,
    pub condition: String,
    pub tags: Vec<String>,
    pub enabled: bool,
    pub import_values: Vec<Data>,
    pub alias: String,
}

/// Chart.lock or requirements.lock.
#[derive(Clone, Debug, Default, PartialEq)]
pub(crate) struct Lock {
    pub digest: String,
    pub dependencies: Vec<Dependency>,
}

impl Metadata {
    /// Helm reads requirements.yaml into the same struct as Chart.yaml, so it can set any field.
    pub(super) fn read(chart: &Document, requirements: Option<&Document>) -> Result<Metadata> {
        let mut fields = chart.root().fields(CHART_KEYS)?;
        if let Some(requirements) = requirements {
            fields.extend(requirements.root().fields(CHART_KEYS)?);
        }
        let mut metadata = Metadata::default();
        fields.iter().try_for_each(|&(key, field)| metadata.set(key, field))?;
        if !metadata.fields.contains_key("apiVersion") {
            metadata.fields.insert("apiVersion", "v1");
        }
        let text = |key| metadata.fields.get(key).and_then(Data::as_str).unwrap_or_default().to_owned();
        let metadata = Metadata {
            api_version: text("apiVersion"),
            name: text("name"),
            version: text("version"),
            app_version: text("appVersion"),
            kube_version: text("kubeVersion"),
            kind: text("type"),
            deprecated: metadata.fields.contains_key("deprecated"),
            ..metadata
        };
        metadata.check(|key, message| {
            let field = fields.iter().rfind(|field| field.0 == key);
            field.map_or(chart.root(), |field| field.1).error(message)
        })?;
        Ok(metadata)
    }

    fn set(&mut self, key: &'static str, field: Field<'_>) -> Result<()> {
        let value = match key {
            "dependencies" => {
                let earlier = self.dependencies.take().unwrap_or_default();
                if !field.node.is_null() {
                    self.dependencies = Some(read_dependencies(field, earlier)?);
                }
                return Ok(());
            }
            "annotations" | "keywords" | "maintainers" | "sources" if field.node.is_null() => Data::Null,
            "keywords" | "sources" => list(clean_texts(field)?),
            "maintainers" => field.items()?.map(read_maintainer).collect::<Result<Vec<_>>>()?.into(),
            "annotations" => {
                let mut all = self.fields.get(key).and_then(Data::as_map).cloned().unwrap_or_default();
                for (name, text) in field.pairs()? {
                    all.insert(name, text);
                }
                all.into()
            }
            _ if field.node.is_null() => return Ok(()),
            "deprecated" => field.flag()?.into(),
            "apiVersion" | "type" | "version" => field.text()?.into(),
            _ => clean(field.text()?).into(),
        };
        if matches!(value, Data::List(_) | Data::Map(_)) || !is_empty(&value) {
            self.fields.insert(key, value);
        } else {
            self.fields.remove(key);
        }
        Ok(())
    }

    fn check(&self, refuse: impl Fn(&str, String) -> Error) -> Result<()> {
        let Metadata { name, version, kind, .. } = self;
        if let Some((key, _)) =
            [("name", name), ("version", version)].iter().find(|(_, text)| text.is_empty())
        {
            return Err(refuse(key, format!("the chart needs a `{key}`")));
        }
        if name.contains('/') {
            return Err(refuse("name", format!("the name {name:?} must not contain a slash")));
        }
        if semver::Version::parse(version).is_err() {
            return Err(refuse("version", format!("{version:?} is not a version such as 1.2.3")));
        }
        if !matches!(&**kind, "" | "application" | "library") {
            return Err(refuse("type", format!("`type` is application or library, not {kind:?}")));
        }
        let mut seen = HashSet::with_capacity(self.dependencies().len());
        for dependency in self.dependencies() {
            let alias = &dependency.alias;
            if !alias.bytes().all(|byte| byte.is_ascii_alphanumeric() || byte == b'-' || byte == b'_') {
                let message = format!("the alias {alias:?} may only have letters, digits, `-` and `_`");
                return Err(refuse("dependencies", message));
            }
            if !seen.insert(dependency.key()) {
                let message = format!("two dependencies have the name or alias {:?}", dependency.key());
                return Err(refuse("dependencies", message));
            }
        }
        Ok(())
    }

    /// The declared dependencies.
    pub fn dependencies(&self) -> &[Dependency] {
        self.dependencies.as_deref().unwrap_or_default()
    }

    /// The whole file, typed, under its own keys and without empty fields.
    pub fn to_map(&self) -> Map {
        let mut map = Map::new();
        self.fields.iter().for_each(|(key, value)| put(&mut map, key, value.clone()));
        put(&mut map, "dependencies", list(self.dependencies().iter().map(Dependency::to_map)));
        map
    }
}

impl Dependency {
    /// The name that the subchart goes by in its parent.
    pub fn key(&self) -> &str {
        if self.alias.is_empty() { &self.name } else { &self.alias }
    }

    /// The entry under the file's own keys. Of the empty fields only `name` and `repository` stay.
    pub fn to_map(&self) -> Map {
        let mut map = Map::new();
        map.insert("name", &*self.name);
        map.insert("repository", &*self.repository);
        put(&mut map, "version", (*self.version).into());
        put(&mut map, "condition", (*self.condition).into());
        put(&mut map, "tags", list(self.tags.iter().map(String::as_str)));
        put(&mut map, "enabled", self.enabled.into());
        put(&mut map, "import-values", self.import_values.clone().into());
        put(&mut map, "alias", (*self.alias).into());
        map
    }

    fn fill(&mut self, entry: Field<'_>) -> Result<()> {
        for (key, field) in entry.fields(DEPENDENCY_KEYS)? {
            match key {
                "tags" => self.tags = clean_texts(field)?,
                "import-values" => {
                    self.import_values = field.items()?.map(|item| item.node.to_data(false)).collect();
                }
                _ if field.node.is_null() => {}
                "enabled" => self.enabled = field.flag()?,
                "alias" => self.alias = field.text()?,
                "name" => self.name = clean(field.text()?),
                "version" => self.version = clean(field.text()?),
                "repository" => self.repository = clean(field.text()?),
                _ => self.condition = clean(field.text()?),
            }
        }
        Ok(())
    }
}

impl Lock {
    pub(super) fn read(document: &Document) -> Result<Lock> {
        let mut lock = Lock::default();
        for (key, field) in document.root().fields(&["dependencies", "digest", "generated"])? {
            match key {
                "digest" => lock.digest = field.text()?,
                "generated" if field.node.is_null() || is_timestamp(&field.text()?) => {}
                "generated" => {
                    return Err(field.error("`generated` needs a time such as 2024-01-31T12:00:00Z"));
                }
                _ => {
                    for item in field.items()?.filter(|item| !item.node.is_null()) {
                        let mut dependency = Dependency::default();
                        dependency.fill(item)?;
                        lock.dependencies.push(dependency);
                    }
                }
            }
        }
        Ok(lock)
    }
}

/// Go fills the entries of an `earlier` list in place, so what the later list leaves out stays.
fn read_dependencies(field: Field<'_>, earlier: Vec<Dependency>) -> Result<Vec<Dependency>> {
    let mut earlier = earlier.into_iter();
    field
        .items()?
        .map(|item| {
            let mut dependency = earlier.next().unwrap_or_default();
            dependency.fill(not_null(item)?)?;
            Ok(dependency)
        })
        .collect()
}

fn read_maintainer(item: Field<'_>) -> Result<Data> {
    let mut maintainer = Map::new();
    for (key, field) in not_null(item)?.fields(&["email", "name", "url"])? {
        put(&mut maintainer, key, clean(field.text()?).into());
    }
    Ok(maintainer.into())
}

fn not_null(item: Field<'_>) -> Result<Field<'_>> {
    if item.node.is_null() { Err(item.error(format!("`{}` has an empty entry", item.key))) } else { Ok(item) }
}

/// RFC 3339, which is narrower than what `jiff` reads.
fn is_timestamp(text: &str) -> bool {
    let zone = text.len().checked_sub(3).map(|colon| text.as_bytes()[colon]);
    text.get(10..11) == Some("T")
        && text.get(16..17) == Some(":")
        && (text.ends_with('Z') || zone == Some(b':'))
        && text.parse::<jiff::Timestamp>().is_ok()
}

fn clean_texts(field: Field<'_>) -> Result<Vec<String>> {
    field.items()?.map(|item| item.text().map(clean)).collect()
}

/// Turns every kind of white space into a space, and drops what cannot be printed.
fn clean(text: String) -> String {
    if text.bytes().all(|byte| matches!(byte, b' '..=b'~')) {
        return text;
    }
    text.chars().map(|c| if c.is_whitespace() { ' ' } else { c }).filter(|&c| utf8::is_print(c)).collect()
}

fn list(items: impl IntoIterator<Item = impl Into<Data>>) -> Data {
    items.into_iter().map(Into::into).collect::<Vec<Data>>().into()
}

/// Sets `key` unless Go's `omitempty` would leave the value out.
fn put(map: &mut Map, key: &str, value: Data) {
    if !is_empty(&value) {
        map.insert(key, value);
    }
}

fn is_empty(value: &Data) -> bool {
    match value {
        Data::Null | Data::Bool(false) => true,
        Data::Str(text) => text.is_empty(),
        Data::List(items) => items.is_empty(),
        Data::Map(entries) => entries.is_empty(),
        _ => false,
    }
}
