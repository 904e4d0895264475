//! Running the binary in a scratch folder of its own.

use std::io::Write;
use std::path::{Path, PathBuf};
use std::process::{Command, Stdio};

/// A scratch folder that is the binary's working folder and its home.
pub struct Sandbox(tempfile::TempDir);

#[derive(Debug)]
pub struct Ran {
    pub code: i32,
    pub out: String,
    pub err: String,
}

impl Sandbox {
    pub fn new() -> Self {
        Sandbox(tempfile::tempdir().unwrap())
    }

    /// A sandbox with a chart `demo` in the folder `demo`, made of `files`.
    pub fn with_chart(files: &[(&str, &str)]) -> Self {
        let sandbox = Sandbox::new();
        sandbox.write("demo/Chart.yaml", "apiVersion: v2\nname: demo\nversion: 0.1.0\n");
        files.iter().for_each(|(name, text)| sandbox.write(&format!("demo/{name}"), text));
        sandbox
    }

    pub fn path(&self) -> &Path {
        self.0.path()
    }

    pub fn write(&self, name: &str, bytes: impl AsRef<[u8]>) {
        let path = self.path().join(name);
        std::fs::create_dir_all(path.parent().unwrap()).unwrap();
        std::fs::write(path, bytes).unwrap();
    }

    pub fn read(&self, name: &str) -> String {
        std::fs::read_to_string(self.path().join(name)).unwrap()
    }

    /// The binary, with none of the caller's Helm, Kubernetes or proxy settings.
    pub fn command(&self, args: &[&str]) -> Command {
        let mut command = Command::new(env!("CARGO_BIN_EXE_chartproof"));
        command.args(args).current_dir(self.path()).env_clear().env("HOME", self.path()).env("TZ", "UTC");
        // Projects in a sandbox name the charts of this repository, and those of the corpus.
        let charts = [concat!(env!("CARGO_MANIFEST_DIR"), "/../testcharts").to_owned()];
        let charts: Vec<_> = charts.into_iter().chain(std::env::var("CHARTPROOF_TEST_CORPUS")).collect();
        command.env("CHARTPROOF_ALLOW_OUTSIDE", charts.join(","));
        command.envs(std::env::var_os("PATH").map(|path| ("PATH", path)));
        command
    }

    pub fn run(&self, args: &[&str]) -> Ran {
        Ran::of(&mut self.command(args), b"")
    }
}

impl Ran {
    pub fn of(command: &mut Command, stdin: &[u8]) -> Ran {
        let mut child =
            command.stdin(Stdio::piped()).stdout(Stdio::piped()).stderr(Stdio::piped()).spawn().unwrap();
        let mut pipe = child.stdin.take().unwrap();
        let output = std::thread::scope(|scope| {
            scope.spawn(move || pipe.write_all(stdin));
            child.wait_with_output().unwrap()
        });
        let text = |bytes: &[u8]| String::from_utf8_lossy(bytes).into_owned();
        Ran { code: output.status.code().unwrap_or(-1), out: text(&output.stdout), err: text(&output.stderr) }
    }

    /// Standard output, after checking the exit code.
    #[track_caller]
    pub fn exits(self, code: i32) -> String {
        assert_eq!(self.code, code, "{}{}", self.out, self.err);
        self.out
    }

    /// Standard error, after checking the exit code, that it holds `words`, and that nothing was printed.
    #[track_caller]
    pub fn fails(self, code: i32, words: &str) -> String {
        assert_eq!((self.code, self.out.as_str()), (code, ""), "{}", self.err);
        assert!(self.err.contains(words), "{words:?} is not in:\n{}", self.err);
        self.err
    }
}

/// The absolute path of a chart in `testcharts/`.
pub fn testchart(name: &str) -> String {
    let path: PathBuf = [env!("CARGO_MANIFEST_DIR"), "..", "testcharts", name].iter().collect();
    path.to_str().unwrap().to_owned()
}
