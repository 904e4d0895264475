//! One unit of a project file, on one of its clusters.

mod unit;

use std::fmt;
use std::path::{Path, PathBuf};
use std::sync::Arc;

use super::changes::Change;
use super::changes::moves::Moves;
use super::fields::{Field, Record};
use super::neighbours::Neighbours;
use super::origin::Origin;
use super::runner::blame;
use super::values::{self, ValuesEntry};
use crate::analysis::environment::Manifests;
use crate::render::Switches;
use crate::report::{Check, Ignore, Report};
use crate::{Access, ChartRef, Error, Helm, Location, Mode, Result};
pub(super) use unit::{Plain, Unit};

#[rustfmt::skip]
pub(super) const KEYS: [&str; 31] = [
    "name", "namespace", "chart", "repo", "version", "devel", "plainHttp", "caFile", "path", "cluster", "withApi",
    "withCrds", "as", "helm", "values", "apiVersions", "kubeVersion", "includeCrds", "skipCrds", "skipTests",
    "noHooks", "isUpgrade", "skipSchemaValidation", "ignore", "ignoreChartVersion", "environment", "scenarios",
    "secretValues", "publicValues", "kubeContext", "acceptUnchecked",
];

/// One unit on one cluster, as a project file or a request describes it: a Helm release, or the manifests that one
/// Kustomization or Application applies. A release's chart and values are not read yet.
#[derive(Clone, Debug)]
pub struct Entry {
    pub(super) spec: Arc<Spec>,
    pub(super) cluster: Option<String>,
    pub(super) modes: Vec<Mode>,
    /// What it is against a base, once [`Runner::changes`](super::Runner::changes) has paired it.
    pub(super) change: Change,
    /// The objects that it trades with other units in that change.
    pub(super) moves: Option<Arc<Moves>>,
}

/// What the entries of one unit share.
#[derive(Clone, Debug)]
pub(super) struct Spec {
    pub at: Location,
    pub folder: PathBuf,
    pub name: String,
    pub namespace: Option<String>,
    pub environment: Option<String>,
    /// The name of the values file that `scenarios` gave it.
    pub scenario: Option<String>,
    pub unit: Unit,
    pub path: Option<ChartRef>,
    pub clusters: Vec<String>,
    pub with_api: Vec<String>,
    pub with_crds: Vec<String>,
    pub modes: Vec<Mode>,
    pub helm: Option<Helm>,
    pub values: Vec<ValuesEntry>,
    pub api_versions: Vec<String>,
    pub kube_version: Option<String>,
    pub switches: Switches,
    pub ignore: Vec<Ignore>,
    pub ignore_chart_version: bool,
    pub accepted_unchecked: Vec<String>,
    pub secret_values: Vec<String>,
    pub public_values: Vec<String>,
    /// The other project files in the folder, which share its `golden/`.
    pub neighbours: Arc<Neighbours>,
    pub kube_context: Option<String>,
    pub origin: Origin,
}

impl Entry {
    /// Reads the keys of one release from JSON, with the credentials and `valuesYaml` that `serve` takes.
    /// Paths are relative to `folder`.
    pub fn from_json(json: &str, folder: impl AsRef<Path>) -> Result<Entry> {
        let node = super::json::read(json)?;
        super::request::entry(&super::request::field(&node).record(&super::request::keys())?, folder.as_ref())
    }

    /// Whether two entries differ only in their cluster or their modes.
    pub(crate) fn is_same_release(&self, other: &Entry) -> bool {
        Arc::ptr_eq(&self.spec, &other.spec)
    }

    /// The folders and archives on this machine that its charts are read from.
    pub(crate) fn local_paths(&self) -> impl Iterator<Item = PathBuf> {
        self.spec
            .chart()
            .into_iter()
            .chain(&self.spec.path)
            .map(ChartRef::local_path)
            .filter(|path| path.exists() && !self.spec.origin.is_temporary(path))
    }

