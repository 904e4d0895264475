//! One trial: the values that it sets, and how it makes a template's condition hold.

use std::collections::BTreeSet;

use chartproof_gocompat::{Data, Map, Step, Text, json, yaml};
use chartproof_template::{Condition, Form, KeyId, Use};
use foldhash::HashSet;

use super::samples::{Sample, WORD, samples};
use crate::analysis::unread::is_blank;
use crate::values::{Need, Needs, Reach, Want, place};

/// Where a trial has a value from, which decides what the chart can be blamed for.
#[derive(Clone, Debug, PartialEq)]
pub(super) enum Source {
    /// The chart offers it: it is the other boolean, is in the schema, or a template compares with it.
    Offered,
    /// It is valid for the field of this name, and has the form that the chart declares.
    ForField(Text),
    /// Digits, for text that is printed without quotes.
    Digits,
    /// It may be of no use to the chart.
    MadeUp,
    /// It is likely to be of none: it has another form than the declared one, or is not among the chart's choices.
    Doubtful,
}

impl Source {
    pub fn is_made_up(&self) -> bool {
        matches!(self, Source::MadeUp | Source::Doubtful)
    }
}

#[derive(Clone, Debug, PartialEq)]
pub(super) struct Setting {
    pub path: Vec<Step>,
    pub value: Data,
    pub source: Source,
    /// The key, if this fills it with the first of several samples.
    pub filled: Option<KeyId>,
    /// Whether it fills a key of a section that a template prints whole.
    pub is_new: bool,
}

impl Setting {
    pub fn offered(path: Vec<Step>, value: Data) -> Self {
        Setting { path, value, source: Source::Offered, filled: None, is_new: false }
    }

    /// As `--set` takes it, or `--set-json` for what that would read otherwise.
    fn assignment(&self) -> (&'static str, String) {
        let escaped = |text: &str, special: &str| -> String {
            text.chars().flat_map(|c| special.contains(c).then_some('\\').into_iter().chain([c])).collect()
        };
        let mut path = String::new();
        for step in &self.path {
            match step {
                Step::Key(key) if path.is_empty() => path += &escaped(key, "\\.,=["),
                Step::Key(key) => path += &format!(".{}", escaped(key, "\\.,=[")),
                Step::Index(index) => path += &format!("[{index}]"),
                Step::Item { .. } => {}
            }
        }
        let is_word = |text: &str| {
            text.starts_with(char::is_alphabetic)
                && text.chars().all(|c| c.is_alphanumeric() || "-_./:".contains(c))
                && !["true", "false", "null"].contains(&&*text.to_lowercase())
        };
        match &self.value {
            Data::Str(text) if is_word(text) => ("--set", format!("{path}={text}")),
            Data::Null | Data::Bool(_) | Data::Int(_) => {
                ("--set", format!("{path}={}", json::write(&self.value)))
            }
            value => ("--set-json", format!("{path}={}", json::write(value))),
        }
    }
}

#[derive(Clone, Debug, Default)]
pub(super) struct Trial {
    /// The outermost switch comes first, and the setting that is tried last.
    pub settings: Vec<Setting>,
    /// The paths that must stay as they are.
    pub kept: Vec<Vec<Step>>,
    /// What the cluster must serve.
    pub apis: BTreeSet<Text>,
}

impl Trial {
    /// The flags that repeat it.
    pub fn flags(&self) -> String {
        let all: Vec<_> = self.settings.iter().map(Setting::assignment).collect();
        let mut flags = Vec::new();
        for flag in ["--set", "--set-json"] {
            let own: Vec<&str> = all.iter().filter(|it| it.0 == flag).map(|it| &*it.1).collect();
            let joined = own.join(",");
            if joined.contains(['"', '[', '\\', ' ']) {
                flags.push(format!("{flag} '{}'", joined.replace('\'', "'\\''")));
            } else if !own.is_empty() {
                flags.push(format!("{flag} {joined}"));
            }
        }
        flags.extend(self.apis.iter().map(|api| format!("--with-api {api}")));
        flags.join(" ")
    }

    /// The setting that is tried, as in `ingress.enabled=true`.
    pub fn last_assignment(&self) -> Option<String> {
        Some(self.settings.last()?.assignment().1)
    }

    /// What it sets, as a user's values. A list is set whole, so that starts from the one in `values`.
    pub fn overlay(&self, values: &Data) -> Map {
        let mut overlay = Map::new();
        for Setting { path, value, .. } in &self.settings {
            let list = &path[..path.iter().position(|step| matches!(step, Step::Index(_))).unwrap_or(0)];
            if !list.is_empty() && Data::from(overlay.clone()).follow(list).is_none() {
                place(&mut overlay, list, values.follow(list).cloned().unwrap_or_default());
            }
            place(&mut overlay, path, value.clone());
        }
        overlay
    }

