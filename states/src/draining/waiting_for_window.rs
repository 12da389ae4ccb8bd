//! A stop only begins inside the upgrade window. Once begun, it goes on even if the window closes.

use super::beginning;
use super::rehearsing::Rehearsed;
use crate::context::Context;
use crate::goal::Change;
use crate::guard::{Pods, Verdict, Waiting};
use crate::{Guard, Reason};

#[derive(Clone, Copy)]
pub(crate) struct InWindow(());

pub(super) fn run(context: &Context, change: &Change, _: Rehearsed) -> Verdict<InWindow> {
    let observed = context.observed;
    match &observed.spec.guards.closed_window {
        Some(window) if !observed.stop_has_begun() && beginning::is_at_stake(context, change) => {
            let message = format!("The stop for Keycloak {} waits until {}.", change.target.release.name, window.until);
            // Drop the database copy: it would get outdated, and its pod may keep the volume from scheduled backups.
            let (pods, remedy) = (Pods::KeepAllBut(Guard::BackupCopy), Some("remove window from spec.upgrade"));
            Err(Waiting { reason: Reason::WaitingForWindow, message, pods, remedy }.into())
        }
        _ => Ok(InWindow(())),
    }
}
