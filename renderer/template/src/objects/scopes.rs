//! What `.` is in each chart of the tree, and which files run in what order.

use std::cmp::Reverse;

use bytes::Bytes;
use chartproof_gocompat::{Data, Text};

use super::{capabilities, chart, files, release, values};
use crate::context::Context;
use crate::error::Result;
use crate::heap::{Map, MapType, Value};
use crate::run::Observer;
use crate::{ChartScope, Job};

/// A template file of any chart of the tree.
pub struct Source<'j> {
    /// Such as `shop/charts/db/templates/a.yaml`.
    pub path: Text,
    pub bytes: &'j Bytes,
    /// The position of its chart among [`roots`].
    pub chart: usize,
    /// The length of the chart's own part of `path`.
    folder_len: usize,
}

impl Source<'_> {
    /// Whether the file is there only for what it defines.
    pub fn is_partial(&self) -> bool {
        is_partial(&self.path)
    }
}

pub fn is_partial(path: &str) -> bool {
    path.rsplit('/').next().is_some_and(|base| base.starts_with('_'))
}

/// The files of the tree in the order that Helm parses and runs them: the deepest path first, then
/// by name, backwards.
pub fn sources(chart: &ChartScope) -> Vec<Source<'_>> {
    let mut sources = Vec::new();
    collect(chart, &mut String::new(), &mut 0, &mut sources);
    // Of two files with one path the later counts, and the sort is stable.
    sources.reverse();
    sources.sort_by_cached_key(|source| {
        Reverse((memchr::memchr_iter(b'/', source.path.as_bytes()).count(), source.path.clone()))
    });
    sources.dedup_by(|later, earlier| later.path == earlier.path);
    sources
}

/// Numbers charts as [`Roots::add`] does: each behind its subcharts.
fn collect<'j>(chart: &'j ChartScope, path: &mut String, charts: &mut usize, sources: &mut Vec<Source<'j>>) {
    let folder_len = chart.path.len();
    for subchart in &chart.subcharts {
        crate::stack::ensure(|| collect(subchart, path, charts, sources));
    }
    for file in chart.templates.iter().filter(|file| !chart.is_library || is_partial(&file.name)) {
        path.clear();
        path.extend([&*chart.path, "/", &file.name]);
        sources.push(Source { path: path.as_str().into(), bytes: &file.bytes, chart: *charts, folder_len });
    }
    *charts += 1;
}

/// The root object of each chart. All files of a chart share it, and see what earlier ones set in it.
pub fn roots<'h>(cx: &Context<'h>, job: &Job<'h>, observer: &mut impl Observer<'h>) -> Result<Vec<Map<'h>>> {
    let mut roots = Roots {
        cx,
        observer,
        release: release::release(cx, job)?,
        capabilities: capabilities::capabilities(cx, &job.facts)?,
        path: Vec::new(),
        made: Vec::new(),
    };
    roots.add(job.chart, cx.heap.view_map(job.values), Some(job.values))?;
    Ok(roots.made)
}

/// Gives `root` the `.Template` of `source`, and returns the `.` for that file.
pub fn dot<'h>(cx: &Context<'h>, root: Map<'h>, source: &'h Source<'_>) -> Result<Value<'h>> {
    let base_path = cx.heap.build(|out| {
        out.extend_from_slice(&source.path.as_bytes()[..source.folder_len]);
        out.extend_from_slice(b"/templates");
        Ok(())
    })?;
    let entries = [("BasePath", Value::Str(base_path)), ("Name", Value::text(&source.path))];
    root.insert(b"Template", Value::Map(cx.heap.map_of(MapType::Values, &entries)?))?;
    Ok(Value::Map(root.retyped(MapType::Values)))
}

struct Roots<'a, 'h, O> {
    cx: &'a Context<'h>,
    observer: &'a mut O,
    release: Value<'h>,
    capabilities: Value<'h>,
    /// The keys that lead to the present chart's values.
    path: Vec<&'h str>,
    made: Vec<Map<'h>>,
}

impl<'h, O: Observer<'h>> Roots<'_, 'h, O> {
    /// `values` is a view of `data`.
    fn add(
        &mut self,
        scope: &'h ChartScope,
        values: Map<'h>,
        data: Option<&chartproof_gocompat::Map>,
    ) -> Result<Map<'h>> {
        let (cx, is_root) = (self.cx, self.path.is_empty());
        self.observer.chart_values(values, &self.path);
        let subcharts = cx.heap.map_with_capacity(MapType::Any, scope.subcharts.len());
        for subchart in &scope.subcharts {
            // Helm reads the name as a path, so a subchart with a dot in its name gets no values.
            let own =
                values::table(values, subchart.name.as_bytes()).unwrap_or_else(|_| cx.heap.map(MapType::Any));
            let own_data = data.and_then(|data| data.get(&subchart.name)?.as_map());
            if let Some((parent, child)) = global(values, data).zip(global(own, own_data)) {
                share(parent, child, true);
            }
            self.path.push(&subchart.name);
            let root = cx.with_stack(|| self.add(subchart, own, own_data))?;
            self.path.pop();
            subcharts.insert(subchart.name.as_bytes(), Value::Map(root))?;
        }
        let root = cx.heap.map_with_capacity(MapType::Any, 7);
        root.insert(b"Values", Value::Map(values.retyped(MapType::Values)))?;
        root.insert(b"Release", self.release)?;
        root.insert(b"Chart", chart::chart(cx, &scope.metadata, is_root)?)?;
        root.insert(b"Capabilities", self.capabilities)?;
        root.insert(b"Files", files::files(cx, &scope.files)?)?;
        root.insert(b"Subcharts", Value::Map(subcharts))?;
        self.made.push(root);
        Ok(root)
    }
}

/// A map that no template has changed yet, and the data that it shows.
type Viewed<'a, 'h> = (Map<'h>, &'a chartproof_gocompat::Map);

fn global<'a, 'h>(values: Map<'h>, data: Option<&'a chartproof_gocompat::Map>) -> Option<Viewed<'a, 'h>> {
    Some((values.get(b"global")?.as_map()?, data?.get("global")?.as_map()?))
}

/// Helm gives a subchart its own `global`, and its own copy of each map directly in that. Lists, and
/// the maps further down, are the parent's very own, so a `set` on one shows in both charts.
fn share<'h>(parent: Viewed<'_, 'h>, child: Viewed<'_, 'h>, is_global: bool) {
    for (name, data) in parent.1.iter().filter(|(_, data)| matches!(data, Data::Map(_) | Data::List(_))) {
        let key = name.as_bytes();
        match (parent.0.get(key), data, child.0.get(key), child.1.get(name)) {
            (Some(Value::Map(above)), Data::Map(data), Some(Value::Map(below)), Some(Data::Map(own)))
                if is_global =>
            {
                share((above, data), (below, own), false);
            }
            (Some(value), _, _, Some(own)) if own == data => child.0.replace(key, value),
            _ => {}
        }
    }
}
