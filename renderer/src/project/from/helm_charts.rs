//! `helmCharts` of a kustomization. Each is a release that we render, and kustomize is handed what it prints.

use std::fmt;
use std::path::PathBuf;
use std::sync::{Arc, OnceLock};

use chartproof_gocompat::{Data, yaml};

use super::kustomize::Build;
use super::objects::{Fields, Object, floats, merge_patch, steps};
use super::stage::Stage;
use super::{Reader, preview};
use crate::base::digest::Digest;
use crate::base::input;
use crate::project::Runner;
use crate::project::entry::{Spec, Unit};
use crate::project::tree::{Checkout, Tree};
use crate::project::values::ValuesEntry;
use crate::{ChartRef, Error, Fetcher, Helm, Limits, Mode, Release, Result, Values};

/// Tells in kustomize's output which chart an object came from.
const MARK: &str = "chartproof.invalid/chart";
/// kustomize sets this on what it inflates, and then leaves the namespace of those objects to Helm.
const INFLATED: &str = "internal.config.kubernetes.io/helm-generated";
const PRINTED: &str = "printed.yaml";

/// One item of `helmCharts`.
pub(super) struct HelmChart {
    pub kustomization: Object,
    pub index: usize,
    pub tree: Tree,
    /// The kustomization's folder.
    pub folder: PathBuf,
    /// The `namespace` of the nearest kustomization that has one.
    pub namespace: Option<String>,
    /// The folder of the stage that holds what the chart prints.
    pub slot: PathBuf,
}

