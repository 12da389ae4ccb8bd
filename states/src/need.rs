//! What the instance needs now, judged from the world alone. The order of the checks is the policy.

use crate::guard::{self, Stage};
use crate::{
    Floor, Guard, GuardPlan, Observation, Obstacle, Pod, Reason, Record, Resolution, Revision, Strategy, Upgrade,
};
use crate::{check, drain, progress, recovery, restore};

/// Where the instance is to go, and what must be done on the way.
pub(crate) struct Change {
    pub target: Revision,
    /// What is being tried. A failure stands until this changes.
    pub attempt: String,
    /// The backup to restore first.
    pub restore: Option<String>,
    /// A temporary admin must be made while every server is stopped.
    pub recover: bool,
}

#[derive(Debug)]
pub(crate) enum Need {
    Pause(String),
    /// The target is unknown, refused or out of reach.
    Hold(Obstacle),
    ScaleToZero,
    StayAtZero,
    /// A start or a roll waits for an answer, or has got a bad one.
    Check(Revision, Stage),
    /// The target cannot run beside what is there.
    Drain(Revision, Stage),
    /// The target is starting after a drain.
    FinishUpgrade(Revision),
    /// It has been starting for too long.
    Overdue(Revision),
    Roll(Revision),
    /// Nothing is outdated, but not all desired pods serve yet.
    Settle(Revision),
    /// The target serves. A guard may have work beside it.
    Nothing(Revision, Option<GuardPlan>),
    /// The old version serves again, in place of a target that never did.
    RolledBack(Revision),
}

/// Brings `record` up to date with the world, and names the need.
pub(crate) fn assess(seen: &Observation, record: &mut Record) -> Need {
    if let Some(message) = &seen.pause {
        return Need::Pause(message.clone());
    }
    restore::note_backups(seen, record);
    note_servers(seen, &mut record.floor);
    record.failure = None;
    let resolution = resolution(seen);
    if let Ok(resolution) = &resolution {
        record.resolution = Some(resolution.clone());
    }

    // Stopping is always safe, and a restore needs it most when the target is refused.
    if seen.spec.replicas == 0 && (seen.config.is_ok() || seen.workload.is_some()) {
        return if seen.drained() { Need::StayAtZero } else { Need::ScaleToZero };
    }
    let (config, resolution) = match (seen.config.clone(), resolution) {
        (Ok(config), Ok(resolution)) => (config, resolution),
        (Err(obstacle), _) => return Need::Hold(obstacle),
        (_, Err(message)) => return Need::Hold(Obstacle::new(Reason::VersionResolutionPending, message)),
    };
    let target = Revision { release: resolution.release.clone(), config };
    if seen.spec.needs_build && target.release.optimized {
        let message = "spec.providers need a build, which the optimized image in the version map skips.";
        return Need::Hold(Obstacle::new(Reason::InvalidSpec, message));
    }
    let attempt = guard::attempt(seen, &target);
    let mut change = Change { target: target.clone(), attempt, restore: None, recover: false };
    restore::redirect(seen, &mut change, record);
    match of_change(seen, change, &resolution, record) {
        Need::Nothing(old, _) if old != target => Need::RolledBack(old),
        need => need,
    }
}

