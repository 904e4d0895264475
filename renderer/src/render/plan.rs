//! One render, fully decided: the merged values, and what templates are told.

use std::sync::{Arc, Mutex};

use bytes::Bytes;
use chartproof_admission::Apply;
use chartproof_gocompat::{Map, semver};
use chartproof_template::{
    self as template, Cache, Call, ChartScope, Earlier, Entropy, File, Job, Output, Trace, Tracing,
};

use super::World;
use super::settings::{CrdPolicy, ToolSettings};
use crate::base::dialect::Dialect;
use crate::base::gate::lock;
use crate::base::mode::{Behaviour, Crds, History};
use crate::chart::values_file::overlay;
use crate::cluster::{Discovery, Scope, Session};
use crate::manifest::{Outlined, Readings};
use crate::render::post_render::PostRenderer;
use crate::values::{self, Prepared, slips};
use crate::{Chart, Cluster, Document, Error, ErrorKind, Location, Manifest, Mode, Release, Result};

/// How many digits of an artifact's digest Flux puts into the chart's version.
const DIGEST_IN_VERSION: usize = 12;

type Outlines = Vec<(Bytes, Arc<Outlined>)>;

/// The part of a render that no mode changes, so that the sides of a comparison share it.
#[derive(Clone)]
pub(crate) struct Inputs {
    pub release: Release,
    pub dialect: &'static Dialect,
    /// The user's values, merged.
    pub given: Map,
    pub prepared: Arc<Prepared>,
    /// Answers `lookup` for the whole run, if the release has a cluster.
    pub session: Option<Arc<Session>>,
    /// The outline of each file of `crds/` that was read, since finding it takes a pass over megabytes.
    pub outlines: Arc<Mutex<Outlines>>,
}

impl Inputs {
    pub fn new(mut release: Release, dialect: &'static Dialect) -> Result<Self> {
        release.post_renderer = release.post_renderer.map(PostRenderer::afresh);
        release.limits.check_cancelled()?;
        release.check_name()?;
        let limits = &release.limits;
        let given = release.values.merge(dialect, limits)?;
        let validate = !release.switches.skip_schema_validation;
        let prepared = Arc::new(prepare(&release, &given, dialect, validate)?);
        let session = release.cluster.as_ref().map(|cluster| cluster.session(limits));
        Ok(Inputs { release, dialect, given, prepared, session, outlines: Arc::default() })
    }

    /// The cluster, which `mode` cannot do without.
    pub fn cluster(&self, mode: Mode) -> Result<&Arc<Session>> {
        self.session.as_ref().ok_or_else(|| {
            Error::input(format!("rendering as {mode} needs a cluster"))
                .with_hint("name one with --cluster: a version such as 1.34, a snapshot file, or live")
        })
    }

    pub fn is_on_mock(&self) -> bool {
        self.release.cluster.as_ref().is_some_and(Cluster::is_mock)
    }

    /// A warning for each slip in a values file that Helm takes in silence. `printed` is what the templates printed.
    pub fn slips(&self, printed: &[&[u8]]) -> Vec<String> {
        let (Release { chart, values, limits, .. }, dialect) = (&self.release, self.dialect);
        let numbers = values.exponent_numbers(dialect, limits);
        let reaching =
            if numbers.is_empty() { Vec::new() } else { slips::reaching(numbers, &printed.concat()) };
        let losses =
            slips::of_chart(chart, dialect, limits).into_iter().chain(values.losses(dialect, limits));
        losses.map(|loss| loss.warning()).chain(reaching).collect()
    }

    /// Whether a deploy in this mode sends `crds/` to the server, or prints them to be sent.
    pub(super) fn applies_crds(&self, behaviour: &Behaviour, is_upgrade: bool) -> bool {
        let (switches, flux) = (self.release.switches, &self.release.tool.flux);
        let policy = if is_upgrade { flux.upgrade_crds } else { flux.install_crds };
        match behaviour.crds {
            Crds::OnRequest => switches.include_crds,
            _ if switches.skip_crds => false,
            Crds::InstalledFirst => !is_upgrade,
            Crds::ByPolicy => policy != CrdPolicy::Skip,
            Crds::Included => true,
        }
    }

    /// The merged values as `mode` has them. A default that is passed as a value counts as the user's: a `null`
    /// stays, and an imported value loses to it.
    fn values_in(&self, mode: Mode, validate: bool) -> Result<Map> {
        let Inputs { release, dialect, given, prepared, .. } = self;
        if !mode.behaviour().passes_defaults || release.tool.kustomize_skips_defaults {
            return Ok(prepared.values.clone());
        }
        let root = release.chart.root();
        let mut passed = root.defaults.get(&root.place, dialect, &release.limits)?.clone();
        overlay(&mut passed, given);
        let Prepared { values, schemas, .. } = prepare(release, &passed, dialect, false)?;
        if values == prepared.values {
            return Ok(prepared.values.clone());
        }
        validate.then(|| schemas.validate(&values)).transpose()?;
        Ok(values)
    }

