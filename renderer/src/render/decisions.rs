//! Where the templates of a plan branch on a value that is not known yet.

use chartproof_template::{self as template, Cache};

use super::Plan;
use crate::Location;

impl Plan {
    /// The places that decide something by one of the `stand_ins` among its values, up to any error.
    pub fn decisions(&self, stand_ins: &[String], cache: &Cache) -> Vec<Location> {
        template::decisions(&self.job(), stand_ins, cache).iter().map(Location::of_site).collect()
    }
}