    /// Why it could not be resolved from its tool's files.
    pub(crate) fn fault(&self) -> Option<&Error> {
        self.spec.origin.fault.as_ref()
    }

    /// Whether it stands for something that could not be read, in which there may be releases of any name.
    pub(crate) fn hides_releases(&self) -> bool {
        self.spec.origin.hides_releases
    }

    /// Whether it is a Helm release, which can be rendered, and not a set of manifests.
    pub fn is_release(&self) -> bool {
        self.spec.plain().is_none()
    }

    /// Its objects, unless it is a release.
    pub(super) fn manifests(&self) -> Result<Option<&Arc<Manifests>>> {
        self.spec.origin.check()?;
        self.spec.plain().map(Plain::manifests).transpose().map_err(|error| blame(self, error))
    }

    /// Such as `web/shop` for a release, and `Kustomization/flux-system/apps` for what is none.
    pub(super) fn unit_name(&self) -> String {
        match (&self.spec.unit, self.namespace()) {
            (Unit::Release(_), Some(namespace)) => format!("{namespace}/{}", self.name()),
            (Unit::Release(_), None) => self.name().to_owned(),
            _ => self.spec.origin.name(),
        }
    }

    /// Whether it is in the namespace, or for manifests, whether any of its objects is.
    pub(crate) fn is_in_namespace(&self, namespace: &str) -> bool {
        let has_object = |manifests: &Arc<Manifests>| {
            let mut own = manifests.objects().iter().map(|it| it.data.at(&["metadata", "namespace"]));
            own.any(|it| it.and_then(|it| it.as_str()).unwrap_or(&manifests.namespace) == namespace)
        };
        self.namespace().unwrap_or("default") == namespace
            || self.hides_releases()
            || self.spec.plain().is_some_and(|plain| plain.manifests().map_or(true, has_object))
    }

    /// The name of the release, or of the object that applies the manifests.
    pub fn name(&self) -> &str {
        &self.spec.name
    }

    /// The release's namespace, if it names one.
    pub fn namespace(&self) -> Option<&str> {
        self.spec.namespace.as_deref()
    }

    /// The environment that the release is in, such as `staging`.
    pub fn environment(&self) -> Option<&str> {
        self.spec.environment.as_deref()
    }

    /// Whether it is in the environment, by the name that it has or the one that the project file gave it.
    pub(crate) fn is_in(&self, environment: &str) -> bool {
        let origin = &self.spec.origin;
        origin.hides_environments()
            || [self.environment(), origin.environment.as_deref()].contains(&Some(environment))
    }

    /// The scenario: the name of its values file, without `-values.yaml`.
    pub fn scenario(&self) -> Option<&str> {
        self.spec.scenario.as_deref()
    }

    /// The cluster, as it is written.
    pub fn cluster(&self) -> Option<&str> {
        self.cluster.as_deref()
    }

    /// The modes of `as`.
    pub fn modes(&self) -> &[Mode] {
        &self.modes
    }

    /// The entry on another cluster, which is spelled as the file would spell it.
    #[must_use]
    pub fn on_cluster(self, cluster: impl Into<String>) -> Self {
        Entry { cluster: Some(cluster.into()), ..self }
    }

    /// The entry with another `as`.
    #[must_use]
    pub fn in_modes(self, modes: impl IntoIterator<Item = Mode>) -> Self {
        Entry { modes: modes.into_iter().collect(), ..self }
    }

    /// One entry for each mode of `as`, since a render has one mode.
    pub fn each_mode(&self) -> Vec<Entry> {
        if self.modes.len() < 2 {
            return vec![self.clone()];
        }
        self.modes.iter().map(|mode| self.clone().in_modes([*mode])).collect()
    }

