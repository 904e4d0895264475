//! `.Chart`: a struct in Helm 3, and in Helm 4 a map of that struct's fields.

use chartproof_gocompat::Data;

use crate::context::Context;
use crate::error::Result;
use crate::heap::{Field, ListType, MapType, StructType, Value, no_methods};

/// The Go type of a field of Chart.yaml.
#[derive(Clone, Copy)]
enum GoType {
    Text,
    Flag,
    Texts,
    Anys,
    Annotations,
    Records(ListType, &'static StructType),
}

static CHART: StructType = StructType {
    name: "struct { chart.Metadata; IsRoot bool }",
    fields: &[Field { embedded: true, ..Field::new("Metadata") }, Field::new("IsRoot")],
    methods: no_methods,
};

static METADATA: StructType = StructType {
    name: "chart.Metadata",
    fields: &[
        Field::optional("Name", "name"),
        Field::optional("Home", "home"),
        Field::optional("Sources", "sources"),
        Field::optional("Version", "version"),
        Field::optional("Description", "description"),
        Field::optional("Keywords", "keywords"),
        Field::optional("Maintainers", "maintainers"),
        Field::optional("Icon", "icon"),
        Field::optional("APIVersion", "apiVersion"),
        Field::optional("Condition", "condition"),
        Field::optional("Tags", "tags"),
        Field::optional("AppVersion", "appVersion"),
        Field::optional("Deprecated", "deprecated"),
        Field::optional("Annotations", "annotations"),
        Field::optional("KubeVersion", "kubeVersion"),
        Field::optional("Dependencies", "dependencies"),
        Field::optional("Type", "type"),
    ],
    methods: no_methods,
};

static MAINTAINER: StructType = StructType {
    name: "*chart.Maintainer",
    fields: &[
        Field::optional("Name", "name"),
        Field::optional("Email", "email"),
        Field::optional("URL", "url"),
    ],
    methods: no_methods,
};

static DEPENDENCY: StructType = StructType {
    name: "*chart.Dependency",
    fields: &[
        Field { json: "name", ..Field::new("Name") },
        Field::optional("Version", "version"),
        Field { json: "repository", ..Field::new("Repository") },
        Field::optional("Condition", "condition"),
        Field::optional("Tags", "tags"),
        Field::optional("Enabled", "enabled"),
        Field::optional("ImportValues", "import-values"),
        Field::optional("Alias", "alias"),
    ],
    methods: no_methods,
};

fn go_type(ty: &StructType, field: &Field) -> GoType {
    match field.name {
        "Tags" if std::ptr::eq(ty, &DEPENDENCY) => GoType::Texts,
        "Sources" | "Keywords" => GoType::Texts,
        "Deprecated" | "Enabled" => GoType::Flag,
        "ImportValues" => GoType::Anys,
        "Annotations" => GoType::Annotations,
        "Maintainers" => GoType::Records(ListType::Maintainers, &MAINTAINER),
        "Dependencies" => GoType::Records(ListType::Dependencies, &DEPENDENCY),
        _ => GoType::Text,
    }
}

pub fn chart<'h>(
    cx: &Context<'h>,
    metadata: &'h chartproof_gocompat::Map,
    is_root: bool,
) -> Result<Value<'h>> {
    match record(cx, &METADATA, metadata)? {
        Value::Map(map) => map.insert(b"IsRoot", Value::Bool(is_root)).map(|()| Value::Map(map)),
        metadata => cx.heap.record(&CHART, &[metadata, Value::Bool(is_root)]).map(Value::Struct),
    }
}

fn record<'h>(
    cx: &Context<'h>,
    ty: &'static StructType,
    source: &'h chartproof_gocompat::Map,
) -> Result<Value<'h>> {
    let values = ty.fields.iter().map(|field| value(cx, go_type(ty, field), source.get(field.json)));
    if cx.flavor.chart_is_struct {
        return cx.heap.record(ty, &values.collect::<Result<Vec<_>>>()?).map(Value::Struct);
    }
    let map = cx.heap.map_with_capacity(MapType::Any, ty.fields.len() + 1);
    ty.fields.iter().zip(values).try_for_each(|(field, value)| map.insert(field.name.as_bytes(), value?))?;
    Ok(Value::Map(map))
}

fn value<'h>(cx: &Context<'h>, go_type: GoType, data: Option<&'h Data>) -> Result<Value<'h>> {
    let heap = cx.heap;
    let ty = match go_type {
        GoType::Text => return Ok(data.map_or(Value::EMPTY, |data| heap.view(data))),
        GoType::Flag => return Ok(data.map_or(Value::Bool(false), |data| heap.view(data))),
        GoType::Annotations => {
            let map = data.and_then(Data::as_map).map(|map| heap.view_map(map).retyped(MapType::Strings));
            return Ok(Value::Map(map.unwrap_or_else(|| heap.nil_map(MapType::Strings))));
        }
        _ if !cx.flavor.chart_is_struct => ListType::Any,
        GoType::Texts => ListType::Strings,
        GoType::Anys => ListType::Any,
        GoType::Records(ty, _) => ty,
    };
    let items = data.and_then(Data::as_list);
    if items.is_none() && cx.flavor.chart_is_struct {
        return Ok(Value::List(heap.nil_list(ty)));
    }
    let items = items.unwrap_or_default().iter().map(|item| match (go_type, item) {
        (GoType::Records(_, ty), Data::Map(source)) => record(cx, ty, source),
        // Helm rewrites each import of a dependency as a `map[string]string`.
        (GoType::Anys, Data::Map(import)) => Ok(Value::Map(heap.view_map(import).retyped(MapType::Strings))),
        _ => Ok(heap.view(item)),
    });
    heap.try_list(ty, items).map(Value::List)
}
