use super::{Run, SUCCESS};
use crate::args::Global;
use crate::failure::Result;
use crate::output;

/// Print a shell's completion script
#[derive(Debug, clap::Args)]
#[command(after_help = "Example:\n  source <(chartproof completion bash)")]
pub struct Completion {
    shell: clap_complete::Shell,
}

impl Run for Completion {
    fn run(self, _: &Global) -> Result<u8> {
        let mut script = Vec::new();
        clap_complete::generate(self.shell, &mut super::describe(None), "chartproof", &mut script);
        output::print(script).map(|()| SUCCESS)
    }
}
