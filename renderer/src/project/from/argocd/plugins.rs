//! What a project file says of Argo CD's plugins, which only Argo CD can run.

use std::collections::BTreeMap;

use chartproof_gocompat::Map;

use crate::project::fields::{Field, Record};
use crate::{Error, Result};

#[derive(Default)]
pub(in crate::project::from) struct Plugins {
    /// The names of the plugins that run `kustomize build --enable-helm`.
    kustomize: Vec<String>,
    /// What each plugin generator gives, by the name of its ConfigMap.
    parameters: BTreeMap<String, Vec<Map>>,
}

impl Plugins {
    /// From the top of the project file, and then from an entry of `from`.
    pub fn read(records: [&Record<'_>; 2]) -> Result<Self> {
        let entries = |key| -> Result<Vec<_>> {
            let tables = records.iter().filter_map(|record| record.get(key));
            Ok(tables.map(Field::entries).collect::<Result<Vec<_>>>()?.concat())
        };
        let mut plugins = Plugins::default();
        for plugin in entries("plugins")? {
            if plugin.text()? != "kustomize" {
                return Err(plugin.error("the only value that a plugin takes is `kustomize`"));
            }
            plugins.kustomize.push(plugin.key.to_owned());
        }
        for generator in entries("pluginParameters")? {
            let as_map = |set: Field<'_>| {
                let data = set.node.to_data(true);
                data.as_map().cloned().ok_or_else(|| set.error("a generator gives a map, or a list of maps"))
            };
            let sets = generator.one_or_more().into_iter().map(as_map).collect::<Result<_>>()?;
            plugins.parameters.insert(generator.key.to_owned(), sets);
        }
        Ok(plugins)
    }

    /// Fails unless the plugin is said to be kustomize. One that Argo CD finds by itself has an empty name.
    pub(super) fn check_is_kustomize(&self, name: &str) -> Result<()> {
        if self.kustomize.iter().any(|known| known == name) {
            return Ok(());
        }
        Err(Error::input(format!("only Argo CD can run its plugin {name}").trim_end()).with_hint(format!(
            "if it runs kustomize, add `plugins: {{{name:?}: kustomize}}` to the project file"
        )))
    }

    pub(super) fn parameters(&self, name: &str) -> Result<&[Map]> {
        self.parameters.get(name).map(Vec::as_slice).ok_or_else(|| {
            Error::input(format!("only Argo CD can run the plugin generator {name}")).with_hint(format!(
                "add what it gives to the project file: `pluginParameters: {{{name}: {{KEY: VALUE}}}}`"
            ))
        })
    }
}
