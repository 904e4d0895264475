use std::fs;
use std::io::Write;

use flate2::Compression;
use flate2::write::GzEncoder;
use proptest::prelude::*;
use proptest::test_runner::RngSeed;
use tar::EntryType;

use super::ignore::Rules;
use super::*;
use crate::Limit;

fn chart_yaml(name: &str) -> String {
    format!("apiVersion: v2\nname: {name}\nversion: 1.0.0\n")
}

/// Writes names unchecked, which `tar::Builder` would not.
fn tar(entries: &[(&str, EntryType, &[u8])]) -> Vec<u8> {
    let mut builder = tar::Builder::new(Vec::new());
    for &(name, kind, bytes) in entries {
        let mut header = tar::Header::new_gnu();
        header.as_old_mut().name[..name.len()].copy_from_slice(name.as_bytes());
        header.set_entry_type(kind);
        header.set_size(bytes.len() as u64);
        header.set_cksum();
        builder.append(&header, bytes).unwrap();
    }
    builder.into_inner().unwrap()
}

fn gzip(bytes: &[u8]) -> Vec<u8> {
    let mut encoder = GzEncoder::new(Vec::new(), Compression::fast());
    encoder.write_all(bytes).unwrap();
    encoder.finish().unwrap()
}

fn archive(name: &str, files: &[(&str, &[u8])]) -> Vec<u8> {
    let metadata = chart_yaml(name);
    let mut entries = vec![("top/Chart.yaml", EntryType::Regular, metadata.as_bytes())];
    entries.extend(files.iter().map(|&(name, bytes)| (name, EntryType::Regular, bytes)));
    gzip(&tar(&entries))
}

fn load(archive: &[u8]) -> Result<Chart> {
    Chart::from_archive(archive, &Limits::default())
}

fn folder(files: &[(&str, &str)]) -> tempfile::TempDir {
    let root = tempfile::tempdir().unwrap();
    for (name, text) in [("Chart.yaml", &*chart_yaml("demo"))].iter().chain(files) {
        let path = root.path().join(name);
        fs::create_dir_all(path.parent().unwrap()).unwrap();
        fs::write(path, text).unwrap();
    }
    root
}

fn names(files: &[File]) -> Vec<&str> {
    files.iter().map(|file| &*file.name).collect()
}

#[track_caller]
fn assert_fails(result: Result<Chart>, words: &str) {
    let message = result.unwrap_err().to_string();
    assert!(message.contains(words), "{message}");
}

#[test]
fn a_subchart_is_the_same_as_a_folder_and_as_an_archive() {
    let db = archive("db", &[("top/values.yaml", b"\xEF\xBB\xBFa: 1")]);
    let packed = load(&archive("demo", &[("top/charts/db-1.0.0.tgz", &db)])).unwrap();
    let root = folder(&[("charts/any/Chart.yaml", &chart_yaml("db")), ("charts/any/values.yaml", "a: 1")]);
    let loose = Chart::open(root.path(), &Limits::default()).unwrap();
    assert_eq!(names(packed.files()), ["Chart.yaml", "charts/db/Chart.yaml", "charts/db/values.yaml"]);
    assert_eq!(packed.file("charts/db/values.yaml"), Some(&b"a: 1"[..]));
    assert_eq!(packed.digest(), loose.digest());
}

#[test]
fn files_can_be_swapped_inside_an_archived_subchart() {
    let db = archive("db", &[("top/values.yaml", b"a: 1")]);
    let chart = load(&archive("demo", &[("top/charts/db.tgz", &db), ("top/old", b"")])).unwrap();
    let changes = [
        ("charts/db/values.yaml".to_owned(), Some("a: 2".into())),
        ("charts/new.tgz".to_owned(), Some(archive("new", &[]).into())),
        ("old".to_owned(), None),
    ];
    let changed = chart.with_files(changes, &Limits::default()).unwrap();
    let expected = ["Chart.yaml", "charts/db/Chart.yaml", "charts/db/values.yaml", "charts/new/Chart.yaml"];
    assert_eq!(names(changed.files()), expected);
    assert_eq!(changed.file("charts/db/values.yaml"), Some(&b"a: 2"[..]));
    assert_ne!(changed.digest(), chart.digest());
}

