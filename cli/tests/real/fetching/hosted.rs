//! What hosted registries do and the real one of our tests does not, with Helm as the judge.

use std::collections::BTreeSet;

use serde_json::{Value, json};

use crate::chart_server::{ChartServer, Reply, chart, hex};
use crate::registry_server::helm;
use crate::run::Sandbox;

/// Serves a blob, or a manifest also under `tag`, and gives its descriptor.
fn put(server: &ChartServer, media_type: &str, tag: Option<&str>, bytes: &[u8]) -> Value {
    let digest = format!("sha256:{}", hex(bytes));
    let reply = Reply::ok(bytes).header("Content-Type", media_type).header("Docker-Content-Digest", &digest);
    let folder = if tag.is_some() { "manifests" } else { "blobs" };
    for name in tag.into_iter().chain([&*digest]) {
        server.put(&format!("/v2/a/shop/{folder}/{name}"), reply.clone());
    }
    json!({"mediaType": media_type, "digest": digest, "size": bytes.len()})
}

/// A registry with a chart as 1.0.0, and as 2.0.0 an index of an image and of an index of that chart.
fn registry() -> ChartServer {
    let server = ChartServer::start();
    let manifest = |kind: &str, tag, mut body: Value| {
        let media_type = format!("application/vnd.oci.image.{kind}.v1+json");
        (body["schemaVersion"], body["mediaType"]) = (2.into(), media_type.clone().into());
        put(&server, &media_type, Some(tag), body.to_string().as_bytes())
    };
    let artifact = |tag, config: &str, layer: &str, bytes: &[u8]| {
        let config = put(&server, config, None, br#"{"name": "shop", "version": "1.0.0"}"#);
        manifest("manifest", tag, json!({"config": config, "layers": [put(&server, layer, None, bytes)]}))
    };
    let layer = "application/vnd.cncf.helm.chart.content.v1.tar+gzip";
    let shop =
        artifact("1.0.0", "application/vnd.cncf.helm.config.v1+json", layer, &chart("shop", "1.0.0", ""));
    let layer = "application/vnd.oci.image.layer.v1.tar+gzip";
    let image = artifact("image", "application/vnd.oci.image.config.v1+json", layer, b"files");
    let inner = manifest("index", "inner", json!({"manifests": [shop]}));
    manifest("index", "2.0.0", json!({"manifests": [image, inner]}));
    server
}

#[test]
fn a_chart_is_found_below_an_image_index() {
    let (sandbox, server) = (Sandbox::new(), registry());
    let args = ["template", &format!("oci://{}/a/shop:2.0.0", server.host), "--plain-http"];
    let ours = sandbox.run(&args).exits(0);
    assert!(ours.contains("is: shop") && helm(4, &sandbox, &args).exits(0).ends_with(&ours), "{ours}");
}

#[test]
fn a_token_is_asked_for_with_the_scopes_that_helm_asks_for() {
    for scope in ["", "repository:z/b:pull repository:a/shop:pull", "repository:a/shop:push", "other"] {
        let (sandbox, server) = (Sandbox::new(), registry());
        let scope = if scope.is_empty() { String::new() } else { format!(",scope=\"{scope}\"") };
        let challenge = format!("Bearer realm=\"{}/token\",service=\"s\"{scope}", server.url);
        server.filter(move |request| match (request.path(), request.header("authorization")) {
            ("/token", _) => Some(Reply::ok(r#"{"token": "granted"}"#)),
            (_, "Bearer granted") => None,
            _ => Some(Reply::status(401).header("WWW-Authenticate", &challenge)),
        });
        let asked = || {
            let requests = server.requests();
            let queries = requests.iter().filter_map(|request| request.target.strip_prefix("/token?"));
            queries.flat_map(|query| query.split('&')).map(str::to_owned).collect::<BTreeSet<_>>()
        };
        let args = ["template", &format!("oci://{}/a/shop:1.0.0", server.host), "--plain-http"];
        helm(4, &sandbox, &args).exits(0);
        let theirs = asked();
        sandbox.run(&args).exits(0);
        assert_eq!(asked(), theirs, "{scope}");
    }
}
