//! Leaving out what changes with every version of a chart.

use chartproof_gocompat::{Data, Map};
use chartproof_template::ChartScope;

/// Removes each label or annotation that holds `NAME-VERSION` of one of the charts, and each checksum
/// annotation, which such a label inside a ConfigMap moves too.
///
/// A field that the server does not let change keeps them, unless `everywhere`.
pub(super) fn remove(data: &mut Data, chart: &ChartScope, everywhere: bool) {
    let mut labels = Vec::new();
    let mut pending = vec![chart];
    while let Some(chart) = pending.pop() {
        labels.extend(chart.metadata.get("version").and_then(Data::as_str).map(|version| {
            // A label cannot hold a plus sign.
            (format!("-{}", version.replace('+', "_")), version)
        }));
        pending.extend(&chart.subcharts);
    }
    let is_version = |key: &str, value: &str| {
        let names_chart = key.rsplit('/').next().is_some_and(|name| name.to_lowercase().contains("chart"));
        names_chart && labels.iter().any(|(suffix, version)| value.ends_with(suffix) || value == *version)
    };
    let fixed: &[&str] = match data.get("kind").and_then(Data::as_str) {
        _ if everywhere => &[],
        Some("Job") if data.at(&["metadata", "annotations", "helm.sh/hook"]).is_none() => {
            &["selector", "template"]
        }
        Some("Deployment" | "StatefulSet" | "DaemonSet" | "ReplicaSet") => {
            &["selector", "volumeClaimTemplates"]
        }
        _ => &[],
    };
    walk(data, fixed, &|key, value| is_version(key, value) || is_checksum(key, value));
}

fn is_checksum(key: &str, value: &str) -> bool {
    let is_digest = value.len() >= 32 && value.bytes().all(|byte| byte.is_ascii_hexdigit());
    (is_digest || value.starts_with('(')) && ["checksum", "hash"].iter().any(|word| key.contains(word))
}

fn walk(data: &mut Data, fixed: &[&str], is_left_out: &dyn Fn(&str, &str) -> bool) {
    match data {
        Data::List(items) => {
            std::sync::Arc::make_mut(items).iter_mut().for_each(|item| walk(item, fixed, is_left_out))
        }
        Data::Map(map) => {
            for (key, value) in map.iter_mut().filter(|(key, _)| !fixed.contains(&&***key)) {
                match value {
                    Data::Map(table) if matches!(&**key, "labels" | "annotations" | "matchLabels") => {
                        let kept = table
                            .iter()
                            .filter(|(key, it)| !it.as_str().is_some_and(|it| is_left_out(key, it)));
                        *table = kept.map(|(key, value)| (key.clone(), value.clone())).collect::<Map>();
                    }
                    _ => walk(value, fixed, is_left_out),
                }
            }
        }
        _ => {}
    }
}
