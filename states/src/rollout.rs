//! How the StatefulSet and its pods are moved.
//!
//! The operator replaces outdated pods itself. The StatefulSet controller goes by ordinal, so it
//! would take the last healthy pod while a lower one is broken, and it would not stop for a pause.

use crate::guard::GRACE;
use crate::{Event, Guard, GuardPod, Observation, Plan, Pod, Reason, Revision, Upgrade, WorkloadPlan, guard};

/// A proof that a revision may reach the database: from the checks before a roll, or from the guards of a full stop.
pub(crate) trait MayStart {}

/// Moves the StatefulSet to `target`. This is the only way to give it another release, so it takes a proof.
pub(crate) fn start(
    observed: &Observation,
    target: &Revision,
    _: impl MayStart,
    upgrade: Option<Upgrade>,
    plan: &mut Plan,
) {
    advance(observed, target, upgrade, plan);
}

/// Moves towards `target`, which must be able to run beside whatever is there.
fn advance(observed: &Observation, target: &Revision, upgrade: Option<Upgrade>, plan: &mut Plan) {
    plan.record.floor_mut(&observed.spec).admit(&target.release);
    let replicas = if needs_spare(observed, target) { 2 } else { staged_replicas(observed) }
        .max(replicas_past_lost_pods(observed));
    let (template, on_delete) = match observed.workload.as_ref().filter(|set| set.template == *target) {
        // Use `OnDelete` even without pods: the controller may be about to make one from the old template.
        None => (
            Some(target.clone()),
            !observed.pods.is_empty() || observed.workload.as_ref().is_some_and(|set| set.replicas > 0),
        ),
        // Which pods are outdated is only known once the controller has seen the template.
        Some(set) if !set.observed => (None, set.on_delete),
        Some(set) => {
            if set.on_delete && set.replicas == replicas {
                plan.delete_pods.extend(next_to_replace(observed).map(|pod| pod.name.clone()));
            } else if set.on_delete && replicas == 1 && spare_has_no_room(observed) {
                plan.delete_pods.extend(first(observed).filter(|pod| !pod.current).map(|pod| pod.name.clone()));
            }
            let has_spare = replicas > observed.spec.replicas;
            (
                None,
                has_spare || observed.pods.iter().any(|pod| !pod.current) || (set.on_delete && !observed.all_serve()),
            )
        }
    };
    run(observed, WorkloadPlan { template, replicas, upgrade, on_delete }, plan);

    // Delete a broken standby: the StatefulSet's first pod takes its place, and is restarted if it crashes.
    let is_broken = |pod: &Pod| !pod.ready && (pod.server != *target || pod.diagnosis.is_some());
    let is_relieved =
        observed.all_serve() && observed.pods.iter().all(|pod| pod.server == *target && pod.has_taken_over());
    let standby = observed.standby.iter().filter(|pod| !pod.terminating && (is_relieved || is_broken(pod)));
    plan.delete_pods.extend(standby.map(|pod| pod.name.clone()));
}

/// Starts the target after a full stop. The standby, if any, is the first server, since it is already built.
pub(crate) fn start_after_drain(observed: &Observation, target: &Revision, proof: impl MayStart, plan: &mut Plan) {
    start(observed, target, proof, Some(Upgrade::Recreating), plan);
    let is_first =
        observed.servers().next().is_none() && observed.workload.as_ref().is_none_or(|set| set.replicas == 0);
    let standby = standby(observed, target).filter(|_| is_first);
    if let (Some(standby), Some(workload)) = (standby, &mut plan.workload) {
        workload.replicas = 0;
        plan.start_standby = Some(standby.name.clone());
    }
}

/// Returns the preflight's pod if it has built `target` and may serve as the standby.
pub(crate) fn standby<'a>(observed: &'a Observation, target: &Revision) -> Option<&'a GuardPod> {
    guard::passed(observed, target, Guard::Preflight).filter(|_| observed.spec.guards.standby)
}

/// Keeps the StatefulSet's present version running, or cancels its stop, unless a person has scaled it to zero.
pub(crate) fn keep_old_version(observed: &Observation, plan: &mut Plan) {
    if observed.stop_has_begun() {
        cancel_stop(observed, plan);
    } else if !observed.is_scaled_to_zero() {
        start_old_version(observed, plan);
    }
}

/// Runs the StatefulSet's present version, with the spec's replicas and the current Secrets.
pub(crate) fn start_old_version(observed: &Observation, plan: &mut Plan) {
    let Some(set) = observed.workload.as_ref().filter(|set| may_run_again(observed, &set.template, plan)) else {
        return;
    };
    let config = set.refreshed.as_ref().filter(|config| config.unrollable == set.template.config.unrollable);
    let old = Revision { config: config.unwrap_or(&set.template.config).clone(), ..set.template.clone() };
    advance(observed, &old, set.upgrade.filter(|&upgrade| upgrade == Upgrade::Recreating), plan);
}

