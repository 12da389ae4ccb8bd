//! Guards: the pods that check, back up or otherwise protect a change. A guard passes or fails with its pod.

use std::time::Duration;

use serde::{Deserialize, Serialize};

use crate::draining::checking_database;
use crate::goal::Change;
use crate::{Backup, GuardPlan, Observation, Reason, Revision, Version};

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
    /// Loads a backup beside the live tables while the server still runs.
    RestoreTrial,
    Rehearsal,
    /// Copies the database while the old version still serves. The same pod later finishes the backup.
    BackupCopy,
    /// Keeps connections waiting while nothing serves.
    Holder,
    Backup,
    Restore,
    /// Makes a temporary admin with Keycloak's `bootstrap-admin`.
    AdminRecovery,
    /// Drops what a restore has left in the database.
    RestoreCleanup,
    /// A backup while the servers run, by the schedule or on request.
    ScheduledBackup,
}

impl Guard {
    /// Returns the change to the spec that skips this guard, for messages.
    pub(crate) fn remedy(self) -> Option<&'static str> {
        match self {
            Self::Preflight | Self::DatabaseCheck | Self::CompatibilityCheck => {
                Some("set preflight: false in spec.upgrade")
            }
            Self::BackupTrial | Self::BackupCopy | Self::Backup => Some("remove backup from the spec"),
            Self::Rehearsal => Some("remove rehearsal from spec.upgrade"),
            Self::Holder => Some("set holdRequests: false in spec.upgrade"),
            _ => None,
        }
    }

    /// Whether this guard's pod is created and deleted independently of the change under way.
    pub(crate) fn has_own_rules(self) -> bool {
        matches!(self, Self::Holder | Self::ScheduledBackup)
    }
}

/// What the spec asks of a change.
#[derive(Clone, Debug, Default, PartialEq, Eq, Hash)]
pub struct Guards {
    /// The optional guards that are switched on.
    pub desired: Vec<Guard>,
    /// One more pod can serve beside the StatefulSet's.
    pub standby: bool,
    /// `None` while the window is open, or if there is none.
    pub closed_window: Option<ClosedWindow>,
    /// The time limit for each guard, and for the new version's start.
    pub timeout: Duration,
    /// How long the holder keeps requests waiting.
    pub hold_timeout: Duration,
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
    /// The target and the spec digest that the pod was made for. A scheduled backup has its run in place of the digest.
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
    /// The image cannot be pulled. The kubelet goes on trying.
    NoImage(String),
    /// The pod lacks something else, such as its volume or its database. The kubelet goes on trying.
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
    /// Every pod of the old workload is among the database's servers, and answers.
    pub reaches_old_pods: bool,
    /// What `update-compatibility metadata` wrote.
    pub metadata: Option<String>,
    /// What `update-compatibility check` has against a roll.
    pub recreate: Option<String>,
    /// The backup that was read.
    pub backup: Option<Backup>,
    /// Whether `backup` has been restored into the database, now or earlier.
    pub restored: bool,
    /// Why `latest` restores nothing.
    pub skipped: Option<Skipped>,
    /// Sentences for people about what a restore brings back, or what a backup has left undone.
    pub remark: Option<String>,
    /// The backups that are kept, the newest first.
    pub backups: Option<Vec<Backup>>,
    /// How long a backup keeps callers waiting in a full stop.
    pub backup_wait: Option<Duration>,
    /// The pod has done nothing, since the database's server needs the tools of this image.
    pub needs_image: Option<String>,
    /// How long the new version took to start on the copy and migrate it.
    pub migration: Option<Duration>,
}

#[derive(Clone, Copy, Debug, PartialEq, Eq, Hash, strum::EnumString)]
#[strum(serialize_all = "kebab-case")]
pub enum Skipped {
    HasData,
    NoBackup,
}

/// A guard's failure. It is stored, or the next reconcile would stop the old version again for the same attempt.
#[derive(Clone, Debug, PartialEq, Eq, Hash, Serialize, Deserialize)]
pub struct Failure {
    /// The `Change::attempt` that failed. The failure stands until the attempt changes.
    pub attempt: String,
    pub guard: Guard,
    pub cause: String,
    /// The database is newer than the target.
    #[serde(default, skip_serializing_if = "std::ops::Not::not")]
    pub downgrade: bool,
}

/// A guard's proof, or why there is none.
pub(crate) type Verdict<Proof> = Result<Proof, NotPassed>;

pub(crate) enum NotPassed {
    Waiting(Box<Waiting>),
    /// A failure that is not final ends by itself, once the pod begins.
    Failed {
        failure: Failure,
        is_final: bool,
    },
}

