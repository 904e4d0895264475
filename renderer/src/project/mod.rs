//! Many releases at once: the project file `chartproof.yaml`, and golden tests.
//!
//! A [`Project`] lists [`Entry`]s, one for each release on each of its clusters. A [`Runner`] renders,
//! compares or tests them, from any number of threads, and shares charts and clusters between them.

mod base;
pub(crate) mod changes;
mod checks;
mod clusters;
mod crds;
mod drift;
mod entry;
mod file;
pub(crate) mod from;
mod git;
mod goldens;
mod inputs;
mod json;
mod live;
mod neighbours;
mod origin;
mod pairs;
mod paths;
mod plan;
mod programs;
mod pulumi;
pub(crate) mod pulumi_check;
mod pulumi_resource;
pub(crate) mod request;
mod runner;
mod scenarios;
mod store;
mod tree;
mod values;

pub use checks::Checked;
pub use entry::Entry;
pub use file::Project;
pub use goldens::assert_goldens;
pub use runner::Runner;

use crate::base::fields;
