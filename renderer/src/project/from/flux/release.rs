//! One HelmRelease as a release.

use chartproof_gocompat::{Data, Map};
use sha2::{Digest, Sha256};

use super::ignored::is_left_out;
use super::{Flux, build, values};
use crate::project::entry::Spec;
use crate::project::entry::Unit;
use crate::project::from::objects::{Fields, Object};
use crate::project::from::pointers;
use crate::project::from::stand_ins::fingerprint;
use crate::project::origin::Defaults;
use crate::project::tree;
use crate::render::settings::{Actions, CrdPolicy, FluxSettings, PostRenderStrategy};
use crate::source::{CHART_LAYERS, StaleLock};
use crate::{ChartRef, Error, Result, Values};

const LONGEST_NAME: usize = 53;

pub(super) fn fill(spec: &mut Spec, object: &Object, flux: &Flux<'_>) -> Result<()> {
    let own = spec.namespace.clone().unwrap_or("default".into());
    let target = object.given("spec.targetNamespace");
    let name = object.required("metadata.name")?;
    let usual = target.as_ref().map_or(name.clone(), |target| format!("{target}-{name}"));
    spec.name = shortened(object.given("spec.releaseName").unwrap_or(usual));
    spec.namespace = Some(target.unwrap_or(own.clone()));
    spec.origin.destination = super::destination(object);
    spec.origin.survival.clone_from(&object.survival);

    object.check()?;
    let installation = &flux.installation;
    // The project file and `--helm` outrank it.
    spec.helm = spec.helm.or(flux.reader.runner.helm).or(installation.helm());
    let installs_server_side = object.field("spec.install.serverSideApply").as_bool();
    let applies_server_side = match &*object.text("spec.upgrade.serverSideApply") {
        "enabled" => true,
        "disabled" => false,
        _ => installs_server_side.unwrap_or(!installation.has_helm_3_defaults()),
    };
    spec.origin.tool.flux = FluxSettings {
        name: Some(name),
        namespace: Some(own),
        storage_namespace: object.given("spec.storageNamespace"),
        install_crds: crd_policy(object, "spec.install.crds")?,
        upgrade_crds: crd_policy(object, "spec.upgrade.crds")?,
        common_labels: object.text_table("spec.commonMetadata.labels")?,
        common_annotations: object.text_table("spec.commonMetadata.annotations")?,
        post_render_strategy: match &*object.text("spec.postRenderStrategy") {
            "" if installation.has_helm_3_defaults() => PostRenderStrategy::NoHooks,
            "" | "combined" => PostRenderStrategy::Combined,
            "separate" => PostRenderStrategy::Separate,
            "nohooks" => PostRenderStrategy::NoHooks,
            other => return Err(Error::input(format!("`spec.postRenderStrategy` cannot be {other}"))),
        },
        applies_client_side: !applies_server_side,
        refuses_foreign_objects: object.flag("spec.upgrade.disableTakeOwnership"),
        install_refuses_foreign_objects: object.flag("spec.install.disableTakeOwnership"),
        skips_hooks: Actions {
            install: object.flag("spec.install.disableHooks"),
            upgrade: object.flag("spec.upgrade.disableHooks"),
        },
        uninstalls_on_failure: uninstalls_on_failure(object.field("spec.upgrade")),
        upgrades_to_other_charts: object.text("spec.upgrade.chartNameChangeStrategy") == "InPlaceUpdate",
        // Flux does not uninstall what is suspended.
        definition: Some(object.definition(object.survival.is_some() || object.flag("spec.suspend"))),
        ..FluxSettings::default()
    };
    spec.switches.no_hooks |= spec.origin.tool.flux.skips_hooks == Actions { install: true, upgrade: true };
    spec.switches.skip_schema_validation |= object.flag("spec.install.disableSchemaValidation")
        || object.flag("spec.upgrade.disableSchemaValidation");
    if object.flag("spec.suspend") {
        spec.origin.note(
            "suspended",
            "the HelmRelease is suspended, so Flux applies nothing until it is resumed".into(),
        );
    }
    if object.flag("spec.upgrade.preserveValues") {
        spec.origin.note(
            "preserved-values",
            "with preserveValues, Flux also keeps values of earlier revisions, which are not seen here"
                .into(),
        );
    }
    for renderer in object.items("spec.postRenderers")? {
        let patches = build::patches(renderer.field("kustomize"))?;
        let images = renderer.items("kustomize.images")?.to_vec();
        if !patches.is_empty() || !images.is_empty() {
            spec.origin
                .post_renderers
                .push(Map::from_iter([("patches", patches.into()), ("images", images.into())]).into());
        }
    }
    for rule in object.items("spec.driftDetection.ignore")? {
        let target =
            ["kind", "namespace", "name"].map(|key| rule.field("target").text(key).replace(".*", "*"));
        let fields = rule.texts("paths")?.into_iter().map(|path| pointers::of_pointer(&path));
        // A rule that selects by labels cannot be told from here, and must not hide more than it does in Flux.
        let fields =
            fields.filter(|_| !rule.has("target.labelSelector") && !rule.has("target.annotationSelector"));
        spec.origin
            .ignored_when_live
            .extend(fields.filter_map(|field| pointers::rule(target.each_ref().map(String::as_str), &field)));
    }
    let chart = if object.has("spec.chartRef") {
        referred(spec, object, flux)?
    } else {
        templated(spec, object.field("spec.chart.spec"), object, flux)?
    };
    spec.unit = Unit::release(chart);
    values::add(spec, object, flux)
}

