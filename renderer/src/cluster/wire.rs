//! The documents that an API server sends: its version, both forms of discovery, objects and lists.

use chartproof_gocompat::{Data, Map};
use chartproof_template::KubeVersion;
use serde::Deserialize;

use super::ObjectQuery;
use super::custom::escape_into;
use super::discovery::{Discovery, Resource, Scope, Serving};

/// Why a document makes no sense.
type Parsed<T> = Result<T, String>;

/// Go writes an empty list as `null`.
type List<T> = Option<Vec<T>>;

fn parse<'a, T: Deserialize<'a>>(json: &'a [u8]) -> Parsed<T> {
    serde_json::from_slice(json).map_err(|cause| cause.to_string())
}

/// Where a group/version is served.
pub(super) fn path_of(api_version: &str) -> String {
    let mut path = String::from(if api_version.contains('/') { "/apis" } else { "/api" });
    for part in api_version.split('/') {
        path.push('/');
        escape_into(&mut path, part);
    }
    path
}

pub(super) fn version(json: &[u8]) -> Parsed<KubeVersion> {
    #[derive(Deserialize)]
    #[serde(rename_all = "camelCase")]
    struct Info {
        git_version: String,
        #[serde(default)]
        major: String,
        #[serde(default)]
        minor: String,
    }
    let Info { git_version, major, minor } = parse(json)?;
    Ok(KubeVersion { version: git_version, major, minor, printed: None })
}

/// An `APIResourceList` or an `APIGroupDiscoveryList`.
#[derive(Deserialize)]
#[serde(rename_all = "camelCase")]
struct Resources {
    kind: Option<String>,
    group_version: Option<String>,
    resources: List<LegacyResource>,
    items: List<Group>,
}

#[derive(Deserialize)]
struct LegacyResource {
    name: String,
    kind: String,
    #[serde(default)]
    namespaced: bool,
    verbs: List<String>,
}

#[derive(Deserialize)]
struct Group {
    metadata: Option<Named>,
    versions: List<GroupVersion>,
}

#[derive(Deserialize)]
struct Named {
    name: Option<String>,
}

#[derive(Deserialize)]
struct GroupVersion {
    version: String,
    freshness: Option<String>,
    resources: List<AggregatedResource>,
}

#[derive(Deserialize)]
#[serde(rename_all = "camelCase")]
struct AggregatedResource {
    resource: Option<String>,
    response_kind: Option<ResponseKind>,
    scope: Option<String>,
    verbs: List<String>,
    subresources: List<AggregatedResource>,
}

#[derive(Deserialize)]
struct ResponseKind {
    kind: Option<String>,
}

impl AggregatedResource {
    /// An extension server may announce a resource that has nothing but subresources, and no kind.
    fn kind(&self) -> Option<&str> {
        self.response_kind.as_ref()?.kind.as_deref().filter(|kind| !kind.is_empty())
    }
}

/// Adds what a discovery document of either form announces.
pub(super) fn add_resources(discovery: &mut Discovery, json: &[u8]) -> Parsed<()> {
    let document: Resources = parse(json)?;
    if let Some(api_version) = &document.group_version {
        add_legacy(discovery, api_version, document.resources);
    } else if document.items.is_some() || document.kind.as_deref() == Some("APIGroupDiscoveryList") {
        document.items.into_iter().flatten().for_each(|group| add_group(discovery, group));
    } else {
        return Err("it is neither an APIResourceList nor an APIGroupDiscoveryList".into());
    }
    Ok(())
}

fn add_legacy(discovery: &mut Discovery, api_version: &str, resources: List<LegacyResource>) {
    discovery.apis.entry(api_version.into()).or_default();
    for LegacyResource { name, kind, namespaced, verbs } in resources.into_iter().flatten() {
        let is_subresource = name.contains('/');
        let resource =
            if is_subresource { Serving::Subresource.into() } else { served(&name, namespaced, &verbs) };
        add(discovery, api_version, &kind, resource);
    }
}

