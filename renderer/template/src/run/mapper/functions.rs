//! How each function hands on the origins of its arguments. One that is not listed loses them.

use chartproof_gocompat::yaml::{Options, Outline};

use super::{Mapper, Tag};
use crate::context::Context;
use crate::heap::{Str, Value};
use crate::source_map::Piece;
use crate::stack;

/// The outline of a longer text would take more memory than its keys are worth.
const LONGEST_DOCUMENT: usize = 16 << 20;

type Tagged<'h> = (Value<'h>, Tag);

impl<'h> Mapper<'h> {
    pub(super) fn tag_of_result(
        &mut self,
        cx: &Context<'h>,
        name: &[u8],
        arguments: &[Tagged<'h>],
        result: Value<'h>,
    ) -> Option<Tag> {
        self.chosen(name, arguments)
            .or_else(|| self.collected(name, arguments, result))
            .or_else(|| self.rewritten(cx, name, arguments, result))
    }

    /// Functions that give back an argument, or a member of one.
    fn chosen(&mut self, name: &[u8], arguments: &[Tagged<'h>]) -> Option<Tag> {
        Some(match (name, arguments) {
            (b"default", [_, given, ..]) if given.0.is_true() => given.1,
            (b"default", [chosen, ..]) | (b"required", [_, chosen]) => chosen.1,
            (b"ternary", [chosen, _, (Value::Bool(true), _)] | [_, chosen, _]) => chosen.1,
            (b"coalesce", _) => arguments.iter().find(|argument| argument.0.is_true())?.1,
            (b"index" | b"get", [start, keys @ ..]) => self.follow(*start, keys)?,
            (b"dig", [keys @ .., fallback, start]) => self.follow(*start, keys).unwrap_or(fallback.1),
            (b"first" | b"mustFirst", [(Value::List(list), _)]) => self.members.item(*list, 0),
            (b"last" | b"mustLast", [(Value::List(list), _)]) => {
                self.members.item(*list, list.len().checked_sub(1)?)
            }
            _ => return None,
        })
    }

    fn follow(&mut self, start: Tagged<'h>, keys: &[Tagged<'h>]) -> Option<Tag> {
        let found = keys.iter().try_fold(start, |(holder, _), &(key, _)| match (holder, key) {
            (Value::Map(map), Value::Str(key)) => {
                map.get(key).map(|value| (value, self.members.entry(map, key, value)))
            }
            (Value::List(list), _) => {
                let index = key.as_integer()?.try_into().ok()?;
                Some((list.get(index)?, self.members.item(list, index)))
            }
            _ => None,
        });
        found.map(|found| found.1)
    }

    /// Functions that fill a map or a list.
    fn collected(&mut self, name: &[u8], arguments: &[Tagged<'h>], result: Value<'h>) -> Option<Tag> {
        let members = &mut self.members;
        match (name, arguments, result) {
            (b"deepCopy" | b"mustDeepCopy", &[(value, tag)], _) => {
                members.copy(value, result);
                return Some(tag);
            }
            (b"dict", _, Value::Map(map)) => {
                for pair in arguments.chunks(2) {
                    if let [(Value::Str(key), _), (value, tag)] = *pair {
                        members.set_entry(map, key, value, tag);
                    }
                }
            }
            (b"set", &[_, (Value::Str(key), _), (value, tag)], Value::Map(map)) => {
                members.set_entry(map, key, value, tag);
            }
            (b"pick" | b"omit", &[(Value::Map(from), _), ..], Value::Map(map)) => {
                for (key, value) in map.iter() {
                    let tag = members.entry(from, key, value);
                    members.set_entry(map, key, value, tag);
                }
            }
            (b"list" | b"tuple", _, Value::List(list)) => {
                arguments.iter().enumerate().all(|(index, item)| members.set_item(list, index, item.1));
            }
            (
                b"append" | b"mustAppend" | b"push" | b"mustPush",
                &[(Value::List(from), _), item],
                Value::List(list),
            ) => {
                members.copy_items(from, list, 0);
                members.set_item(list, from.len(), item.1);
            }
            (b"prepend" | b"mustPrepend", &[(Value::List(from), _), item], Value::List(list)) => {
                members.set_item(list, 0, item.1);
                members.copy_items(from, list, 1);
            }
            (b"concat", _, Value::List(list)) => {
                let mut start = 0;
                for argument in arguments {
                    let Value::List(from) = argument.0 else { break };
                    members.copy_items(from, list, start);
                    start += from.len();
                }
            }
            _ => return None,
        }
        Some(Tag::Unknown)
    }

    /// Functions that write their last argument in another way.
    fn rewritten(
        &mut self,
        cx: &Context<'h>,
        name: &[u8],
        arguments: &[Tagged<'h>],
        result: Value<'h>,
    ) -> Option<Tag> {
        let (&(value, tag), others) = arguments.split_last().filter(|_| !self.texts.is_full())?;
        let texts = &mut self.texts;
        Some(match (name, others, value, result) {
            (b"indent" | b"nindent", _, Value::Str(text), Value::Str(indented)) => {
                let (prefix, lines) =
                    (usize::from(name == b"nindent"), memchr::memchr_iter(b'\n', text).count() + 1);
                texts.indented(tag, text, prefix, (indented.len() - prefix - text.len()) / lines)
            }
            (b"quote" | b"squote", [], Value::Str(text), _) => texts.quoted(tag, text, name == b"quote"),
            (b"printf", [(Value::Str(format), _), ..], ..) => texts.formatted(format, &arguments[1..]),
            (b"print", [_, ..], ..) if arguments.iter().all(|operand| operand.0.as_str().is_some()) => {
                texts.formatted(&b"%s".repeat(arguments.len()), arguments)
            }
            (
                b"toYaml" | b"mustToYaml" | b"toYamlPretty" | b"toJson" | b"mustToJson" | b"toPrettyJson"
                | b"mustToPrettyJson" | b"toRawJson" | b"mustToRawJson",
                ..,
                Value::Str(document),
            ) => self.marshalled(cx, (value, tag), document)?,
            (
                b"trim" | b"trimAll" | b"trimall" | b"trimPrefix" | b"trimSuffix" | b"trunc" | b"substr"
                | b"toString" | b"print" | b"replace",
                _,
                Value::Str(text),
                Value::Str(part),
            ) if let Some(start) = start_within(text, part) => texts.part(tag, start..start + part.len()),
            (
                b"quote" | b"squote" | b"print" | b"toString" | b"int" | b"int64" | b"float64" | b"atoi"
                | b"upper" | b"lower" | b"title" | b"b64enc" | b"b64dec",
                [],
                ..,
            ) => Tag::Key(texts.sole_key(tag)?),
            (b"replace", [_, (_, Tag::Unknown)], ..) => Tag::Key(texts.sole_key(tag)?),
            _ => return None,
        })
    }

    /// Reading the document back finds each member, whatever the writer's order, quoting and folding.
    fn marshalled(&mut self, cx: &Context<'h>, value: Tagged<'h>, document: Str<'h>) -> Option<Tag> {
        let options = Options { max_depth: cx.budget.nesting, ..Options::default() };
        let readable = Some(document).filter(|document| document.len() <= LONGEST_DOCUMENT)?;
        let mut pieces = Vec::new();
        self.push_members(&mut pieces, value, &Outline::read(readable, &options).ok()?, document)?;
        pieces.sort_by_key(|piece| piece.start);
        Some(self.texts.add(pieces))
    }

    /// Fails if a member is not found, since its bytes would then count as those of the one before.
    fn push_members(
        &mut self,
        out: &mut Vec<Piece>,
        (value, tag): Tagged<'h>,
        outline: &Outline,
        document: Str<'h>,
    ) -> Option<()> {
        let position = outline.find(&[]);
        let spaces = document[..position.key].iter().rev().take_while(|&&byte| byte == b' ').count();
        let starts_line = matches!(document[..position.key - spaces].last(), None | Some(b'\n'));
        let start = if starts_line { position.key - spaces } else { position.key };
        out.push(Piece { start, key: self.texts.sole_key(tag), ..Piece::default() });
        stack::ensure(|| {
            match (value, tag) {
                (Value::Map(map), _) => {
                    for (key, value) in map.iter() {
                        let member = (value, self.members.entry(map, key, value));
                        self.push_members(out, member, outline.entry(str::from_utf8(key).ok()?)?, document)?;
                    }
                }
                (Value::List(list), _) => {
                    for (index, item) in list.iter().enumerate() {
                        let member = (item, self.members.item(list, index));
                        self.push_members(out, member, outline.item(index)?, document)?;
                    }
                }
                (Value::Str(text), Tag::Pieces(_)) => {
                    self.texts.push_scalar(out, tag, text, document, position.value)
                }
                _ => {}
            }
            Some(())
        })
    }
}

/// Where in `text` its slice `part` starts.
fn start_within(text: &[u8], part: &[u8]) -> Option<usize> {
    part.as_ptr().addr().checked_sub(text.as_ptr().addr()).filter(|start| start + part.len() <= text.len())
}
