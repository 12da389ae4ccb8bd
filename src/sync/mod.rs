//! Reads realms from Keycloak and writes changes to it. Nothing here knows of Kubernetes.

mod catalog;
pub mod converge;
mod flow;
pub mod foresee;
pub mod job;
pub mod pace;
mod route;
pub mod snapshot;
mod write;

use crate::keycloak;
use crate::model::problem::{Problem, Reason};

/// Why one change was not made.
pub enum Failure {
    /// Others may still work.
    Held(Problem),
    Keycloak(keycloak::Error),
}

impl From<Problem> for Failure {
    fn from(problem: Problem) -> Self {
        Self::Held(problem)
    }
}

impl From<keycloak::Error> for Failure {
    fn from(error: keycloak::Error) -> Self {
        Self::Keycloak(error)
    }
}

impl From<keycloak::Error> for Problem {
    fn from(error: keycloak::Error) -> Self {
        let (reason, remedy) = match error {
            keycloak::Error::Unreachable(_) => (Reason::Unreachable, "It is tried again."),
            keycloak::Error::Denied(_) => (Reason::Denied, "Check the credentials."),
            keycloak::Error::Refused { status: 403, .. } => {
                (Reason::Denied, "The account needs the master realm's role admin.")
            }
            keycloak::Error::Refused { status: 500, .. } => {
                (Reason::Refused, "Check these values; Keycloak's log has the cause.")
            }
            keycloak::Error::Refused { .. } => (Reason::Refused, "Correct the spec."),
        };
        Self::new(reason, format!("{}. {remedy}", error.to_string().trim_end_matches('.')))
    }
}
