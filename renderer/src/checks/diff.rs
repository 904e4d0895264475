//! Two releases or manifest files, object by object.

use std::sync::Arc;

use sha2::{Digest, Sha256};

use crate::analysis::admission::{Found, Judge};
use crate::analysis::causes::explain;
use crate::analysis::object_diff::{diff_objects, drop_ignored};
use crate::analysis::validity::{Unserved, invalid, refused_by_tool};
use crate::analysis::{Analysis, Applier, Comparison, FIRST_SEED, Problem, ReportBuilder, Run};
use crate::analysis::{RenderedObject, upgrade};
use crate::render::{Inputs, Plan};
use crate::report::FindingKind;
use crate::report::Report;
use crate::{Cluster, Limits, Release, Renderer, Result};
use foldhash::HashSet;

/// One side of [`Renderer::diff`], or what [`Renderer::validate`] checks.
#[derive(Clone, Copy)]
pub struct Subject<'a> {
    source: Source<'a>,
    pub(super) limits: Option<&'a Limits>,
    pub(super) cluster: Option<&'a Cluster>,
    pub(super) namespace: Option<&'a str>,
}

#[derive(Clone, Copy)]
enum Source<'a> {
    Release(&'a Release),
    Manifest { name: &'a str, text: &'a [u8], applier: &'a Applier },
}

impl<'a> Subject<'a> {
    /// A release, rendered in its own mode.
    pub fn release(release: &'a Release) -> Self {
        let (limits, namespace) = (Some(&release.limits), Some(release.namespace_or_default()));
        Subject { source: Source::Release(release), limits, cluster: release.cluster.as_ref(), namespace }
    }

    /// YAML or JSON documents that are rendered already. Reports and errors call them `name`.
    pub fn manifest(name: &'a str, text: &'a [u8]) -> Self {
        Subject::applied_by(&Applier::Unknown, name, text)
    }

    /// The same where it is known what applies them.
    pub(crate) fn applied_by(applier: &'a Applier, name: &'a str, text: &'a [u8]) -> Self {
        let source = Source::Manifest { name, text, applier };
        Subject { source, limits: None, cluster: None, namespace: None }
    }

    /// The limits within which both sides' documents are read. By default they are a release's own.
    #[must_use]
    pub fn limits(self, limits: &'a Limits) -> Self {
        Subject { limits: Some(limits), ..self }
    }

    /// The cluster that a manifest is applied to. A release has its own.
    #[must_use]
    pub fn cluster(self, cluster: &'a Cluster) -> Self {
        Subject { cluster: self.cluster.or(Some(cluster)), ..self }
    }

    /// The namespace of a manifest's objects that name none. A release has its own.
    #[must_use]
    pub fn namespace(self, namespace: &'a str) -> Self {
        Subject { namespace: self.namespace.or(Some(namespace)), ..self }
    }

    pub(super) fn as_release(&self) -> Option<&'a Release> {
        if let Source::Release(release) = self.source { Some(release) } else { None }
    }

    /// Adds this manifest as a side of a report, under its own name unless `side` gives another.
    pub(super) fn read_into(
        &self,
        analysis: &Analysis<'_>,
        builder: &mut ReportBuilder,
        side: Option<&str>,
        namespace: &str,
    ) -> Result<Arc<Run>> {
        let Source::Manifest { name, text, applier } = self.source else {
            unreachable!("a release is rendered, not read")
        };
        let objects = analysis.objects.read(name, text, namespace)?;
        let run = Run::manifests(side.unwrap_or(name), applier.clone(), objects);
        let digest: String = Sha256::digest(text).iter().map(|byte| format!("{byte:02x}")).collect();
        let side = builder.add_side(&run);
        (side.source, side.digest) = (name.into(), Some(format!("sha256:{digest}")));
        Ok(run)
    }
}

impl Renderer {
    /// Compares two releases or manifests object by object, as the sides `old` and `new`.
    ///
    /// It also says what an upgrade from one to the other would fail on or destroy. It is an error when `old` does
    /// not render.
    pub fn diff(&self, old: Subject<'_>, new: Subject<'_>, comparison: &Comparison) -> Result<Report> {
        let releases: Vec<&Release> = [old, new].iter().filter_map(Subject::as_release).collect();
        old.as_release().inspect(|release| release.chart.measure_ahead(false));
        new.as_release().inspect(|release| release.chart.measure_ahead(true));
        let modes: Vec<_> = releases.iter().map(|release| release.mode_or_default()).collect();
        let limits = old.limits.or(new.limits).cloned().unwrap_or_default();
        let namespace = releases
            .first()
            .map(|it| it.namespace_or_default())
            .or(old.namespace)
            .or(new.namespace)
            .unwrap_or("default");
        let mut analysis = Analysis::new(self, comparison, &limits).reusing();
        // A file holds `crds/` only if it was printed with them.
        (analysis.objects.counts_tests, analysis.objects.counts_all_crds) = (true, releases.len() == 2);
        old.cluster.or(new.cluster).map(|cluster| analysis.use_cluster(cluster)).transpose()?;

        let mut builder = ReportBuilder::default();
        let mut add = |side: &str, subject: Subject<'_>, is_needed: bool| -> Result<Arc<Run>> {
            let Some(release) = subject.as_release() else {
                return subject.read_into(&analysis, &mut builder, Some(side), namespace);
            };
            let inputs = Arc::new(Inputs::new(release.clone(), release.helm_for(&modes))?);
            let run =
                analysis.run_reading_values(side, Plan::new(inputs, release.mode_or_default(), FIRST_SEED)?);
            ReportBuilder::require(&analysis, &run, is_needed)?;
            builder.add_side(&run);
            Ok(run)
        };
        let (old, new) = (add("old", old, true)?, add("new", new, false)?);
        let mut verdict = upgrade::verdict(&analysis, &old, &new)?;
        verdict.extend(new_faults(&analysis, &old, &new)?);
        verdict.problems.extend(upgrade::unread(&analysis, &old, &new));
        add_changes(&analysis, &mut builder, [&old, &new], verdict);
        builder.finish(&analysis)
    }
}

/// What the server would refuse of `new`, and did not of `old`.
pub(crate) fn new_faults(analysis: &Analysis<'_>, old: &Arc<Run>, new: &Arc<Run>) -> Result<Found> {
    let judge = Judge::new(analysis, new, &[old])?.after(old).with_own_crds();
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
    whole.extend(invalid(old, new));
    found.ignored += drop_ignored(analysis, &mut whole) + drop_ignored(analysis, &mut verdict.problems);
    found.problems.extend(whole.into_iter().chain(Problem::of_failure(old, new)));
    explain(analysis, &mut found.problems);
    let kept = verdict.notes.iter().filter(|note| note.topic == "kept");
    let kept: HashSet<_> = kept.flat_map(|note| &note.resources).collect();
    for Problem { finding, .. } in found.problems.iter_mut().filter(|it| it.finding.message.is_empty()) {
        if finding.kind == FindingKind::Missing
            && finding.resource.as_ref().is_some_and(|it| kept.contains(it))
        {
            finding.message = "the upgrade leaves it in the cluster, as its annotation asks".into();
        }
    }
    found.problems.extend(verdict.problems);
    builder.notes.extend(verdict.notes.into_iter().filter(|note| note.topic != "kept"));
    let spans_versions = found.spans_versions();
    builder.add(&new.name, found);
    spans_versions
}
