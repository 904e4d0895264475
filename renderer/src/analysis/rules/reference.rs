//! One object naming another, and whether that one is there and has what is asked of it.

use std::fmt;

use chartproof_gocompat::{Data, Map, Step, Text, spelling};

use super::absence::Absences;
use super::{Fault, Faults, Scene};
use crate::Result;
use crate::analysis::RenderedObject;
use crate::analysis::environment::{Field, Kind, Member, Mention, kinds};
use crate::report::FindingKind;

/// The words in an annotation's or a label's name that ask a controller to fill a Secret or a ConfigMap.
const FILLING_WORDS: [&str; 5] = ["generat", "inject", "reflect", "replicat", "sync-from"];

/// A message lists this many keys or ports.
const MOST_LISTED: usize = 6;

/// A kind, a namespace and a name.
pub(super) type Target = (Kind, Option<Text>, Text);

#[derive(Clone)]
pub(super) struct Reference {
    pub kind: Kind,
    pub namespace: Option<Text>,
    pub name: Text,
    /// Where the name stands.
    pub path: Vec<Step>,
    /// What the object must have, and where that is asked for.
    pub part: Option<(Part, Vec<Step>)>,
    /// Whether all is well without it. It still counts as used.
    pub is_optional: bool,
}

#[derive(Clone)]
pub(super) enum Part {
    Key(Text),
    /// A Service's port, by its name or its number.
    Port(Text),
}

impl Reference {
    /// The reference that `name` makes, unless it is absent or empty.
    pub fn to(kind: &Kind, namespace: Option<&Text>, name: Option<Field<'_>>) -> Option<Reference> {
        let Field { data, path } = name?;
        let name = data.scalar_text().filter(|name| !name.is_empty())?;
        Some(Reference {
            kind: kind.clone(),
            namespace: namespace.cloned(),
            name,
            path,
            part: None,
            is_optional: false,
        })
    }

    /// The same, asking for the key or the port that `field` gives.
    pub fn with(mut self, part: fn(Text) -> Part, field: Option<Field<'_>>) -> Reference {
        self.part = field.and_then(|field| Some((part(field.data.scalar_text()?), field.path)));
        self
    }

    /// What is asked for, whoever asks and wherever.
    pub fn target(&self) -> Target {
        (self.kind.clone(), self.namespace.clone(), self.name.clone())
    }

    /// Whether `object`, which creates what is named, has the key or the port.
    pub fn is_met_by(&self, object: &RenderedObject) -> bool {
        match (&self.part, parts_of(object)) {
            (Some((Part::Key(wanted) | Part::Port(wanted), _)), Some(parts)) => parts.contains(wanted),
            _ => true,
        }
    }
}

/// Such as `Secret web/db`.
impl fmt::Display for Reference {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        match &self.namespace {
            Some(namespace) => write!(f, "{} {namespace}/{}", self.kind.name, self.name),
            None => write!(f, "{} {}", self.kind.name, self.name),
        }
    }
}

impl fmt::Display for Part {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        match self {
            Part::Key(key) => write!(f, "key {key}"),
            Part::Port(port) => write!(f, "port {port}"),
        }
    }
}

/// One sort of reference, and what comes of it when it leads nowhere.
pub(super) struct Pointing {
    pub finding: FindingKind,
    /// How a finding's message starts, such as `its pods cannot start`.
    pub outcome: &'static str,
    pub references: fn(Member<'_>) -> Vec<Reference>,
}

impl Pointing {
    /// Follows each such reference of each object.
    pub fn check<'a>(&self, scene: &Scene<'a>, faults: &mut Faults<'a>) -> Result<()> {
        let mut absent = Vec::new();
        for subject in scene.subjects() {
            for reference in (self.references)(subject).into_iter().filter(|it| !it.is_optional) {
                let Reference { kind, namespace, name, .. } = &reference;
                let mut creators = scene.environment.named(kind, namespace.as_ref(), name);
                let Some(first) = creators.next() else {
                    absent.push((subject, reference));
                    continue;
                };
                let is_met = reference.is_met_by(&first) || creators.any(|other| reference.is_met_by(&other));
                if !is_met && let Some(fault) = self.lacking_part(scene, subject, &reference, first) {
                    faults.add(fault);
                }
            }
        }
        Absences::new(scene, self).weigh(absent, faults)
    }

