//! Registry logins in Docker's `config.json` format, and the helper programs that it names.

use std::path::{Path, PathBuf};
use std::process::Command;

use base64::prelude::{BASE64_STANDARD, Engine};
use serde_json::{Value, json};

use crate::base::atomic;
use crate::base::program::{self, Finished};
use crate::source::{Access, Call, failure};
use crate::{Error, Location, Result};

const DOCKER_HUB_KEY: &str = "https://index.docker.io/v1/";

/// The user name by which a helper marks a refresh token.
const TOKEN_USER: &str = "<token>";

pub(super) enum Login {
    Password { username: String, password: String },
    RefreshToken(String),
    AccessToken(String),
}

impl Login {
    pub fn of(access: &Access) -> Option<Login> {
        Login::new(&access.username, &access.password)
    }

    fn new(username: &str, password: &str) -> Option<Login> {
        match (username, password) {
            (_, "") => None,
            ("" | TOKEN_USER, token) => Some(Login::RefreshToken(token.to_owned())),
            _ => Some(Login::Password { username: username.to_owned(), password: password.to_owned() }),
        }
    }
}

fn key_of(host: &str) -> &str {
    if matches!(host, "docker.io" | "registry-1.docker.io" | "index.docker.io") {
        DOCKER_HUB_KEY
    } else {
        host
    }
}

/// Older tools wrote a URL where the host belongs.
fn is_for(key: &str, host: &str) -> bool {
    let rest = key.split_once("://").map_or(key, |(_, rest)| rest);
    key_of(rest.split('/').next().unwrap_or_default()) == key_of(host)
}

struct Config {
    path: PathBuf,
    document: Value,
}

impl Config {
    fn read(path: &Path) -> Result<Config> {
        let text = atomic::read_if_there(path)?.filter(|text| !text.trim_ascii().is_empty());
        let refuse = |line, column| {
            Error::input("this is not a JSON object of registry logins").at(Location::position(
                path.to_string_lossy(),
                line,
                column,
            ))
        };
        let document: Value = serde_json::from_slice(text.as_deref().unwrap_or(b"{}"))
            .map_err(|cause| refuse(cause.line(), cause.column()))?;
        if !document.is_object() || !matches!(document["auths"], Value::Null | Value::Object(_)) {
            return Err(refuse(1, 1));
        }
        Ok(Config { path: path.to_owned(), document })
    }

    fn helper(&self, host: &str) -> Option<&str> {
        let helpers = &self.document["credHelpers"];
        [&helpers[key_of(host)], &helpers[host], &self.document["credsStore"]]
            .into_iter()
            .find_map(|name| name.as_str().filter(|name| !name.is_empty()))
    }

    fn login(&self, host: &str, call: &Call<'_>) -> Result<Option<Login>> {
        if let Some(helper) = self.helper(host) {
            let Some(output) = run_helper(helper, "get", key_of(host), call)? else { return Ok(None) };
            let reply: Value = serde_json::from_slice(&output)
                .map_err(|_| failure(format!("docker-credential-{helper} did not answer in JSON")))?;
            let field = |name| reply[name].as_str().unwrap_or_default();
            return Ok(Login::new(field("Username"), field("Secret")));
        }
        let Some(auths) = self.document["auths"].as_object() else { return Ok(None) };
        let similar = || auths.iter().find(|(key, _)| is_for(key, host)).map(|(_, entry)| entry);
        let Some(entry) = auths.get(key_of(host)).or_else(similar) else { return Ok(None) };
        let field = |name| entry[name].as_str().filter(|text| !text.is_empty());
        if let Some(token) = field("registrytoken") {
            return Ok(Some(Login::AccessToken(token.to_owned())));
        }
        if let Some(token) = field("identitytoken") {
            return Ok(Some(Login::RefreshToken(token.to_owned())));
        }
        let Some(encoded) = field("auth") else {
            return Ok(Login::new(
                field("username").unwrap_or_default(),
                field("password").unwrap_or_default(),
            ));
        };
        let decoded = BASE64_STANDARD.decode(encoded).ok().and_then(|bytes| String::from_utf8(bytes).ok());
        let (username, password) =
            decoded.as_deref().and_then(|text| text.split_once(':')).ok_or_else(|| {
                Error::input(format!("the `auth` of {host} is not USER:PASSWORD in base64"))
                    .at(Location::file(self.path.to_string_lossy()))
            })?;
        Ok(Login::new(username, password))
    }

