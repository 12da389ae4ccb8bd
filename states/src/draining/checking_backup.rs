//! Tries the backup's image, destination and login while the old version still serves.

use super::backing_up::unless_restoring;
use super::building::Built;
use crate::context::Context;
use crate::goal::Change;
use crate::guard::{Task, Verdict};
use crate::{Guard, Reason};

#[derive(Clone, Copy)]
pub(crate) struct BackupChecked(());

pub(super) fn run(context: &Context, change: &Change, _: Built) -> Verdict<BackupChecked> {
    if context.observed.asks_for(Guard::BackupTrial) {
        let doing = "Checking that a backup can be made.".to_owned();
        let task = Task::new(Guard::BackupTrial, change, Reason::Preflight, doing);
        unless_restoring(task.before_the_stop(context.observed, change), context.observed, change)?;
    }
    Ok(BackupChecked(()))
}