    fn lacking_part<'a>(
        &self,
        scene: &Scene<'a>,
        subject: Member<'a>,
        reference: &Reference,
        target: Member<'a>,
    ) -> Option<Fault<'a>> {
        let (part, path) = reference.part.as_ref()?;
        let (Part::Key(wanted) | Part::Port(wanted)) = part;
        if matches!(part, Part::Key(_))
            && !had_part(scene, reference)
            && may_be_filled(scene, subject, target)
        {
            return None;
        }
        let parts = parts_of(&target)?;
        let remark = match spelling::nearest(wanted, parts.iter().map(|it| &**it)) {
            Some(nearest) => format!("it has {nearest}"),
            None if parts.is_empty() => "it has none".to_owned(),
            None => format!("it has {}", listed(&parts)),
        };
        let message = format!("{}: {reference} has no {part}", self.outcome);
        let fault = Fault::new(self.finding, subject, message);
        Some(fault.at(subject, path, format!("it asks for the {part}")).at_name(target, remark))
    }
}

pub(super) fn listed(names: &[Text]) -> String {
    let shown = names[..names.len().min(MOST_LISTED)].join(", ");
    match names.len().saturating_sub(MOST_LISTED) {
        0 => shown,
        others => format!("{shown} and {others} more"),
    }
}

/// The keys of a Secret or a ConfigMap, or the names and numbers of a Service's ports. `None` where they cannot be told.
fn parts_of(object: &RenderedObject) -> Option<Vec<Text>> {
    let root = Field::root(&object.data);
    if kinds::SERVICE.is_of(&object.key) {
        if root.text("spec.type").as_deref() == Some("ExternalName") {
            return None;
        }
        let ports = root.items("spec.ports");
        return Some(
            ports.iter().flat_map(|port| [port.text("name"), port.text("port")]).flatten().collect(),
        );
    }
    let holds_keys = kinds::SECRET.is_of(&object.key) || kinds::CONFIG_MAP.is_of(&object.key);
    // The token controller fills such a Secret.
    let is_token = root.text("type").as_deref() == Some("kubernetes.io/service-account-token");
    if !holds_keys || is_token {
        return None;
    }
    let tables = ["data", "stringData", "binaryData"].into_iter().filter_map(|table| object.data.get(table));
    Some(tables.filter_map(Data::as_map).flat_map(Map::iter).map(|(key, _)| key.clone()).collect())
}

/// Whether the other side gave the object that key itself, which shows that nothing else does.
fn had_part(scene: &Scene<'_>, reference: &Reference) -> bool {
    let Some(precedent) = scene.precedent() else { return false };
    let creators = precedent.named(&reference.kind, reference.namespace.as_ref(), &reference.name);
    creators.iter().any(|it| reference.kind.is_of(&it.key) && reference.is_met_by(it))
}

/// Whether a controller or a hook may add keys to a Secret or a ConfigMap.
fn may_be_filled(scene: &Scene<'_>, subject: Member<'_>, target: Member<'_>) -> bool {
    let tables = ["annotations", "labels"].map(|table| target.data.at(&["metadata", table]));
    let mut names = tables.into_iter().flatten().filter_map(Data::as_map).flat_map(Map::iter);
    let mut mentions = scene.environment.mentions(target.namespace(), &target.key.name, Mention::Strong);
    names.any(|(name, _)| FILLING_WORDS.iter().any(|word| name.contains(word)))
        || mentions.any(|it| !it.is(subject))
}
