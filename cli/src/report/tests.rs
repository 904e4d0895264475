//! Each format on a report that has every field, with markup of all sorts in every string.

use chartproof::report::Report;
use chartproof::{Error, ErrorKind};
use pulldown_cmark::{Event, Options, Parser, Tag};
use serde_json::Value;

use super::*;

const MARKUP: &str = "::error::a ##[error]b <script>c</script> | `d` ``` *e* [f](g) @h ]]> %0A \u{1b}[31m\u{9b}\r\n\
    ::error::i\n```\n# j";

fn json(text: &str) -> Value {
    serde_json::from_str(text).unwrap()
}

/// The JSON, with `text` in place of each `~`.
fn every_field(text: &str) -> String {
    let quoted = Value::from(text).to_string();
    include_str!("every-field.json").replace('~', &quoted[1..quoted.len() - 1])
}

/// A check with findings, one that failed, and a clean one.
fn suite(text: &str) -> Suite {
    let mut suite = Suite::new();
    suite.push(format!("shop{text}"), Some("web"), Some("1.34"), Report::from_json(&every_field(text)));
    suite.push("db", None, Some(text), Err(Error::new(ErrorKind::Fetch, format!("no such chart{text}"))));
    let mut shard = Suite::new();
    shard.push(format!("cache{text}"), None, None, Ok(Report::default()));
    suite.join(shard);
    suite
}

fn args(words: &[&str]) -> ReportArgs {
    use clap::{Args, FromArgMatches};
    let command = ReportArgs::augment_args(clap::Command::new("test").no_binary_name(true));
    ReportArgs::from_arg_matches(&command.get_matches_from(words)).unwrap()
}

#[test]
fn json_reads_back_with_nothing_lost() {
    let written = every_field(MARKUP);
    assert_eq!(json(&Report::from_json(&written).unwrap().to_json()), json(&written));
    let written = suite(MARKUP).to_json();
    assert_eq!(Suite::from_json(&written).unwrap().to_json(), written);
}

#[test]
fn json_that_is_no_report_is_refused() {
    let refusal = |text: &str| Report::from_json(text).unwrap_err().to_string();
    assert!(refusal("{\"version\": 2}").contains("its version is 2"));
    assert!(refusal("{\"version\": 1,\n").contains("line 2"));
    assert!(refusal(&every_field("").replace("at-risk", "risky")).contains("\"risky\" is none of"));
    assert!(refusal(&suite("").to_json()).contains("Suite::from_json"));
}

#[test]
fn the_schema_describes_every_field() {
    // The published schema allows more fields, for later releases. This one's must all be named.
    let schema = include_str!("../../../docs/schemas/report.schema.json");
    let closed = schema.replace("\"properties\":", "\"additionalProperties\": false, \"properties\":");
    let validator = jsonschema::validator_for(&json(&closed)).unwrap();
    validator.validate(&json(&suite("").to_json())).unwrap();
    validator.validate(&json(&every_field(""))).unwrap();
    assert!(!validator.is_valid(&json(&every_field("").replace("\"confirmed\"", "\"proved\""))));
}

#[test]
fn a_suite_has_one_list_of_findings_and_says_what_was_not_checked() {
    let report = json(&suite("").to_json());
    let finding = &report["findings"][1];
    assert_eq!([&finding["type"], &finding["release"], &finding["cluster"]], ["missing", "shop", "1.34"]);
    assert_eq!(report["checks"][1]["error"]["message"], "no such chart");
    let suite = suite("");
    let all = &|_| true;
    let formats =
        [markdown::page(&suite), junit::document(&suite, all), github::annotations(&suite, &[], all)];
    for text in formats.into_iter().chain([suite.to_string(), html::page(&suite).unwrap()]) {
        assert!(text.contains("no such chart") && text.contains("web/shop on 1.34"), "{text}");
    }
}

#[test]
fn what_was_not_checked_gives_exit_code_2_whatever_may_fail() {
    let lone = |json: String| Suite::from_json(&json).unwrap();
    assert_eq!(args(&[]).exit_code(&lone(every_field(""))), FOUND);
    assert_eq!(args(&["--fail-on", "extra,unstable"]).exit_code(&lone(every_field(""))), SUCCESS);
    assert_eq!(args(&["--fail-on", "none"]).exit_code(&suite("")), UNCHECKED);
    let unread = lone(every_field("").replace("at-risk", "unchecked"));
    assert_eq!(args(&["--fail-on", "none"]).exit_code(&unread), UNCHECKED);
}

