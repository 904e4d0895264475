//! What the name after `--post-renderer` stands for: a program, or one of Helm's plugins.

use std::env::{self, consts};
use std::ffi::OsString;
use std::path::{Path, PathBuf};
use std::process::Command;

use chartproof_gocompat::{Data, yaml};

use super::failure;
use crate::base::input::read_file;
use crate::{Helm, Limits, Location, Result};

const PLUGIN_TYPE: &str = "postrenderer/v1";

impl Helm {
    /// The command that `--post-renderer NAME` means to this Helm, for the caller to start from
    /// [`Release::post_renderer`](crate::Release::post_renderer).
    ///
    /// A name with a slash is a program's path. Any other is a program on the `PATH` to Helm 3, and to
    /// Helm 4 a plugin in the folders that `HELM_PLUGINS`, `HELM_DATA_HOME`, `XDG_DATA_HOME` or `HOME`
    /// leads to. This reads the environment.
    pub fn post_renderer_command(self, name: &str, limits: &Limits) -> Result<Command> {
        if !self.dialect().post_renderers_are_plugins || name.contains(std::path::is_separator) {
            return Ok(Command::new(name));
        }
        let folders = plugin_folders();
        let mut unreadable = String::new();
        for folder in &folders {
            let entries = folder.read_dir().into_iter().flatten().flatten();
            let mut plugins: Vec<_> = entries.map(|entry| entry.path()).collect();
            plugins.sort();
            let mut found: Option<(PathBuf, Data)> = None;
            for plugin in plugins.into_iter().filter(|plugin| plugin.join("plugin.yaml").is_file()) {
                let file = plugin.join("plugin.yaml");
                match read_file(&file, limits).ok().and_then(|bytes| yaml::read(&bytes).ok()) {
                    None => unreadable += &format!("; {} cannot be read as YAML", file.display()),
                    Some(about) if text(&about, "name") != name => {}
                    Some(about) => {
                        if let Some((twin, _)) = found.replace((plugin.clone(), about)) {
                            let (twin, plugin) = (twin.display(), plugin.display());
                            return Err(failure(format!(
                                "two plugins are named {name}: {twin} and {plugin}"
                            )));
                        }
                    }
                }
            }
            if let Some((plugin, about)) = found
                && (text(&about, "apiVersion"), text(&about, "type")) == ("v1", PLUGIN_TYPE)
            {
                return plugin_command(name, &plugin, &about);
            }
        }
        let folders: Vec<_> = folders.iter().map(|folder| folder.display().to_string()).collect();
        Err(failure(format!(
            "no {PLUGIN_TYPE} plugin is named {name} in {}{unreadable}",
            folders.join(" or ")
        ))
        .with_hint(format!(
            "for a program, give its path, such as ./{name}; only --helm 3 searches the PATH"
        )))
    }
}

fn text<'a>(map: &'a Data, key: &str) -> &'a str {
    map.get(key).and_then(Data::as_str).unwrap_or_default()
}

fn plugin_folders() -> Vec<PathBuf> {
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

fn plugin_command(name: &str, folder: &Path, about: &Data) -> Result<Command> {
    let refusal = |cause: &str| {
        let file = folder.join("plugin.yaml").display().to_string();
        failure(format!("the plugin {name} {cause}")).at(Location::file(file))
    };
    if text(about, "runtime") != "subprocess" {
        return Err(refusal("is not of the runtime `subprocess`, the only one that chartproof runs"));
    }
    let entries = about.at(&["runtimeConfig", "platformCommand"]).and_then(Data::as_list).unwrap_or_default();
    let (os, arch) = go_platform();
    let is_for = |entry: &Data, (os, arch): (&str, &str)| {
        text(entry, "os").eq_ignore_ascii_case(os) && text(entry, "arch").eq_ignore_ascii_case(arch)
    };
    let entry = [(os, arch), (os, ""), ("", "")]
        .into_iter()
        .find_map(|platform| entries.iter().find(|entry| is_for(entry, platform)))
        .filter(|entry| !text(entry, "command").is_empty())
        .ok_or_else(|| refusal(&format!("has no command for {os}/{arch}")))?;

    let own = [("HELM_PLUGIN_NAME", OsString::from(name)), ("HELM_PLUGIN_DIR", folder.into())];
    let variable = |wanted: &str| {
        let own = own.iter().find(|(name, _)| *name == wanted).map(|(_, value)| value.clone());
        own.or_else(|| env::var_os(wanted)).unwrap_or_default()
    };
    // Helm cuts the command at every space, and knows no quotes.
    let mut words: Vec<_> = text(entry, "command").split(' ').map(|word| expand(word, variable)).collect();
    for argument in entry.get("args").and_then(Data::as_list).unwrap_or_default() {
        words.push(expand(argument.as_str().unwrap_or(yaml::write(argument).trim_end()), variable));
    }
    let mut command = Command::new(&words[0]);
    command.args(&words[1..]).envs(own);
    Ok(command)
}

fn go_platform() -> (&'static str, &'static str) {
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
