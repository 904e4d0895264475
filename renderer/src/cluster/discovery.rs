//! A cluster's version, and the kinds that it serves.

use std::collections::BTreeMap;
use std::sync::OnceLock;
use std::time::Instant;

use chartproof_gocompat::{Data, Text};
use chartproof_template::KubeVersion;
use sha2::{Digest, Sha256};

use super::definitions::GroupKind;
use super::{addons, mock};
use crate::base::digest;
use crate::base::names::group_of;

/// The kinds of each group/version.
pub(super) type Apis = BTreeMap<Text, BTreeMap<Text, Resource>>;

/// Whether the objects of a kind live in namespaces.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub(crate) enum Scope {
    Namespaced,
    Cluster,
}

/// What a cluster says about one kind.
#[derive(Clone, Debug, PartialEq, Eq)]
pub(super) struct Resource {
    pub serving: Serving,
    /// The name in URLs. Only a kind that a server itself has announced has one.
    pub plural: Option<Text>,
    /// Whether the kind is only imagined, as an add-on or a chart's own CRD, and so has no objects.
    pub is_added: bool,
}

/// All that a render can learn about a kind, and so all that mocks and snapshots record.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub(super) enum Serving {
    /// Objects that can be listed and watched.
    Watched(Scope),
    /// Requests such as `TokenReview`, and computed objects such as `PodMetrics`.
    Unwatched(Scope),
    /// A part of another kind, such as `Scale`. Helm shows it, but no object has it.
    Subresource,
    /// Named by the user, who did not say its scope.
    Unscoped,
}

const SHAPES: [(Serving, &str); 6] = [
    (Serving::Watched(Scope::Namespaced), "namespaced"),
    (Serving::Watched(Scope::Cluster), "cluster"),
    (Serving::Unwatched(Scope::Namespaced), "namespaced-unwatched"),
    (Serving::Unwatched(Scope::Cluster), "cluster-unwatched"),
    (Serving::Subresource, "subresource"),
    (Serving::Unscoped, "unscoped"),
];

impl Serving {
    pub fn named(word: &str) -> Option<Self> {
        SHAPES.iter().find(|row| row.1 == word).map(|row| row.0)
    }

    pub fn word(self) -> &'static str {
        SHAPES.iter().find(|row| row.0 == self).map_or("", |row| row.1)
    }

    pub fn words() -> String {
        SHAPES.map(|row| row.1).join(", ")
    }

    pub fn scope(self) -> Option<Scope> {
        match self {
            Serving::Watched(scope) | Serving::Unwatched(scope) => Some(scope),
            Serving::Subresource | Serving::Unscoped => None,
        }
    }
}

impl From<Serving> for Resource {
    fn from(serving: Serving) -> Self {
        Resource { serving, plural: None, is_added: false }
    }
}

/// What one look at a cluster's discovery found.
#[derive(Debug)]
pub(crate) struct Discovery {
    pub kube_version: KubeVersion,
    /// Sentences for the user: groups that are broken or stale, or that a mock is derived.
    pub notes: Vec<String>,
    pub(super) apis: Apis,
    /// Group/versions that are registered but did not answer, each with the reason.
    pub(super) broken: BTreeMap<Text, String>,
    /// The CustomResourceDefinitions that are imagined to be installed, by name.
    pub(super) added_crds: BTreeMap<Text, Data>,
    /// The CustomResourceDefinitions that a snapshot holds.
    pub(super) recorded_crds: BTreeMap<GroupKind, Data>,
    pub(super) is_derived: bool,
    /// The `ETag` of the aggregated discovery that a server sent, and when it did.
    #[cfg_attr(not(feature = "cluster"), allow(dead_code))]
    pub(super) tag: Option<(String, Instant)>,
    api_versions: OnceLock<Vec<Text>>,
    watchable: OnceLock<Vec<Text>>,
    digest: OnceLock<[u8; 32]>,
}

impl Discovery {
    pub(super) fn new(kube_version: KubeVersion, apis: Apis) -> Self {
        Discovery {
            kube_version,
            notes: Vec::new(),
            apis,
            broken: BTreeMap::new(),
            added_crds: BTreeMap::new(),
            recorded_crds: BTreeMap::new(),
            is_derived: false,
            tag: None,
            api_versions: OnceLock::new(),
            watchable: OnceLock::new(),
            digest: OnceLock::new(),
        }
    }

    /// Records a group/version that did not answer. Helm goes on without its kinds, and so do we.
    pub(super) fn mark_broken(&mut self, api_version: &str, reason: String) {
        let effect = if self.apis.contains_key(api_version) { "none of its kinds" } else { "nothing of it" };
        self.notes.push(format!("the API {api_version} is broken ({reason}); templates see {effect}"));
        self.broken.insert(api_version.into(), reason);
    }

    /// What Helm shows templates of a live cluster: each group/version and group/version/Kind, sorted.
    pub fn api_versions(&self) -> &[Text] {
        self.api_versions.get_or_init(|| self.list(true, |_| true))
    }

    /// What Argo CD passes to Helm: the kinds that can be listed and watched, and their group/versions.
    pub fn watchable_api_versions(&self) -> &[Text] {
        let is_watched = |serving| matches!(serving, Serving::Watched(_) | Serving::Unscoped);
        self.watchable.get_or_init(|| self.list(false, is_watched))
    }

