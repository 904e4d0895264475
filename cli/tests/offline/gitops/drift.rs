use serde_json::json;

use super::repository::*;
use crate::api_server::{ApiServer, Reply};

const MANIFESTS: &str = "\
apiVersion: v1
kind: ConfigMap
metadata: {name: edited, namespace: web}
data:
  level: info
---
{apiVersion: v1, kind: ConfigMap, metadata: {name: deleted, namespace: web}}
---
apiVersion: v1
kind: Secret
metadata: {name: encrypted, namespace: web}
stringData: {word: 'ENC[AES256_GCM,data:AA==,type:str]'}
sops: {version: 3.9.0}
";

#[test]
fn plain_objects_drift_too_and_encrypted_values_do_not() {
    let server = ApiServer::start(|target| {
        let (kind, data) = match target.strip_prefix("/api/v1/namespaces/web/")? {
            "configmaps/edited" => ("ConfigMap", json!({"level": "debug"})),
            "secrets/encrypted" => ("Secret", json!({"word": "aHVzaA=="})),
            _ => return None,
        };
        let metadata = json!({"name": target.rsplit('/').next(), "namespace": "web"});
        Reply::ok(json!({"apiVersion": "v1", "kind": kind, "metadata": metadata, "data": data}))
    });
    let sandbox = repository("from: [{flux: cluster}]");
    sandbox.write("cluster/all.yaml", MANIFESTS);
    sandbox.write(".kube/config", server.kubeconfig());
    let report = sandbox.run(&["drift"]).exits(1);
    for words in ["2 findings: 1 missing, 1 changed", "cluster/all.yaml:5", "are not compared"] {
        assert!(report.contains(words), "{report}");
    }
}
