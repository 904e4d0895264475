//! A value that many threads may want at once, and that only one of them fetches.

use std::sync::{Condvar, Mutex, MutexGuard, PoisonError};
use std::time::{Duration, Instant};

use crate::{Error, ErrorKind, Limits, Result};

/// How often a waiting call looks at its cancellation token.
pub(super) const CANCEL_POLL: Duration = Duration::from_millis(20);

pub(super) struct Shared<T> {
    state: Mutex<State<T>>,
    landed: Condvar,
}

struct State<T> {
    value: Option<(T, Instant)>,
    is_fetching: bool,
    /// Set when the value is forgotten during a fetch, whose result may then predate the reason.
    is_outdated: bool,
    /// How many fetches have ended, and what the last gave to those that waited for it.
    fetches: u64,
    outcome: Option<Result<T>>,
}

impl<T> Default for Shared<T> {
    fn default() -> Self {
        let state = State { value: None, is_fetching: false, is_outdated: false, fetches: 0, outcome: None };
        Shared { state: Mutex::new(state), landed: Condvar::new() }
    }
}

impl<T: Clone> Shared<T> {
    /// The value, fetched anew if it is older than `lifetime`.
    ///
    /// A failure is not kept, but those who waited for it share it: otherwise a hundred renders would
    /// wait out a dead server's timeout one after another.
    pub fn get(&self, lifetime: Duration, limits: &Limits, fetch: impl FnOnce() -> Result<T>) -> Result<T> {
        let mut state = lock(&self.state);
        loop {
            limits.check_cancelled()?;
            if let Some((value, _)) = state.value.as_ref().filter(|(_, since)| since.elapsed() < lifetime) {
                return Ok(value.clone());
            }
            if !state.is_fetching {
                break;
            }
            let seen = state.fetches;
            state = self.landed.wait_timeout(state, CANCEL_POLL).unwrap_or_else(PoisonError::into_inner).0;
            if let Some(outcome) = state.outcome.as_ref().filter(|_| state.fetches != seen) {
                return outcome.clone();
            }
        }
        (state.is_fetching, state.is_outdated) = (true, false);
        drop(state);

        let mut flight = Flight { shared: self, outcome: None };
        let outcome = fetch();
        flight.outcome = Some(outcome.clone()).filter(|outcome| !outcome.as_ref().is_err_and(is_callers_own));
        outcome
    }

    pub fn forget(&self) {
        let mut state = lock(&self.state);
        (state.value, state.outcome, state.is_outdated) = (None, None, true);
    }

    /// The value, if one has been fetched.
    pub fn peek(&self) -> Option<T> {
        lock(&self.state).value.as_ref().map(|(value, _)| value.clone())
    }
}

/// One caller's cancellation or limit must cost no other caller anything.
fn is_callers_own(error: &Error) -> bool {
    matches!(error.kind(), ErrorKind::Cancelled | ErrorKind::Limit(_))
}

/// Ends a fetch when dropped, so that a panic in a host's source leaves nobody waiting.
struct Flight<'a, T: Clone> {
    shared: &'a Shared<T>,
    outcome: Option<Result<T>>,
}

impl<T: Clone> Drop for Flight<'_, T> {
    fn drop(&mut self) {
        let mut state = lock(&self.shared.state);
        state.outcome = self.outcome.take().filter(|_| !state.is_outdated);
        if let Some(Ok(value)) = &state.outcome {
            state.value = Some((value.clone(), Instant::now()));
        }
        state.is_fetching = false;
        state.fetches += 1;
        self.shared.landed.notify_all();
    }
}

/// No lock of this module is held across code that could leave its data half changed.
pub(super) fn lock<T>(mutex: &Mutex<T>) -> MutexGuard<'_, T> {
    mutex.lock().unwrap_or_else(PoisonError::into_inner)
}

#[cfg(test)]
mod tests {
    use std::panic::{AssertUnwindSafe, catch_unwind};

    use super::*;

    fn get(shared: &Shared<u8>, fetch: impl FnOnce() -> Result<u8>) -> Option<u8> {
        shared.get(Duration::MAX, &Limits::default(), fetch).ok()
    }

    #[test]
    fn neither_a_failure_nor_a_panic_is_kept() {
        let shared = Shared::default();
        assert_eq!(get(&shared, || Err(Error::input("down"))), None);
        assert!(catch_unwind(AssertUnwindSafe(|| get(&shared, || panic!("in the host's source")))).is_err());
        assert_eq!(get(&shared, || Ok(1)), Some(1));
        assert_eq!(get(&shared, || Ok(2)), Some(1));
    }

    #[test]
    fn a_fetch_that_began_before_a_refresh_is_not_kept() {
        let shared = Shared::default();
        let overtaken = || {
            shared.forget();
            Ok(1)
        };
        assert_eq!(get(&shared, overtaken), Some(1));
        assert_eq!(get(&shared, || Ok(2)), Some(2));
    }
}
