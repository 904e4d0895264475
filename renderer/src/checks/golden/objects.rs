//! A render's objects as a golden shows them: with a label for each generated value and each secret.
//!
//! Secrets give way to stand-ins before the render, so nothing that is shown was computed from one.

use std::sync::Arc;

use chartproof_gocompat::{Data, Map, Text};
use foldhash::HashSet;

use crate::analysis::generated::{Makers, Pattern, Variants, side_by_side};
use crate::analysis::secrets::find::{Reason, Secret};
use crate::analysis::secrets::mask::{Mask, Secrets, for_each_scalar, rewritten, with_digests};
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

/// The objects, and a note if the chart took no stand-in for some secret. The texts that were `filled_in` are also
/// masked where no stand-in reaches them, as in a key or a patch.
pub(super) fn shown(
    analysis: &Analysis<'_>,
    plan: &Plan,
    real: &Inventory,
    secrets: &[Secret],
    filled_in: &[String],
) -> Result<(Vec<Object>, Option<Note>)> {
    let (described, mut refused) = with_stand_ins(analysis, plan, real, secrets)?;
    analysis.limits.check_cancelled()?;
    // A value that names an object is no secret, wherever else it goes.
    let is_name = |secret: &Secret| real.entries.iter().any(|it| it.key.name.contains(&*secret.text));
    refused.retain(|secret| secret.reason != Reason::WrittenWhole || !is_name(secret));
    let masks = Masks::of(analysis, plan, &refused, filled_in)?;

    let mut objects = Vec::new();
    for (object, shape) in &described.objects {
        let data = match object.role {
            Role::Crd if object.is_printed => Data::clone(&analysis.objects.complete(object).data),
            Role::Crd => without_schemas(&analysis.objects.complete(object).data),
            _ => described.shown(object, shape, &masks),
        };
        objects.push(Object { source: object.source.clone(), data });
    }
    if refused.is_empty() {
        return Ok((objects, None));
    }
    let labels: Vec<&str> = refused.iter().map(|secret| &*secret.label).collect();
    let message = format!(
        "a stand-in for {} changes the render, so the golden masks the real text and all that derives from it",
        labels.join(", ")
    );
    Ok((objects, Some(note("secret-kept", message))))
}

/// The render with a stand-in for as many secrets as the chart takes one for, and the secrets that are left.
fn with_stand_ins<'a>(
    analysis: &Analysis<'_>,
    plan: &'a Plan,
    real: &Inventory,
    secrets: &'a [Secret],
) -> Result<(Described<'a>, Vec<&'a Secret>)> {
    let describe = |chosen: &[(&Secret, Style)]| Described::of(analysis, plan, real, &StandIns(chosen));
    let faithful =
        |chosen: &[(&Secret, Style)]| describe(chosen).ok().filter(|it| chosen.is_empty() || it.admits(real));
    let opaque: Vec<_> = secrets.iter().map(|secret| (secret, Style::Opaque)).collect();
    if let Some(described) = faithful(&opaque) {
        return Ok((described, Vec::new()));
    }
    let mut chosen = Vec::new();
    let mut refused = Vec::new();
    for secret in secrets {
        match [Style::Opaque, Style::Shaped].into_iter().find(|&style| faithful(&[(secret, style)]).is_some())
        {
            Some(style) => chosen.push((secret, style)),
            None => refused.push(secret),
        }
    }
    match faithful(&chosen) {
        Some(described) => Ok((described, refused)),
        None => Ok((describe(&[])?, secrets.iter().collect())),
    }
}

/// Those that are printed, and `crds/` unless it is skipped.
fn listed(objects: &Inventory, plan: &Plan) -> Vec<RenderedObject> {
    let is_listed = |it: &&RenderedObject| {
        it.is_printed || it.role == Role::Crd && !plan.inputs.release.switches.skip_crds
    };
    objects.entries.iter().chain(&objects.broken).filter(is_listed).cloned().collect()
}

/// Masks the secrets that are still in a render.
struct Masks {
    /// For those that must leave no trace.
    traceless: Mask,
    /// For those that stand in clear in the repository, whose change must show.
    digested: Mask,
}

impl Masks {
    fn of(analysis: &Analysis<'_>, plan: &Plan, refused: &[&Secret], filled_in: &[String]) -> Result<Self> {
        let mut traceless = Vec::new();
        let mut digested = Vec::new();
        for secret in refused {
            match secret.digest {
                Some(_) => digested.push(&*secret.text),
                None => traceless.push(&*secret.text),
            }
        }
        // A key takes no stand-in either.
        let given = Data::from(plan.inputs.given.clone());
        traceless.extend(filled_in.iter().map(String::as_str).filter(|text| has_key_with(&given, text)));
        let mut traceless = with_derived(analysis, plan, &traceless)?;
        for text in filled_in {
            traceless.add(text);
        }
        Ok(Masks { traceless: traceless.mask(), digested: with_derived(analysis, plan, &digested)?.mask() })
    }

