//! Any text as Markdown that shows it and does nothing else.

/// The longest line of a diff, and the longest of any other text.
const MOST_COLUMNS: [usize; 2] = [300, 1000];

fn cut(text: &str, most: usize) -> String {
    text.char_indices().nth(most).map_or_else(|| text.into(), |(end, _)| format!("{}…", &text[..end]))
}

/// A block of the first `most` lines, in a fence longer than any run of backticks in it.
pub fn fenced(language: &str, lines: &[String], most: usize) -> String {
    if lines.is_empty() {
        return String::new();
    }
    let columns = MOST_COLUMNS[usize::from(language != "diff")];
    let mut body: String = lines.iter().take(most).map(|line| cut(line.trim_end(), columns) + "\n").collect();
    if lines.len() > most {
        body += &format!("  … and {} more lines\n", lines.len() - most);
    }
    let longest = body.split(|c| c != '`').map(str::len).max().unwrap_or(0);
    let fence = "`".repeat(longest.max(2) + 1);
    format!("{fence}{language}\n{body}{fence}\n\n")
}

/// The first names as code, and the number of the others.
pub fn some(names: &[String], most: usize) -> String {
    let mut named: Vec<_> = names.iter().take(most).map(|name| code(name)).collect();
    named.extend((names.len() > most).then(|| format!("and {} more", names.len() - most)));
    named.join(", ")
}

/// A span of code, or plain words where the text could end the span or a table's cell.
pub fn code(text: &str) -> String {
    if text.is_empty() || text.contains(['`', '|', '<']) {
        words(text)
    } else {
        format!("`{}`", cut(text, MOST_COLUMNS[1]))
    }
}

/// Text that is no markup anywhere in a line, and that notifies nobody.
pub fn words(text: &str) -> String {
    let text = &cut(text.trim(), MOST_COLUMNS[1]);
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

/// `blocks`, closed under a `summary` that is not a user's text.
pub fn folded(summary: &str, blocks: &str) -> String {
    format!("<details><summary>{summary}</summary>\n\n{}\n\n</details>\n\n", blocks.trim_end())
}
