//! Template functions: semver.

use crate::call::functions;

functions! {
    pub fn lookup {}
}
