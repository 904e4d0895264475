//! CEL's values, with their equality and their order.

use std::cmp::Ordering;
use std::collections::BTreeMap;
use std::net::IpAddr;
use std::sync::Arc;

use chartproof_gocompat::regexp::Regexp;
use chartproof_gocompat::semver::Version;
use chartproof_gocompat::time::Time;
use chartproof_gocompat::{Data, Text};
use ipnet::IpNet;

use super::library::{Address, Amount};
use super::{Meter, Outcome, failed, mismatch};
use crate::field::whole_number;

#[derive(Clone)]
pub enum Value {
    Null,
    Bool(bool),
    Int(i64),
    Uint(u64),
    Double(f64),
    String(Text),
    Bytes(Arc<[u8]>),
    /// Nanoseconds.
    Duration(i64),
    Timestamp(Arc<Time>),
    List(Arc<List>),
    Map(Arc<Entries>),
    /// A map whose schema names its fields. A rule spells their names with escapes.
    Object(Arc<Entries>),
    Optional(Option<Arc<Value>>),
    Type(Text),
    Quantity(Arc<Amount>),
    Url(Arc<Address>),
    Version(Arc<Version>),
    /// One of the named formats.
    Format(&'static str),
    /// A regular expression that stands in the source, and so is compiled with it.
    Pattern(Arc<Regexp>),
    Ip(IpAddr),
    Cidr(IpNet),
}

pub type Entries = BTreeMap<Key, Value>;

pub struct List {
    pub items: Vec<Value>,
    pub order: Order,
}

/// What `x-kubernetes-list-type` makes of a list.
#[derive(Clone)]
pub enum Order {
    Counts,
    Set,
    /// These fields tell the items apart.
    Keyed(Vec<Key>),
}

#[derive(Clone, PartialEq, Eq, PartialOrd, Ord)]
pub enum Key {
    Bool(bool),
    /// Signed or not: `1` and `1u` are one key.
    Number(i128),
    String(Text),
}

impl Key {
    pub(super) fn of(value: &Value) -> Outcome<Key> {
        match value {
            Value::Bool(flag) => Ok(Key::Bool(*flag)),
            Value::String(text) => Ok(Key::String(text.clone())),
            _ => value.as_whole().map(Key::Number).ok_or_else(mismatch),
        }
    }

    pub(super) fn value(&self) -> Value {
        match self {
            Key::Bool(flag) => Value::Bool(*flag),
            Key::Number(number) => i64::try_from(*number).map_or(Value::Uint(*number as u64), Value::Int),
            Key::String(text) => Value::String(text.clone()),
        }
    }
}

impl From<&str> for Value {
    fn from(text: &str) -> Value {
        Value::String(text.into())
    }
}

impl Value {
    /// Data that has no schema.
    pub fn of(data: &Data) -> Value {
        match data {
            Data::Null => Value::Null,
            Data::Bool(flag) => Value::Bool(*flag),
            Data::Int(number) => Value::Int(*number),
            Data::Float(number) => whole_number(data).map_or(Value::Double(*number), Value::Int),
            Data::Str(text) => Value::String(text.clone()),
            Data::RawStr(bytes) => Value::from(&*String::from_utf8_lossy(bytes)),
            Data::List(items) => with_room(|| Value::list(items.iter().map(Value::of).collect())),
            Data::Map(map) => with_room(|| {
                let entries = map.iter().map(|(key, value)| (Key::String(key.clone()), Value::of(value)));
                Value::Map(Arc::new(entries.collect()))
            }),
        }
    }

    pub(super) fn list(items: Vec<Value>) -> Value {
        Value::list_in(Order::Counts, items)
    }

    pub fn list_in(order: Order, items: Vec<Value>) -> Value {
        Value::List(Arc::new(List { items, order }))
    }

    pub fn optional(value: Option<Value>) -> Value {
        Value::Optional(value.map(Arc::new))
    }

    pub fn as_bool(&self) -> Outcome<bool> {
        if let Value::Bool(flag) = self { Ok(*flag) } else { Err(mismatch()) }
    }

    /// A number of any type that has no fraction.
    pub(super) fn as_whole(&self) -> Option<i128> {
        match *self {
            Value::Int(number) => Some(number.into()),
            Value::Uint(number) => Some(number.into()),
            Value::Double(number) if number.fract() == 0.0 => Some(number as i128),
            _ => None,
        }
    }

    pub(super) fn as_double(&self) -> Option<f64> {
        match *self {
            Value::Int(number) => Some(number as f64),
            Value::Uint(number) => Some(number as f64),
            Value::Double(number) => Some(number),
            _ => None,
        }
    }

