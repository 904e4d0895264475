//! Fails if the library no longer has the API that was released. `.ci/api` runs it.
//!
//! Given rustdoc's JSON, it prints today's API, one item a line. Given such a list too, it compares the two.

use std::collections::{BTreeMap, BTreeSet, HashMap};
use std::error::Error;
use std::process::ExitCode;

use public_api::{Builder, PublicApi};

/// Traits that the compiler implements by itself, and that we do not promise.
const INCIDENTAL: [&str; 5] = ["Freeze", "Unpin", "UnwindSafe", "StructuralPartialEq", "!core::marker::"];

/// A program may list all variants, fields or methods of these. A `#[non_exhaustive]` type starts otherwise.
const CLOSED: [&str; 3] = ["pub enum ", "pub struct ", "pub trait "];

fn main() -> Result<ExitCode, Box<dyn Error>> {
    let mut arguments = std::env::args().skip(1);
    let json = arguments.next().ok_or("name the JSON that rustdoc wrote")?;
    let today = promised(&Builder::from_rustdoc_json(json).omit_blanket_impls(true).build()?);
    let Some(released) = arguments.next() else {
        for line in today.keys() {
            println!("{line}");
        }
        return Ok(ExitCode::SUCCESS);
    };
    let released = std::fs::read_to_string(released)?;
    let released: BTreeSet<&str> = released.lines().collect();

    let mut code = ExitCode::SUCCESS;
    for line in released.iter().filter(|line| !today.contains_key(**line)) {
        eprintln!("removed or changed: {line}");
        code = ExitCode::FAILURE;
    }
    for (line, parent) in &today {
        let is_closed = CLOSED.iter().any(|start| parent.starts_with(start)) && released.contains(&**parent);
        if is_closed && !line.starts_with("impl") && !released.contains(&**line) {
            eprintln!("added to a type that a program may list in full: {line}");
            code = ExitCode::FAILURE;
        }
    }
    Ok(code)
}

/// Each item that a program may rely on, with the item that holds it.
fn promised(api: &PublicApi) -> BTreeMap<String, String> {
    let by_id: HashMap<_, _> = api.items().map(|item| (item.id(), item.to_string())).collect();
    let is_impl = |line: &str| line.starts_with("impl");
    let mut promised = BTreeMap::new();
    for item in api.items() {
        let mut line = item.to_string();
        let parent = item.parent_id().and_then(|id| by_id.get(&id)).cloned().unwrap_or_default();
        // The line of a trait's `impl` stands for its methods, and a type's own methods need no such line.
        let is_implied = if is_impl(&line) {
            !line.contains(" for ")
        } else {
            is_impl(&parent) && parent.contains(" for ")
        };
        if is_implied || is_impl(&line) && INCIDENTAL.iter().any(|name| line.contains(name)) {
            continue;
        }
        // How many private fields a tuple has is nobody's business.
        if let Some(start) = line.find("(_") {
            line.truncate(start);
        }
        promised.insert(line, parent);
    }
    promised
}
