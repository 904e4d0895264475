//! The flags of `helm template`, which every command that takes a chart shares.

use chartproof::internal::ReleaseMethods;
use chartproof::{Chart, Fetcher, Helm, Release};

use super::cluster::ClusterArgs;
use super::post_renderer::PostRendererArgs;
use super::source::SourceArgs;
use super::values::ValuesArgs;
use super::{Global, booleans};
use crate::failure::{Failure, Result};

/// What `helm template` calls a release that was given no name, even with `--generate-name`.
const DEFAULT_NAME: &str = "release-name";

/// `[NAME] CHART`.
#[derive(Debug, clap::Args)]
pub struct Positionals {
    /// The release's name, or the chart if nothing follows
    #[arg(value_name = "NAME")]
    pub(super) first: Option<String>,

    /// A folder, a .tgz, REPO/NAME, a URL or oci://…
    #[arg(value_name = "CHART")]
    pub(super) second: Option<String>,
}

impl Positionals {
    /// The name, if one was given, and the chart. `None` means the project's releases.
    pub fn name_and_chart(&self) -> Option<(Option<&str>, &str)> {
        let first = self.first.as_deref()?;
        Some(self.second.as_deref().map_or((None, first), |chart| (Some(first), chart)))
    }
}

#[derive(Clone, Debug, Default, clap::Args)]
#[command(next_help_heading = "Rendering")]
pub struct ReleaseArgs {
    /// API versions to pass to the tool, such as networking.k8s.io/v1/Ingress
    #[arg(long, short, value_name = "API", value_delimiter = ',')]
    pub(super) api_versions: Vec<String>,

    /// The Kubernetes version to pass to the tool; it does not change --cluster
    #[arg(long, value_name = "VERSION")]
    pub(super) kube_version: Option<String>,

    /// Print the files of crds/ too
    #[arg(long)]
    pub(super) include_crds: bool,

    /// Leave crds/ out of the modes that install them
    #[arg(long)]
    pub(super) skip_crds: bool,

    /// Leave out test hooks
    #[arg(long)]
    pub(super) skip_tests: bool,

    /// Leave out all hooks
    #[arg(long)]
    pub(super) no_hooks: bool,

    /// Render an upgrade instead of an install
    #[arg(long)]
    pub(super) is_upgrade: bool,

    /// Do not check values against values.schema.json
    #[arg(long)]
    pub(super) skip_schema_validation: bool,

    /// Assume helm's --take-ownership: an existing object of another owner is no finding
    #[arg(long)]
    take_ownership: bool,

    /// Let getHostByName ask the resolver
    #[arg(long)]
    enable_dns: bool,

    /// Make the release's name from this template
    #[arg(long, value_name = "TEMPLATE")]
    pub(super) name_template: Option<String>,

    /// Take no NAME; as in helm template, the name is then release-name
    #[arg(long, short)]
    generate_name: bool,

    /// Ask the cluster, as helm template --validate does
    #[arg(long)]
    validate: bool,

    /// With =server, ask the cluster, as helm template --dry-run=server does
    #[arg(long, value_name = "client|server", num_args = 0..=1, require_equals = true, default_missing_value = "client")]
    dry_run: Option<String>,

    /// Also mask the values at this path in reports, such as db.users[*].pin
    #[arg(long, value_name = "PATH")]
    secret_value: Vec<String>,

    /// Do not mask the values at this path, whatever they are called
    #[arg(long, value_name = "PATH")]
    public_value: Vec<String>,

    #[command(flatten)]
    pub post_renderer: PostRendererArgs,

    #[command(flatten)]
    pub values: ValuesArgs,

    #[command(flatten)]
    pub cluster: ClusterArgs,

    #[command(flatten)]
    pub source: SourceArgs,

    #[command(flatten)]
    _ignored: Ignored,
}

