//! Go slices.

use std::cell::Cell;
use std::ops::Range;

use chartproof_gocompat::Data;

use super::{Heap, Value};
use crate::Flavor;
use crate::error::Result;

/// The Go type of a list.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub enum ListType {
    /// `[]interface {}`.
    Any,
    /// `[]string`.
    Strings,
    /// `[]int`.
    Ints,
    /// `[][]interface {}`.
    Lists,
    /// `[]map[string]interface {}`.
    Maps,
    /// `.Capabilities.APIVersions`: strings, with the method `Has`.
    VersionSet,
    /// Helm 3's `.Chart.Maintainers`.
    Maintainers,
    /// Helm 3's `.Chart.Dependencies`.
    Dependencies,
}

impl ListType {
    pub fn name(self, flavor: &Flavor) -> &'static str {
        match self {
            ListType::Any => "[]interface {}",
            ListType::Strings => "[]string",
            ListType::Ints => "[]int",
            ListType::Lists => "[][]interface {}",
            ListType::Maps => "[]map[string]interface {}",
            ListType::VersionSet => flavor.version_set_type,
            ListType::Maintainers => "[]*chart.Maintainer",
            ListType::Dependencies => "[]*chart.Dependency",
        }
    }
}

/// Cells that lists share. Those that no list has claimed yet, at either end, hold `Missing`.
struct Buffer<'h> {
    cells: &'h [Cell<Value<'h>>],
    ty: ListType,
    is_nil: bool,
    born: u32,
}

/// A slice: a range of a shared buffer.
#[derive(Clone, Copy)]
pub struct List<'h> {
    buffer: &'h Buffer<'h>,
    start: u32,
    len: u32,
}

impl<'h> List<'h> {
    pub fn ty(self) -> ListType {
        self.buffer.ty
    }

    /// Whether this is a nil slice, which JSON writes as `null`.
    pub fn is_nil(self) -> bool {
        self.buffer.is_nil
    }

    pub fn len(self) -> usize {
        self.len as usize
    }

    pub fn is_empty(self) -> bool {
        self.len == 0
    }

    pub fn get(self, index: usize) -> Option<Value<'h>> {
        self.cells().get(index).map(Cell::get)
    }

    pub fn iter(self) -> impl DoubleEndedIterator<Item = Value<'h>> + ExactSizeIterator + Clone {
        self.cells().iter().map(Cell::get)
    }

    /// The items where they lie. Only [`Heap::reorder`] may change them.
    pub fn cells(self) -> &'h [Cell<Value<'h>>] {
        &self.buffer.cells[self.start as usize..][..self.len as usize]
    }

    /// Go's `list[from:to]`, of the same type, or `None` when out of bounds.
    pub fn slice(self, range: Range<usize>) -> Option<Self> {
        let len = self.cells().get(range.clone())?.len() as u32;
        Some(List { buffer: self.buffer, start: self.start + range.start as u32, len })
    }

    /// Claims the cells at `range` of the buffer for `items`, if they are all there and free.
    fn claim(self, range: Range<usize>, items: impl Iterator<Item = Value<'h>>) -> bool {
        let Some(cells) = self.buffer.cells.get(range) else { return false };
        let free = self.ty() == ListType::Any
            && !self.is_nil()
            && cells.iter().all(|cell| matches!(cell.get(), Value::Missing));
        if free {
            cells.iter().zip(items).for_each(|(cell, item)| cell.set(item));
        }
        free
    }
}

