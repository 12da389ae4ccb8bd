//! Backups while the servers run. A failed backup is tried again, and never blocks the instance.

use std::time::Duration;

use serde::{Deserialize, Serialize};

use crate::guard::{self, GRACE};
use crate::{Event, Guard, GuardPlan, GuardPod, Observation, Plan, Reason, State, guard_pods};

const GUARD: Guard = Guard::ScheduledBackup;
/// A pod that has failed stays this long for its log.
const RETRY: Duration = Duration::from_mins(5);
const TIMEOUT: Duration = Duration::from_hours(6);

#[derive(Clone, Debug, Default, PartialEq, Eq, Hash, Serialize, Deserialize)]
pub struct Scheduled {
    /// The last run that gave a verified backup.
    #[serde(default, skip_serializing_if = "Option::is_none")]
    pub done: Option<String>,
    /// Why the last try since then has failed, or what that run has left undone.
    #[serde(default, skip_serializing_if = "Option::is_none")]
    pub failure: Option<String>,
}

/// Plans the scheduled backup's pod. Call it after planning the other guards' pods.
pub(crate) fn run(observed: &Observation, state: State, plan: &mut Plan) {
    if state == State::Paused {
        return;
    }
    let due = observed.spec.backup_run.as_ref();
    // Not during an upgrade: a dump's locks would stall a migration, and only one pod can have the volume.
    let may_run =
        observed.anything_serves() && !matches!(state, State::RollingUpdate | State::Draining | State::Recreating);
    let mut scheduled = plan.record.scheduled.clone().unwrap_or_default();
    for pod in observed.guards.iter().filter(|pod| pod.guard == GUARD && !pod.terminating && !pod.lost) {
        let is_over = note_outcome(pod, due, &mut scheduled);
        plan.delete_pods.extend((is_over || !may_run || due.is_none()).then(|| pod.name.clone()));
    }
    if let (Some(run), Some(set)) = (due, &observed.workload)
        && scheduled.done.as_ref() != due
        && may_run
        && plan.create_guard.is_none()
    {
        scheduled.failure = guard::refusal(observed, GUARD).or(scheduled.failure);
        guard_pods::create(
            observed,
            &GuardPlan { input: Some(run.clone()), ..GuardPlan::of(GUARD, &set.template) },
            plan,
        );
    }
    let had_failed = observed.record.scheduled.as_ref().is_some_and(|before| before.failure.is_some());
    if let Some(cause) = scheduled.failure.as_ref().filter(|_| due.is_some() && !had_failed) {
        plan.events.push(Event { reason: Reason::BackupFailed, message: cause.clone(), warning: true });
    }
    plan.record.scheduled = due.map(|_| scheduled);
}

/// Records the pod's outcome in `scheduled`. Returns whether the pod can be deleted.
fn note_outcome(pod: &GuardPod, due: Option<&String>, scheduled: &mut Scheduled) -> bool {
    let run = &pod.made_for.1;
    if pod.has_passed() {
        if pod.findings.needs_image.is_none() {
            *scheduled = Scheduled { done: Some(run.clone()), failure: pod.findings.remark.clone() };
        }
        return true;
    }
    let overran = || (pod.age >= TIMEOUT).then(|| format!("Pod {} did not end within six hours", pod.name));
    let Some(cause) = pod.fault(GRACE, Duration::MAX).or_else(overran) else { return false };
    scheduled.failure = Some(format!("{}. It is tried again every five minutes", cause.trim_end_matches('.')));
    Some(run) != due || pod.age >= RETRY
}
