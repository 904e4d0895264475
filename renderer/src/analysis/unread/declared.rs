//! For a chart's author: where values.yaml and the templates disagree on the keys.

use std::sync::Arc;

use chartproof_gocompat::{Data, Step, spelling};
use chartproof_template::{KeyId, Misspelling, Use};

use super::{Unread, add, required_by_schemas, values_file};
use crate::Location;
use crate::analysis::{Analysis, ReportBuilder, Run, note};
use crate::base::names::{listed, path_text};
use crate::render::Inputs;
use crate::values::{Reach, Reads, whole};

/// Adds the keys that values.yaml declares and nothing can read, and those that are read and not declared.
pub(crate) fn of_declared(
    analysis: &Analysis<'_>,
    builder: &mut ReportBuilder,
    run: &Arc<Run>,
    reach: &Reach,
) {
    let Some(Inputs { release, dialect, .. }) = run.plan().map(|plan| &*plan.inputs) else { return };
    let root = release.chart.root();
    let Ok(declared) = root.defaults.get(&root.place, dialect, &release.limits) else { return };
    let Some((_, defaults)) = whole(&release.chart, &Default::default(), dialect, &release.limits) else {
        return;
    };
    let author =
        Author { reach, declared: declared.clone().into(), defaults: defaults.into(), chart: &release.chart };

    let mut idle = reach.beyond(declared, &author.defaults, &Reads::of(&[], &release.chart));
    let required = required_by_schemas(&release.chart);
    idle.retain(
        |path| !matches!(path.last(), Some(Step::Key(name)) if required.contains(&Data::Str(name.clone()))),
    );

    let mut found = misspelt_built_ins(reach);
    let mut others = Vec::new();
    for key in author.undeclared() {
        match author.slip(key, &idle) {
            Some((slip, like)) => {
                idle.retain(|path| *path != like);
                found.push(slip);
            }
            None => others.push(path_text(&reach.path_of(key))),
        }
    }
    let file = run.plan().map(|plan| values_file(&plan.inputs));
    let is_told = |path: &[Step]| {
        let fact = super::fact(path);
        builder.problems.iter().flat_map(|it| &it.finding.causes).any(|cause| cause.fact == fact)
    };
    for path in idle.into_iter().filter(|path| !is_told(path)) {
        let Some(setting) = file.as_ref().and_then(|file| file.setting(&path)).filter(|it| !it.is_anchored)
        else {
            continue;
        };
        let message = format!("values.yaml declares {}, and no template can read it", path_text(&path));
        found.push(Unread {
            path,
            location: setting.location,
            message,
            advice: "use it in a template, or remove it".into(),
        });
    }
    add(analysis, builder, [run, run], found);

    if !others.is_empty() {
        others.sort_unstable();
        let message = format!("read, and not declared in values.yaml: {}", listed(others));
        builder.notes.push(note("undeclared-values", message));
    }
}

/// One finding for each spelling, at its first place.
fn misspelt_built_ins(reach: &Reach) -> Vec<Unread> {
    let mut own: Vec<_> = reach.survey.misspellings.iter().filter(|it| reach.is_own(&it.site)).collect();
    own.sort_by_key(|&it| (&it.written, &it.site));
    own.dedup_by_key(|it| it.site.clone());
    let finding = |places: &[&Misspelling]| {
        let Misspelling { site, written, meant } = places[0];
        let elsewhere = places[1..].iter().map(|it| format!("{}:{}", it.site.file, it.site.line));
        Unread {
            path: written.split('.').skip(1).map(|name| Step::Key(name.into())).collect(),
            location: Location::of_site(site),
            message: format!("a template reads {written}, which is always empty"),
            advice: match places.len() {
                1 => format!("did you mean {meant}?"),
                _ => format!("did you mean {meant}? It is also in {}", listed(elsewhere)),
            },
        }
    };
    own.chunk_by(|one, next| one.written == next.written).map(finding).collect()
}

struct Author<'a> {
    reach: &'a Reach,
    chart: &'a crate::Chart,
    /// The chart's values.yaml, with its nulls.
    declared: Data,
    /// The same over those of the subcharts.
    defaults: Data,
}

