//! Which of an object's differences are drift, and whose.

use chartproof_gocompat::Data;

use crate::report::FieldPath;
use crate::server::apply::{Method, Prediction, Versions, predict};
use crate::server::defaults::{self, comparable, is_path, key_at};
use crate::server::divergence::{Divergence, divergences};
use crate::server::ownership::{Claim, Ownership};

/// One object, with what tells whether a render could give a generated field some value.
pub(super) struct Judged<'a> {
    pub object: Versions<'a>,
    /// `None` for a field that is not generated.
    pub admits: &'a dyn Fn(&FieldPath, &Data) -> Option<bool>,
}

/// One field that has drifted, with nothing masked.
pub(super) struct Drifted {
    pub path: FieldPath,
    pub desired: Option<Data>,
    pub live: Option<Data>,
    /// Who holds the field, with the time of their last write. The likeliest author is first.
    pub managers: Vec<(String, Option<String>)>,
    pub prediction: Prediction,
}

#[derive(Default)]
pub(super) struct ObjectDrift {
    pub fields: Vec<Drifted>,
    /// Desired fields that the server did not take in the first place.
    pub never_stored: Vec<FieldPath>,
    /// Whether the object lacks `managedFields`.
    pub is_untracked: bool,
}

impl Judged<'_> {
    /// `method` is that of the stored release, if there is one.
    pub fn verdict(&self, method: Option<Method>) -> ObjectDrift {
        let ownership = Ownership::of(self.object.live, &self.object.desired, method.is_some());
        let method = method.unwrap_or_else(|| Method::seen_on(self.object.live, &ownership));
        let mut verdict = ObjectDrift { is_untracked: !ownership.is_tracked(), ..ObjectDrift::default() };
        for field in divergences(self.object.typing, &self.object.desired, &comparable(self.object.live)) {
            let mut claims = ownership.claims(&field.trail);
            let desired = field.desired.as_ref().filter(|value| !self.is_dropped(&field.path, value));
            let is_drift = match (desired, &field.live) {
                (None, None) => false,
                (None, Some(live)) => self.is_added(&field, live, &claims, &ownership),
                (Some(desired), Some(live)) => self.is_edited(&field.path, desired, live, &claims),
                (Some(desired), None) if self.was_never_stored(&field.path, desired, &claims, &ownership) => {
                    verdict.never_stored.extend((!defaults::is_zero(desired)).then(|| field.path.clone()));
                    false
                }
                (Some(_), None) => true,
            };
            if !is_drift {
                continue;
            }
            let prediction = predict(method, &self.object, &field, &claims);
            // Nothing tells who removed a field, unless that meant writing the list that it was in.
            claims.retain(|claim| field.live.is_some() || (claim.whole.is_some() && !claim.is_deployer));
            if claims.iter().any(|claim| !claim.is_deployer) {
                claims.retain(|claim| !claim.is_deployer);
            }
            claims.sort_by_key(|claim| std::cmp::Reverse(claim.manager.time));
            let managers = claims.iter().map(|it| (it.manager.name.into(), it.manager.time.map(Into::into)));
            let Divergence { path, desired, live, .. } = field;
            verdict.fields.push(Drifted { path, desired, live, managers: managers.collect(), prediction });
        }
        // The server takes an object whole or not at all.
        if verdict.fields.iter().any(|field| field.prediction == Prediction::Conflict) {
            let reverted = verdict.fields.iter_mut().filter(|field| field.prediction == Prediction::Revert);
            reverted.for_each(|field| field.prediction = Prediction::Conflict);
        }
        verdict
    }

    fn is_dropped(&self, path: &FieldPath, value: &Data) -> bool {
        self.object.typing.is_dropped(&path.0, value)
    }

    fn is_edited(&self, path: &FieldPath, desired: &Data, live: &Data, claims: &[Claim<'_>]) -> bool {
        let is_deployers = claims.iter().all(|claim| claim.is_deployer);
        if is_deployers && is_ownership_label(path, claims) {
            return false;
        }
        let (Some(could_be), None) = ((self.admits)(path, live), desired.as_list()) else { return true };
        // The value is generated. Helm's record has the one that was deployed; without it, any that fits will do.
        let deployed = if self.object.is_recorded { self.object.previous_at(path) } else { None };
        deployed.is_some_and(|deployed| deployed != live) || !could_be
    }

    /// Whether somebody wrote this field, which the desired object does not have.
    fn is_added(
        &self,
        field: &Divergence,
        live: &Data,
        claims: &[Claim<'_>],
        ownership: &Ownership<'_>,
    ) -> bool {
        let path = &field.path.0;
        let is_default = self.object.typing.is_default(path, live);
        if is_default || self.is_dropped(&field.path, live) || defaults::is_bookkeeping(path) {
            return false;
        }
        let is_foreign = |claim: &Claim<'_>| !claim.is_deployer && !claim.manager.is_control_plane();
        let was_deployed =
            self.object.previous_at(&field.path).is_some_and(|it| !self.is_dropped(&field.path, it));
        // Scaling to zero leaves the field without a manager, as does any scaling before Kubernetes 1.22.
        let is_scaled = is_path(path, &["spec", "replicas"])
            && (self.object.is_builtin || (claims.is_empty() && *live == Data::Int(0)));
        if is_scaled || claims.iter().any(|claim| is_foreign(claim) && claim.whole.is_none()) {
            return true;
        }
        if is_ownership_label(&field.path, claims) || self.is_copied_label(field, live) {
            return false;
        }
        if was_deployed || self.object.typing.is_assigned(path) {
            return was_deployed;
        }
        // Admission adds tolerations to every Pod.
        let is_item = key_at(path, 0).is_empty() && self.object.kind != "Pod";
        let is_never_a_default = is_item || defaults::is_table_entry(path, live);
        let is_written = |claim: &Claim<'_>| {
            let is_explicit = claim.manager.applies && claim.whole.is_none() && live.as_map().is_none();
            is_foreign(claim)
                || (claim.is_deployer && (is_explicit || is_never_a_default || claim.manager.is_anonymous()))
        };
        // What nobody holds comes from the server or from an admission webhook.
        !ownership.is_tracked() || claims.iter().any(is_written)
    }

    /// A Job without labels is given those of its pods.
    fn is_copied_label(&self, field: &Divergence, live: &Data) -> bool {
        let key = key_at(&field.path.0, 0);
        matches!(self.object.kind, "Job" | "ReplicationController")
            && is_path(&field.path.0, &["metadata", "labels", key])
            && self.object.live.at(&["spec", "template", "metadata", "labels", key]) == Some(live)
    }

    /// Whether a field is absent because the server does not know it, and not because it was removed.
    fn was_never_stored(
        &self,
        path: &FieldPath,
        desired: &Data,
        claims: &[Claim<'_>],
        ownership: &Ownership<'_>,
    ) -> bool {
        let was_sent = self.object.is_recorded && self.object.previous_at(path) == Some(desired);
        // Whoever removes a field ends its applier's hold on it.
        let is_still_held =
            claims.iter().any(|it| it.is_deployer && it.manager.applies && it.whole.is_none());
        // The first generation is the object as it was created, in all but its metadata.
        let is_pristine = self.object.live.at(&["metadata", "generation"]) == Some(&Data::Int(1))
            && !is_path(&path.0[..1], &["metadata"])
            && ownership.deployer().is_some_and(|it| !it.name.starts_with("kubectl"));
        (is_still_held && (was_sent || defaults::is_zero(desired))) || (was_sent && is_pristine)
    }
}

/// Whether the deploy tool writes this label itself, over whatever the chart says.
fn is_ownership_label(path: &FieldPath, claims: &[Claim<'_>]) -> bool {
    let is = |table, key| is_path(&path.0, &["metadata", table, key]);
    is("labels", "app.kubernetes.io/managed-by")
        || is("annotations", "meta.helm.sh/release-name")
        || is("annotations", "meta.helm.sh/release-namespace")
        || (is("labels", "app.kubernetes.io/instance")
            && claims.iter().any(|it| it.manager.name.starts_with("argocd")))
}
