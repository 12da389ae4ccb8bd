//! The way back: restoring the backup that the spec names, or the one from before a version that never served.

use serde::{Deserialize, Serialize};

use crate::need::Change;
use crate::{Floor, Guard, GuardPod, Observation, Pod, Record, Revision, Upgrade, Version, guard};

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
            let known = |name: &String| {
                findings.backup.iter().chain(&record.backups).find(|it| it.name == *name && it.version.is_some())
            };
            let listed = |name| Backup { name: String::clone(name), version: known(name).and_then(|it| it.version) };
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
    let is_current = |rollback: &Rollback| rollback.after.as_ref().is_none_or(|attempt| *attempt == change.attempt);
    let Some(mut rollback) = record.rollback.take().filter(is_current) else { return };
    let has_failed = |pod: &Pod| pod.crashes >= CRASHES || pod.age >= seen.spec.guards.timeout;
    let is_starting = seen.upgrade() == Some(Upgrade::Recreating) && change.restore.is_none();
    if seen.spec.restore_on_failure && is_starting && seen.servers().any(has_failed) {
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
    {
        record.rollback.get_or_insert(Rollback { backup: backup.name.clone(), server: old.clone(), after: None });
    }
}

/// What speaks against restoring the backup that `pod` has read.
pub(crate) fn objection(pod: &GuardPod, target: &Revision) -> Option<String> {
    let name = &target.release.name;
    match (pod.guard, pod.findings.backup.as_ref().and_then(|backup| backup.version), target.release.version) {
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
