//! `serve`: one JSON object a line, each way.

mod methods;
mod protocol;
mod watch;

use std::collections::hash_map::{Entry, HashMap};
use std::io::{self, BufRead, Read};
use std::panic::{AssertUnwindSafe, catch_unwind};
use std::sync::mpsc::{self, Receiver, SyncSender};
use std::sync::{Arc, Condvar, Mutex, MutexGuard, PoisonError};

use chartproof::Cancel;

pub use self::methods::Methods;
use self::protocol::{Answer, Fault, Request};
use self::watch::Watch;
use crate::failure::{Failure, Result};
use crate::output;

/// Requests that may wait for a worker. With that many, reading stops, which holds up the client's writes.
const QUEUE: usize = 64;

/// Requests that may wait for memory without holding up a worker. Each holds some megabytes meanwhile.
const MOST_RELIEVED: usize = 32;

#[derive(Default)]
struct State {
    /// The requests that have no answer yet, by the JSON of their id.
    open: HashMap<String, Cancel>,
    /// Why no more answers can be written.
    broken: Option<Failure>,
    /// The threads that serve requests, and those of them that end with their present one.
    workers: usize,
    relieved: usize,
}

struct Server {
    methods: Methods,
    queue: Mutex<Receiver<(Request, Cancel)>>,
    state: Mutex<State>,
    worker_ended: Condvar,
}

/// Serves until the input ends and every request has its answer.
pub fn run(methods: Methods, workers: usize, max_request_bytes: usize) -> Result<()> {
    let (sender, receiver) = mpsc::sync_channel(QUEUE);
    let server = Arc::new(Server {
        methods,
        queue: receiver.into(),
        state: Mutex::default(),
        worker_ended: Condvar::new(),
    });
    for _ in 0..workers {
        let started = server.start_worker(&mut server.state());
        started.map_err(|cause| Failure::new(format!("cannot start a worker: {cause}")))?;
    }
    let read = server.read(&mut io::stdin().lock(), &sender, max_request_bytes);
    drop(sender);
    let state = server.worker_ended.wait_while(server.state(), |state| state.workers > 0);
    let broken = state.unwrap_or_else(PoisonError::into_inner).broken.take();
    read.map_err(|cause| Failure::new(format!("cannot read standard input: {cause}")))?;
    broken.map_or(Ok(()), Err)
}

impl Server {
    fn start_worker(self: &Arc<Self>, state: &mut State) -> io::Result<()> {
        let server = self.clone();
        std::thread::Builder::new().stack_size(8 << 20).spawn(move || {
            // The count must fall whatever happens, or the server would never end.
            let was_relieved = catch_unwind(AssertUnwindSafe(|| server.work())).unwrap_or(false);
            let mut state = server.state();
            state.workers -= 1;
            state.relieved -= usize::from(was_relieved);
            server.worker_ended.notify_all();
        })?;
        state.workers += 1;
        Ok(())
    }

    /// Starts a worker in place of one whose request waits for memory, so that small requests go on.
    fn relieve(self: &Arc<Self>) -> bool {
        let mut state = self.state();
        let is_started = state.relieved < MOST_RELIEVED && self.start_worker(&mut state).is_ok();
        state.relieved += usize::from(is_started);
        is_started
    }

    fn state(&self) -> MutexGuard<'_, State> {
        self.state.lock().unwrap_or_else(PoisonError::into_inner)
    }

    fn read(
        &self,
        input: &mut impl BufRead,
        queue: &SyncSender<(Request, Cancel)>,
        most: usize,
    ) -> io::Result<()> {
        while self.state().broken.is_none() {
            let mut line = Vec::new();
            if input.by_ref().take((most as u64).saturating_add(1)).read_until(b'\n', &mut line)? == 0 {
                break;
            }
            if line.strip_suffix(b"\n").unwrap_or(&line).len() > most {
                input.skip_until(b'\n')?;
                let message = format!("the request is longer than {most} bytes; raise --max-request-bytes");
                self.send(&Answer::fault(protocol::leading_id(&line), Fault::new("limit", message)));
            } else if !line.trim_ascii().is_empty() {
                match Request::parse(&line) {
                    Ok(request) => self.accept(request, queue),
                    Err(fault) => self.send(&Answer::fault(protocol::leading_id(&line), fault)),
                }
            }
        }
        Ok(())
    }

    fn accept(&self, request: Request, queue: &SyncSender<(Request, Cancel)>) {
        if request.method == "cancel" {
            // A request that has its answer already is no fault: the two may have crossed.
            let found =
                request.cancelled_id().map(|id| self.state().open.get(&id).map(Cancel::cancel).is_some());
            if found.is_err() || !request.id.is_null() {
                self.send(&Answer::of(request.id, found.map(|found| found.to_string().into())));
            }
            return;
        }
        let cancel = Cancel::new();
        let refusal = match self.state().open.entry(request.id.to_string()) {
            _ if request.id.is_null() => Some("the request has no `id`"),
            Entry::Occupied(_) => Some("a request with this `id` has no answer yet"),
            Entry::Vacant(free) => {
                free.insert(cancel.clone());
                None
            }
        };
        match refusal {
            Some(why) => self.send(&Answer::fault(request.id, Fault::new("request", why))),
            // The queue outlives the sender, so sending cannot fail.
            None => drop(queue.send((request, cancel))),
        }
    }

    /// Serves until the input ends, or until another worker has taken its place, which it tells.
    fn work(self: &Arc<Self>) -> bool {
        // A request's parallel parts stay on its own thread. In a shared pool an endless chart would take
        // the threads that other requests wait for.
        let _pool = rayon::ThreadPoolBuilder::new().num_threads(1).use_current_thread().build();
        let next = || self.queue.lock().unwrap_or_else(PoisonError::into_inner).recv();
        while let Ok((request, cancel)) = next() {
            let watch = Watch::new(self);
            let outcome =
                catch_unwind(AssertUnwindSafe(|| self.methods.call(&request, &cancel, watch.clone())));
            let outcome = outcome.unwrap_or_else(|_| {
                Err(Fault::new("internal", "a fault in chartproof; see its standard error"))
            });
            self.state().open.remove(&request.id.to_string());
            self.send(&Answer::of(request.id, outcome).with_notes(watch.notes()));
            if watch.is_relieved() {
                return true;
            }
        }
        false
    }

    fn send(&self, answer: &Answer) {
        if let Err(failure) = output::print(answer.line()) {
            let mut state = self.state();
            state.open.values().for_each(Cancel::cancel);
            state.broken.get_or_insert(failure);
        }
    }
}
