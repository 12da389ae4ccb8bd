//! Getting the operator's access back with a temporary admin. It is tried once for each loss.

use serde::{Deserialize, Serialize};

use crate::guard::{self, GRACE};
use crate::{Guard, Observation, Record, Revision};

#[derive(Clone, Debug, PartialEq, Eq, Hash, Serialize, Deserialize)]
#[serde(rename_all = "camelCase")]
pub struct Recovery {
    /// The annotation `reconcile-force`. A new value tries again.
    pub force: String,
    /// The id of the temporary admin's client, or why none was made.
    pub client: Result<String, String>,
}

/// Brings `record` up to date, and says whether a temporary admin is still to be made.
pub(crate) fn is_due(seen: &Observation, target: &Revision, record: &mut Record) -> bool {
    let (guard, guards) = (Guard::AdminRecovery, &seen.spec.guards);
    record.recovery.take_if(|recovery| seen.has_access == Some(true) || recovery.force != guards.force);
    // `bootstrap-admin` of another version would migrate the database.
    let is_current = seen.workload.as_ref().is_some_and(|set| set.template == *target);
    if seen.has_access != Some(false) || !is_current || record.recovery.is_some() {
        return false;
    }
    let client = match guard::pod(seen, target, guard) {
        Some(pod) if pod.has_passed() => Some(Ok(pod.name.clone())),
        Some(pod) => pod.fault(GRACE, guards.timeout).map(Err),
        None => guard::refusal(seen, guard).map(Err),
    };
    record.recovery = client.map(|client| Recovery { force: guards.force.clone(), client });
    record.recovery.is_none()
}