    fn text(&self, text: &str) -> String {
        let text = self.traceless.text(text);
        with_digests(&text, &self.digested.parts(&text))
    }

    fn data(&self, data: Data) -> Data {
        if self.traceless.is_empty() && self.digested.is_empty() {
            return data;
        }
        rewritten(&data, &|key| self.text(key), &|value| self.text(value))
    }
}

fn has_key_with(data: &Data, text: &str) -> bool {
    match data {
        Data::Map(map) => map.iter().any(|(key, value)| key.contains(text) || has_key_with(value, text)),
        Data::List(items) => items.iter().any(|item| has_key_with(item, text)),
        _ => false,
    }
}

struct Described<'a> {
    plan: &'a Plan,
    makers: Makers,
    objects: Vec<(RenderedObject, Pattern)>,
}

impl<'a> Described<'a> {
    fn of(
        analysis: &Analysis<'_>,
        plan: &'a Plan,
        real: &Inventory,
        stand_ins: &StandIns<'_>,
    ) -> Result<Self> {
        let Variants { renders, makers } = if stand_ins.is_empty() && !real.used_entropy {
            Variants { renders: vec![listed(real, plan)], makers: Makers::default() }
        } else {
            Variants::of(analysis, plan, stand_ins, |it| Ok(listed(&*analysis.objects.inventory(it)?, plan)))?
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

    fn shown(&self, object: &RenderedObject, shape: &Pattern, masks: &Masks) -> Data {
        let mut shown = masks.data(self.makers.labelled(shape));
        if let Some(fields) = shown.as_map_mut()
            && is_secret(&object.data)
        {
            self.seal(fields, shape, &|text| masks.text(text));
        }
        shown
    }

    /// Leaves nothing of what a Secret holds but labels and digests.
    fn seal(&self, secret: &mut Map, shape: &Pattern, mask: &dyn Fn(&str) -> String) {
        for (table, entries) in self.makers.entries(shape) {
            let is_encoded = &*table == "data";
            let is_table = is_encoded || &*table == "stringData";
            if !is_table || secret.get(&table).and_then(Data::as_map).is_none() {
                continue;
            }
            let mut sealed = Map::new();
            for (key, mut value) in self.makers.entries(&entries) {
                if is_encoded
                    && let Pattern::Fixed(Data::Str(text)) = &value
                    && let Some(plain) = decoded(text)
                {
                    value = Pattern::Fixed(plain.into());
                }
                sealed.insert(mask(&key), self.makers.sealed(&value, is_encoded, mask));
            }
            secret.insert(table, sealed);
        }
        let metadata = secret.get_mut("metadata").and_then(Data::as_map_mut);
        let annotations = metadata.and_then(|it| it.get_mut("annotations")).and_then(Data::as_map_mut);
        if let Some(copy) = annotations.and_then(|it| it.get_mut(LAST_APPLIED)) {
            *copy = self.makers.sealed(&Pattern::Fixed(copy.clone()), false, mask);
        }
    }
}

/// `secrets` that are in the render, their longer words, and the result of each call that was given any of those.
fn with_derived(analysis: &Analysis<'_>, plan: &Plan, secrets: &[&str]) -> Result<Secrets> {
    let mut all = Secrets::default();
    if secrets.is_empty() {
        return Ok(all);
    }
    let mut tainted: HashSet<Text> = secrets.iter().map(|secret| secret.trim().into()).collect();
    let is_telling = |word: &&str| word.len() >= SHORTEST_SECRET_WORD && word.contains(char::is_alphanumeric);
    tainted.extend(secrets.iter().flat_map(|secret| words(secret)).filter(is_telling).map(Text::from));
    for call in analysis.logged(plan, true)?.1 {
        let holds_one = |text: &str| tainted.iter().any(|secret| text.contains(&**secret));
        let mut is_given_one = false;
        for argument in &call.arguments {
            for_each_scalar(argument, &mut |text| is_given_one |= holds_one(text));
        }
        if is_given_one {
            let made: Vec<Text> =
                call.results.into_iter().filter(|it| it.len() > 2 && !holds_one(it)).collect();
            tainted.extend(made);
        }
    }
    for text in &tainted {
        all.add(text);
    }
    Ok(all)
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
