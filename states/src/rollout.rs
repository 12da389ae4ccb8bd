//! How the StatefulSet and its pods are moved.
//!
//! The operator replaces outdated pods itself. The StatefulSet controller goes by ordinal, so it
//! would take the last healthy pod while a lower one is broken, and it would not stop for a pause.

use crate::guard::GRACE;
use crate::{Guard, Observation, Plan, Pod, Revision, Upgrade, WorkloadPlan, guard};

/// Moves towards `target`, which must be able to run beside whatever is there.
pub(crate) fn advance(seen: &Observation, target: &Revision, upgrade: Option<Upgrade>, plan: &mut Plan) {
    plan.record.floor.admit(&target.release);
    let replicas = if needs_spare(seen, target) { 2 } else { staged_replicas(seen) }.max(replicas_past_lost_pods(seen));
    let (template, held) = match seen.workload.as_ref().filter(|set| set.template == *target) {
        // The controller may be about to make a pod from the old template.
        None => {
            (Some(target.clone()), !seen.pods.is_empty() || seen.workload.as_ref().is_some_and(|set| set.replicas > 0))
        }
        // Which pods are outdated is only known once the controller has seen the template.
        Some(set) if !set.observed => (None, set.held),
        Some(set) => {
            if set.held && set.replicas == replicas {
                plan.delete_pods.extend(next_to_replace(seen).map(|pod| pod.name.clone()));
            } else if set.held && replicas == 1 && spare_has_no_room(seen) {
                plan.delete_pods.extend(first(seen).filter(|pod| !pod.current).map(|pod| pod.name.clone()));
            }
            let has_spare = replicas > seen.spec.replicas;
            (None, has_spare || seen.pods.iter().any(|pod| !pod.current) || (set.held && !seen.all_serve()))
        }
    };
    plan.workload = Some(WorkloadPlan { template, replicas, upgrade, held });

    // A standby that breaks gives way to the StatefulSet's first pod, which is restarted and says why.
    let is_broken = |pod: &Pod| !pod.ready && (pod.server != *target || pod.diagnosis.is_some());
    let is_relieved = seen.all_serve() && seen.pods.iter().all(|pod| pod.server == *target);
    let standby = seen.standby.iter().filter(|pod| !pod.terminating && (is_relieved || is_broken(pod)));
    plan.delete_pods.extend(standby.map(|pod| pod.name.clone()));
}

/// The first server after a drain is the standby where there is one: it is already built.
pub(crate) fn start_after_drain(seen: &Observation, target: &Revision, plan: &mut Plan) {
    advance(seen, target, Some(Upgrade::Recreating), plan);
    let is_first = seen.servers().next().is_none() && seen.workload.as_ref().is_none_or(|set| set.replicas == 0);
    let standby = guard::passed(seen, target, Guard::Preflight).filter(|_| is_first && seen.spec.guards.standby);
    if let (Some(standby), Some(workload)) = (standby, &mut plan.workload) {
        workload.replicas = 0;
        plan.start_standby = Some(standby.name.clone());
    }
}

/// Scaling and changed Secrets reach the old version while its drain is being prepared.
pub(crate) fn maintain(seen: &Observation, plan: &mut Plan) {
    let Some(set) = seen.workload.as_ref().filter(|set| set.replicas > 0 || seen.standby.is_some()) else { return };
    if !seen.stop_has_begun() && plan.record.floor.objection(&set.template.release).is_none() {
        let config = set.refreshed.as_ref().filter(|config| config.unrollable == set.template.config.unrollable);
        let old = Revision { config: config.unwrap_or(&set.template.config).clone(), ..set.template.clone() };
        advance(seen, &old, set.upgrade.filter(|&upgrade| upgrade == Upgrade::Recreating), plan);
    }
}

/// Stops every pod, and leaves the template as it is.
pub(crate) fn stop(seen: &Observation, upgrade: Option<Upgrade>, plan: &mut Plan) {
    // The stop may be cancelled before it reaches the pods of a roll, and the controller must not replace them then.
    let held = seen.workload.as_ref().map(|set| set.held && !seen.drained());
    plan.workload = held.map(|held| WorkloadPlan { template: None, replicas: 0, upgrade, held });
    let orphans = seen.pods.iter().filter(|_| seen.workload.is_none());
    let unmanaged = orphans.chain(&seen.standby).filter(|pod| !pod.terminating);
    plan.delete_pods.extend(unmanaged.map(|pod| pod.name.clone()));
}

