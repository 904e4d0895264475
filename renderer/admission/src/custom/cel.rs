//! The rules in `x-kubernetes-validations`.

use std::collections::HashMap;
use std::panic::{AssertUnwindSafe, catch_unwind};
use std::sync::{Arc, LazyLock};

use chartproof_gocompat::{Data, Map};
use kube_cel::KubeCelExt;
use kube_cel::cel::objects::{Key, OptionalValue};
use kube_cel::cel::{self, Context, ExecutionError, Value};

use super::{Compiled, DEEPEST, Node};
use crate::field::{Field, quoted, whole_number};
use crate::nearest::Outline;
use crate::syntax;

/// The interpreter cannot be stopped, so a rule runs only if its loops cannot take more steps than this.
const MOST_STEPS: usize = 1_000_000;
/// The parser and the interpreter recurse, for each bracket and each operator of a chain.
const MOST_BRACKETS: usize = 16;
const MOST_OPERATORS: usize = 500;
/// Generous even for a debug build, whose frames are huge. Pages that are not touched cost nothing.
const STACK_PER_OPERATOR: usize = 256 << 10;
const PARSER_STACK: usize = 32 << 20;
const LOOPS: [&str; 8] =
    [".all", ".exists", ".exists_one", ".existsOne", ".filter", ".map", ".transformList", ".transformMap"];
const RESERVED: [&str; 21] = [
    "true",
    "false",
    "null",
    "in",
    "as",
    "break",
    "const",
    "continue",
    "else",
    "for",
    "function",
    "if",
    "import",
    "let",
    "loop",
    "package",
    "namespace",
    "return",
    "var",
    "void",
    "while",
];

static FUNCTIONS: LazyLock<Context<'static>> = LazyLock::new(|| Context::default().with_all());

pub struct Program {
    parsed: cel::Program,
    /// The power of the input's size that bounds its work.
    degree: u32,
    stack: usize,
}

impl Program {
    fn compile(source: &str) -> Option<Program> {
        let (degree, operators) = measure(source)?;
        let stack = (operators + 4) * STACK_PER_OPERATOR;
        let parsed = guarded(stack.max(PARSER_STACK), || cel::Program::compile(source).ok())??;
        Some(Program { parsed, degree, stack })
    }

    fn execute(&self, scope: &Context) -> Option<Result<Value, ExecutionError>> {
        guarded(self.stack, || self.parsed.execute(scope))
    }
}

/// Runs the other crate's code with `stack` bytes of room. A panic in it only leaves a rule unchecked.
fn guarded<T>(stack: usize, work: impl FnOnce() -> T) -> Option<T> {
    stacker::maybe_grow(stack, stack, || catch_unwind(AssertUnwindSafe(work)).ok())
}

/// A rule's degree, which is how deeply its loops nest plus the calls that can multiply a size, and the number of
/// its operators. `None` if it is too large.
fn measure(source: &str) -> Option<(u32, usize)> {
    let (mut open, mut deepest, mut operators) = (Vec::new(), 0, 0);
    let (mut quote, mut escaped) = (None, false);
    for (at, letter) in source.char_indices() {
        match (quote, letter) {
            (Some(_), _) if escaped => escaped = false,
            (Some(_), '\\') => escaped = true,
            (Some(opening), _) => quote = quote.filter(|_| letter != opening),
            (None, '\'' | '"') => quote = Some(letter),
            (None, '(' | '[' | '{') => {
                open.push(LOOPS.iter().any(|name| source[..at].trim_end().ends_with(name)));
                deepest = deepest.max(open.iter().filter(|is_loop| **is_loop).count());
                operators += 1;
            }
            (None, 'i') if source[at..].starts_with("in") => operators += 1,
            (None, ')' | ']' | '}') => drop(open.pop()),
            (None, '+' | '-' | '*' | '/' | '%' | '?' | '.' | '<' | '>' | '=' | '!' | '&' | '|') => {
                operators += 1
            }
            _ => {}
        }
        if open.len() > MOST_BRACKETS || operators > MOST_OPERATORS {
            return None;
        }
    }
    let growing = source.matches(".replace(").count() + source.matches(".map(").count().saturating_sub(1);
    let degree = u32::try_from(deepest + growing).ok().filter(|_| !source.contains("lists.range"))?;
    Some((degree, operators))
}

