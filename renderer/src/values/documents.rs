//! Where the documents of a values file lie.

use memchr::{memchr_iter, memmem};

use crate::base::dialect::Dialect;

/// The parts of a file that Helm parses one by one, each with the number of lines before it.
pub(super) fn parts<'a>(text: &'a [u8], dialect: &Dialect) -> Vec<(usize, &'a [u8])> {
    let cuts = memmem::find_iter(text, b"\n---").filter(|_| dialect.merges_values_documents).map(|at| at + 1);
    let (mut start, mut before) = (0, 0);
    let part = |end| {
        let part = &text[std::mem::replace(&mut start, end)..end];
        let lines = memchr_iter(b'\n', part).count();
        before += lines;
        (before - lines, part)
    };
    cuts.chain([text.len()]).map(part).collect()
}

/// The first line of each document after the first that holds something.
pub(super) fn dropped(text: &[u8]) -> Vec<usize> {
    let mut found = Vec::new();
    if [b"\n---", b"\n..."].iter().all(|marker| memmem::find(text, *marker).is_none()) {
        return found;
    }
    let (mut has_begun, mut is_new) = (false, false);
    for (number, line) in (1..).zip(text.split(|&byte| byte == b'\n')) {
        let after_marker = (line.strip_prefix(b"---").or(line.strip_prefix(b"...")))
            .filter(|rest| rest.first().is_none_or(u8::is_ascii_whitespace));
        is_new |= has_begun && after_marker.is_some();
        let content = after_marker.unwrap_or(line).trim_ascii();
        let has_content = !matches!(content.first(), None | Some(b'#' | b'%'));
        has_begun |= has_content || after_marker.is_some();
        if has_content && std::mem::take(&mut is_new) && !matches!(content, b"{}" | b"null" | b"~") {
            found.push(number);
        }
    }
    found
}
