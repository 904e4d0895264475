//! What each method of `serve` does.

use std::process::Command;
use std::sync::Arc;

use chartproof::internal::{
    Connections, LimitsMethods, PulumiCheck, Request as Params, RunnerMethods, Watcher,
};
use chartproof::project::{Entry, Runner};
use chartproof::report::Report;
use chartproof::{Cancel, Comparison, Limits, Manifest, Mode, Object, Renderer};
use serde_json::{Value, json};

use super::protocol::{Fault, Request, Success, as_json};
use crate::args::post_renderer::Program;

/// It goes up only if a client of today would break, which is not planned.
const PROTOCOL: u32 = 1;
const METHODS: [&str; 9] = [
    "render",
    "compare",
    "validate",
    "diff",
    "drift",
    "pulumi.template",
    "pulumi.check",
    "version",
    "cancel",
];

pub struct Methods {
    pub renderer: Renderer,
    pub runner: Runner,
    pub connections: Connections,
    pub limits: Limits,
}

impl Methods {
    pub fn call(
        &self,
        request: &Request,
        cancel: &Cancel,
        watcher: Arc<dyn Watcher>,
    ) -> Result<Success, Fault> {
        if cancel.is_cancelled() {
            return Err(Fault::new("cancelled", "the request was cancelled before it began"));
        }
        let runner = self.runner.clone().limits(self.limits.clone().cancelled_by(cancel).watched_by(watcher));
        let post_rendered = |runner: Runner, program: &Option<(String, Vec<String>)>| {
            let Some((name, arguments)) = program else { return runner };
            let mut command = Command::new(name);
            command.args(arguments);
            let program = Program::new(name.clone(), command, &self.limits).stopped_by(cancel, &self.limits);
            runner.post_renderer(move |input| program.run(input))
        };
        let read = |json: &str| -> Result<(Params, Runner), Fault> {
            let params = Params::from_json(json)?;
            let runner = self.connections.runner_for(&params, runner.clone())?;
            let runner = post_rendered(runner, &params.post_renderer);
            Ok((params, runner))
        };
        let entry =
            |params: &Params| params.entry().map(|it| request.cluster.iter().fold(it, Entry::on_cluster));
        match request.method.as_str() {
            "render" => {
                let (params, runner) = read(request.params())?;
                self.render(&runner, &entry(&params)?, |manifest, objects| {
                    rendered(manifest, &objects, params.wants_subchart_notes)
                })
            }
            method @ ("compare" | "validate") => {
                let (params, runner) = read(request.params())?;
                let check = if method == "compare" { Runner::compare } else { Runner::validate };
                Ok(as_json(&check(&runner, &entry(&params)?, &Comparison::new())?.report).into())
            }
            method @ ("diff" | "drift" | "pulumi.check") if request.cluster.is_some() => {
                Err(Fault::new("request", format!("{method} takes `cluster` within `params`")))
            }
            "diff" => {
                let [old, new] = request.sides()?;
                let (old, old_runner) = read(old)?;
                let (new, runner) = read(new)?;
                let old = old_runner.release(&old.entry()?)?;
                Ok(as_json(&new.diff_from(&old, &runner)?).into())
            }
            "drift" => {
                let (params, runner) = read(request.params())?;
                Ok(as_json(&params.drift(&runner)?).into())
            }
            "pulumi.template" => {
                // The provider gets its options as one string of JSON, which a host may pass on as it is.
                let params: Value = serde_json::from_str(request.params()).unwrap_or_default();
                let options = params.as_str().or(params["jsonOpts"].as_str()).unwrap_or(request.params());
                let entry = Entry::from_pulumi(options, request.cluster.as_deref(), "")?;
                self.render(&runner, &entry, |_, objects| objects)
            }
            "pulumi.check" => {
                let check = PulumiCheck::from_json(request.params(), &self.limits)?;
                let report = check.run(&post_rendered(runner.clone(), &check.post_renderer))?;
                let result =
                    json!({"passed": check.passes(&report), "text": report.to_string(), "report": report});
                Ok(result.to_string().into())
            }
            "version" => {
                let modes = Vec::from_iter(Mode::all().map(Mode::name));
                let version = env!("CARGO_PKG_VERSION");
                let about =
                    json!({"version": version, "protocol": PROTOCOL, "methods": METHODS, "modes": modes});
                Ok(about.to_string().into())
            }
            other => Err(Fault::new(
                "request",
                format!("no method is named {other:?}; there are {}", METHODS.join(", ")),
            )),
        }
    }

    fn render(
        &self,
        runner: &Runner,
        entry: &Entry,
        result: impl FnOnce(&Manifest, String) -> String,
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

/// The result of `render`. `objects` is JSON already.
fn rendered(manifest: &Manifest, objects: &str, with_subchart_notes: bool) -> String {
    let text = Value::from(String::from_utf8_lossy(&manifest.to_bytes()));
    let (chart, notes) = (manifest.chart(), Value::from(manifest.notes(with_subchart_notes)));
    let chart = json!({
        "name": chart.name(),
        "version": chart.version(),
        "appVersion": chart.app_version(),
        "digest": chart.digest(),
        "deprecated": chart.is_deprecated(),
    });
    format!("{{\"manifest\":{text},\"objects\":{objects},\"chart\":{chart},\"notes\":{notes}}}")
}
