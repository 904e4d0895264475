//! Public charts, freshly installed, have no drift.

use std::path::{Path, PathBuf};

use super::{drift, items, lines, words};
use crate::control_plane::ControlPlane;
use crate::run::Sandbox;

/// Charts that install with their defaults, make no keys and register no webhook.
const CHARTS: &str = "argo/argo-events bitnami/etcd bitnami/fluentd bitnami/haproxy bitnami/kube-state-metrics \
    bitnami/memcached bitnami/mongodb bitnami/nats bitnami/redis-cluster bitnami/wordpress bitnami/zookeeper \
    bitnami/oauth2-proxy grafana/loki-distributed grafana/promtail nats/nats nats/surveyor prometheus/alertmanager \
    prometheus/kube-state-metrics prometheus/prometheus prometheus/prometheus-blackbox-exporter \
    prometheus/prometheus-elasticsearch-exporter prometheus/prometheus-json-exporter \
    prometheus/prometheus-mysql-exporter prometheus/prometheus-nginx-exporter prometheus/prometheus-node-exporter \
    prometheus/prometheus-pushgateway prometheus/prometheus-redis-exporter prometheus/prometheus-snmp-exporter \
    prometheus/prometheus-statsd-exporter stable/mariadb stable/postgresql stable/memcached";

/// The archive of any version of `ORIGIN/NAME`.
fn archive(corpus: &Path, chart: &str) -> PathBuf {
    let (origin, name) = chart.split_once('/').unwrap();
    let is_named = |path: &PathBuf| {
        let version = path.file_name().unwrap().to_str().unwrap().strip_prefix(&format!("{name}-"));
        version.is_some_and(|version| version.starts_with(|c: char| c.is_ascii_digit()))
    };
    let files = corpus.join("charts").join(origin).read_dir().unwrap();
    files
        .map(|file| file.unwrap().path())
        .find(is_named)
        .unwrap_or_else(|| panic!("the corpus lacks {chart}"))
}

#[test]
fn a_fresh_install_has_no_drift() {
    let corpus = std::env::var_os("CHARTPROOF_TEST_CORPUS");
    let corpus = PathBuf::from(corpus.expect("set CHARTPROOF_TEST_CORPUS, or `source .ci/programs`"));
    let plane = ControlPlane::start("1.34");
    let install_all = |major: u8| {
        let sandbox = Sandbox::new();
        for (number, chart) in words(CHARTS).into_iter().enumerate() {
            std::fs::copy(archive(&corpus, chart), sandbox.path().join("chart.tgz")).unwrap();
            let name = format!("helm{major}-{number}");
            let install = format!("install {name} chart.tgz -n {name} --create-namespace --no-hooks");
            // Only one release can own a chart's CRDs.
            let install = install
                + if chart == "argo/argo-events" && major == 3 { " --set crds.install=false" } else { "" };
            plane.helm(major, &sandbox, &words(&install)).exits(0);
            let report = drift(&plane, &sandbox, &format!("{name} -n {name} --fail-on none"), 0);
            assert_eq!(lines(&report), [""; 0], "{chart} by Helm {major}");
            let read = items(&report["objects"]).iter().filter(|object| items(&object["sides"]).len() == 2);
            assert!(read.count() > 1, "{chart}: {report}");
        }
    };
    std::thread::scope(|scope| {
        scope.spawn(|| install_all(3));
        install_all(4);
    });
}
