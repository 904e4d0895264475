//! The HTML report as headless Chromium parses it and lays it out.

use std::os::unix::fs::MetadataExt;

use serde_json::{Value, json};

use crate::programs;
use crate::run::{Ran, Sandbox, testchart};

/// The report has no script and allows none, so a page around it does the asking.
const FRAME: &str = r#"<!doctype html><pre id="answer"></pre>
<script>
function ask(window, document) {
  const all = selector => [...document.querySelectorAll(selector)];
  const texts = selector => all(selector).map(element => element.textContent);
  QUESTION
}
function loaded(frame) {
  const found = ask(frame.contentWindow, frame.contentDocument);
  const bytes = new TextEncoder().encode(JSON.stringify(found));
  answer.textContent = "answer:" + [...bytes].join(",") + ":";
}
</script>
<iframe src="report.html" width="WIDTH" height="600" onload="loaded(this)"></iframe>"#;

/// What the body of a JavaScript function returns on `page`, shown `width` pixels wide.
fn ask(page: &str, width: u32, question: &str) -> Value {
    let sandbox = Sandbox::new();
    sandbox.write("report.html", page);
    sandbox.write("frame.html", FRAME.replace("QUESTION", question).replace("WIDTH", &width.to_string()));
    let flags = "--headless --disable-gpu --disable-quic --no-first-run --disable-background-networking \
        --disable-component-update --disable-sync --allow-file-access-from-files --dump-dom";
    let chromium = programs::find("CHROMIUM", &["chromium", "chromium-browser", "google-chrome"]);
    let mut command = programs::command(chromium, &sandbox, &flags.split(' ').collect::<Vec<_>>());
    // Chromium does not start as root with its sandbox on.
    if sandbox.path().metadata().unwrap().uid() == 0 {
        command.arg("--no-sandbox");
    }
    let folder = sandbox.path().display();
    command.args([format!("--user-data-dir={folder}/profile"), format!("file://{folder}/frame.html")]);
    let dom = Ran::of(&mut command, b"").exits(0);
    let answer = dom.split_once(">answer:").and_then(|(_, rest)| rest.split(':').next()).expect(&dom);
    serde_json::from_slice(&answer.split(',').map(|byte| byte.parse().unwrap()).collect::<Vec<u8>>()).unwrap()
}

#[test]
fn the_grid_leads_to_the_template_line() {
    let (chart, checkout) = (testchart("lost-ingress"), testchart("lost-ingress-checkout"));
    let args = ["compare", "shop", &chart, "-n", "web", "--as", "chart", "--path", &checkout, "-o", "html"];
    let question = r#"
        document.querySelector(".grid a").click();
        return {
          head: texts(".grid thead th"),
          rows: all(".grid tbody tr").map(row => [...row.cells].map(it => it.dataset.state ?? it.textContent)),
          target: [":target .title", ":target figcaption", ":target mark", ":target .fix code"].flatMap(texts),
          isStyled: window.getComputedStyle(all("article")[0]).borderLeftWidth == "4px",
          otherFiles: all("[src], link, script").length + window.performance.getEntriesByType("resource").length,
        };"#;
    let seen = ask(&Sandbox::new().run(&args).exits(1), 1200, question);
    assert_eq!(seen["head"], json!(["Kind", "Name", "release", "chart", "path:chart"]));
    let rows = json!([
        ["Ingress", "web/shop", "present", "missing", "present"],
        ["Deployment", "web/shop", "present", "present", "present"],
        ["Service", "web/shop", "present", "present", "present"],
    ]);
    assert_eq!(seen["rows"], rows);
    let target: Vec<String> = serde_json::from_value(seen["target"].clone()).unwrap();
    assert_eq!(target[..2], ["Ingress web/shop", "shop/templates/ingress.yaml:4"]);
    assert!(target[2].contains("APIVersions.Has") && target[3].starts_with("apiVersions: ["), "{target:?}");
    assert_eq!([&seen["isStyled"], &seen["otherFiles"]], [&json!(true), &json!(0)]);
}

/// The page on two manifests of one ConfigMap.
fn diff(name: &str, old: &str, new: &str) -> String {
    let sandbox = Sandbox::new();
    for (file, text) in [("old.json", old), ("new.json", new)] {
        let object = json!({"apiVersion": "v1", "kind": "ConfigMap", "metadata": {"name": name}, "data": {name: text}});
        sandbox.write(file, object.to_string());
    }
    sandbox.run(&["diff", "old.json", "new.json", "-o", "html"]).exits(1)
}

#[test]
fn a_diff_stands_side_by_side_even_on_a_phone() {
    let long = "x".repeat(400);
    let page = diff("settings", &format!("{long}\nport = 80\n"), &format!("{long}\nport = 8080\n"));
    let question = r#"
        const [old, now] = all(".removed, .added").map(cell => cell.getBoundingClientRect());
        return {
          cells: texts(".removed, .added"),
          marked: texts(".diff mark"),
          isBeside: old.top == now.top && old.right <= now.left + 1 && old.width > 100,
          overflows: document.documentElement.scrollWidth > window.innerWidth,
        };"#;
    let expected = json!({"cells": ["port = 80", "port = 8080"], "marked": ["80", "8080"], "isBeside": true, "overflows": false});
    assert_eq!(ask(&page, 390, question), expected);
}

#[test]
fn markup_in_a_name_or_a_value_stays_text() {
    let markup = "</title></td></style><script>alert(1)</script><img src=x onerror=alert(2)>'><!-- &amp; `|`";
    let question = r#"return {made: all("script, img, [onerror]").length, texts: texts(".title, .added, .grid tbody th")};"#;
    let seen = ask(&diff(markup, "plain", markup), 1200, question);
    assert_eq!(seen["made"], 0);
    let texts = seen["texts"].as_array().unwrap();
    assert!(
        texts.len() == 3 && texts.iter().all(|text| text.as_str().unwrap().contains(markup)),
        "{texts:?}"
    );
}

#[test]
fn the_coverage_page_colours_each_line_and_keeps_markup_as_text() {
    let markup = "# </td><script>alert(1)</script><img src=x onerror=alert(2)>";
    let template = format!("a: {}\n{{{{ if .Values.on }}}}\n{markup}\n{{{{ end }}}}\n", "x".repeat(400));
    let suite = "tests: [asserts: [exists: {path: a}]]";
    let sandbox = Sandbox::with_chart(&[("templates/<b>.yaml", &template), ("tests/a_test.yaml", suite)]);
    sandbox.run(&["unittest", "--coverage=page.html", "demo"]).exits(0);
    let question = r#"
        document.querySelector(".files a").click();
        const rows = all(":target .source tr");
        return {
          title: texts("h1"),
          files: texts(".files a"),
          states: rows.map(row => row.className),
          colours: new Set(rows.map(row => window.getComputedStyle(row).backgroundColor)).size,
          missed: texts(".missed .text"),
          notes: texts(".note"),
          made: all("script, img, [src], link").length,
          overflows: document.documentElement.scrollWidth > window.innerWidth,
        };"#;
    let expected = json!({
        "title": ["66.6% of lines and 50.0% of branches ran"],
        "files": ["demo/templates/<b>.yaml"],
        "states": ["ran", "partly", "missed", "idle"],
        "colours": 4,
        "missed": [markup],
        "notes": ["never true"],
        "made": 0,
        "overflows": false,
    });
    assert_eq!(ask(&sandbox.read("page.html"), 390, question), expected);
}