    /// A relative path of its own, such as `staging/web/shop@1.34`, which its golden has within `golden/`.
    /// It names the cluster and the mode only where the release has several,
    /// so that a change of the only one is checked against the golden that exists.
    pub(crate) fn relative_path(&self) -> PathBuf {
        let safe = |text: &str| text.replace(|c: char| !c.is_ascii_alphanumeric() && !"-_.".contains(c), "_");
        let mut file = safe(self.name()).replace("..", "__");
        file.extend(self.scenario().map(|scenario| format!("~{}", safe(scenario))));
        if let Some(cluster) = self.cluster()
            && self.spec.clusters.len() > 1
        {
            file += &format!("@{}", safe(cluster.trim_start_matches("./").trim_end_matches(".json")));
        }
        if let Some(mode) = self.modes.first()
            && self.spec.modes.len() > 1
        {
            file += &format!("+{mode}");
        }
        let folders = [self.environment(), self.namespace()].into_iter().flatten();
        folders.map(|folder| safe(folder).replace('.', "_")).chain([file]).collect()
    }

    /// Refuses entries that would share a [`relative_path`](Self::relative_path), as a `what`.
    pub(crate) fn check_apart(entries: &[Entry], what: &str) -> Result<()> {
        let mut paths = foldhash::HashMap::default();
        for entry in entries {
            // Some file systems do not tell capitals from small letters.
            let path = entry.relative_path().display().to_string();
            if let Some(earlier) = paths.insert(path.to_lowercase(), entry) {
                return Err(Error::input(format!("two releases would share the {what} {path}"))
                    .at(entry.spec.at.clone())
                    .at(earlier.spec.at.clone().labelled("the other one"))
                    .with_hint("give each an `environment` of its own, or another name or namespace"));
            }
        }
        Ok(())
    }

    /// Its outcome as a part of a suite.
    pub(crate) fn check(&self, outcome: Result<Report>) -> Check {
        // A Kustomization often has the name of the release that it leads to.
        let (release, namespace) = if self.is_release() {
            (self.spec.name.clone(), self.spec.namespace.clone())
        } else {
            (self.unit_name(), None)
        };
        Check {
            release: Some(release),
            namespace,
            cluster: self.cluster.clone(),
            environment: self.spec.environment.clone(),
            scenario: self.spec.scenario.clone(),
            outcome,
        }
    }

    pub(super) fn golden_path(&self) -> PathBuf {
        self.relative_path().with_added_extension("yaml")
    }
}

/// Such as `web/shop on 1.34`.
impl fmt::Display for Entry {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        if self.is_release() {
            self.namespace().map_or(Ok(()), |namespace| write!(f, "{namespace}/"))?;
            f.write_str(self.name())?;
        } else {
            f.write_str(&self.unit_name())?;
        }
        self.scenario().map_or(Ok(()), |scenario| write!(f, " with {scenario}"))?;
        self.environment().map_or(Ok(()), |environment| write!(f, " in {environment}"))?;
        self.cluster().map_or(Ok(()), |cluster| write!(f, " on {cluster}"))?;
        match self.modes[..] {
            [mode] if self.spec.modes.len() > 1 => write!(f, " as {mode}"),
            _ => Ok(()),
        }
    }
}

impl Spec {
    /// A record that was laid over defaults has two `values`; the release's own come later, and win.
    pub fn read(record: &Record<'_>, folder: &Path) -> Result<Spec> {
        let settings = Spec::settings(record, folder)?;
        let name = record.require("name")?.string()?;
        Ok(Spec { name, unit: Unit::release(chart(record, folder)?), ..settings })
    }

    /// The chart of a release. What is no release has none.
    pub fn chart(&self) -> Result<&ChartRef> {
        self.origin.check()?;
        match &self.unit {
            Unit::Release(chart) => Ok(chart),
            _ => Err(Error::input(format!("{} is no Helm release", self.origin.name())).at(self.at.clone())),
        }
    }

