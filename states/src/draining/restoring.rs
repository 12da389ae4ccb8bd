//! Puts the tables of a backup in place of Keycloak's, all or none.

use super::backing_up::{self, BackedUp};
use crate::context::Context;
use crate::goal::Change;
use crate::guard::{self, Task, Verdict};
use crate::{Guard, GuardPlan, Reason};

#[derive(Clone, Copy)]
pub(crate) struct Restored(());

/// Passes once `change.restore` is empty, which happens when the record lists the backup as restored.
pub(super) fn run(context: &Context, change: &Change, _: BackedUp) -> Verdict<Restored> {
    let (observed, Some(backup)) = (context.observed, &change.restore) else { return Ok(Restored(())) };
    let keeps_replaced = backing_up::name(observed, &change.target).is_none();
    let task = Task {
        pod: GuardPlan { input: Some(backup.clone()), keeps_replaced, ..GuardPlan::of(Guard::Restore, &change.target) },
        reason: Reason::Restoring,
        doing: format!("Restoring the backup {backup}."),
    };
    let pod = task.after_the_stop(observed, change)?;
    Err(guard::failed(change, Guard::Restore, format!("Pod {} has reported nothing", pod.name)))
}
