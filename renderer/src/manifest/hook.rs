//! Hooks, and what each way of installing does with them.

use super::Fate;
use crate::base::mode::Hooks;

/// The events that a `helm.sh/hook` annotation names.
#[derive(Clone, Copy, Debug, Default, PartialEq, Eq)]
pub(crate) struct Events {
    pub install: bool,
    pub upgrade: bool,
    pub delete: bool,
    pub rollback: bool,
    pub test: bool,
}

impl Events {
    pub const ANNOTATION: &str = "helm.sh/hook";

    /// `None` if any event is unknown, for which Helm drops the document.
    pub fn parse(annotation: &str) -> Option<Events> {
        let mut events = Events::default();
        for event in annotation.split(',') {
            *match event.trim().to_lowercase().as_str() {
                "pre-install" | "post-install" => &mut events.install,
                "pre-upgrade" | "post-upgrade" => &mut events.upgrade,
                "pre-delete" | "post-delete" => &mut events.delete,
                "pre-rollback" | "post-rollback" => &mut events.rollback,
                "test" | "test-success" => &mut events.test,
                _ => return None,
            } = true;
        }
        Some(events)
    }

    /// Whether only `helm test` runs it.
    pub fn is_only_test(self) -> bool {
        self == Events { test: true, ..Events::default() }
    }

    pub fn fate(self, hooks: Hooks) -> Fate {
        match hooks {
            Hooks::Run if self.is_only_test() => Fate::Dropped,
            Hooks::Run | Hooks::Printed => Fate::Hook,
            Hooks::PlainObjects if !self.test => Fate::Applied,
            Hooks::PlainObjects | Hooks::SyncPhases | Hooks::Dropped => Fate::Dropped,
        }
    }
}

/// What Argo CD does with an object that has its hook annotation, or Helm's.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub(crate) enum SyncHook {
    /// A sync counts as an install and as an upgrade, and a failed one as a rollback.
    Runs(Events),
    Never,
}

impl SyncHook {
    pub const ANNOTATION: &str = "argocd.argoproj.io/hook";

    /// Argo CD's own phases of a sync outrank Helm's events. Hooks for a delete are read from both.
    pub fn of(own: Option<&str>, helms: Option<&str>) -> Option<SyncHook> {
        own.or(helms)?;
        let names = |annotation: Option<&str>, words: &[&str]| {
            annotation.is_some_and(|text| text.split(',').any(|word| words.contains(&word.trim())))
        };
        let syncs = names(own, &["PreSync", "Sync", "PostSync"])
            || !names(own, &["Skip", "SyncFail"])
                && names(helms, &["pre-install", "post-install", "pre-upgrade", "post-upgrade"]);
        let events = Events {
            install: syncs,
            upgrade: syncs,
            delete: names(own, &["PreDelete", "PostDelete"]) || names(helms, &["pre-delete", "post-delete"]),
            rollback: names(own, &["SyncFail"]),
            test: false,
        };
        Some(if events == Events::default() { SyncHook::Never } else { SyncHook::Runs(events) })
    }
}
