//! The order of the steps in a drain.

use std::time::Duration;

use crate::guard::{self, GRACE, Stage};
use crate::need::Change;
use crate::{Failure, Guard, GuardPlan, GuardPod, Observation, Outcome, Record, check, holder, restore};

pub(crate) fn stage(seen: &Observation, change: &Change, record: &mut Record) -> Stage {
    if let Some(stage) = guard::after_failure(seen, &change.attempt, record) {
        return stage;
    }
    let (guards, target, restoring) = (&seen.spec.guards, &change.target, change.restore.is_some());
    let serving = seen.anything_serves() && !seen.stop_has_begun();
    let wants = |guard| guards.desired.contains(&guard);
    let first_due = |steps: &[(Guard, bool)], record: &mut Record| {
        steps.iter().filter(|(_, applies)| *applies).find_map(|&(guard, _)| run(seen, change, guard, record))
    };

    let preparations = [
        (Guard::RestoreTrial, restoring),
        (Guard::Preflight, wants(Guard::Preflight)),
        (Guard::BackupTrial, wants(Guard::BackupTrial) && serving),
        (Guard::Rehearsal, wants(Guard::Rehearsal) && serving && !restoring),
    ];
    let is_under_way = guard::pod(seen, target, Guard::Restore).is_some_and(GuardPod::may_write);
    if !is_under_way && let Some(stage) = first_due(&preparations, record) {
        return stage;
    }
    // All that is written while a restore waits would be lost.
    if let Some(window) = guards.closed_window.as_ref().filter(|_| serving && !restoring) {
        return Stage::Window(window.clone());
    }
    if !seen.stop_has_begun()
        && let Some(stage) = check::database(seen, change, record)
    {
        return stage;
    }
    if serving && holder::is_awaited(seen) {
        let old = seen.workload.as_ref().map_or(target, |set| &set.template);
        return Stage::Run(GuardPlan { guard: Guard::Holder, server: old.clone(), input: None });
    }
    if !seen.drained() {
        return Stage::Stop;
    }
    let while_stopped = [(Guard::Backup, wants(Guard::Backup)), (Guard::Restore, restoring)];
    let recovery = change.recover.then(|| Stage::Run(GuardPlan::of(Guard::AdminRecovery, target)));
    let stage = first_due(&while_stopped, record).or(recovery).unwrap_or(Stage::Start);
    let restores = matches!(stage, Stage::Run(GuardPlan { guard: Guard::Restore, .. }));
    record.half_restored |= restores && !seen.spec.restore_is_atomic;
    stage
}

/// `None` once the guard has passed.
fn run(seen: &Observation, change: &Change, guard: Guard, record: &mut Record) -> Option<Stage> {
    let input = change.restore.clone().filter(|_| matches!(guard, Guard::RestoreTrial | Guard::Restore));
    let running = Stage::Run(GuardPlan { guard, server: change.target.clone(), input });
    // The other guards can wait for room, an image or a volume: the old version serves meanwhile.
    let is_urgent = matches!(guard, Guard::Backup | Guard::Restore);
    let (cause, is_final) = match guard::pod(seen, &change.target, guard) {
        None => match guard::refusal(seen, guard).filter(|_| is_urgent) {
            Some(why) => (why, true),
            None => return Some(running),
        },
        Some(pod) if pod.has_passed() => (restore::objection(pod, &change.target, record)?, true),
        Some(pod) => {
            let waits_for_room = matches!(pod.outcome, Outcome::NoRoom(_)) && !is_urgent;
            match pod.fault(if waits_for_room { Duration::MAX } else { GRACE }, seen.spec.guards.timeout) {
                Some(cause) => (cause, is_urgent || !matches!(pod.outcome, Outcome::Stuck(_))),
                None => return Some(running),
            }
        }
    };
    let failure = Failure { attempt: change.attempt.clone(), guard, cause, downgrade: false };
    record.failure = is_final.then(|| failure.clone());
    Some(Stage::Failed(failure))
}
