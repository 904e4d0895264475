//! Running the binary with little memory, time or disk.

use std::fs::File;
use std::process::{Child, Command, ExitStatus};
use std::time::{Duration, Instant};

use crate::run::{Ran, Sandbox};

/// The ten seconds are of CPU time, so that a busy machine fails no test. Only Linux caps the address space.
const CAPS: &str = if cfg!(target_os = "linux") { "ulimit -t 10; ulimit -v 2097152" } else { "ulimit -t 10" };
/// Ends a run that waits without computing.
const PATIENCE: Duration = Duration::from_secs(600);

impl Sandbox {
    /// Runs with 2 GiB of memory and 10 seconds. A run that goes past either has no exit code.
    pub fn run_capped(&self, args: &[&str]) -> Ran {
        self.run_after(CAPS, args, "")
    }

    pub fn run_capped_on(&self, args: &[&str], stdin: &str) -> Ran {
        self.run_after(CAPS, args, stdin)
    }

    /// Runs so that every write fails once its file has a few kilobytes.
    pub fn run_on_full_disk(&self, args: &[&str]) -> Ran {
        self.run_after("trap '' XFSZ; ulimit -f 4", args, "")
    }

    fn run_after(&self, setup: &str, args: &[&str], stdin: &str) -> Ran {
        let (plain, streams) = (self.command(args), Sandbox::new());
        streams.write("in", stdin);
        let stream = |name| File::create(streams.path().join(name)).unwrap();
        let child = Command::new("sh")
            .args(["-ec", &format!(r#"{setup}; exec "$0" "$@""#)])
            .arg(plain.get_program())
            .args(args)
            .current_dir(self.path())
            .env_clear()
            .envs(plain.get_envs().filter_map(|(name, value)| Some((name, value?))))
            .stdin(File::open(streams.path().join("in")).unwrap())
            .stdout(stream("out"))
            .stderr(stream("err"))
            .spawn();
        let code = wait(child.unwrap()).code().unwrap_or(-1);
        Ran { code, out: streams.read("out"), err: streams.read("err") }
    }
}

pub fn wait(mut child: Child) -> ExitStatus {
    let began = Instant::now();
    while began.elapsed() < PATIENCE {
        match child.try_wait().unwrap() {
            Some(status) => return status,
            None => std::thread::sleep(Duration::from_millis(10)),
        }
    }
    child.kill().unwrap();
    child.wait().unwrap();
    panic!("the run hangs");
}
