//! APIs that a cluster is imagined to serve besides its own.

use std::sync::{Arc, Mutex};

use chartproof_gocompat::{Data, Text};

use super::discovery::{Discovery, Resource, Scope, Serving};
use crate::base::gate::lock;
use crate::base::input;
use crate::base::names::group_of;
use crate::{Error, Limits, Location, Result};

#[derive(Default)]
pub(super) struct AddOns {
    apis: Vec<Api>,
    crds: Vec<Data>,
    /// The last discovery that these were applied to, and the result.
    applied: Mutex<Option<(Arc<Discovery>, Arc<Discovery>)>>,
}

impl AddOns {
    pub fn after(earlier: Option<&AddOns>) -> Self {
        let (apis, crds) = earlier.map(|other| (other.apis.clone(), other.crds.clone())).unwrap_or_default();
        AddOns { apis, crds, applied: Mutex::default() }
    }

    pub fn and_api(mut self, api: &str) -> Result<Self> {
        self.apis.push(Api::parse(api)?);
        Ok(self)
    }

    pub fn and_crds<'a>(
        mut self,
        name: &str,
        files: impl IntoIterator<Item = (&'a str, &'a [u8])>,
        limits: &Limits,
    ) -> Result<Self> {
        let before = self.crds.len();
        for (file, text) in files {
            let documents = input::documents(file, text, limits)?;
            for crd in documents.iter().flat_map(unlisted).filter(|document| is_crd(document)) {
                if Definition::of(crd).is_none() {
                    let name = text_at(crd, &["metadata", "name"]).unwrap_or_default();
                    let cause = format!("the CRD {name:?} lacks spec.group, spec.names.kind or a version");
                    return Err(Error::input(cause).at(Location::file(file)));
                }
                self.crds.push(crd.clone());
            }
        }
        if self.crds.len() == before {
            return Err(Error::input(format!("there is no CustomResourceDefinition in {name}")));
        }
        Ok(self)
    }

    pub fn and_parsed(mut self, crds: impl IntoIterator<Item = Data>) -> Self {
        // What the user named comes later, and wins.
        self.crds.splice(..0, crds.into_iter().filter(|crd| Definition::of(crd).is_some()));
        self
    }

    pub fn applied_to(&self, own: Arc<Discovery>) -> Arc<Discovery> {
        let mut applied = lock(&self.applied);
        if let Some((_, result)) = applied.as_ref().filter(|(base, _)| Arc::ptr_eq(base, &own)) {
            return result.clone();
        }
        let mut result = own.copy();
        self.crds.iter().for_each(|crd| serve(&mut result, crd));
        self.apis.iter().for_each(|api| api.add_to(&mut result));
        applied.insert((own, Arc::new(result))).1.clone()
    }
}

/// `GROUP/VERSION` or `GROUP/VERSION/Kind`.
#[derive(Clone)]
struct Api {
    api_version: Text,
    kind: Option<Text>,
}

impl Api {
    fn parse(api: &str) -> Result<Self> {
        let is_word =
            |part: &str| !part.is_empty() && !part.contains(|c: char| c.is_whitespace() || c == ',');
        let is_kind = |part: &str| part.starts_with(|c: char| c.is_ascii_uppercase());
        let parts: Vec<&str> = api.split('/').collect();
        let (api_version, kind) = match parts[..] {
            _ if !parts.iter().all(|part| is_word(part)) => (None, None),
            ["v1"] => (Some(api), None),
            ["v1", kind] => (Some("v1"), Some(kind)),
            [_, version] if !is_kind(version) => (Some(api), None),
            [_, version, kind] if !is_kind(version) => (Some(&api[..api.len() - kind.len() - 1]), Some(kind)),
            _ => (None, None),
        };
        let api_version = api_version.ok_or_else(|| {
            Error::input(format!("the API {api:?} is neither GROUP/VERSION nor GROUP/VERSION/Kind"))
                .with_hint("an example is monitoring.coreos.com/v1/ServiceMonitor")
        })?;
        Ok(Api { api_version: api_version.into(), kind: kind.map(Text::from) })
    }

