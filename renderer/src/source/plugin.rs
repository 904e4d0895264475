//! Helm's plugins: where they are, and the commands that they stand for.

use std::env::{self, consts};
use std::ffi::OsString;
use std::path::{Path, PathBuf};

use chartproof_gocompat::{Data, yaml};

/// The folders that hold plugins, by the environment.
pub(crate) fn folders() -> Vec<PathBuf> {
    if let Some(list) = env::var_os("HELM_PLUGINS") {
        return env::split_paths(&list).collect();
    }
    let variable = |name| env::var_os(name).filter(|value| !value.is_empty()).map(PathBuf::from);
    let platform = || match consts::OS {
        "windows" => variable("APPDATA"),
        "macos" => Some(variable("HOME")?.join("Library")),
        _ => Some(variable("HOME")?.join(".local/share")),
    };
    let data = variable("HELM_DATA_HOME")
        .or_else(|| Some(variable("XDG_DATA_HOME").or_else(platform)?.join("helm")));
    data.into_iter().map(|data| data.join("plugins")).collect()
}

pub(crate) fn text<'a>(map: &'a Data, key: &str) -> &'a str {
    map.get(key).and_then(Data::as_str).unwrap_or_default()
}

/// The variables by which a plugin knows itself.
pub(crate) fn own_variables(name: &str, folder: &Path) -> [(&'static str, OsString); 2] {
    [("HELM_PLUGIN_NAME", name.into()), ("HELM_PLUGIN_DIR", folder.into())]
}

/// The program and the arguments of the entry of a `platformCommand` that is for this platform.
pub(crate) fn words(entries: &[Data], own: &[(&str, OsString)]) -> Option<Vec<OsString>> {
    let (os, arch) = go_platform();
    let is_for = |entry: &Data, (os, arch): (&str, &str)| {
        text(entry, "os").eq_ignore_ascii_case(os) && text(entry, "arch").eq_ignore_ascii_case(arch)
    };
    let entry = [(os, arch), (os, ""), ("", "")]
        .into_iter()
        .find_map(|platform| entries.iter().find(|entry| is_for(entry, platform)))
        .filter(|entry| !text(entry, "command").is_empty())?;
    let variable = |wanted: &str| {
        let own = own.iter().find(|(name, _)| *name == wanted).map(|(_, value)| value.clone());
        own.or_else(|| env::var_os(wanted)).unwrap_or_default()
    };
    // Helm cuts the command at every space, and knows no quotes.
    let mut words: Vec<_> = text(entry, "command").split(' ').map(|word| expand(word, variable)).collect();
    for argument in entry.get("args").and_then(Data::as_list).unwrap_or_default() {
        words.push(expand(argument.as_str().unwrap_or(yaml::write(argument).trim_end()), variable));
    }
    Some(words)
}

pub(crate) fn go_platform() -> (&'static str, &'static str) {
    let arch = match consts::ARCH {
        "x86_64" => "amd64",
        "aarch64" => "arm64",
        "x86" => "386",
        "powerpc64" => "ppc64le",
        other => other,
    };
    (if consts::OS == "macos" { "darwin" } else { consts::OS }, arch)
}

/// Replaces `$NAME` and `${NAME}`. As in Go, `$1` and `$@` are variables too.
fn expand(mut word: &str, variable: impl Fn(&str) -> OsString) -> OsString {
    let mut expanded = OsString::new();
    while let Some((before, rest)) = word.split_once('$') {
        expanded.push(before);
        let is_special = |first: char| first.is_ascii_digit() || "*#$@!?-".contains(first);
        let name;
        (name, word) = match rest.strip_prefix('{') {
            Some(braced) => braced.split_once('}').unwrap_or(("", braced)),
            None if rest.starts_with(is_special) => rest.split_at(1),
            None => {
                rest.split_at(rest.bytes().take_while(|it| it.is_ascii_alphanumeric() || *it == b'_').count())
            }
        };
        if !name.is_empty() {
            expanded.push(variable(name));
        } else if !rest.starts_with('{') {
            expanded.push("$");
        }
    }
    expanded.push(word);
    expanded
}
