//! Template functions: math.

use crate::call::functions;

functions! {
    pub fn lookup {}
}
