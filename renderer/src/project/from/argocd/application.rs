//! One Application: a unit for each of its sources, and the Applications that it syncs.

use std::path::Path;

use chartproof_gocompat::{Data, Step, json};
use memchr::memmem;

use super::folders::Manifests;
use super::helm::Source;
use super::{ArgoCd, Synced, folders, is_followed, namespace};
use crate::analysis::Applier;
use crate::base::gate::lock;
use crate::base::names::within_own_chart;
use crate::manifest::has_sync_option;
use crate::project::entry::Spec;
use crate::project::entry::Unit;
use crate::project::from::kustomize::Build;
use crate::project::from::objects::{self, Fields, Object, merge_patch, steps};
use crate::project::from::{Reader, helm_charts, kustomize, pointers, preview};
use crate::render::settings::ArgoCdSettings;
use crate::source::StaleLock;
use crate::source::mirrors::normal;
use crate::{Chart, ChartRef, Error, Helm, Limits, Mode, Result};

/// No Application is without this key, so a chart that prints one has it in its files or its values.
pub(super) const TELLTALE: &str = "repoURL";

pub(super) fn sync(object: &Object, argocd: &ArgoCd<'_>) -> Result<Synced> {
    let mut start = argocd.reader.spec(object, Mode::ArgoCd);
    settings(&mut start, object)?;
    let listed = object.items("spec.sources")?;
    let mut sources: Vec<(&Data, Vec<Step>)> =
        listed.iter().enumerate().map(|(at, it)| (it, steps(&format!("spec.sources.{at}")))).collect();
    if sources.is_empty() {
        let path = ["spec.source", "spec.sourceHydrator.drySource"].into_iter().find(|path| object.has(path));
        let path = path.ok_or_else(|| Error::input("it has neither `source` nor `sources`"))?;
        sources.push((object.field(path), steps(path)));
    }
    let mut synced = Synced::default();
    for (data, place) in sources {
        // Such a source only lends its files to the others.
        if data.has("ref") && data.given("path").is_none() && !data.has("chart") {
            continue;
        }
        let mut spec = start.clone();
        spec.origin.part = data
            .given("chart")
            .unwrap_or_else(|| data.text("path").rsplit('/').next().unwrap_or_default().into());
        let mut hides_releases = true;
        match read_source(
            &mut spec,
            Source { data: data.clone(), place, owner: object, folder: None },
            &mut hides_releases,
            &mut synced.specs,
            argocd,
        ) {
            Ok(objects) => {
                for mut child in objects
                    .into_iter()
                    .filter(|it| is_followed(it) || it.is_crd() || super::version::of_object(it).is_some())
                {
                    child.lineage.clone_from(&spec.origin.lineage);
                    child.caveats.unread.clone_from(&spec.origin.unread);
                    synced.objects.push(child);
                }
                synced.specs.push(spec);
            }
            Err(error) => synced.specs.push(argocd.reader.failed(spec, error, hides_releases)),
        }
    }
    // It comes last, since a Namespace among the sources outranks it.
    synced.specs.extend(namespace::unit(object, &start, argocd.reader)?);
    Ok(synced)
}

