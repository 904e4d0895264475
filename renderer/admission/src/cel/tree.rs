//! An expression in the form in which it is run.

use std::sync::Arc;

use chartproof_gocompat::Text;
use chartproof_gocompat::regexp::Regexp;

use super::{Value, library};

/// The functions with a dot in their name, beside the named formats.
const QUALIFIED: [&str; 12] = [
    "format.named",
    "ip.isCanonical",
    "jsonpatch.escapeKey",
    "lists.range",
    "optional.none",
    "optional.of",
    "optional.ofNonZeroValue",
    "optional.unwrap",
    "sets.contains",
    "sets.equivalent",
    "sets.intersects",
    "strings.quote",
];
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
    Filter,
    TransformList,
    TransformMap,
    TransformMapEntry,
    SortBy,
    OptMap,
    OptFlatMap,
}

/// Each macro with the number of its variables, and of all its arguments. Of two expressions the first is a filter.
const MACROS: [(&str, LoopKind, usize, usize); 20] = [
    ("all", LoopKind::All, 1, 2),
    ("all", LoopKind::All, 2, 3),
    ("exists", LoopKind::Exists, 1, 2),
    ("exists", LoopKind::Exists, 2, 3),
    ("existsOne", LoopKind::ExistsOne, 1, 2),
    ("existsOne", LoopKind::ExistsOne, 2, 3),
    ("exists_one", LoopKind::ExistsOne, 1, 2),
    ("exists_one", LoopKind::ExistsOne, 2, 3),
    ("filter", LoopKind::Filter, 1, 2),
    ("map", LoopKind::TransformList, 1, 2),
    ("map", LoopKind::TransformList, 1, 3),
    ("optFlatMap", LoopKind::OptFlatMap, 1, 2),
    ("optMap", LoopKind::OptMap, 1, 2),
    ("sortBy", LoopKind::SortBy, 1, 2),
    ("transformList", LoopKind::TransformList, 2, 3),
    ("transformList", LoopKind::TransformList, 2, 4),
    ("transformMap", LoopKind::TransformMap, 2, 3),
    ("transformMap", LoopKind::TransformMap, 2, 4),
    ("transformMapEntry", LoopKind::TransformMapEntry, 2, 3),
    ("transformMapEntry", LoopKind::TransformMapEntry, 2, 4),
];

impl Node {
    pub fn operator(sign: &str, operands: Vec<Node>) -> Node {
        Node::Call { name: sign.into(), arguments: operands }
    }

    pub fn select(operand: Node, field: &str) -> Node {
        match operand {
            Node::Name(first) if is_one_name(&first, field) => Node::Name(format!("{first}.{field}")),
            _ => Node::Select(Box::new(operand), field.into()),
        }
    }

    pub fn function(name: &str, mut arguments: Vec<Node>) -> Option<Node> {
        if name != "has" {
            return Some(Node::call(name, arguments));
        }
        match arguments.pop()? {
            Node::Select(operand, field) => Some(Node::Has(operand, field)),
            Node::Name(name) if name.contains('.') => Some(Node::Literal(Value::Bool(true))),
            _ => None,
        }
    }

    pub fn method(receiver: Node, name: &str, mut arguments: Vec<Node>) -> Option<Node> {
        if let Node::Name(first) = &receiver {
            let whole = format!("{first}.{name}");
            if QUALIFIED.contains(&&*whole) || first == "format" && library::formats::named(name).is_some() {
                return Some(Node::call(&whole, arguments));
            }
        }
        let Some(&(_, kind, count, _)) = MACROS.iter().find(|row| row.0 == name && row.3 == arguments.len())
        else {
            arguments.insert(0, receiver);
            return Some(Node::call(name, arguments));
        };
        let variable = |node| if let Node::Name(name) = node { Some(name) } else { None };
        let variables = arguments.drain(..count).map(variable).collect::<Option<_>>()?;
        let body = arguments.pop()?;
        Some(Node::Loop(Box::new(Loop { kind, range: receiver, variables, filter: arguments.pop(), body })))
    }

    fn call(name: &str, mut arguments: Vec<Node>) -> Node {
        if matches!(name, "matches" | "find" | "findAll")
            && let Some(Node::Literal(Value::String(pattern))) = arguments.get(1)
            && let Ok(compiled) = Regexp::new(pattern.as_bytes())
        {
            arguments[1] = Node::Literal(Value::Pattern(Arc::new(compiled)));
        }
        Node::Call { name: name.into(), arguments }
    }
}

/// The type that a name stands for, where no variable has that name.
pub fn type_named(name: &str) -> Option<Value> {
    TYPES.contains(&name).then(|| Value::Type(name.into()))
}

/// A policy's variables are each run when first read, the user is not known, and a package has no value.
fn is_one_name(first: &str, field: &str) -> bool {
    matches!(
        (first, field),
        ("variables", _)
            | ("request", "userInfo")
            | ("google", "protobuf")
            | ("google.protobuf", _)
            | ("net", "IP" | "CIDR")
    )
}
