//! Standard streams and files: everything that the commands write goes through here.

use std::borrow::Cow;
use std::io::{self, Read, Write};

use chartproof::{Limit, Limits};

use crate::failure::{Failure, Result};

/// Writes to standard output.
pub fn print(bytes: impl AsRef<[u8]>) -> Result<()> {
    let mut out = io::stdout().lock();
    out.write_all(bytes.as_ref()).and_then(|()| out.flush()).map_err(|cause| match cause.kind() {
        io::ErrorKind::BrokenPipe => Failure::ClosedPipe,
        _ => Failure::new(format!("cannot write to standard output: {cause}")),
    })
}

/// Prints a warning on standard error.
pub fn warn(message: &str) {
    let yellow = anstyle::AnsiColor::Yellow.on_default().bold();
    print_error_text(&format!("{yellow}warning{yellow:#}: {}\n", plain(message)));
}

/// Writes to standard error, without its colours unless that is a terminal.
pub fn print_error_text(text: &str) {
    // With standard error gone there is nobody left to tell.
    let _ = anstream::stderr().write_all(text.as_bytes());
}

/// `text` with its control characters spelled out, so that it cannot drive the terminal.
pub fn plain(text: &str) -> Cow<'_, str> {
    let is_harmless = |c: char| !c.is_control() || c == '\n' || c == '\t';
    if text.chars().all(is_harmless) {
        return text.into();
    }
    text.chars()
        .map(|c| if is_harmless(c) { c.to_string() } else { c.escape_default().to_string() })
        .collect()
}

/// `text` as it may stand in a comment of YAML.
pub fn one_line(text: &str) -> String {
    plain(text).replace(['\n', '\u{2028}', '\u{2029}'], " ")
}

/// All of standard input.
pub fn read_stdin(limits: &Limits) -> Result<Vec<u8>> {
    let (most, mut bytes) = (limits.get(Limit::InputBytes), Vec::new());
    let read = io::stdin().take(most.saturating_add(1)).read_to_end(&mut bytes);
    if read.map_err(|cause| Failure::new(format!("cannot read standard input: {cause}")))? as u64 > most {
        return Err(Failure::new(format!(
            "standard input is longer than {most} bytes; raise the limit with --limit input-bytes=N"
        )));
    }
    Ok(bytes)
}