fn of_change(seen: &Observation, mut change: Change, resolution: &Resolution, record: &mut Record) -> Need {
    let target = change.target.clone();
    let downgrade = record.floor.objection(&target.release).filter(|_| change.restore.is_none());
    if let (Some(objection), false) = (&downgrade, seen.spec.allow_downgrade) {
        let message = format!(
            "{objection}; or name a backup from status.backups in spec.database.restoreFrom. After a restore of \
             your own, with replicas at 0, annotate the instance with k8s.bnerd.com/allow-downgrade=true and scale up."
        );
        return Need::Hold(Obstacle::new(Reason::VersionDowngradeBlocked, message));
    }
    if record.half_restored && change.restore.is_none() && !seen.spec.allow_downgrade {
        let message = "A restore did not finish, so the database may lack tables. Name a backup in \
                       spec.database.restoreFrom. After a restore of your own, annotate the instance with \
                       k8s.bnerd.com/allow-downgrade=true.";
        return Need::Hold(Obstacle::new(Reason::RestoreFailed, message));
    }
    record.half_restored &= change.restore.is_some();
    check::note_metadata(seen, &target, record);
    let recover = recovery::is_due(seen, &target, record);
    change.recover = recover && seen.spec.embedded_database;

    let needs_stop = downgrade.is_some() || change.restore.is_some() || change.recover;
    if needs_stop || must_drain(seen, &target, resolution) || migrates(seen, &target, &record.floor) {
        match (seen.servers().find(|pod| pod.lost), drain::stage(seen, &change, record)) {
            (Some(pod), stage) if !matches!(stage, Stage::Failed(_)) => {
                let what = format!("Keycloak {} can only start once every pod has stopped.", target.release.name);
                Need::Hold(Obstacle::new(Reason::NodeLost, format!("{what} {}", progress::of_pod(pod))))
            }
            (_, stage) => Need::Drain(target, stage),
        }
    } else if let Some(stage) = check::before_start(seen, &change, record) {
        Need::Check(target, stage)
    } else if seen.converged_on() == Some(&target) {
        let recovery = recover.then(|| GuardPlan::of(Guard::AdminRecovery, &target));
        let beside = recovery.or_else(|| check::description(seen, &target, record));
        Need::Nothing(target, beside)
    } else if seen.upgrade() == Some(Upgrade::Recreating) {
        let is_overdue = |pod: &Pod| pod.server == target && !pod.ready && pod.age >= seen.spec.guards.timeout;
        if seen.servers().any(is_overdue) { Need::Overdue(target) } else { Need::FinishUpgrade(target) }
    } else if is_rolling(seen, &target) {
        Need::Roll(target)
    } else {
        Need::Settle(target)
    }
}

/// What runs has reached the database, whoever started it and whatever was stored.
fn note_servers(seen: &Observation, floor: &mut Floor) {
    for pod in seen.servers() {
        floor.note_started(&pod.server.release);
    }
    if let Some(server) = seen.converged_on() {
        floor.note_converged(&server.release);
    }
}

pub(crate) fn resolution(seen: &Observation) -> Result<Resolution, String> {
    seen.spec.resolution(seen.map.as_ref(), &seen.record)
}

fn must_drain(seen: &Observation, target: &Revision, resolution: &Resolution) -> bool {
    let set = seen.workload.as_ref();
    let has_worked = [Guard::Restore, Guard::AdminRecovery].iter().any(|&it| guard::passed(seen, target, it).is_some());
    let already_stopping = seen.stop_has_begun() && (has_worked || set.is_some_and(|set| set.template != *target));
    already_stopping
        || check::recreate(seen, target).is_some()
        || seen.revisions().any(|server| !can_run_together(server, target, seen.spec.strategy, resolution))
}

/// A new instance on a database from an earlier minor has nothing to stop, but its guards still apply.
fn migrates(seen: &Observation, target: &Revision, floor: &Floor) -> bool {
    let found = Floor { converged: check::database_version(seen, target), ..Floor::default() };
    seen.workload.is_none() && (floor.is_behind(&target.release) || found.is_behind(&target.release))
}

fn can_run_together(old: &Revision, new: &Revision, strategy: Strategy, resolution: &Resolution) -> bool {
    if old == new {
        return true;
    }
    if strategy == Strategy::Recreate || old.config.unrollable != new.config.unrollable {
        return false;
    }
    match (old.release.version, new.release.version) {
        (from, to) if from == to && old.release.image == new.release.image => true,
        (Some(from), Some(to)) => {
            let crosses = |&barrier| barrier == to || (from.min(to) < barrier && barrier <= from.max(to));
            from.series() == to.series() && !resolution.barriers.iter().any(crosses)
        }
        _ => false,
    }
}

fn is_rolling(seen: &Observation, target: &Revision) -> bool {
    let Some(set) = &seen.workload else { return false };
    set.held || seen.pods.iter().any(|pod| pod.server != *target || (set.observed && !pod.current))
}