    fn list(&self, keeps_broken: bool, keeps: impl Fn(Serving) -> bool) -> Vec<Text> {
        let mut list = Vec::new();
        for (api_version, kinds) in &self.apis {
            let start = list.len();
            let kept = kinds.iter().filter(|(_, resource)| keeps(resource.serving));
            list.extend(kept.map(|(kind, _)| Text::from([api_version, "/", kind].concat())));
            // A group/version that the user added without kinds stands for an add-on that has some.
            let is_bare = kinds.is_empty() && (keeps_broken || !self.broken.contains_key(api_version));
            if list.len() > start || is_bare {
                list.push(api_version.clone());
            }
        }
        list.sort_unstable();
        list
    }

    /// Whether `.Capabilities.APIVersions.Has` holds for a group/version or a group/version/Kind.
    pub fn has(&self, api: &str) -> bool {
        self.api_versions().binary_search_by(|entry| (**entry).cmp(api)).is_ok()
    }

    /// Whether an object of this kind can be created. A subresource's kind cannot.
    pub fn serves(&self, api_version: &str, kind: &str) -> bool {
        self.resource(api_version, kind).is_some()
    }

    /// Whether the kind's CustomResourceDefinition was added or recorded.
    pub fn has_definition(&self, group: &str, kind: &str) -> bool {
        let wanted = (group.to_owned(), kind.to_owned());
        self.recorded_crds.contains_key(&wanted)
            || self
                .added_crds
                .values()
                .any(|crd| super::definitions::defined_by(crd).as_ref() == Some(&wanted))
    }

    /// Whether the kinds of a group/version are unknown: it is broken, or was added without any.
    pub fn lacks_kinds_of(&self, api_version: &str) -> bool {
        self.broken.contains_key(api_version) || self.apis.get(api_version).is_some_and(BTreeMap::is_empty)
    }

    /// The group/versions of the same group that do serve this kind.
    pub fn versions_serving<'a>(
        &'a self,
        api_version: &'a str,
        kind: &'a str,
    ) -> impl Iterator<Item = &'a str> {
        let versions = self.apis.keys().map(|other| &**other);
        versions.filter(move |other| group_of(other) == group_of(api_version) && self.serves(other, kind))
    }

    /// The scope of a kind, in this version of its group or in any other.
    pub fn scope(&self, api_version: &str, kind: &str) -> Option<Scope> {
        let scope_in = |api_version| self.resource(api_version, kind)?.serving.scope();
        scope_in(api_version).or_else(|| self.versions_serving(api_version, kind).find_map(scope_in))
    }

    /// The name of a kind in URLs, if the cluster has told it.
    pub fn plural(&self, api_version: &str, kind: &str) -> Option<&str> {
        self.resource(api_version, kind)?.plural.as_deref()
    }

    pub(super) fn resource(&self, api_version: &str, kind: &str) -> Option<&Resource> {
        self.apis.get(api_version)?.get(kind).filter(|resource| resource.serving != Serving::Subresource)
    }

    /// A copy that also serves what these CustomResourceDefinitions define. Other documents are
    /// passed over, and so is a definition that the cluster has already, as an install passes over it.
    pub fn with_crds<'a>(&self, documents: impl IntoIterator<Item = &'a Data>) -> Discovery {
        let mut copy = self.copy();
        documents
            .into_iter()
            .flat_map(addons::unlisted)
            .for_each(|document| addons::install(&mut copy, document));
        copy
    }

    pub(super) fn copy(&self) -> Discovery {
        Discovery {
            notes: self.notes.clone(),
            broken: self.broken.clone(),
            added_crds: self.added_crds.clone(),
            recorded_crds: self.recorded_crds.clone(),
            is_derived: self.is_derived,
            ..Discovery::new(self.kube_version.clone(), self.apis.clone())
        }
    }

    /// A SHA-256 of the version, the kinds, and the definitions that add-ons or a snapshot brought.
    pub fn digest(&self) -> &[u8; 32] {
        self.digest.get_or_init(|| {
            let mut hasher = Sha256::new();
            let mut line = |words: [&str; 3]| hasher.update(words.join(" ") + "\n");
            line([&self.kube_version.version, &self.kube_version.major, &self.kube_version.minor]);
            for (api_version, kinds) in &self.apis {
                line([api_version, "", if self.broken.contains_key(api_version) { "broken" } else { "" }]);
                kinds.iter().for_each(|(kind, resource)| line([api_version, kind, resource.serving.word()]));
            }
            for crd in self.added_crds.values().chain(self.recorded_crds.values()) {
                hasher.update(digest::Digest::default().data(crd).hex());
            }
            hasher.finalize().into()
        })
    }
}

/// Whether the group of a group/version (or group/version/Kind) is built into some version of
/// Kubernetes. The name does not tell: `gateway.networking.k8s.io` and `metrics.k8s.io` are add-ons.
pub(crate) fn is_kubernetes_group(api: &str) -> bool {
    // Groups that were only ever alpha, and so are in no mock.
    const ALPHA: [&str; 4] = [
        "auditregistration.k8s.io",
        "internal.apiserver.k8s.io",
        "settings.k8s.io",
        "storagemigration.k8s.io",
    ];
    let group = group_of(api);
    matches!(group, "" | "v1") || ALPHA.contains(&group) || mock::has_group(group)
}
