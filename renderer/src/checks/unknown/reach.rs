//! What the stand-ins for unknown values touch in a render, and how a report words that.

use std::sync::Arc;

use chartproof_gocompat::{Data, json};
use foldhash::{HashMap, HashSet};

use super::UNKNOWN;
use crate::analysis::secrets::mask::{Secrets, replaced, rewritten};
use crate::analysis::secrets::recognize::each_scalar;
use crate::analysis::variance::words;
use crate::analysis::{Analysis, FIRST_SEED, RenderedObject};
use crate::render::{Inputs, Plan};
use crate::report::{Cause, FieldPath, Report, Resource};
use crate::{Comparison, Location, Release, Renderer, Result};

const READS: &str = "(known after apply)";

/// A shorter word that was computed from a stand-in may also be anything else.
const SHORTEST_WORD: usize = 5;

#[derive(Default)]
pub(super) struct Reach {
    /// Where templates branch on an unknown value.
    pub decisions: Vec<Location>,
    /// The stand-ins, and the words that were computed from them.
    pub texts: Vec<String>,
    /// The paths of the fields that hold one of those.
    fields: HashMap<Resource, HashSet<String>>,
}

impl Reach {
    /// `first` has the `stand_ins`, and `second` has others in their places.
    pub fn of(
        renderer: &Renderer,
        first: &Release,
        second: &Release,
        stand_ins: Vec<String>,
    ) -> Result<Self> {
        let plan_of = |release: &Release| {
            let mode = release.mode_or_default();
            Plan::new(Arc::new(Inputs::new(release.clone(), release.helm_for(&[mode]))?), mode, FIRST_SEED)
        };
        let comparison = Comparison::new();
        let mut analysis = Analysis::new(renderer, &comparison, &first.limits);
        if let Some(cluster) = &first.cluster {
            analysis.use_cluster(cluster)?;
        }
        let plan = plan_of(first)?;
        let decisions = plan.decisions(&stand_ins, &renderer.cache);
        let mut reach = Reach { decisions, texts: stand_ins, ..Reach::default() };
        if let (Ok(objects), Ok(twins)) = (analysis.render(&plan), analysis.render(&plan_of(second)?)) {
            for (position, object) in objects.entries.iter().enumerate() {
                // An object whose name is unknown has its twin in the same place.
                if let Some(twin) = twins.get(&object.key).or(twins.entries.get(position)) {
                    reach.add(object, &twin.data);
                }
            }
        }
        Ok(reach)
    }

    fn add(&mut self, object: &RenderedObject, twin: &Data) {
        each_scalar(&object.data, &mut |scalar| {
            let other = twin.follow(scalar.path);
            if other == Some(scalar.value) {
                return;
            }
            self.fields
                .entry(object.resource())
                .or_default()
                .insert(FieldPath(scalar.path.to_vec()).to_string());
            let Some((text, other)) = scalar.value.scalar_text().zip(other.and_then(Data::scalar_text))
            else {
                return;
            };
            let shared: HashSet<&str> = words(&other).into_iter().collect();
            let is_computed = |word: &&str| {
                word.len() >= SHORTEST_WORD && !shared.contains(word) && !word.contains(UNKNOWN)
            };
            self.texts.extend(words(&text).into_iter().filter(is_computed).map(str::to_owned));
        });
    }

    /// Whether a sentence quotes a stand-in.
    pub fn is_in(&self, sentence: &str) -> bool {
        sentence.contains(UNKNOWN) || self.texts.iter().any(|text| sentence.contains(text))
    }

    /// Whether a fault of `resource` is about a field that is unknown.
    pub fn explains(&self, resource: Option<&Resource>, cause: &Cause) -> bool {
        let fields = resource.and_then(|resource| self.fields.get(resource));
        let field = cause.fact.split(": ").next().unwrap_or_default();
        fields.is_some_and(|fields| fields.contains(field)) || self.is_in(&cause.fact)
    }
}

/// `report` with "known after apply" in place of [`UNKNOWN`] and of each of `texts`, wherever it shows them.
pub(crate) fn reworded(report: Report, texts: &[String]) -> Report {
    let as_json = report.to_json();
    if texts.is_empty() && !as_json.contains(UNKNOWN) {
        return report;
    }
    let mut search = Secrets::default();
    for text in texts.iter().map(String::as_str).chain([UNKNOWN]) {
        search.add(text);
    }
    let search = search.mask();
    let reword = |text: &str| replaced(text, &search.parts(text), |_| READS.to_owned());
    // Its JSON is the one form in which every text of a report can be visited.
    let Ok(tree) = serde_json::from_str::<Data>(&as_json) else { return report };
    Report::from_json(&json::write(&rewritten(&tree, &reword, &reword))).unwrap_or(report)
}
