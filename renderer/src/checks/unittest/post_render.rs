//! `postRenderer`: passes what the templates printed through a program, and tells the files apart again.

use std::collections::BTreeMap;

use super::RunProgram;
use crate::Result;

/// helm-unittest's own mark, which suites' programs may rely on.
const MARK: &str = "---\n#### file: ";
/// The name of all output if the program drops the marks.
pub(super) const WHOLE: &str = "manifest.yaml";

/// The new text of each file, by its full name.
pub(super) fn run(
    files: &BTreeMap<String, String>,
    (program, arguments): &(String, Vec<String>),
    chart: &str,
    run_program: &RunProgram,
) -> Result<BTreeMap<String, String>> {
    let input: String = files.iter().map(|(name, text)| format!("{MARK}{name}\n{}\n", text.trim())).collect();
    let output = run_program(program, arguments, input.as_bytes())?;
    let output = String::from_utf8_lossy(&output);
    // A program that reads YAML may drop the first `---`, and keep the comment.
    let marked = if output.starts_with(&MARK[4..]) { format!("---\n{output}") } else { output.to_string() };
    let parts = marked.split(MARK).skip(1).map(|part| part.split_once('\n').unwrap_or((part, "")));
    let mut files: BTreeMap<_, _> = parts.map(|(name, text)| (name.to_owned(), text.to_owned())).collect();
    if files.is_empty() {
        files.insert(format!("{chart}/{WHOLE}"), marked);
    }
    Ok(files)
}
