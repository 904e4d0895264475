//! Files as editors save them, and as people paste them.

mod slips;

use crate::run::{Ran, Sandbox};

const TEMPLATE: &str = r#"{apiVersion: v1, kind: Secret, metadata: {name: a}, spec: {{ list .Values .Chart.Description
    (lookup "v1" "Secret" "web" "a") | toJson }} }"#;
const MANIFEST: &str = "apiVersion: v1\nkind: A\nmetadata:\n  name: a\nspec: |\n  é\n  😀\nz: 1\n";

/// A clean file, and the command that reads it as `file.yaml`.
const READERS: [(&str, &[&str]); 4] = [
    ("a:\n  b: |\n    é\n    😀\n  c: 1\n", &["render", "a", "demo", "-f", "file.yaml"]),
    (
        "version: 1\nreleases:\n  - {name: a, chart: ./demo, values: [inline: {a: é😀}]}\n",
        &["render", "--project", "file.yaml"],
    ),
    (
        "version: 1\nkubeVersion: {gitVersion: v1.30.4, major: 1, minor: 30}\napis:\n  v1: {Secret: namespaced}\n\
        objects:\n  - {apiVersion: v1, kind: Secret, metadata: {name: a, namespace: web}, type: é😀}\n",
        &["render", "a", "demo", "--cluster", "file.yaml"],
    ),
    (MANIFEST, &["diff", "clean.yaml", "file.yaml"]),
];

fn run(args: &[&str], file: impl AsRef<[u8]>) -> Ran {
    let sandbox = Sandbox::with_chart(&[("templates/a.yaml", TEMPLATE)]);
    sandbox.write("clean.yaml", MANIFEST);
    sandbox.write("file.yaml", file);
    sandbox.run(args)
}

fn utf16(text: &str, bytes: fn(u16) -> [u8; 2]) -> Vec<u8> {
    text.encode_utf16().flat_map(bytes).collect()
}

#[test]
fn every_ordinary_form_gives_the_clean_files_result() {
    for (clean, args) in READERS {
        let expected = run(args, clean).exits(0);
        assert!(expected.contains('😀') || expected.contains("no findings"), "{expected}");
        let windows = format!("\u{feff}---\n# é\n{clean}").replace('\n', "\r\n");
        for form in [
            clean.trim_end().into(),
            format!("# a comment\n---\n{clean}---\n# another\n").into(),
            utf16(&windows, u16::to_le_bytes),
            utf16(&windows, u16::to_be_bytes),
            utf16(clean, u16::to_le_bytes),
            utf16(clean, u16::to_be_bytes),
            windows.into_bytes(),
        ] {
            assert_eq!(run(args, &form).exits(0), expected, "{form:?}");
        }
    }
}

#[test]
fn what_cannot_be_read_gets_its_cause() {
    for (clean, args) in READERS {
        let utf32: Vec<u8> =
            format!("\u{feff}{clean}").chars().flat_map(|c| u32::from(c).to_le_bytes()).collect();
        for (form, words) in [
            (utf32, "neither UTF-8 nor UTF-16"),
            ([b"# caf\xE9\n", clean.as_bytes()].concat(), "save the file as UTF-8"),
            (format!("```yaml\n{clean}```\n").into(), "line 1 is a Markdown fence"),
            (clean.replace("\n  ", "\n\t").into(), "is indented with a tab"),
            (format!("x:\u{a0}1\n{clean}").into(), "line 1 has a no-break space"),
            ("{\n  // a\n  \"a\": 1,\n  \"b\": 2\n}".into(), "line 2 is a `//` comment"),
        ] {
            let error = run(args, form).fails(if args[0] == "diff" { 2 } else { 1 }, words);
            assert!(error.contains("file.yaml"), "{error}");
        }
    }
}

#[test]
fn no_part_of_a_snapshot_is_passed_over() {
    let (clean, args) = READERS[2];
    run(args, format!("{clean}---\n{MANIFEST}")).fails(1, "the file has several");
}

#[test]
fn a_saved_error_message_is_no_manifest() {
    run(&["diff", "file.yaml", "file.yaml"], "Error: release not found\n").fails(2, "no manifest");
}
