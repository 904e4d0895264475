//! The report for a terminal.

use std::fmt::{self, Display, Formatter};

use super::outline::{Entry, Excerpt, FieldDiff, Outline, Section};
use super::{FindingKind, LineKind, Report, Suite};

/// The column at which everything about an object starts.
const MARGIN: &str = "         ";
/// How many objects a note lists.
const LISTED: usize = 5;
/// How many items a row of the overview lists.
const OVERVIEW: usize = 20;
/// How many lines of a folded field are shown.
const UNFOLDED: usize = 8;
const MOST_COLUMNS: usize = 400;

// Only the terminal's own basic colours, which its theme keeps readable.
const BOLD: &str = "1";
const FAINT: &str = "2";
const RED: &str = "31";
const GREEN: &str = "32";
const CYAN: &str = "36";
const GRAVE: &str = "1;31";
const GOOD: &str = "1;32";
const WARY: &str = "1;33";
const GUTTER: &str = "1;34";

#[derive(Clone, Copy)]
struct Pen {
    has_colour: bool,
}

const PLAIN: Pen = Pen { has_colour: false };
const COLOURED: Pen = Pen { has_colour: true };

impl Report {
    /// What [`Display`] prints, in a terminal's colours.
    pub fn coloured(&self) -> impl Display {
        fmt::from_fn(|f| COLOURED.outline(f, &self.outline()))
    }
}

impl Suite {
    /// What [`Display`] prints, in a terminal's colours.
    pub fn coloured(&self) -> impl Display {
        fmt::from_fn(|f| COLOURED.outline(f, &self.outline()))
    }
}

impl Display for Report {
    fn fmt(&self, f: &mut Formatter<'_>) -> fmt::Result {
        PLAIN.outline(f, &self.outline())
    }
}

impl Display for Suite {
    fn fmt(&self, f: &mut Formatter<'_>) -> fmt::Result {
        PLAIN.outline(f, &self.outline())
    }
}

impl Display for Section {
    fn fmt(&self, f: &mut Formatter<'_>) -> fmt::Result {
        PLAIN.section(f, self)
    }
}

fn colour_of(kind: FindingKind) -> &'static str {
    if kind.is_grave() { GRAVE } else { WARY }
}

fn within_width(text: &str) -> String {
    text.char_indices().nth(MOST_COLUMNS).map_or_else(|| text.into(), |(end, _)| format!("{}…", &text[..end]))
}

impl Pen {
    fn paint(self, style: &str, text: impl Display) -> impl Display {
        fmt::from_fn(move |f| {
            if self.has_colour { write!(f, "\x1b[{style}m{text}\x1b[0m") } else { write!(f, "{text}") }
        })
    }

    /// A word in the margin, and what it is about.
    fn headline(self, f: &mut Formatter<'_>, style: &str, word: &str, rest: impl Display) -> fmt::Result {
        let gap = MARGIN.len().saturating_sub(word.len()).max(1);
        writeln!(f, "{}{:gap$}{rest}", self.paint(style, word), "")
    }

    fn outline(self, f: &mut Formatter<'_>, outline: &Outline) -> fmt::Result {
        let Some(gravest) = outline.sections.iter().flat_map(|section| &section.entries).next() else {
            writeln!(f, "{}", self.paint(GOOD, &outline.verdict))?;
            return self.notes(f, outline);
        };
        writeln!(f, "{}", self.paint(colour_of(gravest.kind), &outline.verdict))?;
        for reason in outline.reasons() {
            writeln!(f, "  {reason}")?;
        }
        writeln!(f)?;
        self.sides(f, &outline.sides)?;
        self.overview(f, &outline.overview)?;
        for section in &outline.sections {
            self.section(f, section)?;
            writeln!(f)?;
        }
        if !outline.notes.is_empty() {
            self.notes(f, outline)?;
            writeln!(f)?;
        }
        // The eye is here when the command ends.
        writeln!(f, "{}", self.paint(BOLD, &outline.summary))?;
        for remedy in &outline.remedies {
            writeln!(f, "{} {}:", self.paint(GOOD, "smallest fix"), remedy.scope)?;
            remedy.lines.iter().try_for_each(|line| writeln!(f, "    {line}"))?;
        }
        Ok(())
    }

