//! The charts that take part in a render, after `alias`, `condition` and `tags`.
//!
//! Helm rewrites its tree of charts in place, and an alias copies only the top of a subchart. What
//! two aliases still share shows in renders, so the tree here is linked by indices and shares as much.

use std::cell::RefCell;
use std::collections::BTreeSet;
use std::ops::Index;
use std::rc::Rc;
use std::sync::Arc;

use chartproof_gocompat::{Data, Map, Text, semver};
use chartproof_template::{ChartScope, File};
use foldhash::{HashMap, HashSet};

use super::coalesce::{Merge, Nulls};
use super::tables::{Slot, Table};
use crate::base::dialect::Dialect;
use crate::chart::{Dependency, Package};
use crate::schema::Schema;
use crate::{Error, Limit, Limits, Result};

/// What each chart counts against `chart-bytes`. Aliases of aliases multiply without using any file.
const MEMBER_BYTES: usize = 1024;
const ROOT: MemberId = MemberId(0);

#[derive(Clone, Copy, Debug, PartialEq, Eq, Hash)]
pub(super) struct MemberId(usize);

/// An entry of `dependencies`, as Helm rewrites it.
pub(super) struct Requirement {
    pub entry: Dependency,
    /// Helm changes the Go type of `import-values` as it reads them, and cannot read them again.
    pub has_imported: bool,
}

type Requirements = Option<Vec<Rc<RefCell<Requirement>>>>;

#[derive(Clone)]
pub(super) struct Member<'a> {
    package: &'a Package,
    /// The alias, if it has one.
    pub name: Text,
    pub defaults: Map,
    pub requirements: Rc<RefCell<Requirements>>,
    /// The chart that last took this one in. Its path prefixes this one's.
    parent: Option<MemberId>,
    pub children: Vec<MemberId>,
}

pub(super) struct Family<'a> {
    pub members: Vec<Member<'a>>,
    pub dialect: &'a Dialect,
    pub limits: &'a Limits,
    pub warnings: BTreeSet<String>,
    /// Whether conditions and tags switch nothing off.
    keeps_all: bool,
    /// The subcharts' own dependencies that are switched on and absent.
    pub absent: BTreeSet<AbsentDependency>,
}

/// Helm checks the root chart's dependencies only, and renders without one that a subchart lacks.
#[derive(Clone, Debug, PartialEq, Eq, PartialOrd, Ord)]
pub(crate) struct AbsentDependency {
    /// The subchart that declares it, such as `shop/charts/db`.
    pub declared_in: String,
    pub name: String,
}

impl AbsentDependency {
    pub fn message(&self) -> String {
        let AbsentDependency { declared_in, name } = self;
        format!("{declared_in} lacks its own dependency {name}, whose objects are left out")
    }
}

impl<'a> Index<MemberId> for Family<'a> {
    type Output = Member<'a>;

    fn index(&self, id: MemberId) -> &Member<'a> {
        &self.members[id.0]
    }
}

impl<'a> Family<'a> {
    /// Every chart of the package, under its own name.
    pub fn new(root: &'a Package, dialect: &'a Dialect, limits: &'a Limits) -> Result<Self> {
        let mut family = Family {
            members: Vec::new(),
            dialect,
            limits,
            warnings: BTreeSet::new(),
            keeps_all: false,
            absent: BTreeSet::new(),
        };
        family.admit(root)?;
        Ok(family)
    }

    fn admit(&mut self, package: &'a Package) -> Result<MemberId> {
        let requirement = |entry: &Dependency| {
            Rc::new(RefCell::new(Requirement { entry: entry.clone(), has_imported: false }))
        };
        let requirements =
            package.metadata.dependencies.as_ref().map(|all| all.iter().map(requirement).collect());
        let id = self.add(Member {
            package,
            name: (*package.metadata.name).into(),
            defaults: package.defaults.get(&package.place, self.dialect, self.limits)?.clone(),
            requirements: Rc::new(RefCell::new(requirements)),
            parent: None,
            children: Vec::new(),
        })?;
        let children = package.subcharts.iter().map(|subchart| self.admit(&subchart.package));
        let children = children.collect::<Result<_>>()?;
        self.adopt(id, children);
        Ok(id)
    }

    fn add(&mut self, member: Member<'a>) -> Result<MemberId> {
        self.check_count(self.members.len())?;
        self.members.push(member);
        Ok(MemberId(self.members.len() - 1))
    }

    fn adopt(&mut self, parent: MemberId, children: Vec<MemberId>) {
        children.iter().for_each(|child| self.members[child.0].parent = Some(parent));
        self.members[parent.0].children = children;
    }

    pub fn set_defaults(&mut self, id: MemberId, defaults: Map) {
        self.members[id.0].defaults = defaults;
    }

    pub fn check_count(&self, charts: usize) -> Result<()> {
        if charts > self.limits.size(Limit::ChartBytes) / MEMBER_BYTES {
            return Err(Error::limit(
                Limit::ChartBytes,
                "the chart has too many subcharts, aliases included",
            ));
        }
        self.limits.check_cancelled()
    }