#[test]
fn identical_archives_load_once_but_count_each_time() {
    let library = archive("library", &[("top/big", &[0; 100_000])]);
    let part = |name| archive(name, &[("top/charts/library.tgz", &library)]);
    let packed = archive("demo", &[("top/charts/a.tgz", &part("a")), ("top/charts/b.tgz", &part("b"))]);
    let chart = load(&packed).unwrap();
    let library = |index: usize| &chart.root().subcharts[index].package.subcharts[0].package;
    assert!(Arc::ptr_eq(library(0), library(1)));
    let error =
        Chart::from_archive(&packed, &Limits::default().with(Limit::ChartBytes, 150_000)).unwrap_err();
    assert_eq!(error.kind(), ErrorKind::Limit(Limit::ChartBytes));
}

#[test]
fn an_archive_that_lies_about_its_length_meets_the_limit() {
    let mut packed = archive("demo", &[("top/big", &vec![0; 1 << 20])]);
    let end = packed.len();
    packed[end - 4..].copy_from_slice(&[1, 0, 0, 0]);
    let error =
        Chart::from_archive(&packed, &Limits::default().with(Limit::ChartBytes, 100_000)).unwrap_err();
    assert_eq!(error.kind(), ErrorKind::Limit(Limit::ChartBytes));
}

#[test]
fn subcharts_nest_to_the_limit_and_no_further() {
    let wrap = |inner: Vec<u8>, _| archive("demo", &[("top/charts/inner.tgz", &inner)]);
    let deepest = (0..64).fold(archive("demo", &[]), wrap);
    assert_eq!(load(&deepest).unwrap().files().len(), 65);
    assert_eq!(load(&wrap(deepest, 0)).unwrap_err().kind(), ErrorKind::Limit(Limit::ChartDepth));
}

#[test]
fn every_cut_of_an_archive_is_refused() {
    let packed = archive("demo", &[("top/values.yaml", b"a: 1")]);
    (3..packed.len()).for_each(|length| assert_fails(load(&packed[..length]), "cut short"));
    let whole = tar(&[("top/Chart.yaml", EntryType::Regular, &[b' '; 2000])]);
    assert_fails(load(&gzip(&whole[..1024])), "not a whole tar");
    assert_fails(load(&whole), "not compressed with gzip");
}

#[test]
fn a_wrong_checksum_is_refused() {
    let mut packed = archive("demo", &[]);
    let checksum = packed.len() - 8;
    packed[checksum] ^= 1;
    assert_fails(load(&packed), "checksum");
}

#[test]
fn gzip_members_in_a_row_and_padding_are_read() {
    let whole = tar(&[("top/Chart.yaml", EntryType::Regular, chart_yaml("demo").as_bytes())]);
    let packed = [gzip(&whole[..520]), gzip(&whole[520..]), vec![0; 100]].concat();
    assert_eq!(load(&packed).unwrap().name(), "demo");
}

#[test]
fn paths_stay_inside_the_chart() {
    for (path, why) in [
        ("top/../x", "leads out"),
        ("top/a/../../x", "leads out"),
        (r"top\..\x", "leads out"),
        ("top//etc/x", "absolute"),
        ("top/c:/x", "absolute"),
        ("loose", "top folder"),
    ] {
        assert_fails(load(&archive("demo", &[(path, b"")])), why);
    }
    assert_fails(Chart::from_files([("../x", "")], &Limits::default()), "leads out");
    let chart = load(&archive("demo", &[("top/./a/../b", b"1"), (r"top\c\d", b""), ("x/b", b"2")])).unwrap();
    assert_eq!(names(chart.files()), ["Chart.yaml", "b", "c/d"]);
    assert_eq!(chart.file("b"), Some(&b"2"[..]));
}

#[test]
fn a_link_in_an_archive_is_an_empty_file() {
    let metadata = chart_yaml("demo");
    let entries = [
        ("top/", EntryType::Directory, &b""[..]),
        ("top/Chart.yaml", EntryType::Regular, metadata.as_bytes()),
        ("top/link", EntryType::Symlink, b""),
    ];
    assert_eq!(load(&gzip(&tar(&entries))).unwrap().file("link"), Some(&b""[..]));
}

