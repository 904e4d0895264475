//! What the next deploy does to a field, for each way of applying an object.

use chartproof_admission::{Quantity, Typing};
use chartproof_gocompat::{Data, Step};

use super::defaults::{self, comparable, is_path, key_at};
use super::divergence::Divergence;
use super::ownership::{Claim, Ownership};
use crate::cluster::is_kubernetes_group;
use crate::report::FieldPath;

/// One object as it is wanted, as it was last deployed and as it is.
pub(crate) struct Versions<'a> {
    pub kind: &'a str,
    pub is_builtin: bool,
    pub typing: Typing,
    /// The desired object as the manifest has it.
    pub written: &'a Data,
    pub live: &'a Data,
    pub desired: Data,
    pub previous: Option<Data>,
    /// Whether `previous` is Helm's record of a deploy that went through.
    pub is_recorded: bool,
}

impl<'a> Versions<'a> {
    pub fn new(written: &'a Data, live: &'a Data) -> Self {
        let text = |key| written.get(key).and_then(Data::as_str).unwrap_or_default();
        Versions {
            kind: text("kind"),
            is_builtin: is_kubernetes_group(text("apiVersion")),
            typing: Typing::of(written),
            written,
            live,
            desired: comparable(written),
            previous: None,
            is_recorded: false,
        }
    }

    /// Takes the last deploy from Helm's record of it.
    pub fn after(self, stored: &Data, went_through: bool) -> Self {
        Versions { previous: Some(comparable(stored)), is_recorded: went_through, ..self }
    }

    /// Takes the last deploy from the copy that `kubectl apply` leaves on the object, if there is one.
    pub fn after_last_applied(self) -> Self {
        let copy = self.live.at(&["metadata", "annotations", defaults::LAST_APPLIED]).and_then(Data::as_str);
        let copy = copy.and_then(|copy| serde_json::from_str::<Data>(copy).ok());
        Versions { previous: copy.as_ref().map(comparable), ..self }
    }

    pub fn previous_at(&self, path: &FieldPath) -> Option<&Data> {
        path.value_in(self.previous.as_ref()?)
    }
}

#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub(crate) enum Method {
    /// Helm's own patch: three-way for built-in kinds, and blind to the live object for all others.
    HelmPatch,
    /// `kubectl apply`: three-way for every kind.
    ClientSide,
    ServerSide,
    /// Server-side apply that takes over whatever it conflicts with, as Argo CD's does.
    ServerSideForced,
}

impl Method {
    /// How an object was applied for which Helm stores no release.
    pub fn seen_on(live: &Data, ownership: &Ownership<'_>) -> Method {
        let has_copy = live.at(&["metadata", "annotations", defaults::LAST_APPLIED]).is_some();
        match ownership.deployer() {
            Some(it) if it.applies && it.name.starts_with("argocd") => Method::ServerSideForced,
            Some(it) if it.applies => Method::ServerSide,
            Some(it) if it.name == "helm" => Method::HelmPatch,
            // An applier's entry goes when others have taken all its fields.
            None if !has_copy => Method::ServerSide,
            _ => Method::ClientSide,
        }
    }
}

#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub(crate) enum Prediction {
    /// The field becomes what is desired.
    Revert,
    Keep,
    /// The server refuses the object, so the upgrade fails and the field stays.
    Conflict,
}

impl Prediction {
    pub fn name(self) -> &'static str {
        match self {
            Prediction::Revert => "revert",
            Prediction::Keep => "keep",
            Prediction::Conflict => "conflict",
        }
    }
}

