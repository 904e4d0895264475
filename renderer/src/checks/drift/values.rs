//! The values that `helm upgrade` takes over from the last revision.

use chartproof_gocompat::{Data, Map, yaml};

use super::storage::Stored;
use crate::{Helm, Release, Result, Values};

/// What an upgrade does with the values of the release that is installed, as Helm's flags of these names do.
#[derive(Clone, Copy, Debug, Default, PartialEq, Eq)]
#[non_exhaustive]
pub enum StoredValues {
    /// Takes them if no values are given, and else drops them.
    #[default]
    UnlessGiven,
    /// `--reset-values`: drops them.
    Reset,
    /// `--reuse-values`: lays the given values over them, and keeps the old chart's defaults too.
    Reuse,
    /// `--reset-then-reuse-values`: lays the given values over them, on the new chart's defaults.
    ResetThenReuse,
}

impl Release {
    /// It as the upgrade from `deployed` renders it, with the values that Helm takes over.
    pub(crate) fn upgrading(&self, deployed: &Release, how: StoredValues) -> Result<Release> {
        let dialect = self.helm_for(&[self.mode_or_default()]);
        let root = deployed.chart.root();
        let stored = Stored {
            values: deployed.values.merge(dialect, &self.limits)?,
            defaults: root.defaults.get(&root.place, dialect, &self.limits)?.clone(),
            ..Stored::default()
        };
        Ok(upgraded(self.clone(), &stored, how, dialect.helm)?.0)
    }
}

/// `release` as the upgrade renders it, and whether it took any stored value.
pub(super) fn upgraded(
    mut release: Release,
    stored: &Stored,
    how: StoredValues,
    helm: Helm,
) -> Result<(Release, bool)> {
    let given = release.values.merge(helm.dialect(), &release.limits)?;
    if how == StoredValues::Reset || how == StoredValues::UnlessGiven && !given.is_empty() {
        return Ok((release, false));
    }
    if how == StoredValues::Reuse {
        let defaults = yaml::write(&laid_over(&stored.values, &stored.defaults).into());
        release.chart =
            release.chart.with_files([("values.yaml".into(), Some(defaults.into()))], &release.limits)?;
    }
    // The user's own entries stay, for what they say of secrets and of where a value is set.
    let label = match stored.revision {
        0 => "the deployed values".to_owned(),
        revision => format!("revision {revision}"),
    };
    release.values = if given.is_empty() {
        Values::new().map(label, stored.values.clone())
    } else {
        release.values.map(label, not_given(&stored.values, &given))
    };
    Ok((release, how == StoredValues::Reuse || !stored.values.is_empty()))
}

/// The stored values that the user does not give anew. A report names the revision only for those.
fn not_given(stored: &Map, given: &Map) -> Map {
    let kept = stored.iter().filter_map(|(key, value)| match (given.get(key), value) {
        (None, _) => Some((key.clone(), value.clone())),
        (Some(Data::Map(given)), Data::Map(stored)) => {
            let inner = not_given(stored, given);
            (!inner.is_empty()).then(|| (key.clone(), inner.into()))
        }
        (Some(_), _) => None,
    });
    kept.collect()
}

/// A null takes away what is under it.
fn laid_over(top: &Map, under: &Map) -> Map {
    let mut merged = top.clone();
    for (key, below) in under.iter() {
        match (top.get(key), below) {
            (None, _) => _ = merged.insert(key.clone(), below.clone()),
            (Some(Data::Null), _) => _ = merged.remove(key),
            (Some(Data::Map(above)), Data::Map(below)) => {
                _ = merged.insert(key.clone(), laid_over(above, below))
            }
            (Some(_), _) => {}
        }
    }
    merged
}
