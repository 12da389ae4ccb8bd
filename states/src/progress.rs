//! Status messages about what the pods are doing.

use crate::{Observation, Plan, Pod, Reason};

/// Why an instance with no outdated pod is not Ready yet.
pub(crate) fn reason(observed: &Observation) -> Reason {
    let desired = observed.spec.replicas;
    if observed.pods.iter().any(|pod| pod.diagnosis.is_some()) {
        Reason::PodsNotReady
    } else if observed.old_workload.as_ref().is_some_and(|old| !old.is_stopped()) {
        Reason::TakingOver
    } else if observed.workload.as_ref().is_some_and(|set| set.replicas > desired)
        || observed.pods.len() > desired as usize
    {
        Reason::Scaling
    } else {
        Reason::Starting
    }
}

pub(crate) fn with_holdup(observed: &Observation, what: &str) -> String {
    holdup(observed).map_or_else(|| what.to_owned(), |cause| format!("{what} {cause}"))
}

/// Returns the sentences to append to a guard's message while nothing serves, with a leading space.
pub(crate) fn of_old_version(observed: &Observation, plan: &Plan, remedy: Option<&str>) -> String {
    let Some(remedy) = remedy.filter(|_| !observed.anything_serves()) else { return String::new() };
    let remedy = format!("To go on without this guard, {remedy}.");
    if let Some(old) = observed.to_take_over().filter(|old| old.replicas_before.unwrap_or(old.replicas) > 0) {
        return format!(" No pod of {} is ready yet. {remedy}", old.name);
    }
    let Some(old) = observed.workload.as_ref().filter(|_| plan.workload.is_some()) else {
        return format!(" Nothing serves, and no earlier version may be started on this database. {remedy}");
    };
    let name = &old.template.release.name;
    let is_broken = old.diagnosis.is_some() || observed.servers().any(|pod| pod.diagnosis.is_some());
    match holdup(observed).filter(|_| is_broken) {
        Some(cause) => format!(" Keycloak {name} does not come back. {}. {remedy}", cause.trim_end_matches('.')),
        None => format!(" Keycloak {name} is starting again."),
    }
}

/// How many pods serve, and what the rest are waiting for.
pub(crate) fn of_pods(observed: &Observation) -> String {
    let count = format!(
        "{} of {} pods are ready.",
        observed.pods.iter().filter(|pod| pod.serves()).count(),
        observed.spec.replicas
    );
    match holdup(observed) {
        Some(cause) => format!("{count} {cause}"),
        None => count,
    }
}

/// Describes the pod that most needs attention, or else why a pod is missing or an old pod is left.
fn holdup(observed: &Observation) -> Option<String> {
    let waiting = observed.servers().filter(|pod| !pod.serves());
    let worst = waiting.min_by_key(|pod| pod.diagnosis.is_none());
    let uncreated = observed.workload.as_ref().and_then(|set| set.diagnosis.as_ref());
    let old = observed.old_workload.as_ref().filter(|old| old.pods > 0);
    (worst.map(of_pod))
        .or_else(|| Some(format!("A pod cannot be created: {}", uncreated?)))
        .or_else(|| old.map(|old| format!("Pods of {} that are left: {}.", old.name, old.pods)))
}

pub(crate) fn of_pod(pod: &Pod) -> String {
    let name = &pod.name;
    if pod.terminating || pod.lost {
        let node = pod.node.as_ref().map(|node| format!(" on node {node}")).unwrap_or_default();
        return format!("Pod {name}{node} {}", pod.diagnosis.as_deref().unwrap_or("is terminating."));
    }
    // Whole minutes, so that the status is not rewritten at every reconcile.
    match (&pod.diagnosis, pod.age.as_secs() / 60) {
        (Some(diagnosis), _) => format!("Pod {name} {diagnosis}"),
        (None, 0) => format!("Pod {name} is starting."),
        (None, minutes) => format!("Pod {name} is still starting, after {minutes}m."),
    }
}
