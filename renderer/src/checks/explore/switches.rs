//! The trials: each boolean flipped, each choice that the schema lists, and each way through the templates.

use chartproof_gocompat::{Data, Map, Step};
use chartproof_template::{Condition, KeyId, Use};
use foldhash::HashSet;

use super::trial::{Planner, Setting, Source, Trial};
use crate::Chart;
use crate::values::{Needs, Reads};

/// What charts call the switch of a section.
const SECTION_SWITCHES: [&str; 3] = ["enabled", "enable", "create"];
/// The last words of keys whose text may well be all digits.
const OFTEN_DIGITS: [&str; 6] = ["tag", "version", "password", "id", "token", "account"];
pub(super) const DIGITS: i64 = 20240131;

/// Each trial once, those with the fewest settings first. Without a planner, nothing is known of the templates.
pub(super) fn trials(
    chart: &Chart,
    values: &Map,
    schema: Option<&Data>,
    planner: Option<&Planner<'_>>,
) -> Vec<Trial> {
    let mut search = Search {
        schema,
        planner,
        helm_reads: Reads::of(&[], chart),
        found: Vec::new(),
        above: Vec::new(),
        path: Vec::new(),
    };
    search.section(values);
    let mut all = search.found;
    if let Some(planner) = planner {
        all.extend(planner.reach.survey.ways.iter().filter_map(|way| trial_for(planner, way)));
        all.extend(planner.reach.keys().ids().filter_map(|key| with_digits(planner, key)));
    }
    let mut seen = HashSet::default();
    all.retain(|trial| {
        let mut sorted = trial.clone();
        sorted.settings.sort_by(|one, other| one.path.cmp(&other.path));
        !sorted.flags().is_empty() && seen.insert(sorted.flags())
    });
    all.sort_by_key(|trial| trial.settings.len());
    all
}

/// The trial in which `condition` holds.
pub(super) fn trial_for(planner: &Planner<'_>, condition: &Condition) -> Option<Trial> {
    let mut needs = Needs::default();
    if !needs.add(planner.reach, &planner.reach.values, condition, true) {
        return None;
    }
    let mut trial = Trial::default();
    planner.meet(&mut trial, &needs)?;
    Some(trial)
}

/// YAML takes digits without quotes for a number, even where the user's value is text.
fn with_digits(planner: &Planner<'_>, id: KeyId) -> Option<Trial> {
    let key = &planner.reach.keys()[id];
    let name = key.name.as_deref().filter(|_| key.is(Use::Printed))?;
    let last_word = &name[name.rfind(char::is_uppercase).filter(|&at| at + 1 < name.len()).unwrap_or(0)..];
    let path = planner.reach.path_of(id);
    let is_text = matches!(planner.reach.values.follow(&path), Some(Data::Str(_)));
    if !is_text || !(name.ends_with("ID") || OFTEN_DIGITS.contains(&&*last_word.to_lowercase())) {
        return None;
    }
    let mut trial = trial_for(planner, &key.mention.as_ref()?.condition)?;
    trial.settings.retain(|it| it.path != path);
    trial.push(Setting { source: Source::Digits, ..Setting::offered(path, DIGITS.to_string().into()) });
    Some(trial)
}

/// The part of a schema that describes the value at `path`.
pub(super) fn schema_at<'a>(root: &'a Data, path: &[Step]) -> Option<&'a Data> {
    path.iter().try_fold(root, |schema, step| {
        let inner = match step {
            Step::Key(key) => schema.at(&["properties", key])?,
            _ => schema.get("items")?,
        };
        let pointer = inner.get("$ref").and_then(Data::as_str).and_then(|it| it.strip_prefix("#/"));
        Some(pointer.and_then(|it| root.at(&it.split('/').collect::<Vec<_>>())).unwrap_or(inner))
    })
}

/// A walk over the values, for the choices that they offer.
struct Search<'a> {
    schema: Option<&'a Data>,
    planner: Option<&'a Planner<'a>>,
    /// The conditions and tags of subcharts.
    helm_reads: Reads<'a>,
    found: Vec<Trial>,
    /// The switches of the sections around the present one that are off.
    above: Vec<Setting>,
    path: Vec<Step>,
}

impl Search<'_> {
    fn section(&mut self, values: &Map) {
        let outer = self.above.len();
        let switch = SECTION_SWITCHES.iter().find(|key| matches!(values.get(key), Some(Data::Bool(_))));
        if let Some(&switch) = switch.filter(|key| values.get(key) == Some(&Data::Bool(false))) {
            let path = [&self.path[..], &[Step::Key(switch.into())]].concat();
            self.above.push(Setting::offered(path, true.into()));
        }
        for (key, value) in values.iter() {
            // A subchart's `global` is a copy of the root's.
            if &**key == "global" && !self.path.is_empty() {
                continue;
            }
            self.path.push(Step::Key(key.clone()));
            let schema = self.schema.and_then(|root| schema_at(root, &self.path));
            let listed = |name| schema.and_then(|it| it.get(name)?.as_list()).unwrap_or_default();
            for choice in
                listed("enum").iter().chain(listed("examples")).filter(|it| *it != value && !it.is_null())
            {
                self.choose(choice.clone());
            }
            match value {
                Data::Bool(is_on) => self.choose(Data::Bool(!is_on)),
                Data::Map(section) => self.section(section),
                _ => {}
            }
            self.path.pop();
        }
        self.above.truncate(outer);
    }

    fn choose(&mut self, value: Data) {
        let mut trial = Trial { settings: self.above.clone(), ..Trial::default() };
        if let Some(planner) = self.planner {
            let Some(way) = self.way_to_reader(planner) else { return };
            trial.join(&way);
        }
        trial.settings.retain(|it| it.path != self.path);
        trial.push(Setting::offered(self.path.clone(), value));
        self.found.push(trial);
    }

    /// What it takes for the present value to be read, if anything can read it.
    fn way_to_reader(&self, planner: &Planner<'_>) -> Option<Trial> {
        let reach = planner.reach;
        let keys = reach.keys();
        let own = reach.keys_at(&self.path).into_iter().filter(|&id| keys[id].is(Use::Tested));
        // What a template prints whole has no keys of its own.
        let around = (0..=self.path.len()).rev().flat_map(|length| reach.keys_at(&self.path[..length]));
        let reader = own.chain(around.filter(|&id| keys[id].is(Use::Whole))).next();

        let mut trial = Trial::default();
        match reader {
            Some(id) => {
                let way = keys[id].mention.as_ref().and_then(|it| trial_for(planner, &it.condition));
                trial = way.unwrap_or_default();
            }
            None if self.helm_reads.touches(&self.path) => {}
            None => return None,
        }
        planner.switch_subcharts_on(&mut trial, &self.path);
        Some(trial)
    }
}
