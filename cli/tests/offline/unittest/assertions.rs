//! Each assertion holds where helm-unittest's does, and fails where that does.

use super::check;
use crate::run::{Sandbox, testchart};

const PODS: &str = r#"
apiVersion: v1
kind: Pod
metadata: {name: a, namespace: web}
size: 2
word: yes
none:
secret: aGk=
text: "\nline  \nend"
list: [{name: x, port: 1}, {name: x, port: 2}, z, z]
pair: [1, 2]
map: {a: 1, b: {c: 2}}
---
apiVersion: v1
kind: Service
metadata: {name: b}
"#;

#[test]
fn our_own_suites_pass() {
    let out = Sandbox::new().run(&["unittest", "--strict", &testchart("unit-shop")]).exits(0);
    assert!(out.contains("Tests:     16 passed\n"), "{out}");
}

#[test]
fn not_turns_each_verdict_on_a_document_round() {
    let cases = [
        (true, "equal: {path: word, value: 'yes'}"),
        (false, "equal: {path: word, value: true}"),
        (false, "equal: {path: size, value: '2'}"),
        (true, "equal: {path: none, value: null}"),
        (false, "equal: {path: absent, value: null}"),
        (true, "equal: {Path: secret, value: hi, decodeBase64: true}"),
        (true, r#"equal: {path: text, value: "line\nend"}"#),
        (false, "notEqual: {path: map, value: {b: {c: 2}, a: 1}}"),
        (true, "exists: {path: none}"),
        (false, "isNull: {path: none}"),
        (false, "isNotNull: {path: absent}"),
        (true, "isEmpty: {path: none}"),
        (false, "isNullOrEmpty: {path: absent}"),
        (true, "isNotEmpty: {path: size}"),
        (true, "lessOrEqual: {path: size, value: 2}"),
        (false, "lessOrEqual: {path: word, value: a}"),
        (true, "matchRegex: {path: secret, pattern: ^hi$, decodeBase64: true}"),
        (false, "matchRegex: {path: word, pattern: ^es}"),
        (true, "contains: {path: list, content: z, count: 2}"),
        (false, "contains: {path: list, content: z, count: 1}"),
        (false, "contains: {path: list, content: {name: x}}"),
        (true, "contains: {path: list, content: {name: x}, any: true}"),
        (true, "isSubset: {path: map, content: {a: 1}}"),
        (false, "isSubset: {path: map, content: {b: {}}}"),
        (true, "isType: {path: list, type: '[]interface {}'}"),
        (false, "isType: {path: size, type: float64}"),
        (true, "lengthEqual: {path: list, count: 4}"),
        (false, "lengthEqual: {path: list, count: 3}"),
        (false, "lengthEqual: {paths: [list, pair]}"),
        (false, "isKind: {of: Service}"),
        (false, "isAPIVersion: {of: v2}"),
        (true, "hasDocuments: {count: 2}"),
        (false, "hasDocuments: {count: 2, filterAware: true}"),
        (false, "containsDocument: {kind: Pod, apiVersion: v1, namespace: other}"),
        (false, "equalRaw: {value: other}, template: NOTES.txt"),
        (false, "matchRegexRaw: {pattern: other}, template: NOTES.txt"),
    ];
    let tests = cases.into_iter().flat_map(|(holds, assertion)| {
        [false, true].map(|not| {
            let test = format!("template: a.yaml, documentIndex: 0, asserts: [{{{assertion}, not: {not}}}]");
            (if holds == not { "failure" } else { "passed" }, test)
        })
    });
    let tests: Vec<_> = tests.collect();
    let rows: Vec<_> = tests.iter().map(|(verdict, test)| (*verdict, test.as_str())).collect();
    check(&[("templates/a.yaml", PODS), ("templates/NOTES.txt", "notes")], "", &rows);
}

#[test]
fn what_cannot_be_checked_fails_even_if_negated() {
    let rows = [
        "asserts: [notExists: {path: 'a b'}]",
        "asserts: [notMatchRegex: {path: kind, pattern: '('}]",
        "asserts: [notMatchRegex: {path: size, pattern: x}]",
        "asserts: [notContains: {path: map, content: x}]",
        "asserts: [isNotSubset: {path: list, content: {a: 1}}]",
        "asserts: [notGreaterOrEqual: {path: size, value: x}]",
        "asserts: [greaterOrEqual: {path: size, value: 3}], documentIndex: 0",
        "asserts: [notExists: {path: x}], template: absent.yaml",
        "asserts: [notExists: {path: x}], documentIndex: 2",
        "asserts: [notExists: {path: x}], documentSelector: {path: kind, value: Job}",
    ];
    check(&[("templates/a.yaml", PODS)], "", &rows.map(|test| ("failure", test)));
}

#[test]
fn documents_are_selected_in_each_template() {
    let files = [("templates/a.yaml", PODS), ("templates/empty.yaml", "# nothing\n")];
    #[rustfmt::skip]
    check(&files, "", &[
        ("failure", "asserts: [isAPIVersion: {of: v1}]"),
        ("passed", "templates: [a.yaml], asserts: [isAPIVersion: {of: v1}]"),
        ("failure", "template: a.yaml, asserts: [isKind: {of: Pod}]"),
        ("failure", "template: a.yaml, asserts: [containsDocument: {kind: Pod, apiVersion: v1}]"),
        ("passed", "template: a.yaml, asserts: [containsDocument: {kind: Pod, apiVersion: v1, any: true}]"),
        ("passed", "template: a.yaml, documentIndex: 1, asserts: [{isKind: {of: Service}, documentIndex: 0}]"),
        ("passed", "template: empty.yaml, asserts: [notExists: {path: kind}, hasDocuments: {count: 0}]"),
        ("failure", "documentSelector: {path: size}, asserts: [isKind: {of: Pod}]"),
        ("passed", "documentSelector: {path: size, skipEmptyTemplates: true}, asserts: [isKind: {of: Pod}]"),
        ("skipped", "documentSelector: {path: x, skipEmptyTemplates: true}, asserts: [isKind: {of: Pod}]"),
        ("failure", "template: a.yaml, documentSelector: {path: kind}, asserts: [exists: {path: kind}]"),
        ("passed", "template: a.yaml, documentSelector: {path: kind, matchMany: true}, asserts: [exists: {path: kind}]"),
    ]);
}

#[test]
fn failed_template_sees_helms_words() {
    let template = r#"a: 1
{{ if .Values.stop }}{{ include "stop" . }}{{ end }}
{{ if .Values.deep }}{{ .Values.a.b }}{{ end }}
{{ if .Values.call }}{{ include "absent" . }}{{ end }}
{{ if .Values.loop }}{{ range until 100000000 }}{{ end }}{{ end }}
{{ if .Values.pipe }}{{ .Values.absent | indent 2 }}{{ end }}
{{ if .Values.word }}{{ .Values.word.x }}{{ end }}
{{ if .Values.within }}{{ include "h" . }}{{ end }}
{{ .Values.text }}"#;
    let schema = r#"{"properties": {"size": {"maximum": 1000}, "mode": {"enum": ["a", "b"]},
        "tls": {"required": ["key"], "additionalProperties": false}, "port": {"type": ["string", "null"]},
        "any": {"anyOf": [{"type": "string"}, {"minimum": 5}]}, "one": {"oneOf": [{"minimum": 1}, false, {"maximum": 9}]},
        "all": {"allOf": [{"minLength": 3}, {"pattern": "^a"}]}, "list": {"items": {"type": "string", "const": "a"}}}}"#;
    let files = [
        ("templates/a.yaml", template),
        ("templates/b.yaml", "b: 1"),
        ("templates/_stop.tpl", r#"{{ define "stop" }}{{ fail .Values.stop }}{{ end }}"#),
        ("templates/_h.tpl", r#"{{ define "h" }}{{ .Values.a.b }}{{ end }}"#),
        ("values.schema.json", schema),
    ];
    #[rustfmt::skip]
    check(&files, "", &[
        ("failure", "asserts: [failedTemplate: {}]"),
        ("passed", "set: {stop: 'no (way)'}, asserts: [failedTemplate: {errorMessage: 'no (way)'}]"),
        ("passed", "set: {stop: 'no (way)'}, asserts: [failedTemplate: {errorPattern: 'o (w'}]"),
        ("failure", "set: {stop: 'no (way)'}, asserts: [failedTemplate: {errorMessage: 'no'}]"),
        ("failure", "set: {stop: x}, template: b.yaml, asserts: [failedTemplate: {}]"),
        ("failure", "set: {stop: x}, asserts: [failedTemplate: {}, notExists: {path: x}]"),
        ("error", "set: {stop: x}, asserts: [notFailedTemplate: {}]"),
        ("passed", "set: {deep: true}, asserts: [failedTemplate: {errorMessage: 'nil pointer evaluating interface {}.b'}]"),
        ("passed", "set: {call: true}, asserts: [failedTemplate: {errorPattern: '^error calling include: template: no template .absent. associated'}]"),
        ("passed", "set: {pipe: true}, asserts: [failedTemplate: {errorMessage: invalid value; expected string}]"),
        ("passed", "set: {word: a}, asserts: [failedTemplate: {errorPattern: 'field x in type interface {}'}]"),
        ("passed", r#"set: {within: true}, asserts: [failedTemplate: {errorPattern: 'demo/templates/_h.tpl:1:26: executing "h" at <.Values.a.b>: nil'}]"#),
        ("error", "set: {loop: true}, asserts: [failedTemplate: {}]"),
        ("error", "set: {text: '['}, asserts: [failedTemplate: {}]"),
        ("passed", "release: {name: Upper}, asserts: [failedTemplate: {errorPattern: invalid release name}]"),
        ("passed", r#"set: {size: 2000}, asserts: [failedTemplate: {errorMessage: "values don't meet the specifications of the schema(s) in the following chart(s):\ndemo:\n- at '/size': maximum: got 2,000, want 1,000\n"}]"#),
        ("passed", r#"set: {mode: c}, asserts: [failedTemplate: {errorPattern: "value must be one of 'a', 'b'"}]"#),
        ("passed", r#"set: {any: 1}, asserts: [failedTemplate: {errorPattern: "- at '/any': 'anyOf' failed\n  - at '/any': got number, want string\n  - at '/any': minimum: got 1, want 5\n$"}]"#),
        ("passed", r#"set: {one: 2}, asserts: [failedTemplate: {errorPattern: "'oneOf' failed, subschemas 0, 2 matched"}]"#),
        ("passed", r#"set: {all: b}, asserts: [failedTemplate: {errorPattern: "'allOf' failed\n  - at '/all': minLength: got 1, want 3\n  - at '/all': 'b' does not match pattern"}]"#),
        ("passed", r#"set: {list: [a, 1]}, asserts: [failedTemplate: {errorPattern: "demo:\n- at '/list/1': got number, want string\n$"}]"#),
        ("passed", r#"set: {port: 1}, asserts: [failedTemplate: {errorPattern: "got number, want null or string"}]"#),
        ("passed", r#"set: {tls.x: 1}, asserts: [failedTemplate: {errorPattern: "validation failed\n  - at '/tls': missing property 'key'\n  - at '/tls': additional properties 'x' not allowed"}]"#),
    ]);
}
