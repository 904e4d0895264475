//! Renders every `.case` file of this folder in both dialects, and checks it against real Helm's answer.
//!
//! A case is a comment followed by sections, each under a line `-- NAME --`:
//!
//! | Section | Holds |
//! |---|---|
//! | `args` | arguments after `template rel .`, one a line |
//! | a path | a file of the chart; Chart.yaml defaults to `demo` 0.1.0 |
//! | `helm prints` | standard output |
//! | `helm fails` | lines that our error must contain |
//!
//! Where the two differ, `helm 3 …` and `helm 4 …` stand for `helm …`. In a section marked `(escaped)`,
//! `\xNN` is a byte, and a backslash before the end of a line removes that line break.
//!
//! `scripts/record-cases` writes the answers. `cargo test --test cases -- WORD` picks cases by path.

use std::path::{Path, PathBuf};
use std::process::{Command, ExitCode, Stdio};

use rayon::prelude::*;

const DEFAULT_CHART: &str = "apiVersion: v2\nname: demo\nversion: 0.1.0\n";

fn main() -> ExitCode {
    let root = Path::new(env!("CARGO_MANIFEST_DIR")).join("tests/cases");
    let words: Vec<String> = std::env::args().skip(1).filter(|word| !word.starts_with('-')).collect();
    let mut cases = cases_under(&root);
    assert!(!cases.is_empty(), "no case under {}", root.display());
    cases.retain(|path| {
        let name = path.strip_prefix(&root).unwrap().to_string_lossy();
        words.is_empty() || words.iter().any(|word| name.contains(word))
    });
    let failures: Vec<String> = cases
        .par_iter()
        .filter_map(|path| check(path).err().map(|problem| format!("FAIL {}: {problem}", path.display())))
        .collect();
    failures.iter().for_each(|failure| println!("{failure}"));
    println!("cases: {} passed, {} failed", cases.len() - failures.len(), failures.len());
    ExitCode::from(u8::from(!failures.is_empty()))
}

fn cases_under(folder: &Path) -> Vec<PathBuf> {
    let mut entries: Vec<_> = folder.read_dir().unwrap().map(|entry| entry.unwrap().path()).collect();
    entries.sort();
    let nested =
        entries.into_iter().flat_map(|path| if path.is_dir() { cases_under(&path) } else { vec![path] });
    nested.filter(|path| path.extension().is_some_and(|extension| extension == "case")).collect()
}

fn sections(text: &str) -> Vec<(&str, Vec<u8>)> {
    let mut found: Vec<(&str, String)> = Vec::new();
    for line in text.split_inclusive('\n') {
        match (line.strip_prefix("-- ").and_then(|rest| rest.strip_suffix(" --\n")), found.last_mut()) {
            (Some(name), _) => found.push((name, String::new())),
            (None, Some((_, body))) => body.push_str(line),
            (None, None) => {}
        }
    }
    let decoded = found.into_iter().map(|(name, body)| match name.strip_suffix(" (escaped)") {
        Some(name) => (name, unescape(&body)),
        None => (name, body.into_bytes()),
    });
    decoded.collect()
}

fn unescape(body: &str) -> Vec<u8> {
    let mut pieces = body.split('\\');
    let mut bytes = pieces.next().unwrap().as_bytes().to_vec();
    for piece in pieces {
        let rest = piece.strip_prefix('\n').unwrap_or_else(|| {
            bytes.push(u8::from_str_radix(&piece[1..3], 16).unwrap());
            &piece[3..]
        });
        bytes.extend_from_slice(rest.as_bytes());
    }
    bytes
}

fn check(path: &Path) -> Result<(), String> {
    let text = std::fs::read_to_string(path).unwrap();
    let sections = sections(&text);
    let section = |name: &str| sections.iter().find(|section| section.0 == name).map(|section| &section.1);
    let folder = tempfile::tempdir().unwrap();
    std::fs::write(folder.path().join("Chart.yaml"), DEFAULT_CHART).unwrap();
    for (name, body) in sections.iter().filter(|(name, _)| *name != "args" && !name.starts_with("helm ")) {
        let file = folder.path().join(name);
        std::fs::create_dir_all(file.parent().unwrap()).unwrap();
        std::fs::write(file, body).unwrap();
    }
    let args = String::from_utf8(section("args").cloned().unwrap_or_default()).unwrap();
    for major in ["4", "3"] {
        let answer =
            |outcome| section(&format!("helm {outcome}")).or(section(&format!("helm {major} {outcome}")));
        let ours = Command::new(env!("CARGO_BIN_EXE_chartproof"))
            .args(["template", "rel", ".", "--helm", major])
            .args(args.split_terminator('\n'))
            .current_dir(folder.path())
            .env_clear()
            .envs([("TZ", "UTC"), ("KUBECONFIG", "no-kubeconfig")])
            .stdin(Stdio::null())
            .output()
            .unwrap();
        let (code, said) = (ours.status.code(), String::from_utf8_lossy(&ours.stderr));
        let problem = match (answer("prints"), answer("fails")) {
            (Some(_), _) if code != Some(0) => format!("exit {code:?}\n{said}"),
            (Some(expected), _) if *expected == ours.stdout => continue,
            (Some(expected), _) => {
                let (expected, ours) =
                    (String::from_utf8_lossy(expected), String::from_utf8_lossy(&ours.stdout));
                let [expected, ours] = [&expected, &ours].map(|text| text.split_inclusive('\n'));
                let same = expected.clone().zip(ours.clone()).take_while(|(a, b)| a == b).count();
                let [expected, ours] = [expected, ours].map(|lines| Vec::from_iter(lines.skip(same).take(5)));
                format!("from line {} on\nHelm: {expected:?}\nours: {ours:?}", same + 1)
            }
            (_, Some(_)) if code != Some(1) || !ours.stdout.is_empty() || said.is_empty() => {
                format!(
                    "Helm refuses it, and we exit {code:?} after {} bytes of output\n{said}",
                    ours.stdout.len()
                )
            }
            (_, Some(words)) => {
                match String::from_utf8_lossy(words).lines().find(|words| !said.contains(words)) {
                    Some(words) => format!("the error lacks {words:?}\n{said}"),
                    None => continue,
                }
            }
            (None, None) => "no recorded answer; run scripts/record-cases".to_owned(),
        };
        return Err(format!("Helm {major}: {problem}"));
    }
    Ok(())
}
