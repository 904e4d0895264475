//! Whether a Kubernetes API server takes an object.
//!
//! An object is first read as its kind: by `schema` if that is built in, and by `custom` if a definition gives
//! it. What is left goes through the server's own `rules`, and a change to it through `updates`. The `plugins`
//! judge it by the objects that a cluster has for that purpose.
//!
//! This crate is internal to `chartproof` and makes no promise of stability.

mod cel;
mod compiled;
mod custom;
mod field;
mod nearest;
mod plugins;
mod quantity;
mod rules;
mod schema;
mod syntax;
mod updates;
mod verdict;

use chartproof_gocompat::Data;

pub use crate::cel::Limits;
use crate::cel::Meter;
use crate::custom::Definitions;
use crate::field::Report;
pub use crate::plugins::{Denial, Level, Parameters, Pod, Policy, Request, Ruling, Standard};
pub use crate::quantity::Quantity;
pub use crate::schema::Typing;
use crate::schema::{MINORS, Schema};
pub use crate::verdict::{Apply, Refusal, RefusalKind, Verdict};

/// An API server of one minor version, with its default feature gates and no admission plugins.
#[derive(Clone)]
pub struct Server {
    minor: u32,
    definitions: Definitions,
    limits: Limits,
}

impl Server {
    /// A server of Kubernetes 1.`minor`, or of the nearest version that is known.
    pub fn new(minor: u32) -> Server {
        Server {
            minor: minor.clamp(*MINORS.start(), *MINORS.end()),
            definitions: Definitions::default(),
            limits: Limits::default(),
        }
    }

    /// The same server, which leaves a CEL expression unchecked where it would exceed `limits`.
    #[must_use]
    pub fn within(self, limits: Limits) -> Server {
        Server { limits, ..self }
    }

    /// The minor version that it behaves as.
    pub fn minor(&self) -> u32 {
        self.minor
    }

    /// Adds a CustomResourceDefinition, in place of any earlier one of its name.
    pub fn define(&mut self, crd: &Data) {
        self.definitions.add(crd);
    }

    /// Whether the object's kind and version are built in, or given by a definition.
    pub fn has_schema(&self, object: &Data) -> bool {
        let (api_version, kind) = identity(object);
        self.definitions.version(api_version, kind).is_some()
            || Schema::of(self.minor).kind(api_version, kind).is_some()
    }

    /// The plural of a custom kind, by its definition.
    pub fn plural(&self, object: &Data) -> Option<&str> {
        let (api_version, kind) = identity(object);
        Some(self.definitions.version(api_version, kind)?.plural)
    }

    /// The object as a policy sees it: with its defaults, and without what is not stored. `None` if it cannot be read.
    pub fn stored(&self, object: &Data) -> Option<Data> {
        let (api_version, kind) = identity(object);
        let schema = Schema::of(self.minor);
        let reading = Report::new(self.minor, Apply::Lenient);
        let stored = if let Some(shape) = schema.kind(api_version, kind) {
            let decoded = schema.decode(&shape, reading.root(object));
            schema.stored(&shape, decoded.as_ref().unwrap_or(object), 0)
        } else if let Some(version) = self.definitions.version(api_version, kind) {
            version.stored(reading.root(object))
        } else {
            object.clone()
        };
        (!reading.is_malformed()).then_some(stored)
    }

    /// The verdict on creating `object`.
    pub fn create(&self, object: &Data, apply: Apply) -> Verdict {
        self.admit(object, None, apply)
    }

    /// What becomes of `created`, the verdict on creating `new`, where `old` exists. A custom resource may then keep
    /// a value that its definition no longer allows. [`Server::update`] says what is refused of the change itself.
    pub fn replace(&self, old: &Data, new: &Data, apply: Apply, created: Verdict) -> Verdict {
        let (api_version, kind) = identity(new);
        if self.definitions.version(api_version, kind).is_none() {
            return created;
        }
        let mut verdict = created;
        if !verdict.refusals.is_empty() {
            let mut kept = std::mem::take(&mut verdict.refusals);
            verdict = self.admit(new, Some(old), apply);
            kept.retain(|refusal| !verdict.refusals.contains(refusal));
            verdict.kept = kept;
        }
        verdict.unchecked = verdict.unchecked.or_else(|| self.change(old, new, apply).unchecked);
        verdict
    }

