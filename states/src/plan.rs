//! What a step decides.

use std::time::Duration;

use serde::{Deserialize, Serialize};

use crate::{
    Backup, Failure, Floor, Guard, Holding, Metadata, Recovery, Resolution, Revision, Rollback, Transition, Upgrade,
};

#[derive(Clone, Debug, Default, PartialEq, Eq)]
pub struct Plan {
    pub report: Report,
    pub events: Vec<Event>,
    /// To be stored before anything below is done.
    pub record: Record,
    /// Bring the children, the admin Secret and the volume in line with the spec.
    pub provide: bool,
    /// Only add what is missing: the pods that serve are those of an earlier spec, and wait for their drain.
    pub only_add: bool,
    /// These four are carried out in this order.
    pub delete_pods: Vec<String>,
    /// `None` leaves the StatefulSet alone.
    pub workload: Option<WorkloadPlan>,
    pub create_guard: Option<GuardPlan>,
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
pub struct Record {
    #[serde(default, skip_serializing_if = "Option::is_none")]
    pub resolution: Option<Resolution>,
    #[serde(default)]
    pub floor: Floor,
    #[serde(default, skip_serializing_if = "Option::is_none")]
    pub failure: Option<Failure>,
    /// The backups that were last seen on the volume, the newest first.
    #[serde(default, skip_serializing_if = "Vec::is_empty")]
    pub backups: Vec<Backup>,
    /// The backups that have been restored, and never are again.
    #[serde(default, skip_serializing_if = "Vec::is_empty")]
    pub restored: Vec<String>,
    /// A restore that is not atomic has begun and not finished, so no server may start.
    #[serde(default, rename = "halfRestored", skip_serializing_if = "std::ops::Not::not")]
    pub half_restored: bool,
    #[serde(default, skip_serializing_if = "Option::is_none")]
    pub rollback: Option<Rollback>,
    #[serde(default, skip_serializing_if = "Option::is_none")]
    pub recovery: Option<Recovery>,
    #[serde(default, skip_serializing_if = "Vec::is_empty")]
    pub metadata: Vec<Metadata>,
}

#[derive(Clone, Debug, PartialEq, Eq)]
pub struct GuardPlan {
    pub guard: Guard,
    /// The pod is made from this revision's template.
    pub server: Revision,
    /// The backup to read, or the metadata to check against.
    pub input: Option<String>,
}

impl GuardPlan {
    pub(crate) fn of(guard: Guard, server: &Revision) -> Self {
        Self { guard, server: server.clone(), input: None }
    }
}

#[derive(Clone, Debug, PartialEq, Eq, Hash)]
pub struct WorkloadPlan {
    /// `None` keeps the template as it is.
    pub template: Option<Revision>,
    pub replicas: u32,
    pub upgrade: Option<Upgrade>,
    pub held: bool,
}

/// What the status is to say.
#[derive(Clone, Debug, Default, PartialEq, Eq)]
pub struct Report {
    pub reason: Reason,
    pub message: String,
    pub ready: bool,
    /// An upgrade with a drain has begun and not ended.
    pub upgrading: bool,
    pub serving_replicas: u32,
    /// The release that answers requests; in a roll, the older one.
    pub serving_version: Option<String>,
    /// Set in the steps that find full convergence.
    pub converged_version: Option<String>,
    pub target_version: Option<String>,
    /// What the next spec change would bring, where the map has moved on.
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
}
