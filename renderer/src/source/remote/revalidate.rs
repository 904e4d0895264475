//! Asks a server, once, whether what is cached still stands, and does without the answer if none comes.

use std::collections::HashMap;
use std::sync::Mutex;
use std::time::Instant;

use super::Download;
use super::cache::{Cache, Record};
use crate::base::gate::lock;
use crate::source::reference::Tls;
use crate::source::{Access, Call, may_be_stale};
use crate::{Error, Result};

/// More than a run asks about. A host that is sent ever new addresses starts afresh here.
const MOST_REMEMBERED: usize = 16_384;

/// Why a question got no usable reply.
pub(super) enum Miss {
    /// The server is out of reach, or wants a login that nobody gave. What is cached may well be right.
    Unanswered(Error),
    Failed(Error),
}

impl From<Error> for Miss {
    fn from(error: Error) -> Self {
        Miss::Failed(error)
    }
}

impl Miss {
    /// For a caller that has nothing to fall back on.
    pub fn cause(self) -> Error {
        let (Miss::Unanswered(cause) | Miss::Failed(cause)) = self;
        cause
    }
}

pub(super) enum Found {
    /// The bytes that were known, with what will make the next question cheap.
    Same(Record),
    New(Download),
}

/// A cache key, who asked, and whether they insisted on an answer.
type Question = (String, Access, bool);

/// What a thing was taken to be, with the warning if that is only what the cache has.
type Settled = (Record, Option<String>);

/// What servers last said, or failed to say.
#[derive(Default)]
pub(super) struct Answers {
    records: Mutex<HashMap<Question, (Instant, Settled)>>,
    outages: Mutex<HashMap<(Outage, Tls), (Instant, Error)>>,
}

/// What was waited for in vain. Without this, each of a hundred charts would wait again.
#[derive(Clone, PartialEq, Eq, Hash)]
pub(super) enum Outage {
    /// A server that failed on something. It may still serve what is not cached.
    Failing { origin: String },
    /// A server that did not begin to answer within the whole timeout.
    Silent { origin: String },
    /// One request, which failed after all its retries.
    Request { url: String, authorization: Option<String> },
}

impl Answers {
    /// The error that this outage gave, if it is recent enough for the call.
    pub fn outage(&self, outage: &Outage, tls: &Tls, call: &Call<'_>) -> Option<Error> {
        let (time, cause) = lock(&self.outages).get(&(outage.clone(), tls.clone())).cloned()?;
        call.is_recent(time).then_some(cause)
    }

    pub fn note_outage(&self, outage: Outage, tls: &Tls, cause: &Error) {
        insert(&self.outages, (outage, tls.clone()), cause.clone());
    }
}

fn insert<K: Eq + std::hash::Hash, V>(table: &Mutex<HashMap<K, (Instant, V)>>, key: K, value: V) {
    let mut table = lock(table);
    if table.len() >= MOST_REMEMBERED {
        table.clear();
    }
    table.insert(key, (Instant::now(), value));
}

/// One thing in the cache, as one call asks for it.
pub(super) struct Revalidation<'a> {
    question: Question,
    call: &'a Call<'a>,
    /// What it was last known to be.
    pub known: Option<Record>,
    /// Whether `known` needs no question.
    is_settled: bool,
    /// Why it may be stale, if a recent question got no answer.
    doubt: Option<String>,
}

impl<'a> Revalidation<'a> {
    /// `is_pinned` says that the key is a digest, which means the same bytes for good.
    pub fn new(key: &str, access: &Access, is_pinned: bool, call: &'a Call<'a>) -> Self {
        let question = (key.to_owned(), access.clone(), call.refresh);
        let last = lock(&call.remote.answers.records).get(&question).cloned();
        let is_recent = last.as_ref().is_some_and(|(time, _)| call.is_recent(*time));
        let stored = if is_recent { None } else { Cache::of(call).record(key) };
        let is_settled = is_recent || call.settings.offline || (is_pinned && !call.refresh);
        let (last, doubt) = last.map(|(_, settled)| settled).unzip();
        Revalidation {
            question,
            call,
            known: stored.or(last),
            is_settled,
            doubt: doubt.flatten().filter(|_| is_recent),
        }
    }

    /// What it is now. `ask` puts the question, and is told what is known.
    pub fn run(&self, ask: impl FnOnce(Option<&Record>, &Call<'_>) -> Result<Found, Miss>) -> Result<Found> {
        let call = self.call;
        let Some(known) = &self.known else { return ask(None, call).map_err(Miss::cause) };
        if self.is_settled {
            self.doubt.iter().for_each(|doubt| call.warn(doubt));
            return Ok(Found::Same(known.clone()));
        }
        // A provenance file can change while its archive does not.
        let told = Some(known).filter(|_| !call.wants_provenance);
        let (record, doubt) = match ask(told, &Call { has_fallback: !call.refresh, ..*call }) {
            Ok(Found::Same(record)) => (record, None),
            Ok(new) => return Ok(new),
            Err(Miss::Unanswered(cause)) if !call.refresh => {
                let doubt = may_be_stale(&cause);
                call.warn(&doubt);
                (known.clone(), Some(doubt))
            }
            Err(miss) => return Err(miss.cause()),
        };
        if record != *known {
            Cache::of(call).keep_record(&self.question.0, &record);
        }
        insert(&call.remote.answers.records, self.question.clone(), (record.clone(), doubt));
        Ok(Found::Same(record))
    }

    /// Remembers that this is what the server has.
    pub fn settle(&self, record: &Record) {
        insert(&self.call.remote.answers.records, self.question.clone(), (record.clone(), None));
    }
}
