//! The eight states. A handler reads the observation, and either stays with its actions, makes a named transition,
//! or leaves the goal to its superstate. Nothing changes the plan afterwards.

use statig::Outcome::Super;
use statig::blocking::{self, IntoStateMachine, IntoStateMachineExt};

use crate::checks::{self, Checked};
use crate::context::{Context, Next};
use crate::draining::{Draining, MayMigrate, backing_up, beginning, holding_requests, recovering_access};
use crate::goal::{Change, Goal};
use crate::guard::NotPassed;
use crate::{Failure, GuardPod, Observation, Obstacle, Place, Plan, Pod, Reason, State, StateGroup, Step, Upgrade};
use crate::{compatibility, guard_pods, patches, progress, restores, rollout};

/// A bound on the transitions in one step, higher than any real path needs.
const LONGEST_PATH: usize = 32;

/// Decides the next state, and what to store and do. It follows transitions until a state stays.
pub fn step(stored: State, observed: &Observation) -> (State, Plan) {
    let mut context = Context::new(stored, observed);
    let goal = Goal::of(observed, &mut context.plan.record);
    let mut machine = Machine.uninitialized_state_machine();
    *machine.state_mut() = Node::from(stored);
    let mut machine = machine.init_with_context(&mut context);
    for transitions in 1..=LONGEST_PATH {
        machine.handle_with_context(&goal, &mut context);
        if context.plan.path.len() < transitions {
            break;
        }
    }
    debug_assert!(context.plan.path.len() < LONGEST_PATH, "no state stays for {goal:?}");
    (context.state, context.plan)
}

/// A state with its data. The data is never stored: each step derives it from the world again.
pub(crate) enum Node {
    Pending,
    Ready,
    RollingUpdate,
    Draining(Draining),
    /// Carries the guards' proof only in the step that passes the point of no return.
    Recreating(Option<MayMigrate>),
    VersionResolutionPending,
    /// `None` if the state comes from the stored status. The cause is then looked for again.
    Failed(Option<Cause>),
    Paused,
}

pub(crate) enum Cause {
    Blocked(Obstacle),
    /// A failure that is not final ends by itself, once the guard's pod begins.
    Guard {
        failure: Failure,
        is_final: bool,
    },
    NodeLost(Obstacle),
    StartTimeout(Checked),
    RolledBack(Checked),
}

