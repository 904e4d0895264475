//! `dangling`: a Service selects no pod, or none of its pods has the port that it names.
//!
//! A number as `targetPort` is never a fault, since a container need not declare the ports that it listens on.

use chartproof_gocompat::{Data, Map, Text};
use foldhash::{HashMap, HashSet};

use super::reference::listed;
use super::{Fault, Faults, Scene};
use crate::Result;
use crate::analysis::environment::{Field, Member, has_labels, kinds};
use crate::cluster::{Answer, ObjectQuery};
use crate::manifest::Fate;
use crate::report::{FindingKind, Resource};

/// The answers that many Services of a namespace share.
#[derive(Default)]
struct Known<'a> {
    /// Those of [`Service::may_get_other_pods`].
    other_pods: HashMap<(Text, bool), bool>,
    /// The first workload that lasts and has these labels.
    first_pods: HashMap<(Text, String), Option<Member<'a>>>,
    /// The workloads of the check's own that some Service selects, each by its unit and its position.
    served: HashMap<Text, HashSet<(usize, usize)>>,
}

const NO_POD: &str = "it selects no pod";

pub(super) fn check<'a>(scene: &Scene<'a>, faults: &mut Faults<'a>) -> Result<()> {
    let mut known = Known::default();
    for service in scene.subjects().filter_map(|member| Service::of(scene, member)) {
        if service.pods().next().is_some() {
            service.check_ports(faults);
        } else {
            service.check_selector(&mut known, faults)?;
        }
    }
    Ok(())
}

/// A Service that has a selector.
struct Service<'s, 'a> {
    scene: &'s Scene<'a>,
    member: Member<'a>,
    namespace: &'a Text,
    field: Field<'a>,
    selector: &'a Map,
}

impl<'s, 'a> Service<'s, 'a> {
    fn of(scene: &'s Scene<'a>, member: Member<'a>) -> Option<Self> {
        if !kinds::SERVICE.is_of(&member.key)
            || member.root().text("spec.type").as_deref() == Some("ExternalName")
        {
            return None;
        }
        let field = member.root().at("spec.selector")?;
        let selector = field.data.as_map().filter(|selector| !selector.is_empty())?;
        Some(Service { scene, member, namespace: member.namespace()?, field, selector })
    }

    fn pods(&self) -> impl Iterator<Item = Member<'a>> + use<'a> {
        self.scene.environment.selected(self.namespace, self.selector)
    }

