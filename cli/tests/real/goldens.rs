//! The project's own goldens are what real Helm renders on a real cluster.

use chartproof_gocompat::{Data, yaml};

use crate::control_plane::ControlPlane;
use crate::run::{Sandbox, testchart};

fn objects(text: &str) -> Vec<Data> {
    // Helm's manifest has no `crds/`, and a golden lists last the documents that cannot be applied.
    let text: Vec<&str> =
        text.split("\n---\n").filter(|it| !it.lines().next().unwrap_or("").contains("/crds/")).collect();
    let mut documents = yaml::read_all(text.join("\n---\n").as_bytes(), &yaml::Options::integers()).unwrap();
    documents.retain(|data| !data.is_null());
    let paths = [&["apiVersion"][..], &["kind"], &["metadata", "name"]];
    documents.sort_by_key(|data| paths.iter().any(|path| data.at(path).is_none_or(Data::is_null)));
    documents
}

/// Whether Helm's value is the golden's, where a placeholder stands for anything.
fn agrees(golden: &Data, helm: &Data) -> bool {
    match (golden, helm) {
        (Data::Map(golden), Data::Map(helm)) => {
            golden.len() == helm.len()
                && golden.iter().zip(helm.iter()).all(|(a, b)| a.0 == b.0 && agrees(a.1, b.1))
        }
        (Data::List(golden), Data::List(helm)) => {
            golden.len() == helm.len() && golden.iter().zip(helm.iter()).all(|(a, b)| agrees(a, b))
        }
        (Data::Str(text), _)
            if let Some((fixed, _)) = text.split_once('(')
                && golden != helm =>
        {
            helm.as_str().is_none_or(|helm| helm.starts_with(fixed))
        }
        _ => golden == helm,
    }
}

#[test]
fn each_golden_is_what_helm_renders() {
    let (plane, sandbox) = (ControlPlane::start("1.34"), Sandbox::new());
    let mut charts: Vec<_> = std::fs::read_dir(testchart("")).unwrap().map(|it| it.unwrap().path()).collect();
    // Those of `unittest` have no golden.
    charts.retain(|chart| !chart.file_name().unwrap().to_string_lossy().starts_with("unit-"));
    // A chart's `crds/` stay in the cluster, so those charts come last.
    charts.sort_by_key(|chart| chart.join("crds").exists());
    for chart in charts {
        let (name, path) = (chart.file_name().unwrap().to_str().unwrap(), chart.to_str().unwrap());
        let golden = std::fs::read_to_string(testchart(&format!("../golden/{name}.yaml"))).unwrap();
        let printed = if chart.join("crds").exists() {
            plane.helm(3, &sandbox, &["install", name, path]).exits(0);
            plane.helm(3, &sandbox, &["get", "manifest", name]).exits(0)
        } else {
            // In Helm 3, --validate gives discovery without `lookup`, which is what a mock has.
            // Some charts print what the cluster would refuse, so the render is taken off before it gets there.
            let flags = ["--validate", "--post-renderer", "sh", "--post-renderer-args=-c"];
            let script = "--post-renderer-args=cat >taken; echo '# nothing'";
            let hooks = plane
                .helm(3, &sandbox, &[&["template", name, path], &flags[..], &[script]].concat())
                .exits(0);
            sandbox.read("taken") + &hooks
        };
        assert!(
            agrees(&objects(&golden).into(), &objects(&printed).into()),
            "{name}:\n{golden}\nHelm:\n{printed}"
        );
    }
}
