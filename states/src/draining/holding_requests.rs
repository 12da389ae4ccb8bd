//! The holder: the pod that keeps requests waiting through a full stop. If it fails, the stop goes on without it.

use std::time::Duration;

use super::checking_database::DatabaseChecked;
use crate::context::Context;
use crate::goal::Change;
use crate::guard::{self, GRACE, Task, Verdict, Waiting};
use crate::{Guard, Observation, Outcome, Plan, Pod, Reason, ServiceTarget};

/// How long the holder may take to pull its image, pass its probe, and be found by a load balancer.
const PATIENCE: Duration = Duration::from_mins(6);

#[derive(Clone, Debug, Default, PartialEq, Eq)]
pub enum Holding {
    #[default]
    No,
    Yes,
    /// Requests should wait, and do not.
    Failed(String),
}

#[derive(Clone, Copy)]
pub(crate) struct MayStop(());

pub(super) fn run(context: &Context, change: &Change, _: DatabaseChecked) -> Verdict<MayStop> {
    let observed = context.observed;
    let has_callers = observed.anything_serves() && !observed.stop_has_begun();
    if has_callers && observed.asks_for(Guard::Holder) && holding(observed) == Holding::No {
        let doing =
            "Starting the pod that will keep requests waiting, and giving balancers time to find it.".to_owned();
        let mut task = Task::new(Guard::Holder, change, Reason::StartingHolder, doing);
        // The holder is made from the old template, since it joins the old servers' Service.
        task.pod.server = observed.workload.as_ref().map_or(&change.target, |set| &set.template).clone();
        return Err(task.waiting(observed));
    }
    Ok(MayStop(()))
}

/// Warns if the last backup and the rehearsal together took longer than requests may wait.
pub(super) fn warn_of_long_wait(context: &mut Context, waiting: &mut Waiting) {
    let (observed, plan) = (context.observed, &context.plan);
    let backup = plan.record.backup_wait_seconds.filter(|_| observed.asks_for(Guard::Backup)).unwrap_or_default();
    let (migration, limit) =
        (plan.report.rehearsal.unwrap_or_default().as_secs(), observed.spec.guards.hold_timeout.as_secs());
    if observed.asks_for(Guard::Holder) && backup + migration > limit {
        let warning = format!(
            "Requests may fail: they wait for {limit}s, and the backup and the migration are expected to take {}s. \
             Raise spec.upgrade.holdTimeout.",
            backup + migration
        );
        waiting.message += &format!(" {warning}");
        if observed.last_reason != Some(waiting.reason) {
            context.tell(Reason::LongWaitExpected, warning);
        }
    }
}

pub(crate) fn keep(observed: &Observation, plan: &mut Plan) {
    plan.report.holding = holding(observed);
}

pub(crate) fn remove(observed: &Observation, plan: &mut Plan) {
    plan.delete_pods.extend(observed.holder().map(|pod| pod.name.clone()));
}

/// Keeps the holder until a server has taken over or has crashed. Call it after planning the workload.
pub(crate) fn keep_while_needed(observed: &Observation, plan: &mut Plan) {
    let set = observed.workload.as_ref();
    let may_yet_stop = observed.stop_has_begun() || set.is_some_and(|set| !set.observed);
    // A pod beyond the replicas is about to go, like the second pod of a roll after a cancelled stop.
    let replicas = set.map(|set| set.replicas).into_iter().chain(plan.workload.as_ref().map(|new| new.replicas)).min();
    let stays = |pod: &&Pod| replicas.is_none_or(|replicas| pod.ordinal() < Some(replicas));
    let is_served = observed.pods.iter().filter(stays).chain(&observed.standby).any(Pod::has_taken_over);
    let is_served = match observed.to_take_over() {
        Some(old) => old.service == ServiceTarget::OldPods,
        None => is_served,
    };
    let has_crashed = observed.servers().any(|pod| !pod.terminating && !pod.ready && pod.crashes > 0);
    if may_yet_stop || !(is_served || has_crashed) { keep(observed, plan) } else { remove(observed, plan) }
}

fn holding(observed: &Observation) -> Holding {
    let cause = match observed.holder() {
        Some(pod) if pod.has_passed() => return Holding::Yes,
        Some(pod) if pod.outcome == Outcome::Running && pod.age >= PATIENCE => {
            Some(format!("Pod {} is not ready after six minutes.", pod.name))
        }
        Some(pod) => pod.fault(GRACE, Duration::MAX),
        None => guard::refusal(observed, Guard::Holder),
    };
    cause.map_or(Holding::No, |cause| {
        Holding::Failed(format!("Requests could not be kept waiting through the full stop. {cause}"))
    })
}