#[test]
fn no_format_drives_a_terminal_or_a_ci_runner() {
    let (suite, all) = (suite(MARKUP), &|_| true);
    let annotations = github::annotations(&suite, &[], all);
    let commands = |text: &str| text.lines().filter(|line| line.trim_start().starts_with("::")).count();
    assert_eq!(commands(&annotations), suite.findings().count() + 1);
    assert!(annotations.lines().filter(|line| line.starts_with("::")).all(|line| !line.contains("]]> %0A")));
    let others =
        [suite.to_json(), markdown::page(&suite), junit::document(&suite, all), html::page(&suite).unwrap()];
    for text in others.iter().chain([&suite.to_string()]) {
        assert_eq!(commands(text), 0, "{text}");
    }
    for text in others.iter().chain([&suite.to_string(), &annotations]) {
        assert!(!text.contains(|c: char| c.is_control() && c != '\n') && !text.contains("##["), "{text}");
    }
}

#[test]
fn markup_adds_no_element_to_markdown() {
    let structure = |text: &str| {
        let page = markdown::page(&suite(text));
        let events = Parser::new_ext(&page, Options::ENABLE_TABLES | Options::ENABLE_STRIKETHROUGH);
        let elements = events.filter_map(|event| match event {
            Event::Text(_) | Event::Code(_) | Event::HardBreak | Event::End(_) => None,
            Event::Start(Tag::CodeBlock(_)) => Some("code".to_owned()),
            other => Some(format!("{other:?}")),
        });
        elements.collect::<Vec<_>>()
    };
    let lines = MARKUP.split('\n').count();
    assert_eq!(structure(MARKUP), structure(&vec!["x"; lines].join("\n")));
    for start in ["- a", "+ a", "1. a", "2) a", "===", "> a", "    a", "~~~", "![a](b)", "<!--"] {
        assert_eq!(structure(start), structure("x"), "{start}");
    }
}

#[test]
fn markup_adds_no_element_to_junit_or_html() {
    let xml = junit::document(&suite(MARKUP), &|kind| kind == FindingKind::Missing);
    let document = roxmltree::Document::parse(&xml).unwrap();
    let count = |tag| document.descendants().filter(|node| node.has_tag_name(tag)).count().to_string();
    assert_eq!([count("failure"), count("error"), count("script")], ["1", "1", "0"]);
    for (attribute, tag) in [("tests", "testcase"), ("failures", "failure"), ("errors", "error")] {
        assert_eq!(document.root_element().attribute(attribute), Some(&*count(tag)));
    }
    let failure = document.descendants().find(|node| node.has_tag_name("failure")).unwrap();
    assert!(failure.text().unwrap().contains("<script>c</script> | `d` ``` *e* [f](g) @h ]]>"));

    let page = html::page(&suite(MARKUP)).unwrap();
    assert!(!page.contains("<script") && page.contains("&lt;script&gt;c&lt;/script&gt;"));
}

#[test]
fn findings_with_one_cause_are_told_together_and_a_long_list_of_causes_is_cut() {
    let mut report = Report::from_json(&every_field("")).unwrap();
    let lost = report.findings.swap_remove(1);
    let (mut other_side, mut other_object) = (lost.clone(), lost.clone());
    other_side.side = "template".into();
    other_object.resource.as_mut().unwrap().name = "admin".into();
    report.findings = vec![lost, other_object, other_side];
    let sections = report.outline().sections;
    assert_eq!((sections.len(), sections[0].entries.len(), sections[0].excerpts.len()), (1, 2, 1));
    assert_eq!(sections[0].entries[0].verdict.as_ref().unwrap(), "release has it; chart and template do not");

    report.findings[0].causes = vec![report.findings[0].causes[0].clone(); 9];
    let section = &report.outline().sections[0];
    assert_eq!((section.excerpts.len(), &*section.remarks[0]), (4, "and 5 more causes, which -o json lists"));
}

