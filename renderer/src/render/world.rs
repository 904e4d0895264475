//! What one way of installing tells templates about the cluster.

use std::cell::OnceCell;
use std::sync::Arc;

use chartproof_gocompat::{Data, Text};
use chartproof_template::{Fact, Facts, KubeVersion, Lookup, Query};
use foldhash::HashSet;

use super::{Inputs, kube_version};
use crate::base::dialect::KubeVersions;
use crate::base::mode::{Behaviour, Builtin, Crds, Discovered, History, Validate, VersionSource};
use crate::cluster::Discovery;
use crate::{Error, Mode, Result};

/// The facts of one render. An experiment changes one of them and renders again.
#[derive(Clone)]
pub(crate) struct World {
    pub api_versions: Vec<Text>,
    pub kube_version: KubeVersion,
    pub lookup: Option<Arc<dyn Lookup + Send>>,
    pub is_upgrade: bool,
    pub revision: u32,
}

impl World {
    /// What `mode` shows, and what its user should know about that.
    pub fn of(inputs: &Inputs, mode: Mode) -> Result<(World, Vec<String>)> {
        let behaviour = with_server_flags(inputs, mode)?;
        let (is_upgrade, revision) = history(inputs, &behaviour)?;
        let mut notes = ignored_inputs(inputs, &behaviour);
        let discovery = match behaviour.discovery {
            Discovered::Nothing => None,
            _ => Some(discovery(inputs, &behaviour, is_upgrade)?),
        };
        notes.extend(discovery.iter().flat_map(|discovery| discovery.notes.iter().cloned()));
        let lookup: Option<Arc<dyn Lookup + Send>> = match &discovery {
            _ if !behaviour.has_lookup => None,
            // The kinds of the chart's own `crds/` can be looked up, though the cluster has none of them yet.
            Some(discovery) => Some(Arc::new(inputs.cluster(mode)?.with_discovery(discovery.clone()))),
            None => Some(inputs.cluster(mode)?.clone()),
        };
        let world = World {
            api_versions: api_versions(inputs, &behaviour, discovery.as_deref()),
            kube_version: version(inputs, &behaviour, discovery.as_deref())?,
            lookup,
            is_upgrade,
            revision,
        };
        Ok((world, notes))
    }

    pub fn answers(&self) -> Answers<'_> {
        Answers { world: self, apis: OnceCell::new() }
    }

    pub fn look_up(&self, query: &Query) -> Result<Option<Data>, String> {
        self.lookup.as_ref().map_or(Ok(None), |lookup| lookup.lookup(query))
    }

    pub fn facts(&self) -> Facts<'_> {
        Facts {
            api_versions: &self.api_versions,
            kube_version: &self.kube_version,
            lookup: self.lookup.as_deref().map(|lookup| lookup as &dyn Lookup),
            is_upgrade: self.is_upgrade,
            revision: self.revision,
        }
    }
}

/// A world that many questions are put to.
pub(crate) struct Answers<'a> {
    world: &'a World,
    apis: OnceCell<HashSet<&'a str>>,
}

impl Answers<'_> {
    pub fn has(&self, api: &str) -> bool {
        self.apis.get_or_init(|| self.world.api_versions.iter().map(|api| &**api).collect()).contains(api)
    }

    pub fn agrees_with(&self, other: &Answers<'_>, fact: &Fact) -> bool {
        let (a, b) = (self.world, other.world);
        match fact {
            Fact::ApiHas(api) => self.has(api) == other.has(api),
            Fact::ApiList => a.api_versions == b.api_versions,
            Fact::KubeVersion => a.kube_version == b.kube_version,
            Fact::Lookup(query) => a.look_up(query) == b.look_up(query),
            Fact::Upgrade => (a.is_upgrade, a.revision) == (b.is_upgrade, b.revision),
        }
    }
}

