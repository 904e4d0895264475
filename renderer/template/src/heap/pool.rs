//! The memory that the renders of a process share.
//!
//! Nothing can be taken back from a render, so two that each waited for the other's memory would wait for ever.
//! Therefore one at a time, the leader, may grow up to its own limit and never waits. The others share a quarter of
//! that limit, and queue for the lead when they need more. No render fails for what others hold.

use std::cell::Cell;
use std::collections::VecDeque;
use std::sync::{Condvar, Mutex, MutexGuard, PoisonError};
use std::thread::{self, ThreadId};
use std::time::Duration;

use crate::error::Result;

/// What each render may take without asking.
pub const UNSHARED: usize = 16 << 20;
/// What a render is granted beyond its need, so that it seldom asks.
const MARGIN: usize = 4 << 20;
/// Cancellation sets a flag and wakes nobody, so a render that waits looks at it this often.
const PAUSE: Duration = Duration::from_millis(20);

pub static PROCESS: Pool = Pool::new();

pub struct Pool {
    state: Mutex<State>,
    freed: Condvar,
}

struct State {
    /// The sum of the grants of all renders but the leader.
    granted: usize,
    /// The leader, and then those that wait to be it.
    queue: VecDeque<ThreadId>,
}

impl Pool {
    pub const fn new() -> Self {
        Pool { state: Mutex::new(State { granted: 0, queue: VecDeque::new() }), freed: Condvar::new() }
    }

    fn lock(&self) -> MutexGuard<'_, State> {
        self.state.lock().unwrap_or_else(PoisonError::into_inner)
    }
}

/// One render's part of a pool. It goes back when this is dropped.
pub struct Share {
    pool: &'static Pool,
    granted: Cell<usize>,
    leads: Cell<bool>,
}

impl Share {
    pub fn new(pool: &'static Pool) -> Self {
        Share { pool, granted: Cell::new(0), leads: Cell::new(false) }
    }

    /// Waits until the render may hold `needed` bytes in all, or until `may_wait` fails. Returns how many it may
    /// hold now, which is at most its `limit`.
    pub fn grow(&self, needed: usize, limit: usize, may_wait: impl Fn() -> Result<()>) -> Result<usize> {
        let (own, allowed) = (thread::current().id(), needed.saturating_add(MARGIN).min(limit));
        let wanted = allowed.saturating_sub(UNSHARED);
        let mut state = self.pool.lock();
        // A render that the leader's `lookup` started would be waiting for itself.
        if state.queue.front() == Some(&own) {
            return Ok(limit);
        }
        state.queue.push_back(own);
        let outcome = loop {
            let others = state.granted - self.granted.get();
            if others.saturating_add(wanted) <= limit / 4 {
                state.granted = others + wanted;
                self.granted.set(wanted);
                break Ok(allowed);
            }
            if state.queue.front() == Some(&own) {
                state.granted = others;
                self.granted.set(0);
                self.leads.set(true);
                break Ok(limit);
            }
            if let Err(fault) = may_wait() {
                break Err(fault);
            }
            state = self.pool.freed.wait_timeout(state, PAUSE).unwrap_or_else(PoisonError::into_inner).0;
        };
        if !self.leads.get() {
            state.queue.retain(|&thread| thread != own);
        }
        self.pool.freed.notify_all();
        outcome
    }
}

impl Drop for Share {
    fn drop(&mut self) {
        if self.granted.get() > 0 || self.leads.get() {
            let mut state = self.pool.lock();
            state.granted -= self.granted.get();
            if self.leads.get() {
                state.queue.pop_front();
            }
            self.pool.freed.notify_all();
        }
    }
}

#[cfg(test)]
mod tests {
    use std::sync::atomic::{AtomicUsize, Ordering::SeqCst};

    use super::*;
    use crate::error::Fault;

    const LIMIT: usize = 1 << 30;

    #[test]
    fn large_renders_all_finish_and_together_stay_near_one_limit() {
        static POOL: Pool = Pool::new();
        let (held, most) = (AtomicUsize::new(0), AtomicUsize::new(0));
        let render = || {
            let (share, mut allowed) = (Share::new(&POOL), UNSHARED);
            while allowed < LIMIT {
                let more = share.grow(allowed + 1, LIMIT, || Ok(())).unwrap() - allowed;
                most.fetch_max(held.fetch_add(more, SeqCst) + more, SeqCst);
                allowed += more;
                thread::yield_now();
            }
            held.fetch_sub(LIMIT - UNSHARED, SeqCst);
        };
        thread::scope(|scope| (0..8).for_each(|_| _ = scope.spawn(render)));
        assert!(most.into_inner() <= LIMIT + LIMIT / 4);
        let state = POOL.lock();
        assert_eq!((state.granted, state.queue.len()), (0, 0));
    }

    #[test]
    fn beside_the_leader_a_medium_render_goes_on_and_a_large_one_can_give_up() {
        static POOL: Pool = Pool::new();
        let grow = |needed| Share::new(&POOL).grow(needed, LIMIT, || Err(Fault::new("stop"))).ok();
        let elsewhere = |needed| thread::scope(|scope| scope.spawn(|| grow(needed)).join().unwrap());
        let leader = Share::new(&POOL);
        assert_eq!(leader.grow(LIMIT / 2, LIMIT, || Ok(())).unwrap(), LIMIT);
        assert_eq!(elsewhere(100 << 20), Some((100 << 20) + MARGIN));
        assert_eq!(elsewhere(LIMIT / 2), None);
        assert_eq!(grow(LIMIT / 2), Some(LIMIT), "a render within the leader");
        drop(leader);
        assert_eq!(elsewhere(LIMIT / 2), Some(LIMIT));
    }
}
