//! Loads the backup that is to be restored beside the live tables, while the servers still run.

use super::beginning::Begun;
use crate::context::Context;
use crate::goal::Change;
use crate::guard::{self, Task, Verdict};
use crate::{Guard, GuardPlan, GuardPod, Reason, Record, Release};

#[derive(Clone, Copy)]
pub(crate) struct RestoreChecked(());

pub(super) fn run(context: &Context, change: &Change, _: Begun) -> Verdict<RestoreChecked> {
    if let Some(backup) = &change.restore {
        let task = Task {
            pod: GuardPlan { input: Some(backup.clone()), ..GuardPlan::of(Guard::RestoreTrial, &change.target) },
            reason: Reason::Preflight,
            doing: format!("Loading the backup {backup} beside the live tables."),
        };
        let pod = task.before_the_stop(context.observed, change)?;
        if let Some(cause) = objection(pod, &change.target.release, &context.plan.record) {
            return Err(guard::failed(change, pod.guard, cause));
        }
    }
    Ok(RestoreChecked(()))
}

/// Returns why `target` cannot run on the backup that `pod` has read.
fn objection(pod: &GuardPod, target: &Release, record: &Record) -> Option<String> {
    let read = pod.findings.backup.as_ref();
    let stored = record.backups.iter().filter(|stored| read.is_some_and(|read| read.name == stored.name));
    let made_by = stored.chain(read).filter_map(|backup| backup.version).max();
    let name = &target.name;
    match (made_by, target.version) {
        (Some(made_by), Some(version)) if made_by <= version => None,
        (Some(made_by), Some(_)) => {
            Some(format!("The backup is from Keycloak {made_by}, which {name} cannot read. Choose {made_by} or later"))
        }
        (Some(_), None) => Some(format!("The Keycloak version of {name} is unknown. State it in spec.imageVersion")),
        (None, _) => Some(format!("Pod {} has reported nothing", pod.name)),
    }
}
