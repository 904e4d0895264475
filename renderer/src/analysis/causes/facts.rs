//! Causes among the facts that templates read about the cluster.
//!
//! The suspects are the reads of the reference that the side would answer differently. Showing all of
//! them the reference's answers makes the side run just as the reference did, so a cause is among them.

use std::collections::BTreeSet;
use std::sync::Arc;

use chartproof_gocompat::{Data, Text};
use chartproof_template::{Fact, FactRead, Lookup, Query, Site};
use foldhash::HashMap;

use super::search::{MANY, halves, named_by, smallest_set};
use super::trials::Trials;
use super::{line_where, seen};
use crate::Location;
use crate::analysis::{Analysis, Outcome, Problem, Run, Shown, Wants};
use crate::render::{Answers, Plan, World};
use crate::report::{Cause, CauseKind, FindingKind};

const ALLOWANCE: usize = 400;

/// With more deciding entries than this, a template depends on the list of APIs as a whole.
const FEW_ENTRIES: usize = 3;

/// One fact at one place, with its reads on behalf of each template.
struct Suspect<'a> {
    fact: &'a Fact,
    site: &'a Site,
    reads: HashMap<&'a str, &'a FactRead>,
    first: &'a FactRead,
}

/// The suspects to change and, for those that read the whole list of APIs, just which entries.
type Change = (Vec<usize>, Option<Vec<usize>>);

struct Case<'a> {
    analysis: &'a Analysis<'a>,
    expected: &'a World,
    plan: &'a Plan,
    /// Those of `expected` and of `plan`.
    answers: [Answers<'a>; 2],
    suspects: Vec<Suspect<'a>>,
    /// The APIs that only one of the two worlds lists.
    entries: Vec<Text>,
}

/// Finds which facts of the traced run `reference` would make each problem go from `plan`.
pub(super) fn explain(analysis: &Analysis<'_>, reference: &Run, plan: &Plan, problems: &mut [&mut Problem]) {
    let Some(Plan { world: expected, .. }) = reference.plan() else { return };
    let mut plan = plan.clone();
    if plan.check_kube_version().is_err() {
        let refusal = problems.first().map(|problem| constraint(problem, expected, &plan));
        plan.world.kube_version = expected.kube_version.clone();
        let renders = analysis.render(&plan).is_ok();
        for problem in problems.iter_mut() {
            problem.finding.causes.extend(refusal.clone());
            problem.wants = Some(Wants { version: true, ..Wants::default() });
        }
        if renders {
            return;
        }
    }

    let case = Case::new(analysis, reference, expected, &plan);
    let mut by_template: HashMap<&str, Vec<usize>> = HashMap::default();
    for (index, suspect) in case.suspects.iter().enumerate() {
        suspect.reads.keys().for_each(|template| by_template.entry(template).or_default().push(index));
    }
    let count = case.suspects.len();
    let mut trials = Trials::<Change>::new(ALLOWANCE);
    let halves = if count.min(problems.len()) >= MANY { halves(count) } else { Vec::new() };
    let halves: Vec<[Outcome; 2]> =
        halves.into_iter().map(|pair| pair.map(|half| case.run(&(half, None)))).collect();
    for problem in problems {
        let mut likely: Vec<usize> =
            problem.templates().iter().filter_map(|it| by_template.get(it)).flatten().copied().collect();
        likely.sort_unstable();
        likely.dedup();
        likely.sort_by_key(|&index| case.rank(index, problem));
        let passes = halves.iter().map(|pair| pair.each_ref().map(|outcome| problem.is_gone(outcome)));
        let named =
            if halves.is_empty() { None } else { named_by(passes, count).map(|suspect| vec![suspect]) };
        let guesses = trials.guesses.clone();
        let found = named.or_else(|| {
            smallest_set(&guesses, &likely, count, &mut |set| {
                trials.cures(problem, (set.to_vec(), None), |it| case.run(it))
            })
        });
        match found {
            Some(set) => {
                trials.remember(&set);
                let entries = case.deciding_entries(problem, &set, &mut trials);
                case.blame(problem, set, entries.as_deref(), true);
            }
            // What the template read is still worth telling when no experiment could be run.
            None if trials.outcome((likely.clone(), Some(Vec::new())), |it| case.run(it)).is_none() => {
                case.blame(problem, likely, None, false);
            }
            None => {}
        }
    }
}

