//! Where a chart sets a default value.

use chartproof_gocompat::Step;
use chartproof_gocompat::yaml::Outline;

use super::{Chart, Package};
use crate::{Limits, Location};

impl Chart {
    /// The line of the outermost values.yaml that has `path`, or else the root's file.
    pub(crate) fn default_location(&self, path: &[Step], limits: &Limits) -> Location {
        within(self.root(), path, limits)
            .unwrap_or_else(|| Location::file(format!("{}/values.yaml", self.name())))
    }
}

fn within(package: &Package, path: &[Step], limits: &Limits) -> Option<Location> {
    let own = || {
        let text = &package.packed.iter().find(|file| &*file.name == "values.yaml")?.bytes;
        let found = Some(Outline::read(text, &limits.yaml()).ok()?.find(path))
            .filter(|found| found.depth == path.len())?;
        let line = memchr::memchr_iter(b'\n', &text[..found.key]).count() + 1;
        Some(Location { line: Some(line), ..Location::file(format!("{}/values.yaml", package.place)) })
    };
    own().or_else(|| {
        let [Step::Key(key), rest @ ..] = path else { return None };
        let declared = package.metadata.dependencies().iter().find(|dependency| dependency.key() == &**key);
        let name = declared.map_or(&**key, |dependency| &dependency.name);
        within(&package.subcharts.iter().find(|it| it.package.metadata.name == name)?.package, rest, limits)
    })
}
