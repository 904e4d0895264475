//! Renders Helm charts byte for byte as Helm does, and explains how ways of installing them differ.

#![warn(missing_docs)]

mod chart;
mod cluster;
mod compare;
mod dialect;
mod digest;
mod drift;
mod error;
mod explain;
mod golden;
mod limits;
mod losses;
mod manifest;
mod merged;
mod mode;
pub mod project;
mod release;
mod render;
mod renderer;
pub mod report;
#[cfg(any(feature = "fetch", feature = "cluster"))]
mod runtime;
mod source;
mod values;

pub use chart::Chart;
pub use cluster::{Capabilities, Cluster, ClusterSource, KubeSettings, ObjectQuery, Recorder};
pub use compare::{Comparison, Subject};
pub use dialect::Helm;
pub use drift::{Desired, Drift};
pub use error::{Error, ErrorKind, Location, Result};
pub use limits::{Cancel, Limit, Limits};
pub use manifest::{Document, Manifest, Object};
pub use merged::MergedValues;
pub use mode::Mode;
pub use release::Release;
pub use renderer::Renderer;
pub use source::{
    Access, Archive, ChartPart, ChartRef, DependencyStatus, Fetcher, FetcherBuilder, Progress, Repository,
    Signer,
};
pub use values::Values;
