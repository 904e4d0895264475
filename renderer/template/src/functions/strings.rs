//! Template functions: strings.

use crate::call::functions;

functions! {
    pub fn lookup {}
}