/// A failed upgrade is remedied before each retry, and after the last attempt if that is asked for.
fn uninstalls_on_failure(upgrade: &Data) -> bool {
    let remediation = upgrade.field("remediation");
    let retries = remediation.given("retries").is_some_and(|count| count != "0");
    remediation.text("strategy") == "uninstall"
        && upgrade.text("strategy.name") != "RetryOnFailure"
        && (retries || remediation.flag("remediateLastFailure"))
}

fn shortened(name: String) -> String {
    match name.get(..LONGEST_NAME - 13).filter(|_| name.len() > LONGEST_NAME) {
        Some(start) => Sha256::digest(&name)[..6]
            .iter()
            .fold(format!("{start}-"), |text, byte| format!("{text}{byte:02x}")),
        None => name,
    }
}

fn crd_policy(object: &Object, path: &str) -> Result<CrdPolicy> {
    match &*object.text(path) {
        "" | "Create" => Ok(CrdPolicy::Create),
        "Skip" => Ok(CrdPolicy::Skip),
        "CreateReplace" => Ok(CrdPolicy::CreateReplace),
        other => Err(Error::input(format!("`{path}` is Skip, Create or CreateReplace, not {other}"))),
    }
}

/// The chart of `chartRef`.
fn referred(spec: &mut Spec, object: &Object, flux: &Flux<'_>) -> Result<ChartRef> {
    let reference = object.field("spec.chartRef");
    match &*object.required("spec.chartRef.kind")? {
        "OCIRepository" => {
            let source = flux.source(reference, object)?;
            source.caveats.add_to(&mut spec.origin);
            let url = source.required("spec.url").map_err(|error| error.at(source.at.clone()))?;
            let tag = source.given("spec.ref.tag");
            let range = source.text("spec.ref.semver");
            let pin = match (source.given("spec.ref.digest"), tag) {
                (Some(digest), tag) => {
                    format!("{}@{digest}", tag.map(|tag| format!(":{tag}")).unwrap_or_default())
                }
                (None, tag) if range.is_empty() => format!(":{}", tag.unwrap_or("latest".into())),
                _ => String::new(),
            };
            let filter = if pin.is_empty() { source.text("spec.ref.semverFilter") } else { String::new() };
            spec.origin.tracks_digest = flux.installation.tracks_chart_digests();
            let chart = ChartRef::new(format!("{}{pin}", url.trim_end_matches('/')))
                .version(if pin.is_empty() { &range } else { "" })
                .among_tags(filter);
            check_layer(source).map_err(|error| error.at(source.at.clone()))?;
            Ok(reached(flux.reader.reachable(chart), source, flux))
        }
        "HelmChart" => {
            let source = flux.source(reference, object)?;
            templated(spec, source.field("spec"), source, flux)
        }
        "ExternalArtifact" => {
            let tree = flux.tree(reference, object)?;
            spec.origin.unread.extend(tree.unread);
            let below = tree.root.read_dir().into_iter().flatten().flatten().map(|it| it.path());
            let chart = [tree.root.clone()]
                .into_iter()
                .chain(below)
                .find(|folder| folder.join("Chart.yaml").is_file());
            Ok(flux
                .reader
                .local_chart(&chart.ok_or_else(|| Error::input("its ExternalArtifact holds no chart"))?))
        }
        other => Err(Error::input(format!("`spec.chartRef` cannot name a {other}"))),
    }
}

