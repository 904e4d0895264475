//! The report as JSON, as `docs/schemas/report.schema.json` describes it.

mod change;
mod check;
pub(super) mod fix;

use std::borrow::Cow;

use serde::{Deserialize, Serialize, Serializer};

pub(super) use self::change::ChangeJson;
use self::check::CheckJson;
use super::printable::acts;
use super::{Check, Finding, Fix, Note, Presence, Report, Side, Suite};
use crate::{Error, Result};

const VERSION: u64 = 1;

#[derive(Default, Serialize, Deserialize)]
struct Document<'a> {
    version: u64,
    #[serde(skip_serializing_if = "Option::is_none")]
    checks: Option<Vec<CheckJson>>,
    sides: Vec<Listed<'a, Side>>,
    findings: Vec<Listed<'a, Finding>>,
    notes: Vec<Listed<'a, Note>>,
    #[serde(default)]
    fixes: Vec<Listed<'a, Fix>>,
    #[serde(default)]
    objects: Vec<Listed<'a, Presence>>,
    #[serde(default)]
    ignored: usize,
}

/// An item of one of the top-level lists, and in a suite the position of its check.
#[derive(Serialize, Deserialize)]
struct Listed<'a, T: Clone> {
    #[serde(skip_serializing_if = "Option::is_none")]
    check: Option<usize>,
    /// A finding also names its check's release and cluster.
    #[serde(flatten, skip_deserializing)]
    owner: Option<Owner<'a>>,
    #[serde(flatten)]
    item: Cow<'a, T>,
}

#[derive(Clone, Copy, Serialize)]
struct Owner<'a> {
    #[serde(skip_serializing_if = "Option::is_none")]
    release: Option<&'a str>,
    #[serde(skip_serializing_if = "Option::is_none")]
    cluster: Option<&'a str>,
    #[serde(skip_serializing_if = "Option::is_none")]
    environment: Option<&'a str>,
    #[serde(skip_serializing_if = "Option::is_none")]
    scenario: Option<&'a str>,
}

/// As [`Report::to_json`].
impl Serialize for Report {
    fn serialize<S: Serializer>(&self, serializer: S) -> Result<S::Ok, S::Error> {
        let mut document = Document { version: VERSION, ..Document::default() };
        document.add(self, None);
        document.serialize(serializer)
    }
}

/// As [`Suite::to_json`].
impl Serialize for Suite {
    fn serialize<S: Serializer>(&self, serializer: S) -> Result<S::Ok, S::Error> {
        if let Some(report) = self.lone() {
            return report.serialize(serializer);
        }
        let checks = Some(self.checks.iter().map(CheckJson::from).collect());
        let mut document = Document { version: VERSION, checks, ..Document::default() };
        for (position, check) in self.checks.iter().enumerate() {
            check.outcome.iter().for_each(|report| document.add(report, Some((position, check))));
        }
        let of_no_check = |note| Listed { check: None, owner: None, item: Cow::Borrowed(note) };
        document.notes.extend(self.notes.iter().map(of_no_check));
        document.serialize(serializer)
    }
}

impl Report {
    /// The report as indented JSON, with a final newline.
    pub fn to_json(&self) -> String {
        write(self)
    }

    /// Reads what [`to_json`](Self::to_json) wrote. Fields that it does not know are skipped.
    pub fn from_json(json: &str) -> Result<Self> {
        let document = Document::read(json)?;
        if document.checks.is_some() {
            return Err(malformed("it covers several releases").with_hint("read it with Suite::from_json"));
        }
        document.into_suite()?.checks.swap_remove(0).outcome
    }
}

impl Suite {
    /// The JSON of a [`Report`], with a list of `checks` besides. Each finding names its release and
    /// its cluster.
    pub fn to_json(&self) -> String {
        write(self)
    }

    /// Reads the JSON of a suite, or of a lone report.
    pub fn from_json(json: &str) -> Result<Self> {
        Document::read(json)?.into_suite()
    }
}

fn write(document: &impl Serialize) -> String {
    let json = serde_json::to_string_pretty(document).expect("every key is a string");
    // JSON too is printed to terminals and CI logs. All of these can only stand within strings.
    let mut safe = String::with_capacity(json.len() + 1);
    for c in json.replace("##[", "##\\u005b").chars() {
        if c != '\n' && acts(c) {
            safe += &format!("\\u{:04x}", u32::from(c));
        } else {
            safe.push(c);
        }
    }
    safe + "\n"
}

impl<'a> Document<'a> {
    fn add(&mut self, report: &'a Report, owner: Option<(usize, &'a Check)>) {
        fn listed<T: Clone>(items: &[T], check: Option<usize>) -> impl Iterator<Item = Listed<'_, T>> {
            items.iter().map(move |item| Listed { check, owner: None, item: Cow::Borrowed(item) })
        }
        let (check, owner) = owner.unzip();
        let owner = owner.map(|it| Owner {
            release: it.release.as_deref(),
            cluster: it.cluster.as_deref(),
            environment: it.environment.as_deref(),
            scenario: it.scenario.as_deref(),
        });
        self.sides.extend(listed(&report.sides, check));
        self.findings.extend(listed(&report.findings, check).map(|finding| Listed { owner, ..finding }));
        self.notes.extend(listed(&report.notes, check));
        self.fixes.extend(listed(&report.fixes, check));
        self.objects.extend(listed(&report.objects, check));
        self.ignored += report.ignored;
    }

    fn read(json: &str) -> Result<Self> {
        #[derive(Deserialize)]
        struct Versioned {
            version: u64,
        }
        match serde_json::from_str(json).map_err(malformed)? {
            Versioned { version: VERSION } => serde_json::from_str(json).map_err(malformed),
            Versioned { version } => Err(malformed(format!("its version is {version}, not {VERSION}"))),
        }
    }

    fn into_suite(mut self) -> Result<Suite> {
        fn deal<T: Clone>(
            suite: &mut Suite,
            items: Vec<Listed<'_, T>>,
            list: fn(&mut Report) -> &mut Vec<T>,
        ) -> Result<()> {
            for Listed { check, item, .. } in items {
                let report = suite.checks.get_mut(check.unwrap_or(0)).and_then(|it| it.outcome.as_mut().ok());
                let report = report.ok_or_else(|| malformed("an item belongs to no check that was done"))?;
                list(report).push(item.into_owned());
            }
            Ok(())
        }
        let mut suite = match self.checks {
            Some(checks) => Suite {
                checks: checks.into_iter().map(Check::try_from).collect::<Result<_>>()?,
                notes: self
                    .notes
                    .extract_if(.., |it| it.check.is_none())
                    .map(|it| it.item.into_owned())
                    .collect(),
            },
            None => Report { ignored: self.ignored, ..Report::default() }.into(),
        };
        deal(&mut suite, self.sides, |report| &mut report.sides)?;
        deal(&mut suite, self.findings, |report| &mut report.findings)?;
        deal(&mut suite, self.notes, |report| &mut report.notes)?;
        deal(&mut suite, self.fixes, |report| &mut report.fixes)?;
        deal(&mut suite, self.objects, |report| &mut report.objects)?;
        Ok(suite)
    }
}

fn malformed(cause: impl std::fmt::Display) -> Error {
    Error::input(format!("cannot read the report: {cause}"))
}
