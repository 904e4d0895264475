//! One page with no script and no other file: the findings, and a grid of objects by sides.

use std::collections::HashMap;

use chartproof::internal::edits;
use chartproof::internal::outline::{Entry, Excerpt, FieldDiff, Outline, Section};
use chartproof::report::{Check, DiffLine, FindingKind, LineKind, Report, Resource, Suite, printable};
use serde_json::{Value, json};
use similar::ChangeTag;

use crate::failure::{Failure, Result};

/// Longer lines are marked whole: finding the words that differ takes quadratic time.
const LONGEST_MARKED: usize = 1000;

/// A report with more sections than this shows the minor ones closed.
const OPEN_SECTIONS: usize = 8;

pub fn page(suite: &Suite) -> Result<String> {
    let outline = suite.outline();
    let links = links(&outline);
    let mut checks: Vec<_> =
        suite.checks.iter().enumerate().filter_map(|(number, it)| check(number, it, &links)).collect();
    checks.sort_by_key(|check| check["clean"] == true);
    let gravest = outline.sections.iter().flat_map(|section| &section.entries).next();
    let is_long = outline.sections.len() > OPEN_SECTIONS;
    let sections = outline.sections.iter().enumerate().map(|(place, it)| section(it, anchor(place), is_long));
    let notes = outline.notes.iter().map(|(text, objects)| json!({"text": text, "objects": objects}));
    let remedies = outline.remedies.iter().map(|it| json!({"scope": it.scope, "lines": it.lines}));
    let model = json!({
        "verdict": outline.verdict,
        "reasons": outline.reasons(),
        "summary": outline.summary,
        "tone": gravest.map_or("clean", |entry| entry.kind.name()),
        "overview": outline.overview,
        "sides": outline.sides,
        "sections": Value::from_iter(sections),
        "notes": Value::from_iter(notes),
        "remedies": Value::from_iter(remedies),
        "checks": checks,
        "version": env!("CARGO_PKG_VERSION"),
    });
    let mut tera = tera::Tera::new();
    // Tera escapes every value in a template whose name ends in `.html`.
    let templates = [
        ("page.css", include_str!("page.css")),
        ("fields.html", include_str!("fields.html")),
        ("page.html", include_str!("page.html")),
    ];
    tera.add_raw_templates(templates)
        .and_then(|()| tera.render("page.html", &tera::Context::from_serialize(&model)?))
        .map_err(|error| Failure::new(format!("cannot make the HTML page: {error}")))
}

/// The sides and the grid of a check that was done.
fn check(number: usize, check: &Check, links: &Links<'_>) -> Option<Value> {
    let report = check.outcome.as_ref().ok()?;
    let outline = report.outline();
    Some(json!({
        "title": check.title(),
        "summary": outline.summary,
        "clean": report.findings.is_empty(),
        "sides": outline.sides,
        "rows": grid(number, report, links),
    }))
}

fn anchor(section: usize) -> String {
    format!("finding-{}", section + 1)
}

fn section(section: &Section, id: String, is_one_of_many: bool) -> Value {
    // A run of objects with one verdict has it once, at its end.
    let entries = section.entries.iter().enumerate().map(|(position, it)| {
        let next = section.entries.get(position + 1);
        entry(it, it.fields.is_empty() && next.is_some_and(|next| next.verdict == it.verdict))
    });
    let fixes = section.fixes.iter().map(|(caption, lines)| json!({"caption": caption, "lines": lines}));
    json!({
        "id": id,
        "closed": is_one_of_many && section.is_minor(),
        "advice": section.advice,
        "kind": section.entries.first().map(|entry| entry.kind.name()),
        "entries": Value::from_iter(entries),
        "excerpts": Value::from_iter(section.excerpts.iter().map(excerpt)),
        "remarks": section.remarks,
        "fixes": Value::from_iter(fixes),
    })
}

fn entry(entry: &Entry, is_repeated: bool) -> Value {
    let field = |field: &FieldDiff| json!({"path": field.path, "rows": rows(field), "remark": field.remark});
    let (folded, fields): (Vec<_>, Vec<_>) = entry.fields.iter().partition(|field| field.is_folded);
    let tables = [fields, folded].map(|fields| Value::from_iter(fields.into_iter().map(field)));
    json!({
        "kind": entry.kind.name(),
        "title": entry.title,
        "full_title": entry.full_title(),
        "verdict": entry.verdict.as_ref().filter(|_| !is_repeated),
        "legend": entry.fields.iter().any(|field| !field.lines.is_empty()).then_some(&entry.legend),
        "owners": entry.owner_labels(),
        "tables": tables,
        "has_fields_last": entry.has_fields_last(),
        "folded": Value::from_iter(entry.fields.iter().filter(|it| it.is_folded).map(|it| it.remark.as_deref())),
        "files": entry.files,
    })
}

fn excerpt(Excerpt { place, line, source, label, trail, .. }: &Excerpt) -> Value {
    json!({"place": place, "line": line, "source": source, "label": label, "trail": trail})
}

/// A folded field's lines are of many things, and only the two states of one rule share a row.
fn rows(field: &FieldDiff) -> Vec<[Value; 2]> {
    let is_one_rule = |a: &DiffLine, b: &DiffLine| {
        (a.kind, b.kind) == (LineKind::Removed, LineKind::Added)
            && a.text.split(": ").next() == b.text.split(": ").next()
    };
    field.lines.chunk_by(|a, b| !field.is_folded || is_one_rule(a, b)).flat_map(side_by_side).collect()
}

