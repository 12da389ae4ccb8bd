//! What the status of a realm or a client says.

use crate::api::status::{DRIFTED, Standing, Summary};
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
