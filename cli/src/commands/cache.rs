use super::{Run, SUCCESS};
use crate::args::Global;
use crate::failure::{Failure, Result};
use crate::output;

/// Find or empty the cache of charts, indexes and results
#[derive(Debug, clap::Args)]
#[command(after_help = "Example:\n  du -sh \"$(chartproof cache dir)\"")]
pub struct Cache {
    #[command(subcommand)]
    action: Action,
}

#[derive(Debug, clap::Subcommand)]
enum Action {
    /// Print the cache's folder, which CHARTPROOF_CACHE overrides
    #[command(after_help = "Example:\n  chartproof cache dir")]
    Dir,
    /// Delete everything that is cached
    #[command(after_help = "Example:\n  chartproof cache clean")]
    Clean,
}

impl Run for Cache {
    fn run(self, global: &Global) -> Result<u8> {
        let fetcher = global.fetch.fetcher();
        let folder = fetcher
            .cache_dir()
            .ok_or_else(|| Failure::new("there is no cache; set HOME or CHARTPROOF_CACHE"))?;
        match self.action {
            Action::Dir => output::print([folder.as_os_str().as_encoded_bytes(), b"\n"].concat())?,
            Action::Clean => fetcher.clean_cache()?,
        }
        Ok(SUCCESS)
    }
}
