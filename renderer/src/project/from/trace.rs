//! Finds the user's documents that an object in kustomize's output was made from.

use std::sync::Arc;

use chartproof_gocompat::Data;
use chartproof_gocompat::yaml::Node;
use foldhash::HashMap;

use super::kustomize::FILE_NAMES;
use super::objects::{self, Document, Fields, Object};
use super::stage::Inputs;
use crate::project::tree::Checkout;
use crate::{Limits, Location};

/// What one build read.
pub(super) struct Sources<'a> {
    /// By kind, and then by name.
    objects: HashMap<String, HashMap<String, Vec<Object>>>,
    /// By kind and name. A patch whose name is no object's has a `target`, and is here under an empty name.
    patches: HashMap<(String, String), Vec<Document>>,
    overlays: Arc<[Document]>,
    /// The name of each file, by its contents.
    files: HashMap<&'a [u8], String>,
}

impl<'a> Sources<'a> {
    pub fn of(inputs: &'a Inputs, checkout: &Checkout, limits: &Limits) -> Self {
        let mut objects = HashMap::<String, HashMap<String, Vec<Object>>>::default();
        let mut written_patches = Vec::new();
        let mut overlays = Vec::new();
        let mut files = HashMap::default();
        for (path, bytes) in &inputs.files {
            let name = checkout.show(path);
            for object in objects::parse(&name, bytes, limits).unwrap_or_default() {
                if FILE_NAMES.iter().any(|it| path.ends_with(it)) {
                    overlays.extend(object.documents);
                } else if inputs.patches.contains(path) {
                    written_patches.extend(object.documents);
                } else if object.data.as_list().is_some() {
                    overlays.extend(object.documents);
                } else {
                    objects
                        .entry(object.text("kind"))
                        .or_default()
                        .entry(object.name())
                        .or_default()
                        .push(object);
                }
            }
            files.insert(&bytes[..], name);
        }
        let mut patches = HashMap::<_, Vec<_>>::default();
        for patch in written_patches.into_iter().chain(inputs.inline_patches.iter().cloned()) {
            // A JSON patch is a list of operations, and does not say what it is for.
            if patch.node.as_list().is_some() {
                overlays.push(patch);
                continue;
            }
            let text = |node: Option<&Node>| node.and_then(Node::text).unwrap_or_default().to_owned();
            let kind = text(patch.node.get("kind"));
            let name = text(patch.node.get("metadata").and_then(|it| it.get("name")));
            let is_named = objects.get(&kind).is_some_and(|of_kind| of_kind.contains_key(&name));
            patches.entry((kind, if is_named { name } else { String::new() })).or_default().push(patch);
        }
        Sources { objects, patches, overlays: overlays.into(), files }
    }

    /// `whole` is the place of an object that no file has, such as a generated one.
    pub fn trace(&self, data: Data, whole: &Location) -> Object {
        let Object { data, misspelt, .. } = Object { data, ..Object::default() }.corrected();
        let kind = data.text("kind");
        let written = self.written(&kind, &data.text("metadata.name"));
        let namesakes = written.map_or(&[][..], |(_, namesakes)| namesakes);
        let own = namesakes
            .iter()
            .find(|it| it.namespace() == data.text("metadata.namespace"))
            .or(namesakes.first());
        let start = own.cloned().unwrap_or_else(|| Object { at: whole.clone(), ..Object::default() });
        let mut object = Object { data, misspelt, overlays: self.overlays.clone(), ..start };
        for name in [""].into_iter().chain(written.map(|(name, _)| name.as_str())) {
            object
                .documents
                .extend(self.patches.get(&(kind.clone(), name.to_owned())).into_iter().flatten().cloned());
        }
        for (key, text) in object.text_table("data").unwrap_or_default() {
            object.files.extend(self.files.get(text.as_bytes()).map(|file| (key, file.clone())));
        }
        object
    }

    /// The name that an object has in the files, and all that have it. kustomize may have added to both ends.
    fn written(&self, kind: &str, name: &str) -> Option<(&String, &Vec<Object>)> {
        let of_kind = self.objects.get(kind)?;
        let ends: Vec<usize> =
            name.char_indices().map(|(at, _)| at).chain([name.len()]).take(LONGEST_NAME).collect();
        let parts = (1..ends.len()).rev().flat_map(|length| ends.windows(length + 1));
        let mut longest_first = parts.map(|part| &name[part[0]..part[part.len() - 1]]);
        of_kind.get_key_value(name).or_else(|| longest_first.find_map(|part| of_kind.get_key_value(part)))
    }
}

/// Kubernetes takes no longer one.
const LONGEST_NAME: usize = 254;
