//! Runs every `.txt` file of this folder in a scratch git repository, and compares what we say with what is right.
//!
//! A case has `key: value` lines, then files. Those under `-- PATH --` are committed on `main`, and those under
//! `-- then PATH --` are written afterwards. A path that starts with `../` is outside the repository.
//!
//! | Key | Says |
//! |---|---|
//! | `why` | what really happens |
//! | `uses` | the file of `common/` whose files come first |
//! | `needs` | the real programs that it runs, of `helm`, `kustomize` and `helmfile` |
//! | `before`, `edit` | shell commands, run before and after that commit |
//! | `run` | our arguments |
//! | `exit` | the exit codes that are right |
//! | `has`, `lacks` | types of finding; `a\|b` is either |
//! | `says` | a regular expression that the text report matches |
//! | `never` | one that the text report, the JSON and the goldens do not match |
//!
//! `cargo test --test faults -- WORD` picks cases by path. Those with `needs` run instead with `--with-programs`,
//! after `source .ci/programs`. `--show` prints each report. The cases are model-written.

use std::collections::{BTreeMap, BTreeSet};
use std::env;
use std::path::{Path, PathBuf};
use std::process::{Command, ExitCode, Stdio};

use rayon::prelude::*;
use regex::Regex;
use serde_json::Value;

const KEYS: [&str; 11] =
    ["why", "uses", "needs", "before", "edit", "run", "exit", "has", "lacks", "says", "never"];

fn main() -> ExitCode {
    let (flags, words): (Vec<_>, Vec<_>) = env::args().skip(1).partition(|word| word.starts_with('-'));
    let has_flag = |name: &str| flags.iter().any(|flag| flag == name);
    let mut paths = files_under(&root(), "txt");
    paths.retain(|path| !path.starts_with(root().join("common")));
    let mut cases: Vec<Case> = paths.iter().map(|path| Case::read(path)).collect();
    assert!(!cases.is_empty(), "no case under {}", root().display());
    cases.retain(|case| case.keys.contains_key("needs") == has_flag("--with-programs"));
    cases.retain(|case| words.is_empty() || words.iter().any(|word| case.name.contains(word)));

    let failure = |case: &Case| {
        let (faults, said) = case.run();
        if has_flag("--show") {
            println!("== {}\n{said}", case.name);
        }
        (!faults.is_empty()).then(|| format!("FAIL {}: {}\n{said}", case.name, faults.join("; ")))
    };
    let failures: Vec<String> = cases.par_iter().filter_map(failure).collect();
    for failure in &failures {
        println!("{failure}");
    }
    println!("faults: {} passed, {} failed", cases.len() - failures.len(), failures.len());
    ExitCode::from(u8::from(!failures.is_empty()))
}

fn root() -> PathBuf {
    Path::new(env!("CARGO_MANIFEST_DIR")).join("tests/faults")
}

fn files_under(folder: &Path, extension: &str) -> Vec<PathBuf> {
    let mut files = Vec::new();
    for entry in std::fs::read_dir(folder).into_iter().flatten() {
        let path = entry.unwrap().path();
        if path.is_dir() {
            files.extend(files_under(&path, extension));
        } else if path.extension().is_some_and(|it| it == extension) {
            files.push(path);
        }
    }
    files.sort();
    files
}

struct Case {
    name: String,
    keys: BTreeMap<String, String>,
    files: BTreeMap<String, String>,
}

impl Case {
    fn read(path: &Path) -> Case {
        let name = path.strip_prefix(root()).unwrap().with_extension("").display().to_string();
        let mut case = Case { name, keys: BTreeMap::new(), files: BTreeMap::new() };
        let mut current = None;
        for line in std::fs::read_to_string(path).unwrap().split_inclusive('\n') {
            if let Some(file) = line.strip_prefix("-- ").and_then(|rest| rest.strip_suffix(" --\n")) {
                case.files.insert(file.to_owned(), String::new());
                current = Some(file.to_owned());
            } else if let Some(file) = &current {
                case.files.get_mut(file).unwrap().push_str(line);
            } else if let Some((key, value)) = line.trim_end().split_once(": ") {
                // A misspelt or repeated key would be a check that cannot fail.
                assert!(KEYS.contains(&key), "{}: {key} is no key", case.name);
                let earlier = case.keys.insert(key.to_owned(), value.to_owned());
                assert!(earlier.is_none(), "{}: {key} is given twice", case.name);
            } else {
                assert!(line.trim().is_empty(), "{}: {line:?} is no `key: value`", case.name);
            }
        }
        if let Some(used) = case.keys.get("uses") {
            for (file, text) in Case::read(&root().join(format!("common/{used}.txt"))).files {
                case.files.entry(file).or_insert(text);
            }
        }
        case
    }

    fn key(&self, key: &str) -> &str {
        self.keys.get(key).map_or("", String::as_str)
    }

