//! Reads a folder of Flux and Argo CD objects as a project.
#![no_main]

use chartproof::internal::EntryMethods;
use chartproof::project::Runner;
use chartproof::{Fetcher, KubeSettings, Renderer};
use chartproof_fuzz::{CHART_YAML, is_costly, limits};

const PROJECT: &[u8] =
    b"version: 1\nfrom: [{flux: apps}, {argocd: apps}]\nmirrors: {https://git.example.com/fleet: .}\n";

libfuzzer_sys::fuzz_target!(|input: &[u8]| {
    if is_costly(input) {
        return;
    }
    let folder = tempfile::tempdir().unwrap();
    for (name, bytes) in
        [("chartproof.yaml", PROJECT), ("apps/a.yaml", input), ("chart/Chart.yaml", CHART_YAML)]
    {
        let path = folder.path().join(name);
        std::fs::create_dir_all(path.parent().unwrap()).unwrap();
        std::fs::write(path, bytes).unwrap();
    }
    // An input may name any server.
    let fetcher = Fetcher::builder().offline(true).build();
    let runner = Runner::new(Renderer::new(), fetcher, KubeSettings::new()).limits(limits());
    // What is wrong in a tool's files never fails the project as a whole, and always has a place.
    let project = runner.open(folder.path().join("chartproof.yaml")).unwrap();
    for fault in project.entries().iter().filter_map(|entry| entry.fault()) {
        assert!(!fault.locations().is_empty(), "{fault} names no file");
    }
});
