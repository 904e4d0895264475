//! GitHub's Markdown, for a comment on a pull request or a job's summary.

use chartproof::report::{Entry, Excerpt, LineKind, Outline, Section, Suite};

/// GitHub refuses a comment of more than 65,536 characters.
const MOST_BYTES: usize = 60_000;
/// The most lines of one block of code, so that one large object does not crowd out the others.
const MOST_LINES: usize = 120;
const MOST_COLUMNS: usize = 300;
/// How many objects a note names.
const LISTED: usize = 5;

/// Blocks of Markdown, up to what a comment can hold.
#[derive(Default)]
struct Page {
    text: String,
    is_cut: bool,
}

pub fn page(suite: &Suite) -> String {
    let mut page = Page::default();
    page.push(format!("## chartproof · {}", suite.summary()));
    match suite.lone() {
        Some(report) => page.report(&report.outline(), "###"),
        None => page.checks(suite),
    }
    if page.is_cut {
        page.text += "**The report is too long for a comment, and ends here.** `-o html` gives all of it.\n";
    }
    page.text.trim_end().to_owned() + "\n"
}

impl Page {
    fn push(&mut self, block: String) {
        self.is_cut |= self.text.len() + block.len() > MOST_BYTES;
        if !self.is_cut {
            self.text += &block;
            self.text += "\n\n";
        }
    }

    fn checks(&mut self, suite: &Suite) {
        let mut clean = Vec::new();
        for check in &suite.checks {
            match check.outcome.as_ref().map(|report| report.outline()) {
                Ok(outline) if outline.sections.is_empty() => {
                    let notes = outline.notes.iter().map(|(note, _)| format!("\n  - {}", words(note)));
                    clean.push(format!("- {}{}", code(&check.title()), notes.collect::<String>()));
                }
                Ok(outline) => {
                    self.push(format!("### {}: {}", code(&check.title()), outline.summary));
                    self.report(&outline, "####");
                }
                Err(_) => check.failure().iter().for_each(|section| self.section(section, "###")),
            }
        }
        self.folded(&format!("{} without findings", clean.len()), &clean);
    }

    fn report(&mut self, outline: &Outline, level: &str) {
        let rows = outline.sides.iter().map(|[name, rest @ ..]| {
            format!("\n| {} | {} |", code(name), rest.each_ref().map(|cell| words(cell)).join(" | "))
        });
        let head = "| Side | Source | Cluster | Helm | Objects |\n|---|---|---|---|--:|";
        self.push(head.to_owned() + &rows.collect::<String>());
        outline.sections.iter().for_each(|section| self.section(section, level));
        let notes = outline.notes.iter().map(|(note, objects)| {
            let mut named: Vec<_> = objects.iter().take(LISTED).map(|object| code(object)).collect();
            named.extend((objects.len() > LISTED).then(|| format!("and {} more", objects.len() - LISTED)));
            format!("- {}{}{}", words(note), if named.is_empty() { "" } else { ": " }, named.join(", "))
        });
        self.folded(&format!("Notes ({})", outline.notes.len()), &notes.collect::<Vec<_>>());
        if !outline.remedies.is_empty() {
            self.push(format!("{level} The smallest fix"));
        }
        for remedy in &outline.remedies {
            self.push(format!(
                "A checked fix {}:\n\n{}",
                words(&remedy.scope),
                fenced("text", &remedy.lines)
            ));
        }
    }

    fn folded(&mut self, summary: &str, items: &[String]) {
        if !items.is_empty() {
            self.push(format!("<details><summary>{summary}</summary>\n\n{}\n\n</details>", items.join("\n")));
        }
    }

