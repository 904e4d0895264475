//! Records the calls of functions and methods, from which it can be told what made a generated value.

use chartproof_gocompat::{Data, Text, utf8};

use super::{Observer, Place};
use crate::Call;
use crate::call::FromValue;
use crate::context::Context;
use crate::error::Result;
use crate::functions::crypto::Certificate;
use crate::functions::dates::Moment;
use crate::heap::{Str, Value};

/// Calls past this many bytes of arguments and results are left out.
const MOST_BYTES: usize = 64 << 20;

/// They move large texts and change no word of them.
const PASSED_OVER: [&[u8]; 2] = [b"indent", b"nindent"];

#[derive(Default)]
pub struct CallLog<'h> {
    pub calls: Vec<Call>,
    /// Calls count once something was generated, or from the start where the inputs hold stand-ins.
    has_begun: bool,
    output: Option<&'h Text>,
    bytes: usize,
}

impl<'h> CallLog<'h> {
    pub fn new(from_the_start: bool) -> Self {
        CallLog { has_begun: from_the_start, ..CallLog::default() }
    }

    fn record(
        &mut self,
        cx: &Context<'h>,
        name: &[u8],
        arguments: &[Value<'h>],
        result: Value<'h>,
    ) -> Option<()> {
        self.has_begun |= cx.effects.get().uses_entropy;
        let is_wanted = self.has_begun && self.bytes < MOST_BYTES;
        if !is_wanted || PASSED_OVER.contains(&name) || matches!(result, Value::Bool(_) | Value::List(_)) {
            return None;
        }
        let results = match Certificate::from_value(cx, result, false) {
            Some(certificate) => certificate.parts().map(|part| self.text(part)).to_vec(),
            None => vec![self.data(cx, result)?.scalar_text()?],
        };
        let arguments = arguments.iter().map(|&argument| self.data(cx, argument)).collect::<Option<_>>()?;
        let (output, function) = (self.output?.clone(), self.text(name));
        self.calls.push(Call { output, function, arguments, results });
        Some(())
    }

    /// `None` for what cannot be written down as an argument, such as a map.
    fn data(&mut self, cx: &Context<'h>, value: Value<'h>) -> Option<Data> {
        self.bytes += size_of::<Data>();
        Some(match value {
            Value::Missing | Value::Nil => Data::Null,
            Value::Bool(flag) => Data::Bool(flag),
            Value::Int(number) | Value::Int64(number) => Data::Int(number),
            Value::Float(number) => Data::Float(number),
            Value::Str(text) => Data::Str(self.text(text)),
            Value::List(list) => {
                let flat = |item| if matches!(item, Value::List(_)) { None } else { self.data(cx, item) };
                list.iter().map(flat).collect::<Option<Vec<_>>>()?.into()
            }
            _ if let Some(certificate) = Certificate::from_value(cx, value, false) => {
                Data::Str(self.text(certificate.parts()[0]))
            }
            _ if matches!(value, Value::Integer(..)) || Moment::from_value(cx, value, false).is_some() => {
                Data::Str(self.text(cx.to_text(value).ok()?))
            }
            _ => return None,
        })
    }

    fn text(&mut self, bytes: &[u8]) -> Text {
        self.bytes += bytes.len();
        Text::from(&*utf8::lossy(bytes))
    }
}

impl<'h> Observer<'h> for CallLog<'h> {
    fn begin_output(&mut self, path: &'h Text) {
        self.output = Some(path);
    }

    fn method_returned(&mut self, cx: &Context<'h>, name: &[u8], values: &[Value<'h>], result: Value<'h>) {
        self.record(cx, &[b".", name].concat(), values, result);
    }

    fn function(
        &mut self,
        cx: &Context<'h>,
        _: Place<'_, 'h>,
        name: impl FnOnce() -> Str<'h>,
        values: &mut [Value<'h>],
        run: impl FnOnce(&Context<'h>, &[Value<'h>]) -> Result<Value<'h>>,
    ) -> Result<Value<'h>> {
        let result = run(cx, values)?;
        self.record(cx, name(), values, result);
        Ok(result)
    }
}
