//! The keys that a suite and a test both have: values, and what templates are told.

use chartproof_gocompat::yaml::v3::{Resolved, Value};
use chartproof_gocompat::{Data, Map, Text};

use super::document::Field;
use super::provider::Provider;
use crate::{Location, Result};

/// Helm's own bound for `--set`.
const LARGEST_INDEX: usize = 65_536;
const MOST_STEPS: usize = 100;

/// A text that is not given is empty. A test's setup includes its suite's, but for `values` and `set`.
#[derive(Default)]
pub(super) struct Setup {
    /// Values files, from the suite's folder, each with where it is named.
    pub values: Vec<(String, Location)>,
    /// Each entry of `set`, as values. One that is wrong fails only the tests that have it.
    pub set: Vec<Result<Map>>,
    pub name: String,
    pub namespace: String,
    pub revision: u32,
    pub is_upgrade: bool,
    pub chart_version: String,
    pub app_version: String,
    pub major: String,
    pub minor: String,
    pub api_versions: Vec<Text>,
    pub provider: Provider,
    /// A program and its arguments.
    pub post_renderer: Option<(String, Vec<String>)>,
}

impl Setup {
    pub fn of_suite(map: Field<'_>) -> Result<Setup> {
        let capabilities = map.get("capabilities").map()?;
        Ok(Setup {
            major: capabilities.get("majorVersion").text()?,
            minor: capabilities.get("minorVersion").text()?,
            api_versions: capabilities.get("apiVersions").texts()?.into_iter().map(Text::from).collect(),
            ..Setup::read(map, &Setup::default())?
        })
    }

    /// In a test's `capabilities`, helm-unittest passes over whatever has an unknown key or the wrong type.
    pub fn of_test(map: Field<'_>, suite: &Setup) -> Result<Setup> {
        let capabilities = map.get("capabilities").map()?;
        let version = |key, otherwise: &str| {
            let own = capabilities.get(key);
            let is_taken =
                matches!(own.value().and_then(Value::meaning), Some(Resolved::Int(_) | Resolved::Str));
            if is_taken { own.text_or(otherwise) } else { Ok(otherwise.into()) }
        };
        // With `apiVersions:` and no list after it, a test does without the suite's too.
        let own =
            capabilities.value().and_then(|map| map.get("apiVersions")).map_or(Some(&[][..]), Value::as_list);
        let api_versions = own.into_iter().flat_map(|own| {
            own.iter().filter_map(Value::as_str).map(Text::from).chain(suite.api_versions.iter().cloned())
        });
        Ok(Setup {
            major: version("majorVersion", &suite.major)?,
            minor: version("minorVersion", &suite.minor)?,
            api_versions: api_versions.collect(),
            ..Setup::read(map, suite)?
        })
    }

    /// All but `capabilities`.
    fn read(map: Field<'_>, suite: &Setup) -> Result<Setup> {
        let release = map.get("release").map()?;
        let chart = map.get("chart").map()?;

        let post_renderer = map.get("postRenderer").map()?;
        let program = post_renderer.get("cmd").text()?;
        let arguments = post_renderer.get("args").texts()?;

        // They apply in the order in which they are written.
        let mut set = map.get("set").entries()?;
        set.sort_by_key(|entry| (entry.node.line, entry.node.column));
        let values = map.get("values").items()?.into_iter().map(|file| Ok((file.text()?, file.location())));
        Ok(Setup {
            values: values.collect::<Result<_>>()?,
            set: set.into_iter().map(assignment).collect(),
            name: release.get("name").text_or(&suite.name)?,
            namespace: release.get("namespace").text_or(&suite.namespace)?,
            revision: release.get("revision").number()?.filter(|&own| own != 0).unwrap_or(suite.revision),
            is_upgrade: release.get("upgrade").flag()? || suite.is_upgrade,
            chart_version: chart.get("version").text_or(&suite.chart_version)?,
            app_version: chart.get("appVersion").text_or(&suite.app_version)?,

            provider: Provider::read(map.get("kubernetesProvider"), &suite.provider)?,
            post_renderer: if program.is_empty() {
                suite.post_renderer.clone()
            } else {
                Some((program, arguments))
            },
            ..Setup::default()
        })
    }
}

enum Step<'a> {
    Key(&'a str),
    Index(usize),
}

fn assignment(field: Field<'_>) -> Result<Map> {
    let path = field.key;
    let steps = steps(path).ok_or_else(|| {
        field
            .error(format!("`{path}` is not a path that `set` takes"))
            .with_hint("write a.b for a key, a[0] for an item, and a.[b.c] for a key that has dots")
    })?;
    let value = field.node.to_data();
    let nested = steps.into_iter().rev().fold(value, |inner, step| match step {
        Step::Key(key) => Map::from_iter([(key, inner)]).into(),
        Step::Index(index) => {
            std::iter::repeat_n(Data::Null, index).chain([inner]).collect::<Vec<_>>().into()
        }
    });
    Ok(nested.as_map().cloned().unwrap_or_default())
}

/// Unlike in `--set`, a backslash means nothing here.
fn steps(path: &str) -> Option<Vec<Step<'_>>> {
    if path.contains([',', '{', '}', '=']) || path.is_empty() || path.ends_with('.') {
        return None;
    }
    let mut steps = Vec::new();
    let mut rest = path;
    while steps.len() < MOST_STEPS {
        let key;
        (key, rest) = match rest.strip_prefix('[') {
            Some(bracketed) => bracketed.split_once(']')?,
            None => rest.split_at(rest.find(['.', '[', ']']).unwrap_or(rest.len())),
        };
        steps.push(Step::Key(key));
        while let Some(bracketed) = rest.strip_prefix('[')
            && steps.len() < MOST_STEPS
        {
            let index;
            (index, rest) = bracketed.split_once(']')?;
            steps.push(Step::Index(index.parse().ok().filter(|&index| index <= LARGEST_INDEX)?));
        }
        if rest.is_empty() {
            return Some(steps);
        }
        rest = rest.strip_prefix('.')?;
    }
    None
}
