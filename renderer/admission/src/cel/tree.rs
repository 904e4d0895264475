//! An expression in the form in which it is run, made from what the parser gives.

use std::sync::Arc;

use chartproof_gocompat::Text;
use chartproof_gocompat::regexp::Regexp;
use kube_cel::cel::common::ast::{
    CallExpr, ComprehensionExpr, EntryExpr, Expr, IdedExpr, LiteralValue, operators,
};

use super::Value;

/// What may stand before the dot in the name of a function, as in `sets.contains`.
const NAMESPACES: [&str; 7] = ["format", "ip", "jsonpatch", "lists", "optional", "sets", "strings"];
const TYPES: [&str; 15] = [
    "bool",
    "bytes",
    "double",
    "google.protobuf.Duration",
    "google.protobuf.Timestamp",
    "int",
    "list",
    "map",
    "net.CIDR",
    "net.IP",
    "null_type",
    "optional_type",
    "string",
    "type",
    "uint",
];

pub enum Node {
    Literal(Value),
    Name(String),
    Select(Box<Node>, Text),
    Has(Box<Node>, Text),
    List(Vec<Item>),
    Map(Vec<(Node, Item)>),
    /// An operator or a function. The receiver of a method is its first argument.
    Call {
        name: String,
        is_method: bool,
        arguments: Vec<Node>,
    },
    Loop(Box<Loop>),
}

/// A value in a list or a map that is written out.
pub struct Item {
    pub value: Node,
    /// It is written with `?`, and is left out if it holds nothing.
    pub is_optional: bool,
}

/// A macro that binds variables.
pub struct Loop {
    pub kind: LoopKind,
    pub range: Node,
    /// The item or the key; or two, for the index and the item, or the key and the value.
    pub variables: Vec<String>,
    pub filter: Option<Node>,
    pub body: Node,
}

#[derive(Clone, Copy, PartialEq, Eq)]
pub enum LoopKind {
    All,
    Exists,
    ExistsOne,
    TransformList,
    TransformMap,
    TransformMapEntry,
    SortBy,
    OptMap,
    OptFlatMap,
}

/// The macros that the parser leaves as calls, each with the number of its variables.
const MACROS: [(&str, LoopKind, usize); 10] = [
    ("all", LoopKind::All, 2),
    ("exists", LoopKind::Exists, 2),
    ("existsOne", LoopKind::ExistsOne, 2),
    ("exists_one", LoopKind::ExistsOne, 2),
    ("transformList", LoopKind::TransformList, 2),
    ("transformMap", LoopKind::TransformMap, 2),
    ("transformMapEntry", LoopKind::TransformMapEntry, 2),
    ("sortBy", LoopKind::SortBy, 1),
    ("optMap", LoopKind::OptMap, 1),
    ("optFlatMap", LoopKind::OptFlatMap, 1),
];

impl Node {
    pub fn of(parsed: &IdedExpr) -> Option<Node> {
        Some(match &parsed.expr {
            Expr::Literal(value) => Node::Literal(literal(value)),
            Expr::Ident(name) => Node::Name(name.clone()),
            Expr::Select(select) => {
                let operand = Node::of(&select.operand)?;
                let field = Text::from(&*select.field);
                match &operand {
                    _ if select.test => Node::Has(Box::new(operand), field),
                    // A policy's variables are each run when first read, and a package has no value.
                    Node::Name(first) if is_start_of_name(first, &field) => {
                        Node::Name(format!("{first}.{field}"))
                    }
                    _ => Node::Select(Box::new(operand), field),
                }
            }
            Expr::List(list) => {
                let item = |(index, value)| {
                    Some(Item {
                        value: Node::of(value)?,
                        is_optional: list.optional_indices.contains(&index),
                    })
                };
                Node::List(list.elements.iter().enumerate().map(item).collect::<Option<_>>()?)
            }
            Expr::Map(map) => Node::Map(map.entries.iter().map(|it| entry(&it.expr)).collect::<Option<_>>()?),
            Expr::Call(parsed) => call(parsed)?,
            Expr::Comprehension(expanded) => Node::Loop(Box::new(unexpanded(expanded)?)),
            Expr::Struct(_) | Expr::Unspecified => return None,
        })
    }
}

/// The type that a name stands for, where no variable has that name.
pub fn type_named(name: &str) -> Option<Value> {
    TYPES.contains(&name).then(|| Value::Type(name.into()))
}

