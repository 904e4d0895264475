//! The text of a golden.

use std::collections::BTreeSet;

use chartproof_gocompat::yaml;

use super::Shown;
use crate::base::input;
use crate::report::printable;
use crate::{Error, Limits, Location, Object, Result};

const FIRST_LINE: &str = "# chartproof golden, version ";
const NAME: &str = "# Name: ";
const NAMESPACE: &str = "# Namespace: ";
const OUTSIDE: &str = "# Not in the repository: ";
const UNREAD: &str = "# Does nothing: ";
const SOURCE: &str = "# Source: ";
pub(super) const VERSION: u32 = 3;

/// What the first lines of a golden say.
pub(crate) struct Header {
    pub version: u32,
    /// The path under which it was written, within `golden/` and without `.yaml`. A copy has another.
    pub name: Option<String>,
    pub namespace: Option<String>,
    /// The secrets of which it has no digest, since they are not in the repository.
    pub outside: BTreeSet<String>,
    /// The values that did nothing when it was written.
    pub unread: BTreeSet<String>,
}

impl Header {
    /// `None` unless chartproof wrote this text.
    pub fn read(text: &[u8]) -> Option<Header> {
        let text = input::decode("", text).ok()?;
        let mut lines =
            text.split(|&byte| byte == b'\n').map_while(|line| str::from_utf8(line).ok()).map(str::trim_end);
        let version = lines.next()?.strip_prefix(FIRST_LINE)?.parse().ok()?;
        let lines: Vec<&str> = lines.take_while(|line| line.starts_with('#')).collect();
        let field = |start: &str| lines.iter().find_map(|line| line.strip_prefix(start)).map(str::to_owned);
        let all = |start: &str| {
            lines.iter().filter_map(|line| line.strip_prefix(start)).map(str::to_owned).collect()
        };
        Some(Header {
            version,
            name: field(NAME),
            namespace: field(NAMESPACE),
            outside: all(OUTSIDE),
            unread: all(UNREAD),
        })
    }

    /// Whether the value of this name may have done nothing when the golden was written. Versions 1 and 2 do not tell.
    pub fn may_have_unread(&self, name: &str) -> bool {
        self.version < 3 || self.unread.contains(name)
    }

    /// Refuses a golden of a later release, which `file` names.
    pub fn check_version(&self, file: &str) -> Result<()> {
        if (1..=VERSION).contains(&self.version) {
            return Ok(());
        }
        let message =
            format!("this chartproof reads versions 1 to {VERSION} of goldens, not version {}", self.version);
        Err(Error::input(message).at(Location::position(file, 1, 1)))
    }
}

pub(super) fn write(name: &str, namespace: &str, Shown { objects, outside, unread, .. }: &Shown) -> String {
    let mut text =
        format!("{FIRST_LINE}{VERSION}\n{NAME}{}\n{NAMESPACE}{}\n", printable(name), printable(namespace));
    for line in outside {
        text += &format!("{OUTSIDE}{line}\n");
    }
    for line in unread {
        text += &format!("{UNREAD}{line}\n");
    }
    for Object { source, data } in objects {
        text += &format!("---\n{SOURCE}{}\n{}", printable(source), yaml::write(data));
    }
    text
}

/// The objects of the golden `file`, each with its template where the comments still tell that.
pub(super) fn read(file: &str, text: &[u8], limits: &Limits) -> Result<Vec<Object>> {
    let documents: Vec<_> =
        input::documents(file, text, limits)?.into_iter().filter(|data| !data.is_null()).collect();
    let text = String::from_utf8_lossy(text);
    let sources: Vec<&str> = text.lines().filter_map(|line| line.strip_prefix(SOURCE)).collect();
    let sources = if sources.len() == documents.len() { sources } else { vec![file; documents.len()] };
    Ok(sources
        .into_iter()
        .zip(documents)
        .map(|(source, data)| Object { source: source.into(), data })
        .collect())
}
