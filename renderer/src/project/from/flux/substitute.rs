//! `postBuild`: variables in the text of each object.

use std::collections::{BTreeMap, BTreeSet};
use std::ops::Range;

use chartproof_gocompat::{path, spelling, yaml};

use super::{Flux, Held, lacks};
use crate::analysis::secrets::mask::{SHORTEST_WITHIN_WORDS, for_each_scalar};
use crate::base::input;
use crate::project::from::objects::{Fields, Object};
use crate::project::from::stand_ins::{Caveats, STAND_IN};
use crate::project::origin::{Opacity, Unread};
use crate::report::{Finding, FindingKind};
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
    /// Whether an optional ConfigMap is not in the repository, which the cluster may have all the same.
    is_incomplete: bool,
    is_always: bool,
    /// What Secrets gave to the Kustomization itself, whose patches may hand it on.
    inherited: Vec<String>,
}

impl Variables {
    pub fn of(owner: &Object, flux: &Flux<'_>) -> Result<Self> {
        let mut variables = Variables {
            is_always: owner.text("spec.postBuild.substituteStrategy") == "Always",
            inherited: owner.caveats.secrets.texts().cloned().collect(),
            ..Variables::default()
        };
        for reference in owner.items("spec.postBuild.substituteFrom")? {
            let kind = reference.text("kind");
            let found = flux.data(reference, owner)?;
            let name = format!("{kind} {}/{}", owner.namespace(), reference.text("name"));
            let Some((source, held)) = found else {
                match &*kind {
                    "Secret" => variables.absent = Some(name),
                    _ if reference.flag("optional") => variables.is_incomplete = true,
                    _ => return Err(lacks(&name)),
                }
                continue;
            };
            for (key, held) in held {
                let mut caveats = source.caveats.clone();
                let value = match held {
                    Held::Text(text) => {
                        if kind == "Secret" && !text.trim().is_empty() {
                            caveats.secrets.variables.push(text.replace('\n', ""));
                        }
                        text
                    }
                    Held::Encrypted(text) => {
                        caveats.notes.push(format!("{name} is encrypted, so its variables have stand-ins"));
                        let what = format!("the encrypted key {key} of {name}");
                        caveats.unread.push(Unread::new(Opacity::StandIn, what, text));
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
        if object.is_crd() {
            return Ok(());
        }
        if !self.inherited.is_empty() {
            for_each_scalar(&object.data, &mut |text| {
                let handed_on = self.inherited.iter().filter(|secret| text.contains(secret.as_str()));
                object.caveats.secrets.derived.extend(handed_on.cloned());
            });
        }
        let is_off = self.known.is_empty() && self.absent.is_none() && !self.is_always;
        if is_off || object.mark("kustomize.toolkit.fluxcd.io/substitute") == Some("disabled") {
            return Ok(());
        }
        let text = yaml::write(&object.data);
        if !text.contains('$') {
            return Ok(());
        }
        let at = object.at.clone();
        let id = object.id();
        let refuse = |why: &str| Error::input(format!("postBuild fails on {id}: {why}")).at(at.clone());
        let mut unknown = BTreeSet::new();
        let mut lookup = |name: &str, has_default: bool| {
            if !has_default && !self.known.contains_key(name) {
                unknown.insert(format!("${{{name}}}"));
            }
            self.value(name, has_default, &mut object.caveats)
        };
        let filled = expand(&text, &mut lookup, limits.size(Limit::StringBytes), 0).map_err(refuse)?;
        let read = yaml::read_with(filled.text.as_bytes(), &input::object_options(limits));
        object.data = read.map_err(|_| refuse("with its variables filled in, it is no longer YAML"))?;
        object.caveats.secrets.derived.extend(filled.secret_texts(limits));
        if self.absent.is_none() && !self.is_incomplete {
            // Only a variable that stands by itself must be set, and not one with an operator.
            for variable in unknown.into_iter().filter(|variable| text.contains(variable)) {
                let fault = self.unset(object, &variable);
                object.faults.push(fault);
            }
        }
        Ok(())
    }

    /// What a Flux with strict substitutions says of `variable`, which is written `${NAME}`.
    fn unset(&self, object: &Object, variable: &str) -> Finding {
        let message = format!("Flux applies nothing of the Kustomization, since {variable} is not set");
        let fact = format!("nothing in postBuild sets {variable}");
        let name = variable.trim_matches(['$', '{', '}']);
        let advice = match spelling::nearest(name, self.known.keys().map(String::as_str)) {
            Some(near) => format!("was ${{{near}}} meant?"),
            None => format!("set it, give it a default, or write ${variable} to keep the text"),
        };
        let finding = object.finding(FindingKind::Rejected, message, fact, object.line_with(variable));
        Finding { advice: Some(advice), ..finding }
    }

    /// The value of a variable. What must be said where it is used goes into `caveats`.
    fn value(&self, name: &str, has_default: bool, caveats: &mut Caveats) -> Value {
        if let Some((text, own)) = self.known.get(name) {
            caveats.join(own);
            let is_secret = own.secrets.texts().any(|secret| text.contains(secret.as_str()));
            return Value { text: text.clone(), is_secret };
        }
        let Some(secret) = &self.absent else { return Value::default() };
        caveats.notes.push(format!(
            "{secret} is not in the repository, so variables that nothing else defines have their defaults or stand-ins"
        ));
        if has_default { Value::default() } else { Value { text: stand_in(name), is_secret: false } }
    }
}

/// What a variable or an expression gives.
#[derive(Default)]
struct Value {
    text: String,
    /// Whether a Secret had a part in it.
    is_secret: bool,
}

/// A text with its variables filled in.
#[derive(Default)]
struct Filled {
    text: String,
    /// Where it has what Secrets had a part in.
    secrets: Vec<Range<usize>>,
}

impl Filled {
    /// Each of the secret parts, in the forms in which the object may have it.
    fn secret_texts(&self, limits: &Limits) -> Vec<String> {
        let mut texts = Vec::new();
        for part in self.secrets.iter().filter(|part| !part.is_empty()) {
            let secret = &self.text[part.clone()];
            texts.push(secret.to_owned());
            // A short secret is masked only as a word of its own, so the word that it is glued into is one too.
            if secret.len() < SHORTEST_WITHIN_WORDS {
                let start = self.text[..part.start].trim_end_matches(char::is_alphanumeric).len();
                let rest = self.text[part.end..].trim_start_matches(char::is_alphanumeric);
                texts.push(self.text[start..self.text.len() - rest.len()].to_owned());
            }
            // It is filled in before the text is read as YAML, so it may lose its quotes or become a list.
            if let Ok(data) = yaml::read_with(secret.as_bytes(), &input::object_options(limits)) {
                for_each_scalar(&data, &mut |text| texts.push(text.to_owned()));
            }
        }
        texts
    }
}

/// It is a DNS label, since most such variables are parts of host names.
fn stand_in(name: &str) -> String {
    format!("{STAND_IN}-{}", name.to_lowercase().replace('_', "-"))
}

type Lookup<'a> = dyn FnMut(&str, bool) -> Value + 'a;

/// Fills in `${name}` and bash's string operations on it. `$name` stays, and `$$` is `$`.
fn expand(
    mut text: &str,
    lookup: &mut Lookup<'_>,
    most: usize,
    depth: usize,
) -> Result<Filled, &'static str> {
    let mut filled = Filled::default();
    while let Some((before, rest)) = text.split_once('$') {
        filled.text += before;
        if let Some(inside) = rest.strip_prefix('{') {
            let mut open = 1;
            let closes = |&(at, c): &(usize, char)| {
                open += i32::from(c == '{' && inside[..at].ends_with('$')) - i32::from(c == '}');
                open == 0
            };
            let (end, _) = inside.char_indices().find(closes).ok_or("a `${` is not closed")?;
            if depth > MOST_NESTED || filled.text.len() > most {
                return Err("its variables are nested too deeply, or give too much text");
            }
            let value = evaluate(&inside[..end], lookup, most, depth + 1)?;
            let start = filled.text.len();
            filled.text += &value.text;
            if value.is_secret {
                filled.secrets.push(start..filled.text.len());
            }
            text = &inside[end + 1..];
        } else {
            filled.text.push('$');
            text = rest.strip_prefix('$').unwrap_or(rest);
        }
    }
    filled.text += text;
    Ok(filled)
}

fn evaluate(
    expression: &str,
    lookup: &mut Lookup<'_>,
    most: usize,
    depth: usize,
) -> Result<Value, &'static str> {
    const BAD: &str = "a `${…}` holds no variable that Flux can fill in; write `$${` to keep it as it is";
    const OPERATORS: [&str; 18] =
        [":=", ":-", ":?", ":+", "=", "^^", "^", ",,", ",", "##", "#", "%%", "%", "//", "/#", "/%", "/", ":"];
    if let Some(name) = expression.strip_prefix('#') {
        let value = lookup(name, false);
        return Ok(Value { text: value.text.len().to_string(), ..value });
    }
    let (name, rest) = expression
        .split_at(expression.find(|c: char| !c.is_alphanumeric() && c != '_').unwrap_or(expression.len()));
    let operator = OPERATORS.into_iter().find(|it| rest.starts_with(it)).unwrap_or_default();
    if name.is_empty() || (operator.is_empty() && !rest.is_empty()) {
        return Err(BAD);
    }
    let has_default = OPERATORS[..5].contains(&operator);
    let value = lookup(name, has_default);
    if operator.is_empty() || (has_default && !value.text.is_empty()) {
        return Ok(value);
    }
    let argument = expand(&rest[operator.len()..], lookup, most, depth)?;
    let is_secret = value.is_secret || !argument.secrets.is_empty();
    Ok(Value { text: operate(operator, value.text, argument.text, most)?, is_secret })
}

/// One of bash's operations on the value of a variable.
fn operate(operator: &str, value: String, argument: String, most: usize) -> Result<String, &'static str> {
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
    let old = old.replace('\0', "/");
    let new = new.replace('\0', "/");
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
        let mut lookup = |name: &str, _| match name {
            "v" => Value { text: "a.b/c.D".into(), is_secret: false },
            _ => Value::default(),
        };
        expand(text, &mut lookup, 1 << 20, 0).map(|filled| filled.text)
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
