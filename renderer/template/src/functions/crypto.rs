//! Template functions: crypto.

use crate::call::functions;

functions! {
    pub fn lookup {}
}