    /// What is wrong, and what the text report says.
    fn run(&self) -> (Vec<String>, String) {
        let scratch = Scratch::new(self.key("needs"));
        self.set_up(&scratch);
        let ran = scratch.shell(&format!("chartproof {}", self.key("run")));
        let said = ran.out + &ran.err;
        let mut json = String::new();
        if ["has", "lacks", "never"].iter().any(|key| self.keys.contains_key(*key)) {
            json = scratch.shell(&format!("chartproof {} -o json", self.key("run"))).out;
        }
        let found = types(&serde_json::from_str(&json).unwrap_or_default());

        let mut faults = Vec::new();
        let exits = self.keys.get("exit").map_or("0 1 2", String::as_str);
        if !exits.split(' ').any(|code| code == ran.code.to_string()) {
            faults.push(format!("exit {}", ran.code));
        }
        for wanted in self.key("has").split_whitespace() {
            if !wanted.split('|').any(|kind| found.contains(kind)) {
                faults.push(format!("no {wanted}"));
            }
        }
        for unwanted in self.key("lacks").split_whitespace().filter(|kind| found.contains(*kind)) {
            faults.push(format!("a false {unwanted}"));
        }
        if !Regex::new(self.key("says")).unwrap().is_match(&said) {
            faults.push(format!("no word of /{}/", self.key("says")));
        }
        if let Some(never) = self.keys.get("never") {
            let goldens = files_under(&scratch.repository().join("golden"), "yaml");
            let goldens: String = goldens.iter().map(|path| std::fs::read_to_string(path).unwrap()).collect();
            if Regex::new(never).unwrap().is_match(&format!("{said}{json}{goldens}")) {
                faults.push(format!("it shows /{never}/"));
            }
        }
        (faults, said)
    }

    fn set_up(&self, scratch: &Scratch) {
        let must = |command: &str| {
            let ran = scratch.shell(command);
            assert_eq!(ran.code, 0, "{}: `{command}` fails:\n{}{}", self.name, ran.out, ran.err);
        };
        for (path, text) in self.files.iter().filter(|(path, _)| !path.starts_with("then ")) {
            scratch.write(path, text);
        }
        must(&format!(
            "git init -qb main; git remote add origin https://git.example.com/me/repo.git\n{}\n\
             git add -A; git -c user.name=a -c user.email=a@example.com commit -qm base --allow-empty",
            self.key("before")
        ));
        for (path, text) in &self.files {
            if let Some(path) = path.strip_prefix("then ") {
                scratch.write(path, text);
            }
        }
        must(self.key("edit"));
    }
}

/// The types of all findings anywhere in a JSON report.
fn types(node: &Value) -> BTreeSet<String> {
    match node {
        Value::Array(items) => items.iter().flat_map(types).collect(),
        Value::Object(fields) => {
            let findings = fields.get("findings").and_then(Value::as_array).into_iter().flatten();
            let own = findings.filter_map(|finding| Some(finding["type"].as_str()?.to_owned()));
            own.chain(fields.values().flat_map(types)).collect()
        }
        _ => BTreeSet::new(),
    }
}

/// A folder that is the home of one case, with its repository in `repo/`.
struct Scratch {
    home: tempfile::TempDir,
    programs: Vec<PathBuf>,
}

struct Ran {
    code: i32,
    out: String,
    err: String,
}

impl Scratch {
    fn new(needs: &str) -> Scratch {
        let program = |name: &str| {
            let variable = if name == "helm" { "HELM_4".to_owned() } else { name.to_uppercase() };
            let path = env::var_os(format!("CHARTPROOF_TEST_{variable}"));
            PathBuf::from(path.unwrap_or_else(|| panic!("a case needs {name}: `source .ci/programs`")))
        };
        let mut programs = vec![PathBuf::from(env!("CARGO_BIN_EXE_chartproof"))];
        programs.extend(needs.split_whitespace().map(program));
        let scratch = Scratch { home: tempfile::tempdir().unwrap(), programs };
        std::fs::create_dir(scratch.repository()).unwrap();
        scratch
    }

    fn repository(&self) -> PathBuf {
        self.home.path().join("repo")
    }

    fn write(&self, path: &str, text: &str) {
        let path = self.repository().join(path);
        std::fs::create_dir_all(path.parent().unwrap()).unwrap();
        std::fs::write(path, text).unwrap();
    }

    /// Runs a command in the repository, with none of the caller's settings.
    fn shell(&self, command: &str) -> Ran {
        let inherited = env::var_os("PATH").unwrap_or_default();
        let folders = self.programs.iter().map(|program| program.parent().unwrap().to_owned());
        let output = Command::new("bash")
            .args(["-ec", command])
            .current_dir(self.repository())
            .env_clear()
            .env("PATH", env::join_paths(folders.chain(env::split_paths(&inherited))).unwrap())
            .env("HOME", self.home.path())
            .env("TZ", "UTC")
            .env("HELMFILE_UPGRADE_NOTICE_DISABLED", "1")
            .stdin(Stdio::null())
            .output()
            .unwrap();
        Ran {
            code: output.status.code().unwrap_or(-1),
            out: String::from_utf8_lossy(&output.stdout).into_owned(),
            err: String::from_utf8_lossy(&output.stderr).into_owned(),
        }
    }
}
