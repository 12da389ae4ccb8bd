//! Getting the operator's access back with a temporary admin. It is tried once for each loss.

use serde::{Deserialize, Serialize};

use super::restoring::Restored;
use crate::context::Context;
use crate::goal::Change;
use crate::guard::{self, GRACE, Task, Verdict};
use crate::rollout::MayStart;
use crate::{Guard, GuardPlan, Observation, Reason, Record, Revision};

#[derive(Clone, Debug, PartialEq, Eq, Hash, Serialize, Deserialize)]
#[serde(rename_all = "camelCase")]
pub struct Recovery {
    /// The annotation `reconcile-force`. A new value tries again.
    pub force: String,
    /// The id of the temporary admin's client, or why none was made.
    pub client: Result<String, String>,
}

/// The proof of the last step, and so of them all: the target may start on the live database.
#[derive(Clone, Copy)]
pub(crate) struct MayMigrate(());

impl MayStart for MayMigrate {}

/// The embedded database can only be opened while no server runs.
pub(super) fn run(context: &Context, change: &Change, _: Restored) -> Verdict<MayMigrate> {
    if change.needs_admin && context.observed.spec.embedded_database {
        let doing = "Making a temporary admin for the operator.".to_owned();
        return Err(Task::new(Guard::AdminRecovery, change, Reason::RecoveringAccess, doing).waiting(context.observed));
    }
    Ok(MayMigrate(()))
}

/// Returns the pod that makes a temporary admin beside the running servers, as an external database allows.
pub(crate) fn pod(change: &Change) -> Option<GuardPlan> {
    change.needs_admin.then(|| GuardPlan::of(Guard::AdminRecovery, &change.target))
}

/// Brings `record` up to date, and says whether a temporary admin is still to be made.
pub(crate) fn is_due(observed: &Observation, target: &Revision, record: &mut Record) -> bool {
    let (guard, guards) = (Guard::AdminRecovery, &observed.spec.guards);
    record.recovery.take_if(|recovery| observed.has_access == Some(true) || recovery.force != guards.force);
    // `bootstrap-admin` of another version would migrate the database.
    let is_current = observed.workload.as_ref().is_some_and(|set| set.template == *target);
    if observed.has_access != Some(false) || !is_current || record.recovery.is_some() {
        return false;
    }
    let client = match guard::pod(observed, target, guard) {
        Some(pod) if pod.has_passed() => Some(Ok(pod.name.clone())),
        Some(pod) => pod.fault(GRACE, guards.timeout).map(Err),
        None => guard::refusal(observed, guard).map(Err),
    };
    record.recovery = client.map(|client| Recovery { force: guards.force.clone(), client });
    record.recovery.is_none()
}
