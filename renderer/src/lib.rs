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
//! spec: {defaultBackend: {service: {name: web, port: {number: 80}}}}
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
//! 4. [`Renderer::compare`] compares several renders, finds the causes of what differs,
//!    and gives a [`report::Report`].
//! 5. [`project`] does all this for the many releases of a `chartproof.yaml`.
//!
//! Every call blocks, and may be made from any thread, also inside an async runtime. The crate prints
//! nothing, never exits, and reads the environment only in constructors that say so.
//!
//! | Feature | Gives |
//! |---|---|
//! | `fetch` | chart repositories and OCI registries |
//! | `verify` | checking a chart's signature |
//! | `cluster` | live clusters |
//! | `k8s-latest` | the version choice that `k8s-openapi` demands. Leave it off if you make your own. |
//!
//! All are on by default. With none, the crate has no network or async dependency.

#![warn(missing_docs)]

mod analysis;
mod base;
mod chart;
mod checks;
mod cluster;
#[doc(hidden)]
pub mod internal;
mod manifest;
pub mod project;
mod render;
pub mod report;
mod schema;
mod server;
mod source;
mod values;

pub use analysis::Comparison;
pub use base::dialect::Helm;
pub use base::error::{Error, ErrorKind, Location, Result};
pub use base::limits::{Cancel, Limit, Limits};
pub use base::mode::Mode;
pub use chart::Chart;
pub use checks::Subject;
pub use checks::drift::{Desired, Drift, StoredValues};
pub use checks::values::MergedValues;
pub use cluster::{Capabilities, Cluster, ClusterSource, KubeSettings, ObjectQuery, PodSecurity, Recorder};
pub use manifest::{Document, Object};
pub use render::{Manifest, Release, Renderer};
pub use source::{Access, Archive, ChartRef, Fetcher, FetcherBuilder, Progress, Repository, Signer};
pub use values::Values;
