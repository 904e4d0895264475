//! Template functions: codecs.

use crate::call::functions;

functions! {
    pub fn lookup {}
}
