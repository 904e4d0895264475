//! The labels by which a Namespace asks for Pod Security. The plugin refuses one that it cannot read.

use crate::field::{Field, quoted};
use crate::syntax::is_digits;

pub fn namespace(object: Field) {
    if !object.since(23) {
        return;
    }
    for (name, label) in object.at("metadata.labels").entries() {
        match name.strip_prefix("pod-security.kubernetes.io/") {
            Some("enforce" | "audit" | "warn") => label.one_of(&["privileged", "baseline", "restricted"]),
            Some("enforce-version" | "audit-version" | "warn-version") if !is_version(label.text()) => {
                label.refuse(format!(
                    "{} is neither latest nor a version such as v1.30",
                    quoted(label.text())
                ));
            }
            _ => {}
        }
    }
}

fn is_version(text: &str) -> bool {
    let is_minor = |minor: &str| is_digits(minor) && (minor == "0" || !minor.starts_with('0'));
    text == "latest" || text.strip_prefix("v1.").is_some_and(is_minor)
}