/// Without `old`, runs the rules for creating. With it, runs only those that compare the two.
pub fn check(compiled: &Compiled, schema: Node, field: Field, old: Option<&Data>) {
    walk(compiled, schema, field, old, 0);
}

fn walk(compiled: &Compiled, schema: Node, field: Field, old: Option<&Data>, depth: usize) {
    if depth > DEEPEST || !field.is_set() || old.is_some_and(Data::is_null) {
        return;
    }
    for rule in schema.list("x-kubernetes-validations").iter().map(Node) {
        let is_transition = rule.text("rule").contains("oldSelf");
        if if old.is_some() { is_transition } else { !is_transition || rule.flag("optionalOldSelf") } {
            run(compiled, rule, schema, field, old);
        }
    }
    for (key, entry) in field.entries() {
        if let Some(child) = schema.entry(key) {
            walk(compiled, child, entry, old.map(|old| Node(old).get(key).0), depth + 1);
        }
    }
    let Some(items) = schema.item() else { return };
    let Some(old) = old else {
        return field.items().for_each(|item| walk(compiled, items, item, None, depth + 1));
    };
    let before = schema.by_identity(old);
    for item in field.items() {
        if let Some(old) = schema.identity(item.data).and_then(|identity| before.get(&identity)) {
            walk(compiled, items, item, Some(old), depth + 1);
        }
    }
}

fn run(compiled: &Compiled, rule: Node, schema: Node, field: Field, old: Option<&Data>) {
    let source = rule.text("rule");
    let shown = || quoted(&source.split_whitespace().collect::<Vec<_>>().join(" "));
    let give_up = || field.unchecked(format!("the rule {} cannot be evaluated here", shown()));
    let Some(program) = compiled.programs.get(source, Program::compile) else { return give_up() };
    let splits = source.contains(".split") || source.contains(".findAll");
    let mut reader = Reader { compiled, splits, widest: source.matches(',').count() + 1 };
    let new = reader.value(schema, field.data, 0);
    let old =
        old.map(
            |old| {
                if is_same(schema, old, field.data, 0) { new.clone() } else { reader.value(schema, old, 0) }
            },
        );
    if reader.widest.saturating_pow(program.degree) > MOST_STEPS {
        return give_up();
    }
    let mut scope = FUNCTIONS.new_inner_scope();
    scope.add_variable_from_value("self", new);
    if rule.flag("optionalOldSelf") {
        let optional = old.map_or_else(OptionalValue::none, OptionalValue::of);
        scope.add_variable_from_value("oldSelf", Value::Opaque(Arc::new(optional)));
    } else if let Some(old) = old {
        scope.add_variable_from_value("oldSelf", old);
    }
    // A `messageExpression` is not run, because it could quote a secret.
    let words = rule.text("message").split_whitespace().collect::<Vec<_>>().join(" ");
    match program.execute(&scope) {
        Some(Ok(Value::Bool(true))) => {}
        Some(Ok(Value::Bool(false))) => {
            let path = Some(rule.text("fieldPath")).filter(|path| !path.contains('[')).unwrap_or_default();
            let message = match words.trim_end_matches('.') {
                "" => format!("this breaks the definition's rule {}", shown()),
                words => format!("this breaks a rule of the definition: {words}"),
            };
            field.refuse_below(path.split('.').skip(1), message);
        }
        // The interpreter says the same of a missing key behind `?`, where the server has no error.
        Some(Err(ExecutionError::NoSuchKey(_))) if !source.contains(".?") && !source.contains("[?") => {
            field.refuse(format!("the definition's rule {} needs a field that is missing", shown()));
        }
        _ => give_up(),
    }
}

