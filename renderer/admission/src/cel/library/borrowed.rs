//! Calls kube-cel, for the functions of strings, addresses, ranges, versions and named formats.

use std::collections::HashMap;
use std::sync::{Arc, LazyLock};

use kube_cel::KubeCelExt;
use kube_cel::cel::common::ast::{CallExpr, Expr, IdedExpr};
use kube_cel::cel::objects::{Map, OptionalValue};
use kube_cel::cel::{self, Context, ExecutionError};

use crate::cel::value::with_room;
use crate::cel::{Meter, Outcome, Stop, Value, mismatch, unless_it_panics};

static FUNCTIONS: LazyLock<Context<'static>> = LazyLock::new(|| Context::default().with_all());

pub fn call(name: &str, is_method: bool, arguments: &[Value], meter: &Meter) -> Outcome {
    let unknown = || Stop::Unknown(format!("the function {name} cannot be run here"));
    let mut scope = FUNCTIONS.new_inner_scope();
    let mut operands = Vec::new();
    for (position, argument) in arguments.iter().enumerate() {
        let variable = position.to_string();
        scope.add_variable_from_value(&variable, theirs(argument, meter)?.ok_or_else(unknown)?);
        operands.push(IdedExpr { id: 0, expr: Expr::Ident(variable) });
    }
    let target = if is_method { Some(Box::new(operands.remove(0))) } else { None };
    let call = Expr::Call(CallExpr { func_name: name.into(), target, args: operands });
    match unless_it_panics(|| scope.resolve(&IdedExpr { id: 0, expr: call })) {
        Some(Ok(value)) => ours(&value, meter),
        None | Some(Err(ExecutionError::UndeclaredReference(_))) => Err(unknown()),
        // Their message may quote the value.
        Some(Err(_)) => Err(Stop::Failed(format!("{name}() does not take this value"))),
    }
}

/// `None` for a value that none of their functions is given in practice.
fn theirs(value: &Value, meter: &Meter) -> Outcome<Option<cel::Value>> {
    meter.spend(1)?;
    Ok(Some(match value {
        Value::Null => cel::Value::Null,
        Value::Bool(flag) => cel::Value::Bool(*flag),
        Value::Int(number) => cel::Value::Int(*number),
        Value::Uint(number) => cel::Value::UInt(*number),
        Value::Double(number) => cel::Value::Float(*number),
        Value::String(text) => {
            meter.read_text(text.len())?;
            cel::Value::String(Arc::new(text.to_string()))
        }
        Value::Bytes(bytes) => {
            meter.read_text(bytes.len())?;
            cel::Value::Bytes(Arc::new(bytes.to_vec()))
        }
        Value::Foreign(value) => cel::Value::Opaque(value.clone()),
        Value::List(list) => {
            let items = list.items.iter().map(|item| with_room(|| theirs(item, meter)));
            let Some(items) = items.collect::<Outcome<Option<Vec<_>>>>()? else { return Ok(None) };
            cel::Value::List(Arc::new(items))
        }
        Value::Map(entries) => {
            let mut map = HashMap::new();
            for (key, value) in entries.iter() {
                let key = theirs(&key.value(), meter)?.and_then(|key| key.try_into().ok());
                let Some((key, value)) = key.zip(with_room(|| theirs(value, meter))?) else {
                    return Ok(None);
                };
                map.insert(key, value);
            }
            cel::Value::Map(Map { map: Arc::new(map) })
        }
        _ => return Ok(None),
    }))
}

fn ours(value: &cel::Value, meter: &Meter) -> Outcome {
    Ok(match value {
        cel::Value::Bool(flag) => Value::Bool(*flag),
        cel::Value::Int(number) => Value::Int(*number),
        cel::Value::UInt(number) => Value::Uint(*number),
        cel::Value::Float(number) => Value::Double(*number),
        cel::Value::String(text) => {
            meter.make_text(text.len())?;
            text.as_str().into()
        }
        cel::Value::List(items) => {
            meter.make_list(items.len())?;
            Value::list(items.iter().map(|item| ours(item, meter)).collect::<Outcome<_>>()?)
        }
        cel::Value::Opaque(opaque) => match opaque.downcast_ref::<OptionalValue>() {
            Some(optional) => Value::optional(optional.value().map(|held| ours(held, meter)).transpose()?),
            None => Value::Foreign(opaque.clone()),
        },
        _ => return Err(mismatch()),
    })
}
