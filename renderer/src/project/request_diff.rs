//! `diff` between the releases of two requests.

use super::Runner;
use super::checks::with_rules;
use super::request::Request;
use crate::report::Report;
use crate::{Comparison, Release, Result, Subject};

impl Request {
    /// What going from `old` to this request's release does, by this request's ignore rules.
    pub fn diff_from(&self, old: &Release, runner: &Runner) -> Result<Report> {
        let entry = self.entry()?;
        let new = runner.release(&entry)?;
        let comparison = with_rules(&entry, &Comparison::new());
        runner.renderer.diff(Subject::release(old), Subject::release(&new), &comparison)
    }
}
