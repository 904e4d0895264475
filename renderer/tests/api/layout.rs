//! A module imports only from the rows above its own, as docs/architecture.md lists them. In the command line,
//! no modules import each other in a circle.

use std::collections::{BTreeMap, BTreeSet, HashMap};
use std::path::{Path, PathBuf};
use std::sync::LazyLock;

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
    static TOKEN: LazyLock<Regex> = LazyLock::new(|| Regex::new(r"\w+|[{},]|[^\s:]").unwrap());
    let (mut words, mut depth, mut is_first) = (Vec::new(), 0, true);
    for token in TOKEN.find_iter(list).map(|token| token.as_str()) {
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

/// The module that each name at the crate's root comes from.
static HOMES: LazyLock<HashMap<String, String>> = LazyLock::new(|| {
    let lib = std::fs::read_to_string(source().join("lib.rs")).unwrap();
    let mut homes = HashMap::new();
    for export in Regex::new(r"(?m)^pub use (\w+)(?:::\w+)*?::(\{[^}]*\}|\w+);").unwrap().captures_iter(&lib)
    {
        let (_, [home, names]) = export.extract();
        homes.extend(first_words(names).into_iter().map(|name| (name.to_owned(), home.to_owned())));
    }
    homes
});

/// The modules against whose order the code of a file in `module`, `depth` folders down, imports.
fn breaches(module: &str, depth: usize, code: &str) -> Vec<String> {
    let code = Vec::from_iter(code.lines().filter(|line| !line.trim_start().starts_with("//"))).join("\n");
    let root = Regex::new(&format!(r"(?m-u)\bcrate::|^use (super::){{{depth}}}")).unwrap();
    let words = root.find_iter(&code).flat_map(|start| first_words(&code[start.end()..]));
    let modules = words.map(|word| HOMES.get(word).map_or(word, String::as_str));
    modules.filter(|other| *other != module && row(other) >= row(module)).map(str::to_owned).collect()
}

#[test]
fn no_module_imports_against_the_order() {
    let (mut pending, mut found, mut files) = (vec![source()], Vec::new(), 0);
    while let Some(path) = pending.pop() {
        let within = path.strip_prefix(source()).unwrap();
        if path.is_dir() {
            pending.extend(path.read_dir().unwrap().map(|entry| entry.unwrap().path()));
        } else if path.extension().is_some_and(|it| it == "rs") && within.iter().count() > 1 {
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

/// Each module's path from the crate's root, with the code of its file.
fn modules(folder: &Path, above: &[String]) -> Vec<(Vec<String>, String)> {
    let mut found = Vec::new();
    for file in folder.read_dir().unwrap().map(|entry| entry.unwrap().path()) {
        let name = file.file_stem().unwrap().to_str().unwrap().to_owned();
        let path = if name == "mod" || name == "main" { above.to_vec() } else { [above, &[name]].concat() };
        if file.is_dir() {
            found.extend(modules(&file, &path));
        } else if file.extension().is_some_and(|extension| extension == "rs") {
            found.push((path, std::fs::read_to_string(file).unwrap()));
        }
    }
    found
}

/// The modules that lie on a circle of imports among those of one folder, or that import one which does.
fn in_circles(modules: &[(Vec<String>, String)]) -> Vec<String> {
    let start = Regex::new(r"(?-u)\b(crate::|(?:super::)+)((?:[a-z_]+::)*)").unwrap();
    let mut imports = BTreeMap::<String, BTreeSet<String>>::new();
    for (path, code) in modules {
        let code = code.split("#[cfg(test)]\nmod tests {").next().unwrap();
        for found in start.captures_iter(code) {
            let kept =
                if &found[1] == "crate::" { 0 } else { path.len() - found[1].matches("super").count() };
            let mut folder: Vec<&str> = path[..kept].iter().map(String::as_str).collect();
            folder.extend(found[2].split_terminator("::"));
            for word in first_words(&code[found.get(0).unwrap().end()..]) {
                let target = [&folder[..], &[word]].concat();
                // What counts is the two siblings at which the paths part.
                if let Some(fork) = path.iter().zip(&target).position(|(own, other)| own != other) {
                    imports.entry(path[..=fork].join("::")).or_default().insert(target[..=fork].join("::"));
                }
            }
        }
    }
    let imports_none = |imports: &BTreeMap<String, BTreeSet<String>>| {
        let is_free = |targets: &BTreeSet<String>| !targets.iter().any(|target| imports.contains_key(target));
        imports.iter().find(|(_, targets)| is_free(targets)).map(|(module, _)| module.clone())
    };
    while let Some(module) = imports_none(&imports) {
        imports.remove(&module);
    }
    imports.into_keys().collect()
}

#[test]
fn the_command_line_has_no_circle_of_imports() {
    let modules = modules(&source().join("../../cli/src"), &[]);
    assert!(modules.len() > 40);
    assert_eq!(in_circles(&modules), [""; 0]);
}

#[test]
fn a_circle_is_noticed_among_folders_and_within_one() {
    let module = |path: &str, code: &str| (path.split('/').map(String::from).collect(), code.to_owned());
    let modules = [
        module("a/one", "use super::two::X; use crate::{b, c};"),
        module("a/two", "use crate::a::one::Y;"),
        module("b", "fn f() { crate::a::g() }"),
        module("c", "use super::ROOT;"),
    ];
    assert_eq!(in_circles(&modules), ["a", "a::one", "a::two", "b"]);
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
