//! Other git repositories that a project's sources name, fetched by the user's git into the cache.

use std::path::{Path, PathBuf};
use std::process::Command;
use std::sync::{Arc, Mutex, OnceLock};

use chartproof_gocompat::semver::{Range, Version};
use foldhash::HashMap;

use crate::base::atomic;
use crate::base::digest::Digest;
use crate::base::gate::lock;
use crate::project::git::Git;
use crate::project::{Runner, programs};
use crate::source::mirrors::normal;
use crate::source::without_secrets;
use crate::{Error, ErrorKind, Result};

/// Where each clone keeps the one commit that it was made for.
const WANTED: &str = "refs/heads/wanted";

/// Through these, git would find the user's logins or be told of them.
const LOGIN_VARIABLES: [&str; 10] = [
    "GIT_ASKPASS",
    "SSH_ASKPASS",
    "GIT_CONFIG_GLOBAL",
    "GIT_CONFIG_COUNT",
    "GIT_CONFIG_PARAMETERS",
    "GIT_SSL_CERT",
    "GIT_SSL_KEY",
    "XDG_CONFIG_HOME",
    "NETRC",
    "USERPROFILE",
];

/// A repository on a server.
pub(in crate::project) struct Remote {
    url: String,
    uses_logins: bool,
}

impl Remote {
    /// An address that a change may have chosen. It is asked without any login, and so over HTTPS in place of SSH.
    /// There is none for a path of this machine, a registry or a bucket.
    pub fn anonymous(address: &str) -> Option<Remote> {
        let url = match address.split_once("://") {
            Some(("https" | "http" | "git", _)) => without_secrets(address),
            Some(("ssh", _)) => over_https(address)?,
            None if address.starts_with("git@") => over_https(address)?,
            _ => return None,
        };
        Some(Remote { url, uses_logins: false })
    }

    /// An address that `mirrors` names, which git reaches as it would for the user.
    pub fn named(url: String) -> Remote {
        Remote { url, uses_logins: true }
    }

    /// What reports call it, such as `github.com/me/charts`.
    pub fn name(&self) -> String {
        normal(&without_secrets(&self.url))
    }

    /// Runs git in the clone, for a command that asks the server.
    fn ask(&self, clone: Git<'_>, args: &[&str]) -> Result<String> {
        let mut command = if self.uses_logins { clone.command(&[]) } else { without_logins(clone) };
        let protocols = if self.uses_logins { "https:http:git:ssh" } else { "https:http:git" };
        command.env("GIT_ALLOW_PROTOCOL", protocols).env("GIT_TERMINAL_PROMPT", "0").args(args);
        let printed = programs::output(&mut command, "git", |line| line, clone.limits)?;
        Ok(String::from_utf8_lossy(&printed).into_owned())
    }

    fn fetch(&self, clone: Git<'_>, revision: &str) -> Result<()> {
        let wanted = match revision {
            "" => "HEAD".to_owned(),
            _ if is_range(revision) => self.highest_tag(clone, revision)?,
            _ if revision.contains(':') => return Err(Error::input("that is no revision of git's")),
            _ => revision.to_owned(),
        };
        let options = ["fetch", "--quiet", "--depth=1", "--no-tags", "--no-recurse-submodules", "--"];
        self.ask(clone, &[&options[..], &[&self.url, &wanted]].concat())?;
        clone.ask(&["update-ref", WANTED, "FETCH_HEAD^{commit}"]).map(drop)
    }

    fn highest_tag(&self, clone: Git<'_>, range: &str) -> Result<String> {
        let range = Range::parse(range).map_err(|_| Error::input("that is no range of versions"))?;
        let listing = self.ask(clone, &["ls-remote", "--tags", "--refs", "--", &self.url])?;
        let tags = listing.lines().filter_map(|line| Some(line.split_once("refs/tags/")?.1));
        let versions = tags.filter_map(|tag| Some((Version::parse(tag).ok()?, tag)));
        let highest = versions.filter(|(version, _)| range.contains(version)).max();
        highest
            .map(|(_, tag)| format!("refs/tags/{tag}"))
            .ok_or_else(|| Error::input("no tag is in that range"))
    }
}

fn over_https(address: &str) -> Option<String> {
    let address = normal(address);
    let (host, path) = address.split_once('/')?;
    Some(format!("https://{}/{path}.git", host.split(':').next()?))
}

