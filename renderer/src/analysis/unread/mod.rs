//! Values that are set and do nothing.
//!
//! A render tells which values it read. Only if that leaves one out are the templates surveyed, which tells a value
//! that none of them can read, a finding, from one behind a switch that is off, a note.

mod declared;
mod lost;
mod switches;
mod upgrade;
mod zeros;

use std::cell::{LazyCell, OnceCell};
use std::sync::Arc;

use chartproof_gocompat::{Data, Map, Step};
use chartproof_template::ValueReads;
use foldhash::HashSet;

pub(crate) use self::declared::of_declared;
pub(crate) use self::upgrade::brought;
pub(crate) use self::zeros::{is_for_defaulted_field, of_tried_zero, of_true_by_default};
use super::{Analysis, Problem, ReportBuilder, Run};
use crate::base::names::path_text;
use crate::chart::Package;
use crate::chart::values_file::overlay;
use crate::render::{Inputs, Plan};
use crate::report::{Cause, CauseKind, FieldPath, FindingKind, Resource};
use crate::values::{Reach, Reads, Setting, ValuesText, parse_path, whole};
use crate::{Chart, Location, Release};

/// What `--ignore` calls the values, as in `Values:image.tag`.
const VALUES_KIND: &str = "Values";

const FACT: &str = "the value ";

/// A value that does nothing.
struct Unread {
    path: Vec<Step>,
    location: Location,
    message: String,
    advice: String,
}

/// Adds the values of `run` that do nothing to a report.
pub(crate) fn report(analysis: &Analysis<'_>, builder: &mut ReportBuilder, run: &Arc<Run>) {
    lost::report(analysis, builder, None, run);
    let Some(examined) = Examined::of(analysis, run) else { return };
    let mut unread = examined.beyond_reach();
    let told: Vec<_> = unread.iter().map(|it| it.path.clone()).collect();
    unread.extend(zeros::dropped(&examined));
    builder.notes.extend(switches::note(&examined, &told, |_| true));
    // Each mode reads the same values.
    let known: HashSet<&str> = builder.problems.iter().map(|it| &*it.finding.message).collect();
    unread.retain(|it| !known.contains(&*it.message));
    add(analysis, builder, [run, run], unread);
}

fn fact(path: &[Step]) -> String {
    format!("{FACT}{}", path_text(path))
}

/// The path of the value that the cause of an `unread` is about.
pub(crate) fn path_of(cause: &Cause) -> Option<Vec<Step>> {
    parse_path(cause.fact.strip_prefix(FACT)?).ok()
}

/// Whether a render of `plan` has values to watch.
pub(crate) fn is_anything_set(plan: &Plan) -> bool {
    !plan.inputs.given.is_empty() || !wrapped_values(&plan.inputs).is_empty()
}

fn add(analysis: &Analysis<'_>, builder: &mut ReportBuilder, sides: [&Arc<Run>; 2], unread: Vec<Unread>) {
    for unread in unread {
        let fact = fact(&unread.path);
        add_as(analysis, builder, sides, unread, fact);
    }
}

/// Adds a finding whose cause states `fact`, unless the value is ignored.
fn add_as(
    analysis: &Analysis<'_>,
    builder: &mut ReportBuilder,
    [reference, side]: [&Arc<Run>; 2],
    Unread { path, location, message, advice }: Unread,
    fact: String,
) {
    let name = side.plan().map(|plan| plan.inputs.release.name.clone()).unwrap_or_default();
    let values = Resource { kind: VALUES_KIND.into(), name, ..Resource::default() };
    if analysis.ignores(&values, Some(&FieldPath(path))) {
        builder.ignored += 1;
        return;
    }
    let mut problem = Problem::new(FindingKind::Unread, reference, side, message);
    problem.finding.causes = vec![Cause {
        kind: CauseKind::Value,
        fact,
        location,
        seen: Vec::new(),
        via: Vec::new(),
        confirmed: true,
    }];
    problem.finding.advice = Some(advice);
    builder.problems.push(problem);
}

/// A render, with the values that it read.
struct Examined<'a> {
    analysis: &'a Analysis<'a>,
    run: &'a Arc<Run>,
    plan: &'a Plan,
    reads: ValueReads,
    /// The user's values, over those that a wrapper has for its subcharts.
    set: Map,
    reach: OnceCell<Option<Reach>>,
}

impl<'a> Examined<'a> {
    fn of(analysis: &'a Analysis<'a>, run: &'a Arc<Run>) -> Option<Self> {
        let plan = run.plan()?;
        let mut set = wrapped_values(&plan.inputs);
        overlay(&mut set, &plan.inputs.given);
        if set.is_empty() {
            return None;
        }
        let reads = analysis.value_reads(run)?;
        Some(Examined { analysis, run, plan, reads, set, reach: Default::default() })
    }

