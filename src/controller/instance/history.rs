//! The last few upgrades, for the status. Pure, and no decision depends on it.

use std::time::Duration;

use jiff::Timestamp;
use k8s_openapi::apimachinery::pkg::apis::meta::v1::Time;
use states::{Event, Reason, Report, State};

use crate::api::instance::InstanceStatus;
use crate::api::scalar::Span;
use crate::api::upgrade::PastUpgrade;

const KEPT: usize = 5;
const RECREATE: &str = "Recreate";
const IN_PROGRESS: &str = "InProgress";
const FAILED: &str = "Failed";

/// Returns the history after this step, the newest upgrade first.
pub fn next(
    before: &InstanceStatus,
    state: State,
    report: &Report,
    events: &[Event],
    now: Timestamp,
) -> Vec<PastUpgrade> {
    let mut history = before.upgrades.clone();
    let Some(target) = &report.target_version else { return history };
    if let Some(open) = open(&mut history).filter(|open| open.to != *target) {
        let is_taken_back = events.iter().any(|event| event.reason == Reason::PatchFailed);
        let result = if open.result == FAILED || is_taken_back { FAILED } else { "Cancelled" };
        (open.result, open.ended_at) = (result.into(), Some(Time(now)));
    }
    let moves = matches!(state, State::RollingUpdate | State::Draining | State::Recreating);
    let from = before.serving_version.as_ref().or(before.observed_version.as_ref());
    if let Some(from) = from.filter(|from| moves && *from != target && open(&mut history).is_none()) {
        history.insert(0, begin(from, target, now));
        history.truncate(KEPT);
    }
    if let Some(open) = open(&mut history).filter(|_| state != State::Paused) {
        update(open, state, report, now);
    }
    history
}

/// The upgrades whose result is new in `after`.
pub fn decided<'a>(before: &[PastUpgrade], after: &'a [PastUpgrade]) -> impl Iterator<Item = &'a PastUpgrade> {
    let is_known =
        |new: &PastUpgrade| before.iter().any(|old| (&old.started_at, &old.result) == (&new.started_at, &new.result));
    after.iter().filter(move |new| new.result != IN_PROGRESS && !is_known(new))
}

fn open(history: &mut [PastUpgrade]) -> Option<&mut PastUpgrade> {
    history.first_mut().filter(|upgrade| upgrade.ended_at.is_none())
}

fn begin(from: &str, to: &str, now: Timestamp) -> PastUpgrade {
    PastUpgrade {
        from: from.into(),
        to: to.into(),
        strategy: "Roll".into(),
        result: String::new(),
        started_at: Time(now),
        stopped_at: None,
        ended_at: None,
        outage: None,
        rehearsal: None,
        backup: None,
    }
}

fn update(upgrade: &mut PastUpgrade, state: State, report: &Report, now: Timestamp) {
    if matches!(state, State::Draining | State::Recreating) {
        upgrade.strategy = RECREATE.into();
    }
    upgrade.rehearsal = report.rehearsal.map(Span).or(upgrade.rehearsal);
    upgrade.backup = report.backup.clone().or(upgrade.backup.take());
    let serves = report.serving_version.is_some();
    match &upgrade.stopped_at {
        None if !serves => upgrade.stopped_at = Some(Time(now)),
        Some(stop) if serves && upgrade.outage.is_none() => {
            upgrade.outage = Some(Span(Duration::from_secs(now.as_second().abs_diff(stop.0.as_second()))));
        }
        _ => {}
    }
    let (result, is_final) = match state {
        _ if report.converged_version.as_ref() == Some(&upgrade.to) => ("Succeeded", true),
        // Unless a pod serves and stays, the outage goes on, and the start may yet succeed.
        State::Failed => (FAILED, report.serving_replicas > 0),
        _ => (IN_PROGRESS, false),
    };
    (upgrade.result, upgrade.ended_at) = (result.into(), is_final.then_some(Time(now)));
}

#[cfg(test)]
mod tests {
    use super::*;

    /// Each step is ten seconds after the last: its state, its target, and what serves.
    fn after(steps: &[(State, &str, Option<&str>)]) -> Vec<String> {
        let mut status = InstanceStatus { observed_version: Some("1".into()), ..InstanceStatus::default() };
        for (index, &(state, target, serving)) in steps.iter().enumerate() {
            let report = Report {
                target_version: Some(target.into()),
                serving_replicas: serving.is_some().into(),
                serving_version: serving.map(Into::into),
                converged_version: (state == State::Ready).then(|| target.into()),
                ..Report::default()
            };
            status.upgrades = next(&status, state, &report, &[], Timestamp::from_second(index as i64 * 10).unwrap());
            status.serving_version = serving.map(Into::into);
        }
        let line = |past: &PastUpgrade| {
            let outage = past.outage.map_or(0, |span| span.0.as_secs());
            format!("{}-{} {} {} {outage}", past.from, past.to, past.strategy, past.result)
        };
        status.upgrades.iter().map(line).collect()
    }

    #[test]
    fn the_outage_runs_from_the_stop_to_the_first_ready_pod() {
        let steps = [
            (State::Draining, "2", Some("1")),
            (State::Draining, "2", None),
            (State::Recreating, "2", None),
            (State::Recreating, "2", Some("2")),
            (State::Ready, "2", Some("2")),
            (State::RollingUpdate, "3", Some("2")),
        ];
        assert_eq!(after(&steps), ["2-3 Roll InProgress 0", "1-2 Recreate Succeeded 20"]);
    }

    #[test]
    fn a_second_try_is_a_new_entry_and_going_back_cancels_it() {
        let old = Some("1");
        let steps = [
            (State::Draining, "2", old),
            (State::Failed, "2", old),
            (State::Failed, "2", old),
            (State::Draining, "2", old),
            (State::Ready, "1", old),
        ];
        assert_eq!(after(&steps), ["1-2 Recreate Cancelled 0", "1-2 Recreate Failed 0"]);
    }

    #[test]
    fn a_pod_that_terminates_and_still_answers_begins_no_outage_and_ends_no_upgrade() {
        let (mut upgrade, now) = (begin("1", "2", Timestamp::UNIX_EPOCH), Timestamp::UNIX_EPOCH);
        update(&mut upgrade, State::Failed, &Report { serving_version: Some("1".into()), ..Report::default() }, now);
        assert_eq!((upgrade.stopped_at, upgrade.ended_at), (None, None));
    }

    #[test]
    fn a_patch_that_is_taken_back_has_failed() {
        let now = Timestamp::UNIX_EPOCH;
        let status = InstanceStatus { upgrades: vec![begin("1", "2", now)], ..InstanceStatus::default() };
        let report = Report { target_version: Some("1".into()), ..Report::default() };
        let event = Event { reason: Reason::PatchFailed, message: String::new(), warning: true };
        assert_eq!(next(&status, State::Ready, &report, &[event], now)[0].result, FAILED);
    }

    #[test]
    fn a_roll_that_keeps_the_version_is_no_upgrade() {
        assert!(after(&[(State::RollingUpdate, "1", Some("1")), (State::Ready, "1", Some("1"))]).is_empty());
    }
}
