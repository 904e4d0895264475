//! What our own command line shares with the library. It is no part of the API, and changes freely.

use std::path::{Path, PathBuf};
use std::sync::Arc;

pub use chartproof_template::Watcher;

use self::outline::{Folded, Section};
use self::unittest::{Options, Outcome, RunProgram};
pub use crate::base::atomic::write_file;
pub use crate::base::digest::file_digest;
pub use crate::base::input::read_file;
pub use crate::base::names::fits;
pub use crate::base::scratch::{abandon as abandon_scratch, before_first_use as before_first_scratch};
pub use crate::checks::unittest;
pub use crate::project::changes::Changes;
pub use crate::project::from::discover;
pub use crate::project::pulumi_check::PulumiCheck;
pub use crate::project::request::{Connections, Request};
use crate::project::{Entry, Runner};
use crate::report::{Check, Finding, Report, Suite};
pub use crate::server::lists::edits;
pub use crate::source::{ChartPart, DependencyStatus};
use crate::{Chart, Cluster, Comparison, Error, Fetcher, Helm, Limits, Release, Renderer, Result, Values};

/// A report in words, which every format for people prints.
pub mod outline {
    pub use crate::report::outline::{Entry, Excerpt, FieldDiff, Folded, Outline, Owner, Remedy, Section};
}

/// Declares, for each type, a trait that hands out some of its `pub(crate)` methods. They are documented there.
macro_rules! share_methods {
    ($($trait:ident for $type:ty { $(fn $name:ident($($argument:ident: $of:ty),*) -> $result:ty;)* })*) => {$(
        #[allow(missing_docs, clippy::needless_arbitrary_self_type)]
        pub trait $trait: Sized {
            $(fn $name($($argument: $of),*) -> $result;)*
        }

        #[allow(clippy::needless_arbitrary_self_type)]
        impl $trait for $type {
            $(fn $name($($argument: $of),*) -> $result {
                <$type>::$name($($argument),*)
            })*
        }
    )*};
}

share_methods! {
    ChartMethods for Chart {
        fn show(self: &Self, part: ChartPart, helm: Helm) -> Vec<u8>;
        fn show_values_at(self: &Self, template: &str, limits: &Limits) -> Result<String>;
        fn dependency_status(self: &Self) -> Vec<DependencyStatus>;
    }
    CheckMethods for Check {
        fn failure(self: &Self) -> Option<Section>;
    }
    EntryMethods for Entry {
        fn is_same_release(self: &Self, other: &Entry) -> bool;
        fn local_paths(self: &Self) -> impl Iterator<Item = PathBuf>;
        fn fault(self: &Self) -> Option<&Error>;
        fn hides_releases(self: &Self) -> bool;
        fn is_in_namespace(self: &Self, namespace: &str) -> bool;
        fn is_in(self: &Self, environment: &str) -> bool;
        fn relative_path(self: &Self) -> PathBuf;
        fn check_apart(entries: &[Entry], what: &str) -> Result<()>;
        fn check(self: &Self, outcome: Result<Report>) -> Check;
        fn kube_context(self: &Self) -> Option<&str>;
        fn is_from_a_tool(self: &Self) -> bool;
        fn snapshot_file(self: &Self) -> Option<PathBuf>;
    }
    FetcherMethods for Fetcher {
        fn is_url(name: &str) -> bool;
    }
    LimitsMethods for Limits {
        fn watched_by(self: Self, watcher: Arc<dyn Watcher>) -> Self;
    }
    ReleaseMethods for Release {
        fn name_from_template(template: &str, helm: Helm) -> Result<String>;
    }
    RendererMethods for Renderer {
        fn sweep_admitted(
            self: &Self, release: &Release, clusters: &[Cluster], comparison: &Comparison
        ) -> Result<Report>;
        fn unittest(self: &Self, charts: &[PathBuf], options: &Options) -> Result<Outcome>;
        fn render_unchecked(self: &Self, release: &Release) -> Result<Vec<(String, Vec<u8>)>>;
    }
    ReportMethods for Report {
        fn folded_findings(self: &Self) -> Vec<Folded<'_>>;
        fn section(self: &Self, finding: &Finding) -> Section;
    }
    RunnerMethods for Runner {
        fn store_builds(self: Self, folder: PathBuf) -> Self;
        fn is_untouched(self: &Self, path: &Path, revision: &str) -> Result<bool>;
        fn against_base(self: &Self, path: &Path, revision: &str) -> Result<Vec<Entry>>;
        fn changed(self: &Self, entries: Vec<Entry>) -> Changes;
        fn diff(self: &Self, entry: &Entry, options: &Comparison) -> Result<Report>;
        fn sweep(
            self: &Self, entry: &Entry, mocks: &[String], skips_refused: bool, options: &Comparison
        ) -> Result<Report>;
        fn drift_of_entry(
            self: &Self, entry: &Entry, ignored_managers: &[String], options: &Comparison
        ) -> Result<Report>;
        fn live_cluster(self: &Self, entry: &Entry) -> Result<Cluster>;
        fn release_on(self: &Self, entry: &Entry, cluster: Cluster) -> Result<Release>;
        fn diff_plan(
            self: &Self, name: &str, plan: &[u8], cluster: Option<Cluster>, comparison: &Comparison, run_program: Arc<RunProgram>
        ) -> Result<Suite>;
        fn post_renderer(
            self: Self, filter: impl Fn(&[u8]) -> Result<Vec<u8>> + Send + Sync + 'static
        ) -> Self;
    }
    SuiteMethods for Suite {
        fn table(self: &Self) -> Vec<[String; 3]>;
    }
    ValuesMethods for Values {
        fn with_file_contents(self: Self, name: impl Into<String>, contents: impl Into<Vec<u8>>) -> Self;
        fn set_file_names(self: &Self) -> Vec<String>;
    }
}