    /// Applies aliases, and drops the subcharts that are switched off.
    pub fn select(&mut self, user: &Map) -> Result<()> {
        self.select_below(ROOT, user, "")
    }

    /// Applies aliases, and keeps every subchart.
    pub fn select_all(&mut self, user: &Map) -> Result<()> {
        self.keeps_all = true;
        self.select(user)
    }

    /// `values` are those of the root at every depth, and conditions are read from them behind
    /// `prefix`. Helm lays this chart's defaults under the root's values all the same.
    fn select_below(&mut self, id: MemberId, values: &Map, prefix: &str) -> Result<()> {
        // A chart that declares nothing ends the descent, whatever its subcharts declare.
        let Some(requirements) = self[id].requirements.borrow().clone() else { return Ok(()) };
        self.apply_aliases(id, &requirements)?;

        let mut merge = Merge::new(self.dialect, self.limits);
        let table = merge.tables.copy_of(values);
        merge.chart(self, id, table, Nulls::Delete)?;
        let mut disabled = HashSet::default();
        for requirement in &requirements {
            let entry = &mut requirement.borrow_mut().entry;
            entry.enabled = self.keeps_all || self.is_enabled(entry, &mut merge, table, prefix);
            if !entry.enabled {
                disabled.insert(entry.name.clone());
            }
        }
        self.note_absent(id, &disabled);
        let mut children = self[id].children.clone();
        children.retain(|&child| !disabled.contains(&*self[child].name));

        let mut merged = None;
        for &child in &children {
            if self[child].requirements.borrow().is_some() {
                let merged = match &merged {
                    Some(merged) => merged,
                    None => merged.insert(merge.tables.close(table)?),
                };
                let prefix = format!("{prefix}{}.", self[child].name);
                self.select_below(child, &self.relevant(child, merged, &prefix), &prefix)?;
            }
        }
        let mut kept = requirements;
        kept.retain(|requirement| !disabled.contains(&requirement.borrow().entry.name));
        self[id].requirements.replace(Some(kept).filter(|kept| !kept.is_empty()));
        self.adopt(id, children);
        Ok(())
    }

