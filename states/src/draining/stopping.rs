//! Stops every server, and waits until the last pod is gone.

use super::holding_requests::MayStop;
use crate::context::Context;
use crate::goal::Change;
use crate::guard::{Verdict, Waiting};
use crate::{Reason, Upgrade, progress, rollout};

#[derive(Clone, Copy)]
pub(crate) struct Stopped(());

pub(super) fn run(context: &mut Context, change: &Change, _: MayStop) -> Verdict<Stopped> {
    let observed = context.observed;
    // An earlier upgrade's `Recreating` mark must be replaced first, or that upgrade's version would start again.
    if observed.drained() && !observed.is_recreating() {
        return Ok(Stopped(()));
    }
    // The mark lets a cancelled stop restart the old version. An instance that a person scaled to zero gets none.
    let mark = (!observed.is_scaled_to_zero()).then_some(Upgrade::Draining);
    rollout::stop(observed, mark, &mut context.plan);
    let what = format!("Stopping every pod before Keycloak {} starts.", change.target.release.name);
    Err(Waiting::new(Reason::Stopping, progress::with_holdup(observed, &what)).into())
}
