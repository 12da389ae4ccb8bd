//! Reads realms from Keycloak and writes changes to it, as the descriptors say. Nothing here knows of Kubernetes.

pub mod absence;
mod assemble;
mod inspect;
pub mod metadata;
pub mod pace;
mod pages;
pub mod read;
pub mod reconcile;
mod write;

pub use inspect::{Inspector, dry_run};
pub use write::write_alone;
