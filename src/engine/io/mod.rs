//! Reads realms from Keycloak and writes changes to it, as the descriptors say. Nothing here knows of Kubernetes.

mod inspect;
pub mod metadata;
pub mod pace;
mod pages;
pub mod read;
pub mod reconcile;
mod write;

pub use inspect::{dry_run, removals};
pub use write::write_alone;

use crate::keycloak::Error;

/// What is not there is no error.
fn found<T>(reply: Result<T, Error>) -> Result<Option<T>, Error> {
    match reply {
        Err(error) if error.is_status(404) => Ok(None),
        reply => reply.map(Some),
    }
}
