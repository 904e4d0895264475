//! Renders only the templates that one finding is about.
//!
//! Undoing an edit to a shared helper or default often breaks some other template, whose own edits
//! would then look like causes too. Without the other templates that cannot happen.

use chartproof_gocompat::Text;
use memchr::memmem;

use crate::analysis::sources::FilePair;
use crate::analysis::{Outcome, Problem};
use crate::base::names::within_own_chart;

/// The file names, without their folders, of the templates to keep besides those that define helpers.
#[derive(Clone, PartialEq, Eq, Hash)]
pub(super) struct Focus(Vec<Text>);

impl Focus {
    /// The problem's templates, and those that they include by path, as for a checksum.
    pub fn on(problem: &Problem) -> Option<Focus> {
        problem.subject()?;
        let mut names: Vec<Text> = Vec::new();
        for template in problem.templates() {
            names.push(file_name(template).into());
            let texts = [&problem.reference, &problem.side].map(|run| run.plan()?.template_source(template));
            let quoted = texts.into_iter().flatten().flat_map(|text| text.split('"'));
            names.extend(
                quoted.filter(|it| it.ends_with(".yaml") && it.contains('/')).map(|it| file_name(it).into()),
            );
        }
        names.sort_unstable();
        names.dedup();
        Some(Focus(names))
    }

    /// Whether a focused render with nothing undone still shows the problem. It does not when another
    /// template has a part in it, through `set`.
    pub fn is_faithful(problem: &Problem, outcome: &Outcome) -> bool {
        let Ok(objects) = outcome else { return false };
        !problem.is_gone(outcome)
            && problem.actual.as_ref().is_none_or(|actual| objects.get(&actual.key).is_some())
    }

    /// Whether a focused render can depend on the file.
    pub fn may_read(&self, FilePair { path, old, new }: &FilePair) -> bool {
        match within_own_chart(path).split_once('/') {
            Some(("crds", _)) => false,
            Some(("templates", _)) => {
                [old, new].into_iter().flatten().any(|text| self.keeps(path, || defines(text)))
            }
            _ => true,
        }
    }

    /// Whether a focused render has the template `path`.
    pub fn keeps(&self, path: &str, defines: impl FnOnce() -> bool) -> bool {
        let name = file_name(path);
        name.starts_with('_') || self.0.iter().any(|kept| &**kept == name) || defines()
    }
}

/// Whether a template may define others.
pub(super) fn defines(text: &[u8]) -> bool {
    memmem::find(text, b"define \"").is_some()
}

fn file_name(path: &str) -> &str {
    path.rsplit('/').next().unwrap_or(path)
}
