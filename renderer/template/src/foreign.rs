//! Templates that other programs than Helm run, such as those of an Argo CD ApplicationSet.

use crate::context::Context;
use crate::error::{Fault, Result};
use crate::heap::{Heap, MapType, Str, Value};
use crate::run::{Library, Machine, Observer, Place, Storage};
use crate::{Budget, Cache, Entropy, Error, Flavor, stack};

/// What `.key` gives where the map has no such key: Go's option `missingkey`.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub enum MissingKey {
    /// Go's default. It prints as `<no value>`, and so does any key of it.
    NoValue,
    /// The zero value of the map's type, as in Helm.
    Zero,
    Error,
}

impl<'h> Observer<'h> for MissingKey {
    fn field(
        &mut self,
        _: &Context<'h>,
        _: Place<'_, 'h>,
        receiver: Value<'h>,
        name: Str<'h>,
        value: Value<'h>,
    ) -> Result<Value<'h>> {
        if !matches!(receiver, Value::Map(map) if !map.contains(name)) {
            return Ok(value);
        }
        match self {
            MissingKey::NoValue => Ok(Value::Missing),
            MissingKey::Zero => Ok(value),
            MissingKey::Error => {
                Err(Fault::new(format!("there is no key {:?}", String::from_utf8_lossy(name))))
            }
        }
    }
}

/// One template with Helm's functions, and with a map of the caller's as its dot.
pub struct ForeignTemplate<'a> {
    pub source: &'a str,
    pub data: &'a chartproof_gocompat::Map,
    /// The paths of the maps in `data` that are `map[string]string` in Go, where `index` of an absent key is empty.
    pub string_maps: &'a [&'a [&'a str]],
    pub missing_key: MissingKey,
}

impl ForeignTemplate<'_> {
    pub fn render(&self, flavor: &Flavor, budget: Budget<'_>) -> Result<String, Error> {
        let name = "template".into();
        let source = self.source.to_owned().into();
        let cache = Cache::new(1 << 20);
        let storage = Storage::new();
        let heap = Heap::new(&budget);
        let cx = Context::new(&heap, flavor, budget, Entropy::Real, &cache);
        let rendered = stack::ensure(|| {
            let dot = Value::Map(heap.view_map(self.data));
            for path in self.string_maps {
                type_as_strings(dot, path);
            }
            let mut library = Library::new(&storage, 1);
            library.add_file(&cx, &name, &source)?;
            let mut observer = self.missing_key;
            let mut machine = Machine::new(&cx, &mut observer, library, None, false);
            machine.run_named(&name, dot)?;
            Ok(String::from_utf8_lossy(&machine.finish()).into_owned())
        });
        rendered.map_err(Fault::into_error)
    }
}

fn type_as_strings(parent: Value<'_>, path: &[&str]) {
    let Value::Map(parent) = parent else { return };
    let Some((key, rest)) = path.split_first() else { return };
    match parent.get(key.as_bytes()) {
        Some(Value::Map(map)) if rest.is_empty() => {
            parent.replace(key.as_bytes(), Value::Map(map.retyped(MapType::Strings)));
        }
        Some(child) => type_as_strings(child, rest),
        None => {}
    }
}
