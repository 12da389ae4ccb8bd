//! The pods that work around a change, apart from the servers. A pod's outcome is its verdict.

use std::time::Duration;

use serde::{Deserialize, Serialize};

use crate::{Backup, GuardPlan, Observation, Plan, Reason, Record, Revision, Version};

/// How long a pod may be unable to begin before its guard fails. Registries and volumes have hiccups.
pub(crate) const GRACE: Duration = Duration::from_secs(30);

#[derive(Clone, Copy, Debug, PartialEq, Eq, Hash, Serialize, Deserialize, strum::Display, strum::EnumString)]
#[strum(serialize_all = "kebab-case")]
#[serde(rename_all = "kebab-case")]
pub enum Guard {
    /// Pulls and builds the new image. Its pod then waits, as the standby.
    Preflight,
    /// Asks the database for its version, and for the servers that use it.
    DatabaseCheck,
    /// Asks Keycloak whether a change can roll.
    CompatibilityCheck,
    /// Tries the backup's image, volume and login while the old version still serves.
    BackupTrial,
    /// Reads a backup to its end while the server still runs.
    RestoreTrial,
    Rehearsal,
    /// Keeps connections waiting while nothing serves.
    Holder,
    Backup,
    Restore,
    /// Makes a temporary admin with Keycloak's `bootstrap-admin`.
    AdminRecovery,
}

impl Guard {
    pub(crate) fn is_check(self) -> bool {
        matches!(self, Self::DatabaseCheck | Self::CompatibilityCheck)
    }
}

/// What the spec asks of a change.
#[derive(Clone, Debug, Default, PartialEq, Eq, Hash)]
pub struct Guards {
    /// Of those that can be switched off.
    pub desired: Vec<Guard>,
    /// One more pod can serve beside the StatefulSet's.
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
    /// Its node does not answer.
    pub lost: bool,
    pub age: Duration,
    pub outcome: Outcome,
    pub findings: Findings,
}

/// Each text is a phrase that follows "Pod X ".
#[derive(Clone, Debug, PartialEq, Eq, Hash)]
pub enum Outcome {
    Running,
    NoRoom(String),
    /// Its image, its volume or its database is not there. The kubelet goes on trying.
    Stuck(String),
    Failed(String),
    Passed {
        took: Duration,
    },
}

/// What a pod that has passed reports.
#[derive(Clone, Debug, Default, PartialEq, Eq, Hash)]
pub struct Findings {
    /// The highest version that has migrated the database.
    pub database: Option<Version>,
    /// Servers that use the database and are not this instance's.
    pub other_servers: Vec<String>,
    /// What `update-compatibility metadata` wrote.
    pub metadata: Option<String>,
    /// What `update-compatibility check` has against a roll.
    pub recreate: Option<String>,
    /// The backup that was read.
    pub backup: Option<Backup>,
    /// That backup has been restored into the database, now or earlier.
    pub restored: bool,
    /// The backups on the volume, the newest first.
    pub backups: Option<Vec<String>>,
}

/// Stored, because the old version comes back after it: a failure that was forgotten would stop that again.
#[derive(Clone, Debug, PartialEq, Eq, Hash, Serialize, Deserialize)]
pub struct Failure {
    /// What was tried. The failure stands until that changes.
    pub attempt: String,
    pub guard: Guard,
    pub cause: String,
    /// The database is newer than the target.
    #[serde(default, skip_serializing_if = "std::ops::Not::not")]
    pub downgrade: bool,
}

/// Where a change stands.
#[derive(Clone, Debug, PartialEq)]
pub(crate) enum Stage {
    /// The pods of a failed attempt are being removed.
    Retry,
    Run(GuardPlan),
    Failed(Failure),
    Window(ClosedWindow),
    Stop,
    Start,
}

impl GuardPod {
    pub(crate) fn has_passed(&self) -> bool {
        matches!(self.outcome, Outcome::Passed { .. })
    }

    pub(crate) fn may_write(&self) -> bool {
        let has_ended = matches!(self.outcome, Outcome::Passed { .. } | Outcome::Failed(_));
        matches!(self.guard, Guard::Restore | Guard::AdminRecovery) && !has_ended
    }

