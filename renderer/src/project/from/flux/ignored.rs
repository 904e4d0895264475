//! The files that source-controller leaves out of an artifact, by `.sourceignore` and by a source's `ignore`.

use std::cell::RefCell;
use std::path::{Path, PathBuf};

use foldhash::HashMap;
use ignore::gitignore::{Gitignore, GitignoreBuilder};

use crate::base::input;
use crate::project::tree::Tree;
use crate::{Error, Limits};

pub(super) struct Ignored<'a> {
    tree: &'a Tree,
    limits: &'a Limits,
    /// Those of `spec.ignore`, which outrank all files.
    own: Option<Patterns>,
    by_folder: RefCell<HashMap<PathBuf, Option<Patterns>>>,
}

impl<'a> Ignored<'a> {
    pub fn new(tree: &'a Tree, own: &str, limits: &'a Limits) -> Self {
        Ignored { tree, limits, own: Patterns::new(&tree.root, own), by_folder: RefCell::default() }
    }

    pub fn covers(&self, path: &Path) -> bool {
        let mut by_folder = self.by_folder.borrow_mut();
        let of_folder = |folder: &Path| {
            by_folder.entry(folder.to_owned()).or_insert_with(|| self.read(folder)).as_ref()?.verdict(path)
        };
        let mut folders = path.ancestors().skip(1).take_while(|folder| folder.starts_with(&self.tree.root));
        self.own.as_ref().and_then(|own| own.verdict(path)).or_else(|| folders.find_map(of_folder))
            == Some(true)
    }

    fn read(&self, folder: &Path) -> Option<Patterns> {
        let file =
            Some(folder.join(".sourceignore")).filter(|file| file.is_file() && self.tree.holds(file))?;
        Patterns::new(folder, &String::from_utf8_lossy(&input::read_file(&file, self.limits).ok()?))
    }
}

/// The error for something that is needed, which reports call `name`.
pub(super) fn is_left_out(name: &str) -> Error {
    Error::input(format!(
        "Flux does not get {name}: its source's `ignore`, or a .sourceignore, leaves that out"
    ))
}

struct Patterns {
    matcher: Gitignore,
    /// The last line that has each.
    lines: HashMap<String, usize>,
}

impl Patterns {
    fn new(folder: &Path, text: &str) -> Option<Self> {
        let mut builder = GitignoreBuilder::new(folder);
        let mut lines = HashMap::default();
        for (number, line) in text.lines().enumerate() {
            // To Flux too, what is no pattern matches nothing.
            let _ = builder.add_line(None, line.trim_end());
            lines.insert(line.trim_end().to_owned(), number);
        }
        Some(Patterns { matcher: builder.build().ok().filter(|it| !it.is_empty())?, lines })
    }

    /// Whether the last pattern that fits the path, or a folder above it, leaves it out. Unlike in git, a later one can
    /// bring back a part of a folder.
    fn verdict(&self, path: &Path) -> Option<bool> {
        let within = path.strip_prefix(self.matcher.path()).ok()?;
        let ways = within.ancestors().filter(|way| *way != Path::new(""));
        let fitting =
            ways.filter_map(|way| self.matcher.matched(way, way != within || path.is_dir()).inner().copied());
        fitting.max_by_key(|pattern| self.lines.get(pattern.original())).map(|it| !it.is_whitelist())
    }
}
