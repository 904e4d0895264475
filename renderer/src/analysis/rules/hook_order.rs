//! `stuck`: a pod needs an object of its own unit that comes too late for it, or that is deleted again.
//!
//! Helm waits for each hook that is a Job or a Pod before it goes on, and Argo CD for every workload of a wave. So
//! what such a pod needs must come before it, or the deploy waits until its time is up.

use super::reference::Reference;
use super::{Fault, Faults, Scene, pod_needs};
use crate::Result;
use crate::analysis::RenderedObject;
use crate::analysis::environment::Member;
use crate::base::mode::Hooks;
use crate::manifest::{Events, Role, SyncHook};
use crate::report::FindingKind;

const WEIGHT: &str = "helm.sh/hook-weight";

#[derive(Clone, Copy, PartialEq, Eq)]
enum Deploy {
    Install,
    Upgrade,
    Delete,
}

#[derive(Clone, Copy, PartialEq, Eq, PartialOrd, Ord)]
enum Phase {
    Before,
    /// Among the plain objects.
    Main,
    After,
}

/// When an object is created within one deploy.
#[derive(PartialEq, Eq, PartialOrd, Ord)]
struct Turn<'a> {
    phase: Phase,
    weight: i64,
    /// Helm runs hooks of one weight by their names, and those of one name by their kinds. Argo CD applies a wave at once.
    within_weight: Option<(&'a str, usize)>,
}

/// The tool that sets the order.
#[derive(Clone, Copy, PartialEq, Eq)]
enum Tool {
    Helm,
    ArgoCd,
}

/// Why an object is not there for a pod.
enum Gap {
    TooLate,
    NotInThisDeploy,
    Deleted,
}

pub(super) fn check<'a>(scene: &Scene<'a>, faults: &mut Faults<'a>) -> Result<()> {
    for (workload, _) in scene.workloads().filter(|(workload, _)| scene.is_own(*workload)) {
        let unit = scene.unit_of(workload);
        let tool = match unit.hooks() {
            Hooks::SyncPhases => Tool::ArgoCd,
            _ if unit.plan().is_some() && unit.is_helm_release() => Tool::Helm,
            _ => continue,
        };
        for need in pod_needs::needs(workload).iter().filter(|need| !need.is_optional) {
            let mut creators = scene.environment.own.named(&need.kind, need.namespace.as_ref(), &need.name);
            creators.retain(|creator| need.is_met_by(creator));
            if creators.is_empty() || !creators.iter().all(|creator| creator.is_beside(workload)) {
                continue;
            }
            let waiting = Waiting { scene, tool, workload, need, creators };
            if let Some(fault) = waiting.fault() {
                faults.add(fault);
            }
        }
    }
    Ok(())
}

/// A workload, one thing that it needs, and the objects of its unit that are that thing.
struct Waiting<'s, 'a> {
    scene: &'s Scene<'a>,
    tool: Tool,
    workload: Member<'a>,
    need: &'s Reference,
    creators: Vec<Member<'a>>,
}

