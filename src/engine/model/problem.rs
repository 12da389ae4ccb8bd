//! What keeps a realm or a client from being in step.

use crate::engine::model::address::Address;
use crate::keycloak;

const MAX_LISTED: usize = 10;

/// The reasons of the `Ready` condition of realms and clients. Of several, the status shows the one listed last here.
#[derive(Clone, Copy, Debug, PartialEq, Eq, PartialOrd, Ord, strum::Display, strum::EnumIter)]
pub enum Cause {
    Synced,
    Paused,
    WaitingForInstance,
    WaitingForRealm,
    MissingReference,
    MissingSecret,
    Unreachable,
    Denied,
    ApiError,
    RemovalHeld,
    InvalidSpec,
    NotGranted,
    Conflict,
    InventoryUnreadable,
    Refused,
    NotKept,
    RotationUnavailable,
}

#[derive(Clone, Debug, PartialEq, Eq)]
pub struct Problem {
    pub cause: Cause,
    pub message: String,
}

impl Problem {
    pub fn new(cause: Cause, message: impl Into<String>) -> Self {
        Self { cause, message: message.into() }
    }

    pub fn invalid(message: impl Into<String>) -> Self {
        Self::new(Cause::InvalidSpec, message)
    }

    pub fn missing(target: &Address) -> Self {
        Self::new(Cause::MissingReference, format!("{target} does not exist. Declare it, or correct the name."))
    }

    /// Says that the account needs `role` to view the object.
    pub fn unseen(address: &Address, role: &str) -> Self {
        let to_change =
            role.strip_prefix("view-").map(|what| format!(", and manage-{what} to change it")).unwrap_or_default();
        Self::new(Cause::Denied, format!("The account needs the role {role} to see it{to_change}.")).at(address)
    }

    #[must_use]
    pub fn at(self, place: impl std::fmt::Display) -> Self {
        Self { message: format!("{place}: {}", self.message), ..self }
    }
}

impl From<keycloak::Error> for Problem {
    fn from(error: keycloak::Error) -> Self {
        let (cause, remedy) = match error {
            keycloak::Error::Unreachable(_) | keycloak::Error::BadReply(_) | keycloak::Error::Busy(_) => {
                (Cause::Unreachable, "It is tried again.")
            }
            keycloak::Error::TooOld(_) => (Cause::Refused, "Upgrade it."),
            keycloak::Error::Denied(_) => (Cause::Denied, "Check the credentials."),
            keycloak::Error::Refused { status: 403, .. } => (Cause::Denied, "Ask the server's admin."),
            keycloak::Error::Refused { status: 500, .. } => {
                (Cause::Refused, "Check these values; Keycloak's log has the cause.")
            }
            keycloak::Error::Refused { .. } => (Cause::Refused, "Correct the spec."),
        };
        Self::new(cause, format!("{}. {remedy}", error.to_string().trim_end_matches('.')))
    }
}

/// Joins the first ten items for a message, and counts the rest.
pub fn list(items: &[String], separator: &str) -> String {
    let more = items.len().checked_sub(MAX_LISTED).filter(|more| *more > 0).map(|more| format!("and {more} more"));
    items.iter().take(MAX_LISTED).cloned().chain(more).collect::<Vec<_>>().join(separator)
}