impl Heap<'_> {
    /// A list of `items`. The budget is checked before any item is asked for.
    pub fn list<'h>(
        &'h self,
        ty: ListType,
        items: impl IntoIterator<Item = Value<'h>, IntoIter: ExactSizeIterator>,
    ) -> Result<List<'h>> {
        self.try_list(ty, items.into_iter().map(Ok))
    }

    /// A list of `items`, each of which may fail.
    pub fn try_list<'h>(
        &'h self,
        ty: ListType,
        items: impl ExactSizeIterator<Item = Result<Value<'h>>>,
    ) -> Result<List<'h>> {
        let list = self.padded_list(ty, 0, items.len(), 0)?;
        for (cell, item) in list.cells().iter().zip(items) {
            cell.set(item?);
        }
        Ok(list)
    }

    /// Writes `items` over those of a `[]string`, for whoever else holds it to see. No other type may change: the
    /// results of [`Heap::append`] share their cells.
    pub fn reorder<'h>(&'h self, list: List<'h>, items: impl Iterator<Item = Value<'h>>) {
        debug_assert_eq!(list.ty(), ListType::Strings);
        self.note_change(list.buffer.born);
        list.cells().iter().zip(items).for_each(|(cell, item)| cell.set(item));
    }

    /// A nil slice.
    pub fn nil_list(&self, ty: ListType) -> List<'_> {
        self.note(size_of::<Buffer<'_>>());
        List {
            buffer: self.arena.alloc(Buffer { cells: &[], ty, is_nil: true, born: self.turn.get() }),
            start: 0,
            len: 0,
        }
    }

    /// A new `[]interface {}` of `list`, then `items`. In a loop, it takes amortised constant time
    /// and space for each item.
    pub fn append<'h>(
        &'h self,
        list: List<'h>,
        items: impl ExactSizeIterator<Item = Value<'h>> + Clone,
    ) -> Result<List<'h>> {
        let (end, len) = ((list.start + list.len) as usize, list.len() + items.len());
        self.check_list(len)?;
        if list.claim(end..end + items.len(), items.clone()) {
            return Ok(List { len: len as u32, ..list });
        }
        let longer = self.padded_list(ListType::Any, 0, len, list.len() / 2)?;
        longer.cells().iter().zip(list.iter().chain(items)).for_each(|(cell, item)| cell.set(item));
        Ok(longer)
    }

    /// A new `[]interface {}` of `items`, then `list`, as cheap as [`append`](Self::append).
    pub fn prepend<'h>(
        &'h self,
        list: List<'h>,
        items: impl ExactSizeIterator<Item = Value<'h>> + Clone,
    ) -> Result<List<'h>> {
        let len = list.len() + items.len();
        self.check_list(len)?;
        if let Some(start) = (list.start as usize).checked_sub(items.len())
            && list.claim(start..list.start as usize, items.clone())
        {
            return Ok(List { buffer: list.buffer, start: start as u32, len: len as u32 });
        }
        let longer = self.padded_list(ListType::Any, list.len() / 2, len, 0)?;
        longer.cells().iter().zip(items.chain(list.iter())).for_each(|(cell, item)| cell.set(item));
        Ok(longer)
    }

    fn padded_list(&self, ty: ListType, before: usize, len: usize, after: usize) -> Result<List<'_>> {
        self.check_list(len)?;
        let capacity = before + len + after;
        self.charge(size_of::<Buffer<'_>>() + capacity * size_of::<Value<'_>>())?;
        let arena = self.arena_for(capacity * size_of::<Value<'_>>());
        let cells = arena.alloc_slice_fill_with(capacity, |_| Cell::new(Value::Missing));
        let buffer = self.arena.alloc(Buffer { cells, ty, is_nil: false, born: self.turn.get() });
        Ok(List { buffer, start: before as u32, len: len as u32 })
    }

    pub(super) fn view_list<'h>(&'h self, items: &'h [Data]) -> List<'h> {
        self.note(size_of::<Buffer<'_>>() + items.len() * size_of::<Value<'_>>());
        let cells = self.arena.alloc_slice_fill_iter(items.iter().map(|item| {
            let nested = matches!(item, Data::List(_));
            Cell::new(if nested { crate::stack::ensure(|| self.view(item)) } else { self.view(item) })
        }));
        let buffer =
            self.arena.alloc(Buffer { cells, ty: ListType::Any, is_nil: false, born: self.turn.get() });
        List { buffer, start: 0, len: items.len() as u32 }
    }
}
