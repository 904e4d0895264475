//! What stands beside a release: the project's other releases, and the other project files in its folder. All of
//! those keep their goldens in one `golden/`.

mod shared_values;

use std::path::{Path, PathBuf};
use std::sync::{Arc, OnceLock, Weak};

use chartproof_gocompat::yaml;
use foldhash::HashMap;

use super::entry::Spec;
use super::{Entry, Project};
use crate::base::input;
use crate::{Limits, Result};

#[derive(Debug, Default)]
pub(super) struct Neighbours {
    /// The project file whose neighbours these are.
    own: Option<PathBuf>,
    limits: Limits,
    /// The releases of the project itself, each of which holds this.
    releases: OnceLock<Vec<Weak<Spec>>>,
    goldens: OnceLock<Result<HashMap<PathBuf, Entry>>>,
}

impl Neighbours {
    pub fn of(file: &Path, limits: &Limits) -> Self {
        Neighbours { own: Some(file.to_owned()), limits: limits.clone(), ..Neighbours::default() }
    }

    pub fn set_releases(&self, entries: &[Entry]) {
        let releases = entries.iter().filter(|entry| entry.is_release());
        self.releases.get_or_init(|| releases.map(|entry| Arc::downgrade(&entry.spec)).collect());
    }

    pub fn releases(&self) -> impl Iterator<Item = Arc<Spec>> {
        self.releases.get().into_iter().flatten().filter_map(Weak::upgrade)
    }

    /// The goldens that they call for. It is an error if one of them cannot be read, since any golden may be its.
    pub fn goldens(&self) -> Result<&HashMap<PathBuf, Entry>> {
        let read = || {
            let mut goldens = HashMap::default();
            let Some(own) = &self.own else { return Ok(goldens) };
            let listed = own.with_file_name(".").read_dir().into_iter().flatten().flatten();
            for file in listed
                .map(|file| own.with_file_name(file.file_name()))
                .filter(|file| is_project(file, own, &self.limits))
            {
                let project = Project::open(&file, &self.limits)
                    .map_err(|error| error.with_hint("this project file shares golden/, so fix it first"))?;
                project
                    .entries()
                    .iter()
                    .filter(|it| it.hides_releases())
                    .try_for_each(|it| it.spec.origin.check())?;
                goldens.extend(
                    project.entries().iter().flat_map(Entry::each_mode).map(|it| (it.golden_path(), it)),
                );
            }
            Ok(goldens)
        };
        self.goldens.get_or_init(read).as_ref().map_err(Clone::clone)
    }
}

/// Whether `file` is another project file than `own`. A backup, such as `chartproof.yaml.bak`, is none.
fn is_project(file: &Path, own: &Path, limits: &Limits) -> bool {
    let has_ending = file.extension().is_some_and(|it| it == "yaml" || it == "yml" || it == "json")
        || file.extension() == own.extension();
    let has_keys = |bytes: Vec<u8>| {
        let Ok(text) = input::decode("", &bytes) else { return false };
        let starts_line =
            |key: &str| text.split(|&byte| byte == b'\n').any(|line| line.starts_with(key.as_bytes()));
        match memchr::memmem::find(&text, b"version").map(|_| yaml::read_with(&text, &limits.yaml())) {
            Some(Ok(data)) => {
                data.get("version").is_some()
                    && ["releases", "from"]
                        .iter()
                        .any(|key| data.get(key).is_some_and(|it| it.as_list().is_some()))
            }
            Some(Err(_)) => starts_line("version:") && (starts_line("releases:") || starts_line("from:")),
            None => false,
        }
    };
    has_ending
        && file.is_file()
        && file.canonicalize().ok() != own.canonicalize().ok()
        && input::read_file(file, limits).is_ok_and(has_keys)
}