    /// `values` with its settings.
    pub fn applied_to(&self, values: &Data) -> Data {
        let mut map = values.as_map().cloned().unwrap_or_default();
        for setting in &self.settings {
            place(&mut map, &setting.path, setting.value.clone());
        }
        map.into()
    }

    pub fn has_all_of(&self, other: &Trial) -> bool {
        other.settings.iter().all(|setting| self.settings.contains(setting))
            && other.apis.is_subset(&self.apis)
    }

    /// Whether the two can be one render, in which each has what it needs.
    pub fn goes_with(&self, other: &Trial) -> bool {
        let overlap = |one: &[Step], other: &[Step]| one.starts_with(other) || other.starts_with(one);
        let spoils = |one: &Trial, other: &Trial| {
            one.settings.iter().filter(|it| !other.settings.contains(it)).any(|setting| {
                other.kept.iter().any(|kept| kept.starts_with(&setting.path))
                    || other.settings.iter().any(|it| overlap(&it.path, &setting.path))
            })
        };
        !spoils(self, other) && !spoils(other, self)
    }

    pub fn join(&mut self, other: &Trial) {
        for setting in &other.settings {
            self.push(setting.clone());
        }
        self.kept.extend_from_slice(&other.kept);
        self.apis.extend(other.apis.iter().cloned());
    }

    /// The same with only the settings that `is_kept`.
    pub fn only(&self, is_kept: impl Fn(&Setting) -> bool) -> Trial {
        let mut fewer = self.clone();
        fewer.settings.retain(is_kept);
        fewer
    }

    pub fn push(&mut self, setting: Setting) {
        if !self.settings.contains(&setting) {
            self.settings.push(setting);
        }
    }
}

/// Turns what templates need into settings.
pub(super) struct Planner<'a> {
    pub reach: &'a Reach,
    pub schema: Option<&'a Data>,
    /// The keys that templates compare with a word.
    choices: HashSet<KeyId>,
}

impl<'a> Planner<'a> {
    pub fn new(reach: &'a Reach, schema: Option<&'a Data>) -> Self {
        // The rest of a way is an earlier one.
        let last_steps =
            reach.survey.ways.iter().map(|way| if let Form::Both(_, last) = way.form() { last } else { way });
        let mut pending: Vec<&Condition> = last_steps.collect();
        let mut choices = HashSet::default();
        while let Some(condition) = pending.pop() {
            match condition.form() {
                Form::Equals(key, Data::Str(text)) if is_choice(text) => _ = choices.insert(*key),
                Form::Not(inner) => pending.push(inner),
                Form::Both(one, other) | Form::Either(one, other) => pending.extend([one, other]),
                _ => {}
            }
        }
        Planner { reach, schema, choices }
    }

    /// Adds the settings that meet `needs` to a trial. It fails where it has no value for one.
    pub fn meet(&self, trial: &mut Trial, needs: &Needs) -> Option<()> {
        // Kubernetes' own APIs come and go with its version, which is the user's to choose.
        let add_ons =
            needs.apis.iter().filter(|api| api.contains('/') && !crate::cluster::is_kubernetes_group(api));
        trial.apis.extend(add_ons.cloned());
        for need in &needs.values {
            let path = self.path(trial, need.key)?;
            self.switch_subcharts_on(trial, &path);
            let present = self.value(trial, &path);
            let is_changed =
                trial.settings.iter().any(|it| path.starts_with(&it.path) || it.path.starts_with(&path));
            let is_met = if is_changed { need.want.is_met_by(present.as_ref()) } else { need.is_met };
            if is_met {
                trial.kept.push(path);
            } else {
                let setting = self.setting(need, path, present)?;
                trial.settings.retain(|it| it.path != setting.path);
                trial.push(setting);
            }
        }
        Some(())
    }

    pub fn switch_subcharts_on(&self, trial: &mut Trial, path: &[Step]) {
        for switch in self.reach.subchart_switches(path, &self.reach.values) {
            if switch != path {
                trial.push(Setting::offered(switch, true.into()));
            }
        }
    }

    /// The value at `path` in a trial.
    fn value(&self, trial: &Trial, path: &[Step]) -> Option<Data> {
        if trial.settings.iter().any(|it| it.path.starts_with(path) && it.path != path) {
            return trial.applied_to(&self.reach.values).follow(path).cloned();
        }
        match trial.settings.iter().rfind(|it| path.starts_with(&it.path)) {
            Some(setting) => setting.value.follow(&path[setting.path.len()..]).cloned(),
            None => self.reach.values.follow(path).cloned(),
        }
    }