impl<'a> Waiting<'_, 'a> {
    fn fault(&self) -> Option<Fault<'a>> {
        // What an upgrade runs is judged by that upgrade, for which the install is long over.
        let is_upgraded =
            self.scene.deployed().is_some() && !self.tool.turns(self.workload, Deploy::Upgrade).is_empty();
        let deploys = [Deploy::Install, Deploy::Upgrade, Deploy::Delete];
        let mut deploys = deploys.into_iter().filter(|deploy| *deploy != Deploy::Install || !is_upgraded);
        let (deploy, gap) = deploys.find_map(|deploy| Some((deploy, self.gap(deploy)?)))?;

        let need = self.need;
        let occasion = match (self.tool, deploy) {
            (Tool::Helm, Deploy::Install) => "an install",
            (Tool::Helm, Deploy::Upgrade) => "the upgrade",
            (Tool::ArgoCd, Deploy::Install) => "the first sync",
            (Tool::ArgoCd, Deploy::Upgrade) => "the sync",
            (_, Deploy::Delete) => "an uninstall",
        };
        let (message, remark, advice) = match gap {
            Gap::TooLate => (
                format!("{occasion} waits for it, and creates {need} only afterwards"),
                "this comes later",
                match self.tool {
                    Tool::Helm => {
                        "make that object a hook of the same event with a lower weight, or run this one later"
                    }
                    Tool::ArgoCd => "give that object an earlier phase or sync wave than this one",
                },
            ),
            Gap::NotInThisDeploy => (
                format!("its pods cannot start: {need} is a hook that {occasion} does not run"),
                "this is the hook",
                "add the event to that hook, or make it a plain object",
            ),
            Gap::Deleted if deploy == Deploy::Delete => (
                format!("{occasion} waits for it, and has deleted {need} by then"),
                "this is deleted before",
                "make that object a hook of the same event, with a lower weight",
            ),
            Gap::Deleted => (
                format!("its pods cannot start: {need} is a hook that is deleted once it has succeeded"),
                "its delete policy removes it",
                "take the deletion on success out of that hook's delete policy",
            ),
        };
        let fault =
            Fault::new(FindingKind::Stuck, self.workload, message).topic(format!("the turn of {need}"));
        let fault = fault.at(self.workload, &need.path, format!("it asks for {}", need.name));
        Some(fault.at_name(self.creators[0], remark).advice(advice))
    }

    /// Why no creator serves the workload at one of its turns in this deploy.
    fn gap(&self, deploy: Deploy) -> Option<Gap> {
        let mut turns = self.tool.turns(self.workload, deploy);
        // An uninstall starts no pods but those of its hooks.
        turns.retain(|turn| deploy != Deploy::Delete || turn.phase != Phase::Main);
        let gap = turns.iter().find_map(|turn| self.gap_at(deploy, turn))?;
        if deploy != Deploy::Install && self.is_left_from_earlier(deploy) {
            return None;
        }
        // Another unit may bring it too. The others are read only now, which is seldom.
        let Reference { kind, namespace, name, .. } = self.need;
        let mut creators = self.scene.environment.named(kind, namespace.as_ref(), name);
        creators.all(|creator| creator.is_beside(self.workload)).then_some(gap)
    }

    fn gap_at(&self, deploy: Deploy, own: &Turn<'_>) -> Option<Gap> {
        let mut gap = Gap::NotInThisDeploy;
        for &creator in &self.creators {
            for turn in self.tool.turns(creator, deploy) {
                if deploy == Deploy::Delete && turn.phase == Phase::Main {
                    // An uninstall deletes the plain objects between its two phases of hooks.
                    if own.phase == Phase::Before || creator.run.unit.keeps(&creator.data) {
                        return None;
                    }
                    gap = Gap::Deleted;
                } else if turn > *own && self.tool.waits_for(&self.workload, own) {
                    gap = Gap::TooLate;
                } else if self.is_deleted_before_use(creator, &turn, own) {
                    gap = Gap::Deleted;
                } else {
                    return None;
                }
            }
        }
        Some(gap)
    }

    /// Helm deletes such a hook when its event is over, and Argo CD when the whole sync is.
    fn is_deleted_before_use(&self, creator: Member<'_>, turn: &Turn<'_>, own: &Turn<'_>) -> bool {
        let is_done_by_then = self.workload.runs_once()
            && match self.tool {
                Tool::Helm => own.phase == turn.phase,
                Tool::ArgoCd => true,
            };
        self.tool.deletes_on_success(&creator) && !is_done_by_then
    }

    /// Whether the install, or the deploy before this one, has left it in the cluster.
    fn is_left_from_earlier(&self, deploy: Deploy) -> bool {
        let Reference { kind, namespace, name, .. } = self.need;
        let stays = |it: &Member<'_>| {
            !self.tool.turns(*it, Deploy::Install).is_empty() && !self.tool.deletes_on_success(it)
        };
        match (deploy, self.scene.deployed()) {
            (Deploy::Upgrade, Some(deployed)) => deployed
                .named(kind, namespace.as_ref(), name)
                .iter()
                .any(|old| stays(old) && self.need.is_met_by(old)),
            (Deploy::Delete, _) => self.creators.iter().any(|it| stays(it) && self.tool.is_hook(it)),
            _ => self.creators.iter().any(stays),
        }
    }
}

