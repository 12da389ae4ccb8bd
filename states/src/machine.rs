//! The statig machine. A state either serves the [`Need`] or hands over.

use statig::Outcome::{self, Handled, Super, Transition as To};
use statig::blocking::{self, IntoStateMachine, IntoStateMachineExt};

use crate::guard::{self, Stage};
use crate::need::{self, Need};
use crate::{
    Event, Floor, Guard, Observation, Obstacle, Plan, Reason, Revision, Source, State, StateGroup, Transition, Upgrade,
};
use crate::{check, holder, progress, restore, rollout, summary};

/// Decides the next state, and what to store and do. It follows transitions until a state serves
/// the need, so one step may take several.
pub fn step(state: State, seen: &Observation) -> (State, Plan) {
    let floor = floor(seen);
    let mut stepper = Stepper { seen, plan: Plan { record: seen.record.clone(), ..Plan::default() } };
    stepper.plan.record.floor = floor.clone();
    let need = need::assess(seen, &mut stepper.plan.record);

    let mut machine = Machine.uninitialized_state_machine();
    *machine.state_mut() = state;
    let mut machine = machine.init_with_context(&mut stepper);
    let mut visited = Vec::new();
    while !visited.contains(machine.state()) {
        visited.push(*machine.state());
        machine.handle_with_context(&need, &mut stepper);
    }
    debug_assert_eq!(visited.last(), Some(machine.state()), "no state serves {need:?}");

    provide_guards(seen, &need, &mut stepper.plan);
    holder::follow(seen, &need, &mut stepper.plan);
    wait_for_other_writer(seen, &mut stepper.plan);
    tell_of_checks(seen, &need, &mut stepper.plan);
    // Nothing is stopped for a lockout that is over.
    stepper.plan.check_access |=
        matches!(need, Need::Drain(..)) && seen.has_access == Some(false) && seen.anything_serves();
    stepper.plan.only_add = matches!(need, Need::Drain(..) | Need::Check(..)) && seen.anything_serves();
    // `existingVersion` is stored with the first start and no earlier, so that a typo can be corrected.
    if stepper.plan.record.floor == floor {
        stepper.plan.record.floor = seen.record.floor.clone();
    }
    let next = *machine.state();
    (next, summary::complete(stepper.plan, next, seen))
}

fn provide_guards(seen: &Observation, need: &Need, plan: &mut Plan) {
    match need {
        Need::Pause(_) => {}
        Need::Drain(target, stage) | Need::Check(target, stage) => guard::provide(seen, target, stage, plan),
        Need::Nothing(_, Some(run)) => {
            guard::keep_only(seen, plan, |pod| guard::pod(seen, &run.server, run.guard) == Some(pod));
            guard::create(seen, run, plan);
        }
        _ => {
            // Pods are deleted before the StatefulSet is written, and a check without its pod would be due again.
            let moves = plan.workload.as_ref().is_some_and(|new| {
                new.template.is_some() || seen.workload.as_ref().is_none_or(|old| old.replicas < new.replicas)
            });
            let (standby, waits_for_node) = (plan.start_standby.clone(), plan.report.reason == Reason::NodeLost);
            guard::keep_only(seen, plan, |pod| {
                let is_verdict = pod.findings.recreate.is_some() && waits_for_node;
                (pod.guard.is_check() && moves) || is_verdict || Some(&pod.name) == standby.as_ref()
            });
        }
    }
}

/// No server starts beside a restore, even one that the spec no longer asks for.
fn wait_for_other_writer(seen: &Observation, plan: &mut Plan) {
    let starts = plan.start_standby.is_some() || plan.workload.as_ref().is_some_and(|set| set.replicas > 0);
    if let Some(pod) = seen.other_writer().filter(|_| starts && seen.servers().next().is_none()) {
        (plan.workload, plan.start_standby) = (None, None);
        plan.report.message += &format!(" No server starts until pod {} has ended.", pod.name);
    }
}

