//! Sorts a flat list of files into one chart and its subcharts.

use std::collections::BTreeMap;
use std::sync::Arc;

use bytes::Bytes;
use chartproof_template::File;
use foldhash::{HashMap, HashSet};

use super::document::Document;
use super::values_file::Defaults;
use super::{Allowance, Lock, Metadata, archive};
use crate::schema::Schema;
use crate::{Error, ErrorKind, Limit, Location, Result};

/// One chart of the tree, before any alias or condition applies.
pub(crate) struct Package {
    /// What errors call it, such as `shop/charts/db-1.0.0.tgz`.
    pub place: String,
    pub metadata: Metadata,
    pub lock: Option<Lock>,
    pub defaults: Defaults,
    pub schema: Option<Arc<Schema>>,
    pub templates: Arc<[File]>,
    /// What `.Files` holds.
    pub files: Arc<[File]>,
    /// Sorted by name. Helm's own order is random.
    pub subcharts: Vec<Subchart>,
    /// Every file, those of subcharts included, in the order of loading.
    pub packed: Vec<File>,
}

pub(crate) struct Subchart {
    /// The folder or archive under `charts/`.
    entry: String,
    pub package: Arc<Package>,
}

/// The tree of charts that `files` make up.
pub(super) fn assemble(files: Vec<File>, origin: &str, allowance: &mut Allowance<'_>) -> Result<Package> {
    Assembly { allowance, archives: HashMap::default(), schemas: HashMap::default() }
        .package(files, origin, 0)
}

struct Assembly<'a, 'l> {
    allowance: &'a mut Allowance<'l>,
    /// Big charts carry one library many times. Each archive comes with the bytes that it cost.
    archives: HashMap<(Bytes, usize), (Arc<Package>, usize)>,
    schemas: HashMap<Bytes, Arc<Schema>>,
}

impl Assembly<'_, '_> {
    fn package(&mut self, packed: Vec<File>, origin: &str, depth: usize) -> Result<Package> {
        let limits = self.allowance.limits;
        if depth > limits.size(Limit::ChartDepth) {
            let message = format!("subcharts are nested more than {} deep", depth - 1);
            return Err(Error::limit(Limit::ChartDepth, message).at(Location::file(origin)));
        }
        let find = |name: &str| packed.iter().find(|file| *file.name == *name);
        let document = |name: &str| {
            find(name).map(|file| Document::read(&file.bytes, join(origin, name), limits)).transpose()
        };
        let chart_yaml = document("Chart.yaml")?.ok_or_else(|| not_a_chart(origin, depth))?;
        let metadata = Metadata::read(&chart_yaml, document("requirements.yaml")?.as_ref())?;
        let mut lock = None;
        for name in ["Chart.lock", "requirements.lock"] {
            lock = document(name)?.as_ref().map(Lock::read).transpose()?.or(lock);
        }
        let place = if depth == 0 { metadata.name.clone() } else { origin.to_owned() };

        let (mut templates, mut files) = (Vec::new(), Vec::new());
        let mut entries: BTreeMap<&str, Vec<&File>> = BTreeMap::new();
        for file in &packed {
            match &*file.name {
                "Chart.yaml" | "Chart.lock" | "values.yaml" | "values.schema.json" => {}
                "requirements.yaml" | "requirements.lock" if metadata.api_version != "v1" => {}
                name if name.starts_with("templates/") => templates.push(file.clone()),
                name => match entry_of(name) {
                    Some(entry) => entries.entry(entry).or_default().push(file),
                    None => files.push(file.clone()),
                },
            }
        }
        let mut subcharts = Vec::with_capacity(entries.len());
        for (entry, files) in entries.into_iter().filter(|(entry, _)| !entry.starts_with(['_', '.'])) {
            let package = self.subchart(entry, &files, &format!("{place}/charts/{entry}"), depth + 1)?;
            subcharts.push(Subchart { entry: entry.to_owned(), package });
        }
        subcharts.sort_by(|a, b| a.package.metadata.name.cmp(&b.package.metadata.name));

        let schema = find("values.schema.json").map(|file| {
            let new = || Arc::new(Schema::new(file.bytes.clone(), join(&place, &file.name)));
            self.schemas.entry(file.bytes.clone()).or_insert_with(new).clone()
        });
        let defaults = Defaults::new(find("values.yaml").map(|file| file.bytes.clone()).unwrap_or_default());
        let (templates, files) = (templates.into(), files.into());
        Ok(Package { place, metadata, lock, defaults, schema, templates, files, subcharts, packed })
    }