    fn check_ports(&self, faults: &mut Faults<'a>) {
        // A headless Service gives names to its pods whatever ports it lists, so only losing a port is worth telling.
        let is_headless = self.member.root().text("spec.clusterIP").as_deref() == Some("None");
        if is_headless && !self.scene.is_background() && self.earlier_self().is_none() {
            return;
        }
        let protocol = |port: &Field<'_>| port.text("protocol").unwrap_or_else(|| "TCP".into());
        for port in self.member.root().items("spec.ports") {
            let Some(target) = port.at("targetPort") else { continue };
            let Some(name) = target.data.as_str().filter(|name| !name.is_empty()) else { continue };
            let may_have_it = |workload: Member<'_>| {
                let Some(pods) = workload.pods() else { return false };
                let is_it = |own: &Field<'_>| {
                    own.text("name").as_deref() == Some(name) && protocol(own) == protocol(&port)
                };
                pods.ports().iter().any(is_it) || pods.asks_for_sidecars() && !self.had_port(name)
            };
            if self.pods().any(may_have_it) {
                continue;
            }
            // The pods of a hook often share their labels with those that an operator creates for the Service.
            let Some(workload) = self.pods().find(|it| it.fate != Fate::Hook) else { continue };
            let ports = workload.object.pods().map(|pods| pods.ports()).unwrap_or_default();
            let names: Vec<_> = ports.iter().filter_map(|port| port.text("name")).collect();
            let message = format!("no pod that it selects has a {} port named {name}", protocol(&port));
            let fault = Fault::new(FindingKind::Dangling, self.member, message);
            let fault = fault.at(self.member, &target.path, format!("it asks for {name}"));
            faults.add(match ports.iter().find_map(|port| port.at("name")) {
                Some(first) => fault.at(workload, &first.path, format!("its pods have {}", listed(&names))),
                None => fault.at_name(workload, "its pods name no port"),
            });
        }
    }

    /// Whether the other side shows that no sidecar brings the port: its pods had it themselves.
    fn had_port(&self, name: &str) -> bool {
        let Some(precedent) = self.scene.precedent() else { return false };
        let workloads = precedent.selected(self.namespace, self.selector);
        let mut ports = workloads.iter().filter_map(|it| it.object.pods()).flat_map(|pods| pods.ports());
        ports.any(|port| port.text("name").as_deref() == Some(name))
    }

    fn check_selector(&self, known: &mut Known<'a>, faults: &mut Faults<'a>) -> Result<()> {
        let fault = Fault::new(FindingKind::Dangling, self.member, NO_POD);
        let fault =
            fault.at(self.member, &self.field.path, format!("it asks for {}", labels_text(self.selector)));
        let earlier = self.earlier_pods();
        let question = (self.namespace.clone(), earlier.is_some());
        if *known.other_pods.entry(question).or_insert_with(|| self.may_get_other_pods(earlier.is_some())) {
            return Ok(());
        }
        let is_in_cluster = self.ask_cluster()?;
        let near = self.nearest_pods(known);
        let is_certain = earlier.is_some()
            || is_in_cluster == Some(false)
            || is_in_cluster.is_none() && near.is_some_and(|near| self.is_meant_for(near, known));
        if is_certain && !self.scene.is_background() {
            faults.add(match (near, earlier) {
                (Some(near), _) => self.pointing_at(fault, near),
                (None, Some(earlier)) => fault.at_name(earlier, "these were its pods"),
                (None, None) => fault,
            });
        } else if is_in_cluster != Some(true) {
            let namespace = Some(self.namespace.to_string());
            let pods = Resource {
                api_version: "v1".into(),
                kind: "Pod".into(),
                namespace,
                name: labels_text(self.selector),
            };
            faults.require(self.member, NO_POD, pods);
        }
        Ok(())
    }

    /// Whether an operator may create its pods, or a pod may label itself, as a leader does.
    fn may_get_other_pods(&self, had_written_pods: bool) -> bool {
        let is_new = |member: &Member<'_>| {
            let runs = self.scene.precedent().map_or(&[][..], |index| index.runs());
            self.scene.is_own(*member)
                && runs.iter().filter_map(|run| run.objects()).all(|it| it.get(&member.key).is_none())
        };
        // What was there while the Service had pods of the chart's own is no reason to expect others.
        let counts = |member: &Member<'_>| !had_written_pods || is_new(member);
        let own = &self.scene.environment.own;
        let mut roles = own
            .all(&kinds::ROLE, Some(self.namespace))
            .into_iter()
            .chain(own.all(&kinds::CLUSTER_ROLE, None));
        roles.any(|role| role.grants("pods", &["create", "patch", "update"]) && counts(&role))
            || self.scene.environment.operated(self.namespace).any(|it| counts(&it))
    }

    fn earlier_self(&self) -> Option<Member<'a>> {
        self.scene.precedent()?.named(&kinds::SERVICE, Some(self.namespace), &self.member.key.name).pop()
    }

    /// A workload of the other side that this Service selected there, or would select.
    fn earlier_pods(&self) -> Option<Member<'a>> {
        let precedent = self.scene.precedent()?;
        let old_selector =
            self.earlier_self().and_then(|old| old.object.data.at(&["spec", "selector"])?.as_map());
        let selectors = [Some(self.selector), old_selector].into_iter().flatten().filter(|it| !it.is_empty());
        let mut workloads = selectors.flat_map(|selector| precedent.selected(self.namespace, selector));
        let is_upgrade = self.scene.deployed().is_some();
        let stays = |old: &Member<'_>| {
            let is_gone = self
                .scene
                .environment
                .own
                .runs()
                .iter()
                .filter_map(|run| run.objects())
                .all(|it| it.get(&old.key).is_none());
            is_upgrade && is_gone && old.run.unit.keeps(&old.data)
        };
        let own =
            workloads.find(|old| (old.run.unit.is_manifests() || old.fate != Fate::Hook) && !stays(old));
        // The Service may have selected the pods of another unit.
        own.or_else(|| {
            self.scene
                .environment
                .selected(self.namespace, old_selector.filter(|it| !it.is_empty())?)
                .find(|it| !self.scene.is_own(*it))
        })
    }

    /// The workload of the check's own whose pods have all but one of the labels.
    fn nearest_pods(&self, known: &mut Known<'a>) -> Option<Member<'a>> {
        let own = &self.scene.environment.own;
        let lasts = |it: &Member<'_>| it.fate != Fate::Hook && !it.runs_once();
        let without = |(spared, _): (&Text, &Data)| {
            let mut rest = self.selector.clone();
            rest.remove(spared);
            rest
        };
        let all_but_one: Vec<Map> = self.selector.iter().map(without).collect();
        let is_near = |it: &Member<'_>| {
            it.pods().is_some_and(|pods| all_but_one.iter().any(|rest| has_labels(pods.labels(), rest)))
        };
        let mut namesakes = own.called(Some(self.namespace), &self.member.key.name).into_iter();
        namesakes.find(|it| lasts(it) && is_near(it)).or_else(|| {
            // With no label left all pods would do, so only the name can tell which are meant.
            let firsts = all_but_one.iter().filter(|rest| !rest.is_empty()).filter_map(|rest| {
                let first = || own.selected(self.namespace, rest).into_iter().find(lasts);
                *known.first_pods.entry((self.namespace.clone(), labels_text(rest))).or_insert_with(first)
            });
            firsts.min_by_key(|it| it.position)
        })
    }

    /// Whether `workload` has the Service's name, or has ports and no Service of its own.
    fn is_meant_for(&self, workload: Member<'_>, known: &mut Known<'a>) -> bool {
        let Some(pods) = workload.object.pods() else { return false };
        let mut is_served = || {
            let served = known.served.entry(self.namespace.clone()).or_insert_with(|| self.served());
            served.contains(&(workload.unit, workload.position))
        };
        self.scene.is_own(self.member)
            && (workload.key.name == self.member.key.name || !pods.ports().is_empty() && !is_served())
    }

    fn served(&self) -> HashSet<(usize, usize)> {
        let environment = self.scene.environment;
        let services = environment.all(&kinds::SERVICE, Some(self.namespace));
        let selectors = services.filter_map(|it| it.object.data.at(&["spec", "selector"])?.as_map());
        let selectors = selectors.filter(|selector| !selector.is_empty());
        let workloads = selectors.flat_map(|selector| environment.own.selected(self.namespace, selector));
        workloads.map(|it| (it.unit, it.position)).collect()
    }

    fn pointing_at(&self, fault: Fault<'a>, workload: Member<'a>) -> Fault<'a> {
        let Some(pods) = workload.object.pods() else { return fault };
        let label = |key: &str| pods.labels()?.get(key)?.scalar_text();
        let differing = self.selector.iter().find(|(key, value)| label(key) != value.scalar_text());
        let remark = match differing.map(|(key, _)| (key, label(key))) {
            Some((key, Some(value))) => format!("the pods of {} have {key}={value}", workload.resource()),
            Some((key, None)) => format!("the pods of {} lack {key}", workload.resource()),
            None => return fault,
        };
        fault.at(workload, &pods.root.at("metadata.labels").unwrap_or(pods.root).path, remark)
    }

    /// Whether a live cluster has such pods, if there is one and it may be read.
    fn ask_cluster(&self) -> Result<Option<bool>> {
        let Some(session) = self.scene.session().filter(|it| !it.is_mock() && !self.scene.is_background())
        else {
            return Ok(None);
        };
        let label_selector = labels_text(self.selector);
        // The server refuses a Service with other characters there, and would refuse the question too.
        let is_plain =
            |text: &str| text.bytes().all(|byte| byte.is_ascii_alphanumeric() || b"-_./=,".contains(&byte));
        if !is_plain(&label_selector)
            || !is_plain(self.namespace)
            || !session.discovery()?.serves("v1", "Pod")
        {
            return Ok(None);
        }
        let query = ObjectQuery {
            api_version: "v1".into(),
            kind: "Pod".into(),
            namespace: self.namespace.to_string(),
            label_selector,
            metadata_only: true,
            ..ObjectQuery::default()
        };
        Ok(match session.read_all(vec![query])?.pop() {
            Some(Answer::Found(list)) => {
                Some(list.get("items").and_then(Data::as_list).is_some_and(|it| !it.is_empty()))
            }
            _ => None,
        })
    }
}

fn labels_text(labels: &Map) -> String {
    let labels =
        labels.iter().map(|(key, value)| format!("{key}={}", value.scalar_text().unwrap_or_default()));
    labels.collect::<Vec<_>>().join(",")
}
