//! `postBuild`: variables in the text of each object.

use std::collections::BTreeMap;

use chartproof_gocompat::{path, yaml};

use super::{Flux, Held, lacks};
use crate::base::input;
use crate::project::from::objects::{Fields, Object};
use crate::project::from::stand_ins::{Caveats, STAND_IN};
use crate::{Error, Limit, Limits, Result};

const MOST_NESTED: usize = 32;

/// Patterns are tried at every place of a value, so they are for short ones.
const LONGEST_MATCHED: usize = 4096;

#[derive(Default)]
pub(super) struct Variables {
    /// Each value, with what must be said where it is used.
    known: BTreeMap<String, (String, Caveats)>,
    /// A Secret that is not in the repository, and may define any variable.
    absent: Option<String>,
    is_always: bool,
}

impl Variables {
    pub fn of(owner: &Object, flux: &Flux<'_>) -> Result<Self> {
        let mut variables = Variables {
            is_always: owner.text("spec.postBuild.substituteStrategy") == "Always",
            ..Variables::default()
        };
        for reference in owner.items("spec.postBuild.substituteFrom")? {
            let (kind, found) = (reference.text("kind"), flux.data(reference, owner)?);
            let name = format!("{kind} {}/{}", owner.namespace(), reference.text("name"));
            let Some((source, held)) = found else {
                match &*kind {
                    "Secret" => variables.absent = Some(name),
                    _ if reference.flag("optional") => {}
                    _ => return Err(lacks(&name)),
                }
                continue;
            };
            for (key, held) in held {
                let mut caveats = source.caveats.clone();
                let value = match held {
                    Held::Text(text) => {
                        caveats.secrets.extend(
                            (kind == "Secret" && !text.trim().is_empty()).then(|| text.replace('\n', "")),
                        );
                        text
                    }
                    Held::Encrypted(text) => {
                        caveats.notes.push(format!("{name} is encrypted, so its variables have stand-ins"));
                        caveats.unread.push((format!("the encrypted key {key} of {name}"), text));
                        stand_in(&key)
                    }
                };
                variables.known.insert(key, (value.replace('\n', ""), caveats));
            }
        }
        for (key, value) in owner.text_table("spec.postBuild.substitute")? {
            variables.known.insert(
                key,
                (value.replace('\n', ""), Caveats { unread: Vec::new(), ..owner.caveats.clone() }),
            );
        }
        Ok(variables)
    }

    /// Without any variable Flux leaves the text alone. With one, an unknown name is empty.
    pub fn apply(&self, object: &mut Object, limits: &Limits) -> Result<()> {
        let is_off = self.known.is_empty() && self.absent.is_none() && !self.is_always;
        if is_off
            || object.is_crd()
            || object.mark("kustomize.toolkit.fluxcd.io/substitute") == Some("disabled")
        {
            return Ok(());
        }
        let text = yaml::write(&object.data);
        if !text.contains('$') {
            return Ok(());
        }
        let (at, id, caveats) = (object.at.clone(), object.id(), &mut object.caveats);
        let mut lookup = |name: &str, has_default: bool| match (self.known.get(name), &self.absent) {
            (Some((value, own)), _) => {
                caveats.join(own);
                value.clone()
            }
            (None, Some(secret)) => {
                caveats.notes.push(format!("{secret} is not in the repository, so variables that nothing else defines have their defaults or stand-ins"));
                if has_default { String::new() } else { stand_in(name) }
            }
            (None, None) => String::new(),
        };
        let refuse = |why: &str| Error::input(format!("postBuild fails on {id}: {why}")).at(at.clone());
        let filled = expand(&text, &mut lookup, limits.size(Limit::StringBytes), 0).map_err(refuse)?;
        let read = yaml::read_with(filled.as_bytes(), &input::object_options(limits));
        object.data = read.map_err(|_| refuse("with its variables filled in, it is no longer YAML"))?;
        Ok(())
    }
}

/// It is a DNS label, since most such variables are parts of host names.
fn stand_in(name: &str) -> String {
    format!("{STAND_IN}-{}", name.to_lowercase().replace('_', "-"))
}

type Lookup<'a> = dyn FnMut(&str, bool) -> String + 'a;

/// Fills in `${name}` and bash's string operations on it. `$name` stays, and `$$` is `$`.
fn expand(
    mut text: &str,
    lookup: &mut Lookup<'_>,
    most: usize,
    depth: usize,
) -> Result<String, &'static str> {
    let mut filled = String::new();
    while let Some((before, rest)) = text.split_once('$') {
        filled += before;
        if let Some(inside) = rest.strip_prefix('{') {
            let mut open = 1;
            let closes = |&(at, c): &(usize, char)| {
                open += i32::from(c == '{' && inside[..at].ends_with('$')) - i32::from(c == '}');
                open == 0
            };
            let (end, _) = inside.char_indices().find(closes).ok_or("a `${` is not closed")?;
            if depth > MOST_NESTED || filled.len() > most {
                return Err("its variables are nested too deeply, or give too much text");
            }
            filled += &evaluate(&inside[..end], lookup, most, depth + 1)?;
            text = &inside[end + 1..];
        } else {
            filled.push('$');
            text = rest.strip_prefix('$').unwrap_or(rest);
        }
    }
    Ok(filled + text)
}

