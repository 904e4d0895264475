//! The values that templates get, and where each came from.

use std::sync::Arc;

use chartproof_gocompat::{Data, Step, spelling, yaml};

use crate::analysis::secrets::Masking;
use crate::analysis::{Analysis, FIRST_SEED};
use crate::base::names::path_text;
use crate::render::{Inputs, Plan};
use crate::values::{Reads, parse_path};
use crate::{Comparison, Error, ErrorKind, Mode, Release, Renderer, Result};

/// A release's values after merging, or one part of them.
#[derive(Clone, Debug)]
#[non_exhaustive]
pub struct MergedValues {
    /// The values, as YAML.
    pub yaml: String,
    /// For one part: each path in it, with the entry that set it.
    pub origins: Vec<(String, String)>,
    /// The paths that an entry set and that no template read. It is an error if the chart does not render.
    pub unread: Result<Vec<String>>,
}

impl Renderer {
    /// The merged values of a release, or the part at `path`, such as `a.b[0]["x.y"]`. Secrets are masked.
    pub fn values(&self, release: &Release, path: Option<&str>) -> Result<MergedValues> {
        self.merged_values(release, path, &Comparison::new())
    }

    /// As [`values`](Self::values), with nothing masked.
    pub fn values_with_secrets(&self, release: &Release, path: Option<&str>) -> Result<MergedValues> {
        self.merged_values(release, path, &Comparison::new().show_secrets(true))
    }

    fn merged_values(
        &self,
        release: &Release,
        path: Option<&str>,
        options: &Comparison,
    ) -> Result<MergedValues> {
        let mode = release.mode_or_default();
        // Values that break the schema are just those that someone wants to look at.
        let unchecked = release.clone().skip_schema_validation(true);
        let inputs = Arc::new(Inputs::new(unchecked, release.helm_for(&[mode]))?);
        let mut steps = path.map(parse_path).transpose()?.unwrap_or_default();

        // The values are the same in every mode, so one that lacks its cluster does not keep them from being shown.
        let (plan, refusal) = match Plan::new(inputs.clone(), mode, FIRST_SEED) {
            Ok(plan) => (plan, None),
            Err(error) => (Plan::new(inputs.clone(), Mode::Template, FIRST_SEED)?, Some(error)),
        };
        let analysis = Analysis::new(self, options, &release.limits);
        let run = analysis.run_reading_values("values", plan.clone());
        let masking = Masking::of_values(&analysis, &run);
        let whole = masking.values(&plan);
        let part = whole.follow(&steps).ok_or_else(|| absent(&whole, &steps))?;

        let mut origins = Vec::new();
        if path.is_some() {
            find_origins(&inputs, part, &mut steps, &mut origins)?;
        }
        let unread = match refusal.as_ref().or(run.outcome.as_ref().err()) {
            Some(error) => Err(masking.error(&run, error)),
            None => {
                let reads = analysis.value_reads(&run).unwrap_or_default();
                let paths = Reads::of(&reads.possibly, &release.chart).unread(&inputs.given);
                Ok(paths.iter().map(|path| masking.text(&path_text(path))).collect())
            }
        };
        Ok(MergedValues { yaml: yaml::write(part), origins, unread })
    }
}

fn find_origins(
    inputs: &Inputs,
    data: &Data,
    path: &mut Vec<Step>,
    found: &mut Vec<(String, String)>,
) -> Result<()> {
    let origin_of =
        |path: &[Step]| inputs.release.values.origin(path, inputs.dialect, &inputs.release.limits);
    let mut origin = origin_of(path)?;
    // A subchart's `global` is overridden by its parents'.
    if let Some(at) = path.iter().position(|step| *step == Step::Key("global".into())) {
        for above in (0..at).rev() {
            origin = origin_of(&[&path[..above], &path[at..]].concat())?.or(origin);
        }
    }
    match (origin, data.as_map().filter(|map| !map.is_empty())) {
        (Some(_), Some(map)) => {
            for (key, child) in map.iter() {
                path.push(Step::Key(key.clone()));
                find_origins(inputs, child, path, found)?;
                path.pop();
            }
        }
        (Some(origin), None) => found.push((path_text(path), origin.label)),
        (None, _) => found.push((path_text(path), "the chart's defaults".to_owned())),
    }
    Ok(())
}

fn absent(whole: &Data, path: &[Step]) -> Error {
    let error = Error::new(ErrorKind::Values, format!("the merged values have no {}", path_text(path)));
    let depth = (0..path.len()).rev().find(|&depth| whole.follow(&path[..depth]).is_some()).unwrap_or(0);
    let (Some(Data::Map(map)), Some(Step::Key(wanted))) = (whole.follow(&path[..depth]), path.get(depth))
    else {
        return error;
    };
    match spelling::ranked(wanted, map.iter().map(|(key, _)| &**key)).first() {
        Some(&key) => error.with_hint(format!(
            "the nearest is {}",
            path_text(&[&path[..depth], &[Step::Key(key.into())]].concat())
        )),
        None => error,
    }
}
