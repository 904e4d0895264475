//! Runs the tests of charts in parallel, with the results that running them in order would give.

use std::cell::RefCell;
use std::collections::BTreeMap;
use std::collections::btree_map::Entry;
use std::path::{Path, PathBuf};
use std::sync::PoisonError;
use std::sync::atomic::{AtomicUsize, Ordering};
use std::time::Instant;

use chartproof_gocompat::{Data, Map};
use chartproof_template::KubeVersion;
use rayon::prelude::*;

use super::discovery::{DEFAULT_GLOB, Discovery, Found};
use super::render::Request;
use super::snapshot::{Snapshots, Taken};
use super::subject::{self, KUBE_VERSION, Subject};
use super::suite::{Suite, Test};
use super::templates::{self, Patterns};
use super::{
    ChartOutcome, HELM, Options, Outcome, SuiteOutcome, TestOutcome, TestStatus, document, glob, judge,
};
use crate::base::input::read_file;
use crate::chart::values_file::overlay;
use crate::{Chart, Error, ErrorKind, Limits, Location, Renderer, Result};

/// Values are walked by recursion, as deep as the limit on nesting lets them be.
const STACK_BYTES: usize = 64 << 20;

impl Renderer {
    /// Runs the helm-unittest suites of `charts`. It fails only if the options make no sense or name nothing.
    pub(crate) fn unittest(&self, charts: &[PathBuf], options: &Options) -> Result<Outcome> {
        // Tests write over each other's files in the debug folder, so there their order matters.
        let jobs = if options.debug_folder.is_some() { 1 } else { options.jobs.map_or(0, usize::from) };
        let pool = rayon::ThreadPoolBuilder::new().num_threads(jobs).stack_size(STACK_BYTES).build();
        let pool =
            pool.map_err(|cause| Error::new(ErrorKind::Io, format!("cannot start a thread: {cause}")))?;
        pool.install(|| run(self, charts, options))
    }
}

fn run(renderer: &Renderer, charts: &[PathBuf], options: &Options) -> Result<Outcome> {
    let began = jiff::Timestamp::now().strftime("%Y-%m-%dT%H:%M:%S").to_string();
    let mut values = Vec::new();
    let mut merged = Map::new();
    for pattern in &options.values {
        let files = glob::files(Path::new(""), pattern)?;
        if files.is_empty() {
            return Err(Error::input(format!("no values file matches `{pattern}`")));
        }
        values
            .extend(files.iter().map(|file| read_values(file, &options.limits)).collect::<Result<Vec<_>>>()?);
    }
    values.iter().for_each(|file| overlay(&mut merged, file));

    let mut discovery = Discovery {
        renderer,
        options,
        values: &merged,
        unmatched: options.files.clone(),
        switched_off: Vec::new(),
    };
    let mut open = |path: &PathBuf| {
        let chart = Chart::open(path, &options.limits)?;
        let chart = options.fetcher.iter().fold(chart, |chart, fetcher| fetcher.with_schemas(chart));
        Ok((discovery.suites(&chart, path)?, Subject::new(chart, renderer, options)?))
    };
    let opened: Vec<Result<_>> = charts.iter().map(&mut open).collect();
    // A chart that cannot be read is the better explanation.
    if opened.iter().all(Result::is_ok) {
        let has_suites =
            !discovery.switched_off.is_empty() || opened.iter().flatten().any(|(found, _)| !found.is_empty());
        let default = (!has_suites).then(|| options.files.first().map_or(DEFAULT_GLOB, String::as_str));
        if let Some(pattern) = discovery.unmatched.first().map(String::as_str).or(default) {
            let error = Error::input(format!("no suite matches `{pattern}`"));
            return Err(
                error.with_hint("-f takes a glob from the chart's folder, such as 'tests/**/*_test.yaml'")
            );
        }
    }

    let kube_version = subject::kube_version(KUBE_VERSION.0, KUBE_VERSION.1);
    let mut run =
        Run { renderer, options, values, kube_version, outcome: Outcome { began, ..Outcome::default() } };
    let switched_off = discovery.switched_off.iter();
    run.outcome
        .warnings
        .extend(switched_off.map(|route| format!("{route} is not enabled, so its suites do not run")));
    for (path, opened) in charts.iter().zip(opened) {
        let (name, suites) = match opened {
            Ok((found, subject)) => (subject.chart.name().to_owned(), run.chart(found, &subject)),
            Err(error) => {
                (String::new(), vec![SuiteOutcome::broken(path.clone(), "reading the chart", error)])
            }
        };
        let has_failed = suites.iter().any(SuiteOutcome::has_failed);
        run.outcome.charts.push(ChartOutcome { name, path: path.clone(), suites });
        if has_failed && options.fails_fast {
            break;
        }
    }
    Ok(run.outcome)
}

/// helm-unittest reads values files as it reads suites, so that `yes` is a string in them.
fn read_values(path: &Path, limits: &Limits) -> Result<Map> {
    let file = path.to_string_lossy();
    let root = document::read_saved(&file, &read_file(path, limits)?, limits)?;
    match root.to_data() {
        Data::Map(map) => Ok(map),
        Data::Null => Ok(Map::new()),
        _ => Err(Error::input("values must be a map of keys").at(Location::position(
            file,
            root.line,
            root.column,
        ))),
    }
}

