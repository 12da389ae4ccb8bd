//! The way back: restoring the backup that the spec names, or the one from before a version that never served.

use serde::{Deserialize, Serialize};

use crate::context::Context;
use crate::draining::checking_database;
use crate::goal::Change;
use crate::guard::{self, GRACE};
use crate::{Floor, Guard, GuardPlan, GuardPod, Observation, Pod, Reason, Record, Revision, Skipped};

/// In place of a backup's name: the newest one, and only into an empty database.
pub const LATEST: &str = "latest";
/// After this many crashes, a new version is not expected to come up.
pub(crate) const CRASHES: u32 = 3;

/// What is needed to undo an upgrade. Kept from the point of no return until the new version serves.
#[derive(Clone, Debug, PartialEq, Eq, Hash, Serialize, Deserialize)]
pub struct Rollback {
    pub backup: String,
    /// What ran before.
    pub server: Revision,
    /// The attempt that failed, once the rollback has begun. The old version runs until the attempt changes.
    #[serde(default, skip_serializing_if = "Option::is_none")]
    pub after: Option<String>,
}

/// What the status says of the last restore.
#[derive(Clone, Debug, PartialEq, Eq, Hash, Serialize, Deserialize)]
pub struct RestoreNote {
    /// False if `latest` found no backup.
    pub restored: bool,
    pub message: String,
}

impl RestoreNote {
    pub fn reason(&self) -> Reason {
        if self.restored { Reason::Restored } else { Reason::NoBackupFound }
    }
}

/// Brings `record` up to date with what the pods have restored, whatever the spec says by now.
pub(crate) fn note(observed: &Observation, record: &mut Record) {
    let pods = || observed.guards.iter().filter(|pod| matches!(pod.guard, Guard::RestoreTrial | Guard::Restore));
    if observed.spec.restore_from.is_none() && record.rollback.is_none() && pods().next().is_none() {
        record.last_restore = None;
    }
    let has_restored = pods().any(|pod| pod.findings.restored);
    for pod in pods() {
        let findings = &pod.findings;
        let has_staged = if pod.has_passed() { findings.backup.is_some() } else { pod.terminating || pod.has_failed() };
        record.needs_cleanup |= has_staged && !pod.lost;
        if findings.skipped == Some(Skipped::NoBackup) {
            let message = "restoreFrom: latest has found no backup, so Keycloak starts on the empty database.".into();
            record.last_restore = Some(RestoreNote { restored: false, message });
        }
        let Some(backup) = &findings.backup else { continue };
        if findings.restored && !record.restored.contains(&backup.name) {
            let remarks = pods().filter_map(|pod: &GuardPod| pod.findings.remark.as_deref());
            let first = format!("The backup {} was restored, and what changed after it is lost.", backup.name);
            let message = Vec::from_iter([first.as_str()].into_iter().chain(remarks)).join(" ");
            record.last_restore = Some(RestoreNote { restored: true, message });
            record.restored.push(backup.name.clone());
            record.half_restored = false;
            // The newest backup contains the data that was just discarded, so another backup is due.
            record.scheduled = None;
            // A trial's version only counts while no server runs, since a server may have migrated the database since.
            if pod.guard == Guard::Restore || (observed.drained() && !pod.terminating) {
                record.floor = Floor { converged: findings.database, started: findings.database, image: None };
            }
            record.rollback.take_if(|rollback| rollback.after.is_none());
        } else if !has_restored && !pod.terminating && observed.spec.restore_from.as_deref() == Some(LATEST) {
            // The backup was restored before, but that database is lost, so allow restoring it again.
            record.restored.retain(|name| *name != backup.name || record.rollback.is_some());
        }
    }
    // Once the new version has served, a rollback would lose data, so forget it.
    record.rollback.take_if(|rollback| {
        let is_going_back = |pod: &Pod| {
            rollback.after.is_some() && (pod.server.release == rollback.server.release || observed.stop_has_begun())
        };
        observed.servers().any(|pod| pod.has_served && !is_going_back(pod))
    });
}

/// Sets the backup that `change` must restore. In a rollback, also makes the old version the target.
pub(crate) fn redirect(observed: &Observation, change: &mut Change, record: &mut Record) {
    let is_pending = |name: &&String| !record.restored.contains(name);
    let is_due =
        |name: &&String| if *name == LATEST { may_be_empty(observed, &change.target) } else { is_pending(name) };
    change.restore = observed.spec.restore_from.as_ref().filter(is_due).cloned();
    let Some(mut rollback) = record.rollback.take() else { return };
    // A new attempt ends a finished rollback, and restarts an unfinished one.
    if rollback.after.take_if(|attempt| *attempt != change.attempt).is_some() && !is_pending(&&rollback.backup) {
        return;
    }
    let has_failed = |pod: &Pod| pod.crashes >= CRASHES || pod.age >= observed.spec.guards.timeout;
    let mut new = observed.servers().filter(|pod| pod.server.release != rollback.server.release);
    if observed.spec.restore_on_failure && change.restore.is_none() && new.any(has_failed) {
        rollback.after = Some(change.attempt.clone());
    }
    if rollback.after.is_some() {
        change.restore = Some(&rollback.backup).filter(is_pending).cloned();
        change.is_rollback = change.target != rollback.server;
        change.target = rollback.server.clone();
    }
    record.rollback = Some(rollback);
}

/// Whether the database may be empty, so that `latest` applies. That is only so before the first server starts.
fn may_be_empty(observed: &Observation, target: &Revision) -> bool {
    let is_settled = |guard| {
        guard::passed(observed, target, guard)
            .is_some_and(|pod| pod.findings.skipped.is_some() || pod.findings.restored)
    };
    observed.is_scaled_to_zero()
        && observed.pods.is_empty()
        && checking_database::version(observed, target).is_none()
        && ![Guard::RestoreTrial, Guard::Restore].into_iter().any(is_settled)
}

/// Returns the pod that drops the tables that a restore left behind, if any. Called once the servers run.
pub(crate) fn clean_up(context: &mut Context, target: &Revision) -> Option<GuardPlan> {
    let (observed, guard) = (context.observed, Guard::RestoreCleanup);
    let pod = guard::pod(observed, target, guard);
    let fault =
        pod.map_or_else(|| guard::refusal(observed, guard), |pod| pod.fault(GRACE, observed.spec.guards.timeout));
    if let Some(cause) = fault.as_ref().filter(|_| context.plan.record.needs_cleanup) {
        context.tell(
            Reason::CleanupFailed,
            format!("The tables that a restore has left stay until the next one. {cause}"),
        );
    }
    context.plan.record.needs_cleanup &= fault.is_none() && !pod.is_some_and(GuardPod::has_passed);
    context.plan.record.needs_cleanup.then(|| GuardPlan::of(guard, target))
}

/// Records the rollback at the point of no return. An earlier one stays, since the version after it never served.
pub(crate) fn keep_way_back(observed: &Observation, target: &Revision, record: &mut Record) {
    let backup = guard::passed(observed, target, Guard::Backup).and_then(|pod| pod.findings.backup.as_ref());
    let old = observed.workload.as_ref().map(|set| &set.template);
    let has_served = |old: &&Revision| old.release.version.is_some() && old.release.version == record.floor.converged;
    if let (Some(backup), Some(old)) = (backup, old.filter(has_served))
        && old.release.version < target.release.version
        // If the database settings changed, the backup may be of another database than the old version's.
        && old.config.unrollable == target.config.unrollable
    {
        record.rollback.get_or_insert(Rollback { backup: backup.name.clone(), server: old.clone(), after: None });
    }
}
