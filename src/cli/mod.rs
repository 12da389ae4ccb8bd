//! The commands that people run themselves.

mod export;
mod files;
mod plan;

pub use export::ExportCommand;
pub use plan::PlanCommand;
