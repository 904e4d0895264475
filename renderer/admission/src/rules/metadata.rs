//! What every object's metadata must keep to.

use chartproof_gocompat::json;

use crate::Apply;
use crate::field::Field;
use crate::syntax::Syntax;

const MOST_ANNOTATION_BYTES: usize = 256 << 10;
const LAST_APPLIED: &str = "kubectl.kubernetes.io/last-applied-configuration";
const OWN_FINALIZERS: [&str; 3] = ["kubernetes", "orphan", "foregroundDeletion"];

pub fn check(object: Field, syntax: Syntax) {
    let metadata = object.at("metadata");
    let (name, prefix) = (metadata.at("name").nonempty(), metadata.at("generateName").nonempty());
    name.is(syntax);
    // The server cuts a prefix to 58 characters, and adds five.
    let generated = prefix.text().chars().take(58).chain("xxxxx".chars()).collect::<String>();
    if prefix.is_set() && !syntax.allows(&generated) {
        prefix.is(syntax);
    }
    if !prefix.is_set() {
        metadata.at("name").required();
    }
    metadata.at("namespace").nonempty().is(Syntax::DnsLabel);
    labels_and_annotations(metadata);

    let finalizers = metadata.at("finalizers");
    finalizers.each_is(Syntax::QualifiedName);
    let conflict = finalizers.lists("orphan") && finalizers.lists("foregroundDeletion");
    finalizers.refuse_if(conflict, "orphan and foregroundDeletion cannot both be set");
    if object.at("apiVersion").text() == "v1" {
        for finalizer in finalizers.items().filter(|it| !OWN_FINALIZERS.contains(&it.text())) {
            finalizer.refuse_if(
                !finalizer.text().contains('/'),
                "a finalizer needs a domain, as in example.com/name",
            );
        }
    }

    let owners = metadata.at("ownerReferences");
    owners.items().for_each(|owner| owner.require(&["apiVersion", "kind", "name", "uid"]));
    if let Some(second) = owners.items().filter(|owner| owner.at("controller").is_true()).nth(1) {
        second.at("controller").refuse("only one owner can be the controller");
    }
}

pub fn labels_and_annotations(metadata: Field) {
    labels(metadata.at("labels"));
    let annotations = metadata.at("annotations");
    for (key, entry) in annotations.entries() {
        if !Syntax::QualifiedName.allows(&key.to_lowercase()) {
            entry.check_text(key, Syntax::QualifiedName);
        }
    }
    let size = annotation_bytes(annotations);
    if size > MOST_ANNOTATION_BYTES {
        annotations
            .refuse(format!("the annotations have {size} bytes, and the limit is {MOST_ANNOTATION_BYTES}"));
    }
}

pub fn labels(labels: Field) {
    for (key, entry) in labels.entries() {
        entry.check_text(key, Syntax::QualifiedName);
        entry.is(Syntax::LabelValue);
    }
}

fn annotation_bytes(annotations: Field) -> usize {
    annotations.entries().map(|(key, value)| key.len() + value.len()).sum()
}

/// Client-side apply keeps the object, as it was written, in an annotation.
pub fn check_last_applied(object: Field) {
    if object.apply() != Apply::ClientSide {
        return;
    }
    let annotations = object.at("metadata.annotations");
    let own = annotation_bytes(annotations);
    let size = own + LAST_APPLIED.len() + json::write(object.data).len() + 1;
    // An object that has the annotation already would be counted with it three times.
    if own <= MOST_ANNOTATION_BYTES && size > MOST_ANNOTATION_BYTES && !annotations.has(LAST_APPLIED) {
        annotations.refuse(format!(
            "client-side apply copies the object into an annotation, which makes {size} bytes of them, \
             and the limit is {MOST_ANNOTATION_BYTES}"
        ));
    }
}
