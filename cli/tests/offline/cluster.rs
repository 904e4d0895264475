//! Mocks, add-ons, snapshots and a host's own cluster.

use chartproof::{Chart, Cluster, ClusterSource, Error, ErrorKind, Limits, ObjectQuery, Release, Renderer};

use crate::run::{Sandbox, testchart};

fn probe(template: &str) -> Sandbox {
    Sandbox::with_chart(&[("templates/a.yaml", &format!("apiVersion: v1\nkind: ConfigMap\n{template}\n"))])
}

fn show(sandbox: &Sandbox, args: &[&str]) -> String {
    sandbox.run(&[&["cluster", "show"], args].concat()).exits(0)
}

#[test]
fn there_is_a_mock_of_every_minor_and_each_api_has_its_published_span() {
    let versions = Cluster::mock_versions();
    assert_eq!(versions, (17..17 + versions.len()).map(|minor| format!("1.{minor}")).collect::<Vec<_>>());
    assert_eq!(Cluster::newest_mock().label(), format!("mock {}", versions.last().unwrap()));
    // From Kubernetes' guide to deprecated APIs.
    let spans = [
        ("apps/v1/Scale", 17..99),
        ("networking.k8s.io/v1/Ingress", 19..99),
        ("extensions/v1beta1/Ingress", 17..22),
        ("policy/v1beta1/PodSecurityPolicy", 17..25),
        ("autoscaling/v2beta2", 17..26),
        ("storage.k8s.io/v1beta1", 17..27),
        ("flowcontrol.apiserver.k8s.io/v1beta3", 26..32),
    ];
    for (minor, version) in (17..).zip(&versions) {
        let mock = Cluster::mock(version).unwrap().capabilities(&Limits::default()).unwrap();
        assert_eq!(mock.kube_version(), format!("v{version}.0"));
        spans
            .iter()
            .for_each(|(api, span)| assert_eq!(mock.has(api), span.contains(&minor), "{api} in {version}"));
    }
}

#[test]
fn a_mock_can_say_a_vendors_version_and_says_if_it_is_derived() {
    let sandbox = Sandbox::new();
    let vendor = show(&sandbox, &["--cluster", "v1.30.4-eks-a737599"]);
    assert!(
        vendor.contains("v1.30.4-eks-a737599 (Major 1, Minor 30)") && !vendor.contains("derived"),
        "{vendor}"
    );
    assert!(show(&sandbox, &["v1.30.4+k3s1+"]).contains("KubeVersion: v1.30.4+k3s1 (Major 1, Minor 30+)"));
    assert!(show(&sandbox, &["1.27"]).starts_with("Cluster: mock 1.27 (derived)\n"));
    for (name, words) in [
        ("1.16", "run from 1.17"),
        ("2.30", "no mock"),
        ("1.2.3.4", "not a Kubernetes version"),
        ("prod", "cannot read prod"),
    ] {
        sandbox.run(&["cluster", "show", name]).fails(1, words);
    }
}

