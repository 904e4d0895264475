//! `serve`: one JSON object a line, each way.

mod methods;
mod protocol;

use std::collections::hash_map::{Entry, HashMap};
use std::io::{self, BufRead, Read};
use std::panic::{AssertUnwindSafe, catch_unwind};
use std::sync::mpsc::{self, Receiver, SyncSender};
use std::sync::{Mutex, MutexGuard, PoisonError};

use chartproof::Cancel;

pub use self::methods::Methods;
use self::protocol::{Answer, Fault, Request};
use crate::failure::{Failure, Result};
use crate::output;

/// Requests that may wait for a worker. With that many, reading stops, which holds up the client's writes.
const QUEUE: usize = 64;

#[derive(Default)]
struct State {
    /// The requests that have no answer yet, by the JSON of their id.
    open: HashMap<String, Cancel>,
    /// Why no more answers can be written.
    broken: Option<Failure>,
}

struct Server<'a> {
    methods: &'a Methods,
    state: Mutex<State>,
}

/// Serves until the input ends and every request has its answer.
pub fn run(methods: &Methods, workers: usize, max_request_bytes: usize) -> Result<()> {
    let server = Server { methods, state: Mutex::default() };
    let (sender, receiver) = mpsc::sync_channel(QUEUE);
    let receiver = Mutex::new(receiver);
    std::thread::scope(|scope| {
        let sender = sender;
        for _ in 0..workers {
            let worker = std::thread::Builder::new()
                .stack_size(8 << 20)
                .spawn_scoped(scope, || server.work(&receiver));
            worker.map_err(|cause| Failure::new(format!("cannot start a worker: {cause}")))?;
        }
        let read = server.read(&mut io::stdin().lock(), &sender, max_request_bytes);
        read.map_err(|cause| Failure::new(format!("cannot read standard input: {cause}")))
    })?;
    server.state().broken.take().map_or(Ok(()), Err)
}

impl Server<'_> {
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
                    Err(answer) => self.send(&answer),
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
            // The workers outlive the sender, so sending cannot fail.
            None => drop(queue.send((request, cancel))),
        }
    }

    fn work(&self, queue: &Mutex<Receiver<(Request, Cancel)>>) {
        // A request's parallel parts stay on its own thread. In a shared pool an endless chart would take
        // the threads that other requests wait for.
        let _pool = rayon::ThreadPoolBuilder::new().num_threads(1).use_current_thread().build();
        let next = || queue.lock().unwrap_or_else(PoisonError::into_inner).recv();
        while let Ok((request, cancel)) = next() {
            let outcome = catch_unwind(AssertUnwindSafe(|| self.methods.call(&request, &cancel)));
            let outcome = outcome.unwrap_or_else(|_| {
                Err(Fault::new("internal", "a fault in chartproof; see its standard error"))
            });
            self.state().open.remove(&request.id.to_string());
            self.send(&Answer::of(request.id, outcome));
        }
    }

    fn send(&self, answer: &Answer) {
        if let Err(failure) = output::print(answer.line()) {
            let mut state = self.state();
            state.open.values().for_each(Cancel::cancel);
            state.broken.get_or_insert(failure);
        }
    }
}
