//! The two functions that reach outside the chart: `lookup` and `getHostByName`.

use std::net::ToSocketAddrs;

use chartproof_gocompat::Data;

use super::{Frame, Machine, Observer};
use crate::call::{Args, Parameter};
use crate::error::{Fault, Result};
use crate::heap::{MapType, Str, Value};
use crate::{ErrorKind, Query};

/// Enough that a slow answer is followed by a look at the deadline.
const STEPS_A_QUESTION: u64 = 5000;

impl<'h, O: Observer<'h>> Machine<'_, 'h, O> {
    #[inline(never)]
    pub(super) fn lookup(
        &mut self,
        frame: &Frame<'h>,
        at: usize,
        dot: Value<'h>,
        piped: Option<Value<'h>>,
    ) -> Result<Value<'h>> {
        let values: [_; 4] = self.arguments(frame, at, dot, piped)?;
        let mut args = Args::new(&values, 0);
        let mut next =
            || Str::take(self.cx, &mut args).map(|text| String::from_utf8_lossy(text).into_owned());
        let query = Query { api_version: next()?, kind: next()?, namespace: next()?, name: next()? };
        self.cx.note(|effects| effects.uses_lookup = true);
        let place = frame.place(frame.template.program.nodes[at].span, &self.calls);
        let answer = match self.observer.lookup(self.cx, place, &query, self.lookup)? {
            Some(cluster) => {
                self.cx.spend(STEPS_A_QUESTION)?;
                cluster.lookup(&query).map_err(|reason| Fault::of(ErrorKind::Lookup, reason))?
            }
            None => None,
        };
        let Some(answer) = answer else { return Ok(Value::Map(self.cx.heap.map(MapType::Any))) };
        self.cx.heap.charge(weight(&answer))?;
        Ok(self.cx.heap.view(self.library.keep(answer)))
    }

    #[inline(never)]
    pub(super) fn host_by_name(
        &mut self,
        frame: &Frame<'h>,
        at: usize,
        dot: Value<'h>,
        piped: Option<Value<'h>>,
    ) -> Result<Value<'h>> {
        let values: [_; 1] = self.arguments(frame, at, dot, piped)?;
        let host = Str::take(self.cx, &mut Args::new(&values, 0))?;
        if !self.enable_dns {
            return Ok(Value::EMPTY);
        }
        self.cx.note(|effects| effects.uses_lookup = true);
        self.cx.spend(STEPS_A_QUESTION)?;
        let found = (&*String::from_utf8_lossy(host), 0).to_socket_addrs();
        // Helm picks one of the addresses at random. The least is one of them, and repeats.
        let address = found.ok().and_then(|addresses| addresses.map(|address| address.ip()).min());
        let address = address.ok_or_else(|| Fault::new("the host name does not resolve"))?;
        self.cx.heap.string(address.to_string()).map(Value::Str)
    }
}

/// About the bytes that an answer takes.
fn weight(answer: &Data) -> usize {
    let (mut bytes, mut pending) = (0, vec![answer]);
    while let Some(data) = pending.pop() {
        bytes += 2 * size_of::<Data>();
        match data {
            Data::Str(text) => bytes += text.len(),
            Data::List(items) => pending.extend(items.iter()),
            Data::Map(map) => pending.extend(map.iter().map(|(_, item)| item)),
            _ => {}
        }
    }
    bytes
}
