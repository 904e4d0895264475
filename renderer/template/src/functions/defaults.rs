//! Template functions: defaults.

use crate::call::functions;

functions! {
    pub fn lookup {}
}