fn add_group(discovery: &mut Discovery, group: Group) {
    let name = group.metadata.and_then(|metadata| metadata.name).unwrap_or_default();
    for GroupVersion { version, freshness, resources } in group.versions.into_iter().flatten() {
        let api_version = if name.is_empty() { version } else { format!("{name}/{version}") };
        // Helm's client drops a stale group/version whole, even where its last kinds are still listed.
        if freshness.as_deref() == Some("Stale") {
            discovery.mark_broken(&api_version, "the server marks it Stale".into());
            continue;
        }
        discovery.apis.entry(api_version.as_str().into()).or_default();
        for resource in resources.iter().flatten() {
            if let (Some(kind), Some(plural)) = (resource.kind(), &resource.resource) {
                let namespaced = resource.scope.as_deref() == Some("Namespaced");
                add(discovery, &api_version, kind, served(plural, namespaced, &resource.verbs));
            }
            for kind in resource.subresources.iter().flatten().filter_map(AggregatedResource::kind) {
                add(discovery, &api_version, kind, Serving::Subresource.into());
            }
        }
    }
}

fn served(plural: &str, namespaced: bool, verbs: &List<String>) -> Resource {
    let scope = if namespaced { Scope::Namespaced } else { Scope::Cluster };
    let allows = |wanted: &str| verbs.iter().flatten().any(|verb| verb == wanted || verb == "*");
    let serving =
        if allows("list") && allows("watch") { Serving::Watched(scope) } else { Serving::Unwatched(scope) };
    Resource { plural: Some(plural.into()), ..serving.into() }
}

/// Of several resources with one kind, `lookup` takes the first that is no subresource.
fn add(discovery: &mut Discovery, api_version: &str, kind: &str, resource: Resource) {
    let Some(kinds) = discovery.apis.get_mut(api_version) else { return };
    if kinds.get(kind).is_none_or(|known| known.serving == Serving::Subresource) {
        kinds.insert(kind.into(), resource);
    }
}

/// The group/versions that the legacy form of `/api` or `/apis` lists.
#[cfg(feature = "cluster")]
pub(super) fn legacy_api_versions(json: &[u8]) -> Parsed<Vec<String>> {
    #[derive(Deserialize)]
    struct Index {
        versions: List<String>,
        groups: List<LegacyGroup>,
    }
    #[derive(Deserialize)]
    struct LegacyGroup {
        versions: List<LegacyVersion>,
    }
    #[derive(Deserialize)]
    #[serde(rename_all = "camelCase")]
    struct LegacyVersion {
        group_version: String,
    }
    let Index { versions, groups } = parse(json)?;
    let grouped = groups.into_iter().flatten().flat_map(|group| group.versions.into_iter().flatten());
    Ok(versions.into_iter().flatten().chain(grouped.map(|version| version.group_version)).collect())
}

/// A reply to `query` as Helm's client decodes it. A server leaves `apiVersion` and `kind` out of the
/// items of a built-in list, and the client puts them back.
pub(super) fn objects(query: &ObjectQuery, mut reply: Data) -> Parsed<Data> {
    let fields = reply.as_map_mut().ok_or("it is not a JSON object")?;
    if !query.name.is_empty() {
        return Ok(reply);
    }
    let mut items = match fields.remove("items") {
        Some(Data::List(items)) => std::sync::Arc::unwrap_or_clone(items),
        Some(Data::Null) | None => Vec::new(),
        Some(_) => return Err("its `items` is not a list".into()),
    };
    let (api_version, kind) = (Data::from(query.api_version.as_str()), Data::from(query.kind.as_str()));
    for item in &mut items {
        let item = item.as_map_mut().ok_or("one of its items is not an object")?;
        if !item.contains_key("kind") && !item.contains_key("apiVersion") {
            item.insert("apiVersion", api_version.clone());
            item.insert("kind", kind.clone());
        }
    }
    fields.insert("items", items);
    Ok(reply)
}

pub(super) fn items(list: &Data) -> &[Data] {
    list.get("items").and_then(Data::as_list).unwrap_or_default()
}

/// The list that a server would send for these items.
pub(super) fn list_of(query: &ObjectQuery, items: Vec<Data>) -> Data {
    let mut list = Map::new();
    list.insert("apiVersion", query.api_version.as_str());
    list.insert("kind", format!("{}List", query.kind));
    list.insert("metadata", Map::from_iter([("resourceVersion", Data::from(""))]));
    list.insert("items", items);
    list.into()
}

/// To list a kind that its group/version lacks, Helm asks for a resource with no name, which is `/api`
/// itself. The result has no items, and yet is true in an `if`. We leave out the server's address.
pub(super) fn list_of_unknown_kind() -> Data {
    let (items, versions) = (Data::from(Vec::new()), Data::from(vec![Data::from("v1")]));
    Map::from_iter([("items", items), ("kind", "APIVersions".into()), ("versions", versions)]).into()
}
