//! One Application: a unit for each of its sources, and the Applications that it syncs.

use std::path::Path;

use chartproof_gocompat::{Data, Step};
use memchr::memmem;

use super::folders::Manifests;
use super::helm::Source;
use super::template::merge_patch;
use super::{ArgoCd, Synced, folders, is_followed};
use crate::analysis::Applier;
use crate::base::gate::lock;
use crate::base::names::within_own_chart;
use crate::project::checks::DEFAULT_CLUSTER;
use crate::project::clusters::LIVE;
use crate::project::entry::Spec;
use crate::project::entry::Unit;
use crate::project::from::objects::{self, Fields, Object, steps};
use crate::project::from::{Reader, kustomize, pointers};
use crate::source::StaleLock;
use crate::source::mirrors::normal;
use crate::{Chart, ChartRef, Cluster, Error, Limits, Mode, Result};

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
    if !object
        .texts("metadata.finalizers")?
        .iter()
        .any(|it| it.starts_with("resources-finalizer.argocd.argoproj.io"))
    {
        spec.origin.survival = Some("the Application has no resources finalizer, so this happens only if it is deleted with its objects".into());
    }
    let options = object.texts("spec.syncPolicy.syncOptions")?;
    let is_on = |name: &str| options.iter().any(|option| option.strip_suffix("=true") == Some(name));
    (spec.origin.tool.argocd.applies_server_side, spec.origin.tool.argocd.replaces) =
        (is_on("ServerSideApply"), is_on("Replace"));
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
        let argocd = &mut spec.origin.tool.argocd;
        argocd.ignored.extend(fields.iter().filter_map(|field| ignore(field)));
        let managers = rule.texts("managedFieldsManagers")?;
        if managers.iter().any(|name| name == "kube-controller-manager") {
            argocd.ignored_from_controllers.extend(ignore("spec.replicas"));
        }
        spec.origin.ignored_managers.extend(managers);
    }
    spec.origin.ignored_when_live.clone_from(&spec.origin.tool.argocd.ignored);
    spec.origin.keeps_ignored = is_on("RespectIgnoreDifferences");
    Ok(())
}

/// Makes `spec` the unit of the source, and gives those of its objects that may matter to others.
fn read_source(
    spec: &mut Spec,
    mut source: Source<'_>,
    hides_releases: &mut bool,
    argocd: &ArgoCd<'_>,
) -> Result<Vec<Object>> {
    let (reader, owner) = (argocd.reader, source.owner);
    let (address, revision) = (source.data.required("repoURL")?, source.data.text("targetRevision"));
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
        let manifests = match SourceType::of(data, &folder)? {
            SourceType::Plugin => {
                reader.plugins.check_is_kustomize(&data.text("plugin.name"))?;
                Some(folders::kustomized(&tree, &folder, &Data::Null, reader)?)
            }
            SourceType::Kustomize => {
                Some(folders::kustomized(&tree, &folder, data.field("kustomize"), reader)?)
            }
            SourceType::Directory => Some(folders::plain(&tree, &folder, data.field("directory"), reader)?),
            SourceType::Helm => None,
        };
        if let Some(manifests) = manifests {
            return Ok(apply(spec, manifests, reader));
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
    let (runner, mut spec) = (argocd.reader.runner, spec.clone());
    // Reading a project must not need its cluster.
    spec.clusters
        .retain(|name| name != LIVE && (spec.folder.join(name).is_file() || Cluster::mock(name).is_ok()));
    spec.clusters.push(DEFAULT_CLUSTER.into());
    spec.clusters.truncate(1);
    let (at, folder) = (spec.at.clone(), spec.chart()?.local_path());
    let entry = spec.only_entry()?.in_modes([Mode::ArgoCd]);
    let manifest = runner.renderer.render(&runner.release(&entry)?)?;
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
