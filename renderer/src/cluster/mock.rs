//! The embedded clusters: one for each minor version of Kubernetes, from the table in `mocks.txt`.

use std::collections::BTreeSet;
use std::sync::LazyLock;

use chartproof_template::KubeVersion;

use super::discovery::{Apis, Discovery, Serving};
use super::{Answer, Backend, ObjectQuery};
use crate::base::names::group_of;
use crate::{Error, Limits, Result};

/// Written by `scripts/record-mocks`, whose header describes it.
const TABLE: &str = include_str!("mocks.txt");

pub(super) struct Mock {
    name: String,
    version: KubeVersion,
    minor: Minor,
}

/// A line such as `mock 34 recorded v1.34.3`.
#[derive(Clone, Copy)]
struct Minor {
    number: u32,
    is_derived: bool,
    source: &'static str,
}

fn minors() -> impl Iterator<Item = Minor> {
    let lines = TABLE.lines().skip_while(|line| !line.starts_with("mock "));
    lines.map_while(|line| {
        let mut words = line.strip_prefix("mock ")?.split_ascii_whitespace();
        let number = words.next()?.parse().ok()?;
        Some(Minor { number, is_derived: words.next()? == "derived", source: words.next()? })
    })
}

/// Each line such as `apps/v1 Deployment namespaced 17-36`, as its four words.
fn rows() -> impl Iterator<Item = [&'static str; 4]> {
    TABLE.lines().filter(|line| !line.starts_with('#') && !line.starts_with("mock ")).filter_map(|line| {
        let mut words = line.split_ascii_whitespace();
        Some([words.next()?, words.next()?, words.next()?, words.next()?])
    })
}

fn covers(spans: &str, minor: u32) -> bool {
    spans.split(',').any(|span| {
        let (first, last) = span.split_once('-').unwrap_or((span, span));
        matches!((first.parse(), last.parse()), (Ok(first), Ok(last)) if (first..=last).contains(&minor))
    })
}

pub(super) fn has_group(group: &str) -> bool {
    static GROUPS: LazyLock<BTreeSet<&str>> =
        LazyLock::new(|| rows().map(|[api_version, ..]| group_of(api_version)).collect());
    GROUPS.contains(group)
}

/// Whether `--cluster` means a mock by this name. `1.30.json` and `1.30/prod` are files.
pub(super) fn looks_like_version(name: &str) -> bool {
    let is_file =
        name.contains(['/', '\\']) || [".json", ".yaml", ".yml"].iter().any(|end| name.ends_with(end));
    let (numbers, _) = split_suffix(name);
    !is_file && numbers.contains('.') && numbers.bytes().all(|byte| byte.is_ascii_digit() || byte == b'.')
}

fn split_suffix(version: &str) -> (&str, &str) {
    let version = version.strip_prefix('v').unwrap_or(version);
    version.split_at(version.find(['-', '+']).unwrap_or(version.len()))
}

impl Mock {
    pub fn of(name: &str) -> Result<Self> {
        let (version, plus) = name.strip_suffix('+').map_or((name, ""), |version| (version, "+"));
        let (numbers, suffix) = split_suffix(version);
        let numbers: Option<Vec<u32>> = numbers.split('.').map(|number| number.parse().ok()).collect();
        let is_plain = |byte: u8| byte.is_ascii_alphanumeric() || b".+-".contains(&byte);
        let (major, minor, patch) =
            match numbers.as_deref().filter(|_| suffix.len() != 1 && suffix.bytes().all(is_plain)) {
                Some(&[major, minor]) => (major, minor, 0),
                Some(&[major, minor, patch]) => (major, minor, patch),
                _ => {
                    return Err(Error::input(format!("{name:?} is not a Kubernetes version"))
                        .with_hint("write it as 1.34, or in full as v1.30.4-eks-a737599"));
                }
            };
        let Some(known) = minors().find(|known| major == 1 && known.number == minor) else {
            let (oldest, newest) = (minors().next().map_or(0, |it| it.number), Mock::newest().minor.number);
            return Err(Error::input(format!(
                "there is no mock of Kubernetes {major}.{minor}; the mocks run from 1.{oldest} to 1.{newest}"
            ))
            .with_hint("`chartproof cluster snapshot` records any cluster"));
        };
        Ok(Mock::new(name.to_owned(), known, patch, suffix, plus))
    }

    pub fn newest() -> Self {
        let minor = minors().last().expect("the embedded table lists its mocks");
        Mock::new(format!("1.{}", minor.number), minor, 0, "", "")
    }

    fn new(name: String, minor: Minor, patch: u32, suffix: &str, plus: &str) -> Self {
        let number = minor.number;
        let version = KubeVersion {
            version: format!("v1.{number}.{patch}{suffix}"),
            major: "1".into(),
            minor: format!("{number}{plus}"),
            printed: None,
        };
        Mock { name, version, minor }
    }
}

/// The names of the mocks, oldest first.
pub(super) fn names() -> Vec<String> {
    minors().map(|minor| format!("1.{}", minor.number)).collect()
}

impl Backend for Mock {
    fn label(&self) -> String {
        format!("mock {}", self.name)
    }

    fn discover(&self, _: &Limits) -> Result<Discovery> {
        let Minor { number, is_derived, source } = self.minor;
        let mut apis = Apis::new();
        for [api_version, kind, serving, _] in rows().filter(|row| covers(row[3], number)) {
            let serving = Serving::named(serving).expect("the embedded table has only known words");
            apis.entry(api_version.into()).or_default().insert(kind.into(), serving.into());
        }
        let mut discovery = Discovery::new(self.version.clone(), apis);
        discovery.is_derived = is_derived;
        if is_derived {
            discovery.notes.push(format!(
                "the mock of 1.{number} is derived from Kubernetes' published API ({source}), not recorded from a server"
            ));
        }
        Ok(discovery)
    }

    fn read(&self, queries: &[ObjectQuery], _: &Limits) -> Result<Vec<Answer>> {
        Ok(vec![Answer::NotFound; queries.len()])
    }

    fn is_mock(&self) -> bool {
        true
    }
}
