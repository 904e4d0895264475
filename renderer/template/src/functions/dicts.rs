//! Template functions: dicts.

use crate::call::functions;

functions! {
    pub fn lookup {}
}