    pub(super) fn type_name(&self) -> &str {
        match self {
            Value::Null => "null_type",
            Value::Bool(_) => "bool",
            Value::Int(_) => "int",
            Value::Uint(_) => "uint",
            Value::Double(_) => "double",
            Value::String(_) | Value::Pattern(_) => "string",
            Value::Bytes(_) => "bytes",
            Value::Duration(_) => "google.protobuf.Duration",
            Value::Timestamp(_) => "google.protobuf.Timestamp",
            Value::List(_) => "list",
            Value::Map(_) | Value::Object(_) => "map",
            Value::Optional(_) => "optional_type",
            Value::Type(_) => "type",
            Value::Quantity(_) => "kubernetes.Quantity",
            Value::Url(_) => "kubernetes.URL",
            Value::Version(_) => "kubernetes.Semver",
            Value::Format(_) => "kubernetes.NamedFormat",
            Value::Ip(_) => "net.IP",
            Value::Cidr(_) => "net.CIDR",
        }
    }

    /// Values of different types are unequal, except for numbers. The left side says whether a list's order counts.
    pub(super) fn equals(&self, other: &Value, meter: &Meter) -> Outcome<bool> {
        meter.spend(1)?;
        Ok(match (self, other) {
            (Value::Null, Value::Null) | (Value::Optional(None), Value::Optional(None)) => true,
            (Value::Optional(Some(left)), Value::Optional(Some(right))) => left.equals(right, meter)?,
            (Value::List(left), Value::List(right)) => with_room(|| left.equals(right, meter))?,
            (Value::Map(left) | Value::Object(left), Value::Map(right) | Value::Object(right)) => {
                with_room(|| has_same_entries(left, right, meter))?
            }
            (Value::Type(left), Value::Type(right)) => left == right,
            (Value::Quantity(left), Value::Quantity(right)) => left.quantity == right.quantity,
            (Value::Url(left), Value::Url(right)) => left == right,
            (Value::Version(left), Value::Version(right)) => left == right,
            (Value::Format(left), Value::Format(right)) => left == right,
            (Value::Ip(left), Value::Ip(right)) => left == right,
            (Value::Cidr(left), Value::Cidr(right)) => left == right,
            _ => self.order(other, meter)? == Some(Ordering::Equal),
        })
    }

    pub(super) fn compare(&self, other: &Value, meter: &Meter) -> Outcome<Ordering> {
        self.order(other, meter)?.ok_or_else(|| failed("two values cannot be compared"))
    }

    fn order(&self, other: &Value, meter: &Meter) -> Outcome<Option<Ordering>> {
        Ok(match (self, other) {
            (Value::Bool(left), Value::Bool(right)) => Some(left.cmp(right)),
            (Value::String(left), Value::String(right)) => {
                meter.read_text(left.len().min(right.len()))?;
                Some(left.cmp(right))
            }
            (Value::Bytes(left), Value::Bytes(right)) => {
                meter.read_text(left.len().min(right.len()))?;
                Some(left.cmp(right))
            }
            (Value::Duration(left), Value::Duration(right)) => Some(left.cmp(right)),
            // The sum of no durations, whose type we cannot know.
            (Value::Int(0), Value::Duration(right)) => Some(0.cmp(right)),
            (Value::Timestamp(left), Value::Timestamp(right)) => {
                Some(left.total_nanos().cmp(&right.total_nanos()))
            }
            (Value::Int(_) | Value::Uint(_), Value::Int(_) | Value::Uint(_)) => {
                Some(self.as_whole().cmp(&other.as_whole()))
            }
            _ => self.as_double().zip(other.as_double()).and_then(|(left, right)| left.partial_cmp(&right)),
        })
    }

    /// The position of the first of `items` that equals this.
    pub(super) fn position_in<'a>(
        &self,
        items: impl IntoIterator<Item = &'a Value>,
        meter: &Meter,
    ) -> Outcome<Option<usize>> {
        for (position, item) in items.into_iter().enumerate() {
            if self.equals(item, meter)? {
                return Ok(Some(position));
            }
        }
        Ok(None)
    }

    pub(super) fn is_in(&self, items: &[Value], meter: &Meter) -> Outcome<bool> {
        Ok(self.position_in(items, meter)?.is_some())
    }
}

impl List {
    fn equals(&self, other: &List, meter: &Meter) -> Outcome<bool> {
        if self.items.len() != other.items.len() {
            return Ok(false);
        }
        let order_counts = matches!(self.order, Order::Counts);
        for (ours, theirs) in self.items.iter().zip(&other.items) {
            if !ours.equals(theirs, meter)? && (order_counts || !theirs.is_in(&self.items, meter)?) {
                return Ok(false);
            }
        }
        Ok(true)
    }
}

fn has_same_entries(left: &Entries, right: &Entries, meter: &Meter) -> Outcome<bool> {
    if left.len() != right.len() {
        return Ok(false);
    }
    for ((left_key, left), (right_key, right)) in left.iter().zip(right) {
        if left_key != right_key || !left.equals(right, meter)? {
            return Ok(false);
        }
    }
    Ok(true)
}

/// Grows the stack if one more level of recursion may not fit.
pub(super) fn with_room<T>(work: impl FnOnce() -> T) -> T {
    stacker::maybe_grow(256 << 10, 4 << 20, work)
}
