use std::num::NonZeroUsize;

use chartproof::Renderer;
use chartproof::internal::Connections;

use super::{Run, SUCCESS};
use crate::args::{Global, project};
use crate::failure::Result;
use crate::serve::{self, Methods};

/// Answer requests that come as JSON lines on standard input
#[derive(Debug, clap::Args)]
#[command(
    after_help = "Example:\n  echo '{\"id\":1,\"method\":\"render\",\"params\":{\"name\":\"shop\",\"chart\":\"./chart\"}}' \
    | chartproof serve"
)]
pub struct Serve {
    /// How many requests to work on at once [default: one for each core, and 8 at least]
    #[arg(long, short, value_name = "N")]
    jobs: Option<NonZeroUsize>,

    /// The longest request
    #[arg(long, value_name = "BYTES", default_value_t = 16 << 20)]
    max_request_bytes: usize,
}

impl Run for Serve {
    fn run(self, global: &Global) -> Result<u8> {
        // More workers than cores, so that a few slow charts or servers hold up nobody else.
        let cores = std::thread::available_parallelism().map_or(1, NonZeroUsize::get);
        let workers = self.jobs.map_or(cores.max(8), NonZeroUsize::get);
        let renderer = Renderer::new();
        let methods = Methods {
            runner: project::lasting_runner(
                renderer.clone(),
                global.fetch.settings().build(),
                global.kube.settings(),
                global,
            ),
            renderer,
            connections: Connections::new(global.kube.settings()),
            limits: global.limits(),
        };
        serve::run(methods, workers, self.max_request_bytes).map(|()| SUCCESS)
    }
}
