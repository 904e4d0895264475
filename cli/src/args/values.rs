//! `-f` and the `--set` family.

use chartproof::internal::{FetcherMethods, ValuesMethods};
use chartproof::{Fetcher, Limits, Values};

use crate::failure::Result;
use crate::output;

#[derive(Clone, Debug, Default, clap::Args)]
#[command(next_help_heading = "Values")]
pub struct ValuesArgs {
    /// A YAML file, a URL, or - for standard input; the later wins
    #[arg(
        long = "values",
        short = 'f',
        value_name = "FILE",
        value_delimiter = ',',
        allow_hyphen_values = true
    )]
    pub files: Vec<String>,

    /// Set values: a.b=1,c={x,y}
    #[arg(long, value_name = "KEY=VALUE", allow_hyphen_values = true)]
    pub set: Vec<String>,

    /// Set values that stay strings
    #[arg(long, value_name = "KEY=VALUE", allow_hyphen_values = true)]
    pub set_string: Vec<String>,

    /// Set values written as JSON
    #[arg(long, value_name = "KEY=JSON", allow_hyphen_values = true)]
    pub set_json: Vec<String>,

    /// Set values to the contents of files
    #[arg(long, value_name = "KEY=FILE", allow_hyphen_values = true)]
    pub set_file: Vec<String>,

    /// Set one value, commas and backslashes included
    #[arg(long, value_name = "KEY=TEXT", allow_hyphen_values = true)]
    pub set_literal: Vec<String>,
}

impl ValuesArgs {
    /// The entries in Helm's order, which goes by the kind of flag and not by its place.
    pub fn values(&self, fetcher: &Fetcher, limits: &Limits) -> Result<Values> {
        let mut values = Values::new();
        for name in self.files.iter().filter(|name| !name.is_empty()) {
            values = match read_if_no_file(name, fetcher, limits)? {
                Some(text) => values.yaml(label(name), text),
                None => values.file(name),
            };
        }
        values = self.set_json.iter().fold(values, Values::set_json);
        values = self.set.iter().fold(values, Values::set);
        values = self.set_string.iter().fold(values, Values::set_string);
        values = self.set_file.iter().fold(values, Values::set_file);
        for name in values.set_file_names() {
            if let Some(contents) = read_if_no_file(&name, fetcher, limits)? {
                values = values.with_file_contents(name, contents);
            }
        }
        Ok(self.set_literal.iter().fold(values, Values::set_literal))
    }
}

fn read_if_no_file(name: &str, fetcher: &Fetcher, limits: &Limits) -> Result<Option<Vec<u8>>> {
    if name.trim() == "-" {
        super::source::check_stdin_is_free()?;
        return output::read_stdin(limits).map(Some);
    }
    Ok(Fetcher::is_url(name).then(|| fetcher.read_url(name, limits)).transpose()?)
}

/// A URL is named by its last segment, since a password or a token may stand elsewhere in it.
fn label(name: &str) -> &str {
    match name.split(['?', '#']).next().and_then(|url| url.rsplit(['/', '@']).next()) {
        Some(last) if Fetcher::is_url(name) => last,
        _ => "standard input",
    }
}
