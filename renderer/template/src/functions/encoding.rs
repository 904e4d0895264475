//! Template functions: encoding.

use crate::call::functions;

functions! {
    pub fn lookup {}
}
