//! What to render: a chart, its values, and the way it is installed.

use std::sync::Arc;

use chartproof_gocompat::Text;

use crate::base::dialect::Dialect;
use crate::render::post_render::PostRenderer;
use crate::render::settings::ToolSettings;
use crate::{Chart, Cluster, Error, Helm, Limits, Mode, Result, Values};

/// Helm leaves ten of a Kubernetes name's 63 characters for charts to add.
const LONGEST_NAME: usize = 53;

/// A chart under a name, with everything that its render depends on. Cheap to clone.
#[derive(Clone, Debug)]
#[must_use]
pub struct Release {
    pub(crate) name: String,
    pub(crate) chart: Chart,
    pub(crate) namespace: Option<String>,
    pub(crate) values: Values,
    pub(crate) mode: Option<Mode>,
    pub(crate) helm: Option<Helm>,
    pub(crate) cluster: Option<Cluster>,
    pub(crate) api_versions: Vec<Text>,
    pub(crate) kube_version: Option<String>,
    pub(crate) time_zone: Option<String>,
    pub(crate) switches: Switches,
    pub(crate) tool: ToolSettings,
    pub(crate) post_renderer: Option<PostRenderer>,
    pub(crate) limits: Limits,
    pub(crate) secret_values: Vec<String>,
    pub(crate) public_values: Vec<String>,
    /// What went amiss while the release was put together.
    pub(crate) warnings: Vec<String>,
}

#[derive(Clone, Copy, Debug, Default, PartialEq, Eq, Hash)]
pub(crate) struct Switches {
    pub is_upgrade: bool,
    pub include_crds: bool,
    pub skip_crds: bool,
    pub no_hooks: bool,
    pub include_tests: bool,
    pub skip_tests: bool,
    pub skip_schema_validation: bool,
    pub enable_dns: bool,
    pub validate: bool,
    pub dry_run_on_server: bool,
    pub take_ownership: bool,
}

impl Release {
    /// `chart` under the release name `name`, with the chart's default values.
    pub fn new(name: impl Into<String>, chart: Chart) -> Self {
        Release {
            name: name.into(),
            chart,
            namespace: None,
            values: Values::default(),
            mode: None,
            helm: None,
            cluster: None,
            api_versions: Vec::new(),
            kube_version: None,
            time_zone: None,
            switches: Switches::default(),
            tool: ToolSettings::default(),
            post_renderer: None,
            limits: Limits::default(),
            secret_values: Vec::new(),
            public_values: Vec::new(),
            warnings: Vec::new(),
        }
    }

    /// The release name that `--name-template` makes of `template`.
    pub(crate) fn name_from_template(template: &str, helm: Helm) -> Result<String> {
        chartproof_template::render_text("--name-template", template, &helm.dialect().flavor)
            .map_err(Error::of_template)
    }

    /// The release's name.
    pub fn name(&self) -> &str {
        &self.name
    }

    /// Renders another chart with the same name, values and settings.
    pub fn chart(self, chart: Chart) -> Self {
        Release { chart, ..self }
    }

    /// The namespace. Without one, templates see `default`.
    pub fn namespace(self, namespace: impl Into<String>) -> Self {
        Release { namespace: Some(namespace.into()), ..self }
    }

    /// The values that go over the chart's own.
    pub fn values(self, values: Values) -> Self {
        Release { values, ..self }
    }

    /// The way of installing. Without one it is [`Mode::Template`], or [`Mode::Release`] given a cluster.
    pub fn mode(self, mode: Mode) -> Self {
        Release { mode: Some(mode), ..self }
    }

    /// The Helm to behave as. Without one it is the one that the mode's tool ships, or else Helm 4.
    pub fn helm(self, helm: Helm) -> Self {
        Release { helm: Some(helm), ..self }
    }

    /// The cluster, for the modes that ask one.
    pub fn cluster(self, cluster: Cluster) -> Self {
        Release { cluster: Some(cluster), ..self }
    }

