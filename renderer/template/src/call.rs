//! How templates call Rust functions: Go's conversion of arguments, written once.
//!
//! A function is a plain `fn` with a row in a [`functions!`] table.
//!
//! | Go | Parameter | Result |
//! |---|---|---|
//! | none | `&Context<'h>`, anywhere before a variadic | |
//! | `interface{}` | `Value<'h>` | `Value<'h>` |
//! | `string` | `Str<'h>` | `Str<'h>`, `&'h str`; `String` and `Vec<u8>` are copied |
//! | `int`, `int64`, `uint32` | `isize`, `i64`, `u32` | `isize`, `i64` |
//! | `float64`, `bool` | `f64`, `bool` | the same |
//! | `map[string]interface{}` | `Map<'h>`, maybe nil | `Map<'h>` of any type |
//! | `[]interface{}` | `List<'h>`, maybe nil | `List<'h>` of any type |
//! | `...interface{}` | `&[Value<'h>]` | |
//! | `...T` | `Vec<T>` | |
//! | `(T, error)`, or a panic | | `Result<T>` |
//!
//! For another parameter type, such as `time.Time`, implement [`FromValue`].

use crate::context::Context;
use crate::error::{Fault, Result};
use crate::heap::{List, ListType, Map, MapType, Str, Struct, Value};

/// A function, as the evaluator calls it.
pub type Native = for<'a, 'h> fn(&'a Context<'h>, Args<'a, 'h>) -> Result<Value<'h>>;

/// Declares `fn NAME(&str) -> Option<Native>` and the list `NAME::NAMES` from rows of
/// `"name" | "alias" => function`.
macro_rules! functions {
    ($(#[$doc:meta])* $visibility:vis fn $table:ident { $($($name:literal)|+ => $function:expr),* $(,)? }) => {
        $(#[$doc])*
        $visibility fn $table(name: &str) -> Option<$crate::call::Native> {
            match name {
                $($($name)|+ => Some(|cx, args| $crate::call::Function::invoke($function, cx, args)),)*
                _ => None,
            }
        }

        #[allow(dead_code)]
        $visibility mod $table {
            pub const NAMES: &[&str] = &[$($($name),+),*];
        }
    };
}
pub(crate) use functions;

/// The arguments of one call.
#[derive(Clone, Copy)]
pub struct Args<'a, 'h> {
    values: &'a [Value<'h>],
    /// A bit for each argument that takes its type from the parameter: a constant, or no value at
    /// all. The last bit stands for all further arguments.
    untyped: u64,
    taken: usize,
    /// 1 if the first value is a method's receiver, which errors do not count.
    receivers: usize,
}

impl<'a, 'h> Args<'a, 'h> {
    pub fn new(values: &'a [Value<'h>], untyped: u64) -> Self {
        Args { values, untyped, taken: 0, receivers: 0 }
    }

    pub fn of_method(values: &'a [Value<'h>], untyped: u64) -> Self {
        Args { values, untyped, taken: 0, receivers: 1 }
    }

    fn next<T: FromValue<'h>>(&mut self, cx: &Context<'h>) -> Result<T> {
        let value = self.values[self.taken];
        let untyped = self.untyped >> self.taken.min(63) & 1 == 1;
        self.taken += 1;
        T::from_value(cx, value, untyped)
            .ok_or_else(|| wrong_type(cx, self.taken - self.receivers, T::GO_TYPE, value))
    }
}

#[cold]
fn wrong_type(cx: &Context<'_>, position: usize, expected: &str, value: Value<'_>) -> Fault {
    let got = if value.is_nil() { "nil" } else { value.type_name(cx.flavor) };
    Fault::new(format!("wrong type for argument {position}: expected {expected}, got {got}"))
}

#[cold]
pub fn wrong_count(wanted: usize, variadic: bool, got: usize) -> Fault {
    let at_least = if variadic { "at least " } else { "" };
    Fault::new(format!("wrong number of arguments: want {at_least}{wanted}, got {got}"))
}

/// The type of one parameter.
pub trait FromValue<'h>: Sized {
    /// The type's name in errors.
    const GO_TYPE: &'static str;

    /// `untyped` tells that `value` is a constant of the template, or that it is `Nil` for want of
    /// any value. Go converts only those.
    fn from_value(cx: &Context<'h>, value: Value<'h>, untyped: bool) -> Option<Self>;
}

macro_rules! from_value {
    ($($ty:ty, $name:literal, |$cx:pat_param, $untyped:pat_param| { $($arms:tt)* })*) => {$(
        impl<'h> FromValue<'h> for $ty {
            const GO_TYPE: &'static str = $name;

            #[inline]
            fn from_value($cx: &Context<'h>, value: Value<'h>, $untyped: bool) -> Option<Self> {
                match value {
                    $($arms)*
                    _ => None,
                }
            }
        }
    )*};
}

from_value! {
    Str<'h>, "string", |_, _| { Value::Str(text) => Some(text), }
    bool, "bool", |_, _| { Value::Bool(flag) => Some(flag), }
    isize, "int", |_, untyped| {
        Value::Int(number) => number.try_into().ok(),
        constant if untyped => whole_constant(constant)?.try_into().ok(),
    }
    i64, "int64", |_, untyped| {
        Value::Int64(number) => Some(number),
        constant if untyped => whole_constant(constant),
    }
    u32, "uint32", |_, untyped| {
        constant if untyped => whole_constant(constant).filter(|&number| number >= 0).map(|number| number as u32),
    }
    f64, "float64", |_, untyped| {
        Value::Float(number) => Some(number),
        Value::Int(number) if untyped => Some(number as f64),
    }
    Map<'h>, "map[string]interface {}", |cx, untyped| {
        Value::Map(map) if matches!(map.ty(), MapType::Any | MapType::Values) => Some(map.retyped(MapType::Any)),
        Value::Nil if untyped => Some(cx.heap.nil_map(MapType::Any)),
    }
    List<'h>, "[]interface {}", |cx, untyped| {
        Value::List(list) if list.ty() == ListType::Any => Some(list),
        Value::Nil if untyped => Some(cx.heap.nil_list(ListType::Any)),
    }
    Struct<'h>, "a struct", |_, _| { Value::Struct(record) => Some(record), }
}