    /// Changes the chart, if it is a release.
    pub fn edit_chart(&mut self, edit: impl FnOnce(ChartRef) -> ChartRef) {
        if let Unit::Release(chart) = &mut self.unit {
            **chart = edit((**chart).clone());
        }
    }

    pub fn plain(&self) -> Option<&Plain> {
        if let Unit::Manifests(plain) = &self.unit { Some(plain) } else { None }
    }

    /// All but the name and the chart.
    pub fn settings(record: &Record<'_>, folder: &Path) -> Result<Spec> {
        let lists = record.fields.iter().rev().filter(|field| field.key == "values");
        let values = lists.map(|list| values::parse(*list)).collect::<Result<Vec<_>>>()?.concat();
        let modes = record.each("as", |mode| match mode.text()? {
            "all" => Ok(Mode::all().collect()),
            name => mode.blame(name.parse()).map(|mode| vec![mode]),
        })?;
        Ok(Spec {
            at: record.whole.location(),
            folder: folder.to_owned(),
            name: String::new(),
            namespace: record.string("namespace")?,
            environment: record.string("environment")?,
            scenario: None,
            unit: Unit::Unknown,
            path: record
                .string("path")?
                .map(|path| ChartRef::path(path).relative_to(folder).resolve_dependencies(true)),
            clusters: record.each("cluster", Field::string)?,
            with_api: record.each("withApi", Field::string)?,
            with_crds: record.each("withCrds", Field::string)?,
            modes: modes.concat(),
            helm: record.get("helm").map(|helm| helm.blame(helm.text()?.parse())).transpose()?,
            values,
            api_versions: record.each("apiVersions", Field::string)?,
            kube_version: record.string("kubeVersion")?,
            switches: Switches {
                include_crds: record.switch("includeCrds")?,
                skip_crds: record.switch("skipCrds")?,
                skip_tests: record.switch("skipTests")?,
                no_hooks: record.switch("noHooks")?,
                is_upgrade: record.switch("isUpgrade")?,
                skip_schema_validation: record.switch("skipSchemaValidation")?,
                ..Switches::default()
            },
            ignore: record.each("ignore", |rule| rule.blame(rule.text()?.parse()))?,
            ignore_chart_version: record.switch("ignoreChartVersion")?,
            accepted_unchecked: record.each("acceptUnchecked", Field::string)?,
            secret_values: record.each("secretValues", Field::string)?,
            public_values: record.each("publicValues", Field::string)?,
            neighbours: Arc::default(),
            kube_context: record.string("kubeContext")?,
            origin: Origin::default(),
        })
    }

    pub fn only_entry(self) -> Result<Entry> {
        let [entry] =
            self.entries().try_into().map_err(|_| Error::input("a request names one cluster at most"))?;
        Ok(entry)
    }

    pub fn entries(self) -> Vec<Entry> {
        let spec = Arc::new(self);
        let entry = |cluster| Entry {
            spec: spec.clone(),
            cluster,
            modes: spec.modes.clone(),
            change: Change::Added,
            moves: None,
        };
        if spec.clusters.is_empty() {
            return vec![entry(None)];
        }
        spec.clusters.iter().cloned().map(Some).map(entry).collect()
    }
}

pub(super) fn access(record: &Record<'_>, folder: &Path) -> Result<Access> {
    let mut access = Access::new().plain_http(record.switch("plainHttp")?);
    if let Some(file) = record.string("caFile")? {
        access = access.ca_file(folder.join(file));
    }
    Ok(access)
}

fn chart(record: &Record<'_>, folder: &Path) -> Result<ChartRef> {
    let mut chart = ChartRef::new(record.require("chart")?.text()?)
        .relative_to(folder)
        .resolve_dependencies(true)
        .devel(record.switch("devel")?)
        .access(access(record, folder)?);
    if let Some(repo) = record.string("repo")? {
        chart = chart.repo(repo);
    }
    Ok(record.string("version")?.into_iter().fold(chart, ChartRef::version))
}
