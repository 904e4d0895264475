//! ConfigMaps and Secrets. No message here quotes a value.

use chartproof_gocompat::{Data, json};

use crate::field::Field;
use crate::syntax::{Syntax, base64_bytes};

const MOST_BYTES: usize = 1 << 20;

pub fn config_map(object: Field) {
    let (texts, binaries) = (object.at("data"), object.at("binaryData"));
    for (key, entry) in binaries.entries() {
        entry.refuse_if(texts.has(key), "this key is in both data and binaryData");
    }
    contents(texts, binaries);
}

pub fn secret(object: Field) {
    let (texts, encoded) = (object.at("stringData"), object.at("data"));
    contents(texts, encoded);
    let entry = |key| {
        if texts.has(key) || !encoded.is_set() && texts.is_set() { texts.key(key) } else { encoded.key(key) }
    };
    let need = |key| entry(key).refuse_if(!entry(key).is_set(), "a Secret of this type needs this key");
    let json_under = |key| {
        need(key);
        let bytes =
            if texts.has(key) { Some(entry(key).text().into()) } else { base64_bytes(entry(key).text()) };
        let is_map = bytes.is_some_and(|bytes| matches!(json::read(&bytes), Ok(Data::Map(_) | Data::Null)));
        entry(key).refuse_if(
            entry(key).is_set() && !is_map,
            "in a Secret of this type, this must be a JSON object",
        );
    };
    match object.at("type").text() {
        "kubernetes.io/tls" => ["tls.crt", "tls.key"].into_iter().for_each(need),
        "kubernetes.io/dockercfg" => json_under(".dockercfg"),
        "kubernetes.io/dockerconfigjson" => json_under(".dockerconfigjson"),
        "kubernetes.io/ssh-auth" => drop(entry("ssh-privatekey").required()),
        "kubernetes.io/basic-auth" if !entry("username").is_set() && !entry("password").is_set() => {
            object.at("type").refuse("a Secret of this type needs the key username or password");
        }
        "kubernetes.io/service-account-token" => {
            object.at("metadata.annotations").key("kubernetes.io/service-account.name").required();
        }
        _ => {}
    }
}

/// Checks the keys and the size. A text takes the place of an encoded entry of its key.
fn contents<'a>(texts: Field<'a>, encoded: Field<'a>) {
    for (key, entry) in texts.entries().chain(encoded.entries()) {
        entry.check_text(key, Syntax::ConfigKey);
    }
    let plain: usize = texts.entries().map(|(_, text)| text.len()).sum();
    let digits = |entry: Field| entry.text().bytes().filter(|byte| !b"=\r\n".contains(byte)).count();
    let decoded: usize =
        encoded.entries().filter(|(key, _)| !texts.has(key)).map(|(_, it)| digits(it) * 3 / 4).sum();
    if plain + decoded > MOST_BYTES {
        let larger = if plain > decoded { texts } else { encoded };
        larger.refuse(format!("the data has {} bytes, and the limit is {MOST_BYTES}", plain + decoded));
    }
}
