//! The steps of a full stop, and with them the answer to: when may the live database be migrated?
//!
//! A minor only starts with a [`MayMigrate`]. Each step takes the proof of the one before and is the only code that can
//! make its own, so no step can be left out. A proof says that the guard has passed for this very target, or that the spec
//! does not ask for it. Proofs are not stored: each reconcile starts at the top and reads them from the world again.
//!
//! A restore is the exception. It waits for no rehearsal or window, goes on if the backup before it fails, and is not
//! interrupted once its pod exists. And a patch needs no stop: it starts with the proof of `checks.rs`.

pub(crate) mod backing_up;
pub(crate) mod beginning;
pub(crate) mod building;
pub(crate) mod checking_backup;
pub(crate) mod checking_database;
pub(crate) mod checking_restore;
pub(crate) mod copying_database;
pub(crate) mod holding_requests;
pub(crate) mod recovering_access;
pub(crate) mod rehearsing;
pub(crate) mod restoring;
pub(crate) mod stopping;
pub(crate) mod waiting_for_window;

use statig::Outcome::Super;

pub(crate) use self::recovering_access::MayMigrate;
use crate::Step;
use crate::context::{Context, Next};
use crate::goal::{Change, Goal};
use crate::guard::{NotPassed, Verdict, Waiting};
use crate::machine::{Cause, Node};
use crate::{progress, rollout};

/// The sub-states of Draining. [`Step`] says what each does.
#[derive(Clone, Copy)]
pub(crate) enum Draining {
    Beginning,
    CheckingRestore(beginning::Begun),
    Building(checking_restore::RestoreChecked),
    CheckingBackup(building::Built),
    Rehearsing(checking_backup::BackupChecked),
    WaitingForWindow(rehearsing::Rehearsed),
    CopyingDatabase(waiting_for_window::InWindow),
    CheckingDatabase(copying_database::Copied),
    HoldingRequests(checking_database::DatabaseChecked),
    Stopping(holding_requests::MayStop),
    BackingUp(stopping::Stopped),
    Restoring(backing_up::BackedUp),
    RecoveringAccess(restoring::Restored),
}

impl Draining {
    /// Runs this step. If it passes, returns the next state and the reason for the transition.
    fn run(self, context: &mut Context, change: &Change) -> Verdict<(Node, &'static str)> {
        let (next, because) = match self {
            Self::Beginning => match backing_up::BackedUp::before_restore(context, change) {
                Some(proof) => (Self::Restoring(proof), "a restore has begun"),
                None => (Self::CheckingRestore(beginning::run(context, change)?), "nothing in the way"),
            },
            Self::CheckingRestore(proof) => {
                (Self::Building(checking_restore::run(context, change, proof)?), "backup staged")
            }
            Self::Building(proof) => (Self::CheckingBackup(building::run(context, change, proof)?), "built"),
            Self::CheckingBackup(proof) => {
                (Self::Rehearsing(checking_backup::run(context, change, proof)?), "can back up")
            }
            Self::Rehearsing(proof) => (Self::WaitingForWindow(rehearsing::run(context, change, proof)?), "rehearsed"),
            Self::WaitingForWindow(proof) => {
                (Self::CopyingDatabase(waiting_for_window::run(context, change, proof)?), "window open")
            }
            Self::CopyingDatabase(proof) => {
                (Self::CheckingDatabase(copying_database::run(context, change, proof)?), "copied")
            }
            Self::CheckingDatabase(proof) => {
                (Self::HoldingRequests(checking_database::run(context, change, proof)?), "database agrees")
            }
            Self::HoldingRequests(proof) => {
                (Self::Stopping(holding_requests::run(context, change, proof)?), "holder ready or given up")
            }
            Self::Stopping(proof) => (Self::BackingUp(stopping::run(context, change, proof)?), "no old pod left"),
            Self::BackingUp(proof) => (Self::Restoring(backing_up::run(context, change, proof)?), "backed up"),
            Self::Restoring(proof) => (Self::RecoveringAccess(restoring::run(context, change, proof)?), "restored"),
            Self::RecoveringAccess(proof) => {
                let may_migrate = recovering_access::run(context, change, proof)?;
                return Ok((Node::Recreating(Some(may_migrate)), "every guard passed"));
            }
        };
        Ok((Node::Draining(next), because))
    }

    /// Runs this step, and then goes on, waits or fails.
    pub(crate) fn handle(self, context: &mut Context, goal: &Goal) -> Next {
        let Goal::FullStop(change) = goal else { return Super };
        if let Some(obstacle) = beginning::lost_node(context.observed, change) {
            return context.fail(Cause::NodeLost(obstacle), "node lost");
        }
        match self.run(context, change) {
            Ok((next, because)) => context.go(next, because),
            Err(NotPassed::Waiting(waiting)) => self.wait(context, change, *waiting),
            Err(NotPassed::Failed { failure, is_final }) => {
                context.fail(Cause::Guard { failure, is_final }, "guard failed")
            }
        }
    }

    fn wait(self, context: &mut Context, change: &Change, mut waiting: Waiting) -> Next {
        let (observed, step) = (context.observed, Step::from(&self));
        // A restore whose pod was lost may have changed the database, so its stop is not undone.
        let may_be_restored = change.restore.is_some() && observed.stop_has_begun();
        if step.is_before_the_stop() && !may_be_restored {
            beginning::bring_back_old_version(context, change);
            // During a restore, do not suggest skipping the guard.
            let remedy = waiting.remedy.filter(|_| change.restore.is_none());
            waiting.message += &progress::of_old_version(observed, &context.plan, remedy);
        }
        if matches!(step, Step::WaitingForWindow | Step::HoldingRequests) {
            holding_requests::warn_of_long_wait(context, &mut waiting);
        }
        context.run_guards(change, &waiting);
        match step {
            Step::HoldingRequests | Step::Stopping => {
                holding_requests::keep(observed, &mut context.plan);
                context.plan.prepare_standby = rollout::standby(observed, &change.target).map(|pod| pod.name.clone());
            }
            // The answer of the check can expire while a slow holder starts. Removing the holder would repeat that for ever.
            Step::CheckingDatabase if observed.holder().is_some() && observed.anything_serves() => {
                holding_requests::keep(observed, &mut context.plan)
            }
            _ => holding_requests::keep_while_needed(observed, &mut context.plan),
        }
        // Try the admin login again first: if it works now, the recovery and its full stop are not needed.
        context.plan.check_access = observed.has_access == Some(false) && observed.anything_serves();
        context.stay(waiting.reason, waiting.message)
    }
}

impl From<&Draining> for Step {
    fn from(step: &Draining) -> Self {
        match step {
            Draining::Beginning => Self::Beginning,
            Draining::CheckingRestore(_) => Self::CheckingRestore,
            Draining::Building(_) => Self::Building,
            Draining::CheckingBackup(_) => Self::CheckingBackup,
            Draining::Rehearsing(_) => Self::Rehearsing,
            Draining::WaitingForWindow(_) => Self::WaitingForWindow,
            Draining::CopyingDatabase(_) => Self::CopyingDatabase,
            Draining::CheckingDatabase(_) => Self::CheckingDatabase,
            Draining::HoldingRequests(_) => Self::HoldingRequests,
            Draining::Stopping(_) => Self::Stopping,
            Draining::BackingUp(_) => Self::BackingUp,
            Draining::Restoring(_) => Self::Restoring,
            Draining::RecoveringAccess(_) => Self::RecoveringAccess,
        }
    }
}
