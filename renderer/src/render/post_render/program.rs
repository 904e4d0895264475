//! What the name after `--post-renderer` stands for: a program, or one of Helm's plugins.

use std::path::{Path, PathBuf};
use std::process::Command;

use chartproof_gocompat::{Data, yaml};

use super::failure;
use crate::base::input::read_file;
use crate::source::plugin::{self, text};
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
        let folders = plugin::folders();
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

fn plugin_command(name: &str, folder: &Path, about: &Data) -> Result<Command> {
    let refusal = |cause: &str| {
        let file = folder.join("plugin.yaml").display().to_string();
        failure(format!("the plugin {name} {cause}")).at(Location::file(file))
    };
    if text(about, "runtime") != "subprocess" {
        return Err(refusal("is not of the runtime `subprocess`, the only one that chartproof runs"));
    }
    let entries = about.at(&["runtimeConfig", "platformCommand"]).and_then(Data::as_list).unwrap_or_default();
    let own = plugin::own_variables(name, folder);
    let words = plugin::words(entries, &own).ok_or_else(|| {
        let (os, arch) = plugin::go_platform();
        refusal(&format!("has no command for {os}/{arch}"))
    })?;
    let mut command = Command::new(&words[0]);
    command.args(&words[1..]).envs(own);
    Ok(command)
}
