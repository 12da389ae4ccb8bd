//! Backs the database up while no server runs, so that the backup is exactly what will be migrated or replaced.

use super::stopping::Stopped;
use crate::context::Context;
use crate::goal::Change;
use crate::guard::{self, NotPassed, Task, Verdict};
use crate::{Guard, GuardPod, Observation, Reason, Revision};

#[derive(Clone, Copy)]
pub(crate) struct BackedUp(());

impl BackedUp {
    /// Returns the proof if the restore's pod exists. The backup step is then over, and must not undo the stop.
    pub(super) fn before_restore(context: &Context, change: &Change) -> Option<Self> {
        let observed = context.observed;
        let is_under_way = change.restore.is_some() && observed.record.failure.is_none() && observed.drained();
        guard::pod(observed, &change.target, Guard::Restore).filter(|_| is_under_way).map(|_| Self(()))
    }
}

pub(super) fn run(context: &Context, change: &Change, _: Stopped) -> Verdict<BackedUp> {
    let observed = context.observed;
    if observed.asks_for(Guard::Backup) {
        let doing = format!("Backing up before {} starts.", change.target.release.name);
        let mut task = Task::new(Guard::Backup, change, Reason::BackingUp, doing);
        task.pod.input = guard::passed(observed, &change.target, Guard::BackupCopy).map(|pod| pod.name.clone());
        unless_restoring(task.after_the_stop(observed, change), observed, change)?;
    }
    Ok(BackedUp(()))
}

/// Ignores a failed backup before a restore, since the database may be too damaged for one. The restore then keeps the
/// tables that it replaces.
pub(super) fn unless_restoring(verdict: Verdict<&GuardPod>, observed: &Observation, change: &Change) -> Verdict<()> {
    let is_restoring = change.restore.is_some() || guard::passed(observed, &change.target, Guard::Restore).is_some();
    match verdict {
        Err(NotPassed::Failed { .. }) if is_restoring => Ok(()),
        verdict => verdict.map(drop),
    }
}

/// Returns the name of this stop's backup. A custom backup container reports none, so its pod's name is used.
pub(crate) fn name(observed: &Observation, target: &Revision) -> Option<String> {
    let GuardPod { name, findings, .. } = guard::passed(observed, target, Guard::Backup)?;
    findings.backup.as_ref().map(|backup| &backup.name).or(findings.backups.is_none().then_some(name)).cloned()
}
