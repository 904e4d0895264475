//! Compares one side's objects with another's: what is missing, extra or changed, and what is harmless.

use std::collections::BTreeMap;
use std::sync::Arc;

use chartproof_gocompat::{Data, Step};

use crate::analysis::fields::{Difference, differences};
use crate::analysis::{Analysis, Inventory, Problem, RenderedObject, Run};
use crate::base::mode::{Hooks, Nameless};
use crate::manifest::{Aside, Events, Fate, Role, SyncHook};
use crate::report::{FieldPath, FindingKind, Note, Resource};
use crate::server::Key;

/// The labels that say which version of a chart made an object.
const CHART_LABELS: [&str; 2] = ["helm.sh/chart", "chart"];
const APP_VERSION_LABEL: &str = "app.kubernetes.io/version";

/// A difference that loses nothing.
#[derive(Clone, Copy, Debug, PartialEq, Eq, PartialOrd, Ord)]
pub(crate) enum Harmless {
    HookAsObject,
    HookSkipped,
    HookPrinted,
    HookOnEverySync,
    ObjectAsHook,
    CrdsLeftOut,
    NamespaceFilled,
    Checksums,
    VersionLabels,
    Generated,
}

impl Harmless {
    fn words(self) -> (&'static str, &'static str) {
        match self {
            Harmless::HookAsObject => {
                ("hooks", "install hooks are applied as plain objects, with no order and no clean-up")
            }
            Harmless::HookSkipped => ("skipped-hooks", "hooks for a delete or a rollback are never run"),
            Harmless::HookPrinted => (
                "printed-hooks",
                "hooks are printed like any object, so kubectl apply creates them all at once",
            ),
            Harmless::HookOnEverySync => ("sync-hooks", "hooks for an install run again on every sync"),
            Harmless::ObjectAsHook => (
                "own-hooks",
                "these are hooks by Argo CD's own annotation, and are created anew on every sync",
            ),
            Harmless::CrdsLeftOut => ("crds", "crds/ is left out; --include-crds prints it"),
            Harmless::NamespaceFilled => ("namespace", "objects without a namespace get the release's"),
            Harmless::Checksums => ("checksums", "checksum annotations differ as a result"),
            Harmless::VersionLabels => {
                ("version-labels", "version labels and checksums differ between the two versions")
            }
            Harmless::Generated => {
                ("generated", "generated values cannot be compared with those of a manifest file")
            }
        }
    }
}

#[derive(Default)]
pub(crate) struct ObjectDiff {
    pub problems: Vec<Problem>,
    pub harmless: BTreeMap<Harmless, Vec<Resource>>,
    pub ignored: usize,
}

/// Nothing is found unless both sides render.
pub(crate) fn diff_objects(analysis: &Analysis<'_>, reference: &Arc<Run>, side: &Arc<Run>) -> ObjectDiff {
    let mut found = ObjectDiff::default();
    let (Some(home), Some(objects)) = (reference.objects(), side.objects()) else { return found };
    let sides = Sides { analysis, reference, side };
    for expected in home.created() {
        let actual = objects.counterpart(&expected.key, home);
        let problem = match actual {
            None if is_redundant(expected, objects) => None,
            None => Some(sides.problem(FindingKind::Missing, why_absent(expected, side, objects))),
            Some(actual) if !actual.counts => sides.dropped(expected, actual, objects, &mut found),
            Some(actual) => {
                sides.run_otherwise(expected, actual).or_else(|| sides.changed(expected, actual, &mut found))
            }
        };
        found.problems.extend(problem.map(|problem| problem.about(Some(expected), actual)));
    }
    for actual in objects.created() {
        let expected = home.counterpart(&actual.key, objects);
        if !expected.is_some_and(|expected| expected.counts) && !is_redundant(actual, home) {
            found.problems.push(sides.extra(expected).about(expected, Some(actual)));
        }
    }
    found
}

/// The two runs whose objects are compared.
struct Sides<'a> {
    analysis: &'a Analysis<'a>,
    reference: &'a Arc<Run>,
    side: &'a Arc<Run>,
}