impl Context<'_> {
    fn pending(&mut self, goal: &Goal) -> Next {
        let observed = self.observed;
        match goal {
            Goal::Blocked(obstacle) if obstacle.state() == State::Pending => self.stay_blocked(obstacle),
            Goal::NoReplicas if observed.rests_at_zero() => self.go(Node::Ready, "converged"),
            Goal::NoReplicas if observed.is_handing_back() => {
                self.scale_to_zero();
                let message =
                    "The instance's pods stop, and then the old workload gets its replicas and its Service back.";
                self.stay(Reason::HandingBack, message.to_owned())
            }
            Goal::NoReplicas => {
                self.scale_to_zero();
                self.stay(Reason::Scaling, progress::with_holdup(observed, "Scaling to zero."))
            }
            Goal::Run(change) if checks::converged(observed, change).is_some() => self.go(Node::Ready, "converged"),
            Goal::Run(_) if observed.is_recreating() => self.go(Node::Recreating(None), "upgrade resumed"),
            Goal::Run(change) if observed.is_outdated(&change.target) && observed.anything_serves() => {
                self.go(Node::RollingUpdate, "can roll")
            }
            Goal::Run(change) => self.after_checks(change, |context, checked| {
                let reason = progress::reason(observed);
                context.advance(change, checked, reason);
                context.stay(reason, progress::of_pods(observed))
            }),
            _ => Super,
        }
    }

    fn ready(&mut self, goal: &Goal) -> Next {
        let observed = self.observed;
        match goal {
            Goal::NoReplicas if observed.rests_at_zero() && observed.is_handing_back() => {
                self.scale_to_zero();
                self.plan.report.ready = true;
                self.stay(Reason::HandedBack, "The old workload serves again. The instance can be deleted.".to_owned())
            }
            Goal::NoReplicas if observed.rests_at_zero() => {
                self.scale_to_zero();
                self.plan.report.ready = true;
                self.stay(Reason::ScaledToZero, "No pod runs. The version is checked at the scale-up.".to_owned())
            }
            Goal::Run(change) => match checks::converged(observed, change) {
                Some(checked) if change.is_rollback => self.fail(Cause::RolledBack(checked), "rolled back"),
                Some(checked) => self.stay_converged(change, checked),
                None if observed.is_outdated(&change.target) => self.go(Node::RollingUpdate, "can roll"),
                None => Super,
            },
            _ => Super,
        }
    }

    /// Plans the routine work of an instance whose replicas all run the target.
    fn keep_running(&mut self, change: &Change, checked: Checked) {
        let (observed, target) = (self.observed, &change.target);
        rollout::start(observed, target, checked, None, &mut self.plan);
        let beside_the_servers = recovering_access::pod(change)
            .or_else(|| restores::clean_up(self, target))
            .or_else(|| compatibility::description(observed, target, &self.plan.record));
        guard_pods::run_only(observed, beside_the_servers.as_ref(), &mut self.plan);
        holding_requests::keep_while_needed(observed, &mut self.plan);
        self.plan.check_access = true;
    }

    fn stay_converged(&mut self, change: &Change, checked: Checked) -> Next {
        let (observed, name) = (self.observed, &change.target.release.name);
        self.keep_running(change, checked);
        if observed.is_recreating() && !observed.was_ready {
            self.tell(Reason::UpgradeCompleted, format!("Keycloak {name} serves on every replica."));
        }
        patches::begin(self);
        self.plan.report.ready = true;
        self.plan.report.converged_version = Some(name.clone());
        self.stay(Reason::Converged, format!("Keycloak {name}: {}", progress::of_pods(observed)))
    }

    fn rolling_update(&mut self, goal: &Goal) -> Next {
        let observed = self.observed;
        match goal {
            Goal::Run(change) if checks::converged(observed, change).is_some() => self.go(Node::Ready, "converged"),
            Goal::Run(change) if !observed.is_recreating() => self.after_checks(change, |context, checked| {
                context.advance(change, checked, Reason::RollingUpdate);
                let (name, pods) = (&change.target.release.name, progress::of_pods(observed));
                context.stay(Reason::RollingUpdate, format!("Replacing pods one by one with Keycloak {name}. {pods}"))
            }),
            _ => Super,
        }
    }

    fn recreating(&mut self, goal: &Goal, proof: Option<MayMigrate>) -> Next {
        let observed = self.observed;
        match (goal, proof) {
            (Goal::FullStop(change), Some(may_migrate)) => self.pass_point_of_no_return(change, may_migrate),
            (Goal::Run(change), _) if checks::converged(observed, change).is_some() => {
                self.go(Node::Ready, "converged")
            }
            (Goal::Run(change), _) if observed.is_recreating() => self.after_checks(change, |context, checked| {
                let timeout = observed.spec.guards.timeout;
                let is_overdue = |pod: &Pod| pod.server == change.target && !pod.ready && pod.age >= timeout;
                if observed.servers().any(is_overdue) {
                    return context.fail(Cause::StartTimeout(checked), "start overdue");
                }
                rollout::start_after_drain(observed, &change.target, checked, &mut context.plan);
                guard_pods::remove_after_start(observed, &mut context.plan);
                context.stay_starting(change)
            }),
            _ => Super,
        }
    }

    /// Starts the target after a full stop. The new floor and the rollback are stored before the plan is carried out.
    fn pass_point_of_no_return(&mut self, change: &Change, may_migrate: MayMigrate) -> Next {
        let (observed, target) = (self.observed, &change.target);
        self.plan.report.backup = backing_up::name(observed, target);
        restores::keep_way_back(observed, target, &mut self.plan.record);
        let floor = self.plan.record.floor_mut(&observed.spec);
        if floor.objection(&target.release).is_some() {
            floor.drop_to(&target.release);
        }
        rollout::start_after_drain(observed, target, may_migrate, &mut self.plan);
        // If the StatefulSet cannot be written, the next step needs the same proofs.
        guard_pods::keep_only(observed, &mut self.plan, |pod| pod.is_current(observed, target));
        self.stay_starting(change)
    }

    fn stay_starting(&mut self, change: &Change) -> Next {
        holding_requests::keep_while_needed(self.observed, &mut self.plan);
        let (name, pods) = (&change.target.release.name, progress::of_pods(self.observed));
        self.stay(Reason::Recreating, format!("Starting Keycloak {name}. {pods}"))
    }

    fn version_resolution_pending(&mut self, goal: &Goal) -> Next {
        match goal {
            Goal::Blocked(obstacle) if obstacle.state() == self.state => self.stay_blocked(obstacle),
            _ => Super,
        }
    }

    fn failed(&mut self, goal: &Goal, cause: Option<&Cause>) -> Next {
        let observed = self.observed;
        match (cause, goal) {
            (Some(Cause::Blocked(obstacle)), _) => self.stay_blocked(obstacle),
            (Some(Cause::Guard { failure, is_final }), Goal::Run(change) | Goal::FullStop(change)) => {
                self.stay_after_failure(change, failure, *is_final)
            }
            (Some(Cause::NodeLost(obstacle)), _) => {
                rollout::keep_old_version(observed, &mut self.plan);
                // Keep the compatibility check's pod, since its answer is why this change needs a full stop.
                guard_pods::keep_only(observed, &mut self.plan, |pod| pod.findings.recreate.is_some());
                holding_requests::keep_while_needed(observed, &mut self.plan);
                self.stay(obstacle.reason, obstacle.message.clone())
            }
            (Some(Cause::StartTimeout(checked)), Goal::Run(change)) => {
                rollout::start_after_drain(observed, &change.target, *checked, &mut self.plan);
                guard_pods::remove_after_start(observed, &mut self.plan);
                holding_requests::remove(observed, &mut self.plan);
                let message = format!(
                    "Keycloak {} is not ready within spec.upgrade.startTimeout. It is left running, in case it \
                     still migrates: read its log.",
                    change.target.release.name
                );
                self.stay(Reason::StartTimeout, progress::with_holdup(observed, &message))
            }
            (Some(Cause::RolledBack(checked)), Goal::Run(change)) => {
                self.keep_running(change, *checked);
                let message = format!(
                    "The new version never served, so the backup {} was restored and Keycloak {} runs again. \
                     Correct the spec, or change the annotation k8s.bnerd.com/reconcile-force to try again.",
                    self.plan.record.rollback.as_ref().map_or("", |rollback| &rollback.backup),
                    change.target.release.name
                );
                self.stay(Reason::RolledBack, message)
            }
            _ => Super,
        }
    }

    fn stay_after_failure(&mut self, change: &Change, failure: &Failure, is_final: bool) -> Next {
        let observed = self.observed;
        self.plan.record.failure = is_final.then(|| failure.clone());
        if failure.downgrade {
            rollout::cancel_stop(observed, &mut self.plan);
        } else {
            beginning::bring_back_old_version(self, change);
        }
        if is_final {
            // The pod that failed stays for its log.
            guard_pods::keep_only(observed, &mut self.plan, GuardPod::has_failed);
        } else {
            guard_pods::keep_current(observed, &change.target, None, &mut self.plan);
        }
        holding_requests::keep_while_needed(observed, &mut self.plan);
        let (reason, message) = failure.explain();
        let outage = progress::of_old_version(observed, &self.plan, failure.guard.remedy());
        self.stay(reason, message + &outage)
    }

    fn paused(&mut self, goal: &Goal) -> Next {
        let (observed, Goal::Pause(message)) = (self.observed, goal) else { return Super };
        let outage = match observed.upgrade() {
            _ if observed.anything_serves() || observed.spec.replicas == 0 => "",
            Some(Upgrade::Draining | Upgrade::Recreating) => " (nothing serves: the pause has frozen an upgrade)",
            None => " (nothing serves)",
        };
        holding_requests::keep(observed, &mut self.plan);
        self.plan.report.ready = observed.was_ready;
        self.stay(Reason::Paused, format!("{message}{outage}"))
    }

    fn active(&mut self, goal: &Goal) -> Next {
        match goal {
            Goal::Pause(_) => self.go(Node::Paused, "paused"),
            Goal::Blocked(obstacle) => match obstacle.state() {
                State::Pending => self.go(Node::Pending, "Secret missing"),
                State::VersionResolutionPending => self.go(Node::VersionResolutionPending, "version not in the map"),
                _ => self.fail(Cause::Blocked(obstacle.clone()), "downgrade, conflict or bad spec"),
            },
            Goal::FullStop(change) => {
                // Emit CannotRoll only straight after the check, so that it appears once.
                let is_news = self.observed.last_reason == Some(Reason::Preflight);
                let is_found_now = self.plan.record.unreachable_in != self.observed.record.unreachable_in;
                if let Some(why) = change.stops_old_workload.as_ref().filter(|_| is_found_now) {
                    self.tell(Reason::CannotRoll, format!("Every pod stops before a new one starts: {why}."));
                }
                if let Some(why) = compatibility::objection(self.observed, &change.target).filter(|_| is_news) {
                    let message = format!("Keycloak says that this change needs every pod stopped: {why}");
                    self.tell(Reason::CannotRoll, message);
                }
                self.go(Node::Draining(Draining::Beginning), "cannot roll")
            }
            Goal::NoReplicas | Goal::Run(_) => self.go(Node::Pending, "scaled, pod lost or drain cancelled"),
        }
    }

    /// Goes on with `then` once the checks before a start have passed.
    fn after_checks(&mut self, change: &Change, then: impl FnOnce(&mut Self, Checked) -> Next) -> Next {
        match checks::before_start(self, change) {
            Ok(checked) => then(self, checked),
            Err(NotPassed::Failed { failure, is_final }) => {
                self.fail(Cause::Guard { failure, is_final }, "check failed")
            }
            Err(NotPassed::Waiting(waiting)) => {
                rollout::keep_old_version(self.observed, &mut self.plan);
                self.run_guards(change, &waiting);
                holding_requests::keep_while_needed(self.observed, &mut self.plan);
                self.stay(waiting.reason, waiting.message)
            }
        }
    }
}

