//! Reads a file of suites.

use chartproof_gocompat::semver::Version;
use chartproof_gocompat::yaml::v3;

use super::VERSION;
use super::assertion::Assertion;
use super::document::{self, Field, Part};
use super::selection::Choice;
use super::setup::Setup;
use super::strict;
use crate::base::input::refusal;
use crate::{Error, ErrorKind, Limits, Location, Result};

pub(super) struct Suite {
    pub name: String,
    pub setup: Setup,
    /// Names or globs of the templates to render. With none, all are.
    pub templates: Vec<String>,
    pub templates_at: Location,
    pub excluded: Vec<String>,
    pub includes_crds: bool,
    pub snapshot_id: String,
    pub tests: Vec<Test>,
}

pub(super) struct Test {
    pub name: String,
    pub line: usize,
    /// Why it is skipped, if it is.
    pub skip: Option<String>,
    pub setup: Setup,
    pub assertions: Vec<Assertion>,
}

pub(super) fn read_file(file: &str, bytes: &[u8], is_strict: bool, limits: &Limits) -> Result<Vec<Suite>> {
    let whole = document::saved_text(file, bytes)?;
    let mut suites = Vec::new();
    for Part { text, lines_before, .. } in document::split(&whole) {
        let root = match v3::read(text, lines_before, &limits.yaml()) {
            // Patterns such as "\s" are common, so helm-unittest tries again with all backslashes doubled.
            Err(fault) if fault.cause.contains("unknown escape") => {
                v3::read(&with_even_backslashes(text), lines_before, &limits.yaml())
            }
            root => root,
        };
        let root = root.map_err(|fault| refusal(ErrorKind::Input, file, whole.as_bytes(), fault))?;
        if root.is_null() {
            continue;
        }
        let root = Field { file, key: "suite", node: &root };
        if is_strict {
            strict::check(root)?;
        }
        suites.push(Suite::read(root)?);
    }
    Ok(suites)
}

fn with_even_backslashes(text: &str) -> String {
    text.split("\\\\").map(|part| part.replace('\\', "\\\\")).collect::<Vec<_>>().join("\\\\")
}

impl Suite {
    fn read(map: Field<'_>) -> Result<Suite> {
        let map = map.map()?;
        let setup = Setup::of_suite(map)?;
        let skip = skip_reason(map.get("skip").map()?)?;
        let tests =
            map.get("tests").items()?.into_iter().map(|test| Test::read(test, &setup, skip.as_deref()));
        let tests = tests.collect::<Result<Vec<_>>>()?;
        if tests.is_empty() {
            return Err(map.error("the suite has no `tests`"));
        }
        let snapshot_id = map.get("snapshotId").text()?;
        if snapshot_id.contains(std::path::is_separator) {
            return Err(map.get("snapshotId").expected("a name without a slash"));
        }
        Ok(Suite {
            name: map.get("suite").text()?,
            templates: map.get("templates").texts()?,
            templates_at: map.get("templates").location(),
            excluded: map.get("excludeTemplates").texts()?,
            includes_crds: map.get("includeCrds").flag()?,
            snapshot_id,
            setup,
            tests,
        })
    }

    /// The error for a printed suite that has no name. Its file has no lines that a reader could look up.
    pub fn check_named(&self, file: &str) -> Result<()> {
        if self.name.is_empty() {
            return Err(Error::input("a suite that a template prints needs a name in `suite`")
                .at(Location::file(file)));
        }
        Ok(())
    }
}

fn skip_reason(skip: Field<'_>) -> Result<Option<String>> {
    let minimum = skip.get("minimumVersion");
    let reason = skip.get("reason").text()?;
    let wanted = minimum.text()?;
    if !wanted.is_empty() {
        let numbers = |text| Version::parse(text).ok().map(|it| (it.major, it.minor, it.patch));
        if Some(numbers(&wanted).ok_or_else(|| minimum.expected("a version such as 1.0.0"))?)
            > numbers(VERSION)
        {
            return Ok(Some(format!(
                "it needs helm-unittest {wanted}, and this runs the suites of {VERSION}"
            )));
        }
    }
    Ok(Some(reason).filter(|reason| !reason.is_empty()))
}

impl Test {
    fn read(map: Field<'_>, suite: &Setup, suite_skip: Option<&str>) -> Result<Test> {
        let map = map.map()?;
        let choice = Choice::of_test(map)?;
        let assertions = map.get("asserts").items()?.into_iter().map(|it| Assertion::read(it, &choice));
        let assertions = assertions.collect::<Result<Vec<_>>>()?;
        if assertions.is_empty() {
            return Err(map.error("the test has no `asserts`"));
        }
        let reason = map.get("skip").map()?.get("reason").text()?;
        Ok(Test {
            name: map.get("it").text()?,
            line: map.node.line,
            skip: suite_skip.map(str::to_owned).or(Some(reason).filter(|reason| !reason.is_empty())),
            setup: Setup::of_test(map, suite)?,
            assertions,
        })
    }
}