    fn write(&self) -> Result<()> {
        atomic::write_settings(&self.path, format!("{:#}\n", self.document).as_bytes())
    }
}

/// The stored login for a registry: Helm's, or else Docker's.
pub(super) fn find(host: &str, access: &Access, call: &Call<'_>) -> Result<Option<Login>> {
    let own = access.registry_config.clone().or_else(|| call.settings.logins_path());
    for path in [own, call.settings.docker_logins_path()].into_iter().flatten() {
        if let Some(login) = Config::read(&path)?.login(host, call)? {
            return Ok(Some(login));
        }
    }
    Ok(None)
}

fn own_path(call: &Call<'_>) -> Result<PathBuf> {
    call.settings.logins_path().ok_or_else(|| {
        Error::input("there is no place for registry logins")
            .with_hint("set HOME or HELM_CONFIG_HOME, or name the file with --registry-config")
    })
}

pub(super) fn store(host: &str, login: &Login, call: &Call<'_>) -> Result<()> {
    let path = own_path(call)?;
    let _lock = atomic::lock_settings(&path)?;
    let mut config = Config::read(&path)?;
    let (username, secret) = match login {
        Login::Password { username, password } => (username.as_str(), password),
        Login::RefreshToken(token) | Login::AccessToken(token) => (TOKEN_USER, token),
    };
    if let Some(helper) = config.helper(host) {
        let input = json!({"ServerURL": key_of(host), "Username": username, "Secret": secret});
        return run_helper(helper, "store", &input.to_string(), call).map(drop);
    }
    let entry = &mut config.document["auths"][key_of(host)];
    let mut fields = entry.as_object().cloned().unwrap_or_default();
    fields.retain(|name, _| {
        !["auth", "username", "password", "identitytoken", "registrytoken"].contains(&&**name)
    });
    match username {
        TOKEN_USER => fields.insert("identitytoken".into(), secret.as_str().into()),
        _ => fields.insert("auth".into(), BASE64_STANDARD.encode(format!("{username}:{secret}")).into()),
    };
    *entry = fields.into();
    config.write()
}

pub(super) fn erase(host: &str, call: &Call<'_>) -> Result<()> {
    let path = own_path(call)?;
    let _lock = atomic::lock_settings(&path)?;
    let mut config = Config::read(&path)?;
    if let Some(helper) = config.helper(host) {
        return run_helper(helper, "erase", key_of(host), call).map(drop);
    }
    let Some(auths) = config.document.get_mut("auths").and_then(Value::as_object_mut) else { return Ok(()) };
    auths.retain(|key, _| !is_for(key, host));
    config.write()
}

/// What the helper printed, or `None` if it has no such login. Its words may hold a secret, so no error
/// repeats them.
fn run_helper(helper: &str, action: &str, input: &str, call: &Call<'_>) -> Result<Option<Vec<u8>>> {
    let program = format!("docker-credential-{helper}");
    let name = format!("`{program} {action}`");
    let Finished { status, output, .. } =
        program::run(Command::new(program).arg(action), &name, input, call.terms(1 << 20))?;
    match status.success() {
        true => Ok(Some(output)),
        false if action != "store" && output.starts_with(b"credentials not found") => Ok(None),
        false => Err(failure(format!("{name} failed: {status}"))),
    }
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn keys_may_be_urls_and_docker_hub_has_its_own() {
        assert!(is_for("https://host:5000/v2/", "host:5000"));
        assert!(is_for(DOCKER_HUB_KEY, "registry-1.docker.io"));
        assert!(!is_for("host", "host:5000"));
    }
}
