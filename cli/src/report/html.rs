//! One page with no script and no other file: the findings, and a grid of objects by sides.

use std::collections::HashMap;

use chartproof::report::{
    Check, DiffLine, Entry, Excerpt, FindingKind, LineKind, Outline, Report, Resource, Section, Suite,
    printable,
};
use serde_json::{Value, json};
use similar::{ChangeTag, TextDiff};

use crate::failure::{Failure, Result};

/// Longer lines are marked whole: finding the words that differ takes quadratic time.
const LONGEST_MARKED: usize = 1000;

pub fn page(suite: &Suite) -> Result<String> {
    let mut checks: Vec<_> = suite.checks.iter().enumerate().map(|(number, it)| check(number, it)).collect();
    checks.sort_by_key(|check| check["clean"] == true);
    let model = json!({
        "summary": suite.summary(),
        "clean": suite.is_clean(),
        "checks": checks,
        "version": env!("CARGO_PKG_VERSION"),
    });
    let mut tera = tera::Tera::new();
    // Tera escapes every value in a template whose name ends in `.html`.
    tera.add_raw_templates([("page.css", include_str!("page.css")), ("page.html", include_str!("page.html"))])
        .and_then(|()| tera.render("page.html", &tera::Context::from_serialize(&model)?))
        .map_err(|error| Failure::new(format!("cannot make the HTML page: {error}")))
}

fn check(number: usize, check: &Check) -> Value {
    let Ok(report) = &check.outcome else {
        let sections: Vec<_> = check.failure().iter().map(|it| section(it, anchor(number, 0))).collect();
        return json!({
            "title": check.title(), "summary": "could not be checked", "clean": false, "sections": sections,
            "sides": [], "notes": [], "remedies": [], "rows": [],
        });
    };
    let outline = report.outline();
    let sections = outline.sections.iter().enumerate().map(|(place, it)| section(it, anchor(number, place)));
    let notes = outline.notes.iter().map(|(text, objects)| json!({"text": text, "objects": objects}));
    let remedies = outline.remedies.iter().map(|it| json!({"scope": it.scope, "lines": it.lines}));
    json!({
        "title": check.title(),
        "summary": outline.summary,
        "clean": report.findings.is_empty(),
        "sides": outline.sides,
        "sections": Value::from_iter(sections),
        "notes": Value::from_iter(notes),
        "remedies": Value::from_iter(remedies),
        "rows": grid(number, report, &outline),
    })
}

fn anchor(check: usize, section: usize) -> String {
    format!("finding-{}-{}", check + 1, section + 1)
}

fn section(section: &Section, id: String) -> Value {
    let fixes = section.fixes.iter().map(|(caption, lines)| json!({"caption": caption, "lines": lines}));
    json!({
        "id": id,
        "kind": section.entries.first().map(|entry| entry.kind.name()),
        "entries": Value::from_iter(section.entries.iter().map(entry)),
        "excerpts": Value::from_iter(section.excerpts.iter().map(excerpt)),
        "remarks": section.remarks,
        "fixes": Value::from_iter(fixes),
    })
}

fn entry(entry: &Entry) -> Value {
    let fields = (entry.fields.iter())
        .map(|field| json!({"path": field.path, "rows": side_by_side(&field.lines), "remark": field.remark}));
    json!({
        "kind": entry.kind.name(),
        "title": entry.title,
        "verdict": entry.verdict,
        "legend": entry.fields.iter().any(|field| !field.lines.is_empty()).then_some(&entry.legend),
        "fields": Value::from_iter(fields),
        "files": entry.files,
    })
}

fn excerpt(Excerpt { place, line, source, label, trail, .. }: &Excerpt) -> Value {
    json!({"place": place, "line": line, "source": source, "label": label, "trail": trail})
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
    for change in TextDiff::from_slices(&old, &new).iter_all_changes() {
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

/// A row for each object and a cell for each side, the rows with findings first.
fn grid(check: usize, report: &Report, outline: &Outline) -> Vec<Value> {
    let (mut links, mut kinds) = (HashMap::new(), HashMap::<_, FindingKind>::new());
    for (place, section) in outline.sections.iter().enumerate() {
        for (kind, resource) in section.entries.iter().filter_map(|it| Some((it.kind, it.resource.as_ref()?)))
        {
            links.entry((identity(resource), kind)).or_insert(place);
        }
    }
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
                let link = links.get(&(identity(resource), kind)).map(|place| anchor(check, *place));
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
