//! Puts the other folders together: what one reconcile does, and what a plan shows.

pub mod converge;
pub mod declaration;
pub mod everything;
pub mod keys;
pub mod neighbours;
pub mod plan;
mod reading;
