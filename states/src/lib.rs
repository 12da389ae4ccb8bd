//! Every decision about a KeycloakInstance, as one pure function: [`step`].
//!
//! The caller observes the cluster, steps, stores the state and the [`Record`], and only then
//! carries out the [`Plan`]. The stored state is a hint: every step checks the world again.
//!
//! `machine.rs` has the eight states. `draining/mod.rs` has the steps of a full stop, and so says when the live
//! database may be migrated.

mod backups;
mod checks;
mod compatibility;
mod context;
mod draining;
mod forecast;
mod goal;
mod guard;
mod guard_pods;
mod machine;
mod observation;
mod options;
mod patches;
mod plan;
mod progress;
mod restores;
mod rollout;
mod scheduled_backups;
mod state;
mod takeover;
mod version;

pub use backups::Backup;
pub use compatibility::Metadata;
pub use draining::holding_requests::Holding;
pub use draining::recovering_access::Recovery;
pub use forecast::{Effect, Forecast, forecast};
pub use guard::{ClosedWindow, Failure, Findings, Guard, GuardPod, Guards, Outcome, Skipped};
pub use machine::step;
pub use observation::{Config, Observation, Obstacle, Pod, Revision, Spec, Strategy, Upgrade, Workload};
pub use options::unrollable_settings;
pub use patches::{FailedPatch, Patch};
pub use plan::{Event, GuardPlan, Plan, Reason, Record, Report, WorkloadPlan};
pub use restores::{LATEST, RestoreNote, Rollback};
pub use scheduled_backups::Scheduled;
pub use state::{Place, State, StateGroup, Step, Transition};
pub use takeover::{OldWorkload, ServiceTarget, TakeoverPlan};
pub use version::floor::Floor;
pub use version::resolve::{MapEntry, Resolution, VersionMap, VersionRequest};
pub use version::{Release, Version};
