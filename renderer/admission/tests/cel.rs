//! Compares our CEL with that of kube-apiserver 1.34, on the model-written rules in `cel/`.
//!
//! ```text
//! self [SCHEMA, VALUE]   in JSON: what the next rules are about
//! VERDICT RULE           `true`, `false`, or `fails` for a rule that ends in an error
//! ```
//!
//! `./record` writes the verdicts, so a new rule can start with any other word.

use std::fs;
use std::path::Path;

use chartproof_admission::{Apply, Server};
use chartproof_gocompat::{Data, json, yaml};

fn read(text: &str) -> Data {
    yaml::read_with(text.as_bytes(), &yaml::Options::integers()).expect(text)
}

fn verdict(subject: &[Data], rule: &str) -> String {
    let mut schema = subject[0].as_map().unwrap().clone();
    schema.insert("x-kubernetes-validations", read(&format!("[{{rule: {}}}]", json::write(&rule.into()))));
    let mut server = Server::new(34);
    server.define(&read(&format!(
        "{{metadata: {{name: as.example.com}}, spec: {{group: example.com, names: {{kind: A}}, versions: [{{name: v1,
          served: true, schema: {{openAPIV3Schema: {{type: object, properties: {{spec: {}}}}}}}}}]}}}}",
        json::write(&schema.into())
    )));
    let value = json::write(&subject[1]);
    let object =
        read(&format!("{{apiVersion: example.com/v1, kind: A, metadata: {{name: a}}, spec: {value}}}"));
    let verdict = server.create(&object, Apply::Lenient);
    match verdict.refusals.first() {
        None => verdict.unchecked.map_or("true".into(), |it| it.message),
        Some(refusal) if refusal.message.starts_with("this breaks") => "false".into(),
        Some(refusal) if refusal.message.contains("fails on this") => "fails".into(),
        Some(refusal) => refusal.message.clone(),
    }
}

#[test]
fn every_rule_gets_the_real_server_s_verdict() {
    let mut wrong = Vec::new();
    let mut asked = 0;
    for file in fs::read_dir(Path::new(env!("CARGO_MANIFEST_DIR")).join("tests/cel")).unwrap() {
        let mut subject = Data::Null;
        for line in fs::read_to_string(file.unwrap().path()).unwrap().lines() {
            match line.split_once(' ') {
                None | Some(("#", _)) => {}
                Some(("self", written)) => subject = read(written),
                Some((expected, rule)) => {
                    asked += 1;
                    let ours = verdict(subject.as_list().unwrap(), rule);
                    if ours != expected {
                        wrong.push(format!("{line}\n    we say: {ours}"));
                    }
                }
            }
        }
    }
    assert!(asked > 500, "only {asked} rules were run");
    assert!(wrong.is_empty(), "{} of {asked} differ:\n{}", wrong.len(), wrong.join("\n"));
}
