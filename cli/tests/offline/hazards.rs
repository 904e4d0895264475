//! Charts that fail to install, and upgrades that fail or lose data, each with what must be reported.
//!
//! The offline tests compare our reports with these lists, and the real tests compare the lists with real Helm.

use serde_json::Value;

use crate::run::Sandbox;

/// A file of a chart. One named only by its ending is a template.
type Files = Vec<(&'static str, String)>;

pub struct Case {
    pub name: &'static str,
    /// Empty where the case is an install.
    pub old: Files,
    pub new: Files,
    /// Under Helm 3 and under Helm 4, each finding as `type Kind/name file:line`.
    pub findings: [Vec<&'static str>; 2],
}

impl Case {
    /// A sandbox with the charts `old` and `new`. `GROUP` in them becomes a group of this case's and Helm's own.
    pub fn sandbox(&self, helm: u8) -> Sandbox {
        let sandbox = Sandbox::new();
        for (side, version, files) in [("old", 1, &self.old), ("new", 2, &self.new)] {
            sandbox.write(
                &format!("{side}/Chart.yaml"),
                format!("apiVersion: v2\nname: app\nversion: {version}.0.0\n"),
            );
            for (name, text) in files {
                sandbox.write(
                    &format!("{side}/{name}"),
                    text.replace("GROUP", &format!("{}{helm}.example.com", self.name)),
                );
            }
        }
        sandbox
    }

    pub fn expected(&self, helm: u8) -> &[&'static str] {
        &self.findings[usize::from(helm - 3)]
    }
}

/// The findings of a JSON report that are a verdict, and no mere change, as a [`Case`] lists them.
pub fn verdicts(json: &str) -> Vec<String> {
    let report: Value = serde_json::from_str(json).unwrap();
    let describe = |finding: &Value| {
        let (resource, cause) = (&finding["resource"], &finding["causes"][0]);
        let [kind, name] =
            ["kind", "name"].map(|key| resource[key].as_str().unwrap_or("-").split('.').next().unwrap());
        let file = cause["file"].as_str().unwrap_or("-").rsplit('/').next().unwrap();
        format!("{} {kind}/{name} {file}:{}", finding["type"].as_str().unwrap(), cause["line"])
    };
    let is_verdict =
        |it: &&Value| !["changed", "missing", "extra", "unstable"].contains(&it["type"].as_str().unwrap());
    let mut all: Vec<_> =
        report["findings"].as_array().unwrap().iter().filter(is_verdict).map(describe).collect();
    all.sort();
    all
}

const A: &str = "templates/a.yaml";
const B: &str = "templates/b.yaml";

fn case(name: &'static str, old: Files, new: Files, findings: &[&'static str]) -> Case {
    Case { name, old, new, findings: [findings.to_vec(), findings.to_vec()] }
}

fn upgrade(name: &'static str, old: String, new: String, findings: &[&'static str]) -> Case {
    case(name, vec![(A, old), (B, settings("rest", ""))], vec![(A, new), (B, settings("rest", ""))], findings)
}

/// Under Helm 3 the server drops the field that it refuses under Helm 4.
fn dropped_under_helm_3(mut case: Case, finding: &'static str) -> Case {
    case.findings[0] = vec![finding];
    case
}

fn install(name: &'static str, template: String, findings: &[&'static str]) -> Case {
    case(name, Vec::new(), vec![(A, template)], findings)
}

fn only_helm_4(mut case: Case) -> Case {
    case.findings[0].clear();
    case
}

/// Three lines, then `rest`.
pub fn object(api: &str, kind: &str, metadata: &str, rest: &str) -> String {
    format!("apiVersion: {api}\nkind: {kind}\nmetadata: {{name: {metadata}}}\n{rest}\n")
}

pub fn settings(metadata: &str, data: &str) -> String {
    object("v1", "ConfigMap", metadata, &format!("data: {{{data}}}"))
}

