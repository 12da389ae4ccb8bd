//! Lets the new version migrate a copy of the database, and serve its realms.

use std::time::Duration;

use super::beginning;
use super::checking_backup::BackupChecked;
use crate::context::Context;
use crate::goal::Change;
use crate::guard::{Task, Verdict};
use crate::{Guard, Observation, Outcome, Reason};

#[derive(Clone, Copy)]
pub(crate) struct Rehearsed(());

pub(super) fn run(context: &Context, change: &Change, _: BackupChecked) -> Verdict<Rehearsed> {
    if context.observed.asks_for(Guard::Rehearsal) && beginning::is_at_stake(context, change) {
        let doing = format!("{} migrates a copy of the database.", change.target.release.name);
        Task::new(Guard::Rehearsal, change, Reason::Rehearsing, doing).before_the_stop(context.observed, change)?;
    }
    Ok(Rehearsed(()))
}

/// Returns how long the target took to migrate the copy in the rehearsal.
pub(crate) fn duration(observed: &Observation) -> Option<Duration> {
    let pod = observed.guards.iter().find(|pod| pod.guard == Guard::Rehearsal && !pod.terminating)?;
    let Outcome::Passed { took } = pod.outcome else { return None };
    (observed.resolution().ok()?.release == pod.made_for.0.release).then(|| pod.findings.migration.unwrap_or(took))
}
