//! The guards around a drain. Each runs as a pod, whose outcome is its verdict.

use std::time::Duration;

use serde::{Deserialize, Serialize};

use crate::{Observation, Plan, Reason, Record, Revision};

/// How long a pod may be unable to begin before its guard fails. Registries and volumes have hiccups.
const GRACE: Duration = Duration::from_secs(30);

#[derive(Clone, Copy, Debug, PartialEq, Eq, Hash, Serialize, Deserialize, strum::Display, strum::EnumString)]
#[strum(serialize_all = "kebab-case")]
#[serde(rename_all = "kebab-case")]
pub enum Guard {
    /// Pulls and builds the new image. Its pod then waits, as the standby.
    Preflight,
    /// Tries the backup's image, volume and login while the old version still serves.
    BackupTrial,
    Rehearsal,
    Backup,
}

/// What the spec asks of a drain.
#[derive(Clone, Debug, Default, PartialEq, Eq, Hash)]
pub struct Guards {
    pub desired: Vec<Guard>,
    /// The preflight's pod can serve beside the StatefulSet's.
    pub standby: bool,
    /// `None` while the window is open, or if there is none.
    pub closed_window: Option<ClosedWindow>,
    /// For each guard, and for the new version's start.
    pub timeout: Duration,
    /// The annotation `reconcile-force`. A new value tries a failed guard again.
    pub force: String,
}

#[derive(Clone, Debug, PartialEq, Eq, Hash)]
pub struct ClosedWindow {
    pub until: String,
    pub wait: Duration,
}

#[derive(Clone, Debug, PartialEq, Eq, Hash)]
pub struct GuardPod {
    pub name: String,
    pub guard: Guard,
    /// The target, and the digest of the spec, that it was made for.
    pub made_for: (Revision, String),
    pub terminating: bool,
    pub age: Duration,
    pub outcome: Outcome,
}

/// Each text is a phrase that follows "Pod X ".
#[derive(Clone, Debug, PartialEq, Eq, Hash)]
pub enum Outcome {
    Running,
    NoRoom(String),
    /// Its image or its volume is not there.
    Stuck(String),
    Failed(String),
    Passed {
        took: Duration,
    },
}

/// Stored, because the old version comes back after it: a failure that was forgotten would stop that again.
#[derive(Clone, Debug, PartialEq, Eq, Hash, Serialize, Deserialize)]
pub struct Failure {
    /// What was tried. The failure stands until that changes.
    pub attempt: String,
    pub guard: Guard,
    pub cause: String,
}

/// Where a drain stands.
#[derive(Clone, Debug, PartialEq)]
pub(crate) enum Stage {
    /// The pods of a failed attempt are being removed.
    Retry,
    Run(Guard),
    Failed(Failure),
    Window(ClosedWindow),
    Stop,
    Start,
}

pub(crate) fn stage(seen: &Observation, target: &Revision, record: &mut Record) -> Stage {
    let guards = &seen.spec.guards;
    let attempt = format!("{}/{}/{}", seen.spec.digest, target.config.secrets, guards.force);
    record.failure = seen.record.failure.clone();
    match &record.failure {
        Some(failure) if failure.attempt == attempt => return Stage::Failed(failure.clone()),
        Some(_) if !seen.guards.is_empty() => return Stage::Retry,
        _ => record.failure = None,
    }

    let serving = seen.anything_serves() && !seen.stop_has_begun();
    let is_due = |&guard: &Guard| guards.desired.contains(&guard) && passed(seen, target, guard).is_none();
    let before_the_stop = [(Guard::Preflight, true), (Guard::BackupTrial, serving), (Guard::Rehearsal, serving)];
    let due = before_the_stop.into_iter().filter_map(|(guard, applies)| applies.then_some(guard)).find(is_due);
    let guard = match (due, &guards.closed_window) {
        (Some(guard), _) => guard,
        (None, Some(window)) if serving => return Stage::Window(window.clone()),
        _ if !seen.drained() => return Stage::Stop,
        _ if is_due(&Guard::Backup) => Guard::Backup,
        _ => return Stage::Start,
    };
    let Some(cause) = cause_of_failure(seen, target, guard) else { return Stage::Run(guard) };
    Stage::Failed(record.failure.insert(Failure { attempt, guard, cause }).clone())
}

