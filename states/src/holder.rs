//! The pod that keeps connections waiting through a drain. A drain never fails for lack of it.

use std::time::Duration;

use crate::guard::{self, GRACE, Stage};
use crate::need::Need;
use crate::{Guard, GuardPod, Observation, Outcome, Plan};

/// How long it may take to pull its image and prove that connections pass through it.
const PATIENCE: Duration = Duration::from_mins(1);

#[derive(Clone, Debug, Default, PartialEq, Eq)]
pub enum Holding {
    #[default]
    No,
    Yes,
    /// Requests should be held, and are not.
    Failed(String),
}

/// The stop waits for it.
pub(crate) fn is_awaited(seen: &Observation) -> bool {
    seen.spec.guards.desired.contains(&Guard::Holder) && holding(seen) == Holding::No
}

/// Removes it once it is not needed, and reports on it.
pub(crate) fn follow(seen: &Observation, need: &Need, plan: &mut Plan) {
    let is_needed = match need {
        Need::Pause(_) | Need::Drain(_, Stage::Stop) => true,
        Need::Drain(_, Stage::Run(run)) if run.guard == Guard::Holder => true,
        Need::ScaleToZero | Need::StayAtZero | Need::Overdue(_) => false,
        _ => is_between_versions(seen),
    };
    if is_needed {
        plan.report.holding = holding(seen);
    } else {
        plan.delete_pods.extend(pod(seen).map(|pod| pod.name.clone()));
    }
}

/// No server can be relied on yet, and none has crashed, so there is something to wait for.
fn is_between_versions(seen: &Observation) -> bool {
    let may_yet_stop = seen.stop_has_begun() || seen.workload.as_ref().is_some_and(|set| !set.observed);
    let has_crashed = seen.servers().any(|pod| !pod.terminating && !pod.ready && pod.crashes > 0);
    may_yet_stop || !(seen.anything_serves() || has_crashed)
}

fn pod(seen: &Observation) -> Option<&GuardPod> {
    seen.guards.iter().find(|pod| pod.guard == Guard::Holder && !pod.terminating && !pod.lost)
}

fn holding(seen: &Observation) -> Holding {
    let cause = match pod(seen) {
        Some(pod) if pod.has_passed() => return Holding::Yes,
        Some(pod) if pod.outcome == Outcome::Running && pod.age >= PATIENCE => {
            Some(format!("Pod {} is not ready after a minute.", pod.name))
        }
        Some(pod) => pod.fault(GRACE, Duration::MAX),
        None => guard::refusal(seen, Guard::Holder).map(|why| format!("The holder cannot be created: {why}")),
    };
    cause.map_or(Holding::No, |cause| Holding::Failed(format!("Requests fail while nothing serves. {cause}")))
}