/// Fails unless an OCIRepository hands on the layer that Helm would take, as it is.
fn check_layer(source: &Object) -> Result<()> {
    if let Some(kind) =
        source.given("spec.layerSelector.mediaType").filter(|it| !CHART_LAYERS.contains(&&**it))
    {
        return Err(Error::input(format!(
            "its source selects a layer of type {kind}, which no chart of Helm's has"
        ))
        .with_hint(format!("a chart's is {}", CHART_LAYERS[0])));
    }
    if source.given("spec.ignore").is_some() && source.text("spec.layerSelector.operation") != "copy" {
        return Err(Error::input(
            "its source's `ignore` may take files out of the chart, and is not supported",
        ));
    }
    Ok(())
}

/// The chart of `chart.spec`, or of a HelmChart, which has the same fields.
fn templated(spec: &mut Spec, chart: &Data, owner: &Object, flux: &Flux<'_>) -> Result<ChartRef> {
    let name = chart.given("chart").ok_or_else(|| Error::input("it names no chart"))?;
    let reference = chart.field("sourceRef");
    let is_optional = chart.flag("ignoreMissingValuesFiles");
    let files = chart.given("valuesFile").into_iter().chain(chart.texts("valuesFiles")?);
    if chart.required("sourceRef.kind")? == "HelmRepository" {
        let source = flux.source(reference, owner)?;
        source.caveats.add_to(&mut spec.origin);
        let url = source.required("spec.url").map_err(|error| error.at(source.at.clone()))?;
        let inside = |file: String| Defaults::InChart {
            file: chartproof_gocompat::path::clean_str(&file),
            is_optional,
        };
        spec.origin.defaults.extend(files.map(inside));
        let remote = flux.reader.remote_chart(&url, &name, &chart.text("version")).among_tags("");
        return Ok(reached(remote, source, flux));
    }
    if chart.text("reconcileStrategy") != "Revision" {
        spec.origin.packaging = Some(fingerprint(chart));
    }
    let tree = flux.tree(reference, owner)?;
    spec.origin.unread.extend(tree.unread.clone());
    let ignored = flux.ignored(&tree, reference, owner);
    for file in files {
        match tree.path(&tree.root, &file)? {
            path if path.is_file() && !ignored.covers(&path) => spec
                .origin
                .defaults
                .push(Defaults::Given(Values::new().file(&path).labelled(flux.reader.checkout.show(&path)))),
            _ if is_optional => {}
            _ => return Err(Error::input(format!("its source has no values file {file}"))),
        }
    }
    let folder = tree.path(&tree.root, &name)?;
    if ignored.covers(&if folder.is_dir() { folder.join("Chart.yaml") } else { folder.clone() }) {
        return Err(is_left_out(&format!("the chart {name}")));
    }
    let left_out = tree::walk(&folder).filter(|file| file.is_file() && ignored.covers(file));
    spec.origin.left_out_files = left_out
        .filter_map(|file| Some(file.strip_prefix(&folder).ok()?.to_str()?.replace('\\', "/")))
        .collect();
    Ok(flux.reader.local_chart(&folder).with_stale_lock(StaleLock::Followed))
}

fn reached(chart: ChartRef, source: &Object, flux: &Flux<'_>) -> ChartRef {
    if source.flag("spec.insecure") {
        chart.access(flux.reader.access.clone().plain_http(true))
    } else {
        chart
    }
}