/// Once, as the change goes past its checks.
fn tell_of_checks(seen: &Observation, need: &Need, plan: &mut Plan) {
    let (Need::Drain(target, _) | Need::Roll(target) | Need::Settle(target)) = need else { return };
    if seen.last_reason != Some(plan.report.reason) {
        let skipped = check::unanswered(seen, target).into_iter();
        plan.events.extend(skipped.map(|message| Event { reason: Reason::CheckSkipped, message, warning: true }));
    }
    let is_news = plan.path.iter().any(|transition| transition.to == State::Draining);
    if let Some(why) = check::recreate(seen, target).filter(|_| is_news) {
        let message = format!("Keycloak says that this change needs every pod stopped: {why}");
        plan.events.push(Event { reason: Reason::CannotRoll, message, warning: false });
    }
}

pub(crate) fn floor(seen: &Observation) -> Floor {
    match &seen.record.floor {
        stored if stored.lowest().is_some() => stored.clone(),
        stored => Floor { converged: seen.spec.existing_version, ..stored.clone() },
    }
}

struct Stepper<'a> {
    seen: &'a Observation,
    plan: Plan,
}

impl Stepper<'_> {
    fn pending(&mut self, need: &Need) -> Outcome<State> {
        let go = |stepper: &mut Self, to, because| stepper.go(Source::State(State::Pending), to, because);
        match need {
            Need::Hold(obstacle) if holding_state(obstacle) == State::Pending => self.hold(obstacle),
            Need::Check(_, Stage::Failed(_)) => Super,
            Need::Roll(_) | Need::Check(..) if self.seen.anything_serves() => {
                go(self, State::RollingUpdate, "can roll")
            }
            Need::Check(_, stage) => self.run(stage),
            Need::Roll(target) | Need::Settle(target) => {
                rollout::advance(self.seen, target, None, &mut self.plan);
                self.report(self.unsettled_reason(), progress::of_pods(self.seen))
            }
            Need::ScaleToZero => {
                rollout::stop(self.seen, None, &mut self.plan);
                self.report(Reason::Scaling, self.with_holdup("Scaling to zero."))
            }
            Need::Drain(target, Stage::Window(window)) => {
                rollout::maintain(self.seen, &mut self.plan);
                let (name, until) = (&target.release.name, &window.until);
                self.report(Reason::WaitingForWindow, format!("The stop for Keycloak {name} waits until {until}."))
            }
            Need::FinishUpgrade(_) => go(self, State::Recreating, "upgrade resumed"),
            Need::Nothing(..) | Need::StayAtZero => go(self, State::Ready, "converged"),
            _ => Super,
        }
    }

    fn ready(&mut self, need: &Need) -> Outcome<State> {
        match need {
            Need::Nothing(target, _) => {
                let name = &target.release.name;
                rollout::advance(self.seen, target, None, &mut self.plan);
                if self.seen.upgrade() == Some(Upgrade::Recreating) && !self.seen.was_ready {
                    let message = format!("Keycloak {name} serves on every replica.");
                    self.plan.events.push(Event { reason: Reason::UpgradeCompleted, message, warning: false });
                }
                self.plan.check_access = true;
                self.plan.report.ready = true;
                self.plan.report.converged_version = Some(name.clone());
                self.report(Reason::Converged, format!("Keycloak {name}: {}", progress::of_pods(self.seen)))
            }
            Need::StayAtZero => {
                rollout::stop(self.seen, None, &mut self.plan);
                self.plan.report.ready = true;
                self.report(Reason::ScaledToZero, "No pod runs. The version is checked at the scale-up.".to_owned())
            }
            Need::Roll(_) => self.go(Source::State(State::Ready), State::RollingUpdate, "can roll"),
            _ => Super,
        }
    }

    fn rolling_update(&mut self, need: &Need) -> Outcome<State> {
        match need {
            Need::Roll(target) | Need::Settle(target) => {
                rollout::advance(self.seen, target, None, &mut self.plan);
                let (name, pods) = (&target.release.name, progress::of_pods(self.seen));
                self.report(Reason::RollingUpdate, format!("Replacing pods one by one with Keycloak {name}. {pods}"))
            }
            Need::Check(_, stage @ (Stage::Run(_) | Stage::Retry)) => self.run(stage),
            Need::Nothing(..) => self.go(Source::State(State::RollingUpdate), State::Ready, "converged"),
            _ => Super,
        }
    }

    fn draining(&mut self, need: &Need) -> Outcome<State> {
        match need {
            Need::Drain(_, stage @ (Stage::Run(_) | Stage::Retry)) => self.run(stage),
            Need::Drain(target, Stage::Stop) => {
                rollout::drain(self.seen, &mut self.plan);
                let what = format!("Stopping every pod before Keycloak {} starts.", target.release.name);
                self.report(Reason::Stopping, self.with_holdup(&what))
            }
            Need::Drain(_, Stage::Start) => {
                self.go(Source::State(State::Draining), State::Recreating, "no old pod left")
            }
            _ => Super,
        }
    }

    fn recreating(&mut self, need: &Need) -> Outcome<State> {
        match need {
            Need::Drain(target, Stage::Start) => {
                self.plan.report.backup = guard::passed(self.seen, target, Guard::Backup).map(|pod| pod.name.clone());
                restore::keep_way_back(self.seen, target, &mut self.plan.record);
                if self.plan.record.floor.objection(&target.release).is_some() {
                    self.plan.record.floor.drop_to(&target.release);
                }
                self.start_after_drain(target)
            }
            Need::FinishUpgrade(target) => self.start_after_drain(target),
            Need::Nothing(..) => self.go(Source::State(State::Recreating), State::Ready, "converged"),
            _ => Super,
        }
    }

    fn failed(&mut self, need: &Need) -> Outcome<State> {
        match need {
            Need::Drain(_, Stage::Failed(failure)) | Need::Check(_, Stage::Failed(failure)) => {
                let (reason, message) = failure.explain();
                if failure.downgrade || self.seen.stop_has_begun() {
                    self.hold(&Obstacle { reason, message })
                } else {
                    self.prepare((reason, message))
                }
            }
            Need::RolledBack(old) => {
                rollout::advance(self.seen, old, None, &mut self.plan);
                self.plan.check_access = true;
                let backup = self.plan.record.rollback.as_ref().map_or("", |rollback| &rollback.backup);
                let message = format!(
                    "The new version never served, so the backup {backup} was restored and Keycloak {} runs again. \
                     Correct the spec, or change the annotation k8s.bnerd.com/reconcile-force to try again.",
                    old.release.name
                );
                self.report(Reason::RolledBack, message)
            }
            Need::Overdue(target) => {
                rollout::start_after_drain(self.seen, target, &mut self.plan);
                let what = format!("Keycloak {} is not ready within spec.upgrade.startTimeout.", target.release.name);
                let remedy = "It is left running, in case it still migrates: read its log.";
                self.report(Reason::StartTimeout, self.with_holdup(&format!("{what} {remedy}")))
            }
            _ => self.holding(State::Failed, need),
        }
    }

    fn holding(&mut self, state: State, need: &Need) -> Outcome<State> {
        match need {
            Need::Hold(obstacle) if holding_state(obstacle) == state => self.hold(obstacle),
            _ => Super,
        }
    }

    fn paused(&mut self, need: &Need) -> Outcome<State> {
        let Need::Pause(message) = need else { return Super };
        let outage = match self.seen.upgrade() {
            _ if self.seen.anything_serves() || self.seen.spec.replicas == 0 => "",
            Some(_) => " (nothing serves: the pause has frozen an upgrade)",
            None => " (nothing serves)",
        };
        self.plan.report.ready = self.seen.was_ready;
        self.report(Reason::Paused, format!("{message}{outage}"))
    }

    fn group(&mut self, group: StateGroup, need: &Need) -> Outcome<State> {
        let (to, because) = match (group, need) {
            (StateGroup::Halted, _) => (State::Pending, "cause gone"),
            (StateGroup::Active, Need::Pause(_)) => (State::Paused, "paused"),
            (
                StateGroup::Active,
                Need::Drain(_, Stage::Failed(_)) | Need::Check(_, Stage::Failed(_)) | Need::Overdue(_),
            ) => (State::Failed, "guard failed or start overdue"),
            (StateGroup::Active, Need::RolledBack(_)) => (State::Failed, "rolled back"),
            (StateGroup::Active, Need::Drain(_, Stage::Window(_))) => (State::Pending, "window closed"),
            (StateGroup::Active, Need::Drain(..)) => (State::Draining, "cannot roll"),
            (StateGroup::Active, Need::Hold(obstacle)) => match holding_state(obstacle) {
                State::Failed => (State::Failed, "downgrade, conflict or bad spec"),
                State::VersionResolutionPending => (State::VersionResolutionPending, "version not in the map"),
                state => (state, "Secret missing"),
            },
            (StateGroup::Active, _) => (State::Pending, "scaled, pod lost or drain cancelled"),
        };
        self.go(Source::Group(group), to, because)
    }

    fn start_after_drain(&mut self, target: &Revision) -> Outcome<State> {
        rollout::start_after_drain(self.seen, target, &mut self.plan);
        let (name, pods) = (&target.release.name, progress::of_pods(self.seen));
        self.report(Reason::Recreating, format!("Starting Keycloak {name}. {pods}"))
    }

    fn run(&mut self, stage: &Stage) -> Outcome<State> {
        match stage {
            Stage::Run(run) => self.prepare(guard::progress(self.seen, run)),
            _ => self.prepare((Reason::Preflight, "Trying again.".to_owned())),
        }
    }

    /// While a guard runs, what serves goes on serving and what is stopped stays so.
    fn prepare(&mut self, (reason, message): (Reason, String)) -> Outcome<State> {
        rollout::maintain(self.seen, &mut self.plan);
        self.report(reason, message)
    }

    fn hold(&mut self, obstacle: &Obstacle) -> Outcome<State> {
        rollout::cancel_drain(self.seen, &mut self.plan);
        self.report(obstacle.reason, obstacle.message.clone())
    }

    fn unsettled_reason(&self) -> Reason {
        if self.seen.pods.iter().any(|pod| pod.diagnosis.is_some()) {
            Reason::PodsNotReady
        } else if self.seen.workload.as_ref().is_some_and(|set| set.replicas > self.seen.spec.replicas)
            || self.seen.pods.len() > self.seen.spec.replicas as usize
        {
            Reason::Scaling
        } else {
            Reason::Starting
        }
    }

    fn with_holdup(&self, what: &str) -> String {
        progress::holdup(self.seen).map_or_else(|| what.to_owned(), |cause| format!("{what} {cause}"))
    }

    fn go(&mut self, from: Source, to: State, because: &'static str) -> Outcome<State> {
        self.plan.path.push(Transition { from, to, because });
        To(to)
    }

    fn report(&mut self, reason: Reason, message: String) -> Outcome<State> {
        (self.plan.report.reason, self.plan.report.message) = (reason, message);
        Handled
    }
}

