//! Template functions: regex.

use crate::call::functions;

functions! {
    pub fn lookup {}
}