/// Rows of two cells. A run of removed lines stands beside the added ones that follow it.
fn side_by_side(lines: &[DiffLine]) -> Vec<[Value; 2]> {
    let cell = |class: &str, parts: Vec<(bool, String)>| json!({"class": class, "parts": parts});
    let whole = |class: &str, text: Option<&str>| match text {
        Some(text) => cell(class, vec![(false, text.to_owned())]),
        None => cell("none", Vec::new()),
    };
    let differs = |line: &DiffLine| matches!(line.kind, LineKind::Removed | LineKind::Added);
    let mut rows = Vec::new();
    for run in lines.chunk_by(|a, b| differs(a) && differs(b)) {
        if !differs(&run[0]) {
            let (class, text) =
                if run[0].kind == LineKind::Gap { ("gap", "⋯") } else { ("same", &*run[0].text) };
            rows.push([whole(class, Some(text)), whole(class, Some(text))]);
            continue;
        }
        let of =
            |kind| run.iter().filter(|line| line.kind == kind).map(|line| &*line.text).collect::<Vec<_>>();
        let (old, new) = (of(LineKind::Removed), of(LineKind::Added));
        rows.extend((0..old.len().max(new.len())).map(|row| match (old.get(row), new.get(row)) {
            (Some(old), Some(new)) if old.len() + new.len() <= LONGEST_MARKED => {
                let [old, new] = marked(old, new);
                [cell("removed", old), cell("added", new)]
            }
            (old, new) => [whole("removed", old.copied()), whole("added", new.copied())],
        }));
    }
    rows
}

/// Both lines in pieces, each with whether the other line lacks it.
fn marked(old: &str, new: &str) -> [Vec<(bool, String)>; 2] {
    let [old, new] = [old, new].map(|line| {
        let mut words = Vec::new();
        for piece in line.split_inclusive(|c: char| !c.is_alphanumeric()) {
            let (word, stop) = piece.split_at(piece.trim_end_matches(|c: char| !c.is_alphanumeric()).len());
            words.extend([word, stop].into_iter().filter(|part| !part.is_empty()));
        }
        words
    });
    let mut lines = [Vec::<(bool, String)>::new(), Vec::new()];
    for change in edits(&old, &new).iter().flat_map(|edit| edit.iter_changes(&old, &new)) {
        let differs = change.tag() != ChangeTag::Equal;
        for (line, foreign) in lines.iter_mut().zip([ChangeTag::Insert, ChangeTag::Delete]) {
            match line.last_mut() {
                _ if change.tag() == foreign => {}
                Some((last, text)) if *last == differs => text.push_str(change.value()),
                _ => line.push((differs, change.value().to_owned())),
            }
        }
    }
    lines
}

/// An object keeps its row when its `apiVersion` changes.
fn identity(resource: &Resource) -> (&str, Option<&str>, &str) {
    (&resource.kind, resource.namespace.as_deref(), &resource.name)
}

/// The section that tells a finding, by its check, its object and its kind.
type Links<'a> = HashMap<(usize, (&'a str, Option<&'a str>, &'a str), FindingKind), usize>;

fn links(outline: &Outline) -> Links<'_> {
    let mut links = Links::new();
    for (place, section) in outline.sections.iter().enumerate() {
        for entry in &section.entries {
            let owners = entry.owners.iter().map(|owner| (owner.check, &owner.resource));
            for (check, resource) in owners.chain(entry.owners.is_empty().then_some((0, &entry.resource))) {
                if let Some(resource) = resource {
                    links.entry((check, identity(resource), entry.kind)).or_insert(place);
                }
            }
        }
    }
    links
}

/// A row for each object and a cell for each side, the rows with findings first.
fn grid(check: usize, report: &Report, links: &Links<'_>) -> Vec<Value> {
    let mut kinds = HashMap::<_, FindingKind>::new();
    let mut rows: Vec<(&Resource, &[String])> =
        report.objects.iter().map(|it| (&it.resource, &*it.sides)).collect();
    let mut gravest: HashMap<_, Option<FindingKind>> =
        rows.iter().map(|row| (identity(row.0), None)).collect();
    for (finding, resource) in report.findings.iter().filter_map(|it| Some((it, it.resource.as_ref()?))) {
        let known = kinds.entry((identity(resource), &*finding.side)).or_insert(finding.kind);
        *known = finding.kind.min(*known);
        // An object that is at risk, or invalid, is created by no side.
        let worst = gravest.entry(identity(resource)).or_insert_with(|| {
            rows.push((resource, &[]));
            None
        });
        *worst = Some(worst.map_or(finding.kind, |worst| worst.min(finding.kind)));
    }
    rows.sort_by_key(|(resource, _)| {
        let worst = gravest[&identity(resource)];
        (worst.is_none(), worst, identity(resource))
    });
    let rows = rows.iter().map(|&(resource, present)| {
        let cells = report.sides.iter().map(|side| match kinds.get(&(identity(resource), &*side.name)) {
            Some(&kind) => {
                let link = links.get(&(check, identity(resource), kind)).map(|place| anchor(*place));
                json!({"state": kind.name(), "link": link})
            }
            None if side.objects.is_none() => json!({"state": "unknown", "link": null}),
            None if present.contains(&side.name) => json!({"state": "present", "link": null}),
            None => json!({"state": "absent", "link": null}),
        });
        json!({
            "kind": printable(&resource.kind),
            "namespace": resource.namespace.as_deref().map(printable),
            "name": printable(&resource.name),
            "cells": Value::from_iter(cells),
        })
    });
    rows.collect()
}
