//! The admission plugins that every cluster runs, and that act on objects of the cluster's own: the labels of a
//! Namespace, LimitRanges, ResourceQuotas and ValidatingAdmissionPolicies. They judge an object as it would be stored.

mod limit_range;
mod pod;
mod pod_security;
mod policy;
mod quota;

use chartproof_gocompat::Step;

pub use self::pod::Pod;
pub use self::pod_security::{Level, Standard};
pub use self::policy::{Parameters, Policy, Request, Ruling};
use crate::field::Field;

/// One reason for which a plugin refuses an object.
#[derive(Clone, Debug, PartialEq, Eq)]
pub struct Denial {
    /// The demand that is not met, in a few words that stay the same for as long as it is not.
    pub reason: String,
    /// The field at fault. In a pod, the path starts at its template.
    pub path: Vec<Step>,
    /// What is wrong with that field.
    pub message: String,
    /// The field of the LimitRange, the quota or the policy that makes the demand.
    pub demand: Vec<Step>,
}

impl Denial {
    fn new(reason: impl Into<String>, field: Field, message: impl Into<String>) -> Denial {
        Denial { reason: reason.into(), path: field.path(), message: message.into(), demand: Vec::new() }
    }

    fn demanded_by(self, rule: Field) -> Denial {
        Denial { demand: rule.path(), ..self }
    }
}
