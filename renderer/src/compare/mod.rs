//! Holds renders against each other.
//!
//! A [`Lab`](lab::Lab) turns plans into inventories of objects, `assess` holds two of them against
//! each other, `explain` finds the causes of what differs, and a [`Draft`](draft::Draft) masks the
//! secrets and becomes the report. `modes`, `diff` and `sweep` each choose what to render.

pub(crate) mod assess;
mod diff;
pub(crate) mod draft;
pub(crate) mod fields;
pub(crate) mod inventory;
pub(crate) mod issue;
pub(crate) mod lab;
mod lines;
pub(crate) mod mask;
mod modes;
mod redeploy;
mod risk;
mod secrecy;
pub(crate) mod sources;
pub(crate) mod stand_in;
mod sweep;
mod validity;
pub(crate) mod variance;

pub use self::diff::Subject;
use crate::report::{Ignore, Report};
use crate::{Chart, Cluster, Mode, Release, Renderer, Result};

/// What to compare, and what to leave out of the report.
#[derive(Clone, Debug, Default)]
#[must_use]
pub struct Comparison {
    pub(crate) modes: Vec<Mode>,
    pub(crate) path: Option<Chart>,
    pub(crate) ignores: Vec<Ignore>,
    pub(crate) shows_secrets: bool,
}

impl Comparison {
    /// Holds [`Mode::Template`] against [`Mode::Release`], ignores nothing and masks secrets.
    pub fn new() -> Self {
        Self::default()
    }

    /// The modes that [`Renderer::compare`] holds against [`Mode::Release`].
    pub fn modes(self, modes: impl IntoIterator<Item = Mode>) -> Self {
        Comparison { modes: modes.into_iter().collect(), ..self }
    }

    /// A second copy of the chart, which [`Renderer::compare`] renders in each mode as `path:MODE`.
    pub fn path(self, chart: Chart) -> Self {
        Comparison { path: Some(chart), ..self }
    }

    /// Adds a rule for differences that are accepted.
    pub fn ignore(mut self, rule: Ignore) -> Self {
        self.ignores.push(rule);
        self
    }

    /// Leaves the values of Secrets in the report.
    pub fn show_secrets(self, on: bool) -> Self {
        Comparison { shows_secrets: on, ..self }
    }
}

impl Renderer {
    /// Renders a release in several modes, and reports what each loses against a real install, and why.
    ///
    /// Without a cluster the newest mock is used, and a note says so. It is an error when no side renders.
    pub fn compare(&self, release: &Release, comparison: &Comparison) -> Result<Report> {
        modes::compare(self, release, comparison)
    }

    /// Compares two releases or manifests object by object, as the sides `old` and `new`.
    ///
    /// It is an error when `old` does not render.
    pub fn diff(&self, old: Subject<'_>, new: Subject<'_>, comparison: &Comparison) -> Result<Report> {
        diff::diff(self, old, new, comparison)
    }

    /// Renders a release for each cluster, given oldest first, and reports the Kubernetes version at
    /// which each object appears, vanishes or stops being served.
    ///
    /// It is an error when the release renders for none of them.
    pub fn sweep(&self, release: &Release, clusters: &[Cluster], comparison: &Comparison) -> Result<Report> {
        sweep::sweep(self, release, clusters, comparison)
    }
}
