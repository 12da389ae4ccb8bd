//! Runs Keycloak on Kubernetes, upgrades it safely, and keeps realms and clients in step with Git.
//!
//! Imports only go down these layers: `cli` and `controller`; `database`, `engine`, `holder`, `old_workload`
//! and `runtime`; `api` and `keycloak`; `states`.

pub mod api;
pub mod cli;
mod controller;
mod database;
mod engine;
mod holder;
mod keycloak;
mod old_workload;
mod runtime;

pub use controller::{run, run_controllers};
pub use database::DatabaseCommand;
pub use engine::kinds::realm::can_be_set as is_realm_setting;
pub use engine::model::kind::Kind;
pub use holder::HoldCommand;
pub use runtime::settings::Settings;
