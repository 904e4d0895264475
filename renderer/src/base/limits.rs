//! What one call may spend, and how to stop it early.

use std::path::PathBuf;
use std::str::FromStr;
use std::sync::Arc;
use std::sync::atomic::{AtomicBool, Ordering};
use std::time::{Duration, Instant};

use chartproof_gocompat::yaml;
use chartproof_template::{self as template, Budget, Watcher};

use crate::{Error, Result};

const MIB: u64 = 1 << 20;

/// One thing that a call can run out of.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
#[non_exhaustive]
pub enum Limit {
    /// Nested `include`, `template` and `tpl` calls together.
    Depth,
    /// Nesting within a template, YAML or JSON.
    Nesting,
    /// Items of one list.
    ListItems,
    /// Bytes of one string.
    StringBytes,
    /// Bytes of one render, output included.
    RenderBytes,
    /// Evaluation steps of one render.
    Steps,
    /// Seconds of one render.
    Seconds,
    /// Bytes that the aliases of one YAML document expand to.
    AliasBytes,
    /// Bytes of an unpacked chart, over all nested archives.
    ChartBytes,
    /// Levels of subcharts.
    ChartDepth,
    /// Bytes of one download or input file: an index, a registry's reply, a snapshot, a manifest.
    InputBytes,
}

/// Each limit with its name and default, in the order of the variants.
const TABLE: [(Limit, &str, u64); 11] = [
    (Limit::Depth, "depth", 10_000),
    (Limit::Nesting, "nesting", 1_000),
    (Limit::ListItems, "list-items", 10_000_000),
    (Limit::StringBytes, "string-bytes", 128 * MIB),
    (Limit::RenderBytes, "render-bytes", 1024 * MIB),
    (Limit::Steps, "steps", 200_000_000),
    (Limit::Seconds, "seconds", 120),
    (Limit::AliasBytes, "alias-bytes", 64 * MIB),
    (Limit::ChartBytes, "chart-bytes", 256 * MIB),
    (Limit::ChartDepth, "chart-depth", 64),
    (Limit::InputBytes, "input-bytes", 256 * MIB),
];

impl Limit {
    /// The name that errors and `--limit` use, such as `list-items`.
    pub fn name(self) -> &'static str {
        TABLE[self as usize].1
    }

    pub(crate) fn of_yaml(limit: yaml::Limit) -> Self {
        match limit {
            yaml::Limit::Depth => Limit::Nesting,
            yaml::Limit::AliasBytes => Limit::AliasBytes,
        }
    }

    pub(crate) fn of_template(limit: template::Limit) -> Self {
        match limit {
            template::Limit::Depth => Limit::Depth,
            template::Limit::Nesting => Limit::Nesting,
            template::Limit::ListItems => Limit::ListItems,
            template::Limit::StringBytes => Limit::StringBytes,
            template::Limit::RenderBytes => Limit::RenderBytes,
            template::Limit::Steps => Limit::Steps,
            template::Limit::Time => Limit::Seconds,
        }
    }
}

impl FromStr for Limit {
    type Err = Error;

    fn from_str(name: &str) -> Result<Self> {
        TABLE.iter().find(|row| row.1 == name).map(|row| row.0).ok_or_else(|| {
            Error::input(format!(
                "no limit is named {name:?}; there are {}",
                TABLE.map(|row| row.1).join(", ")
            ))
        })
    }
}

/// What a call may spend, and the token that cancels it. The defaults are far above any real chart.
#[derive(Clone, Debug)]
pub struct Limits {
    amounts: [u64; TABLE.len()],
    allows_outside_links: bool,
    allowed_outside: Vec<PathBuf>,
    cancel: Option<Cancel>,
    watcher: Option<Arc<dyn Watcher>>,
}

impl Default for Limits {
    fn default() -> Self {
        Limits {
            amounts: TABLE.map(|row| row.2),
            allows_outside_links: false,
            allowed_outside: Vec::new(),
            cancel: None,
            watcher: None,
        }
    }
}

