//! What each method of `serve` does.

use chartproof::project::{Entry, Runner};
use chartproof::report::Report;
use chartproof::{Cancel, Comparison, Limits, Manifest, Object, Renderer};
use serde_json::Value;

use super::protocol::{Fault, Request, Success, as_json};

pub struct Methods {
    pub renderer: Renderer,
    pub runner: Runner,
    pub limits: Limits,
}

impl Methods {
    pub fn call(&self, request: &Request, cancel: &Cancel) -> Result<Success, Fault> {
        if cancel.is_cancelled() {
            return Err(Fault::new("cancelled", "the request was cancelled before it began"));
        }
        let runner = self.runner.clone().limits(self.limits.clone().cancelled_by(cancel));
        let entry = || -> Result<Entry, Fault> {
            let entry = Entry::from_json(request.params(), "")?;
            Ok(request.cluster.iter().fold(entry, Entry::on_cluster))
        };
        match request.method.as_str() {
            "render" => self.render(&runner, &entry()?, |manifest, objects| {
                let text = Value::from(String::from_utf8_lossy(&manifest.to_bytes()));
                format!("{{\"manifest\":{text},\"objects\":{objects}}}")
            }),
            "compare" => Ok(as_json(&runner.compare(&entry()?, &Comparison::new())?.report).into()),
            "validate" => Ok(as_json(&runner.validate(&entry()?, &Comparison::new())?.report).into()),
            "drift" if request.cluster.is_some() => {
                Err(Fault::new("request", "drift takes `cluster` in `params`"))
            }
            "drift" => Ok(as_json(&runner.drift(request.params(), "")?).into()),
            "pulumi.template" => {
                // The provider gets its options as one string of JSON, which a host may pass on as it is.
                let params: Value = serde_json::from_str(request.params()).unwrap_or_default();
                let options = params.as_str().or(params["jsonOpts"].as_str()).unwrap_or(request.params());
                let entry = Entry::from_pulumi(options, request.cluster.as_deref(), "")?;
                self.render(&runner, &entry, |_, objects| objects)
            }
            other => {
                let message = format!(
                    "no method is named {other:?}; there are render, compare, validate, drift, pulumi.template and cancel"
                );
                Err(Fault::new("request", message))
            }
        }
    }

    fn render(
        &self,
        runner: &Runner,
        entry: &Entry,
        result: fn(&Manifest, String) -> String,
    ) -> Result<Success, Fault> {
        if entry.modes().len() > 1 {
            return Err(Fault::new("input", "a render has one mode, and `as` names several"));
        }
        let manifest = self.renderer.render(&runner.release(entry)?)?;
        let objects: Vec<_> = manifest.objects()?.iter().map(Object::to_json).collect();
        let Report { findings: warnings, notes, .. } = self.renderer.losses(&manifest)?;
        let result = result(&manifest, format!("[{}]", objects.join(",")));
        Ok(Success { result, warnings, notes })
    }
}
