//! Quantities, read as the server reads them everywhere else.

use std::sync::Arc;

use crate::cel::{Meter, Outcome, Value, failed};
use crate::quantity::Quantity;

#[derive(Clone, Copy)]
pub struct Amount {
    pub quantity: Quantity,
    /// The server goes by how it is written: `1` is an integer, and `1000m` is not.
    is_written_whole: bool,
}

impl Amount {
    fn of(value: &Value) -> Option<Amount> {
        match value {
            Value::Quantity(amount) => Some(**amount),
            Value::Int(number) => Some(Amount { quantity: Quantity::from(*number), is_written_whole: true }),
            _ => None,
        }
    }

    fn integer(self) -> Option<i64> {
        if self.is_written_whole { self.quantity.as_integer() } else { None }
    }
}

pub fn call(name: &str, arguments: &[Value], _: &Meter) -> Outcome<Option<Value>> {
    Ok(Some(match (name, arguments) {
        ("isQuantity", [Value::String(text)]) => Value::Bool(Quantity::parse(text).is_some()),
        ("quantity", [Value::String(text)]) => {
            let quantity = Quantity::parse(text).ok_or_else(|| failed("a text is no quantity"))?;
            Value::Quantity(Arc::new(Amount { quantity, is_written_whole: Quantity::is_written_whole(text) }))
        }
        ("sign", [Value::Quantity(amount)]) => Value::Int(amount.quantity.cmp(&Quantity::ZERO) as i64),
        ("isInteger", [Value::Quantity(amount)]) => Value::Bool(amount.integer().is_some()),
        ("asInteger", [Value::Quantity(amount)]) => {
            Value::Int(amount.integer().ok_or_else(|| failed("a quantity is no integer"))?)
        }
        ("asApproximateFloat", [Value::Quantity(amount)]) => Value::Double(amount.quantity.as_float()),
        (_, [Value::Quantity(left), right]) => {
            return Ok(Amount::of(right).and_then(|it| of_two(name, **left, it)));
        }
        _ => return Ok(None),
    }))
}

fn of_two(name: &str, left: Amount, right: Amount) -> Option<Value> {
    let is_written_whole = left.is_written_whole && right.is_written_whole;
    let amount = |quantity| Value::Quantity(Arc::new(Amount { quantity, is_written_whole }));
    Some(match name {
        "isGreaterThan" => Value::Bool(left.quantity > right.quantity),
        "isLessThan" => Value::Bool(left.quantity < right.quantity),
        "compareTo" => Value::Int(left.quantity.cmp(&right.quantity) as i64),
        "add" => amount(left.quantity + right.quantity),
        "sub" => amount(left.quantity - right.quantity),
        _ => return None,
    })
}