fn cause_of_failure(seen: &Observation, target: &Revision, guard: Guard) -> Option<String> {
    // The other guards can wait for room: the old version serves meanwhile.
    let urgent = guard == Guard::Backup;
    let Some(pod) = pod(seen, target, guard) else {
        return seen.refusal.as_ref().filter(|_| urgent).map(|why| format!("Its pod cannot be created: {why}"));
    };
    let what = match &pod.outcome {
        Outcome::Failed(what) => what,
        Outcome::Stuck(what) if pod.age >= GRACE => what,
        Outcome::NoRoom(what) if urgent && pod.age >= GRACE => what,
        Outcome::Running if pod.age >= seen.spec.guards.timeout => "did not end within spec.upgrade.startTimeout",
        _ => return None,
    };
    Some(format!("Pod {} {what}", pod.name))
}

/// The pod that speaks for `guard`. One that has passed outlives changes that do not reach the server.
pub(crate) fn pod<'a>(seen: &'a Observation, target: &Revision, guard: Guard) -> Option<&'a GuardPod> {
    seen.guards.iter().find(|pod| {
        let (server, spec) = &pod.made_for;
        let current = *spec == seen.spec.digest || matches!(pod.outcome, Outcome::Passed { .. });
        pod.guard == guard && !pod.terminating && server == target && current
    })
}

pub(crate) fn passed<'a>(seen: &'a Observation, target: &Revision, guard: Guard) -> Option<(&'a str, Duration)> {
    let pod = pod(seen, target, guard)?;
    let Outcome::Passed { took } = pod.outcome else { return None };
    Some((&pod.name, took))
}

/// Makes the pod that `stage` needs, and removes those that no longer count.
pub(crate) fn tend(seen: &Observation, target: &Revision, stage: &Stage, plan: &mut Plan) {
    keep_only(seen, plan, |found| {
        let has_passed = passed(seen, target, found.guard).is_some_and(|(name, _)| name == found.name);
        match stage {
            Stage::Retry => false,
            // For its log.
            Stage::Failed(_) => matches!(found.outcome, Outcome::Failed(_)),
            Stage::Run(guard) if *guard == found.guard => pod(seen, target, *guard) == Some(found),
            Stage::Start => has_passed,
            // A backup only counts if no server has run since.
            _ => has_passed && found.guard != Guard::Backup,
        }
    });
    if let Stage::Run(guard) = *stage
        && seen.guards.iter().all(|pod| pod.guard != guard)
        && seen.refusal.is_none()
    {
        plan.create_guard = Some((guard, target.clone()));
    }
    plan.report.rehearsal = passed(seen, target, Guard::Rehearsal).map(|(_, took)| took);
}

pub(crate) fn keep_only(seen: &Observation, plan: &mut Plan, keep: impl Fn(&GuardPod) -> bool) {
    let surplus = seen.guards.iter().filter(|pod| !pod.terminating && !keep(pod));
    plan.delete_pods.extend(surplus.map(|pod| pod.name.clone()));
}

/// What the status says while `guard` runs.
pub(crate) fn progress(seen: &Observation, target: &Revision, guard: Guard) -> (Reason, String) {
    let name = &target.release.name;
    let (reason, doing, way_round) = match guard {
        Guard::Preflight => (Reason::Preflight, format!("Pulling and building {name}."), "set preflight: false"),
        Guard::BackupTrial => (Reason::Preflight, "Checking that a backup can be made.".into(), "remove backup"),
        Guard::Rehearsal => {
            (Reason::Rehearsing, format!("{name} migrates a copy of the database."), "remove rehearsal")
        }
        Guard::Backup => (Reason::BackingUp, format!("Backing up before {name} starts."), "remove backup"),
    };
    let no_room = |why| {
        let remedy = format!("Make room, or {way_round} in spec.upgrade to go on without it.");
        (Reason::NoRoom, format!("The cluster has no room for the {guard} pod. {remedy} {why}"))
    };
    match (pod(seen, target, guard).map(|pod| (&pod.name, &pod.outcome)), &seen.refusal) {
        (None, Some(why)) => no_room(format!("It cannot be created: {why}")),
        (Some((pod, Outcome::NoRoom(what))), _) => no_room(format!("Pod {pod} {what}")),
        (Some((pod, Outcome::Stuck(what))), _) => (reason, format!("{doing} Pod {pod} {what}")),
        _ => (reason, doing),
    }
}

impl Failure {
    pub(crate) fn explain(&self) -> (Reason, String) {
        let reason = match self.guard {
            Guard::Preflight | Guard::BackupTrial => Reason::PreflightFailed,
            Guard::Rehearsal => Reason::RehearsalFailed,
            Guard::Backup => Reason::BackupFailed,
        };
        let remedy = "Correct the spec, or change the annotation k8s.bnerd.com/reconcile-force to try again.";
        let cause = self.cause.trim_end_matches('.');
        (reason, format!("The {} failed, and the new version was not started. {cause}. {remedy}", self.guard))
    }
}
