//! Template functions: lists.

use crate::call::functions;

functions! {
    pub fn lookup {}
}