fn without_logins(clone: Git<'_>) -> Command {
    // The machine's own configuration stays, since it may say whose certificates to trust.
    let mut command =
        clone.command(&["-c", "credential.helper=", "-c", "http.extraHeader=", "-c", "core.askPass="]);
    for variable in LOGIN_VARIABLES {
        command.env_remove(variable);
    }
    // In this home there is neither a .gitconfig nor a .netrc.
    command.env("HOME", clone.root);
    command
}

fn is_range(revision: &str) -> bool {
    revision.contains(['*', '^', '~', '<', '>', '=', ' ']) || revision.ends_with(".x")
}

pub(in crate::project) fn is_commit(revision: &str) -> bool {
    revision.len() >= 40 && revision.bytes().all(|it| it.is_ascii_hexdigit())
}

/// A clone, and the commit in it that was asked for.
#[derive(Clone, Debug)]
pub(in crate::project) struct Fetched {
    pub folder: PathBuf,
    pub commit: String,
}

/// What one run has fetched. Both sides of a diff get the same commit of a branch.
#[derive(Debug, Default)]
pub(in crate::project) struct Clones {
    fetched: Mutex<HashMap<String, Arc<OnceLock<Result<Fetched>>>>>,
    /// The servers that git has waited for in vain.
    silent: Mutex<HashMap<String, Error>>,
}

impl Clones {
    /// `shelf` is the folder that holds all clones.
    pub fn get(&self, remote: &Remote, revision: &str, shelf: &Path, runner: &Runner) -> Result<Fetched> {
        // What took a login must not be had from the cache without one.
        let key = Digest::default().bytes(format!("{} {} {revision}", remote.uses_logins, remote.url)).hex();
        let slot = lock(&self.fetched).entry(key.clone()).or_default().clone();
        slot.get_or_init(|| self.bring_up_to_date(remote, revision, shelf.join(key), runner)).clone()
    }

    fn bring_up_to_date(
        &self,
        remote: &Remote,
        revision: &str,
        folder: PathBuf,
        runner: &Runner,
    ) -> Result<Fetched> {
        let _lock = atomic::lock_settings(&folder)?;
        let clone = Git { root: &folder, limits: &runner.limits };
        let attributes = folder.join(".git/info/attributes");
        if !attributes.is_file() {
            std::fs::create_dir_all(&folder).map_err(|cause| Error::io("create", &folder, &cause))?;
            clone.ask(&["init", "--quiet", "--template=", "--shared=0600"])?;
            // Its own .gitattributes must not make a filter of the user's run, such as git-lfs.
            atomic::write_file(&attributes, b"* -filter -text\n")?;
        }
        let cached = clone.commit(WANTED);
        let what = format!("{} {revision}", without_secrets(&remote.url)).trim_end().to_owned();
        let failure = |why: &str| Error::new(ErrorKind::Fetch, format!("cannot fetch {what}: {why}"));
        let is_settled = cached.is_some() && is_commit(revision);
        if !is_settled && !runner.fetcher.is_offline() {
            let fetched = runner.fetcher.while_downloading(&what, || self.fetch(remote, clone, revision));
            if let Err(error) = fetched {
                runner.limits.check_cancelled()?;
                let error = failure(&error.message().replace(&remote.url, &without_secrets(&remote.url)));
                if cached.is_none() {
                    return Err(error);
                }
                runner.fetcher.fall_back_on_cache(error, &runner.limits)?;
            }
        }
        let commit =
            clone.commit(WANTED).ok_or_else(|| failure("it is not in the cache, and this run is offline"))?;
        Ok(Fetched { folder, commit })
    }

    fn fetch(&self, remote: &Remote, clone: Git<'_>, revision: &str) -> Result<()> {
        let server = remote.name().split('/').next().unwrap_or_default().to_owned();
        if let Some(error) = lock(&self.silent).get(&server) {
            return Err(error.clone());
        }
        // A git that was killed leaves this behind, and we hold the clone's lock.
        let _ = std::fs::remove_file(clone.root.join(".git/shallow.lock"));
        remote.fetch(clone, revision).inspect_err(|error| {
            if error.message().contains("timed out") {
                lock(&self.silent).insert(server, error.clone());
            }
        })
    }
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn an_address_loses_its_login_and_is_never_a_path() {
        let url = |address| Remote::anonymous(address).map(|remote| remote.url);
        for address in ["https://me:pw@host/a/b.git", "git@host:a/b.git", "ssh://git@host:2222/a/b"] {
            assert_eq!(url(address).unwrap(), "https://host/a/b.git");
        }
        for address in ["/srv/a.git", "../a", "file:///srv/a.git", "ext::a", "oci://host/a", "host/bucket"] {
            assert_eq!(url(address), None);
        }
    }
}