fn is_start_of_name(first: &str, field: &str) -> bool {
    matches!(
        (first, field),
        ("variables", _) | ("google", "protobuf") | ("google.protobuf", _) | ("net", "IP" | "CIDR")
    )
}

fn literal(value: &LiteralValue) -> Value {
    match value {
        LiteralValue::Null => Value::Null,
        LiteralValue::Boolean(flag) => Value::Bool(*flag.inner()),
        LiteralValue::Int(number) => Value::Int(*number.inner()),
        LiteralValue::UInt(number) => Value::Uint(*number.inner()),
        LiteralValue::Double(number) => Value::Double(*number.inner()),
        LiteralValue::String(text) => text.inner().into(),
        LiteralValue::Bytes(bytes) => Value::Bytes(bytes.inner().into()),
    }
}

fn entry(parsed: &EntryExpr) -> Option<(Node, Item)> {
    let EntryExpr::MapEntry(entry) = parsed else { return None };
    Some((Node::of(&entry.key)?, Item { value: Node::of(&entry.value)?, is_optional: entry.optional }))
}

fn call(parsed: &CallExpr) -> Option<Node> {
    let mut name = parsed.func_name.clone();
    let mut receiver = parsed.target.as_deref();
    // `ip` is also a likely name for a variable, so only its one function counts.
    if let Some(Expr::Ident(namespace)) = receiver.map(|it| &it.expr)
        && NAMESPACES.contains(&&**namespace)
        && (namespace != "ip" || name == "isCanonical")
    {
        name = format!("{namespace}.{name}");
        receiver = None;
    }
    if let Some(range) = receiver
        && let Some(&(_, kind, variables)) = MACROS.iter().find(|row| row.0 == name)
    {
        let (names, rest) = parsed.args.split_at_checked(variables)?;
        return Some(Node::Loop(Box::new(macro_call(kind, range, names, rest)?)));
    }
    let mut arguments: Vec<Node> =
        receiver.into_iter().chain(&parsed.args).map(Node::of).collect::<Option<_>>()?;
    if matches!(&*name, "matches" | "find" | "findAll")
        && let Some(Node::Literal(Value::String(pattern))) = arguments.get(1)
        && let Ok(compiled) = Regexp::new(pattern.as_bytes())
    {
        arguments[1] = Node::Literal(Value::Pattern(Arc::new(compiled)));
    }
    Some(Node::Call { name, is_method: receiver.is_some(), arguments })
}

fn macro_call(kind: LoopKind, range: &IdedExpr, names: &[IdedExpr], rest: &[IdedExpr]) -> Option<Loop> {
    let name = |it: &IdedExpr| if let Expr::Ident(name) = &it.expr { Some(name.clone()) } else { None };
    let (filter, body) = match rest {
        [body] => (None, body),
        [filter, body] => (Some(Node::of(filter)?), body),
        _ => return None,
    };
    let variables = names.iter().map(name).collect::<Option<_>>()?;
    Some(Loop { kind, range: Node::of(range)?, variables, filter, body: Node::of(body)? })
}

/// The parser expands a macro of one variable to a fold, which would copy a growing list for each item. What the
/// fold starts with tells which macro it was.
fn unexpanded(fold: &ComprehensionExpr) -> Option<Loop> {
    let Expr::Call(step) = &fold.loop_step.expr else { return None };
    let (kind, filter, body) = match &fold.accu_init.expr {
        Expr::Literal(LiteralValue::Boolean(start)) if *start.inner() => {
            (LoopKind::All, None, step.args.get(1)?)
        }
        Expr::Literal(LiteralValue::Boolean(_)) => (LoopKind::Exists, None, step.args.get(1)?),
        Expr::Literal(_) => (LoopKind::ExistsOne, None, step.args.first()?),
        _ if step.func_name == operators::CONDITIONAL => {
            (LoopKind::TransformList, Some(Node::of(step.args.first()?)?), appended(step.args.get(1)?)?)
        }
        _ => (LoopKind::TransformList, None, appended(&fold.loop_step)?),
    };
    let variables = vec![fold.iter_var.clone()];
    Some(Loop { kind, range: Node::of(&fold.iter_range)?, variables, filter, body: Node::of(body)? })
}

/// The `x` of `result + [x]`.
fn appended(sum: &IdedExpr) -> Option<&IdedExpr> {
    let Expr::Call(sum) = &sum.expr else { return None };
    let Expr::List(list) = &sum.args.get(1)?.expr else { return None };
    list.elements.first()
}
