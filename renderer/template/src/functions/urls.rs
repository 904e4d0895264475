//! Template functions: urls.

use crate::call::functions;

functions! {
    pub fn lookup {}
}
