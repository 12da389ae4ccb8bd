//! Computes the status of a realm or a client, without I/O.

use std::time::Duration;

use jiff::Timestamp;
use k8s_openapi::apimachinery::pkg::apis::meta::v1::Condition;

use super::RETRY;
use crate::api::status::{
    DRIFTED, READY, REFERENCES_LOST, STALLED, Standing, Summary, UNDECLARED, WARNING, WEAKENS_SECURITY,
};
use crate::engine::model::problem::{Cause, Problem, list};
use crate::engine::reconcile::converge::Findings;
use crate::engine::safety::undeclared::Undeclared;

pub enum Verdict<'a> {
    Paused(&'a str),
    /// A problem kept the spec from being compared with Keycloak.
    Blocked(&'a Problem),
    Compared(&'a Findings),
}

#[derive(Clone, Copy, strum::IntoStaticStr)]
pub enum Phase {
    Ready,
    Paused,
    Pending,
    Degraded,
    Failed,
}

/// Writes `verdict` into `summary`. Returns the changed conditions that deserve a Warning Event.
pub fn update(summary: &mut Summary, generation: Option<i64>, verdict: &Verdict) -> Vec<Condition> {
    let before = summary.clone();
    let problems = match *verdict {
        Verdict::Paused(message) => {
            let ready = summary.is_ready_at(generation);
            summary.observe(generation, Phase::Paused.into());
            summary.stand(Standing::Paused { ready }, &Cause::Paused.to_string(), message);
            return Vec::new();
        }
        Verdict::Blocked(problem) => std::slice::from_ref(problem),
        Verdict::Compared(Findings { problems, reported, lost, warnings, undeclared, .. }) => {
            if let Some(undeclared) = undeclared {
                let why = of_undeclared(undeclared);
                summary.flag(UNDECLARED, why.as_ref().map(|(reason, message)| (*reason, message.as_str())));
            }
            summary.flag(WARNING, (!warnings.is_empty()).then_some(("MayNotWork", &list(warnings, " "))));
            let message =
                format!("Keycloak differs from the spec, and driftPolicy is Report: {}.", list(reported, "; "));
            summary.flag(DRIFTED, (!reported.is_empty()).then_some(("DriftFound", &message)));
            summary.flag(
                REFERENCES_LOST,
                (!lost.is_empty()).then_some((&Cause::MissingReference.to_string(), &list(lost, " "))),
            );
            problems
        }
    };
    let mut problems: Vec<_> = problems.iter().collect();
    problems.sort_by_key(|problem| std::cmp::Reverse(problem.cause));
    problems.dedup();
    let cause = problems.first().map_or(Cause::Synced, |problem| problem.cause);
    let message = if !problems.is_empty() {
        list(&Vec::from_iter(problems.iter().map(|problem| problem.message.clone())), " ")
    } else if summary.is(REFERENCES_LOST) {
        format!("The spec is applied, except for what the condition {REFERENCES_LOST} names.")
    } else if summary.is(WARNING) {
        format!("The spec is applied, and may not work. See the condition {WARNING}.")
    } else if summary.condition(UNDECLARED).is_some_and(|it| it.reason == WEAKENS_SECURITY) {
        format!("The spec is applied. Keycloak has more, which weakens security. See the condition {UNDECLARED}.")
    } else if summary.is(DRIFTED) {
        "The spec is applied. Keycloak has drifted since.".to_owned()
    } else {
        "Keycloak is in step with the spec.".to_owned()
    };
    let (phase, standing) = phase(cause);
    summary.observe(generation, phase.into());
    summary.stand(standing, &cause.to_string(), &message);

    let is_news = |now: &&Condition| {
        let old = before.condition(&now.type_);
        match now.type_.as_str() {
            READY => matches!(phase, Phase::Degraded | Phase::Failed) && old.is_none_or(|old| old.reason != now.reason),
            UNDECLARED if now.reason != WEAKENS_SECURITY => false,
            DRIFTED | REFERENCES_LOST | WARNING | UNDECLARED => old.is_none_or(|old| old.message != now.message),
            _ => false,
        }
    };
    summary.conditions.iter().filter(is_news).cloned().collect()
}

/// Returns the reason and the message of the condition Undeclared, or `None` if everything is declared.
fn of_undeclared(found: &Result<Vec<Undeclared>, Problem>) -> Option<(&'static str, String)> {
    let found = match found {
        Ok(found) => found,
        Err(problem) => {
            return Some(("NotChecked", format!("The realm's whole export cannot be read. {}", problem.message)));
        }
    };
    let reason = if found.first()?.risk.is_some() { WEAKENS_SECURITY } else { "NotInAnySpec" };
    let found = list(&Vec::from_iter(found.iter().map(ToString::to_string)), "; ");
    Some((
        reason,
        format!("No resource declares this; `keycloak-operator plan --undeclared` prints it as YAML: {found}."),
    ))
}

/// Returns when to retry a write that Keycloak did not keep, since someone may only have overwritten it. The delay is
/// as long as the resource has been stalled, so retries get rarer.
pub fn write_again_after(summary: &Summary, problems: &[Problem], now: Timestamp) -> Option<Duration> {
    let stalled = summary.condition(STALLED);
    let so_far = stalled.and_then(|stalled| now.duration_since(stalled.last_transition_time.0).try_into().ok());
    problems.iter().any(|problem| problem.cause == Cause::NotKept).then(|| RETRY.max(so_far.unwrap_or_default()))
}

fn phase(cause: Cause) -> (Phase, Standing) {
    use Cause::*;
    match cause {
        Synced => (Phase::Ready, Standing::Ready),
        Paused | WaitingForInstance | WaitingForRealm | MissingReference | MissingSecret => {
            (Phase::Pending, Standing::Reconciling)
        }
        Unreachable | Denied | ApiError => (Phase::Degraded, Standing::Reconciling),
        RemovalHeld | InvalidSpec | NotGranted | Conflict | InventoryUnreadable | Refused | NotKept
        | RotationUnavailable => (Phase::Failed, Standing::Stalled),
    }
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn only_what_was_not_kept_is_written_again_and_ever_more_rarely() {
        let (mut summary, not_kept) = (Summary::default(), [Problem::new(Cause::NotKept, "")]);
        assert_eq!(write_again_after(&summary, &not_kept, Timestamp::now()), Some(RETRY));

        update(&mut summary, Some(1), &Verdict::Blocked(&not_kept[0]));
        let (since, minute) = (summary.condition(STALLED).unwrap().last_transition_time.0, Duration::from_mins(1));
        assert_eq!(write_again_after(&summary, &not_kept, since - minute), Some(RETRY));
        assert_eq!(write_again_after(&summary, &not_kept, since + minute), Some(minute));
        assert_eq!(write_again_after(&summary, &[Problem::new(Cause::Refused, "")], since + minute), None);
    }

    #[test]
    fn a_lost_reference_leaves_a_realm_ready_and_warns_once() {
        let (mut summary, findings) =
            (Summary::default(), Findings { lost: vec!["A role is gone.".into()], ..Findings::default() });
        let mut warnings = || update(&mut summary, Some(1), &Verdict::Compared(&findings)).len();
        assert_eq!([warnings(), warnings()], [1, 0]);
        assert!(summary.is(READY) && summary.is(REFERENCES_LOST));
    }
}
