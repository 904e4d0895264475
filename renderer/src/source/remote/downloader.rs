//! Helm's downloader plugins, which fetch from addresses such as `s3://` and `gs://`.

use std::ffi::OsString;
use std::path::{Path, PathBuf};
use std::process::Command;

use base64::prelude::{BASE64_STANDARD, Engine};
use chartproof_gocompat::{Data, yaml};

use super::http::{Request, shown};
use crate::base::input::read_file;
use crate::base::program::{self, Finished};
use crate::source::plugin::{self, text};
use crate::source::{Call, failure};
use crate::{Error, Limit, Limits, Result};

/// What the plugin for the request's scheme prints.
pub(super) fn download(request: &Request<'_>, call: &Call<'_>) -> Result<Vec<u8>> {
    let (scheme, label, settings) = (request.url.scheme(), shown(&request.url), call.settings);
    let (name, mut command) = find(scheme, call).ok_or_else(|| {
        Error::input(format!("cannot fetch {label}: no downloader plugin of Helm's speaks {scheme}://"))
            .with_hint("install one with `helm plugin install`, or use http, https or oci")
    })?;
    let files = [&request.tls.cert_file, &request.tls.key_file, &request.tls.ca_file];
    command.args(files.map(|file| file.as_deref().unwrap_or(Path::new("")))).arg(request.url.as_str());
    let login =
        request.authorization.as_ref().and_then(|it| BASE64_STANDARD.decode(it.strip_prefix("Basic ")?).ok());
    let login = String::from_utf8_lossy(login.as_deref().unwrap_or_default());
    let (username, password) = login.split_once(':').unwrap_or_default();
    command.env("HELM_PLUGIN_USERNAME", username).env("HELM_PLUGIN_PASSWORD", password);
    command.env("HELM_BIN", std::env::var_os("HELM_BIN").unwrap_or("helm".into()));
    for (variable, path) in [
        ("HELM_REPOSITORY_CONFIG", settings.repositories_path()),
        ("HELM_REPOSITORY_CACHE", settings.helm_indexes_path()),
        ("HELM_REGISTRY_CONFIG", settings.logins_path()),
    ] {
        command.envs(path.map(|path| (variable, path)));
    }

    let (name, most) = (format!("the plugin {name}"), call.limits.get(Limit::InputBytes));
    let Finished { status, output, errors } = program::run(&mut command, &name, "", call.terms(most))?;
    if output.len() as u64 > most {
        return Err(Error::limit(Limit::InputBytes, format!("{label} is over {most} bytes")));
    }
    if status.success() {
        return Ok(output);
    }
    // A plugin may repeat what it was given.
    let secrets = [Some(password), request.url.password(), request.url.query()].into_iter().flatten();
    let errors = String::from_utf8_lossy(&errors);
    let last = errors.trim().lines().last().map(|line| format!(": {line}")).unwrap_or_default();
    let last = secrets.filter(|it| !it.is_empty()).fold(last, |line, secret| line.replace(secret, "…"));
    Err(failure(format!("{name} failed on {label} ({status}){last}")))
}

/// The name and the command of the first plugin that speaks `scheme`, in Helm 3's form or in Helm 4's.
fn find(scheme: &str, call: &Call<'_>) -> Option<(String, Command)> {
    let plugins_in = |folder: PathBuf| {
        let mut plugins: Vec<_> =
            folder.read_dir().into_iter().flatten().flatten().map(|it| it.path()).collect();
        plugins.sort();
        plugins
    };
    let folders = call.settings.reads_env.then(plugin::folders)?;
    folders.into_iter().flat_map(plugins_in).find_map(|folder| {
        let folder = std::path::absolute(folder).ok()?;
        let about = yaml::read(&read_file(&folder.join("plugin.yaml"), &Limits::default()).ok()?).ok()?;
        let is_subprocess = (text(&about, "type"), text(&about, "runtime")) == ("getter/v1", "subprocess");
        let listed =
            about.at(if is_subprocess { &["runtimeConfig", "protocolCommands"] } else { &["downloaders"] });
        let speaks = |entry: &&Data| {
            entry.get("protocols").and_then(Data::as_list).is_some_and(|all| all.contains(&scheme.into()))
        };
        let entry = listed?.as_list()?.iter().find(speaks)?;
        let own = plugin::own_variables(text(&about, "name"), &folder);
        let commands =
            entry.get("platformCommand").and_then(Data::as_list).unwrap_or(std::slice::from_ref(entry));
        let words: Vec<OsString> = plugin::words(commands, &own)?;
        let mut command = Command::new(folder.join(&words[0]));
        command.args(&words[1..]).envs(own);
        Some((text(&about, "name").to_owned(), command))
    })
}