/// The mode's row, as `--validate` and `--dry-run=server` alter it.
fn with_server_flags(inputs: &Inputs, mode: Mode) -> Result<Behaviour> {
    let mut behaviour = mode.behaviour().clone();
    if behaviour.validate == Validate::Nothing {
        return Ok(behaviour);
    }
    let switches = inputs.release.switches;
    let is_helm = behaviour.validate == Validate::AsHelm;
    let (mut discovers, mut looks_up) = (switches.validate, is_helm && switches.dry_run_on_server);
    if is_helm && inputs.dialect.has_one_server_mode {
        if discovers && looks_up {
            return Err(Error::input("Helm 4 takes --validate or --dry-run, not both"));
        }
        discovers |= looks_up;
        looks_up = discovers;
    }
    behaviour.has_lookup = looks_up;
    if discovers {
        behaviour = Behaviour {
            builtin: Builtin::None,
            discovery: Discovered::Everything,
            api_input: None,
            kube_version: VersionSource::Cluster,
            version_input: None,
            ..behaviour
        };
    }
    Ok(behaviour)
}

fn history(inputs: &Inputs, behaviour: &Behaviour) -> Result<(bool, u32)> {
    let release = &inputs.release;
    Ok(match behaviour.history {
        History::AlwaysInstall => (false, 1),
        History::Told => (release.switches.is_upgrade, 1),
        History::Stored => {
            let session = inputs.cluster(behaviour.mode)?;
            let stored = session.stored_revision(release.storage_namespace(behaviour.mode), &release.name)?;
            let last = stored.or(release.switches.is_upgrade.then_some(1));
            (last.is_some(), last.unwrap_or(0).saturating_add(1))
        }
    })
}

fn discovery(inputs: &Inputs, behaviour: &Behaviour, is_upgrade: bool) -> Result<Arc<Discovery>> {
    let served = inputs.cluster(behaviour.mode)?.discovery()?;
    let installs_crds = matches!(behaviour.crds, Crds::InstalledFirst | Crds::ByPolicy)
        && inputs.applies_crds(behaviour, is_upgrade);
    if installs_crds && !inputs.prepared.crds.is_empty() { inputs.with_own_crds(&served) } else { Ok(served) }
}

fn api_versions(inputs: &Inputs, behaviour: &Behaviour, discovery: Option<&Discovery>) -> Vec<Text> {
    let builtin = match behaviour.builtin {
        Builtin::None => "",
        Builtin::Helms => inputs.dialect.builtin_apis,
        Builtin::Own(apis) => apis,
    };
    let given = &inputs.release.api_versions;
    let added: &[Text] = match discovery {
        _ if behaviour.api_input.is_some() && !given.is_empty() => given,
        Some(discovery) if behaviour.discovery == Discovered::Watchable => discovery.watchable_api_versions(),
        Some(discovery) => discovery.api_versions(),
        None => &[],
    };
    builtin.split_ascii_whitespace().map(Text::from).chain(added.iter().cloned()).collect()
}

fn version(inputs: &Inputs, behaviour: &Behaviour, discovery: Option<&Discovery>) -> Result<KubeVersion> {
    let reading = inputs.dialect.kube_versions;
    let given = inputs.release.kube_version.as_deref().filter(|text| !text.is_empty());
    // Helm refuses a malformed version even where it goes on to ignore it.
    let given = given.map(|text| kube_version::parse(text, reading)).transpose()?;
    let given = given.filter(|_| behaviour.version_input.is_some());
    let known = given.or_else(|| discovery.map(|discovery| discovery.kube_version.clone()));
    match (behaviour.kube_version, known) {
        (VersionSource::ClusterNumbers, Some(known)) => {
            kube_version::parse(&known.version, KubeVersions::Numbers)
        }
        (_, Some(known)) => Ok(known),
        (VersionSource::Fixed(version), None) => kube_version::parse(version, KubeVersions::Numbers),
        (_, None) => kube_version::parse(inputs.dialect.default_kube_version, reading),
    }
}

fn ignored_inputs(inputs: &Inputs, behaviour: &Behaviour) -> Vec<String> {
    let release = &inputs.release;
    let mut notes = Vec::new();
    if behaviour.api_input.is_none() && !release.api_versions.is_empty() {
        notes.push(format!(
            "{} takes API versions from the cluster and ignores --api-versions; --with-api adds to the cluster",
            behaviour.name
        ));
    }
    if behaviour.version_input.is_none() && release.kube_version.is_some() {
        notes.push(format!(
            "{} takes the version from the cluster and ignores --kube-version",
            behaviour.name
        ));
    }
    notes
}
