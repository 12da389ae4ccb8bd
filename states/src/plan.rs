//! What a step decides.

use std::time::Duration;

use serde::{Deserialize, Serialize};

use crate::{
    Backup, FailedPatch, Failure, Floor, Guard, Holding, Metadata, Patch, Recovery, Resolution, RestoreNote, Revision,
    Rollback, Scheduled, Spec, TakeoverPlan, Transition, Upgrade,
};

#[derive(Clone, Debug, Default, PartialEq, Eq)]
pub struct Plan {
    pub report: Report,
    pub events: Vec<Event>,
    /// To be stored before anything below is done.
    pub record: Record,
    /// Bring the children, the admin Secret and the volume in line with the spec.
    pub provide: bool,
    /// Only add what is missing: the pods that serve, or may come back, are those of an earlier spec.
    pub only_add: bool,
    /// The spec cannot be applied, so only a Service that was deleted is made again.
    pub keep_reachable: bool,
    /// Pods to delete. This and the following actions are carried out in the order of the fields.
    pub delete_pods: Vec<String>,
    /// `None` leaves the StatefulSet alone.
    pub workload: Option<WorkloadPlan>,
    /// `None` leaves the old workload and its Service alone.
    pub takeover: Option<TakeoverPlan>,
    pub create_guard: Option<GuardPlan>,
    /// The preflight's pod, which is to start its JVM early, still without access to the database.
    pub prepare_standby: Option<String>,
    /// The preflight's pod, which is to start its server.
    pub start_standby: Option<String>,
    /// Log in to the server, and repair the operator's access if need be.
    pub check_access: bool,
    /// When to look again if nothing happens.
    pub recheck: Duration,
    /// The transitions that this step took, in order.
    pub path: Vec<Transition>,
}

/// What must outlive the status, and the instance itself.
#[derive(Clone, Debug, Default, PartialEq, Eq, Hash, Serialize, Deserialize)]
#[serde(rename_all = "camelCase")]
pub struct Record {
    #[serde(default, skip_serializing_if = "Option::is_none")]
    pub resolution: Option<Resolution>,
    #[serde(default)]
    pub floor: Floor,
    #[serde(default, skip_serializing_if = "Option::is_none")]
    pub failure: Option<Failure>,
    /// The backups that were last seen, the newest first.
    #[serde(default, skip_serializing_if = "Vec::is_empty")]
    pub backups: Vec<Backup>,
    /// The backups that have been restored, and never are again.
    #[serde(default, skip_serializing_if = "Vec::is_empty")]
    pub restored: Vec<String>,
    /// A MariaDB restore in format 2 was begun and not finished, so no server may start.
    #[serde(default, skip_serializing_if = "std::ops::Not::not")]
    pub half_restored: bool,
    #[serde(default, skip_serializing_if = "Option::is_none")]
    pub rollback: Option<Rollback>,
    #[serde(default, skip_serializing_if = "Option::is_none")]
    pub recovery: Option<Recovery>,
    #[serde(default, skip_serializing_if = "Vec::is_empty")]
    pub metadata: Vec<Metadata>,
    #[serde(default, skip_serializing_if = "Option::is_none")]
    pub scheduled: Option<Scheduled>,
    /// The image whose tools fit the database's server.
    #[serde(default, skip_serializing_if = "Option::is_none")]
    pub database_image: Option<String>,
    /// How long the last backup kept callers waiting, or would have.
    #[serde(default, skip_serializing_if = "Option::is_none")]
    pub backup_wait_seconds: Option<u64>,
    #[serde(default, skip_serializing_if = "Option::is_none")]
    pub last_restore: Option<RestoreNote>,
    /// A restore has left tables beside Keycloak's.
    #[serde(default, skip_serializing_if = "std::ops::Not::not")]
    pub needs_cleanup: bool,
    #[serde(default, skip_serializing_if = "Option::is_none")]
    pub patch: Option<Patch>,
    #[serde(default, skip_serializing_if = "Option::is_none")]
    pub failed_patch: Option<FailedPatch>,
    /// The old workload that the instance's servers have taken over from.
    #[serde(default, skip_serializing_if = "Option::is_none")]
    pub taken_over: Option<String>,
    /// The attempt in which the old workload's pods were unreachable. That attempt stops them first.
    #[serde(default, skip_serializing_if = "Option::is_none")]
    pub unreachable_in: Option<String>,
}

