//! The commands that people run themselves.

mod export;
mod files;
mod forward;
mod manifests;
mod plan;
mod report;

pub use export::Export;
pub use plan::Plan;
