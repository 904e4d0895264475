//! Faults of a Helm release as a whole.

use std::io::{self, Write};

use chartproof_admission::Refusal;
use chartproof_gocompat::{Data, json};
use flate2::Compression;
use flate2::write::GzEncoder;
use foldhash::HashSet;

use super::Judge;
use crate::analysis::{Inventory, Problem};
use crate::manifest::{Fate, Role};
use crate::render::{Inputs, Plan};
use crate::report::{Cause, CauseKind, FindingKind, Resource};
use crate::server::{Key, defined_scope};
use crate::{Location, Release};

/// What a Secret or a ConfigMap can hold.
const MOST_STORED: usize = 1 << 20;

pub(super) const MOVE_DEFINITION: &str =
    "move the definition to crds/, or install it in a release of its own first";

/// The objects whose kind the same release defines among its templates. Helm looks every kind up before it
/// applies any object or runs any hook.
pub(super) fn used_before_defined(judge: &Judge<'_>) -> Vec<(Key, Refusal)> {
    let (Some(plan), Some(served)) = (judge.run.plan(), &judge.served) else { return Vec::new() };
    if !plan.is_helm_release() {
        return Vec::new();
    }
    let defined_by = |roles: fn(Role) -> bool| -> HashSet<(&str, &str)> {
        let objects = judge.run.objects().into_iter().flat_map(|objects| objects.entries.iter());
        objects.filter(|it| roles(it.role)).filter_map(|it| Some(defined_scope(&it.data)?.0)).collect()
    };
    let first = defined_by(|role| role == Role::Crd);
    let later = defined_by(|role| role != Role::Crd);
    let too_early = judge.sent().filter(|object| {
        let kind = (&*object.key.group, &*object.key.kind);
        object.fate == Fate::Applied
            && later.contains(&kind)
            && !first.contains(&kind)
            && !served.serves(object.api_version(), kind.1)
    });
    let message = "the cluster does not serve this kind until the same release defines it, and Helm looks it up before that";
    let refusal = Refusal::at(&["kind"], message);
    too_early.map(|object| (object.key.clone(), refusal.clone())).collect()
}

/// The finding for a release that does not fit into the Secret in which Helm stores it.
pub(super) fn too_large(judge: &Judge<'_>) -> Option<Problem> {
    let plan = judge.run.plan().filter(|plan| plan.is_helm_release())?;
    let objects = judge.run.objects()?;
    let release = &plan.inputs.release;
    let size = match &judge.analysis.verdicts {
        _ if is_small(plan, objects) => None,
        Some(known) => known.oversize(&plan.inputs, &objects.printed, || oversize(plan, objects)),
        None => oversize(plan, objects),
    }?;
    let message = format!(
        "Helm stores the release in a Secret, which holds {} KiB at most, and this one takes about {} KiB",
        MOST_STORED >> 10,
        size >> 10
    );
    let (name, largest) = release.chart.stored_files().max_by_key(|(_, bytes)| bytes.len())?;
    let fact = format!("the chart's largest file has {} KiB", largest.len() >> 10);
    let location = Location { line: Some(1), ..Location::file(format!("{}/{name}", release.chart.name())) };
    let mut problem = Problem::new(FindingKind::Rejected, judge.run, judge.run, message);
    problem.finding.resource = Some(Resource {
        api_version: "v1".into(),
        kind: "Secret".into(),
        namespace: Some(release.namespace_or_default().into()),
        name: format!("sh.helm.release.v1.{}.v{}", release.name, plan.world.revision),
    });
    problem.finding.causes = vec![Cause {
        kind: CauseKind::File,
        fact,
        location,
        seen: Vec::new(),
        via: Vec::new(),
        confirmed: true,
    }];
    problem.finding.advice = Some(
        "list what the templates do not read in .helmignore, or move large CRDs to a chart of their own"
            .into(),
    );
    Some(problem)
}

/// Whether the release fits however badly it packs. Base64 twice does not make it twice as large.
fn is_small(plan: &Plan, objects: &Inventory) -> bool {
    let chart = &plan.inputs.release.chart;
    let given = json::write(&plan.inputs.given.clone().into());
    let files = chart.stored_files().map(|(_, bytes)| bytes).chain(chart.file("values.yaml"));
    let printed = objects.printed.iter().map(|document| &**document);
    files.chain(printed).map(<[u8]>::len).sum::<usize>() + given.len() < MOST_STORED / 2
}

/// The length of Helm's record, if it is too long: JSON of the root chart, the values and the manifest, gzipped and in
/// base64. The quick estimate is never too short, and spares most releases the exact one.
fn oversize(plan: &Plan, objects: &Inventory) -> Option<usize> {
    let Inputs { release: Release { chart, limits, .. }, dialect, given, .. } = &*plan.inputs;
    let defaults =
        chart.root().defaults.get(&chart.root().place, dialect, limits).cloned().unwrap_or_default();
    let printed = objects.printed.iter().map(|document| Data::from(&*String::from_utf8_lossy(document)));
    let rest = || [defaults.clone().into(), given.clone().into()].into_iter().chain(printed.clone());
    let packed = |level, with_chart: bool| -> io::Result<usize> {
        let mut record = GzEncoder::new(Vec::new(), level);
        with_chart.then(|| chart.write_stored(&mut record)).transpose()?;
        rest().try_for_each(|part| record.write_all(json::write(&part).as_bytes()))?;
        Ok(record.finish()?.len())
    };
    // Go's best gzip and ours differ by less than a hundredth.
    let too_long = |packed: usize| {
        Some(packed.div_ceil(3).saturating_mul(4)).filter(|it| *it > MOST_STORED + MOST_STORED / 100)
    };
    too_long(chart.quickly_packed_size().saturating_add(packed(Compression::fast(), false).ok()?))?;
    too_long(packed(Compression::best(), true).ok()?)
}