    /// The path of `key`, with the first entry or item for any. A value that has none is filled first.
    fn path(&self, trial: &mut Trial, key: KeyId) -> Option<Vec<Step>> {
        let keys = self.reach.keys();
        let mut path = Vec::new();
        for id in keys.path(key) {
            if let Some(name) = &keys[id].name {
                // A part of a scalar or of a list cannot be set.
                let holder = self.value(trial, &path);
                if holder.is_some_and(|it| it.as_map().is_none() && !is_blank(&it)) {
                    return None;
                }
                path.push(Step::Key(name.clone()));
                continue;
            }
            let mut holder = self.value(trial, &path);
            if holder.as_ref().is_none_or(is_blank) {
                let filling = self.filling(keys[id].parent?, path.clone(), holder.as_ref())?;
                holder = Some(filling.value.clone());
                trial.push(filling);
            }
            path.push(match holder? {
                Data::Map(map) if !path.is_empty() => Step::Key(map.iter().next()?.0.clone()),
                Data::List(_) => Step::Index(0),
                _ => return None,
            });
        }
        (!path.is_empty()).then_some(path)
    }

    fn setting(&self, need: &Need, path: Vec<Step>, present: Option<Data>) -> Option<Setting> {
        let made_up =
            |value| Some(Setting { source: Source::MadeUp, ..Setting::offered(path.clone(), value) });
        let value = match (&need.want, &present) {
            (Want::Set | Want::Empty | Want::Equal(_) | Want::Other(_), Some(Data::Bool(flag))) => {
                let other = Data::Bool(!flag);
                need.want.is_met_by(Some(&other)).then_some(other)?
            }
            (Want::Set, Some(Data::Int(_) | Data::Float(_))) => return made_up(Data::Int(1)),
            (Want::Set, _) => return self.filling(need.key, path, present.as_ref()),
            (Want::Empty, Some(Data::Int(_) | Data::Float(_))) => return made_up(Data::Int(0)),
            (Want::Empty, Some(Data::Str(_))) => return made_up("".into()),
            (Want::Empty, Some(Data::List(_))) => return made_up(Vec::new().into()),
            (Want::Empty, _) => return made_up(Data::Null),
            (Want::Equal(_), Some(Data::Map(_) | Data::List(_))) => return None,
            // As for a storage class.
            (Want::Equal(Data::Str(text)), _) if &**text == "-" => return made_up("-".into()),
            (Want::Equal(Data::Str(text)), _) if !is_choice(text) => return None,
            // The number may be one that a template works out, such as a length.
            (Want::Equal(Data::Int(_)), Some(Data::Str(_))) => return None,
            (Want::Equal(Data::Int(number)), None | Some(Data::Null)) => return made_up(Data::Int(*number)),
            (Want::Equal(value), _) => value.clone(),
            (Want::Other(_), Some(Data::Str(_))) => {
                return Some(Setting { source: Source::Doubtful, ..Setting::offered(path, WORD.into()) });
            }
            (Want::Other(_), _) => return None,
            (Want::Kind(kind), _) => {
                let declared = self.reach.values.follow(&path);
                let samples = self.samples(need.key, &path, declared);
                // A chart that takes a map or a list also as text takes its YAML.
                let likeliest =
                    present.as_ref().filter(|it| !is_blank(it)).unwrap_or(&samples.first()?.value);
                if &**kind == "string" && matches!(likeliest, Data::Map(_) | Data::List(_)) {
                    return made_up(yaml::write(likeliest).into());
                }
                let mut values = samples.iter().map(|it| &it.value);
                return made_up(values.find(|value| need.want.is_met_by(Some(value)))?.clone());
            }
        };
        Some(Setting::offered(path, value))
    }

    fn filling(&self, key: KeyId, path: Vec<Step>, declared: Option<&Data>) -> Option<Setting> {
        let Sample { value, source } = self.samples(key, &path, declared).into_iter().next()?;
        let keys = self.reach.keys();
        let is_new = keys.path(key).into_iter().any(|id| id != key && keys[id].is(Use::Whole));
        Some(Setting { path, value, source, filled: Some(key), is_new })
    }

    pub fn samples(&self, key: KeyId, path: &[Step], declared: Option<&Data>) -> Vec<Sample> {
        let schema = self.schema.and_then(|root| super::switches::schema_at(root, path));
        let mut all = samples(self.reach.keys(), key, declared, schema);
        if self.choices.contains(&key) {
            for sample in all.iter_mut().filter(|it| it.source == Source::MadeUp) {
                sample.source = Source::Doubtful;
            }
        }
        all
    }
}

/// Whether a string that a template compares with can be a whole value, unlike the `://` of a `contains`.
fn is_choice(text: &str) -> bool {
    text.starts_with(char::is_alphanumeric) && text.ends_with(char::is_alphanumeric)
}
