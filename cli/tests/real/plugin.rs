//! `helm chartproof …`.

use crate::programs;
use crate::run::{Ran, Sandbox, testchart};

#[test]
fn both_helms_run_chartproof_as_a_plugin() {
    for major in [3, 4] {
        let sandbox = Sandbox::new();
        let manifest = std::fs::read_to_string(testchart("../plugin.yaml")).unwrap();
        assert!(manifest.contains(concat!("version: ", env!("CARGO_PKG_VERSION"))));
        sandbox.write("plugin/plugin.yaml", manifest);
        let helm = |args: &[&str]| {
            let mut command = programs::command(programs::helm(major), &sandbox, args);
            Ran::of(command.env("PATH", programs::path_with_ours([])), b"")
        };
        helm(&["plugin", "install", "./plugin"]).exits(0);
        // Helm takes -n for itself, and hands it on in the environment.
        let chart = testchart("lost-ingress");
        let report = helm(&["chartproof", "compare", "shop", &chart, "-n", "web", "--as", "chart"]).exits(1);
        assert!(report.contains("missing  Ingress web/shop"), "{report}");
    }
}
