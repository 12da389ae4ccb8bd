//! Runs Keycloak on Kubernetes, upgrades it safely, and keeps realms and clients in step with Git.

pub mod api;
pub mod cli;
mod export;
mod instance;
mod keycloak;
mod metrics;
mod model;
mod operator;
mod realm;
mod runtime;
mod scrape;
mod sync;

pub use operator::run;
pub use runtime::settings::Settings;
