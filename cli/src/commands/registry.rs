use super::{Run, SUCCESS};
use crate::args::Global;
use crate::args::source::AccessArgs;
use crate::failure::Result;
use crate::output;

/// Keep the registry logins that we share with Helm
#[derive(Debug, clap::Args)]
#[command(after_help = "Example:\n  chartproof registry login registry.example.com -u me --password-stdin")]
pub struct Registry {
    #[command(subcommand)]
    action: Action,
}

#[derive(Debug, clap::Subcommand)]
enum Action {
    /// Try a login, and store it
    #[command(
        after_help = "Example:\n  chartproof registry login registry.example.com -u me --password-stdin",
        mut_arg("username", |flag| flag.short('u')),
        mut_arg("password", |flag| flag.short('p')),
        mut_arg("insecure_skip_tls_verify", |flag| flag.visible_alias("insecure"))
    )]
    Login {
        /// The registry's host, with its port if it has one
        host: String,

        #[command(flatten)]
        access: Box<AccessArgs>,
    },
    /// Forget a login
    #[command(after_help = "Example:\n  chartproof registry logout registry.example.com")]
    Logout {
        /// The registry's host, with its port if it has one
        host: String,
    },
}

impl Run for Registry {
    fn run(self, global: &Global) -> Result<u8> {
        let (fetcher, limits) = (global.fetch.fetcher(), global.limits());
        match self.action {
            Action::Login { host, access } => {
                fetcher.login(&host, &access.access_to_store(true)?, &limits)?;
                output::print_error_text("Login Succeeded\n");
            }
            Action::Logout { host } => {
                fetcher.logout(&host, &limits)?;
                output::print_error_text(&format!("Removed the login for {}\n", output::plain(&host)));
            }
        }
        Ok(SUCCESS)
    }
}