struct Run<'a> {
    renderer: &'a Renderer,
    options: &'a Options,
    /// The values files of the command line.
    values: Vec<Map>,
    /// helm-unittest keeps one version for a whole run, so a test that sets none has that of the last that did.
    kube_version: KubeVersion,
    outcome: Outcome,
}

/// One test, with all that it takes from those before it.
struct Task<'a> {
    found: &'a Found,
    suite: &'a Suite,
    test: &'a Test,
    snapshots: PathBuf,
    kube_version: KubeVersion,
}

impl Run<'_> {
    fn chart(&mut self, mut found: Vec<Found>, subject: &Subject<'_>) -> Vec<SuiteOutcome> {
        let options = self.options;
        let chart = &subject.chart;
        self.outcome.warnings.extend(chart.check_dependencies().err().map(|error| error.to_string()));
        let snapshots = self.check_suites(&mut found, chart);
        // Which snapshots are obsolete is not known while a suite that may take them is broken or left out.
        let mut unsure: Vec<PathBuf> =
            found.iter().filter(|it| it.suite.is_err()).map(|it| it.file.clone()).collect();
        if let Some(broken) = found.iter().position(|it| it.suite.is_err())
            && options.fails_fast
        {
            unsure.extend(found.drain(broken + 1..).map(|it| it.file));
        }
        let tasks = self.tasks(&found);
        let results = self.run_tasks(&tasks, &snapshots, subject);

        let mut outcomes = Vec::new();
        let mut taken = BTreeMap::<&Path, Vec<_>>::new();
        for (task, result) in tasks.iter().zip(results) {
            let (outcome, texts) = result.unzip();
            let has_passed = outcome.as_ref().is_some_and(|it| matches!(it.status, TestStatus::Passed));
            let tests = taken.entry(&task.snapshots).or_default();
            if tests.is_empty() && unsure.contains(&task.found.file) {
                tests.extend(snapshots[&task.snapshots].tests().map(|name| (name, Taken::default(), false)));
            }
            tests.push((&*task.test.name, texts.unwrap_or_default(), has_passed));
            outcomes.push(outcome);
        }
        let mut suites = gather(&found, outcomes);
        for (path, tests) in taken {
            match snapshots[path].store(tests, options.updates_snapshots) {
                Ok(counts) => self.outcome.snapshots += counts,
                Err(error) => suites.push(SuiteOutcome::broken(path.into(), "writing the snapshots", error)),
            }
        }
        if options.measures_coverage {
            let counts = subject.counts.lock().unwrap_or_else(PoisonError::into_inner);
            let helm = options.helm.unwrap_or(HELM);
            self.outcome.coverage.add(chart, &counts, helm, &options.limits, &self.renderer.cache);
        }
        suites
    }

    /// Reads the suites' snapshots, and puts an error in the place of each suite that cannot run.
    fn check_suites(&mut self, found: &mut [Found], chart: &Chart) -> BTreeMap<PathBuf, Snapshots> {
        let names = templates::all_names(chart);
        let mut snapshots = BTreeMap::new();
        for Found { file, route, suite: slot } in found {
            let Ok(suite) = slot else { continue };
            let assertions = suite.tests.iter().flat_map(|test| &test.assertions);
            self.outcome.warnings.extend(assertions.filter(|it| it.ignores_order()).map(|it| {
                let place = format!("{}:{}", file.display(), it.line);
                format!("{place}: as in helm-unittest, `not` with greaterOrEqual compares only types; use lessOrEqual")
            }));
            let path = Snapshots::path(file, &suite.snapshot_id);
            let mut verdict = names.as_ref().map_or(Ok(()), |names| self.check_globs(suite, route, names));
            if let Entry::Vacant(entry) = snapshots.entry(path) {
                let read = Snapshots::read(entry.key().clone(), &self.options.limits);
                verdict = verdict.and(read.map(|read| _ = entry.insert(read)));
            }
            if let Err(error) = verdict {
                *slot = Err(error);
            }
        }
        snapshots
    }

    /// With no template at all, every `notExists` would hold. A glob that is idle beside others does no harm.
    fn check_globs(&mut self, suite: &Suite, route: &str, names: &[String]) -> Result<()> {
        let is_idle = |name: &&String| {
            let pattern = Patterns::new(route, std::slice::from_ref(name));
            name.contains('*') && !names.iter().any(|name| pattern.fit(name))
        };
        let idle: Vec<_> = suite.templates.iter().filter(is_idle).collect();
        for pattern in idle.iter().filter(|_| suite.tests.iter().any(|test| test.skip.is_none())) {
            let error =
                Error::input(format!("no template matches `{pattern}`")).at(suite.templates_at.clone());
            if idle.len() == suite.templates.len() {
                return Err(error);
            }
            self.outcome.warnings.push(error.to_string());
        }
        Ok(())
    }

    fn tasks<'f>(&mut self, all: &'f [Found]) -> Vec<Task<'f>> {
        let mut tasks = Vec::new();
        for (found, suite) in all.iter().filter_map(|found| Some((found, found.suite.as_ref().ok()?))) {
            let snapshots = Snapshots::path(&found.file, &suite.snapshot_id);
            for test in &suite.tests {
                let KubeVersion { major, minor, .. } = &self.kube_version;
                let [major, minor] = [(&test.setup.major, major), (&test.setup.minor, minor)]
                    .map(|(own, last)| if own.is_empty() || test.skip.is_some() { last } else { own });
                self.kube_version = subject::kube_version(major, minor);
                tasks.push(Task {
                    found,
                    suite,
                    test,
                    snapshots: snapshots.clone(),
                    kube_version: self.kube_version.clone(),
                });
            }
        }
        tasks
    }

    /// A test that comes after a failure has no result, if the run fails fast.
    fn run_tasks(
        &self,
        tasks: &[Task<'_>],
        snapshots: &BTreeMap<PathBuf, Snapshots>,
        subject: &Subject<'_>,
    ) -> Vec<Option<(TestOutcome, Taken)>> {
        let options = self.options;
        let named = tasks.iter().flat_map(|task| task.values_files().map(|(path, _)| (path, ())));
        let named: BTreeMap<_, _> = named.collect();
        let files = named
            .into_par_iter()
            .map(|(path, ())| (path.clone(), read_values(&path, &options.limits)))
            .collect();

        let first_failure = AtomicUsize::new(usize::MAX);
        let run = |(number, task): (usize, &Task<'_>)| {
            if number > first_failure.load(Ordering::Relaxed) {
                return None;
            }
            let began = Instant::now();
            let Task { suite, test, kube_version, .. } = task;
            let taker = RefCell::new(snapshots[&task.snapshots].taker(&test.name, options.updates_snapshots));
            let status = match &test.skip {
                Some(reason) => TestStatus::Skipped(reason.clone()),
                None => task.values(&self.values, &files).map_or_else(TestStatus::Error, |values| {
                    let request = Request {
                        subject,
                        suite,
                        test,
                        route: &task.found.route,
                        kube_version,
                        values,
                        is_second_try: false,
                    };
                    judge::status(request, &taker, options.fails_fast)
                }),
            };
            if options.fails_fast && status.is_failure() {
                first_failure.fetch_min(number, Ordering::Relaxed);
            }
            let outcome = TestOutcome {
                name: test.name.clone(),
                line: Some(test.line),
                duration: began.elapsed(),
                status,
            };
            Some((outcome, taker.into_inner().taken))
        };
        let mut results: Vec<_> = tasks.par_iter().enumerate().map(run).collect();
        results
            .iter_mut()
            .skip(first_failure.into_inner().saturating_add(1))
            .for_each(|result| *result = None);
        results
    }
}

