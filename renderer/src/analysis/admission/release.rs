//! Faults of a Helm release as a whole.

use std::io::{self, Write};

use base64::prelude::BASE64_STANDARD;
use base64::write::EncoderWriter;
use chartproof_admission::Refusal;
use chartproof_gocompat::{Data, Step, json};
use flate2::Compression;
use flate2::write::GzEncoder;
use foldhash::HashSet;

use super::Judge;
use crate::Location;
use crate::analysis::{Inventory, Problem};
use crate::manifest::{Fate, Role};
use crate::render::Plan;
use crate::report::{Cause, CauseKind, FindingKind, Resource};
use crate::server::{Key, defined_scope};

/// What a Secret or a ConfigMap can hold.
const MOST_STORED: usize = 1 << 20;

pub(super) const MOVE_DEFINITION: &str =
    "move the definition to crds/, or install it in a release of its own first";

/// The objects whose kind the same release defines among its templates. Helm looks every kind up before it
/// applies any object or runs any hook.
pub(super) fn used_before_defined(judge: &Judge<'_>) -> Vec<(Key, Refusal)> {
    let (Some(plan), Some(served)) = (&judge.run.plan, &judge.served) else { return Vec::new() };
    if !plan.is_helm_release() {
        return Vec::new();
    }
    let defined_by = |roles: fn(Role) -> bool| -> HashSet<(&str, &str)> {
        let objects = judge.run.objects().into_iter().flat_map(|objects| objects.entries.iter());
        objects.filter(|it| roles(it.role)).filter_map(|it| Some(defined_scope(&it.data)?.0)).collect()
    };
    let (first, later) = (defined_by(|role| role == Role::Crd), defined_by(|role| role != Role::Crd));
    let too_early = judge.sent().filter(|object| {
        let kind = (&*object.key.group, &*object.key.kind);
        object.fate == Fate::Applied
            && later.contains(&kind)
            && !first.contains(&kind)
            && !served.serves(object.api_version(), kind.1)
    });
    let message = "the cluster does not serve this kind until the same release defines it, and Helm looks it up before that";
    let refusal = Refusal { path: vec![Step::Key("kind".into())], message: message.into(), nearest: None };
    too_early.map(|object| (object.key.clone(), refusal.clone())).collect()
}

/// The finding for a release that does not fit into the Secret in which Helm stores it.
pub(super) fn too_large(judge: &Judge<'_>) -> Option<Problem> {
    let (plan, objects) =
        (judge.run.plan.as_ref().filter(|plan| plan.is_helm_release())?, judge.run.objects()?);
    let release = &plan.inputs.release;
    let files = || release.chart.root().templates.iter().chain(release.chart.root().files.iter());
    let bytes = files().map(|file| file.bytes.len()).sum::<usize>()
        + objects.printed.iter().map(|it| it.len()).sum::<usize>();
    let beside = ["values.yaml", "values.schema.json"]
        .iter()
        .filter_map(|name| release.chart.file(name))
        .map(<[u8]>::len);
    // Base64 twice does not make it twice as large.
    if bytes + beside.sum::<usize>() + json::write(&plan.inputs.given.clone().into()).len() < MOST_STORED / 2
    {
        return None;
    }
    // Each level packs at least about as well as the one before, and takes several times as long. Go's best and
    // ours differ by less than a hundredth.
    let sizes = [1, 9].into_iter().map(|level| {
        stored_size(plan, objects, level).ok().filter(|size| *size > MOST_STORED + MOST_STORED / 100)
    });
    let ask = || sizes.collect::<Option<Vec<_>>>();
    let size = match &judge.analysis.verdicts {
        Some(known) => known.oversize(&release.chart, &objects.printed, ask),
        None => ask(),
    }?[1];
    let message = format!(
        "Helm stores the release in a Secret, which holds {} KiB at most, and this one takes about {} KiB",
        MOST_STORED >> 10,
        size >> 10
    );
    let largest = files().max_by_key(|file| file.bytes.len())?;
    let fact = format!("the chart's largest file has {} KiB", largest.bytes.len() >> 10);
    let location =
        Location { line: Some(1), ..Location::file(format!("{}/{}", release.chart.name(), largest.name)) };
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

/// The length of Helm's record: JSON of the root chart, the values and the manifest, gzipped and in base64.
fn stored_size(plan: &Plan, objects: &Inventory, level: u32) -> io::Result<usize> {
    let (root, mut packed) =
        (plan.inputs.release.chart.root(), GzEncoder::new(Vec::new(), Compression::new(level)));
    let schema = plan.inputs.release.chart.file("values.schema.json").map(|text| ("", text));
    for (name, bytes) in
        root.templates.iter().chain(root.files.iter()).map(|file| (&*file.name, &*file.bytes)).chain(schema)
    {
        write!(packed, r#"{{"name":"{name}","data":""#)?;
        EncoderWriter::new(&mut packed, &BASE64_STANDARD).write_all(bytes)?;
    }
    let defaults = root
        .defaults
        .get(&root.place, plan.inputs.dialect, &plan.inputs.release.limits)
        .cloned()
        .unwrap_or_default();
    for values in [defaults, plan.inputs.given.clone()] {
        packed.write_all(json::write(&values.into()).as_bytes())?;
    }
    for document in &objects.printed {
        packed.write_all(json::write(&Data::from(&*String::from_utf8_lossy(document))).as_bytes())?;
    }
    Ok(packed.finish()?.len().div_ceil(3) * 4)
}
