//! `.helmignore`. It looks like `.gitignore`, but the first rule that hides a path is final.

use chartproof_gocompat::path;

use crate::base::input::without_bom;
use crate::{Error, ErrorKind, Location, Result};

/// Helm's own last rule.
const HIDDEN_TEMPLATES: &str = "templates/.?*";
/// Helm's line reader gives up on a line of this length.
const LONGEST_LINE: usize = 64 * 1024;

pub(super) struct Rules(Vec<Rule>);

struct Rule {
    pattern: String,
    /// Whether the pattern has no wildcard, so that comparing is enough.
    is_plain: bool,
    /// Whether the pattern is for the whole path, not its last component.
    is_anchored: bool,
    is_for_folders: bool,
    /// `!` does not bring a path back: it hides every path that does not match.
    is_negated: bool,
}

impl Rules {
    pub fn parse(text: &[u8], file: &str) -> Result<Rules> {
        let text = String::from_utf8_lossy(without_bom(text));
        let mut rules = Vec::new();
        for (index, line) in text.split('\n').chain([HIDDEN_TEMPLATES]).enumerate() {
            let rule = Rule::parse(line).map_err(|why| {
                Error::new(ErrorKind::Chart, why).at(Location::position(file, index + 1, 1))
            })?;
            rules.extend(rule);
        }
        Ok(Rules(rules))
    }

    /// Whether the rules hide `path`, which is relative to the chart.
    pub fn hide(&self, path: &str, is_folder: bool) -> bool {
        let base = path.rsplit('/').next().unwrap_or(path);
        self.0.iter().any(|rule| {
            let matches = (is_folder || !rule.is_for_folders)
                && rule.matches(if rule.is_anchored { path } else { base });
            matches != rule.is_negated
        })
    }
}

impl Rule {
    fn parse(line: &str) -> Result<Option<Rule>, &'static str> {
        if line.len() >= LONGEST_LINE {
            return Err("this line is too long");
        }
        let line = line.trim();
        if line.is_empty() || line.starts_with('#') {
            return Ok(None);
        }
        if line.contains("**") {
            return Err("Helm does not support `**` in .helmignore");
        }
        // Helm tries each rule on this name, so it finds only the faults that this match reaches.
        if path::file_matches(line.as_bytes(), b"abc").is_err() {
            return Err("this is not a valid pattern");
        }
        let positive = line.strip_prefix('!').unwrap_or(line);
        let pattern = positive.strip_suffix('/').unwrap_or(positive);
        Ok(Some(Rule {
            pattern: pattern.strip_prefix('/').unwrap_or(pattern).to_owned(),
            is_plain: !pattern.contains(['*', '?', '[', '\\']),
            is_anchored: pattern.contains('/'),
            is_for_folders: pattern.len() < positive.len(),
            is_negated: positive.len() < line.len(),
        }))
    }

    fn matches(&self, name: &str) -> bool {
        if self.is_plain {
            return self.pattern == name;
        }
        path::file_matches(self.pattern.as_bytes(), name.as_bytes()).unwrap_or(false)
    }
}
