//! Go's named types: structs and integers, described by static tables.

use super::{Heap, Value};
use crate::call::Native;
use crate::error::Result;

/// Finds a type's method by name: a table made by `functions!`, whose functions take the receiver
/// as their first argument. `fmt` calls the method `String`, and encoders call `MarshalJSON`.
pub type Methods = fn(&str) -> Option<Native>;

/// The methods of a type that has none.
pub fn no_methods(_name: &str) -> Option<Native> {
    None
}

/// An integer type other than `int` and `int64`.
pub struct IntegerType {
    /// What `%T` says, such as `time.Duration`.
    pub name: &'static str,
    /// What `kindOf` says, such as `int64`.
    pub kind: &'static str,
    pub signed: bool,
    pub methods: Methods,
}

pub static UINT8: IntegerType =
    IntegerType { name: "uint8", kind: "uint8", signed: false, methods: no_methods };
pub static UINT64: IntegerType =
    IntegerType { name: "uint64", kind: "uint64", signed: false, methods: no_methods };

/// A struct type, or a pointer to one. Declare it as a `static`: types are told apart by address.
pub struct StructType {
    /// What `%T` says, such as `time.Time` or `*semver.Version`.
    pub name: &'static str,
    pub fields: &'static [Field],
    pub methods: Methods,
}

impl StructType {
    pub fn is_pointer(&self) -> bool {
        self.name.starts_with('*')
    }
}

/// A field of a struct. One whose name starts in lower case is hidden from templates and encoders.
#[derive(Clone, Copy)]
pub struct Field {
    pub name: &'static str,
    /// The key in JSON, and so in `toYaml`.
    pub json: &'static str,
    /// Whether JSON leaves the field out when it is empty. A struct never is.
    pub omit_empty: bool,
    /// Whether the field is a struct whose own fields and methods count as the outer one's.
    pub embedded: bool,
}

impl Field {
    /// A field without tags.
    pub const fn new(name: &'static str) -> Self {
        Field { name, json: name, omit_empty: false, embedded: false }
    }

    /// A field tagged `json:"KEY,omitempty"`.
    pub const fn optional(name: &'static str, json: &'static str) -> Self {
        Field { name, json, omit_empty: true, embedded: false }
    }

    pub fn is_exported(&self) -> bool {
        self.name.starts_with(char::is_uppercase)
    }
}

struct Record<'h> {
    ty: &'static StructType,
    values: &'h [Value<'h>],
}

/// A struct. Templates cannot change one.
#[derive(Clone, Copy)]
pub struct Struct<'h>(&'h Record<'h>);

impl<'h> Struct<'h> {
    pub fn ty(self) -> &'static StructType {
        self.0.ty
    }

    pub fn is(self, ty: &'static StructType) -> bool {
        std::ptr::eq(self.0.ty, ty)
    }

    /// Whether this stands for a nil pointer, whose type has a name and no fields.
    pub fn is_nil(self) -> bool {
        self.0.ty.is_pointer() && self.0.values.is_empty()
    }

    /// What a pointer to the struct compares by.
    pub fn identity(self) -> usize {
        std::ptr::from_ref(self.0).addr()
    }

    /// The values of the fields, in the order of the type's.
    pub fn values(self) -> &'h [Value<'h>] {
        self.0.values
    }

    /// Every field, hidden or not, with its value.
    pub fn fields(self) -> impl ExactSizeIterator<Item = (&'static Field, Value<'h>)> {
        self.0.ty.fields.iter().zip(self.0.values.iter().copied())
    }

    /// The exported field `name`, also that of an embedded struct.
    pub fn field(self, name: &str) -> Option<Value<'h>> {
        self.fields().find_map(|(field, value)| match value {
            _ if field.name == name => field.is_exported().then_some(value),
            Value::Struct(inner) if field.embedded => inner.field(name),
            _ => None,
        })
    }

    /// The keys and values that `encoding/json` writes, in its order.
    pub fn json_fields(self) -> Vec<(&'static str, Value<'h>)> {
        let mut written = Vec::new();
        for (field, value) in self.fields().filter(|(field, _)| field.is_exported()) {
            match value {
                Value::Struct(inner) if field.embedded => written.extend(inner.json_fields()),
                _ if field.omit_empty && !value.is_true() => {}
                _ => written.push((field.json, value)),
            }
        }
        written
    }
}

impl Heap<'_> {
    /// A struct of type `ty`, with one value for each of its fields.
    pub fn record<'h>(&'h self, ty: &'static StructType, values: &[Value<'h>]) -> Result<Struct<'h>> {
        debug_assert_eq!(ty.fields.len(), values.len(), "{}", ty.name);
        self.charge(size_of::<Record<'_>>() + size_of_val(values))?;
        Ok(Struct(self.arena.alloc(Record { ty, values: self.arena.alloc_slice_copy(values) })))
    }
}