    fn chart(&self) -> &'a Chart {
        &self.plan.inputs.release.chart
    }

    fn reach(&self) -> Option<&Reach> {
        self.reach.get_or_init(|| self.analysis.reach(&self.plan.inputs)).as_ref()
    }

    /// The paths among the values that no template can read.
    fn paths_beyond_reach(&self) -> Vec<Vec<Step>> {
        let reads = Reads::of(&self.reads.certainly, self.chart());
        if reads.covers_all(&self.set.clone().into(), &mut Vec::new()) {
            return Vec::new();
        }
        let Inputs { release, dialect, .. } = &*self.plan.inputs;
        let Some(reach) = self.reach() else { return Vec::new() };
        let Some((_, defaults)) = whole(&release.chart, &Map::new(), dialect, &release.limits) else {
            return Vec::new();
        };
        let mut paths = reach.beyond(&self.set, &defaults.into(), &reads);
        // A `global` is handed to every chart alike, whether it reads it or not. So only a typo is a finding there.
        let set = Data::from(self.set.clone());
        paths.retain(|path| !path.contains(&Step::Key("global".into())) || reach.is_misspelt(path, &set));
        if !paths.is_empty() {
            let required = required_by_schemas(self.chart());
            paths.retain(|path| !matches!(path.last(), Some(Step::Key(name)) if required.contains(&Data::Str(name.clone()))));
        }
        paths
    }

    fn beyond_reach(&self) -> Vec<Unread> {
        let paths = self.paths_beyond_reach();
        let Some(reach) = self.reach.get().and_then(Option::as_ref).filter(|_| !paths.is_empty()) else {
            return Vec::new();
        };
        let Inputs { release, dialect, .. } = &*self.plan.inputs;
        let set = Data::from(self.set.clone());
        let root = release.chart.root();
        let defaults = root.defaults.get(&root.place, dialect, &release.limits).cloned().unwrap_or_default();
        let defaults = Data::from(defaults);
        let wrapped = Data::from(wrapped_values(&self.plan.inputs));
        let own_file = LazyCell::new(|| values_file(&self.plan.inputs));
        let mut found = Vec::new();
        let settings = release.values.settings(&paths, dialect, &release.limits);
        for (path, setting) in paths.into_iter().zip(settings) {
            // Beside templates of its own, a wrapper's other keys are its author's business.
            let is_for_subchart = || {
                let is_subchart =
                    |step: &Step| reach.scope.subcharts.iter().any(|it| *step == Step::Key(it.name.clone()));
                is_subchart(&path[0])
                    || outputs(release.chart.root()) == 0
                    || reach.under_subchart(&path).is_some()
            };
            // Argo CD and Flux are often told to pass the chart's own values.yaml.
            let is_users = |setting: &Setting| {
                let declared = || own_file.setting(&path).map(|it| it.location.line);
                !setting.location.file.ends_with("values.yaml")
                    || defaults.follow(&path) != set.follow(&path)
                    || declared() != Some(setting.location.line)
            };
            let setting = match setting.filter(is_users) {
                None if wrapped.follow(&path).is_some() && is_for_subchart() => own_file.setting(&path),
                setting => setting,
            };
            let Some(setting) = setting.filter(|it| !it.is_anchored) else { continue };
            let advice = match reach.meant(&path, set.follow(&path).unwrap_or(&Data::Null)) {
                Some(meant) => format!("did you mean {}?", path_text(&meant)),
                None => "remove it, or look for the right key in the chart's values.yaml".into(),
            };
            let message = format!("{} is set, and no template can read it", path_text(&path));
            found.push(Unread { path, location: setting.location, message, advice });
        }
        found
    }
}

/// The chart's own values.yaml.
fn values_file(inputs: &Inputs) -> ValuesText {
    let chart = &inputs.release.chart;
    let name = format!("{}/values.yaml", chart.name());
    ValuesText::read(
        &name,
        chart.file("values.yaml").unwrap_or_default(),
        inputs.dialect,
        &inputs.release.limits,
    )
}

/// What the values.yaml of a wrapper sets. That is a chart in a folder which has less to print than its subcharts.
fn wrapped_values(inputs: &Inputs) -> Map {
    let Release { chart, limits, .. } = &inputs.release;
    let root = chart.root();
    let mut all = 0;
    root.visit(&mut |package| all += outputs(package));
    if chart.folder().is_none()
        || root.subcharts.is_empty()
        || all == 0
        || outputs(root) > all - outputs(root)
    {
        return Map::new();
    }
    let defaults = root.defaults.get(&root.place, inputs.dialect, limits).cloned().unwrap_or_default();
    without_blanks(&defaults)
}

/// A chart declares a key with an empty value to say that there is one. That sets nothing.
fn without_blanks(values: &Map) -> Map {
    let filled = values.iter().filter_map(|(key, value)| {
        let value = value.as_map().map_or_else(|| value.clone(), |map| without_blanks(map).into());
        (!is_blank(&value)).then(|| (key.clone(), value))
    });
    filled.collect()
}

/// Whether it is `{}`, `[]`, `""` or null.
pub(crate) fn is_blank(value: &Data) -> bool {
    match value {
        Data::Null => true,
        Data::Str(text) => text.is_empty(),
        Data::List(items) => items.is_empty(),
        Data::Map(map) => map.is_empty(),
        _ => false,
    }
}

/// How many of a chart's templates may print objects.
fn outputs(package: &Package) -> usize {
    let prints = |name: &str| {
        !name.rsplit('/').next().unwrap_or(name).starts_with('_') && !name.ends_with("NOTES.txt")
    };
    package.templates.iter().filter(|file| prints(&file.name)).count()
}

/// The names that any schema of the chart requires. Without such a value Helm may refuse the rest.
fn required_by_schemas(chart: &Chart) -> Vec<Data> {
    let mut pending: Vec<Data> = Vec::new();
    chart.root().visit(&mut |package| {
        let schema = package.packed.iter().find(|file| &*file.name == "values.schema.json");
        pending.extend(schema.and_then(|file| serde_json::from_slice(&file.bytes).ok()));
    });
    let mut required = Vec::new();
    while let Some(schema) = pending.pop() {
        required.extend_from_slice(schema.get("required").and_then(Data::as_list).unwrap_or_default());
        pending.extend(schema.as_map().into_iter().flat_map(Map::iter).map(|(_, inner)| inner.clone()));
        pending.extend_from_slice(schema.as_list().unwrap_or_default());
    }
    required
}
