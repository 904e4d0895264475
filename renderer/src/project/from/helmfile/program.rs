//! Running `helmfile build` so that it resolves the state and does nothing else: it fetches no chart, logs in
//! nowhere, and decrypts nothing.

use std::path::{Path, PathBuf};
use std::process::Command;

use super::State;
use crate::base::atomic::write_file;
use crate::base::input;
use crate::project::from::Reader;
use crate::project::from::stand_ins::STAND_IN;
use crate::project::programs;
use crate::{Error, ErrorKind, Result};

const SOURCE_LINE: &str = "\n#  Source: ";

/// helmfile has Helm's plugin `secrets` decrypt an environment's secrets. This one takes its place.
const PLUGIN: &str =
    "name: secrets\nversion: 4.6.0\nplatformCommand: [{command: sh, args: [$HELM_PLUGIN_DIR/run]}]\n";

/// helmfile pulls the chart of each release even to print its state, unless all are given another chart.
const CHART: [(&str, &str); 2] = [
    ("chart/Chart.yaml", "apiVersion: v2\nname: unused\nversion: 1.0.0\n"),
    ("chart/templates/unused.yaml", "apiVersion: v1\nkind: ConfigMap\nmetadata:\n  name: unused\n"),
];

/// No port has this number, so a request through it fails before a name is looked up or a socket is opened.
const DEAD_PROXY: &str = "http://offline.invalid:99999";

/// helmfile has no switch against downloading the files that a state names. What it has cached is still read.
const NO_NETWORK: [(&str, &str); 7] = [
    ("GIT_ALLOW_PROTOCOL", "file"),
    ("HTTP_PROXY", DEAD_PROXY),
    ("http_proxy", DEAD_PROXY),
    ("HTTPS_PROXY", DEAD_PROXY),
    ("https_proxy", DEAD_PROXY),
    ("NO_PROXY", ""),
    ("no_proxy", ""),
];

const NO_DOWNLOAD: &str = "(it cannot download a file)";

pub(super) struct Helmfile<'a> {
    reader: &'a Reader<'a>,
    /// Holds what stands in for Helm, its plugin and the charts, and helmfile's own temporary files.
    folder: PathBuf,
}

impl<'a> Helmfile<'a> {
    pub fn new(reader: &'a Reader<'a>) -> Result<Self> {
        let folder = reader.checkout.new_folder()?;
        let decrypt = format!(
            "for file; do :; done\nprintf '%s\\n' \"$file\" >>\"$HELM_PLUGIN_DIR/asked\"\n\
             sed -E -e '/^sops:/,$d' -e 's/ENC\\[[^]]*type:(int|float)\\]/1/g' -e 's/ENC\\[[^]]*type:bool\\]/false/g' \
             -e 's/ENC\\[[^]]*\\]/{STAND_IN}/g' \"$file\"\n"
        );
        let plugin = [("plugins/secrets/plugin.yaml", PLUGIN), ("plugins/secrets/run", &decrypt)];
        for (name, text) in plugin.into_iter().chain(CHART) {
            write_file(&folder.join(name), text.as_bytes())?;
        }
        #[cfg(unix)]
        write_helm(&folder.join("helm"), reader.runner.fetcher.is_offline())?;
        Ok(Helmfile { reader, folder })
    }

    /// The encrypted files that helmfile has asked for so far.
    pub fn encrypted_files(&self) -> Vec<PathBuf> {
        let asked = std::fs::read_to_string(self.folder.join("plugins/secrets/asked")).unwrap_or_default();
        asked.lines().map(PathBuf::from).collect()
    }

    /// The states of `path`, whose releases name their values files.
    pub fn list(&self, path: &Path, environment: &str) -> Result<Vec<State>> {
        self.build(path, environment, &[])
    }

    /// The same with the values in place of their files.
    pub fn embed(&self, path: &Path, environment: &str) -> Result<Vec<State>> {
        self.build(path, environment, &["--embed-values"])
    }

    fn build(&self, path: &Path, environment: &str, flags: &[&str]) -> Result<Vec<State>> {
        let program = programs::find("helmfile").ok_or_else(|| {
            Error::input("helmfile is not on the PATH").with_hint("install it, and the Helm that it runs")
        })?;
        let folder = path.parent().unwrap_or(path);
        let limits = &self.reader.runner.limits;
        let mut command = Command::new(program);
        command.current_dir(folder);
        command.env("HELM_PLUGINS", self.folder.join("plugins")).env("TMPDIR", &self.folder);
        command.env("HELMFILE_UPGRADE_NOTICE_DISABLED", "1");
        if self.reader.runner.fetcher.is_offline() {
            command.envs(NO_NETWORK);
        }
        command.arg("--file").arg(path).arg(format!("--environment={environment}"));
        command.arg("--chart").arg(self.folder.join("chart"));
        if cfg!(unix) {
            command.arg("--helm-binary").arg(self.folder.join("helm"));
        }
        command
            .args(["--allow-no-matching-release", "--skip-deps", "--no-color", "--quiet", "build"])
            .args(flags);
        let printed = programs::output(&mut command, "helmfile", quote, limits).map_err(|error| {
            if self.reader.runner.fetcher.is_offline() { as_offline(error) } else { error }
        })?;

        let mut states = Vec::new();
        for part in String::from_utf8_lossy(&printed).split(SOURCE_LINE).skip(1) {
            let (file, text) = part.split_once('\n').unwrap_or((part, ""));
            let data = input::documents("what helmfile printed", text.as_bytes(), limits)?.into_iter().next();
            states.push(State { file: folder.join(file.trim()), data: data.unwrap_or_default() });
        }
        // It reads the files of a folder in parallel.
        states.sort_by(|a, b| a.file.cmp(&b.file));
        Ok(states)
    }
}

/// Says so if helmfile failed for [`NO_NETWORK`].
fn as_offline(error: Error) -> Error {
    if ![NO_DOWNLOAD, "proxyconnect", "transport '"].iter().any(|words| error.message().contains(words)) {
        return error;
    }
    Error::new(
        ErrorKind::Fetch,
        format!("the helmfile needs a download, and this run is offline: {}", error.message()),
    )
}

/// helmfile quotes a file that fails with numbered lines, and those may hold secrets. It crashes on a server that does
/// not answer, and then only one line of the stack says something.
fn quote(line: &str) -> &str {
    let is_stack = ["\t", "github.com/", "golang.org/", "goroutine ", "created by ", "main.", "[signal"];
    match line {
        _ if line.contains("/pkg/remote.HttpFileExists(") => NO_DOWNLOAD,
        _ if is_stack.iter().any(|start| line.starts_with(start)) => "",
        _ if line.trim_start().starts_with(|c: char| c.is_ascii_digit()) => "",
        _ => line,
    }
}

/// Writes a script that runs the user's Helm, but for the commands that would reach a server.
#[cfg(unix)]
fn write_helm(path: &Path, is_offline: bool) -> Result<()> {
    use std::os::unix::fs::PermissionsExt;

    let mut script = "#!/bin/sh\n[ \"$1\" = registry ] && exit 0\n".to_owned();
    if is_offline {
        // Only a release with `dependencies` gets this far.
        script += "case $1 in dependency|pull|repo) echo \"helm $1 needs the network, which --offline forbids\" >&2; exit 1;; esac\n";
    }
    script += "exec \"${HELMFILE_HELM_BINARY:-helm}\" \"$@\"\n";
    write_file(path, script.as_bytes())?;
    std::fs::set_permissions(path, PermissionsExt::from_mode(0o700))
        .map_err(|cause| Error::io("write", path, &cause))
}
