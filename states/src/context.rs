//! What every state handler works with: the observation and the plan. A handler ends with `go` or `stay`.

use std::time::Duration;

use statig::Outcome::{self, Handled, Transition as To};

use crate::checks::Checked;
use crate::draining::{holding_requests, rehearsing};
use crate::goal::Change;
use crate::guard::{Pods, Waiting};
use crate::machine::{Cause, Node};
use crate::{Event, Observation, Obstacle, Place, Plan, Reason, Report, State, StateGroup, Transition};
use crate::{compatibility, guard_pods, rollout, scheduled_backups, takeover};

const RECHECK_WHEN_READY: Duration = Duration::from_secs(120);
const RECHECK_WHEN_DRAINING: Duration = Duration::from_secs(5);
/// For waits that no watch event ends: the probe of the holder, and the time that a load balancer gets.
const RECHECK_SOON: Duration = Duration::from_secs(1);
const RECHECK: Duration = Duration::from_secs(30);

/// How a handler ends.
pub(crate) type Next = Outcome<Node>;

pub(crate) struct Context<'a> {
    pub observed: &'a Observation,
    pub plan: Plan,
    /// The state that users would see now.
    pub state: State,
    /// The state, step or superstate whose handler is running.
    pub place: Place,
}

impl<'a> Context<'a> {
    pub(crate) fn new(stored: State, observed: &'a Observation) -> Self {
        let spec = &observed.spec;
        let target = observed.resolution().ok().map(|resolution| resolution.release);
        let next = spec.resolve_again(observed.map.as_ref(), &observed.record).ok().map(|next| next.release);
        let oldest_serving = observed.answering().min_by_key(|pod| pod.current);
        let old = observed.to_take_over().filter(|old| old.serving > 0 && oldest_serving.is_none());
        let report = Report {
            serving_replicas: old.map_or(observed.serving().count() as u32, |old| old.serving),
            serving_version: oldest_serving
                .map(|pod| pod.server.release.name.clone())
                .or(old.map(|old| old.version.to_string())),
            next_version: next.filter(|next| Some(next) != target.as_ref()).map(|next| next.name),
            target_version: target.map(|target| target.name),
            rehearsal: rehearsing::duration(observed),
            ..Report::default()
        };
        let plan = Plan { record: observed.record.clone(), report, ..Plan::default() };
        Self { observed, plan, state: stored, place: Place::State(stored) }
    }

    pub(crate) fn go(&mut self, to: Node, because: &'static str) -> Next {
        self.plan.path.push(Transition { from: self.place, to: to.place(), because });
        self.state = to.place().state().unwrap_or(self.state);
        To(to)
    }

    pub(crate) fn fail(&mut self, cause: Cause, because: &'static str) -> Next {
        self.go(Node::Failed(Some(cause)), because)
    }

