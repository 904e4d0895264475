//! The types of finding: one row for each.

use std::fmt;
use std::str::FromStr;

use serde::{Deserialize, Serialize};

use crate::{Error, Result};

/// The sorts of [`Finding`](super::Finding).
#[derive(Clone, Copy, Debug, PartialEq, Eq, Hash, PartialOrd, Ord, Serialize)]
#[serde(rename_all = "kebab-case")]
#[non_exhaustive]
pub enum FindingKind {
    /// This side does not render.
    RenderFailed,
    /// Installing fails on this object, or on the release as a whole: the server or the tool refuses it.
    Rejected,
    /// The object could be created, but the upgrade to it fails.
    Blocked,
    /// The upgrade deletes stored data, or leaves it behind for an empty volume.
    DataLoss,
    /// The first side creates the object, and this one does not.
    Missing,
    /// The object would be missing if the cluster served an API that a template asked about.
    AtRisk,
    /// Only this side creates the object.
    Extra,
    /// The object changes on every deploy, or can never stay in sync.
    Unstable,
    /// The change is made, and the running system will not get it.
    Unapplied,
    /// A value that the user sets does nothing.
    Unread,
    /// Both sides create the object, differently.
    Changed,
    /// A document that no side can apply, or one object defined twice.
    Invalid,
    /// The cluster does not serve the object's `apiVersion` and kind.
    Unserved,
    /// Two sources hold different files under one version.
    Source,
    /// A part of the check could not be done.
    Unchecked,
    /// The server takes the workload, and its pods are never created or never start.
    Stuck,
    /// The object points at something that is not there, such as a Service at no pod.
    Dangling,
}

/// What reports need to know of one type of finding.
pub(super) struct Row {
    kind: FindingKind,
    name: &'static str,
    /// Whether something fails or is lost, and does not only differ.
    pub is_grave: bool,
    pub headline: Headline,
    /// How a report's verdict counts such findings.
    pub clause: Clause,
    /// The same in a report on an upgrade, if it reads otherwise there.
    pub upgrade_clause: Option<Clause>,
}

/// What stands beside the name of the object.
#[derive(Clone, Copy, PartialEq, Eq)]
pub(super) enum Headline {
    /// How the sides differ.
    Sides,
    /// That this fails, such as `the upgrade fails`. The causes give the reason.
    Failure(&'static str),
    /// The first line of the finding's message.
    Message,
}

#[derive(Clone, Copy)]
pub(super) enum Clause {
    Fixed(&'static str),
    /// What happens, and the word before the number of objects, as in `installing fails` `on` 2 objects.
    Outcome(&'static str, &'static str),
    /// What is said of one object, and of several.
    Objects(&'static str, &'static str),
    /// What is said of one value, and of several.
    Values(&'static str, &'static str),
}

const fn row(kind: FindingKind, name: &'static str, headline: Headline, clause: Clause) -> Row {
    Row { kind, name, is_grave: false, headline, clause, upgrade_clause: None }
}

const fn grave(kind: FindingKind, name: &'static str, headline: Headline, clause: Clause) -> Row {
    Row { is_grave: true, ..row(kind, name, headline, clause) }
}

/// In the order in which a reviewer should meet them. What could not be checked might hide anything, so it stands
/// above all but failures.
#[rustfmt::skip]
const TABLE: [Row; 17] = {
    use Clause::{Fixed, Objects, Outcome, Values};
    use FindingKind::*;
    use Headline::{Failure, Message, Sides};
    [
        grave(RenderFailed, "render-failed", Sides, Fixed("rendering fails")),
        grave(Rejected, "rejected", Failure("installing fails"), Outcome("installing fails", "on")),
        grave(Blocked, "blocked", Failure("the upgrade fails"), Outcome("the upgrade fails", "on")),
        grave(DataLoss, "data-loss", Message, Outcome("the upgrade loses data", "in")),
        grave(Stuck, "stuck", Message, Objects("cannot start", "cannot start")),
        grave(Dangling, "dangling", Message, Objects("leads nowhere", "lead nowhere")),
        grave(Unchecked, "unchecked", Sides, Fixed("not all could be checked")),
        grave(Invalid, "invalid", Sides, Objects("is invalid", "are invalid")),
        grave(Unserved, "unserved", Sides, Objects("is not served", "are not served")),
        Row {
            upgrade_clause: Some(Objects("is removed", "are removed")),
            ..grave(Missing, "missing", Sides, Objects("is missing", "are missing"))
        },
        row(AtRisk, "at-risk", Sides, Objects("is at risk", "are at risk")),
        row(Unstable, "unstable", Sides, Objects("changes on every deploy", "change on every deploy")),
        row(Unread, "unread", Message, Values("does nothing", "do nothing")),
        Row {
            upgrade_clause: Some(Objects("is not updated in full", "are not updated in full")),
            ..row(Unapplied, "unapplied", Message, Objects("is not applied in full", "are not applied in full"))
        },
        Row {
            upgrade_clause: Some(Objects("is added", "are added")),
            ..row(Extra, "extra", Sides, Objects("is extra", "are extra"))
        },
        row(Source, "source", Sides, Fixed("the sources differ")),
        Row {
            upgrade_clause: Some(Objects("changes", "change")),
            ..row(Changed, "changed", Sides, Objects("differs", "differ"))
        },
    ]
};

impl FindingKind {
    /// Every sort.
    pub const ALL: &'static [FindingKind] = &{
        let mut all = [FindingKind::RenderFailed; TABLE.len()];
        let mut at = 0;
        while at < TABLE.len() {
            all[TABLE[at].kind as usize] = TABLE[at].kind;
            at += 1;
        }
        all
    };

    /// The stable name, such as `at-risk`.
    pub fn name(self) -> &'static str {
        self.row().name
    }

    /// Whether something fails or is lost, and does not only differ.
    pub(crate) fn is_grave(self) -> bool {
        self.row().is_grave
    }

    /// Its place in a report: the lower, the earlier.
    pub(crate) fn rank(self) -> usize {
        TABLE.iter().position(|row| row.kind == self).expect("every type of finding has a row")
    }

    pub(super) fn row(self) -> &'static Row {
        &TABLE[self.rank()]
    }
}

impl fmt::Display for FindingKind {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        f.pad(self.name())
    }
}

impl FromStr for FindingKind {
    type Err = Error;

    fn from_str(name: &str) -> Result<Self> {
        Self::ALL.iter().copied().find(|kind| kind.name() == name).ok_or_else(|| {
            let names: Vec<_> = Self::ALL.iter().map(|kind| kind.name()).collect();
            Error::input(format!("{name:?} is no type of finding; the types are {}", names.join(", ")))
        })
    }
}

impl<'de> Deserialize<'de> for FindingKind {
    fn deserialize<D: serde::Deserializer<'de>>(deserializer: D) -> Result<Self, D::Error> {
        let name = String::deserialize(deserializer)?;
        name.parse()
            .map_err(|_| serde::de::Error::custom(format!("{name:?} is none of the types of finding")))
    }
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn each_row_has_the_name_that_the_json_gives_it() {
        for row in &TABLE {
            assert_eq!(serde_json::to_value(row.kind).unwrap(), row.name);
            assert_eq!(row.name.parse::<FindingKind>().unwrap(), row.kind);
        }
    }
}