/// Gives the old version its replicas back, unless the point of no return has been passed.
pub(crate) fn cancel_stop(observed: &Observation, plan: &mut Plan) {
    let Some(set) = observed.workload.as_ref().filter(|set| set.upgrade == Some(Upgrade::Draining)) else { return };
    if may_run_again(observed, &set.template, plan) {
        plan.record.floor_mut(&observed.spec).admit(&set.template.release);
        let replicas = staged_replicas(observed).max(replicas_past_lost_pods(observed));
        let upgrade = set.upgrade.filter(|_| replicas < observed.spec.replicas);
        let on_delete = set.on_delete || replicas > observed.spec.replicas;
        run(observed, WorkloadPlan { template: None, replicas, upgrade, on_delete }, plan);
    }
}

/// Whether `old` may start again: the database is neither newer, nor of an earlier minor, nor half restored.
fn may_run_again(observed: &Observation, old: &Revision, plan: &Plan) -> bool {
    let floor = plan.record.floor_for(&observed.spec);
    floor.objection(&old.release).is_none() && !floor.is_behind(&old.release) && !plan.record.half_restored
}

/// Every plan that may start a server goes through here, so that no server starts while a restore or an admin recovery
/// may write to the database.
fn run(observed: &Observation, workload: WorkloadPlan, plan: &mut Plan) {
    if observed.writer_in_the_way().is_some() {
        return;
    }
    if observed.stop_has_begun() && workload.replicas > 0 && workload.template.is_none() {
        let message = "The old version gets its replicas back.".to_owned();
        plan.events.push(Event { reason: Reason::DrainCancelled, message, warning: false });
    }
    plan.workload = Some(workload);
}

/// Stops every pod, and leaves the template as it is.
pub(crate) fn stop(observed: &Observation, upgrade: Option<Upgrade>, plan: &mut Plan) {
    // The stop may be cancelled before it reaches the pods of a roll, and the controller must not replace them then.
    let on_delete = observed.workload.as_ref().map(|set| set.on_delete && !observed.drained());
    plan.workload = on_delete.map(|on_delete| WorkloadPlan { template: None, replicas: 0, upgrade, on_delete });
    let orphans = observed.pods.iter().filter(|_| observed.workload.is_none());
    let unmanaged = orphans.chain(&observed.standby).filter(|pod| !pod.terminating);
    plan.delete_pods.extend(unmanaged.map(|pod| pod.name.clone()));
}

/// Whether a single replica needs a second pod to serve while the first is replaced.
fn needs_spare(observed: &Observation, target: &Revision) -> bool {
    let Some(set) = &observed.workload else { return false };
    let first_serves = first(observed).filter(|pod| pod.serves());
    let is_wanted = match first_serves {
        Some(pod) => pod.server != *target || (pod.awaits_balancer && set.on_delete && set.replicas > 1),
        None => set.on_delete && observed.pods.iter().any(Pod::serves),
    };
    let may_cluster = observed.spec.replicas == 1
        && observed.spec.guards.standby
        && observed.standby.iter().all(|pod| pod.terminating);
    may_cluster && is_wanted && !spare_has_no_room(observed)
}

fn spare_has_no_room(observed: &Observation) -> bool {
    let refused = observed.workload.as_ref().is_some_and(|set| set.replicas > 1 && set.over_quota);
    refused || (observed.pods.len() > 1 && observed.pods.iter().any(|pod| pod.crowded_out && pod.age >= GRACE))
}

/// Returns the replicas needed to get one pod past the lost ones, whose names cannot be used again.
fn replicas_past_lost_pods(observed: &Observation) -> u32 {
    let is_lost = |ordinal: &u32| observed.pods.iter().any(|pod| pod.lost && pod.ordinal() == Some(*ordinal));
    let lost = (0..).take_while(is_lost).count() as u32;
    if lost > 0 && observed.spec.guards.standby { lost + 1 } else { 0 }
}

/// The pod with the ordinal 0, which is the one that stays.
fn first(observed: &Observation) -> Option<&Pod> {
    observed.pods.first().filter(|pod| pod.ordinal() == Some(0))
}

/// Returns the replicas for now: one server migrates the schema and founds the cluster before the others start.
fn staged_replicas(observed: &Observation) -> u32 {
    let present = observed.workload.as_ref().map_or(0, |set| set.replicas);
    let first = u32::from(observed.standby.iter().all(|pod| pod.lost));
    if observed.anything_serves() { observed.spec.replicas } else { present.max(first).min(observed.spec.replicas) }
}

/// Returns the outdated pod to delete next, a broken one first. `None` until every replacement so far is ready.
fn next_to_replace(observed: &Observation) -> Option<&Pod> {
    let complete = observed.pods.len() == observed.workload.as_ref()?.replicas as usize;
    let in_flux =
        observed.pods.iter().any(|pod| pod.terminating || (pod.current && (!pod.ready || pod.awaits_balancer)));
    let outdated = observed.pods.iter().filter(|pod| !pod.current);
    let next = outdated.max_by_key(|pod| (!pod.ready, pod.diagnosis.is_some()))?;
    // While a pod is missing, delete no healthy pod. A broken pod may go, since it may be using up the quota.
    (!in_flux && (complete || !next.ready)).then_some(next)
}