    /// What the cluster serves once the chart's `crds/` are applied.
    pub fn with_own_crds(&self, served: &Discovery) -> Result<Arc<Discovery>> {
        let outline = |file: &File| self.outline(&Document::crd_file(&file.name, file.bytes.clone()));
        let outlines = self.prepared.crds.iter().map(outline).collect::<Result<Vec<_>>>()?;
        Ok(Arc::new(served.with_crds(outlines.iter().flat_map(|it| &it.objects).map(|object| &object.data))))
    }

    pub fn outline(&self, file: &Document) -> Result<Arc<Outlined>> {
        let mut outlines = lock(&self.outlines);
        if let Some((_, outline)) = outlines.iter().find(|(bytes, _)| std::ptr::eq(&**bytes, &*file.bytes)) {
            return Ok(outline.clone());
        }
        let outline = Arc::new(file.outlined(&self.release.limits)?);
        outlines.push((file.bytes.clone(), outline.clone()));
        Ok(outline)
    }
}

fn prepare(release: &Release, given: &Map, dialect: &'static Dialect, validate: bool) -> Result<Prepared> {
    let mut prepared = values::prepare(&release.chart, given, dialect, validate, &release.limits)?;
    if let Some(digest) = &release.tool.flux.chart_digest {
        let start = digest.rsplit(':').next().and_then(|digits| digits.get(..DIGEST_IN_VERSION));
        let (Some(start), Ok(version)) = (start, semver::Version::parse(release.chart.version())) else {
            return Err(Error::input(format!("the digest {digest:?} cannot go into the chart's version")));
        };
        let version = semver::Version { metadata: start.into(), ..version };
        prepared.scope.metadata.insert("version", version.to_string());
    }
    Ok(prepared)
}

/// One render, fully decided.
#[derive(Clone)]
pub(crate) struct Plan {
    pub inputs: Arc<Inputs>,
    pub mode: Mode,
    /// The merged values: those of `inputs`, unless stand-ins were put in.
    pub values: Map,
    pub world: World,
    pub entropy: Entropy,
    /// What the user should know about the world: ignored inputs, broken API groups.
    pub notes: Vec<String>,
}

impl Plan {
    pub fn new(inputs: Arc<Inputs>, mode: Mode, entropy: Entropy) -> Result<Self> {
        let (world, notes) = World::of(&inputs, mode)?;
        let values = inputs.values_in(mode, !inputs.release.switches.skip_schema_validation)?;
        Ok(Plan { values, inputs, mode, world, entropy, notes })
    }

    pub fn run(&self, cache: &Cache) -> Result<Manifest> {
        Manifest::of(self, self.output(cache)?, &Readings::default())
    }

    /// What the templates print, and what they read up to any error.
    pub fn trace(&self, cache: &Cache, tracing: Tracing<'_>) -> (Result<Output>, Trace) {
        if let Err(error) = self.check_kube_version() {
            return (Err(error), Trace::default());
        }
        let (output, trace) = template::render_traced(&self.job(), tracing, cache);
        (output.map_err(Error::of_template), trace)
    }

    /// What the templates print, and their calls from the first that generates something on, or else `from_the_start`.
    pub fn logged(
        &self,
        cache: &Cache,
        from_the_start: bool,
        earlier: Option<&mut dyn Earlier>,
    ) -> Result<(Output, Vec<Call>)> {
        self.check_kube_version()?;
        template::render_logged(&self.job(), from_the_start, earlier, cache).map_err(Error::of_template)
    }

    /// What the templates print, before it is read as YAML.
    pub fn output(&self, cache: &Cache) -> Result<Output> {
        self.check_kube_version()?;
        template::render(&self.job(), cache).map_err(Error::of_template)
    }

    /// This plan with another chart, and perhaps other values, in the same world. Schemas are not checked: an
    /// experiment is no input of the user's.
    pub fn with_sources(&self, chart: Chart, values: Option<Map>) -> Result<Plan> {
        let Inputs { release, dialect, .. } = &*self.inputs;
        let given = values.unwrap_or_else(|| self.inputs.given.clone());
        let release = release.clone().chart(chart);
        let prepared = Arc::new(prepare(&release, &given, dialect, false)?);
        let inputs = Inputs { release, given, prepared, ..Inputs::clone(&self.inputs) };
        Ok(Plan { values: inputs.values_in(self.mode, false)?, inputs: Arc::new(inputs), ..self.clone() })
    }

