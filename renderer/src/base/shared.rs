//! A value that many threads may want at once, and that only one of them fetches.

use std::sync::Mutex;
use std::time::{Duration, Instant};

use super::gate::{Gates, lock};
use crate::{Error, ErrorKind, Limits, Result};

pub(crate) struct Shared<T> {
    state: Mutex<State<T>>,
    gate: Gates<()>,
}

struct State<T> {
    value: Option<(T, Instant)>,
    /// Set when the value is forgotten during a fetch, whose result may then predate the reason.
    is_outdated: bool,
    /// How many fetches have ended, and what the last gave to those that waited for it.
    fetches: u64,
    outcome: Option<Result<T>>,
    /// When that fetch began.
    began: Option<Instant>,
}

impl<T> Default for Shared<T> {
    fn default() -> Self {
        let state = State { value: None, is_outdated: false, fetches: 0, outcome: None, began: None };
        Shared { state: Mutex::new(state), gate: Gates::default() }
    }
}

impl<T: Clone> Shared<T> {
    /// The value, fetched anew if it is older than `lifetime`.
    ///
    /// A failure is not kept, but those who waited for it share it: otherwise a hundred renders would
    /// wait out a dead server's timeout one after another. With no lifetime at all, a value is shared only
    /// with those who asked before its fetch began, since it may miss what happened later.
    pub fn get(&self, lifetime: Duration, limits: &Limits, fetch: impl FnOnce() -> Result<T>) -> Result<T> {
        limits.check_cancelled()?;
        let arrived = Instant::now();
        let fetches_before = match &*lock(&self.state) {
            State { value: Some((value, since)), .. } if since.elapsed() < lifetime => {
                return Ok(value.clone());
            }
            state => state.fetches,
        };
        let _pass = self.gate.enter(&(), limits)?;
        match &mut *lock(&self.state) {
            State { outcome: Some(outcome), fetches, began, .. }
                if *fetches != fetches_before
                    && (outcome.is_err() || !lifetime.is_zero() || *began >= Some(arrived)) =>
            {
                return outcome.clone();
            }
            state => state.is_outdated = false,
        }
        let began = Instant::now();
        let outcome = fetch();
        let mut state = lock(&self.state);
        state.began = Some(began);
        let is_for_all = !state.is_outdated && !outcome.as_ref().is_err_and(is_callers_own);
        (state.outcome, state.fetches) = (is_for_all.then(|| outcome.clone()), state.fetches + 1);
        if let Some(Ok(value)) = &state.outcome {
            state.value = Some((value.clone(), Instant::now()));
        }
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
    fn with_no_lifetime_those_who_come_during_a_fetch_share_the_next() {
        let (shared, limits, fetches) = (Shared::default(), Limits::default(), Mutex::new(0));
        let count = || {
            *lock(&fetches) += 1;
            Ok(*lock(&fetches))
        };
        std::thread::scope(|scope| {
            let mut late = Vec::new();
            let first = shared.get(Duration::ZERO, &limits, || {
                late.extend(
                    [(); 20].map(|()| scope.spawn(|| shared.get(Duration::ZERO, &limits, count).unwrap())),
                );
                std::thread::sleep(Duration::from_millis(200));
                count()
            });
            assert_eq!(first.unwrap(), 1);
            assert!(late.into_iter().all(|thread| thread.join().unwrap() > 1));
        });
        assert!(*lock(&fetches) < 20);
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
