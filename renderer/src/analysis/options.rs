//! What the caller asks of a check.

use super::environment::Neighbours;
use crate::report::Ignore;
use crate::{Chart, Mode, PodSecurity};

/// What to compare, and what to leave out of the report.
#[derive(Clone, Debug, Default)]
#[must_use]
pub struct Comparison {
    pub(crate) modes: Vec<Mode>,
    pub(crate) path: Option<Chart>,
    pub(crate) ignores: Vec<Ignore>,
    pub(crate) shows_secrets: bool,
    pub(crate) pod_security: PodSecurity,
    /// The other units of the environment, which the rules across objects see too.
    pub(crate) neighbours: Option<Neighbours>,
    /// Reuses no render, for the test that reuse changes no report.
    pub(crate) repeats_work: bool,
}

impl Comparison {
    /// Compares [`Mode::Template`] with [`Mode::Release`], ignores nothing and masks secrets.
    pub fn new() -> Self {
        Self::default()
    }

    /// The modes that [`Renderer::compare`](crate::Renderer::compare) compares with [`Mode::Release`].
    pub fn modes(self, modes: impl IntoIterator<Item = Mode>) -> Self {
        Comparison { modes: modes.into_iter().collect(), ..self }
    }

    /// A second copy of the chart, which [`Renderer::compare`](crate::Renderer::compare) renders in each mode as `path:MODE`.
    pub fn path(self, chart: Chart) -> Self {
        Comparison { path: Some(chart), ..self }
    }

    /// Adds a rule for differences that are accepted.
    pub fn ignore(mut self, rule: Ignore) -> Self {
        self.ignores.push(rule);
        self
    }

    /// Judges every pod by this level too, whatever its Namespace enforces.
    pub fn pod_security(self, level: PodSecurity) -> Self {
        Comparison { pod_security: level, ..self }
    }

    /// Leaves the values of Secrets in the report.
    pub fn show_secrets(self, on: bool) -> Self {
        Comparison { shows_secrets: on, ..self }
    }
}
