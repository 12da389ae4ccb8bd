//! The checks before a start or a roll, which need no full stop.

use crate::context::Context;
use crate::draining::checking_database;
use crate::goal::Change;
use crate::guard::{self, Verdict};
use crate::rollout::MayStart;
use crate::{Observation, compatibility};

/// Proves that neither the database nor Keycloak has anything against the target running beside what is there.
#[derive(Clone, Copy)]
pub(crate) struct Checked(());

impl MayStart for Checked {}

/// For the change of a `Goal::Run`.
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

/// A change whose checks are done with: the StatefulSet has its template, and runs it on every replica.
pub(crate) fn converged(observed: &Observation, change: &Change) -> Option<Checked> {
    (observed.converged_on() == Some(&change.target)).then_some(Checked(()))
}
