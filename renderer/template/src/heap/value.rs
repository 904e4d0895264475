//! A value as Go's `reflect` sees it.

use chartproof_gocompat::Data;

use super::{Heap, IntegerType, List, ListType, Map, MapType, Str, Struct, UINT8};
use crate::Flavor;
use crate::error::Result;

/// Any value of a template.
#[derive(Clone, Copy)]
pub enum Value<'h> {
    /// No value at all: an invalid `reflect.Value`. Only the evaluator sees it. Functions are given
    /// `Nil` in its place, and no list or map holds it.
    Missing,
    /// A nil `interface{}`.
    Nil,
    Bool(bool),
    /// `int`: literals, `len`, `int`, `until`.
    Int(i64),
    /// `int64`: `--set`, `add`, `int64`.
    Int64(i64),
    /// Any other integer type, such as `uint8` or `time.Duration`. An unsigned one holds its bits.
    Integer(&'static IntegerType, i64),
    /// `float64`.
    Float(f64),
    /// `complex128`.
    Complex(f64, f64),
    Str(Str<'h>),
    /// `[]uint8`.
    Bytes(&'h [u8]),
    List(List<'h>),
    Map(Map<'h>),
    /// A struct, or a pointer to one.
    Struct(Struct<'h>),
}

/// Go's `reflect.Kind`, with the integers of all sizes as two.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub enum Kind {
    Invalid,
    Bool,
    Int,
    Uint,
    Float,
    Complex,
    String,
    Slice,
    Map,
    Struct,
    Pointer,
}

impl<'h> Value<'h> {
    pub const EMPTY: Self = Value::Str(b"");

    /// A string that already lives long enough.
    pub fn text(text: &'h str) -> Self {
        Value::Str(text.as_bytes())
    }

    pub fn is_nil(self) -> bool {
        matches!(self, Value::Nil | Value::Missing)
    }

    pub fn as_str(self) -> Option<Str<'h>> {
        if let Value::Str(text) = self { Some(text) } else { None }
    }

    /// A map of any type. Go's `v.(map[string]any)` also needs [`Map::ty`] to be `Any`.
    pub fn as_map(self) -> Option<Map<'h>> {
        if let Value::Map(map) = self { Some(map) } else { None }
    }

    /// The items of anything of kind slice. Those of a `[]uint8` are made here.
    pub fn as_list(self, heap: &'h Heap<'h>) -> Result<Option<List<'h>>> {
        match self {
            Value::List(list) => Ok(Some(list)),
            Value::Bytes(bytes) => {
                let items = bytes.iter().map(|&byte| Value::Integer(&UINT8, byte.into()));
                heap.list(ListType::Any, items).map(Some)
            }
            _ => Ok(None),
        }
    }

    /// An integer of any type.
    pub fn as_integer(self) -> Option<i128> {
        match self {
            Value::Integer(ty, bits) if !ty.signed => Some((bits as u64).into()),
            Value::Int(number) | Value::Int64(number) | Value::Integer(_, number) => Some(number.into()),
            _ => None,
        }
    }

    /// What `if` makes of the value. Every struct is true.
    #[inline]
    pub fn is_true(self) -> bool {
        match self {
            Value::Missing | Value::Nil => false,
            Value::Bool(flag) => flag,
            Value::Int(number) | Value::Int64(number) | Value::Integer(_, number) => number != 0,
            Value::Float(number) => number != 0.0,
            Value::Complex(real, imaginary) => real != 0.0 || imaginary != 0.0,
            Value::Str(bytes) | Value::Bytes(bytes) => !bytes.is_empty(),
            Value::List(list) => !list.is_empty(),
            Value::Map(map) => !map.is_empty(),
            Value::Struct(_) => true,
        }
    }

    pub fn kind(self) -> Kind {
        match self {
            Value::Missing | Value::Nil => Kind::Invalid,
            Value::Bool(_) => Kind::Bool,
            Value::Integer(ty, _) if !ty.signed => Kind::Uint,
            Value::Int(_) | Value::Int64(_) | Value::Integer(..) => Kind::Int,
            Value::Float(_) => Kind::Float,
            Value::Complex(..) => Kind::Complex,
            Value::Str(_) => Kind::String,
            Value::Bytes(_) | Value::List(_) => Kind::Slice,
            Value::Map(_) => Kind::Map,
            Value::Struct(record) if record.ty().is_pointer() => Kind::Pointer,
            Value::Struct(_) => Kind::Struct,
        }
    }

    /// What `kindOf` says.
    pub fn kind_name(self) -> &'static str {
        match self {
            Value::Missing | Value::Nil => "invalid",
            Value::Bool(_) => "bool",
            Value::Int(_) => "int",
            Value::Int64(_) => "int64",
            Value::Integer(ty, _) => ty.kind,
            Value::Float(_) => "float64",
            Value::Complex(..) => "complex128",
            Value::Str(_) => "string",
            Value::Bytes(_) | Value::List(_) => "slice",
            Value::Map(_) => "map",
            Value::Struct(record) if record.ty().is_pointer() => "ptr",
            Value::Struct(_) => "struct",
        }
    }

    /// What `%T` says.
    pub fn type_name(self, flavor: &Flavor) -> &'static str {
        match self {
            Value::Missing | Value::Nil => "<nil>",
            Value::Integer(ty, _) => ty.name,
            Value::Bytes(_) => "[]uint8",
            Value::List(list) => list.ty().name(flavor),
            Value::Map(map) => map.ty().name(flavor),
            Value::Struct(record) => record.ty().name,
            _ => self.kind_name(),
        }
    }
}

impl Heap<'_> {
    /// A view of data that outlives the render. Strings are borrowed, and a map is only read, one
    /// level at a time, when it is used. Changes do not reach `data`.
    pub fn view<'h>(&'h self, data: &'h Data) -> Value<'h> {
        match data {
            Data::Null => Value::Nil,
            Data::Bool(flag) => Value::Bool(*flag),
            Data::Int(number) => Value::Int64(*number),
            Data::Float(number) => Value::Float(*number),
            Data::Str(text) => Value::text(text),
            Data::RawStr(bytes) => Value::Str(bytes),
            Data::List(items) => Value::List(self.view_list(items)),
            Data::Map(map) => Value::Map(self.view_map(map)),
        }
    }

    /// A copy of short-lived data, such as what a parser just made.
    pub fn import<'h>(&'h self, data: &Data) -> Result<Value<'h>> {
        Ok(match data {
            Data::Null => Value::Nil,
            Data::Bool(flag) => Value::Bool(*flag),
            Data::Int(number) => Value::Int64(*number),
            Data::Float(number) => Value::Float(*number),
            Data::Str(text) => Value::Str(self.string(&**text)?),
            Data::RawStr(bytes) => Value::Str(self.string(bytes)?),
            Data::List(items) => {
                let items = items.iter().map(|item| self.import(item));
                Value::List(crate::stack::ensure(|| self.try_list(ListType::Any, items))?)
            }
            Data::Map(entries) => {
                let map = self.map_with_capacity(MapType::Any, entries.len());
                for (key, item) in entries.iter() {
                    map.insert(self.string(&**key)?, crate::stack::ensure(|| self.import(item))?)?;
                }
                Value::Map(map)
            }
        })
    }
}