    /// It counts for nothing, and another pod takes its place.
    pub(crate) fn is_written_off(&self) -> bool {
        let has_work_left = !self.has_passed() || matches!(self.guard, Guard::Preflight | Guard::Holder);
        self.lost && !self.may_write() && (has_work_left || self.terminating)
    }

    /// Why it is given up, after `to_begin` without beginning or `to_end` in all.
    pub(crate) fn fault(&self, to_begin: Duration, to_end: Duration) -> Option<String> {
        let what = match &self.outcome {
            Outcome::Failed(what) => what,
            Outcome::Stuck(what) | Outcome::NoRoom(what) if self.age >= to_begin => what,
            Outcome::Running if self.age >= to_end => "did not end within spec.upgrade.startTimeout",
            _ => return None,
        };
        Some(format!("Pod {} {what}", self.name))
    }
}

pub(crate) fn attempt(seen: &Observation, target: &Revision) -> String {
    format!("{}/{}/{}", seen.spec.digest, target.config.secrets, seen.spec.guards.force)
}

/// Where a stored failure leaves the change, for as long as it has a say.
pub(crate) fn after_failure(seen: &Observation, attempt: &str, record: &mut Record) -> Option<Stage> {
    let failure = seen.record.failure.clone()?;
    let stands = failure.attempt == attempt && !(failure.downgrade && seen.spec.allow_downgrade);
    let has_pods = seen.guards.iter().any(|pod| pod.guard != Guard::Holder && !pod.is_written_off());
    let stage = if stands { Stage::Failed(failure.clone()) } else { has_pods.then_some(Stage::Retry)? };
    record.failure = Some(failure);
    Some(stage)
}

/// The pod that speaks for `guard`. One that has passed outlives changes that do not reach the server, unless it
/// is about the backup that the spec names.
pub(crate) fn pod<'a>(seen: &'a Observation, target: &Revision, guard: Guard) -> Option<&'a GuardPod> {
    seen.guards.iter().find(|pod| {
        let (server, spec) = &pod.made_for;
        let outlives = pod.has_passed() && !matches!(guard, Guard::RestoreTrial | Guard::Restore);
        pod.guard == guard
            && !pod.terminating
            && !pod.is_written_off()
            && server == target
            && (*spec == seen.spec.digest || outlives)
    })
}

pub(crate) fn passed<'a>(seen: &'a Observation, target: &Revision, guard: Guard) -> Option<&'a GuardPod> {
    pod(seen, target, guard).filter(|pod| pod.has_passed())
}

/// Why the API server will not create the pod.
pub(crate) fn refusal(seen: &Observation, guard: Guard) -> Option<String> {
    let (_, why) = seen.refusals.iter().find(|(refused, _)| *refused == guard)?;
    Some(format!("The {guard} pod cannot be created: {why}"))
}

/// Makes the pod that `stage` needs, and removes those that no longer count.
pub(crate) fn provide(seen: &Observation, target: &Revision, stage: &Stage, plan: &mut Plan) {
    let is_final = plan.record.failure.is_some();
    keep_only(seen, plan, |found| {
        let speaks = |server| pod(seen, server, found.guard) == Some(found);
        // A check that was given up stays, or it would be due again.
        let is_done = speaks(target) && (found.has_passed() || found.guard.is_check());
        match stage {
            Stage::Retry => false,
            // It may yet begin.
            Stage::Failed(_) if !is_final => speaks(target),
            // For its log.
            Stage::Failed(_) => matches!(found.outcome, Outcome::Failed(_)),
            Stage::Run(run) if run.guard == found.guard => speaks(&run.server),
            Stage::Run(GuardPlan { guard: Guard::Restore | Guard::AdminRecovery, .. }) | Stage::Start => is_done,
            // What the database says counts just before the stop.
            Stage::Window(_) if found.guard == Guard::DatabaseCheck => false,
            // A backup only counts if no server has run since.
            _ => is_done && found.guard != Guard::Backup,
        }
    });
    if let Stage::Run(run) = stage {
        create(seen, run, plan);
    }
    plan.report.rehearsal = passed(seen, target, Guard::Rehearsal).and_then(|pod| match pod.outcome {
        Outcome::Passed { took } => Some(took),
        _ => None,
    });
}