#[test]
fn markdown_fits_in_a_comment_and_says_when_it_was_cut() {
    let mut many = Suite::new();
    (0..200).for_each(|number| many.join(suite(&number.to_string())));
    let page = markdown::page(&many);
    assert!(page.len() < 65_536 && page.contains("gives all of it.\n"));
    assert!(page.starts_with("## chartproof · 200 checks could not be done, rendering fails"));
}

/// A Deployment that is blocked and changed, and a claim that is lost and missing.
fn failing_upgrade(lines: usize) -> Suite {
    use serde_json::json;
    let named = |kind| json!({"apiVersion": "v1", "kind": kind, "namespace": "web", "name": "shop"});
    let finding = |kind, object| json!({"type": kind, "side": "new", "resource": named(object), "fix": null});
    let cause = |field| json!({"kind": "field", "fact": field, "file": "shop/a.yaml", "line": 7, "length": 0, "confirmed": true});
    let [mut blocked, mut changed] = ["blocked", "changed"].map(|kind| finding(kind, "Deployment"));
    let [mut lost, missing] = ["data-loss", "missing"].map(|kind| finding(kind, "PersistentVolumeClaim"));
    blocked["causes"] = json!([cause("spec.selector: cannot change"), cause("spec.other: cannot change")]);
    blocked["message"] = "spec.selector: cannot change; spec.other: cannot change".into();
    blocked["advice"] = "delete it first".into();
    changed["changes"] =
        json!([{"path": "spec.script", "expected": "a\nb", "actual": "100%\n".repeat(lines)}]);
    lost["message"] = "the upgrade deletes the claim".into();
    let sides = json!([{"name": "old"}, {"name": "new"}]);
    let report =
        json!({"version": 1, "sides": sides, "notes": [], "findings": [changed, missing, lost, blocked]});
    Suite::from_json(&report.to_string()).unwrap()
}

#[test]
fn an_object_that_is_blocked_or_loses_data_is_one_finding_with_its_change() {
    let suite = failing_upgrade(2);
    for text in [suite.to_string(), markdown::page(&suite), html::page(&suite).unwrap()] {
        assert!(text.contains("the upgrade fails on 1 object, the upgrade loses data in 1 object"), "{text}");
        assert!(text.contains("2 findings: 1 blocked, 1 data-loss") && !text.contains("together"), "{text}");
        let places = ["spec.selector", "delete it first", "spec.script"].map(|it| text.find(it));
        assert!(places[0].is_some() && places.is_sorted(), "{text}");
        // The reason for the loss stands below the verdict, and again with its finding.
        assert!(text.find("deletes the claim") < places[1], "{text}");
        assert!(text.rfind("deletes the claim") > places[2], "{text}");
        assert_eq!(text.matches("spec.other").count(), 1, "{text}");
    }
    // Either of the two types may be the one that fails the run.
    let fails = &|kind| kind == FindingKind::Changed;
    let annotations = github::annotations(&suite, &[], fails);
    let levels: Vec<_> =
        annotations.lines().filter_map(|line| line.strip_prefix("::")?.split(' ').next()).collect();
    assert_eq!(levels, ["warning", "error"]);
    let xml = junit::document(&suite, fails);
    let document = roxmltree::Document::parse(&xml).unwrap();
    let failures = document.descendants().filter(|node| node.has_tag_name("failure"));
    assert_eq!(Vec::from_iter(failures.map(|node| node.attribute("type"))), [Some("blocked")]);
    let mut timed = document.descendants().filter(|node| node.tag_name().name().starts_with("test"));
    assert!(timed.all(|node| node.has_attribute("time")));
}

#[test]
fn an_annotation_has_its_cause_and_its_way_through_before_it_is_cut() {
    let annotations = github::annotations(&failing_upgrade(5000), &[], &|_| true);
    let line = annotations.lines().find(|line| line.contains("title=blocked")).unwrap();
    let message = line[2..].split_once("::").unwrap().1;
    assert!(message.chars().count() <= 4096 && message.ends_with('…'), "{message}");
    let places = ["shop/a.yaml:7", "delete it first", "spec.script"].map(|part| message.find(part));
    assert!(places[0].is_some() && places.is_sorted(), "{message}");
}
