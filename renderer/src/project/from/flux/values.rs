//! A HelmRelease's `valuesFrom` and `values`, in the order in which Flux merges them.

use chartproof_gocompat::{Data, Step, yaml};

use super::{Flux, Held, lacks};
use crate::project::entry::Spec;
use crate::project::from::objects::{Fields, Object, floats, steps};
use crate::project::from::stand_ins::{self, Caveats, STAND_IN};
use crate::project::origin::{Opacity, Unread};
use crate::project::values::ValuesEntry;
use crate::values::parse_path;
use crate::{Helm, Limits, Result, Values};

pub(super) fn add(spec: &mut Spec, object: &Object, flux: &Flux<'_>) -> Result<()> {
    let limits = &flux.reader.runner.limits;
    let inline = floats(&object.table("spec.values")?.into());
    let mut values = Values::new();
    let mut last = Values::new();
    let mut caveats = Caveats::default();
    for reference in object.items("spec.valuesFrom")? {
        let Some(entry) = referred(reference, object, flux, &mut caveats)? else { continue };
        let target = reference.given("targetPath");
        if target.is_some_and(|path| outranks(&path, &inline, &values, limits)) {
            last = last.then(&entry);
        }
        values = values.then(&entry);
    }
    // Even without values, the entry tells what Secrets gave to the rest of the object, such as its patches.
    let secrets = &object.caveats.secrets;
    if let Some(map) = inline.as_map().filter(|map| !map.is_empty() || secrets.texts().next().is_some()) {
        let written = object.written(&steps("spec.values"), limits);
        let label = format!("values at {}", written.at);
        values = values.map(label, map.clone()).written(written).filled_in(secrets.clone());
    }
    caveats.add_to(&mut spec.origin);
    spec.values.push(ValuesEntry::read(values.then(&last), object.at.clone()));
    Ok(())
}

/// Flux merges `values` in before it sets a `targetPath`, and once more at the end. So the path wins only where
/// setting it wrote into a part of `values` itself: a list, or a map that no earlier entry had.
fn outranks(path: &str, inline: &Data, earlier: &Values, limits: &Limits) -> bool {
    let earlier = Data::from(earlier.merge(Helm::V4.dialect(), limits).unwrap_or_default());
    let path = parse_path(path).unwrap_or_default();
    (1..path.len()).any(|length| match inline.follow(&path[..length]) {
        Some(Data::List(_)) => true,
        Some(Data::Map(_)) => earlier.follow(&path[..length]).and_then(Data::as_map).is_none(),
        _ => false,
    })
}

/// What one entry of `valuesFrom` gives.
fn referred(
    reference: &Data,
    owner: &Object,
    flux: &Flux<'_>,
    caveats: &mut Caveats,
) -> Result<Option<Values>> {
    let key = reference.given("valuesKey").unwrap_or("values.yaml".into());
    let target = reference.given("targetPath");
    let found = flux.data(reference, owner)?;
    let kind = reference.text("kind");
    let limits = &flux.reader.runner.limits;
    let name = format!("{kind} {}/{}", owner.namespace(), reference.text("name"));
    let label = format!("key {key} of {name}");
    let mut without = |why: &str| {
        let effect = target
            .as_ref()
            .map_or("the values in it are left out".to_owned(), |path| format!("{path} has a stand-in"));
        caveats.notes.push(format!("{name} {why}, so {effect}"));
        target.as_ref().map(|path| Values::new().set_string(format!("{path}={STAND_IN}")).labelled(&label))
    };
    let Some((source, held)) = found else {
        return match &*kind {
            "Secret" => {
                let values = without("is not in the repository");
                // One that is optional may well not exist.
                if target.is_none() && !reference.flag("optional") {
                    caveats.unread.push(Unread::new(Opacity::Values, name, ""));
                }
                Ok(values)
            }
            _ if reference.flag("optional") => Ok(None),
            _ => Err(lacks(&name)),
        };
    };
    let text = match held.into_iter().rfind(|(own, _)| *own == key) {
        Some((_, Held::Text(text))) => text,
        Some((_, Held::Encrypted(text))) => {
            let values = without("is encrypted");
            let opacity = if target.is_some() { Opacity::StandIn } else { Opacity::Values };
            caveats.unread.push(Unread::new(opacity, format!("the encrypted {label}"), text));
            return Ok(values);
        }
        None if reference.flag("optional") => return Ok(None),
        None => return Err(crate::Error::input(format!("{name} has no key {key}")).at(source.at.clone())),
    };
    caveats.join(&source.caveats);
    // A generator may have read a values file that SOPS encrypted value by value.
    let document = || yaml::read_with(text.as_bytes(), &limits.yaml()).ok();
    let encrypted = text.contains("ENC[").then(document).flatten();
    let values = match (&target, encrypted.as_ref().and_then(Data::as_map).and_then(stand_ins::for_encrypted))
    {
        (Some(path), _) => at_path(path, &text, reference.flag("literal")).labelled(label),
        (None, Some(map)) => {
            caveats.notes.push(format!("{name} is encrypted, so its values have stand-ins"));
            let state = stand_ins::fingerprint(&text.into());
            caveats.unread.push(Unread::new(Opacity::StandIn, format!("the encrypted {label}"), state));
            return Ok(Some(Values::new().map(label, map)));
        }
        (None, None) => match source.files.get(&key) {
            Some(file) => Values::new().yaml(file, text),
            None => Values::new()
                .yaml(label, text)
                .written(source.written(&[Step::Key("data".into()), Step::Key(key.into())], limits)),
        },
    };
    let values = values.filled_in(source.caveats.secrets.clone());
    Ok(Some(if kind == "Secret" { values.secret() } else { values }))
}

fn at_path(path: &str, text: &str, is_literal: bool) -> Values {
    let is_quoted = ['"', '\''].iter().any(|quote| text.starts_with(*quote) && text.ends_with(*quote));
    match (is_literal, is_quoted) {
        (true, _) => Values::new().set_literal(format!("{path}={text}")),
        (false, true) => Values::new().set_string(format!("{path}={}", text.trim_matches(['"', '\'']))),
        (false, false) => Values::new().set(format!("{path}={text}")),
    }
}
