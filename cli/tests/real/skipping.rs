//! `diff --base` builds less where it can, and its report stays the same.

use std::cell::Cell;
use std::os::unix::fs::{PermissionsExt, symlink};
use std::path::Path;

use proptest::prelude::*;
use proptest::test_runner::{Config, RngSeed};

use crate::programs;
use crate::repository::*;
use crate::run::{Ran, Sandbox};

const APPS: usize = 11;
const PASSWORD: &str = "tangerine-walrus-17";

/// Files that nothing reads, and files that are read in each way that there is.
const FILES: [&str; 16] = [
    "README.md",
    "docs/guide.md",
    "apps/a1/NOTES.md",
    ".github/workflows/check.yaml",
    "scripts/rotate.sh",
    "apps/a0/settings.conf",
    "shared/motd",
    "shared/by-plugin.txt",
    "shared/linked.txt",
    "values/shop.conf",
    "probe/BANNER.md",
    ".github/named.yaml",
    "empty/.gitkeep",
    "plain/extra.yaml",
    "plain/.sourceignore",
    "apps/a2/data.yaml",
];
const UNREAD: usize = 5;

struct Fleet {
    sandbox: Sandbox,
    /// Holds a kustomize that counts its builds.
    tools: Sandbox,
}

impl Fleet {
    fn new() -> Self {
        let sandbox = repository("from: [{flux: cluster}]");
        let folders = (0..APPS).map(|number| (format!("a{number}"), format!("apps/a{number}")));
        for (name, path) in folders.chain(["plain", "empty"].map(|it| (it.into(), it.into()))) {
            sandbox.write(
                &format!("cluster/{name}.yaml"),
                kustomization(&name, &path, "interval: 1h\n  prune: true"),
            );
        }
        let generators = [
            "configMapGenerator: [{name: a0, files: [settings.conf, key=../../shared/motd]}]".to_owned(),
            "generators: [generator.txt]".to_owned(),
            "configMapGenerator: [{name: a2, files: [data.yaml, ../../.github/named.yaml]}]".to_owned(),
            "configMapGenerator: [{name: a3, files: [link]}]".to_owned(),
            format!("secretGenerator: [{{name: a4, literals: [password={PASSWORD}]}}]"),
        ];
        for number in 0..APPS {
            let own = format!("configMapGenerator: [{{name: a{number}, literals: [a=b]}}]");
            let generator = generators.get(number).unwrap_or(&own);
            sandbox.write(
                &format!("apps/a{number}/kustomization.yaml"),
                format!("# See README.md.\nnamespace: web\n{generator}\n"),
            );
        }
        sandbox.write(
            "apps/a1/generator.txt",
            "apiVersion: builtin\nkind: ConfigMapGenerator\nmetadata: {name: a1}\nfiles: [../../shared/by-plugin.txt]\n",
        );
        symlink("../../shared/linked.txt", sandbox.path().join("apps/a3/link")).unwrap();
        let release =
            helm_release("shop", "interval: 1h").replace("probe,", "probe, valuesFiles: [values/shop.conf],");
        sandbox.write("plain/shop.yaml", release);
        let readme = "apiVersion: v1\nkind: ConfigMap\nmetadata: {name: readme}\ndata: {a: {{ .Files.Get (print \"BAN\" \"NER.md\") | quote }} }\n";
        sandbox.write("probe/templates/readme.yaml", readme);
        for file in FILES {
            sandbox.write(file, contents(file, 0));
        }
        sandbox.write("docs/index.md", "See guide.md and rotate.sh.\n");
        sandbox.write("scripts/README.md", "");
        sandbox.write(".github/workflows/other.yaml", "");
        commit(&sandbox);

        let tools = Sandbox::new();
        let real = programs::find("KUSTOMIZE", &["kustomize"]);
        let script =
            format!("#!/bin/sh\n[ $1 = build ] && echo >>\"$0.log\"\nexec '{}' \"$@\"\n", real.display());
        tools.write("kustomize", script);
        std::fs::set_permissions(tools.path().join("kustomize"), PermissionsExt::from_mode(0o755)).unwrap();
        Fleet { sandbox, tools }
    }

