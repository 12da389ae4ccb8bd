//! The commands that people run themselves.

mod cluster;
mod export;
mod files;
mod plan;
pub mod plugin;
mod status;

pub use cluster::ClusterFlags;
pub use export::ExportCommand;
pub use plan::PlanCommand;
pub use status::StatusCommand;