/// A numeric constant as an integer, which `2.0` and `1e3` also are.
pub fn whole_constant(value: Value<'_>) -> Option<i64> {
    match value {
        Value::Int(number) => Some(number),
        Value::Float(number) if number as i64 as f64 == number => Some(number as i64),
        _ => None,
    }
}

impl<'h> FromValue<'h> for Value<'h> {
    const GO_TYPE: &'static str = "interface {}";

    #[inline]
    fn from_value(_: &Context<'h>, value: Value<'h>, _: bool) -> Option<Self> {
        Some(value)
    }
}

/// Anything that may stand in a function's parameter list.
pub trait Parameter<'a, 'h>: Sized {
    /// How many arguments it needs.
    const NEEDS: usize;
    /// Whether it takes all that are left.
    const VARIADIC: bool;

    fn take(cx: &'a Context<'h>, args: &mut Args<'a, 'h>) -> Result<Self>;
}

impl<'a, 'h, T: FromValue<'h>> Parameter<'a, 'h> for T {
    const NEEDS: usize = 1;
    const VARIADIC: bool = false;

    #[inline]
    fn take(cx: &'a Context<'h>, args: &mut Args<'a, 'h>) -> Result<Self> {
        args.next(cx)
    }
}

impl<'a, 'h> Parameter<'a, 'h> for &'a Context<'h> {
    const NEEDS: usize = 0;
    const VARIADIC: bool = false;

    #[inline]
    fn take(cx: &'a Context<'h>, _: &mut Args<'a, 'h>) -> Result<Self> {
        Ok(cx)
    }
}

impl<'a, 'h> Parameter<'a, 'h> for &'a [Value<'h>] {
    const NEEDS: usize = 0;
    const VARIADIC: bool = true;

    #[inline]
    fn take(_: &'a Context<'h>, args: &mut Args<'a, 'h>) -> Result<Self> {
        Ok(&args.values[args.taken..])
    }
}

impl<'a, 'h, T: FromValue<'h>> Parameter<'a, 'h> for Vec<T> {
    const NEEDS: usize = 0;
    const VARIADIC: bool = true;

    fn take(cx: &'a Context<'h>, args: &mut Args<'a, 'h>) -> Result<Self> {
        (args.taken..args.values.len()).map(|_| args.next(cx)).collect()
    }
}

/// Anything that a function may return.
pub trait IntoValue<'h> {
    fn into_value(self, cx: &Context<'h>) -> Result<Value<'h>>;
}

macro_rules! into_value {
    ($($ty:ty, |$cx:pat_param, $it:ident| $value:expr;)*) => {$(
        impl<'h> IntoValue<'h> for $ty {
            #[inline]
            fn into_value(self, $cx: &Context<'h>) -> Result<Value<'h>> {
                let $it = self;
                Ok($value)
            }
        }
    )*};
}

into_value! {
    Value<'h>, |_, value| value;
    Str<'h>, |_, text| Value::Str(text);
    &'h str, |_, text| Value::text(text);
    String, |cx, text| Value::Str(cx.heap.string(text)?);
    Vec<u8>, |cx, text| Value::Str(cx.heap.string(text)?);
    bool, |_, flag| Value::Bool(flag);
    isize, |_, number| Value::Int(number as i64);
    i64, |_, number| Value::Int64(number);
    f64, |_, number| Value::Float(number);
    List<'h>, |_, list| Value::List(list);
    Map<'h>, |_, map| Value::Map(map);
    Struct<'h>, |_, record| Value::Struct(record);
}

impl<'h, T: IntoValue<'h>> IntoValue<'h> for Result<T> {
    #[inline]
    fn into_value(self, cx: &Context<'h>) -> Result<Value<'h>> {
        self?.into_value(cx)
    }
}

/// A Rust function that templates can call, whose parameter types are the tuple `P`.
pub trait Function<'a, 'h, P> {
    fn invoke(self, cx: &'a Context<'h>, args: Args<'a, 'h>) -> Result<Value<'h>>;
}

macro_rules! function_of {
    ($($parameter:ident)*) => {
        impl<'a, 'h, F, R, $($parameter),*> Function<'a, 'h, ($($parameter,)*)> for F
        where
            F: FnOnce($($parameter),*) -> R,
            R: IntoValue<'h>,
            $($parameter: Parameter<'a, 'h>,)*
        {
            #[inline]
            #[allow(unused_mut)]
            fn invoke(self, cx: &'a Context<'h>, mut args: Args<'a, 'h>) -> Result<Value<'h>> {
                let (wanted, variadic) = (0usize $(+ $parameter::NEEDS)*, false $(|| $parameter::VARIADIC)*);
                let got = args.values.len();
                if got != wanted && !(variadic && got > wanted) {
                    return Err(wrong_count(wanted - args.receivers, variadic, got - args.receivers));
                }
                self($($parameter::take(cx, &mut args)?),*).into_value(cx)
            }
        }
    };
}

function_of!();
function_of!(P1);
function_of!(P1 P2);
function_of!(P1 P2 P3);
function_of!(P1 P2 P3 P4);
function_of!(P1 P2 P3 P4 P5);
function_of!(P1 P2 P3 P4 P5 P6);
function_of!(P1 P2 P3 P4 P5 P6 P7);