/// The selector is on line 5, `container` on line 12, and `rest` starts on line 13.
pub fn workload(kind: &str, name: &str, label: &str, container: &str, rest: &str) -> String {
    let spec = format!(
        "spec:\n  selector: {{matchLabels: {{app: {label}}}}}\n  template:\n    metadata: {{labels: {{app: {label}}}}}\n    \
         spec:\n      containers:\n      - name: main\n        image: shop:1\n        {container}\n{rest}"
    );
    object("apps/v1", kind, name, &spec)
}

fn web(container: &str) -> String {
    workload("Deployment", "web", "web", container, "")
}

fn database(name: &str, size: &str) -> String {
    let claims = format!(
        "  serviceName: db\n  volumeClaimTemplates:\n  - metadata: {{name: data}}\n    {}",
        storage(size)
    );
    workload("StatefulSet", name, "db", "", &claims)
}

fn storage(size: &str) -> String {
    format!("spec: {{accessModes: [ReadWriteOnce], resources: {{requests: {{storage: {size}}}}}}}")
}

pub fn claim(metadata: &str) -> String {
    object("v1", "PersistentVolumeClaim", metadata, &storage("1Gi"))
}

fn job(metadata: &str, image: &str) -> String {
    let spec = format!(
        "spec:\n  template:\n    spec: {{restartPolicy: Never, containers: [{{name: main, image: '{image}'}}]}}"
    );
    object("batch/v1", "Job", metadata, &spec)
}

fn definition(kind: &str, field: &str) -> String {
    let plural = format!("{}s", kind.to_lowercase());
    let schema = format!("{{type: object, properties: {{spec: {{type: object, properties: {{{field}}}}}}}}}");
    let spec = format!(
        "spec:\n  group: GROUP\n  scope: Namespaced\n  names: {{kind: {kind}, plural: {plural}}}\n  \
         versions: [{{name: v1, served: true, storage: true, schema: {{openAPIV3Schema: {schema}}}}}]"
    );
    object("apiextensions.k8s.io/v1", "CustomResourceDefinition", &format!("{plural}.GROUP"), &spec)
}

fn widget(spec: &str) -> String {
    object("GROUP/v1", "Widget", "one", &format!("spec: {{{spec}}}"))
}

/// Text that gzip cannot pack.
fn noise(bytes: usize) -> String {
    let states =
        std::iter::successors(Some(1u64), |it| Some(it.wrapping_mul(6364136223846793005).wrapping_add(1)));
    states.skip(1).map(|it| char::from(b'!' + (it >> 33) as u8 % 94)).take(bytes).collect()
}

pub fn installs() -> Vec<Case> {
    let refused = ["rejected Deployment/web a.yaml:12"];
    let (size, sub) = ("size: {type: integer, maximum: 9}", "apiVersion: v2\nname: sub\nversion: 1.0.0\n");
    let versions = "  versions:\n  - name: v1\n    served: true\n    storage: true\n    schema:\n      openAPIV3Schema:\n        \
                    type: object\n        description: one: two\n";
    let broken_schema = definition("Widget", "").split("  versions:").next().unwrap().to_owned() + versions;
    vec![
        install("sound", web("env: [{name: PORT, value: '80'}]"), &[]),
        install("env-number", web("env: [{name: PORT, value: 80}]"), &refused),
        install("no-volume", web("volumeMounts: [{name: data, mountPath: /data}]"), &refused),
        dropped_under_helm_3(install("unknown-field", web("imagePolicy: Always"), &refused), "unapplied Deployment/web a.yaml:12"),
        only_helm_4(install("env-twice", web("env: [{name: A, value: a}, {name: A, value: b}]"), &refused)),
        dropped_under_helm_3(install("misplaced", workload("Deployment", "web", "web", "", "      ports: [{containerPort: 80}]"), &["rejected Deployment/web a.yaml:13"]), "unapplied Deployment/web a.yaml:13"),
        install("text-replicas", workload("Deployment", "web", "web", "", "  replicas: '2'"), &["rejected Deployment/web a.yaml:13"]),
        install("selector", web("").replacen("app: web", "app: other", 1), &["rejected Deployment/web a.yaml:7"]),
        install("bad-name", settings("My_App", ""), &["rejected ConfigMap/My_App a.yaml:3"]),
        install("number-label", settings("a, labels: {port: 80}", ""), &["rejected ConfigMap/a a.yaml:3"]),
        case("defined-late", Vec::new(), vec![(A, widget("size: 1")), (B, definition("Widget", size))], &["rejected Widget/one a.yaml:2"]),
        case("own-schema", Vec::new(), vec![(A, widget("size: 10")), ("crds/w.yaml", definition("Widget", size))], &["rejected Widget/one a.yaml:4"]),
        case("schema-not-yaml", Vec::new(), vec![(A, settings("a", "")), ("crds/w.yaml", broken_schema)], &["rejected CustomResourceDefinition/widgets w.yaml:15"]),
        case("too-large", Vec::new(), vec![(A, settings("a", "")), ("noise.txt", noise(1_100_000))], &["rejected Secret/sh noise.txt:1"]),
        only_helm_4(case(
            "parents-null",
            Vec::new(),
            vec![
                ("Chart.yaml", "apiVersion: v2\nname: app\nversion: 1.0.0\ndependencies: [{name: sub, version: 1.0.0}]\n".into()),
                ("values.yaml", "sub: {probe: {httpGet: null, tcpSocket: {port: 80}}}\n".into()),
                ("charts/sub/Chart.yaml", sub.into()),
                ("charts/sub/values.yaml", "probe: {httpGet: {port: 80}}\n".into()),
                ("charts/sub/templates/a.yaml", web("livenessProbe: {{ toJson .Values.probe }}")),
            ],
            &refused,
        )),
    ]
}