impl Sides<'_> {
    fn problem(&self, kind: FindingKind, message: impl Into<String>) -> Problem {
        Problem::new(kind, self.reference, self.side, message)
    }

    fn tool(&self) -> &'static str {
        self.side.unit.tool().unwrap_or("the manifest")
    }

    /// Whether the side is a mode that treats hooks so, and is compared with an install, which runs them.
    fn treats_hooks(&self, way: Hooks) -> bool {
        self.reference.unit.hooks() == Hooks::Run
            && !self.side.unit.is_manifests()
            && self.side.unit.hooks() == way
    }

    /// Whether only the side's tool writes the release's namespace into objects.
    fn fills_namespace(&self) -> bool {
        let fills = |run: &Run| run.unit.behaviour().is_some_and(|it| it.fills_namespace);
        let has_namespace = self.side.plan().is_some_and(|plan| plan.inputs.release.namespace.is_some());
        has_namespace && fills(self.side) && !fills(self.reference)
    }

    /// An object that the side renders, and that its tool leaves out.
    fn dropped(
        &self,
        expected: &RenderedObject,
        actual: &RenderedObject,
        objects: &Inventory,
        found: &mut ObjectDiff,
    ) -> Option<Problem> {
        match (hook_events(expected), &actual.aside) {
            // Where both are plain objects, one of them is lost to Helm as well. That is `invalid`.
            (None, Some(Aside::Superseded))
                if objects.last_of(&actual.key).is_some_and(|last| last.fate == Fate::Applied) =>
            {
                None
            }
            (Some(events), None) if !events.install && !events.upgrade && !events.is_only_test() => {
                found.note(Harmless::HookSkipped, expected);
                None
            }
            _ => Some(self.problem(FindingKind::Missing, why_dropped(expected, actual, self.tool()))),
        }
    }

    /// A hook that the side's tool runs on other occasions than Helm does.
    fn run_otherwise(&self, expected: &RenderedObject, actual: &RenderedObject) -> Option<Problem> {
        let tool = self.tool();
        let syncs = self.treats_hooks(Hooks::SyncPhases);
        if syncs && is_deployed(expected) && !is_deployed(actual) {
            let message = format!("it is a hook that {tool} runs in no sync that succeeds");
            return Some(self.problem(FindingKind::Missing, message));
        }
        if hook_events(expected)?.install {
            return None;
        }
        let outcome = if syncs && is_deployed(actual) {
            "runs it on every sync, the first too"
        } else if is_hook_applied_plainly(expected, actual) {
            "applies it at once, as a plain object"
        } else {
            return None;
        };
        let events = expected.annotation(Events::ANNOTATION).unwrap_or_default();
        Some(self.problem(FindingKind::Extra, format!("it is a {events} hook, and {tool} {outcome}")))
    }

    /// An object that both sides create.
    fn changed(
        &self,
        expected: &RenderedObject,
        actual: &RenderedObject,
        found: &mut ObjectDiff,
    ) -> Option<Problem> {
        let events = hook_events(expected);
        let syncs = self.treats_hooks(Hooks::SyncPhases);
        let lacks_namespace =
            actual.key.namespace.is_some() && actual.data.at(&["metadata", "namespace"]).is_none();
        let harmless = [
            (Harmless::HookAsObject, is_hook_applied_plainly(expected, actual)),
            (Harmless::HookPrinted, self.treats_hooks(Hooks::Printed) && actual.fate == Fate::Hook),
            (Harmless::HookOnEverySync, syncs && events.is_some_and(|it| it.install && !it.upgrade)),
            (Harmless::ObjectAsHook, syncs && events.is_none() && actual.fate == Fate::Hook),
            (Harmless::CrdsLeftOut, expected.fate == Fate::Applied && actual.fate == Fate::Dropped),
            (Harmless::NamespaceFilled, lacks_namespace && self.fills_namespace()),
        ];
        for (difference, applies) in harmless {
            if applies {
                found.note(difference, expected);
            }
        }
        let differences =
            found.real_differences(self.analysis, (self.reference, expected), (self.side, actual));
        (!differences.is_empty()).then(|| Problem { differences, ..self.problem(FindingKind::Changed, "") })
    }

    /// An object that only the side creates. The reference may render it, as `expected`, and leave it out.
    fn extra(&self, expected: Option<&RenderedObject>) -> Problem {
        if self.treats_hooks(Hooks::SyncPhases) && expected.is_some_and(RenderedObject::is_only_test) {
            let message = format!("it is a test, and {} runs it by its own annotation", self.tool());
            return self.problem(FindingKind::Extra, message);
        }
        self.problem(FindingKind::Extra, "")
    }
}

fn hook_events(object: &RenderedObject) -> Option<Events> {
    if let Role::Hook(events) = object.role { Some(events) } else { None }
}

fn is_hook_applied_plainly(expected: &RenderedObject, actual: &RenderedObject) -> bool {
    expected.fate == Fate::Hook && actual.fate == Fate::Applied && actual.role == expected.role
}