/// What holds for all its sources.
fn settings(spec: &mut Spec, object: &Object) -> Result<()> {
    object.check()?;
    object.required("metadata.name")?;
    spec.namespace = object.given("spec.destination.namespace");
    let destination = object
        .given("spec.destination.name")
        .unwrap_or_else(|| normal(&object.text("spec.destination.server")));
    spec.origin.destination = if ["in-cluster", "kubernetes.default.svc"].contains(&&*destination) {
        String::new()
    } else {
        destination
    };
    spec.origin.survival = survival(object)?;
    let options = object.texts("spec.syncPolicy.syncOptions")?;
    let has = |option: &str| options.iter().any(|it| it == option);
    spec.origin.tool.argocd = ArgoCdSettings {
        applies_server_side: has("ServerSideApply=true"),
        replaces: has("Replace=true"),
        never_prunes: has("Prune=false"),
        never_deletes: has("Delete=false"),
        definition: Some(object.definition(spec.origin.survival.is_some())),
        ..ArgoCdSettings::default()
    };
    for rule in object.items("spec.ignoreDifferences")? {
        let mut fields: Vec<_> =
            rule.texts("jsonPointers")?.iter().map(|it| pointers::of_pointer(it)).collect();
        for expression in rule.texts("jqPathExpressions")? {
            match pointers::of_jq(&expression) {
                Some(field) => fields.push(field),
                None => spec.origin.note(
                    "ignore-differences",
                    format!("the jq expression `{expression}` is more than a path, so it hides nothing here"),
                ),
            }
        }
        let target = ["kind", "namespace", "name"].map(|key| rule.text(key));
        let ignore = |field: &str| pointers::rule(target.each_ref().map(String::as_str), field);
        if has("RespectIgnoreDifferences=true") {
            // Our rule for one position of a list covers every item, and so would hide changes that are applied.
            let positions: Vec<_> =
                rule.texts("jsonPointers")?.iter().map(|it| pointers::of_pointer(it)).collect();
            let is_exact = |field: &&String| !(positions.contains(field) && field.contains("[*]"));
            spec.origin
                .ignored_when_applied
                .extend(fields.iter().filter(is_exact).filter_map(|field| ignore(field)));
        }
        let argocd = &mut spec.origin.tool.argocd;
        argocd.ignored.extend(fields.iter().filter_map(|field| ignore(field)));
        let managers = rule.texts("managedFieldsManagers")?;
        if managers.iter().any(|name| name == "kube-controller-manager") {
            argocd.ignored_from_controllers.extend(ignore("spec.replicas"));
        }
        spec.origin.ignored_managers.extend(managers);
    }
    spec.origin.ignored_when_live.clone_from(&spec.origin.tool.argocd.ignored);
    Ok(())
}

/// Why the Application's objects stay in the cluster when it is taken out of the repository, if they do.
fn survival(application: &Object) -> Result<Option<String>> {
    let finalizers = application.texts("metadata.finalizers")?;
    if !finalizers.iter().any(|it| it.starts_with("resources-finalizer.argocd.argoproj.io")) {
        let why = "the Application has no resources finalizer, so its objects stay unless it is deleted with them by hand";
        return Ok(Some(why.into()));
    }
    if has_sync_option(&application.data, "Prune=false") && !application.is_pruned {
        return Ok(Some("the Application has Prune=false, so it stays until it is deleted by hand".into()));
    }
    Ok(application.survival.clone())
}

