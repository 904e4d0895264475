//! An edit as a cause: where it is written, and what each side has there.

use chartproof_gocompat::yaml::Node;
use chartproof_gocompat::{Data, Step, Text};
use foldhash::HashMap;
use similar::DiffOp;

use super::sources::{Edit, Sources};
use crate::Location;
use crate::analysis::Problem;
use crate::analysis::causes::seen;
use crate::analysis::sources::FilePair;
use crate::base::names::path_text;
use crate::render::Plan;
use crate::report::{Cause, CauseKind, FieldValue};
use crate::values::Origin;

/// The longest value that a cause quotes.
const LONGEST_SHOWN: usize = 80;

impl Sources<'_> {
    pub fn blame(&self, problem: &mut Problem, index: usize, hunk: Option<&DiffOp>, confirmed: bool) {
        let release = &self.plan.inputs.release;
        let full = |file: usize| format!("{}/{}", release.chart.name(), self.files[file].path);
        let (kind, fact, location, saw) = match &self.edits[index] {
            Edit::File(file) => {
                let FilePair { path, old, new } = &self.files[*file];
                let mut location = Location::file(full(*file));
                let mut saw =
                    [old, new].map(|bytes| if bytes.is_some() { "present" } else { "absent" }.to_owned());
                if let Some((text, hunk)) = self.text(index).zip(hunk) {
                    let (line, source_line) = text.new_line_at(hunk);
                    location.line = Some(line);
                    location.source_line = source_line;
                    saw = match hunk {
                        DiffOp::Insert { .. } => ["absent", "added"],
                        DiffOp::Delete { .. } => ["more text before this", "removed"],
                        _ => ["other text", "this text"],
                    }
                    .map(str::to_owned);
                }
                (CauseKind::File, format!("file {path}"), location, saw)
            }
            Edit::Key { file, path, old, new } => {
                let steps: Vec<Step> = path.iter().cloned().map(Step::Key).collect();
                let (what, location) = match *file {
                    Some(file) if self.files[file].path.ends_with("Chart.yaml") => {
                        ("Chart.yaml", self.key_in(file, full(file), path))
                    }
                    Some(file) => ("default value", self.key_in(file, full(file), path)),
                    None => {
                        let whole = || Location::file(self.origin(problem, index).unwrap_or("values"));
                        ("value", self.line_of(problem, index, &steps).unwrap_or_else(whole))
                    }
                };
                problem.shown_values.extend([old, new].into_iter().flatten().cloned());
                (CauseKind::Value, format!("{what} {}", path_text(&steps)), location, [old, new].map(quote))
            }
        };
        let seen = seen([&problem.reference, &problem.side], saw);
        problem.finding.causes.push(Cause { kind, fact, location, seen, via: Vec::new(), confirmed });
    }

    /// The line that sets one of the user's values. Each costs a merge, so only the first edits get one.
    fn line_of(&self, problem: &Problem, index: usize, path: &[Step]) -> Option<Location> {
        const MOST_LOCATED: usize = 64;
        if index >= MOST_LOCATED {
            return None;
        }
        let plans = [&problem.side, &problem.reference].into_iter().filter_map(|run| run.plan());
        let mut places = plans.filter_map(|Plan { inputs, .. }| {
            inputs.release.values.location(path, inputs.dialect, self.analysis.limits)
        });
        places.next().filter(|at| at.line.is_some())
    }

    /// What gave one of the user's values: on the side, or else in the reference.
    fn origin(&self, problem: &Problem, index: usize) -> Option<&str> {
        let find = || {
            let paths = self.edits.iter().map_while(|edit| match edit {
                Edit::Key { file: None, path, .. } => Some(path.iter().cloned().map(Step::Key).collect()),
                _ => None,
            });
            let paths: Vec<Vec<Step>> = paths.collect();
            let [own, other] = [&problem.side, &problem.reference].map(|run| {
                let inputs = &run.plan()?.inputs;
                inputs.release.values.origins(&paths, inputs.dialect, self.analysis.limits).ok()
            });
            let label = |all: &Option<Vec<Option<Origin>>>, at: usize| {
                Some(all.as_ref()?[at].as_ref()?.label.clone())
            };
            (0..paths.len()).map(|at| label(&own, at).or_else(|| label(&other, at))).collect()
        };
        self.origins.get_or_init(find).get(index)?.as_deref()
    }

    /// The line of a key in the side's file, or of the nearest key above it that is there.
    fn key_in(&self, file: usize, name: String, path: &[Text]) -> Location {
        let (keys, lines) = self.key_lines[file].get_or_init(|| {
            let bytes = self.files[file].new.as_deref().unwrap_or_default();
            let root = Node::read(bytes, &self.analysis.limits.yaml()).ok();
            let mut keys = HashMap::default();
            let mut pending = Vec::from_iter(root.as_ref().map(|root| (Vec::new(), root)));
            while let Some((path, node)) = pending.pop() {
                for (key, value) in node.as_map().unwrap_or_default() {
                    let below = [&path[..], &[Text::from(key.text().unwrap_or_default())]].concat();
                    keys.insert(below.clone(), key.line);
                    pending.push((below, value));
                }
            }
            (keys, String::from_utf8_lossy(bytes).lines().map(str::to_owned).collect())
        });
        let line = (1..=path.len()).rev().find_map(|length| keys.get(&path[..length])).copied();
        Location {
            line,
            source_line: line.and_then(|line| lines.get(line - 1).cloned()),
            ..Location::file(name)
        }
    }
}

/// A long value is not cut short, since the rest of a secret could no longer be recognised.
fn quote(value: &Option<Data>) -> String {
    match value.as_ref().map(|value| (value, FieldValue(value.clone()).to_string())) {
        None => "unset".into(),
        Some((_, text)) if text.len() <= LONGEST_SHOWN => text,
        Some((Data::List(items), _)) => format!("a list of {}", items.len()),
        Some((Data::Map(map), _)) => format!("a map of {}", map.len()),
        Some(_) => "a long text".into(),
    }
}
