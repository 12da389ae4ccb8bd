//! Every decision about a KeycloakInstance, as one pure function: [`step`].
//!
//! The caller observes the cluster, steps, stores the state and the [`Record`], and only then
//! carries out the [`Plan`]. The stored state is a hint: every step checks the world again.

mod check;
mod compatibility;
mod drain;
mod floor;
mod forecast;
mod guard;
mod holder;
mod machine;
mod need;
mod observation;
mod plan;
mod progress;
mod recovery;
mod resolve;
mod restore;
mod rollout;
mod state;
mod summary;
mod version;

pub use check::Metadata;
pub use compatibility::unrollable_settings;
pub use floor::Floor;
pub use forecast::{Effect, Forecast, forecast};
pub use guard::{ClosedWindow, Failure, Findings, Guard, GuardPod, Guards, Outcome};
pub use holder::Holding;
pub use machine::step;
pub use observation::{Config, Observation, Obstacle, Pod, Revision, Spec, Strategy, Upgrade, Workload};
pub use plan::{Event, GuardPlan, Plan, Reason, Record, Report, WorkloadPlan};
pub use recovery::Recovery;
pub use resolve::{MapEntry, Resolution, VersionMap, VersionRequest};
pub use restore::{Backup, Rollback};
pub use state::{Source, State, StateGroup, Transition};
pub use version::{Release, Version};
