//! A container's probes, and its hooks for starting and stopping.

use crate::field::Field;
use crate::syntax::Syntax;

const COUNTS: &[&str] =
    &["initialDelaySeconds", "timeoutSeconds", "periodSeconds", "successThreshold", "failureThreshold"];

pub fn check(container: Field) {
    for key in ["livenessProbe", "readinessProbe", "startupProbe"] {
        let probe = container.at(key);
        if !probe.is_set() || key == "startupProbe" && !probe.since(18) {
            continue;
        }
        action(probe, &["exec", "httpGet", "tcpSocket", "grpc"]);
        probe.not_negative(COUNTS);
        let grace = probe.at("terminationGracePeriodSeconds");
        if key != "readinessProbe" {
            let threshold = probe.at("successThreshold");
            threshold.refuse_if(threshold.int() > Some(1), "this can only be 1, except in a readiness probe");
        } else if probe.since(21) {
            grace.forbidden("in a readiness probe");
        }
        if probe.since(25) {
            grace.at_least(1);
        }
    }
    for hook in ["lifecycle.postStart", "lifecycle.preStop"].map(|key| container.at(key)) {
        // While `sleep` is behind its gate the server drops it, which leaves no action.
        let kinds = ["exec", "httpGet", "tcpSocket", "sleep"];
        hook.if_set(|hook| action(hook, if hook.since(30) { &kinds } else { &kinds[..3] }));
    }
}

fn action(owner: Field, kinds: &[&'static str]) {
    owner.exactly_one_of(kinds);
    owner.at("exec").if_set(|exec| exec.require(&["command"]));
    for key in ["httpGet", "tcpSocket", "grpc"] {
        owner.at(key).if_set(|target| target.at("port").required().port());
    }
    owner.at("httpGet.scheme").nonempty().one_of(&["HTTP", "HTTPS"]);
    for header in owner.at("httpGet.httpHeaders").items() {
        header.at("name").required().is(Syntax::HeaderName);
    }
}

/// A hook cannot sleep for longer than the pod is given to stop.
pub fn sleeps(container: Field, spec: Field) {
    let grace = spec.at("terminationGracePeriodSeconds").int().unwrap_or(30);
    for sleep in ["lifecycle.postStart.sleep", "lifecycle.preStop.sleep"].map(|key| container.at(key)) {
        let seconds = sleep.at("seconds");
        if sleep.is_set() && spec.since(30) {
            if spec.since(33) {
                seconds.at_least(0)
            } else {
                seconds.required().at_least(1)
            }
            if seconds.int().is_some_and(|seconds| seconds > grace.max(1)) {
                seconds.refuse(format!("this is longer than the pod's grace period of {grace} seconds"));
            }
        }
    }
}
