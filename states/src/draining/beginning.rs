//! Before any guard: no earlier failure stands, every pod can be stopped, and the old version runs if it safely can.

use super::checking_database;
use crate::context::Context;
use crate::goal::Change;
use crate::guard::{self, Verdict};
use crate::{Guard, Observation, Obstacle, Reason, progress, rollout};

#[derive(Clone, Copy)]
pub(crate) struct Begun(());

pub(super) fn run(context: &Context, change: &Change) -> Verdict<Begun> {
    guard::earlier_failure(context.observed, change)?;
    // Anything may have been done to the database while no server ran, such as a restore by hand.
    if context.observed.is_scaled_to_zero() {
        checking_database::ask(context, change)?;
    }
    Ok(Begun(()))
}

/// Returns an obstacle if a server is on a lost node, since a full stop could then never finish.
pub(crate) fn lost_node(observed: &Observation, change: &Change) -> Option<Obstacle> {
    let pod = observed.servers().find(|pod| pod.lost)?;
    let what = format!("Keycloak {} can only start once every pod has stopped.", change.target.release.name);
    Some(Obstacle::new(Reason::NodeLost, format!("{what} {}", progress::of_pod(pod))))
}

/// Keeps or restarts the old version, so that it serves while the guards before the stop run or have failed.
pub(crate) fn bring_back_old_version(context: &mut Context, change: &Change) {
    if may_start_from_zero(context, change) {
        rollout::start_old_version(context.observed, &mut context.plan);
    } else {
        rollout::keep_old_version(context.observed, &mut context.plan);
    }
}

/// Whether the old version may start again after a scale to zero. People scale to zero to restore or move a database,
/// so this needs an upgrade on the same database, still at the old minor version.
fn may_start_from_zero(context: &Context, change: &Change) -> bool {
    let (observed, target) = (context.observed, &change.target);
    let Some(set) = observed.workload.as_ref().filter(|_| observed.is_scaled_to_zero()) else { return false };
    let old = set.template.release.version;
    let found = checking_database::version(observed, target);
    let is_as_left = found.zip(old).is_some_and(|(found, old)| found.series() == old.series());
    change.restore.is_none()
        && observed.to_take_over().is_none()
        && old.is_some_and(|old| Some(old) < target.release.version)
        && set.template.config.unrollable == target.config.unrollable
        && (is_as_left || !observed.asks_for(Guard::DatabaseCheck))
}

/// Whether the rehearsal and the window apply: servers would stop, or the database would be migrated. They never delay
/// a restore, since all that is written meanwhile is lost.
pub(super) fn is_at_stake(context: &Context, change: &Change) -> bool {
    let (observed, target) = (context.observed, &change.target);
    let is_down = observed.is_scaled_to_zero() || guard::passed(observed, target, Guard::Restore).is_some();
    change.restore.is_none() && (!is_down || !observed.drained() || may_migrate(context, change))
}

/// Whether the target may migrate the database. True if either version is unknown.
fn may_migrate(context: &Context, change: &Change) -> bool {
    let (observed, target) = (context.observed, &change.target);
    let is_same_database =
        observed.workload.as_ref().is_none_or(|set| set.template.config.unrollable == target.config.unrollable);
    let remembered = context.plan.record.floor_for(&observed.spec).converged.filter(|_| is_same_database);
    let database = checking_database::version(observed, target).or(remembered);
    database.zip(target.release.version).is_none_or(|(database, target)| database < target)
}
