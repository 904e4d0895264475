//! Cuts a CustomResourceDefinition down to what decides whether an object is valid.

use chartproof_gocompat::{Data, Map};

/// Without its status, its conversion webhook and its descriptions, which are most of its size.
pub(super) fn essentials(crd: &Data) -> Data {
    let field = |keys: &[&str]| crd.at(keys).cloned().unwrap_or_default();
    let mut spec = field(&["spec"]);
    spec.as_map_mut().map(|spec| spec.remove("conversion"));
    // apiextensions.k8s.io/v1beta1 may have one schema for all versions.
    strip_version(&mut spec, "validation");
    if let Some(versions) = child(&mut spec, "versions") {
        each_item(versions, |version| strip_version(version, "schema"));
    }
    let metadata = Map::from_iter([("name", field(&["metadata", "name"]))]).into();
    let (api_version, kind) = (field(&["apiVersion"]), field(&["kind"]));
    Map::from_iter([("apiVersion", api_version), ("kind", kind), ("metadata", metadata), ("spec", spec)])
        .into()
}

fn strip_version(version: &mut Data, key: &str) {
    version.as_map_mut().map(|version| version.remove("additionalPrinterColumns"));
    child(version, key).and_then(|holder| child(holder, "openAPIV3Schema")).map(strip_schema);
}

/// It goes by keyword, because a property or a default may be named `description` too.
fn strip_schema(schema: &mut Data) {
    let Some(keywords) = schema.as_map_mut() else { return };
    keywords.remove("description");
    for (keyword, value) in keywords.iter_mut() {
        match (&**keyword, value) {
            ("properties", Data::Map(schemas)) => schemas.iter_mut().for_each(|(_, one)| strip_schema(one)),
            ("allOf" | "anyOf" | "oneOf", schemas) => each_item(schemas, strip_schema),
            ("items" | "additionalProperties" | "not", one) => strip_schema(one),
            _ => {}
        }
    }
}

fn child<'a>(data: &'a mut Data, key: &str) -> Option<&'a mut Data> {
    data.as_map_mut()?.get_mut(key)
}

fn each_item(list: &mut Data, change: impl FnMut(&mut Data)) {
    if let Data::List(items) = list {
        std::sync::Arc::make_mut(items).iter_mut().for_each(change);
    }
}