fn evaluate(
    expression: &str,
    lookup: &mut Lookup<'_>,
    most: usize,
    depth: usize,
) -> Result<String, &'static str> {
    const BAD: &str = "a `${…}` holds no variable that Flux can fill in; write `$${` to keep it as it is";
    const OPERATORS: [&str; 18] =
        [":=", ":-", ":?", ":+", "=", "^^", "^", ",,", ",", "##", "#", "%%", "%", "//", "/#", "/%", "/", ":"];
    if let Some(name) = expression.strip_prefix('#') {
        return Ok(lookup(name, false).len().to_string());
    }
    let (name, rest) = expression
        .split_at(expression.find(|c: char| !c.is_alphanumeric() && c != '_').unwrap_or(expression.len()));
    let operator = OPERATORS.into_iter().find(|it| rest.starts_with(it)).unwrap_or_default();
    if name.is_empty() || (operator.is_empty() && !rest.is_empty()) {
        return Err(BAD);
    }
    let has_default = OPERATORS[..5].contains(&operator);
    let value = lookup(name, has_default);
    if operator.is_empty() || (has_default && !value.is_empty()) {
        return Ok(value);
    }
    let argument = expand(&rest[operator.len()..], lookup, most, depth)?;
    let (first, others) = value.split_at(value.chars().next().map_or(0, char::len_utf8));
    let cuts =
        || (0..=value.len()).filter(|at| value.is_char_boundary(*at) && value.len() <= LONGEST_MATCHED);
    // To these patterns a slash is a character like any other.
    let matches = |part: &str| {
        path::matches(argument.replace('/', "\0").as_bytes(), part.replace('/', "\0").as_bytes())
            .unwrap_or(false)
    };
    let guarded = argument.replace("\\/", "\0");
    let (old, new) = guarded.split_once('/').unwrap_or((&guarded, ""));
    let (old, new) = (old.replace('\0', "/"), new.replace('\0', "/"));
    Ok(match operator {
        "^^" => value.to_uppercase(),
        ",," => value.to_lowercase(),
        "^" => first.to_uppercase() + others,
        "," => first.to_lowercase() + others,
        "#" => value[cuts().find(|at| matches(&value[..*at])).unwrap_or(0)..].into(),
        "##" => value[cuts().rfind(|at| matches(&value[..*at])).unwrap_or(0)..].into(),
        "%" => value[..cuts().rfind(|at| matches(&value[*at..])).unwrap_or(value.len())].into(),
        "%%" => value[..cuts().find(|at| matches(&value[*at..])).unwrap_or(value.len())].into(),
        "//" if value.len().saturating_mul(new.len()) > most => {
            return Err("its variables give too much text");
        }
        "//" => value.replace(&old, &new),
        "/" => value.replacen(&old, &new, 1),
        "/#" => value.strip_prefix(&old).map_or(value.clone(), |rest| new + rest),
        "/%" => value.strip_suffix(&old).map_or(value.clone(), |rest| rest.to_owned() + &new),
        ":" => {
            let (start, length) =
                argument.split_once(':').map_or((&*argument, None), |(a, b)| (a, b.trim().parse().ok()));
            let start: isize = start.trim().parse().unwrap_or(0);
            let start = if start < 0 {
                value.chars().count().saturating_sub(start.unsigned_abs())
            } else {
                start.unsigned_abs()
            };
            value.chars().skip(start).take(length.unwrap_or(usize::MAX)).collect()
        }
        _ => argument,
    })
}

#[cfg(test)]
mod tests {
    use proptest::prelude::*;
    use proptest::test_runner::RngSeed;

    use super::*;

    fn filled(text: &str) -> Result<String, &'static str> {
        expand(text, &mut |name, _| if name == "v" { "a.b/c.D".into() } else { String::new() }, 1 << 20, 0)
    }

    /// The results are bash's, with `v=a.b/c.D`.
    #[test]
    fn operations_are_those_of_bash() {
        let text = "${v} ${u:=x} ${u:-${v}} ${#v} ${v^} ${v^^} ${v,,} ${v#*.} ${v##*.} ${v%.*} ${v%%.*} ${v/./-} ${v//./-} ${v/#a/z} ${v/%D/z} ${v:2} ${v:2:3}";
        let bash = "a.b/c.D x a.b/c.D 7 A.b/c.D A.B/C.D a.b/c.d b/c.D D a.b/c a a-b/c.D a-b/c-D z.b/c.D a.b/c.z b/c.D b/c";
        assert_eq!(filled(text).unwrap(), bash);
    }

    #[test]
    fn only_braces_are_filled_in() {
        assert_eq!(filled("$v $${v} [${u}] $").unwrap(), "$v ${v} [] $");
        assert!(filled("${v").is_err() && filled("${a.b}").is_err());
    }

    proptest! {
        #![proptest_config(ProptestConfig { rng_seed: RngSeed::Fixed(1), ..ProptestConfig::default() })]

        #[test]
        fn doubling_every_dollar_keeps_any_text(text in r"([$\{\}v:=#%/^,*\[é1-]|\$\{v){0,12}") {
            let _ = filled(&text);
            prop_assert_eq!(filled(&text.replace('$', "$$")), Ok(text));
        }
    }
}