/// Only a version that was running is marked, and so given back if the drain is cancelled. One that a
/// person scaled to zero may find a restored database.
pub(crate) fn drain(seen: &Observation, plan: &mut Plan) {
    let was_running = seen.workload.as_ref().is_some_and(|set| set.replicas > 0 || set.upgrade.is_some());
    stop(seen, was_running.then_some(Upgrade::Draining), plan);
}

/// Gives the old version its replicas back, unless the point of no return has been passed or a restore has
/// put the database behind it.
pub(crate) fn cancel_drain(seen: &Observation, plan: &mut Plan) {
    let Some(set) = seen.workload.as_ref().filter(|set| set.upgrade == Some(Upgrade::Draining)) else { return };
    let (floor, old) = (&plan.record.floor, &set.template.release);
    if floor.objection(old).is_none() && !floor.is_behind(old) && !plan.record.half_restored {
        plan.record.floor.admit(&set.template.release);
        let replicas = staged_replicas(seen).max(replicas_past_lost_pods(seen));
        let upgrade = set.upgrade.filter(|_| replicas < seen.spec.replicas);
        let held = set.held || replicas > seen.spec.replicas;
        plan.workload = Some(WorkloadPlan { template: None, replicas, upgrade, held });
    }
}

/// A single replica is rolled beside a second pod, which goes once the first serves again.
fn needs_spare(seen: &Observation, target: &Revision) -> bool {
    let Some(set) = &seen.workload else { return false };
    let first_serves = first(seen).filter(|pod| pod.serves());
    let is_wanted = match first_serves {
        Some(pod) => pod.server != *target,
        None => set.held && seen.pods.iter().any(Pod::serves),
    };
    let may_cluster =
        seen.spec.replicas == 1 && seen.spec.guards.standby && seen.standby.iter().all(|pod| pod.terminating);
    may_cluster && is_wanted && !spare_has_no_room(seen)
}

fn spare_has_no_room(seen: &Observation) -> bool {
    let refused = seen.workload.as_ref().is_some_and(|set| set.replicas > 1 && set.over_quota);
    refused || (seen.pods.len() > 1 && seen.pods.iter().any(|pod| pod.crowded_out && pod.age >= GRACE))
}

/// A lost pod keeps its name, so it takes a higher ordinal to have a server again.
fn replicas_past_lost_pods(seen: &Observation) -> u32 {
    let is_lost = |ordinal: &u32| seen.pods.iter().any(|pod| pod.lost && pod.ordinal() == Some(*ordinal));
    let lost = (0..).take_while(is_lost).count() as u32;
    if lost > 0 && seen.spec.guards.standby { lost + 1 } else { 0 }
}

/// The pod with the ordinal 0, which is the one that stays.
fn first(seen: &Observation) -> Option<&Pod> {
    seen.pods.first().filter(|pod| pod.ordinal() == Some(0))
}

/// One server creates or migrates the schema and founds the cluster before the others start.
fn staged_replicas(seen: &Observation) -> u32 {
    let present = seen.workload.as_ref().map_or(0, |set| set.replicas);
    let first = u32::from(seen.standby.iter().all(|pod| pod.lost));
    if seen.anything_serves() { seen.spec.replicas } else { present.max(first).min(seen.spec.replicas) }
}

/// One pod at a time, a broken one first, and none until every replacement so far is ready.
fn next_to_replace(seen: &Observation) -> Option<&Pod> {
    let complete = seen.pods.len() == seen.workload.as_ref()?.replicas as usize;
    let in_flux = seen.pods.iter().any(|pod| pod.terminating || (pod.current && !pod.ready));
    let outdated = seen.pods.iter().filter(|pod| !pod.current);
    let next = outdated.max_by_key(|pod| (!pod.ready, pod.diagnosis.is_some()))?;
    // A missing pod protects a healthy one, but a broken one may be what uses up the quota.
    (!in_flux && (complete || !next.ready)).then_some(next)
}