    /// The text of a template, by its full path such as `shop/charts/db/templates/a.yaml`.
    pub fn template_source(&self, path: &str) -> Option<&str> {
        fn within<'a>(scope: &'a ChartScope, path: &str) -> Option<&'a [u8]> {
            let name = path.strip_prefix(&*scope.path).and_then(|rest| rest.strip_prefix('/'));
            let own = name.and_then(|name| scope.templates.iter().find(|file| &*file.name == name));
            own.map(|file| &*file.bytes)
                .or_else(|| scope.subcharts.iter().find_map(|subchart| within(subchart, path)))
        }
        std::str::from_utf8(within(&self.inputs.prepared.scope, path)?).ok()
    }

    /// How the tool sends this render's objects to the server.
    pub fn apply(&self) -> Apply {
        let helms = if self.inputs.dialect.applies_server_side { Apply::ServerSide } else { Apply::Lenient };
        let ToolSettings { flux, argocd, .. } = &self.inputs.release.tool;
        match self.mode {
            Mode::Flux if flux.applies_client_side => Apply::Lenient,
            Mode::ArgoCd => argocd.apply(),
            mode => mode.behaviour().apply.unwrap_or(helms),
        }
    }

    /// Whether the kind is known to have no namespaces.
    pub(super) fn is_cluster_wide(&self, api_version: &str, kind: &str) -> bool {
        let served = match &self.inputs.session {
            Some(session) => session.discovery(),
            None => Cluster::newest_mock().discovery(&self.inputs.release.limits),
        };
        served.is_ok_and(|served| served.scope(api_version, kind) == Some(Scope::Cluster))
    }

    /// Whether Helm itself installs this render and keeps a record of it. With no mode named, it is taken to.
    pub fn is_helm_release(&self) -> bool {
        self.mode.behaviour().history == History::Stored
            || self.inputs.release.mode.is_none() && self.mode == Mode::Template
    }

    /// Whether the tool refuses an object that exists and is not the release's.
    pub fn checks_ownership(&self) -> bool {
        let release = &self.inputs.release;
        let adopts = self.mode.behaviour().adopts && !release.tool.flux.refuses_foreign_objects;
        self.is_helm_release() && !adopts && !release.switches.take_ownership
    }

    /// Whether an upgrade creates the files of `crds/` that are new, and whether it updates those that exist.
    pub fn upgrades_crds(&self) -> (bool, bool) {
        let behaviour = self.mode.behaviour();
        let creates = match behaviour.crds {
            // Whoever applies what is printed is taken to apply them too.
            Crds::OnRequest => !self.is_helm_release() && !self.inputs.release.switches.skip_crds,
            _ => self.inputs.applies_crds(behaviour, true),
        };
        // Server-side, Flux creates a definition by a forced apply, which updates one that exists.
        let replaces = self.inputs.release.tool.flux.upgrade_crds == CrdPolicy::CreateReplace
            || self.apply() == Apply::ServerSide;
        (creates, creates && (behaviour.crds != Crds::ByPolicy || replaces))
    }

    pub(super) fn job(&self) -> Job<'_> {
        let Inputs { release, dialect, prepared, .. } = &*self.inputs;
        Job {
            chart: &prepared.scope,
            values: &self.values,
            release_name: &release.name,
            namespace: release.namespace_or_default(),
            facts: self.world.facts(),
            flavor: &dialect.flavor,
            entropy: self.entropy,
            enable_dns: release.switches.enable_dns,
            time_zone: release.time_zone.as_deref(),
            budget: release.limits.budget(),
        }
    }

    /// Whether the chart's `kubeVersion` admits the version that this plan shows.
    pub fn check_kube_version(&self) -> Result<()> {
        let Prepared { kube_version: Some(range), scope, .. } = &*self.inputs.prepared else { return Ok(()) };
        let shown = &self.world.kube_version;
        let version = semver::Version::parse(shown.printed.as_ref().unwrap_or(&shown.version));
        let prereleases = self.inputs.dialect.flavor.prereleases();
        if version.is_ok_and(|version| {
            semver::Range::parse(range).is_ok_and(|range| range.admits(&version, prereleases))
        }) {
            return Ok(());
        }
        let message = format!(
            "chart requires kubeVersion: {range} which is incompatible with Kubernetes {}",
            shown.version
        );
        Err(Error::new(ErrorKind::Chart, message).at(Location::file(format!("{}/Chart.yaml", scope.name))))
    }
}
