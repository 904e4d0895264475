//! Takes secrets out of what a failed test prints, which ends up in logs and in the reports of a CI system.

use chartproof_gocompat::yaml::v3::Value;

use super::Mismatch;
use super::render::{Rendered, Request};
use crate::analysis::Inventory;
use crate::analysis::secrets::mask::{self, Mask, Secrets};
use crate::analysis::secrets::{find, recognize};

/// Masks the credentials among a test's values, and those in what it has `rendered`.
pub(super) fn mask_of(request: &Request<'_>, rendered: Option<&Rendered>) -> Mask {
    if request.subject.options.shows_secrets {
        return Mask::default();
    }
    let mut texts = find::without_chart(&request.values.clone().into(), &Inventory::default());
    let documents = rendered.into_iter().flat_map(|rendered| rendered.documents.values().flatten());
    for object in documents.map(Value::to_data) {
        texts.extend(mask::contents(&object));
        texts.extend(recognize::texts_in_object(&object));
    }
    let mut secrets = Secrets::default();
    for text in &texts {
        secrets.add(text);
    }
    secrets.mask().recognizing(Vec::new())
}

pub(super) fn apply(mask: &Mask, mismatch: &mut Mismatch) {
    let mut has_masked = false;
    for text in mismatch.expected.iter_mut().chain(&mut mismatch.actual) {
        let masked = mask.text(text);
        has_masked |= masked != *text;
        *text = masked;
    }
    for at in &mut mismatch.origin {
        at.source_line = at.source_line.take().filter(|line| mask.recognized(line) == *line);
    }
    if has_masked {
        mismatch.message += " (--show-secrets shows what is masked)";
        // Two masks would make an empty diff.
        mismatch.is_diff &= mismatch.expected != mismatch.actual;
    }
}
