//! An operator's reconcile loop, which does no work while nothing has changed.
//!
//! `cargo run --example reconcile -- CHART ROUNDS` installs CHART into the kubeconfig's cluster, once for
//! each ConfigMap with the label `example.com/release`. The ConfigMap's `values.yaml` holds the values.

use std::collections::HashMap;
use std::time::Duration;

use chartproof::{
    ChartRef, Cluster, Fetcher, Helm, KubeSettings, Limits, Mode, Object, Release, Renderer, Values,
};
use k8s_openapi::api::core::v1::ConfigMap;
use kube::api::{Api, DynamicObject, GroupVersionKind, ListParams, Patch, PatchParams};
use kube::discovery::{Scope, pinned_kind};
use kube::{Client, ResourceExt};

type Result<T> = std::result::Result<T, Box<dyn std::error::Error + Send + Sync>>;

/// Made once, since these hold the caches. Clones share them.
#[derive(Clone)]
struct Operator {
    chart: ChartRef,
    fetcher: Fetcher,
    cluster: Cluster,
    renderer: Renderer,
}

/// A render, and the fingerprint that it stays good for. One that used `lookup` has none.
struct Rendered {
    fingerprint: Option<String>,
    objects: Vec<Object>,
}

impl Operator {
    /// Renders the request, unless its fingerprint is the one that was applied last.
    fn render_if_changed(&self, request: &ConfigMap, applied: Option<String>) -> Result<Option<Rendered>> {
        let values = request.data.as_ref().and_then(|data| data.get("values.yaml")).cloned();
        let release =
            Release::new(request.name_any(), self.fetcher.chart(&self.chart, Helm::V4, &Limits::default())?)
                .namespace(request.namespace().unwrap_or_default())
                .values(Values::new().yaml("values.yaml", values.unwrap_or_default()))
                .cluster(self.cluster.clone())
                .mode(Mode::Release)
                .no_hooks(true);
        let fingerprint = Some(release.fingerprint()?);
        if fingerprint == applied {
            return Ok(None);
        }
        let manifest = self.renderer.render(&release)?;
        Ok(Some(Rendered {
            fingerprint: fingerprint.filter(|_| !manifest.used_lookup()),
            objects: manifest.objects()?,
        }))
    }
}

async fn apply(client: &Client, namespace: &str, rendered: &Object) -> Result<()> {
    let object: DynamicObject = serde_json::from_str(&rendered.to_json())?;
    let (group, version) = rendered.api_version().rsplit_once('/').unwrap_or(("", rendered.api_version()));
    let (resource, traits) =
        pinned_kind(client, &GroupVersionKind::gvk(group, version, rendered.kind())).await?;
    let api: Api<DynamicObject> = match traits.scope {
        Scope::Namespaced => {
            Api::namespaced_with(client.clone(), rendered.namespace().unwrap_or(namespace), &resource)
        }
        Scope::Cluster => Api::all_with(client.clone(), &resource),
    };
    api.patch(rendered.name(), &PatchParams::apply("reconcile-example").force(), &Patch::Apply(object))
        .await?;
    Ok(())
}

#[tokio::main]
async fn main() -> Result<()> {
    let [_, chart, rounds] =
        <[String; 3]>::try_from(Vec::from_iter(std::env::args())).map_err(|_| "give CHART and ROUNDS")?;
    let client = Client::try_default().await?;
    let operator = Operator {
        chart: ChartRef::new(chart),
        fetcher: Fetcher::from_env(),
        cluster: Cluster::live(KubeSettings::from_env()),
        renderer: Renderer::new(),
    };
    let mut applied: HashMap<String, String> = HashMap::new();
    for _ in 0..rounds.parse::<u64>()? {
        let requests = Api::<ConfigMap>::all(client.clone())
            .list(&ListParams::default().labels("example.com/release"))
            .await?;
        let mut before = std::mem::take(&mut applied);
        for request in requests {
            let namespace = request.namespace().unwrap_or_default();
            let key = format!("{namespace}/{}", request.name_any());
            let (operator, last) = (operator.clone(), before.remove(&key));
            let (unchanged, mut count) = (last.clone(), 0);
            // chartproof's calls block, so they belong off the threads that run tasks.
            let outcome =
                tokio::task::spawn_blocking(move || operator.render_if_changed(&request, last)).await??;
            let fingerprint = match outcome {
                None => unchanged,
                Some(Rendered { fingerprint, objects }) => {
                    for object in &objects {
                        apply(&client, &namespace, object).await?;
                        count += 1;
                    }
                    fingerprint
                }
            };
            println!("{key}: applied {count} objects");
            applied.extend(fingerprint.map(|fingerprint| (key, fingerprint)));
        }
        tokio::time::sleep(Duration::from_millis(200)).await;
    }
    Ok(())
}
