//! `.Capabilities`.

use crate::Facts;
use crate::call::functions;
use crate::context::Context;
use crate::error::Result;
use crate::heap::{Field, ListType, Str, Struct, StructType, Value, no_methods};

/// The types of one release of Helm.
pub struct Types {
    capabilities: StructType,
    kube_version: StructType,
    /// `KubeVersion`'s methods need its address, which it has when it was reached as a field. It
    /// loses it, and them, in any function's argument.
    addressed_kube_version: StructType,
    build_info: StructType,
}

impl std::fmt::Debug for Types {
    fn fmt(&self, formatter: &mut std::fmt::Formatter<'_>) -> std::fmt::Result {
        formatter.write_str(self.capabilities.name)
    }
}

const CAPABILITIES: &[Field] =
    &[Field::new("KubeVersion"), Field::new("APIVersions"), Field::new("HelmVersion")];
const PRINTED: &str = "normalizedVersion";
const KUBE_VERSION_3: &[Field] = &[Field::new("Version"), Field::new("Major"), Field::new("Minor")];
const KUBE_VERSION_4: &[Field] =
    &[Field::new("Version"), Field::new(PRINTED), Field::new("Major"), Field::new("Minor")];
const BUILD_INFO: &[Field] = &[
    Field::optional("Version", "version"),
    Field::optional("GitCommit", "git_commit"),
    Field::optional("GitTreeState", "git_tree_state"),
    Field::optional("GoVersion", "go_version"),
    Field::optional("KubeClientVersion", "kube_client_version"),
];

pub static HELM_3: Types = Types {
    capabilities: StructType { name: "*chartutil.Capabilities", fields: CAPABILITIES, methods },
    kube_version: StructType { name: "chartutil.KubeVersion", fields: KUBE_VERSION_3, methods: no_methods },
    addressed_kube_version: StructType {
        name: "chartutil.KubeVersion",
        fields: KUBE_VERSION_3,
        methods: kube_version_methods,
    },
    build_info: StructType {
        name: "version.BuildInfo",
        fields: BUILD_INFO.split_at(4).0,
        methods: no_methods,
    },
};

pub static HELM_4: Types = Types {
    capabilities: StructType { name: "*common.Capabilities", fields: CAPABILITIES, methods },
    kube_version: StructType { name: "common.KubeVersion", fields: KUBE_VERSION_4, methods: no_methods },
    addressed_kube_version: StructType {
        name: "common.KubeVersion",
        fields: KUBE_VERSION_4,
        methods: kube_version_methods,
    },
    build_info: StructType { name: "version.BuildInfo", fields: BUILD_INFO, methods: no_methods },
};

functions! {
    fn methods { "Copy" => copy }
}

functions! {
    fn kube_version_methods {
        "GitVersion" => git_version,
        "String" => printed_version,
    }
}

functions! {
    pub fn version_set_methods { "Has" => has }
}

pub fn capabilities<'h>(cx: &Context<'h>, facts: &Facts<'h>) -> Result<Value<'h>> {
    let types = cx.flavor.capabilities;
    // The tracer notes it when a template looks into these.
    let build = &cx.flavor.minor.build.map(Value::text)[..types.build_info.fields.len()];
    let parts = [
        Value::Struct(kube_version(cx, &types.kube_version, facts)?),
        api_versions(cx, facts)?,
        Value::Struct(cx.heap.record(&types.build_info, build)?),
    ];
    cx.heap.record(&types.capabilities, &parts).map(Value::Struct)
}

pub fn api_versions<'h>(cx: &Context<'h>, facts: &Facts<'h>) -> Result<Value<'h>> {
    cx.heap.list(ListType::VersionSet, facts.api_versions.iter().map(|api| Value::text(api))).map(Value::List)
}

/// The version of `facts`, as one of the types that [`is_kube_version`] knows.
pub fn kube_version<'h>(cx: &Context<'h>, ty: &'static StructType, facts: &Facts<'h>) -> Result<Struct<'h>> {
    let version = facts.kube_version;
    let values = ty.fields.iter().map(|field| match field.name {
        "Major" => &version.major,
        "Minor" => &version.minor,
        PRINTED => version.printed.as_ref().unwrap_or(&version.version),
        _ => &version.version,
    });
    cx.heap.record(ty, &values.map(|text| Value::text(text)).collect::<Vec<_>>())
}

pub fn is_kube_version(cx: &Context<'_>, record: Struct<'_>) -> bool {
    let types = cx.flavor.capabilities;
    record.is(&types.kube_version) || record.is(&types.addressed_kube_version)
}

pub fn is_build_info(cx: &Context<'_>, record: Struct<'_>) -> bool {
    record.is(&cx.flavor.capabilities.build_info)
}

/// `record` as a field of another struct.
pub fn addressed<'h>(cx: &Context<'h>, record: Struct<'h>) -> Result<Struct<'h>> {
    let types = cx.flavor.capabilities;
    if record.is(&types.kube_version) {
        cx.heap.record(&types.addressed_kube_version, record.values())
    } else {
        Ok(record)
    }
}

/// `record` as a function's argument.
pub fn detached<'h>(cx: &Context<'h>, record: Struct<'h>) -> Result<Struct<'h>> {
    let types = cx.flavor.capabilities;
    if record.is(&types.addressed_kube_version) {
        cx.heap.record(&types.kube_version, record.values())
    } else {
        Ok(record)
    }
}

fn copy<'h>(cx: &Context<'h>, capabilities: Struct<'h>) -> Result<Struct<'h>> {
    cx.heap.record(capabilities.ty(), capabilities.values())
}

fn git_version(version: Struct<'_>) -> Value<'_> {
    version.values()[0]
}

fn printed_version(version: Struct<'_>) -> Value<'_> {
    let printed = version.fields().find(|(field, value)| field.name == PRINTED && value.is_true());
    printed.map_or(git_version(version), |(_, value)| value)
}

fn has<'h>(cx: &Context<'h>, apis: Value<'h>, api: Str<'h>) -> bool {
    let Value::List(apis) = apis else { return false };
    if apis.len() >= WORTH_AN_INDEX {
        let (address, mut indexes) =
            ((apis.cells().as_ptr().addr(), apis.len()), cx.api_indexes.borrow_mut());
        if indexes.len() < MOST_INDEXES && indexes.iter().all(|(known, _)| *known != address) {
            indexes.push((address, apis.iter().filter_map(Value::as_str).collect()));
        }
        if let Some((_, index)) = indexes.iter().find(|(known, _)| *known == address) {
            return index.contains(api);
        }
    }
    apis.iter().any(|known| known.as_str() == Some(api))
}

/// A list of APIs by its address and length, and what it holds.
pub type ApiIndex<'h> = ((usize, usize), foldhash::HashSet<Str<'h>>);

/// A shorter list is searched sooner than it is indexed, by any chart that asks a few questions.
const WORTH_AN_INDEX: usize = 256;
/// The job's list, and an experiment's.
const MOST_INDEXES: usize = 2;
