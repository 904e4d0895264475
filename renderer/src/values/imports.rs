//! `import-values`: a chart takes parts of its subcharts' defaults into its own.

use chartproof_gocompat::{Data, Map, Sorted};

use super::coalesce::{Merge, Nulls};
use super::family::{Family, MemberId};
use super::tables::Slot;
use crate::Result;

/// Every chart that has an enabled dependency also takes in all its subcharts' defaults here, whether
/// it imports or not. That decides which nulls survive the final merge.
pub(super) fn import_below(family: &mut Family<'_>, id: MemberId, visited: &mut usize) -> Result<()> {
    *visited += 1;
    family.check_count(*visited)?;
    for child in family[id].children.clone() {
        import_below(family, child, visited)?;
    }
    let Some(requirements) = family[id].requirements.borrow().clone() else { return Ok(()) };
    let mut merge = Merge::new(family.dialect, family.limits);
    let defaults = merge.tables.of(Sorted::default());
    merge.chart(family, id, defaults, Nulls::Keep)?;

    let imported = merge.tables.of(Sorted::default());
    for requirement in &requirements {
        let requirement = &mut *requirement.borrow_mut();
        let written = std::mem::take(&mut requirement.entry.import_values);
        if std::mem::replace(&mut requirement.has_imported, true) {
            continue;
        }
        for (child, parent) in written.iter().filter_map(child_and_parent) {
            let source = format!("{}.{child}", requirement.entry.name);
            if let Some(Slot::Table(mut table)) = merge.tables.follow(defaults, &source) {
                // The source stays shared, so a later import to the same place changes it, unless it is empty.
                if merge.tables.entries(table).iter().next().is_none() {
                    table = merge.tables.of(Sorted::default());
                }
                for key in parent.rsplit('.').filter(|_| parent != ".") {
                    table = merge.tables.of(Sorted::from_iter([(key.into(), Slot::Table(table))]));
                }
                merge.fill(imported, table, Nulls::Keep)?;
            } else {
                let name = &family[id].name;
                family
                    .warnings
                    .insert(format!("{name} imports `{source}`, which is not a map in the defaults"));
            }
            let spelt_out = Map::from_iter([("child", child.into()), ("parent", parent.into())]);
            requirement.entry.import_values.push(spelt_out.into());
        }
    }
    let imported = merge.tables.close(imported)?;
    let mut defaults = merge.tables.close(defaults)?;
    if !imported.is_empty() {
        // The chart's own values win over what it imports.
        let (own, imported) = (merge.tables.copy_of(&defaults), merge.tables.copy_of(&imported));
        merge.fill(own, imported, Nulls::Keep)?;
        defaults = merge.tables.close(own)?;
    }
    family.set_defaults(id, defaults);
    Ok(())
}

/// Where an entry takes from and where it puts. A lone name means `exports.NAME`, put at the top.
fn child_and_parent(entry: &Data) -> Option<(String, String)> {
    let text = |key| match entry.get(key) {
        None | Some(Data::Null) => "<nil>".to_owned(),
        Some(Data::Str(text)) => text.to_string(),
        Some(other) => chartproof_gocompat::json::write(other),
    };
    match entry {
        Data::Str(name) => Some((format!("exports.{name}"), ".".to_owned())),
        Data::Map(_) => Some((text("child"), text("parent"))),
        _ => None,
    }
}
