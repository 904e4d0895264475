//! Walks an expression.

use std::sync::Arc;

use super::tree::{Item, Loop, LoopKind, Node, type_named};
use super::value::{Entries, with_room};
use super::{Key, Meter, Outcome, Stop, Value, Variables, failed, library, mismatch, operators};

pub struct Evaluator<'a> {
    variables: Variables<'a>,
    meter: &'a Meter<'a>,
    /// The variables of the loops around, the innermost last.
    bound: Vec<(&'a str, Value)>,
}

/// One turn of a loop: an index and its item, or a key and its value.
struct Turn {
    key: Value,
    value: Value,
    /// What a loop of one variable gets: a list's item, or a map's key.
    single: Value,
}

impl<'a> Evaluator<'a> {
    pub fn new(variables: Variables<'a>, meter: &'a Meter<'a>) -> Self {
        Evaluator { variables, meter, bound: Vec::new() }
    }

    pub fn value(&mut self, node: &'a Node) -> Outcome {
        self.meter.spend(1)?;
        with_room(|| match node {
            Node::Literal(value) => Ok(value.clone()),
            Node::Name(name) => self.named(name),
            Node::Select(operand, field) => operators::select(&self.value(operand)?, field),
            Node::Has(operand, field) => operators::has(&self.value(operand)?, field).map(Value::Bool),
            Node::List(items) => self.list(items),
            Node::Map(entries) => self.map(entries),
            Node::Call { name, arguments } => self.call(name, arguments),
            Node::Loop(each) => self.run_loop(each),
        })
    }

    fn truth(&mut self, node: &'a Node) -> Outcome<bool> {
        self.value(node)?.as_bool()
    }

    fn named(&self, name: &str) -> Outcome {
        if let Some((_, value)) = self.bound.iter().rfind(|(bound, _)| *bound == name) {
            return Ok(value.clone());
        }
        if let Some(outcome) = (self.variables)(name) {
            return outcome;
        }
        type_named(name).ok_or_else(|| Stop::Unknown(format!("{name} is not known here")))
    }

    fn item(&mut self, item: &'a Item) -> Outcome<Option<Value>> {
        match self.value(&item.value)? {
            value if !item.is_optional => Ok(Some(value)),
            Value::Optional(value) => Ok(value.map(Arc::unwrap_or_clone)),
            _ => Err(mismatch()),
        }
    }

    fn list(&mut self, items: &'a [Item]) -> Outcome {
        self.meter.make_list(items.len())?;
        let mut values = Vec::new();
        for item in items {
            values.extend(self.item(item)?);
        }
        Ok(Value::list(values))
    }

    fn map(&mut self, written: &'a [(Node, Item)]) -> Outcome {
        // The smallest map takes as much room as a dozen values.
        self.meter.make_list(written.len().max(12))?;
        let mut entries = Entries::new();
        for (key, item) in written {
            let key = Key::of(&self.value(key)?)?;
            entries.extend(self.item(item)?.map(|value| (key, value)));
        }
        Ok(Value::Map(Arc::new(entries)))
    }

    fn call(&mut self, name: &str, arguments: &'a [Node]) -> Outcome {
        match (name, arguments) {
            ("&&", _) => decided_by(false, arguments.iter().map(|it| self.truth(it))),
            ("||", _) => decided_by(true, arguments.iter().map(|it| self.truth(it))),
            ("?:", [condition, then, otherwise]) => {
                let branch = if self.truth(condition)? { then } else { otherwise };
                self.value(branch)
            }
            ("or" | "orValue", [first, second]) => match self.value(first)? {
                Value::Optional(None) => self.value(second),
                Value::Optional(Some(value)) if name == "orValue" => Ok(Arc::unwrap_or_clone(value)),
                optional @ Value::Optional(_) => Ok(optional),
                _ => Err(mismatch()),
            },
            _ => {
                let values: Vec<Value> = arguments.iter().map(|it| self.value(it)).collect::<Outcome<_>>()?;
                match operators::apply(name, &values, self.meter) {
                    Some(outcome) => outcome,
                    None => library::call(name, &values, self.meter),
                }
            }
        }
    }

    fn run_loop(&mut self, each: &'a Loop) -> Outcome {
        let range = self.value(&each.range)?;
        if matches!(each.kind, LoopKind::OptMap | LoopKind::OptFlatMap) {
            return self.map_optional(each, range);
        }
        let turns = turns(&range)?;
        if matches!(each.kind, LoopKind::All | LoopKind::Exists) {
            let answers = turns.map(|turn| self.turn(each, &turn)?.ok_or_else(mismatch)?.as_bool());
            return decided_by(each.kind == LoopKind::Exists, answers);
        }
        let mut results = Vec::new();
        for turn in turns {
            results.extend(self.turn(each, &turn)?.map(|result| (turn, result)));
        }
        self.meter.make_list(results.len())?;
        gather(each.kind, results, self.meter)
    }