#[test]
fn a_lookup_on_a_mock_finds_nothing_and_never_fails() {
    let sandbox =
        probe(r#"a: {{ len (lookup "v1" "Secret" "" "") }}{{ len (lookup "no.such/v1" "Kind" "a" "b") }}"#);
    assert!(sandbox.run(&["render", "demo", "--cluster", "1.34"]).exits(0).contains("a: 00"));
}

#[test]
fn argo_cd_sees_only_what_can_be_watched() {
    let sandbox = probe(
        "{{ range list `v1/Pod` `v1/Binding` `apps/v1/Scale` }}\n{{ . }}: {{ $.Capabilities.APIVersions.Has . }}{{ end }}",
    );
    let out = sandbox.run(&["render", "demo", "--cluster", "1.34", "--as", "argocd"]).exits(0);
    assert!(out.contains("v1/Pod: true\nv1/Binding: false\napps/v1/Scale: false"), "{out}");
}

const OLD_CRD: &str = "apiVersion: apiextensions.k8s.io/v1beta1\nkind: CustomResourceDefinition\n\
    metadata: {name: gadgets.old.example.com}\nspec: {group: old.example.com, version: v2, names: {kind: Gadget}}\n";

#[test]
fn add_ons_come_from_apis_files_folders_and_charts() {
    let sandbox =
        Sandbox::with_chart(&[("templates/crd.yaml", &OLD_CRD.replace("Gadget", "{{ `Printed` }}"))]);
    sandbox.write("crds/old.yaml", OLD_CRD);
    let added = |flags: &[&str]| {
        let shown = show(&sandbox, &[&["1.34"], flags].concat());
        shown.lines().filter(|line| line.contains("example.com")).map(str::trim).collect::<Vec<_>>().join(" ")
    };
    assert_eq!(
        added(&["--with-api", "a.example.com/v1,example.com/v1/B"]),
        "a.example.com/v1 example.com/v1 example.com/v1/B"
    );
    assert_eq!(added(&["--with-crds", "crds/old.yaml"]), "old.example.com/v2 old.example.com/v2/Gadget");
    assert_eq!(added(&["--with-crds", "crds"]), "old.example.com/v2 old.example.com/v2/Gadget");
    assert_eq!(added(&["--with-crds", "demo"]), "old.example.com/v2 old.example.com/v2/Printed");
    assert_eq!(added(&["--with-crds", &testchart("own-crds")]), "example.com/v1 example.com/v1/Widget");

    sandbox.write("nameless.yaml", OLD_CRD.replace("kind: Gadget", ""));
    for (flag, value, words) in [
        ("--with-api", "example.com/Widget", "neither GROUP/VERSION"),
        ("--with-crds", "demo/Chart.yaml", "no CustomResourceDefinition in demo/Chart.yaml"),
        ("--with-crds", "nameless.yaml", "lacks spec.group"),
    ] {
        sandbox.run(&["cluster", "show", "1.34", flag, value]).fails(1, words);
    }
}

#[test]
fn diff_lists_what_each_side_lacks() {
    let sandbox = Sandbox::new();
    let text = sandbox.run(&["cluster", "diff", "1.24", "1.25"]).exits(1);
    assert!(
        text.contains("Only in mock 1.24") && text.contains("\n  policy/v1beta1/PodSecurityPolicy\n"),
        "{text}"
    );
    assert!(!text.contains("Only in mock 1.25"), "{text}");
    let json = sandbox.run(&["cluster", "diff", "1.25", "1.24", "-o", "json"]).exits(1);
    let json: serde_json::Value = serde_json::from_str(&json).unwrap();
    assert_eq!((&json["version"], &json["sides"][1]["only"][0]), (&1.into(), &"autoscaling/v2beta1".into()));
    sandbox.run(&["cluster", "diff", "1.24", "nothing.json"]).fails(2, "cannot read nothing.json");
}

#[test]
fn a_snapshot_reads_the_same_however_it_was_saved() {
    let sandbox = Sandbox::new();
    for name in ["a.json", "a.yaml"] {
        sandbox.run(&["cluster", "snapshot", "--cluster", "1.21", "-o", name]).exits(0);
        let text = sandbox.read(name).replace('\n', "\r\n");
        let marked = format!("\u{feff}{text}");
        let little: Vec<u8> = marked.encode_utf16().flat_map(u16::to_le_bytes).collect();
        let big: Vec<u8> = marked.encode_utf16().flat_map(u16::to_be_bytes).collect();
        for bytes in [text.as_bytes(), marked.as_bytes(), &little, &little[2..], &big] {
            sandbox.write("saved", bytes);
            assert_eq!(
                sandbox.run(&["cluster", "snapshot", "--cluster", "saved"]).exits(0),
                sandbox.read("a.json")
            );
        }
    }
    assert!(sandbox.run(&["cluster", "diff", "saved", "1.21"]).exits(0).contains("the same APIs"));
}

const WRITTEN: &str = "\
version: 1
kubeVersion: {gitVersion: v1.30.4, major: 1, minor: 30+}
apis:
  v1: {Secret: namespaced, ConfigMap: namespaced}
complete:
  - {apiVersion: v1, kind: ConfigMap, namespace: web}
objects:
  - apiVersion: v1
    kind: Secret
    metadata: {name: auth, namespace: web}
    stringData: {password: hunter2}
";

#[test]
fn objects_can_be_written_into_a_snapshot_and_what_it_lacks_is_reported() {
    let sandbox = probe(
        r#"password: {{ (lookup "v1" "Secret" "web" "auth").data.password | b64dec }}
known: {{ len (lookup "v1" "ConfigMap" "web" "a") }} {{ (lookup "v1" "ConfigMap" "web" "").items }}
unknown: {{ len (lookup "v1" "ConfigMap" "db" "b") }} {{ len (lookup "v1" "Secret" "" "").items }}"#,
    );
    sandbox.write("prod.yaml", WRITTEN);
    let ran = sandbox.run(&["render", "demo", "--cluster", "prod.yaml"]);
    let warnings: Vec<&str> = ran.err.lines().collect();
    assert_eq!(warnings.len(), 2, "{}", ran.err);
    assert!(warnings[0].contains("snapshot prod.yaml does not record v1 ConfigMap db/b"), "{}", ran.err);
    assert!(warnings[1].contains("does not record all v1 Secret"), "{}", ran.err);
    assert!(ran.exits(0).contains("password: hunter2\nknown: 0 []\nunknown: 0 1"));
}

#[test]
fn a_mistake_in_a_snapshot_is_refused_with_its_line() {
    let sandbox = Sandbox::new();
    for (from, to, line, words) in [
        ("version: 1", "version: 2", 1, "reads snapshots of version 1"),
        ("version: 1", "kind: Config", 1, "not a cluster snapshot"),
        ("Secret: namespaced", "Secret: yes", 4, "`apis.v1.Secret` must be one of"),
        ("complete:", "completed:", 6, "not a known key"),
        ("kind: Secret", "kind: Secrets", 8, "`apis` does not list"),
        ("name: auth, namespace: web", "name: auth", 10, "`objects.0.metadata.namespace` is missing"),
        ("{password: hunter2}", "{password: [hunter2]}", 11, "must be a string"),
    ] {
        sandbox.write("prod.yaml", WRITTEN.replace(from, to));
        let error = sandbox.run(&["cluster", "show", "prod.yaml"]).fails(1, words);
        assert!(error.contains(&format!("prod.yaml:{line}")) && !error.contains("hunter2"), "{error}");
    }
}

struct Host;

impl ClusterSource for Host {
    fn version(&self) -> chartproof::Result<String> {
        Ok(r#"{"gitVersion": "v1.33.1", "major": "1", "minor": "33"}"#.into())
    }

    fn resources(&self) -> chartproof::Result<Vec<String>> {
        let nodes = r#"{"name": "nodes", "kind": "Node", "namespaced": false, "verbs": ["list", "watch"]}"#;
        Ok(vec![format!(r#"{{"groupVersion": "v1", "resources": [{nodes}]}}"#)])
    }

    fn lookup(&self, query: &ObjectQuery) -> chartproof::Result<Option<String>> {
        match query.name.as_str() {
            "locked" => Err(Error::new(ErrorKind::Cluster, "the host says no")),
            _ => Ok(Some(format!(r#"{{"path": "{}"}}"#, query.path()))),
        }
    }
}

#[test]
fn a_host_supplies_discovery_and_lookup() {
    let render = |name: &str| {
        let template = format!(
            "a: is {{{{ .Capabilities.APIVersions }}}} {{{{ (lookup `v1` `Node` `web` `{name}`).path }}}}"
        );
        let files =
            [("Chart.yaml", "apiVersion: v2\nname: demo\nversion: 0.1.0"), ("templates/a.yaml", &template)];
        let chart = Chart::from_files(files, &Limits::default())?;
        Renderer::new().render(&Release::new("rel", chart).cluster(Cluster::custom(Host)))
    };
    let text = String::from_utf8(render("a?b").unwrap().to_bytes()).unwrap();
    assert!(text.contains("a: is [v1 v1/Node] /api/v1/nodes/a%3Fb"), "{text}");
    let error = render("locked").err().unwrap();
    assert!(error.kind() == ErrorKind::Cluster && error.message().contains("the host says no"), "{error}");
}

/// Serves quotas, and may not read them.
struct Confined;

impl ClusterSource for Confined {
    fn version(&self) -> chartproof::Result<String> {
        Host.version()
    }

    fn resources(&self) -> chartproof::Result<Vec<String>> {
        let quotas =
            r#"{"name": "resourcequotas", "kind": "ResourceQuota", "namespaced": true, "verbs": ["list"]}"#;
        Ok(vec![format!(r#"{{"groupVersion": "v1", "resources": [{quotas}]}}"#)])
    }

    fn lookup(&self, _: &ObjectQuery) -> chartproof::Result<Option<String>> {
        Err(Error::new(ErrorKind::Cluster, "the host says no"))
    }
}

#[test]
fn a_host_that_may_not_read_the_cluster_s_rules_gets_a_note() {
    let quota = b"{apiVersion: v1, kind: ResourceQuota, metadata: {name: a}}";
    let cluster = Cluster::custom(Confined);
    let subject = chartproof::Subject::manifest("a.yaml", quota).cluster(&cluster);
    let report = Renderer::new().validate(&[subject], &chartproof::Comparison::new()).unwrap();
    assert!(report.findings.is_empty());
    assert!(report.notes.iter().any(|note| note.message.ends_with("could not be read: the host says no")));
}
