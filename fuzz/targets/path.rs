//! Looks up an assertion's path. The path stands before a NUL byte, and the document after it.
#![no_main]

use chartproof::internal::unittest::find;
use chartproof_fuzz::{halves, limits};

const DOCUMENT: &[u8] = b"{kind: Pod, spec: {a.b: 1.5, 80: null, items: [{name: web, on: true}, [1, 2], x]}}";

libfuzzer_sys::fuzz_target!(|input: &[u8]| {
    let (path, document) = halves(input);
    let (path, document) =
        (String::from_utf8_lossy(path), if document.is_empty() { DOCUMENT } else { document });
    let found = find(&path, document, &limits());
    // A path means the same with its root spelled out.
    if let (Ok(found), true) = (found, path.starts_with(['.', '['])) {
        assert_eq!(find(&format!("${path}"), document, &limits()).ok(), Some(found));
    }
});
