//! Where a chart comes from.

use chartproof::{Chart, ChartRef, Fetcher};

use super::Global;
use crate::failure::Result;

/// Settings of the cache and of Helm's files, which every command takes.
#[derive(Debug, clap::Args)]
pub struct FetchArgs {}

impl FetchArgs {
    pub fn fetcher(&self) -> Fetcher {
        Fetcher::from_env()
    }
}

/// Flags that say which chart a name means.
#[derive(Clone, Debug, clap::Args)]
#[command(next_help_heading = "Chart source")]
pub struct SourceArgs {}

impl SourceArgs {
    pub fn reference(&self, chart: &str) -> Result<ChartRef> {
        Ok(ChartRef::new(chart))
    }

    pub fn load(&self, reference: &ChartRef, fetcher: &Fetcher, global: &Global) -> Result<Chart> {
        Ok(fetcher.chart(reference, global.helm.unwrap_or_default(), &global.limits())?)
    }
}
