//! Misspelt names of Helm's built-in objects. The dot and `.Release` are maps, so a wrong key gives nothing, in silence.

use chartproof_gocompat::spelling;

use super::known::{Atom, Known};
use super::walk::Frame;
use super::{Misspelling, Surveyor};
use crate::syntax::{Span, name_end};

const OBJECTS: [&str; 7] = ["Values", "Release", "Chart", "Capabilities", "Files", "Template", "Subcharts"];
const OF_RELEASE: [&str; 6] = ["Name", "Namespace", "Service", "Revision", "IsInstall", "IsUpgrade"];

impl Surveyor<'_> {
    /// Looks at the first fields of `path`, such as `.Release.Name`, which the place at `span` takes from `holder`.
    pub(super) fn check_spelling(&mut self, frame: &Frame, span: Span, holder: &Known, path: &[u8]) {
        let (Some(Atom::Object(id)), Some(file)) = (holder.only(), &frame.file) else { return };
        if !self.memory.is_root(id) {
            return;
        }
        let (object, rest) = first_field(path);
        let (written, meant) = if object == "Release" {
            let (field, _) = first_field(rest);
            let Some(meant) = slip_for(field, &OF_RELEASE) else { return };
            (format!(".Release.{field}"), format!(".Release.{meant}"))
        } else {
            let Some(meant) = slip_for(object, &OBJECTS) else { return };
            // A helper may take either the root or a dict with a key such as `values`, and a template may set one.
            let is_in_helper = self.running.len() > 1;
            if is_in_helper || self.memory.field(holder, Some(object)).only() != Some(Atom::Nil) {
                return;
            }
            (format!(".{object}"), format!(".{meant}"))
        };
        let site = span.site(&frame.program.source, file, false);
        self.misspellings.push(Misspelling { site, written, meant });
    }
}

/// The name behind the dot that `path` starts with, and what follows it.
fn first_field(path: &[u8]) -> (&str, &[u8]) {
    if path.first() != Some(&b'.') {
        return ("", path);
    }
    let (field, rest) = path.split_at(name_end(path, 1));
    (str::from_utf8(&field[1..]).unwrap_or_default(), rest)
}

fn slip_for(name: &str, known: &[&'static str]) -> Option<&'static str> {
    if known.contains(&name) { None } else { spelling::nearest(name, known.iter().copied()) }
}