pub(crate) fn create(seen: &Observation, run: &GuardPlan, plan: &mut Plan) {
    // An earlier holder may take minutes to see its connections out.
    let is_in_the_way = |pod: &GuardPod| {
        pod.guard == run.guard && !(pod.guard == Guard::Holder && pod.terminating) && !pod.is_written_off()
    };
    if !seen.guards.iter().any(is_in_the_way) && refusal(seen, run.guard).is_none() {
        plan.create_guard = Some(run.clone());
    }
}

/// The holder has rules of its own.
pub(crate) fn keep_only(seen: &Observation, plan: &mut Plan, keep: impl Fn(&GuardPod) -> bool) {
    let surplus = seen
        .guards
        .iter()
        .filter(|pod| !pod.terminating && (pod.is_written_off() || (pod.guard != Guard::Holder && !keep(pod))));
    plan.delete_pods.extend(surplus.map(|pod| pod.name.clone()));
}

/// What the status says while a guard runs.
pub(crate) fn progress(seen: &Observation, run: &GuardPlan) -> (Reason, String) {
    let (guard, name, input) = (run.guard, &run.server.release.name, run.input.as_deref().unwrap_or_default());
    let (reason, doing) = match guard {
        Guard::Preflight => (Reason::Preflight, format!("Pulling and building {name}.")),
        Guard::DatabaseCheck => (Reason::Preflight, "Asking the database for its version.".into()),
        Guard::CompatibilityCheck => {
            (Reason::Preflight, format!("Asking Keycloak {name} whether the change can roll."))
        }
        Guard::BackupTrial => (Reason::Preflight, "Checking that a backup can be made.".into()),
        Guard::RestoreTrial => (Reason::Preflight, format!("Checking the backup {input}.")),
        Guard::Rehearsal => (Reason::Rehearsing, format!("{name} migrates a copy of the database.")),
        Guard::Holder => (Reason::StartingHolder, "Starting the pod that will keep requests waiting.".into()),
        Guard::Backup => (Reason::BackingUp, format!("Backing up before {name} starts.")),
        Guard::Restore => (Reason::Restoring, format!("Restoring the backup {input}.")),
        Guard::AdminRecovery => (Reason::RecoveringAccess, "Making a temporary admin for the operator.".into()),
    };
    let way_round = match guard {
        Guard::Preflight | Guard::DatabaseCheck | Guard::CompatibilityCheck => Some("set preflight: false"),
        Guard::BackupTrial | Guard::Backup => Some("remove backup"),
        Guard::Rehearsal => Some("remove rehearsal"),
        Guard::Holder => Some("set holdRequests: false"),
        Guard::RestoreTrial | Guard::Restore | Guard::AdminRecovery => None,
    };
    let no_room = |why| {
        let or = way_round.map(|way| format!(", or {way} in spec.upgrade to go on without it")).unwrap_or_default();
        (Reason::NoRoom, format!("The cluster has no room for the {guard} pod. Make room{or}. {why}"))
    };
    match (pod(seen, &run.server, guard).map(|pod| (&pod.name, &pod.outcome)), refusal(seen, guard)) {
        (None, Some(why)) => no_room(why),
        (Some((pod, Outcome::NoRoom(what))), _) => no_room(format!("Pod {pod} {what}")),
        (Some((pod, Outcome::Stuck(what))), _) => (reason, format!("{doing} Pod {pod} {what}")),
        _ => (reason, doing),
    }
}

impl Failure {
    pub(crate) fn explain(&self) -> (Reason, String) {
        let cause = self.cause.trim_end_matches('.');
        let (reason, result) = match self.guard {
            _ if self.downgrade => return (Reason::VersionDowngradeBlocked, format!("{cause}.")),
            Guard::RestoreTrial | Guard::Restore => (Reason::RestoreFailed, "the backup was not put in place"),
            Guard::Rehearsal => (Reason::RehearsalFailed, "the new version was not started"),
            Guard::Backup => (Reason::BackupFailed, "the new version was not started"),
            _ => (Reason::PreflightFailed, "the new version was not started"),
        };
        let remedy = "Correct the spec, or change the annotation k8s.bnerd.com/reconcile-force to try again.";
        (reason, format!("The {} failed, and {result}. {cause}. {remedy}", self.guard))
    }
}
