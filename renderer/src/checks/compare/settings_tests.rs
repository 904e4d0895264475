//! What a tool's own settings do to a render and to its verdict.

use crate::render::settings::{CrdPolicy, FluxSettings, PostRenderStrategy};
use crate::{Chart, Cluster, Comparison, Helm, Limits, Mode, Release, Renderer, Subject};

const PROBE: &str = "apiVersion: v1\nkind: ConfigMap\nmetadata: {name: a}\ndata:\n  \
    seen: '{{ .Chart.Version }} {{ .Capabilities.APIVersions.Has \"example.com/v1/Thing\" }}'\n";
const DEFINITION: &str = "apiVersion: apiextensions.k8s.io/v1\nkind: CustomResourceDefinition\n\
    metadata: {name: things.example.com}\nspec:\n  group: example.com\n  scope: Namespaced\n  \
    names: {kind: Thing, plural: things}\n  versions:\n  - {name: v1, served: true, storage: true, \
    schema: {openAPIV3Schema: {type: object, description: WORDS}}}\n";

fn release(mode: Mode, files: &[(&str, &str)]) -> Release {
    let head = ("Chart.yaml", "{apiVersion: v2, name: demo, version: 1.0.0+own}");
    let chart = Chart::from_files(files.iter().copied().chain([head]), &Limits::default()).unwrap();
    Release::new("r", chart).namespace("web").mode(mode).cluster(Cluster::mock("1.34").unwrap())
}

fn flux(files: &[(&str, &str)], settings: FluxSettings) -> Release {
    let mut release = release(Mode::Flux, files);
    release.tool.flux = settings;
    release
}

fn printed(release: &Release) -> String {
    String::from_utf8(Renderer::new().render(release).unwrap().to_bytes()).unwrap()
}

fn faults(release: &Release) -> usize {
    Renderer::new().validate(&[Subject::release(release)], &Comparison::new()).unwrap().findings.len()
}

#[test]
fn flux_labels_objects_and_stamps_the_version() {
    let pair = |key: &str, value: &str| (key.to_owned(), value.to_owned());
    let settings = FluxSettings {
        name: Some("shop".into()),
        namespace: Some("apps".into()),
        chart_digest: Some("sha256:0123456789abcdef".into()),
        common_labels: [pair("team", "a"), pair("helm.toolkit.fluxcd.io/name", "other")].into(),
        ..FluxSettings::default()
    };
    let files = [("templates/a.yaml", PROBE)];
    let release = flux(&files, settings);
    let labels = "  labels:\n    helm.toolkit.fluxcd.io/name: shop\n    helm.toolkit.fluxcd.io/namespace: apps\n    team: a\n";
    let text = printed(&release);
    assert!(text.contains(labels) && text.contains("seen: 1.0.0+0123456789ab false"), "{text}");
    assert_ne!(release.fingerprint().unwrap(), flux(&files, FluxSettings::default()).fingerprint().unwrap());
    assert_eq!(Renderer::new().compare(&release, &Comparison::new()).unwrap().findings, []);
}

#[test]
fn flux_applies_definitions_by_its_policies() {
    let sees = |is_upgrade, install_crds, upgrade_crds| {
        let files = [("templates/a.yaml", PROBE), ("crds/things.yaml", DEFINITION)];
        let settings = FluxSettings { install_crds, upgrade_crds, ..FluxSettings::default() };
        printed(&flux(&files, settings).is_upgrade(is_upgrade)).contains("own true")
    };
    use CrdPolicy::{Create, CreateReplace, Skip};
    assert_eq!([sees(false, Create, Skip), sees(false, Skip, Create)], [true, false]);
    assert_eq!([sees(true, Create, Skip), sees(true, Skip, CreateReplace)], [false, true]);
}

#[test]
fn hooks_collide_with_objects_only_in_one_stream() {
    let hook = PROBE.replace("name: a", "name: a, annotations: {helm.sh/hook: pre-delete}");
    let strategies =
        [PostRenderStrategy::Combined, PostRenderStrategy::Separate, PostRenderStrategy::NoHooks];
    let labelled = strategies.map(|post_render_strategy| {
        let settings = FluxSettings { post_render_strategy, ..FluxSettings::default() };
        let manifest = Renderer::new()
            .render(&flux(&[("templates/a.yaml", PROBE), ("templates/b.yaml", &hook)], settings));
        manifest
            .ok()
            .map(|it| it.objects().unwrap().iter().filter(|it| it.to_json().contains("fluxcd")).count())
    });
    assert_eq!(labelled, [None, Some(2), Some(1)]);
}

#[test]
fn an_application_can_lift_the_size_limit_of_client_side_apply() {
    let large = DEFINITION.replace("WORDS", &"x".repeat(270_000));
    let plain = release(Mode::ArgoCd, &[("crds/things.yaml", &large)]);
    let mut server_side = plain.clone();
    let mut replacing = plain.clone();
    server_side.tool.argocd.applies_server_side = true;
    replacing.tool.argocd.replaces = true;
    assert_eq!([&plain, &server_side, &replacing].map(faults), [1, 0, 0]);
}

#[test]
fn a_block_scalar_that_ends_a_document_keeps_its_line_end() {
    let text = "apiVersion: v1\nkind: ConfigMap\nmetadata: {name: a}\ndata:\n  a: |\n    x\n---\n# more\n";
    for helm in [Helm::V3, Helm::V4, Helm::V4_2_4] {
        let manifest =
            Renderer::new().render(&release(Mode::Template, &[("templates/a.yaml", text)]).helm(helm));
        assert!(manifest.unwrap().objects().unwrap()[0].to_json().contains(r#""a":"x\n""#), "{helm:?}");
    }
}
