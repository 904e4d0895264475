//! A document as kustomize reads it.

use std::sync::Arc;

use chartproof_admission::Refusal;
use chartproof_gocompat::Data;
use chartproof_gocompat::yaml::layout;
use rayon::prelude::*;

use super::{Document, Object, Readings, WORTH_A_THREAD, unreadable};
use crate::base::mode::Kustomizes;
use crate::{Limits, Result};

/// The annotation of an object that `kustomize build` leaves out.
pub(crate) const LOCAL_CONFIG: &str = "config.kubernetes.io/local-config";

/// What kustomize makes of one document.
#[derive(Clone, Debug, Default)]
pub(crate) struct Kustomized {
    /// With each `List` replaced by its items.
    pub objects: Arc<[Data]>,
    /// Whether they are just what Helm reads.
    pub is_as_helms: bool,
    /// Why it fails.
    pub refusal: Option<Refusal>,
}

impl Kustomized {
    pub fn of(document: &Document, way: Kustomizes, readings: &Readings, limits: &Limits) -> Result<Self> {
        readings.kustomized[way as usize].get(&document.bytes, || Kustomized::read(document, way, limits))
    }

    /// Reads a large render side by side, where `readings` keep it for [`of`](Self::of) to find.
    pub fn read_ahead(documents: &[Document], way: Kustomizes, readings: &Readings, limits: &Limits) {
        let printed = || documents.iter().filter(|it| !it.is_crd_file());
        if readings.kustomized[way as usize].is_cold()
            && printed().map(|it| it.bytes.len()).sum::<usize>() >= WORTH_A_THREAD
        {
            Vec::from_iter(printed())
                .into_par_iter()
                .for_each(|it| _ = Kustomized::of(it, way, readings, limits));
        }
    }

    fn read(document: &Document, way: Kustomizes, limits: &Limits) -> Result<Self> {
        let flat = |objects: Vec<Object>| -> Vec<Data> {
            let all = objects.into_iter().flat_map(Object::flatten).map(|object| object.data);
            all.filter(|data| data.as_map().is_none_or(|map| !map.is_empty())).collect()
        };
        // This reading holds aliases within their limit, which the next one relies on.
        let helms = flat(document.objects(limits)?);
        let text = document.terminated();
        let read = layout::read(&text, &limits.yaml())
            .map_err(|error| unreadable(&document.source, &text, &error))?;
        let Some(mut root) = read.map(|it| it.root).filter(|root| !root.is_null()) else {
            return Ok(Kustomized { is_as_helms: helms.is_empty(), ..Kustomized::default() });
        };
        if let Some(metadata) = root.field("metadata") {
            while metadata
                .remove("annotations", |it| it.is_null() || it.is_map() && !it.has_children())
                .is_some()
            {}
        }
        if way == Kustomizes::AsBuild {
            root.settle_annotations();
        }
        let (data, fault) = root.to_data();
        let objects = flat(vec![Object { source: document.source.clone(), data }]);
        let lacks = |path: &'static [&'static str]| {
            let is_blank =
                |object: &Data| object.at(path).and_then(Data::scalar_text).is_none_or(|it| it.is_empty());
            objects.iter().any(is_blank).then(|| Refusal::at(path, "it is missing, and kustomize needs it"))
        };
        let refusal = fault
            .map(|it| Refusal::new(it.path, format!("{}, which kustomize refuses", it.cause)))
            .or_else(|| lacks(&["kind"]))
            .or_else(|| lacks(&["metadata", "name"]));
        Ok(Kustomized { is_as_helms: objects == helms, objects: objects.into(), refusal })
    }
}