    /// The report of `diff --base`, and how many builds it took.
    fn diff(&self, flags: &[&str]) -> (String, usize) {
        self.tools.write("kustomize.log", "");
        let mut command = self.sandbox.command(&[&["diff", "--base", "main", "-o", "json"], flags].concat());
        command.env("PATH", programs::path_with_ours([self.tools.path().join("kustomize")]));
        let ran = Ran::of(&mut command, b"");
        (format!("{} {}", ran.code, ran.out), self.tools.read("kustomize.log").len())
    }

    /// Whether no unit is read at all.
    fn is_skipped(&self) -> bool {
        Ran::of(&mut self.sandbox.command(&["diff", "--base", "main"]), b"").err.contains("every file")
    }

    /// The report with every unit built.
    fn whole_diff(&self) -> String {
        let (report, builds) = self.diff(&["--only", "*", "--no-cache"]);
        assert!(builds >= APPS - 2, "{builds} builds: {report}");
        report
    }
}

fn contents(file: &str, edition: u8) -> String {
    match file {
        "plain/extra.yaml" => {
            format!(
                "{{apiVersion: v1, kind: ConfigMap, metadata: {{name: extra}}, data: {{a: '{edition}'}}}}\n"
            )
        }
        "plain/.sourceignore" if edition > 0 => "extra.yaml\n".into(),
        _ => format!("edition: {edition}\n"),
    }
}

fn files_below(folder: &Path) -> Vec<Vec<u8>> {
    let paths = folder.read_dir().unwrap().map(|entry| entry.unwrap().path());
    paths
        .flat_map(|path| if path.is_dir() { files_below(&path) } else { vec![std::fs::read(path).unwrap()] })
        .collect()
}

#[test]
fn only_a_file_that_is_read_costs_builds_and_a_stored_one_is_not_repeated() {
    let fleet = Fleet::new();
    for file in &FILES[..UNREAD] {
        fleet.sandbox.write(file, contents(file, 1));
    }
    assert_eq!(fleet.diff(&[]), (fleet.whole_diff(), 0));
    git(&fleet.sandbox, "checkout .");

    assert_eq!(fleet.diff(&["--only", "*"]).1, APPS);
    for file in &FILES[UNREAD..] {
        fleet.sandbox.write(file, contents(file, 1));
        assert!(!fleet.is_skipped(), "{file} is taken for unread");
        assert!(fleet.diff(&[]).1 <= 1, "{file}");
        git(&fleet.sandbox, "checkout .");
    }

    let stored = files_below(&fleet.sandbox.path().join(".cache"));
    assert!(stored.len() >= APPS);
    for word in ["kind", PASSWORD, "dGFuZ2VyaW5l"] {
        assert!(stored.iter().all(|bytes| !String::from_utf8_lossy(bytes).contains(word)), "{word}");
    }
}

#[test]
fn a_damaged_build_is_made_again() {
    let fleet = Fleet::new();
    fleet.sandbox.write("shared/motd", "other");
    let cold = fleet.diff(&[]);
    assert!(cold.0.contains("a0"), "{cold:?}");
    for entry in fleet.sandbox.path().join(".cache/chartproof/builds").read_dir().unwrap() {
        let path = entry.unwrap().path();
        let mut bytes = std::fs::read(&path).unwrap();
        bytes[0] ^= 1;
        std::fs::write(path, bytes).unwrap();
    }
    assert_eq!(fleet.diff(&[]), cold);
}

#[test]
fn skipping_and_storing_change_no_report() {
    let fleet = Fleet::new();
    let config =
        Config { cases: 16, rng_seed: RngSeed::Fixed(1), failure_persistence: None, ..Config::default() };
    // A file, and its new edition, unless it is removed.
    let edit = (prop::sample::select(&FILES[..]), prop::option::weighted(0.7, 1..3u8));
    let skipped = Cell::new(0);
    proptest!(config, |(edits in prop::collection::vec(edit, 1..3))| {
        git(&fleet.sandbox, "checkout .");
        for (file, edition) in edits {
            let path = fleet.sandbox.path().join(file);
            match edition {
                Some(edition) => fleet.sandbox.write(file, contents(file, edition)),
                // As git does, with a folder that this leaves empty.
                None => _ = std::fs::remove_file(&path).and_then(|()| std::fs::remove_dir(path.parent().unwrap())),
            }
        }
        prop_assert_eq!(fleet.diff(&[]).0, fleet.whole_diff());
        skipped.set(skipped.get() + usize::from(fleet.is_skipped()));
    });
    assert!(skipped.get() > 0, "no edit was skipped");
}
