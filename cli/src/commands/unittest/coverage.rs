//! `--coverage`: the flags, the table in the terminal, and the threshold.

use std::path::{Path, PathBuf};

use chartproof::internal::unittest::{Coverage, CoveredFile};
use chartproof::internal::write_file;
use chartproof::report::printable;

use super::coverage_files::{cobertura, html, lcov};
use super::share::{Share, totals};
use super::text::{GREEN, RED};
use crate::failure::{Failure, Result};
use crate::report::{FOUND, SUCCESS};

/// The most ranges of lines that a row of the table lists.
const MOST_RANGES: usize = 6;

type Format = fn(&Coverage) -> Result<String>;

const FORMATS: [(&str, Format); 4] = [("info", lcov), ("lcov", lcov), ("xml", cobertura), ("html", html)];

#[derive(Debug, clap::Args)]
#[command(next_help_heading = "Coverage")]
pub struct CoverageArgs {
    /// Show which template lines and branches ran; also write FILE: .info (LCOV), .xml (Cobertura) or .html
    #[arg(long, value_name = "FILE", num_args = 0..=1, require_equals = true, value_parser = parse_file)]
    #[arg(action = clap::ArgAction::Append)]
    coverage: Option<Vec<PathBuf>>,

    /// Fail if less than this share of the lines ran
    #[arg(long, value_name = "PERCENT", value_parser = parse_percent)]
    min_coverage: Option<f64>,

    /// Fail if less than this share of the branches was taken
    #[arg(long, value_name = "PERCENT", value_parser = parse_percent)]
    min_branch_coverage: Option<f64>,
}

fn format_of(path: &Path) -> Option<Format> {
    let extension = path.extension()?;
    FORMATS.iter().find(|(known, _)| extension.eq_ignore_ascii_case(known)).map(|(_, format)| *format)
}

fn parse_file(text: &str) -> std::result::Result<PathBuf, &'static str> {
    format_of(Path::new(text)).map(|_| text.into()).ok_or("its name must end in .info, .lcov, .xml or .html")
}

fn parse_percent(text: &str) -> std::result::Result<f64, &'static str> {
    let percent = text.trim_end_matches('%').parse().ok();
    percent.filter(|percent| (0.0..=100.0).contains(percent)).ok_or("it is a number from 0 to 100")
}

impl CoverageArgs {
    /// Whether renders have to count.
    pub fn is_wanted(&self) -> bool {
        self.coverage.is_some() || self.min_coverage.is_some() || self.min_branch_coverage.is_some()
    }

    /// Hands the table to `print`, writes the files, and gives the exit code. It does nothing unless it is wanted.
    pub fn finish(&self, coverage: &Coverage, print: fn(&str) -> Result<()>) -> Result<u8> {
        if !self.is_wanted() {
            return Ok(SUCCESS);
        }
        print(&table(coverage))?;
        for (path, format) in self.coverage.iter().flatten().filter_map(|path| Some((path, format_of(path)?)))
        {
            write_file(path, format(coverage)?.as_bytes())?;
        }
        let [lines, branches] = totals(coverage);
        let mut code = SUCCESS;
        for (what, share, least) in
            [("line", lines, self.min_coverage), ("branch", branches, self.min_branch_coverage)]
        {
            let message = match least {
                Some(_) if lines.all == 0 => format!("there is no template to measure {what} coverage on"),
                Some(least) if (share.ran as f64) * 100.0 < least * share.all as f64 => {
                    format!("{what} coverage is {}, and must be at least {least}%", share.percent())
                }
                _ => continue,
            };
            Failure::new(message).print();
            code = FOUND;
        }
        Ok(code)
    }
}

fn table(coverage: &Coverage) -> String {
    let files = coverage.files().map(|(path, file)| {
        (printable(&path.to_string_lossy()).into_owned(), Share::of_file(file), unreached(file))
    });
    let rows: Vec<_> = files.chain([("Total".into(), totals(coverage), String::new())]).collect();
    let width = rows.iter().map(|(name, ..)| name.chars().count()).max().unwrap_or(0).max("Template".len());
    let mut text =
        format!("\n{:width$}  {:>16}  {:>16}  Lines that never ran\n", "Template", "Lines", "Branches");
    for (name, shares, unreached) in rows {
        let [lines, branches] = shares.map(|share| {
            let style = if share.ran == share.all { GREEN } else { RED };
            format!("{:>9} {style}{:>6}{style:#}", format!("{}/{}", share.ran, share.all), share.percent())
        });
        text += format!("{name:width$}  {lines}  {branches}  {unreached}").trim_end();
        text.push('\n');
    }
    text
}

/// Such as `3-7, 12`. A range runs on over lines that hold nothing to run.
fn unreached(file: &CoveredFile) -> String {
    let lines: Vec<_> = file.lines.iter().collect();
    let runs = lines.chunk_by(|left, right| (*left.1 == 0) == (*right.1 == 0)).filter(|run| *run[0].1 == 0);
    let mut ranges: Vec<_> = runs
        .map(|run| match run {
            [(first, _), .., (last, _)] => format!("{first}-{last}"),
            _ => run[0].0.to_string(),
        })
        .collect();
    if ranges.len() > MOST_RANGES {
        ranges.splice(MOST_RANGES.., ["…".to_owned()]);
    }
    ranges.join(", ")
}
