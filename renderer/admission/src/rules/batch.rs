//! Jobs and CronJobs.

use super::{pod, schedule, selector};
use crate::field::Field;
use crate::syntax::Syntax;

/// A Job's name becomes a label of its pods, and a CronJob adds 11 characters to its own to make that name.
const LONGEST_JOB_NAME: usize = 63;
const LONGEST_CRON_JOB_NAME: usize = 52;

pub fn job(object: Field) {
    let (spec, name) = (object.at("spec"), object.at("metadata.name"));
    let (wanted, labels) = (spec.at("selector"), spec.at("template.metadata.labels"));
    job_spec(spec);
    if spec.at("manualSelector").is_true() {
        selector::compiled(wanted.required());
        selector::must_select(wanted, labels);
    } else {
        name.at_most(LONGEST_JOB_NAME);
        generated_labels(object, labels);
        // The server's selector must still select the labels that it generates.
        let is_generated = |key: &str| key.ends_with("job-name") || key.ends_with("controller-uid");
        if wanted.at("matchLabels").entries().any(|(key, _)| !is_generated(key)) {
            wanted.refuse("a Job has a selector of its own only if manualSelector is true");
        }
    }
    let completions = spec.at("completions").int().unwrap_or(1);
    if spec.since(22) && spec.at("completionMode").text() == "Indexed" && completions > 0 && !name.is_empty()
    {
        let is_host_name = Syntax::DnsLabel.allows(&format!("{}-{}", name.text(), completions - 1));
        name.refuse_if(
            !is_host_name,
            "with an index this becomes a host name, so it must be short and have no '.'",
        );
    }
}

fn generated_labels(object: Field, labels: Field) {
    let keys: &[_] =
        if object.since(27) { &["job-name", "batch.kubernetes.io/job-name"] } else { &["job-name"] };
    for label in keys.iter().map(|key| labels.key(key)).filter(|label| label.is_set()) {
        label.refuse_if(label.data != object.at("metadata.name").data, "this label must be the Job's name");
    }
    if !object.at("metadata").has("uid") {
        labels.key("controller-uid").forbidden("unless manualSelector is true");
    }
}

pub fn cron_job(object: Field) {
    let spec = object.at("spec");
    object.at("metadata.name").at_most(LONGEST_CRON_JOB_NAME);
    spec.at("schedule").required().if_set(schedule::check);
    spec.at("concurrencyPolicy").nonempty().one_of(&["Allow", "Forbid", "Replace"]);
    spec.not_negative(&["startingDeadlineSeconds", "successfulJobsHistoryLimit", "failedJobsHistoryLimit"]);
    if spec.since(25) {
        spec.at("timeZone").if_set(schedule::time_zone);
    }
    let job = spec.at("jobTemplate.spec");
    job_spec(job);
    job.at("selector").forbidden("in a CronJob");
    job.at("manualSelector")
        .refuse_if(job.at("manualSelector").is_true(), "this cannot be true in a CronJob");
}

fn job_spec(spec: Field) {
    spec.not_negative(&["parallelism", "completions", "activeDeadlineSeconds", "backoffLimit"]);
    pod::template(spec.at("template"));
    let restart = spec.at("template.spec.restartPolicy");
    restart.refuse_if(restart.is_empty(), "a Job's pods need OnFailure or Never here");
    restart.nonempty().one_of(&["OnFailure", "Never"]);
    if spec.since(21) {
        spec.not_negative(&["ttlSecondsAfterFinished"]);
    }
    let is_indexed = spec.at("completionMode").text() == "Indexed";
    if spec.since(22) {
        spec.at("completionMode").one_of(&["NonIndexed", "Indexed"]);
        if is_indexed && spec.has("parallelism") {
            spec.at("completions").required();
            spec.at("parallelism").within(0, 100_000);
        }
    }
    if spec.since(26) && spec.has("podFailurePolicy") {
        restart.refuse_if(restart.text() == "OnFailure", "with a podFailurePolicy this must be Never");
        spec.at("podFailurePolicy.rules").at_most(20);
        spec.at("podFailurePolicy.rules").items().take(20).for_each(|rule| failure_rule(rule, spec));
    }
    if spec.since(29) {
        let both: &[_] = &["Failed", "TerminatingOrFailed"];
        spec.at("podReplacementPolicy").one_of(if spec.has("podFailurePolicy") { &both[..1] } else { both });
        spec.not_negative(&["backoffLimitPerIndex", "maxFailedIndexes"]);
        if !is_indexed {
            spec.at("backoffLimitPerIndex").forbidden("unless completionMode is Indexed");
        }
        if !spec.has("backoffLimitPerIndex") {
            spec.at("maxFailedIndexes").forbidden("without backoffLimitPerIndex");
        }
    }
    if spec.since(31) && spec.has("successPolicy") {
        spec.at("successPolicy")
            .refuse_if(!is_indexed, "this cannot be set unless completionMode is Indexed");
        spec.at("successPolicy.rules").required().at_most(20);
    }
    if spec.since(32) {
        spec.at("managedBy").is(Syntax::DomainPath);
        spec.at("managedBy").at_most(63);
    }
}

fn failure_rule(rule: Field, spec: Field) {
    rule.at("action").required().one_of(&["FailJob", "FailIndex", "Ignore", "Count"]);
    let (codes, conditions) = (rule.at("onExitCodes"), rule.at("onPodConditions"));
    rule.refuse_if(
        codes.is_set() != conditions.is_empty(),
        "a rule has either onExitCodes or onPodConditions",
    );
    for condition in conditions.items() {
        condition.at("type").required().is(Syntax::QualifiedName);
        condition.at("status").nonempty().one_of(&["True", "False", "Unknown"]);
    }
    if !codes.is_set() {
        return;
    }
    codes.at("operator").required().one_of(&["In", "NotIn"]);
    let values = codes.at("values").required();
    let numbers: Vec<i64> = values.items().filter_map(Field::int).collect();
    values.refuse_if(
        !numbers.is_sorted_by(|one, next| one < next),
        "exit codes must be in rising order, each once",
    );
    values.refuse_if(
        codes.at("operator").text() == "In" && numbers.contains(&0),
        "0 is not a failure's exit code",
    );
    let name = codes.at("containerName");
    let is_known =
        || pod::containers(spec.at("template.spec")).any(|container| container.at("name").data == name.data);
    name.refuse_if(name.is_set() && !is_known(), "the pod has no container of this name");
}
