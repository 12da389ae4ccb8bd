//! What the instance needs now, judged from the world alone. The order of the checks is the policy.

use crate::guard::{self, Stage};
use crate::{Floor, Observation, Obstacle, Pod, Reason, Record, Resolution, Revision, Strategy, Upgrade};

#[derive(Debug)]
pub(crate) enum Need {
    Pause(String),
    /// The target is unknown, refused or out of reach.
    Hold(Obstacle),
    ScaleToZero,
    StayAtZero,
    /// The target cannot run beside what is there.
    Drain(Revision, Stage),
    /// The target is starting after a drain.
    FinishUpgrade(Revision),
    /// It has been starting for too long.
    Overdue(Revision),
    Roll(Revision),
    /// Nothing is outdated, but not all desired pods serve yet.
    Settle(Revision),
    Nothing(Revision),
}

/// Brings `record` up to date with the world, and names the need.
pub(crate) fn assess(seen: &Observation, record: &mut Record) -> Need {
    if let Some(message) = &seen.pause {
        return Need::Pause(message.clone());
    }
    witness(seen, &mut record.floor);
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
    let downgrade = record.floor.objection(&target.release);
    if let (Some(objection), false) = (&downgrade, seen.spec.allow_downgrade) {
        let message = format!(
            "{objection}; or set replicas to 0, restore a database backup that the target can read, \
             annotate the instance with k8s.bnerd.com/allow-downgrade=true and scale up."
        );
        return Need::Hold(Obstacle::new(Reason::VersionDowngradeBlocked, message));
    }

    if downgrade.is_some() || must_drain(seen, &target, &resolution) || migrates(seen, &target, &record.floor) {
        let stage = guard::stage(seen, &target, record);
        Need::Drain(target, stage)
    } else if seen.converged_on() == Some(&target) {
        Need::Nothing(target)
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
fn witness(seen: &Observation, floor: &mut Floor) {
    for pod in seen.servers() {
        floor.note_started(&pod.server.release);
    }
    if let Some(server) = seen.converged_on() {
        floor.note_converged(&server.release);
    }
}

pub(crate) fn resolution(seen: &Observation) -> Result<Resolution, String> {
    match &seen.record.resolution {
        Some(stored) if stored.spec == seen.spec.digest => Ok(stored.clone()),
        _ => seen.spec.request.resolve(seen.map.as_ref(), &seen.spec.digest),
    }
}

fn must_drain(seen: &Observation, target: &Revision, resolution: &Resolution) -> bool {
    let set = seen.workload.as_ref();
    let already_stopping = seen.stop_has_begun() && set.is_some_and(|set| set.template != *target);
    let mut present = seen.servers().map(|pod| &pod.server).chain(set.map(|set| &set.template));
    already_stopping || present.any(|server| !can_run_together(server, target, seen.spec.strategy, resolution))
}

/// A new instance on a database from an earlier minor has nothing to stop, but its guards still apply.
fn migrates(seen: &Observation, target: &Revision, floor: &Floor) -> bool {
    let versions = floor.lowest().zip(target.release.version);
    seen.workload.is_none() && versions.is_some_and(|(old, new)| old.series() < new.series())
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