    /// The mode's own input of API versions, such as `--api-versions`. It never changes the cluster.
    pub fn api_versions(self, apis: impl IntoIterator<Item = impl AsRef<str>>) -> Self {
        Release { api_versions: apis.into_iter().map(|api| api.as_ref().into()).collect(), ..self }
    }

    /// The mode's own input of a Kubernetes version, such as `--kube-version`. It never changes the cluster.
    pub fn kube_version(self, version: impl Into<String>) -> Self {
        Release { kube_version: Some(version.into()), ..self }
    }

    /// What each call on this release may spend, and what cancels it.
    pub fn limits(self, limits: Limits) -> Self {
        Release { limits, ..self }
    }

    /// Paths of values that reports and goldens treat as secret, beside those that they recognise. A path
    /// such as `db.users[*].pin` covers all below it, and `*` stands for any text.
    pub fn secret_values(self, paths: impl IntoIterator<Item = impl Into<String>>) -> Self {
        Release { secret_values: paths.into_iter().map(Into::into).collect(), ..self }
    }

    /// Paths of values that are no secrets, whatever they are called and wherever they are written.
    pub fn public_values(self, paths: impl IntoIterator<Item = impl Into<String>>) -> Self {
        Release { public_values: paths.into_iter().map(Into::into).collect(), ..self }
    }

    /// Renders an upgrade, as `--is-upgrade` does, in the modes that know of upgrades.
    pub fn is_upgrade(mut self, on: bool) -> Self {
        self.switches.is_upgrade = on;
        self
    }

    /// Prints `crds/` in the modes that leave them out, as `--include-crds` does.
    pub fn include_crds(mut self, on: bool) -> Self {
        self.switches.include_crds = on;
        self
    }

    /// Leaves `crds/` alone in the modes that install them, as `--skip-crds` does.
    pub fn skip_crds(mut self, on: bool) -> Self {
        self.switches.skip_crds = on;
        self
    }

    /// Helm's `--take-ownership`: an object that exists and is not the release's blocks nothing.
    pub fn take_ownership(mut self, on: bool) -> Self {
        self.switches.take_ownership = on;
        self
    }

    /// Leaves out every hook, as `--no-hooks` does.
    pub fn no_hooks(mut self, on: bool) -> Self {
        self.switches.no_hooks = on;
        self
    }

    /// Leaves out test hooks, as `--skip-tests` does.
    pub fn skip_tests(mut self, on: bool) -> Self {
        self.switches.skip_tests = on;
        self
    }

    /// Keeps test hooks in the modes that apply hooks as plain objects, as Pulumi's
    /// `includeTestHookResources` does.
    pub fn include_tests(mut self, on: bool) -> Self {
        self.switches.include_tests = on;
        self
    }

    /// Does not check values against `values.schema.json`.
    pub fn skip_schema_validation(mut self, on: bool) -> Self {
        self.switches.skip_schema_validation = on;
        self
    }

    /// Lets `getHostByName` ask the resolver.
    pub fn enable_dns(mut self, on: bool) -> Self {
        self.switches.enable_dns = on;
        self
    }

    /// The zone that `date`, `toDate` and `now` take for local, as `TZ` would name it: `Europe/Paris`.
    /// The default is the machine's. As in Helm, an unknown name means UTC.
    pub fn time_zone(mut self, name: impl Into<String>) -> Self {
        self.time_zone = Some(name.into());
        self
    }

    /// Makes [`Mode::Template`] use the cluster as `--validate` does in the chosen Helm.
    pub fn validate(mut self, on: bool) -> Self {
        self.switches.validate = on;
        self
    }

    /// Makes [`Mode::Template`] use the cluster as `--dry-run=server` does in the chosen Helm.
    pub fn dry_run_on_server(mut self, on: bool) -> Self {
        self.switches.dry_run_on_server = on;
        self
    }

