//! Template functions: types.

use crate::call::functions;

functions! {
    pub fn lookup {}
}
