//! Words for what the pods are doing.

use crate::{Observation, Pod};

/// How many pods serve, and what the rest are waiting for.
pub(crate) fn of_pods(seen: &Observation) -> String {
    let count =
        format!("{} of {} pods are ready.", seen.pods.iter().filter(|pod| pod.serves()).count(), seen.spec.replicas);
    match holdup(seen) {
        Some(cause) => format!("{count} {cause}"),
        None => count,
    }
}

/// The pod that most needs attention, or why there is none.
pub(crate) fn holdup(seen: &Observation) -> Option<String> {
    let waiting = seen.servers().filter(|pod| !pod.serves());
    let worst = waiting.min_by_key(|pod| pod.diagnosis.is_none());
    let uncreated = seen.workload.as_ref().and_then(|set| set.diagnosis.as_ref());
    worst.map(of_pod).or_else(|| Some(format!("A pod cannot be created: {}", uncreated?)))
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