impl Obstacle {
    /// Returns the state of an instance that this obstacle blocks.
    fn state(&self) -> State {
        match self.reason {
            Reason::VersionResolutionPending => State::VersionResolutionPending,
            Reason::SecretMissing | Reason::ConfigMapMissing => State::Pending,
            _ => State::Failed,
        }
    }
}

impl Node {
    pub(crate) fn place(&self) -> Place {
        Place::State(match self {
            Self::Draining(step) => return Place::Step(Step::from(step)),
            Self::Pending => State::Pending,
            Self::Ready => State::Ready,
            Self::RollingUpdate => State::RollingUpdate,
            Self::Recreating(_) => State::Recreating,
            Self::VersionResolutionPending => State::VersionResolutionPending,
            Self::Failed(_) => State::Failed,
            Self::Paused => State::Paused,
        })
    }
}

impl From<State> for Node {
    fn from(stored: State) -> Self {
        match stored {
            State::Pending => Self::Pending,
            State::Ready => Self::Ready,
            State::RollingUpdate => Self::RollingUpdate,
            State::Draining => Self::Draining(Draining::Beginning),
            State::Recreating => Self::Recreating(None),
            State::VersionResolutionPending => Self::VersionResolutionPending,
            State::Failed => Self::Failed(None),
            State::Paused => Self::Paused,
        }
    }
}

