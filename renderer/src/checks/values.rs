//! The values that templates get, and where each came from.

use std::sync::Arc;

use chartproof_gocompat::{Data, Step, yaml};
use chartproof_template::Entropy;

use crate::analysis::secrets::mask::Secrets;
use crate::base::names::path_text;
use crate::render::{Inputs, Plan};
use crate::values::{self, parse_path};
use crate::{Error, ErrorKind, Release, Renderer, Result};

/// A release's values after merging, or one part of them. Those from a Secret are masked.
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
    /// The merged values of a release, or the part at `path`, such as `a.b[0]["x.y"]`.
    pub fn values(&self, release: &Release, path: Option<&str>) -> Result<MergedValues> {
        let (mode, limits) = (release.mode_or_default(), &release.limits);
        // Values that break the schema are just those that someone wants to look at.
        let inputs = Inputs::new(release.clone().skip_schema_validation(true), release.helm_for(&[mode]))?;
        let dialect = inputs.dialect;
        let mut steps = path.map(parse_path).transpose()?.unwrap_or_default();
        let whole = Data::Map(inputs.prepared.values.clone());
        let part = whole.follow(&steps).ok_or_else(|| absent(&whole, &steps))?;

        let (given, mut secrets) = (Data::Map(inputs.given.clone()), Secrets::default());
        let secret_paths = release.values.secret_paths(dialect, limits)?;
        secret_paths.iter().filter_map(|path| given.follow(path)).for_each(|value| secrets.add_all(value));
        let mut shown = inputs.prepared.values.clone();
        for path in secret_paths.iter().filter(|path| whole.follow(path).is_some()) {
            values::place(&mut shown, path, crate::report::FieldValue::MASK.into());
        }
        let shown = secrets.mask().data(Data::from(shown).follow(&steps).unwrap_or(&Data::Null));

        let mut origins = Vec::new();
        if path.is_some() {
            find_origins(&inputs, part, &mut steps, &mut origins)?;
        }
        let unread = Plan::new(Arc::new(inputs), mode, Entropy::Seeded(0)).and_then(|plan| {
            let (manifest, trace) = plan.trace(&self.cache, chartproof_template::Tracing::FactsAndValues);
            manifest.map(|_| values::unread(&plan.inputs.given, &trace.values, &release.chart))
        });
        Ok(MergedValues { yaml: yaml::write(&shown), origins, unread })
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
    match map.iter().map(|(key, _)| key).min_by_key(|key| strsim::damerau_levenshtein(key, wanted)) {
        Some(key) => error.with_hint(format!(
            "the nearest is {}",
            path_text(&[&path[..depth], &[Step::Key(key.clone())]].concat())
        )),
        None => error,
    }
}
