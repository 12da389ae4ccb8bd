//! Asks the database for its version, and for the servers that use it. Nothing starts without the answer.

use std::time::Duration;

use super::copying_database::Copied;
use crate::context::Context;
use crate::goal::Change;
use crate::guard::{self, GRACE, NotPassed, Task, Verdict};
use crate::{Failure, Findings, Guard, GuardPod, Observation, Outcome, Reason, Revision, Version};

const GUARD: Guard = Guard::DatabaseCheck;
/// An older answer is discarded, since the database may have changed during a long wait.
const ANSWER_LIFETIME: Duration = Duration::from_mins(5);

#[derive(Clone, Copy)]
pub(crate) struct DatabaseChecked(());

pub(super) fn run(context: &Context, change: &Change, _: Copied) -> Verdict<DatabaseChecked> {
    ask(context, change).map(|()| DatabaseChecked(()))
}

/// Passes if the database lets the target start. If the database does not answer, the kubelet restarts the pod.
pub(crate) fn ask(context: &Context, change: &Change) -> Verdict<()> {
    let (observed, target) = (context.observed, &change.target);
    // A restore has just replaced the database and reported its version, so no check is needed.
    if !observed.asks_for(GUARD) || guard::passed(observed, target, Guard::Restore).is_some() {
        return Ok(());
    }
    match guard::passed(observed, target, GUARD) {
        Some(pod) => judge(context, change, &pod.findings),
        None => {
            let doing = "Asking the database for its version.".to_owned();
            Err(Task::new(GUARD, change, Reason::Preflight, doing).waiting(observed))
        }
    }
}

/// The highest version that has migrated the database, if a pod has just read it.
pub(crate) fn version(observed: &Observation, target: &Revision) -> Option<Version> {
    [Guard::Restore, GUARD].into_iter().find_map(|guard| guard::passed(observed, target, guard))?.findings.database
}

/// Whether this check's pod is too old, so that a new pod must ask the database again.
pub(crate) fn is_spent(observed: &Observation, pod: &GuardPod) -> bool {
    match pod.outcome {
        Outcome::Passed { .. } => pod.age >= ANSWER_LIFETIME && !observed.stop_has_begun(),
        Outcome::Failed(_) => pod.age >= GRACE,
        Outcome::Running => pod.age >= observed.spec.guards.timeout,
        Outcome::NoRoom(_) | Outcome::NoImage(_) | Outcome::Stuck(_) => false,
    }
}

fn judge(context: &Context, change: &Change, findings: &Findings) -> Verdict<()> {
    if let Some(old) = context.observed.to_take_over().filter(|_| findings.database.is_none()) {
        let cause = format!("The database is empty, so it is not that of {}. Check spec.database", old.name);
        return Err(guard::failed(change, GUARD, cause));
    }
    let Some((found, version)) = findings.database.zip(change.target.release.version) else { return Ok(()) };
    // Going back from a patch is no downgrade if this instance started the patch and it never converged.
    let started = context.plan.record.floor.started;
    let is_newer = found.series() > version.series() || (found > version && Some(found) > started);
    let downgrade = is_newer && !context.observed.spec.allow_downgrade && change.restore.is_none();
    let cause = if downgrade {
        format!(
            "The database has been migrated by Keycloak {found}, and {} is below that. Go on with {found} or later; \
             or restore a backup that the target can read, and change the annotation k8s.bnerd.com/reconcile-force",
            change.target.release.name
        )
    } else if !findings.other_servers.is_empty() && (found.series() != version.series() || change.restore.is_some()) {
        format!(
            "The database is at {found}, and servers that are not this instance's use it: {}. Stop them. \
             If they are gone, delete their rows from the table JGROUPS_PING",
            findings.other_servers.join(", ")
        )
    } else {
        return Ok(());
    };
    let failure = Failure { attempt: change.attempt.clone(), guard: GUARD, cause, downgrade };
    Err(NotPassed::Failed { failure, is_final: true })
}
