//! Downloader plugins get from us what they get from Helm.

use std::os::unix::fs::PermissionsExt;

use crate::chart_server::PASSWORD;
use crate::registry_server::{helm, package};
use crate::run::Sandbox;

const SCRIPT: &str = r#"#!/bin/sh
echo "$HELM_PLUGIN_NAME $HELM_PLUGIN_DIR $HELM_PLUGIN_USERNAME $HELM_PLUGIN_PASSWORD $# $*" >>calls
cat "repo/${5##*/}" || { echo "not there for $HELM_PLUGIN_PASSWORD" >&2; exit 1; }
"#;
const LEGACY: &str =
    "{name: bucket, version: 1.0.0, downloaders: [{command: get.sh quietly, protocols: [bucket]}]}";
const TYPED: &str = "{apiVersion: v1, type: getter/v1, name: bucket, version: 1.0.0, runtime: subprocess,
    config: {protocols: [bucket]},
    runtimeConfig: {protocolCommands: [{protocols: [bucket], platformCommand: [{command: get.sh, args: [quietly]}]}]}}";

#[test]
fn a_plugin_fetches_the_index_and_the_archive() {
    for (major, about) in [(3, LEGACY), (4, LEGACY), (4, TYPED)] {
        let sandbox = Sandbox::new();
        package(&sandbox, "shop", "1.0.0", &[]);
        helm(4, &sandbox, &["repo", "index", "repo"]).exits(0);
        let (login, dialect) = (["--username", "me", "--password", PASSWORD], format!("--helm={major}"));
        let args = [&["template", "shop", "--repo", "bucket://team/charts"][..], &login].concat();
        sandbox.run(&args).fails(1, "no downloader plugin");

        let folder = ".local/share/helm/plugins/bucket";
        sandbox.write(&format!("{folder}/plugin.yaml"), about);
        sandbox.write(&format!("{folder}/get.sh"), SCRIPT);
        let script = sandbox.path().join(folder).join("get.sh");
        std::fs::set_permissions(script, PermissionsExt::from_mode(0o755)).unwrap();
        let theirs = (helm(major, &sandbox, &args).exits(0), sandbox.read("calls"));
        sandbox.write("calls", "");
        let ours = |flags: &[&str]| sandbox.run(&[&args, &[dialect.as_str()][..], flags].concat());
        assert_eq!((ours(&[]).exits(0), sandbox.read("calls")), theirs, "Helm {major}: {about}");

        ours(&["--limit", "input-bytes=50"]).fails(1, "input-bytes");
        std::fs::remove_file(sandbox.path().join("repo/index.yaml")).unwrap();
        assert_eq!(ours(&["--offline"]).exits(0), theirs.0);
        assert!(!ours(&[]).fails(1, "not there for").contains(PASSWORD));
    }
}