/// Equality as CEL has it on the server, where the order of a set or a keyed list does not count.
fn is_same(schema: Node, old: &Data, new: &Data, depth: usize) -> bool {
    match (old, new) {
        _ if depth > DEEPEST => old == new,
        (Data::Map(old), Data::Map(new)) if old.len() == new.len() => new.iter().all(|(key, value)| {
            let child = schema.entry(key).unwrap_or(schema.get("additionalProperties"));
            old.get(key).is_some_and(|old| is_same(child, old, value, depth + 1))
        }),
        (Data::List(items), Data::List(new)) if items.len() == new.len() => {
            let before = schema.by_identity(old);
            new.iter().zip(items.iter()).all(|(item, in_place)| {
                let old =
                    schema.identity(item).map_or(Some(in_place), |identity| before.get(&identity).copied());
                old.is_some_and(|old| is_same(schema.get("items"), old, item, depth + 1))
            })
        }
        _ => old == new,
    }
}

/// Gives values the types that their schemas call for.
struct Reader<'c> {
    compiled: &'c Compiled,
    /// Whether the rule can make a list of a string.
    splits: bool,
    /// The most items that a loop can meet.
    widest: usize,
}

impl Reader<'_> {
    fn value(&mut self, schema: Node, data: &Data, depth: usize) -> Value {
        match data {
            _ if depth > DEEPEST => Value::Null,
            Data::Null | Data::RawStr(_) => Value::Null,
            Data::Bool(flag) => Value::Bool(*flag),
            Data::Int(number) if schema.text("type") == "number" => Value::Float(*number as f64),
            Data::Int(number) => Value::Int(*number),
            Data::Float(number) if schema.text("type") == "number" => Value::Float(*number),
            Data::Float(number) => whole_number(data).map_or(Value::Float(*number), Value::Int),
            Data::Str(text) => self.string(schema.text("format"), text),
            Data::List(items) => {
                self.widest = self.widest.max(items.len());
                Value::List(Arc::new(
                    items.iter().map(|it| self.value(schema.get("items"), it, depth + 1)).collect(),
                ))
            }
            Data::Map(map) => self.map(schema, map, depth),
        }
    }

    fn string(&mut self, format: &str, text: &str) -> Value {
        self.widest = self.widest.max(if self.splits { text.len() } else { 0 });
        let plain = Value::String(Arc::new(text.into()));
        let typed = match format {
            "byte" => syntax::base64_bytes(text).map(|bytes| Value::Bytes(Arc::new(bytes))),
            "date" => format!("{text}T00:00:00Z").parse().ok().map(Value::Timestamp),
            "date-time" => text.parse().ok().map(Value::Timestamp),
            "duration" => {
                self.compiled.programs.get("duration(self)", Program::compile).and_then(|program| {
                    let mut scope = FUNCTIONS.new_inner_scope();
                    scope.add_variable_from_value("self", plain.clone());
                    program.execute(&scope)?.ok()
                })
            }
            _ => None,
        };
        typed.unwrap_or(plain)
    }

    fn map(&mut self, schema: Node, map: &Map, depth: usize) -> Value {
        let is_struct = schema.child("properties").is_some();
        self.widest = self.widest.max(if is_struct { 0 } else { map.len() });
        let mut entries = HashMap::new();
        for (key, data) in map.iter().filter(|(_, data)| !is_struct || !data.is_null()) {
            let value =
                self.value(schema.entry(key).unwrap_or(schema.get("additionalProperties")), data, depth + 1);
            let mut name = key.to_string();
            if is_struct && RESERVED.contains(&&**key) {
                entries.insert(Key::String(Arc::new(format!("__{key}__"))), value.clone());
            } else if is_struct && key.contains(['_', '.', '-', '/']) {
                let escapes =
                    [("__", "__underscores__"), (".", "__dot__"), ("-", "__dash__"), ("/", "__slash__")];
                name = escapes.iter().fold(name, |name, (from, to)| name.replace(from, to));
            }
            entries.insert(Key::String(Arc::new(name)), value);
        }
        Value::Map(cel::objects::Map { map: Arc::new(entries) })
    }
}
