//! `helm:` of an Application's source.

use std::path::{Path, PathBuf};

use chartproof_gocompat::{Data, Step, json};
use globset::GlobBuilder;
use memchr::memmem;

use super::application::TELLTALE;
use crate::base::input;
use crate::project::entry::Spec;
use crate::project::from::Reader;
use crate::project::from::objects::{Fields, Object, floats, steps};
use crate::project::tree::{self, Tree};
use crate::project::values::ValuesEntry;
use crate::{Error, Fetcher, Result, Values};

pub(super) struct Source<'a> {
    pub data: Data,
    /// Where in the Application it is.
    pub place: Vec<Step>,
    pub owner: &'a Object,
    /// The chart's folder, if it is in a git repository.
    pub folder: Option<(Tree, PathBuf)>,
}

/// A file that a source names.
enum Named {
    Url(String),
    InChart(String),
    Local(Tree, PathBuf),
}

impl Source<'_> {
    /// Adds its settings and values to `spec`, and says whether the values may describe an Application.
    pub fn fill(&self, spec: &mut Spec, reader: &Reader<'_>) -> Result<bool> {
        let helm = self.data.field("helm");
        let limits = &reader.runner.limits;
        helm.table("").map_err(|_| Error::input("`helm` must be a map"))?;
        spec.name = helm.given("releaseName").unwrap_or_else(|| self.owner.name());
        spec.namespace = helm.given("namespace").or(spec.namespace.take());
        spec.kube_version = helm.given("kubeVersion").or(spec.kube_version.take());
        if helm.has("apiVersions") {
            spec.api_versions = helm.texts("apiVersions")?;
        }
        spec.switches.skip_crds |= helm.flag("skipCrds");
        spec.switches.skip_tests |= helm.flag("skipTests");
        spec.switches.skip_schema_validation |= helm.flag("skipSchemaValidation");

        let mut has_telltale = json::write(helm).contains(TELLTALE);
        let names = helm.texts("valueFiles")?;
        let files = names.iter().map(|name| self.file(name, spec, reader)).collect::<Result<Vec<_>>>()?;
        let at = spec.at.clone();
        let is_optional = helm.flag("ignoreMissingValueFiles");
        for (name, file) in names.iter().zip(&files) {
            match file {
                Named::Url(url) => spec.values.push(ValuesEntry::file(url.clone(), at.clone())),
                Named::InChart(file) => spec.values.push(ValuesEntry::in_chart(
                    spec.chart()?.clone(),
                    file.clone(),
                    is_optional,
                    at.clone(),
                )),
                Named::Local(tree, path) => {
                    let is_listed = |found: &PathBuf| {
                        files.iter().any(|it| matches!(it, Named::Local(_, other) if other == found))
                    };
                    let paths = if path.is_file() { vec![path.clone()] } else { matching(tree, path)? };
                    if paths.is_empty() && !is_optional {
                        return Err(Error::input(format!("the values file {name} does not exist")));
                    }
                    for path in paths.iter().filter(|found| *found == path || !is_listed(found)) {
                        let text = input::read_file(path, limits)?;
                        has_telltale |= memmem::find(&text, TELLTALE.as_bytes()).is_some();
                        spec.values.push(ValuesEntry::read(
                            Values::new().yaml(reader.checkout.show(path), text),
                            at.clone(),
                        ));
                    }
                }
            }
        }

        let written = |path: &str| {
            self.owner.written(&[&self.place[..], &steps(&format!("helm.{path}"))].concat(), limits)
        };
        let mut values = Values::new();
        if helm.has("valuesObject") {
            let map = floats(&helm.table("valuesObject")?.into()).table("")?;
            let written = written("valuesObject");
            values = values.map(format!("valuesObject at {}", written.at), map).written(written);
        } else if helm.has("values") {
            let text = helm
                .field("values")
                .as_str()
                .ok_or_else(|| Error::input("`values` must be a text; a map belongs in `valuesObject`"))?;
            let written = written("values");
            values = values.yaml(format!("values at {}", written.at), text).written(written);
        }
        // Helm applies every `--set` before any `--set-string`.
        let mut parameters: Vec<_> = helm.items("parameters")?.iter().enumerate().collect();
        parameters.sort_by_key(|(_, parameter)| parameter.flag("forceString"));
        for (index, parameter) in parameters {
            let assignment = format!(
                "{}={}",
                parameter.required("name")?,
                escaped(&self.expand(&parameter.text("value"), spec))
            );
            values = if parameter.flag("forceString") {
                values.set_string(assignment)
            } else {
                values.set(assignment)
            };
            let written = written(&format!("parameters.{index}"));
            values = values.labelled(format!("parameter at {}", written.at)).written(written);
        }
        for (index, parameter) in helm.items("fileParameters")?.iter().enumerate() {
            let name = parameter.required("path")?;
            let contents = match self.file(&name, spec, reader)? {
                Named::Local(_, path) => input::read_file(&path, limits)?,
                Named::Url(url) => reader.runner.fetcher.read_url(&url, limits)?,
                Named::InChart(file) => {
                    let chart =
                        reader.runner.fetcher.chart(spec.chart()?, spec.helm.unwrap_or_default(), limits)?;
                    chart
                        .file(&file)
                        .ok_or_else(|| Error::input(format!("the chart has no file {file}")))?
                        .to_vec()
                }
            };
            values = values
                .set_file(format!("{}=file-{index}", parameter.required("name")?))
                .with_file_contents(format!("file-{index}"), contents);
            values = values.labelled(name).written(written(&format!("fileParameters.{index}")));
        }
        spec.values.push(ValuesEntry::read(values, at));
        Ok(has_telltale)
    }

    fn file(&self, written: &str, spec: &mut Spec, reader: &Reader<'_>) -> Result<Named> {
        let (first, rest) = written.split_once('/').unwrap_or((written, ""));
        let lender = self
            .owner
            .items("spec.sources")?
            .iter()
            .find(|it| first.strip_prefix('$').is_some_and(|name| it.text("ref") == name));
        if let Some(lender) = lender {
            let tree = reader.tree_at(&lender.required("repoURL")?, &lender.text("targetRevision"))?;
            spec.origin.unread.extend(tree.unread.clone());
            let path = tree.path(&tree.root, &self.expand(rest, spec))?;
            return Ok(Named::Local(tree, path));
        } else if first.starts_with('$') && !first.contains("ARGOCD_") {
            return Err(Error::input(format!("no source has `ref: {}`, which {written} needs", &first[1..])));
        }
        let name = self.expand(written, spec);
        Ok(match &self.folder {
            _ if Fetcher::is_url(&name) => Named::Url(name),
            _ if name.contains("://") => {
                return Err(Error::input(format!(
                    "only a plugin of Helm's can read {}",
                    crate::source::without_secrets(&name)
                )));
            }
            Some((tree, folder)) => Named::Local(tree.clone(), tree.path(folder, &name)?),
            None => Named::InChart(chartproof_gocompat::path::clean_str(name.trim_start_matches('/'))),
        })
    }

    /// Fills in Argo CD's build environment. An unknown variable is empty, and `$$` is `$`.
    fn expand(&self, mut text: &str, spec: &mut Spec) -> String {
        let mut filled = String::new();
        while let Some((before, rest)) = text.split_once('$') {
            let name;
            (name, text) = match rest.strip_prefix('{') {
                Some(braced) => braced.split_once('}').unwrap_or(("?", braced)),
                None if rest.starts_with(|c: char| c.is_ascii_digit() || "*#$@!?-".contains(c)) => {
                    rest.split_at(1)
                }
                None => rest.split_at(
                    rest.find(|c: char| !c.is_ascii_alphanumeric() && c != '_').unwrap_or(rest.len()),
                ),
            };
            filled += before;
            filled += &match name {
                "" | "$" => "$".to_owned(),
                "ARGOCD_APP_NAME" => self.owner.name(),
                "ARGOCD_APP_NAMESPACE" => self.owner.text("spec.destination.namespace"),
                "ARGOCD_APP_PROJECT_NAME" => self.owner.text("spec.project"),
                "ARGOCD_APP_SOURCE_PATH" => self.data.text("path"),
                "ARGOCD_APP_SOURCE_REPO_URL" => self.data.text("repoURL"),
                "ARGOCD_APP_SOURCE_TARGET_REVISION" => self.data.text("targetRevision"),
                "ARGOCD_APP_REVISION" if self.folder.is_none() => self.data.text("targetRevision"),
                "ARGOCD_APP_REVISION" | "ARGOCD_APP_REVISION_SHORT" | "ARGOCD_APP_REVISION_SHORT_8" => {
                    spec.origin.note(
                        "stand-in",
                        format!("${name} is the commit that gets synced, so it has a stand-in"),
                    );
                    "f".repeat(if name.ends_with('8') {
                        8
                    } else if name.ends_with("SHORT") {
                        7
                    } else {
                        40
                    })
                }
                _ => String::new(),
            };
        }
        filled + text
    }
}

/// Argo CD escapes the commas of a value, unless it is written as a list.
fn escaped(value: &str) -> String {
    if value.starts_with('{') && value.ends_with('}') {
        value.to_owned()
    } else {
        value.replace("\\,", ",").replace(',', "\\,")
    }
}

/// The files that a path with wildcards matches, in name order.
fn matching(tree: &Tree, pattern: &Path) -> Result<Vec<PathBuf>> {
    let is_plain = |path: &&Path| {
        path.is_dir()
            || !path.strip_prefix(&tree.root).unwrap_or(path).to_string_lossy().contains(['*', '?', '['])
    };
    let Some(start) = pattern.ancestors().find(is_plain).filter(|start| *start != pattern) else {
        return Ok(Vec::new());
    };
    let glob = GlobBuilder::new(&pattern.strip_prefix(start).unwrap_or(pattern).to_string_lossy())
        .literal_separator(true)
        .build();
    let glob = glob.map_err(|cause| Error::input(cause.to_string()))?.compile_matcher();
    Ok(tree::walk(start)
        .filter(|file| {
            glob.is_match(file.strip_prefix(start).unwrap_or(file)) && file.is_file() && tree.holds(file)
        })
        .collect())
}
