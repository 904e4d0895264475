//! The parameters that an ApplicationSet's generators give.

use std::path::{Path, PathBuf};
use std::sync::Arc;

use base64::Engine;
use base64::prelude::BASE64_STANDARD;
use chartproof_gocompat::{Data, Map, Step, json, path, yaml};
use globset::GlobBuilder;

use super::ArgoCd;
use super::template::Templating;
use crate::base::gate::lock;
use crate::base::input;
use crate::chart::values_file::overlay;
use crate::project::from::MOST_FOLLOWED;
use crate::project::from::objects::{Fields, Object, selects};
use crate::project::from::stand_ins::replace_scalars;
use crate::project::tree::{self, Tree};
use crate::{Error, Result};

/// Argo CD lets a matrix or a merge hold another, and no third.
const MOST_NESTED: usize = 2;

pub(super) struct Generators<'a> {
    pub argocd: &'a ArgoCd<'a>,
    pub templating: Templating<'a>,
}

impl Generators<'_> {
    pub fn run(&self, generator: &Data, depth: usize) -> Result<Vec<Map>> {
        let table = generator.table("").map_err(|_| Error::input("a generator must be a map"))?;
        let (kind, settings) = table
            .iter()
            .find(|(key, _)| &***key != "selector")
            .ok_or_else(|| Error::input("a generator is empty"))?;
        if settings.as_map().is_none() {
            return Err(Error::input(format!("the generator `{kind}` must be a map")));
        }
        let mut found = match &**kind {
            "matrix" | "merge" if depth >= MOST_NESTED => {
                return Err(Error::input("its generators are nested too deeply"));
            }
            "matrix" => self.matrix(settings, depth + 1)?,
            "merge" => self.merge(settings, depth + 1)?,
            "list" => self.list(settings)?,
            "git" => self.with_values(self.git(settings)?, settings)?,
            "clusters" => self.with_values(self.clusters(settings)?, settings)?,
            "plugin" => self.with_values(self.plugin(settings)?, settings)?,
            other => return Err(Error::input(format!("only Argo CD can run the generator `{other}`"))),
        };
        found.retain(|parameters| selects(generator.field("selector"), &flat(parameters)));
        Ok(found)
    }

    /// Go templates get maps. The older kind gets texts under keys with dots.
    fn shaped(&self, parameters: Map) -> Map {
        if self.templating.is_go { parameters } else { flat(&parameters) }
    }

    fn list(&self, settings: &Data) -> Result<Vec<Map>> {
        if !settings.has("elements") && !settings.has("elementsYaml") {
            return Err(Error::input("the generator `list` has no `elements`"));
        }
        let as_map = |element: &Data| {
            element.as_map().cloned().ok_or_else(|| Error::input("an element of a list must be a map"))
        };
        let mut found = Vec::new();
        for element in settings.items("elements")? {
            let element = as_map(element)?;
            if !self.templating.is_go {
                check_texts(&element)?;
            }
            found.push(self.shaped(element));
        }
        let limits = &self.argocd.reader.runner.limits;
        let more = yaml::read_with(settings.text("elementsYaml").as_bytes(), &limits.yaml())
            .map_err(|fault| Error::input(format!("`elementsYaml` is no YAML: {}", fault.cause)))?;
        for element in more.items("").map_err(|_| Error::input("`elementsYaml` must give a list"))? {
            found.push(self.shaped(as_map(element)?));
        }
        Ok(found)
    }

    fn plugin(&self, settings: &Data) -> Result<Vec<Map>> {
        let given = self.argocd.reader.plugins.parameters(&settings.required("configMapRef.name")?)?;
        let input = Map::from_iter([("parameters", settings.table("input.parameters")?.into())]);
        let with_input = |parameters: &Map| {
            let mut parameters = self.shaped(parameters.clone());
            parameters.insert("generator", Map::from_iter([("input", input.clone().into())]));
            parameters
        };
        Ok(given.iter().map(with_input).collect())
    }

    fn matrix(&self, settings: &Data, depth: usize) -> Result<Vec<Map>> {
        let [first, second] = settings.items("generators")? else {
            return Err(Error::input("a matrix has exactly two generators"));
        };
        let mut found = Vec::new();
        for outer in self.run(first, depth)? {
            for mut inner in self.run(&self.interpolated(second, &outer)?, depth)? {
                let clash = outer.iter().find(|(key, value)| {
                    !self.templating.is_go && inner.get(key).is_some_and(|other| other != *value)
                });
                if let Some((key, _)) = clash {
                    return Err(Error::input(format!(
                        "both generators of a matrix give `{key}`, with different values"
                    )));
                }
                overlay(&mut inner, &outer);
                found.push(inner);
            }
            if found.len() > MOST_FOLLOWED {
                return Err(Error::input(format!("a matrix gives over {MOST_FOLLOWED} Applications")));
            }
        }
        Ok(found)
    }

    /// A matrix's second generator may use the first one's parameters. Its `values` may also use its own.
    fn interpolated(&self, generator: &Data, outer: &Map) -> Result<Data> {
        let fill = |(kind, settings): (&Arc<str>, &Data)| {
            let mut settings = settings.table("")?;
            let values = settings.remove("values").unwrap_or_default();
            let mut filled = self.templating.fill(&settings.into(), outer)?.table("")?;
            let attempt = |value: &Data| {
                self.templating.fill(value, outer).ok().filter(|it| !it.text("").contains("<no value>"))
            };
            if !values.is_null() {
                filled.insert(
                    "values",
                    replace_scalars(&values, &mut Vec::new(), &mut |_, value| attempt(value)),
                );
            }
            Ok((kind.clone(), filled.into()))
        };
        Ok(generator.table("")?.iter().map(fill).collect::<Result<Map>>()?.into())
    }

    fn merge(&self, settings: &Data, depth: usize) -> Result<Vec<Map>> {
        let keys = settings.texts("mergeKeys")?;
        let (Some((first, later @ [_, ..])), false) =
            (settings.items("generators")?.split_first(), keys.is_empty())
        else {
            return Err(Error::input("a merge has `mergeKeys` and at least two generators"));
        };
        let identity = |parameters: &Map| {
            let flat = flat(parameters);
            json::write(
                &keys.iter().map(|key| flat.get(key).cloned().unwrap_or_default()).collect::<Vec<_>>().into(),
            )
        };
        let mut found = self.run(first, depth)?;
        for generator in later {
            let mut overrides = foldhash::HashMap::default();
            for parameters in self.run(generator, depth)? {
                if overrides.insert(identity(&parameters), parameters).is_some() {
                    return Err(Error::input("a generator of a merge gives the same `mergeKeys` twice"));
                }
            }
            for parameters in &mut found {
                overrides.get(&identity(parameters)).into_iter().for_each(|later| overlay(parameters, later));
            }
        }
        Ok(found)
    }

    fn with_values(&self, mut found: Vec<Map>, settings: &Data) -> Result<Vec<Map>> {
        for parameters in found.iter_mut().filter(|_| settings.has("values")) {
            let values = self.templating.fill(&settings.table("values")?.into(), parameters)?;
            overlay(parameters, &self.shaped(Map::from_iter([("values", values)])));
        }
        Ok(found)
    }

    fn git(&self, settings: &Data) -> Result<Vec<Map>> {
        let reader = self.argocd.reader;
        let tree = reader.tree_at(&settings.required("repoURL")?, &settings.text("revision"))?;
        let of_files = settings.items("directories")?.is_empty();
        let mut rules = Vec::new();
        for rule in settings.items(if of_files { "files" } else { "directories" })? {
            let pattern = path::clean_str(&rule.required("path")?);
            // For files, `*` also matches slashes, as in `git ls-files`.
            let glob = GlobBuilder::new(&pattern)
                .literal_separator(!of_files)
                .build()
                .map_err(|cause| Error::input(cause.to_string()))?;
            rules.push((glob.compile_matcher(), rule.flag("exclude")));
        }
        let mut found = Vec::new();
        for within in self.listing(&tree).iter() {
            let verdicts: Vec<bool> = rules
                .iter()
                .filter(|(glob, _)| glob.is_match(within))
                .map(|(_, excludes)| *excludes)
                .collect();
            let whole = tree.root.join(within);
            if verdicts.is_empty()
                || verdicts.contains(&true)
                || whole.is_dir() == of_files
                || !tree.holds(&whole)
            {
                continue;
            }
            if !of_files {
                // git knows no empty folders, and Argo CD passes over hidden ones.
                let is_hidden = within.iter().any(|part| part.as_encoded_bytes().starts_with(b"."));
                found.extend(
                    (!is_hidden && tree::walk(&whole).any(|it| it.is_file()))
                        .then(|| self.of_path(within, None, settings)),
                );
                continue;
            }
            let name = reader.checkout.show(&whole);
            let limits = &reader.runner.limits;
            let contents = input::documents(&name, &input::read_file(&whole, limits)?, limits)?
                .into_iter()
                .next()
                .unwrap_or_default();
            for item in contents.as_list().unwrap_or(std::slice::from_ref(&contents)) {
                let mut parameters = self.shaped(item.table("").map_err(|_| {
                    Error::input("a generator's file holds a map, or a list of maps")
                        .at(reader.location(&whole))
                })?);
                let file = within.file_name().map(|name| name.to_string_lossy());
                for (key, value) in
                    self.of_path(within.parent().unwrap_or(within), file.as_deref(), settings).iter()
                {
                    parameters.insert(key.clone(), value.clone());
                }
                found.push(parameters);
            }
        }
        Ok(found)
    }

    fn listing(&self, tree: &Tree) -> Arc<[PathBuf]> {
        let list = || {
            tree::walk(&tree.root)
                .filter_map(|path| Some(path.strip_prefix(&tree.root).ok()?.to_owned()))
                .collect()
        };
        lock(&self.argocd.listings).entry(tree.root.clone()).or_insert_with(list).clone()
    }

    fn of_path(&self, folder: &Path, file: Option<&str>, settings: &Data) -> Map {
        let mut segments: Vec<String> =
            folder.iter().map(|part| part.to_string_lossy().into_owned()).collect();
        segments.extend(segments.is_empty().then(|| ".".into()));
        let mut about = Map::new();
        for (key, name) in [("basename", segments.last().map(String::as_str)), ("filename", file)] {
            if let Some(name) = name {
                about.insert(key, name);
                about.insert(format!("{key}Normalized"), normalized(name));
            }
        }
        let prefix = settings.given("pathParamPrefix");
        if self.templating.is_go {
            about.insert("path", segments.join("/"));
            about.insert("segments", segments.into_iter().map(Data::from).collect::<Vec<_>>());
            let parameters = Map::from_iter([("path", about.into())]);
            return prefix.map_or(parameters.clone(), |prefix| Map::from_iter([(prefix, parameters.into())]));
        }
        let start = prefix.map_or("path".into(), |prefix| format!("{prefix}.path"));
        let named = about.iter().map(|(key, value)| (format!("{start}.{key}"), value.clone()));
        let numbered = segments
            .iter()
            .enumerate()
            .map(|(at, segment)| (format!("{start}[{at}]"), segment.as_str().into()));
        named.chain(numbered).chain([(start.clone(), segments.join("/").into())]).collect()
    }

    /// The clusters are Secrets in Argo CD's own cluster, so only `withObjects` can tell them.
    fn clusters(&self, settings: &Data) -> Result<Vec<Map>> {
        const LOCAL: &str = "https://kubernetes.default.svc";
        let is_cluster = |it: &&Object| {
            it.is("", "Secret") && it.mark("argocd.argoproj.io/secret-type") == Some("cluster")
        };
        let secrets: Vec<_> = self.argocd.reader.supplied.iter().filter(is_cluster).collect();
        if secrets.is_empty() {
            return Err(Error::input("the generator `clusters` needs Argo CD's list of clusters").with_hint(
                "name a file of its cluster Secrets under `withObjects`; they need no credentials",
            ));
        }
        let cluster = |name: String, server: String, project: String, metadata: Map| {
            let fields = [
                ("nameNormalized", normalized(&name)),
                ("name", name),
                ("server", server),
                ("project", project),
            ];
            self.shaped(
                fields
                    .into_iter()
                    .map(|(key, text)| (key, text.into()))
                    .chain([("metadata", metadata.into())])
                    .collect(),
            )
        };
        let mut found = Vec::new();
        let mut has_local = false;
        for secret in secrets {
            let field = |key: &str| {
                let decoded =
                    || String::from_utf8(BASE64_STANDARD.decode(secret.field("data").text(key)).ok()?).ok();
                secret.field("stringData").given(key).or_else(decoded).unwrap_or_default()
            };
            has_local |= field("server") == LOCAL;
            let labels = secret.table("metadata.labels")?;
            let annotations = secret.table("metadata.annotations")?;
            if selects(settings.field("selector"), &flat(&labels)) {
                let metadata =
                    Map::from_iter([("labels", labels.into()), ("annotations", annotations.into())]);
                found.push(cluster(field("name"), field("server"), field("project"), metadata));
            }
        }
        if !has_local && settings.table("selector")?.is_empty() {
            found.push(cluster("in-cluster".into(), LOCAL.into(), String::new(), Map::new()));
        }
        Ok(if settings.flag("flatList") {
            vec![Map::from_iter([("clusters", found.into_iter().map(Data::from).collect::<Vec<_>>().into())])]
        } else {
            found
        })
    }
}

