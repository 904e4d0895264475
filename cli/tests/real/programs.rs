//! Finds the real programs. One that is missing fails the test: a skipped check proves nothing.

use std::env;
use std::ffi::OsString;
use std::path::PathBuf;
use std::process::Command;

use crate::run::{Ran, Sandbox};

/// The program in `CHARTPROOF_TEST_{variable}`, or else the first of `names` on the PATH.
pub fn find(variable: &str, names: &[&str]) -> PathBuf {
    let variable = format!("CHARTPROOF_TEST_{variable}");
    let folders: Vec<PathBuf> = env::split_paths(&env::var_os("PATH").unwrap_or_default()).collect();
    let mut candidates = names.iter().flat_map(|name| folders.iter().map(move |folder| folder.join(name)));
    env::var_os(&variable)
        .map(PathBuf::from)
        .or_else(|| candidates.find(|path| path.is_file()))
        .unwrap_or_else(|| {
            panic!("{} is not on the PATH; set {variable}, or `source .ci/programs`", names.join(" or "))
        })
}

/// Helm 3 or 4.
pub fn helm(major: u8) -> PathBuf {
    find(&format!("HELM_{major}"), &[&format!("helm{major}")])
}

pub fn kubectl() -> PathBuf {
    find("KUBECTL", &["kubectl"])
}

pub fn etcd() -> PathBuf {
    find("ETCD", &["etcd"])
}

/// The API server of a minor version such as `1.34`.
pub fn kube_apiserver(version: &str) -> PathBuf {
    find(&format!("KUBE_APISERVER_{}", version.replace('.', "_")), &[&format!("kube-apiserver-{version}")])
}

/// `program` in a sandbox, with none of the caller's settings, as [`Sandbox::command`] runs ours.
pub fn command(program: PathBuf, sandbox: &Sandbox, args: &[&str]) -> Command {
    let mut command = Command::new(program);
    command.args(args).current_dir(sandbox.path()).env_clear().env("HOME", sandbox.path()).env("TZ", "UTC");
    command.envs(env::var_os("PATH").map(|path| ("PATH", path)));
    command
}

/// Runs OpenTofu in a sandbox, with Helm's provider at hand.
pub fn tofu(sandbox: &Sandbox, args: &[&str]) -> Ran {
    Ran::of(command(find("TOFU", &["tofu"]), sandbox, args).envs(tofu_settings(sandbox)), b"")
}

/// The variables with which OpenTofu finds that provider, and asks no registry.
pub fn tofu_settings(sandbox: &Sandbox) -> [(&'static str, OsString); 2] {
    let plugins =
        env::var("CHARTPROOF_TEST_TERRAFORM_PLUGINS").expect("`source .ci/programs` names the provider");
    sandbox.write(
        "tofurc",
        format!("provider_installation {{\n  filesystem_mirror {{ path = {plugins:?} }}\n}}\n"),
    );
    [("TF_CLI_CONFIG_FILE", sandbox.path().join("tofurc").into()), ("CHECKPOINT_DISABLE", "1".into())]
}

/// The PATH, after the folders of our binary and of `others`.
pub fn path_with_ours(others: impl IntoIterator<Item = PathBuf>) -> OsString {
    let programs = [PathBuf::from(env!("CARGO_BIN_EXE_chartproof"))].into_iter().chain(others);
    let folders = programs.map(|program| program.parent().unwrap().to_owned());
    env::join_paths(folders.chain(env::split_paths(&env::var_os("PATH").unwrap_or_default()))).unwrap()
}
