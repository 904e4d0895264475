use serde_json::json;

use super::repository::*;

const FROM: &str = "from: [{argocd: apps}]";

fn local(name: &str, path: &str, more: &str) -> String {
    application(name, &format!("source: {{repoURL: '{REMOTE}.git', path: {path}, {more}}}"))
}

fn set(settings: &str, name: &str, value: &str) -> String {
    format!(
        "apiVersion: argoproj.io/v1alpha1\nkind: ApplicationSet\nmetadata: {{name: set}}\nspec:\n  {settings}\n  template:\n    \
         metadata: {{name: '{name}'}}\n    spec:\n      destination: {{namespace: web}}\n      \
         source: {{repoURL: '{REMOTE}', path: probe, helm: {{valuesObject: {{v: '{value}'}}}}}}\n"
    )
}

#[test]
fn values_are_merged_in_argo_cds_order() {
    let sandbox = repository(FROM);
    sandbox.write("probe/one.yaml", "{a: one, b: one, c: one, d: one}");
    sandbox.write("shared/1.yaml", "{b: first, e: first}");
    sandbox.write("shared/2.yaml", "{b: second}");
    sandbox.write("probe/note.txt", "a,b");
    let helm = "helm: {releaseName: other, namespace: db, ignoreMissingValueFiles: true,
      valueFiles: [one.yaml, absent.yaml, '/shared/*.yaml'], values: 'lost: 1', valuesObject: {c: object, d: object},
      parameters: [{name: s, value: '1', forceString: true}, {name: d, value: 'x,y'}, {name: list, value: '{1,2}'},
        {name: env, value: '$ARGOCD_APP_NAME$NONE$$'}],
      fileParameters: [{name: file, path: note.txt}]}";
    sandbox.write("apps/a.yaml", local("shop", "probe", helm));
    let values = json!({"a": "one", "b": "second", "c": "object", "d": "x,y", "e": "first", "s": "1", "list": [1, 2], "env": "shop$", "file": "a,b"});
    assert_eq!(seen(&sandbox), json!([["db", "other", "1.0.0", values]]));

    sandbox.write("probe/.argocd-source-shop.yaml", "helm: {parameters: [{name: a, value: patched}]}");
    assert_eq!(seen(&sandbox)[0][3]["a"], "patched");
}

#[test]
fn a_published_chart_takes_values_from_another_source() {
    let sandbox = repository(&format!("{FROM}\nmirrors: {{registry.example.com/charts: .}}"));
    sandbox.write("probe/small.yaml", "a: 1");
    sandbox.write("values/shop.yaml", "b: 2");
    let sources = format!(
        "sources:\n    - {{repoURL: registry.example.com/charts, chart: probe, targetRevision: 1.*, helm: {{valueFiles: [small.yaml, $own/values/shop.yaml]}}}}\n    \
         - {{repoURL: '{REMOTE}', ref: own}}"
    );
    sandbox.write("apps/a.yaml", application("shop", &sources));
    assert_eq!(seen(&sandbox), json!([["web", "shop", "1.0.0", {"a": 1, "b": 2}]]));
}

#[test]
fn applications_are_followed_through_folders_and_charts_and_not_in_circles() {
    let sandbox = repository(FROM);
    sandbox.write(
        "apps/a.yaml",
        local("self", "apps", "") + &local("folder", "more", "directory: {recurse: true, exclude: 'old/*'}"),
    );
    sandbox.write("more/old/a.yaml", local("old", "probe", ""));
    sandbox.write("more/new/a.yaml", local("printer", "printer", "helm: {values: 'child: shop'}"));
    sandbox.write("printer/Chart.yaml", "{apiVersion: v2, name: printer, version: 1.0.0}");
    sandbox.write("printer/templates/a.yaml", local("{{ .Values.child }}", "probe", ""));
    assert_eq!(seen(&sandbox), json!([["web", "shop", "1.0.0", {}]]));

    commit(&sandbox);
    edit(&sandbox, "printer/templates/a.yaml", ".Values.child", "fail \"no\"");
    assert_eq!(
        findings(&sandbox.run(&["diff", "--base", "main", "-o", "json"]).exits(2)),
        json!([["printer", "error"]])
    );
}

#[test]
fn each_generator_gives_its_applications() {
    let git = |kind: &str| format!("{{git: {{repoURL: '{REMOTE}', {kind}}}}}");
    let (folders, files) = (
        git("directories: [{path: 'envs/*'}, {path: envs/old, exclude: true}]"),
        git("files: [{path: 'envs/**/about.yaml'}]"),
    );
    let list = "{list: {elements: [{app: a, tier: x}, {app: b, tier: x}]}}";
    let nested = git("files: [{path: 'envs/{{ .env }}/about.yaml'}]");
    let go = "goTemplate: true\n  generators";
    for (settings, name, value, expected) in [
        (
            format!("generators: [{list}]"),
            "{{app}}",
            "{{ tier }}{{other}}",
            json!([["a", "x{{other}}"], ["b", "x{{other}}"]]),
        ),
        (
            format!("generators: [{folders}]"),
            "{{path.basenameNormalized}}",
            "{{path[0]}} {{path}}",
            json!([["eu-1", "envs envs/EU_1"], ["us", "envs envs/us"]]),
        ),
        (
            format!("generators: [{files}]"),
            "{{path.basename}}",
            "{{size.cpu}} {{path.filename}}",
            json!([["us", "2 about.yaml"]]),
        ),
        (
            format!("{go}: [{{matrix: {{generators: [{{list: {{elements: [{{env: us}}]}}}}, {nested}]}}}}]"),
            "{{ .path.basename | normalize }}",
            "{{ add .size.cpu 1 }} {{ index .path.segments 0 }}",
            json!([["us", "3 envs"]]),
        ),
        (
            format!(
                "{go}: [{{merge: {{mergeKeys: [app], generators: [{list}, {{list: {{elements: [{{app: b, tier: z}}, {{app: c}}]}}}}]}}}}]"
            ),
            "{{ .app }}",
            "{{ .tier }}",
            json!([["a", "x"], ["b", "z"]]),
        ),
        (
            format!(
                "templatePatch: 'metadata: {{name: new-{{{{ .app }}}} }}'\n  {go}: [{}, selector: {{matchLabels: {{app: b}}}}}}]",
                &list[..list.len() - 1]
            ),
            "{{ .app }}",
            "{{ .tier }}",
            json!([["new-b", "x"]]),
        ),
    ] {
        let sandbox = repository(FROM);
        for file in ["envs/EU_1/a", "envs/old/a", "envs/us/about.yaml"] {
            sandbox.write(file, "size: {cpu: 2}");
        }
        sandbox.write("apps/set.yaml", set(&settings, name, value));
        let found: Vec<_> =
            seen(&sandbox).as_array().unwrap().iter().map(|it| json!([it[1], it[3]["v"]])).collect();
        assert_eq!(json!(found), expected, "{settings}");
    }
}