/// Whether `entry` only defines once more what `other` has too. That is `invalid`, and no loss.
fn is_redundant(entry: &RenderedObject, other: &Inventory) -> bool {
    let first = Key { repeat: 0, ..entry.key.clone() };
    entry.key.repeat > 0
        && entry.role == Role::Object
        && other.get(&first).is_some_and(|first| first.data == entry.data)
}

/// Whether an install or an upgrade creates it.
fn is_deployed(entry: &RenderedObject) -> bool {
    !matches!(entry.role, Role::Hook(events) if !events.install && !events.upgrade)
}

fn why_dropped(expected: &RenderedObject, actual: &RenderedObject, tool: &str) -> String {
    match (&actual.aside, actual.annotation(SyncHook::ANNOTATION)) {
        (Some(Aside::Superseded), _) => {
            format!("a later document has the same kind and name, and {tool} keeps only the last")
        }
        (Some(Aside::LocalConfig), _) => {
            format!("it is marked as local configuration, which {tool} leaves out")
        }
        (Some(Aside::NoDefinition), _) => format!("{tool} takes only CustomResourceDefinitions from crds/"),
        _ if actual.is_only_test() && expected.role == Role::Object => "it is a test hook there".into(),
        (_, Some(phase)) if actual.role == Role::Object || phase.trim() == "Skip" => {
            format!("it is marked {phase}, and {tool} never applies it")
        }
        _ => format!("it is a hook, and {tool} drops it"),
    }
}

fn why_absent(expected: &RenderedObject, side: &Run, objects: &Inventory) -> String {
    let Some(lack) = objects.remains_of(&expected.key).and_then(RenderedObject::lack) else {
        return String::new();
    };
    let Some(behaviour) = side.unit.behaviour() else {
        return format!("the document lacks {lack}");
    };
    let outcome = match behaviour.nameless {
        Nameless::Printed => "so nothing can apply it".to_owned(),
        Nameless::Dropped => format!("and {} drops it", behaviour.tool),
        Nameless::Fails => format!("and {} fails on it", behaviour.tool),
    };
    format!("the document is rendered without {lack}, {outcome}")
}

impl ObjectDiff {
    fn note(&mut self, harmless: Harmless, entry: &RenderedObject) {
        self.harmless.entry(harmless).or_default().push(entry.resource());
    }

    /// The differences that are not the work of chance.
    fn real_differences(
        &mut self,
        analysis: &Analysis<'_>,
        (reference, expected): (&Run, &RenderedObject),
        (side, actual): (&Run, &RenderedObject),
    ) -> Vec<Difference> {
        if Arc::ptr_eq(&expected.data, &actual.data) {
            return Vec::new();
        }
        if expected.data == actual.data {
            return Vec::new();
        }
        let mut found =
            differences(&analysis.objects.complete(expected).data, &analysis.objects.complete(actual).data);
        // The namespace is part of the identity, by which the two were matched.
        let namespace = [Step::Key("metadata".into()), Step::Key("namespace".into())];
        found.retain(|difference| difference.path.0 != namespace);
        // kustomize writes an annotation without a value as the server would store it.
        let is_annotation =
            |path: &[Step]| matches!(path, [_, Step::Key(table), _] if &**table == "annotations");
        if side.unit.behaviour().is_some_and(|it| it.kustomizes.is_some()) {
            found.retain(|it| {
                !(is_annotation(&it.path.0)
                    && it.expected.is_none()
                    && it.actual == Some("".into())
                    && expected.data.follow(&it.path.0).is_some())
            });
        }
        let before = found.len();
        found.retain(|Difference { path, expected_path, expected: was, actual: is }| {
            let (Some(was), Some(is)) = (was, is) else { return true };
            if expected.role == Role::Crd || actual.role == Role::Crd {
                return true;
            }
            let label =
                |run: &Run, object, path: &FieldPath| run.generated(analysis)?.labelled(object, &path.0);
            let admits = |run: &Run, object, path: &FieldPath, value| {
                run.generated(analysis)?.admits(object, &path.0, value)
            };
            let by_chance = if reference.unit.is_manifests() {
                admits(side, actual, path, was)
            } else if side.unit.is_manifests() {
                admits(reference, expected, expected_path, is)
            } else {
                label(reference, expected, expected_path).map(|old| Some(old) == label(side, actual, path))
            };
            by_chance != Some(true)
        });
        if found.len() < before && (reference.unit.is_manifests() || side.unit.is_manifests()) {
            self.note(Harmless::Generated, expected);
        }
        found
    }