    /// It is indented, so that a word in the margin is always a type of finding.
    fn overview(self, f: &mut Formatter<'_>, rows: &[(&str, Vec<String>)]) -> fmt::Result {
        for (word, items) in rows {
            let left = (items.len() > OVERVIEW).then(|| format!("and {} more", items.len() - OVERVIEW));
            for (position, item) in items.iter().take(OVERVIEW).chain(&left).enumerate() {
                let word = format!("{:9}", if position == 0 { word } else { "" });
                writeln!(f, "  {}  {}", self.paint(CYAN, word), within_width(item))?;
            }
        }
        if rows.is_empty() { Ok(()) } else { writeln!(f) }
    }

    fn sides(self, f: &mut Formatter<'_>, rows: &[[String; 5]]) -> fmt::Result {
        // A sweep's versions that are alike share a row.
        let is_version = |row: &[String; 5]| row[2].strip_prefix("mock ") == Some(&row[0]);
        let runs = rows.chunk_by(|a, b| is_version(a) && is_version(b) && a[4] == b[4]).map(|run| {
            let mut row = run[0].clone();
            if let [_, .., last] = run {
                row[0] = format!("{} to {}", row[0], last[0]);
            }
            if is_version(&run[0]) {
                row[2] = "mock".into();
            }
            row
        });
        let rows: Vec<_> = runs.collect();
        let width = |column: usize| rows.iter().map(|row| row[column].chars().count()).max().unwrap_or(0);
        let widths = [0, 1, 2, 3].map(width);
        for row in &rows {
            let cells = (1..4).filter(|&column| widths[column] > 0);
            let middle: String =
                cells.map(|column| format!("{:1$}  ", row[column], widths[column])).collect();
            writeln!(f, "{:2$}  {}", row[0], self.paint(FAINT, middle + &row[4]), widths[0])?;
        }
        if rows.is_empty() { Ok(()) } else { writeln!(f) }
    }

    fn notes(self, f: &mut Formatter<'_>, outline: &Outline) -> fmt::Result {
        for (note, objects) in &outline.notes {
            self.headline(f, CYAN, "note", note)?;
            let listed = if objects.len() > LISTED { LISTED - 1 } else { objects.len() };
            for object in &objects[..listed] {
                writeln!(f, "{MARGIN}  {}", self.paint(FAINT, object))?;
            }
            if let left @ 1.. = objects.len() - listed {
                writeln!(f, "{MARGIN}  {}", self.paint(FAINT, format_args!("and {left} more")))?;
            }
        }
        Ok(())
    }

    fn section(self, f: &mut Formatter<'_>, section: &Section) -> fmt::Result {
        for (position, entry) in section.entries.iter().enumerate() {
            // A run of objects with one verdict has it once, at its end.
            let next = section.entries.get(position + 1);
            let is_repeated = next.is_some_and(|next| next.verdict == entry.verdict)
                && entry.fields.is_empty()
                && entry.owners.is_empty();
            self.entry(f, entry, !is_repeated)?;
        }
        let last_line = section.excerpts.iter().filter_map(|excerpt| excerpt.line).max().unwrap_or(0);
        let width = last_line.to_string().len() + 1;
        section.excerpts.iter().try_for_each(|excerpt| self.excerpt(f, excerpt, width))?;
        let bullet = format!("{:width$} {}", "", self.paint(GUTTER, "="));
        section.remarks.iter().try_for_each(|remark| writeln!(f, "{bullet} {remark}"))?;
        for advice in &section.advice {
            writeln!(f, "{bullet} {}: {advice}", self.paint(GOOD, "way through"))?;
        }
        for (caption, lines) in &section.fixes {
            write!(f, "{bullet} {}:", self.paint(GOOD, caption))?;
            match &lines[..] {
                [line] => write!(f, " {line}")?,
                lines => lines.iter().try_for_each(|line| write!(f, "\n{:width$}     {line}", ""))?,
            }
            writeln!(f)?;
        }
        for entry in section.entries.iter().filter(|entry| entry.has_fields_last()) {
            writeln!(
                f,
                "{MARGIN}{}",
                self.paint(FAINT, format_args!("what changes in {}:", entry.full_title()))
            )?;
            entry.fields.iter().try_for_each(|field| self.field(f, field))?;
        }
        Ok(())
    }