    fn note_absent(&mut self, id: MemberId, disabled: &HashSet<String>) {
        let package = self[id].package;
        let present: HashSet<&str> = package.subcharts.iter().map(|it| &*it.package.metadata.name).collect();
        for wanted in package.metadata.dependencies() {
            if present.contains(&*wanted.name) || disabled.contains(wanted.key()) {
                continue;
            }
            // A library prints nothing, and any copy of it defines its templates for all charts.
            let is_its_library = |it: &Member<'_>| {
                it.package.metadata.name == wanted.name && it.package.metadata.kind == "library"
            };
            if !self.members.iter().any(is_its_library) {
                self.absent
                    .insert(AbsentDependency { declared_in: self.path(id), name: wanted.name.clone() });
            }
        }
    }

    /// The part of the root's values that selecting below `id` can read. Passing on all of them would
    /// take time quadratic in the number of subcharts.
    fn relevant(&self, id: MemberId, values: &Map, prefix: &str) -> Map {
        let mut keys = vec!["global", "tags", prefix.split('.').next().unwrap_or_default()];
        self[id].package.visit(&mut |package| {
            keys.push(&package.metadata.name);
            keys.extend(package.metadata.dependencies().iter().map(Dependency::key));
        });
        keys.into_iter().filter_map(|key| Some((key, values.get(key)?.clone()))).collect()
    }

    /// Replaces each subchart that entries of `dependencies` accept by one copy for each entry. A
    /// subchart that none accepts stays, under its own name.
    fn apply_aliases(&mut self, id: MemberId, requirements: &[Rc<RefCell<Requirement>>]) -> Result<()> {
        let present = self[id].children.clone();
        let mut by_name: HashMap<Text, Vec<MemberId>> = HashMap::default();
        present.iter().for_each(|&child| by_name.entry(self[child].name.clone()).or_default().push(child));
        let mut claimed = HashSet::default();
        let mut picks = Vec::new();
        for requirement in requirements {
            let entry = &mut requirement.borrow_mut().entry;
            let range = semver::Range::parse(&entry.version).ok();
            let mut accepted = by_name.get(&*entry.name).cloned().unwrap_or_default();
            accepted.retain(|&child| {
                let version = semver::Version::parse(&self[child].package.metadata.version).ok();
                range.as_ref().zip(version).is_some_and(|(range, version)| range.contains(&version))
            });
            entry.name = entry.key().to_owned();
            picks.extend(accepted.first().map(|&first| (first, Text::from(&*entry.name))));
            claimed.extend(accepted);
        }
        let mut children: Vec<_> = present.into_iter().filter(|child| !claimed.contains(child)).collect();
        for (original, name) in picks {
            children.push(self.copy(original, name)?);
        }
        self.adopt(id, children);
        Ok(())
    }

    fn copy(&mut self, original: MemberId, name: Text) -> Result<MemberId> {
        let mut requirements = self[original].requirements.borrow().clone();
        let is_own = self.dialect.aliases_own_their_dependencies;
        for requirement in requirements.iter_mut().flatten().filter(|_| is_own) {
            let entry = requirement.borrow().entry.clone();
            *requirement = Rc::new(RefCell::new(Requirement { entry, has_imported: false }));
        }
        let requirements = Rc::new(RefCell::new(requirements));
        let id = self.add(Member { name, requirements, ..self[original].clone() })?;
        if is_own {
            let children = self[id].children.clone().into_iter().map(|child| self.add(self[child].clone()));
            let children = children.collect::<Result<_>>()?;
            self.adopt(id, children);
        }
        Ok(id)
    }

    /// The first condition that holds a boolean decides. Failing that, one true tag is enough, and a
    /// subchart whose tags are not set is on.
    fn is_enabled(&mut self, entry: &Dependency, merge: &mut Merge<'_>, values: Table, prefix: &str) -> bool {
        let mut flag = |path: String, slot: Option<Slot>| match slot {
            Some(Slot::Value(Data::Bool(flag))) => Some(flag),
            None | Some(Slot::Table(_)) => None,
            Some(_) => {
                let name = &entry.name;
                self.warnings
                    .insert(format!("the value `{path}` is not true or false, so {name} ignores it"));
                None
            }
        };
        for condition in entry.condition.trim().split(',').filter(|condition| !condition.is_empty()) {
            let path = format!("{prefix}{condition}");
            let slot = merge.tables.follow(values, &path);
            if let Some(flag) = flag(path, slot) {
                return flag;
            }
        }
        let Some(Slot::Table(tags)) = merge.tables.get(values, "tags") else { return true };
        let flags =
            entry.tags.iter().filter_map(|tag| flag(format!("tags.{tag}"), merge.tables.get(tags, tag)));
        flags.reduce(|a, b| a || b).unwrap_or(true)
    }

    /// Copies what `import-values` names into each chart's defaults, deepest chart first.
    pub fn import_values(&mut self) -> Result<()> {
        super::imports::import_below(self, ROOT, &mut 0)
    }

    /// The values that templates see, and all warnings.
    pub fn coalesce(&mut self, user: &Map) -> Result<(Map, Vec<String>)> {
        let mut merge = Merge::new(self.dialect, self.limits);
        let table = merge.tables.copy_of(user);
        merge.chart(self, ROOT, table, Nulls::Delete)?;
        merge.warnings.append(&mut self.warnings);
        Ok((merge.tables.close(table)?, merge.warnings.into_iter().collect()))
    }

    pub fn scope(&self) -> ChartScope {
        self.scope_of(ROOT)
    }

    fn scope_of(&self, id: MemberId) -> ChartScope {
        let Member { package, name, requirements, children, .. } = &self[id];
        let mut metadata = package.metadata.fields.clone();
        if **name != package.metadata.name {
            metadata.insert("name", Data::Str(name.clone()));
        }
        if let Some(all) = requirements.borrow().as_ref() {
            let entries: Vec<Data> = all.iter().map(|one| one.borrow().entry.to_map().into()).collect();
            metadata.insert("dependencies", entries);
        }
        ChartScope {
            name: name.clone(),
            path: self.path(id).into(),
            metadata,
            is_library: package.metadata.kind == "library",
            templates: package.templates.clone(),
            files: package.files.clone(),
            subcharts: children.iter().map(|&child| self.scope_of(child)).collect(),
        }
    }

    /// Such as `shop/charts/db`.
    fn path(&self, id: MemberId) -> String {
        match self[id].parent {
            Some(parent) => format!("{}/charts/{}", self.path(parent), self[id].name),
            None => self[id].name.to_string(),
        }
    }

    pub fn crds(&self) -> Vec<File> {
        let mut crds = Vec::new();
        self.walk(ROOT, &mut Vec::new(), &mut |id, _| {
            let named = |file: &File| File {
                name: format!("{}/{}", self.path(id), file.name).into(),
                ..file.clone()
            };
            crds.extend(self[id].package.crds().map(named));
        });
        crds
    }

    /// Each schema, with the names of the charts from the root down to its own.
    pub fn schemas(&self) -> Vec<(Vec<Text>, Arc<Schema>)> {
        let mut schemas = Vec::new();
        self.walk(ROOT, &mut Vec::new(), &mut |id, names| {
            schemas.extend(self[id].package.schema.clone().map(|schema| (names.to_vec(), schema)));
        });
        schemas
    }

    fn walk(&self, id: MemberId, names: &mut Vec<Text>, visitor: &mut impl FnMut(MemberId, &[Text])) {
        names.push(self[id].name.clone());
        visitor(id, names);
        self[id].children.iter().for_each(|&child| self.walk(child, names, visitor));
        names.pop();
    }
}