    /// Turns into notes what only follows from another finding or from a new version, and takes out
    /// what the rules accept. `checksums_follow` says whether a checksum counts as such a consequence.
    pub fn settle(&mut self, analysis: &Analysis<'_>, checksums_follow: bool) {
        let all = || self.problems.iter().flat_map(|problem| &problem.differences);
        let version = |run: &Run| run.plan().map(|plan| plan.inputs.release.chart.version().to_owned());
        let spans_versions = all().any(|it| label(it).is_some_and(|name| CHART_LABELS.contains(&name)))
            || self.problems.first().is_some_and(|problem| {
                version(&problem.reference).zip(version(&problem.side)).is_some_and(|(a, b)| a != b)
            });
        let has_other =
            self.problems.iter().any(|problem| problem.differences.is_empty()) || !all().all(is_checksum);
        if spans_versions {
            let is_version = |it: &Difference| {
                label(it).is_some_and(|name| CHART_LABELS.contains(&name) || name == APP_VERSION_LABEL)
            };
            self.fold(Harmless::VersionLabels, |it| is_version(it) || is_checksum(it));
        } else if checksums_follow && has_other {
            self.fold(Harmless::Checksums, is_checksum);
        }
        self.ignored += drop_ignored(analysis, &mut self.problems);
    }

    fn fold(&mut self, harmless: Harmless, follows: impl Fn(&Difference) -> bool) {
        let mut resources = Vec::new();
        self.problems.retain_mut(|problem| {
            let before = problem.differences.len();
            problem.differences.retain(|difference| !follows(difference));
            if problem.differences.len() < before {
                resources.extend(problem.finding.resource.clone());
            }
            before == 0 || !problem.differences.is_empty()
        });
        resources.dedup();
        if !resources.is_empty() {
            self.harmless.entry(harmless).or_default().extend(resources);
        }
    }

    /// Whether version labels were folded into a note.
    pub fn spans_versions(&self) -> bool {
        self.harmless.contains_key(&Harmless::VersionLabels)
    }

    pub fn notes(&self, side: &str) -> impl Iterator<Item = Note> {
        self.harmless.iter().map(move |(harmless, resources)| {
            let (topic, message) = harmless.words();
            // Nearly every object would be listed for the namespace.
            let resources =
                if *harmless == Harmless::NamespaceFilled { Vec::new() } else { resources.clone() };
            Note { sides: vec![side.into()], resources, ..super::note(topic, message) }
        })
    }
}

/// Takes out what the rules accept, and counts it.
pub(crate) fn drop_ignored(analysis: &Analysis<'_>, problems: &mut Vec<Problem>) -> usize {
    let mut ignored = 0;
    problems.retain_mut(|problem| {
        let Some(resource) = &problem.finding.resource else { return true };
        if analysis.ignores(resource, None) {
            ignored += 1;
            return false;
        }
        let before = problem.differences.len();
        problem.differences.retain(|difference| !analysis.ignores(resource, Some(&difference.path)));
        ignored += before - problem.differences.len();
        before == 0 || !problem.differences.is_empty()
    });
    ignored
}

/// The name of the label whose value changes, unless Kubernetes refuses to change it there.
fn label(difference: &Difference) -> Option<&str> {
    let is_fixed =
        |step: &Step| matches!(step, Step::Key(key) if matches!(&**key, "selector" | "volumeClaimTemplates"));
    match difference.path.0.as_slice() {
        path @ [.., Step::Key(table), Step::Key(name)]
            if &**table == "labels" && !path.iter().any(is_fixed) =>
        {
            (difference.expected.is_some() && difference.actual.is_some()).then_some(&**name)
        }
        _ => None,
    }
}

fn is_checksum(difference: &Difference) -> bool {
    let is_digest = |value: &Option<Data>| {
        value
            .as_ref()
            .and_then(Data::as_str)
            .is_some_and(|text| text.len() >= 8 && text.bytes().all(|byte| byte.is_ascii_hexdigit()))
    };
    let [.., Step::Key(table), Step::Key(name)] = difference.path.0.as_slice() else { return false };
    let name = name.to_ascii_lowercase();
    matches!(&**table, "annotations" | "labels")
        && ["checksum", "hash", "digest", "sha256"].iter().any(|word| name.contains(word))
        && is_digest(&difference.expected)
        && is_digest(&difference.actual)
}