    fn section(&mut self, section: &Section, level: &str) {
        section.entries.iter().for_each(|entry| self.entry(entry, level));
        section.excerpts.iter().for_each(|excerpt| self.push(place(excerpt)));
        if !section.remarks.is_empty() {
            let lines: Vec<_> = section.remarks.iter().map(|remark| format!("> {}", words(remark))).collect();
            self.push(lines.join("  \n"));
        }
        for (caption, lines) in &section.fixes {
            self.push(match &lines[..] {
                [line] => format!("**{}:** {}", words(caption), code(line)),
                _ => format!("**{}:**\n\n{}", words(caption), fenced("text", lines)),
            });
        }
    }

    fn entry(&mut self, entry: &Entry, level: &str) {
        let title = if entry.resource.is_some() { code(&entry.title) } else { words(&entry.title) };
        self.push(format!("{level} {}: {title}", entry.kind));
        entry.verdict.iter().for_each(|verdict| self.push(words(verdict)));
        let mut lines = Vec::new();
        for field in &entry.fields {
            lines.push(format!("@@ {} @@", field.path));
            lines.extend(field.lines.iter().map(|line| match line.kind {
                LineKind::Removed => format!("- {}", line.text),
                LineKind::Added => format!("+ {}", line.text),
                LineKind::Gap => "  …".to_owned(),
                _ => format!("  {}", line.text),
            }));
            lines.extend(field.remark.iter().map(|remark| format!("# {remark}")));
        }
        if !lines.is_empty() {
            self.push(fenced("diff", &lines));
        }
        let files: Vec<_> = entry.files.iter().map(|(state, path)| format!("{state:8} {path}")).collect();
        if !files.is_empty() {
            self.push(fenced("text", &files));
        }
    }
}

fn place(excerpt: &Excerpt) -> String {
    let mut lines = Vec::new();
    let number = excerpt.line.map(|line| line.to_string()).unwrap_or_default();
    lines.extend(excerpt.source.iter().map(|source| format!("{number} | {}", source.concat())));
    lines.extend(excerpt.pointer().iter().map(|line| format!("{:1$} | {line}", "", number.len())));
    lines.extend(excerpt.trail.iter().cloned());
    let place = format!("In {}", code(&excerpt.place));
    if lines.is_empty() { place } else { format!("{place}:\n\n{}", fenced("text", &lines)) }
}

/// A block of code, in a fence longer than any run of backticks in it.
fn fenced(language: &str, lines: &[String]) -> String {
    let mut body = String::new();
    for line in lines.iter().take(MOST_LINES) {
        match line.char_indices().nth(MOST_COLUMNS).filter(|_| language == "diff") {
            Some((end, _)) => body += &format!("{}…\n", &line[..end]),
            None => body += &format!("{}\n", line.trim_end()),
        }
    }
    if lines.len() > MOST_LINES {
        body += &format!("  … and {} more lines\n", lines.len() - MOST_LINES);
    }
    let longest = body.split(|c| c != '`').map(str::len).max().unwrap_or(0);
    let fence = "`".repeat(longest.max(2) + 1);
    format!("{fence}{language}\n{body}{fence}")
}

/// A span of code, or plain words where the text could end the span or a table's cell.
fn code(text: &str) -> String {
    if text.is_empty() || text.contains(['`', '|', '<']) { words(text) } else { format!("`{text}`") }
}

/// Text that is no markup anywhere in a line, and that notifies nobody.
fn words(text: &str) -> String {
    let text = text.trim();
    let after_number = text.trim_start_matches(|c: char| c.is_ascii_digit());
    let mut escaped = String::with_capacity(text.len());
    for (at, c) in text.char_indices() {
        let rest = &text[at..];
        let starts_block = (at == 0 && "-+=".contains(c))
            || (rest.len() == after_number.len() && (rest.starts_with(". ") || c == ')'));
        match c {
            '&' => escaped += "&amp;",
            '<' => escaped += "&lt;",
            '>' => escaped += "&gt;",
            // A backslash does not stop a mention, but a word joiner does.
            '@' => escaped += "@&#8288;",
            _ if starts_block || "\\`*_[]|#~$".contains(c) => escaped.extend(['\\', c]),
            _ => escaped.push(c),
        }
    }
    escaped
}
