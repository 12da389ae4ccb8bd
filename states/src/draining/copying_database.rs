//! Copies the database while the old version serves, so that the backup after the stop only has the changes to write.

use super::backing_up::unless_restoring;
use super::waiting_for_window::InWindow;
use crate::context::Context;
use crate::goal::Change;
use crate::guard::{Task, Verdict};
use crate::{Guard, Reason};

#[derive(Clone, Copy)]
pub(crate) struct Copied(());

/// The copy only shortens the time that requests wait, so it is skipped if nothing serves.
pub(super) fn run(context: &Context, change: &Change, _: InWindow) -> Verdict<Copied> {
    let observed = context.observed;
    if observed.asks_for(Guard::BackupCopy) && observed.anything_serves() && !observed.stop_has_begun() {
        let task =
            Task::new(Guard::BackupCopy, change, Reason::Preflight, "Copying the database for its backup.".into());
        unless_restoring(task.before_the_stop(observed, change), observed, change)?;
    }
    Ok(Copied(()))
}