    fn add_to(&self, discovery: &mut Discovery) {
        let scope = self.kind.as_ref().and_then(|kind| discovery.scope(&self.api_version, kind));
        let kinds = discovery.apis.entry(self.api_version.clone()).or_default();
        if let Some(kind) = &self.kind {
            kinds.entry(kind.clone()).or_insert(added(scope.map_or(Serving::Unscoped, Serving::Watched)));
        }
    }
}

/// What a CustomResourceDefinition makes a cluster serve.
struct Definition<'a> {
    group: &'a str,
    kind: &'a str,
    scope: Scope,
    /// Each served version, and whether it has the `scale` subresource.
    versions: Vec<(&'a str, bool)>,
}

impl<'a> Definition<'a> {
    fn of(crd: &'a Data) -> Option<Self> {
        let spec = crd.get("spec").filter(|_| is_crd(crd))?;
        let scales =
            |owner: &Data| owner.at(&["subresources", "scale"]).is_some_and(|scale| !scale.is_null());
        let versions = match spec.get("versions").and_then(Data::as_list) {
            Some(versions @ [_, ..]) => versions
                .iter()
                .filter(|version| version.get("served") == Some(&Data::Bool(true)))
                .map(|version| Some((text_at(version, &["name"])?, scales(version) || scales(spec))))
                .collect::<Option<_>>()?,
            // The form of apiextensions.k8s.io/v1beta1.
            _ => vec![(text_at(spec, &["version"])?, scales(spec))],
        };
        let scope =
            if text_at(spec, &["scope"]) == Some("Cluster") { Scope::Cluster } else { Scope::Namespaced };
        Some(Definition {
            group: text_at(spec, &["group"])?,
            kind: text_at(spec, &["names", "kind"])?,
            scope,
            versions,
        })
    }
}

/// Does what an install does with one document of `crds/`: a definition that exists is left as it is.
pub(super) fn install(discovery: &mut Discovery, document: &Data) {
    let Some(Definition { group, kind, .. }) = Definition::of(document) else { return };
    let exists = discovery.apis.iter().any(|(api_version, kinds)| {
        group_of(api_version) == group
            && kinds.get(kind).is_some_and(|resource| resource.serving.scope().is_some())
    });
    if !exists {
        serve(discovery, document);
    }
}

fn serve(discovery: &mut Discovery, crd: &Data) {
    let Some(definition) = Definition::of(crd) else { return };
    for (version, scales) in definition.versions {
        let kinds = discovery.apis.entry(format!("{}/{version}", definition.group).into()).or_default();
        let resource = added(Serving::Watched(definition.scope));
        let known = kinds.entry(definition.kind.into()).or_insert(resource.clone());
        if known.serving.scope().is_none() {
            *known = resource;
        }
        if scales {
            kinds.entry("Scale".into()).or_insert(added(Serving::Subresource));
        }
    }
    if let Some(name) = text_at(crd, &["metadata", "name"]) {
        discovery.added_crds.entry(name.into()).or_insert_with(|| crd.clone());
    }
}

/// The items of a `List`, or else the document itself.
pub(super) fn unlisted(document: &Data) -> &[Data] {
    document.get("items").and_then(Data::as_list).unwrap_or(std::slice::from_ref(document))
}

fn added(serving: Serving) -> Resource {
    Resource { is_added: true, ..serving.into() }
}

fn is_crd(document: &Data) -> bool {
    text_at(document, &["kind"]) == Some("CustomResourceDefinition")
}

fn text_at<'a>(data: &'a Data, keys: &[&str]) -> Option<&'a str> {
    data.at(keys)?.as_str().filter(|text| !text.is_empty())
}
