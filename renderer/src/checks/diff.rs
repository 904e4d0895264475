//! Two releases or manifest files, object by object.

use std::sync::Arc;

use foldhash::HashSet;

use super::Subject;
use crate::analysis::admission::{Found, Judge};
use crate::analysis::causes::explain;
use crate::analysis::object_diff::{diff_objects, drop_ignored};
use crate::analysis::rules::{self, Relation};
use crate::analysis::validity::{Unserved, invalid, refused_by_tool};
use crate::analysis::{
    Analysis, Comparison, FIRST_SEED, Problem, RenderedObject, ReportBuilder, Run, unread, upgrade,
};
use crate::render::{Inputs, Plan};
use crate::report::{FindingKind, Report};
use crate::{Limits, Mode, Release, Renderer, Result};

impl Renderer {
    /// Compares two releases or manifests object by object, as the sides `old` and `new`.
    ///
    /// It also says what an upgrade from one to the other would fail on or destroy. It is an error when `old` does
    /// not render.
    pub fn diff(&self, old: Subject<'_>, new: Subject<'_>, comparison: &Comparison) -> Result<Report> {
        let pair = Pair { old, new };
        let limits = old.limits.or(new.limits).cloned().unwrap_or_default();
        let analysis = pair.analysis(self, comparison, &limits)?;
        let mut builder = ReportBuilder::default();
        let (old, new) = pair.render(&analysis, &mut builder)?;
        let verdict = judge(&analysis, &old, &new)?;
        add_changes(&analysis, &mut builder, [&old, &new], verdict);
        unread::brought(&analysis, &mut builder, &old, &new);
        builder.finish(&analysis)
    }
}

/// The two sides of a diff, before they are rendered or read.
struct Pair<'a> {
    old: Subject<'a>,
    new: Subject<'a>,
}

impl<'a> Pair<'a> {
    fn releases(&self) -> Vec<&'a Release> {
        [self.old, self.new].iter().filter_map(Subject::as_release).collect()
    }

    fn analysis<'b>(
        &self,
        renderer: &'b Renderer,
        comparison: &'b Comparison,
        limits: &'b Limits,
    ) -> Result<Analysis<'b>> {
        let mut analysis = Analysis::new(renderer, comparison, limits).reusing();
        analysis.objects.counts_tests = true;
        // A file holds `crds/` only if it was printed with them.
        analysis.objects.counts_all_crds = self.releases().len() == 2;
        if let Some(cluster) = self.old.cluster.or(self.new.cluster) {
            analysis.use_cluster(cluster)?;
        }
        Ok(analysis)
    }

    /// Adds both as sides. That the new one fails is a finding, but without the old one there is nothing to compare.
    fn render(&self, analysis: &Analysis<'_>, builder: &mut ReportBuilder) -> Result<(Arc<Run>, Arc<Run>)> {
        if let Some(release) = self.old.as_release() {
            release.chart.measure_ahead(false);
        }
        if let Some(release) = self.new.as_release() {
            release.chart.measure_ahead(release.mode.is_none_or(Mode::stores_releases));
        }
        let old = self.side(analysis, builder, "old", self.old)?;
        ReportBuilder::require(analysis, &old, true)?;
        let new = self.side(analysis, builder, "new", self.new)?;
        ReportBuilder::require(analysis, &new, false)?;
        Ok((old, new))
    }

    fn side(
        &self,
        analysis: &Analysis<'_>,
        builder: &mut ReportBuilder,
        name: &str,
        subject: Subject<'_>,
    ) -> Result<Arc<Run>> {
        let releases = self.releases();
        let Some(release) = subject.as_release() else {
            let of_release = releases.first().map(|release| release.namespace_or_default());
            let namespace = of_release.or(self.old.namespace).or(self.new.namespace).unwrap_or("default");
            return subject.read_into(analysis, builder, Some(name), namespace);
        };
        let modes: Vec<Mode> = releases.iter().map(|release| release.mode_or_default()).collect();
        let inputs = Arc::new(Inputs::new(release.clone(), release.helm_for(&modes))?);
        let run =
            analysis.run_reading_values(name, Plan::new(inputs, release.mode_or_default(), FIRST_SEED)?);
        builder.add_side(&run);
        Ok(run)
    }
}

