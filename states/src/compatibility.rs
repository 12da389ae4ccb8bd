//! Asks Keycloak whether a change can roll. Its "no" is binding. Without an answer the operator's own rules decide.

use serde::{Deserialize, Serialize};

use crate::guard::{self, GRACE, Task, Verdict};
use crate::{Guard, GuardPlan, Observation, Reason, Record, Revision};

const GUARD: Guard = Guard::CompatibilityCheck;

/// The output of `update-compatibility metadata` for one revision. A later revision is checked against it.
#[derive(Clone, Debug, PartialEq, Eq, Hash, Serialize, Deserialize)]
pub struct Metadata {
    pub image: String,
    /// The digest of the pod template.
    pub template: String,
    pub text: String,
}

impl Metadata {
    fn describes(&self, server: &Revision) -> bool {
        self.image == server.release.image && self.template == server.config.template
    }
}

/// Runs the compatibility check: first gets the old revision's metadata, unless stored, then checks the target.
pub(crate) fn ask(observed: &Observation, target: &Revision, record: &Record) -> Verdict<()> {
    let Some(old) = compared_with(observed, target).filter(|_| observed.asks_for(GUARD)) else { return Ok(()) };
    let (server, input) = match (record.metadata.iter().find(|metadata| metadata.describes(old)), &observed.workload) {
        (Some(metadata), _) => (target, Some(metadata.text.clone())),
        (None, Some(set)) if set.template.has_template_of(old) => (&set.template, None),
        (None, _) => return Ok(()),
    };
    if guard::passed(observed, server, GUARD).is_some() || why_unanswered(observed, server, target).is_some() {
        return Ok(());
    }
    let task = Task {
        pod: GuardPlan { input, ..GuardPlan::of(GUARD, server) },
        reason: Reason::Preflight,
        doing: format!("Asking Keycloak {} whether the change can roll.", server.release.name),
    };
    Err(task.waiting(observed))
}

/// Returns Keycloak's reason why the change to `target` cannot roll.
pub(crate) fn objection<'a>(observed: &'a Observation, target: &Revision) -> Option<&'a str> {
    let answer = guard::passed(observed, target, GUARD)?.findings.recreate.as_deref();
    answer.filter(|_| compared_with(observed, target).is_some())
}

/// Returns the message for the Event CheckSkipped, if the check gave no answer.
pub(crate) fn unanswered(observed: &Observation, target: &Revision) -> Option<String> {
    let mut asked = [target].into_iter().chain(observed.workload.as_ref().map(|set| &set.template));
    let cause = asked.find_map(|server| why_unanswered(observed, server, target))?;
    observed.asks_for(GUARD).then(|| format!("The {GUARD} has no answer, so the change goes on without it. {cause}"))
}

/// Returns the pod that collects the running servers' metadata now, before someone edits their cache file in place.
pub(crate) fn description(observed: &Observation, target: &Revision, record: &Record) -> Option<GuardPlan> {
    let is_due = observed.spec.has_cache_file && !record.metadata.iter().any(|metadata| metadata.describes(target));
    (is_due && observed.asks_for(GUARD)).then(|| GuardPlan::of(GUARD, target))
}

/// Stores the metadata that pods report, and drops the metadata of revisions that are gone.
pub(crate) fn note_metadata(observed: &Observation, target: &Revision, record: &mut Record) {
    for pod in observed.guards.iter().filter(|pod| !pod.terminating) {
        let server = &pod.made_for.0;
        if let Some(text) = pod.findings.metadata.clone() {
            record.metadata.retain(|metadata| !metadata.describes(server));
            let (image, template) = (server.release.image.clone(), server.config.template.clone());
            record.metadata.push(Metadata { image, template, text });
        }
    }
    record.metadata.retain(|it| it.describes(target) || observed.revisions().any(|present| it.describes(present)));
}

/// Returns the old revision to check `target` against: one that serves, or else one that is starting or stopping.
/// `None` if the old pods are broken, or if some pods already run the target.
fn compared_with<'a>(observed: &'a Observation, target: &Revision) -> Option<&'a Revision> {
    let goes_back = observed.servers().any(|pod| pod.server.has_template_of(target));
    let sound = observed.servers().filter(|pod| pod.diagnosis.is_none() && pod.crashes == 0);
    let pod = observed.serving().chain(sound).next();
    let about_to_start = (observed.workload.as_ref())
        .filter(|set| set.replicas > 0 && set.diagnosis.is_none() && observed.servers().next().is_none())
        .map(|set| &set.template);
    pod.map(|pod| &pod.server).or(about_to_start).filter(|old| !goes_back && !old.has_template_of(target))
}

fn why_unanswered(observed: &Observation, server: &Revision, target: &Revision) -> Option<String> {
    let Some(pod) = guard::pod(observed, server, GUARD) else { return guard::refusal(observed, GUARD) };
    let timeout = observed.spec.guards.timeout;
    // Wait longer if the target's own pod is stuck, since the new server would be stuck in the same way.
    let is_worth_waiting = server == target && pod.is_retried_by_kubelet();
    pod.fault(if is_worth_waiting { timeout } else { GRACE }, timeout)
}
