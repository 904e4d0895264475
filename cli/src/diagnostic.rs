//! Shows why a command stopped, as a compiler would.

use annotate_snippets::{AnnotationKind, Group, Level, Origin, Renderer, Snippet};
use chartproof::Location;
use chartproof::project::Entry;

use crate::failure::Failure;
use crate::output::{self, plain};

impl Failure {
    /// Prints the failure on standard error.
    pub fn print(&self) {
        self.print_about("");
    }

    /// Prints the failure of one release among many.
    pub fn print_for(&self, entry: &Entry) {
        self.print_about(&format!(" in {}", plain(&entry.to_string())));
    }

    fn print_about(&self, subject: &str) {
        let (message, locations, hint) = match self {
            Failure::Library(error) => (error.message(), error.locations(), error.hint()),
            Failure::Message(message) => (message.as_str(), &[][..], None),
            Failure::ClosedPipe => return,
        };
        // The chart's own words stay as they are, line breaks included, so they bypass the snippet layout.
        let red = anstyle::AnsiColor::BrightRed.on_default().bold();
        let mut text = format!("{red}error{red:#}{subject}: {}\n", plain(message));
        let mut group = Group::with_level(Level::ERROR);
        for (depth, location) in locations.iter().enumerate() {
            group = with_location(group, location, depth == 0);
        }
        if let Some(hint) = hint {
            group = group.element(Level::HELP.message(plain(hint)));
        }
        if !group.is_empty() {
            text += &Renderer::styled().render(&[group]);
            text.push('\n');
        }
        output::print_error_text(&text);
    }
}

fn with_location<'a>(group: Group<'a>, location: &'a Location, is_first: bool) -> Group<'a> {
    let file = plain(&location.file);
    let label = location.label.as_deref().map(plain);
    if let (Some(line), Some(source)) = (location.line, &location.source_line) {
        let start = source.floor_char_boundary(location.column.unwrap_or(1).saturating_sub(1));
        let end = source.floor_char_boundary(start + location.length);
        let kind = if is_first { AnnotationKind::Primary } else { AnnotationKind::Context };
        let mark = kind.span(start..end).label(label);
        return group.element(Snippet::source(source).path(file).line_start(line).annotation(mark));
    }
    let mut origin = Origin::path(file);
    if let Some(line) = location.line {
        origin = origin.line(line);
    }
    if let Some(column) = location.column {
        origin = origin.char_column(column);
    }
    match label {
        Some(label) => group.element(origin).element(Level::NOTE.no_name().message(label)),
        None => group.element(origin),
    }
}
