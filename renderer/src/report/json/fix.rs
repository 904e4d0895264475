//! A finding's fix, as its text under `fix` and whole under `fixDetails`.

use serde::{Deserialize, Deserializer, Serialize, Serializer};

use crate::report::Fix;

#[derive(Serialize, Deserialize)]
#[serde(rename_all = "camelCase")]
struct Both {
    fix: Option<String>,
    #[serde(skip_serializing_if = "Option::is_none")]
    fix_details: Option<Fix>,
}

pub fn serialize<S: Serializer>(fix: &Option<Fix>, serializer: S) -> Result<S::Ok, S::Error> {
    Both { fix: fix.as_ref().map(|fix| fix.text.clone()), fix_details: fix.clone() }.serialize(serializer)
}

pub fn deserialize<'de, D: Deserializer<'de>>(deserializer: D) -> Result<Option<Fix>, D::Error> {
    let Both { fix, fix_details } = Both::deserialize(deserializer)?;
    Ok(fix_details.or(fix.map(|text| Fix { text, ..Fix::default() })))
}
