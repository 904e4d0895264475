//! The library in a host that lives for weeks.

use std::sync::Arc;
use std::sync::atomic::{AtomicUsize, Ordering};

use chartproof::{
    Chart, ChartRef, Cluster, ClusterSource, Fetcher, Helm, Limits, Manifest, Mode, ObjectQuery, Release,
    Renderer, Result, Values,
};

use crate::chart_server::{ChartServer, packaged};
use crate::run::Sandbox;

/// A host's cluster that counts what it is asked.
#[derive(Clone, Default)]
struct Counting {
    discoveries: Arc<AtomicUsize>,
    lookups: Arc<AtomicUsize>,
}

impl ClusterSource for Counting {
    fn version(&self) -> Result<String> {
        self.discoveries.fetch_add(1, Ordering::Relaxed);
        Ok(r#"{"gitVersion": "v1.34.1", "major": "1", "minor": "34"}"#.into())
    }

    fn resources(&self) -> Result<Vec<String>> {
        let config_maps =
            r#"{"name": "configmaps", "kind": "ConfigMap", "namespaced": true, "verbs": ["get"]}"#;
        Ok(vec![format!(
            r#"{{"kind": "APIResourceList", "groupVersion": "v1", "resources": [{config_maps}]}}"#
        )])
    }

    fn lookup(&self, _: &ObjectQuery) -> Result<Option<String>> {
        self.lookups.fetch_add(1, Ordering::Relaxed);
        Ok(None)
    }
}

#[test]
fn a_hundred_unchanged_loops_cost_one_fetch_and_one_render() {
    // Each render looks one object up, and so is counted by the cluster.
    let folder =
        Sandbox::with_chart(&[("templates/a.yaml", r#"a: {{ lookup "v1" "ConfigMap" "web" "a" | len }}"#)]);
    let (server, host) = (ChartServer::start(), Counting::default());
    server.publish("demo", "0.1.0", &packaged(folder.path().join("demo").to_str().unwrap(), "demo"));
    let (fetcher, renderer, cluster) = (Fetcher::default(), Renderer::new(), Cluster::custom(host.clone()));
    let reference = ChartRef::new("demo").repo(&server.url).version("0.1.0");

    let (mut applied, mut requests) = (String::new(), 0);
    let mut reconcile = |values: &str| {
        let release = Release::new("demo", fetcher.chart(&reference, Helm::V4, &Limits::default()).unwrap())
            .values(Values::new().set(values))
            .cluster(cluster.clone())
            .mode(Mode::ChartV4);
        if std::mem::replace(&mut applied, release.fingerprint().unwrap()) != applied {
            assert!(renderer.render(&release).unwrap().used_lookup());
        }
        requests += server.paths().len();
        (requests, host.discoveries.load(Ordering::Relaxed), host.lookups.load(Ordering::Relaxed))
    };
    // The one fetch is two requests: the index and the archive.
    (0..100).for_each(|_| assert_eq!(reconcile("a=1"), (2, 1, 1)));
    assert_eq!(reconcile("a=2"), (2, 1, 2));
    cluster.refresh();
    assert_eq!(reconcile("a=2"), (2, 2, 2));
}

#[test]
fn every_input_moves_the_fingerprint() {
    let chart = |template: &str| {
        let files =
            [("Chart.yaml", "{apiVersion: v2, name: demo, version: 0.1.0}"), ("templates/a.yaml", template)];
        Chart::from_files(files, &Limits::default()).unwrap()
    };
    let mock = |version| Cluster::mock(version).unwrap();
    let base = || Release::new("a", chart("a: 1")).cluster(mock("1.34"));
    let releases = [
        base(),
        Release::new("b", chart("a: 1")).cluster(mock("1.34")),
        base().chart(chart("a: 2")),
        base().namespace("web"),
        base().values(Values::new().set("a=1")),
        base().values(Values::new().set_string("a=1")),
        base().values(Values::new().yaml("file", "a: 1")),
        base().cluster(mock("1.33")),
        base().cluster(mock("1.34").with_api("example.com/v1").unwrap()),
        base().mode(Mode::ArgoCd),
        base().helm(Helm::V3),
        base().api_versions(["example.com/v1"]),
        base().kube_version("1.30"),
        base().no_hooks(true),
    ];
    let distinct: std::collections::HashSet<_> =
        releases.iter().map(|it| it.fingerprint().unwrap()).collect();
    assert_eq!(distinct.len(), releases.len());
    assert!(distinct.contains(&base().fingerprint().unwrap()));
}

#[test]
fn a_renderer_and_all_that_it_takes_and_gives_cross_threads() {
    fn shared<T: Send + Sync + Clone + 'static>(value: T) -> T {
        std::thread::spawn(move || value.clone()).join().unwrap()
    }
    let chart = Chart::open(crate::run::testchart("lost-ingress"), &Limits::default()).unwrap();
    let manifest: Result<Manifest> =
        shared(shared(Renderer::new()).render(&shared(Release::new("a", chart))));
    assert_eq!(manifest.unwrap().objects().unwrap().len(), 2);
}

#[test]
fn the_test_charts_render_to_their_goldens() {
    chartproof::project::assert_goldens(concat!(env!("CARGO_MANIFEST_DIR"), "/../chartproof.yaml"));
}