    /// Passes every render through `filter`, on every side of a comparison, as `--post-renderer` does.
    ///
    /// As Helm 3, `filter` gets the manifest without its hooks, and what it returns is printed in its
    /// place. As Helm 4, it gets all that the templates print, hooks included, with an annotation that
    /// names each document's file; what it returns is split by that annotation and sorted.
    ///
    /// One call, such as a comparison, may run it from several threads, and reuses its answer to an
    /// input that comes again. Its error is the render's: make one with [`Error::new`] and
    /// [`ErrorKind::PostRenderer`](crate::ErrorKind).
    pub fn post_renderer(self, filter: impl Fn(&[u8]) -> Result<Vec<u8>> + Send + Sync + 'static) -> Self {
        Release { post_renderer: Some(PostRenderer::new(Arc::new(filter))), ..self }
    }

    /// A digest of all that a render depends on: the chart, the values, the settings, the cluster's version
    /// and APIs, and this crate's version. It renders nothing, and discovery is shared as in a render.
    ///
    /// While it stays the same, so does the render, but for generated values, the release's stored
    /// revision, and what [`lookup` reads](crate::Manifest::used_lookup). It cannot see into a
    /// [post-renderer](Self::post_renderer), and tells only whether there is one.
    pub fn fingerprint(&self) -> Result<String> {
        let mode = self.mode_or_default();
        let names = (
            env!("CARGO_PKG_VERSION"),
            &self.name,
            &self.namespace,
            mode,
            self.helm_for(&[mode]).flavor.helm_version(),
        );
        let settings = format!(
            "{names:?} {:?} {:?} {:?}",
            self.api_versions,
            (&self.kube_version, &self.time_zone),
            (self.switches, &self.tool, &self.post_renderer)
        );
        let served =
            self.cluster.as_ref().map(|cluster| cluster.current_discovery(&self.limits)).transpose()?;
        let digest = self.values.digest(&self.limits)?.bytes(self.chart.digest()).bytes(settings);
        Ok(served.iter().fold(digest, |digest, served| digest.bytes(served.digest())).hex())
    }

    pub(crate) fn namespace_or_default(&self) -> &str {
        self.namespace.as_deref().filter(|namespace| !namespace.is_empty()).unwrap_or("default")
    }

    /// Where `mode` keeps Helm's record of the release.
    pub(crate) fn storage_namespace(&self, mode: Mode) -> &str {
        let flux = &self.tool.flux;
        let named = flux.storage_namespace.as_deref().or(flux.namespace.as_deref());
        named.filter(|_| mode == Mode::Flux).unwrap_or(self.namespace_or_default())
    }

    pub(crate) fn mode_or_default(&self) -> Mode {
        let as_helm_template = self.switches.validate || self.switches.dry_run_on_server;
        self.mode.unwrap_or(if self.cluster.is_none() || as_helm_template {
            Mode::Template
        } else {
            Mode::Release
        })
    }

    /// The one Helm with which all of `modes` are rendered: the user's, or else that of the first tool that ships one.
    pub(crate) fn helm_for(&self, modes: &[Mode]) -> &'static Dialect {
        let shipped = || modes.iter().find_map(|mode| mode.behaviour().shipped_helm());
        self.helm.map(Helm::dialect).or_else(shipped).unwrap_or(Helm::default().dialect())
    }

    pub(crate) fn check_name(&self) -> Result<()> {
        let is_label = |label: &str| {
            let allowed = |byte: u8| byte.is_ascii_lowercase() || byte.is_ascii_digit() || byte == b'-';
            !label.is_empty()
                && label.bytes().all(allowed)
                && !label.starts_with('-')
                && !label.ends_with('-')
        };
        if self.name.len() <= LONGEST_NAME && self.name.split('.').all(is_label) {
            return Ok(());
        }
        Err(Error::input(format!("{:?} is not a valid release name", self.name)).with_hint(format!(
            "use at most {LONGEST_NAME} lower-case letters, digits, dots and inner hyphens"
        )))
    }
}
