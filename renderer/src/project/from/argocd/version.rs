//! Argo CD's own version, where the repository installs Argo CD itself.

use chartproof_gocompat::semver::Version;

use crate::Helm;
use crate::project::Runner;
use crate::project::entry::Spec;
use crate::project::from::objects::{Fields, Object};

/// The first release that renders with Helm 4.
const FIRST_WITH_HELM_4: (u64, u64) = (3, 5);

/// The version of the image, if `object` is the Deployment that renders charts.
pub(super) fn of_object(object: &Object) -> Option<Version> {
    if !object.is("apps", "Deployment") || !object.name().ends_with("argocd-repo-server") {
        return None;
    }
    let image = object.items("spec.template.spec.containers").ok()?.first()?.text("image");
    let (_, tag) = image.split('@').next()?.rsplit_once("argocd:")?;
    Version::parse(tag).ok()
}

/// The `appVersion`, if `spec` installs Argo CD's chart beside Argo CD. One that cannot be had fails its own check.
pub(super) fn of_release(spec: &Spec, runner: &Runner) -> Option<Version> {
    if spec.origin.part != "argo-cd" || !spec.origin.destination.is_empty() || spec.origin.fault.is_some() {
        return None;
    }
    let chart = runner.fetcher.chart(spec.chart().ok()?, Helm::V4, &runner.limits).ok()?;
    // A folder of that name mostly wraps the published chart, and has an `appVersion` that means nothing.
    let wrapped = chart.subcharts().into_iter().find(|it| it.name == "argo-cd");
    let version = Version::parse(&wrapped.unwrap_or(chart.metadata()).app_version).ok()?;
    (version.major >= 2).then_some(version)
}

/// The Helm that it ships, if that is not the newest Argo CD's.
pub(super) fn helm(version: &Version) -> Option<Helm> {
    ((version.major, version.minor) < FIRST_WITH_HELM_4).then_some(Helm::V3)
}