/// Makes `spec` the unit of the source, and gives those of its objects that may matter to others. The releases
/// of a kustomization go to `inflated`.
fn read_source(
    spec: &mut Spec,
    mut source: Source<'_>,
    hides_releases: &mut bool,
    inflated: &mut Vec<Spec>,
    argocd: &ArgoCd<'_>,
) -> Result<Vec<Object>> {
    let reader = argocd.reader;
    let owner = source.owner;
    let address = source.data.required("repoURL")?;
    let revision = source.data.text("targetRevision");
    let is_artifact =
        address.starts_with("oci://") && ["", "."].contains(&source.data.text("path").trim_end_matches('/'));
    spec.name = source.data.given("helm.releaseName").unwrap_or_else(|| owner.name());
    // Fetching every chart to look into it would make reading a repository as slow as checking all of it.
    let namespace = owner.text("spec.destination.namespace");
    let mut may_print = ["", "argocd", &owner.namespace()].contains(&&*namespace);
    if let Some(name) = source.data.given("chart") {
        let repository = if address.contains("://") { address } else { format!("oci://{address}") };
        let is_whole = is_artifact && source.data.has("path") && repository.ends_with(&format!("/{name}"));
        let repository = if is_whole { &repository[..repository.len() - name.len()] } else { &repository };
        spec.unit = Unit::release(reader.remote_chart(repository, &name, &revision));
    } else if is_artifact {
        let chart = if revision.starts_with("sha256:") {
            ChartRef::new(format!("{address}@{revision}"))
        } else {
            ChartRef::new(address).version(revision)
        };
        spec.unit = Unit::release(reader.reachable(chart));
    } else {
        let tree = reader.tree_at(&address, &revision)?;
        spec.origin.unread.extend(tree.unread.clone());
        let folder = tree.path(&tree.root, &source.data.text("path"))?;
        if !folder.is_dir() {
            return Err(Error::input(format!("its repository has no folder {}", source.data.text("path"))));
        }
        for name in [".argocd-source.yaml".to_owned(), format!(".argocd-source-{}.yaml", owner.name())] {
            if folder.join(&name).is_file() {
                let patches = folders::file(&tree, &folder.join(name), reader)?;
                source.data = patches.iter().fold(source.data, |data, patch| merge_patch(&data, &patch.data));
            }
        }
        let data = &source.data;
        match SourceType::of(data, &folder)? {
            SourceType::Plugin => {
                reader.plugins.check_is_kustomize(&data.text("plugin.name"))?;
                let build = folders::build(&tree, &folder, &Data::Null, reader)?;
                return inflate(spec, build, inflated, argocd);
            }
            SourceType::Kustomize => {
                let options = data.field("kustomize");
                spec.kube_version = options.given("kubeVersion").or(spec.kube_version.take());
                spec.api_versions.extend(options.texts("apiVersions")?);
                spec.origin.passes_capabilities = !options.has("kubeVersion") && !options.has("apiVersions");
                return inflate(spec, folders::build(&tree, &folder, options, reader)?, inflated, argocd);
            }
            SourceType::Directory => {
                return Ok(apply(
                    spec,
                    folders::plain(&tree, &folder, data.field("directory"), reader)?,
                    reader,
                ));
            }
            SourceType::Helm => {}
        }
        spec.unit = Unit::release(reader.local_chart(&folder).with_stale_lock(StaleLock::Refused));
        let known = lock(&argocd.printers).get(&folder).cloned();
        let prints = known.unwrap_or_else(|| has_telltale(&folder, &reader.runner.limits, 2));
        may_print = lock(&argocd.printers).entry(folder.clone()).or_insert(prints).clone()?;
        source.folder = Some((tree, folder));
    }
    *hides_releases = may_print;
    may_print |= source.fill(spec, reader)?;
    *hides_releases = may_print;
    if may_print { printed(spec, argocd) } else { Ok(Vec::new()) }
}

/// The same for a kustomization, whose charts are releases beside its other objects.
fn inflate(
    spec: &mut Spec,
    mut build: Build,
    inflated: &mut Vec<Spec>,
    argocd: &ArgoCd<'_>,
) -> Result<Vec<Object>> {
    let reader = argocd.reader;
    let mut releases = helm_charts::releases(&mut build, spec, reader);
    let mut objects = Vec::new();
    for release in &mut releases {
        match inflated_applications(release, argocd) {
            Ok(printed) => objects.extend(printed),
            Err(error) => *release = reader.failed(release.clone(), error, true),
        }
    }
    if build.has_only_charts() {
        *spec = releases.remove(0);
        inflated.extend(releases);
        return Ok(objects);
    }
    // They stand even if the rest cannot be built.
    inflated.extend(releases);
    objects.extend(apply(spec, folders::kustomized(build, reader)?, reader));
    Ok(objects)
}

/// Those that a release of `helmCharts` prints. It is rendered only if its values or its folder look as if it might.
pub(super) fn inflated_applications(spec: &Spec, argocd: &ArgoCd<'_>) -> Result<Vec<Object>> {
    let runner = argocd.reader.runner;
    let Some((chart, entry)) = spec.chart().ok().zip(spec.clone().entries().pop()) else {
        return Ok(Vec::new());
    };
    // Values that cannot be read fail the release's own check.
    let values =
        runner.resolve_on(&entry, None).and_then(|it| it.values.merge(Helm::V4.dialect(), &runner.limits));
    let folder = chart.local_path();
    let may_print = values.is_ok_and(|values| json::write(&values.into()).contains(TELLTALE))
        || (folder.is_dir() && has_telltale(&folder, &runner.limits, 0).unwrap_or(false));
    if may_print { printed(spec, argocd) } else { Ok(Vec::new()) }
}

