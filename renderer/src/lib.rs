//! Renders Helm charts byte for byte as Helm does, and explains how ways of installing them differ.
//!
//! ```
//! use chartproof::{Chart, Cluster, Comparison, Limits, Mode, Release, Renderer, Values};
//!
//! let ingress = r#"
//! {{- if .Capabilities.APIVersions.Has "networking.k8s.io/v1/Ingress" }}
//! apiVersion: networking.k8s.io/v1
//! {{- end }}
//! kind: Ingress
//! metadata: {name: {{ .Values.name }} }
//! "#;
//! let files = [("Chart.yaml", "{apiVersion: v2, name: shop, version: 1.0.0}"), ("templates/ingress.yaml", ingress)];
//! let release = Release::new("shop", Chart::from_files(files, &Limits::default())?)
//!     .values(Values::new().set("name=web"))
//!     .cluster(Cluster::mock("1.34")?);
//!
//! let renderer = Renderer::new();
//! assert_eq!(renderer.render(&release)?.objects()?[0].name(), "web");
//!
//! let report = renderer.compare(&release, &Comparison::new().modes([Mode::Chart]))?;
//! assert_eq!(report.findings[0].kind.name(), "missing");
//! assert_eq!(report.findings[0].causes[0].location.line, Some(2));
//! # Ok::<(), chartproof::Error>(())
//! ```
//!
//! Data flows one way, and each stage knows only those before it:
//!
//! 1. A [`Fetcher`] finds what a [`ChartRef`] names, and loads a [`Chart`].
//! 2. A [`Release`] adds [`Values`], a [`Cluster`], a [`Mode`], a [`Helm`] and [`Limits`].
//! 3. [`Renderer::render`] makes a [`Manifest`] of it.
//! 4. [`Renderer::compare`] holds several renders against each other, finds the causes of what differs,
//!    and gives a [`report::Report`].
//! 5. [`project`] does all this for the many releases of a `chartproof.yaml`.
//!
//! Every call blocks, and may be made from any thread, also inside an async runtime. The crate prints
//! nothing, never exits, and reads the environment only in constructors that say so.
//!
//! | Feature | Gives |
//! |---|---|
//! | `fetch` | chart repositories and OCI registries |
//! | `cluster` | live clusters |
//! | `k8s-latest` | the version choice that `k8s-openapi` demands. Leave it off if you make your own. |
//!
//! All three are on by default. With none, the crate has no network or async dependency.

#![warn(missing_docs)]

#[cfg_attr(not(feature = "fetch"), allow(dead_code))]
mod atomic;
mod chart;
mod cluster;
mod compare;
mod dialect;
mod digest;
mod drift;
mod error;
mod explain;
mod golden;
mod input;
mod limits;
mod losses;
mod manifest;
mod merged;
mod mode;
mod post_render;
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
