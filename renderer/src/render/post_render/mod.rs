//! Passing a render through the user's own filter, as `--post-renderer` does.

mod files;
mod manifest;
mod program;

use std::fmt;
use std::sync::{Arc, Mutex, OnceLock, PoisonError};

use bytes::Bytes;
use foldhash::HashMap;

pub(crate) use self::files::filter_files;
pub(crate) use self::manifest::filter_manifest;
use crate::base::digest::Digest;
use crate::{Error, ErrorKind, Result};

/// How many answers one call keeps, so that a long search does not hold every manifest that it made.
const MOST_ANSWERS: usize = 128;

type Filter = dyn Fn(&[u8]) -> Result<Vec<u8>> + Send + Sync;

/// Filled by the first thread that asks, while others wait.
type Answer = Arc<OnceLock<Result<Bytes>>>;

/// The caller's function, with its answers so far.
#[derive(Clone)]
pub(crate) struct PostRenderer {
    filter: Arc<Filter>,
    answers: Arc<Mutex<HashMap<String, Answer>>>,
}

impl PostRenderer {
    pub fn new(filter: Arc<Filter>) -> Self {
        PostRenderer { filter, answers: Arc::default() }
    }

    /// Forgets the answers, since the filter may give others in another call.
    pub fn afresh(self) -> Self {
        PostRenderer::new(self.filter)
    }

    /// Most experiments of a comparison print what an earlier one did, and cost no run.
    fn run(&self, input: &[u8]) -> Result<Bytes> {
        let key = Digest::default().bytes(input).hex();
        let answer = {
            let mut answers = self.answers.lock().unwrap_or_else(PoisonError::into_inner);
            match answers.len() < MOST_ANSWERS {
                true => answers.entry(key).or_default().clone(),
                false => answers.get(&key).cloned().unwrap_or_default(),
            }
        };
        answer.get_or_init(|| (self.filter)(input).map(Bytes::from)).clone()
    }
}

impl fmt::Debug for PostRenderer {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        f.write_str("PostRenderer")
    }
}

/// The source of the output's document number `index`, where no template made it.
fn generated_source(index: usize) -> String {
    format!("generated-by-postrender-{index}.yaml")
}

fn failure(message: impl Into<String>) -> Error {
    Error::new(ErrorKind::PostRenderer, message)
}
