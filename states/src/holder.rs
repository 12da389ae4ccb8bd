//! The pod that keeps connections waiting through a drain. A drain never fails for lack of it.

use std::time::Duration;

use crate::guard::{self, GRACE, Stage};
use crate::need::Need;
use crate::{Guard, Observation, Outcome, Plan, Pod};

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
        _ => is_between_versions(seen, plan),
    };
    if is_needed {
        plan.report.holding = holding(seen);
    } else {
        plan.delete_pods.extend(seen.holder().map(|pod| pod.name.clone()));
    }
}

/// No server can be relied on yet, and none has crashed, so there is something to wait for.
fn is_between_versions(seen: &Observation, plan: &Plan) -> bool {
    let set = seen.workload.as_ref();
    let may_yet_stop = seen.stop_has_begun() || set.is_some_and(|set| !set.observed);
    // A pod beyond the replicas is about to go, like the second pod of a roll after a cancelled stop.
    let replicas = set.map(|set| set.replicas).into_iter().chain(plan.workload.as_ref().map(|new| new.replicas)).min();
    let stays = |pod: &&Pod| replicas.is_none_or(|replicas| pod.ordinal() < Some(replicas));
    let is_served = seen.pods.iter().filter(stays).chain(&seen.standby).any(Pod::serves);
    let has_crashed = seen.servers().any(|pod| !pod.terminating && !pod.ready && pod.crashes > 0);
    may_yet_stop || !(is_served || has_crashed)
}

fn holding(seen: &Observation) -> Holding {
    let cause = match seen.holder() {
        Some(pod) if pod.has_passed() => return Holding::Yes,
        Some(pod) if pod.outcome == Outcome::Running && pod.age >= PATIENCE => {
            Some(format!("Pod {} is not ready after a minute.", pod.name))
        }
        Some(pod) => pod.fault(GRACE, Duration::MAX),
        None => guard::refusal(seen, Guard::Holder),
    };
    cause.map_or(Holding::No, |cause| Holding::Failed(format!("Requests fail while nothing serves. {cause}")))
}
