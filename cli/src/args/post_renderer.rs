//! `--post-renderer`, and running the program that it names.

use std::io::{self, Read, Write};
use std::process::{Child, Command, Stdio};
use std::sync::mpsc::{self, Receiver, RecvTimeoutError};
use std::sync::{Mutex, PoisonError};
use std::thread;
use std::time::{Duration, Instant};

use chartproof::{Cancel, Error, ErrorKind, Helm, Limit, Limits};

use super::Global;
use crate::failure::Result;

/// How much of a failed program's standard error is shown.
const MOST_COMPLAINT_BYTES: u64 = 64 << 10;
/// How often a running program is checked for whether it must stop.
const PAUSE: Duration = Duration::from_millis(20);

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
        Ok(Some(Program::new(name, command, &limits)))
    }
}

/// Runs a post-renderer that a file names, as Helm 3 finds it.
pub fn run_as_helm_3(name: &str, arguments: &[String], input: &[u8]) -> chartproof::Result<Vec<u8>> {
    let limits = Limits::default();
    let mut command = Helm::V3.post_renderer_command(name, &limits)?;
    command.args(arguments);
    Program::new(name.to_owned(), command, &limits).run(input)
}

pub struct Program {
    name: String,
    command: Mutex<Command>,
    most_bytes: u64,
    /// What stops it: a request's end, or its time limit.
    stop: Option<(Cancel, Duration)>,
}

impl Program {
    pub fn new(name: String, mut command: Command, limits: &Limits) -> Self {
        command.stdin(Stdio::piped()).stdout(Stdio::piped()).stderr(Stdio::piped());
        Program { name, command: Mutex::new(command), most_bytes: limits.get(Limit::RenderBytes), stop: None }
    }

    /// Kills the program on `cancel`, and after the limit `seconds`. In a terminal, Ctrl-C does that.
    pub fn stopped_by(self, cancel: &Cancel, limits: &Limits) -> Self {
        Program { stop: Some((cancel.clone(), Duration::from_secs(limits.get(Limit::Seconds)))), ..self }
    }

    /// What the program prints when it is given `input`.
    pub fn run(&self, input: &[u8]) -> chartproof::Result<Vec<u8>> {
        let failure =
            |kind, what: String| Error::new(kind, format!("the post-renderer {} {what}", self.name));
        let started = self.command.lock().unwrap_or_else(PoisonError::into_inner).spawn();
        let broken = |cause| failure(ErrorKind::PostRenderer, format!("cannot be run: {cause}"));
        let (mut child, began) = (started.map_err(broken)?, Instant::now());
        let exchanged = self.exchange(&mut child, input, || self.why_stop(began).is_some());
        if !matches!(exchanged, Ok(Some(_))) {
            // It may have ended by itself just now.
            let _ = child.kill();
        }
        let status = child.wait().map_err(broken)?;
        let Some((output, complaint)) = exchanged.map_err(broken)? else {
            let (kind, what) = self.why_stop(began).unwrap_or((ErrorKind::Cancelled, "was stopped"));
            return Err(failure(kind, what.into()));
        };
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

    fn why_stop(&self, began: Instant) -> Option<(ErrorKind, &'static str)> {
        match self.stop.as_ref()? {
            (cancel, _) if cancel.is_cancelled() => Some((ErrorKind::Cancelled, "was cancelled")),
            (_, most) if began.elapsed() > *most => {
                Some((ErrorKind::Limit(Limit::Seconds), "runs longer than the limit seconds"))
            }
            _ => None,
        }
    }

    /// Standard output and standard error, or nothing if it must stop. All three pipes are served at once, so
    /// that none fills up. Nobody joins their threads: the program's own children may hold the pipes open.
    fn exchange(
        &self,
        child: &mut Child,
        input: &[u8],
        must_stop: impl Fn() -> bool,
    ) -> io::Result<Option<(Vec<u8>, Vec<u8>)>> {
        let (Some(mut stdin), Some(stdout), Some(mut stderr)) =
            (child.stdin.take(), child.stdout.take(), child.stderr.take())
        else {
            return Err(io::ErrorKind::BrokenPipe.into());
        };
        let (input, most) = (input.to_vec(), self.most_bytes);
        // A program need not read all of its input, so a failed write is no error.
        thread::Builder::new().spawn(move || stdin.write_all(&input))?;
        let output =
            read_aside(move |bytes| stdout.take(most.saturating_add(1)).read_to_end(bytes).map(drop))?;
        let complaint = read_aside(move |bytes| {
            stderr.by_ref().take(MOST_COMPLAINT_BYTES).read_to_end(bytes)?;
            io::copy(&mut stderr, &mut io::sink()).map(drop)
        })?;
        let receive = |pipe: Receiver<io::Result<Vec<u8>>>| loop {
            match pipe.recv_timeout(PAUSE) {
                Err(RecvTimeoutError::Timeout) if !must_stop() => {}
                received => break received.ok().transpose(),
            }
        };
        let Some(output) = receive(output)? else { return Ok(None) };
        if output.len() as u64 > most {
            child.kill()?;
            return Ok(Some((output, Vec::new())));
        }
        let Some(complaint) = receive(complaint)? else { return Ok(None) };
        while self.stop.is_some() && child.try_wait()?.is_none() {
            if must_stop() {
                return Ok(None);
            }
            thread::sleep(PAUSE / 20);
        }
        Ok(Some((output, complaint)))
    }
}

fn read_aside(
    read: impl FnOnce(&mut Vec<u8>) -> io::Result<()> + Send + 'static,
) -> io::Result<Receiver<io::Result<Vec<u8>>>> {
    let (sender, receiver) = mpsc::channel();
    let mut bytes = Vec::new();
    thread::Builder::new().spawn(move || sender.send(read(&mut bytes).map(|()| bytes)))?;
    Ok(receiver)
}
