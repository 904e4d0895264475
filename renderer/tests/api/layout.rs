//! A module imports only from the rows above its own, as docs/architecture.md lists them.

use std::collections::HashMap;
use std::path::{Path, PathBuf};

use regex::Regex;

const ROWS: [&[&str]; 11] = [
    &["base"],
    &["report"],
    &["schema"],
    &["chart"],
    &["values", "cluster", "source"],
    &["manifest"],
    &["render"],
    &["server"],
    &["analysis"],
    &["checks"],
    &["project"],
];

fn row(module: &str) -> usize {
    ROWS.iter().position(|row| row.contains(&module)).unwrap_or_else(|| panic!("{module} is in no row"))
}

fn source() -> PathBuf {
    Path::new(env!("CARGO_MANIFEST_DIR")).join("src")
}

/// The first word of each path in `list`, which is one path or several in braces.
fn first_words(list: &str) -> Vec<&str> {
    let (mut words, mut depth, mut is_first) = (Vec::new(), 0, true);
    for token in Regex::new(r"\w+|[{},]|[^\s:]").unwrap().find_iter(list).map(|token| token.as_str()) {
        match token {
            "{" => depth += 1,
            "}" => depth -= 1,
            "," => is_first = depth == 1,
            word => words.extend(std::mem::take(&mut is_first).then_some(word)),
        }
        if depth == 0 {
            break;
        }
    }
    words
}

/// The modules against whose order the code of a file in `module`, `depth` folders down, imports.
fn breaches(module: &str, depth: usize, code: &str) -> Vec<String> {
    let lib = std::fs::read_to_string(source().join("lib.rs")).unwrap();
    let mut homes = HashMap::new();
    for export in Regex::new(r"(?m)^pub use (\w+)(?:::\w+)*?::(\{[^}]*\}|\w+);").unwrap().captures_iter(&lib)
    {
        let (_, [home, names]) = export.extract();
        homes.extend(first_words(names).into_iter().map(|name| (name, home)));
    }
    let code = Regex::new(r"(?m)^\s*//.*$").unwrap().replace_all(code, "");
    let root = Regex::new(&format!(r"(?m)\bcrate::|^use (super::){{{depth}}}")).unwrap();
    let words = root.find_iter(&code).flat_map(|start| first_words(&code[start.end()..]));
    let modules = words.map(|word| homes.get(word).copied().unwrap_or(word));
    modules.filter(|other| *other != module && row(other) >= row(module)).map(str::to_owned).collect()
}

#[test]
fn no_module_imports_against_the_order() {
    let (mut pending, mut found, mut files) = (vec![source()], Vec::new(), 0);
    while let Some(path) = pending.pop() {
        let within = path.strip_prefix(source()).unwrap();
        if path.is_dir() {
            pending.extend(path.read_dir().unwrap().map(|entry| entry.unwrap().path()));
        } else if path.extension().is_some_and(|it| it == "rs") && within != Path::new("lib.rs") {
            let module = within.iter().next().unwrap().to_str().unwrap();
            let depth = within.iter().count() - usize::from(within.ends_with("mod.rs"));
            let wrong = breaches(module, depth, &std::fs::read_to_string(&path).unwrap());
            found.extend(wrong.iter().map(|other| format!("{} imports {other}", within.display())));
            files += 1;
        }
    }
    assert!(files > 100 && found.is_empty(), "{found:#?}");
}

#[test]
fn every_way_to_name_a_later_module_is_noticed() {
    let code = "use crate::{Error, base::{a, b}, Renderer};\nuse super::super::server::Key;\nfn f(_: crate::source::X) {}";
    assert_eq!(breaches("values", 2, code), ["render", "server", "source"]);
}

#[test]
fn the_manual_names_every_folder() {
    let page = std::fs::read_to_string(source().join("../../docs/architecture.md")).unwrap();
    let mut pending = vec![source()];
    while let Some(folder) = pending.pop() {
        for path in folder.read_dir().unwrap().map(|entry| entry.unwrap().path()).filter(|path| path.is_dir())
        {
            assert!(
                page.contains(&format!("{}/`", path.file_name().unwrap().display())),
                "{}",
                path.display()
            );
            pending.push(path);
        }
    }
}
