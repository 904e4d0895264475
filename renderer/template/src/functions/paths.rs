//! Template functions: paths.

use crate::call::functions;

functions! {
    pub fn lookup {}
}