impl Author<'_> {
    /// The keys that the chart's own templates name, beside others that are declared.
    fn undeclared(&self) -> Vec<KeyId> {
        let keys = self.reach.keys();
        let is_undeclared = |&id: &KeyId| {
            let path = self.reach.path_of(id);
            let Some((Step::Key(name), parent)) = path.split_last() else { return false };
            let has_siblings =
                self.declared.follow(parent).and_then(Data::as_map).is_some_and(|it| !it.is_empty());
            let is_declared = self.declared.follow(&path).or(self.defaults.follow(&path)).is_some();
            has_siblings
                && !is_declared
                && &**name != "global"
                && !keys[id].is(Use::Written)
                && self.place(id).is_some()
        };
        keys.ids().filter(is_undeclared).collect()
    }

    /// Where one of the chart's own templates names `key`.
    fn place(&self, key: KeyId) -> Option<Location> {
        let site = self.reach.keys()[key].mention.as_ref()?.site()?;
        self.reach.is_own(&site).then(|| Location::of_site(&site))
    }

    /// The finding for a `key` that is a slip for a declared one, with the path of that one.
    fn slip(&self, key: KeyId, idle: &[Vec<Step>]) -> Option<(Unread, Vec<Step>)> {
        let path = self.reach.path_of(key);
        let (Step::Key(name), parent) = path.split_last()? else { return None };
        let siblings: Vec<&str> =
            self.declared.follow(parent)?.as_map()?.iter().map(|(name, _)| &**name).collect();
        let sibling = |name: &str| [parent, &[Step::Key(name.into())]].concat();
        let mut unread_siblings = siblings.iter().copied().filter(|other| idle.contains(&sibling(other)));
        let like = spelling::nearest(name, unread_siblings.clone())
            .or_else(|| unread_siblings.find(|other| is_short_for(name, other) || is_short_for(other, name)))
            .or_else(|| siblings.iter().copied().find(|other| self.is_typo(key, name, other)))?;
        let unread = Unread {
            location: self.place(key)?,
            message: format!(
                "a template reads {}, and values.yaml declares {}",
                path_text(&path),
                path_text(&sibling(like))
            ),
            advice: "use one name in both".into(),
            path: path.clone(),
        };
        Some((unread, sibling(like)))
    }

    /// Whether `name` is a typo for `other`, which templates read too. Charts have many such pairs on purpose: a plural,
    /// an old spelling that still works, or a key that a comment or the schema offers.
    fn is_typo(&self, key: KeyId, name: &str, other: &str) -> bool {
        let has = |text: Option<&[u8]>, word: &str| {
            text.is_some_and(|text| memchr::memmem::find(text, word.as_bytes()).is_some())
        };
        let is_offered = has(self.chart.file("values.yaml"), &format!("{name}:"))
            || has(self.chart.file("values.schema.json"), &format!("\"{name}\""));
        let Some(mention) = &self.reach.keys()[key].mention else { return false };
        let line = mention.site().map_or(0, |site| site.line as usize);
        let mut nearby = mention.source().split(|&byte| byte == b'\n').skip(line.saturating_sub(4)).take(7);
        let mentions_other = |line: &[u8]| {
            line.split(|byte| !byte.is_ascii_alphanumeric()).any(|word| word == other.as_bytes())
        };
        let is_plural = name.trim_end_matches('s') == other.trim_end_matches('s');
        let differs_in_digits =
            name.replace(|c: char| c.is_ascii_digit(), "") == other.replace(|c: char| c.is_ascii_digit(), "");
        name.len() >= 6
            && spelling::slips(name, other) <= 1
            && !is_plural
            && !differs_in_digits
            && !is_offered
            && !nearby.any(mentions_other)
    }
}

/// Whether `short` is `long` with letters left out, as `cmd` is of `command`.
fn is_short_for(short: &str, long: &str) -> bool {
    let short = short.to_lowercase();
    let long = long.to_lowercase();
    let mut letters = long.chars();
    let is_near = short.len() >= 3 && short.len() * 5 >= long.len() * 2;
    let starts_or_ends_alike = short.chars().next() == long.chars().next() || long.ends_with(&short);
    is_near && starts_or_ends_alike && short.chars().all(|letter| letters.any(|other| other == letter))
}