/// Makes `spec` the unit of the manifests, and gives those of their objects that are known.
fn apply(spec: &mut Spec, manifests: Manifests, reader: &Reader<'_>) -> Vec<Object> {
    let applier = Applier::Application(spec.origin.tool.argocd.clone());
    let start = spec.clone();
    let objects;
    (*spec, objects) = match manifests {
        Manifests::Read(objects) => (reader.manifests(start, applier, &objects), objects),
        Manifests::Unbuilt(build, objects) => (reader.manifests_later(start, applier, *build), objects),
        Manifests::Unread(error) => (reader.failed_manifests(start, error), Vec::new()),
    };
    objects
}

/// What builds a folder of a git repository.
#[derive(Clone, Copy)]
enum SourceType {
    Plugin,
    Kustomize,
    Directory,
    Helm,
}

impl SourceType {
    fn of(source: &Data, folder: &Path) -> Result<Self> {
        let keys = [
            ("plugin", SourceType::Plugin),
            ("kustomize", SourceType::Kustomize),
            ("directory", SourceType::Directory),
            ("helm", SourceType::Helm),
        ];
        // Argo CD drops the settings whose fields are all empty, but for those of a plugin.
        let is_set = |key: &str| source.has(key) && (key == "plugin" || !is_empty(source.field(key)));
        let named: Vec<_> = keys.into_iter().filter(|(key, _)| is_set(key)).collect();
        match named[..] {
            [(_, named)] => Ok(named),
            [(one, _), (other, _), ..] => {
                Err(Error::input(format!("a source has both `{one}` and `{other}`, which Argo CD refuses")))
            }
            [] if kustomize::file_in(folder).is_some() => Ok(SourceType::Kustomize),
            [] if folder.join("Chart.yaml").is_file() => Ok(SourceType::Helm),
            [] => Ok(SourceType::Directory),
        }
    }
}

/// Whether it holds nothing but Go's zero values.
fn is_empty(settings: &Data) -> bool {
    match settings {
        Data::Map(map) => map.iter().all(|(_, value)| is_empty(value)),
        Data::List(items) => items.is_empty(),
        Data::Bool(flag) => !flag,
        other => other.text("").is_empty(),
    }
}

/// Whether a chart's folder, or one that it depends on within `depth`, has the telltale key.
fn has_telltale(folder: &Path, limits: &Limits, depth: usize) -> Result<bool> {
    let chart = Chart::open(folder, limits)?;
    let mut files = chart
        .files()
        .iter()
        .filter(|file| !file.name.ends_with(".md") && !within_own_chart(&file.name).starts_with("crds/"));
    let mut ways =
        chart.missing_dependencies().into_iter().filter_map(|it| it.repository.strip_prefix("file://"));
    Ok(files.any(|file| memmem::find(&file.bytes, TELLTALE.as_bytes()).is_some())
        || (depth > 0 && ways.any(|way| has_telltale(&folder.join(way), limits, depth - 1).unwrap_or(false))))
}

/// The Applications and sets that a release prints.
pub(super) fn printed(spec: &Spec, argocd: &ArgoCd<'_>) -> Result<Vec<Object>> {
    let runner = argocd.reader.runner;
    let at = &spec.at;
    let folder = spec.chart()?.local_path();
    let mode = if spec.modes == [Mode::Kustomize] { Mode::Kustomize } else { Mode::ArgoCd };
    let manifest = preview::render(spec, mode, runner)?;
    let mut found = Vec::new();
    for document in
        manifest.documents().filter(|it| memmem::find(it.bytes(), super::GROUP.as_bytes()).is_some())
    {
        let template = document
            .source()
            .split_once('/')
            .map(|(_, path)| folder.join(path))
            .filter(|path| path.is_file());
        let at = template.map_or_else(|| at.clone(), |path| argocd.reader.location(&path));
        let objects = objects::parse(document.source(), document.bytes(), &runner.limits)?
            .into_iter()
            .filter(is_followed);
        found.extend(objects.map(|object| Object { at: at.clone(), documents: Vec::new(), ..object }));
    }
    Ok(found)
}
