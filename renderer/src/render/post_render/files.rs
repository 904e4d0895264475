//! Helm 4's way: all files go through the filter as one stream, each document marked with its file.
//!
//! Helm does this with kustomize's kyaml, whose habits show in the result even if the filter changes nothing.

use std::collections::BTreeMap;

use bytes::Bytes;
use chartproof_gocompat::yaml::layout::{self, Document, Value};
use chartproof_gocompat::{Text, utf8, yaml};
use memchr::memmem;

use super::{PostRenderer, failure, generated_source};
use crate::manifest::{split, unreadable};
use crate::render::Inputs;
use crate::{Error, ErrorKind, Limit, Location, Result};

const FILE_MARK: &str = "postrenderer.helm.sh/postrender-filename";

/// kyaml keeps notes of its own under these names, and removes them whoever wrote them.
const KYAML_MARKS: [&str; 3] = [
    "config.kubernetes.io/index",
    "internal.config.kubernetes.io/index",
    "internal.config.kubernetes.io/seqindent",
];

/// Annotations with an old and a new name, of which kyaml adds the one that is missing.
const KYAML_TWINS: [(&str, &str); 2] = [
    ("config.kubernetes.io/path", "internal.config.kubernetes.io/path"),
    ("config.k8s.io/id", "internal.config.kubernetes.io/id"),
];

/// The files as the filter leaves them, by name.
pub(crate) fn filter_files(
    filter: &PostRenderer,
    files: &[(Text, Bytes)],
    inputs: &Inputs,
) -> Result<Vec<(Text, Bytes)>> {
    let options = inputs.release.limits.yaml();
    let mut marked = Vec::new();
    for (source, printed) in files {
        for range in split::documents(printed, inputs.dialect.splitting) {
            let text = &printed[range];
            for mut document in objects(text, &options).map_err(|error| unreadable(source, text, &error))? {
                let annotations = annotations(&mut document.root).ok_or_else(|| {
                    Error::new(ErrorKind::Manifest, format!("{source} prints a document that {MISSHAPEN}"))
                        .at(Location::file(&**source))
                })?;
                annotations.remove(FILE_MARK, |_| true);
                annotations.field_or(FILE_MARK, Value::quoted(source));
                marked.push(document);
            }
        }
    }

    let output = filter.run(&layout::write(&marked))?;
    if utf8::trim_left_space(&output).is_empty() {
        return Err(failure("the post-renderer printed nothing"));
    }
    let mut files = BTreeMap::<String, Vec<Document>>::new();
    for (index, mut document) in objects(&output, &options).map_err(not_yaml)?.into_iter().enumerate() {
        let annotations = annotations(&mut document.root).ok_or_else(|| {
            failure(format!("document {} of the post-renderer's output {MISSHAPEN}", index + 1))
        })?;
        let mark = annotations.remove(FILE_MARK, |_| true);
        let source = mark.as_ref().and_then(Value::text).filter(|source| !source.is_empty());
        drop_empty_metadata(&mut document.root);
        files.entry(source.map_or_else(|| generated_source(index), Into::into)).or_default().push(document);
    }
    // Helm takes what bears the name of a partial for one.
    files.retain(|source, _| !source.rsplit('/').next().is_some_and(|name| name.starts_with('_')));
    Ok(files
        .iter()
        .map(|(source, documents)| (source.as_str().into(), layout::write(documents).into()))
        .collect())
}

const MISSHAPEN: &str = "is not a map, or whose metadata or annotations are not";

fn not_yaml(error: yaml::Error) -> Error {
    let message = format!("line {} of the post-renderer's output is not YAML: {}", error.line, error.cause);
    match error.limit {
        Some(limit) => Error::limit(Limit::of_yaml(limit), message),
        None => failure(message),
    }
}

/// The documents of a stream that are not empty. A `List` that stands alone gives its items.
fn objects(stream: &[u8], options: &yaml::Options) -> std::result::Result<Vec<Document>, yaml::Error> {
    let (mut documents, mut start, mut is_alone) = (Vec::new(), 0, true);
    loop {
        // A line of `---` divides, unless a value starts on it.
        let divider = memmem::find_iter(&stream[start..], b"\n---").find_map(|offset| {
            let (end, rest) = (start + offset + 1, &stream[start + offset + 4..]);
            let length = memchr::memchr(b'\n', rest)?;
            matches!(rest[..length].trim_ascii(), [] | [b'#', ..]).then_some((end, end + 3 + length + 1))
        });
        let text = &stream[start..divider.map_or(stream.len(), |(end, _)| end)];
        let document = layout::read(text, options).map_err(|mut error| {
            error.line += memchr::memchr_iter(b'\n', &stream[..start]).count();
            error
        })?;
        documents.extend(document.filter(|document| !document.root.is_null()));
        let Some((_, next)) = divider else { break };
        (start, is_alone) = (next, false);
    }
    if let [Document { root, .. }] = &mut documents[..]
        && is_alone
        && matches!(root.field("kind").and_then(|kind| kind.text()), Some("List" | "ResourceList"))
        && let Some(items) = root.remove("items", |_| true)
    {
        return Ok(items.into_items().into_iter().filter(|item| !item.is_null()).map(Into::into).collect());
    }
    Ok(documents)
}

/// An object's annotations. Empty ones are made anew, and so move to the end of `metadata`.
fn annotations(object: &mut Value) -> Option<&mut Value> {
    drop_empty_metadata(object);
    let annotations = object.field_or("metadata", Value::map())?.field_or("annotations", Value::map())?;
    for mark in KYAML_MARKS {
        annotations.remove(mark, |_| true);
    }
    for (old, new) in KYAML_TWINS {
        for (from, to) in [(old, new), (new, old)] {
            let text = annotations.field(from).and_then(|it| it.text()).filter(|text| !text.is_empty());
            if let Some(copy) = text.map(Value::quoted) {
                annotations.field_or(to, copy);
            }
        }
    }
    annotations.is_map().then_some(annotations)
}

/// To kyaml a scalar and an alias are empty too.
fn drop_empty_metadata(object: &mut Value) {
    let is_empty = |value: &Value| !value.has_children();
    if let Some(metadata) = object.field("metadata") {
        while metadata.remove("annotations", is_empty).is_some() {}
    }
    while object.remove("metadata", is_empty).is_some() {}
}
