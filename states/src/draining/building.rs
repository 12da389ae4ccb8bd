//! The preflight: pulls and builds the new image. Its pod then waits, as the standby.

use super::checking_restore::RestoreChecked;
use crate::context::Context;
use crate::goal::Change;
use crate::guard::{Task, Verdict};
use crate::{Guard, Reason};

#[derive(Clone, Copy)]
pub(crate) struct Built(());

pub(super) fn run(context: &Context, change: &Change, _: RestoreChecked) -> Verdict<Built> {
    if context.observed.asks_for(Guard::Preflight) {
        let doing = format!("Pulling and building {}.", change.target.release.name);
        Task::new(Guard::Preflight, change, Reason::Preflight, doing).before_the_stop(context.observed, change)?;
    }
    Ok(Built(()))
}