impl<'a> Case<'a> {
    fn new(analysis: &'a Analysis<'a>, reference: &'a Run, expected: &'a World, plan: &'a Plan) -> Self {
        let mut suspects = Vec::<Suspect<'a>>::new();
        let mut places = HashMap::default();
        let answers = [expected, &plan.world].map(World::answers);
        for read in
            reference.trace.facts.iter().filter(|read| !answers[0].agrees_with(&answers[1], &read.fact))
        {
            let place = *places.entry((&read.fact, &read.site)).or_insert(suspects.len());
            if place == suspects.len() {
                suspects.push(Suspect {
                    fact: &read.fact,
                    site: &read.site,
                    reads: HashMap::default(),
                    first: read,
                });
            }
            suspects[place].reads.entry(&read.output).or_insert(read);
        }
        let mut entries = Vec::new();
        if suspects.iter().any(|suspect| *suspect.fact == Fact::ApiList) {
            let [there, here] =
                [expected, &plan.world].map(|world| world.api_versions.iter().collect::<BTreeSet<_>>());
            entries.extend(there.symmetric_difference(&here).map(|api| Text::clone(api)));
        }
        Case { analysis, expected, plan, answers, suspects, entries }
    }

    /// Lower for a suspect that is more often the cause of such a problem.
    fn rank(&self, index: usize, problem: &Problem) -> u8 {
        match self.suspects[index].fact {
            Fact::Lookup(_) if problem.finding.kind == FindingKind::Unstable => 0,
            Fact::ApiHas(_) => 1,
            Fact::ApiList | Fact::Lookup(_) => 2,
            Fact::KubeVersion | Fact::Upgrade => 3,
        }
    }

    fn run(&self, (set, entries): &Change) -> Outcome {
        let expected = self.expected;
        let mut world = self.plan.world.clone();
        let mut toggled = BTreeSet::new();
        let mut queries = BTreeSet::new();
        let mut sites = Vec::new();
        for Suspect { fact, site, .. } in set.iter().map(|&index| &self.suspects[index]) {
            sites.push(Site::clone(site));
            match (fact, entries) {
                (Fact::ApiHas(api), _) => toggled.extend([api]),
                (Fact::ApiList, Some(entries)) => {
                    toggled.extend(entries.iter().map(|&index| &self.entries[index]))
                }
                (Fact::ApiList, None) => world.api_versions.clone_from(&expected.api_versions),
                (Fact::KubeVersion, _) => world.kube_version = expected.kube_version.clone(),
                (Fact::Lookup(query), _) => queries.extend([query.clone()]),
                (Fact::Upgrade, _) => {
                    (world.is_upgrade, world.revision) = (expected.is_upgrade, expected.revision)
                }
            }
        }
        if world.api_versions != expected.api_versions {
            world.api_versions.retain(|api| !toggled.contains(api));
            world
                .api_versions
                .extend(expected.api_versions.iter().filter(|api| toggled.contains(api)).cloned());
        }
        if !queries.is_empty() {
            world.lookup =
                Some(Arc::new(Chosen { queries, chosen: expected.lookup.clone(), others: world.lookup }));
        }
        self.analysis.experiment(self.plan, Shown { world, at: sites })
    }

    /// Where a cause is a walk over the list of APIs, the few entries that it looks for.
    fn deciding_entries(
        &self,
        problem: &Problem,
        set: &[usize],
        trials: &mut Trials<Change>,
    ) -> Option<Vec<usize>> {
        set.iter().find(|&&index| *self.suspects[index].fact == Fact::ApiList)?;
        let mut left = 16 * FEW_ENTRIES;
        let mut test = |entries: &[usize]| {
            left = left.checked_sub(1)?;
            trials.cures(problem, (set.to_vec(), Some(entries.to_vec())), |change| self.run(change))
        };
        smallest_set(&[], &[], self.entries.len(), &mut test).filter(|entries| entries.len() <= FEW_ENTRIES)
    }

    fn blame(&self, problem: &mut Problem, mut set: Vec<usize>, entries: Option<&[usize]>, confirmed: bool) {
        set.sort_unstable();
        let mut wants = confirmed.then(|| problem.wants.take().unwrap_or_default());
        let worlds = [self.expected, &self.plan.world];
        for suspect in set.iter().map(|&index| &self.suspects[index]) {
            let (location, via) = self.whereabouts(suspect, problem);
            let mut add = |kind, fact: String, saw: &dyn Fn(&World) -> String| {
                let seen = seen([&problem.reference, &problem.side], worlds.map(saw));
                problem.finding.causes.push(Cause {
                    kind,
                    fact,
                    location: location.clone(),
                    seen,
                    via: via.clone(),
                    confirmed,
                });
            };
            let mut apis = Vec::new();
            match (suspect.fact, entries) {
                (Fact::ApiHas(api), _) => apis.push(("APIVersions.Has", api)),
                (Fact::ApiList, Some(entries)) => {
                    apis.extend(entries.iter().map(|&at| ("APIVersions holds", &self.entries[at])))
                }
                (Fact::ApiList, None) => {
                    add(CauseKind::ApiVersions, "APIVersions".into(), &|it| {
                        format!("{} entries", it.api_versions.len())
                    });
                    wants = None;
                }
                (Fact::KubeVersion, _) => {
                    add(CauseKind::KubeVersion, "KubeVersion".into(), &|world| {
                        world.kube_version.version.clone()
                    });
                    wants.iter_mut().for_each(|wants| wants.version = true);
                }
                (Fact::Lookup(query), _) => {
                    let Query { api_version, kind, namespace, name } = query;
                    let fact = format!("lookup {api_version:?} {kind:?} {namespace:?} {name:?}");
                    add(CauseKind::Lookup, fact, &|world| describe(world.look_up(query)));
                    wants = None;
                }
                (Fact::Upgrade, _) => {
                    let names = ["Revision", "IsInstall"].into_iter();
                    let name = names
                        .into_iter()
                        .find(|name| marked(suspect.site).contains(name))
                        .unwrap_or("IsUpgrade");
                    add(CauseKind::Upgrade, format!("Release.{name}"), &|world| match name {
                        "Revision" => world.revision.to_string(),
                        _ => (world.is_upgrade == (name == "IsUpgrade")).to_string(),
                    });
                    wants = None;
                }
            }
            for (question, api) in apis {
                add(CauseKind::ApiVersions, format!("{question} {api:?}"), &|world| {
                    self.answers[usize::from(!std::ptr::eq(world, self.expected))].has(api).to_string()
                });
                // An input can add an API, but never take one away.
                if !self.answers[0].has(api) {
                    wants = None;
                } else if let Some(wants) = &mut wants {
                    wants.apis.insert(api.clone());
                }
            }
        }
        problem.wants = wants;
    }

