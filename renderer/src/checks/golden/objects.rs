//! A render's objects as a golden shows them: with a label for each generated value and each secret.
//!
//! Secrets give way to stand-ins before the render, so nothing that is shown was computed from one.

use std::sync::Arc;

use chartproof_gocompat::{Data, Text};
use foldhash::HashSet;

use crate::analysis::generated::{Makers, Shape, Variants, side_by_side};
use crate::analysis::secrets::find::{self, Reason, Secret};
use crate::analysis::secrets::mask::{Mask, Secrets, for_each_scalar};
use crate::analysis::secrets::stand_in::{StandIns, Style};
use crate::analysis::variance::{decoded, words};
use crate::analysis::{Analysis, Inventory, RenderedObject, note};
use crate::base::digest::Digest;
use crate::manifest::Role;
use crate::render::Plan;
use crate::report::Note;
use crate::server::defaults::LAST_APPLIED;
use crate::server::is_secret;
use crate::{Object, Result};

/// A shorter word of a secret is too common to mask by itself.
const SHORTEST_SECRET_WORD: usize = 8;

/// The objects, and a note if the chart took no stand-in for some secret.
pub(super) fn shown(
    analysis: &Analysis<'_>,
    plan: &Plan,
    real: &Inventory,
) -> Result<(Vec<Object>, Option<Note>)> {
    let secrets = find::secrets(analysis, plan, Some(real));
    let describe = |chosen: &[(&Secret, Style)]| Described::of(analysis, plan, real, &StandIns(chosen));
    let faithful =
        |chosen: &[(&Secret, Style)]| describe(chosen).ok().filter(|it| chosen.is_empty() || it.admits(real));
    let opaque: Vec<_> = secrets.iter().map(|secret| (secret, Style::Opaque)).collect();
    let (described, refused) = match faithful(&opaque) {
        Some(described) => (described, Vec::new()),
        None => {
            let style = |secret| {
                [Style::Opaque, Style::Shaped].into_iter().find(|&it| faithful(&[(secret, it)]).is_some())
            };
            let chosen: Vec<_> = secrets.iter().filter_map(|secret| Some((secret, style(secret)?))).collect();
            match faithful(&chosen) {
                Some(described) => {
                    let is_chosen = |secret: &Secret| chosen.iter().any(|(it, _)| std::ptr::eq(*it, secret));
                    (described, secrets.iter().filter(|secret| !is_chosen(secret)).collect())
                }
                None => (describe(&[])?, secrets.iter().collect()),
            }
        }
    };
    analysis.limits.check_cancelled()?;
    // A value that names an object is no secret, wherever else it goes.
    let is_name = |secret: &Secret| {
        secret.reason == Reason::WrittenWhole
            && real.entries.iter().any(|it| it.key.name.contains(&*secret.text))
    };
    let refused: Vec<&Secret> = refused.into_iter().filter(|secret| !is_name(secret)).collect();
    let mask = if refused.is_empty() { None } else { Some(mask_of(analysis, plan, &refused)?) };
    let labels: Vec<&str> = refused.iter().map(|secret| &*secret.label).collect();
    let message = format!(
        "the chart renders otherwise with a stand-in for {}, so the golden masks the real text and what is made of it",
        labels.join(", ")
    );
    let objects = described.objects.iter().map(|(object, shape)| {
        let data = match (object.role, object.is_printed) {
            (Role::Crd, false) => without_schemas(&analysis.objects.complete(object).data),
            (Role::Crd, true) => Data::clone(&analysis.objects.complete(object).data),
            _ => described.shown(object, shape, mask.as_ref()),
        };
        Object { source: object.source.clone(), data }
    });
    Ok((objects.collect(), mask.as_ref().map(|_| note("secret-kept", message))))
}

/// Those that are printed, and `crds/` unless it is skipped.
fn listed(objects: &Inventory, plan: &Plan) -> Vec<RenderedObject> {
    let is_listed = |it: &&RenderedObject| {
        it.is_printed || it.role == Role::Crd && !plan.inputs.release.switches.skip_crds
    };
    objects.entries.iter().chain(&objects.broken).filter(is_listed).cloned().collect()
}

struct Described<'a> {
    plan: &'a Plan,
    makers: Makers,
    objects: Vec<(RenderedObject, Shape)>,
}

