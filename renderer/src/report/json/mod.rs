//! The report as JSON, as `docs/schemas/report.schema.json` describes it.
//!
//! The file's shape is spelled out in types of its own, so that it holds still when the model moves,
//! and so that serde stays out of the public API.

mod finding;
mod report;

use serde::{Deserialize, Serialize};

use self::finding::{FindingJson, FixJson};
use self::report::{CheckJson, NoteJson, PresenceJson, SideJson};
use super::printable::acts;
use super::{Check, Report, Suite};
use crate::{Error, Result};

const VERSION: u64 = 1;

#[derive(Default, Serialize, Deserialize)]
struct Document {
    version: u64,
    #[serde(skip_serializing_if = "Option::is_none")]
    checks: Option<Vec<CheckJson>>,
    sides: Vec<Owned<SideJson>>,
    findings: Vec<Owned<FindingJson>>,
    notes: Vec<Owned<NoteJson>>,
    #[serde(default)]
    fixes: Vec<Owned<FixJson>>,
    #[serde(default)]
    objects: Vec<Owned<PresenceJson>>,
    #[serde(default)]
    ignored: usize,
}

/// An item of one of the top-level lists, and in a suite the position of its check.
#[derive(Serialize, Deserialize)]
struct Owned<T> {
    #[serde(skip_serializing_if = "Option::is_none")]
    check: Option<usize>,
    #[serde(flatten)]
    item: T,
}

impl Report {
    /// The report as indented JSON, with a final newline.
    pub fn to_json(&self) -> String {
        let mut document = Document::default();
        document.add(self, None);
        document.write()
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
        if let Some(report) = self.lone() {
            return report.to_json();
        }
        let checks = Some(self.checks.iter().map(CheckJson::from).collect());
        let mut document = Document { checks, ..Document::default() };
        for (position, check) in self.checks.iter().enumerate() {
            check.outcome.iter().for_each(|report| document.add(report, Some((position, check))));
        }
        document.write()
    }

    /// Reads the JSON of a suite, or of a lone report.
    pub fn from_json(json: &str) -> Result<Self> {
        Document::read(json)?.into_suite()
    }
}

impl Document {
    fn add(&mut self, report: &Report, owner: Option<(usize, &Check)>) {
        fn owned<'a, M, T: From<&'a M>>(
            items: &'a [M],
            check: Option<usize>,
        ) -> impl Iterator<Item = Owned<T>> {
            items.iter().map(move |item| Owned { check, item: item.into() })
        }
        let check = owner.map(|(position, _)| position);
        self.sides.extend(owned(&report.sides, check));
        self.findings.extend(owned::<_, FindingJson>(&report.findings, check).map(|mut finding| {
            if let Some((_, check)) = owner {
                (finding.item.release, finding.item.cluster) = (check.release.clone(), check.cluster.clone());
            }
            finding
        }));
        self.notes.extend(owned(&report.notes, check));
        self.fixes.extend(owned(&report.fixes, check));
        self.objects.extend(owned(&report.objects, check));
        self.ignored += report.ignored;
    }

    fn write(mut self) -> String {
        self.version = VERSION;
        let json = serde_json::to_string_pretty(&self).expect("every key is a string");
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

    fn into_suite(self) -> Result<Suite> {
        fn deal<T, M: TryFrom<T, Error: Into<Malformed>>>(
            suite: &mut Suite,
            items: Vec<Owned<T>>,
            list: fn(&mut Report) -> &mut Vec<M>,
        ) -> Result<()> {
            for Owned { check, item } in items {
                let report = suite.checks.get_mut(check.unwrap_or(0)).and_then(|it| it.outcome.as_mut().ok());
                let report = report.ok_or_else(|| malformed("an item belongs to no check that was done"))?;
                list(report).push(M::try_from(item).map_err(|cause| malformed(cause.into().0))?);
            }
            Ok(())
        }
        let mut suite = match self.checks {
            Some(checks) => {
                let checks = checks.into_iter().map(Check::try_from).collect::<Result<_, _>>();
                Suite { checks: checks.map_err(|cause| malformed(cause.0))? }
            }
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

/// Why a part of the JSON makes no sense.
struct Malformed(String);

impl From<std::convert::Infallible> for Malformed {
    fn from(never: std::convert::Infallible) -> Self {
        match never {}
    }
}

/// The one of `choices` that has this name.
fn named<T: Copy>(choices: &[T], name_of: fn(T) -> &'static str, name: &str) -> Result<T, Malformed> {
    choices.iter().copied().find(|choice| name_of(*choice) == name).ok_or_else(|| {
        let names: Vec<_> = choices.iter().map(|choice| name_of(*choice)).collect();
        Malformed(format!("{name:?} is none of {}", names.join(", ")))
    })
}

fn each_from<'a, M, T: From<&'a M>>(items: &'a [M]) -> Vec<T> {
    items.iter().map(T::from).collect()
}

fn each_into<T, M: From<T>>(items: Vec<T>) -> Vec<M> {
    items.into_iter().map(M::from).collect()
}

fn each_checked<T, M: TryFrom<T, Error = Malformed>>(items: Vec<T>) -> Result<Vec<M>, Malformed> {
    items.into_iter().map(M::try_from).collect()
}
