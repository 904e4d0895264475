//! Patterns and CEL programs, each compiled when it is first met.

use std::sync::{Arc, PoisonError, RwLock};

use chartproof_gocompat::Text;
use chartproof_gocompat::regexp::Regexp;
use foldhash::HashMap;

use crate::cel::{Meter, Program, Variables};

#[derive(Default)]
pub struct Compiled {
    pub patterns: Cache<Regexp>,
    pub programs: Cache<Program>,
}

impl Compiled {
    /// What a `messageExpression` gives, if there is one and the server would use it.
    pub fn message(&self, source: &str, variables: Variables, meter: &Meter) -> Option<String> {
        if source.is_empty() {
            return None;
        }
        self.programs.get(source, Program::compile)?.message(variables, meter)
    }
}

/// What sources compile to, or `None` for those that do not.
pub struct Cache<T>(RwLock<HashMap<Text, Option<Arc<T>>>>);

impl<T> Default for Cache<T> {
    fn default() -> Self {
        Cache(RwLock::default())
    }
}

impl<T> Cache<T> {
    pub fn get(&self, source: &str, compile: impl FnOnce(&str) -> Option<T>) -> Option<Arc<T>> {
        if let Some(known) = self.0.read().unwrap_or_else(PoisonError::into_inner).get(source) {
            return known.clone();
        }
        let made = compile(source).map(Arc::new);
        self.0.write().unwrap_or_else(PoisonError::into_inner).insert(source.into(), made.clone());
        made
    }
}