pub(crate) struct Waiting {
    pub reason: Reason,
    pub message: String,
    pub pods: Pods,
    /// What a person can do to end the wait.
    pub remedy: Option<&'static str>,
}

/// What happens to the guards' pods during a wait.
pub(crate) enum Pods {
    Keep,
    KeepAllBut(Guard),
    Run(GuardPlan),
    /// Delete the pods, which are left from a failed attempt.
    Remove,
}

impl Waiting {
    pub(crate) fn new(reason: Reason, message: String) -> Self {
        Self { reason, message, pods: Pods::Keep, remedy: None }
    }
}

impl From<Waiting> for NotPassed {
    fn from(waiting: Waiting) -> Self {
        Self::Waiting(Box::new(waiting))
    }
}

/// A guard's pod, and what the status says while it runs.
pub(crate) struct Task {
    pub pod: GuardPlan,
    pub reason: Reason,
    pub doing: String,
}

impl Task {
    pub(crate) fn new(guard: Guard, change: &Change, reason: Reason, doing: String) -> Self {
        Self {
            pod: GuardPlan { is_before_restore: change.restore.is_some(), ..GuardPlan::of(guard, &change.target) },
            reason,
            doing,
        }
    }

    /// Returns the pod once it has passed. The old version still serves, so the pod may wait for room or recover.
    pub(crate) fn before_the_stop<'a>(self, observed: &'a Observation, change: &Change) -> Verdict<&'a GuardPod> {
        let Some(pod) = pod(observed, &self.pod.server, self.pod.guard) else { return Err(self.waiting(observed)) };
        let to_begin = if matches!(pod.outcome, Outcome::NoRoom(_)) { Duration::MAX } else { GRACE };
        match pod.fault(to_begin, observed.spec.guards.timeout) {
            Some(cause) => {
                let is_final = !pod.is_retried_by_kubelet();
                Err(NotPassed::Failed { failure: Failure::new(change, pod.guard, cause), is_final })
            }
            None if pod.has_passed() => Ok(pod),
            None => Err(self.waiting(observed)),
        }
    }

    /// Returns the pod once it has passed. Nothing serves, so a pod that cannot begin fails the guard for good.
    pub(crate) fn after_the_stop<'a>(self, observed: &'a Observation, change: &Change) -> Verdict<&'a GuardPod> {
        let guard = self.pod.guard;
        let pod = pod(observed, &self.pod.server, guard);
        match pod.map_or_else(|| refusal(observed, guard), |pod| pod.fault(GRACE, observed.spec.guards.timeout)) {
            Some(cause) => Err(failed(change, guard, cause)),
            None => pod.filter(|pod| pod.has_passed()).ok_or_else(|| self.waiting(observed)),
        }
    }

    pub(crate) fn waiting(self, observed: &Observation) -> NotPassed {
        let Self { pod: plan, reason, doing } = self;
        let (guard, remedy) = (plan.guard, plan.guard.remedy());
        let or = remedy.map(|way| format!(", or {way} to go on without it")).unwrap_or_default();
        let no_room =
            |why| (Reason::NoRoom, format!("The cluster has no room for the {guard} pod. Make room{or}. {why}"));
        let pod = pod(observed, &plan.server, guard).map(|pod| (&pod.name, &pod.outcome));
        let (reason, message) = match (pod, refusal(observed, guard)) {
            (None, Some(why)) => no_room(why),
            (Some((pod, Outcome::NoRoom(what))), _) => no_room(format!("Pod {pod} {what}")),
            // The servers need the same image, so it would not help to go on without the check.
            (Some((pod, Outcome::NoImage(what))), _) if guard == Guard::DatabaseCheck => {
                (reason, format!("Pod {pod} {}. It goes on trying: correct the cause.", what.trim_end_matches('.')))
            }
            (Some((pod, Outcome::NoImage(what) | Outcome::Stuck(what) | Outcome::Failed(what))), _) => {
                let what = what.trim_end_matches('.');
                let reason = if guard == Guard::DatabaseCheck { Reason::DatabaseNotAnswering } else { reason };
                (reason, format!("{doing} Pod {pod} {what}. It goes on trying: correct the cause{or}."))
            }
            _ => (reason, doing),
        };
        Waiting { reason, message, pods: Pods::Run(plan), remedy }.into()
    }
}

impl GuardPod {
    pub fn has_passed(&self) -> bool {
        matches!(self.outcome, Outcome::Passed { .. })
    }

    pub(crate) fn has_failed(&self) -> bool {
        matches!(self.outcome, Outcome::Failed(_))
    }

    pub(crate) fn is_retried_by_kubelet(&self) -> bool {
        matches!(self.outcome, Outcome::NoImage(_) | Outcome::Stuck(_))
    }