impl Record {
    /// Returns the stored floor, or else a floor at the spec's `existingVersion`.
    pub(crate) fn floor_for(&self, spec: &Spec) -> Floor {
        let converged = if self.floor.lowest().is_some() { self.floor.converged } else { spec.existing_version };
        Floor { converged, ..self.floor.clone() }
    }

    /// `existingVersion` is stored with the first change to the floor and no earlier, so that a typo can be corrected.
    pub(crate) fn floor_mut(&mut self, spec: &Spec) -> &mut Floor {
        if self.floor.lowest().is_none() {
            self.floor.converged = spec.existing_version;
        }
        &mut self.floor
    }
}

#[derive(Clone, Debug, PartialEq, Eq)]
pub struct GuardPlan {
    pub guard: Guard,
    /// The pod is made from this revision's template.
    pub server: Revision,
    /// The backup to restore, the metadata to check against, or the run of a scheduled backup. For the backup of a full
    /// stop, the pod that has made a copy and is to finish it.
    pub input: Option<String>,
    /// For a backup: a restore is about to discard the data that is backed up.
    pub is_before_restore: bool,
    /// For a restore: the tables that it replaces have no backup, and must stay.
    pub keeps_replaced: bool,
}

impl GuardPlan {
    pub(crate) fn of(guard: Guard, server: &Revision) -> Self {
        Self { guard, server: server.clone(), input: None, is_before_restore: false, keeps_replaced: false }
    }
}

#[derive(Clone, Debug, PartialEq, Eq, Hash)]
pub struct WorkloadPlan {
    /// `None` keeps the template as it is.
    pub template: Option<Revision>,
    pub replicas: u32,
    pub upgrade: Option<Upgrade>,
    pub on_delete: bool,
}

/// What the status is to say.
#[derive(Clone, Debug, Default, PartialEq, Eq)]
pub struct Report {
    pub reason: Reason,
    pub message: String,
    pub ready: bool,
    /// An upgrade with a drain has begun and not ended.
    pub upgrading: bool,
    /// Terminating pods do not count here, though they may still answer.
    pub serving_replicas: u32,
    /// The release that answers requests; in a roll, the older one.
    pub serving_version: Option<String>,
    /// Set in the steps that find full convergence.
    pub converged_version: Option<String>,
    pub target_version: Option<String>,
    /// The version that the next spec change would resolve to, if it differs from the target.
    pub next_version: Option<String>,
    /// How long the target took to become ready on a copy of the database.
    pub rehearsal: Option<Duration>,
    /// The backup, set in the step that passes the point of no return.
    pub backup: Option<String>,
    pub holding: Holding,
}

#[derive(Clone, Debug, PartialEq, Eq)]
pub struct Event {
    pub reason: Reason,
    pub message: String,
    pub warning: bool,
}

/// The reasons of conditions and Events.
#[derive(Clone, Copy, Debug, Default, PartialEq, Eq, Hash, strum::Display, strum::EnumString, strum::EnumIter)]
pub enum Reason {
    #[default]
    Starting,
    PodsNotReady,
    Scaling,
    Converged,
    ScaledToZero,
    RollingUpdate,
    Preflight,
    DatabaseNotAnswering,
    Rehearsing,
    NoRoom,
    WaitingForWindow,
    StartingHolder,
    Stopping,
    BackingUp,
    Restoring,
    RecoveringAccess,
    Recreating,
    PreflightFailed,
    RehearsalFailed,
    BackupFailed,
    RestoreFailed,
    StartTimeout,
    RolledBack,
    NodeLost,
    Paused,
    VersionResolutionPending,
    VersionDowngradeBlocked,
    SecretMissing,
    ConfigMapMissing,
    InvalidSpec,
    Conflict,
    UpgradeCompleted,
    DrainCancelled,
    CheckSkipped,
    CannotRoll,
    LongWaitExpected,
    Restored,
    NoBackupFound,
    CleanupFailed,
    PatchStarted,
    PatchFailed,
    TakingOver,
    TakenOver,
    HandingBack,
    HandedBack,
}

impl Reason {
    /// Whether its Event is a Warning in any state.
    pub(crate) fn is_warning(self) -> bool {
        use Reason::*;
        matches!(
            self,
            VersionResolutionPending
                | PodsNotReady
                | SecretMissing
                | ConfigMapMissing
                | NoRoom
                | DatabaseNotAnswering
                | CheckSkipped
                | LongWaitExpected
                | Restored
                | NoBackupFound
                | CleanupFailed
                | PatchFailed
        )
    }
}