    fn subchart(&mut self, entry: &str, files: &[&File], place: &str, depth: usize) -> Result<Arc<Package>> {
        let prefix = "charts/".len() + entry.len() + 1;
        if !entry.ends_with(".tgz") {
            let inner = |file: &&File| {
                Some(File { name: file.name.get(prefix..)?.into(), bytes: file.bytes.clone() })
            };
            return self.package(files.iter().filter_map(inner).collect(), place, depth).map(Arc::new);
        }
        if files[0].name.len() >= prefix {
            let error = Error::new(ErrorKind::Chart, "this is named like an archive, but is a folder");
            return Err(error.at(Location::file(place)));
        }
        let key = (files[0].bytes.clone(), depth);
        if let Some((package, cost)) = self.archives.get(&key) {
            // A copy takes no memory now, but it is rendered like any other.
            self.allowance.spend(*cost, place)?;
            return Ok(package.clone());
        }
        let before = self.allowance.spent();
        let unpacked = archive::unpack(&key.0, place, self.allowance)?;
        let package = Arc::new(self.package(unpacked, place, depth)?);
        self.archives.insert(key, (package.clone(), self.allowance.spent() - before));
        Ok(package)
    }
}

impl Package {
    /// The manifests under `crds/`, in the order of loading.
    pub fn crds(&self) -> impl Iterator<Item = &File> {
        self.files.iter().filter(|file| {
            let extension = file.name.strip_prefix("crds/").and_then(|name| name.rsplit_once('.'));
            extension
                .is_some_and(|(_, end)| ["yaml", "yml", "json"].iter().any(|e| e.eq_ignore_ascii_case(end)))
        })
    }

    /// Calls `visitor` on this chart and on every chart below it.
    pub fn visit<'a>(&'a self, visitor: &mut impl FnMut(&'a Package)) {
        visitor(self);
        self.subcharts.iter().for_each(|subchart| subchart.package.visit(visitor));
    }

    /// This chart or the one in a folder below it that `path` is a template of, and the template's name in it.
    pub fn owner_of_template<'p>(&self, path: &'p str) -> Option<(&Package, &'p str)> {
        let Some((entry, rest)) = path.strip_prefix("charts/").and_then(|rest| rest.split_once('/')) else {
            return path.starts_with("templates/").then_some((self, path));
        };
        let subchart = self.subcharts.iter().find(|it| it.entry == entry && !path.ends_with(".prov"))?;
        subchart.package.owner_of_template(rest)
    }

    /// Every file, with each subchart as a folder that has the subchart's name where that is free.
    pub(super) fn unpacked(&self) -> Vec<File> {
        let mut files = Vec::new();
        self.unpack_into("", &mut files);
        files
    }

    fn unpack_into(&self, prefix: &str, files: &mut Vec<File>) {
        let entries: HashSet<&str> = self.subcharts.iter().map(|subchart| &*subchart.entry).collect();
        let own = self.packed.iter().filter(|file| entry_of(&file.name).is_none_or(|e| !entries.contains(e)));
        files.extend(own.map(|file| File { name: format!("{prefix}{}", file.name).into(), ..file.clone() }));
        let mut taken = HashSet::default();
        for Subchart { package, .. } in &self.subcharts {
            let Metadata { name, version, .. } = &package.metadata;
            let loads_as_folder = !name.starts_with(['_', '.']) && !name.ends_with(".tgz");
            let mut folder = if loads_as_folder { name.clone() } else { format!("-{name}-") };
            if taken.contains(&folder) {
                folder = format!("{folder}-{version}-{}", taken.len());
            }
            package.unpack_into(&format!("{prefix}charts/{folder}/"), files);
            taken.insert(folder);
        }
    }
}

/// The folder or archive under `charts/` that a file belongs to. Helm leaves every provenance file
/// to the outermost chart.
fn entry_of(name: &str) -> Option<&str> {
    name.strip_prefix("charts/").filter(|rest| !rest.ends_with(".prov"))?.split('/').next()
}

fn join(place: &str, name: &str) -> String {
    if place.is_empty() { name.to_owned() } else { format!("{}/{name}", place.trim_end_matches('/')) }
}

fn not_a_chart(origin: &str, depth: usize) -> Error {
    let error = Error::new(ErrorKind::Chart, "the chart has no Chart.yaml");
    match depth {
        0 if origin.is_empty() => error,
        0 => error.at(Location::file(origin)),
        _ => error
            .at(Location::file(origin))
            .with_hint("everything in charts/ must be a chart, unless its name starts with `_` or `.`"),
    }
}