    fn map_optional(&mut self, each: &'a Loop, optional: Value) -> Outcome {
        let Value::Optional(held) = optional else { return Err(mismatch()) };
        let Some(held) = held else { return Ok(Value::Optional(None)) };
        let turn = Turn { key: Value::Null, value: Value::Null, single: Arc::unwrap_or_clone(held) };
        let result = self.turn(each, &turn)?;
        if each.kind == LoopKind::OptMap { Ok(Value::optional(result)) } else { result.ok_or_else(mismatch) }
    }

    /// The value of the loop's body, unless its filter leaves this turn out.
    fn turn(&mut self, each: &'a Loop, turn: &Turn) -> Outcome<Option<Value>> {
        let outer = self.bound.len();
        if let [key, value] = &each.variables[..] {
            self.bound.push((key, turn.key.clone()));
            self.bound.push((value, turn.value.clone()));
        } else {
            self.bound.push((&each.variables[0], turn.single.clone()));
        }
        let result = self.filtered_body(each);
        self.bound.truncate(outer);
        result
    }

    fn filtered_body(&mut self, each: &'a Loop) -> Outcome<Option<Value>> {
        if let Some(filter) = &each.filter
            && !self.truth(filter)?
        {
            return Ok(None);
        }
        self.value(&each.body).map(Some)
    }
}

/// `||` and `exists` are decided by `true`, and `&&` and `all` by `false`, even after another operand failed.
fn decided_by(decisive: bool, operands: impl Iterator<Item = Outcome<bool>>) -> Outcome {
    let mut undecided = Ok(Value::Bool(!decisive));
    for operand in operands {
        match operand {
            Ok(answer) if answer == decisive => return Ok(Value::Bool(decisive)),
            Ok(_) => {}
            Err(spent @ Stop::Spent(_)) => return Err(spent),
            // What we cannot run might have decided it, so no failure beside it is certain.
            Err(unknown @ (Stop::Unknown(_) | Stop::Depends(_))) => undecided = Err(unknown),
            Err(failure) => undecided = undecided.and(Err(failure)),
        }
    }
    undecided
}

fn turns(range: &Value) -> Outcome<Box<dyn Iterator<Item = Turn> + '_>> {
    match range {
        Value::List(list) => Ok(Box::new((0..).zip(&list.items).map(|(index, item)| Turn {
            key: Value::Int(index),
            value: item.clone(),
            single: item.clone(),
        }))),
        Value::Map(entries) | Value::Object(entries) => {
            Ok(Box::new(entries.iter().map(|(key, value)| Turn {
                key: key.value(),
                value: value.clone(),
                single: key.value(),
            })))
        }
        _ => Err(mismatch()),
    }
}

/// What a loop that takes every turn makes of their results.
fn gather(kind: LoopKind, results: Vec<(Turn, Value)>, meter: &Meter) -> Outcome {
    let mut entries = Entries::new();
    match kind {
        LoopKind::ExistsOne => {
            let answers: Vec<bool> = results.iter().map(|(_, it)| it.as_bool()).collect::<Outcome<_>>()?;
            Ok(Value::Bool(answers.into_iter().filter(|answer| *answer).count() == 1))
        }
        LoopKind::Filter => {
            let mut kept = Vec::new();
            for (turn, is_kept) in results {
                if is_kept.as_bool()? {
                    kept.push(turn.single);
                }
            }
            Ok(Value::list(kept))
        }
        LoopKind::SortBy => {
            library::sorted(results.into_iter().map(|(turn, key)| (key, turn.value)).collect(), meter)
        }
        LoopKind::TransformMap => {
            for (turn, result) in results {
                entries.insert(Key::of(&turn.key)?, result);
            }
            Ok(Value::Map(Arc::new(entries)))
        }
        LoopKind::TransformMapEntry => {
            for (_, result) in results {
                let Value::Map(more) = result else { return Err(mismatch()) };
                meter.make_list(more.len())?;
                for (key, value) in more.iter() {
                    if entries.insert(key.clone(), value.clone()).is_some() {
                        return Err(failed("a map gets one key twice"));
                    }
                }
            }
            Ok(Value::Map(Arc::new(entries)))
        }
        _ => Ok(Value::list(results.into_iter().map(|(_, result)| result).collect())),
    }
}