#[test]
fn the_generator_of_clusters_needs_their_secrets() {
    let sandbox = repository(FROM);
    sandbox.write(
        "apps/set.yaml",
        set(
            "generators: [{clusters: {selector: {matchLabels: {tier: live}}}}]",
            "shop-{{name}}",
            "{{metadata.labels.tier}}",
        ),
    );
    assert!(sandbox.run(&["validate"]).exits(2).contains("withObjects"));
    let labels = "{argocd.argoproj.io/secret-type: cluster, tier: live}";
    sandbox.write("clusters.yaml", format!("{{apiVersion: v1, kind: Secret, metadata: {{name: a, labels: {labels}}}, stringData: {{name: eu}}}}"));
    edit(&sandbox, "chartproof.yaml", "apps}", "apps, withObjects: clusters.yaml}");
    assert_eq!(seen(&sandbox), json!([["web", "shop-eu", "1.0.0", {"v": "live"}]]));
}

#[test]
fn what_only_argo_cd_can_resolve_is_never_clean() {
    for (text, words) in [
        (local("odd", "probe", "plugin: {name: own}"), "its plugin own"),
        (local("odd", "probe", "helm: {valueFiles: [absent.yaml]}"), "absent.yaml does not exist"),
        (local("odd", "probe", "helm: {valueFiles: [../../outside.yaml]}"), "leads out of its repository"),
        (local("odd", "probe", "helm: {valueFiles: [/.git/config]}"), "leads out of its repository"),
        (local("odd", "probe", "helm: {valueFiles: one.yaml}"), "must be a list"),
        (local("odd", "probe", "").replace("fleet", "other"), "mirrors"),
        (set("generators: [{pullRequest: {}}]", "a", "b"), "`pullRequest`"),
        ("kind: [".to_owned(), "apps/odd.yaml:"),
    ] {
        let sandbox = repository(FROM);
        sandbox.write("apps/odd.yaml", text);
        sandbox.write("apps/shop.yaml", local("shop", "probe", ""));
        let report = sandbox.run(&["validate"]).exits(2);
        assert!(report.contains(words) && report.contains(" checks, 1 could not"), "{report}");
        let advised = report.split_once("`exclude: ").unwrap().1.split_once('`').unwrap().0;
        edit(&sandbox, "chartproof.yaml", "from:", &format!("exclude: {advised}\nfrom:"));
        sandbox.run(&["validate"]).exits(0);
    }
}

#[cfg(unix)]
#[test]
fn a_link_may_not_lead_out_of_the_repository() {
    let (sandbox, outside) = (repository(FROM), crate::run::Sandbox::new());
    sandbox.write("apps/a.yaml", local("shop", "probe", "helm: {valueFiles: [/linked/values.yaml]}"));
    sandbox.write("inside/values.yaml", "a: 1");
    outside.write("values.yaml", "a: hush");
    let link = sandbox.path().join("linked");
    std::os::unix::fs::symlink("inside", &link).unwrap();
    assert_eq!(seen(&sandbox)[0][3], json!({"a": 1}));
    std::fs::remove_file(&link).unwrap();
    std::os::unix::fs::symlink(outside.path(), &link).unwrap();
    sandbox.run(&["render"]).fails(1, "leads out of its repository");
}

#[test]
fn ignored_differences_are_no_findings_of_compare() {
    let sandbox = repository(FROM);
    sandbox.write(
        "probe/templates/random.yaml",
        "apiVersion: v1\nkind: Secret\nmetadata: {name: s}\nstringData: {a.b: '{{ randAlpha 9 }}'}\n",
    );
    sandbox.write("apps/a.yaml", local("shop", "probe", ""));
    sandbox.run(&["compare"]).exits(1);
    edit(
        &sandbox,
        "apps/a.yaml",
        "  source:",
        "  ignoreDifferences: [{kind: Secret, jsonPointers: [/data/a.b, /stringData/a.b]}]\n  source:",
    );
    sandbox.run(&["compare"]).exits(0);
}

#[test]
fn releases_of_one_name_for_two_clusters_have_a_golden_each() {
    let sandbox = repository(FROM);
    let to = |cluster: &str| {
        local(cluster, "probe", "helm: {releaseName: shop}")
            .replace("{namespace: web}", &format!("{{namespace: web, name: {cluster}}}"))
    };
    sandbox.write("apps/a.yaml", to("eu") + &to("us"));
    let said = sandbox.run(&["test", "--update"]).exits(0);
    assert!(said.contains("golden/eu/web/shop.yaml") && said.contains("golden/us/web/shop.yaml"), "{said}");
}