impl<'a> Described<'a> {
    fn of(
        analysis: &Analysis<'_>,
        plan: &'a Plan,
        real: &Inventory,
        stand_ins: &StandIns<'_>,
    ) -> Result<Self> {
        let Variants { renders, makers } = match stand_ins.is_empty() && !real.used_entropy {
            true => Variants { renders: vec![listed(real, plan)], makers: Makers::default() },
            false => Variants::of(analysis, plan, stand_ins, |it| {
                Ok(listed(&*analysis.objects.inventory(it)?, plan))
            })?,
        };
        let peers =
            side_by_side(&renders.iter().map(Vec::as_slice).collect::<Vec<_>>(), |object| &object.source);
        let objects = peers.iter().map(|peers| {
            let values: Vec<&Data> = peers.iter().map(|peer| &*peer.data).collect();
            (peers[0].clone(), makers.shape(&values, &peers[0].source))
        });
        Ok(Described { plan, objects: objects.collect(), makers })
    }

    /// Whether the real render is one that these objects describe. It is not if a stand-in took another branch.
    fn admits(&self, real: &Inventory) -> bool {
        let real = listed(real, self.plan);
        real.len() == self.objects.len()
            && real.iter().zip(&self.objects).all(|(real, (own, shape))| {
                Arc::ptr_eq(&real.data, &own.data) || self.makers.admits(shape, &real.data)
            })
    }

    fn shown(&self, object: &RenderedObject, shape: &Shape, mask: Option<&Mask>) -> Data {
        let labelled = self.makers.labelled(shape);
        let mut shown = mask.map_or_else(|| labelled.clone(), |mask| mask.data(&labelled));
        let masked = |text: &str| mask.map_or_else(|| text.to_owned(), |mask| mask.text(text));
        let Some(fields) = shown.as_map_mut().filter(|_| is_secret(&object.data)) else { return shown };
        for table in ["data", "stringData"] {
            let sealed = |(key, value): (Text, Shape)| {
                let value = match value {
                    Shape::Fixed(Data::Str(text)) if table == "data" => {
                        Shape::Fixed(decoded(&text).map_or(Data::Str(text), Data::from))
                    }
                    other => other,
                };
                (masked(&key), self.makers.sealed(&value, table == "data", &masked))
            };
            if let Some(entries) = self
                .makers
                .entries(shape)
                .find(|(key, _)| &**key == table)
                .filter(|_| fields.get(table).is_some_and(|it| it.as_map().is_some()))
            {
                fields.insert(table, Data::Map(self.makers.entries(&entries.1).map(sealed).collect()));
            }
        }
        let annotations =
            fields.get_mut("metadata").and_then(Data::as_map_mut).and_then(|it| it.get_mut("annotations"));
        if let Some(copy) = annotations.and_then(Data::as_map_mut).and_then(|it| it.get_mut(LAST_APPLIED)) {
            *copy = self.makers.sealed(&Shape::Fixed(copy.clone()), false, &masked);
        }
        shown
    }
}

/// Masks secrets that are in the render, their longer words, and the result of each call that was given any of those.
fn mask_of(analysis: &Analysis<'_>, plan: &Plan, secrets: &[&Secret]) -> Result<Mask> {
    let mut tainted: HashSet<Text> = secrets.iter().map(|secret| secret.text.trim().into()).collect();
    let parts = secrets
        .iter()
        .flat_map(|secret| words(&secret.text))
        .filter(|word| word.len() >= SHORTEST_SECRET_WORD);
    tainted.extend(parts.filter(|word| word.contains(char::is_alphanumeric)).map(Text::from));
    for call in analysis.logged(plan, true)?.1 {
        let holds_one = |text: &str| tainted.iter().any(|secret| text.contains(&**secret));
        let mut is_given_one = false;
        call.arguments.iter().for_each(|it| for_each_scalar(it, &mut |text| is_given_one |= holds_one(text)));
        let made: Vec<Text> =
            call.results.into_iter().filter(|it| is_given_one && it.len() > 2 && !holds_one(it)).collect();
        tainted.extend(made);
    }
    let mut all = Secrets::default();
    tainted.iter().for_each(|text| all.add(text));
    Ok(all.mask())
}

/// A CustomResourceDefinition with a digest for each schema, which can be a megabyte.
fn without_schemas(definition: &Data) -> Data {
    match definition {
        Data::List(items) => items.iter().map(without_schemas).collect::<Vec<_>>().into(),
        Data::Map(map) => {
            let short = |(key, value): (&Text, &Data)| match &**key {
                "openAPIV3Schema" => {
                    (key.clone(), format!("(sha256 {})", &Digest::default().data(value).hex()[..12]).into())
                }
                _ => (key.clone(), without_schemas(value)),
            };
            Data::Map(map.iter().map(short).collect())
        }
        other => other.clone(),
    }
}
