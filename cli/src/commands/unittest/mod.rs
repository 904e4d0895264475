//! `unittest`: helm-unittest's flags, and the reports on a run.

pub mod coverage;
mod coverage_files;
mod share;
mod text;
mod xml;

use std::num::NonZeroUsize;
use std::path::PathBuf;
use std::time::Instant;

use chartproof::Renderer;
use chartproof::internal::unittest::{Options, SuiteOutcome};
use chartproof::internal::{RendererMethods, write_file};
use clap::{ArgAction, ColorChoice, ValueEnum};

use self::coverage::CoverageArgs;
use super::Run;
use crate::args::{Global, booleans, post_renderer};
use crate::failure::{Failure, Result};
use crate::output;

/// Run a chart's helm-unittest suites
#[derive(Debug, clap::Args)]
#[command(after_help = "Examples:\n  chartproof unittest ./shop\n  \
    chartproof unittest -f 'tests/**/*_test.yaml' -t JUnit -o results.xml charts/*\n  \
    chartproof unittest --coverage=coverage.html ./shop\n\n\
    Charts render as with the Helm 3 in helm-unittest, unless --helm names another.")]
pub struct Unittest {
    /// The folders or archives of charts
    #[arg(required = true, value_name = "CHART")]
    charts: Vec<PathBuf>,

    /// A glob of suite files, from each chart's folder; repeat it for more [default: tests/*_test.yaml]
    #[arg(long, short, value_name = "GLOB")]
    file: Vec<String>,

    /// A values file for every test, or a glob of them; repeat it for more
    #[arg(long, short, value_name = "GLOB")]
    values: Vec<String>,

    /// Replace the snapshots that differ, and remove those that no test takes
    #[arg(long, short)]
    update_snapshot: bool,

    /// Stop at the first test that fails
    #[arg(long, short = 'q')]
    failfast: bool,

    /// Refuse unknown keys in suites
    #[arg(long)]
    strict: bool,

    /// Also run the suites of the subcharts in charts/
    #[arg(long, short = 's', value_name = "BOOL", action = ArgAction::Set, value_parser = parse_switch)]
    #[arg(num_args = 0..=1, require_equals = true, default_value = "true", default_missing_value = "true")]
    with_subchart: bool,

    /// A chart within each chart, whose templates print more suites
    #[arg(long, value_name = "FOLDER")]
    chart_tests_path: Option<PathBuf>,

    /// Render without checking values.schema.json
    #[arg(long)]
    skip_schema_validation: bool,

    /// Show secret values in failures instead of masking them
    #[arg(long)]
    show_secrets: bool,

    /// Also write the results to this file
    #[arg(long, short, value_name = "FILE")]
    output_file: Option<PathBuf>,

    /// The format of that file
    #[arg(long, short = 't', value_name = "FORMAT", ignore_case = true, default_value = "XUnit")]
    output_type: xml::Format,

    /// Write what the templates print to .debug/
    #[arg(long = "debugPlugin", short)]
    debug_plugin: bool,

    /// How many tests to run at once [default: one for each processor]
    #[arg(long, short, value_name = "N")]
    jobs: Option<NonZeroUsize>,

    // In helm-unittest it is a switch. Under the id of the global option, this takes that one's place.
    /// Use colour even in a pipe; --color=false turns it off
    #[arg(long, alias = "colour", value_name = "WHEN", value_parser = parse_color, hide_default_value = true)]
    #[arg(num_args = 0..=1, require_equals = true, default_value = "auto", default_missing_value = "always")]
    color: ColorChoice,

    #[command(flatten)]
    coverage: CoverageArgs,
}

fn parse_switch(text: &str) -> std::result::Result<bool, &'static str> {
    booleans::parse(text).ok_or("it is true or false")
}

fn parse_color(text: &str) -> std::result::Result<ColorChoice, String> {
    match booleans::parse(text) {
        Some(true) => Ok(ColorChoice::Always),
        Some(false) => Ok(ColorChoice::Never),
        None => {
            ColorChoice::from_str(text, true).map_err(|_| "it is true, false, auto, always or never".into())
        }
    }
}

impl Run for Unittest {
    fn run(self, global: &Global) -> Result<u8> {
        let began = Instant::now();
        let options = Options {
            files: self.file,
            values: self.values,
            suite_chart: self.chart_tests_path,
            skips_subcharts: !self.with_subchart,
            is_strict: self.strict,
            fails_fast: self.failfast,
            updates_snapshots: self.update_snapshot,
            skips_schema: self.skip_schema_validation,
            measures_coverage: self.coverage.is_wanted(),
            debug_folder: self.debug_plugin.then(|| ".debug".into()),
            helm: global.helm,
            jobs: self.jobs,
            shows_secrets: self.show_secrets,
            limits: global.limits(),
            fetcher: Some(global.fetch.fetcher()),
            run_program: Some(Box::new(post_renderer::run_as_helm_3)),
        };
        let outcome = Renderer::new().unittest(&self.charts, &options)?;
        outcome.warnings.iter().for_each(|warning| output::warn(warning));
        if let Some(path) = &self.output_file {
            write_file(path, self.output_type.document(&outcome).as_bytes())?;
        }
        print(&text::report(&outcome, began.elapsed()))?;
        let has_failed = outcome.suites().any(SuiteOutcome::has_failed);
        Ok(self.coverage.finish(&outcome.coverage, print)?.max(has_failed.into()))
    }
}

/// Prints text that may have colours. The verdict stands although `head` has seen enough of it.
fn print(text: &str) -> Result<()> {
    let wants_colour = anstream::AutoStream::choice(&std::io::stdout()) != anstream::ColorChoice::Never;
    match output::print(if wants_colour {
        text.into()
    } else {
        anstream::adapter::strip_str(text).to_string()
    }) {
        Err(Failure::ClosedPipe) => Ok(()),
        other => other,
    }
}
