//! What the server said in one check, kept so that it is not asked again.

use std::sync::{Arc, Mutex};

use bytes::Bytes;
use chartproof_admission::{Apply, Server, Verdict};
use chartproof_gocompat::{Data, Map};
use foldhash::HashMap;

use super::RenderedObject;
use crate::base::gate::lock;
use crate::render::Inputs;

/// The address of an object, how it is sent, and the server's minor version.
type Question = (usize, Apply, u32);

struct Answer {
    /// Kept alive, so that its address is not used again.
    _object: Arc<Data>,
    definitions: Vec<Data>,
    verdict: Verdict,
}

#[derive(Default)]
pub(super) struct Verdicts {
    objects: Mutex<HashMap<Question, Answer>>,
    /// The releases that fit into Helm's Secret.
    fitting: Mutex<Vec<Record>>,
}

/// All that Helm stores of a release.
#[derive(PartialEq)]
struct Record {
    chart_digest: String,
    values: Map,
    /// Sorted.
    documents: Vec<Bytes>,
}

impl Verdicts {
    /// What `ask` says of a release's size, unless one of the same chart, values and documents was found to fit.
    pub fn oversize(
        &self,
        inputs: &Inputs,
        printed: &[Bytes],
        ask: impl FnOnce() -> Option<usize>,
    ) -> Option<usize> {
        // Each Helm has its own order of kinds, and its own way with the space between documents.
        let mut documents: Vec<_> = printed.iter().map(|it| it.slice_ref(it.trim_ascii_end())).collect();
        documents.sort_unstable();
        let chart_digest = inputs.release.chart.digest().to_owned();
        let release = Record { chart_digest, values: inputs.given.clone(), documents };
        if lock(&self.fitting).contains(&release) {
            return None;
        }
        let size = ask();
        if size.is_none() {
            lock(&self.fitting).push(release);
        }
        size
    }

    /// The verdict of `server`, which has `definitions` for the object's group. `whole` has all of its fields.
    pub fn get(
        &self,
        (server, definitions): (&Server, Vec<Data>),
        object: &RenderedObject,
        apply: Apply,
        whole: &Data,
    ) -> Verdict {
        let question = |apply| (Arc::as_ptr(&object.data).addr(), apply, server.minor());
        let known = |apply| {
            let answers = lock(&self.objects);
            answers
                .get(&question(apply))
                .filter(|it| it.definitions == definitions)
                .map(|it| it.verdict.clone())
        };
        if let Some(verdict) = known(apply) {
            return verdict;
        }
        let verdict = match known(Apply::ServerSide) {
            Some(strict) => server.create_otherwise(whole, apply, &strict),
            None => server.create(whole, apply),
        };
        let answer = Answer { _object: object.data.clone(), definitions, verdict: verdict.clone() };
        lock(&self.objects).insert(question(apply), answer);
        verdict
    }
}