pub fn upgrades() -> Vec<Case> {
    let versioned = workload("Deployment", "web", "v{{ .Chart.Version }}", "", "");
    let service =
        |spec: &str| object("v1", "Service", "db", &format!("spec: {{{spec} ports: [{{port: 80}}]}}"));
    let binding = |role: &str| {
        let role =
            format!("roleRef: {{apiGroup: rbac.authorization.k8s.io, kind: ClusterRole, name: {role}}}");
        object("rbac.authorization.k8s.io/v1", "RoleBinding", "web", &role)
    };
    let hook =
        |events: &str, policy: &str| format!("relay, annotations: {{helm.sh/hook: '{events}'{policy}}}");
    let (both, stays) = ("pre-install,pre-upgrade", ", helm.sh/hook-delete-policy: hook-failed");
    let seeks_hook = |policy: &str| {
        let check =
            r#"{{ if lookup "v1" "ConfigMap" .Release.Namespace "relay" }}{{ fail "found" }}{{ end }}"#;
        settings(&hook("post-install", &format!(", helm.sh/hook-delete-policy: {policy}")), "") + check
    };
    let sealed = |value: &str| {
        object("v1", "Secret", "key", &format!("immutable: true\nstringData: {{key: '{value}'}}"))
    };
    let random = sealed("{{ randAlphaNum 9 }}");
    let once = format!(
        "{{{{ if not (lookup \"v1\" \"Secret\" .Release.Namespace \"key\") }}}}\n{}{{{{ end }}}}",
        sealed("a")
    );
    let labelled = job("migrate", "a").replace(
        "    spec:",
        "    metadata: {labels: {helm.sh/chart: app-{{ .Chart.Version }} }}\n    spec:",
    );
    let (colour, shade) =
        (definition("Widget", "colour: {type: string}"), definition("Widget", "shade: {type: string}"));
    let rest = || (B, settings("rest", ""));
    let mut all = vec![
        upgrade("image", web(""), web("").replace("shop:1", "shop:2"), &[]),
        upgrade("selector-version", versioned.clone(), versioned, &["blocked Deployment/web a.yaml:5"]),
        upgrade(
            "claim-template",
            database("db", "1Gi"),
            database("db", "2Gi"),
            &["blocked StatefulSet/db a.yaml:16"],
        ),
        upgrade("headless", service(""), service("clusterIP: None,"), &["blocked Service/db a.yaml:4"]),
        upgrade("job", job("migrate", "a"), job("migrate", "b"), &["blocked Job/migrate a.yaml:6"]),
        upgrade("job-label", labelled.clone(), labelled, &["blocked Job/migrate a.yaml:6"]),
        upgrade("role", binding("view"), binding("edit"), &["blocked RoleBinding/web a.yaml:4"]),
        upgrade("random-sealed", random.clone(), random, &["blocked Secret/key a.yaml:5"]),
        upgrade(
            "hook-becomes-object",
            settings(&hook("post-install", ""), ""),
            settings("relay", ""),
            &["blocked ConfigMap/relay a.yaml:3"],
        ),
        upgrade(
            "hook-was-deleted",
            settings(&hook("post-install", ", helm.sh/hook-delete-policy: hook-succeeded"), ""),
            settings("relay", ""),
            &[],
        ),
        upgrade("deleted-hook-is-not-found", seeks_hook("Hook-Succeeded"), seeks_hook("Hook-Succeeded"), &[]),
        upgrade(
            "hook-made-anew",
            binding("view").replace("web", &hook(both, "")),
            binding("edit").replace("web", &hook(both, "")),
            &[],
        ),
        upgrade(
            "newly-refused",
            web(""),
            web("env: [{name: PORT, value: 80}]"),
            &["rejected Deployment/web a.yaml:12"],
        ),
        upgrade(
            "no-upgrade",
            settings("a", ""),
            format!("{}{{{{ if .Release.IsUpgrade }}}}{{{{ fail \"no\" }}}}{{{{ end }}}}", settings("a", "")),
            &["blocked ConfigMap/a a.yaml:5"],
        ),
        upgrade(
            "claim-deleted",
            claim("uploads"),
            claim("files"),
            &["data-loss PersistentVolumeClaim/uploads a.yaml:3"],
        ),
        upgrade(
            "claim-kept",
            claim("uploads, annotations: {helm.sh/resource-policy: keep}"),
            claim("files"),
            &[],
        ),
        upgrade(
            "set-renamed",
            database("db", "1Gi"),
            database("store", "1Gi"),
            &["data-loss StatefulSet/db a.yaml:3"],
        ),
        upgrade("made-once", once.clone(), once, &["data-loss Secret/key a.yaml:1"]),
        case(
            "crds-not-upgraded",
            vec![rest(), ("crds/w.yaml", colour.clone())],
            vec![rest(), ("crds/w.yaml", shade.clone()), ("crds/g.yaml", definition("Gadget", ""))],
            &[
                "unapplied CustomResourceDefinition/gadgets g.yaml:4",
                "unapplied CustomResourceDefinition/widgets w.yaml:4",
            ],
        ),
        case(
            "new-kind",
            vec![rest()],
            vec![(A, widget("colour: red")), ("crds/w.yaml", colour.clone())],
            &["blocked Widget/one a.yaml:1", "unapplied CustomResourceDefinition/widgets w.yaml:4"],
        ),
        case(
            "crd-to-template",
            vec![rest(), ("crds/w.yaml", colour.clone())],
            vec![(A, colour.clone())],
            &["blocked CustomResourceDefinition/widgets a.yaml:3"],
        ),
        case(
            "crd-from-template",
            vec![(A, colour.clone())],
            vec![rest(), ("crds/w.yaml", colour.clone())],
            &["data-loss CustomResourceDefinition/widgets a.yaml:3"],
        ),
        case(
            "defined-before",
            vec![(B, colour.clone())],
            vec![(B, colour.clone()), (A, widget("colour: red"))],
            &[],
        ),
    ];
    let mut stale = case(
        "stale-schema",
        vec![(A, widget("colour: red")), ("crds/w.yaml", colour)],
        vec![(A, widget("shade: red")), ("crds/w.yaml", shade)],
        &["blocked Widget/one a.yaml:4", "unapplied CustomResourceDefinition/widgets w.yaml:4"],
    );
    // Under Helm 3 the server drops the new field, where under Helm 4 it refuses it.
    stale.findings[0].remove(0);
    stale.findings[0].push("unapplied Widget/one a.yaml:4");
    let left = settings(&hook(both, stays), "");
    let mut left = upgrade("hook-left", left.clone(), left, &["blocked ConfigMap/relay a.yaml:3"]);
    left.findings[1].clear();
    all.extend([stale, left]);
    all
}
