//! Runs a program of the user's, such as a credential helper, without waiting for it for ever.

use std::io::{Read, Write};
use std::process::{Command, ExitStatus, Stdio};
use std::thread::{self, JoinHandle};
use std::time::{Duration, Instant};

use super::scratch::{self, Writing};
use crate::{Error, ErrorKind, Limits, Result};

const MOST_ERROR_BYTES: u64 = 1 << 16;

/// What a program may spend, and the kind of error that its failure is.
pub(crate) struct Terms<'a> {
    pub most_bytes: u64,
    pub timeout: Duration,
    pub limits: &'a Limits,
    pub kind: ErrorKind,
}

pub(crate) struct Finished {
    pub status: ExitStatus,
    /// One byte more than was allowed, if the program printed too much.
    pub output: Vec<u8>,
    pub errors: Vec<u8>,
}

/// `name` is what errors call the program.
pub(crate) fn run(command: &mut Command, name: &str, input: &str, terms: Terms<'_>) -> Result<Finished> {
    let Terms { most_bytes: most, timeout, limits, kind } = terms;
    let fault = |cause: &dyn std::fmt::Display| Error::new(kind, format!("{name} failed: {cause}"));
    let _writing = Writing::begin();
    let spawned = command.stdin(Stdio::piped()).stdout(Stdio::piped()).stderr(Stdio::piped()).spawn();
    let mut child = spawned.map_err(|cause| fault(&cause))?;
    let (stdin, stdout, stderr, input) =
        (child.stdin.take(), child.stdout.take(), child.stderr.take(), input.to_owned());
    let output = thread::spawn(move || {
        // A program that needs no input may exit without reading it.
        let _ = stdin.map(|mut stdin| stdin.write_all(input.as_bytes()));
        let mut output = Vec::new();
        let _ = stdout.map(|stdout| stdout.take(most.saturating_add(1)).read_to_end(&mut output));
        output
    });
    let errors = thread::spawn(move || {
        let mut errors = Vec::new();
        if let Some(mut stderr) = stderr {
            let _ = stderr.by_ref().take(MOST_ERROR_BYTES).read_to_end(&mut errors);
            let _ = std::io::copy(&mut stderr, &mut std::io::sink());
        }
        errors
    });
    let began = Instant::now();
    let status = loop {
        match child.try_wait().map_err(|cause| fault(&cause))? {
            // An agent that a helper leaves running may keep its standard error open.
            Some(status) if output.is_finished() && (status.success() || errors.is_finished()) => {
                break status;
            }
            _ if limits.check_cancelled().is_err()
                || scratch::is_abandoned()
                || began.elapsed() > timeout =>
            {
                let _ = (child.kill(), child.wait());
                limits.check_cancelled()?;
                return Err(fault(&"it timed out"));
            }
            _ => thread::sleep(Duration::from_millis(2)),
        }
    };
    let read = |reader: JoinHandle<Vec<u8>>| reader.is_finished().then(|| reader.join().ok()).flatten();
    Ok(Finished {
        status,
        output: read(output).unwrap_or_default(),
        errors: read(errors).unwrap_or_default(),
    })
}
