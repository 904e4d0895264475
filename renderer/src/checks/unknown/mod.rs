//! A diff whose new side has values that are known only after the apply.
//!
//! Each gets a stand-in, and a finding counts only if it does not hang on that choice. `reach` renders with two sets
//! of stand-ins to see what they touch, and `findings` keeps what is also found with the values as they were before.

mod findings;
mod reach;

use std::sync::Arc;

use chartproof_gocompat::{Data, Step, Text};

use self::findings::Alternatives;
use self::reach::Reach;
pub(crate) use self::reach::reworded;
use super::Subject;
use crate::analysis::note;
use crate::analysis::secrets::recognize::each_scalar;
use crate::analysis::unread::path_of;
use crate::base::names::path_text;
use crate::render::Inputs;
use crate::report::{Finding, FindingKind, Report};
use crate::values::Prepared;
use crate::{Comparison, Location, Release, Renderer, Result, Values};

/// What the reader of a plan writes for an unknown value. It is one word that is valid wherever a name is.
pub(crate) const UNKNOWN: &str = "knownafterapply";

/// Stand-ins for numbers count up from these, which are valid as ports of any kind.
const FIRST_NUMBERS: [usize; 2] = [30_411, 31_523];

struct Unknown {
    path: Vec<Step>,
    /// What the old side has there.
    earlier: Option<Data>,
    /// That, or else the new chart's default, which tells what type of value to expect.
    example: Data,
}

impl Unknown {
    /// Two stand-ins that differ from each other, and from those of any other `index`.
    fn stand_ins(&self, index: usize) -> [Data; 2] {
        FIRST_NUMBERS.map(|first| {
            let number = first + index;
            match &self.example {
                Data::Int(_) | Data::Float(_) => Data::Int(number as i64),
                Data::Str(text) if let Some(unit) = unit_of(text) => format!("{number}{unit}").into(),
                // Nothing can stand in for a whole map or list.
                Data::Map(_) | Data::List(_) => self.example.clone(),
                _ => format!("{UNKNOWN}{number}").into(),
            }
        })
    }

    /// The value that takes the other way through an `if`.
    fn empty(&self) -> Data {
        match self.example {
            Data::Bool(_) => Data::Bool(false),
            Data::Int(_) | Data::Float(_) => Data::Int(0),
            Data::Map(_) | Data::List(_) => self.example.clone(),
            _ => "".into(),
        }
    }

    fn is_collection(&self) -> bool {
        matches!(self.example, Data::Map(_) | Data::List(_))
    }
}

/// The `Mi` of `512Mi`.
fn unit_of(text: &str) -> Option<&str> {
    let unit = text.trim_start_matches(|c: char| c.is_ascii_digit());
    let is_unit = unit.len() <= 2 && unit.bytes().all(|byte| byte.is_ascii_alphabetic());
    (is_unit && unit.len() < text.len()).then_some(unit)
}

fn prepared(release: &Release) -> Result<Arc<Prepared>> {
    let dialect = release.helm_for(&[release.mode_or_default()]);
    Ok(Inputs::new(release.clone().skip_schema_validation(true), dialect)?.prepared)
}

/// What templates get as `.Values`.
fn merged_values(release: &Release) -> Result<Data> {
    Ok(prepared(release)?.values.clone().into())
}

/// Whether a dependency's `condition` or `tags` name one of the unknowns. Helm decides that before any template runs.
fn switches_a_subchart(release: &Release, unknowns: &[Unknown]) -> Result<bool> {
    let enabled_if = |flag: bool| -> Result<Vec<Text>> {
        let values =
            unknowns.iter().map(|it| if it.is_collection() { it.example.clone() } else { flag.into() });
        let prepared = prepared(&with(release, unknowns, values))?;
        let mut paths = Vec::new();
        let mut pending = vec![&prepared.scope];
        while let Some(chart) = pending.pop() {
            paths.push(chart.path.clone());
            pending.extend(&chart.subcharts);
        }
        Ok(paths)
    };
    Ok(enabled_if(true)? != enabled_if(false)?)
}