/// Without `goTemplate`, Argo CD takes only texts, and a map of them under `values`.
fn check_texts(element: &Map) -> Result<()> {
    for (key, value) in element.iter() {
        let is_fine = match value.as_map() {
            Some(values) => &**key == "values" && values.iter().all(|(_, value)| value.as_str().is_some()),
            None => &**key != "values" && value.as_str().is_some(),
        };
        if !is_fine {
            return Err(Error::input(format!(
                "`{key}` of a list's element is no text, which fails the whole set"
            ))
            .with_hint("put it in quotes, or turn on `goTemplate`"));
        }
    }
    Ok(())
}

fn normalized(name: &str) -> String {
    let safe = name.to_lowercase().replace(|c: char| !c.is_ascii_alphanumeric() && c != '.', "-");
    safe[..safe.len().min(253)].trim_matches(['-', '.']).to_owned()
}

/// Every scalar as a text, under its path with dots.
fn flat(parameters: &Map) -> Map {
    let mut flat = Map::new();
    replace_scalars(&parameters.clone().into(), &mut Vec::new(), &mut |path, value| {
        let word = |step: &Step| match step {
            Step::Index(index) => index.to_string(),
            Step::Key(key) | Step::Item { value: key, .. } => key.to_string(),
        };
        flat.insert(path.iter().map(word).collect::<Vec<_>>().join("."), value.text(""));
        None
    });
    flat
}
