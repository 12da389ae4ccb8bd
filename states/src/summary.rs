//! The parts of a plan that follow from the state that a step ended in.

use std::time::Duration;

use crate::{Event, Observation, Plan, Reason, Report, State, StateGroup, need};

const RECHECK_WHEN_READY: Duration = Duration::from_secs(120);
const RECHECK_WHEN_DRAINING: Duration = Duration::from_secs(5);
/// The holder is probed at each look.
const RECHECK_HOLDER: Duration = Duration::from_secs(1);
const RECHECK: Duration = Duration::from_secs(30);

pub(crate) fn complete(mut plan: Plan, state: State, seen: &Observation) -> Plan {
    if cancels_drain(&plan, seen) {
        let message = "The old version gets its replicas back.".to_owned();
        plan.events.push(Event { reason: Reason::DrainCancelled, message, warning: false });
    }
    let reason = plan.report.reason;
    if seen.last_reason != Some(reason) {
        let warning = state == State::Failed
            || matches!(
                reason,
                Reason::VersionResolutionPending
                    | Reason::PodsNotReady
                    | Reason::SecretMissing
                    | Reason::ConfigMapMissing
                    | Reason::NoRoom
            );
        plan.events.push(Event { reason, message: plan.report.message.clone(), warning });
    }

    let target = need::resolution(seen).ok().map(|resolution| resolution.release);
    let next = seen.spec.request.resolve(seen.map.as_ref(), &seen.spec.digest).ok().map(|next| next.release);
    Plan {
        report: Report {
            upgrading: match state {
                State::Draining | State::Recreating => true,
                State::Paused => seen.upgrade().is_some(),
                _ => false,
            },
            serving_replicas: seen.serving().count() as u32,
            serving_version: seen.serving().min_by_key(|pod| pod.current).map(|pod| pod.server.release.name.clone()),
            next_version: next.filter(|next| Some(next) != target.as_ref()).map(|next| next.name),
            target_version: target.map(|target| target.name),
            ..plan.report
        },
        provide: state.group() == StateGroup::Active && seen.config.is_ok(),
        recheck: match (state, &seen.spec.guards.closed_window) {
            (State::Ready, _) => RECHECK_WHEN_READY,
            _ if reason == Reason::StartingHolder => RECHECK_HOLDER,
            _ if matches!(reason, Reason::Preflight | Reason::NodeLost) => RECHECK_WHEN_DRAINING,
            (State::Draining, _) => RECHECK_WHEN_DRAINING,
            (State::Pending, Some(window)) => RECHECK.min(window.wait),
            _ => RECHECK,
        },
        ..plan
    }
}

fn cancels_drain(plan: &Plan, seen: &Observation) -> bool {
    seen.stop_has_begun() && plan.workload.as_ref().is_some_and(|set| set.replicas > 0 && set.template.is_none())
}
