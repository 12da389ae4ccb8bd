//! What the status of a realm or a client says.

use std::time::Duration;

use jiff::Timestamp;

use super::RETRY;
use crate::api::status::{DRIFTED, STALLED, Standing, Summary};
use crate::model::problem::{Problem, Reason};

const MAX_LISTED: usize = 10;

pub enum Verdict<'a> {
    Paused(&'a str),
    /// Nothing was compared.
    Held(&'a Problem),
    Compared {
        problems: &'a [Problem],
        drift: &'a [String],
    },
}

/// Returns the Warning to announce, if the status brings a new one.
pub fn update(summary: &mut Summary, generation: Option<i64>, verdict: &Verdict) -> Option<(String, String)> {
    let before = summary.clone();
    let problems = match *verdict {
        Verdict::Paused(message) => {
            let ready = summary.is_ready_at(generation);
            summary.observe(generation, "Paused");
            summary.stand(Standing::Paused { ready }, &Reason::Paused.to_string(), message);
            return None;
        }
        Verdict::Held(problem) => std::slice::from_ref(problem),
        Verdict::Compared { problems, drift } => {
            let message = format!("Keycloak differs from the spec, and driftPolicy is Report: {}.", list(drift, "; "));
            summary.flag(DRIFTED, (!drift.is_empty()).then_some(("DriftFound", &message)));
            problems
        }
    };
    let mut problems: Vec<_> = problems.iter().collect();
    problems.sort_by_key(|problem| std::cmp::Reverse(problem.reason));
    let reason = problems.first().map_or(Reason::Synced, |problem| problem.reason);
    let messages: Vec<_> = problems.iter().map(|problem| problem.message.clone()).collect();
    let (phase, standing) = phase(reason);
    summary.observe(generation, phase);
    let message =
        if messages.is_empty() { "Keycloak is in step with the spec.".to_owned() } else { list(&messages, " ") };
    let drifted = summary.is(DRIFTED) && messages.is_empty();
    summary.stand(
        standing,
        &reason.to_string(),
        if drifted { "The spec is applied. Keycloak has drifted since." } else { &message },
    );

    let said = |summary: &Summary, kind| {
        summary.condition(kind).map(|condition| (condition.reason.clone(), condition.message.clone()))
    };
    let is_trouble = matches!(phase, "Degraded" | "Failed");
    let trouble = said(summary, "Ready")
        .filter(|(reason, _)| is_trouble && said(&before, "Ready").is_none_or(|(old, _)| old != *reason));
    trouble.or(said(summary, DRIFTED).filter(|now| Some(now) != said(&before, DRIFTED).as_ref()))
}

/// A write that someone overwrites before it is read back looks like one that Keycloak drops. So it is made again,
/// after as long as the resource has been stalled.
pub fn write_again_after(summary: &Summary, problems: &[Problem], now: Timestamp) -> Option<Duration> {
    let stalled = summary.condition(STALLED);
    let so_far = stalled.and_then(|stalled| now.duration_since(stalled.last_transition_time.0).try_into().ok());
    problems.iter().any(|problem| problem.reason == Reason::NotKept).then(|| RETRY.max(so_far.unwrap_or_default()))
}

fn phase(reason: Reason) -> (&'static str, Standing) {
    use Reason::*;
    match reason {
        Synced => ("Ready", Standing::Ready),
        Paused | WaitingForInstance | WaitingForRealm | MissingReference | MissingSecret => {
            ("Pending", Standing::Reconciling)
        }
        Unreachable | Denied | ApiError => ("Degraded", Standing::Reconciling),
        InvalidSpec | NotGranted | Conflict | Refused | NotKept | RotationUnavailable => ("Failed", Standing::Stalled),
    }
}

pub fn list(items: &[String], separator: &str) -> String {
    let more = items.len().checked_sub(MAX_LISTED).filter(|more| *more > 0).map(|more| format!("and {more} more"));
    items.iter().take(MAX_LISTED).cloned().chain(more).collect::<Vec<_>>().join(separator)
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn only_what_was_not_kept_is_written_again_and_ever_more_rarely() {
        let (mut summary, not_kept) = (Summary::default(), [Problem::new(Reason::NotKept, "")]);
        assert_eq!(write_again_after(&summary, &not_kept, Timestamp::now()), Some(RETRY));

        update(&mut summary, Some(1), &Verdict::Compared { problems: &not_kept, drift: &[] });
        let (since, minute) = (summary.condition(STALLED).unwrap().last_transition_time.0, Duration::from_mins(1));
        assert_eq!(write_again_after(&summary, &not_kept, since - minute), Some(RETRY));
        assert_eq!(write_again_after(&summary, &not_kept, since + minute), Some(minute));
        assert_eq!(write_again_after(&summary, &[Problem::new(Reason::Refused, "")], since + minute), None);
    }
}
