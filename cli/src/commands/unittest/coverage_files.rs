//! Coverage as files: LCOV and Cobertura for CI, and one HTML page with no script and no other file.

use std::collections::BTreeMap;
use std::path::Path;

use chartproof::internal::unittest::{BranchKind, Coverage, CoveredBranch, CoveredFile};
use chartproof::report::printable;
use serde_json::{Value, json};

use super::share::{Share, totals};
use super::xml::{Element, element, unix_seconds};
use crate::failure::{Failure, Result};

fn name(path: &Path) -> String {
    printable(&path.to_string_lossy()).into_owned()
}

fn branches_by_line(file: &CoveredFile) -> BTreeMap<u32, Vec<CoveredBranch>> {
    let mut lines = BTreeMap::<_, Vec<_>>::new();
    file.branches.values().for_each(|branch| lines.entry(branch.line).or_default().push(*branch));
    lines
}

pub fn lcov(coverage: &Coverage) -> Result<String> {
    let mut text = String::new();
    for (path, file) in coverage.files() {
        let [lines, branches] = Share::of_file(file);
        text += &format!("TN:\nSF:{}\n", name(path));
        for ((block, number), CoveredBranch { line, count, .. }) in &file.branches {
            text += &format!("BRDA:{line},{block},{number},{count}\n");
        }
        text += &format!("BRF:{}\nBRH:{}\n", branches.all, branches.ran);
        text.extend(file.lines.iter().map(|(line, count)| format!("DA:{line},{count}\n")));
        text += &format!("LF:{}\nLH:{}\nend_of_record\n", lines.all, lines.ran);
    }
    Ok(text)
}

pub fn cobertura(coverage: &Coverage) -> Result<String> {
    let rated = |element: Element, [lines, branches]: [Share; 2]| {
        let element = element.with("line-rate", format!("{:.4}", lines.rate()));
        element.with("branch-rate", format!("{:.4}", branches.rate())).with("complexity", 0)
    };
    let class = |(path, file): (&Path, &CoveredFile)| {
        let branches = branches_by_line(file);
        let lines = file.lines.iter().map(|(number, count)| {
            let line = element("line").with("number", number).with("hits", count);
            let Some(own) = branches.get(number) else { return line.with("branch", false) };
            let Share { ran, all } = Share::of(own.iter().map(|branch| branch.count));
            line.with("branch", true)
                .with("condition-coverage", format!("{}% ({ran}/{all})", ran * 100 / all))
        });
        rated(element("class").with("name", name(path)).with("filename", name(path)), Share::of_file(file))
            .holding([element("methods"), element("lines").holding(lines)])
    };
    let shares @ [lines, branches] = totals(coverage);
    let package = rated(element("package").with("name", "templates"), shares)
        .holding([element("classes").holding(coverage.files().map(class))]);
    let root = rated(element("coverage"), shares)
        .with("lines-covered", lines.ran)
        .with("lines-valid", lines.all)
        .with("branches-covered", branches.ran)
        .with("branches-valid", branches.all)
        .with("version", env!("CARGO_PKG_VERSION"))
        .with("timestamp", unix_seconds());
    let sources = element("sources").holding([element("source").saying(".")]);
    Ok(root.holding([sources, element("packages").holding([package])]).document())
}

pub fn html(coverage: &Coverage) -> Result<String> {
    let files = coverage.files().enumerate().map(|(number, (path, file))| {
        json!({"anchor": format!("f{number}"), "name": name(path), "shares": shares(Share::of_file(file)), "lines": lines(file)})
    });
    let model = json!({"shares": shares(totals(coverage)), "files": Value::from_iter(files)});
    let mut tera = tera::Tera::new();
    // Tera escapes every value in a template whose name ends in `.html`.
    tera.add_raw_templates([("coverage.html", include_str!("coverage.html"))])
        .and_then(|()| tera.render("coverage.html", &tera::Context::from_serialize(&model)?))
        .map_err(|error| Failure::new(format!("cannot make the HTML page: {error}")))
}

fn shares(shares: [Share; 2]) -> Value {
    Value::from_iter(shares.map(|it| json!({"ran": it.ran, "all": it.all, "percent": it.percent()})))
}

fn lines(file: &CoveredFile) -> Value {
    let branches = branches_by_line(file);
    let line = |(number, text): (u32, &str)| {
        let untaken = branches.get(&number).into_iter().flatten().filter(|branch| branch.count == 0);
        let mut notes: Vec<_> = untaken.map(|branch| untaken_note(branch.kind)).collect();
        let count = file.lines.get(&number);
        let state = match count {
            None => "idle",
            Some(0) => "missed",
            Some(_) if notes.is_empty() => "ran",
            Some(_) => "partly",
        };
        notes.dedup();
        let note = if state == "partly" { notes.join(", ") } else { String::new() };
        let text = text.split('\t').map(printable).collect::<Vec<_>>().join("\t");
        json!({"number": number, "text": text, "state": state, "note": note, "count": count.map(u64::to_string).unwrap_or_default()})
    };
    (1..).zip(file.source.lines()).map(line).collect()
}

fn untaken_note(kind: BranchKind) -> &'static str {
    match kind {
        BranchKind::If | BranchKind::ElseIf => "never true",
        BranchKind::With | BranchKind::ElseWith | BranchKind::Range => "always empty",
        BranchKind::Else => "else never taken",
        BranchKind::ImplicitElse => "never false or empty",
    }
}
