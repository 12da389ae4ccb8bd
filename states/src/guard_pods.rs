//! Which of the guards' pods a plan makes and removes. The holder and the scheduled backup have rules of their own.

use crate::{Guard, GuardPlan, GuardPod, Observation, Plan, Revision, guard};

/// Keeps the pods that speak for `target`, and makes the one that is `due`. The workload is planned by now.
pub(crate) fn keep_current(observed: &Observation, target: &Revision, due: Option<&GuardPlan>, plan: &mut Plan) {
    let stays_stopped = observed.drained() && plan.workload.as_ref().is_none_or(|set| set.replicas == 0);
    let is_restoring = due.is_some_and(|due| due.guard == Guard::Restore);
    keep_only(observed, plan, |pod| match (pod.guard, due) {
        (guard, Some(due)) if guard == due.guard => pod.is_current(observed, &due.server),
        // These only count while no server has run since.
        (Guard::Backup | Guard::Restore | Guard::AdminRecovery, _) if !stays_stopped => false,
        // What the database said is no longer true after a restore.
        (Guard::DatabaseCheck, _) if is_restoring => false,
        _ => pod.is_current(observed, target),
    });
    due.into_iter().for_each(|due| create(observed, due, plan));
}

/// Removes every pod but the one that is `due`, and makes that.
pub(crate) fn run_only(observed: &Observation, due: Option<&GuardPlan>, plan: &mut Plan) {
    keep_only(observed, plan, |pod| {
        due.is_some_and(|due| pod.guard == due.guard && pod.is_current(observed, &due.server))
    });
    due.into_iter().for_each(|due| create(observed, due, plan));
}

/// Pods are deleted before the StatefulSet is written, so a check stays until that write: without its pod it would be
/// due again. The workload is planned by now.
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
    // An earlier holder may take minutes to see its connections out.
    let is_in_the_way = |pod: &GuardPod| {
        pod.guard == due.guard && !(pod.guard == Guard::Holder && pod.terminating) && !pod.is_written_off()
    };
    if !observed.guards.iter().any(is_in_the_way) && guard::refusal(observed, due.guard).is_none() {
        plan.create_guard = Some(due.clone());
    }
}
