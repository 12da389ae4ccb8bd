//! The way back: restoring the backup that the spec names, or the one from before a version that never served.

use serde::{Deserialize, Serialize};

use crate::need::Change;
use crate::{Floor, Guard, GuardPod, Observation, Pod, Record, Revision, Version, guard};

/// After this many crashes, a new version is not expected to come up.
const CRASHES: u32 = 3;

#[derive(Clone, Debug, PartialEq, Eq, Hash, Serialize, Deserialize)]
pub struct Backup {
    pub name: String,
    /// The version that had migrated the database.
    #[serde(default, skip_serializing_if = "Option::is_none")]
    pub version: Option<Version>,
}

/// Kept from the point of no return until the new version serves.
#[derive(Clone, Debug, PartialEq, Eq, Hash, Serialize, Deserialize)]
pub struct Rollback {
    pub backup: String,
    /// What ran before.
    pub server: Revision,
    /// The attempt that failed. The old version runs until that changes.
    #[serde(default, skip_serializing_if = "Option::is_none")]
    pub after: Option<String>,
}

/// Brings `record` up to date with what the pods have backed up and restored, whatever the spec says by now.
pub(crate) fn note_backups(seen: &Observation, record: &mut Record) {
    for pod in &seen.guards {
        let findings = &pod.findings;
        if let (Some(names), false) = (&findings.backups, pod.terminating) {
            let version = |name: &String| {
                let stored = record.backups.iter().find(|it| it.name == *name).and_then(|it| it.version);
                let reported = findings.backup.as_ref().filter(|it| it.name == *name).and_then(|it| it.version);
                // A version that failed halfway has changed the tables, and not yet said so in them.
                let is_ahead =
                    |started: &Version| reported.is_some_and(|reported| reported.series() < started.series());
                let started = record.floor.started.filter(|_| pod.guard == Guard::Backup && !seen.spec.allow_downgrade);
                stored.or(started.filter(is_ahead)).or(reported)
            };
            let listed = |name| Backup { name: String::clone(name), version: version(name) };
            // Names sort by time, and a trial has looked before the latest backup was made.
            let later = record.backups.iter().filter(|backup| Some(&backup.name) > names.first()).cloned();
            record.backups = later.chain(names.iter().map(listed)).collect();
        }
        let restored = findings.backup.as_ref().filter(|it| findings.restored && !record.restored.contains(&it.name));
        if let Some(backup) = restored {
            record.restored.push(backup.name.clone());
            record.half_restored = false;
            // A trial may have read the database before a server that has started since.
            if pod.guard == Guard::Restore || (seen.drained() && !pod.terminating) {
                record.floor = Floor { converged: findings.database, started: findings.database, image: None };
            }
            record.rollback.take_if(|rollback| rollback.after.is_none());
        }
    }
    // Once a server has taken requests, the backup is no longer all that there is.
    record.rollback.take_if(|rollback| {
        let is_going_back = |pod: &Pod| {
            rollback.after.is_some() && (pod.server.release == rollback.server.release || seen.stop_has_begun())
        };
        seen.servers().any(|pod| pod.has_served && !is_going_back(pod))
    });
}

/// Makes `change` lead back, if a backup is to be restored or has been in place of a failed upgrade.
pub(crate) fn redirect(seen: &Observation, change: &mut Change, record: &mut Record) {
    let is_pending = |name: &&String| !record.restored.contains(name);
    change.restore = seen.spec.restore_from.as_ref().filter(is_pending).cloned();
    let Some(mut rollback) = record.rollback.take() else { return };
    // Another attempt ends a rollback that is done, and starts one that failed afresh.
    if rollback.after.take_if(|attempt| *attempt != change.attempt).is_some() && !is_pending(&&rollback.backup) {
        return;
    }
    let has_failed = |pod: &Pod| pod.crashes >= CRASHES || pod.age >= seen.spec.guards.timeout;
    let mut new = seen.servers().filter(|pod| pod.server.release != rollback.server.release);
    if seen.spec.restore_on_failure && change.restore.is_none() && new.any(has_failed) {
        rollback.after = Some(change.attempt.clone());
    }
    if rollback.after.is_some() {
        change.restore = Some(&rollback.backup).filter(is_pending).cloned();
        change.target = rollback.server.clone();
    }
    record.rollback = Some(rollback);
}

/// At the point of no return. A version that never served is nothing to go back to, so an earlier way back stays.
pub(crate) fn keep_way_back(seen: &Observation, target: &Revision, record: &mut Record) {
    let backup = guard::passed(seen, target, Guard::Backup).and_then(|pod| pod.findings.backup.as_ref());
    let old = seen.workload.as_ref().map(|set| &set.template);
    let has_served = |old: &&Revision| old.release.version.is_some() && old.release.version == record.floor.converged;
    if let (Some(backup), Some(old)) = (backup, old.filter(has_served))
        && old.release.version < target.release.version
        // The backup is of the target's database, and would be restored into the old one.
        && old.config.unrollable == target.config.unrollable
    {
        record.rollback.get_or_insert(Rollback { backup: backup.name.clone(), server: old.clone(), after: None });
    }
}

/// What speaks against restoring the backup that `pod` has read.
pub(crate) fn objection(pod: &GuardPod, target: &Revision, record: &Record) -> Option<String> {
    let read = pod.findings.backup.as_ref();
    let stored = record.backups.iter().filter(|stored| read.is_some_and(|read| read.name == stored.name));
    let made_by = stored.chain(read).filter_map(|backup| backup.version).max();
    let name = &target.release.name;
    match (pod.guard, made_by, target.release.version) {
        (Guard::RestoreTrial, Some(made_by), Some(version)) if made_by <= version => None,
        (Guard::RestoreTrial, Some(made_by), Some(_)) => {
            Some(format!("The backup is from Keycloak {made_by}, which {name} cannot read. Choose {made_by} or later"))
        }
        (Guard::RestoreTrial, Some(_), None) => {
            Some(format!("The Keycloak version of {name} is unknown. State it in spec.imageVersion"))
        }
        // A restore that reports its backup is in the record, and no longer due.
        (Guard::RestoreTrial, None, _) | (Guard::Restore, ..) => Some(format!("Pod {} has reported nothing", pod.name)),
        _ => None,
    }
}
