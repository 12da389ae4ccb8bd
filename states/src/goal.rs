//! What the spec asks for, once its version is resolved and compared with the floor. This is the machine's event.

use crate::draining::{checking_database, recovering_access};
use crate::{Floor, Guard, LATEST, Observation, Obstacle, Reason, Record, Resolution, Revision, Strategy};
use crate::{backups, compatibility, guard, patches, restores, takeover};

#[derive(Debug)]
pub(crate) enum Goal {
    Pause(String),
    /// The target is unknown, refused or out of reach.
    Blocked(Obstacle),
    NoReplicas,
    /// The target can run beside the present pods, or runs already.
    Run(Change),
    /// The target can only start once every server has stopped.
    FullStop(Change),
}

/// Where the instance is to go, and what must be done on the way.
#[derive(Debug)]
pub(crate) struct Change {
    pub target: Revision,
    /// Identifies the spec, Secrets and `reconcile-force` being tried. A failure stands until this changes.
    pub attempt: String,
    /// The backup to restore first.
    pub restore: Option<String>,
    /// The operator is locked out, and a temporary admin is still to be made.
    pub needs_admin: bool,
    /// The target is the old version, because the new version never served.
    pub is_rollback: bool,
    /// Why the old workload's pods must be gone before the target starts.
    pub stops_old_workload: Option<String>,
}

impl Goal {
    /// Returns the goal. Also updates `record` from the observation, unless the operator is paused.
    pub(crate) fn of(observed: &Observation, record: &mut Record) -> Self {
        if let Some(message) = &observed.pause {
            return Self::Pause(message.clone());
        }
        backups::note(observed, record);
        restores::note(observed, record);
        note_servers(observed, record);
        takeover::note(observed, record);
        // The state Failed stores the failure again in each step, for as long as it applies.
        record.failure = None;
        let resolution = observed.resolution().map(|resolution| patches::note(observed, resolution, record));
        if let Ok(resolution) = &resolution {
            record.resolution = Some(resolution.clone());
        }
        // Scaling to zero is always allowed, even with a refused target: a restore by hand needs it.
        let is_at_zero = observed.spec.replicas == 0 && (observed.config.is_ok() || observed.workload.is_some());
        if is_at_zero || observed.is_handing_back() {
            return Self::NoReplicas;
        }
        Self::of_replicas(observed, resolution, record).unwrap_or_else(Self::Blocked)
    }

    fn of_replicas(
        observed: &Observation,
        resolution: Result<Resolution, String>,
        record: &mut Record,
    ) -> Result<Self, Obstacle> {
        let config = observed.config.clone()?;
        let resolution = resolution.map_err(|why| Obstacle::new(Reason::VersionResolutionPending, why))?;
        let target = Revision { release: resolution.release.clone(), config };
        if observed.spec.needs_build && target.release.optimized {
            let message = "spec.providers need a build, which the optimized image in the version map skips.";
            return Err(Obstacle::new(Reason::InvalidSpec, message));
        }
        let attempt = guard::attempt(observed, &target);
        let mut change =
            Change { target, attempt, restore: None, needs_admin: false, is_rollback: false, stops_old_workload: None };
        restores::redirect(observed, &mut change, record);
        takeover::refuse(observed, &change)?;

        let floor = record.floor_for(&observed.spec);
        // `latest` leaves a database with tables as it is, so only a named backup allows going back.
        let replaces_database = change.restore.as_deref().is_some_and(|name| name != LATEST);
        let downgrade = floor.objection(&change.target.release).filter(|_| !replaces_database);
        if !observed.spec.allow_downgrade && !replaces_database {
            refuse_going_back(downgrade.as_deref(), record)?;
        }
        record.half_restored &= change.restore.is_some();
        compatibility::note_metadata(observed, &change.target, record);
        change.needs_admin = recovering_access::is_due(observed, &change.target, record);
        change.stops_old_workload = takeover::why_stop(observed, &change, record);

        let needs_full_stop = downgrade.is_some()
            || change.stops_old_workload.is_some()
            || change.restore.is_some()
            || (change.needs_admin && observed.spec.embedded_database)
            || cannot_roll(observed, &change.target, &resolution)
            || takes_over_earlier_minor(observed, &change.target, &floor);
        Ok(if needs_full_stop { Self::FullStop(change) } else { Self::Run(change) })
    }
}

fn refuse_going_back(downgrade: Option<&str>, record: &Record) -> Result<(), Obstacle> {
    if let Some(objection) = downgrade {
        let message = format!(
            "{objection}; or, if status.backups has a backup, name it in spec.database.restoreFrom. After a \
             restore of your own, with replicas at 0, annotate the instance with k8s.bnerd.com/allow-downgrade=true and scale up."
        );
        return Err(Obstacle::new(Reason::VersionDowngradeBlocked, message));
    }
    if record.half_restored {
        let message = "A restore did not finish, so the database may lack tables. Name a backup in \
                       spec.database.restoreFrom. After a restore of your own, annotate the instance with \
                       k8s.bnerd.com/allow-downgrade=true.";
        return Err(Obstacle::new(Reason::RestoreFailed, message));
    }
    Ok(())
}

/// Raises the floor to the versions that pods run, whoever started them: they have reached the database.
fn note_servers(observed: &Observation, record: &mut Record) {
    for pod in observed.servers() {
        record.floor_mut(&observed.spec).note_started(&pod.server.release);
    }
    if let Some(server) = observed.converged_on() {
        record.floor_mut(&observed.spec).note_converged(&server.release);
    }
}

fn cannot_roll(observed: &Observation, target: &Revision, resolution: &Resolution) -> bool {
    let has_worked_on_database =
        [Guard::Restore, Guard::AdminRecovery].iter().any(|&it| guard::passed(observed, target, it).is_some());
    let is_another_template = observed.workload.as_ref().is_some_and(|set| set.template != *target);
    (observed.stop_has_begun() && (has_worked_on_database || is_another_template))
        || compatibility::objection(observed, target).is_some()
        || observed.revisions().any(|server| !can_run_together(server, target, observed.spec.strategy, resolution))
}

/// Whether a first start would migrate a database from an earlier minor. That needs the guards of a full stop.
fn takes_over_earlier_minor(observed: &Observation, target: &Revision, floor: &Floor) -> bool {
    let found = Floor { converged: checking_database::version(observed, target), ..Floor::default() };
    (observed.workload.is_none() && floor.is_behind(&target.release))
        || (observed.is_scaled_to_zero() && found.is_behind(&target.release))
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
