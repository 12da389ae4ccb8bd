//! How the StatefulSet and its pods are moved.
//!
//! The operator replaces outdated pods itself. The StatefulSet controller goes by ordinal, so it
//! would take the last healthy pod while a lower one is broken, and it would not stop for a pause.

use crate::{Observation, Plan, Pod, Server, Upgrade, WorkloadPlan};

/// Moves towards `target`, which must be able to run beside whatever is there.
pub(crate) fn advance(seen: &Observation, target: &Server, upgrade: Option<Upgrade>, plan: &mut Plan) {
    plan.record.floor.admit(&target.release);
    let replicas = staged_replicas(seen);
    let (template, held) = match seen.workload.as_ref().filter(|set| set.template == *target) {
        None => (Some(target.clone()), !seen.pods.is_empty()),
        // Which pods are outdated is only known once the controller has seen the template.
        Some(set) if !set.observed => (None, set.held),
        Some(set) => {
            if set.held && set.replicas == replicas {
                plan.delete_pods.extend(next_to_replace(seen).map(|pod| pod.name.clone()));
            }
            (None, seen.pods.iter().any(|pod| !pod.current) || (set.held && !seen.all_serve()))
        }
    };
    plan.workload = Some(WorkloadPlan { template, replicas, upgrade, held });
}

/// Stops every pod, and leaves the template as it is.
pub(crate) fn stop(seen: &Observation, upgrade: Option<Upgrade>, plan: &mut Plan) {
    if seen.workload.is_some() {
        plan.workload = Some(WorkloadPlan { template: None, replicas: 0, upgrade, held: false });
    } else {
        let orphans = seen.pods.iter().filter(|pod| !pod.terminating);
        plan.delete_pods = orphans.map(|pod| pod.name.clone()).collect();
    }
}

/// Gives the old version its replicas back, unless the point of no return has been passed.
pub(crate) fn cancel_drain(seen: &Observation, plan: &mut Plan) {
    let Some(set) = seen.workload.as_ref().filter(|set| set.upgrade == Some(Upgrade::Draining)) else { return };
    if plan.record.floor.objection(&set.template.release).is_none() {
        plan.record.floor.admit(&set.template.release);
        let replicas = staged_replicas(seen);
        let upgrade = set.upgrade.filter(|_| replicas < seen.spec.replicas);
        plan.workload = Some(WorkloadPlan { template: None, replicas, upgrade, held: set.held });
    }
}

/// One server creates or migrates the schema and founds the cluster before the others start.
fn staged_replicas(seen: &Observation) -> u32 {
    let present = seen.workload.as_ref().map_or(0, |set| set.replicas);
    if seen.anything_serves() { seen.spec.replicas } else { present.max(1).min(seen.spec.replicas) }
}

/// One pod at a time, a broken one first, and none until every replacement so far is ready.
fn next_to_replace(seen: &Observation) -> Option<&Pod> {
    let complete = seen.pods.len() == seen.workload.as_ref()?.replicas as usize;
    let in_flux = seen.pods.iter().any(|pod| pod.terminating || (pod.current && !pod.ready));
    let outdated = seen.pods.iter().filter(|pod| !pod.current);
    let next = outdated.max_by_key(|pod| (!pod.ready, pod.trouble.is_some()))?;
    // A missing pod protects a healthy one, but a broken one may be what uses up the quota.
    (!in_flux && (complete || !next.ready)).then_some(next)
}