#[test]
fn helmignore_hides_files_of_a_folder_only() {
    let root = folder(&[(".helmignore", "*.bak\nci/"), ("a.bak", ""), ("ci/x", ""), ("templates/.swap", "")]);
    let chart = Chart::open(root.path(), &Limits::default()).unwrap();
    assert_eq!(names(chart.files()), [".helmignore", "Chart.yaml"]);
    assert_eq!(
        names(&chart.ignored_files(&Limits::default()).unwrap()),
        ["a.bak", "ci/x", "templates/.swap"]
    );
    let packed = load(&archive("demo", &[("top/.helmignore", b"*.bak"), ("top/a.bak", b"")])).unwrap();
    assert!(packed.file("a.bak").is_some());
}

#[cfg(unix)]
#[test]
fn links_are_followed_but_not_in_circles() {
    use std::os::unix::fs::symlink;
    let open = |root: &tempfile::TempDir| Chart::open(root.path(), &Limits::default());
    let root = folder(&[("real/a", "1")]);
    symlink("real", root.path().join("linked")).unwrap();
    assert_eq!(open(&root).unwrap().file("linked/a"), Some(&b"1"[..]));
    symlink("..", root.path().join("real/up")).unwrap();
    assert_fails(open(&root), "form a loop");

    let root = folder(&[]);
    symlink("itself", root.path().join("itself")).unwrap();
    assert_fails(open(&root), "cannot follow the symbolic link");
}

#[cfg(unix)]
#[test]
fn a_pipe_is_refused_unopened() {
    for name in ["values.yaml", ".helmignore"] {
        let root = folder(&[]);
        let pipe = root.path().join(name);
        assert!(std::process::Command::new("mkfifo").arg(&pipe).status().unwrap().success());
        assert_fails(Chart::open(root.path(), &Limits::default()), "not a regular file");
        assert_fails(Chart::open(&pipe, &Limits::default()), "not a regular file");
    }
}

#[test]
fn errors_name_the_file_and_the_line() {
    let with = |extra: &str| {
        let files = [("Chart.yaml", chart_yaml("demo")), ("charts/db/Chart.yaml", chart_yaml("db") + extra)];
        Chart::from_files(files, &Limits::default())
    };
    assert_fails(with("keywords: one"), "demo/charts/db/Chart.yaml:4:11: `keywords` needs a list");
    assert_fails(with("type: plugin"), "demo/charts/db/Chart.yaml:4:7: `type` is application or library");
    assert_fails(with("maintainers:\n- null"), "demo/charts/db/Chart.yaml:5:3: `maintainers` has an empty");
    let root = folder(&[(".helmignore", "a\n**/b")]);
    assert_fails(Chart::open(root.path(), &Limits::default()), ".helmignore:2:1: ");
}

/// A second opinion on one rule without classes or escapes.
fn rule_as_regex(rule: &str) -> regex::Regex {
    let body = rule.trim_start_matches('/').replace('.', r"\.").replace('*', "[^/]*").replace('?', "[^/]");
    let start = if rule.contains('/') { "^" } else { "(^|/)" };
    regex::Regex::new(&format!("{start}{body}$")).unwrap()
}

proptest! {
    #![proptest_config(ProptestConfig { rng_seed: RngSeed::Fixed(1), failure_persistence: None, ..Default::default() })]

    #[test]
    fn a_rule_hides_what_its_pattern_matches(
        rule in r"/?\*?[ab.?](\*?[ab.?])?\*?(/\*?[ab?])?",
        paths in prop::collection::vec("[ab.]{1,3}(/[ab]{1,2}){0,2}", 30),
        negated: bool,
        for_folders: bool,
    ) {
        let line = format!("{}{rule}{}", if negated { "!" } else { "" }, if for_folders { "/" } else { "" });
        let (rules, expected) = (Rules::parse(line.as_bytes(), "").unwrap(), rule_as_regex(&rule));
        for path in paths {
            prop_assert_eq!(rules.hide(&path, true), expected.is_match(&path) != negated);
            prop_assert_eq!(rules.hide(&path, false), (!for_folders && expected.is_match(&path)) != negated);
        }
    }

    #[test]
    fn a_further_rule_never_brings_a_path_back(
        first in r"[ab*?!/\[\]\\^é# -]{0,6}",
        second in r"[ab*?!/\[\]\\^é# -]{0,6}",
        path in "[abé]{1,2}(/[ab])?",
    ) {
        if let Ok(both) = Rules::parse(format!("{first}\r\n{second}").as_bytes(), "") {
            let alone = |rule: &str| Rules::parse(rule.as_bytes(), "").unwrap().hide(&path, false);
            prop_assert_eq!(both.hide(&path, false), alone(&first) || alone(&second));
        }
    }
}
