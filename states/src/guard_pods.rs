//! Which of the guards' pods a plan makes and removes. The holder and the scheduled backup have rules of their own.

use crate::{Guard, GuardPlan, GuardPod, Observation, Plan, Revision, guard};

/// Keeps the pods that count for `target`, and creates the pod that is `due`. Call it after planning the workload.
pub(crate) fn keep_current(observed: &Observation, target: &Revision, due: Option<&GuardPlan>, plan: &mut Plan) {
    let stays_stopped = observed.drained() && plan.workload.as_ref().is_none_or(|set| set.replicas == 0);
    let is_restoring = due.is_some_and(|due| due.guard == Guard::Restore);
    keep_only(observed, plan, |pod| match (pod.guard, due) {
        (guard, Some(due)) if guard == due.guard => pod.is_current(observed, &due.server),
        // The results of these guards are outdated once a server runs again.
        (Guard::Backup | Guard::Restore | Guard::AdminRecovery, _) if !stays_stopped => false,
        // What the database said is no longer true after a restore.
        (Guard::DatabaseCheck, _) if is_restoring => false,
        _ => pod.is_current(observed, target),
    });
    due.into_iter().for_each(|due| create(observed, due, plan));
}

/// Deletes every guard pod but the one that is `due`, and creates that pod if it is missing.
pub(crate) fn run_only(observed: &Observation, due: Option<&GuardPlan>, plan: &mut Plan) {
    keep_only(observed, plan, |pod| {
        due.is_some_and(|due| pod.guard == due.guard && pod.is_current(observed, &due.server))
    });
    due.into_iter().for_each(|due| create(observed, due, plan));
}

/// Deletes the guard pods after a start. A check's pod stays until the StatefulSet is written, or the check would run
/// again if that write failed. Call it after planning the workload.
pub(crate) fn remove_after_start(observed: &Observation, plan: &mut Plan) {
    let is_written = plan.workload.as_ref().is_none_or(|new| {
        new.template.is_none() && observed.workload.as_ref().is_some_and(|old| old.replicas >= new.replicas)
    });
    let standby = plan.start_standby.clone();
    keep_only(observed, plan, |pod| {
        let is_check =
            matches!(pod.guard, Guard::DatabaseCheck | Guard::CompatibilityCheck) || pod.findings.skipped.is_some();
        (is_check && !is_written) || Some(&pod.name) == standby.as_ref()
    });
}

pub(crate) fn keep_only(observed: &Observation, plan: &mut Plan, keep: impl Fn(&GuardPod) -> bool) {
    let is_surplus = |pod: &&GuardPod| pod.is_written_off() || (!pod.guard.has_own_rules() && !keep(pod));
    let surplus = observed.guards.iter().filter(|pod| !pod.terminating).filter(is_surplus);
    plan.delete_pods.extend(surplus.map(|pod| pod.name.clone()));
}

pub(crate) fn create(observed: &Observation, due: &GuardPlan, plan: &mut Plan) {
    // A terminating holder does not delay a new one, since its connections may take minutes to end.
    let is_in_the_way = |pod: &GuardPod| {
        pod.guard == due.guard && !(pod.guard == Guard::Holder && pod.terminating) && !pod.is_written_off()
    };
    if !observed.guards.iter().any(is_in_the_way) && guard::refusal(observed, due.guard).is_none() {
        plan.create_guard = Some(due.clone());
    }
}