/// Flags of `helm template` that cannot affect its output.
#[derive(Clone, Debug, Default, clap::Args)]
struct Ignored {
    #[arg(long = "atomic", hide = true, aliases = [
        "create-namespace", "disable-openapi-validation", "force", "force-conflicts", "force-replace", "hide-notes",
        "render-subchart-notes", "replace", "rollback-on-failure", "server-side", "wait-for-jobs",
    ])]
    _switch: bool,

    #[arg(long = "labels", short = 'l', hide = true, aliases = ["description", "timeout"], allow_hyphen_values = true)]
    _setting: Vec<String>,

    #[arg(long = "wait", hide = true, num_args = 0..=1, require_equals = true)]
    _wait: Vec<String>,
}

impl ReleaseArgs {
    /// Loads `chart` and makes the release. `default_cluster` is spelled as `--cluster` is.
    pub fn load(
        &self,
        (name, chart): (Option<&str>, &str),
        default_cluster: Option<&str>,
        global: &Global,
    ) -> Result<Release> {
        let fetcher = global.fetch.fetcher();
        let chart = self.source.load(&self.source.reference(chart)?, &fetcher, global)?;
        self.release(name, chart, default_cluster, &fetcher, global)
    }

    /// The release of a chart that is loaded already.
    pub fn release(
        &self,
        name: Option<&str>,
        chart: Chart,
        default_cluster: Option<&str>,
        fetcher: &Fetcher,
        global: &Global,
    ) -> Result<Release> {
        let (limits, helm) = (global.limits(), global.helm.unwrap_or_default());
        let on_server = self.is_dry_run_on_server(helm)?;
        let mut release = Release::new(self.name(name, helm)?, chart)
            .values(self.values.values(fetcher, &limits)?)
            .api_versions(self.api_versions.iter().filter(|api| !api.is_empty()))
            .include_crds(self.include_crds)
            .skip_crds(self.skip_crds)
            .skip_tests(self.skip_tests)
            .no_hooks(self.no_hooks)
            .is_upgrade(self.is_upgrade)
            .skip_schema_validation(self.skip_schema_validation)
            .enable_dns(self.enable_dns)
            .take_ownership(self.take_ownership)
            .validate(self.validate)
            .dry_run_on_server(on_server)
            .secret_values(&self.secret_value)
            .public_values(&self.public_value)
            .limits(limits);
        let default_cluster = if on_server || self.validate { Some("live") } else { default_cluster };
        if let Some(cluster) = self.cluster.cluster(default_cluster, global)? {
            release = release.cluster(cluster);
        }
        if let Some(program) = self.post_renderer.program(global)? {
            release = release.post_renderer(move |input| program.run(input));
        }
        if let Ok(zone) = std::env::var("TZ") {
            release = release.time_zone(zone);
        }
        if let Some(namespace) = global.release_namespace() {
            release = release.namespace(namespace);
        }
        if let Some(version) = &self.kube_version {
            release = release.kube_version(version);
        }
        Ok(if global.helm.is_some() { release.helm(helm) } else { release })
    }

    pub fn name(&self, given: Option<&str>, helm: Helm) -> Result<String> {
        match (given, self.name_template.as_deref().filter(|template| !template.is_empty())) {
            (Some(_), _) if self.generate_name => {
                Err(Failure::new("give a name or --generate-name, not both"))
            }
            (Some(_), Some(_)) => Err(Failure::new("give a name or --name-template, not both")),
            (None, Some(template)) => Ok(Release::name_from_template(template, helm)?),
            (given, None) => Ok(given.unwrap_or(DEFAULT_NAME).to_owned()),
        }
    }

    fn is_dry_run_on_server(&self, helm: Helm) -> Result<bool> {
        match self.dry_run.as_deref() {
            None | Some("client" | "") => Ok(false),
            Some("server") => Ok(true),
            // Helm 3 reads "no dry run" as leave to ask the cluster. Helm 4 refuses it.
            Some("none" | "false") if helm.major() == 3 => Ok(true),
            Some(value) if booleans::parse(value) == Some(true) => Ok(false),
            Some(value) => Err(Failure::new(format!("--dry-run is client or server, not {value:?}"))),
        }
    }
}