    /// Ends the step in the present state, with what the status is to say.
    pub(crate) fn stay(&mut self, reason: Reason, mut message: String) -> Next {
        let (observed, state) = (self.observed, self.state);
        if let Some(pod) = observed.writer_in_the_way().filter(|pod| pod.terminating) {
            message += &format!(" No server starts until pod {} has ended.", pod.name);
        }
        if observed.last_reason != Some(reason) {
            let warning = state == State::Failed || reason.is_warning();
            self.plan.events.push(Event { reason, message: message.clone(), warning });
        }
        (self.plan.report.reason, self.plan.report.message) = (reason, message);
        let new_note =
            self.plan.record.last_restore.clone().filter(|it| Some(it) != observed.record.last_restore.as_ref());
        new_note.into_iter().for_each(|note| self.tell(note.reason(), note.message));
        if let Some(failed) =
            self.plan.record.failed_patch.clone().filter(|it| Some(it) != observed.record.failed_patch.as_ref())
        {
            self.tell(Reason::PatchFailed, failed.to_string());
        }
        scheduled_backups::run(observed, state, &mut self.plan);
        self.plan.report.upgrading = match state {
            State::Draining | State::Recreating => true,
            State::Paused => observed.upgrade().is_some(),
            _ => false,
        };
        // A halted instance still gets deleted children back, such as its Service, so that its pods stay reachable.
        let is_halted = state.group() == StateGroup::Halted;
        self.plan.only_add |= is_halted;
        self.plan.provide =
            observed.config.is_ok() && state != State::Paused && (!is_halted || observed.workload.is_some());
        self.plan.keep_reachable = observed.config.is_err() && state != State::Paused && observed.workload.is_some();
        let until_window = observed.spec.guards.closed_window.as_ref().map_or(Duration::MAX, |window| window.wait);
        self.plan.recheck = match (state, reason) {
            _ if observed.servers().any(|pod| pod.awaits_balancer) => RECHECK_SOON,
            (State::Ready, _) => RECHECK_WHEN_READY.min(until_window),
            (_, Reason::StartingHolder) => RECHECK_SOON,
            (State::Draining, _) | (_, Reason::Preflight | Reason::DatabaseNotAnswering | Reason::NodeLost) => {
                RECHECK_WHEN_DRAINING
            }
            _ => RECHECK.min(until_window),
        };
        takeover::steer(self);
        Handled
    }

    /// Ends the step as blocked. The StatefulSet is left alone, except that a stop is cancelled.
    pub(crate) fn stay_blocked(&mut self, obstacle: &Obstacle) -> Next {
        rollout::cancel_stop(self.observed, &mut self.plan);
        guard_pods::keep_only(self.observed, &mut self.plan, |_| false);
        holding_requests::keep_while_needed(self.observed, &mut self.plan);
        self.stay(obstacle.reason, obstacle.message.clone())
    }

    pub(crate) fn tell(&mut self, reason: Reason, message: String) {
        self.plan.events.push(Event { reason, message, warning: reason.is_warning() });
    }

    /// Moves the StatefulSet towards a target that needs no full stop. `reason` is what the status will say.
    pub(crate) fn advance(&mut self, change: &Change, checked: Checked, reason: Reason) {
        let observed = self.observed;
        rollout::start(observed, &change.target, checked, None, &mut self.plan);
        guard_pods::remove_after_start(observed, &mut self.plan);
        holding_requests::keep_while_needed(observed, &mut self.plan);
        let is_news = observed.last_reason != Some(reason);
        if let Some(message) = compatibility::unanswered(observed, &change.target).filter(|_| is_news) {
            self.tell(Reason::CheckSkipped, message);
        }
    }

    pub(crate) fn scale_to_zero(&mut self) {
        rollout::stop(self.observed, None, &mut self.plan);
        guard_pods::keep_only(self.observed, &mut self.plan, |_| false);
        holding_requests::remove(self.observed, &mut self.plan);
    }

    /// Creates the guard pod that `waiting` needs, and deletes outdated ones. Call it after planning the workload.
    pub(crate) fn run_guards(&mut self, change: &Change, waiting: &Waiting) {
        let observed = self.observed;
        // The Service and the routes stay those of the old version for as long as it may come back.
        self.plan.only_add = observed.workload.is_some();
        match &waiting.pods {
            Pods::Keep => guard_pods::keep_current(observed, &change.target, None, &mut self.plan),
            Pods::KeepAllBut(guard) => {
                guard_pods::keep_only(observed, &mut self.plan, |pod| pod.guard != *guard);
                guard_pods::keep_current(observed, &change.target, None, &mut self.plan);
            }
            Pods::Run(pod) => guard_pods::keep_current(observed, &change.target, Some(pod), &mut self.plan),
            Pods::Remove => {
                // Keep the failure until the failed attempt's last pod is gone, or that pod would fail the new attempt.
                self.plan.record.failure = observed.record.failure.clone();
                guard_pods::keep_only(observed, &mut self.plan, |_| false);
            }
        }
    }
}
