//! Reads the files of cases beside this one. `verdicts.rs` describes their format.

use std::fs;
use std::path::Path;
use std::sync::Arc;

use chartproof_gocompat::{Data, Map, yaml};

pub struct Case {
    /// The file and line.
    pub place: String,
    pub minors: Vec<u32>,
    pub definitions: Vec<Data>,
    pub question: Question,
    verdicts: Vec<String>,
}

pub enum Question {
    Create(Data),
    Update(Data, Data),
}

impl Case {
    pub fn is_refused(&self, column: usize, minor: u32) -> bool {
        self.verdicts[column].split(',').any(|word| word == "refused" || word == minor.to_string())
    }
}

pub fn all() -> Vec<Case> {
    let folder = fs::read_dir(Path::new(env!("CARGO_MANIFEST_DIR")).join("tests/cases")).unwrap();
    let mut files: Vec<_> = folder.map(|entry| entry.unwrap().path()).collect();
    files.retain(|file| file.extension().is_some_and(|it| it == "txt"));
    files.sort();
    files.iter().flat_map(|file| read(file)).collect()
}

fn read(file: &Path) -> Vec<Case> {
    let text = fs::read_to_string(file).unwrap();
    let lines: Vec<&str> = text.lines().collect();
    let (mut cases, mut definitions, mut minors, mut base) = (Vec::new(), Vec::new(), Vec::new(), Data::Null);
    for (number, line) in lines.iter().enumerate().filter(|(_, line)| line.starts_with(char::is_alphabetic)) {
        let place = format!("{}:{}", file.file_name().unwrap().display(), number + 1);
        let (head, first) = line.split_at(line.find(['{', '[']).expect(&place));
        let rest = lines[number + 1..].iter().take_while(|line| line.starts_with(' '));
        let written = expanded(&rest.fold(first.to_owned(), |text, line| text + line));
        let value = yaml::read_with(written.as_bytes(), &yaml::Options::integers()).expect(&place);
        let words: Vec<String> = head.split_whitespace().map(String::from).collect();
        let question = match (words[0].as_str(), value.as_list()) {
            ("define", _) => {
                definitions.push(value);
                continue;
            }
            ("object", _) => {
                minors = words[1].split(',').map(|minor| minor.parse().unwrap()).collect();
                base = value;
                continue;
            }
            ("create", _) => Question::Create(edited(&base, &value)),
            ("update", Some([before, after])) => {
                Question::Update(edited(&base, before), edited(&edited(&base, before), after))
            }
            _ => panic!("{place} is no case"),
        };
        let verdicts = words[1..].to_vec();
        cases.push(Case {
            place,
            minors: minors.clone(),
            definitions: definitions.clone(),
            question,
            verdicts,
        });
    }
    cases
}

fn expanded(text: &str) -> String {
    let repeated = |part: &str| {
        let ((count, letter), rest) =
            part.split_once('>').and_then(|(run, rest)| Some((run.split_once(' ')?, rest)))?;
        Some(letter.repeat(count.parse().ok()?) + rest)
    };
    let mut parts = text.split('<');
    let first = parts.next().unwrap().to_owned();
    parts.fold(first, |text, part| text + &repeated(part).unwrap_or_else(|| format!("<{part}")))
}

fn edited(object: &Data, edits: &Data) -> Data {
    let mut object = object.clone();
    for (path, value) in edits.as_map().unwrap().iter() {
        edit(&mut object, path, value);
    }
    object
}

fn edit(node: &mut Data, path: &str, value: &Data) {
    let (key, rest) = path.split_once('.').unwrap_or((path, ""));
    let deletes = rest.is_empty() && value.as_str() == Some("DELETE");
    let child = match node {
        Data::List(items) if deletes => return drop(Arc::make_mut(items).remove(key.parse().unwrap())),
        Data::List(items) => &mut Arc::make_mut(items)[key.parse::<usize>().unwrap()],
        Data::Map(map) if deletes => return drop(map.remove(key)),
        Data::Map(map) => {
            if !map.contains_key(key) {
                map.insert(key, Map::new());
            }
            map.get_mut(key).unwrap()
        }
        _ => panic!("{path} leads into a scalar"),
    };
    if rest.is_empty() { *child = value.clone() } else { edit(child, rest, value) }
}
