//! Template functions: dates.

use crate::call::functions;

functions! {
    pub fn lookup {}
}
