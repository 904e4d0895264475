use std::fmt::Write;
use std::path::PathBuf;

use super::{Run, SUCCESS};
use crate::args::Global;
use crate::args::source::LocatorArgs;
use crate::failure::Result;
use crate::output::{self, plain};

/// Download a chart from a repository or a registry
#[derive(Debug, clap::Args)]
#[command(
    after_help = "Examples:\n  chartproof pull shop --repo https://charts.example.com --version 1.2.3\n  \
    chartproof pull oci://registry.example.com/charts/shop --untar"
)]
pub struct Pull {
    /// REPO/NAME, a URL, oci://…, or a name with --repo
    #[arg(value_name = "CHART", required = true)]
    charts: Vec<String>,

    /// The folder to write to
    #[arg(long, short, value_name = "DIR", default_value = ".")]
    destination: PathBuf,

    /// Write the chart's files instead of its archive
    #[arg(long)]
    untar: bool,

    /// With --untar, the folder that the chart's folder goes in, from the destination
    #[arg(long, value_name = "DIR", default_value = ".")]
    untardir: PathBuf,

    /// Download the provenance file too, without checking it
    #[arg(long)]
    prov: bool,

    #[command(flatten)]
    locator: LocatorArgs,
}

impl Run for Pull {
    fn run(self, global: &Global) -> Result<u8> {
        let (fetcher, limits) = (global.fetch.fetcher(), global.limits());
        for chart in &self.charts {
            let archive = fetcher.pull(&self.locator.reference(chart)?, self.prov, &limits)?;
            if self.untar {
                archive.unpack(self.destination.join(&self.untardir))?;
            } else {
                archive.save(&self.destination)?;
            }
            if let Some((reference, digest)) = archive.manifest() {
                output::print_error_text(&plain(&format!("Pulled: {reference}\nDigest: {digest}\n")));
            }
            if let Some(signer) = archive.signer() {
                let mut text = String::new();
                text.extend(signer.identities.iter().map(|identity| format!("Signed by: {identity}\n")));
                let _ = writeln!(text, "Using Key With Fingerprint: {}", signer.fingerprint);
                let _ = writeln!(text, "Chart Hash Verified: {}", archive.digest());
                output::print(&*plain(&text))?;
            }
        }
        Ok(SUCCESS)
    }
}
