//! A schema with everything that it refers to, ready to be applied.

use std::sync::OnceLock;

use bytes::Bytes;
use chartproof_gocompat::{Data, Map, Text, regexp};
use foldhash::HashMap;

use super::keyword::{Draft, Language};

#[derive(Default)]
pub(super) struct Graph {
    /// The first is the chart's own schema.
    pub resources: Vec<Resource>,
    /// The resource that starts at a schema, by that schema's [`identity`].
    pub starts: HashMap<usize, usize>,
    /// Every pattern, compiled when a value first meets it.
    pub patterns: HashMap<Text, OnceLock<Option<regexp::Regexp>>>,
    /// What each URL gave.
    pub downloads: Vec<(String, Bytes)>,
}

/// A schema that has a URL of its own, with all below it that have none.
pub(super) struct Resource {
    pub url: String,
    /// The resource that is the whole of its file.
    pub file: usize,
    pub language: Language,
    pub root: Data,
    pub anchors: HashMap<String, Data>,
    pub dynamic_anchors: HashMap<String, Data>,
    /// Where each reference in it leads, if validation can reach that reference.
    pub links: HashMap<Text, Target>,
}

#[derive(Clone)]
pub(super) enum Target {
    /// A schema, and the resource that it lies in.
    Schema(Data, usize),
    /// A draft's own meta-schema, which Helm carries and does not download.
    Draft(Draft),
}

/// Tells a schema from an equal one elsewhere. Clones of a map share their entries, and so their identity.
/// An empty schema has none, and needs none.
pub(super) fn identity(keywords: &Map) -> Option<usize> {
    keywords.iter().next().map(|(_, value)| std::ptr::from_ref(value).addr())
}

impl Graph {
    /// None if the pattern is too big to compile.
    pub fn matches(&self, pattern: &str, text: &str) -> Option<bool> {
        let compiled =
            self.patterns.get(pattern)?.get_or_init(|| regexp::Regexp::new(pattern.as_bytes()).ok());
        Some(compiled.as_ref()?.matches(text.as_bytes()).ok()?.next().is_some())
    }
}
