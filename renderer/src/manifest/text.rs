//! A manifest as `helm template` prints it.

use chartproof_gocompat::{path, utf8};

use super::{Document, split};
use crate::base::dialect::Dialect;
use crate::{Error, Result};

const SOURCE: &[u8] = b"# Source: ";

/// The bytes that `helm template` prints. A post-renderer's `verbatim` output stands for all but the hooks.
pub(crate) fn joined(documents: &[&Document], verbatim: Option<&[u8]>) -> Vec<u8> {
    let size: usize =
        documents.iter().map(|document| document.bytes.len() + document.source.len() + 16).sum();
    let mut text = Vec::with_capacity(size + 1);
    match verbatim {
        Some(output) => text.extend_from_slice(utf8::trim_left_space(output)),
        None => documents.iter().filter(|it| !it.is_hook()).for_each(|it| it.write_to(&mut text)),
    }
    text.truncate(split::trim_end(&text).len());
    text.push(b'\n');
    documents.iter().filter(|document| document.is_hook()).for_each(|document| document.write_to(&mut text));
    text
}

/// The bytes that `helm template --show-only` prints of the manifest `whole`.
pub(crate) fn show_only(whole: &[u8], patterns: &[impl AsRef<str>], dialect: &Dialect) -> Result<Vec<u8>> {
    // Helm cuts its own output up again, so later documents in a file of `crds/` have no source.
    let pieces = split::documents(whole, dialect.splitting);
    let pieces: Vec<_> = pieces.into_iter().map(|range| (source_of(&whole[range.clone()]), range)).collect();
    let mut text = Vec::new();
    for pattern in patterns {
        let pattern = pattern.as_ref().replace(std::path::MAIN_SEPARATOR, "/");
        let before = text.len();
        for (source, range) in &pieces {
            if source.is_some_and(|source| path::file_matches(pattern.as_bytes(), source).unwrap_or(false)) {
                text.extend_from_slice(&[b"---\n", &whole[range.clone()], b"\n"].concat());
            }
        }
        if text.len() == before {
            return Err(Error::input(format!("could not find template {pattern} in chart"))
                .with_hint("a template that prints nothing counts as not found"));
        }
    }
    Ok(text)
}

impl Document {
    /// Appends the document under its `---` and `# Source:` lines.
    pub fn write_to(&self, text: &mut Vec<u8>) {
        for part in [b"---\n", SOURCE, self.source.as_bytes(), b"\n", &self.bytes, b"\n"] {
            text.extend_from_slice(part);
        }
    }
}

/// The path in a piece's first `# Source:` comment, without the chart's name.
fn source_of(piece: &[u8]) -> Option<&[u8]> {
    let rest = &piece[memchr::memmem::find(piece, SOURCE)? + SOURCE.len()..];
    let path = &rest[memchr::memchr(b'/', rest)? + 1..];
    path.split(|&byte| byte == b'\n').next()
}