/// What becomes of this field, if the rest of the object goes through.
pub(crate) fn predict(
    method: Method,
    object: &Versions<'_>,
    field: &Divergence,
    claims: &[Claim<'_>],
) -> Prediction {
    let prediction = match method {
        Method::ServerSide => applied(object, field, claims),
        Method::ServerSideForced => match applied(object, field, claims) {
            Prediction::Conflict => Prediction::Revert,
            other => other,
        },
        // Helm's client does not know APIService, though the server has it built in.
        Method::HelmPatch if !object.is_builtin || object.kind == "APIService" => {
            patched_blindly(object, field)
        }
        Method::HelmPatch | Method::ClientSide => patched(object, field),
    };
    if prediction == Prediction::Revert && is_refused(object, field) {
        Prediction::Conflict
    } else {
        prediction
    }
}

fn applied(object: &Versions<'_>, field: &Divergence, claims: &[Claim<'_>]) -> Prediction {
    let path = &field.path.0;
    // The applier owns `stringData`, and the server copies that over `data` after it has looked for conflicts.
    if path.len() == 2
        && key_at(path, 1) == "data"
        && object.written.at(&["stringData", key_at(path, 0)]).is_some()
    {
        return Prediction::Revert;
    }
    let is_own = |claim: &Claim<'_>| claim.is_deployer && claim.manager.applies;
    let is_stated = |length: usize| {
        let Some((last, parent)) = path[..length].split_last() else { return false };
        let parent = FieldPath(parent.to_vec()).value_in(&object.desired);
        match last {
            // A null claims a scalar or an atomic value as any other value does.
            Step::Key(key) => parent.and_then(|parent| parent.get(key)).is_some(),
            _ => length == path.len() && field.desired.is_some(),
        }
    };
    // Only the order differs in a list that is merged, and nobody owns that.
    let is_reordered = field.desired.as_ref().is_some_and(|it| it.as_list().is_some())
        && object.typing.merge_key(path).is_some();
    let contested = |claim: &&Claim<'_>| is_stated(claim.whole.unwrap_or(path.len()));
    if field.live.is_some() || claims.iter().any(|claim| claim.whole.is_some()) {
        if !is_reordered && claims.iter().filter(contested).any(|claim| !is_own(claim)) {
            return Prediction::Conflict;
        }
    } else {
        return Prediction::Revert;
    }
    let is_released = !claims.is_empty() && claims.iter().all(is_own);
    if field.desired.is_some() || is_released { Prediction::Revert } else { Prediction::Keep }
}

fn patched(object: &Versions<'_>, field: &Divergence) -> Prediction {
    let is_overwritten = field.within.replaced_list || field.within.null;
    if field.desired.is_some() || is_overwritten || object.previous_at(&field.path).is_some() {
        Prediction::Revert
    } else {
        Prediction::Keep
    }
}

/// The patch holds only what changed between the two manifests, and any list that did is sent whole.
fn patched_blindly(object: &Versions<'_>, field: &Divergence) -> Prediction {
    let sent = FieldPath(field.path.0[..field.within.list.unwrap_or(field.path.0.len())].to_vec());
    if object.previous.is_none() || object.previous_at(&sent) == sent.value_in(&object.desired) {
        Prediction::Keep
    } else {
        Prediction::Revert
    }
}

/// Whether the server's validation stands in the way of putting the desired value back.
fn is_refused(object: &Versions<'_>, field: &Divergence) -> bool {
    let path = &field.path.0;
    let size = |value: &Option<Data>| Quantity::of(value.as_ref()?);
    match object.kind {
        _ if !object.is_builtin => false,
        "PersistentVolumeClaim" if is_path(path, &["spec", "resources", "requests", "storage"]) => {
            size(&field.desired) < size(&field.live)
        }
        "ConfigMap" | "Secret" => {
            object.live.get("immutable") == Some(&Data::Bool(true)) && !is_path(&path[..1], &["metadata"])
        }
        // Ports merge by number, so a renumbered one stays, and the desired one comes back under its name.
        _ if key_at(path, 1) == "ports" && field.live.is_none() && !field.within.replaced_list => {
            let list = FieldPath(path[..path.len() - 1].to_vec());
            let name = field.desired.as_ref().and_then(|port| port.get("name"));
            let ports = list.value_in(object.live).and_then(Data::as_list).unwrap_or_default();
            let previous = object.previous_at(&list).and_then(Data::as_list).unwrap_or_default();
            let number = |port: &Data| port.get("port").or(port.get("containerPort")).cloned();
            let stays = |port: &Data| !previous.iter().any(|old| number(old) == number(port));
            (name.is_some() || object.kind == "Service")
                && ports.iter().any(|it| it.get("name") == name && stays(it))
        }
        _ => false,
    }
}
