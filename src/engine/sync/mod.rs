//! Reads a spec, and compares it with Keycloak.

pub mod diff;
mod following;
pub mod rename;
pub mod scope_lists;
pub mod spec;
