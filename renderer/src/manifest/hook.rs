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
            Hooks::SyncPhases if self.install || self.upgrade || self.delete => Fate::Hook,
            Hooks::PlainObjects | Hooks::SyncPhases | Hooks::Dropped => Fate::Dropped,
        }
    }
}
