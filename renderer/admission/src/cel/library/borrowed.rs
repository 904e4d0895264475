//! Calls kube-cel, for the functions of addresses and the plain ones of strings.

use std::panic::{AssertUnwindSafe, catch_unwind};
use std::sync::{Arc, LazyLock};

use kube_cel::KubeCelExt;
use kube_cel::cel::common::ast::{CallExpr, Expr, IdedExpr};
use kube_cel::cel::{self, Context, ExecutionError};

use crate::cel::{Meter, Outcome, Stop, Value, mismatch};

static FUNCTIONS: LazyLock<Context<'static>> = LazyLock::new(|| Context::default().with_all());

pub fn call(name: &str, is_method: bool, arguments: &[Value], meter: &Meter) -> Outcome {
    let mut scope = FUNCTIONS.new_inner_scope();
    let mut operands = Vec::new();
    for (position, argument) in arguments.iter().enumerate() {
        let variable = position.to_string();
        scope.add_variable_from_value(&variable, theirs(argument));
        operands.push(IdedExpr { id: 0, expr: Expr::Ident(variable) });
    }
    let target = if is_method { Some(Box::new(operands.remove(0))) } else { None };
    let call = Expr::Call(CallExpr { func_name: name.into(), target, args: operands });
    // A panic in their code only leaves a rule unchecked.
    match catch_unwind(AssertUnwindSafe(|| scope.resolve(&IdedExpr { id: 0, expr: call }))) {
        Ok(Ok(value)) => ours(value, meter),
        Err(_) | Ok(Err(ExecutionError::UndeclaredReference(_))) => {
            Err(Stop::Unknown(format!("the function {name} is not known here")))
        }
        // Their message may quote the value.
        Ok(Err(_)) => Err(Stop::Failed(format!("{name}() does not take this value"))),
    }
}

/// No function that is left to them takes any other type, so null does as well to have the call refused.
fn theirs(value: &Value) -> cel::Value {
    match value {
        Value::Int(number) => cel::Value::Int(*number),
        Value::String(text) => cel::Value::String(Arc::new(text.to_string())),
        Value::Foreign(value) => cel::Value::Opaque(value.clone()),
        _ => cel::Value::Null,
    }
}

fn ours(value: cel::Value, meter: &Meter) -> Outcome {
    match value {
        cel::Value::Bool(flag) => Ok(Value::Bool(flag)),
        cel::Value::Int(number) => Ok(Value::Int(number)),
        cel::Value::String(text) => {
            meter.make_text(text.len())?;
            Ok(text.as_str().into())
        }
        cel::Value::Opaque(value) => Ok(Value::Foreign(value)),
        _ => Err(mismatch()),
    }
}
