//! A line of a template, with the part that matters marked.

use super::wording::{shown, shown_line};
use crate::Location;

/// How many characters are kept before the mark, in it, and after it.
const WINDOW: [usize; 3] = [60, 100, 60];

/// A label that would reach beyond this column gets a line of its own.
const WIDTH: usize = 104;

/// A place in a file, ready to print.
#[derive(Clone, Debug, PartialEq, Eq)]
#[non_exhaustive]
pub struct Excerpt {
    /// `file:line`, or the file alone.
    pub place: String,
    /// The line's number.
    pub line: Option<usize>,
    /// The line's text before the mark, in it and after it, cut short where it is very long.
    pub source: Option<[String; 3]>,
    /// What to say about the mark. It may be empty.
    pub label: String,
    /// The way from here to the affected template, a step a line.
    pub trail: Vec<String>,
}

impl Excerpt {
    pub(super) fn new(location: &Location, label: &str, trail: &[Location]) -> Self {
        let step = |step: &Location| match &step.label {
            Some(label) => match label.strip_suffix(" here") {
                Some(verb) if !verb.ends_with(" from") => shown(format!("{verb} at {}", place(step))),
                Some(verb) => shown(format!("{verb} {}", place(step))),
                None => shown(format!("{}: {label}", place(step))),
            },
            None => shown(format!("by way of {}", place(step))),
        };
        Excerpt {
            place: shown(place(location)),
            line: location.line,
            source: location.source_line.as_deref().map(|line| cut(line.trim_end(), location)),
            label: shown(label),
            trail: trail.iter().map(step).collect(),
        }
    }

    /// The first location in full, and the calls that led there as its trail.
    pub(super) fn of_failure(locations: &[Location]) -> Option<Self> {
        let (first, calls) = locations.split_first()?;
        Some(Excerpt::new(first, first.label.as_deref().unwrap_or_default(), calls))
    }

    /// The lines to print below the source: carets under the mark, and the label.
    pub fn pointer(&self) -> Vec<String> {
        let Some([before, marked, _]) = &self.source else {
            return Vec::from_iter((!self.label.is_empty()).then(|| self.label.clone()));
        };
        let (indent, label) = (before.chars().count(), self.label.chars().count());
        let carets = " ".repeat(indent) + &"^".repeat(marked.chars().count().max(1));
        match label {
            0 => vec![carets],
            _ if carets.len() + label < WIDTH => vec![format!("{carets} {}", self.label)],
            _ => vec![carets, " ".repeat(indent.min(WIDTH.saturating_sub(label))) + &self.label],
        }
    }
}

fn place(location: &Location) -> String {
    match location.line {
        Some(line) => format!("{}:{line}", location.file),
        None => location.file.clone(),
    }
}

fn cut(line: &str, location: &Location) -> [String; 3] {
    let (start, length) = match location.column {
        Some(column) => (line.floor_char_boundary(column.saturating_sub(1)), location.length),
        None => (line.len() - line.trim_start().len(), line.len()),
    };
    let end = line.ceil_char_boundary(start.saturating_add(length).min(line.len()));
    let head = |text: &str, most: usize| match text.char_indices().nth(most) {
        Some((at, _)) => format!("{}…", &text[..at]),
        None => text.to_owned(),
    };
    let before = match line[..start].char_indices().nth_back(WINDOW[0]) {
        Some((at, _)) => format!("…{}", &line[at..start]),
        None => line[..start].to_owned(),
    };
    let mut parts = [before, head(&line[start..end], WINDOW[1]), head(&line[end..], WINDOW[2])];
    // Escaping goes part by part, so it would overlook a `##[` that the mark cuts through.
    if parts.concat().contains("##[") {
        parts = parts.map(|part| if part.starts_with(['[', '#']) { format!("\\{part}") } else { part });
    }
    parts.map(|part| shown_line(&part))
}

#[cfg(test)]
mod tests {
    use super::*;

    fn excerpt(line: &str, column: usize, length: usize) -> Excerpt {
        let location =
            Location { length, source_line: Some(line.into()), ..Location::position("a", 1, column) };
        Excerpt::new(&location, "", &[])
    }

    #[test]
    fn carets_stand_under_the_mark_after_tabs_and_accents() {
        let shown = excerpt("\té: {{ x }}", 9, 1);
        assert_eq!(shown.source.as_ref().unwrap(), &["    é: {{ ", "x", " }}"]);
        assert_eq!(shown.pointer(), ["          ^"]);
    }

    #[test]
    fn a_mark_beyond_the_line_or_inside_a_character_is_moved() {
        assert_eq!(excerpt("éé", 2, 1).source.unwrap(), ["", "é", "é"]);
        assert_eq!(excerpt("ab", 9, usize::MAX).source.unwrap(), ["ab", "", ""]);
    }

    #[test]
    fn a_very_long_line_is_cut_around_the_mark() {
        let line = format!("{0}x{0}", "-".repeat(5000));
        let [before, marked, after] = excerpt(&line, 5001, 1).source.unwrap();
        assert!(before.starts_with('…') && before.len() < 70 && after.ends_with('…') && after.len() < 70);
        assert_eq!(marked, "x");
    }
}