    fn entry(self, f: &mut Formatter<'_>, entry: &Entry, with_verdict: bool) -> fmt::Result {
        self.headline(f, colour_of(entry.kind), entry.kind.name(), self.paint(BOLD, &entry.title))?;
        for (position, label) in entry.owner_labels().iter().enumerate() {
            let word = if position == 0 { "in" } else { "  " };
            writeln!(f, "{MARGIN}{}", self.paint(FAINT, format_args!("{word} {label}")))?;
        }
        if let Some(verdict) = entry.verdict.as_ref().filter(|_| with_verdict) {
            writeln!(f, "{MARGIN}{verdict}")?;
        }
        if !entry.has_fields_last() {
            entry.fields.iter().try_for_each(|field| self.field(f, field))?;
        }
        for (state, path) in &entry.files {
            writeln!(f, "{MARGIN}{} {path}", self.paint(FAINT, format_args!("{state:8}")))?;
        }
        Ok(())
    }

    fn field(self, f: &mut Formatter<'_>, field: &FieldDiff) -> fmt::Result {
        write!(f, "{MARGIN}{}", self.paint(CYAN, &field.path))?;
        if let Some([old, new]) = &field.brief {
            writeln!(f, ": {} → {}", self.paint(RED, old), self.paint(GREEN, new))?;
        } else {
            writeln!(f)?;
            let most = if field.is_folded { UNFOLDED } else { usize::MAX };
            for line in field.lines.iter().take(most) {
                let (style, sign) = match line.kind {
                    LineKind::Removed => (RED, '-'),
                    LineKind::Added => (GREEN, '+'),
                    LineKind::Same => (FAINT, ' '),
                    LineKind::Gap => (FAINT, '…'),
                };
                let text = format!("{sign} {}", within_width(&line.text));
                let text = if line.text.is_empty() { text.trim_end() } else { &text };
                writeln!(f, "{MARGIN}  {}", self.paint(style, text))?;
            }
            if let left @ 1.. = field.lines.len().saturating_sub(most) {
                writeln!(
                    f,
                    "{MARGIN}  {}",
                    self.paint(FAINT, format_args!("… {left} more, which -o html shows"))
                )?;
            }
        }
        field.remark.iter().try_for_each(|remark| writeln!(f, "{MARGIN}  {}", self.paint(FAINT, remark)))
    }

    fn excerpt(self, f: &mut Formatter<'_>, excerpt: &Excerpt, width: usize) -> fmt::Result {
        writeln!(f, "{:width$}{} {}", "", self.paint(GUTTER, "-->"), excerpt.place)?;
        let bar = format!("{:width$} {}", "", self.paint(GUTTER, "|"));
        if let Some(source) = &excerpt.source {
            let number = excerpt.line.map(|line| line.to_string()).unwrap_or_default();
            let gutter = format!("{number:>width$} |");
            writeln!(f, "{bar}\n{} {}", self.paint(GUTTER, gutter), source.concat())?;
        }
        excerpt.pointer().iter().try_for_each(|line| writeln!(f, "{bar} {}", self.paint(WARY, line)))?;
        excerpt.trail.iter().try_for_each(|step| writeln!(f, "{bar} {}", self.paint(FAINT, step)))
    }
}
