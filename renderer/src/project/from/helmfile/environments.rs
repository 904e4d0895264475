//! The names of a helmfile's environments. helmfile tells them only after it was given one that works.

use std::path::{Path, PathBuf};

use chartproof_gocompat::{Data, yaml};
use foldhash::HashSet;

use crate::Limits;
use crate::base::input;
use crate::project::from::objects::{Fields, has_ending};
use crate::project::scenarios::matching;

/// Those of the file, of its `bases`, and of the helmfiles that it lists.
pub(super) fn declared(path: &Path, limits: &Limits) -> Vec<String> {
    let mut names = Vec::new();
    let mut pending = vec![path.to_owned()];
    let mut seen = HashSet::<PathBuf>::default();
    while let Some(file) = pending.pop() {
        if !file.canonicalize().is_ok_and(|file| seen.insert(file)) {
            continue;
        }
        let inside = file.read_dir().into_iter().flatten().flatten().map(|it| it.path());
        pending.extend(inside.filter(|file| has_ending(file, &["yaml", "yml", "gotmpl"])));
        let Some(bytes) = file.is_file().then(|| input::read_file(&file, limits).ok()).flatten() else {
            continue;
        };
        let text = String::from_utf8_lossy(&bytes);
        let folder = file.parent().unwrap_or(&file);
        for block in blocks(&text, "environments:") {
            names.extend(keys(&block, limits));
        }
        for block in ["bases:", "helmfiles:"].into_iter().flat_map(|key| blocks(&text, key)) {
            let words = block
                .split([' ', '\n', '[', ']', '{', '}', ',', '"', '\''])
                .filter(|word| word.contains('.'));
            let is_values = |word: &&str| block.contains("values:") && word.contains("values");
            pending.extend(
                words
                    .filter(|word| !is_values(word))
                    .flat_map(|word| matching(folder, word))
                    .map(|it| folder.join(it)),
            );
        }
    }
    names.sort();
    names.dedup();
    names
}

/// What follows each top-level `key`, without the lines that are all template.
fn blocks(text: &str, key: &str) -> Vec<String> {
    let block = |rest: &str| {
        let lines = rest
            .lines()
            .enumerate()
            .filter(|(at, line)| *at == 0 || !line.trim_start().starts_with(['#', '{']));
        let lines = lines.take_while(|(at, line)| {
            *at == 0 || line.is_empty() || line.starts_with(' ') || line.starts_with("- ")
        });
        lines.map(|(_, line)| line).collect::<Vec<_>>().join("\n")
    };
    format!("\n{text}").split(&format!("\n{key}")).skip(1).map(block).collect()
}

fn keys(block: &str, limits: &Limits) -> Vec<String> {
    if let Ok(data @ Data::Map(_)) = yaml::read_with(block.as_bytes(), &limits.yaml()) {
        return data.text_table("").unwrap_or_default().into_keys().collect();
    }
    let lines = block.lines().skip(1).filter(|line| !line.trim().is_empty());
    let indent = |line: &str| line.len() - line.trim_start().len();
    let least = lines.clone().map(indent).min();
    let names = lines.filter(|line| Some(indent(line)) == least).filter_map(|line| line.split_once(':'));
    names.map(|(name, _)| name.trim().trim_matches(['"', '\'']).to_owned()).collect()
}
