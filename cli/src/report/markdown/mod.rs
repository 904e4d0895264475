//! GitHub's Markdown, for a comment on a pull request or a job's summary.

mod finding;
mod syntax;

use chartproof::internal::SuiteMethods;
use chartproof::internal::outline::{Outline, Section};
use chartproof::report::Suite;

use self::finding::Detail;
use self::syntax::{code, fenced, folded, some, words};

/// GitHub refuses a comment of more than 65,536 characters.
const MOST_BYTES: usize = 60_000;
/// The share of each row of the overview, of the table of sides, of the notes, and of the fixes.
const PART_BYTES: usize = 4_000;
/// The share of the findings that there is only room to name.
const NAMES_BYTES: usize = 14_000;
/// How many objects a note names.
const LISTED: usize = 5;
/// More minor sections than this are folded away, if graver ones stand before them.
const OPEN_MINOR: usize = 3;

pub fn page(suite: &Suite) -> String {
    let outline = suite.outline();
    let mut page = format!("## chartproof · {}\n\n", words(&outline.verdict));
    let ending = remedies(&outline) + &notes(&outline);
    if !outline.sections.is_empty() {
        page += &opening(&outline, &suite.table());
        page += &findings(&outline.sections, MOST_BYTES.saturating_sub(page.len() + ending.len()));
    }
    (page + &ending).trim_end().to_owned() + "\n"
}

/// The first items that fit in `room`, and a line that counts the rest.
fn within(room: usize, items: Vec<String>, rest: impl Fn(usize) -> String) -> String {
    let mut text = String::new();
    for (position, item) in items.iter().enumerate() {
        if text.len() + item.len() > room {
            return text + &rest(items.len() - position);
        }
        text += item;
    }
    text
}

fn opening(outline: &Outline, checks: &[[String; 3]]) -> String {
    let mut text: String = outline.reasons().iter().map(|reason| words(reason) + "\n\n").collect();
    if !checks.is_empty() {
        let rows =
            checks.iter().map(|row| format!("| {} |\n", row.each_ref().map(|cell| words(cell)).join(" | ")));
        text += "| Checked | Version | Verdict |\n|---|---|---|\n";
        text += &(within(PART_BYTES, rows.collect(), |left| format!("| and {left} more |\n")) + "\n");
    }
    text += &format!("**{}**\n\n", outline.summary);
    for (word, items) in &outline.overview {
        // The table has them.
        if *word == "versions" && !checks.is_empty() {
            continue;
        }
        let start = if items.len() == 1 { " " } else { "\n  - " };
        let items = items.iter().map(|item| format!("{start}{}", code(item))).collect();
        text += &format!(
            "- **{word}:**{}\n",
            within(PART_BYTES, items, |left| format!("{start}and {left} more"))
        );
    }
    if !outline.overview.is_empty() {
        text += "\n";
    }
    if !outline.sides.is_empty() {
        let rows = outline.sides.iter().map(|[name, rest @ ..]| {
            format!("| {} | {} |\n", code(name), rest.each_ref().map(|cell| words(cell)).join(" | "))
        });
        text += "| Side | Source | Cluster | Helm | Objects |\n|---|---|---|---|--:|\n";
        text += &(within(PART_BYTES, rows.collect(), |left| format!("| and {left} more |\n")) + "\n");
    }
    text
}

/// What does not fit goes from the end: minor sections are shortened, and then any is only named.
fn findings(sections: &[Section], room: usize) -> String {
    // The rest is for the words around the fold and the names.
    let room = room.saturating_sub(500);
    let mut blocks: Vec<_> = sections.iter().map(|it| finding::section(it, Detail::FULL)).collect();
    let mut size: usize = blocks.iter().map(String::len).sum();
    let is_cut = size > room;
    for (block, section) in blocks.iter_mut().zip(sections).rev() {
        if (size > room && section.is_minor()) || block.len() > room / 2 {
            size -= block.len();
            *block = finding::section(section, Detail::SHORT);
            size += block.len();
        }
    }
    let (mut names, mut names_size) = (Vec::new(), 0);
    while size + names_size.min(NAMES_BYTES) > room
        && let Some(block) = blocks.pop()
    {
        size -= block.len();
        for name in sections[blocks.len()].entries.iter().rev().map(finding::name) {
            names_size += name.len();
            names.push(name);
        }
    }
    names.reverse();

    let told = &sections[..blocks.len()];
    let open = told.iter().rposition(|section| !section.is_minor()).map(|last| last + 1);
    let open = open.filter(|open| told.len() - open > OPEN_MINOR).unwrap_or(told.len());
    let mut text = blocks[..open].concat();
    if open < told.len() {
        let count: usize = told[open..].iter().map(|section| section.entries.len()).sum();
        text += &folded(&format!("{count} changes to settings and definitions"), &blocks[open..].concat());
    }
    if !names.is_empty() {
        let summary = format!("{} more, by name", names.len());
        text +=
            &folded(&summary, &within(NAMES_BYTES.min(room), names, |left| format!("- and {left} more\n")));
    }
    if is_cut {
        text +=
            "**The least risky findings are cut short, to fit in a comment.** `-o html` gives all of it.\n\n";
    }
    text
}

fn remedies(outline: &Outline) -> String {
    let blocks = outline.remedies.iter().map(|remedy| {
        format!(
            "A checked fix {}:\n\n{}",
            words(&remedy.scope),
            fenced("text", &remedy.lines, Detail::FULL.lines)
        )
    });
    match within(PART_BYTES, blocks.collect(), |left| format!("`-o html` has {left} more.\n\n")) {
        text if text.is_empty() => text,
        text => format!("### The smallest fix\n\n{text}"),
    }
}

fn notes(outline: &Outline) -> String {
    let notes = outline.notes.iter().map(|(note, objects)| {
        format!("- {}{}{}\n", words(note), if objects.is_empty() { "" } else { ": " }, some(objects, LISTED))
    });
    match within(PART_BYTES, notes.collect(), |left| format!("- and {left} more\n")) {
        text if text.is_empty() => text,
        text => folded(&format!("Notes ({})", outline.notes.len()), &text),
    }
}
