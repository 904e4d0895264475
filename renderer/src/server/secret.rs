//! How the server stores a Secret.

use base64::Engine;
use base64::prelude::BASE64_STANDARD;
use chartproof_gocompat::{Data, Step};

use crate::report::FieldPath;

pub(crate) fn is_secret(object: &Data) -> bool {
    object.get("kind").and_then(Data::as_str) == Some("Secret")
}

/// The field as the API server stores it, which folds a Secret's `stringData` into `data`.
pub(crate) fn stored_value(object: &Data, path: &FieldPath) -> Option<Data> {
    match path.0.as_slice() {
        [Step::Key(table), Step::Key(key)]
            if is_secret(object) && matches!(&**table, "data" | "stringData") =>
        {
            let written = object.at(&["stringData", key]).and_then(Data::scalar_text);
            written
                .map(|text| BASE64_STANDARD.encode(&*text).into())
                .or_else(|| object.at(&["data", key]).cloned())
        }
        _ => path.value_in(object).cloned(),
    }
}
