//! Input that would never end or fill the memory gets an error, under the default limits.

use serde_json::{Value, json};

use crate::chart_server::{ChartServer, Reply, chart, gzip, packaged};
use crate::run::Sandbox;

const RENDER: &[&str] = &["render", "rel", "demo"];
const CYCLES: &str = r#"{{ $a := dict }}{{ $_ := set $a "k" $a }}{{ $b := dict }}{{ $_ := set $b "k" $b }}"#;

fn named(limit: &str) -> String {
    format!("--limit {limit}=N")
}

fn brackets() -> String {
    "[".repeat(100_000) + &"]".repeat(100_000)
}

/// Nine lines that stand for a billion strings.
fn alias_bomb() -> String {
    let level = |n: usize| format!("l{n}: &l{n} [{}]\n", vec![format!("*l{}", n - 1); 10].join(", "));
    "l0: &l0 lol\n".to_owned() + &(1..10).map(level).collect::<String>()
}

/// Templates, each with the words of its error.
fn endless_templates() -> Vec<(String, String)> {
    let plain = [
        (r#"{{ define "x" }}{{ include "x" . }}{{ end }}{{ include "x" . }}"#, "more than 1001 deep".into()),
        (r#"{{ define "x" }}{{ template "x" . }}{{ end }}{{ template "x" . }}"#, named("depth")),
        (r#"{{ tpl "{{ tpl .t . }}" (dict "t" "{{ tpl .t . }}") }}"#, named("depth")),
        ("{{ until 2000000000 }}", named("list-items")),
        (r#"{{ repeat 2000000000 "abc" }}"#, named("string-bytes")),
        (r#"{{ fromYaml (print "a: " (repeat 100000 "[")) }}"#, named("nesting")),
        (r#"{{ fromJson (print "{\"a\":" (repeat 100000 "[")) }}"#, named("nesting")),
    ];
    let cyclic =
        ["toYaml $a", "toJson $a", "deepCopy $a", "merge $a $b", "mergeOverwrite $a $b", "toToml $a"]
            .map(|call| (format!("{CYCLES}{{{{ $_ := {call} }}}}"), named("nesting")));
    let large = [
        (format!("{{{{ {}1{} }}}}", "(".repeat(100_000), ")".repeat(100_000)), named("nesting")),
        (format!("a: {}", brackets()), named("nesting")),
        (alias_bomb(), named("alias-bytes")),
    ];
    plain
        .map(|(template, words)| (template.to_owned(), words))
        .into_iter()
        .chain(cyclic)
        .chain(large)
        .collect()
}

#[test]
fn a_template_without_end_meets_a_limit() {
    for (template, words) in endless_templates() {
        let sandbox = Sandbox::with_chart(&[("templates/a.yaml", &template)]);
        let error = sandbox.run_capped(RENDER).fails(1, &words);
        assert!(error.contains("demo/templates/a.yaml") && error.len() < 20_000, "{error}");
    }
}

#[test]
fn compare_meets_the_same_limits() {
    for (template, words) in endless_templates() {
        let ran = Sandbox::with_chart(&[("templates/a.yaml", &template)]).run_capped(&["compare", "demo"]);
        assert!(ran.code == 2 && ran.err.contains(&words), "{words}: {ran:?}");
    }
}

#[test]
fn serve_meets_the_same_limits_and_goes_on() {
    let (sandbox, mut cases) = (Sandbox::new(), endless_templates());
    cases.push(("a: 1".into(), String::new()));
    let mut requests = String::new();
    for (id, (template, _)) in cases.iter().enumerate() {
        sandbox.write(&format!("{id}/Chart.yaml"), "apiVersion: v2\nname: demo\nversion: 0.1.0\n");
        sandbox.write(&format!("{id}/templates/a.yaml"), template);
        let params = json!({"name": "rel", "chart": format!("./{id}")});
        requests += &format!("{}\n", json!({"id": id, "method": "render", "params": params}));
    }
    let answers = sandbox.run_capped_on(&["serve", "--jobs", "2"], &requests).exits(0);
    assert_eq!(answers.lines().count(), cases.len());
    for answer in answers.lines().map(|line| serde_json::from_str::<Value>(line).unwrap()) {
        let words = &cases[answer["id"].as_u64().unwrap() as usize].1;
        assert_eq!(answer["result"].is_object(), words.is_empty(), "{answer}");
        assert!(answer["error"].to_string().contains(words), "{answer}");
    }
}

#[test]
fn a_render_that_keeps_allocating_is_stopped() {
    let template = r#"{{ range 100000 }}{{ $_ := repeat 900000 "a" }}{{ end }}"#;
    // An unoptimised build takes too long to fill the default gigabyte.
    Sandbox::with_chart(&[("templates/a.yaml", template)])
        .run_capped(&[RENDER, &["--limit", "render-bytes=10000000"]].concat())
        .fails(1, &named("render-bytes"));
}

#[test]
fn a_loop_without_end_meets_the_steps_or_the_seconds() {
    let sandbox = Sandbox::with_chart(&[("templates/a.yaml", "{{ range 9000000000000 }}{{ end }}")]);
    // An unoptimised build takes too long over the default number of steps.
    for (limit, amount) in [("steps", 1_000_000), ("seconds", 1)] {
        sandbox
            .run_capped(&[RENDER, &["--limit", &format!("{limit}={amount}")]].concat())
            .fails(1, &named(limit));
    }
}

#[test]
fn brackets_and_alias_bombs_are_refused_in_every_kind_of_file() {
    for (text, limit) in [(format!("{{\"a\": {}}}", brackets()), "nesting"), (alias_bomb(), "alias-bytes")] {
        for name in ["values.yaml", "Chart.yaml"] {
            Sandbox::with_chart(&[(name, &text)]).run_capped(RENDER).fails(1, &named(limit));
        }
        let (sandbox, server) = (Sandbox::with_chart(&[]), ChartServer::start());
        sandbox.write("bad.yaml", &text);
        server.put("/index.yaml", Reply::ok(text));
        for (args, code) in [
            (&["render", "rel", "demo", "-f", "bad.yaml"][..], 1),
            (&["render", "rel", "demo", "--cluster", "bad.yaml"], 1),
            (&["render", "rel", "demo", "--cluster", "1.34", "--with-crds", "bad.yaml"], 1),
            (&["render", "--project", "bad.yaml"], 1),
            (&["render", "rel", "shop", "--repo", &server.url], 1),
            (&["diff", "bad.yaml", "bad.yaml"], 2),
        ] {
            sandbox.run_capped(args).fails(code, &named(limit));
        }
    }
    Sandbox::with_chart(&[("values.schema.json", &brackets())])
        .run_capped(RENDER)
        .fails(1, &named("nesting"));
}

#[test]
fn a_raised_limit_reaches_printed_documents_and_manifests() {
    let deep = format!(
        "{{apiVersion: v1, kind: A, metadata: {{name: a}}, b: {}}}",
        "[".repeat(1100) + &"]".repeat(1100)
    );
    let sandbox = Sandbox::with_chart(&[("templates/a.yaml", &deep)]);
    for (args, code) in [(RENDER, 1), (&["diff", "demo/templates/a.yaml", "demo/templates/a.yaml"], 2)] {
        sandbox.run_capped(args).fails(code, &named("nesting"));
        sandbox.run_capped(&[args, &["--limit", "nesting=1200"]].concat()).exits(0);
    }
}

#[test]
fn a_file_or_a_reply_past_the_input_limit_is_refused() {
    let (sandbox, server) = (Sandbox::with_chart(&[]), ChartServer::start());
    std::fs::File::create(sandbox.path().join("huge.yaml")).unwrap().set_len(3 << 30).unwrap();
    for flag in ["-f", "--cluster", "--set-file"] {
        for file in ["huge.yaml", "/dev/zero"] {
            let value = if flag == "--set-file" { &format!("a={file}") } else { file };
            sandbox.run_capped(&[RENDER, &[flag, value]].concat()).fails(1, &named("input-bytes"));
        }
    }
    std::fs::rename(sandbox.path().join("huge.yaml"), sandbox.path().join("demo/huge.yaml")).unwrap();
    sandbox.run_capped(RENDER).fails(1, &named("chart-bytes"));

    let (long, oci) = (vec![b' '; 5000], format!("oci://{}/shop", server.host));
    server.put("/index.yaml", Reply::ok(long.clone()));
    server.put("/packed/index.yaml", Reply::ok(gzip(&long)));
    server.put("/v2/shop/manifests/1.0.0", Reply::ok(long.clone()));
    server.put("/v2/shop/tags/list", Reply::ok(long));
    for source in [
        &["shop", "--repo", &server.url][..],
        &["shop", "--repo", &format!("{}/packed", server.url)],
        &[&oci, "--plain-http", "--version", "1.0.0"],
        &[&oci, "--plain-http"],
    ] {
        let args = [&["render", "--limit", "input-bytes=4000", "rel"], source].concat();
        sandbox.run_capped(&args).fails(1, &named("input-bytes"));
    }
}

#[test]
fn archives_within_archives_count_together() {
    // Each level holds the one below ten times, so the zeros at the bottom stand for 10 GB.
    let mut archive = Vec::new();
    for level in 0..5 {
        let sandbox = Sandbox::with_chart(&[]);
        match level {
            0 => sandbox.write("demo/zeros", vec![0; 1 << 20]),
            _ => (0..10).for_each(|copy| sandbox.write(&format!("demo/charts/{copy}.tgz"), &archive)),
        }
        archive = packaged(sandbox.path().join("demo").to_str().unwrap(), "demo");
    }
    let sandbox = Sandbox::new();
    sandbox.write("bomb.tgz", archive);
    sandbox.run_capped(&["render", "rel", "bomb.tgz"]).fails(1, &named("chart-bytes"));
    sandbox.run_capped(&["compare", "bomb.tgz"]).fails(2, &named("chart-bytes"));
}

#[test]
fn a_cut_archive_is_refused_at_any_depth() {
    let (sandbox, whole) = (Sandbox::with_chart(&[]), chart("shop", "1.0.0", ""));
    sandbox.write("demo/charts/shop.tgz", &whole[..whole.len() / 2]);
    for chart in ["demo", "demo/charts/shop.tgz"] {
        assert!(sandbox.run_capped(&["render", "rel", chart]).fails(1, "cut short").contains("shop.tgz"));
    }
}

#[test]
fn a_loop_of_links_is_refused() {
    for (target, words) in [("..", "form a loop"), ("link", "cannot follow the symbolic link")] {
        let sandbox = Sandbox::with_chart(&[("templates/a.yaml", "a: 1")]);
        std::os::unix::fs::symlink(target, sandbox.path().join("demo/templates/link")).unwrap();
        sandbox.run_capped(RENDER).fails(1, words);
    }
}