impl Limits {
    /// Sets one limit.
    #[must_use]
    pub fn with(mut self, limit: Limit, amount: u64) -> Self {
        self.amounts[limit as usize] = amount;
        self
    }

    /// Lets the files of a chart or a project name this file, or any below this folder. By default a path or a
    /// symbolic link is refused if it leads into `.git`, or out of the git work tree (outside git, the working folder).
    #[must_use]
    pub fn allow_outside(mut self, path: impl Into<PathBuf>) -> Self {
        self.allowed_outside.push(path.into());
        self
    }

    pub(crate) fn allowed_outside(&self) -> &[PathBuf] {
        &self.allowed_outside
    }

    /// Follows every symbolic link of a chart or a project, as Helm does, wherever it leads.
    #[must_use]
    pub fn allow_outside_links(self, allows_outside_links: bool) -> Self {
        Limits { allows_outside_links, ..self }
    }

    pub(crate) fn allows_outside_links(&self) -> bool {
        self.allows_outside_links
    }

    /// Makes calls under these limits stop when `cancel` is triggered.
    #[must_use]
    pub fn cancelled_by(mut self, cancel: &Cancel) -> Self {
        self.cancel = Some(cancel.clone());
        self
    }

    /// Tells `watcher` what befalls calls under these limits, and no others.
    #[must_use]
    pub(crate) fn watched_by(self, watcher: Arc<dyn Watcher>) -> Self {
        Limits { watcher: Some(watcher), ..self }
    }

    pub(crate) fn warn(&self, message: &str) {
        self.watcher.iter().for_each(|watcher| watcher.warns(message));
    }

    /// The amount of one limit.
    pub fn get(&self, limit: Limit) -> u64 {
        self.amounts[limit as usize]
    }

    pub(crate) fn amounts(&self) -> &[u64] {
        &self.amounts
    }

    pub(crate) fn size(&self, limit: Limit) -> usize {
        usize::try_from(self.get(limit)).unwrap_or(usize::MAX)
    }

    pub(crate) fn check_cancelled(&self) -> Result<()> {
        if self.cancel.as_ref().is_some_and(Cancel::is_cancelled) { Err(Error::cancelled()) } else { Ok(()) }
    }

    /// How to read YAML or JSON within these limits.
    pub(crate) fn yaml(&self) -> yaml::Options {
        let (max_depth, max_alias_bytes) = (self.size(Limit::Nesting), self.size(Limit::AliasBytes));
        yaml::Options { max_depth, max_alias_bytes, ..yaml::Options::default() }
    }

    /// The budget of a render that starts now.
    pub(crate) fn budget(&self) -> Budget<'_> {
        Budget {
            depth: self.size(Limit::Depth),
            nesting: self.size(Limit::Nesting),
            list_items: self.size(Limit::ListItems),
            string_bytes: self.size(Limit::StringBytes),
            render_bytes: self.size(Limit::RenderBytes),
            steps: self.get(Limit::Steps),
            deadline: Instant::now().checked_add(Duration::from_secs(self.get(Limit::Seconds))),
            cancelled: self.cancel.as_ref().map(|cancel| &*cancel.0),
            watcher: self.watcher.as_deref(),
        }
    }
}

/// Stops calls from another thread. Clones share one state.
#[derive(Clone, Debug, Default)]
pub struct Cancel(Arc<AtomicBool>);

impl Cancel {
    /// A token that is not yet triggered.
    pub fn new() -> Self {
        Self::default()
    }

    /// Makes every call that holds this token fail with [`ErrorKind::Cancelled`](crate::ErrorKind).
    pub fn cancel(&self) {
        self.0.store(true, Ordering::Relaxed);
    }

    /// Whether [`cancel`](Self::cancel) was called.
    pub fn is_cancelled(&self) -> bool {
        self.0.load(Ordering::Relaxed)
    }
}