/// The files of the slot of the build's chart of this number, while it holds nothing.
pub(super) fn empty_slot(number: usize) -> [(&'static str, String); 3] {
    let marks = format!(
        "apiVersion: builtin\nkind: AnnotationsTransformer\nmetadata: {{name: marks}}\n\
         annotations: {{{MARK}: \"{number}\", {INFLATED}: \"true\"}}\n\
         fieldSpecs: [{{path: metadata/annotations, create: true}}]\n"
    );
    let kustomization = format!("resources: [{PRINTED}]\ntransformers: [marks.yaml]\n");
    [("kustomization.yaml", kustomization), ("marks.yaml", marks), (PRINTED, String::new())]
}

/// The number of the chart that an object of kustomize's output came from.
pub(super) fn chart_of(object: &Data) -> Option<usize> {
    object.at(&["metadata", "annotations", MARK])?.as_str()?.parse().ok()
}

/// The releases of `build`, each from `start`.
pub(super) fn releases(build: &mut Build, start: &Spec, reader: &Reader<'_>) -> Vec<Spec> {
    let read = |chart: &HelmChart| {
        let mut spec = start.clone();
        match chart.fill(&mut spec, reader) {
            Ok(()) => spec,
            Err(error) => reader.failed(spec, error, false),
        }
    };
    let mut specs: Vec<Spec> = build.inputs.charts.iter().map(read).collect();
    // Most kustomizations only list things, and then no chart needs kustomize or another chart.
    if specs.is_empty() || !build.inputs.transforms {
        return specs;
    }
    let inflater = Arc::new(Inflater {
        digest: digest(build, &specs, reader),
        stage: build.stage.clone(),
        charts: build.inputs.charts.iter().map(|it| it.slot.join(PRINTED)).zip(specs.clone()).collect(),
        printed: OnceLock::new(),
        checkout: reader.checkout.clone(),
        runner: reader.runner.clone(),
    });
    for (number, spec) in specs.iter_mut().enumerate() {
        spec.origin.inflater = Some((inflater.clone(), number));
    }
    build.inflater = Some(inflater);
    specs
}

/// A kustomization can copy a field from a chart's object to any other, so each part depends on all charts.
fn digest(build: &Build, specs: &[Spec], reader: &Reader<'_>) -> String {
    let mut digest = Digest::default().bytes(build.stage.digest());
    for entry in specs.iter().flat_map(|spec| spec.clone().entries()) {
        digest = digest.bytes(reader.runner.made_from(&entry));
    }
    digest.hex()
}

impl HelmChart {
    fn settings(&self) -> &Data {
        self.kustomization.items("helmCharts").unwrap_or_default().get(self.index).unwrap_or(&Data::Null)
    }

    fn fill(&self, spec: &mut Spec, reader: &Reader<'_>) -> Result<()> {
        let settings = self.settings();
        let limits = &reader.runner.limits;
        spec.at =
            self.kustomization.written(&steps(&format!("helmCharts.{}", self.index)), limits).at.clone();
        spec.name = settings.given("releaseName").unwrap_or("release-name".into());
        spec.namespace = settings.given("namespace").or_else(|| self.namespace.clone());
        spec.origin.part = settings.required("name")?;
        if reader.template.modes.is_empty() {
            spec.modes = vec![Mode::Kustomize];
        }
        if let Some(template) = settings.given("nameTemplate") {
            spec.name = templated_name(&template, settings)?;
        }
        // What the command line of kustomize gives outranks these.
        spec.kube_version = spec.kube_version.take().or(settings.given("kubeVersion"));
        if spec.api_versions.is_empty() {
            spec.api_versions = settings.texts("apiVersions")?;
        }
        spec.switches.include_crds |= settings.flag("includeCRDs");
        spec.switches.skip_tests |= settings.flag("skipTests");
        spec.switches.no_hooks |= settings.flag("skipHooks");
        let chart = self.chart(reader)?;
        self.add_values(spec, &chart, reader)?;
        spec.unit = Unit::release(chart);
        Ok(())
    }

    /// A folder that exists prevents the download.
    fn chart(&self, reader: &Reader<'_>) -> Result<ChartRef> {
        let settings = self.settings();
        let name = settings.text("name");
        let version = settings.text("version");
        let repository = settings.given("repo");
        let mut home = self.kustomization.given("helmGlobals.chartHome").unwrap_or("charts".into());
        if repository.is_some() && !version.is_empty() {
            home += &format!("/{name}-{version}");
        }
        let folder = self.tree.path(&self.folder, &format!("{home}/{name}"))?;
        match repository {
            _ if folder.is_dir() => Ok(reader.local_chart(&folder).resolve_dependencies(false)),
            Some(repository) => {
                Ok(reader.remote_chart(&repository, &name, &version).devel(settings.flag("devel")))
            }
            None => {
                Err(Error::input(format!("there is no chart in {home}/{name}, and no `repo` to get it from")))
            }
        }
    }

    fn add_values(&self, spec: &mut Spec, chart: &ChartRef, reader: &Reader<'_>) -> Result<()> {
        let settings = self.settings();
        let inline = floats(settings.field("valuesInline"));
        let has_inline = !settings.table("valuesInline")?.is_empty();
        let own_file = settings.given("valuesFile");
        let merging = if has_inline { settings.text("valuesMerge") } else { String::new() };
        // Without a file of the user's, kustomize hands Helm the chart's own.
        spec.origin.tool.kustomize_skips_defaults = own_file.is_some() || merging == "replace";
        let file = match &own_file {
            Some(name) => Some(self.file(name, spec, reader)?),
            None => None,
        };
        // A null takes a key out of the file, and never reaches Helm.
        let without_nulls = merge_patch(&Data::Null, &inline);
        let entries = match &*merging {
            _ if !has_inline => Vec::from_iter(file),
            "replace" => vec![self.inline(&inline, reader)?],
            "merge" => {
                let defaults =
                    || ValuesEntry::in_chart(chart.clone(), "values.yaml".into(), true, spec.at.clone());
                vec![self.inline(&without_nulls, reader)?, file.unwrap_or_else(defaults)]
            }
            "" | "override" => match own_file {
                Some(name) if without_nulls != inline => {
                    vec![self.inline(&merge_patch(&self.read_values(&name, reader)?, &inline), reader)?]
                }
                _ => file.into_iter().chain([self.inline(&without_nulls, reader)?]).collect(),
            },
            other => {
                return Err(Error::input(format!(
                    "`valuesMerge` is merge, override or replace, not {other}"
                )));
            }
        };
        spec.values.extend(entries);
        for name in settings.texts("additionalValuesFiles")? {
            let file = self.file(&name, spec, reader)?;
            spec.values.push(file);
        }
        Ok(())
    }

    fn inline(&self, values: &Data, reader: &Reader<'_>) -> Result<ValuesEntry> {
        let path = steps(&format!("helmCharts.{}.valuesInline", self.index));
        let written = self.kustomization.written(&path, &reader.runner.limits);
        let at = written.at.clone();
        let values = Values::new().map(format!("valuesInline at {at}"), values.table("")?).written(written);
        Ok(ValuesEntry::read(values, at))
    }

    fn file(&self, name: &str, spec: &Spec, reader: &Reader<'_>) -> Result<ValuesEntry> {
        if Fetcher::is_url(name) {
            return Ok(ValuesEntry::file(name.to_owned(), spec.at.clone()));
        }
        let path = self.tree.path(&self.folder, name)?;
        let text = input::read_file(&path, &reader.runner.limits)?;
        Ok(ValuesEntry::read(Values::new().yaml(reader.checkout.show(&path), text), spec.at.clone()))
    }

    fn read_values(&self, name: &str, reader: &Reader<'_>) -> Result<Data> {
        let limits = &reader.runner.limits;
        let text = if Fetcher::is_url(name) {
            reader.runner.fetcher.read_url(name, limits)?
        } else {
            input::read_file(&self.tree.path(&self.folder, name)?, limits)?
        };
        Ok(floats(&input::documents(name, &text, limits)?.into_iter().next().unwrap_or_default()))
    }
}

fn templated_name(template: &str, settings: &Data) -> Result<String> {
    if settings.given("releaseName").is_some() {
        return Err(Error::input("Helm refuses a `releaseName` beside a `nameTemplate`"));
    }
    let name = Release::name_from_template(template, Helm::default())?;
    if name != Release::name_from_template(template, Helm::default())? {
        return Err(Error::input(
            "its `nameTemplate` gives another name in each build, and so other objects",
        )
        .with_hint("give it a `releaseName` instead"));
    }
    Ok(name)
}

/// A kustomization that changes what its charts print. Each part of its output needs a build of the whole.
pub(in crate::project) struct Inflater {
    /// Of all that the whole is made from.
    pub digest: String,
    stage: Stage,
    /// The file of the stage that each chart prints into, and its release as Helm alone renders it.
    charts: Vec<(PathBuf, Spec)>,
    printed: OnceLock<Result<Vec<Vec<u8>>>>,
    checkout: Arc<Checkout>,
    runner: Runner,
}

impl Inflater {
    /// The stage with what each chart prints.
    pub(super) fn filled(&self) -> Result<Stage> {
        let render = |(_, spec): &(PathBuf, Spec)| {
            Ok(preview::render(spec, Mode::Kustomize, &self.runner)?.to_bytes())
        };
        let printed = self.printed.get_or_init(|| self.charts.iter().map(render).collect());
        let mut stage = self.stage.clone();
        for ((file, _), text) in self.charts.iter().zip(printed.as_ref().map_err(Clone::clone)?) {
            stage.files.insert(file.clone(), text.clone());
        }
        Ok(stage)
    }

    /// What kustomize makes of `manifest`, if the chart of this number prints it.
    pub fn transform(&self, number: usize, manifest: &[u8], limits: &Limits) -> Result<Vec<u8>> {
        let mut stage = if self.charts.len() == 1 { self.stage.clone() } else { self.filled()? };
        stage.files.insert(self.charts[number].0.clone(), manifest.to_vec());
        let output = super::kustomize::print(&stage, &self.checkout, limits)?;
        let mut own = Vec::new();
        for object in input::documents("what kustomize printed", &output, limits)? {
            if chart_of(&object) == Some(number) {
                own.push(yaml::write(&unmarked(object)?));
            }
        }
        Ok(own.join("---\n").into())
    }
}

fn unmarked(object: Data) -> Result<Data> {
    let mut metadata = object.table("metadata")?;
    let mut annotations = object.table("metadata.annotations")?;
    annotations.remove(MARK);
    annotations.remove(INFLATED);
    if annotations.is_empty() {
        metadata.remove("annotations");
    } else {
        metadata.insert("annotations", annotations);
    }
    let mut object = object.table("")?;
    object.insert("metadata", metadata);
    Ok(object.into())
}

impl fmt::Debug for Inflater {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        f.debug_struct("Inflater").field("digest", &self.digest).finish_non_exhaustive()
    }
}
