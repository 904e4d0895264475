//! The request that Pulumi's Kubernetes provider gets for a `helm.v3.Chart`.

use std::path::{Path, PathBuf};

use super::entry::Spec;
use super::entry::Unit;
use super::fields::{Field, Record};
use super::values::ValuesEntry;
use super::{Entry, json};
use crate::render::Switches;
use crate::{Access, ChartRef, Error, Mode, Result};

impl Entry {
    /// Reads the `jsonOpts` of Pulumi's template call. The mode is [`Mode::ChartLive`] given a cluster,
    /// which is spelled as a project file spells it, and [`Mode::Chart`] without one.
    ///
    /// Keys that the provider does not know are passed over, as it passes over them.
    pub fn from_pulumi(json_opts: &str, cluster: Option<&str>, folder: impl AsRef<Path>) -> Result<Entry> {
        let node = json::read(json_opts)?;
        let folder = folder.as_ref();
        let root = Field { file: "jsonOpts", key: "jsonOpts", node: &node };
        let options = Options::of(root)?;
        let fetch = options.get("fetch_opts").map_or(Ok(options.nothing()), Options::of)?;
        let spec = Spec {
            at: root.location(),
            folder: folder.to_owned(),
            name: options
                .text("release_name")?
                .ok_or_else(|| root.error("`release_name` is missing"))?
                .to_owned(),
            namespace: options.text("namespace")?.map(str::to_owned),
            unit: Unit::release(chart(&options, &fetch, folder)?.relative_to(folder)),
            environment: None,
            scenario: None,
            secret_values: Vec::new(),
            public_values: Vec::new(),
            neighbours: Default::default(),
            origin: Default::default(),
            kube_context: None,
            path: None,
            clusters: cluster.map(str::to_owned).into_iter().collect(),
            with_api: Vec::new(),
            with_crds: Vec::new(),
            modes: vec![if cluster.is_some() { Mode::ChartLive } else { Mode::Chart }],
            helm: Mode::Chart.behaviour().helm,
            values: options.get("values").map(ValuesEntry::inline).into_iter().collect::<Result<_>>()?,
            api_versions: options
                .get("api_versions")
                .map(Field::one_or_more)
                .unwrap_or_default()
                .into_iter()
                .map(Field::string)
                .collect::<Result<_>>()?,
            kube_version: options.text("kube_version")?.map(str::to_owned),
            switches: Switches {
                skip_crds: options.switch("skip_crd_rendering")?,
                include_tests: options.switch("include_test_hook_resources")?,
                ..Switches::default()
            },
            ignore: Vec::new(),
            ignore_chart_version: false,
            accepted_unchecked: Vec::new(),
        };
        spec.only_entry()
    }
}

fn chart(options: &Options<'_>, fetch: &Options<'_>, folder: &Path) -> Result<ChartRef> {
    let name = options.text("chart")?.unwrap_or_default();
    if let Some(path) = options.text("path")? {
        let within = match name.split_once('/') {
            Some((_repository, chart)) if !chart.contains('/') => chart,
            _ => name,
        };
        return Ok(ChartRef::path(
            [path, within].iter().filter(|part| !part.is_empty()).collect::<PathBuf>(),
        ));
    }
    let mut chart = match (fetch.text("repo")?, options.text("repo")?) {
        _ if name.is_empty() => return Err(Error::input("jsonOpts has neither `chart` nor `path`")),
        (_, Some(repo)) if repo.starts_with("http") => {
            return Err(Error::input("`repo` is a repository's name; its URL belongs in `fetch_opts.repo`"));
        }
        (Some(url), _) => ChartRef::new(name).repo(url),
        (None, Some(repo)) if !name.contains("://") => {
            let prefix = format!("{}/", repo.trim_end_matches('/'));
            ChartRef::new(format!("{prefix}{}", name.strip_prefix(&prefix).unwrap_or(name)))
        }
        (None, _) => ChartRef::new(name),
    };
    if let Some(version) = options.text("version")?.or(fetch.text("version")?) {
        chart = chart.version(version);
    }
    if fetch.switch("verify")? {
        let keyring = fetch.text("keyring")?.ok_or_else(|| Error::input("`verify` needs `keyring`"))?;
        chart = chart.verify(folder.join(keyring));
    }
    let mut access = Access::new();
    if let Some(username) = fetch.text("username")? {
        access = access.login(username, fetch.text("password")?.unwrap_or_default());
    }
    if let Some(file) = fetch.text("ca_file")? {
        access = access.ca_file(folder.join(file));
    }
    if let Some((certificate, key)) = fetch.text("cert_file")?.zip(fetch.text("key_file")?) {
        access = access.client_certificate(folder.join(certificate), folder.join(key));
    }
    if let Some(file) = options.text("helm_registry_config")? {
        access = access.registry_config(folder.join(file));
    }
    Ok(chart.devel(fetch.switch("devel")?).access(access))
}

/// Keys in snake_case or, as the Node SDK sends the nested ones, in camelCase.
struct Options<'a>(Record<'a>);

impl<'a> Options<'a> {
    fn of(whole: Field<'a>) -> Result<Self> {
        Ok(Options(Record { whole, fields: whole.entries()? }))
    }

    fn nothing(&self) -> Self {
        Options(Record { whole: self.0.whole, fields: Vec::new() })
    }

    fn get(&self, key: &str) -> Option<Field<'a>> {
        let joined = key.replace('_', "");
        let set = || self.0.fields.iter().filter(|field| !field.node.is_null());
        self.0.get(key).or_else(|| set().find(|field| field.key.eq_ignore_ascii_case(&joined)).copied())
    }

    /// Go sends an empty string for what is not set.
    fn text(&self, key: &str) -> Result<Option<&'a str>> {
        Ok(self.get(key).map(|field| field.text()).transpose()?.filter(|text| !text.is_empty()))
    }

    fn switch(&self, key: &str) -> Result<bool> {
        self.get(key).map_or(Ok(false), Field::switch)
    }
}