    pub(crate) fn may_write(&self) -> bool {
        matches!(self.guard, Guard::Restore | Guard::AdminRecovery) && !self.has_passed() && !self.has_failed()
    }

    /// Whether this pod's outcome counts for `target`. A pod that has passed still counts after a spec change that
    /// leaves the server alone, unless it restores or copies the database.
    pub(crate) fn is_current(&self, observed: &Observation, target: &Revision) -> bool {
        let (server, spec) = &self.made_for;
        let outlives =
            self.has_passed() && !matches!(self.guard, Guard::RestoreTrial | Guard::Restore | Guard::BackupCopy);
        let is_spent = self.findings.needs_image.is_some()
            || (self.guard == Guard::DatabaseCheck && checking_database::is_spent(observed, self));
        !self.terminating
            && !self.is_written_off()
            && !is_spent
            && server == target
            && (*spec == observed.spec.digest || outlives)
    }

    /// Whether the pod is on a lost node and is ignored, so that another pod can take its place.
    pub(crate) fn is_written_off(&self) -> bool {
        let has_work_left =
            !self.has_passed() || matches!(self.guard, Guard::Preflight | Guard::Holder | Guard::BackupCopy);
        self.lost && !self.may_write() && (has_work_left || self.terminating)
    }

    /// Returns why the pod is given up: it failed, did not begin within `to_begin`, or did not end within `to_end`.
    pub(crate) fn fault(&self, to_begin: Duration, to_end: Duration) -> Option<String> {
        let what = match &self.outcome {
            Outcome::Failed(what) => what,
            Outcome::NoRoom(what) | Outcome::NoImage(what) | Outcome::Stuck(what) if self.age >= to_begin => what,
            Outcome::Running if self.age >= to_end => "did not end within spec.upgrade.startTimeout",
            _ => return None,
        };
        Some(format!("Pod {} {what}", self.name))
    }
}

impl Failure {
    fn new(change: &Change, guard: Guard, cause: String) -> Self {
        Self { attempt: change.attempt.clone(), guard, cause, downgrade: false }
    }

    pub(crate) fn explain(&self) -> (Reason, String) {
        let cause = self.cause.trim_end_matches('.');
        let (reason, result) = match self.guard {
            _ if self.downgrade => return (Reason::VersionDowngradeBlocked, format!("{cause}.")),
            Guard::RestoreTrial | Guard::Restore => (Reason::RestoreFailed, "the backup was not put in place"),
            Guard::Rehearsal => (Reason::RehearsalFailed, "the new version was not started"),
            Guard::BackupCopy | Guard::Backup => (Reason::BackupFailed, "the new version was not started"),
            _ => (Reason::PreflightFailed, "the new version was not started"),
        };
        let remedy = "Correct the spec, or change the annotation k8s.bnerd.com/reconcile-force to try again.";
        (reason, format!("The {} failed, and {result}. {cause}. {remedy}", self.guard))
    }
}

pub(crate) fn failed(change: &Change, guard: Guard, cause: String) -> NotPassed {
    NotPassed::Failed { failure: Failure::new(change, guard, cause), is_final: true }
}

pub(crate) fn attempt(observed: &Observation, target: &Revision) -> String {
    format!("{}/{}/{}", observed.spec.digest, target.config.secrets, observed.spec.guards.force)
}

/// A stored failure stands until the attempt changes. The new attempt then waits until the old one's pods are gone.
pub(crate) fn earlier_failure(observed: &Observation, change: &Change) -> Verdict<()> {
    let Some(failure) = &observed.record.failure else { return Ok(()) };
    if failure.attempt == change.attempt && !(failure.downgrade && observed.spec.allow_downgrade) {
        Err(NotPassed::Failed { failure: failure.clone(), is_final: true })
    } else if observed.guards.iter().any(|pod| !pod.guard.has_own_rules() && !pod.is_written_off()) {
        Err(Waiting { pods: Pods::Remove, ..Waiting::new(Reason::Preflight, "Trying again.".to_owned()) }.into())
    } else {
        Ok(())
    }
}

pub(crate) fn pod<'a>(observed: &'a Observation, target: &Revision, guard: Guard) -> Option<&'a GuardPod> {
    observed.guards.iter().find(|pod| pod.guard == guard && pod.is_current(observed, target))
}

pub(crate) fn passed<'a>(observed: &'a Observation, target: &Revision, guard: Guard) -> Option<&'a GuardPod> {
    pod(observed, target, guard).filter(|pod| pod.has_passed())
}

/// Why the API server will not create the pod.
pub(crate) fn refusal(observed: &Observation, guard: Guard) -> Option<String> {
    let (_, why) = observed.refusals.iter().find(|(refused, _)| *refused == guard)?;
    Some(format!("The {guard} pod cannot be created: {why}"))
}