impl Tool {
    fn is_hook(self, object: &RenderedObject) -> bool {
        object.annotation(Events::ANNOTATION).is_some()
            || self == Tool::ArgoCd && object.annotation(SyncHook::ANNOTATION).is_some()
    }

    /// A hook may have no turn in a deploy, or one before the plain objects and one after them.
    fn turns<'a>(self, member: Member<'a>, deploy: Deploy) -> Vec<Turn<'a>> {
        let phases = match member.role {
            Role::Crd => vec![Phase::Before],
            // Flux can turn off the hooks of one deploy alone.
            Role::Hook(events) if deploy == Deploy::Install && !events.install => Vec::new(),
            Role::Hook(events) if deploy == Deploy::Upgrade && !events.upgrade => Vec::new(),
            _ if self.is_hook(&member) => self.phases_of_hook(&member, deploy),
            _ => vec![Phase::Main],
        };
        phases.into_iter().map(|phase| self.turn(member, phase)).collect()
    }

    fn turn<'a>(self, member: Member<'a>, phase: Phase) -> Turn<'a> {
        let object = member.object;
        let number = |key| object.annotation(key)?.trim().parse().ok();
        match self {
            Tool::Helm if object.role == Role::Crd => Turn { phase, weight: i64::MIN, within_weight: None },
            Tool::Helm if phase == Phase::Main => Turn { phase, weight: 0, within_weight: None },
            Tool::Helm => {
                let within_weight = Some((&*object.key.name, member.position));
                Turn { phase, weight: number(WEIGHT).unwrap_or(0), within_weight }
            }
            Tool::ArgoCd => {
                let wave = number("argocd.argoproj.io/sync-wave").or_else(|| number(WEIGHT));
                Turn { phase, weight: wave.unwrap_or(0), within_weight: None }
            }
        }
    }

    fn phases_of_hook(self, hook: &RenderedObject, deploy: Deploy) -> Vec<Phase> {
        let own_phases = if self == Tool::ArgoCd { hook.annotation(SyncHook::ANNOTATION) } else { None };
        let names: &[(&str, Phase)] = match (deploy, self, own_phases) {
            (Deploy::Delete, _, Some(_)) => &[("PreDelete", Phase::Before), ("PostDelete", Phase::After)],
            (Deploy::Delete, _, None) => &[("pre-delete", Phase::Before), ("post-delete", Phase::After)],
            (_, _, Some(_)) => {
                &[("PreSync", Phase::Before), ("Sync", Phase::Main), ("PostSync", Phase::After)]
            }
            (_, Tool::ArgoCd, None) => &[
                ("pre-install", Phase::Before),
                ("pre-upgrade", Phase::Before),
                ("post-install", Phase::After),
                ("post-upgrade", Phase::After),
            ],
            (Deploy::Install, Tool::Helm, None) => {
                &[("pre-install", Phase::Before), ("post-install", Phase::After)]
            }
            (Deploy::Upgrade, Tool::Helm, None) => {
                &[("pre-upgrade", Phase::Before), ("post-upgrade", Phase::After)]
            }
        };
        let events = own_phases.or(hook.annotation(Events::ANNOTATION));
        names.iter().filter(|(name, _)| lists(events, name)).map(|(_, phase)| *phase).collect()
    }

    /// Whether the deploy goes on only once the pods of `workload` have run.
    fn waits_for(self, workload: &RenderedObject, turn: &Turn<'_>) -> bool {
        match self {
            Tool::Helm => turn.phase != Phase::Main && workload.runs_once(),
            Tool::ArgoCd => {
                workload.runs_once()
                    || matches!(&*workload.key.kind, "Deployment" | "StatefulSet" | "DaemonSet" | "Rollout")
            }
        }
    }

    fn deletes_on_success(self, object: &RenderedObject) -> bool {
        let by_argo_cd = lists(object.annotation("argocd.argoproj.io/hook-delete-policy"), "HookSucceeded");
        self.is_hook(object)
            && (object.has_delete_policy("hook-succeeded") || self == Tool::ArgoCd && by_argo_cd)
    }
}

fn lists(annotation: Option<&str>, name: &str) -> bool {
    annotation.is_some_and(|text| text.split(',').any(|it| it.trim().eq_ignore_ascii_case(name)))
}