    fn admit(&self, object: &Data, old: Option<&Data>, apply: Apply) -> Verdict {
        let (api_version, kind) = identity(object);
        let schema = Schema::of(self.minor);
        let reading = Report::new(self.minor, apply);
        let built_in = schema.kind(api_version, kind);
        let read = if let Some(shape) = &built_in {
            schema.decode(shape, reading.root(object))
        } else if let Some(version) = self.definitions.version(api_version, kind) {
            Some(version.admit(reading.root(object), old, &Meter::new(&self.limits)))
        } else {
            let unchecked = Some(Refusal::at(&[], format!("there is no schema for {kind} in {api_version}")));
            return Verdict { unchecked, ..Verdict::default() };
        };
        let mut verdict = reading.verdict();
        // What a rule would say of a value of the wrong type only repeats that fault.
        if !reading.is_malformed() {
            let checking = Report::new(self.minor, apply);
            rules::check(checking.root(read.as_ref().unwrap_or(object)), built_in.is_some());
            rules::check_last_applied(checking.root(object));
            verdict.refusals.append(&mut checking.verdict().refusals);
        }
        verdict
    }

    /// What [`Server::create`] says, where it said `strict` under server-side apply. That is the strictest reader of a
    /// built-in kind, so what it takes as it stands need not be read again.
    pub fn create_otherwise(&self, object: &Data, apply: Apply, strict: &Verdict) -> Verdict {
        let (api_version, kind) = identity(object);
        if *strict != Verdict::default() || Schema::of(self.minor).kind(api_version, kind).is_none() {
            return self.create(object, apply);
        }
        let checking = Report::new(self.minor, apply);
        rules::check_last_applied(checking.root(object));
        checking.verdict()
    }

    /// The faults in the templates of a StatefulSet that this server takes, and refuses only in its pods and claims.
    pub fn unseen_in_templates(&self, set: &Data) -> Vec<Refusal> {
        if self.minor >= 34 || !self.create(set, Apply::Lenient).refusals.is_empty() {
            return Vec::new();
        }
        let Some(stored) = self.stored(set) else { return Vec::new() };
        let checking = Report::new(self.minor, Apply::Lenient);
        rules::stateful_templates(checking.root(&stored).key("spec"));
        checking.verdict().refusals
    }

    /// What is refused in changing `old` to `new`, beyond what [`Server::create`] says of `new`.
    ///
    /// `old` is the manifest that was applied before, or the object as a server holds it.
    pub fn update(&self, old: &Data, new: &Data, apply: Apply) -> Vec<Refusal> {
        self.change(old, new, apply).refusals
    }

    /// Why Helm 3 or `kubectl apply` cannot make the patch from `old` to `new`, even if the two are equal.
    pub fn unpatchable(&self, old: &Data, new: &Data, apply: Apply) -> Vec<Refusal> {
        let (api_version, kind) = identity(new);
        let schema = Schema::of(self.minor);
        let report = Report::new(self.minor, apply);
        if let Some(shape) = schema.kind(api_version, kind)
            && apply != Apply::ServerSide
        {
            updates::patch::check(schema, &shape, old, report.root(new));
        }
        report.verdict().refusals
    }

    fn change(&self, old: &Data, new: &Data, apply: Apply) -> Verdict {
        let (api_version, kind) = identity(new);
        if old == new {
            return Verdict::default();
        }
        let Some(version) = self.definitions.version(api_version, kind) else {
            return Verdict { refusals: updates::check(old, new, self.minor, apply), ..Verdict::default() };
        };
        let report = Report::new(self.minor, apply);
        version.update(old, report.root(new), &Meter::new(&self.limits));
        report.verdict()
    }
}

/// The `apiVersion` and the `kind`.
fn identity(object: &Data) -> (&str, &str) {
    let text = |key| object.get(key).and_then(Data::as_str).unwrap_or_default();
    (text("apiVersion"), text("kind"))
}

/// Whether the object comes from a server, and not from a manifest.
fn is_live(object: &Data) -> bool {
    object.at(&["metadata", "uid"]).and_then(Data::as_str).is_some_and(|uid| !uid.is_empty())
}

/// The group of an `apiVersion`, which is empty for the core group.
fn group_of(api_version: &str) -> &str {
    api_version.split_once('/').map_or("", |(group, _)| group)
}