fn unknowns(old: Option<&Release>, new: &Release) -> Result<Vec<Unknown>> {
    let given = new.values.merge(new.helm_for(&[new.mode_or_default()]), &new.limits)?;
    let mut paths = Vec::new();
    each_scalar(&given.into(), &mut |scalar| {
        if scalar.value.as_str() == Some(UNKNOWN) {
            paths.push(scalar.path.to_vec());
        }
    });
    if paths.is_empty() {
        return Ok(Vec::new());
    }
    let before = old.map(merged_values).transpose()?.unwrap_or_default();
    let defaults = merged_values(&new.clone().values(Values::new()))?;
    let unknown = |path: Vec<Step>| {
        let earlier = before.follow(&path).cloned();
        let example = earlier.as_ref().or(defaults.follow(&path)).cloned().unwrap_or_default();
        Unknown { path, earlier, example }
    };
    Ok(paths.into_iter().map(unknown).collect())
}

/// `release` with one of `values` for each of `unknowns`. No schema is asked about what the user did not give.
fn with(release: &Release, unknowns: &[Unknown], values: impl Iterator<Item = Data>) -> Release {
    let mut all = release.values.clone();
    for (unknown, value) in unknowns.iter().zip(values) {
        all = all.set_path_data(path_text(&unknown.path), value).labelled("the plan");
    }
    release.clone().values(all).skip_schema_validation(true)
}

impl Renderer {
    /// As [`diff`](Self::diff), where values of `new` may be [`UNKNOWN`].
    pub(crate) fn diff_with_unknowns(
        &self,
        old: Subject<'_>,
        new: &Release,
        comparison: &Comparison,
    ) -> Result<Report> {
        let diff = |new: &Release| self.diff(old, Subject::release(new), comparison);
        let unknowns = unknowns(old.as_release(), new)?;
        if unknowns.is_empty() {
            return Ok(reworded(diff(new)?, &[]));
        }
        let stand_ins: Vec<[Data; 2]> =
            unknowns.iter().enumerate().map(|(at, it)| it.stand_ins(at)).collect();
        let first = with(new, &unknowns, stand_ins.iter().map(|both| both[0].clone()));
        let second = with(new, &unknowns, stand_ins.iter().map(|both| both[1].clone()));
        let texts = stand_ins.iter().filter_map(|both| both[0].scalar_text());
        let mut reach = Reach::of(self, &first, &second, texts.map(|text| text.to_string()).collect())?;
        if switches_a_subchart(new, &unknowns)? {
            reach.decisions.push(Location::file(format!("{}/Chart.yaml", new.chart.name())));
        }
        let mut report = diff(&first)?;

        let mut alternatives = Alternatives::default();
        if unknowns.iter().any(|unknown| unknown.earlier.is_some()) {
            let values =
                unknowns.iter().zip(&stand_ins).map(|(it, both)| it.earlier.as_ref().unwrap_or(&both[0]));
            alternatives.as_before = Some(diff(&with(new, &unknowns, values.cloned()))?);
            alternatives.is_all_as_before = unknowns.iter().all(|unknown| unknown.earlier.is_some());
        }
        if !reach.decisions.is_empty() || findings::failure(&report).is_some() {
            alternatives.when_empty = Some(diff(&with(new, &unknowns, unknowns.iter().map(Unknown::empty)))?);
        }
        // Nothing is said of a value before it is known.
        let holds_unknown = |path: Vec<Step>| unknowns.iter().any(|it| it.path.starts_with(&path));
        report.findings.retain(|it| {
            it.kind != FindingKind::Unread || !it.causes.iter().filter_map(path_of).any(holds_unknown)
        });
        findings::keep_certain(&mut report, alternatives, &reach);

        for unknown in unknowns.iter().filter(|unknown| unknown.is_collection()) {
            let message =
                format!("all of {} is known after apply, so it was left as it was", path_text(&unknown.path));
            report.findings.push(Finding::new(FindingKind::Unchecked, "new", message));
        }
        let paths: Vec<String> = unknowns.iter().map(|unknown| path_text(&unknown.path)).collect();
        report
            .notes
            .push(note("unknown-values", format!("values that are known after apply: {}", paths.join(", "))));
        Ok(reworded(report, &reach.texts))
    }
}