/// Sorts the outcomes of the tasks into their suites, up to the first that did not run.
fn gather(found: &[Found], outcomes: Vec<Option<TestOutcome>>) -> Vec<SuiteOutcome> {
    let mut outcomes = outcomes.into_iter();
    let mut suites = Vec::new();
    for Found { file, suite, .. } in found {
        suites.push(match suite {
            Ok(suite) => {
                let tests = outcomes.by_ref().take(suite.tests.len()).flatten().collect();
                SuiteOutcome { name: suite.name.clone(), file: file.clone(), tests }
            }
            Err(error) => SuiteOutcome::broken(file.clone(), "reading the suite", error.clone()),
        });
    }
    suites.into_iter().take_while(|suite| !suite.tests.is_empty()).collect()
}

impl Task<'_> {
    /// The suite's and then the test's, each with where it is named.
    fn values_files(&self) -> impl Iterator<Item = (PathBuf, &Location)> {
        let named = self.suite.setup.values.iter().chain(&self.test.setup.values);
        named.map(|(name, place)| (self.found.file.with_file_name("").join(name), place))
    }

    /// Later ones win: the suite's files, those that are `given`, the test's files, the suite's `set`, the test's.
    fn values(&self, given: &[Map], files: &BTreeMap<PathBuf, Result<Map>>) -> Result<Map> {
        let read = |(path, place): (PathBuf, &Location)| {
            files[&path].clone().map_err(|error| error.at(place.clone()))
        };
        let mut layers = self.values_files().map(read).collect::<Result<Vec<_>>>()?;
        let after_suite = self.suite.setup.values.len();
        layers.splice(after_suite..after_suite, given.iter().cloned());
        let mut values = Map::new();
        for layer in
            layers.into_iter().map(Ok).chain(self.suite.setup.set.iter().chain(&self.test.setup.set).cloned())
        {
            overlay(&mut values, &layer?);
        }
        // A subchart's suite gives that subchart's values, and its `global` is everyone's.
        let subcharts: Vec<_> = self.found.route.split("/charts/").skip(1).collect();
        Ok(subcharts.into_iter().rev().fold(values, |own, name| {
            let global = own.get("global").map(|global| ("global", global.clone()));
            global.into_iter().chain([(name, own.into())]).collect()
        }))
    }
}
