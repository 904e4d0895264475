//! What each function reads of its arguments, and what it may give.
//!
//! A function that is not named here reads all that its arguments hold, which is always safe to say.

use std::sync::Arc;

use chartproof_gocompat::Data;

use super::known::{Atom, Known};
use super::memory::Slot;
use super::walk::Frame;
use super::{Condition, Form, Surveyor, Use};
use crate::syntax::{Op, Program, Special};

impl Surveyor<'_> {
    /// The call of `name` at the node `at`.
    pub(super) fn function(&mut self, frame: &Frame, at: usize, name: &str, arguments: &[Known]) -> Known {
        // `mustMerge` does what `merge` does.
        let name = match name.strip_prefix("must") {
            Some(rest) => rest[..1].to_lowercase() + &rest[1..],
            None => name.to_owned(),
        };
        self.choice(frame, at, &name, arguments)
            .or_else(|| self.test(&name, arguments))
            .or_else(|| self.of_dicts(frame, at, &name, arguments))
            .or_else(|| self.of_lists(frame, &name, arguments))
            .or_else(|| self.of_strings(frame, &name, arguments))
            .unwrap_or_else(|| self.any_other(frame, at, &name, arguments))
    }

    /// The functions that give one of their arguments.
    fn choice(&mut self, frame: &Frame, at: usize, name: &str, arguments: &[Known]) -> Option<Known> {
        let (tested, chosen) = match (name, arguments) {
            ("and" | "or" | "coalesce", [_, ..]) => (arguments, arguments),
            ("default", [_, given @ ..]) => (given, arguments),
            ("required", [_, _]) => (&arguments[1..], &arguments[1..]),
            ("ternary", [_, _, _]) => (&arguments[2..], &arguments[..2]),
            _ => return None,
        };
        self.memory.note(&Known::any_of(tested), Use::Tested);
        let truths: Vec<Condition> = arguments.iter().map(|it| self.truth(it)).collect();
        let mut result = Known::any_of(chosen);
        let truth = match name {
            "and" => truths.into_iter().reduce(|one, other| one.and(&other))?,
            "default" => {
                let given = Known::any_of(tested);
                if let (Some(Atom::Key(key)), true) = (given.only(), self.is_true_flag(&arguments[0])) {
                    self.true_by_default.push((key, frame.mention(frame.program.nodes[at].span)));
                }
                result = given.atoms().filter(|it| *it != Atom::Nil).chain(arguments[0].atoms()).collect();
                truths.into_iter().rev().reduce(|one, other| one.or(&other))?
            }
            "required" => {
                self.memory.read(&arguments[0]);
                self.refusals.push(frame.guard.whole.and(&truths[1].negated()));
                truths[1].clone()
            }
            "ternary" => {
                self.ways.extend([&truths[2], &truths[2].negated()].map(|it| frame.guard.whole.and(it)));
                truths[2].and(&truths[0]).or(&truths[2].negated().and(&truths[1]))
            }
            _ => truths.into_iter().reduce(|one, other| one.or(&other))?,
        };
        Some(result.true_when(truth))
    }

    /// Whether it is `true`, or a key that the values have as that.
    fn is_true_flag(&self, value: &Known) -> bool {
        match value.only() {
            Some(Atom::Key(key)) => {
                self.memory.keys.value(key, &self.memory.values) == Some(&Data::Bool(true))
            }
            _ => self.constant(value).is_some_and(|it| it == Data::Bool(true) || it.as_str() == Some("true")),
        }
    }

    /// The functions that look at no more of a map or a list than whether it is empty, or which keys it has.
    fn test(&mut self, name: &str, arguments: &[Known]) -> Option<Known> {
        let truths = || arguments.iter().map(|it| self.truth(it));
        let truth = match (name, arguments) {
            ("not" | "empty", [value]) => self.truth(value).negated(),
            ("all", _) => truths().reduce(|one, other| one.and(&other))?,
            ("any", _) => truths().reduce(|one, other| one.or(&other))?,
            ("eq", [first, others @ ..]) => {
                others.iter().map(|other| self.equality(first, other)).reduce(|one, other| one.or(&other))?
            }
            ("ne", [one, other]) => self.equality(one, other).negated(),
            ("gt", [high, low]) | ("lt", [low, high]) => self.excess(high, low, 1),
            ("ge", [high, low]) | ("le", [low, high]) => self.excess(high, low, 0),
            ("kindIs" | "typeIs", [kind, value]) => match (self.constant(kind), value.keys().next()) {
                (Some(Data::Str(kind)), Some(key)) => Form::IsKind(key, kind_named(&kind)).into(),
                _ => Condition::unknown(),
            },
            ("kindOf" | "typeOf" | "typeIsLike", _) => Condition::unknown(),
            ("len", [value]) => {
                self.memory.names(value);
                self.truth(value)
            }
            ("hasKey", [holder, name]) => {
                let entry = self.entry(holder, name);
                self.memory.note(&entry, Use::Tested);
                entry.some_key_is_set().unwrap_or_else(Condition::unknown)
            }
            _ => return None,
        };
        self.memory.note(&Known::any_of(arguments), Use::Tested);
        Some(Known::unknown().true_when(truth))
    }

    fn equality(&self, one: &Known, other: &Known) -> Condition {
        match (self.constant(one), self.constant(other)) {
            (_, Some(constant)) => self.truth(one).equal_to(&constant),
            (Some(constant), None) => self.truth(other).equal_to(&constant),
            (None, None) => Condition::unknown(),
        }
    }

    /// That `high` is at least `margin` more than `low`.
    fn excess(&self, high: &Known, low: &Known, margin: i64) -> Condition {
        let Some(Data::Int(low)) = self.constant(low) else { return Condition::unknown() };
        match low + margin {
            0 => Condition::unknown(),
            1 => self.truth(high),
            least => self.truth(high).equal_to(&Data::Int(least)),
        }
    }

    fn of_dicts(&mut self, frame: &Frame, at: usize, name: &str, arguments: &[Known]) -> Option<Known> {
        let found = match (name, arguments) {
            ("dict", _) => {
                let (dict, is_new) = self.made_at(frame, at, arguments);
                for pair in arguments.chunks(2).filter(|_| is_new) {
                    let value = pair.get(1).cloned().unwrap_or_else(Known::unknown);
                    match (dict.only(), self.constant(&pair[0])) {
                        (Some(Atom::Object(id)), Some(Data::Str(name))) => {
                            self.memory.start_with(id, name, value)
                        }
                        _ => self.set(&dict, &pair[0], &value),
                    }
                }
                return Some(dict);
            }
            ("set", [dict, name, value]) => {
                self.set(dict, name, value);
                let entry = self.entry(dict, name);
                self.memory.note(&entry, Use::Written);
                return Some(dict.clone());
            }
            ("unset", [dict, name]) => {
                self.set(dict, name, &Atom::Nil.into());
                return Some(dict.clone());
            }
            ("merge" | "mergeOverwrite", [target, sources @ ..]) => {
                let sources = Known::any_of(sources);
                self.memory.merge(target, &sources);
                return Some(if target.has(Atom::Nil) { target.or(&sources) } else { target.or(target) });
            }
            ("pick", [dict, names @ ..]) => {
                let (picked, _) = self.made_at(frame, at, arguments);
                for name in names {
                    let entry = self.entry(dict, name);
                    self.memory.note(&entry, Use::Tested);
                    self.set(&picked, name, &entry);
                }
                return Some(picked);
            }
            ("deepCopy" | "omit", [original, names @ ..]) => {
                self.memory.read(&Known::any_of(names));
                if name == "omit" {
                    // Whether anything is left hangs on every key.
                    self.memory.names(original);
                }
                let (copy, _) = self.made_at(frame, at, arguments);
                let is_map = |atom: &Atom| matches!(atom, Atom::Key(_) | Atom::Object(_));
                self.memory.store(&copy, Slot::Merged, &original.atoms().filter(is_map).collect());
                let others = original.atoms().filter(|atom| !is_map(atom));
                return Some(others.chain(copy.atoms()).collect::<Known>().true_when(self.truth(original)));
            }
            ("index" | "get", [holder, names @ ..]) => self.follow(holder, names),
            ("dig", [names @ .., otherwise, holder]) => {
                let entry = self.follow(holder, names);
                self.mention(frame, frame.program.nodes[at].span, &entry);
                let truth = self.truth(&entry).or(&self.truth(otherwise));
                entry.or(otherwise).true_when(truth)
            }
            ("pluck", [name, holders @ ..]) => {
                let entry = self.entry(&Known::any_of(holders), name);
                self.memory.note(&entry, Use::Tested);
                self.memory.bag(entry)
            }
            ("keys", _) => {
                let holders = Known::any_of(arguments);
                self.memory.note(&holders, Use::Keyed);
                let names = self.memory.names(&holders);
                self.memory.bag(names).true_when(self.truth(&holders))
            }
            _ => return None,
        };
        self.mention(frame, frame.program.nodes[at].span, &found);
        Some(found)
    }

    /// The dict that the node `at` makes of these arguments, and whether it is made for the first time.
    fn made_at(&mut self, frame: &Frame, at: usize, arguments: &[Known]) -> (Known, bool) {
        let place = (Arc::as_ptr(&frame.program).addr(), at, frame.argument.clone(), arguments.to_vec());
        let known = self.made.len();
        let id = *self.made.entry(place).or_insert_with(|| self.memory.new_object([]));
        (Atom::Object(id).into(), self.made.len() > known)
    }

    fn set(&mut self, dict: &Known, name: &Known, value: &Known) {
        match self.memory.texts.strings(name) {
            Some(names) if !name.has(Atom::Nil) => {
                for name in names {
                    self.memory.store(dict, Slot::Field(&name), value);
                }
            }
            _ => {
                let code_in_name = self.memory.read(name).atoms().filter(|atom| atom.is_code()).collect();
                self.memory.store(dict, Slot::Elsewhere, &value.or(&code_in_name));
            }
        }
    }

    fn follow(&mut self, holder: &Known, names: &[Known]) -> Known {
        names.iter().fold(holder.clone(), |holder, name| self.entry(&holder, name))
    }

    fn of_lists(&mut self, frame: &Frame, name: &str, arguments: &[Known]) -> Option<Known> {
        let (lists, added) = match (name, arguments) {
            ("list" | "tuple", _) => return Some(Atom::List(self.memory.list(arguments)).into()),
            ("append" | "push" | "prepend", [_, _]) => arguments.split_at(1),
            ("concat" | "values" | "first" | "last" | "rest" | "initial" | "reverse" | "compact", _) => {
                (arguments, &[][..])
            }
            ("uniq" | "without" | "sortAlpha" | "slice" | "chunk", _) => {
                // These hand on the items, but they also compare them, print them, or take strings too.
                let all = Known::any_of(arguments);
                let items = self.items(&all);
                let bag = self.memory.bag(items.clone());
                let chunks = self.memory.bag(bag.or(&items));
                let made = self.read(frame, &all);
                let is_of_strings = self.memory.texts.strings(&items).is_some();
                return Some(match name {
                    "uniq" | "without" | "sortAlpha" if is_of_strings => bag,
                    "chunk" => made.or(&chunks),
                    _ => made.or(&bag),
                });
            }
            _ => return None,
        };
        if let (Some(Atom::List(id)), "first" | "last") = (lists.first()?.only(), name) {
            let items = self.memory.items_of(id);
            let item = if name == "first" { items.first() } else { items.last() };
            return Some(item.cloned().unwrap_or_else(|| Atom::Nil.into()));
        }
        let lists = Known::any_of(lists);
        self.memory.note(&lists, if name == "values" { Use::Keyed } else { Use::Listed });
        self.memory.names(&lists);
        let items = self.items(&lists).or(&Known::any_of(added));
        Some(match name {
            "first" | "last" => items.or(&Atom::Nil.into()),
            "compact" => {
                self.memory.note(&items, Use::Tested);
                self.memory.bag(items)
            }
            _ if added.is_empty() => self.memory.bag(items).true_when(self.truth(&lists)),
            _ => self.memory.bag(items).true_when(Condition::always()),
        })
    }

    /// The functions with which templates make the names of keys, templates and files.
    fn of_strings(&mut self, frame: &Frame, name: &str, arguments: &[Known]) -> Option<Known> {
        let is_string = |it: &Known| it.atoms().all(|atom| matches!(atom, Atom::Str(_) | Atom::Around(..)));
        match (name, arguments) {
            ("toString", [value]) if is_string(value) => Some(value.clone()),
            ("print", _) => {
                let mut text = self.memory.texts.known("");
                for argument in arguments {
                    let piece = self.as_text(frame, argument);
                    text = self.memory.texts.join(&text, &piece);
                }
                Some(text)
            }
            ("printf", [format, values @ ..]) => {
                let Some(Data::Str(format)) = self.constant(format) else { return None };
                let text = self.printf(frame, &format, values)?;
                Some(if let [value] = values { text.true_when(self.truth(value)) } else { text })
            }
            // `split` gives a dict, but one whose keys are in the order of a list's. Up to `_9`, that is.
            ("splitList" | "split", [separator, text]) => {
                let Some(Data::Str(separator)) = self.constant(separator) else { return None };
                let mut lists = Vec::new();
                for text in self.memory.texts.strings(text).filter(|_| !separator.is_empty())? {
                    let items: Vec<_> =
                        text.split(&*separator).map(|it| self.memory.texts.known(it)).collect();
                    if name == "split" && items.len() > 10 {
                        return None;
                    }
                    lists.push(Atom::List(self.memory.list(&items)));
                }
                Some(lists.into_iter().collect())
            }
            _ => None,
        }
    }

    /// A format with nothing but `%s`, `%v` and `%d`, one for each value.
    fn printf(&mut self, frame: &Frame, format: &str, values: &[Known]) -> Option<Known> {
        let mut pieces = format.split('%');
        let mut text = self.memory.texts.known(pieces.next()?);
        let pieces: Vec<&str> =
            pieces.map(|piece| piece.strip_prefix(['s', 'v', 'd'])).collect::<Option<_>>()?;
        if pieces.len() != values.len() {
            return None;
        }
        for (value, piece) in values.iter().zip(pieces) {
            let value = self.as_text(frame, value);
            let piece = self.memory.texts.known(piece);
            text = self.memory.texts.join(&text, &value);
            text = self.memory.texts.join(&text, &piece);
        }
        Some(text)
    }

    fn any_other(&mut self, frame: &Frame, at: usize, name: &str, arguments: &[Known]) -> Known {
        let all = Known::any_of(arguments);
        let mut made = self.read(frame, &all);
        let subject = arguments.last().cloned().unwrap_or_default();
        let has_code = made.atoms().any(Atom::is_code);
        match name {
            "fail" => self.refusals.push(frame.guard.whole.clone()),
            "toYaml" | "toYamlPretty" | "toJson" | "toPrettyJson" | "toRawJson" | "toToml" => {
                self.memory.note(&subject, Use::Serialized);
            }
            "int" | "int64" | "float64" | "add" | "add1" | "sub" | "mul" | "div" | "max" | "min"
            | "until" => {
                self.memory.note(&all, Use::Counted);
                made = Known::unknown();
            }
            "join" | "has" => self.memory.note(&subject, Use::Listed),
            // Beside a `lookup` it is a Secret's data that is decoded, and no template.
            "b64dec" | "b32dec" | "decryptAES"
                if all.keys().next().is_some() || !looks_up(&frame.program) =>
            {
                made = made.or(&Atom::UnseenCode.into());
            }
            "printf" if self.memory.read(&arguments.first().cloned().unwrap_or_default()).len() > 1 => {
                made = made.or(&Atom::UnseenCode.into());
            }
            "replace" | "regexReplaceAll" | "regexReplaceAllLiteral" if has_code => {
                made = made.or(&Atom::UnseenCode.into());
            }
            "b64enc" | "sha1sum" | "sha256sum" | "sha512sum" | "adler32sum" => made = Known::unknown(),
            _ => {}
        }
        match (name, arguments) {
            ("fromYaml" | "fromJson" | "fromToml", _) => {
                // What is stored in the result need not be given up.
                let (parsed, _) = self.made_at(frame, at, arguments);
                self.memory.store(&parsed, Slot::Elsewhere, &made);
                parsed
                    .or(&made.atoms().filter(|atom| atom.is_code()).collect())
                    .true_when(self.truth(&subject))
            }
            ("contains" | "hasPrefix" | "hasSuffix", [part, text]) => {
                Known::unknown().true_when(self.equality(text, part))
            }
            ("has", [item, list]) => Known::unknown().true_when(self.membership(item, list)),
            ("semverCompare" | "lookup" | "regexMatch" | "quote" | "squote", _) | (_, []) => made,
            // Most functions give something empty just for something empty.
            _ => made.true_when(self.truth(&subject)),
        }
    }

    fn membership(&mut self, item: &Known, list: &Known) -> Condition {
        let choices = match list.only() {
            Some(Atom::List(id)) => self.memory.items_of(id).to_vec(),
            _ => vec![self.items(list)],
        };
        let each = choices.iter().map(|choice| self.equality(item, choice));
        each.reduce(|one, other| one.or(&other)).unwrap_or_else(Condition::unknown)
    }
}

fn looks_up(program: &Program) -> bool {
    program.nodes.iter().any(|node| node.op == Op::Special(Special::Lookup))
}

/// The kind of a type that `typeIs` names.
fn kind_named(name: &str) -> Arc<str> {
    match name {
        _ if name.starts_with("map[") => "map".into(),
        _ if name.starts_with("[]") => "slice".into(),
        _ => name.into(),
    }
}
