//! Helm 3's way: the filter's output takes the place of the manifest, unread. Hooks pass it by.

use bytes::Bytes;
use chartproof_gocompat::{Text, yaml};
use foldhash::HashMap;

use super::{PostRenderer, generated_source};
use crate::base::dialect::Splitting;
use crate::manifest::{Role, SyncHook, split};
use crate::{Document, Result};

/// The filter's output for `documents`, whole and as documents.
pub(crate) fn filter_manifest(
    filter: &PostRenderer,
    documents: &[Document],
) -> Result<(Bytes, Vec<Document>)> {
    let mut input = Vec::new();
    documents.iter().for_each(|document| document.write_to(&mut input));
    let output = filter.run(&input)?;

    // Many filters drop comments, so an object is also known by its kind and name.
    let options = yaml::Options::default();
    let by_source: HashMap<&[u8], &Document> =
        documents.iter().map(|it| (it.source.as_bytes(), it)).collect();
    let mut by_name = HashMap::default();
    for document in documents {
        if document.is_crd_file() {
            let pieces = split::documents(&document.bytes, Splitting::TrimsAll).into_iter();
            let heads = pieces.filter_map(|range| yaml::head(&document.bytes[range], &options).ok());
            by_name.extend(heads.map(|head| ((head.kind, head.name), document)));
        } else {
            by_name.entry((document.kind.clone(), document.name.clone())).or_insert(document);
        }
    }
    let pieces = split::documents(&output, Splitting::TrimsAll).into_iter().enumerate();
    let filtered = pieces.map(|(index, range)| {
        let piece = output.slice(range);
        let first_line = piece.split(|&byte| byte == b'\n').next().unwrap_or_default();
        let named = first_line.strip_prefix(b"# Source: ").and_then(|source| by_source.get(source)).copied();
        let bytes = piece.slice(named.map_or(0, |_| piece.len().min(first_line.len() + 1))..);
        // Helm prints what is not YAML too. It fails whoever asks for objects.
        let head = yaml::head(&bytes, &options).ok();
        let sync_hook =
            head.as_ref().and_then(|head| SyncHook::of(head.annotation(SyncHook::ANNOTATION), None));
        let (api_version, kind, name) =
            head.map(|head| (head.api_version, head.kind, head.name)).unwrap_or_default();
        let origin = named.or_else(|| by_name.get(&(kind.clone(), name.clone())).copied());
        let (source, role) = origin.map_or_else(
            || (Text::from(generated_source(index).as_str()), Role::Object),
            |origin| (origin.source.clone(), origin.role),
        );
        Document { api_version, kind, name, role, sync_hook, ..Document::crd_file(&source, bytes) }
    });
    let filtered = filtered.collect();
    Ok((output, filtered))
}
