//! Template functions: random.

use crate::call::functions;

functions! {
    pub fn lookup {}
}