    /// Where the fact was read, and the way from there to the problem's template.
    fn whereabouts(&self, suspect: &Suspect<'_>, problem: &Problem) -> (Location, Vec<Location>) {
        let templates = problem.templates();
        let own = templates.iter().find_map(|template| suspect.reads.get(template).copied());
        let read = own.unwrap_or(suspect.first);
        let mut chain =
            [&read.site].into_iter().chain(&read.callers).filter(|site| !site.in_tpl).map(Location::of_site);
        let mut location = chain.next().unwrap_or_else(|| Location::file(&*read.site.file));
        let mut via: Vec<Location> = chain.map(|call| call.labelled("called from here")).collect();
        if read.site.in_tpl {
            location = location.labelled("in the text given to tpl");
            via.splice(..0, self.home_of_text(&read.site));
        }
        if own.is_none()
            && problem.subject().is_some()
            && let Some(template) = templates.first()
        {
            via.push(
                Location::file(*template).labelled("the answer reaches this template through shared values"),
            );
        }
        (location, via)
    }

    /// The line of the chart that holds a text which was given to `tpl`.
    fn home_of_text(&self, site: &Site) -> Option<Location> {
        let chart = &self.plan.inputs.release.chart;
        let wanted = site.source_line.trim();
        let mut files = chart.files().iter().filter(|file| !file.name.ends_with(".md") && !wanted.is_empty());
        files.find_map(|file| {
            let text = std::str::from_utf8(&file.bytes).ok().filter(|text| text.contains(wanted))?;
            let place =
                line_where(&format!("{}/{}", chart.name(), file.name), text, |line| line.contains(wanted));
            Some(Location { source_line: None, ..place }.labelled("the text given to tpl is written here"))
        })
    }
}

/// The cause of a render that Chart.yaml's `kubeVersion` refuses.
fn constraint(problem: &Problem, expected: &World, plan: &Plan) -> Cause {
    let chart = &plan.inputs.release.chart;
    let text = String::from_utf8_lossy(chart.file("Chart.yaml").unwrap_or_default());
    let versions = [expected, &plan.world].map(|world| world.kube_version.version.clone());
    Cause {
        kind: CauseKind::KubeVersion,
        fact: "KubeVersion".into(),
        location: line_where(&format!("{}/Chart.yaml", chart.name()), &text, |line| {
            line.starts_with("kubeVersion")
        }),
        seen: seen([&problem.reference, &problem.side], versions),
        via: Vec::new(),
        confirmed: true,
    }
}

fn marked(site: &Site) -> &str {
    site.source_line
        .get(site.column as usize..(site.column + site.length) as usize)
        .unwrap_or(&site.source_line)
}

type Answerer = Option<Arc<dyn Lookup + Send>>;

fn answer(lookup: &Answerer, query: &Query) -> Result<Option<Data>, String> {
    lookup.as_ref().map_or(Ok(None), |lookup| lookup.lookup(query))
}

fn describe(answer: Result<Option<Data>, String>) -> String {
    match answer {
        Err(_) => "an error".into(),
        Ok(None) => "nothing".into(),
        Ok(Some(found)) => match found.get("items").and_then(Data::as_list) {
            Some(items) => format!("a list of {}", items.len()),
            None => "the object".into(),
        },
    }
}

/// Answers some queries as another world does.
struct Chosen {
    queries: BTreeSet<Query>,
    chosen: Answerer,
    others: Answerer,
}

impl Lookup for Chosen {
    fn lookup(&self, query: &Query) -> Result<Option<Data>, String> {
        answer(if self.queries.contains(query) { &self.chosen } else { &self.others }, query)
    }
}
