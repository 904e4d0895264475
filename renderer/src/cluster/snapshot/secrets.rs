//! Takes the values out of a Secret that goes into a snapshot.

use base64::Engine;
use base64::engine::general_purpose::STANDARD;
use chartproof_gocompat::Data;
use memchr::memmem;

use super::Key;

/// Annotations in which tools keep a copy of the whole object, or of a token.
const COPIES: [&str; 5] = [
    "banzaicloud.com/last-applied",
    "kapp.k14s.io/original",
    "kubectl.kubernetes.io/last-applied-configuration",
    "objectset.rio.cattle.io/applied",
    "openshift.io/token-secret.value",
];
/// A shorter value, such as a port, turns up in other text by chance.
const TELLING_LENGTH: usize = 6;

pub(super) fn is_secret(key: &Key) -> bool {
    key.api_version == "v1" && key.kind == "Secret"
}

/// A stand-in is made from the value's place alone: a hash of a weak password would give it away.
pub(super) fn replace_values(key: &Key, secret: &mut Data) {
    let Some(secret) = secret.as_map_mut() else { return };
    let stand_in = |field: &str| format!("stand-in-for-{}-{}-{field}", key.namespace, key.name);
    let mut values: Vec<Vec<u8>> = Vec::new();
    for section in ["data", "stringData"] {
        let Some(fields) = secret.get_mut(section).and_then(Data::as_map_mut) else { continue };
        // An empty value stays empty, since charts test for that.
        for (field, value) in fields.iter_mut().filter(|(_, value)| value.as_str() != Some("")) {
            let text = value.as_str().unwrap_or_default();
            let plain = STANDARD.decode(text).unwrap_or_else(|_| text.into());
            if plain.len() >= TELLING_LENGTH {
                values.extend([text.into(), plain]);
            }
            *value =
                if section == "data" { STANDARD.encode(stand_in(field)) } else { stand_in(field) }.into();
        }
    }
    let metadata = secret.get_mut("metadata").and_then(Data::as_map_mut);
    let Some(annotations) = metadata.and_then(|metadata| metadata.get_mut("annotations")?.as_map_mut())
    else {
        return;
    };
    // Charts compare Helm's own annotations with their release, whose name a Secret may well hold too.
    for (name, value) in annotations.iter_mut().filter(|(name, _)| !name.starts_with("meta.helm.sh/")) {
        let text = value.as_str().unwrap_or_default().as_bytes();
        if COPIES.contains(&&**name) || values.iter().any(|secret| memmem::find(text, secret).is_some()) {
            *value = "stand-in".into();
        }
    }
}
