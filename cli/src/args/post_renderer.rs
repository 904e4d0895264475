//! `--post-renderer`, and running the program that it names.

use std::io::{self, Read, Write};
use std::process::{Child, Command, Stdio};
use std::sync::{Mutex, PoisonError};

use chartproof::{Error, ErrorKind, Limit};

use super::Global;
use crate::failure::Result;

/// How much of a failed program's standard error is shown.
const MOST_COMPLAINT_BYTES: u64 = 64 << 10;

#[derive(Clone, Debug, Default, clap::Args)]
#[command(next_help_heading = "Rendering")]
pub struct PostRendererArgs {
    /// Pass the manifest through this: a program's path, a Helm 4 plugin, or for Helm 3 a name on the PATH
    #[arg(long, value_name = "NAME")]
    post_renderer: Option<String>,

    /// An argument for the post-renderer; repeat it for more
    #[arg(long, value_name = "ARG", allow_hyphen_values = true)]
    post_renderer_args: Vec<String>,
}

impl PostRendererArgs {
    pub fn program(&self, global: &Global) -> Result<Option<Program>> {
        let Some(name) = self.post_renderer.clone().filter(|name| !name.is_empty()) else { return Ok(None) };
        let limits = global.limits();
        let mut command = global.helm.unwrap_or_default().post_renderer_command(&name, &limits)?;
        command.args(&self.post_renderer_args);
        command.stdin(Stdio::piped()).stdout(Stdio::piped()).stderr(Stdio::piped());
        Ok(Some(Program { name, command: Mutex::new(command), most_bytes: limits.get(Limit::RenderBytes) }))
    }
}

pub struct Program {
    name: String,
    command: Mutex<Command>,
    most_bytes: u64,
}

impl Program {
    /// What the program prints when it is given `input`.
    pub fn run(&self, input: &[u8]) -> chartproof::Result<Vec<u8>> {
        let failure =
            |kind, what: String| Error::new(kind, format!("the post-renderer {} {what}", self.name));
        let started = self.command.lock().unwrap_or_else(PoisonError::into_inner).spawn();
        let (status, output, complaint) = started
            .and_then(|mut child| {
                let exchanged = self.exchange(&mut child, input);
                let status = child.wait()?;
                exchanged.map(|(output, complaint)| (status, output, complaint))
            })
            .map_err(|cause| failure(ErrorKind::PostRenderer, format!("cannot be run: {cause}")))?;
        if output.len() as u64 > self.most_bytes {
            let (limit, most) = (Limit::RenderBytes, self.most_bytes);
            let what = format!("prints more than {most} bytes, which is the limit {}", limit.name());
            return Err(failure(ErrorKind::Limit(limit), what));
        }
        if !status.success() {
            let what = format!("failed ({status})\n{}", String::from_utf8_lossy(&complaint));
            return Err(failure(ErrorKind::PostRenderer, what.trim_end().into()));
        }
        Ok(output)
    }

    /// Standard output and standard error. All three pipes are served at once, so that none fills up.
    fn exchange(&self, child: &mut Child, input: &[u8]) -> io::Result<(Vec<u8>, Vec<u8>)> {
        let (Some(mut stdin), Some(stdout), Some(mut stderr)) =
            (child.stdin.take(), child.stdout.take(), child.stderr.take())
        else {
            return Err(io::ErrorKind::BrokenPipe.into());
        };
        let (mut output, mut complaint) = (Vec::new(), Vec::new());
        std::thread::scope(|scope| {
            // A program need not read all of its input, so a failed write is no error.
            scope.spawn(move || stdin.write_all(input));
            scope.spawn(|| {
                stderr.by_ref().take(MOST_COMPLAINT_BYTES).read_to_end(&mut complaint)?;
                io::copy(&mut stderr, &mut io::sink())
            });
            let read = stdout.take(self.most_bytes.saturating_add(1)).read_to_end(&mut output);
            if read.is_err() || output.len() as u64 > self.most_bytes {
                child.kill()?;
            }
            read
        })?;
        Ok((output, complaint))
    }
}
