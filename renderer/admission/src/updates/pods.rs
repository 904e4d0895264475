//! Changes to pods, and to the kinds that run them.

use super::Change;
use crate::Apply;
use crate::field::Field;

/// What the server adds to the pods of a Job, with or without the prefix `batch.kubernetes.io/`.
const GENERATED_LABELS: [&str; 2] = ["job-name", "controller-uid"];
/// What a Job that is suspended, and has never started, may change in its template.
const SCHEDULING: [&str; 6] =
    ["labels", "annotations", "nodeSelector", "affinity", "tolerations", "schedulingGates"];

pub fn deployment(change: Change) {
    let strategy = change.at("spec.strategy");
    if strategy.old.at("type").text() != "Recreate" && strategy.new.at("type").text() == "Recreate" {
        let own = strategy.old.at("rollingUpdate");
        leftover(strategy, !own.is_set());
    }
}

pub fn stateful_set(change: Change) {
    let strategy = change.at("spec.updateStrategy");
    if strategy.new.at("type").text() == "OnDelete" {
        leftover(strategy, !strategy.old.has("type") && !strategy.old.has("rollingUpdate"));
    }
}

/// A patch replaces a strategy as a whole. Server-side apply removes only what it once set, so the default
/// `rollingUpdate` stays, beside a type that forbids it.
fn leftover(strategy: Change, was_defaulted: bool) {
    if was_defaulted && strategy.new.apply() == Apply::ServerSide {
        let message =
            "server-side apply keeps the rollingUpdate that the server filled in, which this type forbids";
        strategy.new.at("type").refuse(message);
    }
}

pub fn job(change: Change) {
    let spec = change.at("spec");
    let is_generated = |key: &str| GENERATED_LABELS.contains(&key.trim_start_matches("batch.kubernetes.io/"));
    if spec.new.at("manualSelector").is_true() && spec.old.at("manualSelector").is_true() {
        change.fixed("spec.selector");
    }
    completions(spec);
    let is_waiting = spec.old.at("suspend").is_true() && spec.new.since(23);
    // Newer servers relax this for a Job that is suspended again, and let its resources change too.
    let is_waiting = is_waiting && (spec.new.since(35) || !change.old.at("status").has("startTime"));
    spec.at("template").refuse_any("the template of an existing Job cannot change", &|owner, key| {
        is_generated(key) && !(owner.old.has(key) && owner.new.has(key))
            || is_waiting && (SCHEDULING.contains(&key) || key == "resources" && owner.new.since(35))
            || is_defaulted_host_port(owner, key)
            || is_account_left_out(owner, key)
    });
}

/// The server copies the account's name into the older field `serviceAccount`, and fills it in again from there.
fn is_account_left_out(spec: Change, key: &str) -> bool {
    key == "serviceAccountName" && !spec.new.has(key)
}

fn is_defaulted_host_port(port: Change, key: &str) -> bool {
    port.is_live
        && key == "hostPort"
        && !port.new.has(key)
        && port.old.at("hostPort").data == port.old.at("containerPort").data
}

fn completions(spec: Change) {
    let (written, parallelism) = (spec.at("completions"), spec.at("parallelism"));
    let old = written.old.int().or((!parallelism.old.is_set()).then_some(1));
    let new = match written.new.int() {
        // A default that was filled in stays.
        None if spec.is_live || !written.old.is_set() && !parallelism.old.is_set() => return,
        // One is the default only while parallelism is missing too, and a default of that stays as well.
        None => (parallelism.old.is_set() && !parallelism.new.is_set()).then_some(1),
        given => given,
    };
    let is_elastic = spec.new.since(27) && spec.new.at("completionMode").text() == "Indexed";
    if old != new && !is_elastic {
        written.new.refuse("the completions of an existing Job cannot change");
    } else if old != new && new != parallelism.new.int().or(Some(1)) {
        written.new.refuse("the completions of an indexed Job can change only together with its parallelism");
    }
}

pub fn pod(change: Change) {
    let spec = change.at("spec");
    let is_gated = !spec.old.at("schedulingGates").is_empty();
    let message = "an existing Pod can change only its images, its deadline and added tolerations";
    let may_change = |owner: Change, key: &str| match key {
        "image" => owner.new.at("image").data.as_str().is_some(),
        "imagePullPolicy" => owner.at("image").differs(),
        "activeDeadlineSeconds" | "tolerations" | "schedulingGates" => true,
        "nodeSelector" | "nodeAffinity" if is_gated => true,
        "enableServiceLinks" => {
            [owner.old, owner.new].iter().all(|it| it.at("enableServiceLinks").data.as_bool() != Some(false))
        }
        "requests" => requests(owner.old).eq(requests(owner.new)),
        // Admission adds to a pod: fields, and also volumes, mounts, variables and containers.
        _ if owner.is_live => {
            let length = |owner: Field| owner.data.get(key).and_then(|it| it.as_list()).map(<[_]>::len);
            !owner.new.has(key) || length(owner.new).is_some() && length(owner.old) > length(owner.new)
        }
        "serviceAccountName" if !owner.old.has(key) => owner.new.at("serviceAccountName").text() == "default",
        _ => is_account_left_out(owner, key),
    };
    spec.refuse_any(message, &may_change);

    let deadline = spec.at("activeDeadlineSeconds");
    let is_later = deadline.old.is_set()
        && deadline.new.int().map_or(!change.is_live, |new| Some(new) > deadline.old.int());
    deadline.new.refuse_if(is_later, "the deadline of an existing Pod can only come sooner");
    let gates = spec.at("schedulingGates");
    for gate in gates.new.items() {
        let is_new = !gates.old.data.as_list().unwrap_or_default().contains(gate.data);
        gate.refuse_if(is_new && !change.is_live, "an existing Pod cannot get a scheduling gate");
    }
    if !change.is_live {
        tolerations(spec.at("tolerations"));
    }
}

/// In a pod, a request defaults to its limit.
fn requests(resources: Field<'_>) -> impl Iterator<Item = (&str, &str)> {
    let all = resources.at("limits").entries().chain(resources.at("requests").entries());
    all.map(|(name, amount)| (name, amount.text())).collect::<std::collections::BTreeMap<_, _>>().into_iter()
}

fn tolerations(list: Change) {
    fn identity(toleration: Field<'_>) -> [&str; 4] {
        ["key", "operator", "value", "effect"].map(|key| toleration.at(key).text())
    }
    let kept: foldhash::HashSet<_> = list.new.items().map(identity).collect();
    let is_lost = list.old.items().any(|old| !kept.contains(&identity(old)));
    list.new.refuse_if(is_lost, "an existing Pod's tolerations can be added to, but not changed or removed");
}
