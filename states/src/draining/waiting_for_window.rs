//! A stop only begins inside the upgrade window. An upgrade that is under way goes on even if the window closes.

use super::beginning;
use super::rehearsing::Rehearsed;
use crate::context::Context;
use crate::goal::Change;
use crate::guard::{self, Pods, Verdict, Waiting};
use crate::{Guard, Reason};

#[derive(Clone, Copy)]
pub(crate) struct InWindow(());

pub(super) fn run(context: &Context, change: &Change, _: Rehearsed) -> Verdict<InWindow> {
    match &context.observed.spec.guards.closed_window {
        Some(window) if !is_under_way(context, change) && beginning::is_at_stake(context, change) => {
            let message = format!("The stop for Keycloak {} waits until {}.", change.target.release.name, window.until);
            // Drop the database copy: it would get outdated, and its pod may keep the volume from scheduled backups.
            let (pods, remedy) = (Pods::KeepAllBut(Guard::BackupCopy), Some("remove window from spec.upgrade"));
            Err(Waiting { reason: Reason::WaitingForWindow, message, pods, remedy }.into())
        }
        _ => Ok(InWindow(())),
    }
}

/// Whether the upgrade has gone so far that nothing would serve while it waits.
fn is_under_way(context: &Context, change: &Change) -> bool {
    let (observed, target) = (context.observed, &change.target);
    let is_just_restored = guard::passed(observed, target, Guard::Restore).is_some_and(|pod| pod.findings.restored);
    // The floor is stored before the StatefulSet is written, and from then on it keeps the old version from starting.
    let floor = context.plan.record.floor_for(&observed.spec);
    let is_old_version_barred =
        observed.workload.as_ref().is_some_and(|set| floor.objection(&set.template.release).is_some());
    let was_let_start = floor.image.as_ref() == Some(&target.release.image);
    observed.stop_has_begun() || is_just_restored || (observed.drained() && was_let_start && is_old_version_barred)
}