struct Machine;

impl IntoStateMachine for Machine {
    type State = Node;
    type Superstate<'sub> = StateGroup;
    type Event<'evt> = Goal;
    type Context<'ctx> = Context<'ctx>;

    fn initial() -> Node {
        Node::Pending
    }
}

impl blocking::State<Machine> for Node {
    fn call_handler(&mut self, _: &mut Machine, goal: &Goal, context: &mut Context<'_>) -> Next {
        context.place = self.place();
        match self {
            Self::Pending => context.pending(goal),
            Self::Ready => context.ready(goal),
            Self::RollingUpdate => context.rolling_update(goal),
            Self::Draining(step) => step.handle(context, goal),
            Self::Recreating(proof) => context.recreating(goal, *proof),
            Self::VersionResolutionPending => context.version_resolution_pending(goal),
            Self::Failed(cause) => context.failed(goal, cause.as_ref()),
            Self::Paused => context.paused(goal),
        }
    }

    fn superstate(&mut self) -> Option<StateGroup> {
        self.place().state().map(State::group)
    }
}

impl blocking::Superstate<Machine> for StateGroup {
    fn call_handler(&mut self, _: &mut Machine, goal: &Goal, context: &mut Context<'_>) -> Next {
        context.place = Place::Group(*self);
        match self {
            Self::Active => context.active(goal),
            Self::Halted => context.go(Node::Pending, "cause gone"),
        }
    }
}