fn holding_state(obstacle: &Obstacle) -> State {
    match obstacle.reason {
        Reason::VersionResolutionPending => State::VersionResolutionPending,
        Reason::SecretMissing | Reason::ConfigMapMissing => State::Pending,
        _ => State::Failed,
    }
}

struct Machine;

impl IntoStateMachine for Machine {
    type State = State;
    type Superstate<'sub> = StateGroup;
    type Event<'evt> = Need;
    type Context<'ctx> = Stepper<'ctx>;

    fn initial() -> State {
        State::default()
    }
}

impl blocking::State<Machine> for State {
    fn call_handler(&mut self, _: &mut Machine, need: &Need, stepper: &mut Stepper<'_>) -> Outcome<Self> {
        match self {
            Self::Pending => stepper.pending(need),
            Self::Ready => stepper.ready(need),
            Self::RollingUpdate => stepper.rolling_update(need),
            Self::Draining => stepper.draining(need),
            Self::Recreating => stepper.recreating(need),
            Self::VersionResolutionPending => stepper.holding(*self, need),
            Self::Failed => stepper.failed(need),
            Self::Paused => stepper.paused(need),
        }
    }

    fn superstate(&mut self) -> Option<StateGroup> {
        Some(self.group())
    }
}

impl blocking::Superstate<Machine> for StateGroup {
    fn call_handler(&mut self, _: &mut Machine, need: &Need, stepper: &mut Stepper<'_>) -> Outcome<State> {
        stepper.group(*self, need)
    }
}