/// All that comes of going from `old` to `new`, beyond the changes themselves.
fn judge(analysis: &Analysis<'_>, old: &Arc<Run>, new: &Arc<Run>) -> Result<Found> {
    let server = Judge::new(analysis, new, &[old])?;
    let mut verdict = upgrade::verdict(old, &server)?;
    verdict.extend(new_faults(old, server)?);
    // A file holds other random values than a render does, so only like sides tell which values change.
    let is_comparable = old.unit.is_manifests() == new.unit.is_manifests()
        || new.objects().is_some_and(|it| !it.used_entropy);
    let relation = Relation::Upgrade { comparable: is_comparable.then_some(new) };
    verdict.extend(rules::new_faults(analysis, old, new, relation)?);
    Ok(verdict)
}

/// What the server would refuse of the run that `judge` has, and did not of `old`.
pub(crate) fn new_faults(old: &Arc<Run>, judge: Judge<'_>) -> Result<Found> {
    let Judge { analysis, run: new, .. } = judge;
    let judge = judge.after(old).with_own_crds();
    let mut found = judge.rejected(Some(&Judge::new(analysis, old, &[])?));
    found.problems.extend(refused_by_tool(analysis, old, new));
    if let Some((served, before)) = judge.served.as_ref().zip(old.objects()) {
        let is_told = |object: &RenderedObject| {
            judge.knows(object)
                || before.get(&object.key).is_some_and(|it| it.api_version() == object.api_version())
        };
        let unserved = Unserved::of((old, new), served, judge.is_mock, is_told);
        found.notes.extend(unserved.note());
        found.problems.extend(unserved.problems);
    }
    Ok(found)
}

/// Adds what differs between two sides, with the causes, and the verdict on going from one to the other. It says
/// whether version labels were folded into a note.
pub(super) fn add_changes(
    analysis: &Analysis<'_>,
    builder: &mut ReportBuilder,
    [old, new]: [&Arc<Run>; 2],
    mut verdict: Found,
) -> bool {
    let mut found = diff_objects(analysis, old, new);
    // No label is harmless on an object that the upgrade fails on.
    let blocked = verdict.problems.iter().filter(|it| it.finding.kind == FindingKind::Blocked);
    let blocked: HashSet<_> = blocked.filter_map(|it| it.finding.resource.as_ref()).collect();
    let is_blocked = |it: &mut Problem| it.actual.as_ref().is_some_and(|it| blocked.contains(&it.resource()));
    let mut whole: Vec<_> = found.problems.extract_if(.., is_blocked).collect();
    found.settle(analysis, false);
    whole.extend(invalid(analysis, old, new));
    found.ignored += drop_ignored(analysis, &mut whole) + drop_ignored(analysis, &mut verdict.problems);
    found.problems.extend(whole.into_iter().chain(Problem::of_failure(old, new)));
    explain(analysis, &mut found.problems);
    let kept = verdict.notes.iter().filter(|note| note.topic == "kept");
    let kept: HashSet<_> = kept.flat_map(|note| &note.resources).collect();
    for Problem { finding, .. } in found.problems.iter_mut().filter(|it| it.finding.message.is_empty()) {
        if finding.kind == FindingKind::Missing
            && finding.resource.as_ref().is_some_and(|it| kept.contains(it))
        {
            finding.message = "the upgrade leaves it in the cluster".into();
        }
    }
    found.problems.extend(verdict.problems);
    builder.notes.extend(verdict.notes.into_iter().filter(|note| note.topic != "kept"));
    let spans_versions = found.spans_versions();
    builder.add(&new.name, found);
    spans_versions
}
