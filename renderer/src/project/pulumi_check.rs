//! `pulumi.check`: what our mocks for Pulumi's unit tests ask about each Helm resource of a program.

use chartproof_gocompat::json as go_json;

use super::pulumi_resource::{CHART_V4, HelmResource, RELEASE};
use super::{Entry, Runner, json, request};
use crate::report::{FindingKind, Fix, Report};
use crate::{Comparison, Limits, Mode, Result};

const CHART_V3: &str = "kubernetes:helm.sh/v3:Chart";

/// One resource, and what counts as a failure.
pub struct PulumiCheck {
    entry: Entry,
    /// A program and its arguments, for the caller to start.
    pub post_renderer: Option<(String, Vec<String>)>,
    fails_on: Vec<FindingKind>,
    is_python: bool,
}

impl PulumiCheck {
    /// Reads the `params` of the request.
    pub fn from_json(json: &str, limits: &Limits) -> Result<Self> {
        let params = json::read(json)?;
        let record =
            request::field(&params).record(&["type", "name", "inputs", "cluster", "failOn", "sdk"])?;
        let inputs = record.require("inputs")?.node.to_data(false);
        let kind = record.require("type")?;
        let HelmResource { mut entry, post_renderer } = match kind.text()? {
            CHART_V3 => {
                let entry = Entry::from_pulumi(&go_json::write(&inputs), None, "")?;
                HelmResource { entry, post_renderer: None }
            }
            kind @ (RELEASE | CHART_V4) => {
                HelmResource::read(kind, record.require("name")?.text()?, &inputs, limits)?
            }
            _ => return Err(kind.expected(&format!("{CHART_V3}, {RELEASE} or {CHART_V4}"))),
        };
        if let Some(cluster) = record.string("cluster")? {
            entry = entry.on_cluster(cluster);
        }
        let fails_on = match record.get("failOn") {
            Some(_) => record.each("failOn", |kind| kind.text()?.parse())?,
            None => FindingKind::ALL.iter().copied().filter(|kind| kind.is_grave()).collect(),
        };
        let is_python = record.string("sdk")?.as_deref() == Some("python");
        Ok(PulumiCheck { entry, post_renderer, fails_on, is_python })
    }

    /// A chart is first compared with a real install, since what it drops is not there to be validated.
    pub fn run(&self, runner: &Runner) -> Result<Report> {
        let options = Comparison::new();
        if self.entry.modes() != [Mode::Release] {
            let mut report = runner.compare(&self.entry, &options)?.report;
            if !self.passes(&report) {
                if self.is_python {
                    let of_findings = report.findings.iter_mut().filter_map(|finding| finding.fix.as_mut());
                    for fix in of_findings.chain(&mut report.fixes) {
                        fix.text = in_python(fix);
                    }
                }
                return Ok(report);
            }
        }
        Ok(runner.validate(&self.entry, &options)?.report)
    }

    /// What could not be checked never passes.
    pub fn passes(&self, report: &Report) -> bool {
        let fails = |kind| kind == FindingKind::Unchecked || self.fails_on.contains(&kind);
        !report.findings.iter().any(|finding| fails(finding.kind))
    }
}

/// A fix is written as in Node's SDK, and Python's has keyword arguments.
fn in_python(fix: &Fix) -> String {
    fix.text.replace("apiVersions: ", "api_versions=").replace("kubeVersion: ", "kube_version=")
}
