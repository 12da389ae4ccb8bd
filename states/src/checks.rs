//! The checks before a start or a roll, which need no full stop.

use crate::context::Context;
use crate::draining::checking_database;
use crate::goal::Change;
use crate::guard::{self, Verdict};
use crate::rollout::MayStart;
use crate::{Observation, compatibility};

/// Proof that the database check and the compatibility check let the target run beside the present pods.
#[derive(Clone, Copy)]
pub(crate) struct Checked(());

impl MayStart for Checked {}

/// Runs the database check and the compatibility check, where a change without a full stop needs them.
pub(crate) fn before_start(context: &Context, change: &Change) -> Verdict<Checked> {
    let (observed, target) = (context.observed, &change.target);
    let template = observed.workload.as_ref().map(|set| &set.template);
    let is_first_server = observed.is_scaled_to_zero() && observed.pods.is_empty();
    if is_first_server || template.is_some_and(|template| !template.has_template_of(target)) {
        guard::earlier_failure(observed, change)?;
        if is_first_server || template.is_some_and(|template| template.release != target.release) {
            checking_database::ask(context, change)?;
        }
        compatibility::ask(observed, target, &context.plan.record)?;
    }
    Ok(Checked(()))
}

/// Returns the proof without any check if every replica already runs the target.
pub(crate) fn converged(observed: &Observation, change: &Change) -> Option<Checked> {
    (observed.converged_on() == Some(&change.target)).then_some(Checked(()))
}
